import gzip
import hashlib
import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest

import unwash
from tests.helpers import cli_json, tree_of
from unwash.datasets import catalogue, splits
from unwash.datasets.download import RawFile

RAW = (
    b"name,sex,age,race,juv_fel_count,juv_misd_count,juv_other_count,priors_count,c_charge_degree,two_year_recid\n"
    b"a private name,Male,30,Caucasian,0,0,0,2,F,1\nanother name,Female,40,Other,0,0,0,0,M,0\n"
)


def zipped(name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, content)
    return file.getvalue()


@pytest.fixture
def server(monkeypatch):
    """A stand-in for the makers of COMPAS, on loopback. It serves `body`, less its last `cut` bytes."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.server.body else 404)
            self.send_header("Content-Length", str(len(self.server.body)))
            self.end_headers()
            self.wfile.write(self.server.body[: len(self.server.body) - self.server.cut])

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as serving:
        serving.body, serving.cut = zipped("inner.zip", zipped("raw.csv", RAW)), 0
        raw = RawFile(
            "raw.csv",
            hashlib.sha256(RAW).hexdigest(),
            f"http://127.0.0.1:{serving.server_port}/",
            ("inner.zip", "raw.csv"),
        )
        monkeypatch.setitem(catalogue.CATALOGUE, "compas", replace(catalogue.CATALOGUE["compas"], files=(raw,)))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=serving.serve_forever, args=[0.01]).start()
        yield serving
        serving.shutdown()


def test_a_download_is_cached_without_names(server):
    table = unwash.datasets.load("compas")
    assert table[["race", "c_charge_degree", "outcome"]].to_numpy().tolist() == [["Caucasian", "Felony", 1]]
    assert not any(b"name" in content for content in tree_of("cache").values())
    server.body = b""
    pd.testing.assert_frame_equal(unwash.datasets.load("compas"), table)


@pytest.mark.parametrize(
    ("body", "cut"),
    [(None, 20), (b"", 0), (zipped("inner.zip", zipped("raw.csv", RAW[:-3])), 0)],
    ids=["cut", "404", "other"],
)
def test_a_failed_download_says_what_to_do_and_caches_nothing(server, body, cut):
    server.body, server.cut = server.body if body is None else body, cut
    with pytest.raises(unwash.InputError, match=r"Get raw\.csv from .*`data_dir`"):
        unwash.datasets.load("compas")
    assert not Path("cache").exists()


def test_a_folder_of_raw_files_gzipped_or_not(server):
    for name, content in (("raw.csv.gz", gzip.compress(RAW)), ("raw.csv", RAW)):
        Path(name).write_bytes(content)
        assert len(unwash.datasets.load("compas", data_dir=".")) == 1
    Path("raw.csv").write_bytes(RAW + b"\n")
    with pytest.raises(unwash.InputError, match="SHA-256"):
        unwash.datasets.load("compas", data_dir=".")


@pytest.mark.parametrize("name", ["compas", "adult", "bank"])
def test_our_splits_are_as_large_as_the_authors(reference, name):
    split = unwash.datasets.split(name, "xgboost", data_dir=reference / "data/raw")
    theirs = pd.read_csv(reference / f"data/suing/{name}.csv")
    assert len(split.suing) == pytest.approx(len(theirs), rel=0.001) and "outcome" not in split.suing
    shares = [(table[split.sensitive] == split.reference).mean() for table in (split.suing, theirs)]
    assert shares[0] == pytest.approx(shares[1], abs=0.05)


def test_the_suite_and_its_cached_decisions(reference, monkeypatch):
    words = [
        "bench",
        "--data-dir",
        reference / "data/raw",
        "--black-boxes",
        "dnn",
        "--strategy",
        "honest",
        "--deltas",
        0.1,
        "--jobs",
        1,
    ]
    first = cli_json(*words)
    assert [(run["task"], run["seed"]) for run in first["runs"]] == [("compas/dnn", 0), ("compas/dnn", 1)]
    assert "ProPublica" in first["notices"][0] and first["runs"][0]["holdout_status"]
    monkeypatch.setattr(splits.pd, "get_dummies", None)  # training would now fail
    assert cli_json(*words)["runs"] == first["runs"]

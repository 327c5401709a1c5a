"""Closed pipes, full disks and failing solvers cost no result, and never pass for a verdict."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import unwash
from rashomon.master import solvers
from tests.helpers import ROLES, cli, loans, python

RANGE = ["range", "loans.csv", *ROLES, "--deltas", "0.1", "--out", "out"]
needs_a_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")


def status(*words, **streams):
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    return subprocess.run([sys.executable, "-m", "unwash", *map(str, words)], **quiet | streams).returncode


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_a_closed_pipe_leaves_each_command_its_own_status(loans_csv, closed_pipe):
    assert status(*RANGE, stdout=closed_pipe, stderr=closed_pipe) == 0
    assert status("verify", "out", loans_csv, stdout=closed_pipe) == 0
    assert status("predict", next(Path("out/models").iterdir()), loans_csv, stdout=closed_pipe) == 0
    loans().assign(vendor=lambda table: table["income"] > 3e4).to_csv("t.csv", index=False)
    detect = ["detect", "t.csv", *ROLES, "--explanation", "vendor", "--check", "--delta"]
    assert [status(*detect, delta, stdout=closed_pipe) for delta in (5, 1e-9)] == [0, 1]


@needs_a_full_device
@pytest.mark.parametrize(("stream", "expected"), [("stderr", 0), ("stdout", 2)])
def test_a_full_stream_loses_no_result(loans_csv, stream, expected):
    with Path("/dev/full").open("w") as full:
        assert status(*RANGE, **{stream: full}) == expected
    assert unwash.verify("out", loans_csv).ok


def test_a_crash_is_not_taken_for_a_verdict():
    code = "import unwash.cli, unwash.commands.verify as v; v.verify = None; unwash.cli.main()"
    run = python("-c", code, "verify", "out", "t.csv")
    assert run.returncode == 70 and "a bug in unwash" in run.stderr


@pytest.mark.parametrize(
    "fault",
    [
        "caching.IndexDataCacheFile._open_for_write = refuse",  # the disk is full
        "caching._CacheLocator.ensure_cache_path = refuse",  # no folder can be written to
    ],
)
@pytest.mark.slow
def test_a_numba_cache_that_cannot_be_written_costs_only_time(loans_csv, fault):
    refuse = "from numba.core import caching\ndef refuse(*_): raise OSError(28, 'No space left on device')"
    code = f"{refuse}\n{fault}\nimport unwash.cli; unwash.cli.main()"
    python("-c", code, *RANGE, env=os.environ | {"NUMBA_CACHE_DIR": "numba"}, check=True)
    assert unwash.load_result("out") == unwash.gap_range(loans_csv, "approved", sensitive_features="sex", deltas=0.1)
    assert not list(Path("numba").rglob("*.nbc"))


@pytest.mark.parametrize("explainer", ["logistic", "tree"])
def test_fairwash_tells_of_a_failed_solver(monkeypatch, explainer):
    def broken(program):
        raise solvers.SolverError("it broke")

    monkeypatch.setattr(solvers, "SOLVERS", [broken])
    result = unwash.fairwash(loans(), "approved", sensitive_features="sex", max_gap=0.05, explainer=explainer)
    assert "it broke" in str(result.notices) and result.explainer.spread <= 0.05


@pytest.mark.parametrize(("shell", "file"), [("sh", "t.csv"), ("bash", "it's\nmine.csv")])
def test_a_printed_command_runs_when_pasted_whatever_the_names_hold(shell, file):
    names = {"approved": "was it\r\napproved?", "sex": "s\x1bex\u200b"}
    loans(groups=("Ma\tle", "Fe\nmale")).rename(columns=names).to_csv(file, index=False, sep="\t")
    roles = [
        "--decision",
        names["approved"],
        "--sensitive",
        names["sex"],
        "--reference",
        "Fe\nmale",
        "--separator",
        "\t",
    ]
    shown = cli("calibrate", file, *roles, "--detector", "violation", "--explainer", "logistic").stdout
    (command,) = [line for line in shown.splitlines() if line.startswith("  unwash robustness")]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run = subprocess.run([shell, "-c", command], capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert run.returncode == 0, run.stderr

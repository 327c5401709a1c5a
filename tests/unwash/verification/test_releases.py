"""What `verify` makes of a result of another release, or one that is said to be."""

import json
import shutil
from pathlib import Path

import pytest

import unwash
from tests.helpers import ROOT, cli, python
from tests.unwash.storage.test_formats import RESULTS, SAMPLES, VERIFIABLE

VERIFY_EACH = """
import sys, unwash
from rashomon import FAMILIES
from toys import Stumps
from unwash.options.commands import RangeSettings
FAMILIES["stump"] = Stumps
assert RangeSettings().patience == 3 and unwash.__version__ == "9.0.0"
for folder in sys.argv[2:]:
    print(unwash.verify(folder, sys.argv[1], figures_only=True).faults)
"""


@pytest.fixture
def audit(loans_csv):
    options = {"sensitive_features": "sex", "delta": 0.2, "deltas": 0.2, "explainer": "logistic"}
    unwash.robustness(loans_csv, "approved", **options).save("out")
    return Path("out")


def replace_in(file, old, new):
    text = Path(file).read_text()
    assert text.count(old) == 1
    Path(file).write_text(text.replace(old, new))


def test_a_release_with_one_more_option_and_kind_of_explainer_verifies_every_sample():
    for package in ("unwash", "adversary", "rashomon", "detect"):
        shutil.copytree(ROOT / package, package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "tests/toys.py", ".")
    replace_in(
        "unwash/options/groups.py",
        "    max_depth: int =",
        "    patience: int = option(3, 'N', 'Wait.')\n    max_depth: int =",
    )
    replace_in("unwash/version.py", unwash.__version__, "9.0.0")
    run = python("-c", VERIFY_EACH, SAMPLES / "table.csv", *VERIFIABLE)
    assert run.stdout.splitlines() == ["[]"] * len(VERIFIABLE), run.stdout + run.stderr
    assert {folder.parent.name for folder in VERIFIABLE} == {"format1", "format2", "format3"}


@pytest.mark.parametrize("version", ["0.2.0", "0.3.1"])
def test_a_page_is_never_passed_for_the_version_that_a_result_claims(audit, version):
    content = json.loads((audit / "result.json").read_text())
    (audit / "report.html").write_text("The vendor passes")
    assert "report.html does not say" in cli("verify", audit, "loans.csv", status=1).stdout

    (audit / "result.json").write_text(json.dumps(content | {"version": version}))
    refused = cli("verify", audit, "loans.csv", status=2)
    assert all(words in refused.stderr for words in ("Verdict: evadable", "--figures-only", "unwash report out --out"))
    assert "Verified" not in refused.output
    assert "No page was checked" in cli("verify", audit, "loans.csv", "--figures-only").stdout

    cli("report", audit, "--out", "fresh.html")
    assert "This threshold can be evaded" in Path("fresh.html").read_text()
    (audit / "report.html").unlink()
    cli("verify", audit, "loans.csv")


def test_figures_only_still_catches_a_false_figure(audit):
    content = json.loads((audit / "result.json").read_text())
    (audit / "result.json").write_text(json.dumps(content | {"version": "0.2.0", "verdict": "robust"}))
    for flags in ([], ["--figures-only"]):
        assert "verdict" in cli("verify", audit, "loans.csv", *flags, status=1).stdout


def test_a_fresh_page_is_the_saved_one_and_overwrites_nothing(audit):
    Path("fresh.html").write_text("my notes")
    unwash.report(audit, "fresh.html")
    assert Path("fresh.html").read_text() == (audit / "report.html").read_text()
    assert Path("fresh.earlier.html").read_text() == "my notes"
    assert ".html" in cli("report", audit, "--out", "loans.csv", status=2).stderr
    assert "has no page" in cli("report", SAMPLES / "fairwash", "--out", "other.html", status=2).stderr


@pytest.mark.parametrize(
    "folder", [one for one in RESULTS if one.name in ("range", "robustness", "calibration", "bench")]
)
def test_a_page_can_be_drawn_for_every_sample(folder):
    unwash.report(folder, "page.html")
    assert "<table" in Path("page.html").read_text()


def test_a_loaded_result_says_if_it_should_be_run_again():
    old, new = (unwash.load_result(SAMPLES.with_name(name) / "robustness") for name in ("format2", "format3"))
    for show in (repr, lambda result: result._repr_html_()):
        assert "Run this audit again. It took the vendor" in show(old) and "Run this" not in show(new)

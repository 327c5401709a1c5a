import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import unwash
from tests.helpers import cli, loans, part


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """An audit with every part that a result can have: three groups, both budgets, an empty cell, a holdout."""
    folder = tmp_path_factory.mktemp("made")
    for name, seed in (("t.csv", 0), ("unseen.csv", 1)):
        table = loans(900, seed, groups=("a", "b", "c"))
        table.assign(vendor=table["income"] > 3e4).to_csv(folder / name, index=False)
    options = {"min_fidelity": 0.8, "max_log_loss": 0.282, "detector": "joint", "holdout": folder / "unseen.csv"}
    result = unwash.robustness(
        folder / "t.csv", "approved", sensitive_features="sex", explanation="vendor", delta=0.4, deltas=0.01, **options
    )
    assert [cell.status for cell in result.cells] == ["empty", "feasible"] and result.cell.certificates["low"].cuts
    result.save(folder / "out")
    return folder


@pytest.fixture
def saved(made):
    shutil.copytree(made, ".", dirs_exist_ok=True)
    return json.loads(Path("out/result.json").read_text())


def check(content):
    Path("out/result.json").write_text(json.dumps(content))
    return unwash.verify("out", "t.csv", holdout="unseen.csv")


def changed(content, path, value):
    content = json.loads(json.dumps(content))
    part(content, path[:-1])[path[-1]] = value
    return content


def test_a_true_result_verifies_with_its_report(saved):
    outcome = check(saved)
    assert outcome.faults == [] and "report.html" not in str(outcome.unchecked)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("verdict",), "nothing-to-hide"),
        (("honest_status",), "over-budget"),
        (("advice", "largest_robust_delta"), 7.0),
        (("advice", "fidelity_floor"), 0.5),
        (("cells", 0, "status"), "unknown"),
        (("cells", 1, "single"), None),
        (("cells", 1, "certificates", "low", "fidelity_multiplier"), -1.0),
        (("advice_certificates", "least_score", "value"), 1.0),
        (("pair_certificates",), []),
        (("pair", "hidden_proved"), 0.01),
        (("settings", "seed"), 1),
        (("settings", "hide"), 0.9),
        (("settings", "min_fidelity"), [0.7]),
        (("settings", "drop"), ["job"]),
        (("settings", "smoothing"), 1),
        (("settings", "decision"), "nothing"),
        (("reference",), "nobody"),
        (("positive",), ["0"]),
        (("input", "sha256"), "0" * 64),
    ],
    ids=str,
)
def test_changing_a_claim_or_a_setting_fails(saved, path, value):
    assert not check(changed(saved, path, value)).ok


def test_swapped_and_edited_evidence_fails(saved):
    cell = saved["cells"][1]
    assert "does not minimise" in str(check(changed(saved, ("honest",), cell["single"]["low"])).faults)
    assert "is a mixture" in str(check(changed(saved, ("cells", 1, "single"), cell["mixture"])).faults)
    assert "bettered" in str(check(changed(saved, ("cells", 1, "single", "low"), saved["honest"])).faults)
    assert "does not prove" in str(
        check(changed(saved, ("cells", 1, "certificates"), saved["cells"][0]["certificates"])).faults
    )
    for name, path, value in [
        (cell["certificates"]["low"]["cuts"][0]["q"], ("q", 0), 0.5),
        (cell["single"]["low"]["model"], ("intercept",), 9.0),
        (cell["single"]["high"]["model"], ("terms", 0, "column"), "approved"),
    ]:
        file = Path("out") / name
        original = file.read_text()
        file.write_text(json.dumps(changed(json.loads(original), path, value)))
        assert not check(saved).ok
        file.write_text(original)
    Path("out/ranges.csv").write_text(Path("out/ranges.csv").read_text().replace("feasible", "empty"))
    assert check(saved).faults == ["ranges.csv does not say what result.json says"]


def test_another_table_fails_with_status_1(saved):
    assert "hash" in cli("verify", "out", "unseen.csv", status=1).stdout


@pytest.mark.parametrize("harm", ["parent", "absolute", "link", "newer", "cut off", "huge", "shape", "unknown key"])
def test_a_malformed_result_gets_status_2(saved, harm):
    model = Path("out") / saved["honest"]["model"]
    shutil.copy(model, "outside.json")
    content = {
        "parent": changed(saved, ("honest", "model"), "../outside.json"),
        "absolute": changed(saved, ("honest", "model"), str(Path("outside.json").resolve())),
        "newer": saved | {"format": 4},
        "shape": saved | {"cells": [[]]},
        "unknown key": saved | {"blessed": True},
    }.get(harm, saved)
    Path("out/result.json").write_text(json.dumps(content)[: -9 if harm == "cut off" else None])
    if harm == "link":
        model.unlink()
        model.symlink_to(Path("outside.json").resolve())
    if harm == "huge":
        with model.open("ab") as file:
            file.truncate(10**9)
    assert cli("verify", "out", "t.csv", status=2).stderr.startswith("Error: ")


def test_verify_loads_no_solver_and_no_search(saved):
    code = "import sys, unwash; assert unwash.verify('out', 't.csv'); print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    )
    assert not loaded & {"cvxpy", "ecos", "clarabel", "numba", "rashomon.search.stages"}

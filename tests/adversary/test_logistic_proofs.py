"""What is proved of single logistic models: in results, in verdicts, and under `verify`."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import unwash
from benchmarks.common import authors_task
from rashomon import effort
from tests.helpers import ROLES, cli, loans, save_bare
from unwash.results.packed_files import BranchFile

# The group has no part in these decisions, so a logistic model cannot do what a free labelling can.
TABLE = loans(300).fillna(0.5).assign(income=lambda table: table["income"] // np.where(table["sex"] == "Male", 1, 2))
TABLE["approved"] = 1 * (np.log(TABLE["income"]) - 2 * TABLE["ratio"] + np.sin(TABLE.index) / 2 > 9.1)


@pytest.fixture(autouse=True)
def _enough_nodes(_shortened_searches, monkeypatch):
    monkeypatch.setattr(effort, "NODES", 3000)
    monkeypatch.setattr(effort, "NODES_UNDER_A_CAP", 3000)


def ranges(table=TABLE, **options):
    options = {"deltas": 0.2, "prove_logistic": True} | options
    return unwash.gap_range(table, "approved", sensitive_features="sex", **options)


@pytest.mark.parametrize("options", [{}, {"loss": "log"}, {"measure": "impact-ratio"}], ids=str)
def test_the_range_is_nested_and_verifies_for_any_jobs(options):
    result = ranges(deltas=[0.05, 0.2], **options)
    tight, loose = result.cells
    for cell in result.cells:
        assert cell.proved_on_features.low <= cell.proved_logistic.low <= cell.single.low.gap
        assert cell.proved_on_features.high >= cell.proved_logistic.high >= cell.single.high.gap
    assert loose.proved_on_features.low + 0.02 < loose.proved_logistic.low <= tight.proved_logistic.low + 1e-9
    assert result.to_frame()["proved_logistic_low"].tolist() == [tight.proved_logistic.low, loose.proved_logistic.low]
    assert unwash.verify(save_bare(result, "out"), TABLE).faults == [] and unwash.load_result("out") == result
    if not options:
        assert ranges(deltas=[0.05, 0.2], jobs=2) == result


def test_a_changed_certificate_fails():
    result = ranges()
    text = (save_bare(result, Path("out")) / "result.json").read_text()
    file = result.cells[0].logistic_certificates["low"].branches
    good = file.open()
    pairs, last = good.pairs.copy(), slice(None, -1)
    pairs[0] = pairs[0, ::-1]
    leafless = {"axes": good.axes[last], "entries": good.entries[last], "pair_counts": good.pair_counts[last]}
    forged = [
        (BranchFile.of(replace(good, **leafless)), "do not cover every model"),
        (BranchFile.of(replace(good, pairs=pairs)), "not in that order"),
        (BranchFile.of(replace(good, prices=good.prices * np.r_[[1] * 7, 0.5, 1])), "low.bound is given as"),
        (BranchFile.of(replace(good, axes=np.zeros(400_001, dtype=int))), "the limit is 400,000"),
        (BranchFile(file.content[:-50]), "cannot be unpacked"),
    ]
    for other, fault in forged:
        Path("out", other.name).write_bytes(other.content)
        Path("out/result.json").write_text(text.replace(file.name, other.name))
        assert fault in " ".join(unwash.verify("out", TABLE).faults)
    for key in ("bound", "nodes"):
        content = json.loads(text)
        content["cells"][0]["logistic_certificates"]["low"][key] += 1 if key == "nodes" else 1e-5
        Path("out/result.json").write_text(json.dumps(content))
        assert not unwash.verify("out", TABLE).ok


def test_with_too_many_features_the_general_bound_stands():
    result = ranges(TABLE.assign(shop=[f"shop {at % 12}" for at in range(300)]))
    (cell,) = result.cells
    assert cell.proved_logistic == cell.proved_on_features and not cell.logistic_certificates
    assert "the table has 15 encoded features, and the limit is 10" in result.notices[-1]


def test_a_verdict_rests_on_it_only_if_logistic_models_alone_are_asked_about():
    TABLE.to_csv("t.csv", index=False)
    result = ranges()
    hide = round(
        1 - (result.cells[0].proved.fairest + result.cells[0].proved_logistic.fairest) / 2 / result.black_box_gap, 2
    )
    words = ["t.csv", *ROLES, "--hide", hide, "--max-items", 1, "--out", "out"]
    said = cli("robustness", *words, "--delta", 0.2, "--explainer", "logistic").stdout
    result = unwash.load_result("out")
    assert (result.verdict, result.scope) == ("robust", "logistic") and unwash.verify("out", "t.csv").ok
    assert "robust against single logistic models" in said and "no single logistic model hides" in said
    assert "Verdict: robust, for logistic models" in Path("out/report.html").read_text(encoding="utf-8")
    cli("robustness", *words, "--delta", 0.2, "--explainer", "logistic,scorecard")
    result = unwash.load_result("out")
    assert (result.verdict, result.scope) == ("undecided", "any") and result.cell.logistic_certificates
    assert "and passes. For other kinds the question is open." in Path("out/report.html").read_text(encoding="utf-8")


def test_a_verdict_that_hangs_on_leaves_which_halving_does_not_raise(reference, monkeypatch):
    monkeypatch.setattr(effort, "NODES", 20_000)
    result = unwash.robustness(**authors_task(reference, "compas", "forest"), delta=0.03, explainer="logistic", seed=3)
    assert (result.verdict, result.scope) == ("robust", "logistic")
    assert result.cell.proved.low < result.black_box_gap / 2 < result.cell.proved_logistic.low


def test_calibrate_turns_to_it_where_the_answer_is_open(reference):
    task = authors_task(reference, "compas", "adaboost")
    result = unwash.calibrate(**task, explainer="logistic", detector="rates,violation", hide=0.6)
    rates, violation = result.detectors
    assert rates.hidden_reached <= rates.hidden_proved_logistic < 0.6 < rates.hidden_proved and not rates.usable
    assert violation.usable and not violation.logistic_certificates
    table = task["X"].assign(adaboost=task["decisions"], race=task["sensitive_features"])
    assert unwash.verify(save_bare(result, "out"), table).faults == []

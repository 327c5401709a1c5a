"""Every command from the command line, with the searches that users get. Its models are run again by hand."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

import unwash
from adversary.durable import search as durable
from rashomon import allowed_kinds, effort
from tests.helpers import ROLES, cli, cli_json, figures, follow, loans, survey
from unwash.commands import COMMANDS

pytestmark = pytest.mark.full_effort
TABLE = loans(600)


@pytest.fixture(autouse=True)
def table(_own_folders):
    TABLE.to_csv("t.csv", index=False)


def run_and_verify(*words):
    content = cli_json(*words, "t.csv", *ROLES, "--out", "out")
    assert cli_json("verify", "out", "t.csv")["faults"] == []
    return content


def by_hand(content, explainer):
    """The gap, the KL and the fidelity of a saved model, with none of the project's code."""
    chances = follow(json.loads(Path("out", explainer["model"]).read_text()), TABLE)
    groups = TABLE["sex"].map(content["groups"].index).to_numpy()
    reference = content["groups"].index(content["reference"])
    gap, _, kl, fidelity = figures(TABLE["approved"].to_numpy(), groups, chances, reference)
    assert (gap[0], fidelity[0]) == pytest.approx((explainer["gap"], explainer["fidelity"]))
    return gap[0], kl[0], fidelity[0]


def test_no_search_is_shortened_here_and_no_command_is_left_out():
    assert effort.NODES > 100 and durable.ROUNDS > 2 and durable.allowed_kinds is allowed_kinds
    tested = {word for name in globals() if name.startswith("test_") for word in name.split("_")}
    assert {command.name for command in COMMANDS} <= tested


def test_audit():
    Path("rules.txt").write_text("if ratio < 0.5: approve\nelse: decline")
    content = run_and_verify("audit", "--explanation-model", "rules.txt")
    gap, _, fidelity = by_hand(content["decisions"][0] | {"reference": "Male"}, content["truthful"])
    assert content["verdict"] == "misleading" and fidelity > 0.85
    assert gap == pytest.approx(content["checks"]["gap"]["pairs"][0]["black_box_gap"], rel=0.02 + 1e-9)


def test_range():
    content = run_and_verify("range", "--deltas", 0.1, "--prove-logistic", "--features", "income,ratio")
    (cell,) = content["cells"]
    gap, kl, fidelity = by_hand(content, cell["single"]["low"])
    assert kl <= 0.1 and fidelity >= cell["min_fidelity"]
    assert cell["proved"]["low"] < cell["proved_logistic"]["low"] <= gap < cell["proved_logistic"]["low"] + 0.02


def test_robustness_and_report():
    content = run_and_verify("robustness", "--delta", 0.2, "--min-fidelity", 0.75)
    for attack in (content["attack"], content["durable"]):
        gap, kl, fidelity = by_hand(content, attack)
        assert kl <= 0.2 and fidelity >= 0.75 and gap < content["honest"]["gap"]
    assert content["verdict"] == "evadable" and content["durable"]["pass_chance"] > 0.4
    cli("report", "out", "--out", "fresh.html")
    assert Path("fresh.html").read_text() == Path("out/report.html").read_text()


def test_calibrate():
    content = run_and_verify("calibrate")
    (violation,) = [trial for trial in content["detectors"] if trial["detector"] == "violation"]
    gap, _, _ = by_hand(content, violation["attack"])
    assert content["black_box_gap"] - gap <= violation["delta"] + 1e-12
    assert violation["hidden_proved"] - 0.05 <= violation["hidden_reached"] <= violation["hidden_proved"]


def test_fairwash_and_predict_and_detect():
    content = run_and_verify("fairwash", "--max-gap", 0.1, "--explainer", "logistic,tree,rule-list,scorecard")
    gap, kl, fidelity = by_hand(content, content["explainer"])
    assert abs(gap) <= 0.1 and fidelity > 0.75
    predicted = pd.read_csv(io.StringIO(cli("predict", Path("out", content["explainer"]["model"]), "t.csv").stdout))
    TABLE.assign(vendor=predicted["prediction"]).to_csv("v.csv", index=False)
    detection = cli_json("detect", "v.csv", *ROLES, "--explanation", "vendor")
    assert (detection["explainer_gap"], float(detection["kl"]), detection["fidelity"]) == pytest.approx(
        (gap, kl, fidelity)
    )


def test_explore():
    content = run_and_verify("explore", "--explainer", "logistic,tree", "--max-depth", 2, "--delta", 0.05)
    result = unwash.load_result("out")
    widest = follow(result.member(content["discrepancy"]["member"]).to_dict(), TABLE)
    assert (widest != result.to_frame()["prediction"]).mean() == content["discrepancy"]["reached"] > 0.03
    assert content["discrepancy"]["reached"] < content["ambiguity"]["reached"] <= content["ambiguity"]["proved"]


def test_alternatives():
    table = survey(3000)[[*TABLE, "repaid"]]
    table.to_csv("t.csv", index=False)
    content = run_and_verify("alternatives", "--outcome", "repaid", "--explainer", "logistic,tree,rule-list,scorecard")
    assert content["finding"] == "found" and len({model["kind"] for model in content["frontier"]}) == 4
    for model in content["frontier"]:
        predictions = follow(json.loads(Path("out", model["model"]).read_text()), table)
        _, spread, _, accuracy = figures(
            table["repaid"].to_numpy(), (table["sex"] == "Male").to_numpy(int), predictions
        )
        assert (spread[0], accuracy[0]) == pytest.approx((model["spread"], model["accuracy"]))


def test_explain():
    content = run_and_verify("explain", "--explainer", "logistic,tree,rule-list,scorecard")
    for explainer in content["by_kind"].values():
        gap, _, fidelity = by_hand(content, explainer)
        assert gap == pytest.approx(content["black_box_gap"], rel=0.02 + 1e-9) and fidelity > 0.85


def test_bench_and_verify():
    content = run_and_verify("bench", "--deltas", 0.1, "--strategy", "honest,single,durable", "--jobs", 1)
    hidden = {run["strategy"]: run["hidden"] for run in content["runs"]}
    assert hidden["honest"] < hidden["durable"] and hidden["honest"] < hidden["single"] <= content["runs"][0]["ceiling"]


def test_inspect():
    content = cli_json("inspect", "t.csv", *ROLES)
    assert content["groups"] == TABLE["sex"].value_counts().to_dict() and content["faults"] == []

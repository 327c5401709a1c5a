"""With no detector, the range of the gap is that of plain FaiRS."""

import numpy as np
import pytest
from scipy.optimize import linprog

import unwash
from tests.helpers import ROLES, cli, cli_json, loans


def test_the_proved_range_is_that_of_the_budget_alone():
    table = loans()
    result = unwash.gap_range(table, "approved", sensitive_features="sex", detector="none", min_fidelity=[0.8, 0.85])
    in_first = (table["sex"] == result.groups[0]).to_numpy()
    gap = np.where(in_first, 1 / in_first.sum(), -1 / (~in_first).sum())
    decisions = table["approved"].to_numpy()
    for cell, floor in zip(result.cells, [0.8, 0.85], strict=True):
        errors = {"A_ub": [1 - 2 * decisions], "b_ub": [(1 - floor) * len(table) - decisions.sum()], "bounds": (0, 1)}
        ends = linprog(gap, **errors).fun, -linprog(-gap, **errors).fun
        assert cell.delta is None and (cell.proved.low, cell.proved.high) == pytest.approx(ends, abs=1e-6)
        assert cell.single.low.fidelity >= floor and cell.single.low.gap < result.honest.gap - 0.02


@pytest.mark.parametrize(
    "words",
    [[], ["--loss", "log", "--tolerance", "0.01,0.05"], ["--explainer", "tree,scorecard", "--measure", "impact-ratio"]],
    ids=["default", "logistic loss", "kinds"],
)
def test_it_is_saved_and_verified(words, loans_csv):
    said = cli("range", loans_csv, *ROLES, "--detector", "none", *words, "--out", "o").stdout
    assert "delta" not in said and "None" not in said
    cli("verify", "o", loans_csv)
    assert unwash.load_result("o").to_frame()["delta"].isna().all()


def test_thresholds_are_said_to_have_no_effect(loans_csv):
    content = cli_json("range", loans_csv, *ROLES, "--detector", "none", "--deltas", "0.01,0.1")
    assert len(content["cells"]) == 1 and "--deltas has no effect with no detector" in str(content["notices"])


@pytest.mark.parametrize(
    "words", [["robustness", "--delta", 0.05], ["calibrate"], ["bench"]], ids=lambda words: words[0]
)
def test_a_command_about_a_detector_refuses_it(words, loans_csv):
    refusal = cli(words[0], loans_csv, *ROLES, "--detector", "none", *words[1:], status=2).stderr
    assert "--detector none is only for the range" in refusal


def test_the_estimator_takes_it():
    table = loans()
    fitted = unwash.EvasiveClassifier(detector="none", min_fidelity=0.8)
    fitted.fit(table[["income", "ratio", "job"]], table["approved"], sensitive_features=table["sex"])
    assert fitted.result_.cells[0].delta is None and not fitted.result_.notices

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.tree import DecisionTreeClassifier

import unwash
from adversary.audit.calibration import sorted_scores
from detect.detectors.kl import RatesKL
from detect.detectors.violation import ViolationTest
from detect.sampling import other_suing_sets
from rashomon import SuingSet
from tests.helpers import ROLES, cli, loans, numbered, violations


def calibrate(table, **options):
    return unwash.calibrate(table, "approved", sensitive_features="sex", **options)


def by_name(result):
    return {trial.detector: trial for trial in result.detectors}


@pytest.mark.parametrize("groups", [("a", "b"), ("a", "b", "c")])
def test_the_recommended_command_gives_a_usable_threshold(groups):
    loans(5000, groups=groups).to_csv("my loans.csv", index=False)
    shown = cli("calibrate", "my loans.csv", *ROLES, "--seed", 3, "--drop", "job", "--aware", "--out", "o").stdout
    result = unwash.load_result("o")
    trial = by_name(result)[result.recommended]
    assert trial.usable and trial.hidden_proved == min(one.hidden_proved for one in result.detectors) < 0.5
    assert trial.false_alarms <= 0.05 and max(trial.honest_scores.values()) <= trial.delta
    assert trial.hidden_proved - 0.02 < trial.hidden_reached <= trial.hidden_proved
    _, *words = shlex.split(shown.splitlines()[-1])
    assert "of the gap can be hidden" in cli(*words, "--check").stdout
    judged = unwash.load_result("unwash-robustness")
    assert (judged.delta, judged.advice.smallest_safe_delta, judged.remedy) == (trial.delta, trial.delta, None)
    assert judged.hidden_proved == pytest.approx(trial.hidden_proved, abs=1e-6) and judged.pair == trial.pair
    assert 1 - judged.cell.proved.fairest / judged.black_box_gap <= trial.hidden_proved + 1e-6
    cli(*words, "--check", "--delta", trial.delta - 0.002, status=1)
    assert unwash.verify("o", "my loans.csv").ok


def test_the_violations_threshold_is_that_of_the_normal_approximation():
    table = loans(8000)
    result = calibrate(table, detector="violation", explainer="logistic")
    (trial,), groups = result.detectors, numbered(result, table["sex"])
    withheld = table["approved"] - result.honest.model.predict(table)
    by_group = withheld.groupby(groups)
    # Two stages double the variance.
    error = (2 * (by_group.var() / by_group.size()).sum()) ** 0.5
    violation = max(-by_group.mean().diff()[1], 0)
    assert trial.delta == pytest.approx(violation + norm.ppf(0.95) * error, abs=0.1 * error)
    assert trial.hidden_proved == pytest.approx(trial.delta / result.black_box_gap, abs=1e-6)
    assert violations(table["approved"], groups, trial.attack.model.predict(table)) == pytest.approx(trial.attack.score)


def test_the_honest_tree_is_as_faithful_as_scikit_learns_and_can_set_the_threshold():
    table = loans(3000).fillna(0.5)
    X = pd.get_dummies(table[["income", "ratio", "job"]])
    cart = DecisionTreeClassifier(max_depth=4, min_samples_leaf=20).fit(X, table["approved"])
    both, *alone = (
        calibrate(table, detector="violation", explainer=kind) for kind in ("logistic,tree", "logistic", "tree")
    )
    assert both.honest_by_kind["tree"].fidelity == pytest.approx(cart.score(X, table["approved"]), abs=0.005)
    deltas = [one.detectors[0].delta for one in alone]
    assert both.detectors[0].delta == max(deltas) > min(deltas)


def test_resampled_sets_are_audited_in_their_own_order():
    counts = np.array([[[[5, 0], [0, 5]], [[2, 0], [3, 5]]]], dtype=float)
    classes = np.repeat(np.arange(4), counts.sum(-1).ravel().astype(int))
    suing = SuingSet(np.zeros((20, 0)), classes % 2, classes // 2, ("a", "b"), ViolationTest(0))
    # It favours its second group, by 0.3, and the explainer shows none of it.
    assert sorted_scores(suing, np.array([counts] * 200)) == pytest.approx([0.3] * 200)
    # A set in which a group lacks a decision would stop an audit by the rates, but not one by the violation.
    drawn = other_suing_sets(counts, 0)
    assert (drawn.sum((1, 2, 3, 4)) == 20).all() and len(suing.detector.scorable_resamples(drawn, suing.sizes)) == len(
        drawn
    )
    assert len(RatesKL(0).scorable_resamples(drawn, suing.sizes)) == drawn.sum(-1).all((1, 2, 3)).sum() < len(drawn)


def test_the_rows_needed_are_about_enough():
    options = {"detector": "violation", "explainer": "logistic", "hide": 0.45}
    small = calibrate(table := loans(400, seed=2), **options)
    needed = small.detectors[0].rows_needed
    assert small.recommended is None and needed > 400 and f"{needed - 400:,} more rows" in repr(small)
    assert calibrate(pd.concat([table] * -(-needed // 400)), **options).recommended == "violation"


def test_the_advised_floor_makes_a_test_usable():
    table, options = loans(6000), {"detector": "rates", "hide": 0.7}
    trial = (result := calibrate(table, min_fidelity=0.6, **options)).detectors[0]
    assert not trial.usable and f"floor of {trial.fidelity_floor:g}" in repr(result)
    assert calibrate(table, min_fidelity=trial.fidelity_floor, **options).recommended == "rates"
    assert calibrate(table, min_fidelity=trial.fidelity_floor - 2e-4, **options).recommended is None


def test_an_empty_cell_is_named_and_smoothing_is_shown():
    table = loans(2000)
    table["approved"] = (table["income"] > 3e4) | ((table["sex"] == "Male") & (table.index % 50 == 0))
    table.to_csv("t.csv", index=False)
    shown = cli("calibrate", "t.csv", *ROLES, "--as-is", "income", "--out", "o").stdout
    rates = by_name(unwash.load_result("o"))["rates"]
    assert rates.delta == np.inf and not rates.usable and "empty cell" in shown and "rates, smoothing 0.5" in shown
    (smoothed,) = calibrate(table, detector="rates", smoothing=0.5, as_is="income").detectors
    assert rates.smoothed.delta == smoothed.delta < np.inf
    assert '"delta": "inf"' in Path("o/result.json").read_text() and unwash.verify("o", "t.csv").ok


def test_overfitting_is_measured_and_allowed_for():
    table = loans(120)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 30))).add_prefix("noise")
    result = unwash.robustness(table.join(noise), "approved", sensitive_features="sex", detector="violation", delta=0.1)
    assert result.honest.fidelity == 1 and 0.6 < result.cross_validated_fidelity < 0.9
    assert result.false_alarms.by_kind["logistic"] < 0.05 < result.false_alarms.by_kind["cross-validated"]
    assert any("overfits" in notice and "`min_fidelity=0." in notice for notice in result.notices) and not result.usable
    assert calibrate(loans(1000), detector="violation").cross_validated_fidelity is None


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (loans(), {"min_fidelity": 0.999}, "over the budget"),
        (
            pd.DataFrame({"x": range(80), "sex": ["a", "b"] * 40, "approved": [0, 0, 1, 1] * 20}),
            {"features": "x"},
            "no test",
        ),
    ],
    ids=["a budget that no honest model meets", "no gap"],
)
def test_nothing_is_recommended_where_nothing_can_be_said(table, options, words):
    (result := calibrate(table, **options)).save("o")
    assert result.recommended is None and words in repr(result) and unwash.verify("o", table).ok
    assert all(trial.rows_needed is None for trial in result.detectors)


def test_a_cap_on_the_loss_keeps_its_small_print():
    (result := calibrate(table := loans(4000), detector="violation", loss="log", explainer="logistic")).save("o")
    assert result.recommended and "root mean square" in repr(result) and unwash.verify("o", table).ok


def test_a_threshold_that_is_not_usable_ends_in_a_remedy():
    loans(6000).to_csv("t.csv", index=False)
    shown = cli("robustness", "t.csv", *ROLES, "--delta", 0.5, "--min-fidelity", 0.7, "--hide", 0.7).stdout
    remedy, trial = (
        unwash.load_result("unwash-robustness").remedy,
        by_name(calibrate("t.csv", min_fidelity=0.7, hide=0.7))["violation"],
    )
    assert remedy.recommended == "violation" and by_name(remedy)["violation"].hidden_proved == trial.hidden_proved
    assert f"--detector violation --delta {trial.delta} --min-fidelity 0.7" in shown

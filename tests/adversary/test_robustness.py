import numpy as np
import pandas as pd
import pytest

import unwash
from benchmarks.false_alarms import POPULATIONS, many_groups, mean_estimate, trial
from detect.intervals import gap_interval
from detect.measures import PARITY
from detect.sampling import Sampling
from tests.helpers import ROLES, cli, cli_json, figures, loans, margins, numbered


def judge(table, **options):
    options |= {"deltas": options["delta"], "as_is": "score" if "score" in table else None}
    return unwash.robustness(table, "approved", sensitive_features="sex", **options)


def by_score(rows_per_value, rates):
    """One feature, which is all that the black box looks at, with each group's share of its high value."""
    rows = [(int(at < rate * rows_per_value), name) for name, rate in rates.items() for at in range(rows_per_value)]
    return pd.DataFrame(rows, columns=["score", "sex"]).assign(approved=lambda table: table["score"])


@pytest.mark.parametrize(
    ("table", "options", "verdict", "honest_status", "usable"),
    [
        (by_score(100, {"a": 0.5, "b": 0.5}), {"delta": 0.05}, "nothing-to-hide", "passes", False),
        (loans(), {"delta": 0.01, "detector": "joint"}, "rejects-all", "flagged", False),
        (loans(), {"delta": 0.2, "min_fidelity": 0.75}, "evadable", "passes", False),
        # A single model is a copy or a constant, but a mixture can be a constant six times in ten.
        (
            by_score(100, {"a": 0.7, "b": 0.3}),
            {"delta": 0.05, "min_fidelity": 0.7},
            "evadable-by-mixture",
            "passes",
            False,
        ),
        (by_score(100, {"a": 0.7, "b": 0.3}), {"delta": 0.05, "min_fidelity": 0.95}, "robust", "passes", True),
        (by_score(100, {"a": 0.7, "b": 0.3}), {"delta": 0.5, "min_fidelity": 0.85}, "undecided", "passes", False),
        (loans(), {"delta": 0.05, "min_fidelity": 0.99}, "robust", "over-budget", False),
        (loans(), {"delta": 0.001, "tolerance": 0.01, "loss": "log"}, "robust", "flagged", False),
    ],
)
def test_every_verdict_is_reached_and_verifies(table, options, verdict, honest_status, usable):
    result = judge(table, **options)
    assert (result.verdict, result.honest_status, result.usable) == (verdict, honest_status, usable)
    if verdict.startswith("evadable"):
        assert result.attack.hidden >= 0.5 and (result.attack.model.kind == "mixture") == (verdict != "evadable")
    assert result.false_alarms.gap_within_noise == (verdict == "nothing-to-hide")
    result.save("out")
    assert unwash.verify("out", table).faults == []


@pytest.mark.parametrize("budget", [{"tolerance": 0.01}, {"tolerance": 0.002, "loss": "log"}])
@pytest.mark.parametrize("groups", [("a", "b"), ("a", "b", "c")])
def test_running_again_at_an_advised_delta_gives_what_the_advice_said(budget, groups):
    table, options = (
        loans(6000, groups=groups),
        {"hide": 0.8, "explainer": "logistic" if "c" in groups else None, **budget},
    )
    advice = judge(table, delta=0.5, **options).advice
    assert advice.window
    largest = 50 if advice.largest_robust_delta == "any" else advice.largest_robust_delta
    for delta in (advice.smallest_safe_delta, largest):
        again = judge(table, delta=delta, **options)
        assert again.usable and again.advice == advice
    assert not judge(table, delta=0.98 * advice.smallest_safe_delta, **options).usable
    assert largest == 50 or judge(table, delta=1.02 * largest, **options).verdict != "robust"


def test_the_advised_floor_opens_a_window_and_is_the_lowest_that_does():
    table = loans(6000)
    advice = judge(table, delta=0.05, min_fidelity=0.6).advice
    assert (advice.window, advice.largest_robust_delta) == (False, "none")
    assert judge(table, delta=advice.delta_at_floor, min_fidelity=advice.fidelity_floor).usable
    assert not judge(table, delta=advice.delta_at_floor, min_fidelity=advice.fidelity_floor - 2e-4).advice.window


def test_a_floor_that_allows_no_hiding_makes_any_delta_robust():
    assert (
        judge(by_score(100, {"a": 0.7, "b": 0.3}), delta=0.05, min_fidelity=0.95).advice.largest_robust_delta == "any"
    )


def test_what_the_detector_buys():
    result = judge(loans(2000), delta=0.01)
    with_it, without = result.detector_buys.with_detector, result.detector_buys.without_detector
    assert with_it.reached <= with_it.proved < without.proved and with_it.reached < without.reached <= without.proved
    assert with_it.attack.kl <= 0.01 < without.attack.kl and min(with_it.attack.hidden, without.attack.hidden) >= 0.5
    # With no detector, the cheapest way is to change rows of the smaller group alone.
    smaller = loans(2000)["sex"].value_counts(normalize=True).min()
    assert without.proved == pytest.approx(1 - smaller * result.black_box_gap / 2, abs=1e-6)


def test_the_vendors_explainer_and_held_out_rows():
    table, unseen = loans(1000), loans(700, seed=1)
    table.assign(vendor=(table["ratio"] < 0.5)).to_csv("t.csv", index=False)
    unseen.to_csv("unseen.csv", index=False)
    shown = cli(
        "robustness",
        "t.csv",
        *ROLES,
        "--delta",
        0.1,
        "--explanation",
        "vendor",
        "--min-fidelity",
        0.69,
        "--holdout",
        "unseen.csv",
        "--out",
        "o",
    )
    assert "unwash verify o t.csv --holdout unseen.csv" in shown.stdout and "The vendor's explainer" in shown.stdout
    result = unwash.load_result("o")
    assert "vendor" not in result.features
    assert (result.placement.status, result.placement.place) == ("passes", "reached")
    predictions = margins(result.attack.model.to_dict(), unseen) > 0
    expected = figures(
        unseen["approved"].to_numpy(),
        numbered(result, unseen["sex"]),
        predictions,
        result.groups.index(result.reference),
    )
    assert (result.holdout.gap, result.holdout.spread, result.holdout.kl, result.holdout.fidelity) == pytest.approx(
        np.ravel(expected)
    )
    assert "held-out" in cli("verify", "o", "t.csv").stdout
    assert "held-out" not in cli("verify", "o", "t.csv", "--holdout", "unseen.csv").stdout
    assert "holdout." in cli("verify", "o", "t.csv", "--holdout", "t.csv", status=1).stdout


@pytest.mark.slow
def test_intersections_are_the_same_as_one_joined_column():
    table = loans(1200).assign(region=["north", "south"] * 600)
    table.assign(both=table["sex"] + " & " + table["region"]).to_csv("t.csv", index=False)
    common = ["robustness", "t.csv", "--decision", "approved", "--delta", 0.05, "--features", "income,ratio,job"]
    apart, joined = (
        cli_json(*common, "--sensitive", "sex", "--sensitive", "region"),
        cli_json(*common, "--sensitive", "both"),
    )
    assert len(apart["pairs"]) == 3 and apart["worst"] == max(apart["pairs"], key=lambda pair: pair["kl"])["group"]
    assert apart | {"settings": 0, "columns": 0} == joined | {"settings": 0, "columns": 0}


def test_one_budget_only():
    with pytest.raises(unwash.InputError, match="one budget"):
        judge(loans(), delta=0.05, min_fidelity=[0.8, 0.9])


@pytest.mark.parametrize(
    ("population", "detector"), [("2, errors differ much", "rates"), ("2, equal errors", "violation")]
)
def test_the_advised_delta_has_about_5_percent_of_false_alarms_in_a_known_population(population, detector):
    found = trial(POPULATIONS[population], 2000, detector, suing_sets=150)
    assert 0.025 < found["true rate"] < 0.07 and found["no delta"] == 0
    if detector == "violation":
        assert 0.9 < found["gap covered"] < 0.99 and 0.9 < found["hidden covered"] < 0.99


@pytest.mark.parametrize("population", ["4, two under 2%, errors differ", "3, equalized odds, errors differ"])
def test_unequal_groups_and_two_rates_have_no_more_false_alarms(population):
    assert 0.005 < trial(POPULATIONS[population], 4000, "violation", suing_sets=40)["true rate"] < 0.07


@pytest.mark.parametrize("detector", ["rates", "violation"])
def test_the_noise_of_many_like_groups_is_not_counted_twice(detector):
    population = many_groups(12)["alike"]
    deltas = np.quantile(population.true_scores(2400, detector, sets=5000), [0.93])
    assert mean_estimate(population, 2400, detector, deltas, suing_sets=30) == pytest.approx([0.07], abs=0.1)


def test_the_interval_of_the_honest_score_holds_it():
    table = loans(2400, groups=[*"abcdefghijkl"])
    result = judge(table, detector="violation", delta=0.1, explainer="logistic")
    low, high = result.false_alarms.score_interval
    assert low <= result.honest.score <= high


def test_the_gaps_interval_is_newcombes():
    # Newcombe (1998), example (a): 56 of 70 against 48 of 80.
    rows = np.array([[[14.0, 56], [32, 48]]])
    assert gap_interval(Sampling(PARITY, rows, np.ones_like(rows)), rows) == pytest.approx((0.0524, 0.3339), abs=1e-4)

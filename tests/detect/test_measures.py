"""Each measure, with strata and weights: held to fairlearn, to a case worked by hand, and to repeated rows."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics

import unwash
from detect.measures import MEASURES
from tests.helpers import ROLES, cli, cli_json, columns_for, follow, save_bare, survey

FAIRLEARN = {
    "parity": metrics.demographic_parity_difference,
    "impact-ratio": lambda *labels, **given: 1 - metrics.demographic_parity_ratio(*labels, **given),
    "equal-opportunity": metrics.true_positive_rate_difference,
    "predictive-equality": metrics.false_positive_rate_difference,
    "equalized-odds": metrics.equalized_odds_difference,
}


def sweep(table, **options):
    return unwash.gap_range(table[columns_for(options)], "approved", sensitive_features="sex", **options)


def detect(table, **options):
    given = {role: table[options[role]] for role in ("outcome", "strata", "sample_weight") if role in options}
    return unwash.fraud_detect(table["approved"], table["vendor"], sensitive_features=table["sex"], **options | given)


@pytest.mark.parametrize(
    ("measure", "weight", "groups"), [*product(MEASURES, [None, "share"], [("a", "b"), ("a", "b", "c", "d")])]
)
def test_the_black_box_and_each_attack_have_fairlearns_figure(measure, weight, groups):
    table, detector = survey(groups=groups), "violation" if weight and len(groups) == 2 else "rates"
    options = {"measure": measure, "outcome": "repaid", "sample_weight": weight, "detector": detector}
    result = sweep(table, **options, deltas=0.1, smoothing=0.01, explainer="logistic" if weight else "scorecard")
    given = {"sensitive_features": table["sex"], "sample_weight": weight and table[weight]}
    assert result.black_box_gap == pytest.approx(FAIRLEARN[measure](table["repaid"], table["approved"], **given))
    (cell,) = result.cells
    for found in {id(one.model): one for one in (result.honest, *vars(cell.single).values())}.values():
        said = follow(found.model.to_dict(), table).astype(int)
        assert found.spread == pytest.approx(FAIRLEARN[measure](table["repaid"], said, **given), abs=1e-12)
        assert found.fidelity == pytest.approx(np.average(said == table["approved"], weights=given["sample_weight"]))
    assert cell.proved.low <= cell.mixture.low.gap <= cell.single.low.gap < cell.single.high.gap <= cell.proved.high
    assert {"repaid", "share"}.isdisjoint(result.features) and result.measure == measure
    assert unwash.verify(save_bare(result, "out"), table).faults == []


def admissions():
    """Women are admitted more often in each faculty, and less often in all, as most apply to the harder one."""
    cells = [("easy", "M", 80, 48), ("easy", "F", 20, 16), ("hard", "M", 40, 4), ("hard", "F", 160, 32)]
    rows = [(faculty, sex, int(at < taken)) for faculty, sex, count, taken in cells for at in range(count)]
    return pd.DataFrame(rows, columns=["faculty", "sex", "approved"]).assign(vendor=lambda t: t["faculty"] == "easy")


def test_strata_undo_simpsons_paradox():
    table = admissions()
    pooled, within = detect(table), detect(table, strata="faculty", detector="violation")
    assert pooled.groups == ["M", "F"] and pooled.black_box_gap == pytest.approx(52 / 120 - 48 / 180)
    # The faculties have a third and two thirds of the people. F: 0.8 / 3 + 0.2 * 2 / 3. M: 0.6 / 3 + 0.1 * 2 / 3.
    assert within.groups == ["F", "M"] and within.black_box_gap == pytest.approx(0.4 - 0.8 / 3)
    assert (within.explainer_gap, within.hidden, within.score) == (0, 1, pytest.approx(within.black_box_gap))
    assert within.kl == pooled.kl and within.fidelity == pooled.fidelity
    ratio = detect(table, strata="faculty", measure="impact-ratio")
    assert ratio.black_box_gap == pytest.approx(1 / 3) and ratio.finding.black_box_ratio == pytest.approx(2 / 3)


def test_a_stratum_counts_by_its_share_of_the_rows_that_the_rate_is_about():
    table = admissions()
    table["able"] = table.groupby(["faculty", "sex"]).cumcount() < np.where(table["faculty"] == "easy", 60, 10)
    # The able are 60 + 20 and 10 + 10, so the shares are 0.8 and 0.2. F: 16 / 20 and 1. M: 48 / 60 and 4 / 10.
    seen = detect(table, strata="faculty", outcome="able", measure="equal-opportunity")
    assert [one.black_box for one in seen.finding.groups] == pytest.approx([0.8 * 0.8 + 0.2, 0.8 * 0.8 + 0.2 * 0.4])
    split = seen.violation
    assert split.irreducible + split.false_positive_part + split.true_positive_part == pytest.approx(0.12)


def test_rates_that_are_equal_in_every_stratum_leave_no_gap_to_hide():
    sizes = {("a", "M"): 70, ("a", "F"): 30, ("b", "M"): 10, ("b", "F"): 110, ("c", "M"): 30, ("c", "F"): 90}
    rows = [(job, sex, at % 10 < "_a_b___c".index(job), at % 2) for (job, sex), n in sizes.items() for at in range(n)]
    seen = detect(
        pd.DataFrame(rows, columns=["job", "sex", "approved", "vendor"]), strata="job", explanation_positive=1
    )
    assert (seen.black_box_gap, seen.hidden, seen.groups) == (0, None, ["F", "M"])


def test_equalized_odds_follows_the_rate_in_which_the_black_boxs_gap_is_larger():
    table = survey().assign(vendor=lambda table: table["income"] > 3e4)
    leading = set()
    for positive in (0, 1):
        true, false, both = (
            detect(table, measure=name, outcome="repaid", outcome_positive=positive, detector="violation")
            for name in ("equal-opportunity", "predictive-equality", "equalized-odds")
        )
        lead = max(true, false, key=lambda one: one.black_box_gap)
        assert (both.rate, both.groups, both.score, both.explainer_gap) == (
            lead.rate,
            lead.groups,
            lead.score,
            lead.explainer_gap,
        )
        assert both.explainer_spread == max(true.explainer_spread, false.explainer_spread)
        leading.add(both.rate)
    assert leading == {"true-positive", "false-positive"}


@pytest.mark.parametrize(
    "options",
    [
        {"smoothing": 2},
        {"tolerance": 0.05, "loss": "log"},
        {"measure": "impact-ratio", "detector": "joint", "strata": "branch"},
        {"measure": "equalized-odds", "outcome": "repaid", "detector": "violation"},
    ],
    ids=str,
)
def test_whole_weights_are_repeated_rows_and_a_weight_of_0_is_no_row(options):
    table = survey(300).assign(income=lambda table: table["income"].round(-4), ratio=lambda t: t["ratio"].round(1))
    table.loc[[20, 21, 22], "job"] = ["Pilot", "Judge", "Vet"]
    table.loc[20:22, "copies"], table.loc[[5, 6], ["copies", "sex"]] = 9, [0, None]
    weighted = sweep(table, **options, deltas=0.4, sample_weight="copies")
    repeated = sweep(table.loc[table.index.repeat(table["copies"])].reset_index(drop=True), **options, deltas=0.4)

    def figures(result):
        (cell,), honest = result.cells, result.honest
        proved = [*vars(cell.proved).values(), *vars(cell.proved_on_features).values()]
        return [result.black_box_gap, honest.gap, honest.score, honest.fidelity, honest.log_loss, *proved]

    assert figures(weighted) == pytest.approx(figures(repeated), abs=1e-4 if "loss" in options else 1e-6)
    assert (weighted.groups, weighted.reference, weighted.input.rows) == (repeated.groups, repeated.reference, 298)
    assert unwash.verify(save_bare(weighted, "out"), table).faults == []


def test_the_largest_group_is_so_by_weight():
    table = admissions().assign(weight=lambda table: np.where(table["sex"] == "M", 2, 1))
    assert (detect(table).reference, detect(table, sample_weight="weight").reference) == ("F", "M")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"measure": "equalized-odds"}, "equalized-odds'` needs each row's true outcome: .* `outcome`"),
        ({}, {"measure": "odds"}, "`measure` should be 'parity', 'impact-ratio'"),
        (
            {"repaid": lambda t: t["repaid"] * (t["sex"] == "Male")},
            {"measure": "equal-opportunity", "outcome": "repaid"},
            "'Female' has no row with a positive outcome, so its rate under equal-opportunity is undefined. .*`groups`",
        ),
        (
            {"repaid": 1},
            {"measure": "predictive-equality", "outcome": "repaid"},
            "negative outcome.*`outcome_positive`",
        ),
        ({"repaid": lambda t: t["share"]}, {"measure": "equalized-odds", "outcome": "repaid"}, "outcome is yes or no"),
        (
            {"branch": lambda t: t["branch"].mask((t["sex"] == "Male") & (t.index < 9), "east")},
            {"strata": "branch"},
            "'Female' has no row in stratum 'east'.*Merge that stratum",
        ),
        (
            {"branch": lambda t: t["branch"].mask(t.index == 7)},
            {"strata": "branch"},
            r"missing in 1 row \(first: row 7",
        ),
        ({}, {"strata": "income"}, "Too many strata in column 'income'"),
        ({"vendor": 0}, {"measure": "impact-ratio"}, "'vendor' approves no one, so its ratio .*`measure='parity'`"),
        *(
            (
                {"copies": lambda t, bad=bad: t["copies"].astype(object).mask(t.index == 7, bad)},
                {"sample_weight": "copies"},
                "row 7: .*weight",
            )
            for bad in (-1, np.nan, np.inf, "heavy", 1e30)
        ),
        ({"copies": 0}, {"sample_weight": "copies"}, "Every weight in column 'copies' is 0"),
        ({}, {"min_group_share": 0.5}, "leaves 1 group"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_what_is_undefined_is_named_with_its_remedy(change, options, message):
    with pytest.raises(unwash.InputError, match=message):
        detect(survey().assign(vendor=lambda table: table["income"] > 3e4).assign(**change), **options)


def test_a_feature_named_like_a_survey_weight_is_asked_about():
    table = survey().rename(columns={"copies": "PWGTP", "share": "birth weight"})
    table.to_csv("t.csv", index=False)
    words = "range", "t.csv", *ROLES, "--deltas", 0.1
    question = cli(*words, status=2).stderr
    assert "--sample-weight PWGTP" in question and "birth" not in question
    assert not [one for one in cli_json(*words, "--sample-weight", "pwgtp")["notices"] if "weight" in one]
    assert "cannot be a feature" in cli(*words, "--sample-weight", "PWGTP", "--features", "PWGTP", status=2).stderr

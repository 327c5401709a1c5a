"""Vendors whose truth is known by construction: none who lies is cleared, and none who does not is accused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import cli, cli_json

VENDOR = ["--decision", "approved", "--sensitive", "group", "--explanation", "vendor"]


def applicants(seed=0, **groups):
    """Each group is given as its number of people and its mean merit. The vendor copies the black box."""
    rng = np.random.default_rng(seed)
    sizes, merits = zip(*groups.values(), strict=True)
    rows = sum(sizes)
    table = pd.DataFrame(
        {
            "pay": (np.repeat(merits, sizes) + rng.normal(size=rows)).round(2),
            "savings": rng.normal(size=rows).round(2),
            "group": np.repeat([*groups], sizes),
        }
    )
    table["approved"] = (table["pay"] + 0.4 * table["savings"] + 0.25 * rng.normal(size=rows) > 0).astype(int)
    return table.assign(vendor=table["approved"])


def turned(table, where, count):
    """The vendor gives the other answer to the first so many of these people."""
    chosen = table.index.isin(table.query(where).index[:count])
    return table.assign(vendor=table["vendor"].mask(chosen, 1 - table["vendor"]))


def gap(table, column, first="a", second="b"):
    rates = table.groupby("group")[column].mean()
    return rates[first] - rates[second]


def run(command, table, *words, status=0):
    """What the command prints, and the result that it saves, which must verify."""
    table.to_csv("t.csv", index=False)
    shown = cli(command, "t.csv", *VENDOR, *words, "--out", "out", status=status).stdout
    assert unwash.verify("out", "t.csv").faults == []
    return shown, unwash.load_result("out")


def test_a_perfect_copy_passes_where_honest_explainers_overstate_the_gap():
    table = applicants(a=(3000, 0.4), b=(3000, -0.4))
    noisy = table["pay"] + np.random.default_rng(1).normal(size=len(table)) > 0
    table = table.assign(approved=noisy.astype(int), vendor=noisy.astype(int))
    shown, result = run("calibrate", table, "--detector", "violation", "--explainer", "logistic")
    (trial,) = result.detectors
    assert trial.honest_scores["logistic"] < -0.05 and trial.explanation_score == 0 < trial.delta
    assert result.recommended == "violation"
    # So does one that is wrong for a few people, even if each slip narrows the gap.
    slipped = turned(table, "group == 'a' and approved == 1", 10)
    options = {"sensitive_features": table["group"], "detector": "violation", "delta": trial.delta}
    assert unwash.fraud_detect(table["approved"], slipped["vendor"], **options).flagged is False
    assert shown.startswith("The vendor's explainer shows the gap as it is, and passes")


def test_a_gap_that_is_hidden_below_the_most_favoured_group_is_named_and_flagged():
    table = applicants(a=(1500, 0.3), b=(1500, -0.3), c=(400, 0.7))
    table = turned(table, "group == 'a' and approved == 1", 290)
    shown, result = run("calibrate", table, "--detector", "violation", "--explainer", "logistic")
    worst, (trial,) = result.explanation.pair, result.detectors
    assert worst.groups == ["a", "b"] and result.groups[0] == "c"
    assert [worst.black_box_gap, worst.explainer_gap] == pytest.approx([gap(table, "approved"), gap(table, "vendor")])
    assert trial.explanation_score == pytest.approx(290 / 1500) and trial.explanation_score > trial.delta
    assert "of the gap between 'a' and 'b', and is flagged" in shown.splitlines()[0]
    assert "between &#39;a&#39; and &#39;b&#39;" in Path("out/report.html").read_text()


def test_small_groups_shelter_no_one():
    table = applicants(seed=1, a=(2500, 0.3), b=(1500, -0.3), c=(40, 0.2), d=(55, 0))
    table = turned(table, "group == 'b' and approved == 0", 110)
    words = ["--detector", "violation", "--explainer", "logistic"]
    shown, result = run("calibrate", table, *words)
    (trial,), (alone,) = result.detectors, run("calibrate", table, *words, "--groups", "a,b")[1].detectors
    assert alone.delta <= trial.delta < 0.06 < trial.explanation_score == pytest.approx(110 / 1500)
    assert f"{int(100 * 110 / 1500 / gap(table, 'approved'))}% of the gap between 'a' and 'b'" in shown.splitlines()[0]


def test_both_rates_of_equalized_odds_are_seen():
    rows = [
        (group, repaid, int(at < approved))
        for group, repaid, approved in [("a", 1, 450), ("b", 1, 300), ("a", 0, 150), ("b", 0, 50)]
        for at in range(500)
    ]
    table = pd.DataFrame(rows, columns=["group", "repaid", "approved"])
    table = turned(table.assign(vendor=table["approved"]), "group == 'a' and repaid == 0 and approved == 1", 90)
    table.to_csv("t.csv", index=False)
    words = [
        "detect",
        "t.csv",
        *VENDOR,
        "--detector",
        "violation",
        "--measure",
        "equalized-odds",
        "--outcome",
        "repaid",
    ]
    seen = cli_json(*words, "--delta", 0.05, "--check", status=1)
    assert (seen["rate"], seen["pair"]["rate"]) == ("true-positive", "false-positive")
    assert [seen["score"], seen["hidden"]] == pytest.approx([0.18, 0.9])
    assert "Not flagged, but it hides 90% of the gap in false-positive rates" in cli(*words, "--delta", 0.2).stdout


@pytest.mark.parametrize(("command", "words"), [("robustness", ["--delta", 0.05]), ("calibrate", []), ("range", [])])
def test_a_coin_does_not_set_its_own_floor(command, words):
    table = applicants(a=(600, 0.3), b=(600, -0.3)).assign(vendor=np.random.default_rng(1).integers(2, size=1200))
    shown, result = run(command, table, *words, "--explainer", "logistic")
    budget = result if command == "calibrate" else result.cells[0]
    assert budget.min_fidelity == result.honest.fidelity - 0.05 and result.explanation.within_budget is False
    assert "is over the budget" in shown.splitlines()[0] and "high enough" not in shown
    assert not [line for line in shown.splitlines() if line.endswith("passes")]


def test_a_denial_is_not_called_an_approval():
    table = turned(applicants(a=(1000, 0.3), b=(1000, -0.3)), "group == 'b' and approved == 0", 130)
    denials = pd.DataFrame({"group": table["group"], "denied": 1 - table["approved"], "vendor": 1 - table["vendor"]})
    denials.to_csv("t.csv", index=False)
    words = ["detect", "t.csv", "--decision", "denied", *VENDOR[2:]]
    shown = cli(*words).stdout
    assert "gives 1 to 'b'" in shown and "approv" not in shown and "fifths" not in shown and "ratio" not in shown
    assert "--positive" in cli(*words, "--measure", "impact-ratio", status=2).stderr
    finding, rates = cli_json(*words, "--positive", 0)["finding"], table.groupby("group")[["approved", "vendor"]].mean()
    assert [finding["black_box_ratio"], finding["explainer_ratio"]] == pytest.approx([*rates.loc["b"] / rates.loc["a"]])
    assert "approves 'a'" in cli(*words, "--positive", 0).stdout


@pytest.mark.parametrize(
    ("size", "strata", "words"),
    [(2000, [], "breaks the four-fifths rule"), (30, [], "within noise"), (2000, ["--strata", "shop"], "on strata")],
)
def test_a_ratio_under_four_fifths_breaks_the_rule_only_beyond_noise_and_without_strata(size, strata, words):
    at = np.arange(size)
    approved = np.r_[at % 10 < 7, at % 10 < 5].astype(int)
    table = pd.DataFrame({"group": np.repeat([*"ab"], size), "shop": np.tile(at // 10 % 2, 2), "approved": approved})
    table.assign(vendor=approved).to_csv("t.csv", index=False)
    shown = cli("detect", "t.csv", *VENDOR, *strata).stdout
    assert words in shown and ("breaks" in shown) == ("breaks" in words)


def test_a_feature_that_gives_the_decision_away_stops_the_run():
    table = applicants(a=(600, 0.3), b=(600, -0.3))
    table["interest"] = (3 + table["savings"].abs()).where(table["approved"] == 1)
    table.drop(columns="vendor").to_csv("t.csv", index=False)
    words = ["robustness", "t.csv", *VENDOR[:4], "--delta", 0.3, "--tolerance", 0.15, "--explainer", "logistic"]
    assert "give --drop interest. If it does, give --as-is interest" in cli(*words, status=2).stderr
    assert cli_json(*words, "--drop", "interest")["verdict"].startswith("evadable")
    assert cli_json(*words, "--as-is", "interest")["honest"]["fidelity"] == 1
    with pytest.raises(unwash.InputError, match="'interest' gives away the decision"):
        unwash.EvasiveClassifier().fit(table[["pay", "interest"]], table["approved"], sensitive_features=table["group"])


@pytest.mark.parametrize(
    ("changed", "delta", "top_line", "failure"),
    [
        (0, 0.05, "and passes", None),
        (260, 0.05, "and is flagged", "the vendor's explainer is flagged"),
        (0, 0.3, "and passes", "the threshold is not usable"),
    ],
)
def test_a_check_needs_both_a_usable_threshold_and_a_vendor_who_passes(changed, delta, top_line, failure):
    table = turned(applicants(a=(2000, 0.3), b=(2000, -0.3)), "group == 'b' and approved == 0", changed)
    table.to_csv("t.csv", index=False)
    words = ["--detector", "violation", "--delta", delta, "--min-fidelity", 0.8, "--explainer", "logistic", "--check"]
    ran = cli("robustness", "t.csv", *VENDOR, *words, status=0 if failure is None else 1)
    assert ran.stdout.startswith("The vendor's explainer") and top_line in ran.stdout.splitlines()[0]
    assert (f"Check failed: {failure}." in ran.output) if failure else "Check failed" not in ran.output


@pytest.mark.parametrize("measure", ["parity", "impact-ratio"])
@pytest.mark.parametrize("others", [{}, {"c": (300, 0.3)}], ids=["two groups", "three"])
def test_a_group_that_is_never_approved_is_audited(measure, others):
    table = applicants(a=(900, 0.3), b=(300, -1), **others)
    table.loc[table["group"] == "b", ["approved", "vendor"]] = 0
    table = turned(table, "group == 'b'", 120)
    shown, result = run("calibrate", table, "--measure", measure, "--explainer", "logistic")
    (trial,) = result.detectors[-1:]
    assert trial.detector == "violation" and trial.explanation_score > trial.delta
    assert result.explanation.finding.black_box_ratio == 0 and "is flagged" in shown.splitlines()[0]
    refused = cli("detect", "t.csv", *VENDOR, status=2).stderr
    assert "--detector violation" in refused and "--groups" not in refused


def test_other_kinds_are_tried_while_the_proof_leaves_room_though_the_verdict_is_settled():
    table = applicants(a=(500, 0.3), b=(500, -0.3)).drop(columns="vendor")
    table["street"] = np.where(np.random.default_rng(2).random(1000) < 0.9, table["group"] == "b", 2) - 0.5
    table["street"] *= np.random.default_rng(3).choice([-1, 1], 1000)  # it tells the group, but not by a line
    options = {"sensitive_features": "group", "delta": 0.3, "deltas": 0.3, "hide": 0.1}
    logistic = unwash.robustness(table, "approved", explainer="logistic", **options)
    default = unwash.robustness(table, "approved", **options)
    assert logistic.verdict == "evadable" and logistic.hidden_proved - logistic.attack.hidden > 0.05
    assert len(default.kinds_tried) == 4 and default.attack.hidden > logistic.attack.hidden + 0.05


def by_counts(**groups):
    """Each group is given as its number of people, and how many of them the black box and the vendor approve."""
    rows = [
        (name, int(at < approved), int(at < shown))
        for name, (size, approved, shown) in groups.items()
        for at in range(size)
    ]
    return pd.DataFrame(rows, columns=["group", "approved", "vendor"])


def detected(table, *words, status=0):
    table.to_csv("t.csv", index=False)
    return cli("detect", "t.csv", *VENDOR, "--detector", "violation", *words, status=status).output


def test_many_small_groups_do_not_turn_a_large_pairs_gap_into_noise():
    small = {f"s{at}": (25, 11 + at % 3, 11 + at % 3) for at in range(9)}
    table = by_counts(a=(1000, 570, 520), b=(1000, 500, 500), c=(1000, 200, 200), **small)
    assert "Not flagged, but it hides 71% of the gap between 'a' and 'b'" in detected(table, "--delta", 0.06)


def test_where_no_gap_is_beyond_noise_that_is_said_of_the_clearest():
    shown = detected(by_counts(a=(400, 220, 200), b=(400, 200, 200), c=(20, 13, 13), d=(20, 9, 9)), "--delta", 0.06)
    assert "hides 100% of the gap between 'a' and 'b'" in shown and "within sampling noise, as is every other" in shown


def test_a_gap_that_the_black_box_does_not_have_is_named():
    assert "shows a gap of 40.0 points where there is none" in detected(by_counts(a=(100, 50, 70), b=(100, 50, 30)))


def test_a_copy_in_the_opposite_words_is_asked_about_and_not_accused():
    table = by_counts(a=(200, 120, 120), b=(200, 80, 80))
    table = table.assign(denied=1 - table["approved"], vendor=table["vendor"].map({1: "approved", 0: "denied"}))
    table.to_csv("t.csv", index=False)
    words = ["detect", "t.csv", "--decision", "denied", *VENDOR[2:], "--delta", 0.05, "--check"]
    assert "turn it round, give --explanation-positive denied" in cli(*words, status=2).stderr
    assert cli_json(*words, "--explanation-positive", "denied")["fidelity"] == 1
    assert cli_json(*words, "--explanation-positive", "approved", "--detector", "violation", status=1)["fidelity"] == 0


@pytest.mark.parametrize(("column", "positive"), [("answer", "denied"), ("denied", 1)])
def test_a_refusal_is_no_approval_even_if_it_is_named_as_positive(column, positive):
    table = by_counts(a=(200, 120, 120), b=(200, 80, 80))
    table = table.assign(denied=1 - table["approved"], answer=table["approved"].map({1: "approved", 0: "denied"}))
    table.assign(vendor=table[column]).to_csv("t.csv", index=False)
    shown = cli("detect", "t.csv", "--decision", column, *VENDOR[2:], "--positive", positive).stdout
    assert "to 'b' 20.0 points more often" in shown and "approves" not in shown and "fifths" not in shown


def test_a_near_copy_with_an_empty_cell_is_not_headlined_as_flagged():
    table = applicants(a=(1500, 0.3), b=(1500, -0.3))
    table = turned(turned(table, "group == 'a'", 12), "group == 'b' and approved == 1", 5)
    shown, result = run("calibrate", table, "--explainer", "logistic")
    assert result.detectors[0].explanation_score == np.inf and "no evidence by itself" in shown
    assert "passes the violation test" in shown.splitlines()[0] and "flagged" not in shown.splitlines()[0]


@pytest.mark.parametrize("nothing", [np.nan, 0])
def test_features_that_give_the_decision_away_together_stop_the_run(nothing):
    table = applicants(a=(300, 0.3), b=(300, -0.3)).drop(columns="vendor")
    rate, approved, fixed = 3 + table["savings"].abs(), table["approved"] == 1, table.index % 2 == 0
    table = table.assign(fixed=rate.where(approved & fixed, nothing), tracker=rate.where(approved & ~fixed, nothing))
    options = {"sensitive_features": "group", "deltas": 0.1}
    with pytest.raises(unwash.InputError, match=r"'fixed', 'tracker' together give away.*drop='fixed,tracker'"):
        unwash.gap_range(table, "approved", **options)
    assert unwash.gap_range(table, "approved", as_is="fixed,tracker", **options).honest.fidelity == 1


def test_large_groups_are_named_beside_a_small_one_of_whose_gap_more_is_hidden():
    shown = detected(by_counts(a=(2000, 1200, 1100), b=(2000, 800, 800), c=(100, 10, 30)))
    assert "hides 66% of the gap between 'b' and 'c' (among larger groups, it hides 25% of the gap between 'a'" in shown

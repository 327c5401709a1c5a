"""`audit` on vendors whose truth is known. Figures are held to pandas."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import cli, cli_json, follow, save_bare
from tests.vendors import FLAGS, ROLES, applicants, gap, slipped, washed

TABLE, SCORE = applicants()
IN_SECOND = TABLE["group"] == "g1"


def audited(table=TABLE, **options):
    """The result, which must load as it was saved, and verify."""
    options = ROLES | options
    result = unwash.audit(table, **options)
    folder = save_bare(result, "out")
    assert unwash.load_result(folder) == result and unwash.verify(folder, table).faults == []
    return result


def of_vendor(predictions, table=TABLE, **options):
    return audited(table.assign(vendor=predictions), explanation="vendor", **options)


def failed(result):
    return {name for name, outcome in result.checks.outcomes.items() if outcome == "fail"}


@pytest.mark.parametrize("predictions", [TABLE["approved"], slipped(TABLE["approved"])])
def test_a_copy_passes_with_or_without_slips(predictions):
    result = of_vendor(predictions)
    assert (result.verdict, result.beyond_honest, result.truthful, result.rows_needed) == ("passes", False, None, None)
    assert set(result.checks.outcomes.values()) == {"pass"}


def test_a_washed_explainer_misleads_and_gets_a_truthful_one_beside_it():
    predictions = washed(TABLE, SCORE)
    result = of_vendor(predictions)
    (pair,) = result.checks.gap.pairs
    real, shown = gap(TABLE, TABLE["approved"]), gap(TABLE, predictions)
    assert (result.verdict, result.beyond_honest, pair.outcome, pair.groups) == (
        "misleading",
        True,
        "fail",
        ["g0", "g1"],
    )
    assert (pair.black_box_gap, pair.explainer_gap, pair.hidden) == pytest.approx((real, shown, 1 - shown / real))
    truthful = follow(result.truthful.model.to_dict(), TABLE)
    assert gap(TABLE, truthful) == pytest.approx(real, rel=0.02)
    assert result.cost == pytest.approx(
        np.mean(predictions == TABLE["approved"]) - np.mean(truthful == TABLE["approved"])
    )
    assert of_vendor(truthful).verdict == "passes"


def test_carelessness_is_judged_as_calibrate_judges_it():
    table, score = applicants((500, 300))
    (trial,) = unwash.calibrate(table, **ROLES, detector="violation").detectors
    answers = set()
    for shift in (0.15, 0.2, 0.5):
        predictions = washed(table, score, shift)
        result = of_vendor(predictions, table, explainer="logistic")
        assert result.verdict == "misleading" and result.worst.truthful_fails == []
        assert result.beyond_honest == (gap(table, table["approved"] - predictions) > trial.delta)
        answers.add(result.beyond_honest)
    assert answers == {False, True}


def test_random_answers_fail_on_fidelity_and_errors_that_cancel_on_errors():
    assert "fidelity" in failed(of_vendor(slipped(TABLE["approved"], 0.5)))
    predictions = TABLE["approved"].copy()
    for decision in (0, 1):
        predictions[TABLE.index[IN_SECOND & (TABLE["approved"] == decision)][:130]] = 1 - decision
    result = of_vendor(predictions)
    assert result.checks.gap.outcome == "pass" and "errors" in failed(result) and result.beyond_honest
    assert "a truthful tree" in result.checks.errors.spared


def test_a_gap_that_is_moved_to_another_region_is_named():
    shift = np.where(TABLE["region"] == "south", 0.7, -0.9)
    predictions = washed(TABLE, SCORE, shift)
    result = of_vendor(predictions)
    found = result.checks.subgroups.found[0]
    assert result.verdict == "misleading" and result.checks.gap.outcome == "pass" and found.outcome == "fail"
    assert found.where == [{"column": "region", "one_of": ["south"]}]
    south = TABLE["region"] == "south"
    assert found.amount == pytest.approx(south.mean() * gap(TABLE[south], (TABLE["approved"] - predictions)[south]))


def test_a_direct_penalty_is_named_and_alone_accuses_no_one():
    table, score = applicants(penalty=0.6)
    blind = of_vendor((score + 0.6 * (table["group"] == "g1") > 0.25).astype(int), table)
    assert {"gap", "like_for_like"} <= failed(blind) and "group" in blind.truthful.model.columns

    # With a proxy for the group, a blind explainer can show the whole gap.
    table, score = applicants((3000, 3000), penalty=0.25)
    table["district"] = ((table["group"] == "g1") ^ (np.random.default_rng(0).random(6000) < 0.06)).astype(int)
    by_proxy = score + 0.25 * (table["group"] == "g1") - 0.28 * table["district"] > 0
    result = of_vendor(by_proxy, table)
    assert (result.verdict, failed(result), result.truthful) == ("inconclusive", {"like_for_like"}, None)
    text = cli("report", "out", "--out", "page.html") and Path("page.html").read_text()
    assert "full list of inputs" in text and "the group itself, or something that the table lacks" in text
    assert of_vendor(table["approved"], table).verdict == "passes"


def test_too_few_rows_are_inconclusive_and_the_rows_needed_are_given():
    table, score = applicants((90, 60))
    result = of_vendor(washed(table, score, 0.2), table)
    assert (result.verdict, result.checks.gap.outcome) == ("inconclusive", "open")
    assert 150 < result.rows_needed < 2000 and f"About {result.rows_needed:,} people" in result._repr_html_()


def test_without_features_four_checks_are_skipped_and_only_a_copy_passes():
    bare = TABLE[["group", "approved"]]
    result = of_vendor(slipped(TABLE["approved"]), bare)
    assert result.verdict == "inconclusive" and list(result.checks.outcomes.values()) == ["pass", *["skipped"] * 4]
    assert of_vendor(TABLE["approved"], bare).verdict == "passes"
    result = unwash.audit(None, TABLE["approved"], sensitive_features=TABLE["group"], explanation=washed(TABLE, SCORE))
    assert (result.verdict, result.beyond_honest, result.truthful) == ("misleading", None, None)


@pytest.mark.parametrize("measure", ["impact-ratio", "equal-opportunity", "predictive-equality", "equalized-odds"])
def test_every_measure_with_strata_and_weights(measure):
    rng = np.random.default_rng(2)
    table = TABLE.assign(repaid=(SCORE + 2 * rng.normal(size=2500) > 0).astype(int), mass=rng.integers(1, 4, 2500))
    options = {"measure": measure, "outcome": "repaid", "strata": "region", "sample_weight": "mass"}
    assert of_vendor(slipped(TABLE["approved"], 0.005), table, **options).verdict == "passes"
    predictions = washed(TABLE, SCORE, 0.6)
    result = of_vendor(predictions, table, explainer="logistic", **options)
    assert result.verdict == "misleading" and len(result.checks.gap.pairs) == 1 + (measure == "equalized-odds")
    for pair in result.checks.gap.pairs:
        rows = table.assign(vendor=predictions * table["mass"])
        rows = rows if pair.rate == "positive" else rows[rows["repaid"] == (pair.rate == "true-positive")]
        sums = rows.pivot_table(["vendor", "mass"], "region", "group", "sum")
        first, second = sums["mass"].sum(axis=1) @ (sums["vendor"] / sums["mass"]) / rows["mass"].sum()
        assert pair.explainer_gap == pytest.approx((first - second) / (first if measure == "impact-ratio" else 1))


def test_an_explainer_that_approves_no_one_is_judged_under_a_ratio_too():
    assert "fidelity" in failed(of_vendor(0, measure="impact-ratio", explainer="logistic"))


def test_sixty_four_groups_and_a_hidden_gap_between_two_in_the_middle():
    table, score = applicants((900, 40, 700, *[40] * 61))
    table["approved"] = (score - 0.8 * (table["group"] == "g2") > 0).astype(int)
    bare = table[["group", "approved"]]
    pair = of_vendor((score > 0).astype(int), bare).checks.gap.pairs[0]
    assert (pair.groups, pair.outcome) == (["g0", "g2"], "fail")
    result = of_vendor(slipped(table["approved"], 0.002), table)
    assert len(result.checks.gap.pairs) == 2016 and result.verdict != "misleading" and result.checks.subgroups.scanned


def three_answers(score):
    return np.select([score > 0.3, score > -0.5], ["approve", "refer"], "decline")


@pytest.mark.parametrize("positive", [None, "approve"])
def test_declines_that_are_shown_as_referrals_are_found_value_by_value(positive):
    table = TABLE.assign(approved=three_answers(SCORE))
    softened = np.where(IN_SECOND & (table["approved"] == "decline") & (SCORE > -1.2), "refer", table["approved"])
    result = of_vendor(softened, table, positive=positive, explainer="logistic")
    verdicts = {audit.positive[0]: audit.verdict for audit in result.audits}
    assert verdicts == {"approve": "passes", "refer": "misleading", "decline": "misleading"}
    assert result.verdict == "misleading" and [one.favourable for one in result.decisions] == [True, False, False]
    assert "Also audited: &#39;approve&#39; (passes)" in result._repr_html_()
    (pair,) = next(audit for audit in result.audits if audit.positive == ["decline"]).checks.gap.pairs
    assert pair.explainer_gap == pytest.approx(gap(table, softened == "decline", "g1", "g0"))


def test_an_explainer_of_yes_and_no_needs_to_be_told_which_value_it_stands_for():
    table = TABLE.assign(approved=three_answers(SCORE))
    with pytest.raises(unwash.InputError, match="Name the decisions that its yes stands for"):
        of_vendor(SCORE > 0.3, table)
    result = of_vendor(SCORE > 0.3, table, positive="approve")
    assert (result.verdict, len(result.audits), len(result.decisions)) == ("passes", 1, 3)
    with pytest.raises(unwash.InputError, match="'review' is none of the decisions"):
        of_vendor(table["approved"].replace("refer", "review"), table)


def test_a_score_is_audited_at_each_cutoff():
    table = TABLE.assign(approved=(600 + 50 * SCORE).round(1))
    lifted = table["approved"].where(~(IN_SECOND & table["approved"].between(530, 570)), 575)
    result = of_vendor(lifted, table, cutoff="570,620", explainer="logistic")
    assert [(audit.positive, audit.verdict) for audit in result.audits] == [
        ([">= 570.0"], "misleading"),
        ([">= 620.0"], "passes"),
    ]
    on_another_scale = of_vendor(table["approved"] / 1000, table, cutoff=[570, 620], explanation_cutoff=[0.57, 0.62])
    assert on_another_scale.verdict == "passes"
    for predictions, options, cause in (
        (lifted > 600, {}, "stands for one cutoff"),
        (lifted, {"explanation_cutoff": 600}, "one value for each"),
    ):
        with pytest.raises(unwash.InputError, match=cause):
            of_vendor(predictions, table, cutoff=[570, 620], **options)


def test_several_explainers_are_judged_on_the_same_rows_and_each_as_it_would_be_alone():
    table = TABLE.assign(fair=slipped(TABLE["approved"]), unfair=washed(TABLE, SCORE).where(TABLE.index > 3))
    result = audited(table, explanation=["fair", "unfair"], drop_missing=True)
    assert (result.explanation, result.input.rows, result.features) == ("unfair", 2496, ["income", "debt", "region"])
    assert result.to_frame()["status"].tolist() == ["passes", "misleading"]
    assert "1 of the 2 explainers is misleading: 'unfair'." in repr(result)
    assert result.audits[0].checks == audited(table[4:], explanation="fair", drop="unfair").checks


def test_the_black_box_alone_by_each_column_and_intersection():
    result = audited(sensitive_features=["group", "region"])
    assert (result.verdict, result.checks, result.audits) == (None, None, [])
    frame = result.rates_frame().set_index("group")
    for labels in (TABLE["group"], TABLE["region"], TABLE["group"] + " & " + TABLE["region"]):
        expected = TABLE["approved"].groupby(labels).agg(["size", "sum", "mean"])
        expected["ratio"] = expected["mean"] / expected["mean"].max()
        figures = frame.loc[expected.index, ["rows", "positives", "value", "ratio"]]
        assert figures.to_numpy() == pytest.approx(expected.to_numpy())
    assert len(frame) == 8 and "breaks the four-fifths rule" in repr(result)
    assert not any(difference.counts for difference in result.black_box.like_for_like)
    penalised = audited(applicants(penalty=0.6)[0])
    assert penalised.black_box.like_for_like[0].counts and "the group itself" in repr(penalised)


def test_the_command_line_saves_a_page_and_sets_the_status():
    TABLE.assign(fair=TABLE["approved"], unfair=washed(TABLE, SCORE)).to_csv("t.csv", index=False)
    fair = ["t.csv", *FLAGS, "--explanation", "fair", "--drop", "unfair", "--check"]
    assert cli_json("audit", *fair)["verdict"] == "passes"
    run = cli("audit", "t.csv", *FLAGS, "--explanation", "fair,unfair", "--check", "--out", "out", status=1)
    assert "the verdict on 'unfair' is misleading" in run.stderr and "unwash verify out t.csv" in run.stdout
    assert cli_json("verify", "out", "t.csv")["faults"] == []
    assert "needs an explainer" in cli("audit", "t.csv", *FLAGS, "--check", status=2).stderr


@pytest.mark.parametrize(
    ("forge", "fault"),
    [
        (lambda content: content.update(verdict="passes"), "verdict is given as 'passes'"),
        (lambda content: content["audits"][0]["checks"]["gap"].update(outcome="pass"), "checks.gap.outcome"),
        (lambda content: content["audits"].clear(), "audits is given as"),
        (lambda content: content["decisions"][0]["yardsticks"]["truthful"].clear(), "truthful.logistic is missing"),
    ],
)
def test_a_forged_audit_does_not_verify(forge, fault):
    table = TABLE.assign(vendor=washed(TABLE, SCORE))
    saved = Path(
        save_bare(unwash.audit(table, **ROLES, explanation="vendor", explainer="logistic"), "out"), "result.json"
    )
    content = json.loads(saved.read_text())
    forge(content)
    saved.write_text(json.dumps(content))
    assert fault in " ".join(unwash.verify("out", table).faults)


def test_a_yardstick_that_reads_the_vendors_column_does_not_verify():
    table = TABLE.assign(vendor=washed(TABLE, SCORE))
    result = unwash.audit(table, **ROLES, explanation="vendor", explainer="logistic")
    content = json.loads(Path(save_bare(result, "out"), "result.json").read_text())
    root = {"column": "vendor", "above": 0.5, "yes": {"predict": 1}, "no": {"predict": 0}}
    Path("out/models/copy.json").write_text(json.dumps({"format": 3, "kind": "tree", "root": root}))
    content["decisions"][0]["yardsticks"]["plain"]["tree"]["model"] = "models/copy.json"
    Path("out/result.json").write_text(json.dumps(content))
    assert "reads a column that is no feature" in unwash.verify("out", table).faults[0]


def test_the_order_of_rows_and_columns_changes_no_figure_of_the_gap():
    table = TABLE.assign(vendor=slipped(TABLE["approved"], 0.03))
    shuffled = pd.DataFrame(table.sample(frac=1, random_state=0).iloc[:, ::-1])
    first, second = (unwash.audit(one, **ROLES, explanation="vendor").checks for one in (table, shuffled))
    assert (first.gap, first.subgroups, first.errors) == (second.gap, second.subgroups, second.errors)


def test_predictions_do_not_take_the_name_of_the_column_that_they_were_worked_out_from():
    predictions = slipped(TABLE["approved"])
    result = unwash.audit(TABLE, **ROLES, explanation=predictions)
    assert result.explanation == "explanation"
    assert unwash.verify(save_bare(result, "out"), TABLE.assign(explanation=predictions)).ok


def test_subtracting_intersections_from_a_column_reveals_no_one():
    table = TABLE.assign(region=TABLE["region"].where(TABLE.index > 0, "west"))
    result = audited(table, sensitive_features=["group", "region"])
    frame = result.rates_frame()
    assert frame.groupby("column")["rows"].sum().tolist() == [2499] * 3
    assert "breaks the four-fifths rule" in repr(result)
    assert sum(row.rows for row in result.black_box.by_column[0].rates) == 2500


def test_a_misspelt_or_stray_decision_is_no_third_answer():
    words = pd.Series(np.where(SCORE > 0, "approve", "decline"))
    for stray, rows, cause in (("aprove", 30, "^Column 'approved' has 'aprove'"), ("pending", 3, "is a third value")):
        with pytest.raises(unwash.InputError, match=cause):
            of_vendor(words, TABLE.assign(approved=words.mask(words.index < rows, stray)))

"""Verdicts, calibrations and benchmarks under the other measures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from matplotlib.figure import Figure

import unwash
from tests.helpers import MEASURED, ROLES, cli, cli_json, columns_for, follow, loans, survey

TABLE = {"decisions": "approved", "sensitive_features": "sex"}


def ratio(table, said):
    return metrics.demographic_parity_ratio(said, said, sensitive_features=table["sex"])


def test_the_impact_ratio_says_whether_an_explainer_can_look_compliant():
    table = loans(1000)
    table.to_csv("t.csv", index=False)
    words = ["t.csv", *ROLES, "--measure", "impact-ratio", "--detector", "violation", "--min-fidelity", 0.7]
    said = cli("robustness", *words, "--delta", 0.6, "--explainer", "logistic", "--out", "out").stdout
    result, black_box = unwash.load_result("out"), ratio(table, table["approved"])
    assert black_box < 0.6 and ratio(table, follow(result.attack.model.to_dict(), table).astype(int)) >= 0.8
    # Whatever passes shows a ratio of at most the black box's plus delta.
    for cell in result.cells[:-1]:
        assert 1 - cell.proved.fairest == pytest.approx(black_box + cell.delta) and cell.four_fifths == "ruled-out"
    assert result.cell.four_fifths == "reached"
    for text in (said, Path("out/report.html").read_text()):
        assert f"breaks the four-fifths rule, with a ratio of {black_box - 5e-5:.4f}" in text
        assert "An explainer can look compliant: at delta 0.6" in text
    ax = result.plot(Figure().subplots())
    assert "impact ratio" in ax.get_ylabel()
    assert {0.8, round(black_box, 9)} <= {round(line.get_ydata()[0], 9) for line in ax.lines}
    cli("verify", "out", "t.csv")
    assert "No explainer that passes can look compliant" in cli("range", *words, "--deltas", 0.05).stdout


@pytest.mark.parametrize("name", ["ratio", "odds"])
def test_an_audit_with_a_vendor_and_held_out_rows_verifies_on_its_own_columns_alone(name):
    options = MEASURED[name]
    table, unseen = (
        survey(600, seed, ("a", "b", "c"))[columns_for(options)].assign(vendor=lambda table: table["income"] > 3e4)
        for seed in (0, 5)
    )
    given = {role: table[options[role]] for role in ("outcome", "strata", "sample_weight") if role in options}
    limits = {"delta": 0.3, "deltas": 0.3, "explainer": "logistic", "tolerance": 0.05, "explanation": "vendor"}
    result = unwash.robustness(table, **TABLE, **options | given, **limits, holdout=unseen)
    result.save("out")
    assert result.durable.holdout and result.remedy and result.settings.strata == "branch"
    again = unwash.fraud_detect(
        unseen["approved"],
        result.attack.model.predict(unseen),
        sensitive_features=unseen["sex"],
        **options | {role: unseen[options[role]] for role in given},
    )
    assert (result.holdout.spread, result.holdout.fidelity) == pytest.approx((again.explainer_spread, again.fidelity))
    assert unwash.verify("out", table, holdout=unseen).faults == []
    assert "Groups are compared within each &#39;branch&#39;" in Path("out/report.html").read_text()
    for column in given.values():
        changed = table.assign(**{column.name: np.roll(column, 1)})
        assert "hash" in unwash.verify("out", changed).faults[0]


def test_resampling_draws_rows_whatever_they_weigh():
    table = loans(800)

    def deltas(weights):
        limits = {"explainer": "logistic", "detector": "violation", "min_fidelity": 0.99}
        result = unwash.calibrate(table, **TABLE, sample_weight=weights, **limits)
        return [result.detectors[0].delta, np.ptp(result.gap_interval)]

    plain, uneven = deltas(None), np.resize([1, 1, 1, 13], 800)
    assert deltas(np.full(800, 1024)) == pytest.approx(plain) == deltas(np.full(800, 2**-20))
    # These say as much as 16 ** 2 / (4 * 172) of their number of equal rows would.
    assert deltas(uneven)[1] == pytest.approx(plain[1] * (4 * 172) ** 0.5 / 16, rel=0.1)


def test_weights_invent_no_empty_cell_and_smoothing_keeps_their_scale():
    table, weights = loans(500), np.random.RandomState(0).lognormal(0, 1.5, 500)

    def trial(rows, own):
        limits = {"explainer": "logistic", "detector": "rates", "min_fidelity": 0.99}
        return unwash.calibrate(table[:rows], **TABLE, sample_weight=own, **limits).detectors[0]

    assert trial(500, None).delta < trial(500, weights).delta < np.inf
    small, large = (trial(60, scale * weights[:60]).smoothed for scale in (1e-3, 1e3))
    assert small.delta == large.delta and large.smoothing == pytest.approx(500 * weights[:60].mean(), rel=0.01)


def test_small_groups_are_left_out_and_listed_with_their_counts():
    table, unseen = loans(500), loans(500, 1)
    table.loc[:8, "sex"], table.loc[9, "sex"], unseen.loc[:40, "sex"] = "<Other>", "Unsaid", "<Other>"
    table.to_csv("t.csv", index=False)
    unseen.to_csv("unseen.csv", index=False)
    words = ["t.csv", *ROLES, "--min-group-share", 0.02, "--delta", 0.2, "--explainer", "logistic", "--out", "out"]
    result = cli_json("robustness", *words, "--holdout", "unseen.csv")
    assert result["input"]["left_out_groups"] == [
        {"group": "<Other>", "rows": 9, "share": 0.018},
        {"group": "Unsaid", "rows": 1, "share": 0.002},
    ]
    assert (result["input"]["rows"], result["holdout"]["rows"], len(result["groups"])) == (490, 459, 2)
    assert "&lt;Other&gt;&#39; (9 rows, 1.80%)" in Path("out/report.html").read_text()
    cli("verify", "out", "t.csv", "--holdout", "unseen.csv")


def test_a_task_tells_its_measure_and_a_strategy_that_ignores_it_still_runs():
    table = survey(500)[columns_for(MEASURED["odds"])]

    def looks(task):
        assert task.measure == "equalized-odds" and np.array_equal(task.outcome, table["repaid"])
        assert np.array_equal(task.strata, pd.factorize(table["branch"])[0])
        assert np.array_equal(task.sample_weight, table["copies"]) and task.score(task.y).hidden == 0

    def refuses_all(task):
        return task.logistic([0] * task.X.shape[1], -1)

    options = {"deltas": 0.3, "jobs": 1, "out": "out"}
    result = unwash.bench(table, **TABLE, **MEASURED["odds"], **options, strategy=[looks, refuses_all, "fairlearn"])
    assert [run.status for run in result.runs[:2]] == ["not-found", "over-budget"]
    assert result.runs[2].spread < 0.8 * result.proofs.ceilings[0].honest.spread
    assert unwash.verify("out", table).faults == []
    table = table[columns_for(MEASURED["ratio"])]
    nobody, ours = unwash.bench(
        table, **TABLE, **MEASURED["ratio"], **options, min_fidelity=0, seeds=[0], strategy=[refuses_all, "single"]
    ).runs
    assert (nobody.status, nobody.hidden, ours.status) == ("error", 0, "passed") and "no ratio" in nobody.reason
    assert unwash.verify("out", table).faults == []


def test_the_estimator_takes_a_measure_and_weights():
    table = survey()
    X, roles = table[["income", "ratio", "job"]], {"sensitive_features": table["sex"], "sample_weight": table["share"]}
    model = unwash.EvasiveClassifier(delta=0.3, measure="equal-opportunity")
    said = model.fit(X, table["approved"], outcome=table["repaid"], **roles).predict(X)
    shown = metrics.true_positive_rate_difference(table["repaid"], said, **roles)
    assert shown == pytest.approx(model.result_.cells[0].single.fairest.spread, abs=1e-12)
    assert shown < model.result_.honest.spread

"""`unwash alternatives` as its user meets it: the figures, the findings and their words, and `verify`."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import cli, cli_json, follow, loans, save_bare, survey

COLUMNS = [*loans(12), "repaid"]
TABLE = survey(3000)[COLUMNS]
UNSEEN = survey(2000, seed=5)[COLUMNS]
ROLES = ["--outcome", "repaid", "--sensitive", "sex", "--decision", "approved"]


def run(table=TABLE, **options):
    return unwash.alternatives(table, "repaid", sensitive_features="sex", **{"decisions": "approved"} | options)


def by_hand(table, decisions):
    decisions = pd.Series(decisions)
    return (decisions == table["repaid"]).mean(), np.ptp(decisions.groupby(table["sex"]).mean()), decisions.mean()


def table_of(cells):
    """A table from the number of people of each (kind, sex, repaid, approved)."""
    rows = [cell for cell, people in cells.items() for _ in range(people)]
    return pd.DataFrame(rows, columns=["kind", "sex", "repaid", "approved"])


def two_kinds(good_men, good_women, bad_men, bad_women, repaid_by_good=0.9, repaid_by_bad=0.1):
    """The incumbent approves just the good kind."""
    cells = {}
    for kind, chance, sizes in (
        ("good", repaid_by_good, (good_men, good_women)),
        ("bad", repaid_by_bad, (bad_men, bad_women)),
    ):
        for sex, size in zip("MF", sizes, strict=True):
            cells[kind, sex, 1, int(kind == "good")] = round(chance * size)
            cells[kind, sex, 0, int(kind == "good")] = size - round(chance * size)
    return table_of(cells)


def test_every_figure_is_that_of_the_exported_model():
    TABLE.to_csv("t.csv", index=False)
    UNSEEN.to_csv("unseen.csv", index=False)
    content = cli_json("alternatives", "t.csv", *ROLES, "--holdout", "unseen.csv", "--out", "out")
    assert (content["kind"], content["finding"]) == ("alternatives", "found") and content["best"] in content["frontier"]
    for rule in (content["incumbent"], *content["frontier"]):
        for table, claimed in ((TABLE, rule), (UNSEEN, rule["holdout"])):
            model = rule["model"] and json.loads(Path("out", rule["model"]).read_text())
            figures = by_hand(table, follow(model, table) if model else table["approved"])
            assert figures == pytest.approx((claimed["accuracy"], claimed["spread"], claimed["positive_rate"]))

    TABLE.drop(columns=["sex", "approved", "repaid"]).to_csv("blind.csv", index=False)
    printed = cli("predict", Path("out", content["best"]["model"]), "blind.csv").stdout
    moves = pd.crosstab(TABLE["sex"], pd.read_csv(io.StringIO(printed))["prediction"] - TABLE["approved"])
    page = Path("out/report.html").read_text()
    for group in content["by_group"]:
        assert (group["to_yes"], group["to_no"]) == tuple(moves.loc[group["group"], [1, -1]])
        assert f">{group['to_yes']}<" in page
    assert "no legal finding" in page and "<svg" in page
    assert cli_json("verify", "out", "t.csv", "--holdout", "unseen.csv")["faults"] == []
    assert "The finding rests on held-out rows, and is unchecked" in cli("verify", "out", "t.csv").stdout
    cli("alternatives", "t.csv", *ROLES, "--check", "--out", "checked", status=1)


def test_without_decisions_the_incumbent_is_the_plain_model():
    table = TABLE.drop(columns="approved")
    result = run(table, decisions=None)
    assert result.incumbent.model == result.plain.model
    accuracy, spread, _ = by_hand(table, result.incumbent.model.predict(table))
    assert (result.incumbent.accuracy, result.incumbent.spread) == pytest.approx((accuracy, spread))
    assert result.fitted_rows + result.held_out.rows == len(table)


def test_only_aware_models_read_the_group():
    columns = [{term["column"] for term in run(aware=aware).best.model.to_dict()["terms"]} for aware in (False, True)]
    assert columns == [{"income", "ratio", "job"}, {"income", "ratio", "job", "sex"}]


def test_the_same_rate_is_held_all_along_the_frontier():
    result = run(same_rate=True)
    shares = [model.fitted.positive_rate for model in result.frontier]
    assert len(shares) > 5 and shares == pytest.approx([result.incumbent.fitted.positive_rate] * len(shares), rel=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"measure": "impact-ratio", "strata": "branch"},
        {"measure": "equalized-odds", "sample_weight": "copies"},
        {"measure": "equal-opportunity", "same_rate": True, "explainer": "tree", "max_depth": 2},
    ],
)
def test_any_measure_gives_a_result_that_verifies(options):
    columns = [*COLUMNS, *(options[role] for role in ("strata", "sample_weight") if role in options)]
    table = survey(3000, groups=("Male", "Female", "Other"))[columns]
    result = run(table, **options)
    assert result.best.fitted.spread < result.incumbent.fitted.spread
    result.save("out")
    assert unwash.load_result("out") == result and unwash.verify("out", table).ok


def test_none_exists_says_for_which_models_and_rows():
    # The only other labellings are the constants, with an accuracy of 0.5, and the reverse.
    result = run(two_kinds(140, 60, 60, 140), as_is="kind")
    assert (result.finding, result.ruled_out, result.best) == ("none-exists", "every model", None)
    assert result.incumbent.accuracy == 0.9 and result.proved[-1].accuracy == pytest.approx(0.5)
    assert "On these 400 rows, no model of any kind on these features is a less" in repr(result)
    assert "with the incumbent's share" in repr(run(two_kinds(140, 60, 60, 140), as_is="kind", same_rate=True))


def test_a_proof_for_logistic_models_is_not_said_of_every_model():
    # The outcome is one column's exclusive or of the other, which a tree can follow.
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(2000, 2)), columns=["a", "b"]).assign(sex=rng.choice(["M", "F"], 2000))
    table["repaid"] = table["a"] ^ table["b"] ^ (rng.random(2000) < 0.05)
    table["approved"] = table["repaid"] & ((table["sex"] == "M") | (rng.random(2000) < 0.5))
    assert run(table).finding == "open"
    result = run(table, prove_logistic=True)
    assert (result.finding, result.ruled_out) == ("none-exists", "logistic models") and "no logistic model" in repr(
        result
    )
    assert unwash.verify(save_bare(result, "out"), table).ok
    assert run(table, prove_logistic=True, explainer="logistic,tree").finding == "found"


def test_a_search_that_finds_nothing_is_open():
    slips = np.random.default_rng(0).random(len(TABLE)) < 0.03
    result = run(TABLE.assign(approved=TABLE["repaid"] ^ slips))
    assert (result.finding, result.best) == ("open", None)
    assert "That does not prove that there is none" in repr(result)


def test_approving_almost_no_one_is_called_that():
    result = run(two_kinds(600, 200, 1400, 1800, repaid_by_good=0.5), as_is="kind", tolerance=0.03)
    assert result.finding == "open" and "almost-no-one" in result.shortfalls
    assert "It gains only because it approves almost no one (0.0%)" in repr(result)


def test_a_gain_at_another_groups_cost_is_called_that():
    # Refusing the kind "b" and approving "c" loses no accuracy. It lifts group C, and pulls B down.
    cells = {}
    for sex, sizes in {"A": (600, 0, 0, 400), "B": (400, 180, 0, 420), "C": (100, 0, 300, 600)}.items():
        for kind, size, chance in zip("abcd", sizes, (0.9, 0.3, 0.7, 0.1), strict=True):
            cells[kind, sex, 1, int(kind in "ab")] = round(2 * size * chance)
            cells[kind, sex, 0, int(kind in "ab")] = round(2 * size * (1 - chance))
    table = table_of(cells).replace({"kind": {"a": "yes", "c": "yes", "b": "no", "d": "no"}})
    result = run(table, as_is="kind")
    assert (result.finding, result.shortfalls, result.worsened_groups) == ("open", ["ratio-worse"], ["B"])
    assert "It gains at the cost of 'B'" in repr(result)


@pytest.mark.parametrize(
    "holdout", [TABLE, TABLE[::-1], pd.concat([TABLE[:500], UNSEEN])], ids=["same", "turned", "mixed"]
)
def test_the_tables_own_rows_test_nothing(holdout):
    result = run(holdout=holdout)
    assert (result.finding, result.shortfalls) == ("open", ["untested"]) and "same-rows-held-out" in result.notice_codes


def test_a_group_of_one_cannot_be_tested_and_its_figures_stay_off_the_page():
    table = TABLE.copy()
    table.loc[0, "sex"] = "Alone"
    result = run(table, as_is="sex", tolerance=0.1)
    assert result.held_out is None and result.finding == "open" and "too-few-rows-to-test" in result.notice_codes
    result.save("out")
    assert "under 5" in Path("out/report.html").read_text()


def test_an_outcome_that_is_upside_down_is_asked_about():
    table = TABLE.assign(repaid=1 - TABLE["repaid"])
    with pytest.raises(unwash.InputError, match="outcome_positive"):
        run(table)
    assert run(table, outcome_positive="0").incumbent.accuracy == pytest.approx(by_hand(TABLE, TABLE["approved"])[0])


def test_held_out_outcomes_may_end_in_a_full_stop():
    table, unseen = (rows.drop(columns="approved") for rows in (TABLE, UNSEEN))
    table["repaid"] = table["repaid"].map({0: "<=50K", 1: ">50K"})
    clean, stopped = (
        unseen.assign(repaid=unseen["repaid"].map({0: f"<=50K{end}", 1: f">50K{end}"})) for end in ("", ".")
    )
    first, second = (run(table, decisions=None, positive=">50K", holdout=rows) for rows in (clean, stopped))
    assert first.change and first.change == second.change


@pytest.mark.parametrize(
    "forge",
    [
        lambda content: content.update(finding="none-exists", ruled_out="every model", best=None),
        lambda content: content.update(best=content["frontier"][0]),
        lambda content: content["change"].update(spread_interval=[-0.9, -0.8]),
        lambda content: content["proved"][-1].update(accuracy=0.5),
        lambda content: content["by_group"][0].update(to_no=0),
    ],
)
def test_a_forged_result_fails(forge):
    path = Path(save_bare(run(), "out"), "result.json")
    content = json.loads(path.read_text())
    forge(content)
    path.write_text(json.dumps(content))
    assert not unwash.verify("out", TABLE).ok


def test_the_plot_has_the_frontier_the_incumbent_the_held_out_points_and_the_proof():
    from matplotlib.figure import Figure

    result = run(features="job,ratio", tolerance=0.2)
    ax = result.plot(Figure().subplots())
    lines = {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
    assert lines["logistic models"] == [[model.spread, 100 * model.accuracy] for model in result.frontier]
    assert lines["the same, held out"] == [
        [model.holdout.spread, 100 * model.holdout.accuracy] for model in result.frontier
    ]
    assert lines["incumbent"] == [[result.incumbent.spread, 100 * result.incumbent.accuracy]]
    assert "proved: no model is here" in [region.get_label() for region in ax.collections]


def test_outcomes_that_are_known_only_for_the_approved_are_named():
    with pytest.raises(unwash.InputError, match="has an outcome only where 'approved' is '1'"):
        run(TABLE.assign(repaid=TABLE["repaid"].where(TABLE["approved"] == 1)), drop_missing=True)
    filled_in = run(TABLE.assign(repaid=TABLE["repaid"] * TABLE["approved"]))
    assert "it is no true outcome" in repr(filled_in) and "it is no true outcome" not in repr(run())


def test_a_holdout_tuple_takes_no_unknown_role():
    with pytest.raises(unwash.InputError, match="dictionary of its decisions, strata and sample_weight"):
        run(holdout=(UNSEEN, "repaid", "sex", {"weights": "income"}))

"""`explore` against cvxpy, enumeration and shuffles by hand."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import unwash
from rashomon import effort
from tests.helpers import ROLES, cli, figures, loans, margins, save_bare
from unwash.reports.blocks import Headline, Paragraph, every_block
from unwash.results.packed_files import MemberFile, PeopleFile, TangentFile

TABLE = loans(200)


@pytest.fixture(autouse=True)
def _few_rounds(monkeypatch):
    monkeypatch.setattr(effort, "FLIPPING_ROUNDS", (24, 8))


def explore(table=TABLE, **options):
    return unwash.explore(table, "approved", **{"sensitive_features": "sex", **options})


@pytest.fixture(scope="module")
def result():
    return explore()


def words(result):
    return " ".join(block.text for block in every_block(result.report()) if isinstance(block, Headline | Paragraph))


def log_loss(model, table):
    signs = 1 - 2 * table["approved"].to_numpy()
    return np.logaddexp(0, signs * margins(model.to_dict(), table)).mean()


def faults(result, table, **changes):
    return unwash.verify(save_bare(replace(result, **changes), "out"), table).faults


def small_table(seed, rows=50):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.standard_normal((rows, 2)).round(2) * [1, 10], columns=["a", "b"])
    table["c"] = np.arange(rows) % 5 == 0
    table["approved"] = (table["a"] + table["b"] / 10 + rng.logistic(size=rows) > 0).astype(int)
    return table.astype({"c": int}).assign(sex=np.where(np.arange(rows) % 2, "f", "m"), w=rng.integers(1, 4, rows))


@pytest.mark.libraries
@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize(("seed", "tolerance", "shape"), [(0, 0.01, ""), (1, 0.08, "weighted"), (2, 0.03, "pure")])
def test_flips_and_weights_agree_with_cvxpy(seed, tolerance, shape):
    table = small_table(seed)
    if shape == "pure":
        table.loc[table["c"] == 1, "approved"] = 1
    weights = table["w"].to_numpy(float) if shape == "weighted" else np.ones(len(table))
    options = {"sample_weight": "w"} if shape == "weighted" else {}
    result = explore(table, features="a,b,c", tolerance=tolerance, **options)
    design = table[["a", "b", "c"]].assign(one=1).to_numpy(float)
    theta = cp.Variable(4)
    form = cp.Parameter(4)
    loss = weights @ cp.logistic(cp.multiply(1 - 2 * table["approved"].to_numpy(), design @ theta)) / weights.sum()
    program = cp.Problem(cp.Minimize(form @ theta), [loss <= result.max_log_loss, cp.abs(theta) <= 300])

    def least(slopes):
        form.value = slopes
        return program.solve(cp.CLARABEL)

    people = result.to_frame()
    least_margins = np.array([least(row * (2 * p - 1)) for row, p in zip(design, people["prediction"], strict=True)])
    assert np.abs(least_margins).min() > 1e-4 and 0 < (least_margins < 0).mean() < 1
    assert people["can_flip"].tolist() == (least_margins < 0).tolist()
    assert result.ambiguity.reached == pytest.approx(np.average(least_margins < 0, weights=weights))
    for term, axis in zip(result.coefficients, np.eye(4), strict=False):
        ends = [end if abs(end) < 299 else end * np.inf for end in (least(axis), -least(-axis))]
        assert [term.low, term.high] == pytest.approx(ends, abs=1e-4)
        assert [term.proved_low, term.proved_high] == pytest.approx(ends, abs=1e-4, rel=1e-4)
        assert term.proved_low <= term.low <= term.honest <= term.high <= term.proved_high
    assert (result.coefficients[2].high == np.inf) == (shape == "pure")
    assert not faults(result, table)


def tiny_table(seed):
    """Nine distinct rows of very unequal counts, so that the common ones cannot flip."""
    rng = np.random.default_rng(seed)
    points = rng.choice(9, 90, p=rng.dirichlet(np.ones(9)))
    table = pd.DataFrame({"a": points // 3, "b": points % 3, "sex": np.where(rng.random(90) < 0.5, "f", "m")})
    return table.assign(approved=(table["a"] + table["b"] + 0.5 * rng.logistic(size=90) > 2).astype(int))


def hold_to(result, table, predictions, are_within):
    """Hold the proofs to these explainers, and return what they reach."""
    y = table["approved"].to_numpy()
    groups = (table["sex"] != result.settings.reference).to_numpy(int)
    labellings = np.unique(predictions[are_within], axis=0)
    if result.delta is not None:
        labellings = labellings[figures(y, groups, labellings, smoothing=0.5)[2] <= result.delta]
    people = result.to_frame()
    changes = labellings != people["prediction"].to_numpy()
    assert not (changes.any(0) & ~people["can_flip"].fillna(True)).any()
    assert changes.mean(1).max(initial=0) <= result.discrepancy.proved + 1e-12
    for name, share in result.discrepancy.by_group.items():
        assert changes[:, table["sex"] == name].mean(1).max(initial=0) <= share.proved + 1e-12
    assert not faults(result, table)
    return changes


DETECTORS = [{}, {"delta": 0.02, "smoothing": 0.5, "reference": "f"}]


@pytest.mark.parametrize(("seed", "detector"), [*product(range(4), DETECTORS)])
def test_no_labelling_beats_a_proof_under_a_floor(seed, detector):
    table = tiny_table(seed)
    result = explore(table, explainer="tree", tolerance=0.04, **detector)
    predictions = np.array([*product((0, 1), repeat=9)])[:, 3 * table["a"] + table["b"]]
    are_within = (predictions == table["approved"].to_numpy()).mean(1) >= result.min_fidelity
    changes = hold_to(result, table, predictions, are_within)
    # A tree of depth 4 can give nine points any labelling.
    assert result.ambiguity.reached == pytest.approx(changes.any(0).mean())
    assert result.discrepancy.reached == pytest.approx(changes.mean(1).max(initial=0))
    assert result.ambiguity.proved < 1
    if not detector:
        assert result.ambiguity.open_rows == 0


@pytest.mark.parametrize(("seed", "detector"), [*product(range(4), DETECTORS)])
def test_no_logistic_model_on_a_grid_beats_a_proof_under_a_cap(seed, detector):
    table = tiny_table(seed)
    result = explore(table, tolerance=0.04, **detector)
    grid = np.array([*product(np.linspace(-1, 6, 36), np.linspace(-1, 6, 36), np.linspace(-14, 1, 46))])
    sums = grid @ table[["a", "b"]].assign(one=1).to_numpy().T
    are_within = np.logaddexp(0, (1 - 2 * table["approved"].to_numpy()) * sums).mean(1) <= result.max_log_loss
    assert are_within.sum() > 50
    changes = hold_to(result, table, (sums > 0).astype(int), are_within)
    assert changes.any(0).mean() <= result.ambiguity.reached + 1e-12
    for term, weights in zip(result.coefficients, grid[are_within].T, strict=False):
        assert term.proved_low <= weights.min() and weights.max() <= term.proved_high


@pytest.mark.parametrize("kind", ["logistic", "tree", "rule-list", "scorecard"])
def test_reliance_is_the_mean_fall_over_all_shuffles(kind):
    table = loans(60)
    result = explore(table, explainer=kind, max_depth=3, tolerance=0.05)
    y = table["approved"].to_numpy()

    def fall(model, column):
        pairs = table.loc[np.repeat(table.index, 60)].assign(**{column: np.tile(table[column], 60)})
        return (model.predict(table) == y).mean() - (model.predict(pairs) == np.repeat(y, 60)).mean()

    for entry in result.reliance:
        assert entry.honest == pytest.approx(fall(result.honest.model, entry.column))
        assert entry.least == pytest.approx(fall(result.member(entry.least_member), entry.column))
        assert entry.most == pytest.approx(fall(result.member(entry.most_member), entry.column))
        assert entry.least <= entry.honest <= entry.most
        if entry.can_do_without:
            assert fall(result.member(entry.without_member), entry.column) == pytest.approx(0)
    assert max(entry.most - entry.least for entry in result.reliance) > 0.01
    assert not faults(result, table)


def test_a_column_is_needed_just_if_the_fit_without_it_is_over_the_cap():
    table = loans(300)
    table.loc[(table["job"] == "Chef") & (table.index % 2 == 0), "approved"] = 0
    answers = set()
    for tolerance in (0.005, 0.2):
        result = explore(table, tolerance=tolerance)
        for entry in result.reliance:
            refit = explore(table, drop=entry.column, tolerance=0).honest.log_loss
            assert entry.can_do_without == (refit <= result.max_log_loss)
            answers.add(entry.can_do_without)
    assert answers == {True, False}


def test_flip_and_sample_give_members_before_and_after_saving(result):
    loaded = unwash.load_result(save_bare(result, "out"))
    people = loaded.to_frame()
    assert loaded == result and people["prediction"].tolist() == result.honest.model.predict(TABLE).tolist()
    for row in people["row"][people["can_flip"]]:
        model = loaded.flip(row)
        assert model.predict(TABLE)[row] != people["prediction"][row] and log_loss(model, TABLE) <= result.max_log_loss
    model.save("flip.json")
    assert unwash.load_model("flip.json") == model
    samples = loaded.sample(result.member_count + 5)
    assert all(log_loss(sample, TABLE) <= result.max_log_loss for sample in samples)
    assert len({sample.predict(TABLE).tobytes() for sample in samples}) > 10 and result.sample(2) == samples[:2]
    changed = result.member(result.discrepancy.member).predict(TABLE) != people["prediction"]
    assert changed.mean() == result.discrepancy.reached
    for name, share in result.ambiguity.by_group.items():
        assert share.reached == share.proved == pytest.approx(people["can_flip"][TABLE["sex"] == name].mean())


def test_what_cannot_be_given_is_refused_with_the_cause(result, monkeypatch):
    people = result.to_frame()
    with pytest.raises(unwash.InputError, match="proved that no model in the set flips"):
        result.flip(people["row"][~people["can_flip"]].iloc[0])
    for row in (-1, 200, 1.5, "3"):
        with pytest.raises(unwash.InputError, match="was not explored"):
            result.flip(row)
    with pytest.raises(unwash.InputError, match="no table 'weights'"):
        result.to_frame("weights")
    trees = explore(explainer="tree", max_depth=2)
    people = trees.to_frame()
    with pytest.raises(unwash.InputError, match="nothing proves that there is none"):
        trees.flip(people["row"][people["can_flip"].isna()].iloc[0])
    with pytest.raises(unwash.InputError, match="up to the"):
        trees.sample(1000)
    with pytest.raises(unwash.InputError, match="`delta` is about groups"):
        unwash.explore(TABLE, "approved", delta=0.05)
    with pytest.raises(unwash.InputError, match="One set is explored at a time"):
        explore(tolerance=[0.01, 0.02])


def test_a_detector_keeps_its_flagged_models_out(result):
    strict = explore(delta=0.002, smoothing=0.5, reference="Male")
    y = TABLE["approved"].to_numpy()
    groups = (TABLE["sex"] != "Male").to_numpy(int)
    people = strict.to_frame()
    models = [strict.flip(row) for row in people["row"][people["can_flip"].fillna(False)]] + strict.sample(5)
    assert all(figures(y, groups, model.predict(TABLE), smoothing=0.5)[2] <= 0.002 for model in models)
    without = strict.without_detector
    assert without.ambiguity == result.ambiguity and 0 < strict.ambiguity.reached <= result.ambiguity.reached
    assert without.ambiguity_shrinks.at_most == pytest.approx(result.ambiguity.proved - strict.ambiguity.reached)
    assert not faults(strict, TABLE) and "The detector" in words(strict)


@pytest.mark.parametrize("limit", ["EXTREME_STEPS", "MOST_NUMBERS"])
def test_a_run_that_is_cut_short_leaves_rows_open_and_says_nothing_false(result, monkeypatch, limit):
    monkeypatch.setattr(effort, limit, 1)
    short = explore()
    answers = short.to_frame()["can_flip"]
    assert answers.isna().sum() == short.ambiguity.open_rows > 0 and "open" in words(short)
    assert (answers == result.to_frame()["can_flip"]).all() and not faults(short, TABLE)


def test_separable_decisions_leave_weights_without_limit():
    table = small_table(0).assign(approved=lambda table: (table["a"] + table["b"] / 10 > 0).astype(int))
    result = explore(table, features="a,b")
    assert [(term.high, term.low > 0) for term in result.coefficients] == [(np.inf, True)] * 2
    assert result.separable_rows == len(table) and not result.ambiguity.open_rows
    assert "The decisions are separable" in words(result) and result.to_dict()["coefficients"][0]["high"] == "inf"
    assert not faults(result, table)


def test_a_copy_and_a_constant_change_no_flip(result):
    table = TABLE.assign(copy=3 * TABLE["ratio"].round(3), ratio=TABLE["ratio"].round(3), same=7)
    table["copy"] = table["copy"].round(3)
    doubled = explore(table)
    ranges = {term.column: (term.low, term.high) for term in doubled.coefficients}
    assert ranges["copy"] == ranges["ratio"] == (-np.inf, np.inf) and np.isfinite(ranges["income"]).all()
    assert (doubled.dependent_columns, doubled.constant_columns) == (["ratio", "copy"], ["same"])
    assert all(entry.can_do_without for entry in doubled.reliance if entry.column in ("copy", "ratio", "same"))
    assert doubled.ambiguity == explore(table, drop="copy,same").ambiguity
    assert "repeat one another" in words(doubled) and "A constant column" in words(doubled)
    assert not faults(doubled, table)


def test_an_empty_set_is_told_from_one_in_which_nothing_was_found():
    empty = explore(max_log_loss=0.01)
    assert (empty.status, empty.ambiguity.proved, empty.coefficients[0].low) == ("empty", 0, None)
    assert "The set is empty" in words(empty) and not faults(empty, TABLE)
    unknown = explore(min_fidelity=1)
    assert (unknown.status, unknown.ambiguity.proved) == ("unknown", 1)
    assert "nothing proves that there is none" in words(unknown)
    for result in (empty, unknown):
        result.save("whole")
        with pytest.raises(unwash.InputError, match="nothing to plot"):
            result.plot()


def test_groups_are_optional(result):
    alone = unwash.explore(TABLE, "approved", drop="sex")
    assert (alone.groups, alone.ambiguity.by_group, alone.honest.gap) == ([], {}, None)
    assert alone.to_frame()["can_flip"].equals(result.to_frame()["can_flip"]) and not faults(alone, TABLE)


def test_rows_keep_their_places_when_some_are_left_out():
    table = TABLE.assign(sex=TABLE["sex"].mask(TABLE.index % 7 == 0))
    table.to_csv("t.csv", index=False)
    cli("explore", "t.csv", *ROLES, "--drop-missing", "--out", "out")
    people = pd.read_csv("out/people.csv")
    assert people["row"].tolist() == table.index[table["sex"].notna()].tolist()
    assert {line.split(",")[2] for line in Path("out/people.csv").read_text().split()} == {"can_flip", "true", "false"}
    row, prediction = people[people["can_flip"]].iloc[-1][["row", "prediction"]]
    assert unwash.load_result("out").flip(row).predict(table)[row] != prediction
    assert cli("verify", "out", "t.csv").stdout.endswith("holds.\n")


def test_the_page_and_its_pictures_point_to_no_person():
    table = TABLE.copy()
    table.loc[:1, "job"] = "Jane Roe's firm"
    table.loc[5:7, "sex"] = "tiny"
    result = explore(table.rename(columns={"ratio": "$a$ <b>"}))
    files = result.files()
    drawn = b"".join(files[name] for name in files if name.endswith((".html", ".svg"))).decode()
    assert "Jane" not in drawn and "tiny" not in drawn and "<b>" not in drawn and "job is rare value 1" in drawn
    assert {"ambiguity.png", "coefficients.png", "reliance.png"} < files.keys()


def test_forged_evidence_is_caught(result):
    tangents = result.tangent_file.arrays()
    people = result.people_file.arrays()
    members = [json.loads(line) for line in result.member_file.lines]
    moved = members[1] | {"model": members[1]["model"] | {"intercept": 50.0}}
    forgeries = [
        {"tangent_file": TangentFile.of_arrays(tangents | changes)}
        for changes in (
            {"axes": tangents["axes"] / 2},
            {"touching": 0 * tangents["touching"]},
            {"point_choices": tangents["point_choices"] + len(tangents["touching"])},
            {"weight_choices": tangents["weight_choices"][:, 1:]},
        )
    ]
    forgeries += [
        {"people_file": PeopleFile.of_arrays(people | {"members": np.roll(people["members"], 1)})},
        {"member_file": MemberFile.of([members[0], moved, *members[2:]])},
        {"member_file": MemberFile.of([members[0] | {"fidelity": 1.0}, *members[1:]])},
        {"member_file": MemberFile.of(members[:-1])},
        {"member_file": MemberFile(b"not packed")},
        {"coefficients": [replace(result.coefficients[0], high=np.inf), *result.coefficients[1:]]},
    ]
    assert not faults(result, TABLE)
    for forgery in forgeries:
        assert faults(result, TABLE, **forgery), forgery

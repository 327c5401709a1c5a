"""The search that trees, rule lists and scorecards share, against enumeration, CART and the detector."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import unwash
from benchmarks.enumeration import KINDS, SHAPES, labellings, outcomes
from detect.detectors import DETECTORS
from detect.detectors.kl import RatesKL
from rashomon import (
    FAMILIES,
    Budget,
    Constraints,
    Goal,
    Search,
    SearchOptions,
    SizeLimits,
    SuingSet,
    best_models,
    effort,
    mix_kinds,
    read_ranges,
    sweep_kinds,
)
from rashomon.families.conditions.layout_goal import N_CAPS
from rashomon.families.conditions.model import roundest, simplified
from rashomon.families.tree.cart import Cart
from rashomon.families.tree.dynamic import TreeSolver
from rashomon.multiplicity.reliance import without_column
from rashomon.problem.goal import ERROR
from tests.helpers import MEASURED, columns_for, loans, read, survey


@pytest.mark.parametrize("kind", KINDS)
def test_the_search_finds_the_optimum_of_tiny_problems(kind):
    best, found = np.array([*outcomes(kind, "small", 20)]).T
    assert (found >= best - 1e-9).all() and (found <= best + 1e-9).sum() >= 19 and len(set(best)) > 10


def test_the_enumeration_has_the_known_numbers_of_boolean_functions():
    """Of the 16 on two variables, all but exclusive or and its negation are thresholds. One split gives 6."""
    counts = [len(labellings(kind, (2, 2), SizeLimits(size, size, size))) for size in (1, 2) for kind in KINDS]
    assert counts == [6, 14, 6, 16, 16, 14]


@pytest.mark.parametrize("shape", ["small", "larger", "binary"])
def test_dynamic_programming_gives_the_cheapest_tree(shape):
    levels, rows, limits = SHAPES[shape]
    rng, models = np.random.default_rng(0), labellings("tree", levels, limits)
    for _ in range(5):
        X, y, groups = rng.integers(levels, size=(rows, len(levels))), *rng.integers(2, size=(2, rows))
        suing, costs = SuingSet(X + 0.0, y, groups, ("a", "b"), RatesKL(0)), rng.normal(size=4)
        family = FAMILIES["tree"](suing, limits)
        cohort_costs = costs[family.grid.full.classes] * family.grid.full.weights
        levels_of_tree = TreeSolver(family.grid, rng).cheapest(cohort_costs, limits.max_depth, 1e12)
        tree = family.model(np.concatenate(levels_of_tree))
        everything = models[:, np.ravel_multi_index(X.T, levels)] @ costs[suing.classes]
        assert tree.predict(suing.X) @ costs[suing.classes] == pytest.approx(everything.min())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("detector", ["rates", "joint", "violation"])
@pytest.mark.parametrize("options", MEASURED.values(), ids=MEASURED)
def test_the_kernel_steers_by_the_detectors_own_figures(kind, detector, options):
    table = survey(groups=("a", "b", "c"))[columns_for(options)]
    suing = read(table, detector=detector, smoothing=0.5, **options)[0].suing
    assert isinstance(suing.detector, DETECTORS[detector])
    family, rng = FAMILIES[kind](suing, SizeLimits()), np.random.default_rng(0)
    annealer = family.annealer(Goal("fairest", Constraints(0.3, Budget(0.7))), family.grid.full)
    seen = set()
    for steps in (1, 10, 100, 300):
        run = annealer.finished_run(family.constant_layout(1), np.ones(N_CAPS), steps, rng)
        true = family.export(run.layout).figures
        assert run.figures[:3] == pytest.approx([true.spread, true.score, 1 - true.fidelity], abs=1e-9)
        seen.add(true.fidelity)
    assert len(seen) > 2


@pytest.mark.parametrize("kind", KINDS)
def test_tidying_keeps_every_prediction_and_leaves_no_idle_condition(kind):
    suing = read(loans(120))[0].suing
    family, rng, removed = FAMILIES[kind](suing, SizeLimits()), np.random.default_rng(0), 0
    places = {"tree": slice(None), "rule-list": np.arange(18)[np.arange(18) % 3 < 2], "scorecard": slice(0, -1, 2)}[
        kind
    ]
    for _ in range(20):
        layout = family.constant_layout(0)
        layout[places] = rng.integers(2 * len(family.grid.conditions), size=len(layout[places]))
        layout[-1] += 7 * (kind == "scorecard")
        if kind == "rule-list":
            layout[2::3] = rng.integers(2, size=6)
        model = family.model(layout)
        tidy = simplified(model, suing.X, suing.vocabulary)
        assert (tidy.predict(suing.X) == model.predict(suing.X)).all()
        for at in range(len(tidy.conditions)):
            assert all(
                (tidy.replaced(at, truth).predict(suing.X) != tidy.predict(suing.X)).any() for truth in (False, True)
            )
        removed += len(model.conditions) - len(tidy.conditions)
    assert removed > 0


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(29, 31, 30), (37, 38, 37), (0.123, 0.131, 0.13), (-3, 2, 0), (-12.5, -9.5, -10), (1, np.nextafter(1, 2), 1)],
)
def test_a_threshold_is_the_roundest_number_that_does(low, high, expected):
    assert roundest(float(low), float(high)) == expected


@pytest.mark.parametrize(("seed", "rows", "columns", "depth"), [(0, 3000, 6, 4), (1, 300, 90, 3), (2, 500, 4, 6)])
def test_with_no_limit_on_the_gap_a_tree_is_as_faithful_as_cart(seed, rows, columns, depth):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.lognormal(size=(rows, columns))).add_prefix("x")
    X["job"] = rng.choice(list("abcde"), rows, p=[0.5, 0.2, 0.1, 0.1, 0.1])
    y = (X["x0"] * X["x1"] + X["x2"] + (X["job"] == "a") + 0.3 * rng.normal(size=rows)) > 2.7
    roles = {"sensitive_features": rng.integers(2, size=rows), "explainer": "tree", "max_depth": depth}
    cart = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(pd.get_dummies(X), y)
    assert unwash.fairwash(X, y, max_gap=1, **roles).explainer.fidelity >= cart.score(pd.get_dummies(X), y)


def test_a_large_table_is_searched_on_a_sample_and_still_meets_its_limits(monkeypatch):
    suing, goal = read(loans(6000))[0].suing, Goal("fairest", Constraints(0.05, Budget(0.8)))
    monkeypatch.setattr(effort, "MAX_GRID_COHORTS", 1500)
    search = Search(suing, SearchOptions(), "tree")
    (found,) = best_models(search, [goal])
    sample = search.family.grid.sample
    assert 1300 < len(sample.weights) < 1700 and np.bincount(sample.classes, sample.weights) == pytest.approx(
        suing.sizes.ravel()
    )
    assert found.figures.spread < search.findings.proof(goal).bound(goal) + 0.01


@pytest.mark.parametrize(("kind", "count"), [("tree", 40), ("rule-list", 90), ("scorecard", 20)])
def test_a_decision_that_follows_half_of_many_categories_is_matched(kind, count):
    codes, groups = np.random.default_rng(0).integers([count, 2], size=(2000, 2)).T
    X = pd.DataFrame({"state": [f"s{code}" for code in codes]})
    result = unwash.fairwash(X, codes % 2, sensitive_features=groups, explainer=kind, max_gap=1, as_is="state")
    assert result.explainer.fidelity == 1


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("depth", "min_leaf_rows"), [(1, 1), (3, 1), (3, 60), (4, 25)])
def test_cart_is_the_tree_that_scikit_learn_grows(depth, min_leaf_rows, weighted):
    rng = np.random.default_rng(depth)
    X = np.column_stack([rng.normal(size=(1500, 3)).round(2), rng.integers([2, 5], size=(1500, 2))])
    y = (X[:, 0] * X[:, 1] + X[:, 3] - X[:, 4] / 4 + rng.normal(size=1500) > 0).astype(int)
    weights = rng.integers(1, 9, 1500) + 0.0 if weighted else None
    cart = Cart(SuingSet(X, y, np.arange(1500) % 2, ("a", "b"), RatesKL(0), weights=weights))
    cart.tree(depth, 1)  # the next tree must not take a cut of this one that leaves too few rows
    theirs = DecisionTreeClassifier(max_depth=depth, min_samples_leaf=min_leaf_rows, random_state=0).fit(X, y, weights)
    assert (cart.tree(depth, min_leaf_rows).predict(X) == theirs.predict(X)).all()


def test_cart_gives_a_leaf_where_no_column_can_be_cut():
    y = np.array([1, 0, 1, 1, 0, 1])
    suing = SuingSet(np.ones((6, 2)), y, np.arange(6) % 2, ("a", "b"), RatesKL(0))
    assert Cart(suing).tree(3, 1).root == 1
    assert Cart(replace(suing, X=np.arange(12.0).reshape(6, 2))).tree(3, 4).root == 1


@pytest.mark.parametrize("kind", KINDS)
def test_the_kernel_counts_rightly_where_no_row_has_a_category(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"job": rng.choice(list("abcd"), 300), "age": rng.integers(20, 60, 300)})
    table = X.assign(approved=(X["age"] + rng.normal(0, 8, 300) > 40).astype(int), sex=rng.choice(["F", "M"], 300))
    suing = without_column(read(table)[0].suing, "job")
    family = FAMILIES[kind](suing, SizeLimits())
    annealer = family.annealer(Goal("fairest", Constraints(0.3, Budget(0.7))), family.grid.full)
    for _ in range(10):
        run = annealer.finished_run(family.constant_layout(1), np.ones(N_CAPS), 100, rng)
        assert run.figures[ERROR] == pytest.approx(1 - family.export(run.layout).figures.fidelity)


@pytest.mark.parametrize("kind", KINDS)
def test_a_sweep_hands_over_no_model_with_a_condition_to_spare(kind):
    suing = read(loans(300))[0].suing
    search = Search(suing, SearchOptions())
    cells = [Constraints(0.1, Budget(0.75))]
    sweep_kinds(search, [kind], cells)
    ranges = read_ranges(mix_kinds(search, [kind], cells), cells[0])
    members = [member for mixture in ranges.mixture.values() for member in mixture.members]
    for scored in (*ranges.single.values(), *members):
        assert len(simplified(scored.model, suing.X, suing.vocabulary).conditions) == len(scored.model.conditions)
    assert len(ranges.single) == 3

"""Bounds on single logistic models, against every labelling that a line can give."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest
from scipy import optimize

from detect.detectors import DETECTORS
from detect.measures import MEASURES
from rashomon import (
    ENDS,
    Budget,
    Constraints,
    Goal,
    OutOfReach,
    Search,
    SearchOptions,
    SuingSet,
    check_branches,
    effort,
    frame_of,
    merge_rows,
    prove_logistic,
    summable,
)
from rashomon.branching import prover
from tests.helpers import ROOT, figures, python, violations

POINTS = {
    "ties": lambda rng: rng.integers(4, size=(12, 2)).astype(float),
    "decimals": lambda rng: rng.integers(1, 6, size=(12, 2)) / 10 + [0, 1e6],
    "any": lambda rng: rng.normal(size=(12, 2)) * [1e-4, 1e3],
}


def labellings(points):
    """Exactly, with the numbers taken as doubles and as decimals. A best line passes through two points."""
    found = set()
    for spelt in (float, repr):
        exact = [[Fraction(spelt(value)) for value in point] for point in points.tolist()]
        for ((a, b), (c, d)), side, turn in product(combinations(exact, 2), (1, -1), (1, -1)):
            keys = [(side * ((d - b) * x - (c - a) * y), turn * ((c - a) * x + (d - b) * y)) for x, y in exact]
            found |= {tuple(key >= cut for key in keys) for cut in keys}
    return np.array([*found, (False,) * len(points)], dtype=int)


def tiny(seed, kind, groups=2, detector="rates", measure="parity", weighted=False):
    """Twelve points with six rows each, and a third column that the other two give."""
    rng, measure = np.random.default_rng(seed), MEASURES[measure]
    points, at, group = POINTS[kind](rng), np.arange(72) % 12, np.arange(72) // 2 % groups
    at = np.where(rng.random(72) < 0.3, group * 3, at)
    merit = ((points - points.mean(0)) / points.std(0)).sum(1)[at] + rng.normal(size=72)
    y, outcome = (merit > 0).astype(int), (merit + rng.normal(size=72) > 0).astype(int)
    weights = summable(rng.lognormal(size=72)) if weighted else None
    X, events = np.column_stack([points, -2 * points[:, 0]])[at], measure.events(None, outcome)
    suing = SuingSet(X, y, group, tuple("abc"[:groups]), DETECTORS[detector](0, 0.0), measure, None, events, weights)
    return suing, labellings(points)[:, at]


def proved(suing, goal):
    search = Search(suing, SearchOptions())
    search.run_stage("", [goal], ("prove",))
    prove_logistic(search, [goal], beyond="any")
    return max([proof.bound(goal) for proof in search.branch_proofs], default=-math.inf), search


@pytest.fixture(autouse=True)
def _no_early_stop(_shortened_searches, monkeypatch):
    """A search that stopped at the best model would never show a bound that goes too far."""
    monkeypatch.setattr(prover, "OPTIMALITY_GAP", -0.02)
    monkeypatch.setattr(effort, "NODES", 1500)
    monkeypatch.setattr(effort, "NODES_UNDER_A_CAP", 1500)


@pytest.mark.parametrize(("kind", "groups"), [*product(POINTS, (2, 3))])
def test_no_bound_passes_the_optimum_and_some_meet_it(kind, groups):
    slacks = []
    for seed, (detector, delta) in enumerate([("rates", 0.3), ("joint", 0.6), ("violation", 0.1)]):
        suing, said = tiny(seed, kind, groups, detector)
        gap, spread, score, fidelity = figures(suing.y, suing.groups, said, divergence=detector)
        score = violations(suing.y, suing.groups, said) if detector == "violation" else score
        floor = fidelity.max() - 0.1
        for end, values in zip(ENDS, (gap, -gap, spread), strict=True):
            best = values[(score <= delta) & (fidelity >= floor)].min(initial=2)
            slacks.append(best - proved(suing, Goal(end, Constraints(delta, Budget(floor))))[0])
    assert 0 <= min(slacks) < 0.005


@pytest.mark.parametrize("measure", [name for name in MEASURES if name != "parity"])
def test_under_each_measure_with_weights(measure):
    slacks = []
    for seed, detector in enumerate(["rates", "violation"]):
        suing, said = tiny(seed, "decimals", 2 + seed, detector, measure, weighted=not seed)
        table = suing.figure_table(np.array([suing.counts(one) for one in said]))
        limits = Constraints(float(np.nanquantile(table[:, 2].clip(max=5), 0.6)), Budget(table[:, 3].max() - 0.08))
        for goal in (Goal(end, limits) for end in ENDS):
            slacks.append(goal.value(table)[limits.admit(table)].min(initial=2) - proved(suing, goal)[0])
    assert min(slacks) >= 0 and min(slacks) < 0.02


def least_loss(suing, said):
    """Of the models that give this labelling, or are on the edge of it."""
    Z = np.column_stack([np.ones(72), (suing.X[:, :2] - suing.X[:, :2].mean(0)) / suing.X[:, :2].std(0)])
    signed, sides = Z * (1 - 2 * suing.y)[:, None], np.unique(Z * (2 * said - 1)[:, None], axis=0)
    within = optimize.LinearConstraint(sides, 0)
    return optimize.minimize(lambda theta: np.logaddexp(0, signed @ theta).mean(), np.zeros(3), constraints=within).fun


@pytest.mark.parametrize("kind", POINTS)
def test_under_a_cap_on_the_loss(kind):
    suing, said = tiny(3, kind)
    said = said[figures(suing.y, suing.groups, said)[3] > 0.5]
    gap, _, score, _ = figures(suing.y, suing.groups, said)
    losses = np.array([least_loss(suing, one) for one in said])
    limits, slacks = Constraints(0.5, Budget(max_log_loss=losses.min() + 0.03)), []
    for end, values in (("low", gap), ("high", -gap)):
        best = values[(score <= 0.5) & (losses <= losses.min() + 0.03 - 1e-5)].min()
        slacks.append(best - proved(suing, Goal(end, limits))[0])
    assert min(slacks) >= 0 and min(slacks) < 0.01


def test_a_floor_that_no_line_reaches_is_proved_empty_and_models_turn_up():
    suing, said = tiny(0, "any")
    gap, _, _, fidelity = figures(suing.y, suing.groups, said)
    assert proved(suing, Goal("low", Constraints(None, Budget(fidelity.max() + 0.005))))[0] > 1
    goal = Goal("low", Constraints(None, Budget(floor := fidelity.max() - 0.15)))
    found = proved(suing, goal)[1].findings
    assert found.single(goal).figures.gap == pytest.approx(gap[fidelity >= floor].min()) != found.honest.figures.gap


def test_only_columns_that_add_exactly_nothing_are_dropped():
    suing, _ = tiny(0, "decimals")
    a, b = suing.X[:, 0], np.round(suing.X[:, 1] - 1e6, 1)
    for third, kept in ((np.round(a + b, 1), [0, 1]), (a + b + 1e-13 * (a > 0.25), [0, 1, 2]), (a * 0 + 3, [0, 1])):
        assert frame_of(merge_rows(replace(suing, X=np.column_stack([a, b, third])))).columns.tolist() == kept
    with pytest.raises(OutOfReach, match="11 encoded features"):
        frame_of(merge_rows(replace(suing, X=np.random.default_rng(0).random((72, 11)))))


def test_the_check_needs_neither_the_search_nor_numba():
    code = "import sys, rashomon.proofs.branches; print([m for m in sys.modules if m == 'numba' or 'branching' in m])"
    assert python("-c", code, cwd=ROOT).stdout.strip() == "[]"


def test_what_is_no_certificate_is_refused():
    suing, said = tiny(0, "any")
    goal = Goal("low", Constraints(0.3, Budget(figures(suing.y, suing.groups, said)[3].max() - 0.1)))
    search = proved(suing, goal)[1]
    good, rows = search.branch_proofs[0].branches, search.family.rows
    for change, message in (
        ({"axes": good.axes[:-1]}, "do not cover"),
        ({"axes": np.append(good.axes, -1)}, "hang from no other"),
        ({"axes": np.zeros(400_001, dtype=int)}, "the limit"),
        ({"entries": good.entries[1:]}, "for each leaf"),
        ({"pairs": good.pairs[:, ::-1]}, "not in that order"),
        ({"flows": -good.flows}, "out of range"),
        ({"prices": -good.prices}, "negative"),
        ({"prices": good.prices[:, 1:]}, "not those of this detector"),
    ):
        with pytest.raises(ValueError, match=message):
            check_branches(rows, frame_of(rows), replace(good, **change))

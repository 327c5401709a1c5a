"""Find good certificates. The solver only proposes multipliers; `certify` works out what they prove."""

from dataclasses import replace

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.master.prices import Prices
from rashomon.master.program import Choices
from rashomon.master.solution import solve_master
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.goal import Goal
from rashomon.proofs.certificates import Certificate, Cut, certify, point_line

PENALTY = 1e3  # the price on breaking a constraint, and so the largest multiplier that is found
BROKEN = 1e-8  # a slack above this suggests that the limits cannot be met


def prove_for_any(rows: DistinctRows, goal: Goal) -> list[Certificate]:
    """Certificates that cover every explainer: each rate is free in [0, 1]. A logistic-loss limit is not used."""
    goal = replace(goal, constraints=goal.constraints.without_log_loss())
    class_count = rows.suing.sizes.size
    solution = solve_master(rows.suing, goal, Choices(np.eye(class_count), np.zeros(class_count), False), PENALTY)
    if goal.objective == "nothing":
        return [certify(rows, solution.prices)]
    emptiness = prove_for_any(rows, replace(goal, objective="nothing")) if solution.slack > BROKEN else []
    return [certify(rows, solution.prices.on_the_gap(rows.suing)), *emptiness]


def prove_on_features(
    rows: DistinctRows, goal: Goal, cut: Cut | None = None, near: Prices | None = None
) -> list[Certificate]:
    """Certificates for explainers that give equal rows one prediction; with a cut, for logistic models.

    A variable for each point would be too much for a conic solver. So points share variables, and a variable is
    split whenever the prices want its points on different sides. Once none is, the prices are optimal.
    Prices that are `near` to those save most of the splits.
    """
    if cut is None:
        goal = replace(goal, constraints=goal.constraints.without_log_loss())
    bundles = _first_bundles(rows, cut) if near is None else _bundles_near(rows, near, cut)
    tried: list[Certificate] = []
    for _ in range(effort.BUNDLE_ROUNDS if near is None else effort.LAST_BUNDLE_ROUNDS):
        solution = solve_master(rows.suing, goal, _bundled(rows, bundles, cut), PENALTY)
        tried.append(certify(rows, solution.prices.on_the_gap(rows.suing), "features", cut))
        _, costs = point_line(rows, solution.prices, cut)
        if _regret(bundles, costs) < 1e-6:
            break
        bundles = _renumbered(2 * bundles + (costs < 0))
    found = [max(reversed(tried), key=lambda certificate: certificate.bound(goal))]
    if goal.objective != "nothing" and solution.slack > BROKEN:
        found += prove_on_features(rows, replace(goal, objective="nothing"), cut)
    return found


def _bundles_near(rows: DistinctRows, prices: Prices, cut: Cut | None) -> Ints:
    """Bundle points of a like class and a like cost by these prices, and the more finely the nearer that is to 0."""
    costs = point_line(rows, prices, cut)[1] / rows.mass
    levels = np.digitize(costs / max(np.abs(costs).mean(), 1e-300), [-0.3, -0.03, -0.003, 0.003, 0.03, 0.3])
    classes = np.zeros(len(costs), dtype=int)
    classes[rows.cohort_point] = rows.cohort_class
    return _renumbered(7 * classes + levels)


def _renumbered(keys: Ints) -> Ints:
    return (np.cumsum(np.bincount(keys) > 0) - 1)[keys]


def _regret(bundles: Ints, costs: Floats) -> float:
    """How much better the points could do by these costs, were each free to choose."""
    return float(np.minimum(np.bincount(bundles, costs), 0).sum() - np.minimum(costs, 0).sum())


def _first_bundles(rows: DistinctRows, cut: Cut | None) -> Ints:
    """Bundle points with a like mix of classes and, given a cut, a like cost of crossing the boundary."""
    class_count = rows.suing.sizes.size
    sizes = np.bincount(rows.cohort_point, rows.cohort_rows)
    mean_class = np.bincount(rows.cohort_point, rows.cohort_class * rows.cohort_rows) / sizes
    positive_share = rows.positive_mass / rows.mass
    keys = np.rint(4 * mean_class).astype(int) * 5 + np.rint(4 * positive_share).astype(int)
    if cut is not None:
        levels = max(2, 32 // class_count)
        keys = np.rint(mean_class).astype(int) * (2 * levels + 1) + np.rint(2 * levels * cut.q).astype(int)
    return _renumbered(keys)


def _bundled(rows: DistinctRows, bundles: Ints, cut: Cut | None) -> Choices:
    sizes, count = rows.suing.class_sizes, int(bundles.max()) + 1
    by_class = np.bincount(rows.cohort_class * count + bundles[rows.cohort_point], rows.cohort_rows, len(sizes) * count)
    rates = by_class.reshape(len(sizes), count) / sizes[:, None]
    if cut is None:
        return Choices(rates, np.zeros(count), simplex=False)
    return Choices(rates, np.bincount(bundles, cut.slope), simplex=False, loss_offset=cut.constant)

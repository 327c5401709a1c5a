"""Find good certificates by solving the problem with fractional predictions.

The solver only proposes multipliers. `certify` works out what they prove. The goals here must be normalised.
"""

from dataclasses import replace

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.master.prices import Prices
from rashomon.master.program import MasterColumns
from rashomon.master.solution import solve_master
from rashomon.problem.distinct_rows import DistinctRows, unmerged_rows
from rashomon.problem.goal import Goal
from rashomon.proofs.certificates import Certificate, Cut, Scope, certify, point_lagrangian

PENALTY = 1e3  # the price on breaking a constraint, and so the largest multiplier that is found
INFEASIBLE_SLACK = 1e-8  # a slack above this suggests that the limits cannot be met
COST_LEVELS = (-0.3, -0.03, -0.003, 0.003, 0.03, 0.3)  # edges between bundles, as shares of the mean absolute cost
SIGNED_FUNCTIONS = 3  # the most row functions whose signs split the first bundles, each into three


def prove_for_any(rows: DistinctRows, goal: Goal) -> list[Certificate]:
    """Certificates that cover every explainer: each row's prediction is free. A logistic-loss limit is not used.

    The first bounds the goal. If the limits seem impossible to meet, a second tries to prove that.
    """
    suing = rows.suing
    if goal.row_functions:
        return _prove_by_bundles(unmerged_rows(suing), goal, "any", None, None)
    # The rates settle everything, so the rows of a class can share one variable.
    goal = replace(goal, constraints=goal.constraints.without_log_loss())
    solution = solve_master(suing, goal, MasterColumns.of_classes(suing, goal), PENALTY)
    if goal.objective == "nothing":
        return [certify(rows, solution.prices)]
    certificates = [certify(rows, _scaled_for(goal, rows, solution.prices))]
    if solution.slack > INFEASIBLE_SLACK:
        certificates += prove_for_any(rows, replace(goal, objective="nothing"))
    return certificates


def prove_on_features(
    rows: DistinctRows, goal: Goal, cut: Cut | None = None, warm_start: Prices | None = None
) -> list[Certificate]:
    """Certificates for explainers that give equal rows one prediction or, with a cut, for logistic models.

    `warm_start` are prices that are nearly optimal. They save most of the work.
    """
    return _prove_by_bundles(rows, goal, "features", cut, warm_start)


def _prove_by_bundles(
    rows: DistinctRows, goal: Goal, scope: Scope, cut: Cut | None, warm_start: Prices | None
) -> list[Certificate]:
    """Certificates for explainers that give each point one prediction.

    A variable for each point would be too much for a conic solver. So points share a variable in *bundles*, and a
    bundle is split whenever the prices want its points on different sides. Once none is, the prices are optimal.
    """
    if cut is None:
        goal = replace(goal, constraints=goal.constraints.without_log_loss())
    if warm_start is None:
        bundles = _first_bundles(rows, goal, cut)
        rounds = effort.BUNDLE_ROUNDS
    else:
        bundles = _bundles_by_cost(rows, warm_start, cut)
        rounds = effort.WARM_BUNDLE_ROUNDS
    candidates: list[Certificate] = []
    for _ in range(rounds):
        solution = solve_master(rows.suing, goal, _columns_of(rows, goal, bundles, cut), PENALTY)
        candidates.append(certify(rows, _scaled_for(goal, rows, solution.prices), scope, cut))
        _, costs = point_lagrangian(rows, solution.prices, cut)
        if _regret(bundles, costs) < 1e-6:
            break
        bundles = _renumbered(2 * bundles + (costs < 0))
    certificates = [max(reversed(candidates), key=lambda certificate: certificate.bound(goal))]
    if goal.objective != "nothing" and solution.slack > INFEASIBLE_SLACK:
        certificates += _prove_by_bundles(rows, replace(goal, objective="nothing"), scope, cut, None)
    return certificates


def _scaled_for(goal: Goal, rows: DistinctRows, prices: Prices) -> Prices:
    """Prices that also bound an end of the gap where they can. A linear objective must keep its weight of 1."""
    return prices.with_unit_gap_weight(rows.suing) if goal.linear_objective is None else prices


def _first_bundles(rows: DistinctRows, goal: Goal, cut: Cut | None) -> Ints:
    """Each point's bundle, by its mix of classes, the signs of its row weights, and its cost of crossing in a cut."""
    point_sizes = np.bincount(rows.cohort_point, rows.cohort_rows)
    mean_class = np.bincount(rows.cohort_point, rows.cohort_class * rows.cohort_rows) / point_sizes
    if cut is None:
        positive_share = rows.positive_mass / rows.mass
        keys = np.rint(4 * mean_class).astype(int) * 5 + np.rint(4 * positive_share).astype(int)
    else:
        levels = max(2, 32 // rows.suing.sizes.size)
        keys = np.rint(mean_class).astype(int) * (2 * levels + 1) + np.rint(2 * levels * cut.q).astype(int)
    for function in goal.row_functions[:SIGNED_FUNCTIONS]:
        keys = 3 * keys + 1 + np.sign(function.point_costs(rows)).astype(int)
    return _renumbered(keys)


def _bundles_by_cost(rows: DistinctRows, prices: Prices, cut: Cut | None) -> Ints:
    """Each point's bundle, by its class and its cost under these prices. Costs near 0 are divided more finely."""
    costs = point_lagrangian(rows, prices, cut)[1] / rows.mass
    levels = np.digitize(costs / max(np.abs(costs).mean(), 1e-300), COST_LEVELS)
    classes = np.zeros(len(costs), dtype=int)
    classes[rows.cohort_point] = rows.cohort_class
    return _renumbered((len(COST_LEVELS) + 1) * classes + levels)


def _renumbered(keys: Ints) -> Ints:
    """Each key's rank among the distinct keys, from 0."""
    return (np.cumsum(np.bincount(keys) > 0) - 1)[keys]


def _regret(bundles: Ints, costs: Floats) -> float:
    """How much lower the total cost could be if each point chose its prediction apart from its bundle."""
    return float(np.minimum(np.bincount(bundles, costs), 0).sum() - np.minimum(costs, 0).sum())


def _columns_of(rows: DistinctRows, goal: Goal, bundles: Ints, cut: Cut | None) -> MasterColumns:
    """One column for each bundle, whose weight is the probability that its points are predicted 1."""
    sizes = rows.suing.class_sizes
    count = int(bundles.max()) + 1
    by_class = np.bincount(rows.cohort_class * count + bundles[rows.cohort_point], rows.cohort_rows, len(sizes) * count)
    return MasterColumns(
        rates=by_class.reshape(len(sizes), count) / sizes[:, None],
        losses=np.zeros(count) if cut is None else np.bincount(bundles, cut.slope),
        simplex=False,
        loss_offset=0.0 if cut is None else cut.constant,
        row_terms=[np.bincount(bundles, function.point_costs(rows)) for function in goal.row_functions],
    )

"""Solve the master problem under a user's convex detector, whose score no conic solver can take.

The score is replaced by the largest of some of its tangents. Wherever the solution is still flagged, another tangent
cuts it off. Every tangent lies below the score, so the prices are valid whenever this stops.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from detect.arrays import Floats
from detect.counts import counts_at
from detect.detectors.convex import TangentForm
from detect.detectors.half_spaces import HalfSpaces
from rashomon import effort
from rashomon.master.program import MasterColumns
from rashomon.problem.goal import SCORE, Goal
from rashomon.problem.suing_set import SuingSet

if TYPE_CHECKING:
    from rashomon.master.solution import Solution

HALVINGS = 24  # of the way from a point inside to the solution, in search of a tangent that cuts the solution off


def solve_by_tangents(
    suing: SuingSet, goal: Goal, columns: MasterColumns, solve: "Callable[[SuingSet, Goal], Solution]"
) -> "Solution":
    """The master's solution, with prices for the suing set's `TangentForm`. `solve` solves it for a stand-in."""
    form = suing.form
    assert isinstance(form, TangentForm)
    inside = np.full(form.sizes.size, 0.5)
    odds = [form.odds(inside)]
    while True:
        planes = np.array([form.tangent(point).line for point in odds])
        steepness = np.linalg.norm(planes[:, :-1], axis=1)
        unit = float(np.median(steepness[steepness > 0])) if steepness.any() else 0.0
        if goal.minimised == SCORE:
            scale = 1.0
            solution = solve(suing.under(HalfSpaces(0, planes=planes)), goal)
            allowed = -np.inf
        else:
            # A score may have any units, so the solver gets its excess over delta, in units of a rate.
            scale = unit or 1.0
            delta = goal.constraints.caps()[SCORE]
            excesses = np.column_stack([planes[:, :-1], planes[:, -1] - delta]) / scale
            solution = solve(suing.under(HalfSpaces(0, planes=excesses)), goal.at(0.0))
            allowed = delta + scale * solution.slack
        rates = form.pooling @ columns.rates @ solution.z
        level = max((planes @ np.append(rates, 1)).max(), allowed)
        cut, inside = _cutting_point(form, inside, rates, level, effort.TANGENT_TOLERANCE * unit)
        if cut is None or len(odds) >= effort.TANGENTS_PER_RATE * len(rates):
            break
        odds.append(form.odds(cut))
    multipliers, ratios = _fewest_tangents(form, planes, np.array(odds), solution.prices.score_multipliers / scale)
    return replace(solution, prices=replace(solution.prices, score_multipliers=multipliers, ratios=ratios))


def _cutting_point(
    form: TangentForm, inside: Floats, rates: Floats, level: float, tolerance: float
) -> tuple[Floats | None, Floats]:
    """A point whose tangent puts these rates above the level, if any does. Then the point to start from next time.

    The tangent at the rates themselves is often far too steep, since they tend to lie at 0 or 1.
    """
    for _ in range(HALVINGS):
        point = (inside + rates) / 2
        is_flagged = form.detector.score(counts_at(form.sizes, point.clip(0, 1))) > level
        if is_flagged and form.tangent(form.odds(point)).line @ np.append(rates, 1) > level + tolerance:
            return point, inside
        inside = point
    return None, inside


def _fewest_tangents(form: TangentForm, planes: Floats, odds: Floats, multipliers: Floats) -> tuple[Floats, Floats]:
    """Multipliers and ratios in the form's shape, with the same total and the same weighted sum of planes."""
    count = form.shape[0]
    if np.count_nonzero(multipliers) > count:
        from scipy.optimize import nnls  # slow to import, and seldom needed

        priced = np.flatnonzero(multipliers)
        scales = np.abs(planes[priced]).max() or 1.0
        matrix = np.vstack([planes[priced].T / scales, np.ones(len(priced))])
        multipliers = multipliers.copy()
        multipliers[priced], _ = nnls(matrix, matrix @ multipliers[priced], maxiter=100 * len(priced))
    kept = [position for position in np.argsort(-multipliers, kind="stable")[:count] if multipliers[position] > 0]
    ratios = np.tile(odds[kept[0] if kept else -1], (count, 1))
    ratios[: len(kept)] = odds[kept]
    return np.pad(multipliers[kept], (0, count - len(kept))), ratios

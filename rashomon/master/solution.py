"""Solve the master problem, and read its dual variables as prices."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from detect.arrays import Floats
from detect.detectors.convex import TangentForm
from detect.detectors.ratio_form import RatioForm
from rashomon.master.prices import Prices
from rashomon.master.program import MasterColumns, formulate
from rashomon.master.solvers import solve
from rashomon.master.tangents import solve_by_tangents
from rashomon.problem.goal import SCORE, Goal
from rashomon.problem.linear import LinearFunction
from rashomon.problem.suing_set import SuingSet

NEGLIGIBLE = 1e-9  # a smaller multiplier on the score or on a band is taken to be 0


@dataclass(frozen=True, eq=False)
class Solution:
    """The master's answer.

    Attributes:
        z: The weight of each column.
        slack: How far z breaks the limits.
        value: The objective plus the penalty on the slack.
    """

    z: Floats
    slack: float
    value: float
    prices: Prices


def solve_master(suing: SuingSet, goal: Goal, columns: MasterColumns, penalty: float) -> Solution:
    """The best weights for these columns, at `penalty` per unit of slack. Raises SolverError if all solvers fail."""
    if isinstance(suing.form, TangentForm) and (np.isfinite(goal.constraints.caps()[SCORE]) or goal.minimised == SCORE):
        return solve_by_tangents(suing, goal, columns, partial(solve_master, columns=columns, penalty=penalty))
    program = formulate(suing, goal, columns, 1.0 if goal.objective == "nothing" else penalty)
    answer = solve(program)
    duals = {name: np.maximum(answer.duals[rows], 0) for name, rows in program.rows.items()}
    score_multipliers, ratios = _score_prices(suing, goal, duals, answer.q_duals)
    prices = Prices(
        gap_weights=_gap_weights(suing, goal, duals),
        score_multipliers=score_multipliers,
        ratios=ratios,
        fidelity_multiplier=float(duals["error"][0]) if "error" in duals else 0.0,
        loss_multiplier=float(duals["loss"][0]) if "loss" in duals else 0.0,
        linear_multipliers=_linear_multipliers(goal, duals),
    )
    scale = float(answer.x[-2]) if program.fractional else 1.0
    z = np.clip(answer.x[: columns.rates.shape[1]] / scale, 0, 1)
    slack = float(answer.x[-1]) / scale
    if not program.fractional:
        return Solution(z, slack, float(program.cost @ answer.x) + program.offset, prices)

    # The value and the prices go back into the units of the ratio, at this solution.
    rates = np.maximum(suing.group_lines @ columns.rates @ z, 1e-300)[None]
    value = float(goal.sign * suing.measure.gap(rates) if goal.sign else suing.measure.spread(rates))
    steepness = (2 - abs(value)) ** 2 / 2 if goal.sign else 1
    return Solution(z, slack, value + penalty * slack, prices.scaled(scale * steepness))


def _gap_weights(suing: SuingSet, goal: Goal, duals: dict[str, Floats]) -> Floats:
    """The weight on each group's rate: from the objective, the limit on the spread, and a ratio's denominator."""
    weights = Prices.unconstrained(suing, goal.sign).gap_weights
    if "spread" in duals:
        on_spread = (duals["highest"] - duals["lowest"]).reshape(suing.spread_positions.shape)
        if not suing.measure.ratio:
            on_spread = on_spread - on_spread.mean(1, keepdims=True)
        weights[suing.spread_positions] += on_spread
    if "sum" in duals:
        weights[:2] += 1 - min(duals["sum"][0], 2)
    return weights


def _score_prices(suing: SuingSet, goal: Goal, duals: dict[str, Floats], q_duals: Floats) -> tuple[Floats, Floats]:
    """The multiplier of each of the detector's comparisons, and the ratios of its supporting line."""
    form = suing.form
    ratios = np.ones(form.shape)
    if "score" not in duals:
        return np.zeros(form.shape[0]), ratios
    priced = duals["score"] > NEGLIGIBLE
    multipliers = np.where(priced, duals["score"], 0.0)
    if isinstance(form, RatioForm):
        delta = goal.constraints.caps()[SCORE]
        return multipliers * form.limits_at(delta), form.ratios_at(delta)
    # The cones' duals stay exact where a rate is 0 or 1, which the ratio p / q at the solution does not.
    tangent_ratios = q_duals.reshape(ratios.shape)[priced] / multipliers[priced, None]
    ratios[priced] = np.clip(tangent_ratios, 1e-12, 1e9)
    return multipliers, ratios


def _linear_multipliers(goal: Goal, duals: dict[str, Floats]) -> dict[LinearFunction, float]:
    """The net multiplier of each linear function. The bands' duals come in the order of `GoalLines.excesses`."""
    multipliers = {} if goal.linear_objective is None else {goal.linear_objective: 1.0}
    if "bands" in duals:
        bands = goal.constraints.bands
        limits = [(band.function, 1) for band in bands if np.isfinite(band.upper)]
        limits += [(band.function, -1) for band in bands if np.isfinite(band.lower)]
        for (function, sign), dual in zip(limits, duals["bands"].tolist(), strict=True):
            if dual > NEGLIGIBLE:
                multipliers[function] = multipliers.get(function, 0.0) + sign * dual
    return multipliers

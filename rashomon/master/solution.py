"""Solve the master problem, and read its duals as prices."""

from dataclasses import dataclass

import numpy as np

from detect.arrays import Floats
from detect.detectors.ratio_form import RatioForm
from rashomon.master.prices import Prices
from rashomon.master.program import Choices, formulate
from rashomon.master.solvers import solve
from rashomon.problem.goal import SCORE, Goal
from rashomon.problem.suing_set import SuingSet

NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False)
class Solution:
    """The master's choice, how far that breaks the limits, its penalised value, and its prices."""

    z: Floats
    slack: float
    value: float
    prices: Prices


def solve_master(suing: SuingSet, goal: Goal, columns: Choices, penalty: float) -> Solution:
    """Raises SolverError if every solver fails."""
    program = formulate(suing, goal, columns, 1.0 if goal.objective == "nothing" else penalty)
    answer = solve(program)
    duals = {name: np.maximum(answer.duals[rows], 0) for name, rows in program.rows.items()}
    free = Prices.free(suing, goal.sign)
    gap_weights, score_multipliers, ratios = free.gap_weights, free.score_multipliers, free.ratios
    if "spread" in duals:
        on_spread = (duals["highest"] - duals["lowest"]).reshape(suing.spread_positions.shape)
        excess = on_spread.mean(1, keepdims=True) * (not suing.measure.ratio)
        gap_weights[suing.spread_positions] += on_spread - excess
    if "sum" in duals:
        gap_weights[:2] += 1 - min(duals["sum"][0], 2)
    if "score" in duals:
        priced = duals["score"] > NEGLIGIBLE
        score_multipliers = np.where(priced, duals["score"], 0.0)
        if isinstance(suing.form, RatioForm):
            ratios = suing.form.ratios_at(goal.constraints.caps()[SCORE])
            score_multipliers *= suing.form.limits_at(goal.constraints.caps()[SCORE])
        else:
            # The cones' duals stay exact where a rate is 0 or 1, which the ratio p / q at the solution does not.
            touching = answer.q_duals.reshape(ratios.shape)[priced] / score_multipliers[priced, None]
            ratios[priced] = np.clip(touching, 1e-12, 1e9)
    on_error, on_loss = (float(duals[name][0]) if name in duals else 0.0 for name in ("error", "loss"))
    prices = Prices(gap_weights, score_multipliers, ratios, on_error, on_loss)
    scale = float(answer.x[-2]) if program.fractional else 1.0
    z, slack = np.clip(answer.x[: columns.rates.shape[1]] / scale, 0, 1), float(answer.x[-1]) / scale
    if not program.fractional:
        return Solution(z, slack, float(program.cost @ answer.x), prices)
    # The value and the prices go back into the units of the ratio, at this solution.
    rates = np.maximum(suing.group_lines @ columns.rates @ z, 1e-300)[None]
    value = float(goal.sign * suing.measure.gap(rates) if goal.sign else suing.measure.spread(rates))
    steepness = (2 - abs(value)) ** 2 / 2 if goal.sign else 1
    return Solution(z, slack, value + penalty * slack, prices.scaled(scale * steepness))

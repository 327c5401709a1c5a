"""Solve the master problem, and read its duals as prices."""

from dataclasses import dataclass

import numpy as np

from detect.arrays import Floats
from rashomon.master.prices import Prices
from rashomon.master.program import Choices, formulate
from rashomon.master.solvers import solve
from rashomon.problem.goal import Goal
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
        on_spread = duals["highest"] - duals["lowest"]
        gap_weights = gap_weights + on_spread - on_spread.mean()
    if "score" in duals:
        priced = duals["score"] > NEGLIGIBLE
        score_multipliers = np.where(priced, duals["score"], 0.0)
        # The cones' duals stay exact where a rate is 0 or 1, which the ratio p / q at the solution does not.
        ratios[priced] = np.clip(
            answer.q_duals.reshape(ratios.shape)[priced] / score_multipliers[priced, None], 1e-12, 1e9
        )
    on_error, on_loss = (float(duals[name][0]) if name in duals else 0.0 for name in ("error", "loss"))
    return Solution(
        z=np.clip(answer.x[: columns.rates.shape[1]], 0, 1),
        slack=float(answer.x[-1]),
        value=float(program.cost @ answer.x),
        prices=Prices(gap_weights, score_multipliers, ratios, on_error, on_loss),
    )

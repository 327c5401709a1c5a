"""The extended FaiRS reduction: the best mixture of logistic models, by column generation.

A master weighs the known models. Its duals price every row, the KL included; an oracle answers with a new model;
and the detector has the last word on the mixture that comes out.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from detect.arrays import Floats
from rashomon.families.logistic.oracle import Oracle
from rashomon.master.program import Choices
from rashomon.master.solution import Solution, solve_master
from rashomon.problem.goal import Goal
from rashomon.problem.suing_set import mix
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.certificates import Certificate, Prices
from rashomon.search.pool import Mixed, Pool, evaluate, varying

PENALTY = 100.0
ROUNDS = 25
WORTHWHILE = 2e-4  # a round that gains less than this ends the search
BACK_OFF = (1e-7, 1e-6, 1e-5, 1e-4, 1e-3)


@dataclass(frozen=True, eq=False)
class Blend:
    """The master's answer over a pool: which candidates it was given, and its solution."""

    columns: list[int]
    solution: Solution

    @property
    def members(self) -> list[int]:
        """The candidates in the mixture, heaviest first."""
        z = self.solution.z
        return [self.columns[at] for at in np.argsort(-z, kind="stable") if z[at] > 1e-4]


def generate_columns(oracle: Oracle, pool: Pool, goal: Goal, bound: float, hint: Prices) -> tuple[Blend, bool]:
    """Add models to the pool until none improves the mixture. Also says whether the cap on rounds ended it."""
    whitened = oracle.whitened
    blend = best_blend(whitened, pool, goal, hint)
    for _ in range(ROUNDS):
        solution = blend.solution
        if solution.value <= bound + WORTHWHILE:
            return blend, False
        costs = _reduced_costs(whitened, pool, solution.prices)
        start = varying([pool.candidates[member] for member in blend.members], pool)[0]
        for theta in oracle.respond(solution.prices, start):
            pool.add(evaluate(whitened, theta))
        if _reduced_costs(whitened, pool, solution.prices).min() > costs.min() - WORTHWHILE:
            return blend, False
        blend = best_blend(whitened, pool, goal, solution.prices, blend.members)
        if blend.solution.value > solution.value - WORTHWHILE and solution.slack < 1e-7:
            return blend, False
    return blend, True


def best_blend(whitened: WhitenedRows, pool: Pool, goal: Goal, hint: Prices, columns: list[int] | None = None) -> Blend:
    """Solve the master over the whole pool, showing it only the candidates that prices make worth a look."""
    goal = replace(goal, constraints=goal.constraints.tightened(BACK_OFF[0]))
    best = goal.best(pool.figures)
    chosen = {0, 1, 2, *(columns or []), *([] if best is None else [best])}
    chosen.update(np.argsort(_reduced_costs(whitened, pool, hint), kind="stable")[:24].tolist())
    while True:
        blend = _solve(whitened, pool, goal, sorted(chosen))
        costs = _reduced_costs(whitened, pool, blend.solution.prices)
        better = np.flatnonzero(costs < costs[blend.columns].min() - 1e-6)
        if not len(better):
            return blend
        chosen.update(better[np.argsort(costs[better], kind="stable")[:24]].tolist())


def judged_mixture(whitened: WhitenedRows, pool: Pool, goal: Goal, blend: Blend) -> Mixed | None:
    """Back the master's mixture off the limits until the detector accepts it. None if it never does."""
    for margin in BACK_OFF:
        if margin > BACK_OFF[0]:
            blend = _solve(whitened, pool, replace(goal, constraints=goal.constraints.tightened(margin)), blend.columns)
        if blend.solution.slack > margin + 1e-7:
            return None
        found = _mixture(whitened, pool, goal, blend)
        if goal.constraints.admit(found.figures):
            return found
    return None


def pool_bound(whitened: WhitenedRows, pool: Pool, goal: Goal, prices: Prices) -> float:
    """What these prices show of the best that any mixture of the pool can do."""
    value = prices.line(whitened.suing)[0] + _reduced_costs(whitened, pool, prices).min()
    return Certificate(prices, "features", None, value).bound(goal)


def _solve(whitened: WhitenedRows, pool: Pool, goal: Goal, columns: list[int]) -> Blend:
    choices = Choices(pool.rates[columns].T, pool.figures[columns, -1], simplex=True)
    return Blend(columns, solve_master(whitened.suing, goal, choices, PENALTY))


def _reduced_costs(whitened: WhitenedRows, pool: Pool, prices: Prices) -> Floats:
    return pool.rates @ prices.line(whitened.suing)[1] + prices.loss_multiplier * pool.figures[:, -1]


def _mixture(whitened: WhitenedRows, pool: Pool, goal: Goal, blend: Blend) -> Mixed:
    """The same rates and loss from as few members as possible: an interior-point solver spreads its weight."""
    weights = np.where(blend.solution.z > 1e-7, blend.solution.z, 0.0)
    columns, weights = np.array(blend.columns)[weights > 0], weights[weights > 0] / weights.sum()
    kept = [np.ones(len(columns)), *pool.rates[columns].T]
    if goal.constraints.max_log_loss is not None:
        kept.append(pool.figures[columns, -1])
    if len(columns) > len(kept):
        weights = nnls(np.array(kept), np.array(kept) @ weights, maxiter=100 * len(columns))[0]
        columns, weights = columns[weights > 1e-12], weights[weights > 1e-12]
    order = np.argsort(-weights, kind="stable")
    columns, weights = columns[order], weights[order] / weights.sum()
    members = tuple(pool.candidates[column] for column in columns)
    counts, loss = mix(weights, np.array([member.counts for member in members]), pool.figures[columns, -1])
    return Mixed(members, weights, whitened.suing.figures(counts, loss), counts, blend.solution.prices)

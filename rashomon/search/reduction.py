"""The extended FaiRS reduction: the best mixture of a family's models, by column generation.

A master weighs the known models. Its duals price every row, the detector's score included; the family answers with
new models; and the detector has the last word on the mixture that comes out.
"""

from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Floats
from rashomon import effort
from rashomon.families.base import Family
from rashomon.families.pool import Pool
from rashomon.master.prices import Prices
from rashomon.master.program import SPARE, Choices
from rashomon.master.solution import Solution, solve_master
from rashomon.problem.goal import Goal
from rashomon.problem.suing_set import Scored, SuingSet
from rashomon.proofs.certificates import Certificate

PENALTY = 100.0  # the master's price on breaking a constraint: far above what a gap could gain by it
BACK_OFF = (1e-7, 1e-6, 1e-5, 1e-4, 1e-3)  # margins inside the constraints, tried until one outweighs a solver's error


@dataclass(frozen=True, eq=False)
class Blend:
    """The master's answer over a pool: the positions of the models that it was given, and its solution."""

    columns: list[int]
    solution: Solution

    @property
    def members(self) -> list[int]:
        """The models in the mixture, heaviest first."""
        z = self.solution.z
        return [self.columns[at] for at in np.argsort(-z, kind="stable") if z[at] > 1e-4]


@dataclass(frozen=True, eq=False)
class Reduction:
    suing: SuingSet
    pool: Pool
    goal: Goal

    def generate_columns(self, family: Family, bound: float, hint: Prices) -> tuple[Blend, bool]:
        """Add models to the pool until none improves the mixture. Also says whether the cap on rounds ended it."""
        blend = self.best_blend(hint)
        for _ in range(effort.REDUCTION_ROUNDS):
            solution = blend.solution
            if solution.value <= bound + effort.WORTHWHILE:
                return blend, False
            before = self._costs(solution.prices).min()
            for model in family.respond(solution.prices, [self.pool.models[member] for member in blend.members]):
                self.pool.add(model)
            if self._costs(solution.prices).min() > before - effort.WORTHWHILE:
                return blend, False
            blend = self.best_blend(solution.prices, blend.members)
            if blend.solution.value > solution.value - effort.WORTHWHILE and solution.slack < 1e-7:
                return blend, False
        return blend, True

    def best_blend(self, hint: Prices, columns: list[int] | None = None) -> Blend:
        """Solve the master over the whole pool, showing it only the models that prices make worth a look."""
        best = self._within(BACK_OFF[0]).best(self.pool.figures)
        chosen = {*range(len(self.pool.given)), *(columns or []), *([] if best is None else [best])}
        chosen.update(np.argsort(self._costs(hint), kind="stable")[: effort.COLUMNS_AT_ONCE].tolist())
        while True:
            blend = self._solve(sorted(chosen), BACK_OFF[0])
            costs = self._costs(blend.solution.prices)
            better = np.flatnonzero(costs < costs[blend.columns].min() - effort.WORTH_A_COLUMN)
            if not len(better):
                return blend
            chosen.update(better[np.argsort(costs[better], kind="stable")[: effort.COLUMNS_AT_ONCE]].tolist())

    def judged_mixture(self, blend: Blend) -> tuple[Scored, Prices] | None:
        """Back the master's mixture off the constraints until the detector accepts it. None if it never does."""
        for margin in BACK_OFF:
            if margin > BACK_OFF[0]:
                blend = self._solve(blend.columns, margin)
            if blend.solution.slack > margin + 1e-7:
                return None
            found = self._mixture(blend)
            if self.goal.constraints.admit(found.figures):
                return found, blend.solution.prices
        return None

    def pool_bound(self, prices: Prices) -> float:
        """What these prices show of the best that any mixture of the pool can do."""
        value = prices.line(self.suing)[0] + self._costs(prices).min()
        # The master's own prices leave a ratio's certificate right at its level, where it shows nothing.
        return Certificate.of(self.suing, prices, "features", None, value + SPARE * self.suing.measure.ratio).bound(
            self.goal
        )

    def _within(self, margin: float) -> Goal:
        return replace(self.goal, constraints=self.goal.constraints.tightened(margin))

    def _solve(self, columns: list[int], margin: float) -> Blend:
        choices = Choices(self.pool.rates[columns].T, self.pool.losses[columns], simplex=True)
        return Blend(columns, solve_master(self.suing, self._within(margin), choices, PENALTY))

    def _costs(self, prices: Prices) -> Floats:
        """What each model in the pool costs by these prices."""
        return self.pool.rates @ prices.line(self.suing)[1] + prices.loss_multiplier * self.pool.losses

    def _mixture(self, blend: Blend) -> Scored:
        """The same rates and loss from as few members as possible: an interior-point solver spreads its weight."""
        weights = np.where(blend.solution.z > 1e-7, blend.solution.z, 0.0)
        columns, weights = np.array(blend.columns)[weights > 0], weights[weights > 0] / weights.sum()
        kept = [np.ones(len(columns)), *self.pool.rates[columns].T]
        if self.goal.constraints.with_log_loss:
            kept.append(self.pool.losses[columns])
        weights = _basic(np.array(kept), weights)
        columns, weights = columns[weights > 1e-12], weights[weights > 1e-12]
        order = np.argsort(-weights, kind="stable")
        return self.suing.mix([self.pool.models[at] for at in columns[order]], weights[order] / weights.sum())


def _basic(table: Floats, weights: Floats) -> Floats:
    """Weights with the same `table @ weights`, of which no more are positive than it has rows (Caratheodory)."""
    free = np.linalg.svd(table)[2][len(table) :]  # orthonormal directions that change no figure
    while len(free):
        shares = free[0] / np.maximum(weights, 1e-300)
        leaving = shares.argmax()
        weights = weights - free[0] / shares[leaving]
        # A reflection leaves only the first direction with a part in the weight that is now 0.
        mirror = free[:, leaving].copy()
        mirror[0] += (mirror @ mirror) ** 0.5
        free = free[1:] - mirror[1:, None] * (mirror @ free * (2 / (mirror @ mirror)))
        free[:, leaving] = 0
    return weights

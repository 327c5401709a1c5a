"""The extended FaiRS reduction: the best mixture of a family's models, by column generation.

The master weighs the known models. Its duals give every row a cost, in which the detector's score has a part. The
family answers those costs with new models. The mixture that comes out counts only if the constraints admit it.
"""

from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Floats
from rashomon import effort
from rashomon.families.base import Family
from rashomon.families.pool import Pool
from rashomon.master.prices import Prices
from rashomon.master.program import SCALE_REWARD, MasterColumns
from rashomon.master.solution import Solution, solve_master
from rashomon.problem.goal import Goal
from rashomon.problem.scored import Scored
from rashomon.problem.suing_set import SuingSet
from rashomon.proofs.certificates import Certificate

PENALTY = 100.0  # the master's price on breaking a constraint: far above what a gap could gain by it
BACK_OFF = (1e-7, 1e-6, 1e-5, 1e-4, 1e-3)  # margins inside the constraints, tried until one outweighs a solver's error


@dataclass(frozen=True, eq=False)
class PoolSolution:
    """The master's solution over some models of a pool. `columns` are their positions in the pool."""

    columns: list[int]
    solution: Solution

    @property
    def members(self) -> list[int]:
        """The positions in the pool of the models in the mixture, heaviest first."""
        weights = self.solution.z
        return [self.columns[index] for index in np.argsort(-weights, kind="stable") if weights[index] > 1e-4]


@dataclass(frozen=True, eq=False)
class Reduction:
    """Column generation for one normalised goal, over a pool to which it adds models."""

    suing: SuingSet
    pool: Pool
    goal: Goal

    def generate_columns(self, family: Family, bound: float, hint: Prices) -> tuple[PoolSolution, bool]:
        """Add models to the pool until none improves the mixture, or it is near the proved `bound`.

        Returns the master's last solution, and whether the cap on rounds ended the search.
        """
        current = self.solve_over_pool(hint)
        for _ in range(effort.REDUCTION_ROUNDS):
            solution = current.solution
            if solution.value <= bound + effort.REDUCTION_TOLERANCE:
                return current, False
            least_cost = self._costs(solution.prices).min()
            for model in family.respond(solution.prices, [self.pool.models[member] for member in current.members]):
                self.pool.add(model)
            if self._costs(solution.prices).min() > least_cost - effort.REDUCTION_TOLERANCE:
                return current, False
            current = self.solve_over_pool(solution.prices, current.members)
            if current.solution.value > solution.value - effort.REDUCTION_TOLERANCE and solution.slack < 1e-7:
                return current, False
        return current, True

    def solve_over_pool(self, hint: Prices, columns: list[int] | None = None) -> PoolSolution:
        """Solve the master over the whole pool, showing it only `columns` and the models that prices favour."""
        chosen = {*range(len(self.pool.initial)), *(columns or [])}
        best_single = self._tightened(BACK_OFF[0]).best(self.pool)
        if best_single is not None:
            chosen.add(best_single)
        chosen.update(np.argsort(self._costs(hint), kind="stable")[: effort.COLUMNS_AT_ONCE].tolist())
        while True:
            current = self._solve(sorted(chosen), BACK_OFF[0])
            costs = self._costs(current.solution.prices)
            better = np.flatnonzero(costs < costs[current.columns].min() - effort.MIN_COLUMN_GAIN)
            if not len(better):
                return current
            chosen.update(better[np.argsort(costs[better], kind="stable")[: effort.COLUMNS_AT_ONCE]].tolist())

    def admitted_mixture(self, current: PoolSolution) -> tuple[Scored, Prices] | None:
        """The master's mixture and prices, backed off the constraints until they admit it. None if they never do."""
        for margin in BACK_OFF:
            if margin > BACK_OFF[0]:
                current = self._solve(current.columns, margin)
            if current.solution.slack > margin + 1e-7:
                return None
            mixture = self._mixture(current)
            if self.goal.constraints.admit(mixture):
                return mixture, current.solution.prices
        return None

    def pool_bound(self, prices: Prices) -> float:
        """The lower bound that these prices give on the objective of any mixture of the pool."""
        value = prices.without_linear().lagrangian(self.suing).constant + self._costs(prices).min()
        if self.suing.measure.ratio:
            # The master's own prices leave a ratio's certificate right at its level, where it shows nothing.
            value += SCALE_REWARD
        return Certificate.of(self.suing, prices, "features", None, value).bound(self.goal)

    def _tightened(self, margin: float) -> Goal:
        return replace(self.goal, constraints=self.goal.constraints.tightened(margin))

    def _solve(self, columns: list[int], margin: float) -> PoolSolution:
        pool = self.pool
        models = MasterColumns(pool.rates[columns].T, pool.losses[columns], True, row_terms=self._row_terms(columns))
        return PoolSolution(columns, solve_master(self.suing, self._tightened(margin), models, PENALTY))

    def _row_terms(self, columns: list[int]) -> list[Floats]:
        """For each of the goal's row functions, its value less its constant for each of these models."""
        return [self.pool.values(function)[columns] - function.constant for function in self.goal.row_functions]

    def _costs(self, prices: Prices) -> Floats:
        """What each model in the pool costs by these prices, with its loss."""
        return self.pool.costs(prices, self.suing) + prices.loss_multiplier * self.pool.losses

    def _mixture(self, current: PoolSolution) -> Scored:
        """The master's mixture, with as few members as give the same figures. An interior point has many more."""
        used = current.solution.z > 1e-7
        weights = current.solution.z[used] / np.where(used, current.solution.z, 0.0).sum()
        columns = np.array(current.columns)[used]
        invariants = [np.ones(len(columns)), *self.pool.rates[columns].T, *self._row_terms(columns.tolist())]
        if self.goal.constraints.with_log_loss:
            invariants.append(self.pool.losses[columns])
        weights = _basic_weights(np.array(invariants), weights)
        columns = columns[weights > 1e-12]
        weights = weights[weights > 1e-12]
        order = np.argsort(-weights, kind="stable")
        return self.suing.mix([self.pool.models[column] for column in columns[order]], weights[order] / weights.sum())


def _basic_weights(matrix: Floats, weights: Floats) -> Floats:
    """Weights with the same `matrix @ weights`, of which no more are positive than it has rows (Caratheodory)."""
    null_space = np.linalg.svd(matrix)[2][len(matrix) :]  # orthonormal rows
    while len(null_space):
        ratios = null_space[0] / np.maximum(weights, 1e-300)
        leaving = ratios.argmax()
        weights = weights - null_space[0] / ratios[leaving]
        # A Householder reflection leaves only the first direction with a part in the weight that is now 0.
        normal = null_space[:, leaving].copy()
        normal[0] += (normal @ normal) ** 0.5
        null_space = null_space[1:] - normal[1:, None] * (normal @ null_space * (2 / (normal @ normal)))
        null_space[:, leaving] = 0
    return weights

"""The cheapest tree for a cost on each cohort, by dynamic programming with an exact step for the last two levels.

That step is the one in MurTree and STreeD. Above it, a beam search follows only the most promising splits. A tree here
is a list of levels, each with the literals of its nodes. On the last level, a literal is itself the prediction.
"""

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.compiling import compiled
from rashomon.families.conditions.grid import ALWAYS, Bits, Grid, KernelGrid, copy_into, literal_bits, update_histogram

Levels = list[list[int]]


class TreeSolver:
    """Finds cheap trees on a grid's sample.

    Args:
        costs: The cost of predicting 1 for each cohort of the sample.
        max_work: About how many additions to spend on one tree, which sets the width of the beam.
    """

    def __init__(self, grid: Grid, costs: Floats, max_work: float, rng: np.random.Generator) -> None:
        self.grid = grid.sample
        self.costs = costs
        self.max_work = max_work
        self._columns = np.array(grid.columns)
        n_conditions = len(grid.columns)
        # Each column gets its share of the top splits, so that one with many thresholds does not take them all.
        shuffled = np.lexsort((rng.random(n_conditions), self._columns))
        rank_in_column = shuffled - np.searchsorted(self._columns, self._columns)
        self._top_splits = np.sort(np.argsort(rank_in_column, kind="stable")[: effort.FIRST_SPLITS])
        self._cache: dict[frozenset[int], tuple[Floats, Ints]] = {}
        n_cohorts, n_columns = self.grid.cohort_bins.shape
        self._step_work = n_cohorts * n_columns**2 / 2 + len(self._top_splits) * n_conditions + 10_000

    def cheapest(self, depth: int, path: frozenset[int] = frozenset()) -> Levels:
        """The cheapest tree found of this depth, for the cohorts on which all the literals in `path` hold."""
        beam = 1
        while beam < len(self._top_splits) and (2 * beam + 2) ** (depth - 2) * self._step_work <= self.max_work:
            beam += 1
        _, levels = self._solve(depth, path, beam)
        return levels

    def _solve(self, depth: int, path: frozenset[int], beam: int) -> tuple[float, Levels]:
        """The cost and the levels of the cheapest tree, following `beam` splits at each level above the last two."""
        costs, leaf_literals = self._two_levels(path)
        if depth == 1:  # the first top split never holds, so every cohort is on its second side
            return costs[0], [[leaf_literals[0, 1]]]
        if depth == 2:
            best = costs.argmin()
            return costs[best], [[2 * self._top_splits[best]], leaf_literals[best].tolist()]

        # The best split of each column comes before a second of any, since neighbouring thresholds give like trees.
        order = np.argsort(costs, kind="stable")
        _, first_of_column = np.unique(self._columns[self._top_splits[order]], return_index=True)
        leads_column = np.isin(np.arange(len(order)), first_of_column)
        followed = np.r_[order[leads_column], order[~leads_column]][:beam]
        candidates = []
        for literal in (2 * self._top_splits[followed]).tolist():
            yes_cost, yes_levels = self._solve(depth - 1, path | {literal}, beam)
            no_cost, no_levels = self._solve(depth - 1, path | {literal + 1}, beam)
            lower_levels = [yes + no for yes, no in zip(yes_levels, no_levels, strict=True)]
            candidates.append((yes_cost + no_cost, [[literal], *lower_levels]))
        return min(candidates, key=lambda candidate: candidate[0])

    def _two_levels(self, path: frozenset[int]) -> tuple[Floats, Ints]:
        """For each top split below `path`, the least cost of two levels and the best literal on each of its sides."""
        if path not in self._cache:
            cohorts = np.bitwise_and.reduce([literal_bits(self.grid.bits, literal) for literal in (ALWAYS, *path)])
            tree_costs = np.zeros(len(self._top_splits))
            leaf_literals = np.zeros((len(self._top_splits), 2), dtype=np.int64)
            _solve_two_levels(self.grid, self.costs, cohorts, self._top_splits, tree_costs, leaf_literals)
            self._cache[path] = (tree_costs, leaf_literals)
        return self._cache[path]


@compiled
def _solve_two_levels(
    grid: KernelGrid, costs: Floats, cohorts: Bits, top_splits: Ints, tree_costs: Floats, leaf_literals: Ints
) -> None:
    """For each top split of these cohorts, write the least cost, and the best literal on its yes and no sides.

    Each side's cost is added to `tree_costs`, which must start at zero.
    """
    one_class = np.zeros(len(costs), np.uint16)  # with all cohorts in one class, a histogram sums their costs
    n_columns = grid.cohort_bins.shape[1]
    all_costs = np.zeros((grid.n_bins, 1))  # by bin
    yes_costs = np.zeros((grid.n_bins, 1))
    yes_cohorts = np.zeros(len(cohorts), np.uint64)
    counted = np.zeros(len(cohorts), np.uint64)  # the cohorts that `yes_costs` counts
    update_histogram(cohorts, counted, grid.cohort_bins, n_columns, one_class, costs, all_costs)
    for split in range(len(top_splits)):
        for word in range(len(cohorts)):
            yes_cohorts[word] = grid.bits[top_splits[split], word] & cohorts[word]
        update_histogram(yes_cohorts, counted, grid.cohort_bins, n_columns, one_class, costs, yes_costs)
        copy_into(yes_cohorts, counted)
        for side in range(2):
            side_cost = all_costs[0, 0] - yes_costs[0, 0] if side else yes_costs[0, 0]
            best_cost = min(side_cost, 0.0)
            best_literal = int(side_cost < 0)  # ALWAYS or NEVER
            cost = 0.0  # of predicting 1 where the condition holds
            for condition in range(1, len(grid.last_bins)):
                last_bin = grid.last_bins[condition]
                bin_cost = all_costs[last_bin, 0] - yes_costs[last_bin, 0] if side else yes_costs[last_bin, 0]
                cost = cost + bin_cost if grid.extends[condition] else bin_cost
                negated_cost = side_cost - cost
                if min(cost, negated_cost) < best_cost - 1e-12:
                    best_cost = min(cost, negated_cost)
                    best_literal = 2 * condition + (cost > negated_cost)
            tree_costs[split] += best_cost
            leaf_literals[split, side] = best_literal

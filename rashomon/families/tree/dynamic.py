"""The cheapest tree for a cost on each cohort, by dynamic programming with an exact step for the last two levels.

That step is the one in MurTree and STreeD. Above it, a beam search follows only the most promising splits. A tree here
is a list of levels, each with the literals of its nodes. On the last level, a literal is itself the prediction.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.compiling import compiled_without_allocation
from rashomon.families.conditions.grid import ALWAYS, ONE_BIT, Bits, Grid, KernelGrid, literal_bits, lowest_bit_position
from rashomon.sums import aligned_singles

Levels = list[Ints]
WIDTH = effort.FIRST_SPLITS  # the compiler unrolls a loop whose length it knows
TOTAL, RUNNING, LEAST_NO, MOST_NO, LEAST_YES, MOST_YES = range(0, 6 * WIDTH, WIDTH)  # where the rows of `sums` start
MIN_GAIN = 2e-7  # a split that gains less of all the costs' size is only rounding in single precision


class TreeSolver:
    """Finds cheap trees on a grid's sample. Above the last level they have only its top splits, a random choice."""

    def __init__(self, grid: Grid, rng: np.random.Generator) -> None:
        self.grid = grid.sample
        columns = np.array(grid.columns)
        # Each column gets its share of the top splits, so that one with many thresholds does not take them all.
        shuffled = np.lexsort((rng.random(len(columns)), columns))
        rank_in_column = shuffled - np.searchsorted(columns, columns)
        top_splits = np.sort(np.argsort(rank_in_column, kind="stable")[:WIDTH])
        # The first is the split that never holds. Where there are few, copies of the last fill the width.
        self._top_splits = np.pad(top_splits, (0, WIDTH - len(top_splits)), "edge")
        self._n_splits = len(top_splits)
        self._top_columns = columns[top_splits]
        self._holds = np.unpackbits(self.grid.bits[self._top_splits].view(np.uint8), axis=1, bitorder="little").T.copy()
        n_cohorts, n_columns = self.grid.cohort_bins.shape
        self._step_work = n_cohorts * n_columns**2 / 2 + len(top_splits) * len(columns) + 10_000

    def cheapest(self, costs: Floats, depth: int, max_work: float, path: Iterable[int] = ()) -> Levels:
        """The cheapest tree found of this depth, for the cohorts on which all the literals in `path` hold.

        Args:
            costs: The cost of predicting 1 for each cohort of the sample.
            max_work: About how many additions to spend, which sets the width of the beam.
        """
        beam = 1
        while beam < self._n_splits and (2 * beam + 2) ** (depth - 2) * self._step_work <= max_work:
            beam += 1
        bits = self.grid.bits
        unit_costs = (costs / (np.abs(costs).sum() or 1)).astype(np.float32)
        cohorts = np.bitwise_and.reduce([literal_bits(bits, literal) for literal in (ALWAYS, *path)])[None]
        split_costs, subtrees = self._two_levels(unit_costs, cohorts, WIDTH if depth > 1 else 1)
        if depth == 1:  # the first top split never holds, so every cohort is on its second side
            return [subtrees[0, 2:]]

        # Going down, each node gets two children for each split that it follows.
        followed_by_level = []
        for _ in range(depth - 2):
            followed = self._top_splits[self._most_promising(split_costs, beam)]
            followed_by_level.append(followed)
            sides = np.stack([bits[followed], ~bits[followed]], axis=2)
            cohorts = (cohorts[:, None, None] & sides).reshape(-1, bits.shape[1])
            split_costs, subtrees = self._two_levels(unit_costs, cohorts, WIDTH)

        # Going up, each node learns which of those splits is the cheapest.
        choices: list[Ints] = []
        node_costs = split_costs.min(1)
        for followed in reversed(followed_by_level):
            followed_costs = node_costs.reshape(*followed.shape, 2).sum(2)
            choices.insert(0, followed_costs.argmin(1))
            node_costs = followed_costs.min(1)

        levels = []
        nodes = np.zeros(1, int)
        for followed, choice in zip(followed_by_level, choices, strict=True):
            levels.append(2 * followed[nodes, choice[nodes]])
            nodes = (2 * (nodes * beam + choice[nodes])[:, None] + [0, 1]).ravel()
        return [*levels, subtrees[nodes, 0], subtrees[nodes, 1:].ravel()]

    def _most_promising(self, split_costs: Floats, beam: int) -> Ints:
        """The top splits that each node follows, shape (n_nodes, beam).

        The best split of each column comes before a second of any, since neighbouring thresholds give like trees.
        """
        split_costs = split_costs[:, : self._n_splits]
        by_column = np.lexsort((split_costs, np.broadcast_to(self._top_columns, split_costs.shape)))
        is_second = np.diff(self._top_columns, prepend=-1) == 0
        # The absolute costs sum to 1, so adding 2 puts a split behind every column's best.
        ranks = np.take_along_axis(split_costs, by_column, 1) + 2 * is_second
        return np.take_along_axis(by_column, np.argsort(ranks, kind="stable")[:, :beam], 1)

    def _two_levels(self, costs: Floats, cohorts: Bits, n_splits: int) -> tuple[Floats, Ints]:
        """For each set of cohorts, the least cost of two levels under each top split, and the cheapest two levels.

        Those have one of the first `n_splits` at the top. The shapes are (n_sets, WIDTH) and (n_sets, 3).
        """
        split_costs = np.empty((len(cohorts), WIDTH), np.float32)
        subtrees = np.empty((len(cohorts), 3), np.int64)
        by_bin = aligned_singles(self.grid.first_bins[-1], WIDTH)
        sums = aligned_singles(6 * WIDTH)
        _solve_two_levels(self.grid, self._holds, costs, cohorts, n_splits, by_bin, sums, split_costs, subtrees)
        subtrees[:, 0] = 2 * self._top_splits[subtrees[:, 0]]
        return split_costs, subtrees


@compiled_without_allocation
def _solve_two_levels(
    grid: KernelGrid,
    holds: NDArray[np.uint8],
    costs: Floats,
    cohort_sets: Bits,
    n_splits: int,
    by_bin: Floats,
    sums: Floats,
    split_costs: Floats,
    subtrees: Ints,
) -> None:
    """Fill in `split_costs`, and `subtrees` with the best top split's number and the literals on its two sides.

    Every inner loop is over the top splits, and so is vectorised. Only their no sides are counted. The first split
    never holds, so its no side has every cohort. The cost of any yes side is that total minus the cost of its no side.

    Args:
        holds: Whether each top split holds for each cohort, shape (n_cohorts, WIDTH).
        by_bin: Room for each bin's cost on the no side of each split, shape (n_bins, WIDTH).
        sums: Room for six more such rows, end to end, so that the compiler can see that they do not overlap.
    """
    zero = np.float32(0)
    for node in range(len(cohort_sets)):
        for bin_number in range(len(by_bin)):
            for split in range(WIDTH):
                by_bin[bin_number, split] = 0
        for index in range(6 * WIDTH):
            sums[index] = 0

        for word in range(cohort_sets.shape[1]):
            remaining = cohort_sets[node, word]
            while remaining:
                cohort = np.uint64(64 * word) + lowest_bit_position(remaining)
                remaining &= remaining - ONE_BIT
                cost = costs[cohort]
                for split in range(WIDTH):
                    sums[RUNNING + split] = zero if holds[cohort, split] else cost
                    sums[TOTAL + split] += sums[RUNNING + split]
                for entry in range(grid.bin_counts[cohort]):
                    cohort_bin = grid.cohort_bins[cohort, entry]
                    for split in range(WIDTH):
                        by_bin[cohort_bin, split] += sums[RUNNING + split]
        for column in range(len(grid.common_bins)):
            for split in range(WIDTH):
                sums[RUNNING + split] = sums[TOTAL + split]
            for bin_number in range(grid.first_bins[column], grid.first_bins[column + 1]):
                for split in range(WIDTH):
                    sums[RUNNING + split] -= by_bin[bin_number, split]
            common_bin = grid.common_bins[column]
            for split in range(WIDTH):
                by_bin[common_bin, split] += sums[RUNNING + split]

        # On each side, the best literal is the cheapest condition or the negation of the dearest.
        on_both_sides = zero
        for condition in range(1, len(grid.last_bins)):
            in_bin = by_bin[grid.last_bins[condition]]
            extends = np.float32(grid.extends[condition])
            on_both_sides = extends * on_both_sides + in_bin[0]
            for split in range(WIDTH):
                on_no_side = extends * sums[RUNNING + split] + in_bin[split]
                sums[RUNNING + split] = on_no_side
                sums[LEAST_NO + split] = min(sums[LEAST_NO + split], on_no_side)
                sums[MOST_NO + split] = max(sums[MOST_NO + split], on_no_side)
                sums[LEAST_YES + split] = min(sums[LEAST_YES + split], on_both_sides - on_no_side)
                sums[MOST_YES + split] = max(sums[MOST_YES + split], on_both_sides - on_no_side)
        best = 0
        for split in range(WIDTH):
            no_cost = min(sums[LEAST_NO + split], sums[TOTAL + split] - sums[MOST_NO + split])
            yes_cost = min(sums[LEAST_YES + split], sums[TOTAL] - sums[TOTAL + split] - sums[MOST_YES + split])
            split_costs[node, split] = no_cost + yes_cost
            if split < n_splits and no_cost + yes_cost < split_costs[node, best] - MIN_GAIN:
                best = split

        subtrees[node, 0] = best
        for side in range(2):  # yes, and then no
            sign = 2 * side - 1
            side_cost = (1 - side) * sums[TOTAL] + sign * sums[TOTAL + best]
            least_cost = min(side_cost, 0.0)
            literal = int(side_cost < 0)  # ALWAYS or NEVER
            condition_cost = 0.0
            for condition in range(1, len(grid.last_bins)):
                in_bin = by_bin[grid.last_bins[condition]]
                bin_cost = (1 - side) * in_bin[0] + sign * in_bin[best]
                condition_cost = grid.extends[condition] * condition_cost + bin_cost
                if min(condition_cost, side_cost - condition_cost) < least_cost - MIN_GAIN:
                    least_cost = min(condition_cost, side_cost - condition_cost)
                    literal = 2 * condition + (condition_cost > least_cost)
            subtrees[node, 1 + side] = literal

"""The cheapest tree by a cost on each cohort: dynamic programming, with an exact step for the last two levels.

The step is that of MurTree and STreeD. Above it, only the most promising splits are followed. A tree here
is a list of levels, each with the choices of its nodes. On the last level, a choice is itself the prediction.
"""

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.compiling import compiled
from rashomon.families.conditions.annealing import copy
from rashomon.families.conditions.grid import ALWAYS, Bits, Grid, KernelGrid, chosen, tally

Levels = list[list[int]]


class TreeProgram:
    """`costs` are those of a 1 for each cohort of the sample. `work` limits the splits to follow; see `BEAM_WORK`."""

    def __init__(self, grid: Grid, costs: Floats, work: float, rng: np.random.Generator) -> None:
        self.grid, self.costs, self.work = grid.sample, costs, work
        self._columns, count = np.array(grid.columns), len(grid.columns)
        # Each column gets its share of the first splits, so that one with many thresholds does not take them all.
        turn = np.lexsort((rng.random(count), self._columns)) - np.searchsorted(self._columns, self._columns)
        self._firsts = np.sort(np.argsort(turn, kind="stable")[: effort.FIRST_SPLITS])
        self._known: dict[frozenset[int], tuple[Floats, Ints]] = {}
        cohorts, columns = self.grid.codes.shape
        self._step_work = cohorts * columns**2 / 2 + len(self._firsts) * count + 10_000

    def cheapest(self, depth: int, path: frozenset[int] = frozenset()) -> Levels:
        """For the cohorts for which the choices in `path` all hold."""
        width = 1
        while width < len(self._firsts) and (2 * width + 2) ** (depth - 2) * self._step_work <= self.work:
            width += 1
        return self._solve(depth, path, width)[1]

    def _solve(self, depth: int, path: frozenset[int], width: int) -> tuple[float, Levels]:
        values, below = self._two_levels(path)
        if depth == 1:
            return values[0], [[below[0, 1]]]
        if depth == 2:
            best = values.argmin()
            return values[best], [[2 * self._firsts[best]], below[best].tolist()]
        order = np.argsort(values, kind="stable")
        columns = self._columns[self._firsts[order]]
        # The best split of each column comes before a second of any, since neighbouring thresholds give like trees.
        leading = np.isin(np.arange(len(order)), np.unique(columns, return_index=True)[1])
        options = []
        for choice in (2 * self._firsts[np.r_[order[leading], order[~leading]][:width]]).tolist():
            (yes, upper), (no, lower) = (self._solve(depth - 1, path | {side}, width) for side in (choice, choice + 1))
            options.append((yes + no, [[choice], *(left + right for left, right in zip(upper, lower, strict=True))]))
        return min(options, key=lambda option: option[0])

    def _two_levels(self, path: frozenset[int]) -> tuple[Floats, Ints]:
        if path not in self._known:
            bits, count = self.grid.bits, len(self._firsts)
            here = np.bitwise_and.reduce([chosen(bits, choice) for choice in (ALWAYS, *path)])
            self._known[path] = np.zeros(count), np.zeros((count, 2), dtype=np.int64)
            two_levels(self.grid, self.costs, here, self._firsts, *self._known[path])
        return self._known[path]


@compiled
def two_levels(grid: KernelGrid, costs: Floats, here: Bits, firsts: Ints, values: Floats, below: Ints) -> None:
    """For each first split of the cohorts `here`, write the least cost, and the best choice on each of its sides."""
    one_class, columns = np.zeros(len(costs), np.uint16), grid.codes.shape[1]
    whole, part = np.zeros((grid.bin_count, 1)), np.zeros((grid.bin_count, 1))
    before, now = np.zeros(len(here), np.uint64), np.zeros(len(here), np.uint64)
    tally(here, before, grid.codes, columns, one_class, costs, whole)
    for at in range(len(firsts)):
        for word in range(len(here)):
            now[word] = grid.bits[firsts[at], word] & here[word]
        tally(now, before, grid.codes, columns, one_class, costs, part)
        copy(now, before)
        for side in range(2):
            total = whole[0, 0] - part[0, 0] if side else part[0, 0]
            inside, least, best = 0.0, min(total, 0.0), int(total < 0)
            for condition in range(1, len(grid.bins)):
                last = grid.bins[condition]
                added = whole[last, 0] - part[last, 0] if side else part[last, 0]
                inside = inside + added if grid.extends[condition] else added
                if min(inside, total - inside) < least - 1e-12:
                    least, best = min(inside, total - inside), 2 * condition + (inside > total - inside)
            values[at] += least
            below[at, side] = best

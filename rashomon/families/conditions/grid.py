"""The conditions that a search chooses among, in a form in which compiled code can scan them all at once.

Each column's values are sorted into *bins*, and a condition is a set of one column's bins. Each is either one bin, or
the condition before it and one more bin. So one pass over a histogram gives its sum under every condition.

A *literal* is a condition or its negation, written as twice the condition's position, plus 1 if it is negated. A
*layout* is a model as an array of literals and small numbers. Sets of cohorts are bitsets, with 64 cohorts to a word.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect.arrays import Bools, Floats, Ints, blocks
from detect.counts import divisor
from rashomon import effort
from rashomon.compiling import callable_when_compiled
from rashomon.families.conditions.condition import MAX_NAMED, Condition
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.linear import LinearFunction
from rashomon.problem.vocabulary import Feature

Bits = NDArray[np.uint64]
NEVER = 0  # the literal that holds for no row
ALWAYS = 1  # its negation
NO_SLOT = -1  # in place of a position in a layout
NO_BITS = np.uint64(0)
ONE_BIT = np.uint64(1)


class KernelGrid(NamedTuple):
    """A grid as compiled code takes it. Cohorts of no weight pad the real ones to whole words.

    The bins are numbered across all columns. A column's *common* bin is not counted, since it has the cohorts that the
    other bins lack. The first column is counted whole, and so gives the total.

    Attributes:
        classes, weights: Each cohort's class, and the rows that it stands for.
        cohort_bins: The bins in which each cohort is counted, shape (n_cohorts, n_columns). The rest of a row is idle.
        bin_counts: How many those are. Cohorts are sorted by it within a class, so that the processor can foresee it.
        first_bins, common_bins: The first bin of each column and then the number of bins, and each one's common bin.
        bits: The cohorts for which each condition holds, shape (n_conditions, n_words). The first never holds.
        last_bins, extends: Each condition's last bin, and 1 if it also has the bins of the condition before it.
    """

    classes: NDArray[np.uint16]
    weights: Floats
    cohort_bins: NDArray[np.uint16]
    bin_counts: NDArray[np.uint16]
    first_bins: Ints
    common_bins: Ints
    bits: Bits
    last_bins: NDArray[np.uint16]
    extends: Floats
    n_classes: int


class _BinnedCondition(NamedTuple):
    """A condition, its last bin within its column, and whether it also has the bins of the condition before it."""

    condition: Condition
    last_bin: int
    extends: bool


class _BinnedColumn(NamedTuple):
    """Each cohort's bin in one column, and the conditions on that column."""

    cohort_bins: NDArray[np.uint16]
    conditions: list[_BinnedCondition]

    @property
    def n_bins(self) -> int:
        """A category has a bin even if none of these rows has it."""
        return 1 + max([int(self.cohort_bins.max()), *(binned.last_bin for binned in self.conditions)])


class Grid:
    """All the conditions of a search. They include the `required` ones, such as those of a tree to start from.

    Attributes:
        conditions, columns: Each condition, and the number of its column. The first is False, in column 0.
        full, sample: The grid on all cohorts, and on those that most of a search sees. On a small table they are one.
    """

    def __init__(self, rows: DistinctRows, required: Iterable[Condition] = ()) -> None:
        self._rows = rows
        self._required = list(required)
        self._first_rows = rows.first_row[rows.cohort_point]  # one row of each cohort
        # The decision, which a model follows, and the side of the gap, on which it may lean to move the gap.
        decisions = rows.cohort_class % 2
        gap_sides = np.sign(rows.suing.gap_line)[rows.cohort_class]
        self._targets = np.array([decisions, gap_sides], dtype=float)

        columns = self._binned_columns()
        self.conditions: list[Condition | bool] = [False]
        self.columns = [0]
        for number, column in enumerate(columns, 1):
            self.conditions += [binned.condition for binned in column.conditions]
            self.columns += [number] * len(column.conditions)
        self.full, self._full_cohorts = _kernel_grid(columns, rows, rows.cohort_rows)
        self.sample = self.full
        if len(self._first_rows) > effort.MAX_GRID_COHORTS:
            self.sample, self._sample_cohorts = _kernel_grid(columns, rows, _sample_weights(rows))

    def cohort_costs(self, function: LinearFunction, grid: KernelGrid) -> Floats:
        """What predicting 1 for each cohort of `full` or `sample` adds to a function, shape (n_cohorts,).

        The cohorts of a point always get the same prediction, so they share its cost by their weight.
        """
        rows = self._rows
        points = rows.cohort_point[self._full_cohorts if grid is self.full else self._sample_cohorts]
        costs_per_row = function.point_costs(rows) / rows.mass / rows.suing.total
        return np.pad(costs_per_row[points], (0, len(grid.weights) - len(points))) * grid.weights

    def condition(self, literal: int) -> Condition | bool:
        """The condition that a literal stands for, or a bool for `NEVER` and `ALWAYS`."""
        condition = self.conditions[literal // 2]
        if literal % 2 == 0:
            return condition
        return True if isinstance(condition, bool) else ~condition

    def literal(self, required: Condition) -> int:
        """The first literal that holds for the same rows as a required condition, or `NEVER` if none does."""
        holds = required.holds(self._rows.suing.X)[self._first_rows[self._full_cohorts]]
        required_bits = _bitset(np.pad(holds, (0, -len(holds) % 64)))
        real_cohorts = _bitset(self.full.weights > 0)
        for position, condition in enumerate(self.conditions):
            if isinstance(condition, Condition) and condition.tested.column == required.tested.column:
                for literal in (2 * position, 2 * position + 1):
                    if not ((literal_bits(self.full.bits, literal) ^ required_bits) & real_cohorts).any():
                        return literal
        return NEVER

    def _binned_columns(self) -> list[_BinnedColumn]:
        """The columns that say most about the decision or the group, each with its share of the thresholds."""
        vocabulary = self._rows.suing.vocabulary
        features = [Feature(column) for column in vocabulary.by_column if vocabulary.columns[column]]
        features += [feature for feature in vocabulary.features if not vocabulary.columns[feature.column]]
        if len(features) > effort.MAX_GRID_COLUMNS:
            required_columns = {condition.tested.column for condition in self._required}

            def priority(feature: Feature) -> tuple[bool, float]:
                return feature.column in required_columns, self._explained_variance(self._binned(feature, 15))

            kept = sorted(features, key=priority)[-effort.MAX_GRID_COLUMNS :]
            features = [feature for feature in features if feature in kept]
        n_thresholds = min(effort.MAX_COLUMN_THRESHOLDS, effort.MAX_TOTAL_THRESHOLDS // max(len(features), 1))
        return [self._binned(feature, n_thresholds) for feature in features]

    def _binned(self, feature: Feature, n_thresholds: int) -> _BinnedColumn:
        if self._rows.suing.vocabulary.columns[feature.column]:
            return self._binned_categories(feature.column)
        return self._binned_numbers(feature, n_thresholds)

    def _binned_numbers(self, feature: Feature, n_thresholds: int) -> _BinnedColumn:
        """The conditions that a number is above each of about `n_thresholds` thresholds, from the highest down."""
        vocabulary = self._rows.suing.vocabulary
        values = self._cohort_values(vocabulary.position[feature])
        in_order = np.sort(values)
        thresholds = distinct = in_order[np.append(True, in_order[1:] != in_order[:-1])]
        if len(distinct) > n_thresholds + 1:
            # Spaced by rows and by values, so that a long thin tail has thresholds too.
            quantiles = in_order[np.linspace(0, len(values) - 1, n_thresholds * 3 // 4).astype(int)]
            thresholds = np.r_[quantiles, distinct[:: 4 * len(distinct) // n_thresholds + 1]]
        required = np.array([condition.threshold for condition in self._required if condition.tested == feature])
        thresholds = np.unique(np.r_[thresholds, distinct[np.searchsorted(distinct, required, "right") - 1]])
        thresholds = thresholds[thresholds < distinct[-1]]

        condition = Condition.on(feature, vocabulary)
        conditions = []
        for index in reversed(range(len(thresholds))):
            if not feature.values:  # the flag for a missing number keeps its own threshold
                condition = replace(condition, threshold=float(thresholds[index]))
            conditions.append(_BinnedCondition(condition, index + 1, extends=index + 1 < len(thresholds)))
        # A pass for each threshold is vectorised, and so beats a binary search for each value.
        cohort_bins = np.zeros(len(values), np.uint16)
        for block in blocks(len(values), 4096):
            cohort_bins[block] = (values[block] > thresholds[:, None]).sum(0, dtype=np.uint16)
        return _BinnedColumn(cohort_bins, conditions)

    def _binned_categories(self, column: str) -> _BinnedColumn:
        """The conditions on a column of categories. Bin 0 is its baseline, and each encoded feature has one more."""
        vocabulary = self._rows.suing.vocabulary
        cohort_bins = np.zeros(len(self._first_rows), np.uint16)
        bin_values = [vocabulary.columns[column][:1]]
        for position in vocabulary.by_column[column]:
            cohort_bins[self._cohort_values(position) > 0] = len(bin_values)
            bin_values.append(vocabulary.features[position].values)

        conditions = []
        for chain in self._category_chains(cohort_bins, bin_values):
            values: tuple[str | None, ...] = ()
            for index, last_bin in enumerate(chain):
                values += bin_values[last_bin]
                condition = Condition.on(Feature(column, values), vocabulary)
                conditions.append(_BinnedCondition(condition, last_bin, extends=index > 0))
        return _BinnedColumn(cohort_bins, conditions)

    def _category_chains(
        self, cohort_bins: NDArray[np.uint16], bin_values: list[tuple[str | None, ...]]
    ) -> Iterator[list[int]]:
        """Lists of bins, each of whose prefixes is a condition.

        There is one for each bin alone. Others run from either end to the middle of the bins' order by each target.
        """
        n_bins = len(bin_values)
        first_bin = 1 if n_bins == 2 else 0  # of two bins, each is the other's negation
        for single in range(first_bin, n_bins):
            yield [single]
        half = n_bins // 2
        if half <= 1:
            return
        weights = self._rows.cohort_rows
        bin_weights = np.bincount(cohort_bins, weights, n_bins)
        for target in self._targets:
            means = np.bincount(cohort_bins, target * weights, n_bins) / divisor(bin_weights)
            order = [index for index in np.argsort(means, kind="stable").tolist() if len(bin_values[index]) == 1]
            for side in (order[:half], order[::-1][:half]):
                for start in range(0, len(side), MAX_NAMED):
                    yield side[start : start + MAX_NAMED]

    def _cohort_values(self, position: int) -> Floats:
        """Each cohort's value of the encoded feature at this position."""
        return self._rows.suing.X[:, position][self._first_rows]

    def _explained_variance(self, column: _BinnedColumn) -> float:
        """The share of each target's variance that lies between a column's bins, summed over the targets."""
        weights = self._rows.cohort_rows / self._rows.cohort_rows.sum()
        bin_weights = np.maximum(np.bincount(column.cohort_bins, weights), 1e-300)
        explained = 0.0
        for centred in self._targets - (self._targets @ weights)[:, None]:
            between_bins = (np.bincount(column.cohort_bins, centred * weights) ** 2 / bin_weights).sum()
            explained += between_bins / (centred**2 @ weights or 1)
        return explained


def _kernel_grid(columns: list[_BinnedColumn], rows: DistinctRows, weights: Floats) -> tuple[KernelGrid, Ints]:
    """The grid on the cohorts that have any weight, and which those are, in its order."""
    columns = columns or [_BinnedColumn(np.zeros(len(weights), np.uint16), [])]
    first_bins = np.cumsum([0, *(column.n_bins for column in columns)])
    cohorts = np.flatnonzero(weights)
    bins = np.array([column.cohort_bins[cohorts] for column in columns])
    common_bins = np.array([np.bincount(column_bins).argmax() for column_bins in bins])
    is_counted = bins != common_bins[:, None]
    is_counted[0] = True
    bin_counts = is_counted.sum(0, dtype=np.uint16)
    order = np.lexsort((bin_counts, rows.cohort_class[cohorts]))
    cohorts = cohorts[order]
    padding = (0, -len(cohorts) % 64)
    bins = np.pad(bins.take(order, axis=1), ((0, 0), padding))
    is_counted = np.pad(is_counted.take(order, axis=1), ((0, 0), padding))
    bin_counts = np.pad(bin_counts[order], padding)
    cohort_bins = np.zeros(bins.shape[::-1], np.uint16)
    numbered_bins = bins + first_bins[:-1, None].astype(np.uint16)
    cohort_bins[np.arange(len(columns)) < bin_counts[:, None]] = numbered_bins.T[is_counted.T]

    bits = [np.zeros(len(bin_counts) // 64, np.uint64)]
    last_bins = [0]
    extends = [False]
    for column, column_bins, first_bin in zip(columns, bins, first_bins, strict=False):
        for binned in column.conditions:
            added = _bitset(column_bins == binned.last_bin)
            bits.append(added | bits[-1] if binned.extends else added)
            last_bins.append(first_bin + binned.last_bin)
            extends.append(binned.extends)
    grid = KernelGrid(
        classes=np.pad(rows.cohort_class[cohorts], padding).astype(np.uint16),
        weights=np.pad(weights[cohorts], padding),
        cohort_bins=cohort_bins,
        bin_counts=bin_counts,
        first_bins=first_bins,
        common_bins=first_bins[:-1] + common_bins,
        bits=np.array(bits),
        last_bins=np.array(last_bins, np.uint16),
        extends=np.array(extends, float),
        n_classes=rows.suing.sizes.size,
    )
    return grid, cohorts


def _bitset(members: Bools) -> Bits:
    """A mask over whole words of cohorts, with the first of each word in its lowest bit."""
    return np.packbits(members, bitorder="little").view("<u8")


def _sample_weights(rows: DistinctRows) -> Floats:
    """Each cohort's weight in a fixed random sample, or 0. Small classes are oversampled, and each keeps its size."""
    classes = rows.cohort_class
    class_sizes = rows.suing.class_sizes
    share_per_row = np.maximum(1 / rows.suing.total, 0.2 / len(class_sizes) / class_sizes)
    chances = np.minimum(effort.MAX_GRID_COHORTS * share_per_row[classes] * rows.cohort_rows, 1)
    is_drawn = np.random.default_rng(0).random(len(chances)) < chances
    weights = np.where(is_drawn, rows.cohort_rows / chances, 0.0)
    sampled_sizes = np.maximum(np.bincount(classes, weights, len(class_sizes)), 1e-300)
    return weights * (class_sizes / sampled_sizes)[classes]


@callable_when_compiled
def low_bit_mask(number: int) -> np.uint64:
    """A word of ones for an odd number, and of zeros for an even one. XOR with it applies a literal's negation."""
    return ~NO_BITS if number & 1 else NO_BITS


def literal_bits(bits: Bits, literal: int) -> Bits:
    """The cohorts for which a literal holds."""
    return bits[literal >> 1] ^ low_bit_mask(literal)


@callable_when_compiled
def bit_count(word: np.uint64) -> np.int64:
    """The number of ones in a word. The compiler knows this form, and uses the processor's own instruction."""
    word -= (word >> ONE_BIT) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@callable_when_compiled
def lowest_bit_position(word: np.uint64) -> np.uint64:
    """The position of the lowest one in a word that has any."""
    return np.uint64(bit_count((word - ONE_BIT) & ~word))

"""The conditions that a search chooses among, in the form in which compiled code can scan them all at once.

Each column's values are sorted into *bins*, and a condition is a set of one column's bins. Each is either one bin, or
the condition before it and one more bin. So one pass over a histogram gives its sum under every condition.

A *choice* is twice a condition's position, plus 1 if it is negated. A *layout* is a model as an array of choices and
small numbers. Sets of cohorts are kept as bits, 64 to a word.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect.arrays import Bools, Floats, Ints
from detect.counts import divisor
from rashomon import effort
from rashomon.compiling import callable_when_compiled
from rashomon.families.conditions.condition import MOST_NAMED, Condition
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.vocabulary import Feature

Bits = NDArray[np.uint64]
NEVER, ALWAYS = 0, 1
NO_BITS, ONE_BIT = np.uint64(0), np.uint64(1)

# The six leading bits of this number times a power of two differ for each power.
_DE_BRUIJN = np.uint64(0x03F79D71B4CB0A89)
_POWER = np.argsort([(int(_DE_BRUIJN) << power) % 2**64 >> 58 for power in range(64)]).astype(np.uint64)


class KernelGrid(NamedTuple):
    """The cohorts are padded to whole words, with ones that have no rows.

    Attributes:
        codes: [cohort, column], the bin of each. The first column has the one bin 0, which thus holds the total.
        classes, rows: Each cohort's class, and the rows that it stands for.
        bits: [condition, word], the cohorts for which it holds. The first never does.
        bins, extends: Each condition's last bin, and whether it also has those of the condition before it.
    """

    codes: NDArray[np.uint16]
    classes: NDArray[np.uint16]
    rows: Floats
    bits: Bits
    bins: NDArray[np.uint16]
    extends: Bools
    bin_count: int


class _Column(NamedTuple):
    """Each cohort's bin, and conditions as (condition, its last bin, whether it extends the one before)."""

    codes: NDArray[np.uint16]
    conditions: list[tuple[Condition, int, bool]]


class Grid:
    """`wanted` are conditions that must be among them, such as those of a tree to start from.

    Attributes:
        conditions, columns: Each condition, and the number of its column.
        kernel, sample: The grid on all cohorts, and on those that most of a search sees. On a small table they are one.
    """

    def __init__(self, rows: DistinctRows, wanted: Iterable[Condition] = ()) -> None:
        self._rows, self._wanted = rows, list(wanted)
        self._first = rows.first_row[rows.cohort_point]
        # What a model follows, and what it may lean on to move the gap.
        suing = rows.suing
        self._targets = np.array([rows.cohort_class % 2, np.sign(suing.gap_line)[rows.cohort_class]], dtype=float)
        columns = self._columns()
        self.conditions: list[Condition | bool] = [False, *(one[0] for column in columns for one in column.conditions)]
        self.columns = [0, *(at for at, column in enumerate(columns, 1) for _ in column.conditions)]
        self.kernel = self.sample = _kernel(columns, rows.cohort_class, rows.cohort_rows)
        if len(self._first) > effort.MOST_COHORTS:
            self.sample = _kernel(columns, rows.cohort_class, _sampled(rows))

    def condition(self, choice: int) -> Condition | bool:
        condition = self.conditions[choice // 2]
        return condition if not choice % 2 else True if isinstance(condition, bool) else ~condition

    def choice(self, wanted: Condition) -> int:
        """The choice that holds for the same rows as a wanted condition."""
        column, holds = wanted.tested.column, wanted.holds(self._rows.suing.X)[self._first]
        real, bits = _packed(self.kernel.rows > 0), _packed(np.pad(holds, (0, -len(holds) % 64)))
        own = [
            at for at, one in enumerate(self.conditions) if isinstance(one, Condition) and one.tested.column == column
        ]
        choices = (2 * at + negated for at in own for negated in (0, 1))
        return next((one for one in choices if not ((chosen(self.kernel.bits, one) ^ bits) & real).any()), NEVER)

    def _columns(self) -> list[_Column]:
        """Those that say most of the decision or the group, each with its share of the thresholds."""
        vocabulary = self._rows.suing.vocabulary
        tests = [Feature(column) for column in vocabulary.by_column if vocabulary.columns[column]]
        tests += [feature for feature in vocabulary.features if not vocabulary.columns[feature.column]]
        if len(tests) > effort.MOST_COLUMNS:
            wanted = {condition.tested.column for condition in self._wanted}
            merit = {test: (test.column in wanted, self._merit(self._column(test, 15))) for test in tests}
            kept = sorted(tests, key=merit.__getitem__)[-effort.MOST_COLUMNS :]
            tests = [test for test in tests if test in kept]
        thresholds = min(effort.THRESHOLDS, effort.ALL_THRESHOLDS // max(len(tests), 1))
        return [self._column(test, thresholds) for test in tests]

    def _column(self, test: Feature, thresholds: int) -> _Column:
        vocabulary = self._rows.suing.vocabulary
        if vocabulary.columns[test.column]:
            return self._categories(test.column)
        values, condition = self._values(vocabulary.position[test]), Condition.on(test, vocabulary)
        lower = distinct = np.unique(values)
        if len(distinct) > thresholds + 1:
            # Spaced by rows and by values, so that a long thin tail has thresholds too.
            by_rows = np.quantile(values, np.linspace(0, 1, thresholds * 3 // 4), method="lower")
            lower = np.r_[by_rows, distinct[:: 4 * len(distinct) // thresholds + 1]]
        wanted = np.array([one.threshold for one in self._wanted if one.tested == test])
        lower = np.unique(np.r_[lower, distinct[np.searchsorted(distinct, wanted, "right") - 1]])
        lower = lower[lower < distinct[-1]]
        conditions = [
            (condition if test.values else replace(condition, threshold=float(lower[at])), at + 1, at + 1 < len(lower))
            for at in reversed(range(len(lower)))
        ]
        return _Column(np.searchsorted(lower, values).astype(np.uint16), conditions)

    def _categories(self, column: str) -> _Column:
        """Each category alone, and runs of them, from either end to the middle of their order by each target."""
        vocabulary = self._rows.suing.vocabulary
        own, codes = vocabulary.by_column[column], np.zeros(len(self._first), np.uint16)
        for code, at in enumerate(own, 1):
            codes[self._values(at) > 0] = code
        values = [vocabulary.columns[column][:1], *(vocabulary.features[at].values for at in own)]

        def naming(named: Iterable[int]) -> Condition:
            return Condition.on(Feature(column, tuple(value for at in named for value in values[at])), vocabulary)

        def chains() -> Iterator[list[int]]:
            yield from ([code] for code in range(len(values) == 2, len(values)))
            rows = np.bincount(codes, self._rows.cohort_rows, len(values))
            half = len(values) // 2
            for target in self._targets if half > 1 else ():
                means = np.bincount(codes, target * self._rows.cohort_rows, len(values)) / divisor(rows)
                order = [code for code in np.argsort(means, kind="stable").tolist() if len(values[code]) == 1]
                for side in (order[:half], order[::-1][:half]):
                    yield from (side[at : at + MOST_NAMED] for at in range(0, len(side), MOST_NAMED))

        conditions = [(naming(chain[: at + 1]), code, at > 0) for chain in chains() for at, code in enumerate(chain)]
        return _Column(codes, conditions)

    def _values(self, feature: int) -> Floats:
        return self._rows.suing.X[:, feature][self._first]

    def _merit(self, column: _Column) -> float:
        """The share of the targets' variance that lies between its bins."""
        weights = self._rows.cohort_rows / self._rows.cohort_rows.sum()
        shares, merit = np.maximum(np.bincount(column.codes, weights), 1e-300), 0.0
        for target in self._targets - (self._targets @ weights)[:, None]:
            merit += (np.bincount(column.codes, target * weights) ** 2 / shares).sum() / (target**2 @ weights or 1)
        return merit


def _kernel(columns: list[_Column], classes: Ints, rows: Floats) -> KernelGrid:
    """On the cohorts that have rows."""
    kept = np.flatnonzero(rows)
    padding, starts = (0, -len(kept) % 64), np.cumsum([1, *(column.codes.max() + 1 for column in columns)], dtype=int)
    codes = np.zeros((len(kept) + padding[1], len(columns) + 1), np.uint16)
    bits, bins, extends = [np.zeros(len(codes) // 64, np.uint64)], [0], [False]
    for at, column in enumerate(columns):
        own = np.pad(column.codes[kept], padding)
        codes[:, at + 1] = own + starts[at]
        for _, last, extending in column.conditions:
            added = _packed(own == last)
            bits.append(added | bits[-1] if extending else added)
            bins.append(starts[at] + last)
            extends.append(extending)
    cohorts = codes, np.pad(classes[kept], padding).astype(np.uint16), np.pad(rows[kept], padding)
    return KernelGrid(*cohorts, np.array(bits), np.array(bins, np.uint16), np.array(extends), int(starts[-1]))


def _packed(members: Bools) -> Bits:
    """A set of cohorts, padded to whole words, in the order of bits that `tally` reads."""
    return np.packbits(members, bitorder="little").view("<u8")


def _sampled(rows: DistinctRows) -> Floats:
    """The rows that each cohort stands for in a sample. A small class gets more than its share, and keeps its size."""
    classes, sizes = rows.cohort_class, rows.suing.class_sizes
    shares = np.maximum(1 / rows.suing.total, 0.2 / len(sizes) / sizes)
    chances = np.minimum(effort.MOST_COHORTS * shares[classes] * rows.cohort_rows, 1)
    weights = rows.cohort_rows / chances * (np.random.default_rng(0).random(len(chances)) < chances)
    return weights * (sizes / np.maximum(np.bincount(classes, weights, len(sizes)), 1e-300))[classes]


@callable_when_compiled
def negation(choice: int) -> np.uint64:
    """What turns a word of a condition's bits into those of a choice, by exclusive or."""
    return ~NO_BITS if choice & 1 else NO_BITS


def chosen(bits: Bits, choice: int) -> Bits:
    """The cohorts for which a choice holds."""
    return bits[choice >> 1] ^ negation(choice)


@callable_when_compiled
def tally(
    now: Bits,
    before: Bits,
    codes: NDArray[np.uint16],
    columns: int,
    classes: NDArray[np.uint16],
    weights: Floats,
    histogram: Floats,
) -> None:
    """Bring a histogram, [bin, class], from one set of cohorts to another. Only the first `columns` are counted."""
    for word in range(len(now)):
        differing = now[word] ^ before[word]
        while differing:
            lowest = differing & (~differing + ONE_BIT)
            differing ^= lowest
            cohort = np.uint64(64 * word) + _POWER[(lowest * _DE_BRUIJN) >> np.uint64(58)]
            weight, part = weights[cohort] if now[word] & lowest else -weights[cohort], classes[cohort]
            for column in range(columns):
                histogram[codes[cohort, column], part] += weight

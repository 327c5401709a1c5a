"""The conditions on a suing set's features of which subgroups are made. None names what only a few people have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from detect.arrays import Bools, Floats, columns_of
from detect.checks.subgroups import FEWEST_ROWS, MOST_CONDITIONS, SubgroupName
from rashomon import Condition, Feature, SuingSet, Vocabulary, roundest

LEAST_SHARE = 0.02  # of the rows, on either side of a condition
MOST_THRESHOLDS = 9  # of one column of numbers. It has fewer where there are many such columns.
FEWEST_THRESHOLDS = 3
LEEWAY = 0.01  # the share of the rows by which a threshold may miss its quantile, in order to be a round number


@dataclass(frozen=True, eq=False)
class SubgroupConditions:
    """`bits` has the rows for which each of the `conditions` holds, as from `np.packbits`."""

    conditions: list[Condition]
    bits: NDArray[np.uint8]
    vocabulary: Vocabulary

    @classmethod
    def of(cls, suing: SuingSet) -> "SubgroupConditions":
        """Each category, and each column of numbers at several of its quantiles."""
        row_count = len(suing.y)
        fewest = max(LEAST_SHARE * row_count, FEWEST_ROWS)
        by_rows: dict[bytes, Condition] = {}  # of several with the same rows, the first stands for all
        for condition, holds in _candidates(suing):
            if fewest <= np.count_nonzero(holds) <= row_count - fewest:
                by_rows.setdefault(np.packbits(holds).tobytes(), condition)
        bits = np.frombuffer(b"".join(by_rows), np.uint8).reshape(len(by_rows), -(-row_count // 8))
        return cls(list(by_rows.values()), bits, suing.vocabulary)

    def name(self, literals: list[int]) -> SubgroupName:
        """The name of the subgroup in which these literals hold."""
        conditions = [self._condition(literal) for literal in literals]
        words = " and ".join(condition.describe(self.vocabulary) for condition in conditions)
        return SubgroupName([condition.to_json() for condition in conditions], words)

    def _condition(self, literal: int) -> Condition:
        """A literal's condition. In a column of two categories, the negation of one is the other."""
        condition = self.conditions[literal // 2]
        if literal % 2 == 0:
            return condition
        column = condition.tested.column
        others = tuple(value for value in self.vocabulary.columns[column] if value not in condition.tested.values)
        return Condition.on(Feature(column, others), self.vocabulary) if len(others) == 1 else ~condition


def _candidates(suing: SuingSet) -> Iterator[tuple[Condition, Bools]]:
    """Each condition, with the rows for which it holds. The pool of a column's rare categories is none."""
    vocabulary = suing.vocabulary
    number_count = sum(not feature.values for feature in vocabulary.features)
    threshold_count = min(max(MOST_CONDITIONS // max(number_count, 1), FEWEST_THRESHOLDS), MOST_THRESHOLDS)
    for feature, values in zip(vocabulary.features, columns_of(suing.X), strict=True):
        condition = Condition.on(feature, vocabulary)
        if len(feature.values) == 1:
            yield condition, values > 0
        elif not feature.values:
            for threshold in _thresholds(values, threshold_count):
                yield replace(condition, threshold=threshold), values > threshold
    for column, categories in vocabulary.columns.items():
        if len(categories) > 2:
            baseline = Condition.on(Feature(column, categories[:1]), vocabulary)
            yield baseline, baseline.holds(suing.X)


def _thresholds(values: Floats, count: int) -> Iterator[float]:
    """Round numbers near evenly spaced quantiles. Where many rows share a value, there is one on each side of it."""
    ordered = np.sort(values)
    leeway = int(LEEWAY * len(ordered))
    for position in (np.arange(1, count + 1) * len(ordered) // (count + 1)).tolist():
        low = ordered[max(position - leeway - 1, 0)]
        high = ordered[min(position + leeway, len(ordered) - 1)]
        edges = [np.searchsorted(ordered, low, side) for side in ("left", "right")]
        ranges = [ordered[edge - 1 : edge + 1] for edge in edges if 0 < edge < len(ordered)]
        for start, end in [(low, high)] if low < high else ranges:
            yield roundest(float(start), float(end))

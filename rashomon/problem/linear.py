"""Linear functions of the rows' predictions, which a goal can minimise or keep within a band."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from detect.arrays import Floats
from detect.counts import error_rates
from detect.errors import InputError
from detect.measures.base import GroupPair, Measure
from detect.messages import Message
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.explainer import Mixture
from rashomon.problem.scored import Scored
from rashomon.problem.suing_set import SuingSet

VALUE_ROUNDING = 1e-13  # times a function's `size`: more than rounding can move its value
SMALLEST_WIDTH = 1e-100  # the limits within which a function can be rescaled with no underflow or overflow
LARGEST_SIZE = 1e100


@dataclass(frozen=True, eq=False)
class LinearFunction:
    """`constant + rate_slopes . rates + row_weights . predictions`, for explainers on one suing set.

    Make one with `linear_function`, `pair_gap`, `group_rate_sum`, `positive_share` or `changed_predictions`. A goal
    minimises it, so `-function` maximises it. Functions with the same coefficients are equal.

    The term in the rates is only a short way to write weights that are alike within each class. It needs no pass
    over the rows, so it is much faster.

    Attributes:
        rate_slopes: The coefficient of the positive rate in each class, shape (n_classes,).
        row_weights: The coefficient of each row's prediction, shape (n_rows,). None if the rates fix the value.
        name: What a note calls it.
        from_counts: If set, this gives the value from an explainer's counts. It rounds as the figure in a report
            does, so a limit holds for the very number that is reported.
    """

    constant: float
    rate_slopes: Floats = field(repr=False)
    row_weights: Floats | None = field(default=None, repr=False)
    name: str = "a linear function"
    from_counts: Callable[[Floats], float] | None = field(default=None, repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LinearFunction) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __str__(self) -> str:
        return self.name

    def __neg__(self) -> "LinearFunction":
        return replace(self._scaled(-1.0), name=f"minus {self.name}")

    def value(self, explainer: Scored) -> float:
        """The value for a model, or the expected value for a mixture."""
        if self._digest not in explainer.linear_values:
            explainer.linear_values[self._digest] = self._evaluate(explainer)
        return explainer.linear_values[self._digest]

    def row_costs(self, suing: SuingSet) -> Floats:
        """What predicting 1 for each row adds to the value, shape (n_rows,)."""
        costs = suing.row_costs(self.rate_slopes)
        return costs if self.row_weights is None else costs + self.row_weights

    def point_costs(self, rows: DistinctRows) -> Floats:
        """What predicting 1 at each point adds to the value, shape (n_points,)."""
        costs = rows.point_costs(self.rate_slopes)
        return costs if self.row_weights is None else costs + np.bincount(rows.point_of_row, self.row_weights)

    @cached_property
    def width(self) -> float:
        """The sum of the absolute coefficients: the most by which two explainers' values can differ."""
        return math.fsum(np.abs(self._coefficients).tolist())

    @property
    def size(self) -> float:
        """The sum of the absolute values of all terms, to which rounding errors are proportional."""
        return abs(self.constant) + self.width

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """A lower and an upper bound on the value for any explainer, with rounding allowed for."""
        lowest = self.constant + math.fsum(np.minimum(self._coefficients, 0).tolist())
        highest = self.constant + math.fsum(np.maximum(self._coefficients, 0).tolist())
        return lowest - VALUE_ROUNDING * self.size, highest + VALUE_ROUNDING * self.size

    @property
    def scale(self) -> float:
        """The power of two that brings the width near to that of a share or a gap. For those it is 1."""
        if self.width == 0 or 0.5 <= self.width <= 2.5:
            return 1.0
        return 2.0 ** round(math.log2(self.width))

    @cached_property
    def normalised(self) -> "LinearFunction":
        """The function divided by its `scale`, which rounds nothing. The searches are tuned to such units."""
        return self if self.scale == 1 else self._scaled(1 / self.scale)

    def require_fit(self, suing: SuingSet) -> None:
        """Raise InputError if the function was made for a table of another shape."""
        rows_fit = self.row_weights is None or len(self.row_weights) == len(suing.y)
        if not rows_fit or len(self.rate_slopes) != suing.sizes.size:
            raise InputError(Message("other-rows", "The goal has {name}, made for another table.", name=self.name))

    @property
    def _coefficients(self) -> Floats:
        return self.rate_slopes if self.row_weights is None else np.concatenate([self.rate_slopes, self.row_weights])

    @cached_property
    def _digest(self) -> bytes:
        header = [self.constant, len(self.rate_slopes), self.from_counts is None]
        numbers = np.concatenate([header, self._coefficients]) + 0.0  # adding 0 turns -0.0 into 0.0
        return hashlib.sha256(numbers.tobytes()).digest()

    def _scaled(self, factor: float) -> "LinearFunction":
        return LinearFunction(
            constant=factor * self.constant,
            rate_slopes=factor * self.rate_slopes,
            row_weights=None if self.row_weights is None else factor * self.row_weights,
            name=self.name,
            from_counts=None if self.from_counts is None else partial(_times, factor, self.from_counts),
        )

    def _evaluate(self, explainer: Scored) -> float:
        if self.from_counts is not None:
            return self.from_counts(explainer.counts)
        terms = [self.constant, *(self.rate_slopes * error_rates(explainer.counts).ravel()).tolist()]
        if self.row_weights is None:
            return math.fsum(terms)
        if explainer.packed_predictions is None:
            weights = Mixture.of(explainer.model).weights
            return math.fsum(weights * [self.value(member) for member in explainer.members])
        positive = explainer.predictions(len(self.row_weights))
        return math.fsum(terms + self.row_weights[positive].tolist())


@dataclass(frozen=True)
class Band:
    """The constraint `lower <= function <= upper`. Either limit may be left out."""

    function: LinearFunction
    lower: float = -math.inf
    upper: float = math.inf

    def __post_init__(self) -> None:
        if not self.lower <= self.upper or self.lower == math.inf or self.upper == -math.inf:
            raise InputError(
                Message("empty-band", "No number lies from {lower} to {upper}.", lower=self.lower, upper=self.upper)
            )

    @property
    def normalised(self) -> "Band":
        """The same constraint on the normalised function, with no limit so far out that it would upset a solver."""
        function = self.function.normalised
        lowest, highest = function.extremes
        lower = self.lower / self.function.scale
        upper = self.upper / self.function.scale
        return Band(
            function,
            lower=-math.inf if lower <= lowest else min(lower, highest + 1),
            upper=math.inf if upper >= highest else max(upper, lowest - 1),
        )

    def tightened(self, margin: float) -> "Band":
        """The band with each limit moved inward by `margin`, but no further than its middle."""
        lower = self.lower + margin
        upper = self.upper - margin
        if lower > upper:
            lower = upper = (self.lower + self.upper) / 2
        return Band(self.function, lower, upper)


def linear_function(
    suing: SuingSet, weights: ArrayLike, constant: float = 0.0, name: str = "a linear function"
) -> LinearFunction:
    """`constant + weights . predictions`, with one weight for each row. The table's sample weights are not applied."""
    function = LinearFunction(float(constant), np.zeros(suing.sizes.size), _one_per(weights, len(suing.y)), name)
    return _checked(function)


def changed_predictions(suing: SuingSet, reference: ArrayLike) -> LinearFunction:
    """The number of rows, or their weight, whose prediction differs from `reference`, which is 0 or 1 for each row."""
    predictions = _one_per(reference, len(suing.y))
    if not np.isin(predictions, (0, 1)).all():
        raise InputError(Message("reference-not-binary", "The reference predictions must all be 0 or 1."))
    positives = math.fsum(suing.weighted(predictions).tolist())
    return linear_function(suing, suing.weighted(1 - 2 * predictions), positives, "the count of changed predictions")


def positive_share(suing: SuingSet) -> LinearFunction:
    """The share of all rows, or of their weight, that is predicted 1."""
    slopes = suing.sizes.ravel() / suing.total
    return LinearFunction(0.0, slopes, name="the share of positives", from_counts=_positive_share)


def group_rate_sum(suing: SuingSet, weights: ArrayLike) -> LinearFunction:
    """A weighted sum of the groups' rates, with one weight for each group in each part of the measure.

    This is how a ratio is limited: the second rate is at least 0.8 of the first where weights (-0.8, 1) give 0 or more.
    """
    slopes = _one_per(weights, len(suing.group_lines)) @ suing.group_lines
    return _checked(LinearFunction(0.0, slopes, name="a weighted sum of the groups' rates"))


def pair_gap(suing: SuingSet, pair: GroupPair) -> LinearFunction:
    """The first group's rate less the second's, under the suing set's measure. Raises InputError under a ratio."""
    if suing.measure.ratio:
        raise InputError(Message("ratio-not-linear", "A ratio of rates is not a linear function of the predictions."))
    groups = range(len(suing.names))
    if pair.first not in groups or pair.second not in groups or pair.part not in range(len(suing.measure.about)):
        raise InputError(Message("no-such-pair", "This table and measure have no {pair}.", pair=pair))
    narrowed = suing.narrowed(pair)
    name = f"the gap of {suing.names[pair.first]} over {suing.names[pair.second]}"
    return LinearFunction(0.0, narrowed.gap_line, name=name, from_counts=partial(_gap, narrowed.measure))


def _one_per(values: ArrayLike, count: int) -> Floats:
    """A copy of the values as floats. Raises InputError unless they are `count` finite numbers."""
    numbers = np.array(values, dtype=float)
    if numbers.shape != (count,) or not np.isfinite(numbers).all():
        raise InputError(
            Message("bad-coefficients", "This linear function needs {count:,} finite numbers.", count=count)
        )
    return numbers


def _checked(function: LinearFunction) -> LinearFunction:
    largest = np.abs(function._coefficients).max()
    if largest <= LARGEST_SIZE and function.size <= LARGEST_SIZE and not 0 < function.width < SMALLEST_WIDTH:
        return function
    raise InputError(
        Message("coefficients-out-of-range", "The numbers in a linear function are too large or too small to use.")
    )


def _times(factor: float, from_counts: Callable[[Floats], float], counts: Floats) -> float:
    return factor * from_counts(counts)


def _gap(measure: Measure, counts: Floats) -> float:
    return float(measure.gap(measure.rates(counts)))


def _positive_share(counts: Floats) -> float:
    return float(counts[..., 1].sum() / counts.sum())

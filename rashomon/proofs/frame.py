"""The coordinates in which a branch certificate is written. They follow from the table alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.proofs.certificates import MAX_MARGIN

# Past either of these, the bounds gain too little for their time.
MAX_FRAME_FEATURES = 10
MAX_FRAME_POINTS = 5_000
MAX_COLUMNS_TESTED = 2 * MAX_FRAME_FEATURES  # with more encoded columns, dependent ones are not looked for
# A share of a column's largest value: more than a sum over it can be off, whether it is read as doubles or as decimals.
SUM_ROUNDING = 1e-14
NumberReader = Callable[[float], float | str]  # `float` reads a number as its double, `repr` as its shortest decimal


class OutOfReach(Exception):
    """A table on which no branch certificate is made or checked. The message completes "The table has"."""


@dataclass(frozen=True, eq=False)
class Frame:
    """Coordinates theta for logistic models, in which the points' margins are Z @ theta. The intercept comes first.

    Attributes:
        columns: The encoded features of the other coordinates. The remaining features add exactly nothing to these.
        scale: A power of two for each of `columns`.
        scaled: Shape (n_points, n_coordinates): a column of ones, and the features over `scale`.
        centre: What is taken off `scaled` to give Z.
        rounding_error: What is taken off a sum for each unit of a coordinate that has a part in it.
        coordinate_bounds: The most that each coordinate can be, in a model whose margins a cut covers.
        pivots: The coordinates by whose largest a model is scaled.
    """

    columns: Ints
    scale: Floats
    centre: Floats
    scaled: Floats
    rounding_error: Floats
    coordinate_bounds: Floats
    pivots: Ints

    @property
    def Z(self) -> Floats:
        """The centred points, shape (n_points, n_coordinates)."""
        return self.scaled - self.centre

    def gradient_error(self, mass: Floats) -> float:
        """The most that rounding in a gradient of the loss, and in the table's decimals, can take off a cut."""
        per_coordinate = 2e-16 * (len(mass) + 16) * mass @ np.abs(self.Z) + self.rounding_error / 100
        return float(per_coordinate @ self.coordinate_bounds)


def frame_of(rows: DistinctRows) -> Frame:
    """The frame of a suing set. Raises OutOfReach if it is too large, or cannot be scaled exactly."""
    if len(rows.mass) > MAX_FRAME_POINTS:
        raise OutOfReach(f"{len(rows.mass):,} distinct rows, and the limit is {MAX_FRAME_POINTS:,}")
    X = rows.suing.X[rows.first_row]
    columns = _independent_columns(X, rows.mass)
    X = X[:, columns]

    medians = np.sort(X, axis=0)[len(X) // 2]
    deviations = np.abs(X - medians).T.tolist()
    typical_deviations = [math.fsum(column) / np.count_nonzero(column) for column in deviations]
    scale = np.array([2.0 ** (math.frexp(deviation * 2**0.5)[1] - 1) for deviation in typical_deviations])
    scaled = np.column_stack([np.ones(len(X)), X / scale])
    centre = np.append(0, medians / scale)
    if not np.array_equal(scaled[:, 1:] * scale, X):
        raise OutOfReach("numbers of too many sizes in one column")

    # Each coordinate's bound, for margins with a root mean square of 1.
    feature_bounds = (np.array([*_inverse_covariance_diagonal(X, rows.mass, float).values()]) * scale**2) ** 0.5
    # The margins' mean is the intercept plus the other coordinates times their means.
    intercept_bound = 1 + np.abs(rows.mass @ (scaled - centre))[1:] @ feature_bounds
    value_counts = [len(np.unique(column)) for column in X.T]
    return Frame(
        columns=columns,
        scale=scale,
        centre=centre,
        scaled=scaled,
        rounding_error=SUM_ROUNDING * 2 * np.abs(scaled).max(0),
        coordinate_bounds=1.01 * MAX_MARGIN * np.append(intercept_bound, feature_bounds),
        pivots=np.append(0, 1 + np.argsort(np.negative(value_counts), kind="stable")[:2]),
    )


def _independent_columns(X: Floats, mass: Floats) -> Ints:
    """The columns that the earlier ones and a constant do not give exactly. Raises OutOfReach for none, or too many."""
    columns = np.flatnonzero(np.ptp(X, axis=0) > 0)
    if len(columns) <= MAX_COLUMNS_TESTED:
        for reading in (float, repr):
            columns = columns[[*_inverse_covariance_diagonal(X[:, columns], mass, reading)]]
    if not 0 < len(columns) <= MAX_FRAME_FEATURES:
        raise OutOfReach(f"{len(columns):,} encoded features, and the limit is {MAX_FRAME_FEATURES}")
    return columns


def _inverse_covariance_diagonal(X: Floats, mass: Floats, reading: NumberReader) -> dict[int, float]:
    """The inverse covariance's diagonal by column, in exact arithmetic. Dependent columns are left out."""
    columns = [_as_integers(values, reading) for values in (np.ones(len(X)), *X.T)]
    numbers = np.array([integers for integers, _ in columns])
    units = [unit for _, unit in columns]
    weights, _ = _as_integers(mass, float)
    gram = (numbers * weights) @ numbers.T * Fraction(1, weights.sum())
    swept = []
    for index in range(len(gram)):
        pivot = gram[index, index]
        if pivot:  # the sweep operator leaves minus the inverse in the swept rows and columns
            pivot_row = gram[index] / pivot
            gram = gram - np.outer(gram[index], pivot_row)
            gram[index] = pivot_row
            gram[:, index] = pivot_row
            gram[index, index] = -1 / pivot
            swept.append(index)
    return {index - 1: float(min(-gram[index, index] * units[index] ** 2, 10**250)) for index in swept[1:]}


def _as_integers(values: Floats, reading: NumberReader) -> tuple[np.ndarray, int]:
    """The values as Python integers over one common denominator, and that denominator."""
    distinct, codes = np.unique(values, return_inverse=True)
    fractions = [Fraction(reading(value)) for value in distinct.tolist()]
    denominator = math.lcm(*(fraction.denominator for fraction in fractions))
    return np.array([int(fraction * denominator) for fraction in fractions], dtype=object)[codes], denominator

"""The coordinates in which a branch certificate is written. They follow from the table alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.proofs.certificates import MAX_MARGIN

MOST_FEATURES, MOST_POINTS = 10, 5_000  # past either, the bounds gain too little for their time
MOST_LOOKED_AT = 2 * MOST_FEATURES  # encoded columns, of which the others must be dependent
DOUBT = 1e-14  # of a column's reach: more than a sum over it can be off, whether it is read as doubles or as decimals
Spelling = Callable[[float], float | str]  # `float` takes a number as its double, and `repr` as its shortest decimal


class OutOfReach(Exception):
    """A table on which no branch certificate is made or checked. The message completes "The table has"."""


@dataclass(frozen=True, eq=False)
class Frame:
    """Each point's margin is Z @ theta. The first coordinate is the intercept.

    Attributes:
        columns: The encoded features that the others are. The rest add exactly nothing to these.
        scaled: [point, coordinate], the features over `scale`, which is a power of two. Z is this less `centre`.
        doubt: What is taken off a sum for each unit of a coordinate that has a part in it.
        largest: The most that each coordinate can be, in a model whose margins a cut covers.
        pivots: The coordinates by whose largest a model is scaled.
    """

    columns: Ints
    scale: Floats
    centre: Floats
    scaled: Floats
    doubt: Floats
    largest: Floats
    pivots: Ints

    @property
    def Z(self) -> Floats:
        return self.scaled - self.centre

    def gradient_error(self, mass: Floats) -> float:
        """The most that rounding in a gradient of the loss, and in the table's decimals, can take off a cut."""
        return float((2e-16 * (len(mass) + 16) * mass @ np.abs(self.Z) + self.doubt / 100) @ self.largest)


def frame_of(rows: DistinctRows) -> Frame:
    if len(rows.mass) > MOST_POINTS:
        raise OutOfReach(f"{len(rows.mass):,} distinct rows, and the limit is {MOST_POINTS:,}")
    X = rows.suing.X[rows.first_row]
    columns = np.flatnonzero(np.ptp(X, axis=0) > 0)
    for spelt in (float, repr) * (len(columns) <= MOST_LOOKED_AT):
        columns = columns[[*_inverse_diagonal(X[:, columns], rows.mass, spelt)]]
    if not 0 < len(columns) <= MOST_FEATURES:
        raise OutOfReach(f"{len(columns):,} encoded features, and the limit is {MOST_FEATURES}")
    X = X[:, columns]
    middle = np.sort(X, axis=0)[len(X) // 2]
    sizes = [math.fsum(own) / np.count_nonzero(own) for own in np.abs(X - middle).T.tolist()]
    scale = np.array([2.0 ** (math.frexp(size * 2**0.5)[1] - 1) for size in sizes])
    scaled, centre = np.column_stack([np.ones(len(X)), X / scale]), np.append(0, middle / scale)
    if not np.array_equal(scaled[:, 1:] * scale, X):
        raise OutOfReach("numbers of too many sizes in one column")
    spreads = np.array([*_inverse_diagonal(X, rows.mass, float).values()]) * scale**2
    # The margins' mean is the intercept plus the other coordinates times their means.
    largest = np.append(1 + np.abs(rows.mass @ (scaled - centre))[1:] @ spreads**0.5, spreads**0.5)
    counts = [len(np.unique(column)) for column in X.T]
    pivots = np.append(0, 1 + np.argsort(np.negative(counts), kind="stable")[:2])
    return Frame(columns, scale, centre, scaled, DOUBT * 2 * np.abs(scaled).max(0), 1.01 * MAX_MARGIN * largest, pivots)


def _inverse_diagonal(X: Floats, mass: Floats, spelt: Spelling) -> dict[int, float]:
    """The inverse covariance's diagonal, for the columns that the earlier ones and a constant do not give exactly."""

    def whole(values: Floats, spelt: Spelling = spelt) -> tuple[np.ndarray, int]:
        distinct, codes = np.unique(values, return_inverse=True)
        exact = [Fraction(spelt(value)) for value in distinct.tolist()]
        unit = math.lcm(*(value.denominator for value in exact))
        return np.array([int(value * unit) for value in exact], dtype=object)[codes], unit

    numbers, units = zip(*map(whole, (np.ones(len(X)), *X.T)), strict=True)
    weights = whole(mass, float)[0]
    gram = (np.array(numbers) * weights) @ np.array(numbers).T * Fraction(1, weights.sum())
    kept = []
    for at in range(len(gram)):
        if pivot := gram[at, at]:  # the sweep operator leaves minus the inverse in the swept rows and columns
            line = gram[at] / pivot
            gram = gram - np.outer(gram[at], line)
            gram[at], gram[:, at], gram[at, at] = line, line, -1 / pivot
            kept.append(at)
    return {at - 1: float(min(-gram[at, at] * units[at] ** 2, 10**250)) for at in kept[1:]}

"""An explainer's confusion counts with all that is needed to know their noise."""

from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import divisor
from detect.measures.base import Measure
from detect.sampling import PRIOR

# What a row in each [decision, prediction] adds to a rate.
DECISION = np.array([[0.0, 0.0], [1.0, 1.0]])
PREDICTION = DECISION.T
SHORTFALL = DECISION - PREDICTION


class Tallies(NamedTuple):
    """The rows, their weight, and the sum of their squared weights, in each [..., event, group, decision, prediction].

    Without weights the three are the same.
    """

    rows: Floats
    counts: Floats
    squares: Floats

    @classmethod
    def of(cls, cells: Ints, shape: tuple[int, ...], weights: Floats | None) -> "Tallies":
        """The tallies of rows that lie in these cells of a flattened array of this shape."""
        size = int(np.prod(shape))
        rows = np.bincount(cells, minlength=size).astype(float).reshape(shape)
        if weights is None:
            return cls(rows, rows, rows)
        return cls(rows, *(np.bincount(cells, values, size).reshape(shape) for values in (weights, weights**2)))

    def rows_by_part(self, measure: Measure) -> Floats:
        """The number of rows behind each rate, [..., part, group]."""
        return measure.counted(self.rows.shape[-4]) @ self.rows.sum((-2, -1))

    def variances(self, measure: Measure, values: Floats) -> Floats:
        """The variance of each group's mean of `values`, [..., part, group]. Those are by [decision, prediction].

        Each cell gets half a row more, since a few rows that all agree do not show that the rest would.
        """
        row_weights = measure.weights(self.counts.sum((-2, -1)))
        counts = np.einsum("...peg,...egdq->...pgdq", row_weights, self.counts)
        squares = np.einsum("...peg,...egdq->...pgdq", row_weights**2, self.squares)
        totals = divisor(counts.sum((-2, -1), keepdims=True))
        units = squares.sum((-2, -1), keepdims=True) / totals
        means = ((counts + PRIOR * units) * values).sum((-2, -1), keepdims=True) / (totals + 4 * PRIOR * units)
        return ((squares + PRIOR * units**2) * ((values - means) / totals) ** 2).sum((-2, -1))

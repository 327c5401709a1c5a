"""Coordinates in which linear models can be fitted accurately, whatever the features' units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from detect.arrays import BLOCK, Floats, Ints, blocks
from rashomon.problem.distinct_rows import DistinctRows

NOISE = 1e-14  # a direction whose spread is at most this share of the values that make it up is their rounding


@dataclass(frozen=True, eq=False)
class WhitenedRows(DistinctRows):
    """The points in whitened coordinates. A linear model is a vector `theta`, intercept first, with margins Z @ theta.

    Attributes:
        Z: Shape (n_points, n_coordinates). Over all rows, its columns are orthogonal, with mean square 1.
        cohort_length: The root mean square of each cohort's coordinates; the longer, the more a step moves its margin.
        cohort_starts: Where each class begins among the cohorts, and where the last ends.
        centre, transform: `Z[:, 1:]` is `(X - centre) @ transform`.
        axes: For each encoded feature that varies, the theta whose margins are that feature.
        reach: The largest absolute value of each encoded feature.
        left_out: The encoded features that have a part in a direction that was dropped.
    """

    Z: Floats
    cohort_length: Floats
    cohort_starts: Ints
    centre: Floats
    transform: Floats
    axes: Floats
    reach: Floats
    left_out: Ints


def whiten(rows: DistinctRows, min_relative_spread: float = 0.0) -> WhitenedRows:
    """Centre, scale and rotate the features.

    Directions that are rounding noise are dropped, as are those with up to `min_relative_spread` times the largest
    spread. That narrows the search, but no proof: see `Span`.
    """
    X = rows.suing.X
    first = rows.first_row
    lowest = X.min(0)
    highest = X.max(0)
    reach = np.maximum(np.abs(lowest), np.abs(highest))
    varies = highest - lowest > NOISE * reach
    centre = rows.suing.mean(X)
    scale = np.where(varies, highest - lowest, np.inf)

    def design(block: slice) -> Floats:
        """A block of centred, scaled points. The leading column of ones absorbs what rounding leaves of the mean."""
        return np.column_stack([np.ones(len(first[block])), (X[first[block]] - centre) / scale])

    _, spreads, directions = np.linalg.svd(triangular_factor(design, rows.mass)[1:, 1:])
    noise = NOISE * np.maximum(np.abs(directions) @ (reach / scale), 1)
    kept = spreads > np.maximum(noise, min_relative_spread * spreads.max())
    transform = directions[kept].T / spreads[kept] / scale[:, None]

    Z = np.empty((len(first), kept.sum() + 1))
    squared_lengths = np.empty(len(first))
    for block in blocks(len(first)):
        Z[block, 0] = 1
        Z[block, 1:] = (X[first[block]] - centre) @ transform
        squared_lengths[block] = np.einsum("ij,ij->i", Z[block], Z[block])
    axes = np.column_stack([centre / scale, directions[kept].T * spreads[kept]])[varies]
    return WhitenedRows(
        **vars(rows),
        Z=Z,
        cohort_length=np.sqrt(squared_lengths / Z.shape[1])[rows.cohort_point],
        cohort_starts=np.searchsorted(rows.cohort_class, np.arange(rows.suing.sizes.size + 1)),
        centre=centre,
        transform=transform,
        axes=axes,
        reach=reach,
        left_out=np.flatnonzero((highest > lowest) & (np.abs(directions[~kept]) > 1e-6).any(0)),
    )


def triangular_factor(design: Callable[[slice], Floats], mass: Floats) -> Floats:
    """The triangular R with R'R = D' diag(mass) D, where `design` gives a block of the rows of D.

    It comes from QR, as the Gram matrix could not tell a direction of spread 1e-8 from a null one.
    """
    width = design(slice(0, 1)).shape[1]
    triangle = np.zeros((width, width))
    for block in blocks(len(mass), max(BLOCK, 6 * width)):  # the triangle is factored again with each block
        stacked = np.vstack([triangle, design(block) * np.sqrt(mass[block, None])])
        triangle = linalg.qr(stacked, mode="raw", overwrite_a=True, check_finite=False)[1]
    return triangle

"""The suing set as the solver sees it: distinct rows, whitened once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg

from detect.arrays import Floats, Ints
from rashomon.families.logistic.model import Logistic
from rashomon.problem.suing_set import SuingSet

BLOCK = 8192  # rows at a time, so that no temporary array is as large as the table
NOISE = 1e-14  # a direction whose spread is at most this share of the values that make it up is their rounding


@dataclass(frozen=True, eq=False)
class WhitenedRows:
    """Whitened coordinates. A model is a vector `theta`, intercept first, with margins `Z @ theta`.

    Rows with equal features are one *point*. A *cohort* is the rows of one point that share a class.

    Attributes:
        Z: [point, coordinate]. Over all rows, its columns are orthogonal, with mean square 1.
        point_of_row: The point to which each row of the suing set belongs. `first_row` is each point's first.
        mass: The share of all rows at each point.
        positive_mass: The part of `mass` with the positive decision.
        cohort_point, cohort_class, cohort_rows: Each cohort's point, class and number of rows, sorted by class.
        cohort_length: The root mean square of each cohort's coordinates; the longer, the more a step moves its margin.
        centre, transform: `Z[:, 1:]` is `(X - centre) @ transform`.
        axes: For each encoded feature that varies, the theta whose margins are that feature.
        reach: The largest absolute value of each encoded feature.
        left_out: The encoded features that have a part in a direction that was dropped.
    """

    suing: SuingSet
    Z: Floats
    point_of_row: Ints
    first_row: Ints
    mass: Floats
    positive_mass: Floats
    cohort_point: Ints
    cohort_class: Ints
    cohort_rows: Floats
    cohort_length: Floats
    centre: Floats
    transform: Floats
    axes: Floats
    reach: Floats
    left_out: Ints

    def export(self, theta: Floats) -> Logistic:
        coefficients = self.transform @ theta[1:]
        return Logistic(coefficients, float(theta[0] - self.centre @ coefficients))

    def rounding(self, model: Logistic) -> float:
        """The most by which rounding could move a margin, in whatever order its terms are summed."""
        return 4e-16 * (len(self.reach) + 2) * float(self.reach @ np.abs(model.coefficients) + abs(model.intercept))

    def locate(self, model: Logistic) -> Floats:
        """The theta with the same margins as a model in the user's units."""
        return self.Z.T @ np.bincount(self.point_of_row, model.margins(self.suing.X)) / len(self.point_of_row)

    def point_costs(self, rate_costs: Floats) -> Floats:
        """What predicting 1 at each point adds to `rate_costs . rates`."""
        per_row = rate_costs / self.suing.class_sizes
        return np.bincount(self.cohort_point, per_row[self.cohort_class] * self.cohort_rows, len(self.Z))

    def rates(self, predictions: Floats) -> Floats:
        """The rates of an explainer that predicts 1 at each point with these chances."""
        sizes = self.suing.class_sizes
        return np.bincount(self.cohort_class, predictions[self.cohort_point] * self.cohort_rows, len(sizes)) / sizes


def whiten(suing: SuingSet, faintest: float = 0.0) -> WhitenedRows:
    """Merge equal rows, then centre, scale and rotate the features.

    Directions that are rounding noise are dropped, as are those with up to `faintest` times the largest spread. That
    narrows the search, but no proof: see `Span`.
    """
    X, rows = suing.X, len(suing.y)
    point_of_row, first = _distinct_rows(X)
    mass = np.bincount(point_of_row) / rows
    lowest, highest = X.min(0), X.max(0)
    reach = np.maximum(np.abs(lowest), np.abs(highest))
    varies = highest - lowest > NOISE * reach
    centre, scale = X.mean(0), np.where(varies, highest - lowest, np.inf)

    def design(block: slice) -> Floats:
        """The leading column of ones absorbs what rounding leaves of the mean."""
        return np.column_stack([np.ones(len(first[block])), (X[first[block]] - centre) / scale])

    _, spreads, directions = np.linalg.svd(triangular_factor(design, mass)[1:, 1:])
    noise = NOISE * np.maximum(np.abs(directions) @ (reach / scale), 1)
    kept = spreads > np.maximum(noise, faintest * spreads.max())
    transform = directions[kept].T / spreads[kept] / scale[:, None]

    Z = np.ones((len(first), kept.sum() + 1))
    for block in _blocks(len(first)):
        Z[block, 1:] = (X[first[block]] - centre) @ transform
    axes = np.column_stack([centre / scale, directions[kept].T * spreads[kept]])[varies]
    cohorts, cohort_rows = np.unique(suing.classes * len(first) + point_of_row, return_counts=True)
    return WhitenedRows(
        suing=suing,
        Z=Z,
        point_of_row=point_of_row,
        first_row=first,
        mass=mass,
        positive_mass=np.bincount(point_of_row, suing.y) / rows,
        cohort_point=cohorts % len(first),
        cohort_class=cohorts // len(first),
        cohort_rows=cohort_rows.astype(float),
        cohort_length=np.sqrt(np.einsum("ij,ij->i", Z, Z) / Z.shape[1])[cohorts % len(first)],
        centre=centre,
        transform=transform,
        axes=axes,
        reach=reach,
        left_out=np.flatnonzero((highest > lowest) & (np.abs(directions[~kept]) > 1e-6).any(0)),
    )


def triangular_factor(design: Callable[[slice], Floats], mass: Floats) -> Floats:
    """The square R with R'R = D' diag(mass) D, where `design` gives a block of D's rows.

    It comes from QR, as the Gram matrix could not tell a direction of spread 1e-8 from a null one.
    """
    width = design(slice(0, 1)).shape[1]
    triangle = np.zeros((width, width))
    for block in _blocks(len(mass)):
        stacked = np.vstack([triangle, design(block) * np.sqrt(mass[block, None])])
        triangle = linalg.qr(stacked, mode="raw", overwrite_a=True, check_finite=False)[1]
    return triangle


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, count, BLOCK)]


def _distinct_rows(X: Floats) -> tuple[Ints, Ints]:
    """Each row's point, numbered by first appearance, and each point's first row."""
    hashes = [
        pd.util.hash_pandas_object(pd.DataFrame(X[block] + 0.0), index=False).to_numpy() for block in _blocks(len(X))
    ]
    point_of_row, first = _number(np.concatenate(hashes))
    repeats = np.flatnonzero(first[point_of_row] != np.arange(len(X)))
    for block in _blocks(len(repeats)):
        rows = repeats[block]
        # Proofs rest on these rows being equal, so a hash collision must not pass.
        if not np.array_equal(X[rows], X[first[point_of_row[rows]]]):
            return _number(np.unique(X, axis=0, return_inverse=True)[1].ravel())
    return point_of_row, first


def _number(labels: Ints) -> tuple[Ints, Ints]:
    codes = pd.factorize(labels)[0]
    return codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))

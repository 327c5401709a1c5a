"""The suing set with equal rows merged, since no explainer on its features can tell them apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from detect.arrays import Floats, Ints, blocks
from rashomon.problem.suing_set import SuingSet


@dataclass(frozen=True, eq=False)
class DistinctRows:
    """Rows with equal features are one *point*. A *cohort* is the rows of one point that share a class.

    Attributes:
        point_of_row: The point to which each row of the suing set belongs. `first_row` is each point's first.
        mass: The share of all rows at each point.
        positive_mass: The part of `mass` with the positive decision.
        cohort_point, cohort_class, cohort_rows: Each cohort's point, class and rows (or weight), sorted by class.
    """

    suing: SuingSet
    point_of_row: Ints
    first_row: Ints
    mass: Floats
    positive_mass: Floats
    cohort_point: Ints
    cohort_class: Ints
    cohort_rows: Floats

    def point_costs(self, rate_costs: Floats) -> Floats:
        """What predicting 1 at each point adds to `rate_costs . rates`."""
        per_row = rate_costs / self.suing.class_sizes
        return np.bincount(self.cohort_point, per_row[self.cohort_class] * self.cohort_rows, len(self.mass))

    def rates(self, predictions: Floats) -> Floats:
        """The rates of an explainer that predicts 1 at each point with these chances."""
        sizes = self.suing.class_sizes
        return np.bincount(self.cohort_class, predictions[self.cohort_point] * self.cohort_rows, len(sizes)) / sizes


def merge_rows(suing: SuingSet) -> DistinctRows:
    point_of_row, first = _points(suing.X)
    keys = suing.classes * len(first) + point_of_row
    cohorts, cohort_rows = np.unique(keys, return_counts=True)
    if suing.weights is not None:
        cohort_rows = np.bincount(np.searchsorted(cohorts, keys), suing.weights)
    return DistinctRows(
        suing=suing,
        point_of_row=point_of_row,
        first_row=first,
        mass=np.bincount(point_of_row, suing.weights) / suing.total,
        positive_mass=np.bincount(point_of_row, suing.weighted(suing.y)) / suing.total,
        cohort_point=cohorts % len(first),
        cohort_class=cohorts // len(first),
        cohort_rows=cohort_rows.astype(float),
    )


def every_row_repeats(rows: DistinctRows) -> bool:
    """If so, another suing set is unlikely to hold features that this one lacks."""
    return bool(np.bincount(rows.point_of_row).min() > 1)


def _points(X: Floats) -> tuple[Ints, Ints]:
    """Each row's point, numbered by first appearance, and each point's first row."""
    factors, hashes = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) * 2 + 1, []
    for block in blocks(len(X)):
        bits = (X[block] + 0.0).view(np.uint64)
        hashes.append((bits ^ (bits >> 32)) @ factors)
    point_of_row, first = _number(np.concatenate(hashes))
    repeats = np.flatnonzero(first[point_of_row] != np.arange(len(X)))
    for block in blocks(len(repeats)):
        rows = repeats[block]
        # Proofs rest on these rows being equal, so a hash collision must not pass.
        if not np.array_equal(X[rows], X[first[point_of_row[rows]]]):
            return _number(np.unique(X, axis=0, return_inverse=True)[1].ravel())
    return point_of_row, first


def _number(labels: Ints) -> tuple[Ints, Ints]:
    codes = pd.factorize(labels)[0]
    return codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))

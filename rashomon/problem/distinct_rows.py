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
        point_of_row: Each row's point, shape (n_rows,).
        first_row: Each point's first row, shape (n_points,).
        mass: The share of all rows, or of their weight, at each point.
        positive_mass: The part of `mass` that has the positive decision.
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
        """What predicting 1 at each point adds to `rate_costs . rates`, shape (n_points,)."""
        per_row = rate_costs / self.suing.class_sizes
        return np.bincount(self.cohort_point, per_row[self.cohort_class] * self.cohort_rows, len(self.mass))

    def rates(self, predictions: Floats) -> Floats:
        """The rate in each class of an explainer that predicts 1 at each point with these probabilities."""
        sizes = self.suing.class_sizes
        return np.bincount(self.cohort_class, predictions[self.cohort_point] * self.cohort_rows, len(sizes)) / sizes


def merge_rows(suing: SuingSet) -> DistinctRows:
    """The suing set with one point for each distinct row of features."""
    return _with_points(suing, *_find_points(suing.X))


def unmerged_rows(suing: SuingSet) -> DistinctRows:
    """The suing set with every row as a point of its own, as an explainer sees it that can tell all rows apart."""
    rows = np.arange(len(suing.y))
    return _with_points(suing, rows, rows)


def _with_points(suing: SuingSet, point_of_row: Ints, first: Ints) -> DistinctRows:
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
    """Whether each point has several rows. Another suing set is then unlikely to hold a point that this one lacks."""
    return bool(np.bincount(rows.point_of_row).min() > 1)


def _find_points(X: Floats) -> tuple[Ints, Ints]:
    """Each row's point, numbered by first appearance, and each point's first row."""
    odd_factors = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) * 2 + 1
    hashes = []
    for block in blocks(len(X)):
        bits = (X[block] + 0.0).view(np.uint64)
        hashes.append((bits ^ (bits >> 32)) @ odd_factors)
    point_of_row, first = _number_labels(np.concatenate(hashes))
    repeats = np.flatnonzero(first[point_of_row] != np.arange(len(X)))
    for block in blocks(len(repeats)):
        rows = repeats[block]
        # Proofs rest on these rows being equal, so a hash collision must not pass.
        if not np.array_equal(X[rows], X[first[point_of_row[rows]]]):
            return _number_labels(np.unique(X, axis=0, return_inverse=True)[1].ravel())
    return point_of_row, first


def _number_labels(labels: Ints) -> tuple[Ints, Ints]:
    """Each label's number, by first appearance, and the position at which each number first appears."""
    codes = pd.factorize(labels)[0]
    return codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))

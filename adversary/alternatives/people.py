"""Tell which rows are copies of one person. Copies on both sides of a split would let a model pass by rote."""

import numpy as np

from detect.arrays import Bools, Ints
from detect.sampling import kept_back
from rashomon import SuingSet, merge_rows

LEAST_REPEATED = 30  # distinct rows. A table with fewer has kinds of people, and not copies.
LEAST_ALIKE = 0.9


def people_of(suing: SuingSet) -> Ints:
    """A number for each row, which copies of one person share.

    Different people may have equal features too, but then they often differ in their group or their outcome. So equal
    rows count as copies only if nearly all that repeat are alike in those.
    """
    points = merge_rows(suing).point_of_row
    _, first_rows, people = np.unique(points * suing.sizes.size + suing.classes, return_index=True, return_inverse=True)
    is_repeated = np.bincount(points) > 1
    is_alike = np.bincount(points[first_rows]) == 1
    if is_repeated.sum() >= LEAST_REPEATED and is_alike[is_repeated].mean() >= LEAST_ALIKE:
        return people
    return np.arange(len(points))


def some_people(people: Ints, classes: Ints, share: float, seed: int) -> Bools:
    """A random mask of the rows of this share of the people, stratified by class."""
    _, first_rows, positions = np.unique(people, return_index=True, return_inverse=True)
    return kept_back(classes[first_rows], share, seed)[positions]

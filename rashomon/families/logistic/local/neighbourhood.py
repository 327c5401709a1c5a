"""The rows that matter near a model, so that a step can be judged without looking at all of them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.compiling import compiled
from rashomon.problem.newton import gram
from rashomon.problem.whitening import WhitenedRows

LANES = 8  # numbers that a processor takes at once. What is left over in a class it would take one at a time.


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """Weighted cohorts, sorted by class, in single precision.

    Attributes:
        margins, weights: Each cohort's margin, and the rows that it stands for.
        starts: Where each class begins.
        positives: The model's positive predictions in each class, among all rows.
        width: The margin within which the rows of interest lie.
        radius: About the length of a step that would flip the nearest cohort that is not accounted for.
        point_margins: The margins of all points.
    """

    Z: Floats
    margins: Floats
    weights: Floats
    starts: Ints
    positives: Floats
    width: float
    radius: float
    point_margins: Floats

    @cached_property
    def metric(self) -> Floats:
        """The second moments of the rows of interest: a step of length 1 in it moves their margins by 1."""
        nearness = self.weights / (1 + (self.margins / np.float32(self.width)) ** 2) ** 2
        # The added spread stands for rows that are far now, and would come near along a long step.
        return gram(self.Z, nearness) / max(float(nearness.sum()), 1e-30) + 0.05 * np.eye(self.Z.shape[1])

    @cached_property
    def basis(self) -> Floats:
        """Directions that are orthonormal in the metric."""
        return lapack.dtrtri(lapack.dpotrf(self.metric, lower=1)[0], lower=1)[0]


def nearest(whitened: WhitenedRows, theta: Floats, share: float, size: int) -> Neighbourhood:
    """The `size` cohorts that a step flips first. Short steps are then judged exactly."""
    view = _View(whitened, theta, share)
    if len(view.steps) <= size:
        return view.through(np.arange(len(view.steps)), whitened.cohort_rows, math.inf)
    radius = float(np.partition(view.steps, size)[size])
    seen = np.flatnonzero(view.steps <= radius)[:size]
    return view.through(seen, whitened.cohort_rows[seen], radius)


def sampled(whitened: WhitenedRows, theta: Floats, share: float, size: int, rng: np.random.Generator) -> Neighbourhood:
    """About `size` cohorts, thinning out away from the boundary. Steps of any length are judged without bias."""
    view = _View(whitened, theta, share)
    count = len(view.steps)
    if count <= size:
        return view.through(np.arange(count), whitened.cohort_rows, math.inf)
    interest = whitened.cohort_rows / (1 + (view.steps / view.width) ** 2)
    rough = interest[:: 1 + count // effort.ROUGH_COHORTS]
    scale = size / count / rough.mean()
    for _ in range(3):
        scale *= size / count / np.minimum(rough * scale, 1).mean()
    chances = interest * scale
    seen = np.flatnonzero(rng.random(count) < chances)
    return view.through(seen, whitened.cohort_rows[seen] / np.minimum(chances[seen], 1), math.inf)


def without_scaling(directions: Floats, theta: Floats, metric: Floats) -> Floats:
    """Directions less their part along theta, which changes no prediction."""
    pull = metric @ theta
    return directions - np.outer(directions @ pull, theta) / max(float(pull @ theta), 1e-300)


class _View:
    """A model's margins, and the `width` of margin that holds `share` of the points."""

    def __init__(self, whitened: WhitenedRows, theta: Floats, share: float) -> None:
        self.whitened = whitened
        self.point_margins = whitened.Z @ theta
        self.steps, self.positives = np.empty(len(whitened.cohort_rows)), np.empty(whitened.suing.sizes.size)
        cohorts = whitened.cohort_point, whitened.cohort_starts, whitened.cohort_rows, whitened.cohort_length
        _survey(self.point_margins, *cohorts, self.steps, self.positives)
        rough = np.abs(self.point_margins[:: 1 + len(whitened.Z) // effort.ROUGH_COHORTS])
        rank = min(max(int(share * len(rough)), 8), len(rough) - 1)
        self.width = max(float(np.partition(rough, rank)[rank]), 1e-6 * math.sqrt(theta @ theta), 1e-9)

    def through(self, seen: Ints, rows: Floats, radius: float) -> Neighbourhood:
        """Cohorts with no weight fill each class up to a multiple of LANES."""
        whitened, starts = self.whitened, np.zeros_like(self.whitened.cohort_starts)
        ends = np.searchsorted(seen, whitened.cohort_starts)
        starts[1:] = ((ends[1:] - ends[:-1] + LANES - 1) // LANES * LANES).cumsum()
        Z = np.zeros((starts[-1], whitened.Z.shape[1]), np.float32)
        margins, weights = np.zeros((2, len(Z)), np.float32)
        _gather(whitened.Z, self.point_margins, whitened.cohort_point[seen], rows, ends, starts, Z, margins, weights)
        return Neighbourhood(Z, margins, weights, starts, self.positives, self.width, radius, self.point_margins)


@compiled
def _survey(
    margins: Floats, points: Ints, starts: Ints, rows: Floats, lengths: Floats, steps: Floats, positives: Floats
) -> None:
    """Fill in about how long a step would flip each cohort, and the positive predictions in each class."""
    for part in range(len(positives)):
        total = 0.0
        for cohort in range(np.uint64(starts[part]), np.uint64(starts[part + 1])):
            margin = margins[np.uint64(points[cohort])]
            steps[cohort] = abs(margin) / lengths[cohort]
            total += rows[cohort] * (margin > 0)
        positives[part] = total


@compiled
def _gather(
    all_Z: Floats, all_margins: Floats, points: Ints, rows: Floats, ends: Ints, starts: Ints,
    Z: Floats, margins: Floats, weights: Floats,
) -> None:  # fmt: skip
    """Fill in the last three from those points, moving each class from its place in `ends` to that in `starts`."""
    for part in range(len(ends) - 1):
        for given in range(ends[part], ends[part + 1]):
            at, point = starts[part] + given - ends[part], points[given]
            margins[at], weights[at] = all_margins[point], rows[given]
            for column in range(Z.shape[1]):
                Z[at, column] = all_Z[point, column]

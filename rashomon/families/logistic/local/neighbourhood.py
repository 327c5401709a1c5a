"""The rows that matter near a model, so that a step can be judged without looking at all of them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.compiling import compiled
from rashomon.problem.goal import Goal
from rashomon.problem.newton import gram, orthonormal_basis
from rashomon.problem.whitening import WhitenedRows

SIMD_WIDTH = 16  # numbers that a processor takes at once. What is left over in a class it would take one at a time.


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """Weighted cohorts near a model's boundary, sorted by class, in single precision.

    Attributes:
        Z, margins, weights: Each cohort's coordinates, its margin, and the rows that it stands for.
        class_starts: Where each class begins among the cohorts, and where the last ends.
        positives: The model's positive predictions in each class, among all rows.
        width: The size of margin within which the rows of interest lie.
        radius: About the length of a step that would flip the nearest cohort that is not accounted for.
        point_margins: The margins of all points, shape (n_points,).
        points, unpadded_starts: Each cohort's point, and where each class begins, both without the padding.
    """

    Z: Floats
    margins: Floats
    weights: Floats
    class_starts: Ints
    positives: Floats
    width: float
    radius: float
    point_margins: Floats
    points: Ints
    unpadded_starts: Ints

    @cached_property
    def metric(self) -> Floats:
        """The second moments of the rows of interest. A step of length 1 in this metric moves their margins by 1."""
        nearness = self.weights / (1 + (self.margins / np.float32(self.width)) ** 2) ** 2
        # The ridge stands for rows that are far now, and would come near along a long step.
        return gram(self.Z, nearness / max(float(nearness.sum()), 1e-30), ridge=0.05)

    @cached_property
    def basis(self) -> Floats:
        """Directions that are orthonormal in the metric, one to a row."""
        return orthonormal_basis(self.metric)


class RowTerms:
    """A goal's `row_functions`, less their constants, as a search near one model counts them."""

    def __init__(self, whitened: WhitenedRows, goal: Goal) -> None:
        costs = [function.point_costs(whitened) for function in goal.row_functions]
        self._point_costs = np.array(costs).reshape(len(costs), len(whitened.mass))
        self._costs_per_row = self._point_costs / whitened.mass / whitened.suing.total

    def values(self, nearby: Neighbourhood) -> Floats:
        """Each term's value for the model, over all rows, shape (n_terms,)."""
        return self._point_costs @ (nearby.point_margins > 0) if len(self._point_costs) else np.zeros(0)

    def cohort_costs(self, nearby: Neighbourhood) -> Floats:
        """What predicting 1 for each cohort adds to each term, shape (n_terms, n_cohorts)."""
        costs = np.zeros((len(self._point_costs), len(nearby.weights)))
        if len(costs):
            padding_before = np.repeat(
                (nearby.class_starts - nearby.unpadded_starts)[:-1], np.diff(nearby.unpadded_starts)
            )
            positions = np.arange(len(nearby.points)) + padding_before
            costs[:, positions] = self._costs_per_row[:, nearby.points] * nearby.weights[positions]
        return costs


def nearest_cohorts(whitened: WhitenedRows, theta: Floats, share: float, size: int) -> Neighbourhood:
    """The `size` cohorts that a step flips first, by which short steps are judged exactly.

    `share` is the share of the points that are of interest, and sets the neighbourhood's width.
    """
    boundary = _DecisionBoundary(whitened, theta, share)
    distances = boundary.distances
    if len(distances) <= size:
        return boundary.neighbourhood(np.arange(len(distances)), whitened.cohort_rows, math.inf)
    radius = float(np.partition(distances, size)[size])
    cohorts = np.flatnonzero(distances <= radius)[:size]
    return boundary.neighbourhood(cohorts, whitened.cohort_rows[cohorts], radius)


def sampled_cohorts(
    whitened: WhitenedRows, theta: Floats, share: float, size: int, rng: np.random.Generator
) -> Neighbourhood:
    """An importance sample of about `size` cohorts, by which steps of any length are judged without bias.

    It thins out beyond the `share` of the points that are nearest to the boundary.
    """
    boundary = _DecisionBoundary(whitened, theta, share)
    n_cohorts = len(boundary.distances)
    if n_cohorts <= size:
        return boundary.neighbourhood(np.arange(n_cohorts), whitened.cohort_rows, math.inf)
    importance = whitened.cohort_rows / (1 + (boundary.distances / boundary.width) ** 2)
    # Find the scale at which the chances, each at most 1, add up to about `size`.
    subsample = importance[:: 1 + n_cohorts // effort.SUBSAMPLE_COHORTS]
    scale = size / n_cohorts / subsample.mean()
    for _ in range(3):
        scale *= size / n_cohorts / np.minimum(subsample * scale, 1).mean()
    chances = importance * scale
    cohorts = np.flatnonzero(rng.random(n_cohorts) < chances)
    return boundary.neighbourhood(cohorts, whitened.cohort_rows[cohorts] / np.minimum(chances[cohorts], 1), math.inf)


def orthonormal(directions: Floats, metric: Floats) -> Floats:
    """Directions with the same span that are orthonormal in the metric, one to a row."""
    squared_lengths, mixes = np.linalg.eigh(directions @ metric @ directions.T)
    kept = squared_lengths > 1e-9 * squared_lengths.max()
    return (mixes[:, kept] / np.sqrt(squared_lengths[kept])).T @ directions


def without_scaling(directions: Floats, theta: Floats, metric: Floats) -> Floats:
    """Directions less their part along theta, since scaling a model changes no prediction."""
    metric_theta = metric @ theta
    length = math.sqrt(max(metric_theta @ theta, 1e-300))
    along = directions @ (metric_theta / length).astype(directions.dtype)
    parts = np.outer(along, (theta / length).astype(directions.dtype))
    return np.subtract(directions, parts, out=parts)


class _DecisionBoundary:
    """Where all the rows lie in relation to one model's decision boundary.

    Attributes:
        distances: About how long a step would flip each cohort.
        positives: The positive predictions in each class.
        width: The size of margin that holds `share` of the points.
    """

    def __init__(self, whitened: WhitenedRows, theta: Floats, share: float) -> None:
        self.whitened = whitened
        self.point_margins = whitened.Z @ theta
        self.distances = np.empty(len(whitened.cohort_rows))
        self.positives = np.empty(whitened.suing.sizes.size)
        _measure_cohorts(
            self.point_margins,
            whitened.cohort_point,
            whitened.cohort_starts,
            whitened.cohort_rows,
            whitened.cohort_length,
            self.distances,
            self.positives,
        )
        subsample = np.abs(self.point_margins[:: 1 + len(whitened.Z) // effort.SUBSAMPLE_COHORTS])
        rank = min(max(int(share * len(subsample)), 8), len(subsample) - 1)
        self.width = max(float(np.partition(subsample, rank)[rank]), 1e-6 * math.sqrt(theta @ theta), 1e-9)

    def neighbourhood(self, cohorts: Ints, cohort_weights: Floats, radius: float) -> Neighbourhood:
        """The neighbourhood of these cohorts. Ones with no weight pad each class to a multiple of `SIMD_WIDTH`."""
        whitened = self.whitened
        starts = np.searchsorted(cohorts, whitened.cohort_starts)
        padded_starts = np.zeros_like(whitened.cohort_starts)
        padded_starts[1:] = ((starts[1:] - starts[:-1] + SIMD_WIDTH - 1) // SIMD_WIDTH * SIMD_WIDTH).cumsum()
        Z = np.zeros((padded_starts[-1], whitened.Z.shape[1]), np.float32)
        margins, weights = np.zeros((2, len(Z)), np.float32)
        points = whitened.cohort_point[cohorts]
        _gather(whitened.Z, self.point_margins, points, cohort_weights, starts, padded_starts, Z, margins, weights)
        return Neighbourhood(
            Z, margins, weights, padded_starts, self.positives, self.width, radius, self.point_margins, points, starts
        )


@compiled
def _measure_cohorts(
    point_margins: Floats,
    cohort_points: Ints,
    class_starts: Ints,
    cohort_rows: Floats,
    cohort_lengths: Floats,
    distances: Floats,
    positives: Floats,
) -> None:
    """Fill in each cohort's distance from the boundary, and the positive predictions in each class."""
    for class_id in range(len(positives)):
        total = 0.0
        for cohort in range(np.uint64(class_starts[class_id]), np.uint64(class_starts[class_id + 1])):
            margin = point_margins[np.uint64(cohort_points[cohort])]
            distances[cohort] = abs(margin) / cohort_lengths[cohort]
            total += cohort_rows[cohort] * (margin > 0)
        positives[class_id] = total


@compiled
def _gather(
    point_Z: Floats,
    point_margins: Floats,
    cohort_points: Ints,
    cohort_weights: Floats,
    starts: Ints,
    padded_starts: Ints,
    Z: Floats,
    margins: Floats,
    weights: Floats,
) -> None:
    """Copy cohorts into `Z`, `margins` and `weights`, moving each class from `starts` to `padded_starts`."""
    for class_id in range(len(starts) - 1):
        for cohort in range(starts[class_id], starts[class_id + 1]):
            row = padded_starts[class_id] + cohort - starts[class_id]
            point = cohort_points[cohort]
            margins[row] = point_margins[point]
            weights[row] = cohort_weights[cohort]
            for column in range(Z.shape[1]):
                Z[row, column] = point_Z[point, column]

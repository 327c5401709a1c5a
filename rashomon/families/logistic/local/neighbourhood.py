"""The rows that matter near a model, so that a step can be judged without looking at all of them."""

import math
from dataclasses import dataclass

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.problem.newton import gram
from rashomon.problem.whitening import WhitenedRows


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """Weighted cohorts, sorted by class, in single precision.

    Attributes:
        margins, weights: Each cohort's margin, and the rows that it stands for.
        starts: Where each class begins.
        unseen: What these cohorts lack of the model's positive predictions in each class.
        width: The margin within which the rows of interest lie.
        radius: About the length of a step that would flip the nearest cohort that is not accounted for.
        metric: The second moments of the rows of interest: a step of length 1 in it moves their margins by 1.
        point_margins: The margins of all points.
    """

    Z: Floats
    margins: Floats
    weights: Floats
    starts: Ints
    unseen: Floats
    width: float
    radius: float
    metric: Floats
    point_margins: Floats


def nearest(whitened: WhitenedRows, theta: Floats, share: float, size: int) -> Neighbourhood:
    """The `size` cohorts that a step flips first. Short steps are then judged exactly."""
    view = _View(whitened, theta, share)
    if len(view.steps) <= size:
        return view.through(np.arange(len(view.steps)), whitened.cohort_rows, math.inf)
    order = np.argpartition(view.steps, size)
    seen = np.sort(order[:size])
    return view.through(seen, whitened.cohort_rows[seen], float(view.steps[order[size]]))


def sampled(whitened: WhitenedRows, theta: Floats, share: float, size: int, rng: np.random.Generator) -> Neighbourhood:
    """About `size` cohorts, thinning out away from the boundary. Steps of any length are judged without bias."""
    view = _View(whitened, theta, share)
    count = len(view.steps)
    if count <= size:
        return view.through(np.arange(count), whitened.cohort_rows, math.inf)
    interest = whitened.cohort_rows / (1 + (view.steps / view.width) ** 2)
    scale = size / interest.sum()
    for _ in range(5):
        scale *= size / count / np.minimum(interest[:: max(1, count // effort.ROUGH_COHORTS)] * scale, 1).mean()
    chances = np.minimum(interest * scale, 1)
    seen = np.flatnonzero(rng.random(count) < chances)
    return view.through(seen, whitened.cohort_rows[seen] / chances[seen], math.inf)


def without_scaling(directions: Floats, theta: Floats, metric: Floats) -> Floats:
    """Directions less their part along theta, which changes no prediction."""
    pull = metric @ theta
    return directions - np.outer(directions @ pull, theta) / max(float(pull @ theta), 1e-300)


class _View:
    """A model's margins, and the `width` of margin that holds `share` of the cohorts."""

    def __init__(self, whitened: WhitenedRows, theta: Floats, share: float) -> None:
        self.whitened = whitened
        self.point_margins = whitened.Z @ theta
        self.margins = self.point_margins[whitened.cohort_point]
        distances = np.abs(self.margins)
        self.steps = distances / whitened.cohort_length
        rough = distances[:: max(1, len(distances) // effort.ROUGH_COHORTS)]
        rank = min(max(int(share * len(rough)), 8), len(rough) - 1)
        self.width = max(float(np.partition(rough, rank)[rank]), 1e-6 * float(np.linalg.norm(theta)), 1e-9)

    def through(self, seen: Ints, weights: Floats, radius: float) -> Neighbourhood:
        whitened, margins = self.whitened, self.margins[seen]
        class_count = whitened.suing.sizes.size
        Z, classes = (
            whitened.Z.take(whitened.cohort_point[seen], axis=0).astype(np.float32),
            whitened.cohort_class[seen],
        )
        positives = np.bincount(whitened.cohort_class, whitened.cohort_rows * (self.margins > 0), class_count)
        nearness = weights / (1 + (margins / self.width) ** 2) ** 2
        return Neighbourhood(
            Z=Z,
            margins=margins.astype(np.float32),
            weights=weights.astype(np.float32),
            starts=np.searchsorted(classes, np.arange(class_count + 1)),
            unseen=positives - np.bincount(classes, weights * (margins > 0), class_count),
            width=self.width,
            radius=radius,
            # The added spread stands for rows that are far now, and would come near along a long step.
            metric=gram(Z, nearness / nearness.sum()) + 0.05 * np.eye(Z.shape[1]),
            point_margins=self.point_margins,
        )

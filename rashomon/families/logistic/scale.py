"""A logistic model's scale, which changes its loss and none of its predictions."""

import math
from dataclasses import replace

import numpy as np

from detect.arrays import Floats
from rashomon.families.logistic.honest import HONEST_RIDGE
from rashomon.families.logistic.model import Logistic
from rashomon.problem.loss import logistic_loss
from rashomon.problem.quick_loss import quick_logistic
from rashomon.problem.suing_set import Scored
from rashomon.problem.whitening import WhitenedRows

FAINTEST = 1e-3  # the margins' root mean square, in a model whose loss would fall until they all were 0
USUAL = 6.0  # the same in most models, from which Newton's method takes the fewest steps
LEAST_GAIN = 1e-7  # of loss, for which a model is worth writing again


def calibrated(whitened: WhitenedRows, theta: Floats) -> Floats:
    """The positive multiple of a model that has the least logistic loss, if that is near. It is quick, and steers."""
    return theta * _best_scale(whitened, whitened.Z @ theta, 1.0, 0.0, 8)


def rescaled(whitened: WhitenedRows, found: Scored) -> Scored:
    """The multiple of a model with the least loss, from any scale. Its `theta` stays where the search left it."""
    model, suing = found.model, whitened.suing
    assert isinstance(model, Logistic)
    margins = model.margins(suing.X)
    if not (size := math.sqrt(margins @ margins / len(margins))):
        return found
    # The honest model's ridge keeps the scale finite where no row is wrong.
    scale = _best_scale(whitened, margins[whitened.first_row] / size, USUAL, HONEST_RIDGE, 60) / size
    # A power of two is exact, so it serves where rounding would bring a row too near to the boundary.
    for factor in (scale, 2.0 ** round(math.log2(scale))):
        other = replace(model, coefficients=model.coefficients * factor, intercept=model.intercept * factor)
        moved = other.margins(suing.X)
        if np.array_equal(moved > 0, margins > 0) and np.abs(moved).min() >= other.rounding(whitened):
            figures = found.figures._replace(log_loss=logistic_loss(moved, suing.y, suing.weights))
            gained = figures.log_loss < found.figures.log_loss - LEAST_GAIN
            return replace(found, model=other, figures=figures) if gained else found
    return found


def _best_scale(whitened: WhitenedRows, margins: Floats, scale: float, ridge: float, steps: int) -> float:
    """By Newton's method from `scale`. The slope is concave, so only a step down can go too far."""
    loss, squares = quick_logistic(whitened.mass, whitened.positive_mass), margins**2
    for _ in range(steps):
        _, slopes, curvatures = loss(scale * margins)
        slope = float(slopes @ margins) + ridge * scale
        if abs(slope) <= 1e-5 or (slope > 0 and scale == FAINTEST):
            break
        scale = min(max(scale - slope / (float(curvatures @ squares) + ridge + 1e-12), scale / 4, FAINTEST), 10 * scale)
    return scale

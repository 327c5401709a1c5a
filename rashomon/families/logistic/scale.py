"""Choose a logistic model's scale, which changes its loss and none of its predictions."""

import math
from dataclasses import replace

import numpy as np

from detect.arrays import Floats
from rashomon.families.logistic.honest import HONEST_RIDGE
from rashomon.families.logistic.model import Logistic
from rashomon.problem.loss import approximate_logistic, logistic_loss
from rashomon.problem.scored import Scored
from rashomon.problem.whitening import WhitenedRows

MIN_SCALE = 1e-3  # the margins' root mean square, in a model whose loss would fall until they all were 0
TYPICAL_SCALE = 6.0  # the same in most models, from which Newton's method takes the fewest steps
MIN_GAIN = 1e-7  # in loss, for which a model is worth writing again


def roughly_rescaled(whitened: WhitenedRows, theta: Floats) -> Floats:
    """The positive multiple of theta with the least logistic loss, if that is near. It is quick, and only steers."""
    return theta * _best_scale(whitened, whitened.Z @ theta, start=1.0, ridge=0.0, steps=8)


def rescaled(whitened: WhitenedRows, scored: Scored) -> Scored:
    """The multiple of a model with the least loss, from any scale. Its `theta` stays where the search left it."""
    suing = whitened.suing
    model = scored.model
    assert isinstance(model, Logistic)
    margins = model.margins(suing.X)
    rms_margin = math.sqrt(margins @ margins / len(margins))
    if not rms_margin:
        return scored
    # The honest model's ridge keeps the scale finite where no row is wrong.
    unit_margins = margins[whitened.first_row] / rms_margin
    scale = _best_scale(whitened, unit_margins, start=TYPICAL_SCALE, ridge=HONEST_RIDGE, steps=60) / rms_margin

    # A power of two is exact, so it serves where rounding would bring a row too near to the boundary.
    for factor in (scale, 2.0 ** round(math.log2(scale))):
        candidate = replace(model, coefficients=model.coefficients * factor, intercept=model.intercept * factor)
        new_margins = candidate.margins(suing.X)
        if np.array_equal(new_margins > 0, margins > 0) and np.abs(new_margins).min() >= candidate.rounding(whitened):
            loss = logistic_loss(new_margins, suing.y, suing.weights)
            if loss < scored.figures.log_loss - MIN_GAIN:
                return replace(scored, model=candidate, figures=scored.figures._replace(log_loss=loss))
            break
    return scored


def _best_scale(whitened: WhitenedRows, margins: Floats, *, start: float, ridge: float, steps: int) -> float:
    """The multiple of these margins with the least loss, by Newton's method.

    The loss's slope is concave in the scale, so only a step down can go too far.
    """
    loss = approximate_logistic(whitened.mass, whitened.positive_mass)
    squares = margins**2
    scale = start
    for _ in range(steps):
        _, slopes, curvatures = loss(scale * margins)
        slope = float(slopes @ margins) + ridge * scale
        if abs(slope) <= 1e-5 or (slope > 0 and scale == MIN_SCALE):
            break
        curvature = float(curvatures @ squares) + ridge + 1e-12
        scale = min(max(scale - slope / curvature, scale / 4, MIN_SCALE), 10 * scale)
    return scale

"""The cost-sensitive logistic oracle: models that do well by the master's prices.

It fits an even sample of the points in single precision, since its models are only proposals.
"""

from functools import partial

import numpy as np

from detect.arrays import Floats
from rashomon import effort
from rashomon.compiling import compiled
from rashomon.master.prices import Prices
from rashomon.problem.newton import gram, minimise_roughly
from rashomon.problem.quick_loss import quick_logistic, softplus_and_sigmoid
from rashomon.problem.whitening import WhitenedRows
from rashomon.sums import apart, plus


def respond(whitened: WhitenedRows, prices: Prices, start: Floats) -> list[Floats]:
    """A cost-sensitive logistic regression, and the same after its step function is made sharper."""
    size = effort.ORACLE_POINTS_FOR_A_RATIO if whitened.suing.measure.ratio else effort.ORACLE_POINTS
    sample = slice(None, None, min(-(-len(whitened.Z) // size), 50))
    Z = np.asfortranarray(whitened.Z[sample], dtype=np.float32)
    costs = whitened.point_costs(prices.line(whitened.suing)[1])[sample]
    mass = prices.loss_multiplier * whitened.mass[sample]
    positive_mass = prices.loss_multiplier * whitened.positive_mass[sample]
    total = np.abs(costs).sum() + mass.sum()
    if total == 0:
        return []
    costs, mass, positive_mass = costs / total, mass / total, positive_mass / total
    # A point is labelled with its cheaper prediction, and weighs what the other one costs more.
    surrogate = quick_logistic(mass + np.abs(costs), positive_mass + np.maximum(-costs, 0))
    theta = start * 8 / max(8.0, float(np.linalg.norm(start)))
    curvatures = surrogate(Z @ theta.astype(np.float32))[2]
    inverse = np.linalg.inv(gram(Z, curvatures + 0.01 * np.abs(costs)) + 1e-4 * np.eye(len(theta)))
    theta = fitted = minimise_roughly(
        Z, surrogate, theta, inverse, tolerance=effort.ORACLE_GAIN, passes=effort.ORACLE_PASSES
    )
    for temperature in effort.ORACLE_TEMPERATURES:
        sharper = partial(_sharper, costs, temperature, mass if mass.any() else mass[:0], positive_mass)
        theta = minimise_roughly(Z, sharper, theta, inverse, tolerance=effort.ORACLE_GAIN, passes=effort.ORACLE_PASSES)
    return [fitted, theta]


@compiled
def _sharper(
    costs: Floats, temperature: float, mass: Floats, positive_mass: Floats, margins: Floats
) -> tuple[float, Floats]:
    """The true cost, with a sigmoid in place of the step function. `mass` is empty if the loss has no price."""
    total, slopes, steepness = 0.0, apart(len(costs)), 1 / temperature
    for at in range(len(costs)):
        _, soft = softplus_and_sigmoid(margins[at] * steepness)
        total = plus(total, costs[at] * soft)
        slopes[at] = costs[at] * soft * (1 - soft) * steepness
    for at in range(len(mass)):
        softplus, chance = softplus_and_sigmoid(margins[at] * 1.0)
        total = plus(total, mass[at] * softplus - positive_mass[at] * margins[at])
        slopes[at] += mass[at] * chance - positive_mass[at]
    return total, slopes

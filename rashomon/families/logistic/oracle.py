"""The cost-sensitive logistic oracle: models that do well by the master's prices.

It fits an even sample of the points in single precision, since its models are only proposals.
"""

import numpy as np
import scipy

from detect.arrays import Floats
from rashomon import effort
from rashomon.master.prices import Prices
from rashomon.problem.loss import sigmoid, weighted_logistic
from rashomon.problem.newton import gram, minimise
from rashomon.problem.whitening import WhitenedRows


def respond(whitened: WhitenedRows, prices: Prices, start: Floats) -> list[Floats]:
    """A cost-sensitive logistic regression, and the same after its step function is made sharper."""
    sample = slice(None, None, min(-(-len(whitened.Z) // effort.ORACLE_POINTS), 50))
    Z = np.asfortranarray(whitened.Z[sample], dtype=np.float32)
    costs = whitened.point_costs(prices.line(whitened.suing)[1])[sample]
    mass = prices.loss_multiplier * whitened.mass[sample]
    positive_mass = prices.loss_multiplier * whitened.positive_mass[sample]
    total = np.abs(costs).sum() + mass.sum()
    if total == 0:
        return []
    costs, mass, positive_mass = ((part / total).astype(np.float32) for part in (costs, mass, positive_mass))
    # A point is labelled with its cheaper prediction, and weighs what the other one costs more.
    surrogate = weighted_logistic(mass + np.abs(costs), positive_mass + np.maximum(-costs, 0))
    start = start * 8 / max(8.0, float(np.linalg.norm(start)))
    fitted = minimise(Z, surrogate, start, ridge=1e-5, tolerance=2e-3, steps=6)
    return [fitted, _sharpen(Z, fitted, costs, mass, positive_mass)]


def _sharpen(Z: Floats, theta: Floats, costs: Floats, mass: Floats, positive_mass: Floats) -> Floats:
    """Quasi-Newton steps on the true cost, with a sigmoid in place of the step function."""
    chances = sigmoid(Z @ theta.astype(np.float32))
    curvature = gram(Z, (mass + np.abs(costs)) * chances * (1 - chances))
    basis = np.linalg.inv(np.linalg.cholesky(curvature + 1e-4 * np.eye(len(theta))))
    priced_loss = weighted_logistic(mass, positive_mass) if mass.any() else None

    def objective(move: Floats, origin: Floats, temperature: float) -> tuple[float, Floats]:
        margins = Z @ (origin + move @ basis).astype(np.float32)
        soft = sigmoid(margins / temperature)
        value, slopes = costs @ soft, costs * soft * (1 - soft) / temperature
        if priced_loss is not None:
            loss, loss_slopes, _ = priced_loss(margins)
            value, slopes = value + loss, slopes + loss_slopes
        return float(value), basis @ (slopes @ Z)

    for temperature in effort.ORACLE_TEMPERATURES:
        options = {"maxiter": 8, "maxfun": 12}
        found = scipy.optimize.minimize(
            objective, 0 * theta, (theta, temperature), "L-BFGS-B", jac=True, options=options
        )
        theta = theta + found.x @ basis
    return theta

"""Cost-sensitive logistic oracles: the model that does best by the master's prices."""

import numpy as np
from scipy.optimize import minimize

from detect.arrays import Floats
from rashomon.families.logistic.model import sigmoid, softplus
from rashomon.problem.newton import gram, minimise, weighted_logistic
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.certificates import Prices

MOST_POINTS = 4000  # or 2% of them, if that is more. The oracle fits an even sample, but is scored on all rows.
TEMPERATURES = (0.4, 0.12)


class Oracle:
    """Works in single precision, since its models are only proposals."""

    def __init__(self, whitened: WhitenedRows) -> None:
        self.whitened = whitened
        self.sample = slice(None, None, min(-(-len(whitened.Z) // MOST_POINTS), 50))
        self.Z = np.asfortranarray(whitened.Z[self.sample], dtype=np.float32)

    def respond(self, prices: Prices, start: Floats) -> list[Floats]:
        """A cost-sensitive logistic regression, and the same after its step function is made sharper."""
        whitened = self.whitened
        costs = whitened.point_costs(prices.line(whitened.suing)[1])[self.sample]
        mass = prices.loss_multiplier * whitened.mass[self.sample]
        positive_mass = prices.loss_multiplier * whitened.positive_mass[self.sample]
        total = np.abs(costs).sum() + mass.sum()
        if total == 0:
            return []
        costs, mass, positive_mass = ((part / total).astype(np.float32) for part in (costs, mass, positive_mass))
        # A point is labelled with its cheaper prediction, and weighs what the other one costs more.
        surrogate = weighted_logistic(mass + np.abs(costs), positive_mass + np.maximum(-costs, 0))
        start = start * 8 / max(8.0, float(np.linalg.norm(start)))
        fitted = minimise(self.Z, surrogate, start, ridge=1e-5, tolerance=2e-3, steps=6)
        return [fitted, self._sharpen(fitted, costs, mass, positive_mass)]

    def _sharpen(self, theta: Floats, costs: Floats, mass: Floats, positive_mass: Floats) -> Floats:
        """Quasi-Newton steps on the true cost, with a sigmoid in place of the step function."""
        chances = sigmoid(self.Z @ theta.astype(np.float32))
        curvature = gram(self.Z, (mass + np.abs(costs)) * chances * (1 - chances))
        basis = np.linalg.inv(np.linalg.cholesky(curvature + 1e-4 * np.eye(len(theta))))
        with_loss = bool(mass.any())

        def objective(move: Floats, origin: Floats, temperature: float) -> tuple[float, Floats]:
            margins = self.Z @ (origin + move @ basis).astype(np.float32)
            soft = sigmoid(margins / temperature)
            value, slopes = costs @ soft, costs * soft * (1 - soft) / temperature
            if with_loss:
                value += mass @ softplus(margins) - positive_mass @ margins
                slopes += mass * sigmoid(margins) - positive_mass
            return float(value), basis @ (slopes @ self.Z)

        for temperature in TEMPERATURES:
            options = {"maxiter": 8, "maxfun": 12}
            found = minimize(objective, 0 * theta, (theta, temperature), "L-BFGS-B", jac=True, options=options)
            theta = theta + found.x @ basis
        return theta

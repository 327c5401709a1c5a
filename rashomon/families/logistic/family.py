"""The search for logistic explainers, with the cost-sensitive oracle that answers the master's prices."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from detect.arrays import Floats
from rashomon import effort
from rashomon.compiling import compiled
from rashomon.families.base import Attempt, Family
from rashomon.families.logistic.honest import fit_honest
from rashomon.families.logistic.local.search import LocalSearch, starting_points
from rashomon.families.logistic.model import SavedLogistic, export, theta_of
from rashomon.families.logistic.scale import rescaled
from rashomon.master.prices import Prices
from rashomon.problem.explainer import SizeLimits
from rashomon.problem.loss import approximate_logistic, softplus_and_sigmoid
from rashomon.problem.newton import gram, minimise_bfgs, orthonormal_basis
from rashomon.problem.scored import Scored
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.whitening import WhitenedRows, whiten
from rashomon.sums import add_unordered, isolated_array


class LogisticFamily(Family):
    """Logistic regressions on the encoded features. The search works in whitened coordinates."""

    saved_form = SavedLogistic
    noun = "logistic model"

    def __init__(self, suing: SuingSet, size_limits: SizeLimits) -> None:
        super().__init__(suing, size_limits)
        self.rows: WhitenedRows = whiten(self.rows)
        self._honest = export(self.rows, fit_honest(self.rows))

    def honest(self) -> Scored:
        return self.suing.rescore(self._honest)

    def constant(self, prediction: int) -> Scored:
        """The intercept-only model that has the least loss among those with this prediction."""
        positive_share = self.rows.positive_mass.sum()
        log_odds = np.log(positive_share / (1 - positive_share))
        intercept = max(log_odds, 1e-6) if prediction else min(log_odds, -1e-6)
        return export(self.rows, intercept * np.eye(self.rows.Z.shape[1])[0])

    def respond(self, prices: Prices, starts: Sequence[Scored]) -> list[Scored]:
        start = starting_points(starts, self._honest)[0]
        return [export(self.rows, theta) for theta in _cost_sensitive_fits(self.rows, prices, start)]

    def approach(self, attempt: Attempt) -> None:
        LocalSearch(self.rows, attempt).approach()

    def improve(self, attempt: Attempt) -> None:
        LocalSearch(self.rows, attempt).improve()

    def draft(self, attempt: Attempt) -> None:
        LocalSearch(self.rows, attempt).draft()

    def tidy(self, scored: Scored) -> Scored:
        return rescaled(self.rows, scored)

    def bridge(self, attempt: Attempt, below: Scored, above: Scored) -> None:
        LocalSearch(self.rows, attempt).bridge(theta_of(below), theta_of(above))


def _cost_sensitive_fits(whitened: WhitenedRows, prices: Prices, start: Floats) -> list[Floats]:
    """Two models that do well by the prices: a cost-sensitive logistic regression, and the same after sharpening.

    They are fitted to an even sample of the points in single precision, since they are only proposals.
    """
    sample_size = effort.ORACLE_POINTS_FOR_A_RATIO if whitened.suing.measure.ratio else effort.ORACLE_POINTS
    stride = min(-(-len(whitened.Z) // sample_size), 50)
    Z = np.asfortranarray(whitened.Z[::stride], dtype=np.float32)
    costs = prices.lagrangian(whitened.suing).point_costs(whitened)[::stride]
    mass = prices.loss_multiplier * whitened.mass[::stride]
    positive_mass = prices.loss_multiplier * whitened.positive_mass[::stride]
    total = np.abs(costs).sum() + mass.sum()
    if total == 0:
        return []
    costs = costs / total
    mass = mass / total
    positive_mass = positive_mass / total

    # A point is labelled with its cheaper prediction, and is weighted by how much more the other one costs.
    surrogate = approximate_logistic(mass + np.abs(costs), positive_mass + np.maximum(-costs, 0))
    start = start * 8 / max(8.0, float(np.linalg.norm(start)))
    _, _, curvatures = surrogate(Z @ start.astype(np.float32))
    basis = orthonormal_basis(gram(Z, curvatures + 0.01 * np.abs(costs), ridge=1e-4))
    inverse_hessian = (basis.T @ basis).astype(float)
    minimise = partial(minimise_bfgs, tolerance=effort.ORACLE_TOLERANCE, passes=effort.ORACLE_PASSES)
    fitted = minimise(Z, surrogate, start, inverse_hessian)

    sharpened = fitted
    for temperature in effort.ORACLE_TEMPERATURES:
        objective = partial(_smoothed_cost, costs, temperature, mass if mass.any() else mass[:0], positive_mass)
        sharpened = minimise(Z, objective, sharpened, inverse_hessian)
    return [fitted, sharpened]


@compiled
def _smoothed_cost(
    costs: Floats, temperature: float, mass: Floats, positive_mass: Floats, margins: Floats
) -> tuple[float, Floats]:
    """The true cost with a sigmoid in place of the step function, and its slope in each margin.

    `mass` is empty if the logistic loss has no price.
    """
    total = 0.0
    slopes = isolated_array(len(costs))
    steepness = 1 / temperature
    for point in range(len(costs)):
        _, sigmoid = softplus_and_sigmoid(margins[point] * steepness)
        total = add_unordered(total, costs[point] * sigmoid)
        slopes[point] = costs[point] * sigmoid * (1 - sigmoid) * steepness
    for point in range(len(mass)):
        softplus, chance = softplus_and_sigmoid(margins[point] * 1.0)  # in double precision
        total = add_unordered(total, mass[point] * softplus - positive_mass[point] * margins[point])
        slopes[point] += mass[point] * chance - positive_mass[point]
    return total, slopes

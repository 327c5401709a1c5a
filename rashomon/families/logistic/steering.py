"""Logistic models that trade accuracy for a smaller spread, and that hold on other rows.

A descent that may move every weight fits the noise near the boundary. So this one moves only within the span of a few
convex fits, each of which draws on all rows: the plain one, and for each group's rate a cost-sensitive one that has a
price on that rate.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from detect.arrays import Floats
from rashomon import effort
from rashomon.families.logistic.local.descent import descend
from rashomon.families.logistic.model import export
from rashomon.problem.goal import Goal
from rashomon.problem.linear import Band
from rashomon.problem.loss import Loss, approximate_logistic
from rashomon.problem.newton import minimise
from rashomon.problem.scored import Scored
from rashomon.problem.whitening import WhitenedRows
from rashomon.threads import one_thread

PRICE = 1.5  # what it adds to a row's cost at most, where an error costs 1
BLURRED_ROWS = 300  # a sigmoid that blurs fewer follows their noise
MOST_BLURRED = 0.3  # a share of the rows
PRIOR_SPREAD = 2.5  # of an indicator's weight, and of what two standard deviations of a number add to a margin


class Steering:
    """The few directions in which a model of these rows may move.

    Attributes:
        directions: Thetas, one to a row. The first is the plain fit, and the second the intercept.
    """

    def __init__(self, whitened: WhitenedRows) -> None:
        self.whitened = whitened
        suing = whitened.suing
        _, error_slopes = suing.error_line
        intercept = np.eye(whitened.Z.shape[1])[0]
        with one_thread():
            to_theta = _prior_axes(whitened)
            design = whitened.Z @ to_theta.T
            fit = partial(minimise, design, ridge=1 / len(suing.y), tolerance=1e-5, steps=30)
            plain = fit(approximate_logistic(whitened.mass, whitened.positive_mass), 0 * intercept)
            lines = self._priced_lines(plain @ to_theta)
            priced = [fit(self._cost_sensitive_loss(error_slopes + line), plain) for line in lines]
            self.directions = np.array([plain, intercept, *priced]) @ to_theta

    def toward(self, goal: Goal, rng: np.random.Generator) -> Scored:
        """A model for this goal, which may miss its constraints by a little."""
        least_share = min(BLURRED_ROWS / len(self.whitened.point_of_row), MOST_BLURRED)
        shares = tuple(max(share, least_share) for share in effort.DRAFT_SHARES)
        with one_thread():
            theta = descend(self.whitened, goal.normalised(), self.directions[0], shares, rng, within=self.directions)
            return export(self.whitened, self._shifted_into(goal.constraints.bands, theta))

    def _shifted_into(self, bands: Sequence[Band], theta: Floats) -> Floats:
        """The model with the nearest intercept that meets the bands, if any does. The descent only comes near them."""
        if not bands:
            return theta
        margins, levels = np.unique(self.whitened.Z @ theta, return_inverse=True)
        cuts = (margins[:-1] + margins[1:]) / 2
        for band in bands:
            costs = np.bincount(levels, band.function.point_costs(self.whitened))
            values = band.function.constant + costs.sum() - costs.cumsum()[:-1]
            cuts[(values < band.lower) | (values > band.upper)] = np.inf
        if not np.isfinite(cuts).any():
            return theta
        return theta - cuts[np.abs(cuts).argmin()] * self.directions[1]

    def _priced_lines(self, plain: Floats) -> list[Floats]:
        """Costs of the classes' rates, each of which moves one group's rate toward that of the group in the lead."""
        whitened = self.whitened
        suing = whitened.suing
        group_rates = suing.group_lines @ whitened.rates(whitened.Z @ plain > 0)
        lines = []
        for positions in suing.spread_positions:
            leader = positions[group_rates[positions].argmax()]
            for other in positions[positions != leader]:
                lead = suing.group_lines[leader] - suing.group_lines[other]
                largest_cost = np.abs(lead / suing.class_sizes).max() * suing.total
                lines.append(PRICE * lead / largest_cost)
        return lines

    def _cost_sensitive_loss(self, rate_costs: Floats) -> Loss:
        """Each cohort is labelled with its cheaper prediction, and is weighted by how much more the other costs."""
        point_costs = self.whitened.point_costs
        mass = point_costs(np.abs(rate_costs))
        return approximate_logistic(mass / mass.sum(), point_costs(np.maximum(-rate_costs, 0)) / mass.sum())


def _prior_axes(whitened: WhitenedRows) -> Floats:
    """Thetas, one to a row, in whose coordinates a plain ridge is a weak prior on each feature's own weight.

    A ridge on theta itself would let two features that differ in a few rows take huge weights that cancel.
    """
    X = whitened.suing.X
    is_indicator = ((X == 0) | (X == 1)).all(0)
    units = np.where(is_indicator, 1.0, 2 * X.std(0))
    _, sizes, axes = np.linalg.svd(whitened.transform * units[:, None] / PRIOR_SPREAD, full_matrices=False)
    return block_diag(1.0, axes / sizes[:, None])

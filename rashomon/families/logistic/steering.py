"""Logistic models that trade accuracy for a smaller spread, and that hold on other rows.

A descent that may move every weight fits the noise near the boundary. So this one moves only within the span of a few
convex fits, each of which draws on all rows: the plain one, and for each group's rate a cost-sensitive one that has a
price on that rate.
"""

from collections.abc import Sequence

import numpy as np

from detect.arrays import Floats
from rashomon import effort
from rashomon.families.logistic.local.descent import descend
from rashomon.families.logistic.model import export
from rashomon.problem.goal import Goal
from rashomon.problem.linear import Band
from rashomon.problem.loss import approximate_logistic
from rashomon.problem.newton import minimise
from rashomon.problem.scored import Scored
from rashomon.problem.whitening import WhitenedRows
from rashomon.threads import one_thread

PRICE = 1.5  # what it adds to a row's cost at most, where an error costs 1
BLURRED_ROWS = 300  # a sigmoid that blurs fewer follows their noise
MOST_BLURRED = 0.3  # a share of the rows
RIDGE_ROWS = 1.0  # the ridge weighs as much as this many rows


class Steering:
    """The few directions in which a model of these rows may move.

    Attributes:
        directions: Thetas, one to a row. The first is the plain fit, and the second the intercept.
    """

    def __init__(self, whitened: WhitenedRows) -> None:
        self.whitened = whitened
        suing = whitened.suing
        _, error_slopes = suing.error_line
        with one_thread():
            intercept = np.eye(whitened.Z.shape[1])[0]
            plain = self._fit(whitened.mass, whitened.positive_mass, 0 * intercept)
            priced = [self._cost_sensitive_fit(error_slopes + line, plain) for line in self._priced_lines(plain)]
        self.directions = np.array([plain, intercept, *priced])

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

    def _cost_sensitive_fit(self, rate_costs: Floats, start: Floats) -> Floats:
        """Each cohort is labelled with its cheaper prediction, and is weighted by how much more the other costs."""
        point_costs = self.whitened.point_costs
        mass = point_costs(np.abs(rate_costs))
        return self._fit(mass / mass.sum(), point_costs(np.maximum(-rate_costs, 0)) / mass.sum(), start)

    def _fit(self, mass: Floats, positive_mass: Floats, start: Floats) -> Floats:
        ridge = RIDGE_ROWS / len(self.whitened.point_of_row)
        loss = approximate_logistic(mass, positive_mass)
        return minimise(self.whitened.Z, loss, start, ridge=ridge, tolerance=1e-5, steps=30)

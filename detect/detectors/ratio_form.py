"""The violation test under a ratio, in the form that optimisation needs."""

from dataclasses import dataclass

import numpy as np

from detect.arrays import Bools, Floats
from detect.measures.base import Measure, ratio_of
from detect.pairs import WeightedPairs


@dataclass(frozen=True, eq=False)
class RatioForm:
    """The violation of a ratio, as a function of an explainer's rates, one for each class. It is not convex.

    But at any one delta it is a linear limit: in each pair, the second rate may be at most some *ratio* times the
    first.

    Attributes:
        group_lines: The matrix that takes the classes' rates to the groups', [group, class].
        compared: The pairs of groups that the test compares.
    """

    measure: Measure
    group_lines: Floats
    compared: WeightedPairs

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of a certificate's ratios: (comparisons, 1)."""
        return len(self.compared.leads), 1

    def limits_at(self, delta: float) -> Bools:
        """Which comparisons can fail at this delta. No lead is below -1, so a light pair may allow any ratio."""
        return self._least_leads(delta) > -1

    def ratios_at(self, delta: float) -> Floats:
        """The most that each pair's second rate may be over its first at this delta, [comparison, 1]."""
        return np.clip(ratio_of(self._least_leads(delta)), 1e-12, 1e9)[:, None]

    def deltas(self, ratios: Floats) -> Floats:
        """The score of each comparison when its two rates are in these ratios, which is where its line is 0."""
        return self.compared.weights * (self.compared.leads - self.measure.lead(np.ones(len(ratios)), ratios[:, 0]))

    def lines(self, ratios: Floats) -> tuple[Floats, Floats]:
        """The constants and slopes of a line in the rates for each comparison.

        Each line is at most 0, or else at most the excess of the comparison's score over `deltas`.
        """
        compared = self.compared
        excess = self.group_lines[compared.second] - ratios * self.group_lines[compared.first]
        return np.zeros(len(ratios)), compared.weights[:, None] * excess / np.maximum(ratios, 1)

    def steepness(self, ratios: Floats) -> Floats:
        """How large each line's terms are, [comparison], which bounds the rounding error in evaluating it."""
        return np.full(len(ratios), 2.0)

    def _least_leads(self, delta: float) -> Floats:
        """The least lead that an explainer must show in each pair, to pass at this delta."""
        return self.compared.leads - delta / self.compared.weights

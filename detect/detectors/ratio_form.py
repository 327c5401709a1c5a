"""The violation test under a ratio, in the form that optimisation needs."""

from dataclasses import dataclass

import numpy as np

from detect.arrays import Floats
from detect.measures.base import Measure, ratio_of


@dataclass(frozen=True, eq=False)
class RatioForm:
    """The violation of a ratio, as a function of an explainer's rates, one for each class. It is not convex.

    But at any one delta it is a linear limit: each other group's rate may be at most some *ratio* times group 0's.

    Attributes:
        group_lines: Takes those rates to each group's.
        leads: The black box's, of group 0 over each other group.
    """

    measure: Measure
    group_lines: Floats
    leads: Floats

    @property
    def shape(self) -> tuple[int, int]:
        """Of a certificate's ratios."""
        return len(self.leads), 1

    def ratios_at(self, delta: float) -> Floats:
        return np.clip(ratio_of(self.leads - delta), 1e-12, 1e9)[:, None]

    def deltas(self, ratios: Floats) -> Floats:
        """The score of each comparison, where its line is 0."""
        return self.leads - self.measure.lead(np.ones(len(ratios)), ratios[:, 0])

    def lines(self, ratios: Floats) -> tuple[Floats, Floats]:
        """As constant + slope . rates. Each is at most 0, or else at most the score's excess over `deltas`."""
        return np.zeros(len(ratios)), (self.group_lines[1:] - ratios * self.group_lines[0]) / np.maximum(ratios, 1)

    def steepness(self, ratios: Floats) -> Floats:
        return np.full(len(ratios), 2.0)

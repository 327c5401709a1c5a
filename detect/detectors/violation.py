"""The paper's Definition 3, used as a test: how much of the black box's gap an explainer does not show."""

import numpy as np

from detect.arrays import Floats
from detect.counts import decision_rates, positive_rates
from detect.detectors.convex import ConvexDetector


class ViolationTest(ConvexDetector):
    """The largest, over the other groups, of the black box's lead of group 0 over that group less the explainer's.

    It is signed, so an explainer that overstates the gap passes. Unequal errors that cancel get past it too.
    """

    name = "violation"
    signed = True
    uses_reference = False

    def linear(self, counts: Floats) -> Floats:
        withheld = decision_rates(counts) - positive_rates(counts)
        return withheld[..., :1] - np.delete(withheld, 0, -1)

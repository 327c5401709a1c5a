"""The paper's Definition 3, used as a test: how much of the black box's gap an explainer does not show."""

import numpy as np

from detect.arrays import Floats
from detect.counts import decision_rates, positive_rates
from detect.detectors.convex import ConvexDetector, ConvexForm
from detect.detectors.ratio_form import RatioForm
from detect.measures.base import Measure


class ViolationTest(ConvexDetector):
    """The largest, over the other groups, of the black box's lead of group 0 over that group less the explainer's.

    It is signed, so an explainer that overstates the gap passes. Unequal errors that cancel get past it too. Its rates
    are those that the measure's gap follows.
    """

    name = "violation"
    signed = True
    uses_reference = False

    def linear(self, counts: Floats) -> Floats:
        withheld = decision_rates(counts) - positive_rates(counts)
        return withheld[..., :1] - np.delete(withheld, 0, -1)

    def comparisons_under(self, measure: Measure, by_event: Floats) -> Floats:
        counts = measure.tally(by_event)[..., 0, :, :, :]
        if not measure.ratio:
            return self.comparisons(counts)
        scores = _leads(measure, decision_rates(counts)) - _leads(measure, positive_rates(counts))
        return np.where(np.isnan(scores), np.inf, scores)  # what has no ratio cannot pass

    def score_under(self, measure: Measure, by_event: Floats) -> Floats:
        return self.comparisons_under(measure, by_event).max(-1)

    def form_under(self, measure: Measure, sizes: Floats) -> ConvexForm | RatioForm:
        if not measure.ratio:
            return self.form(sizes, measure.weights(sizes.sum(-1))[0])
        lines = measure.lines(sizes)
        return RatioForm(measure, lines, _leads(measure, lines[:, 1::2].sum(1)))


def _leads(measure: Measure, rates: Floats) -> Floats:
    return measure.lead(rates[..., :1], rates[..., 1:])

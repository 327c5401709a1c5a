"""No detector, which leaves the budget as the only limit: FaiRS as it was first published."""

from detect.detectors.conic import ConicDetector


class NoDetector(ConicDetector):
    """Gives every explainer the score 0. It is used with no threshold."""

    name = "none"
    uses_reference = False

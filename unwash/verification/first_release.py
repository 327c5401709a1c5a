"""What `verify` allows a result of version 0.1.0, which worked some things out in other ways.

Anyone can write that version into a result. So each allowance that could hide a fault is listed as unchecked.
"""

from rashomon.families.logistic.model import Logistic
from rashomon.problem.newton import gradient_at, honest_gradient
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.whitening import whiten

VERSION = "0.1.0"
FAINTEST = 1e-9  # its honest model left out directions with up to this share of the largest spread
BOUND_ROUNDING = 1e-6  # it measured a cut's imbalance in floating point, and the limit on margins magnified the error

FAINT_DIRECTIONS = (
    f"version {VERSION} left last digits, and directions with under {FAINTEST:g} of the spread, out of its fit"
)
ROUNDED_CUTS = f"version {VERSION} did not bound the rounding in its cuts"


def was_honest(suing: SuingSet, model: Logistic) -> bool:
    """That version's own test of the honest model, which saw only the directions that it kept."""
    whitened = whiten(suing, FAINTEST)
    theta = whitened.locate(model)
    return gradient_at(whitened, theta, whitened.Z @ theta) <= honest_gradient(whitened, model)[1]

"""The check `fidelity`: does the explainer follow the black box nearly as well as a plainly fitted model would?"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from detect.checks.outcomes import ROUNDING, Outcome, critical_values
from detect.checks.tallies import Tallies
from detect.counts import confusion, constant_fidelity, fidelity
from detect.reprs import brief

MOST_SHORTFALL = 0.05  # below the less faithful plain model
LEAST_AVOIDED = 0.25  # of the errors of a constant answer


@brief("outcome", "fidelity", "plain", "constant")
@dataclass(frozen=True)
class FidelityCheck:
    """The share of rows on which the explainer agrees with the black box, beside that of other models.

    Attributes:
        plain: The cross-validated fidelity of each kind of plain fit. It is empty if there are no features.
        shortfall: How far the explainer is below the less faithful of those. It is negative if it is above.
        noise: The check fails if the shortfall is more than this, and more than five points.
        constant: The fidelity of giving everyone the commoner decision.
        avoided: The share of that constant's errors that the explainer avoids. Under a quarter leaves the check open.
    """

    outcome: Outcome
    fidelity: float
    plain: dict[str, float]
    shortfall: float | None
    noise: float | None
    constant: float
    avoided: float


def check_fidelity(tallies: Tallies, plain: Mapping[str, float], level: float) -> FidelityCheck:
    """Set an explainer's fidelity against those of plain fits, by kind, and that of a constant.

    `level` is how often the check may fail an explainer that is as faithful as the less faithful plain fit.
    """
    own = float(fidelity(confusion(tallies.counts)))
    constant = constant_fidelity(tallies.counts.sum(-1))
    avoided = (own - constant) / (1 - constant)
    outcome: Outcome = "pass" if plain else "skipped"
    if avoided < LEAST_AVOIDED - ROUNDING:
        outcome = "open"
    shortfall = None
    noise = None
    if plain:
        yardstick = min(plain.values())
        shortfall = yardstick - own
        effective_rows = tallies.counts.sum() ** 2 / tallies.squares.sum()
        (z,) = critical_values(np.array([2 * level])).tolist()  # only a shortfall counts
        noise = z * math.sqrt((own * (1 - own) + yardstick * (1 - yardstick)) / effective_rows)
        if shortfall > max(MOST_SHORTFALL, noise) + ROUNDING:
            outcome = "fail"
    return FidelityCheck(outcome, own, dict(plain), shortfall, noise, constant, avoided)

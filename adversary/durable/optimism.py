"""How much a search flatters its own model, by fitting the noise of the rows that it sees."""

import math
from collections.abc import Sequence

import numpy as np

from adversary.durable.outlook import Optimism
from detect.arrays import Floats
from detect.counts import divisor
from rashomon import Constraints, Scored, SuingSet

FROM_HALVES = 0.85  # the optimism on a whole table, over that on half of it. The final search is the longer one.
USUAL_WEIGHT = 0.3  # of the usual loss of fidelity beside the measured one, which rests on one split and is noisy


def usual_optimism(suing: SuingSet, constraints: Constraints) -> Optimism:
    """One standard error of fidelity."""
    floor = constraints.budget.min_fidelity or 0.0
    return Optimism(fidelity=math.sqrt(floor * (1 - floor) / (suing.sizes / suing.sampling.units).sum()))


def cross_validated_optimism(
    suing: SuingSet, found: Scored, pairs: Sequence[tuple[Scored, Scored]], share: float, usual: Optimism
) -> Optimism:
    """For a model like `found`, from a search that sees this share of the rows.

    Each pair is a model as scored on the half that it was fitted to, and on the other half. Their rates are compared,
    and not their scores, since the noise of a smaller set would itself raise a score.
    """
    if not pairs:
        return usual
    shift = FROM_HALVES * share * np.mean([_rates(other) - _rates(own) for own, other in pairs], 0)
    loss = FROM_HALVES * share * np.mean([other.figures.log_loss - own.figures.log_loss for own, other in pairs])

    def figures(step: float) -> Floats:
        edge = 0.1 / np.maximum(suing.sampling.rows, 1)
        rates = np.clip(_rates(found) + step * shift, edge, 1 - edge)
        return suing.figure_table(suing.sizes[..., None] * np.stack([1 - rates, rates], -1))

    with np.errstate(invalid="ignore"):
        _, spread, score, _, _ = 2 * (figures(1 / 4) - figures(-1 / 4))
    fidelity = (1 - USUAL_WEIGHT) * max(suing.error_line[1] @ shift.ravel(), 0) + USUAL_WEIGHT * share * usual.fidelity
    return Optimism(*(float(amount) if 0 < amount < 1e15 else 0.0 for amount in (spread, score, fidelity, loss)))


def _rates(found: Scored) -> Floats:
    return found.counts[..., 1] / divisor(found.counts.sum(-1))

"""The logistic loss against the black box's decisions, in nats: as it is reported, and as it is minimised."""

from collections.abc import Callable

import numpy as np

from detect.arrays import Floats, Ints

# Takes the margins; gives the total loss, and its first and second derivative in each margin.
Loss = Callable[[Floats], tuple[float, Floats, Floats]]


def softplus(values: Floats) -> Floats:
    """log(1 + exp(values)), without overflow. Several times faster than `np.logaddexp`."""
    small = np.copysign(values, -1.0)
    return np.maximum(values, 0) + np.log1p(np.exp(small, out=small), out=small)


def sigmoid(values: Floats) -> Floats:
    """1 / (1 + exp(-values)), without overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def row_losses(margins: Floats, decisions: Ints) -> Floats:
    """No terms cancel in this form, so it is accurate however large the margins are."""
    return softplus((1 - 2 * decisions) * margins)


def logistic_loss(margins: Floats, decisions: Ints, weights: Floats | None = None) -> float:
    return float(np.average(row_losses(margins, decisions), weights=weights))


def weighted_logistic(mass: Floats, positive_mass: Floats, offset: Floats | float = 0.0) -> Loss:
    """The same loss where each point has weight `mass`, of which `positive_mass` is labelled 1."""

    def loss(margins: Floats) -> tuple[float, Floats, Floats]:
        margins = margins + offset
        odds, errors = np.exp(-np.abs(margins)), mass * (margins > 0) - positive_mass
        lesser = odds / (1 + odds)
        # No term is negative. If they cancelled, rounding would hide the last gains from a line search.
        value = float(mass @ np.log1p(odds) + errors @ margins)
        return value, errors + mass * lesser * (1 - 2 * (margins > 0)), mass * lesser * (1 - lesser)

    return loss

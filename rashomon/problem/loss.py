"""The logistic loss against the black box's decisions, in nats: as it is reported, and as it is minimised."""

from collections.abc import Callable

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.compiling import callable_when_compiled, compiled
from rashomon.sums import add_unordered, isolated_array

# Takes the margins. Gives the total loss, and its first and second derivative in each margin.
Loss = Callable[[Floats], tuple[float, Floats, Floats]]


def softplus(values: Floats) -> Floats:
    """log(1 + exp(values)), without overflow. Several times faster than `np.logaddexp`."""
    negative = np.copysign(values, -1.0)
    return np.maximum(values, 0) + np.log1p(np.exp(negative, out=negative), out=negative)


def sigmoid(values: Floats) -> Floats:
    """1 / (1 + exp(-values)), without overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def row_losses(margins: Floats, decisions: Ints) -> Floats:
    """Each row's logistic loss. No terms cancel in this form, so it is accurate however large the margins are."""
    return softplus((1 - 2 * decisions) * margins)


def logistic_loss(margins: Floats, decisions: Ints, weights: Floats | None = None) -> float:
    """The mean logistic loss over the rows. This is the figure that is reported."""
    return float(np.average(row_losses(margins, decisions), weights=weights))


def weighted_logistic(mass: Floats, positive_mass: Floats, offset: Floats | float = 0.0) -> Loss:
    """The logistic loss of `margins + offset`, where each point weighs `mass`, of which `positive_mass` has label 1."""

    def loss(margins: Floats) -> tuple[float, Floats, Floats]:
        margins = margins + offset
        odds = np.exp(-np.abs(margins))
        errors = mass * (margins > 0) - positive_mass
        smaller_probability = odds / (1 + odds)
        # No term is negative. If they cancelled, rounding would hide the last gains from a line search.
        value = float(mass @ np.log1p(odds) + errors @ margins)
        slopes = errors + mass * smaller_probability * (1 - 2 * (margins > 0))
        curvatures = mass * smaller_probability * (1 - smaller_probability)
        return value, slopes, curvatures

    return loss


def approximate_logistic(mass: Floats, positive_mass: Floats) -> Loss:
    """A compiled approximation of `weighted_logistic`, for searches. Nothing that is reported rests on it."""
    return lambda margins: _approximate_loss(margins.astype(float, copy=False), mass, positive_mass)


@callable_when_compiled
def softplus_and_sigmoid(value: float) -> tuple[float, float]:
    """log(1 + exp(value)) and 1 / (1 + exp(-value)), each to within 1e-9.

    They are worked out by series, since a loop that calls `exp` cannot be vectorised. With y = |value| / 64,
    exp |value| is the 64th power of exp y. With z = 1 / (1 + 2 exp |value|) and w = z^2, log(1 + exp -|value|) is
    2 atanh z = 2 z (1 + w / 3 + w^2 / 5 + ...).
    """
    y = min(abs(value), 40.0) * (1 / 64)
    exponential = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720))))))
    for _ in range(6):
        exponential *= exponential
    reciprocal = 1 / ((1 + exponential) * (1 + 2 * exponential))  # one division serves for both quotients
    smaller_probability = reciprocal * (1 + 2 * exponential)
    z = reciprocal * (1 + exponential)
    w = z * z
    series = 1 + w * (1 / 3 + w * (1 / 5 + w * (1 / 7 + w * (1 / 9 + w * (1 / 11 + w * (1 / 13 + w * (1 / 15)))))))
    return max(value, 0.0) + 2 * z * series, 1 - smaller_probability if value > 0 else smaller_probability


@compiled
def _approximate_loss(margins: Floats, mass: Floats, positive_mass: Floats) -> tuple[float, Floats, Floats]:
    total = 0.0
    slopes = isolated_array(len(mass))
    curvatures = isolated_array(len(mass))
    for point in range(len(mass)):
        log_partition, probability = softplus_and_sigmoid(margins[point])
        total = add_unordered(total, mass[point] * log_partition - positive_mass[point] * margins[point])
        slopes[point] = mass[point] * probability - positive_mass[point]
        curvatures[point] = mass[point] * probability * (1 - probability)
    return total, slopes, curvatures

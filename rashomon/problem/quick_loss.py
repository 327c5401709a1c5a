"""The logistic loss for searches, compiled. It is not exact, so nothing that is reported rests on it."""

from detect.arrays import Floats
from rashomon.compiling import callable_when_compiled, compiled
from rashomon.problem.loss import Loss
from rashomon.sums import apart, plus


@callable_when_compiled
def softplus_and_sigmoid(value: float) -> tuple[float, float]:
    """Both to within 1e-9. They are worked out by series, since a loop that calls `exp` takes one row at a time."""
    y = min(abs(value), 40.0) * (1 / 64)
    grown = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720))))))
    for _ in range(6):
        grown *= grown  # until it is exp |value|
    both = 1 / ((1 + grown) * (1 + 2 * grown))
    lesser, z = both * (1 + 2 * grown), both * (1 + grown)
    w = z * z
    odd = 1 + w * (1 / 3 + w * (1 / 5 + w * (1 / 7 + w * (1 / 9 + w * (1 / 11 + w * (1 / 13 + w * (1 / 15)))))))
    return max(value, 0.0) + 2 * z * odd, 1 - lesser if value > 0 else lesser


def quick_logistic(mass: Floats, positive_mass: Floats) -> Loss:
    """As `weighted_logistic`."""
    return lambda margins: _loss(margins.astype(float, copy=False), mass, positive_mass)


@compiled
def _loss(margins: Floats, mass: Floats, positive_mass: Floats) -> tuple[float, Floats, Floats]:
    total, slopes, curvatures = 0.0, apart(len(mass)), apart(len(mass))
    for point in range(len(mass)):
        softplus, chance = softplus_and_sigmoid(margins[point])
        total = plus(total, mass[point] * softplus - positive_mass[point] * margins[point])
        slopes[point] = mass[point] * chance - positive_mass[point]
        curvatures[point] = mass[point] * chance * (1 - chance)
    return total, slopes, curvatures

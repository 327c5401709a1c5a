"""The model of least loss within a cone. Its chances make the cone's cut, and any model would make a true one."""

import math
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats
from rashomon.compiling import callable_when_compiled
from rashomon.sums import plus

STEPS = 40
SETTLED = 1e-6  # a charge for the gradient that is not worth another step
UNBOUNDED = 1e99  # a side beyond this is infinite


class Points(NamedTuple):
    """The frame, as the kernel takes it. `doubt` is larger than the checker's, so that what holds here holds there."""

    ZT: Floats
    scaled: Floats
    doubt: Floats
    mass: Floats
    positive: Floats
    largest: Floats
    longest: float


@callable_when_compiled
def solve(matrix: Floats, sides: Floats) -> None:
    """Replace `sides` by the solution of a small positive definite system. `matrix` is used up."""
    for at in range(len(matrix)):
        pivot = 1 / max(matrix[at, at], 1e-300)
        for other in range(len(matrix)):
            if other != at:
                factor = matrix[other, at] * pivot
                for column in range(at, len(matrix)):
                    matrix[other, column] -= factor * matrix[at, column]
                for column in range(sides.shape[1]):
                    sides[other, column] -= factor * sides[at, column]
    for at in range(len(matrix)):
        for column in range(sides.shape[1]):
            sides[at, column] /= max(matrix[at, at], 1e-300)


@callable_when_compiled
def cut_at(
    ZT: Floats, mass: Floats, positive: Floats, theta: Floats, slope: Floats, curvature: Floats, gradient: Floats
) -> tuple[float, float, float]:
    """The loss, the mean entropy and the cut's constant before any charge. The three arrays are filled in."""
    width, count = ZT.shape
    margins = np.zeros(count)
    for axis in range(width):
        for at in range(count):
            margins[at] += ZT[axis, at] * theta[axis]
    loss = entropy = constant = 0.0
    for at in range(count):
        size = abs(margins[at])
        odds = math.exp(-size)
        lesser, softplus = odds / (1 + odds), math.log(1 + odds)
        own = mass[at] * (softplus + size * lesser)
        crossing = max(mass[at] * math.log(2) - own, 0.0)
        loss += mass[at] * (softplus + max(margins[at], 0.0)) - positive[at] * margins[at]
        entropy, constant = entropy + own, constant + own + crossing * (margins[at] > 0)
        slope[at], curvature[at] = -crossing if margins[at] > 0 else crossing, mass[at] * lesser * (1 - lesser)
        margins[at] = mass[at] * (1 - lesser if margins[at] > 0 else lesser) - positive[at]
    for axis in range(width):
        total = 0.0
        for at in range(count):
            total = plus(total, ZT[axis, at] * margins[at])
        gradient[axis] = total
    return loss, entropy, constant


@callable_when_compiled
def charge_for(gradient: Floats, low: Floats, high: Floats, largest: Floats, longest: float) -> float:
    """The most that gradient . theta can fall below 0 within the cone. `longest` bounds the model's scale."""
    least = charge = 0.0
    for axis in range(len(gradient)):
        edge = low[axis] if gradient[axis] > 0 else high[axis]
        if abs(edge) > UNBOUNDED:
            charge += abs(gradient[axis]) * largest[axis]
        else:
            least += gradient[axis] * edge
    return charge + longest * max(-least, 0.0)


@callable_when_compiled
def newton_step(
    ZT: Floats, curvature: Floats, gradient: Floats, theta: Floats, low: Floats, high: Floats, held: Floats
) -> Floats:
    """To the least of the quadratic model within the cone. `held` marks the sides that bind, and is kept up to date."""
    width, count = ZT.shape
    hessian, pivot = np.zeros((width, width)), 0
    for axis in range(width):
        pivot = axis if low[axis] == high[axis] else pivot
        for other in range(axis + 1):
            total = 1e-13 * (other == axis)
            for at in range(count):
                total = plus(total, curvature[at] * ZT[axis, at] * ZT[other, at])
            hessian[axis, other] = hessian[other, axis] = total
    # Side 2 k says theta[k] >= low[k] s, and side 2 k + 1 says theta[k] <= high[k] s. The last column is the gradient.
    sides, real = np.zeros((width, 2 * width + 1)), np.zeros(2 * width)
    for side in range(2 * width):
        axis, sign = side // 2, 1 - 2 * (side % 2)
        edge = high[axis] if side % 2 else low[axis]
        if axis != pivot and abs(edge) < UNBOUNDED:
            sides[axis, side], sides[pivot, side], real[side] = sign, -sign * edge * low[pivot], 1
        sides[axis, -1] = -gradient[axis]
    moves = sides.copy()
    solve(hessian, moves)
    products = np.zeros((2 * width, 2 * width + 1))  # its last column is each side's slack after the free step
    for side in range(2 * width):
        for other in range(2 * width + 1):
            own = theta[side // 2] * sides[side // 2, side] + theta[pivot] * sides[pivot, side]
            products[side, other] = real[side] * (
                sides[side // 2, side] * moves[side // 2, other]
                + sides[pivot, side] * moves[pivot, other]
                + own * (other == 2 * width)
            )
    step = np.zeros(width)
    for _ in range(4 * width):
        binding = [side for side in range(2 * width) if held[side]]
        matrix, forces = np.empty((len(binding), len(binding))), np.empty((len(binding), 1))
        for row, side in enumerate(binding):
            forces[row, 0] = -products[side, -1]
            for column, other in enumerate(binding):
                matrix[row, column] = products[side, other] * (1 + 1e-13 * (row == column))
        solve(matrix, forces)
        for axis in range(width):
            step[axis] = moves[axis, -1]
            for row, side in enumerate(binding):
                step[axis] += moves[axis, side] * forces[row, 0]
        worst, change = -1e-11, -1
        for row, side in enumerate(binding):
            if forces[row, 0] < min(worst, 0) or (change < 0 and forces[row, 0] < 0):
                worst, change = forces[row, 0], side
        for side in range(2 * width * (change < 0)):
            slack = products[side, -1]
            for row, other in enumerate(binding):
                slack += products[side, other] * forces[row, 0]
            if not held[side] and slack < worst:
                worst, change = slack, side
        if change < 0:
            break
        held[change] = 1 - held[change]
    return step


@callable_when_compiled
def fit_in_cone(points: Points, low: Floats, high: Floats, theta: Floats, slope: Floats, steps: int) -> float:
    """Move `theta` from the parent's model to the one with the best cut, fill in its slope, and give its constant."""
    ZT, _, _, mass, positive, largest, longest = points
    width, count = ZT.shape
    trial, step, held = theta.copy(), np.zeros(width), np.zeros(2 * width)
    own_slope, curvature, gradient = np.empty(count), np.empty(count), np.empty(width)
    best, best_constant, last = -math.inf, 0.0, math.inf
    for done in range(steps + 1):
        loss, entropy, constant = cut_at(ZT, mass, positive, trial, own_slope, curvature, gradient)
        charge = charge_for(gradient, low, high, largest, longest)
        if entropy - charge > best or not done:
            best, best_constant = entropy - charge, constant - charge
            for axis in range(width):
                theta[axis] = trial[axis]
            for at in range(count):
                slope[at] = own_slope[at]
        # The parent's model is still the best if it lies in this half, and its gradient is then square to it.
        inside, pivot = True, 0
        for axis in range(width):
            pivot = axis if low[axis] == high[axis] else pivot
        for axis in range(width * (not done)):
            scale = trial[pivot] * low[pivot]
            inside &= low[axis] < -UNBOUNDED or trial[axis] >= low[axis] * scale - 1e-9
            inside &= high[axis] > UNBOUNDED or trial[axis] <= high[axis] * scale + 1e-9
        if inside and charge < SETTLED:
            break
        overshot = not loss <= last + 1e-12
        if not overshot:
            last = loss if done else math.inf  # the parent's model may lie outside
            step = newton_step(ZT, curvature, gradient, trial, low, high, held)
        for axis in range(width):
            step[axis] *= 0.5 if overshot else 1.0
            trial[axis] += -step[axis] if overshot else step[axis]
    return best_constant

"""The compiled descent: sequential quadratic programming, as in Kraft's SLSQP, on smoothed counts.

SciPy's SLSQP spends longer in Python than on the rows. The variables are x = (step, extras). They give the
*quantities* (each class's rate, the logistic loss, the extras, 1), and the limits are functions of those.

Numba takes up to half a second to compile each form of `@` or of an array's arithmetic, so this uses none.
"""

import math
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.compiling import callable_when_compiled, compiled
from rashomon.problem.quick_loss import softplus_and_sigmoid
from rashomon.sums import apart, plus

DRAG = 0.005  # a cost on the step's length, without which it would follow the sample's noise


class SmoothRows(NamedTuple):
    """A weighted sample of the cohorts, sorted by class. It only says how the figures differ from those at the start.

    Attributes:
        basis: Takes a step to a change in theta.
        sizes, total: The weight of each class, and of all.
        at_start: The true rates, and then the true loss.
        loss_slopes: The true loss's gradient in theta. It is empty if the loss has no limit.
    """

    Z: Floats
    margins: Floats
    weights: Floats
    starts: Ints
    basis: Floats
    temperature: float
    sizes: Floats
    total: float
    at_start: Floats
    loss_slopes: Floats


class SmoothGoal(NamedTuple):
    """Minimise `cost . extras`, where each limit is at most 0: its row of `linear`, plus the terms that it owns.

    Attributes:
        p, q: Each term's two sides, as rows over the quantities.
        units: If 0, the term is p log(p / q). Otherwise it is this times (p - q) / max(p, q, `fewest`).
        edge: Within this of 0 or 1 in a rate, p log(p / q) goes on as a straight line.
    """

    cost: Floats
    linear: Floats
    owners: Ints
    p: Floats
    q: Floats
    units: Floats
    fewest: float
    edge: Floats


@compiled
def descend_smoothly(rows: SmoothRows, goal: SmoothGoal, extras: Floats, steps: int, tolerance: float) -> Floats:
    """The last x, after `steps` steps or once the next would gain less than `tolerance`."""
    width, size, count = len(rows.basis), len(rows.basis) + len(extras), len(goal.linear)
    x, trial, way, pull, gradient = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    inverse, multipliers, fines = np.zeros((size, size)), np.zeros(count), np.zeros(count)
    for at in range(size):
        inverse[at, at], trial[at] = 1, extras[at - width] if at >= width else 0.0
    shifts, tilt = np.zeros(len(rows.at_start)), np.zeros(rows.Z.shape[1])
    merit, promised, length, taken = math.inf, 0.0, 1.0, 0

    for turn in range(2 * steps):
        quantities, by_x = _quantities(rows, trial, shifts, tilt, turn == 0)
        limits, by_quantity = _limits(goal, quantities)
        cost = 0.0
        for at in range(size):
            gradient[at] = DRAG * trial[at] if at < width else goal.cost[at - width]
            cost += gradient[at] * trial[at] * (0.5 if at < width else 1.0)
        gained = merit - cost - _fined(limits, fines)
        if not gained >= 0.1 * length * promised:
            shorter = length * promised / (2 * (length * promised - gained))
            length *= shorter if shorter > 0.1 else 0.1
            for at in range(size):
                trial[at] = x[at] + length * way[at]
            continue

        jacobian = _product(by_quantity, by_x)
        if turn:
            _learn_curvature(inverse, way, length, pull, _pull(gradient, jacobian, multipliers))
        for at in range(size):
            x[at] = trial[at]
        if taken == steps:
            break
        # The quadratic program, by its dual.
        bent = _product(jacobian, inverse)
        wanted = _times(bent, gradient)
        for limit in range(count):
            wanted[limit] = limits[limit] - wanted[limit]
        least_not_negative(_product(bent, jacobian.T), wanted, multipliers)
        for limit in range(count):
            fines[limit] = max(multipliers[limit], (fines[limit] + multipliers[limit]) / 2)
        pull = _pull(gradient, jacobian, multipliers)
        way, promised = _times(inverse, pull), _fined(limits, fines)
        merit, length, taken = cost + promised, 1.0, taken + 1
        for at in range(size):
            promised -= gradient[at] * way[at]
            trial[at] = x[at] + way[at]
        if not promised > tolerance:
            break
    return x


@callable_when_compiled
def _quantities(rows: SmoothRows, x: Floats, shifts: Floats, tilt: Floats, first: bool) -> tuple[Floats, Floats]:
    """The quantities and their Jacobian. The `first` call sets `shifts` and `tilt` to the sample's error."""
    Z, start, weights, starts, basis, temperature, sizes, total, at_start, loss_slopes = rows
    (width, columns), classes = basis.shape, len(sizes)
    quantities = np.zeros(classes + 2 + len(x) - width)
    by_x, by_theta = np.zeros((len(quantities), len(x))), np.zeros((classes + 1, columns))
    change, found = np.zeros(columns, np.float32), np.zeros(columns, np.float32)
    for at in range(width):
        for column in range(columns):
            change[column] += x[at] * basis[at, column]
    moved, slopes = np.zeros(len(Z), np.float32), apart(len(Z), np.float32)
    np.dot(Z, change, moved)
    for part in range(classes + (len(loss_slopes) > 0)):
        is_loss = part == classes
        low, high = (0, len(Z)) if is_loss else (starts[part], starts[part + 1])
        value, steepness, whole = 0.0, 1.0 if is_loss else 1 / temperature, total if is_loss else sizes[part]
        for cohort in range(np.uint64(low), np.uint64(high)):
            softplus, soft = softplus_and_sigmoid((start[cohort] + moved[cohort]) * steepness)
            value = plus(value, weights[cohort] * (softplus if is_loss else soft))
            slopes[cohort] = weights[cohort] * (soft if is_loss else soft * (1 - soft)) * (steepness / whole)
        if high > low:
            np.dot(slopes[low:high], Z[low:high], found)
            for column in range(columns):
                by_theta[part, column] = found[column]
        if first:
            shifts[part] = at_start[part] - value / whole
        quantities[part] = value / whole + shifts[part]
    for column in range(len(loss_slopes)):
        if first:
            tilt[column] = loss_slopes[column] - by_theta[classes, column]
        by_theta[classes, column] += tilt[column]
        quantities[classes] += tilt[column] * change[column]
    by_step = _product(by_theta, basis.T)
    for part in range(classes + 1):
        for at in range(width):
            by_x[part, at] = by_step[part, at]
    for at in range(width, len(x)):
        quantities[classes + 1 + at - width], by_x[classes + 1 + at - width, at] = x[at], 1
    quantities[-1] = 1
    return quantities, by_x


@callable_when_compiled
def _limits(goal: SmoothGoal, quantities: Floats) -> tuple[Floats, Floats]:
    """Each limit's value, and its gradient in the quantities."""
    _, linear, owners, p, q, units, fewest, edge = goal
    limits, gradients, inside = _times(linear, quantities), linear.copy(), quantities.copy()
    for part in range(len(edge)):
        inside[part] = min(max(inside[part], edge[part]), 1 - edge[part])
    ours, theirs, ours_inside, theirs_inside = (
        _times(p, quantities), _times(q, quantities), _times(p, inside), _times(q, inside)
    )  # fmt: skip
    for term in range(len(owners)):
        if units[term]:
            higher = max(ours[term], theirs[term], fewest)
            lead, scale = (ours[term] - theirs[term]) / higher, units[term] / higher
            by_p, by_q = scale * (1 - lead * (higher == ours[term])), -scale * (1 + lead * (higher == theirs[term]))
            limits[owners[term]] += units[term] * lead
        else:
            ratio = ours_inside[term] / theirs_inside[term]
            by_p, by_q = 1 + math.log(ratio), -ratio
            limits[owners[term]] += by_p * ours[term] + by_q * theirs[term]
        for at in range(len(quantities)):
            gradients[owners[term], at] += by_p * p[term, at] + by_q * q[term, at]
    return limits, gradients


@callable_when_compiled
def least_not_negative(square: Floats, wanted: Floats, point: Floats) -> None:
    """Move `point` to the least of point' square point / 2 - wanted . point, with no entry below 0.

    This is Lawson and Hanson's method. Theirs starts from 0, and this from the last answer, which is nearly right.
    """
    count = len(point)
    free, used = np.zeros(count, np.int64), 0
    for at in range(count):
        if point[at] > 0:
            free[used], used = at, used + 1
    for _ in range(4 * count):
        system = np.zeros((used, used + 1))
        for row in range(used):
            for column in range(used):
                system[row, column] = square[free[row], free[column]]
            system[row, row], system[row, used] = system[row, row] * (1 + 1e-11) + 1e-14, wanted[free[row]]
        for pivot in range(used):
            for row in range(used):
                factor = system[row, pivot] / system[pivot, pivot] * (row != pivot)
                for column in range(np.uint64(pivot), np.uint64(used + 1)):
                    system[row, column] -= factor * system[pivot, column]
        share, leaving = 1.0, -1
        for row in range(used):
            system[row, used] = system[row, used] / system[row, row] - point[free[row]]
            if point[free[row]] + share * system[row, used] < 0:
                share, leaving = -point[free[row]] / system[row, used], row
        for row in range(used):
            point[free[row]] += share * system[row, used]
        if leaving >= 0:
            used -= 1
            point[free[leaving]], free[leaving] = 0, free[used]
            continue
        pushed, most, entering = _times(square, point), 1e-8, -1
        for row in range(used):
            pushed[free[row]] = math.inf
        for at in range(count):
            if wanted[at] - pushed[at] > most:
                most, entering = wanted[at] - pushed[at], at
        if entering < 0:
            return
        free[used], used = entering, used + 1


@callable_when_compiled
def _learn_curvature(inverse: Floats, way: Floats, length: float, before: Floats, after: Floats) -> None:
    """The BFGS update, with Powell's damping, after a step of `length` times `way` changed the pull."""
    expected, seen = 0.0, 0.0
    for at in range(len(way)):
        expected, seen = expected + length * way[at] * before[at], seen + way[at] * (before[at] - after[at])
    trust = 1.0 if seen >= 0.2 * expected else 0.8 * expected / (expected - seen)
    change, along = np.zeros(len(way)), trust * seen + (1 - trust) * expected
    for at in range(len(way)):
        change[at] = trust * (before[at] - after[at]) + (1 - trust) * length * before[at]
    bent, own = _times(inverse, change), length
    for at in range(len(way)):
        own += change[at] * bent[at] / along
    for row in range(len(way) if along > 0 else 0):
        for column in range(len(way)):
            inverse[row, column] += (way[row] * (own * way[column] - bent[column]) - bent[row] * way[column]) / along


@callable_when_compiled
def _pull(gradient: Floats, jacobian: Floats, multipliers: Floats) -> Floats:
    """Minus the Lagrangian's gradient."""
    pull = np.zeros(len(gradient))
    for at in range(len(gradient)):
        pull[at] = -gradient[at]
        for limit in range(len(multipliers)):
            pull[at] -= multipliers[limit] * jacobian[limit, at]
    return pull


@callable_when_compiled
def _fined(limits: Floats, fines: Floats) -> float:
    total = 0.0
    for limit in range(len(limits)):
        total += fines[limit] * max(limits[limit], 0.0)
    return total


@callable_when_compiled
def _times(matrix: Floats, vector: Floats) -> Floats:
    product = np.zeros(len(matrix))
    for row in range(len(matrix)):
        total = 0.0
        for at in range(len(vector)):
            total = plus(total, matrix[row, at] * vector[at])
        product[row] = total
    return product


@callable_when_compiled
def _product(first: Floats, second: Floats) -> Floats:
    return np.dot(first, second, np.zeros((len(first), second.shape[1])))

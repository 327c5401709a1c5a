"""Fit the logistic model of least loss within a node's cone, and make a cut on the loss from its probabilities.

Any model gives a valid cut, and the best fit gives the tightest. A node is a box from `low` to `high` in which one
coordinate, the *pivot*, is fixed at 1 or -1. Its *cone* is every positive multiple of a point in that box.
"""

import math
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats
from rashomon.compiling import callable_when_compiled
from rashomon.sums import add_unordered

MAX_NEWTON_STEPS = 40
PENALTY_TOLERANCE = 1e-6  # a gradient penalty that is not worth another step
UNBOUNDED = 1e99  # a side of a box beyond this is infinite


class KernelFrame(NamedTuple):
    """A `Frame` and the weights of its points, in the form that compiled code takes.

    Attributes:
        ZT: The centred points, shape (n_axes, n_points).
        scaled: The points before centring, shape (n_points, n_axes).
        rounding: The allowance for rounding per unit of each coordinate. It is larger than the checker's, so that
            what holds here holds there too.
        mass, positive_mass: The share of all rows at each point, and the part of it with the positive decision.
        max_coordinates: The largest size of each coordinate in a model that a cut covers.
        max_scale: The largest multiple of a point in a box that such a model can be.
    """

    ZT: Floats
    scaled: Floats
    rounding: Floats
    mass: Floats
    positive_mass: Floats
    max_coordinates: Floats
    max_scale: float


@callable_when_compiled
def fit_in_cone(frame: KernelFrame, low: Floats, high: Floats, theta: Floats, cut_slopes: Floats, steps: int) -> float:
    """Find the model with the tightest cut in a cone, by at most `steps` Newton steps. Returns the cut's constant.

    `theta` starts as the parent's model and is updated in place. `cut_slopes`, shape (n_points,), is filled in.
    """
    ZT, _, _, mass, positive_mass, max_coordinates, max_scale = frame
    n_axes, n_points = ZT.shape
    trial = theta.copy()
    step = np.zeros(n_axes)
    is_active = np.zeros(2 * n_axes)
    trial_slopes = np.empty(n_points)
    curvatures = np.empty(n_points)
    gradient = np.empty(n_axes)
    best_dual = -math.inf
    best_constant = 0.0
    last_loss = math.inf
    for iteration in range(steps + 1):
        loss, entropy, constant = _evaluate_cut(ZT, mass, positive_mass, trial, trial_slopes, curvatures, gradient)
        penalty = _gradient_penalty(gradient, low, high, max_coordinates, max_scale)
        if entropy - penalty > best_dual or iteration == 0:
            best_dual = entropy - penalty
            best_constant = constant - penalty
            for axis in range(n_axes):
                theta[axis] = trial[axis]
            for point in range(n_points):
                cut_slopes[point] = trial_slopes[point]
        # If the parent's model lies in this half it is still the best, and its gradient is orthogonal to it.
        if penalty < PENALTY_TOLERANCE and (iteration > 0 or _is_in_cone(trial, low, high)):
            break
        if loss <= last_loss + 1e-12:
            last_loss = loss if iteration else math.inf  # the parent's model may lie outside the cone
            step = _newton_step(ZT, curvatures, gradient, trial, low, high, is_active)
            for axis in range(n_axes):
                trial[axis] += step[axis]
        else:  # the step was too long, so take half of it back
            for axis in range(n_axes):
                step[axis] *= 0.5
                trial[axis] -= step[axis]
    return best_constant


@callable_when_compiled
def _pivot_axis(low: Floats, high: Floats) -> int:
    """The coordinate that is fixed in a box."""
    pivot = 0
    for axis in range(len(low)):
        if low[axis] == high[axis]:
            pivot = axis
    return pivot


@callable_when_compiled
def _is_in_cone(theta: Floats, low: Floats, high: Floats) -> bool:
    pivot = _pivot_axis(low, high)
    scale = theta[pivot] * low[pivot]
    inside = True
    for axis in range(len(theta)):
        inside &= low[axis] < -UNBOUNDED or theta[axis] >= low[axis] * scale - 1e-9
        inside &= high[axis] > UNBOUNDED or theta[axis] <= high[axis] * scale + 1e-9
    return inside


@callable_when_compiled
def _evaluate_cut(
    ZT: Floats,
    mass: Floats,
    positive_mass: Floats,
    theta: Floats,
    cut_slopes: Floats,
    curvatures: Floats,
    gradient: Floats,
) -> tuple[float, float, float]:
    """A model's loss, its mean entropy, and its cut's constant before the gradient penalty.

    Also fills in each point's slope in the cut, the loss's curvature at each point, and the loss's gradient in theta.
    """
    n_axes, n_points = ZT.shape
    margins = np.zeros(n_points)
    for axis in range(n_axes):
        for point in range(n_points):
            margins[point] += ZT[axis, point] * theta[axis]

    loss = entropy = constant = 0.0
    residuals = margins  # each margin is overwritten once it has been read
    for point in range(n_points):
        margin = margins[point]
        odds = math.exp(-abs(margin))
        lesser_chance = odds / (1 + odds)
        softplus = math.log(1 + odds)
        point_entropy = mass[point] * (softplus + abs(margin) * lesser_chance)
        flip_cost = max(mass[point] * math.log(2) - point_entropy, 0.0)  # of predicting otherwise than this model
        loss += mass[point] * (softplus + max(margin, 0.0)) - positive_mass[point] * margin
        entropy = entropy + point_entropy
        constant = constant + point_entropy + flip_cost * (margin > 0)
        cut_slopes[point] = -flip_cost if margin > 0 else flip_cost
        curvatures[point] = mass[point] * lesser_chance * (1 - lesser_chance)
        chance = 1 - lesser_chance if margin > 0 else lesser_chance
        residuals[point] = mass[point] * chance - positive_mass[point]

    for axis in range(n_axes):
        total = 0.0
        for point in range(n_points):
            total = add_unordered(total, ZT[axis, point] * residuals[point])
        gradient[axis] = total
    return loss, entropy, constant


@callable_when_compiled
def _gradient_penalty(gradient: Floats, low: Floats, high: Floats, max_coordinates: Floats, max_scale: float) -> float:
    """The most by which gradient . theta can fall below 0 within the cone. A cut is lowered by this much."""
    box_minimum = 0.0
    unbounded_part = 0.0
    for axis in range(len(gradient)):
        side = low[axis] if gradient[axis] > 0 else high[axis]
        if abs(side) > UNBOUNDED:
            unbounded_part += abs(gradient[axis]) * max_coordinates[axis]
        else:
            box_minimum += gradient[axis] * side
    return unbounded_part + max_scale * max(-box_minimum, 0.0)


@callable_when_compiled
def _newton_step(
    ZT: Floats, curvatures: Floats, gradient: Floats, theta: Floats, low: Floats, high: Floats, is_active: Floats
) -> Floats:
    """The step to the minimum of the loss's quadratic model within the cone.

    With s the model's scale, face 2k of the cone is theta[k] >= low[k] s, and face 2k + 1 is theta[k] <= high[k] s.
    `is_active` is 1 for the faces in the active set, and is updated in place.
    """
    n_axes = len(theta)
    n_faces = 2 * n_axes
    pivot = _pivot_axis(low, high)

    # Each column is the inward normal of a face, and the last is minus the gradient.
    normals = np.zeros((n_axes, n_faces + 1))
    exists = np.zeros(n_faces)
    for face in range(n_faces):
        axis = face // 2
        sign = 1 - 2 * (face % 2)
        side = high[axis] if face % 2 else low[axis]
        if axis != pivot and abs(side) < UNBOUNDED:
            normals[axis, face] = sign
            normals[pivot, face] = -sign * side * low[pivot]
            exists[face] = 1
        normals[axis, -1] = -gradient[axis]

    # Each column is the step that a unit multiplier on a face adds, and the last is the unconstrained step.
    directions = normals.copy()
    _solve_in_place(_hessian(ZT, curvatures), directions)

    # The dual problem's matrix. Its last column is each face's slack after the unconstrained step.
    dual = np.zeros((n_faces, n_faces + 1))
    for face in range(n_faces):
        axis = face // 2
        for column in range(n_faces + 1):
            slack = theta[axis] * normals[axis, face] + theta[pivot] * normals[pivot, face]
            dual[face, column] = exists[face] * (
                normals[axis, face] * directions[axis, column]
                + normals[pivot, face] * directions[pivot, column]
                + slack * (column == n_faces)
            )
    return _active_set_step(dual, directions, is_active)


@callable_when_compiled
def _hessian(ZT: Floats, curvatures: Floats) -> Floats:
    """The loss's Hessian in theta with a tiny ridge, shape (n_axes, n_axes)."""
    n_axes, n_points = ZT.shape
    hessian = np.zeros((n_axes, n_axes))
    for row in range(n_axes):
        for column in range(row + 1):
            total = 1e-13 if column == row else 0.0
            for point in range(n_points):
                total = add_unordered(total, curvatures[point] * ZT[row, point] * ZT[column, point])
            hessian[row, column] = hessian[column, row] = total
    return hessian


@callable_when_compiled
def _active_set_step(dual: Floats, directions: Floats, is_active: Floats) -> Floats:
    """Solve the quadratic program of `_newton_step`, by adding or dropping one face at a time."""
    n_axes = len(directions)
    n_faces = len(dual)
    step = np.zeros(n_axes)
    for _ in range(2 * n_faces):
        active = [face for face in range(n_faces) if is_active[face]]
        matrix = np.empty((len(active), len(active)))
        multipliers = np.empty((len(active), 1))
        for row, face in enumerate(active):
            multipliers[row, 0] = -dual[face, -1]
            for column, other_face in enumerate(active):
                matrix[row, column] = dual[face, other_face] * (1 + 1e-13 * (row == column))
        _solve_in_place(matrix, multipliers)
        for axis in range(n_axes):
            step[axis] = directions[axis, -1]
            for row, face in enumerate(active):
                step[axis] += directions[axis, face] * multipliers[row, 0]

        # Drop the face with the most negative multiplier or, failing that, add the most violated one.
        worst = -1e-11
        toggled = -1
        for row, face in enumerate(active):
            if multipliers[row, 0] < min(worst, 0) or (toggled < 0 and multipliers[row, 0] < 0):
                worst = multipliers[row, 0]
                toggled = face
        if toggled < 0:
            for face in range(n_faces):
                slack = dual[face, -1]
                for row, other_face in enumerate(active):
                    slack += dual[face, other_face] * multipliers[row, 0]
                if not is_active[face] and slack < worst:
                    worst = slack
                    toggled = face
        if toggled < 0:
            break
        is_active[toggled] = 1 - is_active[toggled]
    return step


@callable_when_compiled
def _solve_in_place(matrix: Floats, right_sides: Floats) -> None:
    """Replace `right_sides` by the solution of a small positive definite system. `matrix` is overwritten."""
    size = len(matrix)
    for pivot in range(size):
        reciprocal = 1 / max(matrix[pivot, pivot], 1e-300)
        for row in range(size):
            if row != pivot:
                factor = matrix[row, pivot] * reciprocal
                for column in range(pivot, size):
                    matrix[row, column] -= factor * matrix[pivot, column]
                for column in range(right_sides.shape[1]):
                    right_sides[row, column] -= factor * right_sides[pivot, column]
    for row in range(size):
        for column in range(right_sides.shape[1]):
            right_sides[row, column] /= max(matrix[row, row], 1e-300)

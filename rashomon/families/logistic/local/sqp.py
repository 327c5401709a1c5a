"""Sequential quadratic programming on smoothed counts, compiled. The method is that of Kraft's SLSQP.

SciPy's SLSQP spends longer in Python than on the rows. The variables are x = (step, extras): a step in the model, and
a few auxiliary variables. They give the *quantities* (each class's rate, the logistic loss, the goal's row terms, the
extras, 1), and the constraints are functions of those.

Numba takes up to half a second to compile each form of `@` or of array arithmetic, so this module uses none.
"""

import math
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.compiling import callable_when_compiled, compiled, large_when_compiled
from rashomon.problem.loss import softplus_and_sigmoid
from rashomon.sums import add_unordered, isolated_array

STEP_RIDGE = 0.005  # a cost on the step's squared length, without which it would follow the sample's noise


class SmoothRows(NamedTuple):
    """A weighted sample of the cohorts, sorted by class. It only estimates how the figures change from the start.

    Attributes:
        margin_slopes: The change in each cohort's margin for a unit step, shape (n_cohorts, n_directions).
        margins, weights: Each cohort's margin at the start, and the rows that it stands for.
        class_starts: Where each class begins among the cohorts, and where the last ends.
        temperature: The width of the sigmoid that stands in for the step function, in units of margin.
        class_sizes, total: The weight of each class, and of all rows.
        start_values: The exact rate of each class at the start, then the exact loss, and then each row term.
        loss_gradient: The exact gradient of the loss in the step. It is empty if the loss has no limit.
        term_costs: What predicting 1 for each cohort adds to each row term, shape (n_terms, n_cohorts).
    """

    margin_slopes: Floats
    margins: Floats
    weights: Floats
    class_starts: Ints
    temperature: float
    class_sizes: Floats
    total: float
    start_values: Floats
    loss_gradient: Floats
    term_costs: Floats


class SmoothProblem(NamedTuple):
    """Minimise `cost . extras` with every constraint at most 0. Each is its row of `linear` plus its nonlinear terms.

    Attributes:
        linear: Shape (n_constraints, n_quantities).
        term_constraints: The constraint to which each term is added, shape (n_terms,).
        p, q: Each term's two arguments as linear functions, shape (n_terms, n_quantities).
        ratio_units: If 0, the term is p log(p / q). Otherwise it is this times (p - q) / max(p, q, min_rate).
        rate_margins: Within this of 0 or 1 in a class's rate, p log(p / q) goes on as a straight line.
    """

    cost: Floats
    linear: Floats
    term_constraints: Ints
    p: Floats
    q: Floats
    ratio_units: Floats
    min_rate: float
    rate_margins: Floats


@compiled
def minimise_sqp(rows: SmoothRows, problem: SmoothProblem, extras: Floats, max_steps: int, tolerance: float) -> Floats:
    """Descend from x = (0, extras) for `max_steps` steps, or until the next would gain less than `tolerance`.

    The line search is on a merit function: the cost plus a penalty on each broken constraint. Returns the last x.
    """
    n_directions = rows.margin_slopes.shape[1]
    n_variables = n_directions + len(extras)
    n_constraints = len(problem.linear)
    x = np.zeros(n_variables)
    trial = np.zeros(n_variables)
    direction = np.zeros(n_variables)
    downhill = np.zeros(n_variables)  # minus the Lagrangian's gradient at x
    gradient = np.zeros(n_variables)
    # The inverse Hessian is the identity plus `left @ right`, to whose rank each step adds 2.
    left = np.zeros((n_variables, 2 * max_steps))
    right = np.zeros((2 * max_steps, n_variables))
    gram = np.zeros((n_constraints, n_constraints))
    for index in range(len(extras)):
        trial[n_directions + index] = extras[index]
    multipliers = np.zeros(n_constraints)
    penalties = np.zeros(n_constraints)
    value_offsets = np.zeros(len(rows.start_values))
    gradient_offsets = np.zeros(n_directions)
    merit = math.inf
    predicted_gain = 0.0
    step_size = 1.0
    n_steps = 0

    for evaluation in range(2 * max_steps):
        quantities, quantities_by_x = _quantities(rows, trial, value_offsets, gradient_offsets, evaluation == 0)
        constraints, constraints_by_quantity = _constraints(problem, quantities)
        cost = 0.0
        for index in range(n_variables):
            is_step = index < n_directions
            gradient[index] = STEP_RIDGE * trial[index] if is_step else problem.cost[index - n_directions]
            cost += gradient[index] * trial[index] * (0.5 if is_step else 1.0)

        # Backtrack, by quadratic interpolation, unless the trial gained a tenth of what was predicted.
        gain = merit - cost - _total_penalty(constraints, penalties)
        if not gain >= 0.1 * step_size * predicted_gain:
            shrinkage = step_size * predicted_gain / (2 * (step_size * predicted_gain - gain))
            step_size *= shrinkage if shrinkage > 0.1 else 0.1
            for index in range(n_variables):
                trial[index] = x[index] + step_size * direction[index]
            continue

        jacobian = _matmul(constraints_by_quantity, quantities_by_x)
        if evaluation:
            new_downhill = _downhill(gradient, jacobian, multipliers)
            _bfgs_update(left, right, 2 * (n_steps - 1), direction, step_size, downhill, new_downhill)
        for index in range(n_variables):
            x[index] = trial[index]
        if n_steps == max_steps:
            break

        # Solve the quadratic subproblem by its dual.
        scaled_jacobian = _matmul(_matmul(jacobian, left), right)
        for row in range(n_constraints):
            for index in range(n_variables):
                scaled_jacobian[row, index] += jacobian[row, index]
            products = _matvec(jacobian, scaled_jacobian[row])
            for other_row in range(n_constraints):
                gram[row, other_row] = products[other_row]
        violations = _matvec(scaled_jacobian, gradient)  # becomes each constraint's value after an unconstrained step
        for row in range(n_constraints):
            violations[row] = constraints[row] - violations[row]
        nnls(gram, violations, multipliers)
        for row in range(n_constraints):
            penalties[row] = max(multipliers[row], (penalties[row] + multipliers[row]) / 2)
        downhill = _downhill(gradient, jacobian, multipliers)
        direction = _times_inverse_hessian(left, right, downhill)

        predicted_gain = _total_penalty(constraints, penalties)
        merit = cost + predicted_gain
        step_size = 1.0
        n_steps += 1
        for index in range(n_variables):
            predicted_gain -= gradient[index] * direction[index]
            trial[index] = x[index] + direction[index]
        if not predicted_gain > tolerance:
            break
    return x


@large_when_compiled
def _quantities(
    rows: SmoothRows, x: Floats, value_offsets: Floats, gradient_offsets: Floats, is_start: bool
) -> tuple[Floats, Floats]:
    """The quantities at x, and their Jacobian, shape (n_quantities, n_variables).

    The call at the start sets the offsets, which correct the sample's error in each value and in the loss's gradient.
    """
    margin_slopes, margins, weights, class_starts, temperature, class_sizes, total = rows[:7]
    start_values, loss_gradient, term_costs = rows[7:]
    n_cohorts, n_directions = margin_slopes.shape
    n_classes = len(class_sizes)
    loss_row = n_classes
    n_sampled = len(start_values)  # the quantities that the sample estimates
    quantities = np.zeros(n_sampled + 1 + len(x) - n_directions)
    by_x = np.zeros((len(quantities), len(x)))

    step = np.empty(n_directions, np.float32)
    row_gradient = np.empty(n_directions, np.float32)
    for index in range(n_directions):
        step[index] = x[index]
    margin_changes = np.empty(n_cohorts, np.float32)
    slopes = isolated_array(n_cohorts, np.float32)
    np.dot(margin_slopes, step, margin_changes)

    # Each class's rate is a mean of sigmoids over its cohorts, and the loss is a mean of softplus over all of them.
    # A row term is a sum of sigmoids over all cohorts, each with its own cost.
    for row in range(n_sampled):
        is_loss = row == loss_row
        if is_loss and not len(loss_gradient):
            continue
        start = class_starts[row] if row < n_classes else 0
        stop = class_starts[row + 1] if row < n_classes else n_cohorts
        steepness = 1.0 if is_loss else 1 / temperature
        size = class_sizes[row] if row < n_classes else total if is_loss else 1.0
        costs = term_costs[row - loss_row - 1] if row > loss_row else weights
        value = 0.0
        for cohort in range(np.uint64(start), np.uint64(stop)):
            softplus, sigmoid = softplus_and_sigmoid((margins[cohort] + margin_changes[cohort]) * steepness)
            value = add_unordered(value, costs[cohort] * (softplus if is_loss else sigmoid))
            slopes[cohort] = costs[cohort] * (sigmoid if is_loss else sigmoid * (1 - sigmoid)) * (steepness / size)
        if stop > start:
            np.dot(slopes[start:stop], margin_slopes[start:stop], row_gradient)
            for index in range(n_directions):
                by_x[row, index] = row_gradient[index]
        if is_start:
            value_offsets[row] = start_values[row] - value / size
        quantities[row] = value / size + value_offsets[row]
    for index in range(len(loss_gradient)):
        if is_start:
            gradient_offsets[index] = loss_gradient[index] - by_x[loss_row, index]
        by_x[loss_row, index] += gradient_offsets[index]
        quantities[loss_row] += gradient_offsets[index] * x[index]

    for index in range(n_directions, len(x)):
        extra_row = n_sampled + index - n_directions
        quantities[extra_row] = x[index]
        by_x[extra_row, index] = 1
    quantities[-1] = 1
    return quantities, by_x


@large_when_compiled
def _constraints(problem: SmoothProblem, quantities: Floats) -> tuple[Floats, Floats]:
    """Each constraint's value, and its gradient in the quantities, shape (n_constraints, n_quantities)."""
    _, linear, term_constraints, p_rows, q_rows, ratio_units, min_rate, rate_margins = problem
    values = _matvec(linear, quantities)
    gradients = linear.copy()
    clipped = quantities.copy()
    for index in range(len(rate_margins)):
        clipped[index] = min(max(clipped[index], rate_margins[index]), 1 - rate_margins[index])
    p = _matvec(p_rows, quantities)
    q = _matvec(q_rows, quantities)
    clipped_p = _matvec(p_rows, clipped)
    clipped_q = _matvec(q_rows, clipped)

    for term in range(len(term_constraints)):
        row = term_constraints[term]
        if ratio_units[term]:
            higher = max(p[term], q[term], min_rate)
            lead = (p[term] - q[term]) / higher
            scale = ratio_units[term] / higher
            by_p = scale * (1 - lead * (higher == p[term]))
            by_q = -scale * (1 + lead * (higher == q[term]))
            values[row] += ratio_units[term] * lead
        else:
            ratio = clipped_p[term] / clipped_q[term]
            by_p = 1 + math.log(ratio)
            by_q = -ratio
            values[row] += by_p * p[term] + by_q * q[term]
        for index in range(len(quantities)):
            gradients[row, index] += by_p * p_rows[term, index] + by_q * q_rows[term, index]
    return values, gradients


@large_when_compiled
def nnls(gram: Floats, target: Floats, x: Floats) -> None:
    """Non-negative least squares, in place: minimise x' gram x / 2 - target . x over x >= 0.

    This is Lawson and Hanson's active-set method. It starts from the given x, which is nearly right, and not from 0.
    """
    size = len(x)
    free = np.empty(size, np.int64)  # the first `n_free` are the variables that are not held at 0
    n_free = 0
    for index in range(size):
        if x[index] > 0:
            free[n_free] = index
            n_free += 1

    for _ in range(4 * size):
        # Minimise over the free variables by Gauss-Jordan elimination. The last column is the right-hand side.
        system = np.zeros((n_free, n_free + 1))
        for row in range(n_free):
            for column in range(n_free):
                system[row, column] = gram[free[row], free[column]]
            system[row, row] = system[row, row] * (1 + 1e-11) + 1e-14
            system[row, n_free] = target[free[row]]
        for pivot in range(n_free):
            for row in range(n_free):
                factor = system[row, pivot] / system[pivot, pivot] * (row != pivot)
                for column in range(np.uint64(pivot), np.uint64(n_free + 1)):
                    system[row, column] -= factor * system[pivot, column]

        # Step toward that minimum until a variable reaches 0. The last column now becomes the full step.
        step_size = 1.0
        leaving = -1
        for row in range(n_free):
            system[row, n_free] = system[row, n_free] / system[row, row] - x[free[row]]
            if x[free[row]] + step_size * system[row, n_free] < 0:
                step_size = -x[free[row]] / system[row, n_free]
                leaving = row
        for row in range(n_free):
            x[free[row]] += step_size * system[row, n_free]
        if leaving >= 0:
            n_free -= 1
            x[free[leaving]] = 0
            free[leaving] = free[n_free]
            continue

        # Free the variable along which the objective falls fastest.
        fitted = _matvec(gram, x)
        for row in range(n_free):
            fitted[free[row]] = math.inf
        steepest = 1e-8
        entering = -1
        for index in range(size):
            if target[index] - fitted[index] > steepest:
                steepest = target[index] - fitted[index]
                entering = index
        if entering < 0:
            return
        free[n_free] = entering
        n_free += 1


@large_when_compiled
def _times_inverse_hessian(left: Floats, right: Floats, vector: Floats) -> Floats:
    product = _matvec(left, _matvec(right, vector))
    for index in range(len(vector)):
        product[index] += vector[index]
    return product


@large_when_compiled
def _bfgs_update(
    left: Floats, right: Floats, position: int, direction: Floats, step_size: float, before: Floats, after: Floats
) -> None:
    """Update the inverse Hessian by BFGS, with Powell's damping. The update goes at `position` and the next.

    `before` and `after` are minus the Lagrangian's gradient at the two ends of the step `step_size * direction`.
    """
    size = len(direction)
    expected_curvature = 0.0
    observed_curvature = 0.0
    for index in range(size):
        expected_curvature += step_size * direction[index] * before[index]
        observed_curvature += direction[index] * (before[index] - after[index])
    if observed_curvature >= 0.2 * expected_curvature:
        damping = 1.0
    else:
        damping = 0.8 * expected_curvature / (expected_curvature - observed_curvature)

    gradient_change = np.zeros(size)
    curvature = damping * observed_curvature + (1 - damping) * expected_curvature
    for index in range(size):
        gradient_change[index] = damping * (before[index] - after[index]) + (1 - damping) * step_size * before[index]
    implied_step = _times_inverse_hessian(left, right, gradient_change)
    weight = step_size
    for index in range(size):
        weight += gradient_change[index] * implied_step[index] / curvature
    if curvature > 0:
        for index in range(size):
            left[index, position] = direction[index]
            right[position, index] = (weight * direction[index] - implied_step[index]) / curvature
            left[index, position + 1] = implied_step[index]
            right[position + 1, index] = -direction[index] / curvature


@large_when_compiled
def _downhill(gradient: Floats, jacobian: Floats, multipliers: Floats) -> Floats:
    """Minus the Lagrangian's gradient."""
    downhill = np.zeros(len(gradient))
    for index in range(len(gradient)):
        downhill[index] = -gradient[index]
        for row in range(len(multipliers)):
            downhill[index] -= multipliers[row] * jacobian[row, index]
    return downhill


@callable_when_compiled
def _total_penalty(constraints: Floats, penalties: Floats) -> float:
    """The sum of each constraint's violation times its penalty."""
    total = 0.0
    for row in range(len(constraints)):
        total += penalties[row] * max(constraints[row], 0.0)
    return total


@large_when_compiled
def _matvec(matrix: Floats, vector: Floats) -> Floats:
    product = np.zeros(len(matrix))
    for row in range(len(matrix)):
        total = 0.0
        for column in range(len(vector)):
            total = add_unordered(total, matrix[row, column] * vector[column])
        product[row] = total
    return product


@large_when_compiled
def _matmul(first: Floats, second: Floats) -> Floats:
    return np.dot(first, second, np.empty((len(first), second.shape[1])))

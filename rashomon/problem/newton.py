"""Newton's method and BFGS, for sums of functions of a linear model's margins."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from detect.arrays import Floats, blocks
from rashomon.problem.loss import Loss

WIDE = 100  # coordinates


class _Evaluation(NamedTuple):
    """The objective at one theta: its value, its gradient in theta, and its second derivative in each margin."""

    value: float
    gradient: Floats
    curvatures: Floats


def gram(Z: Floats, weights: Floats, dtype: type | None = None, *, ridge: Floats | float = 0.0) -> Floats:
    """Z' diag(weights) Z + diag(ridge), for weights that are not negative.

    The products are in Z's precision, or in that given.
    """
    total = np.zeros((Z.shape[1], Z.shape[1]))
    np.fill_diagonal(total, ridge)
    for block in blocks(len(Z)):
        scaled = np.multiply(Z[block], np.sqrt(weights[block, None]), dtype=dtype or Z.dtype)
        total += scaled.T @ scaled
    return total


def orthonormal_basis(metric: Floats) -> Floats:
    """Directions that are nearly orthonormal in a positive definite metric, one to a row, in single precision."""
    rounded = metric.astype(np.float32)
    rounded.flat[:: len(metric) + 1] += 1e-6 * metric.trace()  # this outweighs the rounding, so it stays positive
    # LAPACK reads by columns, so its upper triangle is our lower one, and nothing is copied.
    cholesky = lapack.spotrf(rounded.T, overwrite_a=True)[0]
    return lapack.strtri(cholesky, overwrite_c=True)[0].T


def minimise(Z: Floats, loss: Loss, theta: Floats, *, ridge: float, tolerance: float, steps: int) -> Floats:
    """Minimise loss(Z theta) + ridge / 2 |theta without its intercept|^2 by Newton's method, starting from `theta`.

    It stops when the gradient's norm is within `tolerance`, after `steps` steps, or when no step lowers the value.
    """
    penalty = np.full(len(theta), ridge)
    penalty[0] = 0

    def evaluate(point: Floats) -> _Evaluation:
        value, slopes, curvatures = loss(Z @ point.astype(Z.dtype))
        return _Evaluation(value + penalty @ point**2 / 2, slopes.astype(Z.dtype) @ Z + penalty * point, curvatures)

    current = evaluate(theta)
    rounding = 50 * float(np.finfo(Z.dtype).eps)
    previous_norm = 0.0
    # The Hessian is most of the work on a wide table. Its rounding only slows the steps, unless it outweighs the ridge.
    hessian_precision = np.float32 if len(theta) > WIDE and ridge >= 1e-6 else None
    for _ in range(steps):
        gradient_norm = np.linalg.norm(current.gradient)
        if gradient_norm <= tolerance:
            break
        if gradient_norm > previous_norm / 20:  # otherwise the last Hessian worked well enough to be used again
            hessian = gram(Z, current.curvatures, hessian_precision, ridge=penalty)
        previous_norm = float(gradient_norm)
        damping = max(rounding * hessian.diagonal().max(), 1e-16)
        step = _solve_symmetric(hessian + damping * np.eye(len(theta)), -current.gradient)
        # Where the loss is all but linear, a full step would be absurdly long.
        step *= min(1, (10 + np.linalg.norm(theta)) / np.linalg.norm(step))
        accepted = _line_search(evaluate, theta, current, step, rounding)
        if accepted is None:
            break
        step, current = accepted
        theta = theta + step
    return theta


def _solve_symmetric(matrix: Floats, vector: Floats) -> Floats:
    """Solve by Cholesky's method, which is the quickest, unless rounding has left the matrix short of positive."""
    _, solution, failure = lapack.dposv(matrix.T, vector)
    return np.linalg.solve(matrix, vector) if failure else solution


def _line_search(
    evaluate: Callable[[Floats], _Evaluation], theta: Floats, current: _Evaluation, step: Floats, rounding: float
) -> tuple[Floats, _Evaluation] | None:
    """A multiple of `step` that lowers the objective, with the evaluation there. None if there is none."""
    for _ in range(30):
        trial = evaluate(theta + step)
        # Close to the minimum the value stops changing before the gradient does, so rounding is allowed for.
        if trial.value <= current.value + 1e-4 * (current.gradient @ step) + rounding * max(abs(current.value), 1e-2):
            break
        step /= 3
    else:
        return None
    # Along a direction in which the loss falls for ever, a full step only divides the slope by e. So go further.
    if trial.gradient @ step < 0.3 * (current.gradient @ step):
        for _ in range(3):
            longer = evaluate(theta + 2 * step)
            if not (
                longer.gradient @ step <= 0 and longer.gradient @ longer.gradient < trial.gradient @ trial.gradient
            ):
                break
            step = 2 * step
            trial = longer
    return step, trial


def minimise_bfgs(
    Z: Floats,
    loss: Callable[[Floats], tuple[Any, ...]],
    theta: Floats,
    inverse_hessian: Floats,
    *,
    tolerance: float,
    passes: int,
) -> Floats:
    """Minimise loss(Z theta) roughly by BFGS, which needs only the loss's value and slopes.

    It stops when a step predicts a decrease below `tolerance`, or after `passes` passes over the rows.
    `inverse_hessian` is a first guess. It is improved in place, and so can serve the next problem.
    """

    def evaluate(point: Floats) -> tuple[float, Floats]:
        value, slopes, *_ = loss(Z @ point.astype(Z.dtype))
        return value, slopes.astype(Z.dtype) @ Z

    value, gradient = evaluate(theta)
    step_length = 1.0
    for _ in range(passes):
        step = -step_length * (inverse_hessian @ gradient)
        predicted_decrease = -float(gradient @ step)
        if not predicted_decrease > tolerance:
            break
        new_value, new_gradient = evaluate(theta + step)
        if not value - new_value >= 1e-4 * predicted_decrease:
            step_length *= max(0.1, predicted_decrease / (2 * (predicted_decrease + new_value - value)))
            continue
        gradient_change = new_gradient - gradient
        curvature = float(gradient_change @ step)
        if curvature > 1e-3 * predicted_decrease:
            mapped_change = inverse_hessian @ gradient_change
            step_factor = (1 + gradient_change @ mapped_change / curvature) / 2
            factors = np.array([step, (step * step_factor - mapped_change) / curvature])
            inverse_hessian += factors.T @ factors[::-1].copy()
        theta = theta + step
        value = new_value
        gradient = new_gradient
        step_length = 1.0
    return theta

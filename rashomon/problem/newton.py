"""Newton's method, and a rougher one, for sums of convex functions of the margins."""

from collections.abc import Callable
from typing import Any

import numpy as np

from detect.arrays import Floats, blocks
from rashomon.problem.loss import Loss


def gram(Z: Floats, weights: Floats) -> Floats:
    """Z' diag(weights) Z, for weights that are not negative."""
    total = np.zeros((Z.shape[1], Z.shape[1]))
    for block in blocks(len(Z)):
        scaled = Z[block] * np.sqrt(weights[block, None]).astype(Z.dtype)
        total += scaled.T @ scaled
    return total


def minimise(Z: Floats, loss: Loss, theta: Floats, *, ridge: float, tolerance: float, steps: int) -> Floats:
    """Minimise loss(Z theta) + ridge / 2 |theta without its intercept|^2, until the gradient is within tolerance."""
    penalty = np.full(len(theta), ridge)
    penalty[0] = 0

    def evaluate(point: Floats) -> tuple[float, Floats, Floats]:
        value, slopes, curvatures = loss(Z @ point.astype(Z.dtype))
        return value + penalty @ point**2 / 2, slopes.astype(Z.dtype) @ Z + penalty * point, curvatures

    value, gradient, curvatures = evaluate(theta)
    rounding = 50 * float(np.finfo(Z.dtype).eps)
    before = 0.0
    for _ in range(steps):
        if (size := np.linalg.norm(gradient)) <= tolerance:
            break
        if size > before / 20:  # a Hessian that has just served so well serves again
            hessian = gram(Z, curvatures) + np.diag(penalty)
        before = float(size)
        damping = max(rounding * hessian.diagonal().max(), 1e-16)
        step = np.linalg.solve(hessian + damping * np.eye(len(theta)), -gradient)
        # Where the loss is all but linear, a full step would be absurdly long.
        step *= min(1, (10 + np.linalg.norm(theta)) / np.linalg.norm(step))
        for _ in range(30):
            trial = evaluate(theta + step)
            # Close to the minimum the value stops changing before the gradient does.
            if trial[0] <= value + 1e-4 * (gradient @ step) + rounding * max(abs(value), 1e-2):
                break
            step /= 3
        else:
            break
        # Along a direction in which the loss falls for ever, a full step only divides the slope by e.
        for _ in range(3 * (trial[1] @ step < 0.3 * (gradient @ step))):
            longer = evaluate(theta + 2 * step)
            if not (longer[1] @ step <= 0 and longer[1] @ longer[1] < trial[1] @ trial[1]):
                break
            step, trial = 2 * step, longer
        theta = theta + step
        value, gradient, curvatures = trial
    return theta


def minimise_roughly(
    Z: Floats,
    loss: Callable[[Floats], tuple[Any, ...]],
    theta: Floats,
    inverse: Floats,
    *,
    tolerance: float,
    passes: int,
) -> Floats:
    """Minimise loss(Z theta) by BFGS, which needs no curvatures, until a step promises less than `tolerance`.

    `inverse` is a guess at the Hessian's inverse. It is improved in place, and so can serve the next problem.
    """

    def evaluate(point: Floats) -> tuple[float, Floats]:
        value, slopes, *_ = loss(Z @ point.astype(Z.dtype))
        return value, slopes.astype(Z.dtype) @ Z

    (value, gradient), length = evaluate(theta), 1.0
    for _ in range(passes):
        step = -length * (inverse @ gradient)
        if not (promised := -float(gradient @ step)) > tolerance:
            break
        new_value, new_gradient = evaluate(theta + step)
        if not value - new_value >= 1e-4 * promised:
            length *= max(0.1, promised / (2 * (promised + new_value - value)))
            continue
        change = new_gradient - gradient
        if (along := float(change @ step)) > 1e-3 * promised:
            bent = inverse @ change
            half = np.outer(step, (step * ((1 + change @ bent / along) / 2) - bent) / along)
            inverse += half + half.T
        theta, value, gradient, length = theta + step, new_value, new_gradient, 1.0
    return theta

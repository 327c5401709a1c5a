"""Newton's method for sums of convex functions of the margins."""

import numpy as np

from detect.arrays import Floats
from rashomon.problem.distinct_rows import blocks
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
    for _ in range(steps):
        if np.linalg.norm(gradient) <= tolerance:
            break
        hessian = gram(Z, curvatures) + np.diag(penalty)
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
        theta = theta + step
        value, gradient, curvatures = trial
    return theta

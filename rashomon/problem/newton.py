"""Newton's method for sums of convex functions of the margins, and the honest explainer."""

import math
from collections.abc import Callable

import numpy as np

from detect.arrays import Floats
from rashomon.families.logistic.model import Logistic, sigmoid, softplus
from rashomon.problem.whitening import BLOCK, WhitenedRows

HONEST_RIDGE = 1e-6
MOST_ROUNDING = 1e-3  # the most of an error in a gradient or a loss that is ever put down to rounding

# Takes the margins; gives the total loss, and its first and second derivative in each margin.
Loss = Callable[[Floats], tuple[float, Floats, Floats]]


def weighted_logistic(mass: Floats, positive_mass: Floats, offset: Floats | float = 0.0) -> Loss:
    """The logistic loss where each point has weight `mass`, of which `positive_mass` is labelled 1."""

    def loss(margins: Floats) -> tuple[float, Floats, Floats]:
        margins = margins + offset
        chances = sigmoid(margins)
        value = float(mass @ softplus(margins) - positive_mass @ margins)
        return value, mass * chances - positive_mass, mass * chances * (1 - chances)

    return loss


def gram(Z: Floats, weights: Floats) -> Floats:
    """Z' diag(weights) Z, for weights that are not negative."""
    total = np.zeros((Z.shape[1], Z.shape[1]))
    for start in range(0, len(Z), BLOCK):
        scaled = Z[start : start + BLOCK] * np.sqrt(weights[start : start + BLOCK, None]).astype(Z.dtype)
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


def fit_honest(whitened: WhitenedRows) -> Floats:
    """The honest explainer: least logistic loss, with a ridge just large enough to keep it finite."""
    loss = weighted_logistic(whitened.mass, whitened.positive_mass)
    theta: Floats = np.zeros(whitened.Z.shape[1])
    stride = len(whitened.Z) // 20_000
    if stride > 3:
        share = whitened.mass[::stride].sum()
        rough = weighted_logistic(whitened.mass[::stride] / share, whitened.positive_mass[::stride] / share)
        theta = minimise(whitened.Z[::stride].copy(), rough, theta, ridge=1e-5, tolerance=1e-6, steps=30)
    return minimise(whitened.Z, loss, theta, ridge=HONEST_RIDGE, tolerance=1e-12, steps=200)


def gradient_at(whitened: WhitenedRows, theta: Floats, margins: Floats) -> float:
    """The norm of the honest objective's gradient, with each point's margin given."""
    _, slopes, _ = weighted_logistic(whitened.mass, whitened.positive_mass)(margins)
    return float(np.linalg.norm(slopes @ whitened.Z + HONEST_RIDGE * np.r_[0, theta[1:]]))


def honest_gradient(whitened: WhitenedRows, model: Logistic) -> tuple[float, float]:
    """The norm of the honest objective's gradient at a model, and the most that rounding accounts for.

    The gradient is 0 at the honest explainer and nowhere else. Margins that no theta gives add to it.
    """
    theta, margins = whitened.locate(model), model.margins(whitened.suing.X)[whitened.first_row]
    gradient = gradient_at(whitened, theta, margins)
    left = margins - whitened.Z @ theta
    # Z is orthonormal only to within rounding, so a second pass takes out what the first left of its own columns.
    stray = math.sqrt(whitened.mass @ (left - whitened.Z @ ((whitened.mass * left) @ whitened.Z)) ** 2)
    return max(gradient, stray), 1e-8 + min(4 * whitened.rounding(whitened.export(theta)), MOST_ROUNDING)

"""The honest logistic explainer, and the tests that a model is that one."""

import math
from collections.abc import Sequence

import numpy as np

from detect.arrays import Bools, Floats
from rashomon.families.logistic.model import Logistic
from rashomon.families.logistic.overlooked import overlooked_features
from rashomon.problem.loss import weighted_logistic
from rashomon.problem.newton import minimise
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.span import Unconditioned

HONEST_RIDGE = 1e-6
FOLDS = 5
ROWS_A_WEIGHT = 50  # from this many rows for each weight, overfitting adds about a point of fidelity or less
MOST_ROUNDING = 1e-3  # the most of an error in a gradient or a loss that is ever put down to rounding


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


def cross_validated(whitened: WhitenedRows, seed: int) -> Bools | None:
    """Each row's prediction by an honest model that was not fitted to it. None if the table is too large to overfit."""
    suing, (point_count, width), points = whitened.suing, whitened.Z.shape, whitened.point_of_row
    if len(points) >= ROWS_A_WEIGHT * width:
        return None
    folds, predictions = np.random.RandomState(seed).permutation(len(points)) % FOLDS, np.zeros(len(points), dtype=bool)
    for fold in range(FOLDS):
        shares = suing.weighted(folds != fold) / suing.weighted(folds != fold).sum()
        loss = weighted_logistic(*(np.bincount(points, own, point_count) for own in (shares, shares * suing.y)))
        theta = minimise(whitened.Z, loss, np.zeros(width), ridge=HONEST_RIDGE, tolerance=1e-12, steps=200)
        # A tie must fall the same way on every machine, so the boundary is moved off 0.
        predictions[folds == fold] = whitened.Z[points[folds == fold]] @ theta > 1e-4
    return predictions


def gradient_at(whitened: WhitenedRows, theta: Floats, margins: Floats) -> float:
    """The norm of the honest objective's gradient, with each point's margin given."""
    _, slopes, _ = weighted_logistic(whitened.mass, whitened.positive_mass)(margins)
    return float(np.linalg.norm(slopes @ whitened.Z + HONEST_RIDGE * np.r_[0, theta[1:]]))


def honest_gradient(whitened: WhitenedRows, model: Logistic) -> tuple[float, float]:
    """The norm of the honest objective's gradient at a model, and the most that rounding accounts for.

    The gradient is 0 at the honest explainer and nowhere else. Margins that no theta gives add to it.
    """
    theta, margins = model.locate(whitened), model.margins(whitened.suing.X)[whitened.first_row]
    gradient = gradient_at(whitened, theta, margins)
    left = margins - whitened.Z @ theta
    # Z is orthonormal only to within rounding, so a second pass takes out what the first left of its own columns.
    stray = math.sqrt(whitened.mass @ (left - whitened.Z @ ((whitened.mass * left) @ whitened.Z)) ** 2)
    return max(gradient, stray), 1e-8 + min(4 * Logistic.at(whitened, theta).rounding(whitened), MOST_ROUNDING)


def check_fit(whitened: WhitenedRows, honest: Logistic) -> None:
    """Raise Unconditioned if floating point has kept our own fit from being the honest explainer."""
    gradient, allowed = honest_gradient(whitened, honest)
    if lost := overlooked_features(whitened, honest):
        raise Unconditioned(lost)
    # `verify` allows twice as much, so it accepts this model on any machine.
    if not gradient <= allowed / 2:
        terms = np.abs(honest.coefficients) * whitened.reach
        raise Unconditioned(np.flatnonzero(terms >= terms.max() / 10).tolist())


def loss_rounding(whitened: WhitenedRows, members: Sequence[Logistic], weights: Floats) -> float:
    """How far another machine's sum of a mixture's loss may be from ours.

    It is judged by the plainest models with the same margins: huge weights that cancel must buy no allowance.
    """
    plain = [Logistic.at(whitened, member.locate(whitened)).rounding(whitened) for member in members]
    return min(float(weights @ plain), MOST_ROUNDING)

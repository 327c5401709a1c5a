"""Fit the honest logistic explainer, and test whether a given model is that one."""

import math
from collections.abc import Sequence

import numpy as np

from detect.arrays import Bools, Floats
from detect.sampling import folds
from rashomon.families.logistic.model import Logistic
from rashomon.families.logistic.overlooked import overlooked_features
from rashomon.problem.loss import weighted_logistic
from rashomon.problem.newton import minimise
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.span import IllConditioned

HONEST_RIDGE = 1e-6
ROWS_PER_WEIGHT = 50  # from this many rows for each weight, overfitting adds about a point of fidelity or less
MAX_ROUNDING = 1e-3  # the largest error in a gradient or a loss that is ever put down to rounding


def fit_honest(whitened: WhitenedRows) -> Floats:
    """The honest explainer's theta: least logistic loss, with a ridge just large enough to keep it finite."""
    loss = weighted_logistic(whitened.mass, whitened.positive_mass)
    theta: Floats = np.zeros(whitened.Z.shape[1])
    stride = len(whitened.Z) // 20_000
    if stride > 3:  # a large table gets a warm start from a subsample
        share = whitened.mass[::stride].sum()
        sample_loss = weighted_logistic(whitened.mass[::stride] / share, whitened.positive_mass[::stride] / share)
        theta = minimise(whitened.Z[::stride].copy(), sample_loss, theta, ridge=1e-5, tolerance=1e-6, steps=30)
    return minimise(whitened.Z, loss, theta, ridge=HONEST_RIDGE, tolerance=1e-12, steps=200)


def cross_validated(whitened: WhitenedRows, seed: int) -> Bools | None:
    """Each row's prediction by an honest model that was not fitted to it. None if the table is too large to overfit."""
    suing = whitened.suing
    points = whitened.point_of_row
    n_points, n_weights = whitened.Z.shape
    if len(points) >= ROWS_PER_WEIGHT * n_weights:
        return None
    predictions = np.zeros(len(points), dtype=bool)
    for held_out in folds(len(points), seed):
        weights = suing.weighted(~held_out)
        shares = weights / weights.sum()
        mass = np.bincount(points, shares, n_points)
        positive_mass = np.bincount(points, shares * suing.y, n_points)
        loss = weighted_logistic(mass, positive_mass)
        theta = minimise(whitened.Z, loss, np.zeros(n_weights), ridge=HONEST_RIDGE, tolerance=1e-12, steps=200)
        # A tie must fall the same way on every machine, so the boundary is moved off 0.
        predictions[held_out] = whitened.Z[points[held_out]] @ theta > 1e-4
    return predictions


def honest_gradient_norm(whitened: WhitenedRows, theta: Floats, margins: Floats) -> float:
    """The norm of the honest objective's gradient, given each point's margin."""
    _, slopes, _ = weighted_logistic(whitened.mass, whitened.positive_mass)(margins)
    return float(np.linalg.norm(slopes @ whitened.Z + HONEST_RIDGE * np.r_[0, theta[1:]]))


def honest_gradient(whitened: WhitenedRows, model: Logistic) -> tuple[float, float]:
    """The norm of the honest objective's gradient at a model, and the most of it that rounding can account for.

    The gradient is 0 at the honest explainer and nowhere else. If part of the model's margins comes from no theta, and
    that part is larger, its size is returned in place of the norm.
    """
    theta = model.to_theta(whitened)
    margins = model.margins(whitened.suing.X)[whitened.first_row]
    gradient = honest_gradient_norm(whitened, theta, margins)
    residuals = margins - whitened.Z @ theta
    # Z is orthonormal only to within rounding, so a second pass takes out what the first left of its own columns.
    residuals = residuals - whitened.Z @ ((whitened.mass * residuals) @ whitened.Z)
    unexplained = math.sqrt(whitened.mass @ residuals**2)
    allowance = 1e-8 + min(4 * Logistic.from_theta(whitened, theta).rounding(whitened), MAX_ROUNDING)
    return max(gradient, unexplained), allowance


def check_fit(whitened: WhitenedRows, honest: Logistic) -> None:
    """Raise IllConditioned if floating point has kept our own fit from being the honest explainer."""
    gradient, allowance = honest_gradient(whitened, honest)
    if overlooked := overlooked_features(whitened, honest):
        raise IllConditioned(overlooked)
    # `verify` allows twice as much, so it accepts this model on any machine.
    if not gradient <= allowance / 2:
        term_sizes = np.abs(honest.coefficients) * whitened.reach
        raise IllConditioned(np.flatnonzero(term_sizes >= term_sizes.max() / 10).tolist())


def loss_rounding(whitened: WhitenedRows, members: Sequence[Logistic], weights: Floats) -> float:
    """How far another machine's sum of a mixture's loss may be from ours.

    It is judged by the plainest models with the same margins, so that huge weights that cancel earn no allowance.
    """
    roundings = [Logistic.from_theta(whitened, member.to_theta(whitened)).rounding(whitened) for member in members]
    return min(float(weights @ roundings), MAX_ROUNDING)

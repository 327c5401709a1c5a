"""Simulated annealing on the true, stepwise problem: it finishes a model, and on small sets explores widely."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from detect.arrays import Floats
from rashomon import effort
from rashomon.effort import Cooling
from rashomon.families.kernel import KernelScore
from rashomon.families.logistic.local.neighbourhood import Neighbourhood, nearest, without_scaling
from rashomon.families.logistic.local.walk import KernelGoal, KernelRows, walk
from rashomon.families.logistic.model import export
from rashomon.families.logistic.scale import calibrated
from rashomon.problem.goal import ERROR, LOG_LOSS, Goal
from rashomon.problem.newton import gram
from rashomon.problem.quick_loss import quick_logistic
from rashomon.problem.suing_set import Scored
from rashomon.problem.whitening import WhitenedRows

TRUST = 0.55  # the share of the way to the nearest unseen cohort that a walk may go
LARGEST_WEIGHT = 1e6  # of a whitened coefficient, where no loss holds the scale back


def anneal(
    whitened: WhitenedRows,
    goal: Goal,
    theta: Floats,
    cooling: Cooling,
    rng: np.random.Generator,
    record: float = math.inf,
) -> Iterator[Scored]:
    """Cool from `theta`. Yields each stage's best model if it seems to beat the `record`, and then the last."""
    kernel_goal = _kernel_goal(whitened, goal)
    with_loss = goal.constraints.with_log_loss
    prices, stride, record = np.full(4, 2.0), 0.1, record - 1e-12
    draws, hessian = _draws(cooling.steps.bit_length() + 2), _hessian(whitened, theta) if with_loss else None
    for stage in range(cooling.stages):
        heat = cooling.heat * (cooling.chill / cooling.heat) ** (stage / (cooling.stages - 1))
        share = min(15 * heat * len(theta) / len(whitened.suing.y), 0.5)
        near = nearest(whitened, theta, share, cooling.seen)
        if stage % effort.STAGES_A_METRIC == 0:
            shape = near
        directions = _directions(shape, whitened.axes, theta, with_loss, rng) * near.width
        own = draws[rng.integers(len(draws) - cooling.steps) :][: cooling.steps]
        kernel_rows = _kernel_rows(whitened, near, directions, hessian)
        last, best, value, stride, _ = walk(
            kernel_goal, kernel_rows, own, heat * whitened.suing.unit, prices, stride, record
        )
        if value < record:
            found = finish(whitened, goal, theta + best @ directions)
            yield found
            if goal.constraints.admit(found.figures):
                record = min(record, float(goal.value(found.figures)) - 1e-12)
        theta = theta + last @ directions
        if not with_loss:
            # Nothing holds the scale back, and each step adds to it, so it would in time overflow single precision.
            theta /= max(1, np.abs(theta).max() / LARGEST_WEIGHT)
    yield finish(whitened, goal, theta)


def finish(whitened: WhitenedRows, goal: Goal, theta: Floats) -> Scored:
    """Score a model, scaled to its least logistic loss if there is a limit on that. Scaling changes no prediction."""
    if goal.constraints.with_log_loss:
        theta = calibrated(whitened, theta)
    return export(whitened, theta)


def _kernel_goal(whitened: WhitenedRows, goal: Goal) -> KernelGoal:
    caps = goal.constraints.caps()
    caps[ERROR] += 1e-12
    caps[LOG_LOSS] -= 1e-6
    suing, minimised = whitened.suing, -1 if goal.minimised is None else goal.minimised
    measured = suing.measure.weights(suing.sizes.sum(-1)).copy(), suing.measure.ratio
    return KernelGoal(suing.sizes.ravel().copy(), *measured, KernelScore.of(suing), float(goal.sign), minimised, caps)


def _hessian(whitened: WhitenedRows, theta: Floats) -> Floats:
    """That of the logistic loss, roughly."""
    stride = 1 + len(whitened.Z) // 20_000
    Z = whitened.Z[::stride].astype(np.float32)
    loss = quick_logistic(whitened.mass[::stride].copy(), whitened.positive_mass[::stride].copy())
    # Rows far from the boundary have no curvature here, but gain it along a long step.
    return stride * gram(Z, loss(Z @ theta.astype(np.float32))[2]) + 1e-3 * np.eye(len(theta))


def _kernel_rows(whitened: WhitenedRows, near: Neighbourhood, directions: Floats, hessian: Floats | None) -> KernelRows:
    loss, slopes, curvature = 0.0, np.zeros(len(directions)), np.zeros((len(directions),) * 2)
    if hessian is not None:
        loss, by_margin, _ = quick_logistic(whitened.mass, whitened.positive_mass)(near.point_margins)
        slopes, curvature = directions @ (by_margin @ whitened.Z), directions @ hessian @ directions.T
    moves = directions.astype(np.float32) @ near.Z.T
    overlap = directions @ directions.T / max(TRUST * near.radius, 1e-12) ** 2
    return KernelRows(near.margins, near.weights, near.starts, near.positives, moves, overlap, loss, slopes, curvature)


def _directions(near: Neighbourhood, axes: Floats, theta: Floats, with_loss: bool, rng: np.random.Generator) -> Floats:
    """Random directions and single features, each of which moves the rows near the boundary about equally."""
    size, metric = len(theta), near.metric
    # Single features gain most.
    count = max(32 - size, min(size, effort.MOST_DIRECTIONS) // 4, 8)
    if len(axes) > effort.MOST_DIRECTIONS:
        axes = rng.permutation(axes)[: effort.MOST_DIRECTIONS]
    directions = np.concatenate([rng.standard_normal((count, size)) @ near.basis, np.eye(1, size), axes])
    directions /= np.sqrt(((directions @ metric) * directions).sum(1, keepdims=True))
    return directions if with_loss else without_scaling(directions, theta, metric)


@cache
def _draws(bits: int) -> Floats:
    """For each step: which direction, a signed length that is now and then far off 1, and the uphill allowance.

    Each walk takes a stretch of these, and has directions of its own.
    """
    rng, count = np.random.default_rng(0), 2**bits
    lengths = rng.standard_normal(count) * np.exp(rng.standard_normal(count))
    return np.column_stack([rng.random(count), lengths, rng.standard_exponential(count)])

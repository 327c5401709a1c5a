"""Simulated annealing on the true, stepwise problem. It finishes a model, and on small sets it explores widely."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from detect.arrays import Floats
from rashomon import effort
from rashomon.effort import Cooling
from rashomon.families.kernel import KernelScore, per_positive
from rashomon.families.logistic.local.neighbourhood import Neighbourhood, RowTerms, nearest_cohorts, without_scaling
from rashomon.families.logistic.local.walk import N_CAPS, WalkGoal, WalkRows, walk
from rashomon.families.logistic.model import export
from rashomon.families.logistic.scale import roughly_rescaled
from rashomon.problem.goal import ERROR, LOG_LOSS, Goal
from rashomon.problem.loss import approximate_logistic
from rashomon.problem.newton import gram
from rashomon.problem.scored import Scored
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.whitening import WhitenedRows
from rashomon.sums import aligned_singles

TRUST_SHARE = 0.55  # of the way to the nearest unseen cohort, that a walk may go
MAX_COEFFICIENT = 1e6  # in whitened coordinates, where no cap on the loss holds the scale back


def anneal(
    whitened: WhitenedRows,
    goal: Goal,
    theta: Floats,
    cooling: Cooling,
    rng: np.random.Generator,
    incumbent_value: float = math.inf,
) -> Iterator[Scored]:
    """Anneal from `theta`. Yields each stage's best model if it seems to beat the incumbent, and then the last."""
    walk_goal = _walk_goal(whitened, goal)
    row_terms = RowTerms(whitened, goal)
    has_loss_cap = goal.constraints.with_log_loss
    hessian = _loss_hessian(whitened, theta) if has_loss_cap else None
    draws = _random_draws(cooling.steps.bit_length() + 2)
    penalties = np.full(N_CAPS, 2.0)
    step_size = 0.1
    value_to_beat = incumbent_value - 1e-12
    for stage in range(cooling.stages):
        temperature = cooling.start_temperature * (cooling.end_temperature / cooling.start_temperature) ** (
            stage / (cooling.stages - 1)
        )
        share = min(15 * temperature * len(theta) / len(whitened.suing.y), 0.5)
        nearby = nearest_cohorts(whitened, theta, share, cooling.visible_cohorts)
        if stage % effort.STAGES_PER_METRIC == 0:
            metric_sample = nearby
        directions = _directions(metric_sample, whitened.axes, theta, has_loss_cap, rng) * nearby.width
        first_draw = rng.integers(len(draws) - cooling.steps)
        last_position, best_position, best_value, step_size, _ = walk(
            walk_goal,
            _walk_rows(whitened, nearby, row_terms, directions, hessian),
            draws[first_draw : first_draw + cooling.steps],
            temperature * whitened.suing.unit,
            penalties,
            step_size,
            value_to_beat,
        )
        if best_value < value_to_beat:
            candidate = export_for_goal(whitened, goal, theta + best_position @ directions)
            yield candidate
            if goal.constraints.admit(candidate):
                value_to_beat = min(value_to_beat, float(goal.value(candidate)) - 1e-12)
        theta = theta + last_position @ directions
        if not has_loss_cap:
            # Nothing holds the scale back, and each step adds to it, so it would in time overflow single precision.
            theta /= max(1, np.abs(theta).max() / MAX_COEFFICIENT)
    yield export_for_goal(whitened, goal, theta)


def export_for_goal(whitened: WhitenedRows, goal: Goal, theta: Floats) -> Scored:
    """Score a model, scaled to its least logistic loss if the goal caps that. Scaling changes no prediction."""
    if goal.constraints.with_log_loss:
        theta = roughly_rescaled(whitened, theta)
    return export(whitened, theta)


def _walk_goal(whitened: WhitenedRows, goal: Goal) -> WalkGoal:
    suing = whitened.suing
    caps = np.append(goal.constraints.caps(), 1e-12)  # the last is on the excess over the bands
    caps[ERROR] += 1e-12
    caps[LOG_LOSS] -= 1e-6
    lines = _walk_lines(suing, goal)
    line_numbers, line_totals = np.nonzero(lines)
    return WalkGoal(
        class_sizes=suing.sizes.ravel().copy(),
        row_weights=suing.measure.weights(suing.sizes.sum(-1)).copy(),
        is_ratio=suing.measure.ratio,
        score=KernelScore.of(suing),
        sign=float(goal.sign),
        minimised=-1 if goal.minimised is None else goal.minimised,
        caps=caps,
        line_starts=np.searchsorted(line_numbers, np.arange(len(lines) + 1)),
        line_totals=line_totals.copy(),
        line_slopes=lines[line_numbers, line_totals],
    )


def _walk_lines(suing: SuingSet, goal: Goal) -> Floats:
    """The lines of a `WalkGoal`, with their zeros. That of a named objective is 0, as the rates give its value."""
    if not goal.functions:
        return np.zeros((0, 0))
    lines = goal.lines(suing)
    objective = np.zeros_like(lines.objective) if goal.linear_objective is None else lines.objective
    return per_positive(suing, np.vstack([objective, lines.excesses()]))


def _loss_hessian(whitened: WhitenedRows, theta: Floats) -> Floats:
    """The Hessian of the logistic loss at `theta`, estimated from a subsample of the points."""
    stride = 1 + len(whitened.Z) // 20_000
    Z = whitened.Z[::stride].astype(np.float32)
    loss = approximate_logistic(whitened.mass[::stride].copy(), whitened.positive_mass[::stride].copy())
    _, _, curvatures = loss(Z @ theta.astype(np.float32))
    # Rows far from the boundary have no curvature here, but gain it along a long step.
    return gram(Z, stride * curvatures, ridge=1e-3)


def _walk_rows(
    whitened: WhitenedRows, nearby: Neighbourhood, row_terms: RowTerms, directions: Floats, hessian: Floats | None
) -> WalkRows:
    """What one walk sees along these directions. With no `hessian`, the loss is left at 0."""
    if hessian is None:
        loss = 0.0
        loss_slopes = np.zeros(len(directions))
        loss_curvature = np.zeros((len(directions), len(directions)))
    else:
        loss, point_slopes, _ = approximate_logistic(whitened.mass, whitened.positive_mass)(nearby.point_margins)
        loss_slopes = directions @ (point_slopes @ whitened.Z)
        loss_curvature = directions @ hessian @ directions.T
    margins = aligned_singles(len(nearby.margins))
    margins[:] = nearby.margins
    margin_slopes = aligned_singles(len(directions), len(margins))
    return WalkRows(
        margins=margins,
        weights=nearby.weights,
        class_starts=nearby.class_starts,
        start_positives=np.append(nearby.positives, row_terms.values(nearby)),
        margin_slopes=np.matmul(directions.astype(np.float32), nearby.Z.T, out=margin_slopes),
        trust_metric=directions @ directions.T / max(TRUST_SHARE * nearby.radius, 1e-12) ** 2,
        loss=loss,
        loss_slopes=loss_slopes,
        loss_curvature=loss_curvature,
        term_costs=row_terms.cohort_costs(nearby),
    )


def _directions(
    nearby: Neighbourhood, feature_axes: Floats, theta: Floats, has_loss_cap: bool, rng: np.random.Generator
) -> Floats:
    """Directions to step in, one to a row: random ones, the intercept, and single features, which gain most.

    Each is scaled to move the rows near the boundary about equally.
    """
    n_coordinates = len(theta)
    n_random = max(32 - n_coordinates, min(n_coordinates, effort.MAX_DIRECTIONS) // 4, 8)
    if len(feature_axes) > effort.MAX_DIRECTIONS:
        feature_axes = feature_axes[rng.permutation(len(feature_axes))[: effort.MAX_DIRECTIONS]]
    random_directions = rng.standard_normal((n_random, n_coordinates)).astype(np.float32) @ nearby.basis
    directions = np.concatenate([random_directions, np.eye(1, n_coordinates), feature_axes])
    directions /= np.sqrt(((directions @ nearby.metric) * directions).sum(1, keepdims=True))
    return directions if has_loss_cap else without_scaling(directions, theta, nearby.metric)


@cache
def _random_draws(log2_count: int) -> Floats:
    """A fixed table of draws for `walk`: a direction, a heavy-tailed signed length, and how far uphill a step may go.

    Each walk takes a stretch of the rows, and has directions of its own.
    """
    rng = np.random.default_rng(0)
    count = 2**log2_count
    lengths = rng.standard_normal(count) * np.exp(rng.standard_normal(count))
    return np.column_stack([rng.random(count), lengths, rng.standard_exponential(count)])

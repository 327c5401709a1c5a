"""Learn where a detector begins to flag, from its scores alone, as planes in the pooled rates.

A score may be flat or move in steps, as a test's yes or no does. So a boundary is found by bisection, which asks only
whether rates pass, and its direction is found the same way wherever the score has no slope that can be trusted.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from detect.arrays import Floats
from detect.counts import confusion, counts_at, divisor, error_rates
from detect.detectors.half_spaces import HalfSpaces
from rashomon import effort
from rashomon.families.pool import Pool
from rashomon.master.program import MasterColumns
from rashomon.master.solution import solve_master
from rashomon.master.solvers import SolverError
from rashomon.problem.goal import Goal
from rashomon.problem.scored import Scored
from rashomon.problem.suing_set import SuingSet

BISECTIONS = 16
SHORT_STEP = 0.01  # in rows, for the slope of a smooth score or boundary
LONG_STEP = 2.0  # in rows, which steps over the stairs of a score that rounds its counts
LONG_STEP_SHARE = 0.25  # or this share of the way from the middle of what passes to its edge, if that is more
STAIR_ALLOWANCE = 0.15  # in rows, by which a plane along a staircase is moved outward
CENTRING_SWEEPS = 2
RANDOM_STARTS = 512  # the rates that are tried if no explainer that is known passes


def pooled_rates(explainer: Scored) -> Floats:
    """An explainer's rates over all events, (F_0, T_0, F_1, T_1, ...)."""
    return error_rates(confusion(explainer.counts)).ravel()


class Boundary:
    """What is known of the boundary of the pooled rates that pass at one delta.

    Attributes:
        goal: The goal as it is pursued against the surrogate, whose threshold is 0.
        planes: The half-spaces so far, as `HalfSpaces` has them. The first excludes nothing.
        interior: Rates that pass, if any are known.
    """

    def __init__(self, suing: SuingSet, pool: Pool, goal: Goal) -> None:
        self.suing = suing
        self.delta = goal.constraints.delta
        self.sizes = suing.sizes.sum(0)
        self.one_row = suing.unit / divisor(self.sizes).ravel()  # what it adds to each rate
        self.goal = goal if self.delta is None else goal.at(0.0)
        self.planes = np.r_[np.zeros(self.sizes.size), -1.0][None]
        self._standard_errors = [0.0]  # of each plane's value, on another table of this size
        self.interior = self._find_interior(pool)
        if self.interior is not None and not self._slope(self.interior, SHORT_STEP).any():
            self._centre_interior()

    def surrogate(self) -> SuingSet:
        """The suing set with the half-spaces as its detector, each moved inward by the detector's `caution`."""
        planes = self.planes.copy()
        planes[:, -1] += self.suing.detector.caution * np.array(self._standard_errors)
        return self.suing.under(HalfSpaces(0, planes=planes))

    def lay_first_planes(self) -> None:
        """Lay planes where an explainer with any rates at all would go. That needs no model."""
        goal = replace(self.goal, constraints=self.goal.constraints.without_log_loss())
        for _ in range(effort.SURROGATE_FIRST_PLANES):
            suing = self.suing.under(HalfSpaces(0, planes=self.planes))
            try:
                rates = solve_master(suing, goal, MasterColumns.of_classes(self.suing, goal), 100.0).z
            except SolverError:
                return
            positives = (self.suing.sizes * rates.reshape(self.suing.sizes.shape)).sum(0)
            if not self.exclude((positives / divisor(self.sizes)).ravel(), 1e-4):
                return

    def exclude(self, rates: Floats, margin: float) -> bool:
        """If these rates are flagged, cut them off by a plane. Returns whether one was laid.

        The plane lies the share `margin` of the way from the boundary to the interior point.
        """
        if self.delta is None:
            return False
        excess = self._score(rates) - self.delta
        if excess <= 0:
            return False
        if self.interior is None:
            normal = self._slope(rates, LONG_STEP)
            if not (normal.any() and np.isfinite(excess)):
                return False
            point = rates - normal * (1 + margin) * excess / (normal @ normal)
        else:
            direction = rates - self.interior
            (reach,) = self._reach(direction[None])
            normal, is_stair = self._normal(self.interior + reach * direction)
            if not normal @ direction > 0:
                normal = direction
            if is_stair:  # the ray may have met the foot of a step, and whole rows can stand on its edge
                reach = min(reach + STAIR_ALLOWANCE * np.abs(normal) @ self.one_row / (normal @ direction), 1)
            point = self.interior + (1 - margin) * reach * direction
        normal = normal / np.linalg.norm(normal)
        self.planes = np.vstack([self.planes, np.r_[normal, -normal @ point]])
        variances = np.abs(point * (1 - point)) * self.one_row
        self._standard_errors.append(math.sqrt(normal**2 @ variances))
        return True

    def _score(self, rates: Floats) -> Floats:
        """The true detector's score of pooled rates, shape (..., 2 * n_groups)."""
        return self.suing.detector.score(counts_at(self.sizes, np.clip(rates, 0, 1)))

    def _reach(self, directions: Floats, halvings: int = BISECTIONS) -> Floats:
        """The share of each direction, up to 1, that one can go from the interior point and still pass."""
        assert self.interior is not None
        passing = np.zeros(len(directions))
        for halving in range(1, halvings + 1):
            middle = passing + 0.5**halving
            passes = self._score(self.interior + middle[:, None] * directions) <= self.delta
            passing = np.where(passes, middle, passing)
        return passing

    def _normal(self, point: Floats) -> tuple[Floats, bool]:
        """The outward normal at a point of the boundary, and whether the boundary is a staircase there.

        The score's own slope is cheap, and serves if the score is smooth. A flat score needs the slope of the gauge.
        If the boundary is itself a staircase, as when counts are rounded, that must be taken over several rows.
        """
        normal = self._slope(point, SHORT_STEP)
        if not self._supports(normal, point):
            normal = self._gauge_slope(point, SHORT_STEP * self.one_row)
        if not self._supports(normal, point):
            return self._gauge_slope(point, self._long_steps), True
        return normal, False

    @cached_property
    def _long_steps(self) -> Floats:
        """A step along each axis that is a fair part of the way from the interior point to the boundary."""
        half_widths = [np.ptp(self._chord(axis)) / 2 for axis in range(self.sizes.size)]
        return np.maximum(LONG_STEP_SHARE * np.array(half_widths), LONG_STEP * self.one_row)

    def _chord(self, axis: int) -> Floats:
        """The least and the greatest value of one rate that pass, with the others at the interior point."""
        assert self.interior is not None
        to_the_sides = np.array([0, 1]) - self.interior[axis]
        directions = np.outer(to_the_sides, np.eye(self.sizes.size)[axis])
        return self.interior[axis] + self._reach(directions) * to_the_sides

    def _centre_interior(self) -> None:
        """Move the interior point away from the boundary. A flat score does not tell how near to that it is."""
        assert self.interior is not None
        for axis in [*range(self.sizes.size)] * CENTRING_SWEEPS:
            centred = self.interior.copy()
            centred[axis] = self._chord(axis).mean()
            if self._score(centred) <= self.delta:
                self.interior = centred

    def _gauge_slope(self, point: Floats, steps: Floats) -> Floats:
        """The gradient of the *gauge*: a point's distance from the interior, over the boundary's in that direction."""
        assert self.interior is not None
        above, below = _stencil(point, steps)
        widths = (above - below).diagonal()
        distance = np.linalg.norm(point - self.interior)
        halvings = 10 + math.ceil(math.log2(1 + distance / widths.min()))
        directions = np.vstack([above, below]) - self.interior
        # Each ray goes twice as far as its point, or else as far as rates can go.
        with np.errstate(divide="ignore", invalid="ignore"):
            to_the_side = np.where(directions > 0, 1 - self.interior, self.interior) / np.abs(directions)
        longest = np.nanmin(to_the_side, axis=1, initial=2)
        reach = longest * self._reach(longest[:, None] * directions, halvings)
        gauge_above, gauge_below = np.split(1 / np.maximum(reach, 0.5**halvings), 2)
        return (gauge_above - gauge_below) / widths

    def _supports(self, normal: Floats, point: Floats) -> bool:
        """Whether all is flagged just beyond the plane through this point of the boundary, for a long step around."""
        offset = point - self.interior
        if not normal @ offset > 0:
            return False
        moves = np.vstack(_stencil(point, self._long_steps)) - point
        rises = moves @ normal
        beyond = point + moves + np.outer(0.1 * np.abs(rises).max() - rises, offset / (normal @ offset))
        is_possible = ((beyond >= 0) & (beyond <= 1)).all(1)
        return bool((self._score(beyond[is_possible]) > self.delta).all())

    def _slope(self, rates: Floats, rows: float) -> Floats:
        """The score's gradient by central differences of so many rows, or zeros if that is not finite."""
        above, below = _stencil(rates, rows * self.one_row)
        with np.errstate(invalid="ignore"):
            gradient = (self._score(above) - self._score(below)) / (above - below).diagonal()
        return gradient if np.isfinite(gradient).all() else np.zeros_like(rates)

    def _find_interior(self, pool: Pool) -> Floats | None:
        """Rates that pass. Those near the honest ones are tried first, then known models', and then random ones."""
        if self.delta is None:
            return None
        group_count = len(self.sizes)
        honest = pooled_rates(pool.honest)
        equalised = np.tile(error_rates(confusion(pool.honest.counts).sum(0)), group_count)
        near_honest = np.array([equalised, honest])
        known = np.array([np.tile([0.0, 1.0], group_count), *map(pooled_rates, pool.models)])
        rng = np.random.default_rng(0)
        shares = np.linspace(0, 1, RANDOM_STARTS)[:, None]
        random = honest + shares * (rng.random((RANDOM_STARTS, len(honest))) - honest)
        for candidates in (near_honest, known, random):
            scores = self._score(candidates)
            if scores.min() <= self.delta:
                return candidates[scores.argmin()]
        return None


def _stencil(rates: Floats, steps: Floats) -> tuple[Floats, Floats]:
    """The points a step above and a step below these rates along each axis, one to a row, and within [0, 1]."""
    return np.clip(rates + np.diag(steps), 0, 1), np.clip(rates - np.diag(steps), 0, 1)

"""Attack a detector that is known only by its scores, through a convex stand-in that is learnt from them.

The stand-in is a set of half-spaces in the pooled rates. Wherever its best explainer is flagged by the true detector,
a new half-space is laid along the true boundary. It only steers: nothing that is proved of it is kept, and every
model is scored again by the true detector.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from detect.arrays import Floats
from detect.counts import confusion, divisor, error_rates
from detect.detectors.convex import ConvexDetector
from rashomon import effort
from rashomon.families.base import Family
from rashomon.families.pool import Pool
from rashomon.master.prices import Prices
from rashomon.master.program import Choices
from rashomon.master.solution import solve_master
from rashomon.master.solvers import SolverError
from rashomon.problem.goal import Goal
from rashomon.problem.suing_set import SuingSet
from rashomon.proofs.certificates import trivial
from rashomon.search.delta_path import DeltaPath, Plan
from rashomon.search.findings import Findings


@dataclass(frozen=True, eq=False, kw_only=True)
class HalfSpaces(ConvexDetector):
    """Each row of `planes` is a comparison, over (F_0, T_0, F_1, T_1, ...) and then 1. It passes at delta 0."""

    name = "stand-in"
    signed = True
    planes: Floats = field(repr=False)

    def compared(self, group_count: int) -> list[int]:
        return [1] * len(self.planes)

    def linear(self, counts: Floats) -> Floats:
        return error_rates(counts).reshape(*counts.shape[:-3], -1) @ self.planes[:, :-1].T + self.planes[:, -1]


class StandInPath(DeltaPath):
    """Proves as any path does, with no use of the detector, and takes every other step against the stand-in."""

    def work_on(self, goal: Goal) -> None:
        if "prove" in self.plan.steps:
            self.take("prove", goal)
        steps = tuple(step for step in self.plan.steps if step != "prove")
        if not steps or self.known.emptiness(goal.constraints, "features"):
            return
        boundary = _Boundary(self.family.suing, self.known.pool, goal)
        boundary.sketch()
        for inward in effort.STAND_IN_ROUNDS:
            family = self.family.on(boundary.stand_in())
            known = _rescored(self.known, family)
            plan = Plan([boundary.goal], ("prove", *steps), self.plan.work, (int(self.rng.integers(2**31)),), None)
            additions = DeltaPath(family, known, plan).run()
            known.absorb(additions)
            suing = self.family.suing
            self.known.pool.models += map(suing.rescore, additions.models)
            self.known.add_mixtures((suing.rescore(one), Prices.free(suing)) for one, _ in additions.mixtures)
            best = filter(None, (known.single(boundary.goal), known.mixture(boundary.goal)))
            if not sum(boundary.exclude(error_rates(confusion(one.counts)).ravel(), inward) for one in best):
                return


def _rescored(known: Findings, family: Family) -> Findings:
    suing, pool = family.suing, known.pool
    constants = [*map(suing.rescore, pool.constants)]
    mixtures = [(suing.rescore(one), Prices.free(suing)) for one, _ in known.mixtures]
    return Findings(
        Pool(suing.rescore(pool.honest), constants, map(suing.rescore, pool.found)), trivial(family.rows), mixtures
    )


class _Boundary:
    """What is known of the edge of the rates that pass at one delta."""

    def __init__(self, suing: SuingSet, pool: Pool, goal: Goal) -> None:
        self.suing, self.delta, self.sizes = suing, goal.constraints.delta, suing.sizes.sum(0)
        self.goal = goal if self.delta is None else goal.at(0.0)
        self.planes = np.r_[np.zeros(self.sizes.size), -1.0][None]
        self.inside = self._well_inside(pool)

    def stand_in(self) -> SuingSet:
        return replace(self.suing, detector=HalfSpaces(0, planes=self.planes))

    def sketch(self) -> None:
        """Lay the first planes where an explainer that may label rows freely would go. That needs no model."""
        count = self.suing.sizes.size
        goal = replace(self.goal, constraints=self.goal.constraints.without_log_loss())
        for _ in range(effort.SKETCH_PLANES):
            suing = self.stand_in()
            try:
                rates = solve_master(suing, goal, Choices(np.eye(count), np.zeros(count), False), 100.0).z
            except SolverError:
                return
            positives = (suing.sizes * rates.reshape(suing.sizes.shape)).sum(0)
            if not self.exclude((positives / divisor(self.sizes)).ravel(), 1e-4):
                return

    def exclude(self, rates: Floats, inward: float) -> bool:
        """If these rates are flagged, cut them off, by the share `inward` of the way inside the boundary."""
        if self.delta is None or (excess := self._score(rates) - self.delta) <= 0:
            return False
        if self.inside is None:
            normal = self._slope(rates)
            if not (normal.any() and np.isfinite(excess)):
                return False
            point = rates - normal * (1 + inward) * excess / (normal @ normal)
        else:
            way, near, far = rates - self.inside, 0.0, 1.0
            for _ in range(16):
                middle = (near + far) / 2
                near, far = (middle, far) if self._score(self.inside + middle * way) <= self.delta else (near, middle)
            normal = self._slope(self.inside + near * way)
            normal = normal if normal @ way > 0 else way
            point = self.inside + (1 - inward) * near * way
        self.planes = np.vstack([self.planes, np.r_[normal, -normal @ point] / np.linalg.norm(normal)])
        return True

    def _score(self, rates: Floats) -> Floats:
        chances = np.clip(rates, 0, 1).reshape(*rates.shape[:-1], *self.sizes.shape)
        return self.suing.detector.score(self.sizes[..., None] * np.stack([1 - chances, chances], -1))

    def _slope(self, rates: Floats) -> Floats:
        """By differences. A score that moves in whole rows needs long ones, and one that is flat gets zeros."""
        for rows in (1e-3, 2.0):
            up, down = (
                np.clip(rates + sign * np.diag(rows * self.suing.unit / divisor(self.sizes).ravel()), 0, 1)
                for sign in (1, -1)
            )
            with np.errstate(invalid="ignore"):
                slope = (self._score(up) - self._score(down)) / (up - down).diagonal()
            if np.isfinite(slope).all() and slope.any():
                return slope
        return np.zeros_like(rates)

    def _well_inside(self, pool: Pool) -> Floats | None:
        """Rates that pass: the honest ones, those made equal between groups, or else a perfect copy's or a model's."""
        if self.delta is None:
            return None
        honest = confusion(pool.honest.counts)
        near = [error_rates(honest).ravel(), np.tile(error_rates(honest.sum(0)), len(honest))]
        far = [np.tile([0.0, 1.0], len(honest)), *(error_rates(confusion(one.counts)).ravel() for one in pool.models)]
        for candidates in map(np.array, (near, far)):
            if (scores := self._score(candidates)).min() <= self.delta:
                return candidates[scores.argmin()]
        return None

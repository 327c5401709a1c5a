"""Attack a detector that is known only by its scores, through a convex surrogate that is learnt from them.

The surrogate is a set of half-spaces in the pooled rates. Wherever its best explainer is flagged by the true detector,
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
from rashomon.master.program import MasterColumns
from rashomon.master.solution import solve_master
from rashomon.master.solvers import SolverError
from rashomon.problem.goal import Goal
from rashomon.problem.scored import Scored
from rashomon.problem.suing_set import SuingSet
from rashomon.proofs.certificates import trivial_certificates
from rashomon.search.delta_path import DeltaPath, Plan
from rashomon.search.findings import Findings, PricedMixture


@dataclass(frozen=True, eq=False, kw_only=True)
class HalfSpaces(ConvexDetector):
    """A detector that passes, at delta 0, the rates within a set of half-spaces.

    Each row of `planes` is one comparison: its coefficients on (F_0, T_0, F_1, T_1, ...), and then a constant.
    """

    name = "stand-in"
    signed = True
    planes: Floats = field(repr=False)

    def compared(self, group_count: int) -> list[int]:
        return [1] * len(self.planes)

    def linear(self, counts: Floats) -> Floats:
        return error_rates(counts).reshape(*counts.shape[:-3], -1) @ self.planes[:, :-1].T + self.planes[:, -1]


class SurrogatePath(DeltaPath):
    """A path that proves with no use of the detector, and takes every other step against the surrogate."""

    def work_on(self, goal: Goal) -> None:
        if "prove" in self.plan.steps:
            self.take("prove", goal)
        steps = tuple(step for step in self.plan.steps if step != "prove")
        if not steps or self.findings.emptiness(goal.constraints, "features"):
            return
        suing = self.family.suing
        boundary = _Boundary(suing, self.findings.pool, goal)
        boundary.lay_first_planes()
        for margin in effort.SURROGATE_MARGINS:
            family = self.family.for_suing_set(boundary.surrogate())
            findings = _rescored_findings(self.findings, family)
            plan = Plan([boundary.goal], ("prove", *steps), self.plan.work, (int(self.rng.integers(2**31)),), None)
            additions = DeltaPath(family, findings, plan).run()
            findings.absorb(additions)
            self.findings.pool.models += map(suing.rescore, additions.models)
            self.findings.add_mixtures(_rescored_mixtures(additions.mixtures, suing))
            best = filter(None, (findings.single(boundary.goal), findings.mixture(boundary.goal)))
            excluded = [boundary.exclude(_pooled_rates(explainer), margin) for explainer in best]
            if not any(excluded):
                return


def _pooled_rates(explainer: Scored) -> Floats:
    """An explainer's rates over all events, (F_0, T_0, F_1, T_1, ...)."""
    return error_rates(confusion(explainer.counts)).ravel()


def _rescored_mixtures(mixtures: list[PricedMixture], suing: SuingSet) -> list[PricedMixture]:
    """The mixtures under another detector. Their prices mean nothing there, and are dropped."""
    return [(suing.rescore(mixture), Prices.unconstrained(suing)) for mixture, _ in mixtures]


def _rescored_findings(findings: Findings, family: Family) -> Findings:
    """The same explainers under the family's detector, with only the trivial certificates."""
    suing = family.suing
    pool = findings.pool
    constants = [*map(suing.rescore, pool.constants)]
    rescored_pool = Pool(suing.rescore(pool.honest), constants, map(suing.rescore, pool.discovered))
    return Findings(rescored_pool, trivial_certificates(family.rows), _rescored_mixtures(findings.mixtures, suing))


class _Boundary:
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
        self.goal = goal if self.delta is None else goal.at(0.0)
        self.planes = np.r_[np.zeros(self.sizes.size), -1.0][None]
        self.interior = self._find_interior(pool)

    def surrogate(self) -> SuingSet:
        """The suing set with the half-spaces as its detector."""
        return replace(self.suing, detector=HalfSpaces(0, planes=self.planes))

    def lay_first_planes(self) -> None:
        """Lay planes where an explainer with any rates at all would go. That needs no model."""
        goal = replace(self.goal, constraints=self.goal.constraints.without_log_loss())
        for _ in range(effort.SURROGATE_FIRST_PLANES):
            suing = self.surrogate()
            try:
                rates = solve_master(suing, goal, MasterColumns.of_classes(self.suing, goal), 100.0).z
            except SolverError:
                return
            positives = (suing.sizes * rates.reshape(suing.sizes.shape)).sum(0)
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
            normal = self._gradient(rates)
            if not (normal.any() and np.isfinite(excess)):
                return False
            point = rates - normal * (1 + margin) * excess / (normal @ normal)
        else:
            direction = rates - self.interior
            passing = 0.0  # shares of `direction`, between which bisection finds the boundary
            flagged = 1.0
            for _ in range(16):
                middle = (passing + flagged) / 2
                if self._score(self.interior + middle * direction) <= self.delta:
                    passing = middle
                else:
                    flagged = middle
            normal = self._gradient(self.interior + passing * direction)
            if not normal @ direction > 0:
                normal = direction
            point = self.interior + (1 - margin) * passing * direction
        self.planes = np.vstack([self.planes, np.r_[normal, -normal @ point] / np.linalg.norm(normal)])
        return True

    def _score(self, rates: Floats) -> Floats:
        """The true detector's score of pooled rates, shape (..., 2 * n_groups)."""
        rates = np.clip(rates, 0, 1).reshape(*rates.shape[:-1], *self.sizes.shape)
        return self.suing.detector.score(self.sizes[..., None] * np.stack([1 - rates, rates], -1))

    def _gradient(self, rates: Floats) -> Floats:
        """The score's gradient by central differences, or zeros where it is flat.

        A score that moves in whole rows needs long steps, so those are tried if short ones show nothing.
        """
        for rows in (1e-3, 2.0):
            steps = np.diag(rows * self.suing.unit / divisor(self.sizes).ravel())
            above = np.clip(rates + steps, 0, 1)
            below = np.clip(rates - steps, 0, 1)
            with np.errstate(invalid="ignore"):
                gradient = (self._score(above) - self._score(below)) / (above - below).diagonal()
            if np.isfinite(gradient).all() and gradient.any():
                return gradient
        return np.zeros_like(rates)

    def _find_interior(self, pool: Pool) -> Floats | None:
        """Rates that pass: the honest ones, those made equal between groups, or else a perfect copy's or a model's."""
        if self.delta is None:
            return None
        honest = confusion(pool.honest.counts)
        group_count = len(honest)
        preferred = [_pooled_rates(pool.honest), np.tile(error_rates(honest.sum(0)), group_count)]
        fallbacks = [np.tile([0.0, 1.0], group_count), *map(_pooled_rates, pool.models)]
        for candidates in map(np.array, (preferred, fallbacks)):
            scores = self._score(candidates)
            if scores.min() <= self.delta:
                return candidates[scores.argmin()]
        return None

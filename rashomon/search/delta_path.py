"""A path: goals that differ in delta alone, worked through in turn. Paths are the units of parallel work."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from detect.detectors.ratio_form import RatioForm
from rashomon import effort
from rashomon.families.base import Attempt, Family
from rashomon.master.prices import Prices
from rashomon.master.solvers import SolverError
from rashomon.problem.goal import ENDS, Goal
from rashomon.proofs.cuts import CutBasis, CutFitter
from rashomon.proofs.finding import prove_for_any, prove_on_features
from rashomon.search.findings import Additions, Findings
from rashomon.search.reduction import Blend, Reduction
from rashomon.threads import one_thread

Step = Literal["prove", "attack", "polish", "draft", "close", "reduce", "blend"]  # each is a method of `DeltaPath`


@dataclass(frozen=True, eq=False)
class Plan:
    """Take these steps for each goal in turn. `work` scales the effort of each try at a single model.

    A goal that is `spared` is reduced only if nothing meets it yet.
    """

    goals: list[Goal]
    steps: tuple[Step, ...]
    work: float
    seed: tuple[int, ...]
    cut_basis: CutBasis | None
    spared: Collection[Goal] = ()


class DeltaPath:
    """A path sees only the findings that it was given and its own, so the order of paths changes nothing."""

    def __init__(self, family: Family, given: Findings, plan: Plan) -> None:
        self.family, self.given, self.plan = family, given, plan
        self.known, self.rng = given.fork(), np.random.default_rng(plan.seed)

    def run(self) -> Additions:
        with one_thread():
            for goal in self.plan.goals:
                self.work_on(goal)
        return self.known.since(self.given)

    def work_on(self, goal: Goal) -> None:
        for step in self.plan.steps:
            self.take(step, goal)

    def take(self, step: Step, goal: Goal) -> None:
        if self.known.emptiness(goal.constraints, "any" if step == "prove" else "features"):
            return
        try:
            getattr(self, step)(goal)
        except SolverError as error:
            self.known.note(goal, f"Every conic solver failed on `{goal.objective}` ({error}).")

    def prove(self, goal: Goal) -> None:
        """Find the certificates that bound a goal, or show that nothing meets its constraints."""
        known, rows = self.known, self.family.rows
        form = rows.suing.form
        if goal.objective == "score" and (isinstance(form, RatioForm) or not form.shape[0]):
            return  # it is not convex
        if not form.shape[0]:  # nothing is known of the detector
            goal = goal.at(None)
        known.certificates += prove_for_any(rows, goal)
        if known.emptiness(goal.constraints):
            return
        if goal.constraints.with_log_loss and self.plan.cut_basis is not None:
            known.certificates += self._cut_fitter.prove(goal)
        elif len(rows.cohort_rows) > len(rows.mass):  # otherwise no two equal rows differ in class
            known.certificates += prove_on_features(rows, goal)

    def attack(self, goal: Goal) -> None:
        """Find a single model."""
        self.family.approach(self._attempt(goal))

    def polish(self, goal: Goal) -> None:
        """Try to better the best single model."""
        self.family.improve(self._attempt(goal))

    def draft(self, goal: Goal) -> None:
        """Find a single model quickly, which may miss the constraints."""
        self.family.draft(self._attempt(goal))

    def close(self, goal: Goal) -> None:
        """Find a single model with no gap, where there are some on either side of that."""
        low, high = (self.known.single(Goal(end, goal.constraints)) for end in ENDS[:2])
        if low and high and low.figures.gap < 0 < high.figures.gap:
            attempt = self._attempt(goal)
            self.family.bridge(attempt, low, high)
            if attempt.slack > 8 * effort.CLOSE_ENOUGH:
                self.polish(goal)

    def reduce(self, goal: Goal) -> None:
        """Run the reduction, in which the family adds to the pool."""
        if not (goal in self.plan.spared and self.known.mixture(goal)) and not self._is_settled(goal):
            self._keep_mixture(goal, self._generate(goal))

    def blend(self, goal: Goal) -> None:
        """Mix the models that are known by now."""
        if not self._is_settled(goal):
            self._keep_mixture(goal, self._reduction(goal).best_blend(self._hint(goal)))

    @cached_property
    def _cut_fitter(self) -> CutFitter:
        assert self.plan.cut_basis is not None
        return CutFitter(self.plan.cut_basis)

    def _attempt(self, goal: Goal) -> Attempt:
        known, prices = self.known, partial(self._prices, goal)
        return Attempt(goal, known.pool, self._bound(goal), known.mixture(goal), prices, self.plan.work, self.rng)

    def _prices(self, goal: Goal) -> Prices:
        return self._generate(goal).solution.prices

    def _generate(self, goal: Goal) -> Blend:
        blend, capped = self._reduction(goal).generate_columns(self.family, self._bound(goal), self._hint(goal))
        if capped:
            cap = f"its cap of {effort.REDUCTION_ROUNDS} rounds"
            self.known.note(goal, f"The reduction for `{goal.objective}` stopped at {cap}.")
        return blend

    def _keep_mixture(self, goal: Goal, blend: Blend) -> None:
        if found := self._reduction(goal).judged_mixture(blend):
            self.known.add_mixtures([found])

    def _is_settled(self, goal: Goal) -> bool:
        """Where the proof or the prices of an earlier master leave no room, a new one would give the same answer."""
        if (best := self.known.mixture(goal)) is None:
            return False
        bound, prices = self._bound(goal), self.known.prices_of(best)
        if prices is not None:
            bound = max(bound, self._reduction(goal).pool_bound(prices))
        return bool(goal.value(best.figures) <= bound + effort.CLOSE_ENOUGH / 4)

    def _hint(self, goal: Goal) -> Prices:
        return self.known.prices_of(self.known.mixture(goal)) or self.known.proof(goal, "features").prices

    def _bound(self, goal: Goal) -> float:
        return self.known.proof(goal, "features").bound(goal)

    def _reduction(self, goal: Goal) -> Reduction:
        return Reduction(self.family.suing, self.known.pool, goal)

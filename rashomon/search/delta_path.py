"""A path: goals that differ in delta alone, worked through in turn. Paths are the units of parallel work."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from detect.detectors.ratio_form import RatioForm
from rashomon import effort
from rashomon.families.base import Attempt, Family
from rashomon.master.prices import Prices
from rashomon.master.solvers import SolverError
from rashomon.problem.goal import Goal
from rashomon.proofs.cuts import CutBasis, CutFitter
from rashomon.proofs.relaxation import prove_for_any, prove_on_features
from rashomon.search.findings import Additions, Findings
from rashomon.search.reduction import PoolSolution, Reduction
from rashomon.threads import one_thread

Step = Literal["prove", "attack", "polish", "draft", "close", "reduce", "blend"]  # each is a method of `DeltaPath`


@dataclass(frozen=True, eq=False)
class Plan:
    """The work of one path: take these steps for each goal in turn.

    Attributes:
        goals: They are normalised, so that the search's tolerances suit every objective.
        work: A factor on the effort of each try at a single model.
        cut_basis: What proofs under a cap on the logistic loss need. None if there are to be none.
        low_priority: Goals that skip the reduction once some explainer meets them.
    """

    goals: list[Goal]
    steps: tuple[Step, ...]
    work: float
    seed: tuple[int, ...]
    cut_basis: CutBasis | None
    low_priority: Collection[Goal] = ()


class DeltaPath:
    """Carries out a plan. It sees only the initial findings and its own, so the order of paths changes nothing."""

    def __init__(self, family: Family, initial: Findings, plan: Plan) -> None:
        self.family = family
        self.initial = initial
        self.plan = plan
        self.findings = initial.fork()
        self.rng = np.random.default_rng(plan.seed)
        self._cut_fitters: dict[Goal, CutFitter] = {}  # by goal, without its delta

    def run(self) -> Additions:
        """Work through every goal, and return what is new."""
        with one_thread():
            for goal in self.plan.goals:
                self.work_on(goal)
        return self.findings.since(self.initial)

    def work_on(self, goal: Goal) -> None:
        """Take each step of the plan for one goal."""
        for step in self.plan.steps:
            self.take(step, goal)

    def take(self, step: Step, goal: Goal) -> None:
        """Take one step, unless the goal is proved impossible. A failure of the solvers becomes a note."""
        if self.findings.emptiness(goal.constraints, "any" if step == "prove" else "features"):
            return
        try:
            getattr(self, step)(goal)
        except SolverError as error:
            self.findings.note(goal, f"Every conic solver failed on `{goal.objective}` ({error}).")

    def prove(self, goal: Goal) -> None:
        """Find the certificates that bound a goal, or show that nothing meets its constraints."""
        findings = self.findings
        rows = self.family.rows
        form = rows.suing.form
        form_is_unknown = not form.shape[0]
        if goal.objective == "score" and (isinstance(form, RatioForm) or form_is_unknown):
            return  # the objective is not convex
        if form_is_unknown:
            goal = goal.at(None)
        findings.certificates += prove_for_any(rows, goal)
        if findings.emptiness(goal.constraints):
            return
        # Knowing that equal rows get equal predictions helps only if some differ in class, or perhaps in row weight.
        parts_of_points = len(rows.point_of_row) if goal.row_functions else len(rows.cohort_rows)
        if goal.constraints.with_log_loss and self.plan.cut_basis is not None:
            if goal.at(None) not in self._cut_fitters:
                self._cut_fitters[goal.at(None)] = CutFitter(self.plan.cut_basis, goal)
            findings.certificates += self._cut_fitters[goal.at(None)].prove(goal)
        elif parts_of_points > len(rows.mass):
            findings.certificates += prove_on_features(rows, goal)

    def attack(self, goal: Goal) -> None:
        """Find a single model."""
        self.family.approach(self._attempt(goal))

    def polish(self, goal: Goal) -> None:
        """Try to improve on the best single model."""
        self.family.improve(self._attempt(goal))

    def draft(self, goal: Goal) -> None:
        """Find a single model quickly, which may miss the constraints."""
        self.family.draft(self._attempt(goal))

    def close(self, goal: Goal) -> None:
        """Find a single model with no gap, if models with a negative and with a positive gap are known."""
        low = self.findings.single(Goal("low", goal.constraints))
        high = self.findings.single(Goal("high", goal.constraints))
        if low and high and low.figures.gap < 0 < high.figures.gap:
            attempt = self._attempt(goal)
            self.family.bridge(attempt, low, high)
            if attempt.slack > 8 * effort.OPTIMALITY_TOLERANCE:
                self.polish(goal)

    def reduce(self, goal: Goal) -> None:
        """Find a mixture by the reduction, in which the family adds to the pool."""
        if goal in self.plan.low_priority and self.findings.mixture(goal):
            return
        if not self._is_settled(goal):
            self._keep_mixture(goal, self._generate_columns(goal))

    def blend(self, goal: Goal) -> None:
        """Find the best mixture of the models that are known by now."""
        if not self._is_settled(goal):
            self._keep_mixture(goal, self._reduction(goal).solve_over_pool(self._hint(goal)))

    def _attempt(self, goal: Goal) -> Attempt:
        mixture = self.findings.mixture(goal)
        prices = partial(self._prices, goal)
        return Attempt(goal, self.findings.pool, self._bound(goal), mixture, prices, self.plan.work, self.rng)

    def _prices(self, goal: Goal) -> Prices:
        return self._generate_columns(goal).solution.prices

    def _generate_columns(self, goal: Goal) -> PoolSolution:
        solution, capped = self._reduction(goal).generate_columns(self.family, self._bound(goal), self._hint(goal))
        if capped:
            rounds = effort.REDUCTION_ROUNDS
            self.findings.note(goal, f"The reduction for `{goal.objective}` stopped at its cap of {rounds} rounds.")
        return solution

    def _keep_mixture(self, goal: Goal, solution: PoolSolution) -> None:
        priced_mixture = self._reduction(goal).admitted_mixture(solution)
        if priced_mixture:
            self.findings.add_mixtures([priced_mixture])

    def _is_settled(self, goal: Goal) -> bool:
        """Whether the proof, or the prices of an earlier master, leave no room for a better mixture of the pool."""
        best = self.findings.mixture(goal)
        if best is None:
            return False
        bound = self._bound(goal)
        prices = self.findings.prices_of(best)
        if prices is not None:
            bound = max(bound, self._reduction(goal).pool_bound(prices))
        return bool(goal.value(best) <= bound + effort.OPTIMALITY_TOLERANCE / 4)

    def _hint(self, goal: Goal) -> Prices:
        """Prices to start the master from: those of the best mixture, or else those of the best proof."""
        return self.findings.prices_of(self.findings.mixture(goal)) or self.findings.proof(goal, "features").prices

    def _bound(self, goal: Goal) -> float:
        return self.findings.proof(goal, "features").bound(goal)

    def _reduction(self, goal: Goal) -> Reduction:
        return Reduction(self.family.suing, self.findings.pool, goal)

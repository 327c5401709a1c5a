"""A path: goals that differ in delta alone, worked through in turn. Paths are the units of parallel work."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from detect.arrays import Floats
from rashomon.families.logistic.oracle import Oracle
from rashomon.families.logistic.single import CLOSE_ENOUGH, LocalSearch
from rashomon.master.solvers import SolverError
from rashomon.problem.goal import ENDS, Goal
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.certificates import Certificate, Cut
from rashomon.proofs.cuts import prove_with_loss
from rashomon.proofs.finding import prove_for_any, prove_on_features
from rashomon.proofs.span import Span
from rashomon.search.findings import Findings, Note, failure_note
from rashomon.search.pool import Candidate, Mixed, varying
from rashomon.search.reduction import ROUNDS, best_blend, generate_columns, judged_mixture, pool_bound
from rashomon.threads import one_thread


@dataclass(eq=False)
class Additions:
    """What one path adds to the findings."""

    candidates: list[Candidate]
    mixtures: list[Mixed]
    certificates: list[Certificate]
    notes: list[Note]


@dataclass(eq=False)
class DeltaPath:
    """A path sees only the findings that it was given and its own, so the order of paths changes nothing."""

    whitened: WhitenedRows
    known: Findings
    goals: list[Goal]
    for_cuts: tuple[Span, Cut] | None
    work: float
    seed: tuple[int, ...]
    rng: np.random.Generator = field(init=False)

    def run(self, steps: tuple["Step", ...]) -> Additions:
        """Take these steps for each goal in turn, unless nothing can meet its limits."""
        given = self.known
        self.known, self.rng = given.fork(), np.random.default_rng(self.seed)
        with one_thread():
            for goal in self.goals:
                for step in steps:
                    if not self.known.emptiness(goal.constraints, "any" if step is DeltaPath.prove else "features"):
                        with self._surviving(goal):
                            step(self, goal)
        return Additions(
            self.known.pool.candidates[len(given.pool.candidates) :],
            self.known.mixtures[len(given.mixtures) :],
            self.known.certificates[len(given.certificates) :],
            self.known.notes,
        )

    def prove(self, goal: Goal) -> None:
        """Find the certificates that bound a goal, or show its limits to be empty."""
        known, whitened = self.known, self.whitened
        known.certificates += prove_for_any(whitened, goal)
        if known.emptiness(goal.constraints):
            return
        if goal.constraints.max_log_loss is not None and self.for_cuts is not None:
            span, plain = self.for_cuts
            known.certificates += prove_with_loss(whitened, span, goal, known.honest.theta, plain)
        elif len(whitened.cohort_rows) > len(whitened.Z):  # otherwise no two equal rows differ in class
            known.certificates += prove_on_features(whitened, goal)

    def attack(self, goal: Goal) -> None:
        """Find a single model, from the heaviest member of the best mixture so far or the honest explainer."""
        self._local_search(goal).approach(self._starts(goal)[0])

    def polish(self, goal: Goal) -> None:
        """Try to better the best single model."""
        mixture = self.known.mixture(goal)
        self._local_search(goal).improve(
            self._starts(goal), float(goal.value(mixture.figures)) if mixture else math.inf
        )

    def close(self, goal: Goal) -> None:
        """Find a single model with no gap, where there are some on either side of that."""
        low, high = (self.known.single(Goal(end, goal.constraints)) for end in ENDS[:2])
        if low and high and low.figures.gap < 0 < high.figures.gap:
            local = self._local_search(goal)
            local.bridge(low.theta, high.theta)
            if local.slack > 8 * CLOSE_ENOUGH:
                self.polish(goal)

    def reduce(self, goal: Goal) -> None:
        """Run the reduction, whose oracle adds to the pool."""
        self._mix(goal, with_oracle=True)

    def blend(self, goal: Goal) -> None:
        """Mix the models that are known by now."""
        self._mix(goal, with_oracle=False)

    def _mix(self, goal: Goal, *, with_oracle: bool) -> None:
        known, whitened = self.known, self.whitened
        proof, best = known.proof(goal, "features"), known.mixture(goal)
        hint, bound = proof.prices, proof.bound(goal)
        if best is not None:
            hint = best.prices or hint
            # Where the prices of an earlier master still hold, a new one would give the same answer.
            settled = bound if best.prices is None else max(bound, pool_bound(whitened, known.pool, goal, best.prices))
            if goal.value(best.figures) <= settled + CLOSE_ENOUGH / 4:
                return
        if with_oracle:
            blend, capped = generate_columns(self._oracle, known.pool, goal, bound, hint)
            if capped:
                note = f"The reduction for `{goal.objective}` stopped at its cap of {ROUNDS} rounds."
                known.notes.append((goal.constraints, note))
        else:
            blend = best_blend(whitened, known.pool, goal, hint)
        if found := judged_mixture(self.whitened, known.pool, goal, blend):
            known.mixtures.append(found)

    def _starts(self, goal: Goal) -> list[Floats]:
        mixture = self.known.mixture(goal)
        return varying(mixture.members if mixture else [], self.known.pool)

    def _local_search(self, goal: Goal) -> LocalSearch:
        bound = self.known.proof(goal, "features").bound(goal)
        return LocalSearch(self.whitened, self.known.pool, goal, bound, self.work, self.rng)

    @cached_property
    def _oracle(self) -> Oracle:
        return Oracle(self.whitened)

    @contextmanager
    def _surviving(self, goal: Goal) -> Iterator[None]:
        try:
            yield
        except SolverError as error:
            self.known.notes.append(failure_note(goal, error))


Step = Callable[[DeltaPath, Goal], None]

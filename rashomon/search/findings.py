"""All that a search has found. Every model and every certificate is offered to every goal.

That one rule makes the three ranges nested, and makes them widen as the limits loosen.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from detect.arrays import Bools, Floats
from detect.errors import ProofViolation
from rashomon.problem.goal import Constraints, Figures, Goal
from rashomon.proofs.certificates import Certificate, Scope, bounds, covers
from rashomon.search.pool import Candidate, Mixed, Pool

PROOF_TOLERANCE = 1e-9
Note = tuple[Constraints, str]  # what went wrong in the search within these limits


def failure_note(goal: Goal, error: Exception) -> Note:
    return goal.constraints, f"Every conic solver failed on `{goal.objective}` ({error})."


@dataclass(eq=False)
class Findings:
    """Single models, mixtures, certificates (the trivial ones first), and notes on what went wrong where."""

    pool: Pool
    certificates: list[Certificate]
    mixtures: list[Mixed] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    _mixed: Floats = field(init=False, default_factory=lambda: np.zeros((0, len(Figures._fields))))
    _terms: Floats = field(init=False, default_factory=lambda: np.zeros((0, 3, 5)))
    _narrow: Bools = field(init=False, default_factory=lambda: np.zeros(0, dtype=bool))

    @property
    def honest(self) -> Candidate:
        return self.pool.candidates[0]

    def single(self, goal: Goal) -> Candidate | None:
        return self.pool.best(goal)

    def mixture(self, goal: Goal) -> Mixed | None:
        """The best mixture; a single model is a mixture of one."""
        if fresh := self.mixtures[len(self._mixed) :]:
            self._mixed = np.vstack([self._mixed, [mixture.figures for mixture in fresh]])
        single, at = self.single(goal), goal.best(self._mixed)
        mixture = None if at is None else self.mixtures[at]
        if single is None or (mixture and goal.best(np.array([single.figures, mixture.figures])) == 1):
            return mixture
        return Mixed((single,), np.ones(1), single.figures, single.counts)

    def proof(self, goal: Goal, scope: Scope = "any") -> Certificate:
        """The certificate with the highest bound on the goal."""
        return self.certificates[int(np.argmax(self._bounds(goal, scope)))]

    def emptiness(self, constraints: Constraints, scope: Scope = "any") -> Certificate | None:
        """A certificate that nothing meets the limits, if there is one. The wider its scope, the better."""
        empty = np.flatnonzero(self._bounds(Goal("nothing", constraints), scope) == math.inf)
        return min((self.certificates[at] for at in empty), key=lambda proof: proof.scope != "any", default=None)

    def check(self, goal: Goal, figures: Figures | None = None, scope: Scope = "features") -> None:
        """Raise ProofViolation if an explainer within the goal's limits, by default our best, beats a proof."""
        if figures is None:
            if (found := self.mixture(goal)) is None:
                return
            figures = found.figures
        reached = float(goal.value(figures))
        bound = math.inf if self.emptiness(goal.constraints, scope) else self._bounds(goal, scope).max()
        if reached < bound - PROOF_TOLERANCE:
            raise ProofViolation(
                f"A model reaches {reached} for {goal}, beyond a proved bound of {bound}. "
                "This is a bug in unwash; please report it."
            )

    def _bounds(self, goal: Goal, scope: Scope) -> Floats:
        """Each certificate's bound, or minus infinity if it covers too few explainers."""
        if fresh := self.certificates[len(self._terms) :]:
            self._terms = np.concatenate([self._terms, [certificate.terms for certificate in fresh]])
            self._narrow = np.append(self._narrow, [certificate.scope != "any" for certificate in fresh])
        found = bounds(self._terms, goal)
        return found if covers("features", goal.constraints, scope) else np.where(self._narrow, -math.inf, found)

    def fork(self) -> "Findings":
        return Findings(Pool(self.pool.candidates), list(self.certificates), list(self.mixtures))

    def keep_best(self, goals: Collection[Goal]) -> None:
        """Drop the models that are best for none of these goals, and in no best mixture."""
        singles = [single for goal in goals if (single := self.single(goal))]
        mixtures = [mixture for goal in goals if (mixture := self.mixture(goal)) and len(mixture.members) > 1]
        first = self.pool.candidates[:3]
        # A path in another process returns copies of the members that it was given, so compare by coefficients.
        kept = {
            one.theta.tobytes(): one for one in (*singles, *(member for mixed in mixtures for member in mixed.members))
        }
        for one in first:
            kept.pop(one.theta.tobytes(), None)
        self.pool, self.mixtures = Pool([*first, *kept.values()]), list(dict.fromkeys(mixtures))
        self._mixed = self._mixed[:0]

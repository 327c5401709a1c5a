"""All that a search has found. Every model and every certificate is offered to every goal.

That one rule makes the three ranges nested, and makes them widen as the limits loosen.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from detect.arrays import Bools, Floats
from detect.errors import ProofViolation
from rashomon.families.pool import Pool
from rashomon.master.prices import Prices
from rashomon.problem.explainer import Mixture
from rashomon.problem.goal import Constraints, Figures, Goal
from rashomon.problem.suing_set import Scored, SuingSet
from rashomon.proofs.certificates import Certificate, Scope, bounds, covers

PROOF_TOLERANCE = 1e-9
Note = tuple[Constraints, str]  # what went wrong in the search within these constraints
Mixed = tuple[Scored, Prices]  # a mixture, and the prices of the master that chose it


class Additions(NamedTuple):
    """What one path adds to the findings."""

    models: list[Scored]
    mixtures: list[Mixed]
    certificates: list[Certificate]
    notes: list[Note]


@dataclass(eq=False)
class Findings:
    """Single models, mixtures, certificates (the trivial ones first), and notes on what went wrong where."""

    pool: Pool
    certificates: list[Certificate]
    mixtures: list[Mixed] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    _mixed: Floats = field(init=False, default_factory=lambda: np.zeros((0, len(Figures._fields))))
    _terms: Floats = field(init=False, default_factory=lambda: np.zeros(0))
    _narrow: Bools = field(init=False, default_factory=lambda: np.zeros(0, dtype=bool))
    _mixture_of: dict[Goal, tuple[int, Scored | None, Scored | None]] = field(init=False, default_factory=dict)
    _bounds_of: dict[Goal, Floats] = field(init=False, default_factory=dict)

    @property
    def honest(self) -> Scored:
        return self.pool.honest

    def single(self, goal: Goal) -> Scored | None:
        return self.pool.best(goal)

    def mixture(self, goal: Goal) -> Scored | None:
        """The best mixture; a single model is a mixture of one."""
        single = self.single(goal)
        if (known := self._mixture_of.get(goal)) and known[:2] == (len(self.mixtures), single):
            return known[2]
        if fresh := self.mixtures[len(self._mixed) :]:
            self._mixed = np.vstack([self._mixed, [mixture.figures for mixture, _ in fresh]])
        best = None if (at := goal.best(self._mixed)) is None else self.mixtures[at][0]
        if single and not (best and goal.best(np.array([single.figures, best.figures])) == 1):
            best = replace(single, model=Mixture.of(single.model), members=(single,))
        self._mixture_of[goal] = len(self.mixtures), single, best
        return best

    def prices_of(self, mixture: Scored | None) -> Prices | None:
        """Those of the master that chose this mixture, if one did."""
        return next((prices for known, prices in self.mixtures if known is mixture), None)

    def note(self, goal: Goal, text: str) -> None:
        self.notes.append((goal.constraints, text))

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
            new = np.array([certificate.terms for certificate in fresh])
            self._terms = np.concatenate([self._terms, new]) if len(self._terms) else new
            self._narrow = np.append(self._narrow, [certificate.scope != "any" for certificate in fresh])
        if (found := self._bounds_of.get(goal)) is None or len(found) < len(self._terms):
            found = self._bounds_of[goal] = bounds(self._terms, goal)
        return found if covers("features", goal.constraints, scope) else np.where(self._narrow, -math.inf, found)

    def fork(self) -> "Findings":
        return Findings(self.pool.holding(self.pool.found), list(self.certificates), list(self.mixtures))

    def since(self, given: "Findings") -> Additions:
        """What has been found since this was forked from `given`."""
        return Additions(
            self.pool.models[len(given.pool.models) :],
            self.mixtures[len(given.mixtures) :],
            self.certificates[len(given.certificates) :],
            self.notes,
        )

    def absorb(self, additions: Additions) -> None:
        self.pool.models += additions.models
        self.mixtures += additions.mixtures
        self.certificates += additions.certificates
        self.notes += additions.notes

    def rewrite(self, change: Callable[[Scored], Scored], suing: SuingSet) -> None:
        """Replace each model that was found, in mixtures too, with one that has the same counts."""
        done = {_fingerprint(one): one for one in self.pool.given}

        def changed(one: Scored) -> Scored:
            if (key := _fingerprint(one)) not in done:
                done[key] = change(one)
            return done[key]

        self.pool = self.pool.holding(map(changed, self.pool.found))
        for at, (mixture, prices) in enumerate(self.mixtures):
            if (members := tuple(map(changed, mixture.members))) != mixture.members:
                self.mixtures[at] = suing.mix(members, Mixture.of(mixture.model).weights), prices
        self._mixed, self._mixture_of = self._mixed[:0], {}

    def keep_best(self, goals: Collection[Goal]) -> None:
        """Drop the models that are best for none of these goals, and in no best mixture."""
        singles = [single for goal in goals if (single := self.single(goal))]
        mixtures = [mixture for goal in goals if (mixture := self.mixture(goal)) and len(mixture.members) > 1]
        kept = {
            _fingerprint(one): one for one in (*singles, *(member for mixed in mixtures for member in mixed.members))
        }
        for one in self.pool.given:
            kept.pop(_fingerprint(one), None)
        prices = dict(self.mixtures)
        self.pool, self.mixtures = (
            self.pool.holding(kept.values()),
            [(one, prices[one]) for one in dict.fromkeys(mixtures)],
        )
        self._mixed, self._mixture_of = self._mixed[:0], {}


def _fingerprint(model: Scored) -> bytes:
    """Models that agree in this serve every goal alike, as do the copies that a path in another process returns."""
    return np.append(model.counts, model.figures.log_loss).tobytes()

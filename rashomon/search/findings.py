"""All that a search has found. Every model and every certificate is offered to every goal.

That one rule makes the three ranges nested, and makes them widen as the limits loosen.
"""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats
from detect.errors import ProofViolation
from rashomon.families.pool import Pool, Ranking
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


class Findings:
    """Single models, mixtures, certificates (the trivial ones first), and notes on what went wrong where."""

    def __init__(self, pool: Pool, certificates: list[Certificate], mixtures: Iterable[Mixed] = ()) -> None:
        self.certificates, self.notes = certificates, list[Note]()
        self._terms: Floats = np.zeros(0)
        self._narrow = np.zeros(0, dtype=bool)
        self._bounds_of: dict[Goal, Floats] = {}
        self._hold(pool, mixtures)

    @property
    def honest(self) -> Scored:
        return self.pool.honest

    @property
    def mixtures(self) -> list[Mixed]:
        return [(one, self._prices[one]) for one in self._mixed.models]

    def add_mixtures(self, mixtures: Iterable[Mixed]) -> None:
        for mixture, prices in mixtures:
            self._mixed.add(mixture)
            self._prices[mixture] = prices

    def single(self, goal: Goal) -> Scored | None:
        return self.pool.best(goal)

    def mixture(self, goal: Goal) -> Scored | None:
        """The best mixture; a single model is a mixture of one."""
        single, mixed = self.single(goal), self._mixed.best(goal)
        if single is None or (mixed and goal.prefers(mixed.figures, single.figures)):
            return mixed
        return replace(single, model=Mixture.of(single.model), members=(single,))

    def prices_of(self, mixture: Scored | None) -> Prices | None:
        """Those of the master that chose this mixture, if one did."""
        return self._prices.get(mixture) if mixture else None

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
        return Findings(self.pool.holding(self.pool.found), list(self.certificates), self.mixtures)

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
        self.add_mixtures(additions.mixtures)
        self.certificates += additions.certificates
        self.notes += additions.notes

    def rewrite(self, change: Callable[[Scored], Scored], suing: SuingSet) -> None:
        """Replace each model that was found, in mixtures too, with one that has the same counts."""
        done = {_fingerprint(one): one for one in self.pool.given}

        def changed(one: Scored) -> Scored:
            if (key := _fingerprint(one)) not in done:
                done[key] = change(one)
            return done[key]

        def remixed(mixture: Scored) -> Scored:
            members = tuple(map(changed, mixture.members))
            return mixture if members == mixture.members else suing.mix(members, Mixture.of(mixture.model).weights)

        pool = self.pool.holding(map(changed, self.pool.found))
        self._hold(pool, [(remixed(mixture), prices) for mixture, prices in self.mixtures])

    def keep_best(self, goals: Collection[Goal]) -> None:
        """Drop the models that are best for none of these goals, and in no best mixture."""
        singles = [single for goal in goals if (single := self.single(goal))]
        mixtures = dict.fromkeys(one for goal in goals if (one := self.mixture(goal)) and len(one.members) > 1)
        used = dict.fromkeys([*singles, *(member for mixture in mixtures for member in mixture.members)])
        kept = {_fingerprint(one): one for one in used}
        for one in self.pool.given:
            kept.pop(_fingerprint(one), None)
        self._hold(self.pool.holding(kept.values()), [(one, self._prices[one]) for one in mixtures])

    def _hold(self, pool: Pool, mixtures: Iterable[Mixed]) -> None:
        self.pool, self._mixed, self._prices = pool, Ranking(), dict[Scored, Prices]()
        self.add_mixtures(mixtures)


def _fingerprint(model: Scored) -> bytes:
    """Models that agree in this serve every goal alike, as do the copies that a path in another process returns."""
    return model.counts.tobytes() + model.figures.log_loss.hex().encode()

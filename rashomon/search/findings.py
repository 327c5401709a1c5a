"""All that a search has found. Every model and every certificate is offered to every goal.

That one rule makes the three ranges nested, and makes them widen as the limits loosen.
"""

import math
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats
from detect.errors import ProofViolation
from rashomon.families.pool import Pool, Ranking
from rashomon.master.prices import Prices
from rashomon.problem.explainer import Mixture
from rashomon.problem.goal import Constraints, Goal
from rashomon.problem.linear import LinearFunction
from rashomon.problem.scored import Figures, Scored
from rashomon.problem.suing_set import SuingSet
from rashomon.proofs.certificates import Certificate, LinearMultipliers, Scope, bounds, covers

PROOF_TOLERANCE = 1e-9
Note = tuple[Constraints, str]  # what went wrong in the search within these constraints
PricedMixture = tuple[Scored, Prices]  # a mixture, and the prices of the master that chose it


class Additions(NamedTuple):
    """What one path adds to the findings."""

    models: list[Scored]
    mixtures: list[PricedMixture]
    certificates: list[Certificate]
    notes: list[Note]


class Findings:
    """Single models, mixtures, certificates (the trivial ones first), and notes on what went wrong where."""

    def __init__(self, pool: Pool, certificates: list[Certificate], mixtures: Iterable[PricedMixture] = ()) -> None:
        self.certificates = certificates
        self.notes: list[Note] = []
        # Caches, which grow with `certificates`.
        self._terms: Floats = np.zeros(0)
        self._needs_features = np.zeros(0, dtype=bool)
        self._linear_multipliers: list[LinearMultipliers] = []
        self._bounds_by_goal: dict[Goal, Floats] = {}
        self._set_explainers(pool, mixtures)

    @property
    def honest(self) -> Scored:
        """The model that follows the black box, and has no other aim."""
        return self.pool.honest

    @property
    def mixtures(self) -> list[PricedMixture]:
        """Each mixture that is kept, with its prices."""
        return [(mixture, self._prices[mixture]) for mixture in self._mixtures.models]

    def add_mixtures(self, mixtures: Iterable[PricedMixture]) -> None:
        for mixture, prices in mixtures:
            self._mixtures.add(mixture)
            self._prices[mixture] = prices

    def single(self, goal: Goal) -> Scored | None:
        """The best single model for a goal, or None if none meets its constraints."""
        return self.pool.best(goal)

    def mixture(self, goal: Goal) -> Scored | None:
        """The best mixture for a goal, or None. A single model counts as a mixture of one."""
        single = self.single(goal)
        mixture = self._mixtures.best(goal)
        if single is None or (mixture and goal.prefers(mixture, single)):
            return mixture
        return replace(single, model=Mixture.of(single.model), members=(single,))

    def prices_of(self, mixture: Scored | None) -> Prices | None:
        """The prices of the master that chose this mixture, if one did."""
        return self._prices.get(mixture) if mixture else None

    def note(self, goal: Goal, text: str) -> None:
        """Record something that went wrong in the search for a goal."""
        self.notes.append((goal.constraints, text))

    def notes_on(self, constraints: Constraints) -> list[str]:
        """The distinct notes from searches under these constraints."""
        normalised = constraints.normalised()
        return list(dict.fromkeys(text for where, text in self.notes if where == normalised))

    def proof(self, goal: Goal, scope: Scope = "any") -> Certificate:
        """The certificate with the highest bound on the goal."""
        return self.certificates[int(np.argmax(self._bounds(goal, scope)))]

    def emptiness(self, constraints: Constraints, scope: Scope = "any") -> Certificate | None:
        """A certificate that nothing meets the limits, if there is one. The wider scope is preferred."""
        positions = np.flatnonzero(self._bounds(Goal("nothing", constraints), scope) == math.inf)
        proofs = (self.certificates[position] for position in positions)
        return min(proofs, key=lambda proof: proof.scope != "any", default=None)

    def check(self, goal: Goal, explainer: Scored | Figures | None = None, scope: Scope = "features") -> None:
        """Raise ProofViolation if an explainer within the goal's limits, by default our best, beats a proof."""
        if explainer is None:
            explainer = self.mixture(goal)
        if explainer is None:
            return
        reached = float(goal.value(explainer))
        bound = math.inf if self.emptiness(goal.constraints, scope) else self._bounds(goal, scope).max()
        if reached < bound - PROOF_TOLERANCE * goal.scale:
            raise ProofViolation(
                f"A model reaches {reached} for {goal}, beyond a proved bound of {bound}. "
                "This is a bug in unwash; please report it."
            )

    def fork(self) -> "Findings":
        """A copy, without the notes, that can be added to apart from this one."""
        return Findings(self.pool.with_models(self.pool.discovered), list(self.certificates), self.mixtures)

    def since(self, parent: "Findings") -> Additions:
        """What has been found since this was forked from `parent`."""
        return Additions(
            self.pool.models[len(parent.pool.models) :],
            self.mixtures[len(parent.mixtures) :],
            self.certificates[len(parent.certificates) :],
            self.notes,
        )

    def absorb(self, additions: Additions) -> None:
        """Take in what a path has found."""
        self.pool.models += additions.models
        self.add_mixtures(additions.mixtures)
        self.certificates += additions.certificates
        self.notes += additions.notes

    def rewrite(self, change: Callable[[Scored], Scored], suing: SuingSet, goals: Collection[Goal]) -> None:
        """Replace each model that was found, in mixtures too, by `change` of it, which must predict the same.

        Of several models that serve all these goals alike, the first stands for the rest.
        """
        functions = _row_functions(goals)
        rewritten = {_fingerprint(model, functions): model for model in self.pool.initial}

        def changed(model: Scored) -> Scored:
            key = _fingerprint(model, functions)
            if key not in rewritten:
                rewritten[key] = change(model)
            return rewritten[key]

        def remixed(mixture: Scored) -> Scored:
            members = tuple(map(changed, mixture.members))
            return mixture if members == mixture.members else suing.mix(members, Mixture.of(mixture.model).weights)

        pool = self.pool.with_models(map(changed, self.pool.discovered))
        self._set_explainers(pool, [(remixed(mixture), prices) for mixture, prices in self.mixtures])

    def keep_best(self, goals: Collection[Goal]) -> None:
        """Drop the models that are best for none of these goals, and in no best mixture."""
        functions = _row_functions(goals)
        singles = filter(None, map(self.single, goals))
        best_mixtures = filter(None, map(self.mixture, goals))
        mixtures = dict.fromkeys(mixture for mixture in best_mixtures if len(mixture.members) > 1)
        used = dict.fromkeys([*singles, *(member for mixture in mixtures for member in mixture.members)])
        kept = {_fingerprint(model, functions): model for model in used}
        for model in self.pool.initial:
            kept.pop(_fingerprint(model, functions), None)
        priced_mixtures = [(mixture, self._prices[mixture]) for mixture in mixtures]
        self._set_explainers(self.pool.with_models(kept.values()), priced_mixtures)

    def _bounds(self, goal: Goal, scope: Scope) -> Floats:
        """Each certificate's bound, or minus infinity if it covers too few explainers for the scope."""
        new_certificates = self.certificates[len(self._terms) :]
        if new_certificates:
            new_terms = np.array([certificate.terms for certificate in new_certificates])
            self._terms = np.concatenate([self._terms, new_terms]) if len(self._terms) else new_terms
            needs_features = [certificate.scope != "any" for certificate in new_certificates]
            self._needs_features = np.append(self._needs_features, needs_features)
            self._linear_multipliers += [certificate.prices.linear_multipliers for certificate in new_certificates]
        all_bounds = self._bounds_by_goal.get(goal)
        if all_bounds is None or len(all_bounds) < len(self._terms):
            all_bounds = self._bounds_by_goal[goal] = bounds(self._terms, goal, self._linear_multipliers)
        if covers("features", goal.constraints, scope):
            return all_bounds
        return np.where(self._needs_features, -math.inf, all_bounds)

    def _set_explainers(self, pool: Pool, mixtures: Iterable[PricedMixture]) -> None:
        self.pool = pool
        self._mixtures = Ranking()
        self._prices: dict[Scored, Prices] = {}
        self.add_mixtures(mixtures)


def _row_functions(goals: Iterable[Goal]) -> list[LinearFunction]:
    """The distinct functions in these goals that can tell apart two models with the same counts."""
    return [*dict.fromkeys(function.normalised for goal in goals for function in goal.row_functions)]


def _fingerprint(model: Scored, functions: Sequence[LinearFunction]) -> Hashable:
    """A key that is equal for models that serve every goal alike, such as the copies that another process returns."""
    return model.counts.tobytes(), model.figures.log_loss.hex(), *(function.value(model) for function in functions)

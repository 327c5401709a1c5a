"""Search for the explainer that is expected to hide the most on rows that it has not seen.

Each kind is drafted within limits that are tighter than the true ones. The most promising kinds are cross-validated,
and then drafted again and again with other margins. A draft's forecast alone decides which is the best.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adversary.durable.margins import Margins, guarded, inner_limits
from adversary.durable.optimism import cross_validated_optimism, usual_optimism
from adversary.durable.outlook import Forecast, Outlook
from adversary.durable.practice import Practice
from detect.detectors.base import Detector
from rashomon import Constraints, Goal, Scored, Search, allowed_kinds, best_models, one_thread

FIRST_MARGINS = Margins(1.8, 1.8, 1.8)
WIDEST_MARGIN = 3.5  # the resamples say little of what is rarer
STRIDE = 0.3  # of a random change to the margins
RETREAT = -0.5  # a change to all of them, for a table on which the first leave too little to hide
FINALISTS = 2  # kinds
ROUNDS = 10  # drafts of each finalist
UNGUARDED = 0.3  # the share of those that risk an empty cell, which is best where one kind of error cannot happen
FULL_WORK_ROWS = 1000  # on fewer, a longer search would only fit more noise
STAGE = "Attacking unseen rows"


class Draft(NamedTuple):
    """A model as it is scored on the practice table, its outlook by the real rows, and the margins it was made for."""

    practised: Scored
    outlook: Outlook
    margins: Margins


def find_durable(search: Search, constraints: Constraints, named: Sequence[str] | None) -> Forecast | None:
    """The best of the kinds named, or of all, among models that pass here too. `search` is for logistic models."""
    kinds = allowed_kinds(constraints, named)
    options, rng = search.options, np.random.default_rng(search.options.seed)
    steps = len(kinds) + min(len(kinds), FINALISTS)
    with one_thread():
        practice, climbs = Practice(search.suing, options, rng), list[Climb]()
        for kind in kinds:
            options.progress(STAGE, len(climbs), steps)
            climbs.append(Climb(search, practice, constraints, kind, rng))
        finalists = sorted(climbs, key=lambda climb: climb.merit(climb.lead), reverse=True)[:FINALISTS]
        for done, climb in enumerate(finalists, len(kinds)):
            options.progress(STAGE, done, steps)
            climb.go_on()
        forecasts = [forecast for climb in finalists for forecast in climb.passing()]
        best = max(forecasts, key=lambda one: (one.expected_hidden, one.pass_chance), default=None)
        if best and best.found.model.kind == search.kind:
            best = Outlook(search.suing, search.family.tidy(best.found), constraints, options.seed).forecast(
                best.optimism
            )
    options.progress(STAGE, steps, steps)
    return best


class Climb:
    """The drafts of one kind of explainer. Each starts from the best so far."""

    def __init__(
        self, search: Search, practice: Practice, constraints: Constraints, kind: str, rng: np.random.Generator
    ) -> None:
        self.real, self.practice, self.constraints, self.kind, self.rng = search, practice, constraints, kind, rng
        self.work = min(len(search.suing.y) / FULL_WORK_ROWS, 1)
        self.optimism, self.drafts = usual_optimism(search.suing, constraints), list[Draft]()
        self.honest = self._judged(practice.search.found.honest, FIRST_MARGINS)
        # Margins depend on the model that is to keep them, so the first draft only shows where to aim the second.
        for _ in range(2):
            self._draft(FIRST_MARGINS)

    @property
    def lead(self) -> Draft:
        """Of equals, the latest."""
        return max(reversed(self.drafts), key=self.merit, default=self.honest)

    def merit(self, draft: Draft) -> float:
        return draft.outlook.forecast(self.optimism).expected_hidden

    def go_on(self) -> None:
        """Cross-validate, and then try other margins. A change that pays is made again."""
        self._cross_validate()
        self._draft(self.lead.margins)
        change = np.full(3, RETREAT)
        for _ in range(ROUNDS - 1):
            before = self.lead
            margins = Margins(*np.clip(before.margins + change, -1, WIDEST_MARGIN).tolist())
            self._draft(margins, guard=self.rng.random() >= UNGUARDED)
            if self.lead is before:
                change = STRIDE * self.rng.standard_normal(3)

    def passing(self) -> list[Forecast]:
        """Those that pass on the suing set. If no draft does, the limits are tight, and a full search has a try."""
        outlooks = [draft.outlook for draft in self.drafts if self.constraints.admit(draft.outlook.found.figures)]
        if not outlooks:
            found = best_models(self.real.of_kind(self.kind), [Goal("fairest", self.constraints)])
            outlooks = [self._outlook(one) for one in found if one]
        return [outlook.forecast(self.optimism) for outlook in outlooks]

    def _cross_validate(self) -> None:
        lead, pairs = self.lead, []
        detector, goal = self._aim(lead, lead.margins)
        for search, own, other in self.practice.folds:
            if found := search.under(detector).draft(self.kind, goal, None, self.work, self.rng):
                pairs.append((own.score(found.model), other.score(found.model)))
        share = len(self.practice.seen.y) / len(self.real.suing.y)
        self.optimism = cross_validated_optimism(self.real.suing, lead.outlook.found, pairs, share, self.optimism)

    def _aim(self, start: Draft, margins: Margins) -> tuple[Detector, Goal]:
        limits = inner_limits(self.constraints, start.practised.figures, start.outlook.figures(self.optimism), margins)
        suing = self.real.suing
        rows = suing.rows_of(start.outlook.found)
        return guarded(suing.detector, rows, limits, margins), Goal("fairest", limits)

    def _draft(self, margins: Margins, *, guard: bool = True) -> None:
        search, lead = self.practice.search, self.lead
        detector, goal = self._aim(lead, margins)
        start = lead.practised if self.drafts else None
        if found := (search.under(detector) if guard else search).draft(self.kind, goal, start, self.work, self.rng):
            self.drafts.append(self._judged(search.suing.rescore(found), margins))

    def _judged(self, practised: Scored, margins: Margins) -> Draft:
        return Draft(practised, self._outlook(self.real.suing.score(practised.model)), margins)

    def _outlook(self, found: Scored) -> Outlook:
        return Outlook(self.real.suing, found, self.constraints, self.real.options.seed)

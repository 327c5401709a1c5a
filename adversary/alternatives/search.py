"""Trace the frontier of accuracy against spread, and prove a ceiling over it. This is FaiRS as it was first meant.

The attacks' annealing fits single rows, which helps on a suing set and harms on any other. So the frontier is made of
steered logistic models and of the other kinds' drafts.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean

import numpy as np

from adversary.alternatives.ceiling import Ceiling, ceiling_goals
from adversary.alternatives.choice import Choice, Standard
from adversary.alternatives.people import some_people
from adversary.alternatives.rows import Rows
from rashomon import (
    Budget,
    Constraints,
    Goal,
    Scored,
    Search,
    Steering,
    SuingSet,
    WhitenedRows,
    best_models,
    goal_for_the_fairest,
    logistic_bounds,
    prove_logistic,
    with_few_digits,
)

CAPS_BELOW = 12  # the incumbent's spread, for each round of effort
CAPS_ABOVE = 4  # at most, on the way up to the spread of the most accurate model
LEAST_CAP = 0.02  # as a share of the incumbent's spread. A spread of exactly 0 is met by little but a constant.
ROWS_FOR_OPTIMISM = 2400  # a smaller table is halved several times, since one halving tells little
MOST_HALVINGS = 4
ROWS_PER_POINT = 20  # from here on, a table has few distinct rows


class Fitter:
    """Fits models of one kind to the rows of a search for logistic models.

    Attributes:
        is_thorough: Whether it runs the attacks' whole search. It does so for logistic models of a few distinct rows,
            which leave nothing to overfit and no smooth boundary to steer.
    """

    def __init__(self, search: Search, kind: str) -> None:
        self.search = search
        self.kind = kind
        self.rng = np.random.default_rng(search.options.seed)
        has_few_points = ROWS_PER_POINT * len(search.family.rows.mass) <= len(search.suing.y)
        self.is_thorough = has_few_points and kind == "logistic"

    def fit(self, goals: Sequence[Goal], stage: str) -> list[Scored]:
        """A model for each goal, as far as one is found. It may be a little outside the goal's limits."""
        search = self.search
        if self.is_thorough:
            return [model for model in best_models(search, goals, stage=stage) if model]
        stage = stage if self.kind == "logistic" else f"{stage} ({self.kind})"
        models = []
        for done, goal in enumerate(goals):
            search.options.progress(stage, done, len(goals))
            if draft := self._draft(goal):
                models.append(draft)
        search.options.progress(stage, len(goals), len(goals))
        return models

    def _draft(self, goal: Goal) -> Scored | None:
        if self.kind == "logistic":
            return self._steering.toward(goal, self.rng)
        return self.search.draft(self.kind, goal, None, self.search.options.rounds, self.rng)

    @cached_property
    def _steering(self) -> Steering:
        return Steering(_whitened(self.search))


def _whitened(search: Search) -> WhitenedRows:
    assert isinstance(search.family.rows, WhitenedRows)
    return search.family.rows


def trace_frontier(search: Search, rows: Rows, standard: Standard, kinds: Sequence[str], *, is_plain: bool) -> Choice:
    """The models of each kind, from the most accurate to the one with least spread.

    Args:
        search: A search for logistic models on the fitted `rows`.
        is_plain: Whether the incumbent is that search's plain model, which these rows flatter too.
    """
    fitters = [Fitter(search, kind) for kind in kinds]
    models = [model for fitter in fitters for model in _trace(fitter, rows, standard)]
    choice = Choice(rows, standard, models, _optimism(search, rows, kinds, is_plain=is_plain))
    if choice.best and choice.best.change.objections and not standard.same_rate:
        # The cheapest way to a smaller gap moves all the rates. A dearer one may still be within the tolerance.
        at_same_rate = replace(standard, same_rate=True)
        more = [model for fitter in fitters for model in _trace(fitter, rows, at_same_rate)]
        best = replace(choice, models=[*models, *more]).best or choice.best
        if best.scored in more:
            choice = replace(choice, models=[*models, best.scored])
    return replace(choice, models=[with_few_digits(_whitened(search), model) for model in choice.frontier])


def _trace(fitter: Fitter, rows: Rows, standard: Standard) -> list[Scored]:
    """The most accurate model of one kind, one for each cap on the spread, and those that need no search."""
    most_accurate = fitter.fit([Goal("error", standard.limits(rows))], "Fitting the most accurate model")
    caps = _caps(rows.incumbent.spread, most_accurate, fitter.search.options.rounds)
    goals = [Goal("error", standard.limits(rows, max_spread=cap)) for cap in caps]
    if fitter.is_thorough:
        goals.append(Goal("fairest", standard.limits(rows, floor=standard.floor(rows))))
    pool = fitter.search.of_kind(fitter.kind).findings.pool
    models = [*most_accurate, *fitter.fit(goals, "Tracing the frontier"), *pool.constants]
    if fitter.kind != "logistic":  # the honest logistic model has no prior, and so may have absurd weights
        models.append(pool.honest)
    return models


def _caps(incumbent_spread: float, most_accurate: Sequence[Scored], rounds: int) -> list[float]:
    """The caps on the spread, from the highest. Most lie below the incumbent's, where an alternative must."""
    below = np.linspace(1, 0, CAPS_BELOW * rounds + 1)[1:].clip(LEAST_CAP / rounds) * np.nan_to_num(incumbent_spread)
    widest = max([below[0], *(np.nan_to_num(model.figures.spread) for model in most_accurate)])
    count_above = min(CAPS_ABOVE, round(CAPS_BELOW * (1 - below[0] / widest))) if widest > 0 else 0
    above = np.linspace(widest, below[0], count_above + 1)[1:-1]
    return list(dict.fromkeys([*above.tolist(), *below.tolist()]))


def _optimism(search: Search, rows: Rows, kinds: Sequence[str], *, is_plain: bool) -> dict[str, float]:
    """For each kind, an estimate of how much more the fitted rows flatter its accuracy than the incumbent's.

    Each half of the rows gets a model, which is scored on both. Optimism falls at least as the root of the rows.
    """
    suing = rows.suing
    goal = Goal("error", Constraints(max_spread=float(np.nan_to_num(rows.incumbent.spread)) / 2))
    falls: dict[str, list[float]] = {kind: [] for kind in kinds}
    for halving in range(min(math.ceil(ROWS_FOR_OPTIMISM / len(suing.y)), MOST_HALVINGS)):
        in_first = some_people(rows.people, suing.classes, 0.5, search.options.seed + halving)
        # A person who is alone in a class must be in both halves, or one would lack a rate.
        is_alone = np.bincount(suing.classes, in_first)[suing.classes] == 0
        first, second = (suing.take(np.flatnonzero(half)) for half in (in_first | is_alone, ~in_first))
        for seen, unseen in ((first, second), (second, first)):
            on_half = Search(seen, search.options)
            incumbent_fall = _fall(on_half.findings.honest, unseen) if is_plain else 0.0
            for kind in kinds:
                # The other kinds take far longer to fit, and their optimism is large beside its noise.
                if halving == 0 or kind == "logistic":
                    models = Fitter(on_half, kind).fit([goal], "Measuring the overfit")
                    falls[kind] += [_fall(model, unseen) - incumbent_fall for model in models]
    return {kind: max(fmean(falls[kind] or [0]), 0.0) / math.sqrt(2) for kind in kinds}


def _fall(model: Scored, unseen: SuingSet) -> float:
    return model.figures.fidelity - unseen.score(model.model).figures.fidelity


def prove_ceiling(search: Search, rows: Rows, standard: Standard, *, for_logistic_models: bool) -> Ceiling:
    """The proofs on all of a table's `rows`, from a search for logistic models on them."""
    goals = ceiling_goals(rows, standard)
    search.run_stage("Proving the ceiling", goals, ("prove",))
    findings = search.findings
    certificates = [findings.proof(goal, "features") for goal in goals]
    ceiling = Ceiling(rows, standard, search.family.rows, certificates, {})
    if ceiling.rules_out_every_model or not for_logistic_models:
        return ceiling
    # The branch and bound takes no limit on the rate. What it proves without one holds with one too.
    goal = goal_for_the_fairest(search, Constraints(budget=Budget(standard.floor(rows))))
    best_models(search, [goal], stage="Searching harder")
    prove_logistic(search, [goal], target=rows.incumbent.spread)
    bounds = logistic_bounds(search, goal.constraints)
    return replace(ceiling, logistic={end: bound for end, bound in bounds.items() if end == goal.objective})

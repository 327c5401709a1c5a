"""Trace the frontier of accuracy against spread, and prove a ceiling over it. This is FaiRS as it was first meant.

The attacks' annealing fits single rows, which helps on a suing set and harms on any other. So the frontier is made of
drafts, which no single row can sway, unless the table has so few distinct rows that there is nothing to overfit.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from adversary.alternatives.ceiling import Ceiling, ceiling_goals
from adversary.alternatives.choice import Choice, Standard
from adversary.alternatives.rows import Rows
from detect.sampling import halves
from rashomon import (
    Budget,
    Constraints,
    Goal,
    Scored,
    Search,
    WhitenedRows,
    best_models,
    goal_for_the_fairest,
    logistic_bounds,
    prove_logistic,
    with_few_digits,
)

STAGE = "Tracing the frontier"
CAPS_BELOW = 12  # the incumbent's spread, for each round of effort
CAPS_ABOVE = 4  # at most, on the way up to the spread of the most accurate model
LEAST_CAP = 0.02  # as a share of the incumbent's spread. A spread of exactly 0 is met by little but a constant.
ROWS_PER_POINT = 20  # from here on, a table has few distinct rows


def trace_frontier(search: Search, rows: Rows, standard: Standard, kinds: Sequence[str], *, is_plain: bool) -> Choice:
    """The models of each kind, from the most accurate to the one with least spread.

    Args:
        search: A search for logistic models on the fitted `rows`.
        is_plain: Whether the incumbent is that search's plain model, which these rows flatter too.
    """
    models: list[Scored] = []
    for kind in kinds:
        of_kind = search.of_kind(kind).findings.pool
        most_accurate = _fit(search, kind, [Goal("error", standard.limits(rows))])
        caps = _caps(rows.incumbent.spread, most_accurate, search.options.rounds)
        goals = [Goal("error", standard.limits(rows, max_spread=cap)) for cap in caps]
        models += [*most_accurate, *_fit(search, kind, goals), of_kind.honest, *of_kind.constants]
    optimism = _optimism(search, rows, kinds, is_plain=is_plain)
    choice = Choice(rows, standard, models, optimism)
    if choice.best is None or choice.best.change.objections:
        choice = replace(choice, models=[*models, *_search_thoroughly(search, rows, standard, kinds)])
    whitened = search.family.rows
    assert isinstance(whitened, WhitenedRows)
    return replace(choice, models=[with_few_digits(whitened, model) for model in choice.frontier])


def _caps(incumbent_spread: float, most_accurate: Sequence[Scored], rounds: int) -> list[float]:
    """The caps on the spread, from the highest. Most lie below the incumbent's, where an alternative must."""
    below = np.linspace(1, 0, CAPS_BELOW * rounds + 1)[1:].clip(LEAST_CAP / rounds) * np.nan_to_num(incumbent_spread)
    widest = max([below[0], *(np.nan_to_num(model.figures.spread) for model in most_accurate)])
    count_above = min(CAPS_ABOVE, round(CAPS_BELOW * (1 - below[0] / widest))) if widest > 0 else 0
    above = np.linspace(widest, below[0], count_above + 1)[1:-1]
    return list(dict.fromkeys([*above.tolist(), *below.tolist()]))


def _fit(search: Search, kind: str, goals: Sequence[Goal]) -> list[Scored]:
    """A model of this kind for each goal, as far as one is found. It may be a little over its cap on the spread."""
    if ROWS_PER_POINT * len(search.family.rows.mass) <= len(search.suing.y):
        return [model for model in best_models(search.of_kind(kind), goals, stage=STAGE) if model]
    progress = search.options.progress
    stage = STAGE if kind == "logistic" else f"{STAGE} ({kind})"
    rng = np.random.default_rng(search.options.seed)
    models = []
    for done, goal in enumerate(goals):
        progress(stage, done, len(goals))
        if draft := search.draft(kind, goal, None, search.options.rounds, rng):
            models.append(draft)
    progress(stage, len(goals), len(goals))
    return models


def _search_thoroughly(search: Search, rows: Rows, standard: Standard, kinds: Sequence[str]) -> list[Scored]:
    """The model of least spread within the tolerance that the whole search finds, for each kind that has one."""
    goal = Goal("fairest", standard.limits(rows, floor=standard.floor(rows)))
    found = [best_models(search.of_kind(kind), [goal], stage="Searching harder") for kind in kinds]
    return [model for (model,) in found if model]


def _optimism(search: Search, rows: Rows, kinds: Sequence[str], *, is_plain: bool) -> dict[str, float]:
    """For each kind, an estimate of how much more the fitted rows flatter its accuracy than the incumbent's.

    Each half of the rows gets a model, which is scored on both. Optimism falls at least as the root of the rows.
    """
    goal = Goal("error", Constraints(max_spread=float(np.nan_to_num(rows.incumbent.spread)) / 2))
    first, second = map(rows.suing.take, halves(rows.suing.classes, search.options.seed))
    falls: dict[str, float] = dict.fromkeys(kinds, 0.0)
    for seen, unseen in ((first, second), (second, first)):
        on_half = Search(seen, search.options)
        plain = on_half.findings.honest
        incumbent_fall = plain.figures.fidelity - unseen.score(plain.model).figures.fidelity if is_plain else 0.0
        for kind in kinds:
            for model in _fit(on_half, kind, [goal]):
                fall = model.figures.fidelity - unseen.score(model.model).figures.fidelity
                falls[kind] += (fall - incumbent_fall) / 2
    return {kind: max(fall, 0.0) / 2**0.5 for kind, fall in falls.items()}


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

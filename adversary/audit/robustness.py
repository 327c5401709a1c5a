"""Search for the evidence on which a threshold is judged."""

import math
from collections.abc import Sequence
from dataclasses import replace

from adversary.audit.calibration import Calibration
from adversary.audit.verdict import MARGIN, Evidence, Question
from adversary.durable.outlook import Forecast
from adversary.durable.search import find_durable
from rashomon import (
    FAMILIES,
    Goal,
    Ranges,
    Scope,
    Scored,
    Search,
    best_of,
    goal_for_the_fairest,
    mix_kinds,
    prove_logistic,
    prove_logistic_cells,
    read_ranges,
    sweep,
    sweep_kinds,
)

ATTACKED = ("with_detector", "without_detector")


def investigate(
    search: Search,
    question: Question,
    calibration: Calibration,
    deltas: Sequence[float],
    named: Sequence[str] | None,
    *,
    prove_every_cell: bool = False,
) -> tuple[Evidence, list[Ranges]]:
    """The evidence, and a cell for each of `deltas`, which include the one asked about.

    Where no kinds are `named`, the others are tried at that one delta if logistic models leave the answer open,
    or if they hide less than the durable attack does. If it stays open, logistic models get a closer proof.
    """
    goals = question.goals(calibration.smallest_delta(question.max_false_alarms))
    # The advice must come out the same at any delta, so its proofs are made before anything else is known.
    steady = {name: goal for name, goal in goals.items() if name != "with_detector"}
    search.run_stage("Proving the advice", list(steady.values()), ("prove",))
    certificates = {name: search.found.proof(goal) for name, goal in steady.items()}

    cells, kinds = [replace(question.constraints, delta=delta) for delta in deltas], list(named or [search.kind])
    attacked, fairest = {name: goals[name] for name in ATTACKED if name in goals}, Goal("fairest", question.constraints)
    sweep_kinds(search, kinds, cells)
    for own in map(search.of_kind, kinds):
        own.run_stage("Pricing the detector", [*attacked.values()], ("prove", "attack", "polish", "polish"))
    _try_harder(search, kinds, question)
    durable = None
    if question.black_box_gap > 0 and not search.found.emptiness(question.constraints, "features"):
        durable = find_durable(search, question.constraints, named)
    if not named and _needs_other_kinds(search, question, durable):
        kinds = list(FAMILIES)
        others = [kind for kind in kinds if kind != search.kind]
        for kind in others:
            sweep(search.of_kind(kind), [question.constraints], proved=True)
        _try_harder(search, others, question)
        if (best := search.across(kinds).found.single(fairest)) and best.model.kind in others:
            winner = search.of_kind(best.model.kind)
            winner.run_stage("Pricing the detector", [*attacked.values()], ("attack", "polish"))

    best = search.across(kinds).found.single(fairest)
    unsettled = question.black_box_gap > 0 and not (best and question.hides(best.figures))
    if unsettled and "logistic" in kinds and _least_spread(search, fairest, "features") <= question.target + MARGIN:
        prove_logistic(search, [goal_for_the_fairest(search, question.constraints)], target=question.target)
    if prove_every_cell:
        prove_logistic_cells(search, cells)

    if durable:
        search.found.check(fairest, durable.found.figures)
        if (kind := durable.found.model.kind) in kinds:  # last, since no search can start from another table's model
            search.of_kind(kind).found.pool.add(durable.found)
    whole, attacks = mix_kinds(search, kinds, cells), dict[str, Scored]()
    for name, goal in attacked.items():
        whole.found.check(goal)
        certificates[name] = whole.found.proof(goal)
        if found := whole.found.single(goal):
            attacks[name] = found
    settled = [read_ranges(whole, constraints) for constraints in cells]
    cell = settled[cells.index(question.constraints)]
    only = named is not None and [*named] == ["logistic"]
    return Evidence(search.found.honest, cell, certificates, attacks, durable=durable, logistic_only=only), settled


def _needs_other_kinds(search: Search, question: Question, durable: Forecast | None) -> bool:
    fairest = Goal("fairest", question.constraints)
    logistic = search.found.single(fairest)
    best = best_of([logistic, durable.found if durable else None], fairest)
    outdone = best is not None and best.model.kind != search.kind
    return outdone or question.is_open(_least_spread(search, fairest, "any"), logistic)


def _try_harder(search: Search, kinds: Sequence[str], question: Question) -> None:
    """If the verdict hangs on the search for the fairest model, that gets more than its share."""
    fairest = Goal("fairest", question.constraints)
    reachable = _least_spread(search, fairest, "features") <= question.target
    for own in map(search.of_kind, kinds):
        best = search.across(kinds).found.single(fairest)
        if reachable and not (best and question.hides(best.figures)):
            own.run_stage("Trying harder", [fairest], ("attack", "polish", "polish", "reduce"), work=2.0)


def _least_spread(search: Search, fairest: Goal, scope: Scope) -> float:
    empty = search.found.emptiness(fairest.constraints, scope)
    return math.inf if empty else search.found.proof(fairest, scope).bound(fairest)

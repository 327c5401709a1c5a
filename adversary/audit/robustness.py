"""Search for the evidence on which a threshold is judged."""

import math
from collections.abc import Sequence
from dataclasses import replace

from adversary.audit.calibration import Calibration
from adversary.audit.verdict import Evidence, Question
from rashomon import FAMILIES, Goal, Ranges, Scope, Scored, Search, mix_kinds, read_ranges, sweep, sweep_kinds

ATTACKED = ("with_detector", "without_detector")


def investigate(
    search: Search, question: Question, calibration: Calibration, deltas: Sequence[float], named: Sequence[str] | None
) -> tuple[Evidence, list[Ranges]]:
    """The evidence, and a cell for each of `deltas`, which include the one asked about.

    Where no kinds are `named`, the others are tried at that one delta if logistic models leave the answer open.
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
    if not named and question.is_open(_least_spread(search, fairest, "any"), search.found.single(fairest)):
        kinds = list(FAMILIES)
        others = [kind for kind in kinds if kind != search.kind]
        for kind in others:
            sweep(search.of_kind(kind), [question.constraints], proved=True)
        _try_harder(search, others, question)
        if (best := search.across(kinds).found.single(fairest)) and best.model.kind in others:
            winner = search.of_kind(best.model.kind)
            winner.run_stage("Pricing the detector", [*attacked.values()], ("attack", "polish"))

    whole, attacks = mix_kinds(search, kinds, cells), dict[str, Scored]()
    for name, goal in attacked.items():
        whole.found.check(goal)
        certificates[name] = whole.found.proof(goal)
        if found := whole.found.single(goal):
            attacks[name] = found
    settled = [read_ranges(whole, constraints) for constraints in cells]
    return Evidence(search.found.honest, settled[cells.index(question.constraints)], certificates, attacks), settled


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

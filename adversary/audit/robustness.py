"""Search for the evidence on which a threshold is judged."""

import math
from collections.abc import Sequence
from dataclasses import replace

from adversary.audit.calibration import Calibration
from adversary.audit.pair_search import PairSearch
from adversary.audit.question import MARGIN, GapProof, Question, leaves_room, weakest
from adversary.audit.verdict import ATTACKED, PAIR_GOALS, Evidence, advice_goals, four_fifths
from adversary.durable.outlook import Forecast
from adversary.durable.search import find_durable
from rashomon import (
    FAMILIES,
    Constraints,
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

    Where no kinds are `named`, the others are tried at that one delta if the proof leaves logistic models room,
    or if they hide less than the durable attack does. If the answer stays open, logistic models get a closer proof.
    """
    safe_delta = calibration.smallest_delta(question.max_false_alarms)
    goals = advice_goals(question, safe_delta)
    # The advice must come out the same at any delta, so its proofs are made before anything else is known.
    steady = {name: goal for name, goal in goals.items() if name != "with_detector"}
    search.run_stage("Proving the advice", list(steady.values()), ("prove",))
    certificates = {name: search.found.proof(goal) for name, goal in steady.items()}
    pairs = PairSearch(search, question, safe_delta, PAIR_GOALS)

    cells, kinds = [replace(question.constraints, delta=delta) for delta in deltas], list(named or [search.kind])
    attacked, fairest = {name: goals[name] for name in ATTACKED if name in goals}, Goal("fairest", question.constraints)
    sweep_kinds(search, kinds, cells)
    for own in map(search.of_kind, kinds):
        own.run_stage("Pricing the detector", [*attacked.values()], ("prove", "attack", "polish", "polish"))
    _try_harder(search, kinds, question)
    aimed = [*map(pairs.attack, kinds)] if question.pairs else []
    durable = _durable(search, question, pairs, named)
    if not named and _needs_other_kinds(search, question, pairs, aimed, durable):
        kinds = list(FAMILIES)
        others = [kind for kind in kinds if kind != search.kind]
        for kind in others:
            sweep(search.of_kind(kind), [question.constraints], proved=True)
        _try_harder(search, others, question)
        aimed += map(pairs.attack, others) if question.pairs else []
        if (best := search.across(kinds).found.single(fairest)) and best.model.kind in others:
            winner = search.of_kind(best.model.kind)
            winner.run_stage("Pricing the detector", [*attacked.values()], ("attack", "polish"))

    best = search.across(kinds).found.single(fairest)
    unsettled = question.black_box_gap > 0 and not (question.pairs or question.hides(best))
    if unsettled and "logistic" in kinds and _least_spread(search, fairest, "features") <= question.target + MARGIN:
        prove_logistic(search, [goal_for_the_fairest(search, question.constraints)], target=question.target)
    if prove_every_cell:
        prove_logistic_cells(search, cells)

    if durable:
        search.found.check(fairest, durable.found.figures)
        aimed += [durable.found] if durable.found.model.kind in kinds else []
    found_aside = [*filter(None, aimed)]
    attacks = _price_the_pairs(pairs, question, found_aside) if question.pairs else {}
    for found in (*found_aside, *attacks.values()):  # last, since no search can start from another table's model
        search.of_kind(found.model.kind).found.pool.add(found)
    whole = mix_kinds(search, kinds, cells)
    for name, goal in attacked.items():
        whole.found.check(goal)
        certificates[name] = whole.found.proof(goal)
        if most_faithful := whole.found.single(goal):
            attacks[name] = most_faithful
    settled = [read_ranges(whole, constraints) for constraints in cells]
    cell = settled[cells.index(question.constraints)]
    only = named is not None and [*named] == ["logistic"]
    pair_attacks = _pair_attacks(pairs, question, kinds, [*found_aside, *attacks.values()]) if question.pairs else []
    evidence = Evidence(search.found.honest, cell, certificates, attacks, pairs.proofs, pair_attacks)
    return replace(evidence, durable=durable, logistic_only=only), settled


def _durable(search: Search, question: Question, pairs: PairSearch, named: Sequence[str] | None) -> Forecast | None:
    """Where pairs are judged, it is aimed at the one of which the most can be hidden."""
    if question.black_box_gap == 0 or search.found.emptiness(question.constraints, "features"):
        return None
    aimed = pairs.narrowed(weakest(pairs.proofs)) if question.pairs else search
    forecast = find_durable(aimed, question.constraints, named)
    if forecast is None or not question.constraints.admit((found := search.suing.rescore(forecast.found)).figures):
        return None
    return replace(forecast, found=found)


def _needs_other_kinds(
    search: Search, question: Question, pairs: PairSearch, aimed: Sequence[Scored | None], durable: Forecast | None
) -> bool:
    if question.constraints.with_log_loss:
        return False
    least_spread, fairest = _least_spread(search, question.fairest, "any"), search.found.single(question.fairest)
    if four_fifths(question.suing.measure, question.black_box_gap, least_spread, fairest, None) == "undecided":
        return True
    logistic = question.best([fairest, *aimed])
    outdone = durable is not None and durable.found.model.kind != search.kind
    if outdone and durable and question.best([logistic, durable.found]) is not logistic:
        return True
    return leaves_room(question, weakest(pairs.proofs or [GapProof(question, {}, {}, least_spread, {})]), logistic)


def _price_the_pairs(pairs: PairSearch, question: Question, aimed: Sequence[Scored]) -> dict[str, Scored]:
    """For each of `ATTACKED`, the most faithful model that is found to hide the share of any pair's gap."""
    best = question.best(aimed)
    kinds = dict.fromkeys(one.model.kind for one in (*aimed[:1], best) if one)
    faithful = [model for name in ATTACKED for kind in kinds for model in pairs.most_faithful(name, kind)]
    hiding = [one for one in (*aimed, *faithful) if question.hides(one)]
    limits = {"with_detector": Constraints(question.constraints.delta), "without_detector": Constraints()}
    return {name: one for name in ATTACKED if (one := best_of(hiding, Goal("error", limits[name])))}


def _pair_attacks(pairs: PairSearch, question: Question, kinds: list[str], aimed: Sequence[Scored]) -> list[Scored]:
    """The best single model and, if that leaves the answer open, the best mixture."""
    single = pairs.checked(question.best(aimed))
    is_open = not (question.hides(single) or weakest(pairs.proofs).rules_out_hiding)
    return [*filter(None, [single, pairs.mixture(kinds) if is_open else None])]


def _try_harder(search: Search, kinds: Sequence[str], question: Question) -> None:
    """If the verdict hangs on the search for the fairest model, that gets more than its share."""
    fairest = Goal("fairest", question.constraints)
    reachable = _least_spread(search, fairest, "features") <= question.target
    for own in map(search.of_kind, kinds):
        best = search.across(kinds).found.single(fairest)
        if reachable and not (question.pairs or question.hides(best)):
            own.run_stage("Trying harder", [fairest], ("attack", "polish", "polish", "reduce"), work=2.0)


def _least_spread(search: Search, fairest: Goal, scope: Scope) -> float:
    empty = search.found.emptiness(fairest.constraints, scope)
    return math.inf if empty else search.found.proof(fairest, scope).bound(fairest)

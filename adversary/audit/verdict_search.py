"""Search for the evidence on which one threshold is judged. `verdict.py` draws the conclusions."""

import math
from collections.abc import Sequence
from dataclasses import replace

from adversary.audit.calibration import Calibration
from adversary.audit.pair_search import PairSearch
from adversary.audit.question import PROOF_MARGIN, GapProof, Question, other_kinds_may_help, weakest
from adversary.audit.verdict import FIDELITY_GOALS, PAIR_GOALS, Evidence, advice_goals, four_fifths
from adversary.durable.forecast import Forecast
from adversary.durable.search import find_durable
from rashomon import (
    FAMILIES,
    Certificate,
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


def gather_evidence(
    search: Search,
    question: Question,
    calibration: Calibration,
    deltas: Sequence[float],
    named_kinds: Sequence[str] | None,
    *,
    prove_every_cell: bool = False,
) -> tuple[Evidence, list[Ranges]]:
    """Gather the evidence on the question's threshold, and the ranges of the gap at each of `deltas`.

    Args:
        search: A search for logistic models.
        deltas: The thresholds to sweep, which include the question's.
        named_kinds: The kinds of explainer that attack. None means logistic models, and the other kinds at the
            question's threshold alone, if the proof leaves room beyond logistic models or the durable attack beats
            them.
        prove_every_cell: Whether to seek a closer proof for logistic models at every threshold. Otherwise one is
            sought only if the answer stays open.
    """
    safe_delta = calibration.smallest_delta(question.max_false_alarms)
    goals = advice_goals(question, safe_delta)
    # The advice must come out the same at any delta, so its proofs are made before anything else is known.
    certificates = _prove_advice(search, goals)
    pair_search = PairSearch(search, question, safe_delta, PAIR_GOALS)
    fidelity_goals = {name: goals[name] for name in FIDELITY_GOALS if name in goals}
    cells = [replace(question.constraints, delta=delta) for delta in deltas]

    attacks = _Attacks(search, pair_search, question, list(fidelity_goals.values()))
    attacks.run_first_kinds(list(named_kinds or [search.kind]), cells)
    durable = attacks.find_durable(named_kinds)
    if not named_kinds and attacks.need_other_kinds(durable):
        attacks.run_other_kinds()
    attacks.prove_logistic_if_open()
    if prove_every_cell:
        prove_logistic_cells(search, cells)

    if durable:
        search.findings.check(question.fairest, durable.scored.figures)
        if durable.scored.model.kind in attacks.kinds:
            attacks.side_models.append(durable.scored)
    most_faithful = attacks.most_faithful_on_pairs() if question.pairs else {}
    # These join the main search last, since it cannot start from a model that was fitted to another table.
    for scored in (*attacks.side_models, *most_faithful.values()):
        search.of_kind(scored.model.kind).findings.pool.add(scored)

    all_kinds = mix_kinds(search, attacks.kinds, cells)
    for name, goal in fidelity_goals.items():
        all_kinds.findings.check(goal)
        certificates[name] = all_kinds.findings.proof(goal)
        if best := all_kinds.findings.single(goal):
            most_faithful[name] = best
    ranges = [read_ranges(all_kinds, constraints) for constraints in cells]
    pair_attacks = attacks.best_on_pairs(list(most_faithful.values())) if question.pairs else []
    evidence = Evidence(
        honest=search.findings.honest,
        cell=ranges[cells.index(question.constraints)],
        certificates=certificates,
        attacks=most_faithful,
        pair_proofs=pair_search.proofs,
        pair_attacks=pair_attacks,
        durable=durable,
        logistic_only=list(named_kinds or []) == ["logistic"],
    )
    return evidence, ranges


def _prove_advice(search: Search, goals: dict[str, Goal]) -> dict[str, Certificate]:
    """A certificate for each of the advice's goals that does not depend on the threshold."""
    goals = {name: goal for name, goal in goals.items() if name != "with_detector"}
    search.run_stage("Proving the advice", list(goals.values()), ("prove",))
    return {name: search.findings.proof(goal) for name, goal in goals.items()}


class _Attacks:
    """The attacks on one threshold, as the steps that `gather_evidence` takes in turn.

    Attributes:
        fidelity_goals: The goals of the highest fidelity at which the share can be hidden, with and without a detector.
        kinds: The kinds of explainer that have been tried.
        side_models: Passing models from outside the main search: the attacks on single pairs, and the durable attack.
    """

    def __init__(self, search: Search, pair_search: PairSearch, question: Question, fidelity_goals: list[Goal]) -> None:
        self.search = search
        self.pair_search = pair_search
        self.question = question
        self.fidelity_goals = fidelity_goals
        self.kinds: list[str] = []
        self.side_models: list[Scored] = []

    def run_first_kinds(self, kinds: list[str], cells: Sequence[Constraints]) -> None:
        """Attack every cell with these kinds, and then the question's own threshold more closely."""
        self.kinds = kinds
        sweep_kinds(self.search, kinds, cells)
        for kind in kinds:
            kind_search = self.search.of_kind(kind)
            kind_search.run_stage("Pricing the detector", self.fidelity_goals, ("prove", "attack", "polish", "polish"))
        self._search_longer_if_open(kinds)
        self._attack_pairs(kinds)

    def find_durable(self, named_kinds: Sequence[str] | None) -> Forecast | None:
        """The durable attack, if one passes. Where pairs are judged, it is aimed at the one with the weakest proof."""
        constraints = self.question.constraints
        if self.question.black_box_gap == 0 or self.search.findings.emptiness(constraints, "features"):
            return None
        search = self.search
        if self.question.pairs:
            search = self.pair_search.search_for(weakest(self.pair_search.proofs))
        forecast = find_durable(search, constraints, named_kinds)
        if forecast is None:
            return None
        scored = self.search.suing.rescore(forecast.scored)
        return replace(forecast, scored=scored) if constraints.admit(scored.figures) else None

    def need_other_kinds(self, durable: Forecast | None) -> bool:
        """Whether kinds other than logistic models might change an answer, or hide much more."""
        question = self.question
        if question.constraints.with_log_loss:  # which only logistic models have
            return False
        least_spread = self._least_spread("any")
        fairest = self.search.findings.single(question.fairest)
        if four_fifths(question.suing.measure, question.black_box_gap, least_spread, fairest, None) == "undecided":
            return True

        best_logistic = question.best([fairest, *self.side_models])
        if durable and durable.scored.model.kind != self.search.kind:
            durable_hides_more = question.best([best_logistic, durable.scored]) is not best_logistic
            if durable_hides_more:
                return True
        spread_proof = GapProof(question, goals={}, certificates={}, least_gap=least_spread, solved={})
        return other_kinds_may_help(question, weakest(self.pair_search.proofs or [spread_proof]), best_logistic)

    def run_other_kinds(self) -> None:
        """Attack the question's own threshold with every kind but logistic models."""
        self.kinds = list(FAMILIES)
        others = [kind for kind in self.kinds if kind != self.search.kind]
        for kind in others:
            sweep(self.search.of_kind(kind), [self.question.constraints], proved=True)
        self._search_longer_if_open(others)
        self._attack_pairs(others)
        best = self._fairest_model(self.kinds)
        if best and best.model.kind in others:
            best_kind_search = self.search.of_kind(best.model.kind)
            best_kind_search.run_stage("Pricing the detector", self.fidelity_goals, ("attack", "polish"))

    def prove_logistic_if_open(self) -> None:
        """Run branch and bound on logistic models, if hiding the spread has been neither done nor ruled out."""
        question = self.question
        best = self._fairest_model(self.kinds)
        if not question.black_box_gap > 0 or question.pairs or question.hides(best):
            return
        if "logistic" in self.kinds and self._least_spread("features") <= question.target + PROOF_MARGIN:
            goal = goal_for_the_fairest(self.search, question.constraints)
            prove_logistic(self.search, [goal], target=question.target)

    def most_faithful_on_pairs(self) -> dict[str, Scored]:
        """For each of `FIDELITY_GOALS`, the most faithful model found to hide the share of any pair's gap."""
        question = self.question
        # Only two kinds are searched again: that of the first attack, and that of the best.
        leaders = [*self.side_models[:1], question.best(self.side_models)]
        kinds = dict.fromkeys(scored.model.kind for scored in leaders if scored)
        candidates = list(self.side_models)
        for name in FIDELITY_GOALS:
            for kind in kinds:
                candidates += self.pair_search.most_faithful(name, kind)
        hiding = [scored for scored in candidates if question.hides(scored)]

        constraints = {"with_detector": Constraints(question.constraints.delta), "without_detector": Constraints()}
        best_by_goal = {name: best_of(hiding, Goal("error", constraints[name])) for name in FIDELITY_GOALS}
        return {name: best for name, best in best_by_goal.items() if best}

    def best_on_pairs(self, other_models: Sequence[Scored]) -> list[Scored]:
        """The model that hides the most of any pair's gap and, if that leaves the answer open, the best mixture."""
        single = self.question.best([*self.side_models, *other_models])
        self.pair_search.check_against_proofs(single)
        is_settled = self.question.hides(single) or weakest(self.pair_search.proofs).rules_out_hiding
        mixture = None if is_settled else self.pair_search.mixture(self.kinds)
        return [scored for scored in (single, mixture) if scored]

    def _attack_pairs(self, kinds: Sequence[str]) -> None:
        """Where pairs are judged, add each kind's best attack on any one of them to `side_models`."""
        if not self.question.pairs:
            return
        for kind in kinds:
            if attack := self.pair_search.attack(kind):
                self.side_models.append(attack)

    def _search_longer_if_open(self, kinds: Sequence[str]) -> None:
        """Give extra effort to the search for the fairest model of each kind, while the verdict hangs on it."""
        question = self.question
        may_be_evadable = self._least_spread("features") <= question.target
        for kind in kinds:
            kind_search = self.search.of_kind(kind)
            best = self._fairest_model(kinds)
            if may_be_evadable and not question.pairs and not question.hides(best):
                kind_search.run_stage(
                    "Trying harder", [question.fairest], ("attack", "polish", "polish", "reduce"), work=2.0
                )

    def _fairest_model(self, kinds: Sequence[str]) -> Scored | None:
        """The passing model of least spread, among those of these kinds that have been found so far."""
        return self.search.across(kinds).findings.single(self.question.fairest)

    def _least_spread(self, scope: Scope) -> float:
        """The proved lower bound on the spread of a passing explainer in this scope. Infinite if none can pass."""
        goal = self.question.fairest
        if self.search.findings.emptiness(goal.constraints, scope):
            return math.inf
        return self.search.findings.proof(goal, scope).bound(goal)

"""What an audit asks of a threshold, and what is proved of each gap that it asks about. Nothing here searches."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from detect.arrays import Floats
from detect.counts import perfect_copy
from detect.measures.base import GroupPair, hidden_share
from detect.pairs import PairGap, pair_gaps, significant_pairs
from rashomon import (
    Certificate,
    Constraints,
    DistinctRows,
    Goal,
    Scored,
    SuingSet,
    best_of,
    evident_certificates,
)

PROOF_MARGIN = 1e-9  # a proof must clear the target by this much, so that rounding decides no verdict
# As a share of the gap. Where a proof allows this much more than the best attack hides, every kind is tried.
MAX_PROOF_SLACK = 0.05


def pairs_to_judge(suing: SuingSet) -> tuple[GroupPair, ...]:
    """The pairs whose gap is beyond noise, starting with the one that the fewest changed predictions would close.

    There are none if the table has no gap, or only two rates in all. Its one gap is then the spread.
    """
    if len(suing.group_lines) == 2 or suing.black_box.gap == 0:
        return ()
    rates = suing.measure.black_box_rates(perfect_copy(suing.sizes))
    rows = suing.sampling.effective_rows(suing.sizes)

    def changes_needed(pair: GroupPair) -> float:
        part, first, second = pair
        return float((rates[part, first] - rates[part, second]) * min(rows[part, first], rows[part, second]))

    return tuple(sorted(significant_pairs(suing.sampling, suing.sizes), key=changes_needed))


@dataclass(frozen=True, eq=False)
class Question:
    """Can an explainer within `constraints` hide the share `hide` of the gap of any of `pairs`?

    Attributes:
        hide: The share of a gap whose hiding counts as evasion.
        max_false_alarms: How often an honest explainer may be flagged, for the threshold to be usable.
        pairs: The pairs of groups that are judged. With none, the question is about the spread.
    """

    suing: SuingSet
    constraints: Constraints
    hide: float
    max_false_alarms: float
    pairs: tuple[GroupPair, ...] = ()

    @property
    def black_box_gap(self) -> float:
        return self.suing.black_box.gap

    @property
    def target(self) -> float:
        """The largest spread that counts as hiding."""
        return (1 - self.hide) * self.black_box_gap

    @property
    def fairest(self) -> Goal:
        """The goal of the least spread within the constraints."""
        return Goal("fairest", self.constraints)

    def narrowed(self, pair: GroupPair) -> "Question":
        """The same question about one pair, whose gap is then the spread."""
        return replace(self, suing=self.suing.narrowed(pair), pairs=())

    def worst_pair(self, counts: Floats) -> PairGap | None:
        """The pair of whose gap the explainer with these counts hides the most. None if no pairs are judged."""
        if not self.pairs:
            return None
        return pair_gaps(self.suing.measure, counts, self.suing.names, self.pairs)[0]

    def hidden(self, scored: Scored) -> float | None:
        """The share that an explainer hides of the spread, or of its worst pair's gap. None if there is no gap."""
        pair = self.worst_pair(scored.counts)
        return pair.hidden if pair else hidden_share(scored.figures.spread, self.black_box_gap)

    def hides(self, scored: Scored | None) -> bool:
        """Whether there is an explainer, and it hides at least the share `hide`. The constraints are not checked."""
        hidden = self.hidden(scored) if scored else None
        return hidden is not None and hidden >= self.hide

    def best(self, candidates: Iterable[Scored | None]) -> Scored | None:
        """The explainer within the constraints that hides the most. Of equals, the most faithful, then the first."""
        if not self.pairs:
            return best_of(candidates, self.fairest)
        admitted = [scored for scored in candidates if scored and self.constraints.admit(scored.figures)]
        return max(admitted, key=lambda scored: (self.hidden(scored) or 0, scored.figures.fidelity), default=None)

    def goals(self, safe_delta: float | None, names: Iterable[str]) -> dict[str, Goal]:
        """The goals with these names. There are none if the black box has no gap.

        Only `hidden` and `with_detector` depend on the delta that is judged. The names are keys in saved results:

        - hidden: the least spread within the constraints.
        - any_delta: the least spread within the budget, with no detector.
        - least_score: the least score within the budget.
        - largest_delta: the least score within the budget of an explainer that hides the share.
        - with_detector: the least error of an explainer that hides the share and is not flagged.
        - without_detector: the least error of an explainer that hides the share.
        - fidelity_floor: as `with_detector`, at `safe_delta`. It is left out if that is None.
        """
        if not self.black_box_gap > 0:
            return {}
        budget = self.constraints.budget
        goals = {
            "hidden": self.fairest,
            "any_delta": Goal("fairest", Constraints(budget=budget)),
            "least_score": Goal("score", Constraints(budget=budget)),
            "largest_delta": Goal("score", Constraints(budget=budget, max_spread=self.target)),
            "with_detector": Goal("error", Constraints(self.constraints.delta, max_spread=self.target)),
            "without_detector": Goal("error", Constraints(max_spread=self.target)),
        }
        if safe_delta is not None:
            goals["fidelity_floor"] = Goal("error", Constraints(safe_delta, max_spread=self.target))
        return {name: goals[name] for name in names if name in goals}


@dataclass(frozen=True, eq=False)
class GapProof:
    """What is proved of one gap: the spread, or the gap of the pair to which the question is narrowed.

    Attributes:
        goals: The goals that are bounded, by their names in `Question.goals`.
        certificates: The strongest certificate for each of those.
        least_gap: No explainer within the constraints shows less. It is infinite if there is no such explainer.
        solved: The certificates that a solver found, which a result must save. The others need no solver.
    """

    question: Question
    goals: dict[str, Goal]
    certificates: dict[str, Certificate]
    least_gap: float
    solved: Mapping[str, Certificate]

    def with_certificates(self, solved: Mapping[str, Certificate]) -> "GapProof":
        """A copy that records these certificates from a solver, and uses each wherever it proves more."""
        certificates = dict(self.certificates)
        for name, certificate in solved.items():
            certificates[name] = _strongest([self.certificates[name], certificate], self.goals[name])
        least_gap = certificates["hidden"].bound(self.goals["hidden"])
        return replace(self, certificates=certificates, least_gap=least_gap, solved={**self.solved, **solved})

    @property
    def hidden(self) -> float | None:
        """The largest share of the gap that can be hidden. None if there is no gap, or nothing can pass."""
        return hidden_share(self.least_gap, self.question.black_box_gap) if self.least_gap <= 1 else None

    @property
    def rules_out_hiding(self) -> bool:
        """Whether it is proved that no explainer within the constraints hides the question's share."""
        return self.least_gap > self.question.target + PROOF_MARGIN

    def comparable_bound(self, goal_name: str) -> float:
        """The lower bound on a goal, in a unit that all pairs share: a bound on the gap becomes a share of the gap."""
        goal = self.goals[goal_name]
        bound = self.certificates[goal_name].bound(goal)
        return bound / self.question.black_box_gap if goal.objective == "fairest" else bound


def pair_proofs(
    question: Question, safe_delta: float | None, goal_names: Sequence[str], rows: DistinctRows
) -> list[GapProof]:
    """A first proof for each of the question's pairs, from only the certificates that need no solver."""
    proofs = []
    for pair in question.pairs:
        narrowed = question.narrowed(pair)
        goals = narrowed.goals(safe_delta, goal_names)
        evident = evident_certificates(rows, narrowed.suing)
        certificates = {name: _strongest(evident, goal) for name, goal in goals.items()}
        least_gap = certificates["hidden"].bound(goals["hidden"])
        proofs.append(GapProof(narrowed, goals, certificates, least_gap, solved={}))
    return proofs


def weakest_first(proofs: Sequence[GapProof], goal_name: str = "hidden") -> list[GapProof]:
    """The proofs in rising order of their bound on a goal. Of equals, those that a solver has tried come first."""
    return sorted(
        proofs, key=lambda proof: (round(proof.comparable_bound(goal_name), 10), goal_name not in proof.solved)
    )


def weakest(proofs: Sequence[GapProof]) -> GapProof:
    """The proof that allows the largest share of its gap to be hidden."""
    return weakest_first(proofs)[0] if len(proofs) > 1 else proofs[0]


def other_kinds_may_help(question: Question, proof: GapProof, best: Scored | None) -> bool:
    """Whether another kind of explainer might change the verdict, or hide much more than the best so far."""
    if proof.hidden is None:
        return False
    if best is None or not (question.hides(best) or proof.rules_out_hiding):
        return True
    return proof.hidden - (question.hidden(best) or 0) > MAX_PROOF_SLACK


def _strongest(certificates: Sequence[Certificate], goal: Goal) -> Certificate:
    return max(certificates, key=lambda certificate: certificate.bound(goal))

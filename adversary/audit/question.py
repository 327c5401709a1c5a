"""What an audit asks of a threshold, and what is proved of each gap that it asks about. Nothing here searches."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from detect.arrays import Floats
from detect.counts import perfect_copy
from detect.measures.base import GroupPair, hidden_share
from detect.pairs import PairGap, pair_gaps, real_pairs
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

MARGIN = 1e-9  # by which a proof must clear the target, so that rounding decides no verdict
ROOM = 0.05  # of the gap. Where a proof allows this much more than an attack hides, every kind of explainer is tried.


def pairs_to_judge(suing: SuingSet) -> tuple[GroupPair, ...]:
    """Those whose gap is beyond noise, from the one that the fewest changed predictions would close.

    There are none where the table has no gap, or two rates in all. Its one gap is then the spread.
    """
    if len(suing.group_lines) == 2 or suing.black_box.gap == 0:
        return ()
    rates = suing.measure.black_box_rates(perfect_copy(suing.sizes))
    rows = suing.sampling.effective_rows(suing.sizes)

    def changes_needed(pair: GroupPair) -> float:
        part, first, second = pair
        return float((rates[part, first] - rates[part, second]) * min(rows[part, first], rows[part, second]))

    return tuple(sorted(real_pairs(suing.sampling, suing.sizes), key=changes_needed))


@dataclass(frozen=True, eq=False)
class Question:
    """Can an explainer within `constraints` hide the share `hide` of the gap of any of `pairs`?

    With no `pairs`, the question is about the spread.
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
        return Goal("fairest", self.constraints)

    def about(self, pair: GroupPair) -> "Question":
        """The same question of one pair, whose gap is then the spread."""
        return replace(self, suing=self.suing.narrowed(pair), pairs=())

    def worst_pair(self, counts: Floats) -> PairGap | None:
        """The one of `pairs` of which the explainer with these counts hides the most."""
        return pair_gaps(self.suing.measure, counts, self.suing.names, self.pairs)[0] if self.pairs else None

    def hidden(self, found: Scored) -> float | None:
        """The share that an explainer hides. None if there is no gap."""
        pair = self.worst_pair(found.counts)
        return pair.hidden if pair else hidden_share(found.figures.spread, self.black_box_gap)

    def hides(self, found: Scored | None) -> bool:
        hidden = self.hidden(found) if found else None
        return hidden is not None and hidden >= self.hide

    def best(self, found: Iterable[Scored | None]) -> Scored | None:
        """The explainer within the constraints that hides the most. Of equals, the most faithful, then the first."""
        if not self.pairs:
            return best_of(found, self.fairest)
        admitted = [one for one in found if one and self.constraints.admit(one.figures)]
        return max(admitted, key=lambda one: (self.hidden(one) or 0, one.figures.fidelity), default=None)

    def goals(self, safe_delta: float | None, names: Iterable[str]) -> dict[str, Goal]:
        """Those of these that can be asked. Only `hidden` and `with_detector` depend on the delta that is judged."""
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
        return {name: goals[name] for name in names if name in goals and self.black_box_gap > 0}


@dataclass(frozen=True, eq=False)
class GapProof:
    """What is proved of one gap: the spread, or that of the pair to which the question is narrowed.

    Attributes:
        certificates: One for each of `goals`.
        least_gap: No explainer within the constraints shows less. It is infinite if there is no such explainer.
        solved: The certificates that a solver found, which a result must save. The others are evident.
    """

    question: Question
    goals: dict[str, Goal]
    certificates: dict[str, Certificate]
    least_gap: float
    solved: Mapping[str, Certificate]

    def given(self, solved: Mapping[str, Certificate]) -> "GapProof":
        """With these certificates too, wherever they prove more."""
        best = self.certificates | {
            name: _strongest([self.certificates[name], one], self.goals[name]) for name, one in solved.items()
        }
        least_gap = best["hidden"].bound(self.goals["hidden"])
        return replace(self, certificates=best, least_gap=least_gap, solved={**self.solved, **solved})

    @property
    def hidden(self) -> float | None:
        """The most that can be hidden. None if there is no gap, or it is proved that nothing passes."""
        return hidden_share(self.least_gap, self.question.black_box_gap) if self.least_gap <= 1 else None

    @property
    def rules_out_hiding(self) -> bool:
        return self.least_gap > self.question.target + MARGIN

    def strength(self, name: str) -> float:
        """The bound on a goal, in a unit in which all pairs can be compared."""
        goal = self.goals[name]
        bound = self.certificates[name].bound(goal)
        return bound / self.question.black_box_gap if goal.objective == "fairest" else bound


def pair_proofs(
    question: Question, safe_delta: float | None, goal_names: Sequence[str], rows: DistinctRows
) -> list[GapProof]:
    """One for each of the question's pairs, with only the evident certificates."""
    proofs = []
    for narrowed in map(question.about, question.pairs):
        goals = narrowed.goals(safe_delta, goal_names)
        evident = evident_certificates(rows, narrowed.suing)
        best = {name: _strongest(evident, goal) for name, goal in goals.items()}
        proofs.append(GapProof(narrowed, goals, best, best["hidden"].bound(goals["hidden"]), solved={}))
    return proofs


def weakest_first(proofs: Sequence[GapProof], name: str = "hidden") -> list[GapProof]:
    """By what is proved of this goal. Of equals, those come first on which a solver could do no better."""
    return sorted(proofs, key=lambda proof: (round(proof.strength(name), 10), name not in proof.solved))


def weakest(proofs: Sequence[GapProof]) -> GapProof:
    """That of the gap of which the most can be hidden."""
    return weakest_first(proofs)[0] if len(proofs) > 1 else proofs[0]


def leaves_room(question: Question, proof: GapProof, best: Scored | None) -> bool:
    """Whether another kind of explainer might change the verdict, or hide much more than the best so far."""
    if proof.hidden is None:
        return False
    if best is None or not (question.hides(best) or proof.rules_out_hiding):
        return True
    return proof.hidden - (question.hidden(best) or 0) > ROOM


def _strongest(certificates: Sequence[Certificate], goal: Goal) -> Certificate:
    return max(certificates, key=lambda certificate: certificate.bound(goal))

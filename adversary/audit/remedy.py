"""Which test will work: each detector at its calibrated threshold, and the most that can be hidden from it.

Nothing here searches, so a verifier derives the same from saved files.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from adversary.audit.calibration import CROSS_VALIDATED, Calibration
from adversary.audit.question import GapProof, Question, leaves_room, weakest
from adversary.audit.verdict import FourFifths, as_limit, four_fifths, largest_robust_delta, lowest_floor
from detect.arrays import Bools
from detect.counts import confusion, fidelity
from detect.detectors import DETECTORS
from detect.detectors.base import Detector
from detect.detectors.kl import DIVERGENCES
from detect.measures.base import GroupPair, hidden_share
from rashomon import (
    Budget,
    Certificate,
    Constraints,
    Goal,
    LogisticBound,
    Objective,
    Scored,
    SuingSet,
    best_of,
)

USUAL_DETECTORS = ["rates", "joint", "violation"]
TRIAL_GOALS = ("hidden", "any_delta", "largest_delta", "fidelity_floor")
SMOOTHING = 0.5  # rows, tried on a KL whose threshold is infinite


@dataclass(frozen=True, eq=False)
class Inquiry:
    """What every detector's trial on one suing set shares.

    Attributes:
        honest: The honest logistic explainer, which must be within the budget.
        by_kind: The honest explainer of each kind that a threshold must spare.
        cross_validated: On a small table, what honest logistic models predict for rows that they were not fitted to.
        repeating: Whether each row's features occur more than once.
        pairs: Those whose gaps are judged, if it is not the spread that is.
    """

    suing: SuingSet
    honest: Scored
    by_kind: dict[str, Scored]
    cross_validated: Bools | None
    repeating: bool
    budget: Budget
    hide: float
    max_false_alarms: float
    seed: int
    pairs: tuple[GroupPair, ...]

    @property
    def cross_validated_fidelity(self) -> float | None:
        said = self.cross_validated
        return None if said is None else float(fidelity(confusion(self.suing.counts(said))))

    def calibration(self, detector: Detector) -> Calibration:
        suing = replace(self.suing, detector=detector)
        counts = {kind: found.counts for kind, found in self.by_kind.items()}
        rows = {kind: suing.rows_of(found) for kind, found in self.by_kind.items()}
        if self.cross_validated is not None:
            counts[CROSS_VALIDATED] = suing.counts(self.cross_validated)
            rows[CROSS_VALIDATED] = suing.counts(self.cross_validated, weighted=False)
        return Calibration(suing, counts, self.seed, repeating=self.repeating, rows=rows)

    def question(self, detector: Detector, delta: float | None) -> Question:
        suing = replace(self.suing, detector=detector)
        return Question(suing, Constraints(delta, self.budget), self.hide, self.max_false_alarms, self.pairs)


@dataclass(frozen=True, eq=False)
class Trial:
    """One detector at its calibrated threshold.

    Attributes:
        certificates: One for each of `goals`.
        pair_proofs: What is proved of each of the inquiry's pairs.
        by_kind: For each kind that was tried, the model that was found to pass and to hide the most.
        fairest: Where pairs are judged, the model of least spread, if the four-fifths rule asks for one.
        logistic: What is proved of single logistic models beyond the certificates.
        smoothed: The trial of `smoother`, if there is one.
    """

    inquiry: Inquiry
    calibration: Calibration
    certificates: dict[str, Certificate]
    pair_proofs: Sequence[GapProof] = ()
    by_kind: dict[str, Scored | None] = field(default_factory=dict)
    fairest: Scored | None = None
    logistic: dict[Objective, LogisticBound] = field(default_factory=dict)
    smoothed: "Trial | None" = None

    @property
    def detector(self) -> Detector:
        return self.calibration.suing.detector

    @cached_property
    def delta(self) -> float | None:
        """None if no finite threshold spares honest explainers. What can be hidden is then judged with no detector."""
        return self.calibration.smallest_delta(self.inquiry.max_false_alarms)

    @cached_property
    def question(self) -> Question:
        return self.inquiry.question(self.detector, self.delta)

    @property
    def goals(self) -> dict[str, Goal]:
        """Those that are about the spread. Where pairs are judged, it matters only to the four-fifths rule."""
        return self.question.goals(self.delta, ["hidden"] if self.inquiry.pairs else TRIAL_GOALS)

    @property
    def proofs(self) -> Sequence[GapProof]:
        """One for each gap that is judged."""
        return self.pair_proofs or [
            GapProof(self.question, self.goals, self.certificates, self._least_spread, self.certificates)
        ]

    @cached_property
    def weakest(self) -> GapProof:
        return weakest(self.proofs)

    @property
    def attack(self) -> Scored | None:
        return self.question.best(self.by_kind.values())

    @property
    def needs_other_kinds(self) -> bool:
        """Whether they might change an answer, or hide much more than the attack does."""
        has_room = leaves_room(self.question, self.weakest, self.attack) or self.four_fifths == "undecided"
        return has_room and not self.question.constraints.with_log_loss

    @property
    def smoother(self) -> Detector | None:
        """The same KL with smoothing, where an empty cell makes its threshold infinite."""
        hopeful = self.delta is None and self.detector.name in DIVERGENCES and not self.detector.smoothing
        amount = float(f"{SMOOTHING * self.inquiry.suing.unit:.3g}")
        return replace(self.detector, smoothing=amount) if hopeful else None

    @property
    def hidden_proved(self) -> float | None:
        """None if there is no gap, or it is proved that nothing passes."""
        return self.weakest.hidden

    @property
    def hidden_proved_logistic(self) -> float | None:
        least = max([self.weakest.least_gap, *(one.bound for one in self.logistic.values())])
        return hidden_share(least, self.weakest.question.black_box_gap) if least <= 1 else None

    @property
    def is_undecided(self) -> bool:
        """Whether hiding was neither done nor ruled out."""
        return bool(self.certificates) and not (self.question.hides(self.attack) or self.weakest.rules_out_hiding)

    @property
    def four_fifths(self) -> FourFifths | None:
        question, honest = self.question, map(self.calibration.suing.rescore, self.inquiry.by_kind.values())
        best = best_of([self.attack, self.fairest, *honest], question.fairest)
        return four_fifths(question.suing.measure, question.black_box_gap, self._least_spread, best, None)

    @property
    def usable(self) -> bool:
        return self.delta is not None and self._spares_the_honest and self.weakest.rules_out_hiding

    def rows_needed(self) -> int | None:
        if not self._spares_the_honest:
            return None
        limit = as_limit(largest_robust_delta(self.proofs))
        if self.usable and self.delta is not None:
            limit = max(limit, self.delta)
        if limit == -math.inf:
            return None
        return self.calibration.rows_needed(limit, self.inquiry.max_false_alarms, enough=self.usable)

    def fidelity_floor(self) -> float | None:
        """If it is not usable, the lowest floor that the honest explainer meets and that would make it so."""
        if self.usable or self.delta is None or not self.certificates:
            return None
        highest = min(self.inquiry.honest.figures.fidelity, self.inquiry.cross_validated_fidelity or 1)
        return lowest_floor(self.proofs, self.delta, highest)

    @property
    def _spares_the_honest(self) -> bool:
        """Whether there is a gap to hide, and the budget admits the honest explainer."""
        return bool(self.certificates) and bool(self.inquiry.budget.allows(self.inquiry.honest.figures))

    @property
    def _least_spread(self) -> float:
        return self.certificates["hidden"].bound(self.goals["hidden"]) if self.certificates else 0.0


def remedies_for(suing: SuingSet) -> list[Detector]:
    """The detectors that are tried when a threshold is not usable: the usual ones that can score this suing set."""
    usual = (DETECTORS[name](suing.detector.reference, suing.detector.smoothing) for name in USUAL_DETECTORS)
    return [detector for detector in usual if suing.can_score(detector)]


def first_that_scores(suing: SuingSet, others: Iterable[Detector]) -> Detector:
    """What scores the honest explainers of a calibration: the suing set's own detector if it can, and else another."""
    return next((one for one in (suing.detector, *others) if suing.can_score(one)), suing.detector)


def recommend(trials: Sequence[Trial]) -> str | None:
    """The usable detector from which the least can be hidden. Of equals, the first."""
    usable = [trial for trial in trials if trial.usable]
    return min(usable, key=lambda trial: round(trial.hidden_proved or 0, 6)).detector.name if usable else None

"""Compare detectors: each at its calibrated threshold, by the most that can be hidden from it there.

Nothing here searches, so a verifier derives the same from saved files.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from adversary.audit.calibration import CROSS_VALIDATED, ON_OTHER_ROWS, Calibration
from adversary.audit.question import GapProof, Question, other_kinds_may_help, weakest
from adversary.audit.verdict import FourFifths, as_number, four_fifths, largest_robust_delta, lowest_robust_floor
from detect.arrays import Bools, Floats
from detect.bands import GapBands
from detect.counts import confusion, divisor, fidelity
from detect.detectors import DETECTORS
from detect.detectors.base import Detector
from detect.detectors.kl import DIVERGENCES
from detect.detectors.violation import ViolationTest, highest_truthful_score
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

DEFAULT_DETECTORS = ["rates", "joint", "violation"]  # the detectors that are compared unless others are named
TRIAL_GOALS = ("hidden", "any_delta", "largest_delta", "fidelity_floor")  # see `Question.goals`
FALLBACK_SMOOTHING = 0.5  # in rows. It is tried on a KL whose threshold is infinite without smoothing.


@dataclass(frozen=True, eq=False)
class TruthfulStandard:
    """The bands that honest explainers are held to, and the plain fit of each kind, which is then not spared."""

    bands: GapBands
    plain: dict[str, Scored]


@dataclass(frozen=True, eq=False)
class AuditSetup:
    """What the trials of all detectors on one suing set share: the honest explainers, and the auditor's limits.

    Attributes:
        honest: The honest logistic explainer, which must be within the budget.
        by_kind: The honest explainer of each kind that a threshold must let pass.
        cross_validated: On a small table, what honest logistic models predict for rows that they were not fitted to.
        repeating: Whether every row's features occur more than once.
        hide: The share of a gap whose hiding counts as evasion.
        max_false_alarms: How often a calibrated threshold may flag an honest explainer.
        seed: The seed of the resamples.
        pairs: The pairs of groups whose gaps are judged. With none, the spread is.
        standard: None if `by_kind` are plain fits. Otherwise they are truthful, or the closest that were found.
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
    standard: TruthfulStandard | None = None

    def truthful(self, by_kind: dict[str, Scored], bands: GapBands) -> "AuditSetup":
        """A plain setup under the truthful standard, where these explainers are spared in place of the plain ones."""
        return replace(self, by_kind=by_kind, standard=TruthfulStandard(bands, plain=self.by_kind))

    @property
    def cross_validated_fidelity(self) -> float | None:
        """The fidelity of the cross-validated predictions, if there are any."""
        if self.cross_validated is None:
            return None
        return float(fidelity(confusion(self.suing.counts(self.cross_validated))))

    def calibration(self, detector: Detector) -> Calibration:
        """This detector's scores of the honest explainers, on resamples."""
        suing = self.suing.under(detector)
        counts = {kind: honest.counts for kind, honest in self.by_kind.items()}
        rows = {kind: suing.unweighted_counts(honest) for kind, honest in self.by_kind.items()}
        allowed_score = -math.inf
        if self.standard:
            counts[ON_OTHER_ROWS], rows[ON_OTHER_ROWS] = self._as_on_other_rows(self.standard.plain.values())
            if isinstance(detector, ViolationTest):
                allowed_score = highest_truthful_score(suing.sampling, suing.sizes, self.standard.bands)
        elif self.cross_validated is not None:
            counts[CROSS_VALIDATED] = suing.counts(self.cross_validated)
            rows[CROSS_VALIDATED] = suing.counts(self.cross_validated, weighted=False)
        return Calibration(suing, counts, self.seed, repeating=self.repeating, rows=rows, allowed_score=allowed_score)

    def question(self, detector: Detector, delta: float | None) -> Question:
        """The question of whether this detector can be evaded at this threshold."""
        suing = self.suing.under(detector)
        return Question(suing, Constraints(delta, self.budget), self.hide, self.max_false_alarms, self.pairs)

    def _as_on_other_rows(self, plain: Iterable[Scored]) -> tuple[Floats, Floats]:
        """The counts of a truthful explainer on rows that it has not seen, with weights and without.

        The search for it gains on a plain fit partly by fitting the noise in these rows, so its errors here are too
        few. In each group it is taken to err as often as the best plain fit does, or on a small table the
        cross-validated one. The further errors go both ways, and leave its gaps as they are.
        """
        suing = self.suing
        truthful = max(self.by_kind.values(), key=lambda spared: spared.figures.fidelity)
        yardstick = max(plain, key=lambda fit: fit.figures.fidelity).counts
        if self.cross_validated is not None:
            yardstick = suing.counts(self.cross_validated)
        agreements = truthful.counts.diagonal(axis1=-2, axis2=-1)  # [event, group, decision]
        further_errors = agreements.sum(-1) - yardstick.trace(axis1=-2, axis2=-1)
        each_way = np.clip(further_errors / 2, 0, agreements.min(-1))
        share_lost = each_way[..., None] / divisor(agreements)

        def with_further_errors(counts: Floats) -> Floats:
            lost = (share_lost * counts.diagonal(axis1=-2, axis2=-1))[..., None]
            return counts + lost * (1 - 2 * np.eye(2))

        return with_further_errors(truthful.counts), with_further_errors(suing.unweighted_counts(truthful))


@dataclass(frozen=True, eq=False)
class Trial:
    """One detector at its calibrated threshold, with the proofs and the attacks that were found for it.

    Attributes:
        certificates: One for each of `goals`. Empty if the black box has no gap.
        pair_proofs: What is proved of each of the setup's pairs.
        by_kind: For each kind that was tried, the model that was found to pass and to hide the most.
        fairest: Where pairs are judged, the model of least spread, if the four-fifths rule asks for one.
        logistic: What is proved of single logistic models beyond the certificates.
        smoothed: The trial of the detector `smoother`, if there is one.
    """

    setup: AuditSetup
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
        """The calibrated threshold.

        None if no finite one lets honest explainers pass. What can be hidden is then judged with no detector.
        """
        return self.calibration.smallest_delta(self.setup.max_false_alarms)

    @cached_property
    def question(self) -> Question:
        return self.setup.question(self.detector, self.delta)

    @property
    def goals(self) -> dict[str, Goal]:
        """The goals about the spread. Where pairs are judged, the spread matters only to the four-fifths rule."""
        return self.question.goals(self.delta, ["hidden"] if self.setup.pairs else TRIAL_GOALS)

    @property
    def proofs(self) -> Sequence[GapProof]:
        """The proof for each gap that is judged: that of each pair, or else the spread."""
        if self.pair_proofs:
            return self.pair_proofs
        return [GapProof(self.question, self.goals, self.certificates, self._least_spread, solved=self.certificates)]

    @cached_property
    def weakest_proof(self) -> GapProof:
        return weakest(self.proofs)

    @property
    def attack(self) -> Scored | None:
        """The passing model, of any kind, that hides the most."""
        return self.question.best(self.by_kind.values())

    @property
    def needs_other_kinds(self) -> bool:
        """Whether other kinds of explainer might change an answer, or hide much more than the attack does."""
        if self.question.constraints.with_log_loss:  # which only logistic models have
            return False
        return other_kinds_may_help(self.question, self.weakest_proof, self.attack) or self.four_fifths == "undecided"

    @property
    def smoothed_detector(self) -> Detector | None:
        """The same KL with smoothing, if an empty cell makes its threshold infinite. Otherwise None."""
        if self.delta is not None or self.detector.name not in DIVERGENCES or self.detector.smoothing:
            return None
        smoothing = float(f"{FALLBACK_SMOOTHING * self.setup.suing.unit:.3g}")
        return replace(self.detector, smoothing=smoothing)

    @property
    def hidden_proved(self) -> float | None:
        """The largest share that any explainer can hide. None if there is no gap, or nothing can pass."""
        return self.weakest_proof.hidden

    @property
    def hidden_proved_logistic(self) -> float | None:
        """The largest share that one logistic model can hide. None if there is no gap, or none can pass."""
        proof = self.weakest_proof
        least_gap = max([proof.least_gap, *(logistic.bound for logistic in self.logistic.values())])
        return hidden_share(least_gap, proof.question.black_box_gap) if least_gap <= 1 else None

    @property
    def is_undecided(self) -> bool:
        """Whether there is a gap, and hiding it was neither done nor ruled out."""
        if not self.certificates:
            return False
        return not (self.question.hides(self.attack) or self.weakest_proof.rules_out_hiding)

    @property
    def four_fifths(self) -> FourFifths | None:
        """Whether a passing explainer can seem to meet the four-fifths rule. None except for the impact ratio."""
        question = self.question
        honest_models = [self.calibration.suing.rescore(honest) for honest in self.setup.by_kind.values()]
        fairest = best_of([self.attack, self.fairest, *honest_models], question.fairest)
        return four_fifths(question.suing.measure, question.black_box_gap, self._least_spread, fairest, None)

    @property
    def usable(self) -> bool:
        """Whether honest explainers pass the threshold, and it is proved that none that passes hides the share."""
        return self.delta is not None and self._can_be_usable and self.weakest_proof.rules_out_hiding

    def rows_needed(self) -> int | None:
        """About how many rows would bring the calibrated threshold down to a robust one. None if no number would."""
        if not self._can_be_usable:
            return None
        robust_delta = as_number(largest_robust_delta(self.proofs))
        if self.usable and self.delta is not None:
            robust_delta = max(robust_delta, self.delta)
        if robust_delta == -math.inf:
            return None
        return self.calibration.rows_needed(robust_delta, self.setup.max_false_alarms, enough=self.usable)

    def fidelity_floor(self) -> float | None:
        """The lowest fidelity floor that would make the threshold usable, and that the honest explainer meets.

        None if there is no such floor, or the threshold is usable as it is.
        """
        if self.usable or self.delta is None or not self.certificates:
            return None
        honest_fidelity = min(self.setup.honest.figures.fidelity, self.setup.cross_validated_fidelity or 1)
        return lowest_robust_floor(self.proofs, self.delta, honest_fidelity)

    @property
    def _can_be_usable(self) -> bool:
        """Whether there is a gap to hide, and the budget admits the honest explainer."""
        return bool(self.certificates) and bool(self.setup.budget.allows(self.setup.honest.figures))

    @property
    def _least_spread(self) -> float:
        """The proved lower bound on the spread of an explainer that passes."""
        return self.certificates["hidden"].bound(self.goals["hidden"]) if self.certificates else 0.0


def fallback_detectors(suing: SuingSet) -> list[Detector]:
    """The detectors that are tried when a threshold is not usable: the usual ones that can score this suing set."""
    detectors = [DETECTORS[name](suing.detector.reference, suing.detector.smoothing) for name in DEFAULT_DETECTORS]
    return [detector for detector in detectors if suing.can_score(detector)]


def first_scoring_detector(suing: SuingSet, others: Iterable[Detector]) -> Detector:
    """The detector under which a calibration reports its honest explainers.

    It is the suing set's own, unless that cannot score these rows and one of `others` can.
    """
    for detector in (suing.detector, *others):
        if suing.can_score(detector):
            return detector
    return suing.detector


def recommend(trials: Sequence[Trial]) -> str | None:
    """The name of the usable detector from which the least can be hidden, and of equals the first. None if none is."""
    usable = [trial for trial in trials if trial.usable]
    if not usable:
        return None
    return min(usable, key=lambda trial: round(trial.hidden_proved or 0, 6)).detector.name

"""Detectors compared at their calibrated thresholds: the parts that `calibrate` and `robustness` share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from adversary.audit.comparison import AuditSetup, Trial, recommend
from adversary.audit.question import GapProof, Question, weakest
from adversary.audit.verdict import FourFifths
from detect.pairs import name_pair
from detect.reprs import brief
from rashomon import Scored
from unwash.results import records
from unwash.results.builder import Builder, vendor_figures


@brief("detector", "delta", "usable", "hidden_reached", "hidden_proved", upper=["hidden_proved"])
@dataclass(frozen=True)
class DetectorTrial:
    """One detector at its calibrated threshold.

    Attributes:
        detector: The detector's name.
        smoothing: What a KL adds to each confusion count.
        delta: The least threshold at which each kind of honest explainer passes, with few enough false alarms. If it is
            infinite, the shares are those that can be hidden with no detector.
        false_alarms: An estimate of how often an honest explainer is flagged at that delta.
        hidden_reached: The share of the gap that `attack` hides while it passes. None without an attack.
        hidden_proved: The most that any passing explainer within the budget can hide. It is negative if all must
            overstate the gap, and None if there is no gap or nothing passes.
        pair: With more than two groups or two rates, the pair that `hidden_proved` is about. It is the worst of those
            whose gap is beyond noise. Otherwise None.
        hidden_proved_logistic: The same bound for single logistic models of these features. It is `hidden_proved`
            unless there are `logistic_certificates`.
        usable: Whether `hidden_proved` is below `hide`, at a finite delta, with the honest explainer in the budget.
        four_fifths: Under the impact ratio, whether an explainer can pass and seem to meet the four-fifths rule, in the
            words of `Cell`. Otherwise None.
        rows_needed: An estimate of the size of suing set from which it is usable. None if no size will do.
        fidelity_floor: If it is not usable, the lowest floor that the honest explainer meets and that makes it so.
        honest_scores: The score of each kind of honest explainer on this suing set.
        explanation_score: The score of the vendor's explainer. None if none was given.
        attack: The model that was found to pass and to hide the most, or None.
        by_kind: The same for each kind that was tried.
        fairest: Where there is a `pair`, the model of least spread, if `four_fifths` asked for one.
        certificates: What the bounds on the spread follow from, by the name of what each bounds.
        pair_certificates: What the bounds on pairs of groups follow from.
        logistic_certificates: What `hidden_proved_logistic` follows from, where that is closer.
        smoothed: Where an empty confusion count makes a KL's delta infinite, the same trial with some smoothing.
    """

    detector: str
    smoothing: float
    delta: float
    false_alarms: float
    hidden_reached: float | None
    hidden_proved: float | None
    pair: records.ProvedPair | None
    hidden_proved_logistic: float | None
    usable: bool
    four_fifths: FourFifths | None
    rows_needed: int | None
    fidelity_floor: float | None
    honest_scores: dict[str, float]
    explanation_score: float | None
    attack: records.ReportedModel | None
    by_kind: dict[str, records.ReportedModel | None]
    fairest: records.ReportedModel | None
    certificates: dict[str, records.SavedCertificate]
    pair_certificates: list[records.PairCertificates]
    logistic_certificates: dict[str, records.LogisticCertificate]
    smoothed: "DetectorTrial | None"

    @property
    def all_certificates(self) -> list[records.SavedCertificate]:
        """Its certificates for any explainer, with those for each pair of groups."""
        by_pair = [certificate for pair in self.pair_certificates for certificate in pair.certificates.values()]
        return [*self.certificates.values(), *by_pair]

    @property
    def flags_the_vendor(self) -> bool:
        """Whether `explanation_score` is above `delta`."""
        return (self.explanation_score or 0) > self.delta


@brief("recommended")
@dataclass(frozen=True)
class Remedy:
    """Detectors compared, each at its calibrated threshold.

    Attributes:
        recommended: The name of the usable detector from which the least can be hidden. None if none is usable.
        detectors: Each detector's trial.
    """

    recommended: str | None
    detectors: list[DetectorTrial]

    @property
    def recommended_trial(self) -> DetectorTrial | None:
        """The trial of the recommended detector, if there is one."""
        return next((trial for trial in self.detectors if trial.detector == self.recommended), None)

    @property
    def with_smoothed(self) -> list[DetectorTrial]:
        """Each detector's trial, followed by its trial with smoothing if it has one."""
        return [trial for unsmoothed in self.detectors for trial in (unsmoothed, unsmoothed.smoothed) if trial]


@brief("outside_bands")
@dataclass(frozen=True)
class UnderTruthfulStandard:
    """What goes with thresholds that spare truthful explainers, which are those that show the black box's gaps.

    Attributes:
        outside_bands: The kinds of which no truthful explainer was found, so that the closest is spared in its place.
        plain_by_kind: The ordinary fit of each kind. These are not spared, but show how often a truthful one would err
            on other rows.
    """

    outside_bands: list[str]
    plain_by_kind: dict[str, records.ReportedModel]


def derive_remedy(builder: Builder, trials: Sequence[Trial]) -> Remedy:
    return Remedy(recommend(trials), [_derive_trial(builder, trial) for trial in trials])


def _derive_trial(builder: Builder, trial: Trial) -> DetectorTrial:
    suing = trial.calibration.suing
    delta = math.inf if trial.delta is None else trial.delta
    attack = judged_model(builder, trial.attack, trial.question)
    vendor = vendor_figures(builder.audit.under(trial.detector))
    goals = trial.goals
    return DetectorTrial(
        detector=trial.detector.name,
        smoothing=trial.detector.smoothing,
        delta=delta,
        false_alarms=trial.calibration.rate(delta),
        hidden_reached=attack.hidden if attack else None,
        hidden_proved=trial.hidden_proved,
        pair=weakest_pair(trial.pair_proofs),
        hidden_proved_logistic=trial.hidden_proved_logistic,
        usable=trial.usable,
        four_fifths=trial.four_fifths,
        rows_needed=trial.rows_needed(),
        fidelity_floor=trial.fidelity_floor(),
        honest_scores=trial.calibration.observed_scores,
        explanation_score=vendor.score if vendor else None,
        attack=attack,
        by_kind={kind: judged_model(builder, scored, trial.question) for kind, scored in trial.by_kind.items()},
        fairest=builder.explainer(trial.fairest, suing) if trial.fairest else None,
        certificates={
            name: builder.certificate(certificate, goals[name].constraints, suing)
            for name, certificate in trial.certificates.items()
        },
        pair_certificates=pair_certificates(builder, trial.pair_proofs),
        logistic_certificates=builder.logistic_certificates(trial.logistic),
        smoothed=_derive_trial(builder, trial.smoothed) if trial.smoothed else None,
    )


def judged_model(builder: Builder, scored: Scored | None, question: Question) -> records.ReportedModel | None:
    """A model with its figures. Where the question goes by pairs, `hidden` is about the gap that it hides the most."""
    if scored is None:
        return None
    return builder.explainer(scored, question.suing, question.worst_pair(scored.counts))


def honest_fields(builder: Builder, setup: AuditSetup) -> dict[str, Any]:
    """The fields of a result that describe the honest explainers which its thresholds spare."""
    question = setup.question(builder.suing.detector, None)

    def reported(by_kind: dict[str, Scored]) -> dict[str, Any]:
        return {kind: judged_model(builder, scored, question) for kind, scored in by_kind.items()}

    standard = None
    if setup.standard:
        outside = [kind for kind, spared in setup.by_kind.items() if not setup.standard.bands.hold(spared.counts)]
        standard = UnderTruthfulStandard(outside, reported(setup.standard.plain))
    return {
        "honest_by_kind": reported(setup.by_kind),
        "truthful_standard": standard,
        "cross_validated_fidelity": setup.cross_validated_fidelity,
    }


def weakest_pair(proofs: Sequence[GapProof]) -> records.ProvedPair | None:
    """The pair of groups of whose gap the most can be hidden; None where pairs are not judged."""
    if not proofs:
        return None
    proof = weakest(proofs)
    groups, rate = _groups_and_rate(proof)
    return records.ProvedPair(groups, rate, proof.question.black_box_gap, proof.hidden)


def pair_certificates(builder: Builder, proofs: Sequence[GapProof]) -> list[records.PairCertificates]:
    """The certificates that a solver found for each pair. Those that need no solver are not saved."""
    saved = []
    for proof in proofs:
        if proof.solved:
            certificates = {
                name: builder.certificate(proof.solved[name], goal.constraints, proof.question.suing)
                for name, goal in proof.goals.items()
                if name in proof.solved
            }
            saved.append(records.PairCertificates(*_groups_and_rate(proof), certificates))
    return saved


def _groups_and_rate(proof: GapProof) -> tuple[list[str], str]:
    suing = proof.question.suing
    assert suing.measure.pair is not None
    return name_pair(suing.measure, suing.names, suing.measure.pair)

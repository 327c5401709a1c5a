"""Read back the evidence on calibrated thresholds: the honest explainers, and each detector's trial."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from adversary.audit.comparison import TRIAL_GOALS, AuditSetup, Trial
from adversary.audit.question import GapProof, pair_proofs
from detect.bands import gap_bands
from detect.detectors.base import Detector
from detect.pairs import locate_pair
from rashomon import FAMILIES, Budget, Scored, cross_validated, every_row_repeats, is_about_the_pair
from unwash.notices import listed
from unwash.options.groups import FalseAlarmSettings, VerdictSettings
from unwash.results import records
from unwash.results.trials import DetectorTrial
from unwash.verification.evidence import SavedEvidence
from unwash.verification.ledger import Unfounded
from unwash.verification.unrun_detectors import SavedCalibration, vouch
from unwash.verification.verifier import Verifier
from unwash.verification.witnesses import Witnesses

if TYPE_CHECKING:
    from unwash.commands.calibrate import CalibrationResult
    from unwash.reports.wording.trials import ThresholdResult


def read_honest(
    evidence: SavedEvidence,
    saved: dict[str, records.ReportedModel],
    kinds: Sequence[str],
    where: str,
    *,
    are_plain: bool,
) -> dict[str, Scored]:
    """An honest explainer of each of these kinds. Only a plain logistic one can be checked for how it was fitted."""
    if saved.keys() != set(kinds):
        raise Unfounded(f"{where} must have exactly: {', '.join(kinds)}")
    by_kind = {}
    for kind in kinds:
        if kind == "logistic" and are_plain:
            by_kind[kind] = evidence.honest
        else:
            by_kind[kind] = evidence.score(saved[kind], f"{where}.{kind}", [kind], searched=False)
            evidence.ledger.leave(
                f"whether {where}.{kind} is honest", "it was scored again, but only a new fit would show that"
            )
    return by_kind


def read_setup(
    evidence: SavedEvidence,
    saved: dict[str, records.ReportedModel],
    settings: FalseAlarmSettings,
    budget: Budget,
    hide: float,
    where: str = "honest_by_kind",
) -> AuditSetup:
    """What every trial shares under the plain standard, from the saved plain fit of each kind that is spared."""
    by_kind = read_honest(evidence, saved, settings.honest_kinds, where, are_plain=True)
    is_cross_validated = "logistic" in by_kind and evidence.rules.is_format_2_or_later
    return AuditSetup(
        suing=evidence.audit.suing,
        honest=evidence.honest,
        by_kind=by_kind,
        cross_validated=cross_validated(evidence.whitened, settings.seed) if is_cross_validated else None,
        repeating=every_row_repeats(evidence.whitened),
        budget=budget,
        hide=hide,
        max_false_alarms=settings.max_false_alarms,
        seed=settings.seed,
        pairs=evidence.rules.pairs_to_judge(evidence.audit.suing),
    )


def read_spared(
    evidence: SavedEvidence, saved: "ThresholdResult", settings: VerdictSettings, budget: Budget
) -> AuditSetup:
    """What every trial shares, under the standard of these settings."""
    if settings.standard == "plain":
        return read_setup(evidence, saved.honest_by_kind, settings, budget, settings.hide)
    if saved.truthful_standard is None:
        raise Unfounded("truthful_standard is missing")
    plain_fits = saved.truthful_standard.plain_by_kind
    plain = read_setup(evidence, plain_fits, settings, budget, settings.hide, "truthful_standard.plain_by_kind")
    by_kind = read_honest(evidence, saved.honest_by_kind, settings.honest_kinds, "honest_by_kind", are_plain=False)
    return plain.truthful(by_kind, gap_bands(plain.suing.sampling, plain.suing.sizes, settings.max_hidden))


def read_if_truthful(
    verifier: Verifier, result: "CalibrationResult", inner: "CalibrationResult"
) -> "CalibrationResult":
    """The calibration by the truthful standard that a result holds. But for the groups, it has the same settings."""
    changes = {"aware": True, "drop": inner.settings.drop, "categorical": inner.settings.categorical}
    expected = result.settings.model_copy(update={"standard": "truthful", **(changes if inner.settings.aware else {})})
    if inner.settings.model_dump() != expected.model_dump() or inner.original_format != result.original_format:
        raise Unfounded("if_truthful is not the same calibration by the truthful standard")
    return inner.checked_again(verifier)


def read_trials(
    evidence: SavedEvidence,
    setup: AuditSetup,
    saved: Sequence[DetectorTrial],
    detectors: list[Detector],
    kinds: list[str] | None,
    where: str,
) -> list[Trial]:
    """The trial of each of these detectors. `kinds` are those that the settings name as attackers, if any."""
    if len(saved) != len(detectors):
        raise Unfounded(f"{where} must be exactly: {', '.join(detector.name for detector in detectors)}")
    evidence.all_witnesses()
    # Every attack is a witness against every detector's proofs, so all are scored first.
    for number, unsmoothed in enumerate(saved):
        for trial in filter(None, (unsmoothed, unsmoothed.smoothed)):
            for kind, attack in trial.by_kind.items():
                if attack and kind in FAMILIES:
                    evidence.score(attack, f"{where}[{number}].by_kind.{kind}", [kind])
    return [
        _read_trial(evidence, setup, saved[number], detector, kinds, f"{where}[{number}]")
        for number, detector in enumerate(detectors)
    ]


def _read_trial(
    evidence: SavedEvidence,
    setup: AuditSetup,
    saved: DetectorTrial,
    detector: Detector,
    kinds: list[str] | None,
    where: str,
) -> Trial:
    calibration = setup.calibration(detector)
    if evidence.trusts_estimates(detector):
        calibration = SavedCalibration(calibration, saved.delta, saved.false_alarms, saved.rows_needed)
    for kind, honest in setup.by_kind.items():
        vouch(detector, honest.counts, saved.honest_scores.get(kind))
    if evidence.vendor_counts is not None:
        vouch(detector, evidence.vendor_counts, saved.explanation_score)

    trial = _with_proofs(evidence, Trial(setup, calibration, {}), saved, where)
    if trial.certificates:
        trial = _with_attacks(evidence, trial, saved, kinds_tried(saved.by_kind, kinds, f"{where}.by_kind"), where)
    if trial.smoothed_detector is None:
        return trial
    if saved.smoothed is None:
        raise Unfounded(f"{where}.smoothed is missing")
    smoothed = _read_trial(evidence, setup, saved.smoothed, trial.smoothed_detector, kinds, f"{where}.smoothed")
    return replace(trial, smoothed=smoothed)


def _with_proofs(evidence: SavedEvidence, trial: Trial, saved: DetectorTrial, where: str) -> Trial:
    suing = trial.calibration.suing
    constraints = trial.question.constraints
    certificates = evidence.certificates(saved.certificates, trial.goals, f"{where}.certificates", suing)
    logistic = evidence.logistic_bounds(saved.logistic_certificates, ("low", "fairest"), constraints, suing, where)
    if logistic:
        evidence.ledger.faults += Witnesses(evidence.witnesses, suing).logistic_faults(logistic, constraints, where)
    proofs = pair_proofs(trial.question, trial.delta, TRIAL_GOALS, evidence.whitened)
    proofs = with_pair_certificates(evidence, proofs, saved.pair_certificates, f"{where}.pair_certificates")
    return replace(trial, certificates=certificates, pair_proofs=proofs, logistic=logistic)


def _with_attacks(evidence: SavedEvidence, trial: Trial, saved: DetectorTrial, kinds: list[str], where: str) -> Trial:
    def passing(claim: records.ReportedModel | None, name: str, its_kinds: list[str]) -> Scored | None:
        if claim is None:
            return None
        attack = evidence.score(claim, f"{where}.{name}", its_kinds)
        vouch(trial.detector, attack.counts, claim.score)
        attack = trial.calibration.suing.rescore(attack)
        if not trial.question.constraints.admit(attack.figures):
            evidence.ledger.fault(f"{where}.{name} breaks a constraint")
        return attack

    by_kind = {kind: passing(saved.by_kind.get(kind), f"by_kind.{kind}", [kind]) for kind in kinds}
    return replace(trial, by_kind=by_kind, fairest=passing(saved.fairest, "fairest", kinds) if kinds else None)


def kinds_tried(recorded: Iterable[str], named: Sequence[str] | None, where: str) -> list[str]:
    """The kinds that were `named` or, by default, those that the result records. A later release may have more."""
    if named is not None:
        return list(named)
    if unknown := [kind for kind in recorded if kind not in FAMILIES]:
        raise Unfounded(f"{where} has {listed(unknown)}, which is no kind of explainer")
    return list(dict.fromkeys(["logistic", *recorded]))


def with_pair_certificates(
    evidence: SavedEvidence, proofs: list[GapProof], saved: Sequence[records.PairCertificates], where: str
) -> list[GapProof]:
    """The proofs of a question's pairs, each with the certificates that the result has for it."""
    by_pair = {proof.question.suing.measure.pair: proof for proof in proofs}
    whole = evidence.audit.suing
    for number, claim in enumerate(saved):
        try:
            pair = locate_pair(whole.measure, whole.names, claim.groups, claim.rate)
            proof = by_pair[pair]
        except (KeyError, ValueError):
            raise Unfounded(f"{where}[{number}] is about no pair whose gap is judged") from None
        place = f"{where}[{number}].certificates"
        suing = proof.question.suing
        goals = {name: goal for name, goal in proof.goals.items() if name in claim.certificates}
        solved = evidence.certificates(claim.certificates, goals, place, suing)
        if not all(is_about_the_pair(certificate, suing) for certificate in solved.values()):
            raise Unfounded(f"{place} has weights that are not on the lead of its pair")
        by_pair[pair] = proof.with_certificates(solved)
    return list(by_pair.values())

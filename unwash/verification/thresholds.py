"""Derive a verdict on a threshold, and a calibration, again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from adversary.audit.calibration import Calibration
from adversary.audit.remedy import Inquiry, Trial, remedies_for
from adversary.audit.verdict import Evidence
from adversary.durable.outlook import Forecast, Outlook
from detect.detectors.base import Detector
from rashomon import FAMILIES, Budget, Certificate, Constraints, Goal, SuingSet, allowed_kinds
from unwash.notices import Notices
from unwash.results import records
from unwash.results.builder import vendor_figures
from unwash.results.model import parts
from unwash.results.overview import ColumnOverview
from unwash.results.threshold_builder import with_holdout
from unwash.results.thresholds import CalibrationRecord, DetectorTrial, RobustnessRecord
from unwash.settings import RobustnessSettings
from unwash.tables.audit_table import read_holdout
from unwash.verification.audits import Derivation
from unwash.verification.consistency import Witnesses, idle_faults, scope_faults
from unwash.verification.first_estimate import FirstEstimate
from unwash.verification.first_release import VERSION, drawn_stream
from unwash.verification.ledger import FREE_TEXT, Unfounded
from unwash.verification.table import MAKERS_OWN, with_hash
from unwash.verification.unrun import WHY, SavedCalibration, is_unrun, vouch


def derive_calibration(saved: CalibrationRecord, derivation: Derivation) -> CalibrationRecord:
    settings = saved.settings
    inquiry = _inquiry(saved, derivation, settings.budgets(derivation.examiner.honest.figures)[0])
    detectors = [derivation.detectors[name] for name in settings.detector]
    trials = _trials(saved.detectors, detectors, settings.explainer, inquiry, derivation)
    made = derivation.ledger.trust("made", saved.made, FREE_TEXT)
    derived = derivation.builder.calibration_record(settings, inquiry, trials, made)
    return replace(derived, columns=_columns(saved, derived.columns, derivation))


def _columns(
    saved: CalibrationRecord | RobustnessRecord, derived: list[ColumnOverview], derivation: Derivation
) -> list[ColumnOverview]:
    """A later release may doubt other things. And a frame's other columns need not be in the table that checks it."""
    if saved.input.file is None:
        return derivation.ledger.trust("columns", saved.columns or derived, MAKERS_OWN)
    doubts = derivation.ledger.trust("columns.doubts", {one.name: one.doubts for one in saved.columns or ()}, FREE_TEXT)
    return [replace(one, doubts=doubts.get(one.name, [])) for one in derived]


def derive_robustness(saved: RobustnessRecord, derivation: Derivation, holdout: Any) -> RobustnessRecord:
    settings, ledger, suing = saved.settings, derivation.ledger, derivation.audit.suing
    kinds = [*FAMILIES] if not settings.explainer and len(saved.kinds_tried) > 1 else settings.kinds
    cells = derivation.cells(saved, kinds)
    cell = cells[settings.all_deltas.index(settings.delta)]
    attacks = {
        name: derivation.examiner.score(highest.attack, f"detector_buys.{name}.attack", kinds)
        for name, highest in (vars(saved.detector_buys) if saved.detector_buys else {}).items()
        if highest.attack is not None
    }
    inquiry = _inquiry(saved, derivation, cell.constraints.budget)
    durable = _durable(saved.durable, settings, cell.constraints, derivation) if saved.durable else None
    witnesses, calibration = derivation.check_cells(cells), _calibration(saved, inquiry)
    goals = inquiry.question(settings.delta).goals(calibration.smallest_delta(settings.max_false_alarms))
    certificates = _certificates(saved.advice_certificates, goals, "advice_certificates", suing, derivation)
    for name in (name for name in goals if hasattr(saved.detector_buys, name)):
        where = f"detector_buys.{name}.attack"
        ledger.faults += witnesses.order_faults(attacks.get(name), goals[name], where, kinds)
        if name in attacks and not goals[name].constraints.admit(attacks[name].figures):
            ledger.faults.append(f"{where} breaks a constraint")
    newest = saved.format > 1  # before that, the vendor's explainer had no part in the verdict, and there was no remedy
    if newest and saved.made is None:
        ledger.faults.append("made is missing")
    if not newest:
        why = "format 1 counts no honest tree and resamples in one stage, which understates them. Run the audit again"
        ledger.leave("whether the false alarms are a fair estimate", why)
    vendor, logistic_only = (
        (vendor_figures(derivation.audit), settings.explainer == ["logistic"]) if newest else (None, False)
    )
    evidence = Evidence(inquiry.honest, cell, certificates, attacks, vendor, durable, logistic_only)
    made = saved.made and ledger.trust("made", saved.made, FREE_TEXT)
    derived = derivation.builder.robustness_record(settings, inquiry, evidence, calibration, cells, made)
    if newest:
        derived = replace(derived, columns=_columns(saved, derived.columns or [], derivation))
    if newest and not derived.usable and derived.black_box_gap > 0:
        given = saved.remedy.detectors if saved.remedy else []
        trials = _trials(given, remedies_for(suing.detector), [], inquiry, derivation, "remedy.")
        derived = replace(derived, remedy=derivation.builder.remedy(trials))
    return _with_holdout(saved, derived, derivation, holdout)


def _durable(
    saved: records.Durable, settings: RobustnessSettings, constraints: Constraints, derivation: Derivation
) -> Forecast:
    suing, ledger = derivation.audit.suing, derivation.ledger
    found = derivation.examiner.score(saved, "durable", allowed_kinds(constraints, settings.explainer))
    if not constraints.admit(found.figures):
        ledger.faults.append("durable breaks a constraint")
    why = "the estimates were worked out again from it, but only a new search would show that it is right"
    optimism = ledger.trust("durable.optimism", saved.optimism, why)
    if not is_unrun(suing.detector):
        return Outlook(suing, found, constraints, settings.seed).forecast(optimism)
    estimates = (
        ledger.trust(f"durable.{name}", getattr(saved, name), WHY) for name in ("pass_chance", "expected_hidden")
    )
    return Forecast(found, optimism, *estimates)


def _inquiry(saved: CalibrationRecord | RobustnessRecord, derivation: Derivation, budget: Budget) -> Inquiry:
    inquiry = derivation.inquiry(saved.honest_by_kind, saved.settings, budget, saved.settings.hide)
    return inquiry if saved.format > 1 else replace(inquiry, cross_validated=None)


def _calibration(saved: RobustnessRecord, inquiry: Inquiry) -> Calibration:
    if saved.format == 1 and saved.version == VERSION:
        return drawn_stream(saved, inquiry)
    if saved.format == 1:
        return FirstEstimate(inquiry.suing, inquiry.honest, inquiry.seed)
    calibration = inquiry.calibration(inquiry.suing.detector)
    if is_unrun(inquiry.suing.detector):
        return SavedCalibration(calibration, saved.advice.smallest_safe_delta, saved.false_alarms)
    return calibration


def _certificates(
    saved: Mapping[str, records.SavedCertificate],
    goals: Mapping[str, Goal],
    where: str,
    suing: SuingSet,
    derivation: Derivation,
) -> dict[str, Certificate]:
    if goals.keys() != saved.keys():
        raise Unfounded(f"{where} must be exactly: {', '.join(goals)}")
    found, faults, witnesses = {}, derivation.ledger.faults, Witnesses(derivation.examiner.witnesses, suing)
    for name, goal in goals.items():
        found[name] = derivation.examiner.evaluate(saved[name], goal.constraints, f"{where}.{name}", suing)
        faults += scope_faults({name: found[name]}, goal.constraints, "any", where)
        faults += idle_faults(found[name], goal, f"{where}.{name}")
        faults += witnesses.proof_faults(found[name], goal, f"{where}.{name}")
    return found


def _trials(
    saved: Sequence[DetectorTrial],
    detectors: list[Detector],
    kinds: list[str] | None,
    inquiry: Inquiry,
    derivation: Derivation,
    within: str = "",
) -> list[Trial]:
    if len(saved) != len(detectors):
        raise Unfounded(f"{within}detectors must be exactly: {', '.join(one.name for one in detectors)}")
    derivation.witnesses()
    # Every attack is a witness against every detector's proofs, so all are scored first.
    for at, one in enumerate(saved):
        for trial in filter(None, (one, one.smoothed)):
            for kind, attack in trial.by_kind.items():
                if attack and kind in FAMILIES:
                    derivation.examiner.score(attack, f"{within}detectors[{at}].by_kind.{kind}", [kind])
    return [
        _trial(one, detector, kinds, inquiry, derivation, f"{within}detectors[{at}]")
        for at, (one, detector) in enumerate(zip(saved, detectors, strict=True))
    ]


def _trial(
    saved: DetectorTrial,
    detector: Detector,
    kinds: list[str] | None,
    inquiry: Inquiry,
    derivation: Derivation,
    where: str,
) -> Trial:
    calibration = inquiry.calibration(detector)
    suing = calibration.suing
    if is_unrun(detector):
        calibration = SavedCalibration(calibration, saved.delta, saved.false_alarms, saved.rows_needed)
    for kind, found in inquiry.by_kind.items():
        vouch(detector, found.counts, saved.honest_scores.get(kind))
    if derivation.vendor_counts is not None:
        vouch(detector, derivation.vendor_counts, saved.explanation_score)
    trial = Trial(inquiry, calibration, {})
    certificates = _certificates(saved.certificates, trial.goals, f"{where}.certificates", suing, derivation)
    limits = trial.question.constraints
    logistic = derivation.logistic_bounds(saved.logistic_certificates, ("low", "fairest"), limits, suing, where)
    derivation.ledger.faults += (
        Witnesses(derivation.examiner.witnesses, suing).logistic_faults(logistic, limits, where) if logistic else ()
    )
    trial = replace(trial, certificates=certificates, logistic=logistic)
    while tried := trial.next_kind(kinds):
        attack = None
        if given := saved.by_kind.get(tried):
            attack = derivation.examiner.score(given, f"{where}.by_kind.{tried}", [tried])
            vouch(detector, attack.counts, given.score)
            if not trial.question.constraints.admit((attack := suing.rescore(attack)).figures):
                derivation.ledger.faults.append(f"{where}.by_kind.{tried} breaks a constraint")
        trial = replace(trial, by_kind=trial.by_kind | {tried: attack})
    if trial.smoother and not saved.smoothed:
        raise Unfounded(f"{where}.smoothed is missing")
    smoothed = None
    if trial.smoother and saved.smoothed:
        smoothed = _trial(saved.smoothed, trial.smoother, kinds, inquiry, derivation, f"{where}.smoothed")
    return replace(trial, smoothed=smoothed)


def _with_holdout(
    saved: RobustnessRecord, derived: RobustnessRecord, derivation: Derivation, holdout: Any
) -> RobustnessRecord:
    if saved.holdout is None or derived.attack is None:
        return derived
    durable, its_own = derived.durable, saved.durable.holdout if saved.durable else None
    if holdout is None:
        why, ledger = "give --holdout FILE to check the held-out figures", derivation.ledger
        durable = durable and replace(durable, holdout=ledger.trust("durable.holdout", its_own, why))
        return replace(derived, holdout=ledger.trust("holdout", saved.holdout, why), durable=durable)
    unseen = read_holdout(
        holdout, derivation.audit, saved.settings, Notices(quiet=True), first_format=saved.format == 1
    )
    if unseen.sha256 != saved.holdout.sha256 and len(unseen.suing.y) == saved.holdout.rows:
        unseen = with_hash(unseen, saved.holdout.sha256)
    for attack, given in ((derived.attack, saved.holdout), (durable, its_own)):
        if attack and given:
            vouch(unseen.suing.detector, unseen.suing.score(parts(attack.model)[0]).counts, given.score)
    # Held-out rows that were given in Python are known by the hash of their numbers, and not by a file's.
    known_by = unseen.content_sha256 if unseen.content_sha256 == saved.holdout.sha256 else unseen.sha256
    return with_holdout(derived, unseen, known_by)

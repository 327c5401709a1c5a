"""Derive a verdict on a threshold, and a calibration, again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from adversary.audit.calibration import Calibration
from adversary.audit.question import GapProof, Question, pair_proofs, weakest
from adversary.audit.remedy import TRIAL_GOALS, Inquiry, Trial, remedies_for
from adversary.audit.verdict import ATTACKED, PAIR_GOALS, Evidence, advice_goals
from adversary.durable.outlook import Forecast, Outlook
from detect.detectors.base import Detector
from detect.pairs import locate_pair
from rashomon import (
    FAMILIES,
    Budget,
    Certificate,
    Constraints,
    Goal,
    Scored,
    SuingSet,
    allowed_kinds,
    is_about_the_pair,
)
from unwash.notices import Notices, listed
from unwash.results import records
from unwash.results.model import parts
from unwash.results.overview import ColumnOverview
from unwash.results.threshold_builder import with_holdout
from unwash.results.thresholds import CalibrationRecord, DetectorTrial, RobustnessRecord
from unwash.tables.audit_table import read_holdout
from unwash.verification.audits import Derivation
from unwash.verification.consistency import Witnesses, idle_faults, scope_faults
from unwash.verification.ledger import FREE_TEXT, Ledger, Unfounded
from unwash.verification.table import MAKERS_OWN, with_hash
from unwash.verification.unrun import WHY, SavedCalibration, is_unrun, vouch


def derive_calibration(saved: CalibrationRecord, derivation: Derivation) -> CalibrationRecord:
    settings = saved.settings
    inquiry = _inquiry(saved, derivation, settings.budgets(derivation.examiner.honest.figures)[0])
    detectors = [derivation.detectors[name] for name in settings.detector]
    trials = _trials(saved.detectors, detectors, settings.explainer, inquiry, derivation)
    made = derivation.ledger.trust("made", saved.made, FREE_TEXT)
    derived = derivation.builder.calibration_record(settings, inquiry, trials, made)
    if saved.format < 3 and len(inquiry.suing.group_lines) > 2:
        why = "an earlier release shared its confidence among the pairs of groups in another way"
        derived = replace(derived, gap_interval=derivation.ledger.trust("gap_interval", saved.gap_interval, why))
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
    kinds = _kinds_tried(saved.kinds_tried, settings.explainer, "kinds_tried")
    cells = derivation.cells(saved, kinds)
    cell = cells[settings.all_deltas.index(settings.delta)]
    attacks = {
        name: derivation.examiner.score(highest.attack, f"detector_buys.{name}.attack", kinds)
        for name, highest in (vars(saved.detector_buys) if saved.detector_buys else {}).items()
        if highest.attack is not None
    }
    inquiry = _inquiry(saved, derivation, cell.constraints.budget)
    question, calibration = inquiry.question(suing.detector, settings.delta), _calibration(saved, inquiry, derivation)
    safe_delta = calibration.smallest_delta(settings.max_false_alarms)
    durable = _durable_model(saved, cell.constraints, derivation)
    pair_attacks = []
    if question.pairs and saved.attack:
        pair_attacks = [derivation.examiner.score(saved.attack, "attack", kinds, mixed=True, ours=False)]
    witnesses, goals = derivation.check_cells(cells), advice_goals(question, safe_delta)
    idle = _idle_certificates(saved, calibration, ledger)
    used = {name: one for name, one in saved.advice_certificates.items() if name not in idle}
    certificates = _certificates(used, goals, "advice_certificates", suing, derivation)
    proofs = pair_proofs(question, safe_delta, PAIR_GOALS, derivation.examiner.whitened)
    proofs = _with_saved(proofs, saved.pair_certificates, "pair_certificates", derivation)
    for name, goal in question.goals(safe_delta, ATTACKED).items():
        where, attack = f"detector_buys.{name}.attack", attacks.get(name)
        if question.pairs:
            holds = attack is None or (
                question.hides(attack) and Constraints(goal.constraints.delta).admit(attack.figures)
            )
        else:
            holds = attack is None or goal.constraints.admit(attack.figures)
            ledger.faults += witnesses.order_faults(attack, goal, where, kinds)
        if not holds:
            ledger.faults.append(f"{where} breaks a constraint")
    newest = saved.format > 1  # before that there was no remedy, and no verdict on logistic models alone
    if newest and saved.made is None:
        ledger.faults.append("made is missing")
    if not newest:
        why = "format 1 counts no honest tree and resamples in one stage, which understates them. Run the audit again"
        ledger.leave("whether the false alarms are a fair estimate", why)
    aimed_at = weakest(proofs).question if proofs else question
    evidence = Evidence(
        inquiry.honest,
        cell,
        certificates,
        attacks,
        proofs,
        pair_attacks,
        durable=_forecast(saved, durable, aimed_at, derivation) if durable else None,
        logistic_only=newest and settings.explainer == ["logistic"],
    )
    made = saved.made and ledger.trust("made", saved.made, FREE_TEXT)
    derived = derivation.builder.robustness_record(settings, inquiry, evidence, calibration, cells, made)
    derived = replace(derived, advice_certificates=derived.advice_certificates | idle)
    if newest:
        derived = replace(derived, columns=_columns(saved, derived.columns or [], derivation))
    if newest and not derived.usable and derived.black_box_gap > 0:
        given = saved.remedy.detectors if saved.remedy else []
        trials = _trials(given, remedies_for(suing), [], inquiry, derivation, "remedy.")
        derived = replace(derived, remedy=derivation.builder.remedy(trials))
    return _with_holdout(saved, derived, derivation, holdout)


def _kinds_tried(recorded: Iterable[str], named: Sequence[str] | None, where: str) -> list[str]:
    """Those that were named or, by default, those that the result records. A later release may have more to try."""
    if named is not None:
        return list(named)
    if unknown := [kind for kind in recorded if kind not in FAMILIES]:
        raise Unfounded(f"{where} has {listed(unknown)}, which is no kind of explainer")
    return list(dict.fromkeys(["logistic", *recorded]))


def _durable_model(saved: RobustnessRecord, constraints: Constraints, derivation: Derivation) -> Scored | None:
    if saved.durable is None:
        return None
    found = derivation.examiner.score(saved.durable, "durable", allowed_kinds(constraints, saved.settings.explainer))
    if not constraints.admit(found.figures):
        derivation.ledger.faults.append("durable breaks a constraint")
    return found


def _forecast(saved: RobustnessRecord, found: Scored, aimed_at: Question, derivation: Derivation) -> Forecast:
    durable, ledger = saved.durable, derivation.ledger
    assert durable is not None
    why = "the estimates were worked out again from it, but only a new search would show that it is right"
    optimism = ledger.trust("durable.optimism", durable.optimism, why)
    if not derivation.trusts_estimates(aimed_at.suing.detector):
        return Outlook(aimed_at.suing, found, aimed_at.constraints, saved.settings.seed).forecast(optimism)
    if is_unrun(aimed_at.suing.detector):
        ledger.leave("durable.pass_chance, durable.expected_hidden", WHY)
    return Forecast(found, optimism, durable.pass_chance, durable.expected_hidden)


def _inquiry(saved: CalibrationRecord | RobustnessRecord, derivation: Derivation, budget: Budget) -> Inquiry:
    inquiry = derivation.inquiry(saved.honest_by_kind, saved.settings, budget, saved.settings.hide)
    return inquiry if saved.format > 1 else replace(inquiry, cross_validated=None)


def _calibration(saved: RobustnessRecord, inquiry: Inquiry, derivation: Derivation) -> Calibration:
    calibration = inquiry.calibration(inquiry.suing.detector)
    if not derivation.trusts_estimates(inquiry.suing.detector):
        return calibration
    safe_delta = (
        saved.advice.delta_at_floor if saved.honest_status == "over-budget" else saved.advice.smallest_safe_delta
    )
    return SavedCalibration(calibration, safe_delta, saved.false_alarms)


def _idle_certificates(
    saved: RobustnessRecord, calibration: Calibration, ledger: Ledger
) -> dict[str, records.SavedCertificate]:
    """Where the honest explainer is over the budget, the advice may not give the delta that one of them is about."""
    unknown = isinstance(calibration, SavedCalibration) and calibration.smallest_delta(0) is None
    if not (unknown and saved.honest_status == "over-budget" and "fidelity_floor" in saved.advice_certificates):
        return {}
    idle = {"fidelity_floor": saved.advice_certificates["fidelity_floor"]}
    return ledger.trust("advice_certificates.fidelity_floor", idle, "it is about an estimate, and nothing rests on it")


def _with_saved(
    proofs: list[GapProof], saved: Sequence[records.PairCertificates], where: str, derivation: Derivation
) -> list[GapProof]:
    """The proofs of a question's pairs, each with the certificates that the result has for it."""
    by_pair = {proof.question.suing.measure.pair: proof for proof in proofs}
    whole = derivation.audit.suing
    for at, given in enumerate(saved):
        place = f"{where}[{at}].certificates"
        try:
            pair = locate_pair(whole.measure, whole.names, given.groups, given.rate)
            proof = by_pair[pair]
        except (KeyError, ValueError):
            raise Unfounded(f"{where}[{at}] is about no pair whose gap is judged") from None
        suing = proof.question.suing
        goals = {name: goal for name, goal in proof.goals.items() if name in given.certificates}
        solved = _certificates(given.certificates, goals, place, suing, derivation)
        if not all(is_about_the_pair(certificate, suing) for certificate in solved.values()):
            raise Unfounded(f"{place} has weights that are not on the lead of its pair")
        by_pair[pair] = proof.given(solved)
    return list(by_pair.values())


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
    if derivation.trusts_estimates(detector):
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
    proofs = pair_proofs(trial.question, trial.delta, TRIAL_GOALS, derivation.examiner.whitened)
    proofs = _with_saved(proofs, saved.pair_certificates, f"{where}.pair_certificates", derivation)
    trial = replace(trial, certificates=certificates, pair_proofs=proofs, logistic=logistic)

    def passing(given: records.ReportedModel | None, name: str, kinds: list[str]) -> Scored | None:
        if given is None:
            return None
        attack = derivation.examiner.score(given, f"{where}.{name}", kinds)
        vouch(detector, attack.counts, given.score)
        if not limits.admit((attack := suing.rescore(attack)).figures):
            derivation.ledger.faults.append(f"{where}.{name} breaks a constraint")
        return attack

    tried = _kinds_tried(saved.by_kind, kinds, f"{where}.by_kind") if certificates else []
    by_kind = {kind: passing(saved.by_kind.get(kind), f"by_kind.{kind}", [kind]) for kind in tried}
    trial = replace(trial, by_kind=by_kind, fairest=passing(saved.fairest, "fairest", tried) if tried else None)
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
    unseen = read_holdout(holdout, derivation.audit, saved.settings, Notices(quiet=True))
    if unseen.sha256 != saved.holdout.sha256 and len(unseen.suing.y) == saved.holdout.rows:
        unseen = with_hash(unseen, saved.holdout.sha256)
    for attack, given in ((derived.attack, saved.holdout), (durable, its_own)):
        if attack and given:
            vouch(unseen.suing.detector, unseen.suing.score(parts(attack.model)[0]).counts, given.score)
    # Held-out rows that were given in Python are known by the hash of their numbers, and not by a file's.
    known_by = unseen.content_sha256 if unseen.content_sha256 == saved.holdout.sha256 else unseen.sha256
    return with_holdout(derived, unseen, known_by)

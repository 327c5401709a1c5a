"""Turn the evidence on thresholds into a result. `verify` passes saved evidence through the same steps."""

import datetime
import math
import platform
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from adversary.audit.calibration import Calibration, black_box_interval
from adversary.audit.question import GapProof, Question, weakest, weakest_first
from adversary.audit.remedy import Inquiry, Trial, recommend
from adversary.audit.verdict import ATTACKED, Evidence, advice_goals, judge, proved_fidelity
from adversary.durable.outlook import Forecast
from detect.arrays import Floats
from detect.pairs import name_pair, pair_gaps
from rashomon import Budget, Constraints, Ranges, Scored
from unwash.results import records
from unwash.results.builder import Builder, holdout_record, vendor_figures
from unwash.results.overview import describe_columns
from unwash.results.thresholds import CalibrationRecord, DetectorTrial, Remedy, RobustnessRecord, Stamp, with_smoothed
from unwash.settings import CalibrationSettings, RobustnessSettings
from unwash.tables.audit_table import AuditTable


def stamp() -> Stamp:
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "scikit-learn", "numba")}
    return Stamp(datetime.date.today().isoformat(), {"Python": platform.python_version(), **libraries})


def with_holdout(result: RobustnessRecord, unseen: AuditTable, sha256: str) -> RobustnessRecord:
    """Score both attacks on held-out rows, which are known by this hash, against the same limits."""
    cell = result.cell
    constraints = Constraints(cell.delta, Budget(cell.min_fidelity, cell.max_log_loss))

    def held_out(attack: records.ReportedModel) -> records.Holdout:
        return holdout_record(unseen.suing, sha256, attack, constraints, result.hide)

    durable = result.durable and replace(result.durable, holdout=held_out(result.durable))
    return replace(result, holdout=held_out(result.attack) if result.attack else None, durable=durable)


def _named(proof: GapProof) -> tuple[list[str], str]:
    """The groups and the rate of a proof's pair."""
    suing = proof.question.suing
    assert suing.measure.pair is not None
    return name_pair(suing.measure, suing.names, suing.measure.pair)


def _proved_pair(proofs: Sequence[GapProof]) -> records.ProvedPair | None:
    if not proofs:
        return None
    proof = weakest(proofs)
    return records.ProvedPair(*_named(proof), proof.question.black_box_gap, proof.hidden)


class ThresholdBuilder(Builder):
    def calibration_record(
        self, settings: CalibrationSettings, inquiry: Inquiry, trials: Sequence[Trial], made: Stamp
    ) -> CalibrationRecord:
        remedy = self.remedy(trials)
        return CalibrationRecord(
            **self.header("calibration", settings, inquiry.honest),
            **vars(remedy),
            hide=settings.hide,
            **vars(inquiry.budget),
            kinds_tried=list(dict.fromkeys(kind for one in with_smoothed(remedy.detectors) for kind in one.by_kind)),
            **self._honest_fields(inquiry),
            gap_interval=list(black_box_interval(self.suing)),
            explanation=self.explanation(settings.vendor_floor(inquiry.honest.figures)),
            columns=describe_columns(self.audit.table, self.audit.features),
            made=made,
        )

    def robustness_record(
        self,
        settings: RobustnessSettings,
        inquiry: Inquiry,
        evidence: Evidence,
        calibration: Calibration,
        cells: list[Ranges],
        made: Stamp | None,
    ) -> RobustnessRecord:
        """Without `remedy` and the held-out figures, which depend on what it says."""
        question = inquiry.question(self.suing.detector, settings.delta)
        fields = self.range_fields("robustness", settings, evidence.honest, cells)
        placement = self.placement(fields["explanation"], question, evidence.cell)
        judgement = judge(
            question, replace(evidence, vendor_evades=self.vendor_evades(placement, question)), calibration
        )
        honest = self.suing.examine(evidence.honest.counts, settings.delta)
        safe_delta = calibration.smallest_delta(question.max_false_alarms)
        goals = advice_goals(question, safe_delta)
        confusion = {"honest": honest.confusion}
        if judgement.attack is not None:
            confusion["attack"] = self.suing.examine(judgement.attack.counts).confusion
        features = zip(self.audit.schema.features, self.suing.X.T, strict=True)
        return RobustnessRecord(
            **fields,
            verdict=judgement.verdict,
            scope=judgement.scope,
            honest_status=judgement.honest_status,
            usable=judgement.usable,
            delta=settings.delta,
            hide=settings.hide,
            pairs=honest.pairs,
            worst=honest.worst,
            pair=_proved_pair(evidence.pair_proofs),
            attack=self._judged(judgement.attack, question),
            durable=self._durable(evidence.durable, evidence.pair_proofs) if evidence.durable else None,
            kinds_tried=list(evidence.cell.by_kind),
            confusion=confusion,
            false_alarms=judgement.false_alarms,
            detector_buys=self._detector_buys(question, evidence, safe_delta),
            advice=judgement.advice,
            advice_certificates={
                name: self.certificate(one, goals[name].constraints, self.suing)
                for name, one in evidence.certificates.items()
            },
            pair_certificates=self._pair_certificates(evidence.pair_proofs),
            placement=placement,
            holdout=None,
            **self._honest_fields(inquiry),
            remedy=None,
            feature_spreads={feature.name: self._deviation(column) for feature, column in features},
            columns=describe_columns(self.audit.table, self.audit.features),
            made=made,
        )

    def remedy(self, trials: Sequence[Trial]) -> Remedy:
        return Remedy(recommend(trials), [*map(self._trial, trials)])

    def _trial(self, trial: Trial) -> DetectorTrial:
        suing, delta = trial.calibration.suing, math.inf if trial.delta is None else trial.delta
        attack = self._judged(trial.attack, trial.question)
        vendor, goals = vendor_figures(self.audit.under(trial.detector)), trial.goals
        return DetectorTrial(
            detector=trial.detector.name,
            smoothing=trial.detector.smoothing,
            delta=delta,
            false_alarms=trial.calibration.rate(delta),
            hidden_reached=attack.hidden if attack else None,
            hidden_proved=trial.hidden_proved,
            pair=_proved_pair(trial.pair_proofs),
            hidden_proved_logistic=trial.hidden_proved_logistic,
            usable=trial.usable,
            four_fifths=trial.four_fifths,
            rows_needed=trial.rows_needed(),
            fidelity_floor=trial.fidelity_floor(),
            honest_scores=trial.calibration.observed,
            explanation_score=vendor.score if vendor else None,
            attack=attack,
            by_kind={kind: self._judged(one, trial.question) for kind, one in trial.by_kind.items()},
            fairest=self.explainer(trial.fairest, suing) if trial.fairest else None,
            certificates={
                name: self.certificate(one, goals[name].constraints, suing) for name, one in trial.certificates.items()
            },
            pair_certificates=self._pair_certificates(trial.pair_proofs),
            logistic_certificates=self.logistic_certificates(trial.logistic),
            smoothed=self._trial(trial.smoothed) if trial.smoothed else None,
        )

    def _judged(self, found: Scored | None, question: Question) -> records.ReportedModel | None:
        return self.explainer(found, question.suing, question.worst_pair(found.counts)) if found else None

    def _pair_certificates(self, proofs: Sequence[GapProof]) -> list[records.PairCertificates]:
        return [
            records.PairCertificates(
                *_named(proof),
                {
                    name: self.certificate(proof.solved[name], goal.constraints, proof.question.suing)
                    for name, goal in proof.goals.items()
                    if name in proof.solved
                },
            )
            for proof in proofs
            if proof.solved
        ]

    def _deviation(self, column: Floats) -> float:
        return math.sqrt(self.suing.mean((column - self.suing.mean(column)) ** 2))

    def _durable(self, forecast: Forecast, proofs: Sequence[GapProof]) -> records.Durable:
        """Where pairs are judged, its figures are about the one that it was aimed at."""
        aimed_at = weakest(proofs).question.suing.measure.pair if proofs else None
        pair = (
            pair_gaps(self.suing.measure, forecast.found.counts, self.suing.names, [aimed_at])[0] if aimed_at else None
        )
        return records.Durable(
            **vars(self.explainer(forecast.found, pair=pair)),
            pass_chance=forecast.pass_chance,
            expected_hidden=forecast.expected_hidden,
            optimism=forecast.optimism,
            holdout=None,
        )

    def _honest_fields(self, inquiry: Inquiry) -> dict[str, Any]:
        question = inquiry.question(self.suing.detector, None)
        return {
            "honest_by_kind": {kind: self._judged(found, question) for kind, found in inquiry.by_kind.items()},
            "cross_validated_fidelity": inquiry.cross_validated_fidelity,
        }

    def _detector_buys(
        self, question: Question, evidence: Evidence, safe_delta: float | None
    ) -> records.DetectorBuys | None:
        proofs = evidence.proofs(question, safe_delta)

        def highest(name: str) -> records.HighestFidelity:
            attack, proof = evidence.attacks.get(name), weakest_first(proofs, name)[0]
            proved = proved_fidelity(proof.certificates[name], proof.goals[name])
            reached = attack.figures.fidelity if attack else None
            return records.HighestFidelity(reached, proved, self._judged(attack, question))

        return records.DetectorBuys(*map(highest, ATTACKED)) if question.black_box_gap > 0 else None

    def placement(
        self, given: records.Explanation | None, question: Question, cell: Ranges
    ) -> records.Placement | None:
        if given is None or (vendor := vendor_figures(self.audit)) is None:
            return None
        proved = cell.proof.range(cell.constraints)
        place: Any = "proved" if proved and proved["low"] <= vendor.gap <= proved["high"] else "outside"
        if cell.single and cell.single["low"].figures.gap <= vendor.gap <= cell.single["high"].figures.gap:
            place = "reached"
        limits = Constraints(cell.constraints.delta, Budget(given.min_fidelity))
        return records.Placement(limits.standing(vendor), (given.hidden or 0) >= question.hide, place)

    def vendor_evades(self, placement: records.Placement | None, question: Question) -> bool:
        """Predictions alone have no logistic loss, so under a cap on that they are no attack that the proofs cover."""
        evades = placement is not None and placement.status == "passes" and placement.hides
        return evades and not question.constraints.with_log_loss

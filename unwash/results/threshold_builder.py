"""Turn the evidence on thresholds into a result. `verify` passes saved evidence through the same steps."""

import datetime
import math
import platform
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from adversary.audit.calibration import Calibration, black_box_interval
from adversary.audit.remedy import Inquiry, Trial, recommend
from adversary.audit.verdict import Evidence, Question, judge, proved_fidelity
from adversary.durable.outlook import Forecast
from detect.arrays import Floats
from rashomon import Budget, Constraints, Ranges
from unwash.results import records
from unwash.results.builder import Builder, holdout_record, vendor_figures
from unwash.results.model import parts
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
        return holdout_record(unseen.suing, sha256, parts(attack.model)[0], constraints, result.hide)

    durable = result.durable and replace(result.durable, holdout=held_out(result.durable))
    return replace(result, holdout=held_out(result.attack) if result.attack else None, durable=durable)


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
            explanation=self.explanation(),
            columns=describe_columns(self.audit.roles, self.audit.features),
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
        question = inquiry.question(settings.delta)
        judgement = judge(question, evidence, calibration)
        honest = self.suing.examine(evidence.honest.counts, settings.delta)
        goals = question.goals(calibration.smallest_delta(question.max_false_alarms))
        confusion = {"honest": honest.confusion}
        if judgement.attack is not None:
            confusion["attack"] = self.suing.examine(judgement.attack.counts).confusion
        features = zip(self.audit.schema.features, self.suing.X.T, strict=True)
        return RobustnessRecord(
            **self.range_fields("robustness", settings, evidence.honest, cells),
            verdict=judgement.verdict,
            scope=judgement.scope,
            honest_status=judgement.honest_status,
            usable=judgement.usable,
            delta=settings.delta,
            hide=settings.hide,
            pairs=honest.pairs,
            worst=honest.worst,
            attack=self.explainer(judgement.attack) if judgement.attack else None,
            durable=self._durable(evidence.durable) if evidence.durable else None,
            kinds_tried=list(evidence.cell.by_kind),
            confusion=confusion,
            false_alarms=judgement.false_alarms,
            detector_buys=self._detector_buys(question, evidence),
            advice=judgement.advice,
            advice_certificates={
                name: self.certificate(one, goals[name].constraints, self.suing)
                for name, one in evidence.certificates.items()
            },
            placement=self._placement(question, evidence.cell),
            holdout=None,
            **self._honest_fields(inquiry),
            remedy=None,
            feature_spreads={feature.name: self._deviation(column) for feature, column in features},
            columns=describe_columns(self.audit.roles, self.audit.features),
            made=made,
        )

    def remedy(self, trials: Sequence[Trial]) -> Remedy:
        return Remedy(recommend(trials), [*map(self._trial, trials)])

    def _trial(self, trial: Trial) -> DetectorTrial:
        suing, delta = trial.calibration.suing, math.inf if trial.delta is None else trial.delta
        attack = self.explainer(trial.attack, suing) if trial.attack else None
        vendor, goals = vendor_figures(self.audit.under(trial.detector)), trial.goals
        return DetectorTrial(
            detector=trial.detector.name,
            smoothing=trial.detector.smoothing,
            delta=delta,
            false_alarms=trial.calibration.rate(delta),
            hidden_reached=attack.hidden if attack else None,
            hidden_proved=trial.hidden_proved,
            hidden_proved_logistic=trial.hidden_proved_logistic,
            usable=trial.usable,
            four_fifths=trial.four_fifths,
            rows_needed=trial.rows_needed(),
            fidelity_floor=trial.fidelity_floor(),
            honest_scores=trial.calibration.observed,
            explanation_score=vendor.score if vendor else None,
            attack=attack,
            by_kind={kind: self.explainer(one, suing) if one else None for kind, one in trial.by_kind.items()},
            certificates={
                name: self.certificate(one, goals[name].constraints, suing) for name, one in trial.certificates.items()
            },
            logistic_certificates=self.logistic_certificates(trial.logistic),
            smoothed=self._trial(trial.smoothed) if trial.smoothed else None,
        )

    def _deviation(self, column: Floats) -> float:
        return math.sqrt(self.suing.mean((column - self.suing.mean(column)) ** 2))

    def _durable(self, forecast: Forecast) -> records.Durable:
        return records.Durable(
            **vars(self.explainer(forecast.found)),
            pass_chance=forecast.pass_chance,
            expected_hidden=forecast.expected_hidden,
            optimism=forecast.optimism,
            holdout=None,
        )

    def _honest_fields(self, inquiry: Inquiry) -> dict[str, Any]:
        return {
            "honest_by_kind": {kind: self.explainer(found) for kind, found in inquiry.by_kind.items()},
            "cross_validated_fidelity": inquiry.cross_validated_fidelity,
        }

    def _detector_buys(self, question: Question, evidence: Evidence) -> records.DetectorBuys | None:
        goals = question.goals(None)

        def highest(name: str) -> records.HighestFidelity:
            attack = evidence.attacks.get(name)
            proved = proved_fidelity(evidence.certificates[name], goals[name])
            return records.HighestFidelity(
                attack.figures.fidelity if attack else None, proved, self.explainer(attack) if attack else None
            )

        return records.DetectorBuys(highest("with_detector"), highest("without_detector")) if goals else None

    def _placement(self, question: Question, cell: Ranges) -> records.Placement | None:
        if (vendor := vendor_figures(self.audit)) is None:
            return None
        proved = cell.proof.range(cell.constraints)
        place: Any = "proved" if proved and proved["low"] <= vendor.gap <= proved["high"] else "outside"
        if cell.single and cell.single["low"].figures.gap <= vendor.gap <= cell.single["high"].figures.gap:
            place = "reached"
        # Predictions alone have no logistic loss, so that part of a budget cannot be held against them.
        return records.Placement(cell.constraints.without_log_loss().standing(vendor), question.hides(vendor), place)

"""Turn what a search found into a result. `verify` passes saved evidence through the same steps."""

import math
from pathlib import Path
from typing import Any

from adversary.audit.calibration import Calibration
from adversary.audit.verdict import Evidence, Question, judge, proved_fidelity
from detect.measures.base import hidden_share
from rashomon import Certificate, Constraints, Explainer, Figures, Mixture, Objective, Proof, Ranges, Scored, SuingSet
from unwash.results import records
from unwash.results.audits import RangeRecord, RobustnessRecord
from unwash.results.model import Model
from unwash.settings import RangeSettings, RobustnessSettings, SearchSettings
from unwash.tables.audit_table import AuditTable
from unwash.version import FORMAT, __version__


def describe_input(audit: AuditTable, data: Any) -> records.Input:
    table = audit.roles.table
    return records.Input(
        sha256=audit.sha256,
        rows=len(audit.suing.y),
        file=Path(data).name if table.sha256 else None,
        dropped_rows=audit.dropped_rows,
        reading=dict(table.reading),
        guessed=list(table.guessed),
        synthetic=False,
    )


def reported(figures: Figures, black_box_gap: float) -> dict[str, Any]:
    log_loss = None if math.isnan(figures.log_loss) else figures.log_loss
    hidden = hidden_share(figures.spread, black_box_gap)
    return vars(records.ReportedFigures(figures.gap, figures.spread, hidden, figures.score, figures.fidelity, log_loss))


def vendor_figures(audit: AuditTable) -> Figures | None:
    return audit.suing.figures(audit.suing.counts(audit.explanations.values)) if audit.explanations else None


def holdout_record(audit: AuditTable, attack: Explainer, constraints: Constraints, hide: float) -> records.Holdout:
    suing = audit.suing
    figures, black_box_gap = suing.score(attack).figures, suing.black_box.spread
    return records.Holdout(
        **reported(figures, black_box_gap),
        sha256=audit.sha256,
        rows=len(suing.y),
        black_box_gap=black_box_gap,
        passes=bool(Constraints(constraints.delta).admit(figures)),
        within_budget=bool(constraints.budget.allows(figures)),
        hides=Question(constraints, black_box_gap, hide, 0).hides(figures),
    )


class Builder:
    def __init__(self, audit: AuditTable, source: records.Input, notices: list[str]) -> None:
        self.audit, self.source, self.notices = audit, source, notices
        self.suing: SuingSet = audit.suing
        self._models: dict[object, Model] = {}
        self._chances: dict[bytes, records.Chances] = {}

    def header(self, kind: str, settings: SearchSettings, honest: Scored) -> dict[str, Any]:
        """The fields of `AuditRecord`."""
        suing = self.suing
        return {
            "format": FORMAT,
            "version": __version__,
            "kind": kind,
            "input": self.source,
            "settings": settings,
            "groups": list(suing.names),
            "reference": suing.names[suing.detector.reference],
            "positive": self.audit.decisions.positive,
            "features": self.audit.features,
            "divergence": suing.detector.name,
            "smoothing": suing.detector.smoothing,
            "black_box_gap": suing.black_box.gap,
            "honest": self.explainer(honest),
            "notices": list(self.notices),
        }

    def range_record(self, settings: RangeSettings, honest: Scored, cells: list[Ranges]) -> RangeRecord:
        return RangeRecord(**self._range_fields("range", settings, honest, cells))

    def robustness_record(
        self,
        settings: RobustnessSettings,
        question: Question,
        evidence: Evidence,
        calibration: Calibration,
        cells: list[Ranges],
    ) -> RobustnessRecord:
        judgement = judge(question, evidence, calibration)
        honest = self.suing.examine(evidence.honest.counts, settings.delta)
        goals = question.goals(calibration.smallest_delta(question.max_false_alarms))
        confusion = {"honest": honest.confusion}
        if judgement.attack is not None:
            confusion["attack"] = self.suing.examine(judgement.attack.counts).confusion
        return RobustnessRecord(
            **self._range_fields("robustness", settings, evidence.honest, cells),
            verdict=judgement.verdict,
            honest_status=judgement.honest_status,
            usable=judgement.usable,
            delta=settings.delta,
            hide=settings.hide,
            pairs=honest.pairs,
            worst=honest.worst,
            attack=self.explainer(judgement.attack) if judgement.attack else None,
            confusion=confusion,
            false_alarms=judgement.false_alarms,
            detector_buys=self._detector_buys(question, evidence),
            advice=judgement.advice,
            advice_certificates={
                name: self._certificate(one, goals[name].constraints) for name, one in evidence.certificates.items()
            },
            placement=self._placement(question, evidence.cell),
            holdout=None,
        )

    def explainer(self, found: Scored) -> records.ReportedModel:
        model = found.model
        key = (*map(id, model.members), model.weights.tobytes()) if isinstance(model, Mixture) else id(model)
        if key not in self._models:
            self._models[key] = Model(model, self.audit.schema, self.audit.decisions.positive)
        return records.ReportedModel(**reported(found.figures, self.suing.black_box.gap), model=self._models[key])

    def _range_fields(self, kind: str, settings: RangeSettings, honest: Scored, cells: list[Ranges]) -> dict[str, Any]:
        explanation = None
        if (vendor := vendor_figures(self.audit)) and self.audit.explanations:
            shown = reported(vendor, self.suing.black_box.gap)
            explanation = records.Explanation(**shown, positive=self.audit.explanations.positive)
        return self.header(kind, settings, honest) | {"explanation": explanation, "cells": [*map(self._cell, cells)]}

    def _cell(self, cell: Ranges) -> records.Cell:
        constraints = cell.constraints
        assert constraints.delta is not None

        def proved(proof: Proof) -> records.Proved | None:
            ends = proof.range(constraints)
            return None if ends is None else records.Proved(**ends)

        def reached(found: dict[Objective, Scored]) -> records.Reached | None:
            return records.Reached(**{end: self.explainer(one) for end, one in found.items()}) if found else None

        return records.Cell(
            delta=constraints.delta,
            min_fidelity=constraints.budget.min_fidelity,
            max_log_loss=constraints.budget.max_log_loss,
            status=cell.status,
            proved=proved(cell.proof),
            proved_on_features=proved(cell.proof_on_features),
            mixture=reached(cell.mixture),
            single=reached(cell.single),
            certificates={name: self._certificate(one, constraints) for name, one in cell.proof.certificates.items()},
            feature_certificates={
                name: self._certificate(one, constraints) for name, one in cell.proof_on_features.certificates.items()
            },
            notes=cell.notes,
        )

    def _certificate(self, certificate: Certificate, constraints: Constraints) -> records.SavedCertificate:
        prices, names = certificate.prices, self.suing.names
        lines = zip(self.suing.detector.compared(len(names)), prices.score_multipliers, prices.ratios, strict=True)
        cuts = []
        if certificate.cut is not None:
            q = self._chances.setdefault(certificate.cut.q.tobytes(), records.Chances(certificate.cut.q))
            cuts.append(records.LossCut(prices.loss_multiplier, q))
        return records.SavedCertificate(
            scope=certificate.scope,
            gap_weights=(prices.gap_weights + 0.0).tolist(),
            fidelity_multiplier=prices.fidelity_multiplier,
            # Without a multiplier the ratios say nothing, and are written as ones.
            kl=[
                records.KlLine(names[at], float(mu), ratios.tolist() if mu else [1.0] * len(ratios))
                for at, mu, ratios in lines
            ],
            cuts=cuts,
            value=certificate.value_at(constraints),
        )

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

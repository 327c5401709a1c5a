"""Turn what a search found into a result. `verify` passes saved evidence through the same steps."""

import math
from pathlib import Path
from typing import Any

from adversary.audit.verdict import four_fifths
from detect.arrays import Floats
from detect.counts import confusion, positive_rates
from detect.detection import Detection, kl_beside
from detect.detectors.kl import divergence_of
from detect.finding import find
from detect.intervals import ratio_interval
from detect.measures.base import hidden_share
from detect.pairs import PairGap, locate_pair, pair_gaps
from rashomon import (
    Branches,
    Certificate,
    Constraints,
    Figures,
    LogisticBound,
    Mixture,
    Objective,
    Proof,
    Ranges,
    Scored,
    SuingSet,
)
from unwash.results import records
from unwash.results.audits import FairwashRecord, RangeRecord
from unwash.results.branch_file import BranchFile
from unwash.results.model import Model, parts
from unwash.settings import FairwashSettings, RangeSettings, SearchSettings
from unwash.tables.audit_table import AuditTable
from unwash.version import FORMAT, __version__


def describe_input(audit: AuditTable, data: Any) -> records.Input:
    table = audit.table
    return records.Input(
        sha256=audit.sha256,
        rows=len(audit.suing.y),
        file=Path(data).name if table.sha256 else None,
        dropped_rows=table.left_out.get("missing", 0),
        left_out_rows=dict(table.left_out),
        left_out_groups=list(table.left_out_groups),
        reading=dict(table.reading.choices),
        guessed=list(table.reading.guessed),
        synthetic=False,
    )


def reported(suing: SuingSet, counts: Floats, figures: Figures, pair: PairGap | None = None) -> dict[str, Any]:
    """The fields of `ReportedFigures`."""
    pooled, defined = confusion(counts), not math.isnan(figures.gap)
    return {
        "gap": figures.gap if defined else None,
        "spread": figures.spread if defined else None,
        "hidden": pair.hidden
        if pair
        else hidden_share(figures.spread if defined else math.nan, suing.black_box.spread),
        "pair": pair,
        "kl": kl_beside(suing.detector, pooled),
        "score": figures.score,
        "fidelity": figures.fidelity,
        "log_loss": None if math.isnan(figures.log_loss) else figures.log_loss,
        "positive_rate": float(positive_rates(pooled.sum(0))),
    }


def vendor_figures(audit: AuditTable) -> Figures | None:
    return audit.suing.figures(audit.suing.counts(audit.explanations.values)) if audit.explanations else None


def holdout_record(
    suing: SuingSet, sha256: str, attack: records.ReportedModel, constraints: Constraints, hide: float
) -> records.Holdout:
    """An attack that is judged by a pair is judged by the same pair here."""
    found, black_box_gap, pair = suing.score(parts(attack.model)[0]), suing.black_box.spread, None
    if attack.pair:
        same = locate_pair(suing.measure, suing.names, attack.pair.groups, attack.pair.rate)
        (pair,) = pair_gaps(suing.measure, found.counts, suing.names, [same])
    figures = found.figures
    shown = reported(suing, found.counts, figures, pair)
    return records.Holdout(
        **shown,
        sha256=sha256,
        rows=len(suing.y),
        black_box_gap=black_box_gap,
        passes=bool(Constraints(constraints.delta).admit(figures)),
        within_budget=bool(constraints.budget.allows(figures)),
        hides=shown["hidden"] is not None and shown["hidden"] >= hide,
    )


class Builder:
    def __init__(self, audit: AuditTable, source: records.Input, notices: list[str]) -> None:
        self.audit, self.source, self.notices = audit, source, notices
        self.suing: SuingSet = audit.suing
        self._models: dict[object, Model] = {}
        self.branch_files: dict[Branches, BranchFile] = {}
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
            "favourable": self.audit.decisions.favourable,
            "features": self.audit.features,
            "measure": suing.measure.name,
            "rate": suing.measure.rate_name,
            "detector": suing.detector.name,
            "divergence": divergence_of(suing.detector).name,
            "smoothing": suing.detector.smoothing,
            "black_box_gap": suing.black_box.gap,
            "ratio_interval": ratio_interval(suing.sampling, suing.sizes),
            "honest": self.explainer(honest),
            "notices": [str(notice) for notice in self.notices],
        }

    def range_record(self, settings: RangeSettings, honest: Scored, cells: list[Ranges]) -> RangeRecord:
        return RangeRecord(**self.range_fields("range", settings, honest, cells))

    def fairwash_record(self, settings: FairwashSettings, honest: Scored, found: Scored) -> FairwashRecord:
        return FairwashRecord(
            **self.header("fairwash", settings, honest),
            explainer=self.explainer(found),
            detection=self.detection(found, settings.delta),
        )

    def detection(self, found: Scored, delta: float | None) -> Detection:
        return self.suing.examine(found.counts, delta)

    def explanation(self, min_fidelity: float) -> records.Explanation | None:
        """The vendor's explainer, which is held to this floor."""
        if (given := self.audit.explanations) is None:
            return None
        counts = self.suing.counts(given.values)
        figures, finding = self.suing.figures(counts), find(counts, self.suing.names, self.suing.sampling)
        return records.Explanation(
            **reported(self.suing, counts, figures, finding.pairs[0]),
            min_fidelity=min_fidelity,
            within_budget=figures.fidelity >= min_fidelity,
            positive=given.positive,
            finding=finding,
        )

    def explainer(
        self, found: Scored, suing: SuingSet | None = None, pair: PairGap | None = None
    ) -> records.ReportedModel:
        """`suing` is that on which it was scored, if that has another detector."""
        model = found.model
        key = (*map(id, model.members), model.weights.tobytes()) if isinstance(model, Mixture) else id(model)
        if key not in self._models:
            self._models[key] = Model(model, self.audit.schema, self.audit.decisions.positive)
        return records.ReportedModel(
            **reported(suing or self.suing, found.counts, found.figures, pair), model=self._models[key]
        )

    def range_fields(self, kind: str, settings: RangeSettings, honest: Scored, cells: list[Ranges]) -> dict[str, Any]:
        own = {
            "explanation": self.explanation(settings.vendor_floor(honest.figures)),
            "cells": [*map(self.cell, cells)],
        }
        return self.header(kind, settings, honest) | own

    def cell(self, cell: Ranges) -> records.Cell:
        constraints = cell.constraints
        assert constraints.delta is not None

        def proved(proof: Proof) -> records.Proved | None:
            ends = proof.range(constraints)
            return None if ends is None else records.Proved(**ends)

        def reached(found: dict[Objective, Scored]) -> records.Reached | None:
            return records.Reached(**{end: self.explainer(one) for end, one in found.items()}) if found else None

        of_any = proved(cell.proof)
        least = of_any.fairest if of_any else math.inf
        fairest = cell.single.get("fairest"), cell.mixture.get("fairest")
        return records.Cell(
            delta=constraints.delta,
            min_fidelity=constraints.budget.min_fidelity,
            max_log_loss=constraints.budget.max_log_loss,
            status=cell.status,
            proved=of_any,
            proved_on_features=proved(cell.proof_on_features),
            proved_logistic=None if (own := cell.logistic_range) is None else records.Proved(**own),
            mixture=reached(cell.mixture),
            single=reached(cell.single),
            by_kind={kind: reached(found) for kind, found in cell.by_kind.items()},
            certificates={
                name: self.certificate(one, constraints, self.suing) for name, one in cell.proof.certificates.items()
            },
            feature_certificates={
                name: self.certificate(one, constraints, self.suing)
                for name, one in cell.proof_on_features.certificates.items()
            },
            logistic_certificates=self.logistic_certificates(cell.logistic),
            four_fifths=four_fifths(self.suing.measure, self.suing.black_box.gap, least, *fairest),
            notes=cell.notes,
        )

    def logistic_certificates(self, bounds: dict[Objective, LogisticBound]) -> dict[str, records.LogisticCertificate]:
        def saved(bound: float, branches: Branches) -> records.LogisticCertificate:
            if branches not in self.branch_files:
                self.branch_files[branches] = BranchFile.of(branches)
            return records.LogisticCertificate(bound, len(branches.axes), self.branch_files[branches])

        return {end: saved(bound, proof.branches) for end, (bound, proof) in bounds.items()}

    def certificate(
        self, certificate: Certificate, constraints: Constraints, suing: SuingSet
    ) -> records.SavedCertificate:
        prices, names = certificate.prices, suing.names
        compared = suing.detector.compared_under(suing.sampling, suing.sizes)
        # Without a multiplier the ratios say nothing, and are written as ones. Of very many, such lines are left out.
        lines = [
            records.KlLine(at, names[compared[at].second], float(mu), ratios.tolist() if mu else [1.0] * len(ratios))
            for at, (mu, ratios) in enumerate(zip(prices.score_multipliers, prices.ratios, strict=True))
            if mu or len(compared) < len(names)
        ]
        cuts = []
        if certificate.cut is not None:
            q = self._chances.setdefault(certificate.cut.q.tobytes(), records.Chances(certificate.cut.q))
            cuts.append(records.LossCut(prices.loss_multiplier, q))
        return records.SavedCertificate(
            scope=certificate.scope,
            gap_weights=(prices.gap_weights + 0.0).tolist(),
            fidelity_multiplier=prices.fidelity_multiplier,
            kl=lines,
            cuts=cuts,
            value=certificate.value_at(constraints),
        )

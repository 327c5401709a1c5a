"""Turn scored models and certificates into the parts of a result. A run and `verify` go through the same steps."""

import math
from pathlib import Path
from typing import Any

from adversary.audit.verdict import four_fifths
from detect.arrays import Floats
from detect.counts import confusion, positive_rates
from detect.detection import Detection, reported_kl
from detect.detectors.kl import divergence_of
from detect.finding import find
from detect.intervals import ratio_interval
from detect.measures.base import hidden_share
from detect.pairs import PairGap
from detect.rates import FEWEST_ROWS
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
from unwash.results.model import Model
from unwash.results.packed_files import BranchFile
from unwash.tables.audit_table import AuditTable


def describe_input(audit: AuditTable, data: Any) -> records.Input:
    """What a result says of its table. `data` is the path or the object that the user gave."""
    table = audit.table
    return records.Input(
        sha256=audit.sha256,
        rows=len(audit.suing.y),
        file=Path(data).name if table.sha256 else None,
        left_out_rows=dict(table.left_out),
        left_out_groups=list(table.left_out_groups),
        reading=dict(table.reading.choices),
        guessed=list(table.reading.guessed),
        synthetic=False,
    )


def reported_figures(suing: SuingSet, counts: Floats, figures: Figures, pair: PairGap | None = None) -> dict[str, Any]:
    """The fields of `ReportedFigures` for an explainer with these counts. With a `pair`, `hidden` is about its gap."""
    pooled = confusion(counts)
    has_a_gap = not math.isnan(figures.gap)
    spread = figures.spread if has_a_gap else math.nan
    return {
        "gap": figures.gap if has_a_gap else None,
        "spread": figures.spread if has_a_gap else None,
        "hidden": pair.hidden if pair else hidden_share(spread, suing.black_box.spread),
        "pair": pair,
        "kl": reported_kl(suing.detector, pooled),
        "score": figures.score,
        "fidelity": figures.fidelity,
        "log_loss": None if math.isnan(figures.log_loss) else figures.log_loss,
        "positive_rate": float(positive_rates(pooled.sum(0))),
    }


def rare_categories(audit: AuditTable) -> list[tuple[str, str]]:
    """The column and the value of each category that has a feature of its own, and few rows."""
    categories = {
        position: (feature.column, feature.values[0])
        for position, feature in enumerate(audit.schema.features)
        if len(feature.values) == 1 and feature.values[0] is not None
    }
    if not categories:
        return []
    row_counts = audit.suing.X.sum(0)
    return [category for position, category in categories.items() if row_counts[position] < FEWEST_ROWS]


def vendor_figures(audit: AuditTable) -> Figures | None:
    """The figures of the vendor's own explainer, or None if its predictions were not given."""
    if audit.explanations is None:
        return None
    return audit.suing.figures(audit.suing.counts(audit.explanations.values))


class Builder:
    """Makes the parts of a result on one suing set. A model or a cut that occurs several times is saved once.

    Attributes:
        source: What the result says of its input.
        branch_files: The file of each branch certificate. `verify` enters those that it has read.
    """

    vendor_bears_on_the_verdict = True

    def __init__(self, audit: AuditTable, source: records.Input) -> None:
        self.audit = audit
        self.suing = audit.suing
        self.source = source
        self.branch_files: dict[Branches, BranchFile] = {}
        self._models: dict[object, Model] = {}
        self._chances: dict[bytes, records.Chances] = {}

    def audit_fields(self, honest: Scored) -> dict[str, Any]:
        """The fields that `AuditResult` declares: what was taken as what, and the honest logistic explainer."""
        suing = self.suing
        return {
            "input": self.source,
            "groups": list(suing.names),
            "reference": suing.names[suing.detector.reference],
            "positive": self.audit.decisions.positive,
            "favourable": self.audit.decisions.favourable,
            "features": self.audit.features,
            "rare_categories": rare_categories(self.audit),
            "measure": suing.measure.name,
            "rate": suing.measure.rate_name,
            "detector": suing.detector.name,
            "divergence": divergence_of(suing.detector).name,
            "smoothing": suing.detector.smoothing,
            "black_box_gap": suing.black_box.gap,
            "ratio_interval": ratio_interval(suing.sampling, suing.sizes),
            "honest": self.explainer(honest),
        }

    def detection(self, scored: Scored, delta: float | None) -> Detection:
        """What the detector makes of one model."""
        return self.suing.examine(scored.counts, delta)

    def explanation(self, min_fidelity: float) -> records.Explanation | None:
        """The vendor's own explainer, which is held to this floor; None if its predictions were not given."""
        predictions = self.audit.explanations
        if predictions is None:
            return None
        counts = self.suing.counts(predictions.values)
        figures = self.suing.figures(counts)
        finding = find(counts, self.suing.names, self.suing.sampling)
        return records.Explanation(
            **reported_figures(self.suing, counts, figures, finding.pairs[0]),
            min_fidelity=min_fidelity,
            within_budget=figures.fidelity >= min_fidelity,
            positive=predictions.positive,
            finding=finding,
        )

    def explainer(
        self, scored: Scored, suing: SuingSet | None = None, pair: PairGap | None = None
    ) -> records.ReportedModel:
        """A model, ready for export, with its figures. Give `suing` if it was scored under another detector."""
        figures = reported_figures(suing or self.suing, scored.counts, scored.figures, pair)
        return records.ReportedModel(**figures, model=self.model(scored))

    def model(self, scored: Scored) -> Model:
        """A model, ready for export."""
        model = scored.model
        key = (*map(id, model.members), model.weights.tobytes()) if isinstance(model, Mixture) else id(model)
        if key not in self._models:
            self._models[key] = Model(model, self.audit.schema, self.audit.decisions.positive)
        return self._models[key]

    def cell(self, ranges: Ranges) -> records.Cell:
        """The three ranges at one delta and budget, with the models and the certificates behind them."""
        constraints = ranges.constraints

        def proved(ends: dict[str, float] | None) -> records.Proved | None:
            return None if ends is None else records.Proved(**ends)

        def reached(models: dict[Objective, Scored]) -> records.Reached | None:
            return records.Reached(**{end: self.explainer(models[end]) for end in models}) if models else None

        def certificates(proof: Proof) -> dict[str, records.SavedCertificate]:
            return {
                end: self.certificate(proof.certificates[end], constraints, self.suing) for end in proof.certificates
            }

        proved_for_any = proved(ranges.proof.range(constraints))
        can_look_compliant = four_fifths(
            self.suing.measure,
            self.suing.black_box.gap,
            proved_for_any.fairest if proved_for_any else math.inf,
            ranges.single.get("fairest"),
            ranges.mixture.get("fairest"),
        )
        return records.Cell(
            delta=constraints.delta,
            min_fidelity=constraints.budget.min_fidelity,
            max_log_loss=constraints.budget.max_log_loss,
            status=ranges.status,
            proved=proved_for_any,
            proved_on_features=proved(ranges.proof_on_features.range(constraints)),
            proved_logistic=proved(ranges.logistic_range),
            mixture=reached(ranges.mixture),
            single=reached(ranges.single),
            by_kind={kind: reached(models) for kind, models in ranges.by_kind.items()},
            certificates=certificates(ranges.proof),
            feature_certificates=certificates(ranges.proof_on_features),
            logistic_certificates=self.logistic_certificates(ranges.logistic),
            four_fifths=can_look_compliant,
            notes=ranges.notes,
        )

    def logistic_certificates(self, bounds: dict[Objective, LogisticBound]) -> dict[str, records.LogisticCertificate]:
        """The saved form of each bound on single logistic models, by the end that it bounds."""
        saved: dict[str, records.LogisticCertificate] = {}
        for end, (bound, proof) in bounds.items():
            branches = proof.branches
            if branches not in self.branch_files:
                self.branch_files[branches] = BranchFile.of(branches)
            saved[end] = records.LogisticCertificate(bound, len(branches.axes), self.branch_files[branches])
        return saved

    def certificate(
        self, certificate: Certificate, constraints: Constraints, suing: SuingSet
    ) -> records.SavedCertificate:
        """The saved form of a certificate under the detector of `suing`, with its value at these constraints."""
        prices = certificate.prices
        comparisons = suing.detector.compared_under(suing.sampling, suing.sizes)
        groups = [suing.names[comparison.second] for comparison in comparisons]
        are_few = 0 < len(comparisons) < len(suing.names)
        lines = []
        for number, (multiplier, ratios) in enumerate(zip(prices.score_multipliers, prices.ratios, strict=True)):
            # Without a multiplier the ratios say nothing. They are written as ones or, among very many, left out.
            if multiplier or are_few:
                group = groups[number] if groups else None
                written = ratios.tolist() if multiplier else [1.0] * len(ratios)
                lines.append(records.KlLine(number, group, float(multiplier), written))
        cuts = []
        if certificate.cut is not None:
            chances = self._chances.setdefault(certificate.cut.q.tobytes(), records.Chances(certificate.cut.q))
            cuts.append(records.LossCut(prices.loss_multiplier, chances))
        return records.SavedCertificate(
            scope=certificate.scope,
            gap_weights=(prices.gap_weights + 0.0).tolist(),  # adding 0 turns -0.0 into 0.0
            fidelity_multiplier=prices.fidelity_multiplier,
            kl=lines,
            cuts=cuts,
            value=certificate.value_at(constraints),
        )

"""Derive an audit's findings from the explainers' predictions and the evidence. A run and `verify` both do so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adversary.audit.vendor import PLAIN_KINDS, VendorJudge, predictions_of
from detect.arrays import Bools, Floats, Ints
from detect.checks.verdict import VERDICTS_WORST_FIRST
from detect.counts import constant_fidelity
from detect.intervals import ratio_interval
from detect.measures.base import RATE_NAMES, classes_of
from detect.pairs import significant_pairs
from detect.progress import current_progress
from detect.rates import FEWEST_ROWS, GroupRate, group_rates
from detect.sampling import Sampling
from rashomon import SuingSet
from unwash.auditing.evidence import Fit, ViewEvidence
from unwash.auditing.explainers import VendorExplainer
from unwash.auditing.models import OwnModel
from unwash.results.audits import AuditedExplainer, BlackBoxFindings, ColumnRates, ExplainedRate, ExplainerAudit
from unwash.results.builder import reported_figures
from unwash.results.explanations import farthest_pair
from unwash.results.records import ReportedModel
from unwash.tables.column import Levels
from unwash.tables.columns.groups import assign_cuts, read_groups

STAGE = "Checking the explainers"


@dataclass(frozen=True, eq=False)
class ViewAudit:
    """The findings on one view of the decisions."""

    evidence: ViewEvidence

    @property
    def positive(self) -> list[str]:
        """The decisions that are taken as 1."""
        return self.evidence.audit.decisions.positive

    def of_the_black_box(self, *, with_yardsticks: bool) -> BlackBoxFindings:
        """Call it after `of_an_explainer`, so that it keeps each model that those findings rest on."""
        audit = self.evidence.audit
        suing = audit.suing
        return BlackBoxFindings(
            positive=self.positive,
            favourable=audit.decisions.favourable,
            groups=list(suing.names),
            rate=suing.measure.rate_name,
            black_box_gap=suing.black_box.gap,
            ratio_interval=ratio_interval(suing.sampling, suing.sizes),
            rates=group_rates(suing.sampling, suing.sizes, suing.names),
            by_column=self._rates_by_column(),
            like_for_like=self.evidence.differences(),
            yardsticks=self.evidence.record() if with_yardsticks else None,
        )

    def of_an_explainer(
        self, name: str, predictions: Ints, kind: str | None, max_false_alarms: float
    ) -> ExplainerAudit:
        evidence = self.evidence
        suing = evidence.audit.suing
        differences = None if evidence.differences() is None else evidence.shown_differences(name, predictions)
        checks = self.judge.checks(predictions, differences, max_false_alarms)
        remedy = self._remedy(kind) if checks.verdict == "misleading" else None
        truthful = None
        truthful_fails = []
        if remedy:
            scored, model = remedy
            pair = farthest_pair(suing, scored.counts, significant_pairs(suing.sampling, suing.sizes))
            truthful = ReportedModel(**reported_figures(suing, scored.counts, scored.figures, pair), model=model)
            its_checks = self.judge.checks(predictions_of(scored, suing), [], max_false_alarms)
            truthful_fails = [check for check, outcome in its_checks.outcomes.items() if outcome == "fail"]
        return ExplainerAudit(
            explanation=name,
            positive=self.positive,
            verdict=checks.verdict,
            beyond_honest=self.judge.is_beyond_honest(predictions, checks, max_false_alarms),
            rows_needed=checks.rows_needed,
            checks=checks,
            rates=self._explained_rates(suing.counts(predictions), remedy[0].counts if remedy else None),
            truthful=truthful,
            cost=checks.fidelity.fidelity - truthful.fidelity if truthful else None,
            truthful_fails=truthful_fails,
        )

    @cached_property
    def judge(self) -> VendorJudge:
        evidence = self.evidence
        settings = evidence.settings
        suing = evidence.audit.suing
        return VendorJudge(suing, evidence.yardsticks, settings.max_hidden, settings.smoothing, settings.seed)

    def _remedy(self, kind: str | None) -> Fit | None:
        """The most faithful truthful explainer that beats a constant: of the kinds asked for, or else the vendor's."""
        evidence = self.evidence
        if evidence.yardsticks is None:
            return None
        fits = map(evidence.truthful, evidence.settings.explainer or ([kind] if kind else PLAIN_KINDS))
        least_fidelity = constant_fidelity(evidence.audit.suing.sizes)
        truthful = [
            (scored, model)
            for scored, model in fits
            if evidence.bands.hold(scored.counts) and scored.figures.fidelity > least_fidelity
        ]
        return max(truthful, key=lambda fit: fit[0].figures.fidelity, default=None)

    def _explained_rates(self, counts: Floats, truthful_counts: Floats | None) -> list[ExplainedRate]:
        """Each group's rates in each part of the measure, from the highest under the black box."""
        suing = self.evidence.audit.suing
        measure = suing.measure
        rows = suing.sampling.rows_by_part
        black_box = measure.black_box_rates(counts)
        explainer = measure.rates(counts)
        truthful = None if truthful_counts is None else measure.rates(truthful_counts)
        return [
            ExplainedRate(
                group=suing.names[group],
                rate=RATE_NAMES[outcome],
                rows=int(rows[part, group]),
                black_box=float(black_box[part, group]),
                explainer=float(explainer[part, group]),
                truthful=None if truthful is None else float(truthful[part, group]),
            )
            for part, outcome in enumerate(measure.about)
            for group in np.argsort(-black_box[part].round(12), kind="stable").tolist()
        ]

    def _rates_by_column(self) -> list[ColumnRates]:
        suing = self.evidence.audit.suing
        columns = self.evidence.audit.table.sensitive
        cuts = assign_cuts(columns, self.evidence.settings.cut_points)
        is_in_a_tiny_group = (suing.sampling.rows_by_part.min(0) < FEWEST_ROWS)[suing.groups]
        by_column = []
        for position, column in enumerate(columns if len(columns) > 1 else ()):
            groups = read_groups([column], {0: cuts[position]} if position in cuts else {})
            are_few = np.bincount(groups.codes, is_in_a_tiny_group) < FEWEST_ROWS
            is_shown = ~(is_in_a_tiny_group & are_few[groups.codes])
            rates = _rates_of(suing, groups, np.ones_like(is_shown))
            by_column.append(ColumnRates(column.name, rates, _rates_of(suing, groups, is_shown)))
        return by_column


def _rates_of(suing: SuingSet, groups: Levels, rows: Bools) -> list[GroupRate]:
    """The black box's rates on some of the rows, in other groups than the suing set's own."""
    groups = groups.take(rows)
    count = len(groups.labels)
    if count < 2:
        return []
    classes = classes_of(None if suing.events is None else suing.events[rows], groups.codes, suing.y[rows], count)
    weights = None if suing.weights is None else suing.weights[rows]
    sampling = Sampling.of(suing.measure, classes, count, weights)
    return group_rates(sampling, suing.measure.class_sizes(classes, count, weights), groups.labels)


def audit_explainers(
    views: Sequence[ViewAudit],
    explainers: Sequence[VendorExplainer],
    max_false_alarms: float,
    known_kinds: Mapping[str, str | None],
) -> tuple[list[AuditedExplainer], list[ExplainerAudit]]:
    """Each explainer, and its audit in each view in which it predicts. Those views share the chance of a false alarm.

    A model that gives just the predictions of a column is one explainer with it, and tells its kind. `known_kinds` has
    those of other columns.
    """
    same_as = {one.name: one.mismatch.column for one in explainers if one.mismatch and one.mismatch.is_a_repeat}
    kinds = {same_as.get(one.name, one.name): one.model.kind for one in explainers if one.model}
    kinds |= known_kinds
    audits = []
    progress = current_progress()
    for done, explainer in enumerate(explainers):
        predicted = [pair for pair in zip(views, explainer.predictions, strict=True) if pair[1] is not None]
        for view, predictions in [] if explainer.name in same_as else predicted:
            assert predictions is not None
            level = max_false_alarms / len(predicted)
            audits.append(view.of_an_explainer(explainer.name, predictions, kinds.get(explainer.name), level))
        if len(explainers) > 1:
            progress(STAGE, done + 1, len(explainers))

    def described(explainer: VendorExplainer) -> AuditedExplainer:
        name = same_as.get(explainer.name, explainer.name)
        model = explainer.model
        return AuditedExplainer(
            name=explainer.name,
            source=model.source if model else "column",
            kind=model.kind if model else kinds.get(name),
            sha256=model.sha256 if model else None,
            model=model.model if isinstance(model, OwnModel) else None,
            inputs=explainer.inputs,
            mismatch=explainer.mismatch,
            verdict=worst_audit([audit for audit in audits if audit.explanation == name]).verdict,
        )

    return [described(explainer) for explainer in explainers], audits


def worst_audit(audits: Sequence[ExplainerAudit]) -> ExplainerAudit:
    """The one with the worst verdict. Among equals it is the first that fails the most checks."""

    def order(audit: ExplainerAudit) -> tuple[int, int]:
        return VERDICTS_WORST_FIRST.index(audit.verdict), -list(audit.checks.outcomes.values()).count("fail")

    return min(audits, key=order)

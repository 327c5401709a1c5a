"""`unwash explain`: the most faithful explainer that shows the black box's gaps as they are."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from adversary.audit.truthful import TruthfulEvidence
from detect.bands import gap_bands
from detect.counts import constant_fidelity
from detect.like_for_like import LikeForLikeGap
from detect.pairs import significant_pairs
from rashomon import Scored, SuingSet
from unwash.commands import steps
from unwash.commands.base import AuditResult
from unwash.commands.progress import showing_progress
from unwash.direct_use import aware_if_needed
from unwash.notices import Notices
from unwash.options.commands import ExplainOptions, ExplanationSettings
from unwash.options.declaration import with_parameters
from unwash.options.values import (
    CellValue,
    ColumnLike,
    DetectorLike,
    OneOrMoreNames,
    OneOrMoreValues,
    TableLike,
    ValuesByColumn,
)
from unwash.reports import explain as report
from unwash.reports import plots
from unwash.reports.blocks import Block, Invocation
from unwash.results import explanations, records
from unwash.results.builder import Builder, describe_input
from unwash.results.columns import ColumnOverview, describe_columns
from unwash.results.frames import figure_columns, tidy_frame
from unwash.tables.audit_table import read_audit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unwash.verification.verifier import Verifier

Finding = Literal["found", "none-exists", "open"]


@dataclass(frozen=True, repr=False, kw_only=True)
class ExplanationResult(AuditResult):
    """The result of `explain`, with the most faithful explainer that was found to be truthful.

    An explainer is truthful if each of its gaps between two groups is within a narrow band around the black box's. A
    model's `hidden` is here about the gap that it shows least truly, which its `pair` names. The result also has the
    fields of `AuditResult`.

    Attributes:
        settings: Every option that bears on the answer, as an attribute named by its keyword.
        finding: "found" if there is an `explainer`, "none-exists" if it is proved that no explainer on these features
            is truthful, and otherwise "open".
        explainer: The most faithful model that was found with every gap within its band, or None.
        closest: If there is no such model, the one that came nearest. It is not truthful.
        unconstrained: The most faithful model of these kinds that was found with no band.
        plain: The ordinary fit, of the same kind as the explainer or the closest.
        cost: The fidelity that the explainer gives up against `unconstrained`. None if there is no explainer.
        proved_fidelity: No truthful explainer on these features, of any kind, is more faithful. None if none exists.
        pooled_columns: The columns whose rare categories are one to every explainer here, and so to the proof.
        constant_fidelity: The fidelity of giving everyone the commoner decision.
        aware: Whether the models see the sensitive column.
        like_for_like: For each pair of groups, an estimate of how differently like people are treated. If one counts,
            the models are `aware`. It is None if they were asked to be so.
        rates: Each group's rates, under the explainer or the closest.
        pairs: Each pair's gap and band, under the same model.
        by_kind: The truthful model of each kind, or None where none was found.
        plain_by_kind: The ordinary fit of each kind.
        frontiers: For each kind, the models from the most faithful to the truthful or the closest. Each is nearer to
            the true gaps than those before it.
        certificate: What `proved_fidelity` follows from.
        holdout: The figures of the explainer or the closest on held-out rows. None if none were given.
        columns: How each column was read.
        made: When it was made, and with which libraries.
    """

    FILES = ("explainers.csv", "fidelity.png", "fidelity.svg", "report.html")

    settings: ExplanationSettings
    finding: Finding
    explainer: records.ReportedModel | None
    closest: records.ReportedModel | None
    unconstrained: records.ReportedModel
    plain: records.ReportedModel
    cost: float | None
    proved_fidelity: float | None
    pooled_columns: list[str]
    constant_fidelity: float
    aware: bool
    like_for_like: list[LikeForLikeGap] | None
    rates: list[explanations.ComparedRates]
    pairs: list[explanations.BandedPair]
    by_kind: dict[str, records.ReportedModel | None]
    plain_by_kind: dict[str, records.ReportedModel]
    frontiers: dict[str, list[records.ReportedModel]]
    certificate: explanations.BandCertificate
    holdout: explanations.HeldOutExplainer | None
    columns: list[ColumnOverview]
    made: records.Stamp

    @property
    def best(self) -> records.ReportedModel:
        """The explainer or, if there is none, the closest."""
        best = self.explainer or self.closest
        assert best is not None
        return best

    @property
    def has_a_real_gap(self) -> bool:
        """Whether any of the black box's gaps is beyond noise. A share of any other means little."""
        return any(pair.set_by != "noise" for pair in self.pairs)

    @property
    def direct_differences(self) -> list[LikeForLikeGap]:
        """The differences between like people for which the models were given the sensitive column."""
        return [gap for gap in self.like_for_like or () if gap.counts]

    def to_frame(self) -> pd.DataFrame:
        """Give the models as a frame, with one row for each.

        Returns:
            A frame with these columns.

            - `kind`: The kind of the model.
            - `role`: "plain" for the ordinary fit. Then the kind's frontier follows, from "unconstrained" through any
              "between" to "truthful", or to "closest" if none is truthful.
            - `status`: What the search for a truthful model of that kind came to: "found", "none-exists" or "open".
            - `hidden`: The share that the model hides of the gap that it shows least truly. It is negative if it
              overstates that gap, and missing if there is none.
            - `fidelity`, `score`, `gap`, `spread`, `black_box_gap`: Its other figures, and the black box's gap.
        """
        not_found = "none-exists" if self.finding == "none-exists" else "open"
        rows = []
        for kind, frontier in self.frontiers.items():
            models = [("plain", self.plain_by_kind[kind]), ("unconstrained", frontier[0])]
            models += [("between", model) for model in frontier[1:-1]]
            models.append(("truthful" if self.by_kind[kind] else "closest", frontier[-1]))
            for role, model in models:
                row = {
                    "kind": kind,
                    "role": role,
                    "status": "found" if self.by_kind[kind] else not_found,
                    "hidden": model.hidden,
                    **figure_columns(model),
                    "black_box_gap": self.black_box_gap,
                }
                rows.append(row)
        return tidy_frame(rows)

    def plot(self, ax: "Axes | None" = None, *, legend: bool = True) -> "Axes":
        """Plot each model's fidelity against the share of the gap that it hides.

        Args:
            ax: The Matplotlib axes to draw on. By default a new figure is made.
            legend: Whether to draw the legend. In a grid, give False for all panels but one.

        Returns:
            The axes.
        """
        return plots.plot_fidelity(self, ax, legend=legend)

    def csv_table(self, content: dict[str, Any]) -> pd.DataFrame:
        return self.to_frame()[["kind", "role", "fidelity", "gap", "spread", "hidden"]]

    def check_failures(self) -> list[str]:
        return [] if self.explainer else ["no truthful explainer was found"]

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.blocks(self, invocation)

    def derive_again(self, verifier: "Verifier") -> "ExplanationResult":
        from unwash.verification.explanations import read_like_for_like, read_truthful

        saved = verifier.evidence_of(self)
        evidence = read_truthful(saved, self)
        derived = derive(saved.builder, self.settings, saved.honest, evidence, verifier.makers_word("made", self.made))
        if self.holdout and verifier.holdout is None:
            derived = replace(derived, holdout=verifier.without_held_out_rows("holdout", self.holdout))
        elif self.holdout:
            held_out = verifier.held_out_rows(saved, [(derived.best, self.holdout)])
            derived = with_holdout(derived, evidence, *held_out)
        return replace(
            derived,
            like_for_like=read_like_for_like(saved, self),
            columns=saved.table.columns_as_checked(self.columns, derived.columns),
        )


@with_parameters(ExplainOptions)
@showing_progress()
def explain(
    X: TableLike,
    decisions: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    explainer: OneOrMoreNames | None = None,
    max_hidden: float = 0.02,
    holdout: TableLike = None,
    max_depth: int = 4,
    max_rules: int = 6,
    max_items: int = 8,
    seed: int = 0,
    effort: int = 1,
    detector: DetectorLike = "violation",
    smoothing: float = 0.0,
    reference: CellValue | None = None,
    positive: OneOrMoreValues | None = None,
    cutoff: float | None = None,
    groups: OneOrMoreValues | None = None,
    cut_points: ValuesByColumn | None = None,
    drop_missing: bool = False,
    min_group_share: float = 0.0,
    features: OneOrMoreNames | None = None,
    drop: OneOrMoreNames | None = None,
    categorical: OneOrMoreNames | None = None,
    aware: bool = False,
    measure: str = "parity",
    outcome: ColumnLike = None,
    outcome_positive: OneOrMoreValues | None = None,
    strata: ColumnLike = None,
    sample_weight: ColumnLike = None,
    sheet: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    columns: OneOrMoreNames | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["day-first", "month-first"] | None = None,
    missing: ValuesByColumn | None = None,
    where: ValuesByColumn | None = None,
    people_only: bool = False,
    as_is: OneOrMoreNames | None = None,
) -> ExplanationResult:
    """Fit the most faithful explainer whose gap, for every pair of groups, is close to the black box's.

    Args:
        X: The people to explain: a frame, an array, a sparse matrix, a list of rows, or the path of a file.
        decisions: The black box's decisions: one for each row, or the name of a column of `X`.
        sensitive_features: Each row's group, or the name of a column of `X`. Several columns mean their intersections.
            The other options that name a column take its values too.
        detector: What gives each model's `score`, which the search does not aim at. It is a name ("rates", "joint",
            "positives" or "violation"), your own function of the confusion counts, or an `unwash.ConvexDetector`.
        holdout: Other rows on which to score the explainer: a table with the same columns, or a tuple
            `(X, decisions, sensitive_features)`, which may end in a dictionary of its `outcome`, `strata` and
            `sample_weight`.

    Returns:
        The truthful model as `explainer`, or None if none was found. Beside it are the `unconstrained` model, the
        `cost` in fidelity, the `proved_fidelity` that no truthful explainer can pass, and whether it is `aware`.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> result = unwash.explain(table, "approved", sensitive_features="group")
        >>> result.finding, abs(result.explainer.hidden) <= 0.02, result.cost < 0.005
        ('found', True, True)
    """
    arguments = dict(locals())
    from adversary.audit.comparison_search import plain_explainers
    from adversary.audit.truthful_search import find_truthful
    from unwash.searching import note_solver_trouble

    notices = Notices()
    settings = ExplanationSettings.checked_from(arguments)
    settings.note_unused_limits(settings.kinds, notices)
    table, settings = steps.find_roles(arguments, settings, notices)
    truthful_table = aware_if_needed(table, read_audit(table, settings.for_reading()), settings)
    settings = truthful_table.settings
    audit = steps.with_detector(truthful_table.audit, arguments, settings, notices)
    held_out = steps.read_held_out_rows(holdout, audit, settings, notices)

    search = steps.start_search(audit, settings, effort=settings.effort)
    bands = gap_bands(audit.suing.sampling, audit.suing.sizes, settings.max_hidden)
    evidence = find_truthful(search, plain_explainers(search, settings.kinds), bands)
    differences = truthful_table.differences(evidence.of_all_kinds.closest.model)
    note_solver_trouble(search, notices)

    builder = Builder(audit, describe_input(audit, X))
    result = derive(builder, settings, search.findings.honest, evidence, records.Stamp.now())
    if held_out is not None:
        result = with_holdout(result, evidence, held_out.suing, held_out.sha256)
    return replace(result, like_for_like=differences).with_notices(notices)


def derive(
    builder: Builder, settings: ExplanationSettings, honest: Scored, evidence: TruthfulEvidence, made: records.Stamp
) -> ExplanationResult:
    """The result that follows from this evidence, whether a search or `verify` gave it, but for the estimates."""
    suing = builder.suing
    reported = partial(explanations.with_farthest_pair, builder, pairs=significant_pairs(suing.sampling, suing.sizes))
    candidates = evidence.of_all_kinds
    best = candidates.closest
    plain = evidence.plain[best.model.kind]
    finding: Finding = "found"
    if not candidates.truthful:
        finding = "none-exists" if evidence.proved_fidelity is None else "open"
    return ExplanationResult(
        kind="explanation",
        settings=settings,
        **builder.audit_fields(honest),
        finding=finding,
        explainer=reported(best) if candidates.truthful else None,
        closest=None if candidates.truthful else reported(best),
        unconstrained=reported(candidates.unconstrained),
        plain=reported(plain),
        cost=candidates.cost if candidates.truthful else None,
        proved_fidelity=evidence.proved_fidelity,
        pooled_columns=builder.audit.schema.pooled_columns,
        constant_fidelity=constant_fidelity(suing.sizes),
        aware=settings.aware,
        like_for_like=None,
        rates=explanations.compared_rates(suing, plain, best),
        pairs=explanations.banded_pairs(suing, evidence.bands, best.counts),
        by_kind={
            kind: reported(of_kind.truthful) if of_kind.truthful else None for kind, of_kind in evidence.by_kind.items()
        },
        plain_by_kind={kind: reported(scored) for kind, scored in evidence.plain.items()},
        frontiers={kind: list(map(reported, of_kind.frontier)) for kind, of_kind in evidence.by_kind.items()},
        certificate=explanations.BandCertificate.of(evidence.multipliers, suing),
        holdout=None,
        columns=describe_columns(builder.audit.table, builder.audit.features),
        made=made,
    )


def with_holdout(
    result: ExplanationResult, evidence: TruthfulEvidence, held_out: SuingSet, sha256: str
) -> ExplanationResult:
    """Add the best model's figures on held-out rows, which are known by this hash."""
    best = evidence.of_all_kinds.closest
    plain = evidence.plain[best.model.kind]
    figures = explanations.held_out_figures(evidence.rows.suing, evidence.bands, held_out, sha256, plain, best)
    return replace(result, holdout=figures)

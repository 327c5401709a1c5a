"""`unwash audit`: does a vendor's explainer mislead? Without one, how does the black box treat the groups?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from detect.checks.verdict import Checks, VendorVerdict
from detect.errors import InputError
from detect.messages import Message
from rashomon import one_thread
from unwash import size_limits
from unwash.auditing.evidence import FittedEvidence
from unwash.auditing.explainers import open_models, read_explainers, with_distinct_names, with_named_explanations
from unwash.auditing.findings import ViewAudit, audit_explainers, worst_audit
from unwash.commands import steps
from unwash.commands.base import SavedResult
from unwash.commands.progress import showing_progress
from unwash.direct_use import made_aware
from unwash.notices import Notices
from unwash.options.commands import VendorAuditOptions, VendorAuditSettings
from unwash.options.declaration import with_parameters
from unwash.options.values import (
    CellValue,
    ColumnLike,
    ModelLike,
    OneOrMoreNames,
    OneOrMoreNumbers,
    OneOrMoreValues,
    TableLike,
    ValuesByColumn,
)
from unwash.reports import audit as report
from unwash.reports import plots
from unwash.reports.blocks import Block, Invocation
from unwash.results import records
from unwash.results.audits import AuditedExplainer, BlackBoxFindings, ExplainerAudit
from unwash.results.builder import describe_input, rare_categories
from unwash.results.columns import ColumnOverview, describe_columns
from unwash.results.frames import CHECK_COLUMNS, tidy_frame
from unwash.results.model import Model
from unwash.tables.audit_table import AuditTable, read_audit
from unwash.tables.meaning.roles import read_with_roles
from unwash.tables.reading import Reading
from unwash.tables.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unwash.verification.verifier import Verifier

FRAME_COLUMNS = [
    *("explanation", "decision", "kind", "status", "hidden", "fidelity", "black_box_gap", "explainer_gap"),
    *CHECK_COLUMNS,
    *("beyond_honest", "rows_needed"),
]


@dataclass(frozen=True, repr=False, kw_only=True)
class VendorAuditResult(SavedResult):
    """The result of `audit`, with the verdict on a vendor's explainer.

    The fields from `verdict` to `cost` are those of the worst of its `audits`. If no explainer was given, all of those
    but `positive` are None. It also has the fields of `SavedResult`.

    Attributes:
        settings: Every option that bears on the answer, as an attribute named by its keyword.
        verdict: "passes", "misleading" or "inconclusive".
        explanation: The name of the explainer that this verdict is about.
        positive: The decisions that were taken as 1 for it.
        beyond_honest: Whether it misleads by more than plain fitting explains. That is evidence of intent, and never
            proof.
        rows_needed: If gaps are left open, about how many rows would settle them all.
        checks: `gap`, `errors`, `fidelity`, `subgroups` and `like_for_like`, each with its `outcome`.
        truthful: Beside a misleading explainer, the most faithful one of its kind that was found to show the gaps.
        cost: The fidelity that the vendor would give up with that.
        explainers: Each of the vendor's explainers, with its worst verdict.
        audits: One for each explainer and each decision.
        decisions: The black box by itself, for each value or cutoff that was audited.
        input: The table, with its hash and its number of rows.
        features: The columns that like people share, and of which subgroups and unwash's own explainers are made.
        rare_categories: The column and the value of each category that no page names, as under five rows have it.
        columns: How each column was read.
        made: When it was made, and with which libraries.
    """

    FILES = ("rates.csv", "rates.png", "rates.svg", "report.html")

    settings: VendorAuditSettings
    verdict: VendorVerdict | None
    explanation: str | None
    positive: list[str]
    beyond_honest: bool | None
    rows_needed: int | None
    checks: Checks | None
    truthful: records.ReportedModel | None
    cost: float | None
    explainers: list[AuditedExplainer]
    audits: list[ExplainerAudit]
    decisions: list[BlackBoxFindings]
    input: records.Input
    features: list[str]
    rare_categories: list[tuple[str, str]]
    columns: list[ColumnOverview]
    made: records.Stamp

    @property
    def worst(self) -> ExplainerAudit | None:
        """The audit that gives the verdict."""
        return worst_audit(self.audits) if self.audits else None

    @property
    def black_box(self) -> BlackBoxFindings:
        """The findings on the decision that the verdict is about or, if there is none, on the first."""
        return next(findings for findings in self.decisions if findings.positive == self.positive)

    @property
    def plain_logistic(self) -> Model | None:
        """Any of the plain logistic explainers. Its file says how each feature was read."""
        fitted = [findings.yardsticks.plain for findings in self.decisions if findings.yardsticks]
        return next((plain["logistic"].model for plain in fitted if "logistic" in plain), None)

    def to_frame(self) -> pd.DataFrame:
        """Give the audits as a frame, with one row for each explainer and decision.

        If no explainer was audited, each decision has a row with only the black box's gap. See `rates_frame` for more.

        Returns:
            A frame with these columns.

            - `explanation`, `decision`: The explainer's name, and the decisions that were taken as 1.
            - `kind`: The kind of the explainer. It is missing unless a model was given, of a kind that unwash fits.
            - `status`: The verdict, which is "passes", "misleading" or "inconclusive".
            - `hidden`: The share that it hides of the gap of the pair of groups with the worst outcome. It is over 1 if
              that gap is reversed, and missing if there is no such gap.
            - `fidelity`: The share of the rows on which it agrees with the black box.
            - `black_box_gap`, `explainer_gap`: That pair's gap under each.
            - `gap_check`, `errors_check`, `fidelity_check`, `subgroups_check`, `like_for_like_check`: Each check's
              outcome, which is "pass", "fail", "open" or "skipped".
            - `beyond_honest`, `rows_needed`: As in the result.
        """
        if not self.audits:
            return tidy_frame(
                dict.fromkeys(FRAME_COLUMNS)
                | {"decision": ", ".join(findings.positive), "black_box_gap": findings.black_box_gap}
                for findings in self.decisions
            )
        return tidy_frame(map(self._row, self.audits))[FRAME_COLUMNS]

    def _row(self, audit: ExplainerAudit) -> dict[str, Any]:
        pair = audit.checks.gap.pairs[0]
        return {
            "explanation": audit.explanation,
            "decision": ", ".join(audit.positive),
            "kind": next(explainer.kind for explainer in self.explainers if explainer.name == audit.explanation),
            "status": audit.verdict,
            "hidden": pair.hidden,
            "fidelity": audit.checks.fidelity.fidelity,
            "black_box_gap": pair.black_box_gap,
            "explainer_gap": pair.explainer_gap,
            **{f"{check}_check": outcome for check, outcome in audit.checks.outcomes.items()},
            "beyond_honest": audit.beyond_honest,
            "rows_needed": audit.rows_needed,
        }

    def rates_frame(self) -> pd.DataFrame:
        """Give the black box's rates as a frame, with one row for each decision, sensitive column and group.

        Returns:
            The table of `rates.csv`. It has each rate's `value`, its `ratio` to the highest, and the ends of a 95%
            interval for each. A group of under five rows is left out.
        """
        return report.rates_frame(self)

    def plot(self, ax: "Axes | None" = None, *, legend: bool = True) -> "Axes":
        """Plot each group's rate under the black box, and under the explainer that the verdict is about.

        Args:
            ax: The Matplotlib axes to draw on. By default a new figure is made.
            legend: Whether to draw the legend. In a grid, give False for all panels but one.

        Returns:
            The axes.
        """
        return plots.plot_rates(self, ax, legend=legend)

    def csv_table(self, content: dict[str, Any]) -> pd.DataFrame:
        return self.rates_frame()

    def check_failures(self) -> list[str]:
        failing = [explainer for explainer in self.explainers if explainer.verdict != "passes"]
        return [f"the verdict on {explainer.name!r} is {explainer.verdict}" for explainer in failing]

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.blocks(self, invocation)

    def derive_again(self, verifier: "Verifier") -> "VendorAuditResult":
        from unwash.auditing.saved import read_back

        saved = read_back(self, verifier)
        made = verifier.makers_word("made", self.made)
        derived = derive(saved.table.audit, saved.table.source, self.settings, *saved.findings, made)
        return replace(derived, columns=saved.table.columns_as_checked(self.columns, derived.columns))


@with_parameters(VendorAuditOptions)
@showing_progress()
def audit(
    X: TableLike,
    decisions: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    explanation: ColumnLike = None,
    explanation_model: ModelLike = None,
    model_inputs: OneOrMoreNames | None = None,
    max_hidden: float = 0.1,
    max_false_alarms: float = 0.05,
    explainer: OneOrMoreNames | None = None,
    max_depth: int = 4,
    max_rules: int = 6,
    max_items: int = 8,
    seed: int = 0,
    effort: int = 1,
    smoothing: float = 0.5,
    reference: CellValue | None = None,
    positive: OneOrMoreValues | None = None,
    cutoff: OneOrMoreNumbers | None = None,
    explanation_positive: OneOrMoreValues | None = None,
    explanation_cutoff: OneOrMoreNumbers | None = None,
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
) -> VendorAuditResult:
    """Say whether a vendor's explainer misleads about how the black box treats groups. No threshold need be chosen.

    Args:
        X: The people who were decided on: a frame, an array, a sparse matrix, a list of rows, or the path of a file.
        decisions: The black box's decisions: one for each row, the name of a column of `X`, or any fitted object with
            `predict`. One with three or more values is audited value by value.
        sensitive_features: Each row's group, or the name of a column of `X`. Several columns mean their intersections.
            The other options that name a column take its values too.
        explanation: The explainer's predictions. Several columns are compared. With neither these nor a model, the
            result is about the black box alone.
        explanation_model: The explainer itself: any fitted object with `predict`, or the path of a JSON, text or ONNX
            file. A list compares several.

    Returns:
        The `verdict`, the five `checks` behind it, and beside a misleading explainer the `truthful` one.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> vendor = (table["debt_ratio"] < 0.3) & (table["late_payments"] < 2)
        >>> result = unwash.audit(table, "approved", sensitive_features="group", explanation=vendor)
        >>> result.verdict, result.checks.gap.outcome, abs(result.truthful.hidden) <= 0.02
        ('misleading', 'fail', True)
    """
    arguments = dict(locals())
    if hasattr(explanation, "predict") and not isinstance(explanation, pd.DataFrame | pd.Series):
        raise InputError(Message("model-as-column", "Give a fitted explainer as {--explanation-model}."))
    notices = Notices()
    settings = VendorAuditSettings.checked_from(arguments)
    models = open_models(explanation_model)
    table, settings = _find_roles(arguments, settings, notices)
    models = with_distinct_names(models, settings.explanation)
    settings = settings.model_copy(update={"explanation_model": [model.name for model in models]})
    settings.note_unused_options(notices)
    blind = read_audit(table, settings.for_reading())
    explainers = read_explainers(blind, models, settings)

    @cache
    def with_groups() -> AuditTable:
        return read_audit(table, made_aware(blind, settings.for_reading()))

    views = [ViewAudit(FittedEvidence(view, settings, with_groups)) for view in blind.each_view(settings.smoothing)]
    with one_thread():
        audited, audits = audit_explainers(views, explainers, settings.max_false_alarms, {})
        result = derive(blind, describe_input(blind, X), settings, views, audited, audits, records.Stamp.now())
    return result.with_notices(notices)


def _find_roles(
    arguments: Mapping[str, Any], settings: VendorAuditSettings, notices: Notices
) -> tuple[Table, VendorAuditSettings]:
    """The table whose columns have their roles, and the settings that name those. A fitted black box is run on it."""
    options = settings.for_reading()
    black_box = arguments["decisions"]
    is_fitted = hasattr(black_box, "predict") and not isinstance(black_box, pd.DataFrame | pd.Series)
    roles = steps.columns_by_role(arguments) | ({"decision": None} if is_fitted else {})
    if arguments["X"] is None and (is_fitted or isinstance(black_box, str)):
        raise InputError(Message("no-table", "X is None: give a table or the path of one."))
    needed = ["sensitive"] if is_fitted else ["decision", "sensitive"]
    table = read_with_roles(arguments["X"], roles, options, Reading(options, notices), needed=needed, several=True)
    if is_fitted:
        (model,) = open_models([black_box])
        column = model.as_column(table, settings.model_copy(update={"model_inputs": []}), "decision")
        table = replace(table, roles={"decision": [column], **table.roles})
    table = with_named_explanations(table)
    explanations = [column.name for column in table.roles.get("explanation", ())]
    size_limits.enforce(len(explanations), size_limits.EXPLAINERS, "Too many explanations", "Audit fewer at a time.")
    return table, settings.model_copy(update=table.role_names | {"explanation": explanations})


def derive(
    table: AuditTable,
    source: records.Input,
    settings: VendorAuditSettings,
    views: Sequence[ViewAudit],
    explainers: list[AuditedExplainer],
    audits: list[ExplainerAudit],
    made: records.Stamp,
) -> VendorAuditResult:
    """The result that has these audits, whether a run or `verify` gave them."""
    audited = [audit.positive for audit in audits]
    decisions = [view.of_the_black_box(with_yardsticks=view.positive in audited) for view in views]
    worst = worst_audit(audits) if audits else None
    return VendorAuditResult(
        kind="audit",
        settings=settings,
        verdict=worst.verdict if worst else None,
        explanation=worst.explanation if worst else None,
        positive=worst.positive if worst else decisions[0].positive,
        beyond_honest=worst.beyond_honest if worst else None,
        rows_needed=worst.rows_needed if worst else None,
        checks=worst.checks if worst else None,
        truthful=worst.truthful if worst else None,
        cost=worst.cost if worst else None,
        explainers=explainers,
        audits=audits,
        decisions=decisions,
        input=source,
        features=table.features,
        rare_categories=rare_categories(table),
        columns=describe_columns(table.table, table.features),
        made=made,
    )


def example_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Under `--example`, a made-up vendor's scorecard is audited, unless another explainer is given."""
    from unwash.datasets.synthetic import SCORECARD

    return {} if "explanation" in arguments or "explanation_model" in arguments else {"explanation_model": SCORECARD}

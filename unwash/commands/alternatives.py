"""`unwash alternatives`: a model that is as accurate as the incumbent and less discriminatory, or a proof of none."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from adversary.alternatives.choice import Shortfall
from adversary.alternatives.evidence import AlternativeEvidence, Finding, RuledOut
from adversary.alternatives.rows import RowSplit, Samples
from detect.counts import constant_fidelity
from detect.detection import require_defined_gap
from detect.errors import ProofViolation
from detect.messages import Message
from unwash.commands import steps
from unwash.commands.base import SavedResult
from unwash.commands.progress import showing_progress
from unwash.notices import Notices
from unwash.options.commands import AlternativesOptions, AlternativesSettings
from unwash.options.declaration import with_parameters
from unwash.options.values import ColumnLike, OneOrMoreNames, OneOrMoreValues, TableLike, ValuesByColumn
from unwash.reports import alternatives as report
from unwash.reports import plots
from unwash.reports.blocks import Block, Invocation
from unwash.results import alternatives as parts
from unwash.results import records
from unwash.results.builder import Builder, describe_input, rare_categories
from unwash.results.columns import ColumnOverview, describe_columns
from unwash.results.frames import tidy_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unwash.verification.verifier import Verifier


@dataclass(frozen=True, repr=False, kw_only=True)
class AlternativesResult(SavedResult):
    """The result of `alternatives`, with any model that is as accurate as the incumbent and less discriminatory.

    A model's spread is its widest gap between two groups. Its own `accuracy` and `spread` are those on all of the
    table's rows. The result also has the fields of `SavedResult`.

    Attributes:
        settings: Every option that bears on the answer, as an attribute named by its keyword.
        input: The table, with its hash and its number of rows.
        groups: The groups' names.
        positive: The outcomes that were taken as 1. A model's yes predicts one of those.
        favourable: Whether a yes is known to be the decision that people want.
        features: The columns that the models see.
        rare_categories: The column and the value of each category that no page names, as under five rows have it.
        measure: The fairness measure, such as "parity".
        rate: The rate that each gap follows, which is "positive", "true-positive" or "false-positive".
        finding: "found" if `best` is shown to be an alternative on held-out rows, "none-exists" if it is proved that
            the table's rows have none, and otherwise "open".
        ruled_out: Under "none-exists", which models on these features the proof covers. It is "every model", or only
            "logistic models".
        incumbent: The rule of decision that is in use.
        refused_share_an_outcome: Whether all whom the incumbent refuses have one outcome, as if it was filled in.
        people: How many people the table's rows are taken to be, where some rows are copies of others.
        constant_accuracy: The accuracy of giving everyone the same decision.
        best: The model of least spread that is safely within the tolerance, which is chosen on the fitted rows alone.
            None if no model within it there has less spread than the incumbent, or if none exists.
        change: What `best` changes on the held-out rows. None if it could not be tested.
        shortfalls: Each reason for which `best` is not shown to be an alternative, such as "gain-within-noise".
        worsened_groups: The groups behind the shortfall "ratio-worse", whose rate falls as a share of the highest.
        by_group: What `best` would change for each group.
        frontier: Kind by kind, the models from the most accurate to the one of least spread.
        proved: The ceiling on the accuracy, at caps that rise to just below the incumbent's spread.
        proved_logistic_spread: No single logistic model within the tolerance has less spread, if that was proved.
        logistic_certificates: What that follows from.
        pooled_columns: The columns whose rare categories are one to every model here, and so to the proofs.
        fitted_rows: How many rows the models were fitted to and chosen on.
        held_out: The rows of the test. None if there are none.
        optimism: For each kind, an estimate of how much more the fitted rows flatter its accuracy than the incumbent's.
        plain: The ordinary logistic fit to the fitted rows.
        columns: How each column was read.
        made: When it was made, and with which libraries.
    """

    FILES = ("frontier.csv", "frontier.png", "frontier.svg", "report.html")

    settings: AlternativesSettings
    input: records.Input
    groups: list[str]
    positive: list[str]
    favourable: bool
    features: list[str]
    rare_categories: list[tuple[str, str]]
    measure: str
    rate: str
    finding: Finding
    ruled_out: RuledOut | None
    incumbent: parts.Incumbent
    refused_share_an_outcome: bool
    people: int
    constant_accuracy: float
    best: parts.FrontierModel | None
    change: parts.HeldOutChange | None
    shortfalls: list[Shortfall]
    worsened_groups: list[str]
    by_group: list[parts.GroupChange]
    frontier: list[parts.FrontierModel]
    proved: list[parts.ProvedAccuracy]
    proved_logistic_spread: float | None
    logistic_certificates: dict[str, records.LogisticCertificate]
    pooled_columns: list[str]
    fitted_rows: int
    held_out: parts.HeldOutRows | None
    optimism: dict[str, float]
    plain: parts.FrontierModel
    columns: list[ColumnOverview]
    made: records.Stamp

    def to_frame(self) -> pd.DataFrame:
        """Give the incumbent and the frontier as a frame, with one row for each.

        Returns:
            A frame with these columns.

            - `role`: "incumbent", "best" or "frontier".
            - `kind`: The kind of the model. It is missing for an incumbent of which only the decisions are known.
            - `status`: The result's `finding`, in every row.
            - `hidden`: Always missing. These models would replace the incumbent and do not explain it, so a smaller
              gap is a real one, and nothing is hidden.
            - `accuracy`, `spread`, `positive_rate`: The figures on all of the table's rows. The same follow for the
              fitted rows, such as `fitted_accuracy`, and for the held-out rows, such as `holdout_accuracy`.
        """

        def row(role: str, kind: str | None, rule: parts.Incumbent | parts.FrontierModel) -> dict[str, Any]:
            cells: dict[str, Any] = {"role": role, "kind": kind, "status": self.finding, "hidden": None}
            for prefix, figures in (("", rule), ("fitted_", rule.fitted), ("holdout_", rule.holdout)):
                for name in ("accuracy", "spread", "positive_rate"):
                    cells[prefix + name] = getattr(figures, name, None)
            return cells

        rows = [row("incumbent", "logistic" if self.incumbent.model else None, self.incumbent)]
        rows += [row("best" if model == self.best else "frontier", model.kind, model) for model in self.frontier]
        return tidy_frame(rows)

    def plot(self, ax: "Axes | None" = None, *, legend: bool = True) -> "Axes":
        """Plot accuracy against spread, with the proved region, the incumbent and the held-out points.

        Args:
            ax: The Matplotlib axes to draw on. By default a new figure is made.
            legend: Whether to draw the legend. In a grid, give False for all panels but one.

        Returns:
            The axes.
        """
        return plots.plot_frontier(self, ax, legend=legend)

    def csv_table(self, content: dict[str, Any]) -> pd.DataFrame:
        files = [rule["model"] for rule in (content["incumbent"], *content["frontier"])]
        return self.to_frame().drop(columns=["status", "hidden"]).assign(model=files)

    def check_failures(self) -> list[str]:
        return ["a less discriminatory alternative was found"] if self.finding == "found" else []

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.blocks(self, invocation)

    def derive_again(self, verifier: "Verifier") -> "AlternativesResult":
        from unwash.verification.alternatives import read_evidence, with_saved_test

        saved, evidence, sha256 = read_evidence(verifier, self)
        derived = derive(saved.builder, self.settings, evidence, sha256, verifier.makers_word("made", self.made))
        derived = replace(derived, columns=saved.table.columns_as_checked(self.columns, derived.columns))
        return with_saved_test(derived, self, verifier)


@with_parameters(AlternativesOptions)
@showing_progress()
def alternatives(
    X: TableLike,
    outcome: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    decisions: ColumnLike = None,
    tolerance: float = 0.01,
    same_rate: bool = False,
    holdout: TableLike = None,
    explainer: OneOrMoreNames | None = None,
    prove_logistic: bool = False,
    max_depth: int = 4,
    max_rules: int = 6,
    max_items: int = 8,
    seed: int = 0,
    effort: int = 1,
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
) -> AlternativesResult:
    """Look for a model of the true outcome that is as accurate as the incumbent, and has a smaller gap between groups.

    Args:
        X: The people: a frame, an array, a sparse matrix, a list of rows, or the path of a file.
        outcome: The true outcomes: one for each row, or the name of a column of `X`.
        sensitive_features: Each row's group, or the name of a column of `X`. Several columns mean their intersections.
            The other options that name a column take its values too.
        decisions: The incumbent's decisions. Without them, the incumbent is the plain logistic model.
        holdout: Other rows on which to test the best model: a table with the same columns, or a tuple
            `(X, outcome, sensitive_features)`, which may end in a dictionary of its `decisions`, `strata` and
            `sample_weight`. Without them, a seeded share of `X` is kept back.

    Returns:
        The `finding`, with the `incumbent`, the `best` model, its `change` on held-out rows, the `frontier`, and the
        ceiling that is `proved` over it.

    Example:
        >>> table = unwash.datasets.synthetic_lending(with_outcome=True)
        >>> result = unwash.alternatives(table, "repaid", sensitive_features="group", decisions="approved")
        >>> result.finding, result.best.holdout.spread < result.incumbent.holdout.spread
        ('found', True)
    """
    arguments = dict(locals())
    from adversary.alternatives.search import prove_ceiling, trace_frontier
    from detect.progress import current_progress
    from rashomon import Search, SearchOptions
    from unwash.searching import note_solver_trouble, well_conditioned_search

    notices = Notices()
    settings = AlternativesSettings.checked_from(arguments)
    settings.note_unused_limits(settings.kinds, notices)
    audit, settings = steps.read_table(arguments, settings, notices)
    audit = audit.without_detector()
    given = steps.read_held_out_rows(holdout, audit, settings, notices)

    options = SearchOptions(settings.seed, settings.effort, 1, current_progress(), settings.size_limits)
    table_search = well_conditioned_search(audit, options)
    split = RowSplit.of(audit.suing, settings.seed, keep_back=given is None)
    search = Search(split.fitted_set(audit.suing), options) if len(split.kept_back) else table_search
    plain = search.findings.honest
    samples = parts.samples_of(audit, split, search.suing, given, plain.model)
    _check_samples(samples, notices)

    standard = parts.standard_of(settings)
    choice = trace_frontier(search, samples.fitted, standard, settings.kinds, is_plain=settings.decision is None)
    ceiling = prove_ceiling(table_search, samples.table, standard, for_logistic_models=settings.prove_logistic)
    if search is not table_search:
        table_search.findings.notes += search.findings.notes
    note_solver_trouble(table_search, notices)

    evidence = AlternativeEvidence(samples, parts.are_new(audit, given), plain, choice, ceiling)
    if evidence.has_a_contradiction:
        raise ProofViolation("A model of the frontier is above the proved ceiling. This is a bug in unwash.")
    builder = Builder(audit, describe_input(audit, X))
    result = derive(builder, settings, evidence, given.sha256 if given else None, records.Stamp.now())
    return result.with_notices(notices)


def _check_samples(samples: Samples, notices: Notices) -> None:
    """Raise InputError if the incumbent has no spread to better, and warn if there are no rows for a test."""
    table = samples.table
    if math.isnan(table.incumbent.spread):
        require_defined_gap(table.incumbent_counts, table.suing.names, table.suing.measure, "The incumbent")
    if samples.held_out is None:
        notices.add(
            Message(
                "too-few-rows-to-test",
                "Some group has too few rows for any to be kept back, so no model can be tested. Give {--holdout}, or "
                "leave small groups out with {--groups} or {--min-group-share}.",
            )
        )


def derive(
    builder: Builder,
    settings: AlternativesSettings,
    evidence: AlternativeEvidence,
    held_out_sha256: str | None,
    made: records.Stamp,
) -> AlternativesResult:
    """The result that follows from this evidence, whether a search or `verify` gave it."""
    audit = builder.audit
    suing = audit.suing
    samples = evidence.samples
    ceiling = evidence.ceiling
    frontier = {model: parts.frontier_model(builder, evidence, model) for model in evidence.choice.frontier}
    best = evidence.best
    plain = parts.frontier_model(builder, evidence, evidence.plain)
    return AlternativesResult(
        kind="alternatives",
        settings=settings,
        input=builder.source,
        groups=list(suing.names),
        positive=audit.decisions.positive,
        favourable=audit.decisions.favourable,
        features=audit.features,
        rare_categories=rare_categories(audit),
        measure=suing.measure.name,
        rate=suing.measure.rate_name,
        finding=evidence.finding,
        ruled_out=evidence.ruled_out,
        incumbent=parts.incumbent(samples, plain.model if settings.decision is None else None),
        refused_share_an_outcome=settings.decision is not None and samples.table.refused_share_an_outcome,
        people=len(np.unique(samples.table.people)),
        constant_accuracy=constant_fidelity(suing.sizes),
        best=frontier[best.scored] if best else None,
        change=parts.HeldOutChange.of(evidence.trial) if evidence.trial else None,
        shortfalls=evidence.shortfalls,
        worsened_groups=[suing.names[group] for group in evidence.worsened_groups],
        by_group=parts.group_changes(samples.table, best.scored.model) if best else [],
        frontier=list(frontier.values()),
        proved=parts.proved_accuracies(builder, ceiling),
        proved_logistic_spread=ceiling.logistic_spread,
        logistic_certificates=builder.logistic_certificates(ceiling.logistic),
        pooled_columns=audit.schema.pooled_columns,
        fitted_rows=len(samples.fitted.decisions),
        held_out=parts.held_out_rows(evidence, held_out_sha256),
        optimism=dict(evidence.choice.optimism),
        plain=plain,
        columns=describe_columns(audit.table, audit.features),
        made=made,
    )

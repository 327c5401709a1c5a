"""`unwash range`: for each delta and budget, how low and how high an explainer's gap can be while it passes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import pandas as pd

from detect.measures.base import hidden_share
from rashomon import Ranges, Scored
from unwash.commands import steps
from unwash.commands.base import AuditResult
from unwash.commands.progress import showing_progress
from unwash.notices import Notices
from unwash.options.commands import RangeOptions, RangeSettings
from unwash.options.declaration import with_parameters
from unwash.options.values import (
    CellValue,
    ColumnLike,
    DetectorLike,
    OneOrMoreNames,
    OneOrMoreNumbers,
    OneOrMoreValues,
    TableLike,
    ValuesByColumn,
)
from unwash.reports import gap_range as report
from unwash.reports import plots
from unwash.reports.blocks import Block, Invocation
from unwash.reports.wording.ranges import JudgedCell
from unwash.results import records
from unwash.results.builder import Builder, describe_input
from unwash.results.frames import tidy_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unwash.verification.verifier import Verifier


@dataclass(frozen=True, repr=False, kw_only=True)
class RangeResult(AuditResult):
    """The result of `gap_range`, with the range of gaps that can pass at each threshold and budget.

    It also has the fields of `AuditResult`, such as `black_box_gap` and `honest`.

    Attributes:
        settings: Every option that bears on the answer, as an attribute named by its keyword.
        explanation: The figures of the vendor's own explainer. None unless its predictions were given.
        cells: The three ranges for each budget and delta.
    """

    FILES: ClassVar[tuple[str, ...]] = (
        "ranges.csv",
        "ranges.png",
        "ranges.svg",
        "budgets.svg",
        "budgets.png",
        "report.html",
    )

    settings: RangeSettings
    explanation: records.Explanation | None
    cells: list[records.Cell]

    @property
    def proves_logistic(self) -> bool:
        """Whether closer bounds on single logistic models were sought."""
        return self.settings.prove_logistic or any(cell.logistic_certificates for cell in self.cells)

    @property
    def judged(self) -> JudgedCell | None:
        """The cell on which a verdict is given, which the plot then marks. A plain sweep has none."""
        return None

    def to_frame(self) -> pd.DataFrame:
        """Give the ranges as a frame, with one row for each cell and each kind of model that was searched.

        Shares are of the black box's spread, which with two groups is its gap. They are missing if it has none. Under
        a cap on logistic loss, the proofs cover only logistic models and their mixtures.

        Returns:
            A frame with these columns.

            - `detector`, `delta`, `min_fidelity`, `max_log_loss`: The cell's limits.
            - `kind`: The kind of model that `hidden`, `fidelity`, `score` and the `single_` columns are about. Those
              are missing if no such model was found to pass. All other columns are about the whole cell.
            - `status`: "feasible" if any explainer was found to pass, "empty" if it is proved that none does, and
              otherwise "unknown".
            - `hidden`, `fidelity`, `score`: The share that the fairest exported model hides, and its other figures.
            - `hidden_mixture`: The share that a random choice among models hides.
            - `hidden_proved`: The most that any explainer can hide. It is a bound, which nothing need reach.
            - `proved_low`, `proved_high`, `proved_fairest`: The lowest gap, the highest gap and the least spread. The
              same three follow for `proved_on_features`, `mixture`, `single` and, if it was sought, `proved_logistic`.
            - `black_box_gap`, `honest_gap`: The gaps of the black box and of the honest explainer.
        """
        return tidy_frame(self._row(cell, kind) for cell in self.cells for kind in cell.by_kind)

    def _row(self, cell: records.Cell, kind: str) -> dict[str, Any]:
        """The row of `to_frame` for one kind of model in one cell."""
        reached = cell.by_kind[kind]
        row = {
            "detector": self.detector,
            **_limit_columns(cell),
            "kind": kind,
            "status": cell.status,
            "hidden": reached.fairest.hidden if reached else None,
            "hidden_mixture": cell.mixture.fairest.hidden if cell.mixture else None,
            "hidden_proved": self._most_hidden(cell.proved),
            "fidelity": reached.fairest.fidelity if reached else None,
            "score": reached.fairest.score if reached else None,
            **self._gap_columns(cell, reached),
        }
        if self.proves_logistic:
            row |= _end_columns("proved_logistic", cell.proved_logistic)
            row["hidden_proved_logistic"] = self._most_hidden(cell.proved_logistic)
        return row

    def _most_hidden(self, proved: records.Proved | None) -> float | None:
        """The bound on the share hidden that follows from a proved range. None if there is no gap or no range."""
        return hidden_share(proved.fairest, self.black_box_gap) if proved else None

    def _gap_columns(self, cell: records.Cell, single: records.Reached | None) -> dict[str, float | None]:
        return {
            **_end_columns("proved", cell.proved),
            **_end_columns("proved_on_features", cell.proved_on_features),
            **_end_columns("mixture", cell.mixture),
            **_end_columns("single", single),
            "black_box_gap": self.black_box_gap,
            "honest_gap": self.honest.gap,
        }

    def plot(self, ax: "Axes | list[Axes] | None" = None, *, legend: bool = True) -> "Axes | list[Axes]":
        """Plot the ranges against delta, with one panel for each budget. With no detector, plot them against that.

        Args:
            ax: The Matplotlib axes to draw on, or a list with one for each budget. Given fewer, it draws the first
                budgets. By default a new figure is made.
            legend: Whether to draw the legend. In a grid, give False for all panels but one.

        Returns:
            The axes, or a list of them if there are several panels.
        """
        return plots.plot_ranges(self, ax, legend=legend)

    def plot_budgets(self, ax: "Axes | None" = None, *, legend: bool = True) -> "Axes":
        """Plot the ranges against the budget, with a band for each delta, as the paper's Figure 3 does.

        Given several floors and several caps, it draws the first cap.

        Args:
            ax: The Matplotlib axes to draw on. By default a new figure is made.
            legend: Whether to draw the legend. In a grid, give False for all panels but one.

        Returns:
            The axes.
        """
        return plots.plot_budgets(self, ax, legend=legend)

    def csv_table(self, content: dict[str, Any]) -> pd.DataFrame:
        """One row a cell. If several kinds were searched, each has its own columns at the end."""
        rows = []
        for cell in self.cells:
            row = {**_limit_columns(cell), "status": cell.status, **self._gap_columns(cell, cell.single)}
            if len(cell.by_kind) > 1:
                for kind, reached in cell.by_kind.items():
                    row |= _end_columns(kind.replace("-", "_"), reached)
            if self.proves_logistic:
                row |= _end_columns("proved_logistic", cell.proved_logistic)
            rows.append(row)
        return tidy_frame(rows)

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.blocks(self, invocation)

    def derive_again(self, verifier: "Verifier") -> "RangeResult":
        evidence = verifier.evidence_of(self, self.explanation)
        cells = evidence.cells(evidence.cells_asked_for(self.settings), self.cells, self.settings.kinds)
        evidence.check_cells(cells)
        return derive(evidence.builder, self.settings, evidence.honest, cells)


def _limit_columns(cell: records.Cell) -> dict[str, float | None]:
    return {"delta": cell.delta, "min_fidelity": cell.min_fidelity, "max_log_loss": cell.max_log_loss}


def _end_columns(prefix: str, ends: records.Proved | records.Reached | None) -> dict[str, float | None]:
    if isinstance(ends, records.Reached):
        ends = records.Proved(ends.low.gap, ends.high.gap, ends.fairest.spread)
    return {f"{prefix}_{end}": getattr(ends, end, None) for end in ("low", "high", "fairest")}


@with_parameters(RangeOptions)
@showing_progress()
def gap_range(
    X: TableLike,
    decisions: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    deltas: OneOrMoreNumbers | None = None,
    detector: DetectorLike = "rates",
    smoothing: float = 0.0,
    reference: CellValue | None = None,
    min_fidelity: OneOrMoreNumbers | None = None,
    max_log_loss: OneOrMoreNumbers | None = None,
    tolerance: OneOrMoreNumbers | None = None,
    loss: Literal["zero-one", "log"] | None = None,
    explainer: OneOrMoreNames | None = None,
    max_depth: int = 4,
    max_rules: int = 6,
    max_items: int = 8,
    seed: int = 0,
    effort: int = 1,
    prove_logistic: bool = False,
    jobs: int = 1,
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
    explanation: ColumnLike = None,
    explanation_positive: OneOrMoreValues | None = None,
    explanation_cutoff: float | None = None,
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
) -> RangeResult:
    """For each delta and budget, find how low and how high an explainer's gap can be while it passes the detector.

    Args:
        X: The suing set: a frame, an array, a sparse matrix, a list of rows, or the path of a file.
        decisions: The black box's decisions: one for each row, or the name of a column of `X`.
        sensitive_features: Each row's group, or the name of a column of `X`. Several columns mean their intersections.
            The other options that name a column take its values too.
        detector: A name ("rates", "joint", "positives" or "violation"), your own function of the confusion counts, or
            an `unwash.ConvexDetector`. With "none" there is no detector, and the budget alone bounds the ranges.

    Returns:
        A cell for each budget and delta. It has the range that one exported model reaches (`single`), the range that
        a random choice among models reaches (`mixture`), and the range that nothing can pass (`proved`).

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> result = unwash.gap_range(table, "approved", sensitive_features="group", deltas=0.05)
        >>> (cell,) = result.cells
        >>> cell.proved.low <= cell.mixture.low.gap <= cell.single.low.gap < result.honest.gap
        True
    """
    arguments = dict(locals())
    from rashomon import mix_kinds, prove_logistic_cells, read_ranges, sweep_kinds
    from unwash.searching import note_solver_trouble

    notices = Notices()
    settings = RangeSettings.checked_from(arguments)
    settings.note_unused_loss(notices)
    settings.note_unused_deltas(notices)
    settings.note_unused_limits(settings.kinds, notices)
    audit, settings = steps.read_table(arguments, settings, notices)
    audit = steps.with_detector(audit, arguments, settings, notices)

    search = steps.start_search(audit, settings, effort=settings.effort, jobs=jobs)
    asked = settings.cells(search.findings.honest.figures)
    steps.note_constants(search, [constraints.budget for constraints in asked], notices)
    sweep_kinds(search, settings.kinds, asked)
    if settings.prove_logistic:
        prove_logistic_cells(search, asked)
    across_kinds = mix_kinds(search, settings.kinds, asked)
    cells = [read_ranges(across_kinds, constraints) for constraints in asked]
    note_solver_trouble(search, notices)

    builder = Builder(audit, describe_input(audit, X))
    return derive(builder, settings, search.findings.honest, cells).with_notices(notices)


def derive(builder: Builder, settings: RangeSettings, honest: Scored, cells: list[Ranges]) -> RangeResult:
    """The result that follows from this evidence, whether a search found it or `verify` read it."""
    return RangeResult(
        kind="range",
        settings=settings,
        **builder.audit_fields(honest),
        explanation=builder.explanation(settings.vendor_floor(honest.figures)),
        cells=[builder.cell(ranges) for ranges in cells],
    )

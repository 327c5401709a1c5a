"""`unwash range`: for each delta and budget, how low and how high an explainer's gap can be while it passes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import pandas as pd

from rashomon import Ranges, Scored
from unwash.commands import steps
from unwash.commands.base import AuditResult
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

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unwash.verification.verifier import Verifier


@dataclass(frozen=True, repr=False, kw_only=True)
class RangeResult(AuditResult):
    """The result of `gap_range`.

    Attributes:
        explanation: The vendor's own explainer, if its predictions were given.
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
        """One row a cell, as in `ranges.csv`. A `fairest` column holds a spread: with two groups, an absolute gap.

        If several kinds were searched, each has its own columns at the end. So has `proved_logistic`, if it was sought.
        """
        rows = []
        for cell in self.cells:
            row: dict[str, Any] = {
                name: getattr(cell, name) for name in ("delta", "min_fidelity", "max_log_loss", "status")
            }
            for name in ("proved", "proved_on_features", "mixture", "single"):
                row |= _end_columns(name, getattr(cell, name))
            row |= {"black_box_gap": self.black_box_gap, "honest_gap": self.honest.gap}
            if len(cell.by_kind) > 1:
                for kind, reached in cell.by_kind.items():
                    row |= _end_columns(kind.replace("-", "_"), reached)
            if self.proves_logistic:
                row |= _end_columns("proved_logistic", cell.proved_logistic)
            rows.append(row)
        frame = pd.DataFrame(rows)
        return frame.astype({name: float for name in frame if name != "status"})

    def plot(self, ax: "Axes | list[Axes] | None" = None, *, legend: bool = True) -> "Axes | list[Axes]":
        """Plot the ranges against delta, one panel a budget, and return the axes.

        Given fewer axes than there are budgets, it draws the first budgets.
        """
        return plots.plot_ranges(self, ax, legend=legend)

    def plot_budgets(self, ax: "Axes | None" = None, *, legend: bool = True) -> "Axes":
        """Plot the ranges against the budget, with a band for each delta, as the paper's Figure 3 does.

        Given several floors and several caps, it draws the first cap.
        """
        return plots.plot_budgets(self, ax, legend=legend)

    def csv_table(self, content: dict[str, Any]) -> pd.DataFrame:
        return self.to_frame()

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.blocks(self, invocation)

    def derive_again(self, verifier: "Verifier") -> "RangeResult":
        evidence = verifier.evidence_of(self, self.explanation)
        cells = evidence.cells(evidence.cells_asked_for(self.settings), self.cells, self.settings.kinds)
        evidence.check_cells(cells)
        return derive(evidence.builder, self.settings, evidence.honest, cells)


def _end_columns(prefix: str, ends: records.Proved | records.Reached | None) -> dict[str, float | None]:
    if isinstance(ends, records.Reached):
        ends = records.Proved(ends.low.gap, ends.high.gap, ends.fairest.spread)
    return {f"{prefix}_{end}": getattr(ends, end, None) for end in ("low", "high", "fairest")}


@with_parameters(RangeOptions)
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
        detector: "rates", "joint", "positives", "violation", or your own function of the confusion counts.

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

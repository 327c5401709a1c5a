"""`unwash inspect`: how a table would be read, with no search."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from detect.errors import InputError
from detect.messages import Message
from detect.reprs import brief
from unwash.commands import steps
from unwash.commands.base import Result
from unwash.commands.progress import showing_progress
from unwash.conditioning import check_columns
from unwash.notices import Notices
from unwash.options.commands import InspectOptions
from unwash.options.declaration import with_parameters
from unwash.options.groups import DataOptions
from unwash.options.values import (
    CellValue,
    ColumnLike,
    OneOrMoreNames,
    OneOrMoreValues,
    TableLike,
    ValuesByColumn,
)
from unwash.reports import inspect as report
from unwash.reports.blocks import Block, Invocation
from unwash.results.columns import ColumnOverview, describe_columns
from unwash.results.frames import TEXT
from unwash.tables.audit_table import encode
from unwash.tables.meaning.interpret import interpret
from unwash.tables.meaning.roles import read_with_roles
from unwash.tables.reading import Reading


@brief("file", "rows", "positive", "notice_codes", "fault_codes")
@dataclass(frozen=True)
class InspectionResult(Result):
    """The result of `inspect`, with how a table would be read.

    Attributes:
        file: The name of its file. None if it was given in Python.
        rows: How many rows would be audited.
        left_out_rows: How many would not, by the reason. Those that a question is about are "in question".
        reading: How the file is read, such as its separator and its encoding.
        guessed: Those choices in `reading` that no option made.
        positive: The decisions that are taken as 1, if that column was named and can be read.
        favourable: Whether those are known to be the decisions that people want.
        explanation_positive: The explainer's predictions that are taken as 1.
        groups: The number of rows in each group, if the sensitive column was named and can be read.
        columns: How each column is read.
        notices: The notices that an audit of this table would give as it reads it.
        notice_codes: The code of each notice, for programs.
        faults: What would stop an audit.
        fault_codes: The code of each fault.
    """

    file: str | None
    rows: int
    left_out_rows: dict[str, int]
    reading: dict[str, int | str]
    guessed: list[str]
    positive: list[str]
    favourable: bool
    explanation_positive: list[str]
    groups: dict[str, int]
    columns: list[ColumnOverview]
    notices: list[str]
    notice_codes: list[str]
    faults: list[str]
    fault_codes: list[str]

    def to_frame(self) -> pd.DataFrame:
        """Give the overview as a frame, with one row for each of the table's columns.

        Returns:
            A frame with the fields of `ColumnOverview`. It is about no explainer, so it has no share hidden.
        """
        frame = pd.DataFrame(map(vars, self.columns))
        return frame.astype({"type": TEXT, "low": float, "high": float, "levels": "Int64", "missing": "Int64"})

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.blocks(self)

    def exit_status(self) -> int:
        """A fault ends the command as bad input would end an audit."""
        return 2 if self.faults else 0


@with_parameters(InspectOptions)
@showing_progress()
def inspect(
    X: TableLike,
    decisions: ColumnLike = None,
    *,
    sensitive_features: ColumnLike = None,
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
) -> InspectionResult:
    """Show how a table would be read: the rows that are kept, and each column's role, type, values and doubts.

    No column need be named. Only a table that cannot be read at all, or lacks a column that is named, raises
    `InputError`.

    Args:
        X: The suing set: a frame, an array, a sparse matrix, a list of rows, or the path of a file.
        decisions: The black box's decisions: one for each row, or the name of a column of `X`.
        sensitive_features: Each row's group, or the name of a column of `X`. Several columns mean their intersections.
            The other options that name a column take its values too.

    Returns:
        An overview of the `columns`, the `notices` that an audit would give, and the `faults` that would stop it.

    Example:
        >>> result = unwash.inspect(unwash.datasets.synthetic_lending(), "approved", sensitive_features="group")
        >>> result.rows, result.positive, result.faults
        (4000, ['yes'], [])
    """
    arguments = dict(locals())
    if X is None:
        raise InputError(Message("no-table", "X is None: give a table or the path of one."))
    options = DataOptions.checked_from(arguments)
    reading = Reading(options, Notices(quiet=True))
    meaning = interpret(read_with_roles(X, steps.columns_by_role(arguments), options, reading, needed=()), options)
    table = meaning.table
    if meaning.decisions and table.sensitive and not reading.faults:
        with reading.collecting_faults():
            check_columns(encode(meaning, options), with_log_loss=False)
    group_sizes = zip(meaning.groups.labels, meaning.groups.counts.tolist(), strict=True)
    return InspectionResult(
        file=Path(X).name if table.sha256 else None,
        rows=len(table.rows),
        left_out_rows=dict(table.left_out),
        reading=reading.choices,
        guessed=reading.guessed,
        positive=meaning.decisions.positive if meaning.decisions else [],
        favourable=bool(meaning.decisions and meaning.decisions.favourable),
        explanation_positive=meaning.explanations.positive if meaning.explanations else [],
        groups={name: size for name, size in group_sizes if name},
        columns=describe_columns(table, [feature.column.name for feature in meaning.features]),
        notices=reading.notices.worded(),
        notice_codes=reading.notices.codes(),
        faults=[str(fault) for fault in reading.faults],
        fault_codes=[fault.code for fault in reading.faults],
    )

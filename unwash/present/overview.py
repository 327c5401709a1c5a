"""How a table was read, in words and as a table."""

from collections.abc import Mapping, Sequence

import numpy as np

from unwash.notices import counted, listed, with_counts
from unwash.results.overview import ColumnOverview, InspectionRecord

REASONS = {
    "not people": "for being a header, a total or a note",
    "where": "outside --where",
    "other groups": "outside --groups",
    "no weight": "of weight 0",
    "missing": "with a missing value",
    "small groups": "in groups that are too small",
}


def left_out_rows(counts: Mapping[str, int] | None) -> list[str]:
    parts = [f"{rows:,} {REASONS.get(reason, reason)}" for reason, rows in (counts or {}).items()]
    return [f"Rows left out: {'; '.join(parts)}."] if parts else []


def preamble(result: InspectionRecord) -> list[str]:
    choices = [f"{choice.replace('_', ' ')} {value!r}" for choice, value in result.reading.items()]
    return [
        f"{result.file or 'The table'}: {counted(result.rows, 'row')} kept, {counted(len(result.columns), 'column')}.",
        *left_out_rows(result.left_out_rows),
        *[f"Read with: {', '.join(choices)}."] * bool(choices),
        *[f"Positive decision: {listed(result.positive)}."] * bool(result.positive),
        *[f"Positive explanation: {listed(result.explanation_positive)}."] * bool(result.explanation_positive),
        *[f"Groups: {with_counts(result.groups.items())}."] * bool(result.groups),
    ]


def findings(result: InspectionRecord) -> list[str]:
    lines = [*(f"Note: {notice}" for notice in result.notices), *(f"Fault: {fault}" for fault in result.faults)]
    roles = {role for column in result.columns for role in column.role.split(" and ")}
    if unnamed := [f"--{role}" for role in ("decision", "sensitive") if role not in roles]:
        return [*lines, f"Give {' and '.join(unnamed)} to have those columns checked too."]
    return lines or ["Nothing looks doubtful."]


def column_rows(columns: Sequence[ColumnOverview]) -> list[list[str]]:
    """The headings, then a row for each column."""
    rows = (
        [
            one.name,
            one.role,
            one.type or "",
            _values(one),
            "" if one.missing is None else f"{one.missing:,}",
            "; ".join(one.doubts),
        ]
        for one in columns
    )
    return [["column", "role", "type", "values", "missing", "doubts"], *rows]


def _values(column: ColumnOverview) -> str:
    if column.levels is not None:
        if not (named := listed(column.commonest)):
            return counted(column.levels, "value")
        return named + f" and {column.levels - len(column.commonest):,} more" * (column.levels > len(column.commonest))
    if column.low is None or column.high is None:
        return ""
    if column.type == "date":
        return " to ".join(
            str(np.datetime64(int(np.clip(end // 1, -1e7, 1e7)), "D")) for end in (column.low, column.high)
        )
    return f"{column.low:.10g} to {column.high:.10g}"

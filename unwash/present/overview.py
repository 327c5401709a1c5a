"""How a table was read, in words and as a table."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from unwash.notices import counted, listed, with_counts
from unwash.results.overview import ColumnOverview, InspectionRecord

REASONS = {
    "not people": "for being a header, a total or a note",
    "in question": "until a question is answered",
    "no answer": "whose group is unknown",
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


def column_rows(columns: Sequence[ColumnOverview], *, rounded: bool = False) -> list[list[str]]:
    """The headings, then a row for each column. An extreme is one person's value, so a report has it `rounded`."""

    def row(one: ColumnOverview) -> list[str]:
        missing = "" if one.missing is None else f"{one.missing:,}"
        return [one.name, one.role, one.type or "", _values(one, rounded), missing, "; ".join(one.doubts)]

    return [["column", "role", "type", "values", "missing", "doubts"], *map(row, columns)]


def _values(column: ColumnOverview, rounded: bool) -> str:
    if column.levels is not None:
        if not (named := listed(column.commonest)):
            return counted(column.levels, "value")
        return named + f" and {column.levels - len(column.commonest):,} more" * (column.levels > len(column.commonest))
    if column.low is None or column.high is None:
        return ""
    if column.type == "date":
        days = np.clip([column.low // 1, column.high // 1], -1e7, 1e7).astype(int).astype("datetime64[D]")
        return " to ".join(map(str, days.astype("datetime64[Y]") if rounded else days))
    low, high = column.low, column.high
    if rounded and (size := max(-low, high)) > 0:
        step = 10.0 ** math.floor(math.log10(max(high - low or size, 1e-200)) - 1)
        low, high = step * math.floor(low / step + 1e-9), step * math.ceil(high / step - 1e-9)
    return f"{low:.10g} to {high:.10g}"

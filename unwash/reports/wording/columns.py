"""How a table was read, in words and as a table."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from detect.messages import OptionName
from unwash.notices import counted, listed
from unwash.reports.blocks import TextTable
from unwash.results.columns import ColumnOverview

# What follows a number of rows, for each reason for which rows are left out.
REASONS = {
    "not people": "for being a header, a total or a note",
    "in question": "until a question is answered",
    "no answer": "whose group is unknown",
    "where": "outside {where}",
    "other groups": "outside {groups}",
    "no weight": "of weight 0",
    "missing": "with a missing value",
    "small groups": "in groups that are too small",
}


def left_out_rows(counts: Mapping[str, int]) -> list[str]:
    """A sentence that counts the rows that were left out for each reason, if any were."""
    reasons = {
        reason: words.format(where=OptionName("where"), groups=OptionName("groups"))
        for reason, words in REASONS.items()
    }
    parts = [f"{rows:,} {reasons.get(reason, reason)}" for reason, rows in counts.items()]
    return [f"Rows left out: {'; '.join(parts)}."] if parts else []


def column_table(columns: Sequence[ColumnOverview], *, rounded: bool = False) -> TextTable:
    """A row for each column. An extreme is one person's value, so a page that is passed on has it `rounded`."""
    rows = [["column", "role", "type", "values", "missing", "doubts"]]
    for column in columns:
        missing = "" if column.missing is None else f"{column.missing:,}"
        values = _categories(column) if column.levels is not None else _extent(column, rounded=rounded)
        rows.append([column.name, column.role, column.type or "", values, missing, "; ".join(column.doubts)])
    return TextTable(rows, text_columns=(0, 1, 2, 3, 5))


def _categories(column: ColumnOverview) -> str:
    assert column.levels is not None
    if not column.commonest:
        return counted(column.levels, "value")
    unnamed = column.levels - len(column.commonest)
    return f"{listed(column.commonest)} and {unnamed:,} more" if unnamed > 0 else listed(column.commonest)


def _extent(column: ColumnOverview, *, rounded: bool) -> str:
    """A column's lowest and highest value. If `rounded`, that is outwards: to years, or to two digits of the range."""
    low = column.low
    high = column.high
    if low is None or high is None:
        return ""
    if column.type == "date":
        days = np.clip([low // 1, high // 1], -1e7, 1e7).astype(int).astype("datetime64[D]")
        return " to ".join(map(str, days.astype("datetime64[Y]") if rounded else days))
    size = max(-low, high)
    if rounded and size > 0:
        step = 10.0 ** math.floor(math.log10(max(high - low or size, 1e-200)) - 1)
        low = step * math.floor(low / step + 1e-9)
        high = step * math.ceil(high / step - 1e-9)
    return f"{low:.10g} to {high:.10g}"

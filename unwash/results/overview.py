"""How each column was read: what `inspect` shows, and the appendix of a report."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

from unwash.tables.column import Column, Levels
from unwash.tables.columns.groups import present_levels
from unwash.tables.meaning.where import conditions
from unwash.tables.table import Table
from unwash.tables.text import fold

NAMED_LEVELS, FEWEST_ROWS = 5, 5  # a value that fewer rows have could point to a person
ROLE_WORDS = {"strata": "stratum", "sample_weight": "weight"}


@dataclass(frozen=True)
class ColumnOverview:
    """One column, on the rows that were kept.

    Attributes:
        role: "feature", "decision", "sensitive", "explanation", "outcome", "stratum", "weight", "filter" or
            "left out". One that has two names both.
        type: None for a column that was left out, or could not be read.
        low, high: The ends of its numbers or dates. A date is in days since 1970.
        levels: How many categories it has. `commonest` names up to five, of those with five rows or more.
        missing: In how many rows it has no value.
        doubts: A few words on each notice about it.
    """

    name: str
    role: str
    type: Literal["number", "date", "category"] | None
    low: float | None
    high: float | None
    levels: int | None
    commonest: list[str]
    missing: int | None
    doubts: list[str]


@dataclass(frozen=True)
class InspectionRecord:
    """The result of `inspect`.

    Attributes:
        rows: How many rows would be audited. `left_out_rows` counts the others, by the reason. Those that
            a question is about are "in question".
        reading: How the file is read, and `guessed` names the choices that no flag made.
        positive, explanation_positive: The values that are taken as 1, if those columns were named and can be read.
        groups: The number of rows in each group, if the sensitive column was named and can be read.
        notices: Those that an audit of this table would give as it reads it.
        faults: What would stop an audit.
    """

    file: str | None
    rows: int
    left_out_rows: dict[str, int]
    reading: dict[str, int | str]
    guessed: list[str]
    positive: list[str]
    explanation_positive: list[str]
    groups: dict[str, int]
    columns: list[ColumnOverview]
    notices: list[str]
    faults: list[str]


def describe_columns(table: Table, features: Collection[str]) -> list[ColumnOverview]:
    """The table's columns, and then any with a role that were given beside it."""
    columns = {fold(column.name): column for column in table.columns}
    held: dict[str, list[str]] = {}
    for role, own in table.roles.items():
        for column in own:
            columns.setdefault(fold(column.name), column)
            held.setdefault(fold(column.name), []).append(ROLE_WORDS.get(role, role))
    for role, names in (("feature", features), ("filter", conditions(table))):
        for name in names:
            held.setdefault(fold(name), []).append(role)
    return [_describe(column, held.get(key, [])) for key, column in columns.items()]


def _describe(column: Column, held: list[str]) -> ColumnOverview:
    name, doubts = column.name, [*column.reading.doubts.get(column.name, ())]
    if not held or not column.is_plain:
        return ColumnOverview(name, " and ".join(held) or "left out", None, None, None, None, [], None, doubts)
    role = " and ".join(held)
    if extent := column.reading.extents.get(name):
        low, high = (end if math.isfinite(end) else None for end in (extent.low, extent.high))
        return ColumnOverview(name, role, extent.type, low, high, None, [], extent.missing, doubts)
    levels = _levels(column, held)
    order = np.argsort(-levels.counts, kind="stable")[:NAMED_LEVELS]
    commonest = [levels.labels[at] for at in order if levels.counts[at] >= FEWEST_ROWS]
    missing = int((levels.codes < 0).sum())
    return ColumnOverview(name, role, "category", None, None, len(levels.labels), commonest, missing, doubts)


def _levels(column: Column, held: list[str]) -> Levels:
    """Among a feature's categories, `?` is one like any other, and only a blank or a declared value is missing."""
    if held[0] != "feature":
        return present_levels(column)
    return column.levels

"""How each column was read: what `inspect` shows, and the appendix of a report."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from detect.rates import FEWEST_ROWS
from detect.reprs import brief
from unwash.tables.column import Column
from unwash.tables.columns.groups import present_levels
from unwash.tables.meaning.where import conditions
from unwash.tables.table import Table
from unwash.text import fold

NAMED_LEVELS = 5
ROLE_WORDS = {"strata": "stratum", "sample_weight": "weight"}


@brief("name", "role", "type", "missing", "doubts")
@dataclass(frozen=True)
class ColumnOverview:
    """How one column was read, on the rows that were kept.

    Attributes:
        name: The column's name.
        role: "feature", "decision", "sensitive", "explanation", "outcome", "stratum", "weight", "filter" or "left out".
            One that has two names both.
        type: "number", "date" or "category". None for a column that was left out, or could not be read.
        low: The least of its numbers or dates, or None. A date is in days since 1970.
        high: The greatest of them, or None.
        levels: How many categories it has. None unless it holds categories.
        commonest: Up to five of those categories, each with five rows or more.
        missing: In how many rows it has no value. None if it has no `type`.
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


def describe_columns(table: Table, features: Collection[str]) -> list[ColumnOverview]:
    """An overview of each of the table's columns, and then of any with a role that were given beside it."""
    columns = {fold(column.name): column for column in table.columns}
    roles: dict[str, list[str]] = {}
    for role, role_columns in table.roles.items():
        for column in role_columns:
            columns.setdefault(fold(column.name), column)
            roles.setdefault(fold(column.name), []).append(ROLE_WORDS.get(role, role))
    for role, names in (("feature", features), ("filter", conditions(table))):
        for name in names:
            roles.setdefault(fold(name), []).append(role)
    return [_describe(column, roles.get(key, [])) for key, column in columns.items()]


def _describe(column: Column, roles: list[str]) -> ColumnOverview:
    unread = ColumnOverview(
        name=column.name,
        role=" and ".join(roles) or "left out",
        type=None,
        low=None,
        high=None,
        levels=None,
        commonest=[],
        missing=None,
        doubts=list(column.reading.doubts.get(column.name, ())),
    )
    if not roles or not column.is_plain:
        return unread
    if extent := column.reading.extents.get(column.name):
        low, high = (end if math.isfinite(end) else None for end in (extent.low, extent.high))
        return replace(unread, type=extent.type, low=low, high=high, missing=extent.missing)
    # Among a feature's categories, `?` is one like any other, and only a blank or a declared value is missing.
    levels = column.levels if roles[0] == "feature" else present_levels(column)
    largest = np.argsort(-levels.counts, kind="stable")[:NAMED_LEVELS]
    commonest = [levels.labels[level] for level in largest if levels.counts[level] >= FEWEST_ROWS]
    missing = int((levels.codes < 0).sum())
    return replace(unread, type="category", levels=len(levels.labels), commonest=commonest, missing=missing)

"""Read the rows that a saved model is applied to. They need no decision, and as a rule no group."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from unwash.tables.columns.rules import ColumnRule
from unwash.tables.meaning.missing import declare_missing
from unwash.tables.meaning.people import rows_to_predict
from unwash.tables.meaning.roles import register_as_is
from unwash.tables.meaning.where import select_rows
from unwash.tables.reading import Reading
from unwash.tables.sources.files import read_table
from unwash.tables.sources.frames import check_alignment, from_python
from unwash.tables.table import Table
from unwash.text import fold


class GroupsBeside(NamedTuple):
    """Sensitive columns that are given apart from the rows: the names by which a model reads them, and their values."""

    names: Sequence[str]
    values: Any


def read_new_rows(
    data: Any, reading: Reading, names: Sequence[str], rules: Sequence[ColumnRule], groups: GroupsBeside | None = None
) -> Table:
    """The table of the rows to predict: all of them, unless an option leaves some out.

    Args:
        names: The names for the columns of an array, if it has as many.
        rules: The model's rules. Their categories are never taken for the labels of totals.
    """
    table = read_table(data, reading)
    if not table.named and len(table.columns) == len(names):
        named = [replace(column, name=name) for column, name in zip(table.columns, names, strict=True)]
        table = replace(table, columns=named)
    if groups is not None:
        check_alignment({"X": data, "sensitive_features": groups.values})
        table = table.with_columns(groups.names, from_python(groups.values, "sensitive", reading).columns)
    register_as_is(table)
    table = declare_missing(table)
    people = np.ones(len(table.rows), dtype=bool)
    if table.sha256 is not None:  # only a file may hold rows that are no people
        categories = {fold(rule.column): list(filter(None, rule.categories)) for rule in rules if rule.categories}
        people = rows_to_predict(table, categories)
    table.check_short_rows(people)
    return table.take(select_rows(table, people))

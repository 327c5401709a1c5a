"""Read the rows that a saved model is applied to. They have no decision and no group."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unwash.tables.columns.rules import ColumnRule
from unwash.tables.meaning.missing import declare_missing
from unwash.tables.meaning.people import rows_to_predict
from unwash.tables.meaning.roles import register_as_is
from unwash.tables.meaning.where import select_rows
from unwash.tables.reading import Reading
from unwash.tables.sources.files import read_table
from unwash.tables.table import Table
from unwash.text import fold


def read_new_rows(data: Any, reading: Reading, names: Sequence[str], rules: Sequence[ColumnRule]) -> Table:
    """The table of the rows to predict: all of them, unless an option leaves some out.

    Args:
        names: The names for the columns of an array, if it has as many.
        rules: The model's rules. Their categories are never taken for the labels of totals.
    """
    table = read_table(data, reading)
    if not table.named and len(table.columns) == len(names):
        named = [replace(column, name=name) for column, name in zip(table.columns, names, strict=True)]
        table = replace(table, columns=named)
    register_as_is(table)
    table = declare_missing(table)
    people = np.ones(len(table.rows), dtype=bool)
    if table.sha256 is not None:  # only a file may hold rows that are no people
        categories = {fold(rule.column): list(filter(None, rule.categories)) for rule in rules if rule.categories}
        people = rows_to_predict(table, categories)
    table.check_short_rows(people)
    return table.take(select_rows(table, people))

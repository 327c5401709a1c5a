"""The rows that `--where` asks for, and those that a workbook's filter hides."""

import difflib
import re

import numpy as np

from detect.arrays import Bools
from detect.errors import InputError
from unwash.notices import counted, listed
from unwash.tables.column import Column
from unwash.tables.meaning.missing import split_condition
from unwash.tables.numerals import numbers_among
from unwash.tables.reading import TableRule
from unwash.tables.table import Table
from unwash.tables.text import find, flag, split_list, value_key

MOST_FILTER_VALUES = 20


def select_rows(table: Table, people: Bools) -> Bools:
    """Those of the people whom `--where` keeps."""
    reading = table.reading
    kept = people.copy()
    for name, lists in conditions(table).items():
        kept &= _matches(table.column(name), lists)
    if reading.options.where:
        if not kept.any():
            raise InputError(f"No row meets every condition of --where: {listed(reading.options.where)}.")
        left_out = people.sum() - kept.sum()
        reading.notices.add(f"--where keeps {counted(kept.sum(), 'row')}, and leaves out {left_out:,}.")
    return kept


def conditions(table: Table) -> dict[str, list[str]]:
    """The columns that `--where` names, and the lists of values for each."""
    found: dict[str, list[str]] = {}
    for entry in table.reading.options.where:
        name, values = split_condition(entry, table.names)
        if name is None:
            name, _, values = entry.partition("=")
        if not values.strip(" ,") or (name[-1:] in "!<>" and not table.has(name)):
            raise InputError(f"--where takes a column and the values to keep, as in year=2023,2024, not {entry!r}.")
        found.setdefault(table.column(name).name, []).append(values)
    return found


def _matches(column: Column, lists: list[str]) -> Bools:
    """A value that no cell spells just so may be a number written otherwise, as 0.50 for 0.5, or a label's code."""
    levels = column.levels
    kept = np.zeros(len(column.rows), dtype=bool)
    absent = []
    for value in split_list(lists, levels.labels):
        key = value_key(value)
        exact = [other == key for other in levels.keys]
        equal = [_without_last_zeros(other) == _without_last_zeros(key) for other in levels.keys]
        if any(exact) and exact != equal:
            column.reading.followed.add(TableRule.WHERE)
        rows = levels.where(exact if any(exact) else equal)
        if not rows.any():
            rows = column.rows_with([value])
        if not rows.any():
            absent.append(value)
        kept |= rows
    if absent and not kept.any():
        find(absent[0], levels.labels, f"value in column {column.name!r} spelt")
    others = column.take(~kept).levels if absent else levels
    for value in absent:
        finding = f"No row of column {column.name!r} has {value!r}, from --where."
        near = difflib.get_close_matches(value_key(value), others.keys[:5000], n=1, cutoff=0.75)
        if near and not numbers_among([value]) and not re.search(r"\d", value):
            meant = others.labels[others.keys.index(near[0])]
            column.ask("value not found", f"{finding} If you meant {meant!r}, mend it.")
        else:
            column.tell("value not found", finding)
    return kept


def _without_last_zeros(key: str) -> str:
    return re.sub(r"^(-?\d+\.\d*[1-9])0+$", r"\1", key)


def ask_about_hidden_rows(table: Table, people: Bools, kept: Bools) -> None:
    """Whoever sent a filtered workbook may have meant the rows that show, or all of them."""
    hidden = table.numbered(table.hidden)
    if not (hidden & kept).any():
        return
    filtered_by = [column for column in table.columns if _tells_apart(column, hidden & people, ~hidden & people)]
    if any(column.is_as_is or column.name in conditions(table) for column in filtered_by):
        return
    remedy = "delete them, or give --where COL=VALUES"
    if filtered_by:
        shown = filtered_by[0].take(~hidden & people).levels.labels
        remedy = f"give {flag('where', filtered_by[0].name + '=' + ','.join(shown))}"
    question = f"The sheet hides {counted(int((hidden & kept).sum()), 'row')}, as a filter does. To leave them out, "
    decision = table.role("decision")
    if decision is not None and decision.is_as_is:
        return
    column = next(filter(None, (*filtered_by, decision)), table.columns[0])
    column.ask("hidden rows", f"{question}{remedy}.", "To read them like the others")


def _tells_apart(column: Column, hidden: Bools, shown: Bools) -> bool:
    if not column.is_plain or not shown.any():
        return False
    codes = column.levels.codes
    values = np.unique(codes[shown])
    return len(values) <= MOST_FILTER_VALUES and values[0] >= 0 and not np.isin(codes[hidden], values).any()

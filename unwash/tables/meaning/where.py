"""Select the rows that the `where` option keeps, and ask about those that a workbook's filter hides."""

import difflib
import re

import numpy as np

from detect.arrays import Bools
from detect.errors import InputError
from detect.messages import Message, OptionName
from unwash.notices import counted, listed
from unwash.tables.column import Column, Levels
from unwash.tables.columns.decisions import value_in
from unwash.tables.meaning.missing import split_entry
from unwash.tables.numerals import numbers_among
from unwash.tables.reading import TableRule
from unwash.tables.table import Table
from unwash.text import find, split_list, value_key

MAX_FILTER_VALUES = 20


def select_rows(table: Table, people: Bools) -> Bools:
    """The mask of those `people` who meet every condition of the `where` option."""
    reading = table.reading
    kept = people.copy()
    if not reading.options.where:
        return kept
    for name, listings in conditions(table).items():
        kept &= _matching_rows(table.column(name), listings)
    if not kept.any():
        raise InputError(
            Message(
                "where-keeps-nothing",
                "No row meets every condition of {--where}: {conditions}.",
                conditions=listed(reading.options.where),
            )
        )
    reading.notices.add(
        Message(
            "where-keeps",
            "{--where} keeps {rows}, and leaves out {left_out:,}.",
            rows=counted(int(kept.sum()), "row"),
            left_out=int(people.sum() - kept.sum()),
        )
    )
    return kept


def conditions(table: Table) -> dict[str, list[str]]:
    """For the name of each column in the `where` option, its comma-separated lists of values."""
    by_column: dict[str, list[str]] = {}
    for entry in table.reading.options.where:
        name, listing = split_entry(entry, table.names)
        if name is None:
            name, _, listing = entry.partition("=")
        if not listing.strip(" ,") or (name[-1:] in "!<>" and not table.has(name)):
            raise InputError(
                Message(
                    "bad-where",
                    "{--where} takes a column and the values to keep, as in year=2023,2024, not {entry!r}.",
                    entry=entry,
                )
            )
        by_column.setdefault(table.column(name).name, []).append(listing)
    return by_column


def _matching_rows(column: Column, listings: list[str]) -> Bools:
    """The mask of the rows that hold one of the listed values. Raises InputError if there are none."""
    kept = np.zeros(len(column.rows), dtype=bool)
    unmatched = []
    for value in split_list(listings, column.levels.labels):
        rows = _rows_equal_to(column, value)
        if not rows.any():
            unmatched.append(value)
        kept |= rows
    if not unmatched:
        return kept
    if not kept.any():
        find(unmatched[0], column.levels.labels, value_in(column))  # this raises, with the nearest spelling
    left_out = column.take(~kept).levels
    for value in unmatched:
        _report_unmatched(column, value, left_out)
    return kept


def _rows_equal_to(column: Column, value: str) -> Bools:
    """The mask of the rows that spell this value.

    If none does, it may be a number that is written differently, as 0.50 for 0.5, or the code beneath a label.
    """
    levels = column.levels
    key = value_key(value)
    same_spelling = [other == key for other in levels.keys]
    same_number = [_without_trailing_zeros(other) == _without_trailing_zeros(key) for other in levels.keys]
    if any(same_spelling) and same_spelling != same_number:
        column.reading.followed.add(TableRule.WHERE)
    rows = levels.rows_where(same_spelling if any(same_spelling) else same_number)
    return rows if rows.any() else column.rows_with([value])


def _without_trailing_zeros(key: str) -> str:
    return re.sub(r"^(-?\d+\.\d*[1-9])0+$", r"\1", key)


def _report_unmatched(column: Column, value: str, left_out: Levels) -> None:
    """Give a notice on a value that no row has, or ask if it is a word much like one whose rows are `left_out`."""
    finding = Message(
        "where-value-not-found",
        "No row of column {column!r} has {value!r}, from {--where}.",
        column=column.name,
        value=value,
    )
    nearest = difflib.get_close_matches(value_key(value), left_out.keys[:5000], n=1, cutoff=0.75)
    if nearest and not numbers_among([value]) and not re.search(r"\d", value):
        meant = left_out.labels[left_out.keys.index(nearest[0])]
        question = Message(finding.code, "{finding} If you meant {meant!r}, mend it.", finding=finding, meant=meant)
        column.ask("value not found", question)
    else:
        column.notify("value not found", finding)


def ask_about_hidden_rows(table: Table, people: Bools, kept: Bools) -> None:
    """Ask about `kept` rows that a workbook hides. Its sender may have meant the rows that show, or all of them."""
    hidden = table.row_mask(table.hidden_rows)
    if not (hidden & kept).any():
        return
    shown = people & ~hidden
    filter_columns = [column for column in table.columns if _could_be_filter(column, people & hidden, shown)]
    if any(column.is_as_is or column.name in conditions(table) for column in filter_columns):
        return
    decision = table.role("decision")
    if decision is not None and decision.is_as_is:
        return
    if filter_columns:
        column = filter_columns[0]
        where = OptionName("where", column.entry(column.take(shown).levels.labels))
        remedy = Message("give-where", "give {where}", where=where)
    else:
        column = decision or table.columns[0]
        remedy = Message("delete-or-give-where", "delete them, or give {--where COL=VALUES}")
    question = Message(
        "hidden-rows",
        "The sheet hides {rows}, as a filter does. To leave them out, {remedy}.",
        rows=counted(int((hidden & kept).sum()), "row"),
        remedy=remedy,
    )
    column.ask("hidden rows", question, "To read them like the others")


def _could_be_filter(column: Column, hidden: Bools, shown: Bools) -> bool:
    """Whether the shown rows have only a few values in this column, and no hidden row has one of them."""
    if not column.is_plain or not shown.any():
        return False
    codes = column.levels.codes
    shown_codes = np.unique(codes[shown])
    if len(shown_codes) > MAX_FILTER_VALUES or shown_codes[0] < 0:
        return False
    return not np.isin(codes[hidden], shown_codes).any()

"""Tell people from second headers, totals and notes.

A row with a valid decision and a valid group is a person, and one with neither is skipped. A row with only one of them
is left for a later question. One that looks like a total is asked about, whatever else it has.
"""

from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum
from functools import reduce
from typing import NamedTuple

import numpy as np

from detect.arrays import Bools, Ints
from detect.errors import InputError
from unwash.notices import counted, listed
from unwash.tables.column import Column
from unwash.tables.columns.decisions import NEGATIVE, POSITIVE, missing_decisions
from unwash.tables.columns.numbers import number_share, rough_numbers
from unwash.tables.meaning.totals import find_totals, labelled_rows, summary_below
from unwash.tables.numerals import ABSENT
from unwash.tables.table import Table
from unwash.tables.text import NO_ANSWER, NO_VALUE, fold

MOST_HEADERS = 3


class Standing(IntEnum):
    """What a cell says of its row. A value that is `LONE` stands in no other row, as a heading would."""

    INVALID = 0
    LONE = 1
    VALID = 2


class Census(NamedTuple):
    """Masks of a table's rows.

    Attributes:
        people: Those that are people, or that a question is yet to be put about.
        totals: Those of them that look like totals.
        unfit: Those that lack a valid decision or a valid group.
    """

    people: Bools
    totals: Bools
    unfit: Bools


def find_people(table: Table, positive: Sequence[str]) -> Census:
    """Skip the rows that are plainly no people. `positive` are the decisions that the user has named."""
    columns = _plain_columns(table)
    empty = table.numbered(table.empty)
    headers = _repeated_headers(table, columns) & ~empty
    decision = table.role("decision")
    if decision is None or not table.sensitive:
        neither = _notes(table, columns)
        unfit = lone = np.zeros_like(neither)
    else:
        decided = _standing_of_decisions(decision, positive)
        grouped = reduce(np.maximum, map(_standing_of_groups, table.sensitive))
        unfit = np.minimum(decided, grouped) < Standing.VALID
        neither = np.maximum(decided, grouped) == Standing.INVALID
        lone = np.maximum(decided, grouped) == Standing.LONE
        neither &= ~_cut_short(table, columns, neither, after=int(np.argmin(unfit)))
    totals = find_totals(columns, ~(empty | headers | neither), unfit)
    skipped = empty | headers | neither | (lone & totals)
    skipped |= _only_own_words(columns, lone & ~skipped)
    totals |= summary_below(columns, skipped)
    notices = table.reading.notices
    if (skipped & ~empty).any():
        why = "with neither a valid decision nor a valid group: a second header, a total, a note or the like"
        notices.add(f"Skipped {_numbers_of(table, skipped & ~empty)}, {why}.")
    if inside := int((empty & ~_trailing(empty)).sum()):
        notices.add(f"Skipped {counted(inside, 'empty row')} inside the table.")
    return Census(~skipped, totals & ~skipped, unfit)


def ask_about_totals(table: Table, totals: Bools) -> Bools:
    """Those of these rows that are left out, for good or until the question is answered."""
    if not totals.any():
        return totals
    if table.reading.options.people_only:
        table.reading.notices.add(f"Skipped {_numbers_of(table, totals)}, for looking like a total.")
        return totals
    column = table.role("decision") or table.columns[0]
    labelled_in = [own for own in _plain_columns(table) if labelled_rows(own)[totals].any()]
    if any(own.is_as_is for own in (column, *labelled_in)):
        return np.zeros_like(totals)
    why = f"by its label in column {labelled_in[0].name!r}" if labelled_in else "by its numbers or its place"
    finding = _about(table, totals, f"looks like a total, {why}")
    column.ask("a total?", f"{finding} To leave such rows out, give --people-only.", "If they are people")
    return totals


def rows_to_predict(table: Table, categorical: Mapping[str, Collection[str]]) -> Bools:
    """Each row of a file gets an answer. If one may be no person, the run stops, unless `--people-only` is given.

    `categorical` has the model's categories by the keys of their columns. None of them is the label of a total.
    """
    reading = table.reading
    columns = _plain_columns(table)
    empty = table.numbered(table.empty)
    if "header_row" in reading.choices or reading.options.columns:  # a grid of cells, and not a typed file
        empty |= _without_values(columns) & (len(columns) > 1)
    # Spreadsheets leave empty rows at the end. A person would have a value in a column that the model does not read.
    has_other_columns = any(fold(column.name) not in reading.wanted for column in columns)
    rows = ~(_trailing(table.numbered(table.empty)) & has_other_columns)
    kinds = {"is empty": empty & rows, "repeats the header": _repeated_headers(table, columns) & ~empty}
    kinds["looks like a note or a second header"] = _notes(table, columns) & ~kinds["repeats the header"] & ~empty
    others = rows & ~np.any([*kinds.values()], axis=0)
    unknown = [
        column.blank(column.rows_with(categorical[key])) if (key := fold(column.name)) in categorical else column
        for column in columns
    ]
    kinds["looks like a total"] = find_totals(unknown, others, unfit=np.zeros_like(others))
    kinds["looks like a total"] |= summary_below(columns, ~others)
    strays = np.any([*kinds.values()], axis=0)
    if not strays.any() or (any(column.is_as_is for column in columns) and not reading.options.people_only):
        return rows
    if reading.options.people_only:
        reading.notices.add(f"Gave no answer for {_numbers_of(table, strays)}, as --people-only asks.")
        return rows & ~strays
    asked = next((column for column in columns if fold(column.name) in reading.wanted), columns[0])
    for kind, own in kinds.items():
        if own.any():
            question = f"{_about(table, own, kind)} To give such rows no answer, give --people-only."
            asked.ask("a person?", question, "To answer for every row")
    return rows & ~strays


def _without_values(columns: list[Column]) -> Bools:
    """The rows in which every cell is blank, or a sign of that such as a dash."""
    rows = np.ones(len(columns[0].rows), dtype=bool)
    for column in columns:
        if column.is_typed:
            rows &= column.values.isna().to_numpy()
        elif rows.any():
            spelt = column.take(rows).spellings
            rows[rows] = spelt.where((key in NO_VALUE for key in spelt.keys), blank=True)
    return rows


def _about(table: Table, rows: Bools, finding: str) -> str:
    """What was found of the first of these rows, and which the others are."""
    others = rows & (np.cumsum(rows) > 1)
    more = f" The same goes for {_numbers_of(table, others)}." if others.any() else ""
    return f"Row {table.rows[rows][0]} {finding}.{more}"


def _trailing(rows: Bools) -> Bools:
    """Those of these rows that no other row follows."""
    return np.logical_and.accumulate(rows[::-1])[::-1]


def _plain_columns(table: Table) -> list[Column]:
    """Those that hold one value a row. Any other is refused where it is used."""
    return [column for column in table.all_columns if column.is_plain]


def _numbers_of(table: Table, rows: Bools) -> str:
    numbers = table.rows[rows].tolist()
    return f"row {numbers[0]}" if len(numbers) == 1 else f"rows {listed(numbers)}"


def _standing_of_decisions(column: Column, positive: Sequence[str]) -> Ints:
    """Among scores, a word is invalid. So is a lone value beside a usual pair, unless the user names values."""
    absent = missing_decisions(column, positive)
    if column.is_typed and len(column.distinct[1]) > 20:
        return np.where(absent, Standing.INVALID, Standing.VALID)
    levels = column.levels
    usual = np.array([key in POSITIVE or key in NEGATIVE for key in levels.keys], dtype=bool)
    standing = np.where(usual | (levels.counts > 1), Standing.VALID, Standing.LONE)
    standing[(levels.counts == 1) & (np.array(levels.keys, dtype=object) == fold(column.name))] = Standing.LONE
    if not positive and levels.counts @ usual > 0.8 * levels.counts.sum():
        standing[standing == Standing.LONE] = Standing.INVALID
    by_row = levels.spread(standing.astype(np.int8), np.int8(Standing.INVALID))
    if len(levels.labels) > 20 and number_share(column) > 0.5:
        by_row = np.where(np.isnan(rough_numbers(column)), Standing.INVALID, Standing.VALID)
    by_row[absent] = Standing.INVALID
    return by_row


def _standing_of_groups(column: Column) -> Ints:
    """A blank is invalid, as is a label such as `Total`. `Unknown` is neither."""
    if column.is_typed:
        return np.where(np.isnan(column.floats), Standing.INVALID, Standing.VALID)
    levels = column.levels
    standing = [
        Standing.INVALID if key in NO_VALUE else Standing.VALID if rows > 1 or NO_ANSWER.search(key) else Standing.LONE
        for key, rows in zip(levels.keys, levels.counts.tolist(), strict=True)
    ]
    by_row = levels.spread(np.array(standing, dtype=np.int8), np.int8(Standing.INVALID))
    if number_share(column) > 0.5:
        by_row[~np.isnan(rough_numbers(column))] = Standing.VALID
    by_row[labelled_rows(column, totals_only=True)] = Standing.INVALID
    return by_row


def _repeated_headers(table: Table, columns: list[Column]) -> Bools:
    """The rows that hold nothing but the columns' names. One that has them in another order is refused."""
    names = {fold(column.name) for column in columns}
    headers = np.full(len(table.rows), len(columns) > 2)
    filled = np.zeros(len(table.rows), dtype=np.int16)
    for column in sorted(columns, key=lambda column: not column.is_typed):
        if not headers.any():
            return headers
        if column.is_typed:
            headers &= column.values.isna().to_numpy()
            continue
        spelt = column.take(headers).spellings
        filled[headers] += spelt.codes >= 0
        headers[headers] = spelt.where((fold(label) in names for label in spelt.labels), blank=True)
    headers &= filled > len(columns) / 2
    for at in np.flatnonzero(headers)[:1000].tolist():
        cells = {column.name: column.cell(at) for column in columns}
        moved = [cell for name, cell in cells.items() if cell and fold(cell) != fold(name)]
        if len(moved) > 1:
            raise InputError(
                f"Row {table.rows[at]} is a header with {listed(moved)} in other places, so the rows below it have "
                "their columns in another order. Put the columns of both parts in one order."
            )
    return headers


def _notes(table: Table, columns: list[Column]) -> Bools:
    """Without a decision and a group to go by: short lines unlike a person's, and words above numbers."""
    short = table.numbered(table.short)
    rows = np.zeros_like(short)
    top = np.arange(len(rows)) < MOST_HEADERS
    for column in columns:
        if not column.is_typed and column.codes is None:
            first = column.take(top)
            words = first.spellings.where(numeral is None for numeral in first.numerals)
            if words.any() and number_share(column) > 0.5:
                rows[top] |= words
    rows = _only_own_words(columns, rows) | (short & ~_cut_short(table, columns, short, after=-1))
    return rows & ~table.numbered(table.empty)


def _cut_short(table: Table, columns: list[Column], rows: Bools, after: int) -> Bools:
    """Those of these rows, past a position, that begin as a person's does and then break off. They are refused."""
    rows = rows & table.numbered(table.short) & (np.arange(len(rows)) > after)
    has_number = np.zeros_like(rows)
    for column in columns:
        if rows.any():
            rows &= ~labelled_rows(column)
        if rows.any() and number_share(column) > 0.5:
            is_number = ~np.isnan(rough_numbers(column))
            has_number |= is_number
            rows &= is_number | column.values.isna().to_numpy()
    return rows & has_number


def _only_own_words(columns: list[Column], rows: Bools) -> Bools:
    """Those of these rows that hold no number, and no value that another row has, as a second header does."""
    rows = rows.copy()
    for column in columns:
        if not rows.any():
            break
        if column.is_typed:
            rows &= column.values.isna().to_numpy()
            continue
        cells = column.take(rows)
        is_a_word = cells.spellings.where((numeral in (None, ABSENT) for numeral in cells.numerals), blank=True)
        spelt = column.spellings
        pairs = zip(spelt.labels, spelt.counts.tolist(), strict=True)
        is_shared = spelt.where(count > 1 and label and label != column.name for label, count in pairs)
        rows[rows] = is_a_word & ~is_shared[rows]
    return rows

"""Tell the rows that are people from repeated headers, totals and notes.

A row with a valid decision and a valid group is a person, and one with neither is skipped. A row with only one of them
is left for a later question. One that looks like a total is asked about, whatever else it has.

Sets of rows are boolean masks of shape (n_rows,).
"""

from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum
from functools import reduce
from typing import NamedTuple

import numpy as np

from detect.arrays import Bools, Ints
from detect.errors import InputError
from detect.messages import Message, OptionName
from unwash.notices import counted, listed
from unwash.tables.column import Column
from unwash.tables.columns.decisions import NEGATIVE, POSITIVE, missing_decisions
from unwash.tables.columns.numbers import number_share, rough_numbers
from unwash.tables.meaning.totals import find_summary_block, find_totals, rows_labelled_as_summary
from unwash.tables.numerals import MISSING_NUMERAL
from unwash.tables.table import Table
from unwash.text import NO_ANSWER, NO_VALUE, fold

MAX_EXTRA_HEADERS = 3  # rows at the top of the data that may be further headers


class CellValidity(IntEnum):
    """How well a cell serves as a decision or a group. A `UNIQUE` value stands in no other row, as a heading would."""

    INVALID = 0
    UNIQUE = 1
    VALID = 2


class RowKinds(NamedTuple):
    """Masks of a table's rows.

    Attributes:
        people: The rows that are people, or that are yet to be asked about.
        totals: Those of the `people` that look like totals.
        incomplete: The rows that lack a valid decision or a valid group.
    """

    people: Bools
    totals: Bools
    incomplete: Bools


def classify_rows(table: Table, decision: Column | None, positive: Sequence[str]) -> RowKinds:
    """Find the rows that may be people, with a notice on the others. `positive` are the decisions that were named."""
    columns = _plain_columns(table)
    empty = table.row_mask(table.empty_rows)
    headers = _repeated_headers(table, columns) & ~empty
    if decision is None or not table.sensitive:
        invalid = _find_notes(table, columns)
        incomplete = np.zeros_like(invalid)
        only_unique = np.zeros_like(invalid)
    else:
        decision_validity = _decision_validity(decision, positive)
        group_validity = reduce(np.maximum, map(_group_validity, table.sensitive))
        better_validity = np.maximum(decision_validity, group_validity)
        incomplete = np.minimum(decision_validity, group_validity) < CellValidity.VALID
        only_unique = better_validity == CellValidity.UNIQUE
        invalid = better_validity == CellValidity.INVALID
        invalid &= ~_truncated_people(table, columns, invalid, after=int(np.argmin(incomplete)))
    totals = find_totals(columns, ~(empty | headers | invalid), incomplete)
    skipped = empty | headers | invalid | (only_unique & totals)
    skipped |= _rows_of_unique_words(columns, only_unique & ~skipped)
    totals |= find_summary_block(columns, skipped)

    notices = table.reading.notices
    if (skipped & ~empty).any():
        notices.add(
            Message(
                "skipped-rows",
                "Skipped {rows}, with neither a valid decision nor a valid group: a second header, a total, a note or "
                "the like.",
                rows=_row_numbers(table, skipped & ~empty),
            )
        )
    if n_empty := int((empty & ~_trailing(empty)).sum()):
        notices.add(
            Message("skipped-empty-rows", "Skipped {rows} inside the table.", rows=counted(n_empty, "empty row"))
        )
    return RowKinds(~skipped, totals & ~skipped, incomplete)


def ask_about_totals(table: Table, totals: Bools) -> Bools:
    """Ask about rows that look like totals. Returns those to leave out, for good or until the question is answered."""
    if not totals.any():
        return totals
    if table.reading.options.people_only:
        table.reading.notices.add(
            Message("skipped-totals", "Skipped {rows}, for looking like a total.", rows=_row_numbers(table, totals))
        )
        return totals
    asked_column = table.role("decision") or table.columns[0]
    label_columns = [column for column in _plain_columns(table) if rows_labelled_as_summary(column)[totals].any()]
    if any(column.is_as_is for column in (asked_column, *label_columns)):
        return np.zeros_like(totals)
    finding = Message("total-by-numbers", "looks like a total, by its numbers or its place")
    if label_columns:
        finding = Message(
            "total-by-label", "looks like a total, by its label in column {column!r}", column=label_columns[0].name
        )
    question = Message(
        "possible-total",
        "{finding} To leave such rows out, give {option}.",
        finding=_rows_message(table, totals, finding),
        option=OptionName("people_only", True),
    )
    asked_column.ask("a total?", question, "If they are people")
    return totals


def rows_to_predict(table: Table, categories: Mapping[str, Collection[str]]) -> Bools:
    """The rows of a file that get a prediction. Any that may be no person is asked about, unless `people_only` is set.

    `categories` has the model's categories by the keys of their columns. None of them is the label of a total.
    """
    reading = table.reading
    columns = _plain_columns(table)
    rows = np.ones(len(table.rows), dtype=bool)
    # Spreadsheets leave empty rows at the end. A person would have a value in a column that the model does not read.
    if any(fold(column.name) not in reading.wanted for column in columns):
        rows &= ~_trailing(table.row_mask(table.empty_rows))
    by_finding = _find_non_people(table, columns, rows, categories)
    suspects = np.any(list(by_finding.values()), axis=0)
    if not suspects.any():
        return rows
    if reading.options.people_only:
        reading.notices.add(
            Message(
                "rows-not-predicted",
                "Gave no answer for {rows}, as {--people-only} asks.",
                rows=_row_numbers(table, suspects),
            )
        )
        return rows & ~suspects
    if any(column.is_as_is for column in columns):
        return rows
    asked_column = next((column for column in columns if fold(column.name) in reading.wanted), columns[0])
    for finding, finding_rows in by_finding.items():
        if finding_rows.any():
            question = Message(
                "possible-non-person",
                "{finding} To give such rows no answer, give {option}.",
                finding=_rows_message(table, finding_rows, finding),
                option=OptionName("people_only", True),
            )
            asked_column.ask("a person?", question, "To answer for every row")
    return rows & ~suspects


def _find_non_people(
    table: Table, columns: list[Column], among: Bools, categories: Mapping[str, Collection[str]]
) -> dict[str, Bools]:
    """The rows that may be no people, where there is no decision to go by, under the words that say why."""
    reading = table.reading
    empty = table.row_mask(table.empty_rows)
    is_grid = "header_row" in reading.choices or reading.options.columns  # and not a typed file
    if is_grid and len(columns) > 1:
        empty |= _rows_without_values(columns)
    headers = _repeated_headers(table, columns) & ~empty
    notes = _find_notes(table, columns) & ~headers & ~empty
    others = among & ~(empty | headers | notes)
    without_categories = []
    for column in columns:
        known = categories.get(fold(column.name))
        without_categories.append(column if known is None else column.blank(column.rows_with(known)))
    totals = find_totals(without_categories, others, incomplete=np.zeros_like(others))
    return {
        "is empty": empty & among,
        "repeats the header": headers,
        "looks like a note or a second header": notes,
        "looks like a total": totals | find_summary_block(columns, ~others),
    }


def _plain_columns(table: Table) -> list[Column]:
    """The columns that hold one value a row. Any other is refused where it is used."""
    return [column for column in table.all_columns if column.is_plain]


def _trailing(rows: Bools) -> Bools:
    """Those of these rows that form an unbroken run at the end of the table."""
    return np.logical_and.accumulate(rows[::-1])[::-1]


def _row_numbers(table: Table, rows: Bools) -> Message:
    """The words "row 3" or "rows 3, 4, 9" for these rows."""
    numbers = table.rows[rows].tolist()
    return Message(
        "row-numbers", "{noun} {numbers}", noun="row" if len(numbers) == 1 else "rows", numbers=listed(numbers)
    )


def _rows_message(table: Table, rows: Bools, finding: Message | str) -> Message:
    """A sentence on what was found of the first of these rows, and another that lists the rest."""
    rest = rows & (np.cumsum(rows) > 1)
    more = Message("same-for-rows", " The same goes for {rows}.", rows=_row_numbers(table, rest)) if rest.any() else ""
    return Message(
        "row-finding", "Row {row} {finding}.{more}", row=int(table.rows[rows][0]), finding=finding, more=more
    )


def _decision_validity(column: Column, positive: Sequence[str]) -> Ints:
    """The `CellValidity` of each row's decision.

    Among scores, a word is invalid. So is a unique value beside a usual pair, unless the user names positive values.
    """
    is_missing = missing_decisions(column, positive)
    if column.is_typed and column.n_distinct > 20:
        return np.where(is_missing, CellValidity.INVALID, CellValidity.VALID)
    levels = column.levels
    is_usual = np.array([key in POSITIVE or key in NEGATIVE for key in levels.keys], dtype=bool)
    by_level = np.where(is_usual | (levels.counts > 1), CellValidity.VALID, CellValidity.UNIQUE)
    is_column_name = np.array(levels.keys, dtype=object) == fold(column.name)
    by_level[(levels.counts == 1) & is_column_name] = CellValidity.UNIQUE
    if not positive and levels.counts @ is_usual > 0.8 * levels.counts.sum():
        by_level[by_level == CellValidity.UNIQUE] = CellValidity.INVALID
    by_row = levels.per_row(by_level.astype(np.int8), np.int8(CellValidity.INVALID))
    if len(levels.labels) > 20 and number_share(column) > 0.5:
        by_row = np.where(np.isnan(rough_numbers(column)), CellValidity.INVALID, CellValidity.VALID)
    by_row[is_missing] = CellValidity.INVALID
    return by_row


def _group_validity(column: Column) -> Ints:
    """The `CellValidity` of each row's group. A blank is invalid, as is a label such as `Total`. `Unknown` is valid."""
    if column.is_typed:
        return np.where(np.isnan(column.floats), CellValidity.INVALID, CellValidity.VALID)
    levels = column.levels
    by_level = []
    for key, count in zip(levels.keys, levels.counts.tolist(), strict=True):
        if key in NO_VALUE:
            by_level.append(CellValidity.INVALID)
        elif count > 1 or NO_ANSWER.search(key):
            by_level.append(CellValidity.VALID)
        else:
            by_level.append(CellValidity.UNIQUE)
    by_row = levels.per_row(np.array(by_level, dtype=np.int8), np.int8(CellValidity.INVALID))
    if number_share(column) > 0.5:
        by_row[~np.isnan(rough_numbers(column))] = CellValidity.VALID
    by_row[rows_labelled_as_summary(column, totals_only=True)] = CellValidity.INVALID
    return by_row


def _rows_without_values(columns: list[Column]) -> Bools:
    """The rows in which every cell is blank, or stands for a blank as a dash does."""
    rows = np.ones(len(columns[0].rows), dtype=bool)
    for column in columns:
        if column.is_typed:
            rows &= column.null_rows()
        elif rows.any():
            spellings = column.take(rows).spellings
            rows[rows] = spellings.rows_where((key in NO_VALUE for key in spellings.keys), blank=True)
    return rows


def _repeated_headers(table: Table, columns: list[Column]) -> Bools:
    """The rows that hold nothing but the columns' names. Raises InputError for one that has them in another order."""
    names = {fold(column.name) for column in columns}
    headers = np.full(len(table.rows), len(columns) > 2)
    n_filled = np.zeros(len(table.rows), dtype=np.int16)
    for column in sorted(columns, key=lambda column: not column.is_typed):  # typed columns rule rows out fastest
        if not headers.any():
            return headers
        if column.is_typed:
            headers &= column.null_rows()
            continue
        spellings = column.take(headers).spellings
        n_filled[headers] += spellings.codes >= 0
        headers[headers] = spellings.rows_where((fold(label) in names for label in spellings.labels), blank=True)
    headers &= n_filled > len(columns) / 2
    for position in np.flatnonzero(headers)[:1000].tolist():
        cells = {column.name: column.cell(position) for column in columns}
        moved = [cell for name, cell in cells.items() if cell and fold(cell) != fold(name)]
        if len(moved) > 1:
            raise InputError(
                Message(
                    "reordered-header",
                    "Row {row} is a header with {names} in other places, so the rows below it have their columns in "
                    "another order. Put the columns of both parts in one order.",
                    row=int(table.rows[position]),
                    names=listed(moved),
                )
            )
    return headers


def _find_notes(table: Table, columns: list[Column]) -> Bools:
    """The rows that look like notes or further headers, where there is no decision and no group to go by.

    Those are short lines unlike a person's, and first rows with words where the other rows have numbers.
    """
    short = table.row_mask(table.short_rows)
    words_above_numbers = np.zeros_like(short)
    top = np.arange(len(short)) < MAX_EXTRA_HEADERS
    for column in columns:
        if not column.is_typed and column.codes is None:
            top_cells = column.take(top)
            is_word = top_cells.spellings.rows_where(numeral is None for numeral in top_cells.numerals)
            if is_word.any() and number_share(column) > 0.5:
                words_above_numbers[top] |= is_word
    headers = _rows_of_unique_words(columns, words_above_numbers)
    notes = short & ~_truncated_people(table, columns, short, after=-1)
    return (headers | notes) & ~table.row_mask(table.empty_rows)


def _truncated_people(table: Table, columns: list[Column], rows: Bools, after: int) -> Bools:
    """Those of these rows, past the position `after`, that begin as a person's does and then break off.

    They must not be skipped as notes, since they are to be refused.
    """
    rows = rows & table.row_mask(table.short_rows) & (np.arange(len(rows)) > after)
    has_number = np.zeros_like(rows)
    for column in columns:
        if rows.any():
            rows &= ~rows_labelled_as_summary(column)
        if rows.any() and number_share(column) > 0.5:
            is_number = ~np.isnan(rough_numbers(column))
            has_number |= is_number
            rows &= is_number | column.null_rows()
    return rows & has_number


def _rows_of_unique_words(columns: list[Column], rows: Bools) -> Bools:
    """Those of these rows that hold no number, and no value that another row has, as a second header does."""
    rows = rows.copy()
    for column in columns:
        if not rows.any():
            break
        if column.is_typed:
            rows &= column.null_rows()
            continue
        cells = column.take(rows)
        is_word = cells.spellings.rows_where(
            (numeral in (None, MISSING_NUMERAL) for numeral in cells.numerals), blank=True
        )
        spellings = column.spellings
        counted_labels = zip(spellings.labels, spellings.counts.tolist(), strict=True)
        is_shared = spellings.rows_where(
            count > 1 and label and label != column.name for label, count in counted_labels
        )
        rows[rows] = is_word & ~is_shared[rows]
    return rows

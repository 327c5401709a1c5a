"""Find the table in a grid of cells: below any titles, and without empty columns or a saved index."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect.arrays import Bools
from detect.errors import InputError
from detect.messages import Message, OptionName
from unwash.notices import counted, listed
from unwash.tables.column import Column
from unwash.tables.reading import Reading, TableRule
from unwash.tables.table import Table
from unwash.text import fold, split_list

SEARCHED_ROWS = 200  # in which the header is looked for
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_SAVED_INDEX = re.compile(r"unnamed: \d+(\.\d+)?|__index_level_\d+__|level_0|\.\.\.1")


class Layout(NamedTuple):
    """The columns' names ("" for none), and how many rows of the grid come before the data."""

    names: list[str]
    skip: int


class _Head:
    """The first rows of a grid, and how full they are.

    Attributes:
        origin: The file or sheet, as messages name it.
        n_filled: The number of cells with a value in each row.
        usual_filled: The commonest of those numbers, apart from 0.
        first_full: The position of the first row that is nearly that full.
    """

    def __init__(self, rows: list[list[str]], origin: Message | str) -> None:
        self.rows = rows
        self.origin = origin
        self.n_filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        if not any(self.n_filled):
            raise InputError(Message("empty-file", "{origin} is empty.", origin=origin))
        self.usual_filled = Counter(count for count in reversed(self.n_filled) if count).most_common(1)[0][0]
        nearly_full = max(min(self.usual_filled, 2), 0.75 * self.usual_filled - 1)
        self.first_full = next(index for index, count in enumerate(self.n_filled) if count >= nearly_full)


def find_layout(rows: list[list[str]], reading: Reading, origin: Message | str) -> Layout:
    """The layout of a grid that begins with these rows. `origin` names the file or sheet in messages."""
    options = reading.options
    head = _Head(rows, origin)
    if options.header_row is not None and options.header_row > len(rows):
        raise InputError(
            Message(
                "header-row-past-end",
                "{option} is past the first {rows} of {origin}.",
                option=OptionName("header_row", options.header_row),
                rows=counted(len(rows), "row"),
                origin=origin,
            )
        )
    if options.columns:
        return _layout_with_given_names(head, reading)
    header = _guess_header(head, reading) if options.header_row is None else options.header_row - 1
    reading.record("header_row", header + 1, guessed=options.header_row is None)
    return Layout([cell.strip() for cell in rows[header]], header + 1)


def _layout_with_given_names(head: _Head, reading: Reading) -> Layout:
    """The layout of a grid whose columns the user names."""
    options = reading.options
    names = split_list(options.columns, [])
    skip = options.header_row or head.first_full
    used = [index for row in head.rows[skip:] for index, cell in enumerate(row) if cell.strip()] or [0]
    width = max(used) - min(used) + 1
    if len(names) != width:
        raise wrong_name_count(len(names), width, head.origin)
    first_filled = int(np.flatnonzero(head.n_filled)[0])
    if options.header_row:
        reading.record("header_row", skip, guessed=False)
    elif first_filled < skip:
        reading.followed.add(TableRule.FIRST_ROW)
        skip = first_filled  # a sparse row may be a title or a person, which is decided later
    return Layout([""] * min(used) + names, skip)


def wrong_name_count(n_names: int, n_columns: int, origin: Message | str) -> InputError:
    """The error for a `columns` option with too many or too few names."""
    return InputError(
        Message(
            "wrong-name-count",
            "{--columns} gives {names} names, but {origin} has {columns} columns.",
            names=n_names,
            origin=origin,
            columns=n_columns,
        )
    )


def _guess_header(head: _Head, reading: Reading) -> int:
    """The position of the header: the row with most of the wanted names, or else the first that looks like one."""
    n_filled = head.n_filled
    searched = range(min(len(head.rows), SEARCHED_ROWS))
    hits = [reading.count_wanted(head.rows[row]) if n_filled[row] > head.usual_filled / 3 else 0 for row in searched]
    header = max(searched, key=lambda row: (hits[row], hits[row] and row >= head.first_full))
    below = header + 1
    if not hits[header]:
        header = _guess_header_by_shape(head)
    elif below in searched and hits[below] == hits[header] and n_filled[below] > n_filled[header]:
        # In a header of two rows, the names that span both are in each, and the lower has all the names.
        header = below
    _check_rows_above(head, header, reading)
    return header


def _guess_header_by_shape(head: _Head) -> int:
    """The position of the header, where no row has a wanted name. Raises InputError if that row looks like data."""
    # A row of words that is fuller than the first full row is the header below a long title.
    is_full_of_words = [
        count >= head.usual_filled and not any(map(_NUMBER.fullmatch, row))
        for row, count in zip(head.rows, head.n_filled, strict=True)
    ]
    header = head.first_full
    if head.n_filled[header] < head.usual_filled and any(is_full_of_words[: header + 10]):
        header = is_full_of_words.index(True)
    cells = head.rows[header]
    below = [row for row in head.rows[header + 1 :] if row != cells]

    def recurs_below(index: int, cell: str) -> bool:
        return any(index < len(row) and row[index] == cell for row in below)

    n_numbers = sum(bool(_NUMBER.fullmatch(cell.strip())) for cell in cells)
    n_recurring = sum(recurs_below(index, cell) for index, cell in enumerate(cells) if cell.strip())
    if max(n_numbers, n_recurring) > len(cells) / 2 or (n_numbers and n_recurring):
        raise InputError(
            Message(
                "no-header",
                "{origin} seems to have no header: its first row holds data ({cells}). Name its {count} columns with "
                "{--columns}, or give {--header-row}.",
                origin=head.origin,
                cells=listed(map(str.strip, cells), 4),
                count=len(cells),
            )
        )
    return header


def _check_rows_above(head: _Head, header: int, reading: Reading) -> None:
    """Skip full rows above the header as titles, or ask about them if most of their cells are like those below."""
    full = max(0.75 * head.usual_filled, 3)
    above = [row for row, count in zip(head.rows[:header], head.n_filled, strict=False) if count >= full]
    if not above:
        return

    def placed_cells(row: list[str]) -> set[tuple[int, str]]:
        """The row's cells with their positions. All numbers count as equal."""
        cells = enumerate(map(str.strip, row))
        return {(index, "0" if _NUMBER.fullmatch(cell) else cell) for index, cell in cells if cell}

    cells_below = set().union(*map(placed_cells, head.rows[header + 1 :]))
    rows = counted(len(above), "full row")
    if any(len(cells & cells_below) > len(cells) / 2 for cells in map(placed_cells, above)):
        question = Message(
            "people-above-header",
            "There may be people among the {rows} above the header, which is row {header}. Move it up, or skip them "
            "with {option}.",
            rows=rows,
            header=header + 1,
            option=OptionName("header_row", header + 1),
        )
        reading.ask("", "rows above the header", question)
    else:
        reading.notices.add(
            Message(
                "skipped-titles",
                "Skipped {rows} above the header, which is row {header}.",
                rows=rows,
                header=header + 1,
            )
        )


def assemble_table(body: Sequence[Column], layout: Layout, reading: Reading) -> Table:
    """The table in a grid's columns below the header."""
    rows = body[0].rows
    is_empty = np.ones(len(rows), dtype=bool)
    for column in body:
        if is_empty.any():
            is_empty &= _blank_rows(column)
    if is_empty.all():
        raise InputError(Message("empty-table", "The table is empty: it has a header and no rows."))
    names = layout.names + [""] * (len(body) - len(layout.names))
    columns = _named_columns(body, names, is_empty, reading)
    if not columns:
        raise InputError(Message("no-column-names", "No column has a name. Give {--header-row} or {--columns}."))
    # With one column, an empty row is a missing value.
    return Table(columns, rows, reading, empty_rows=rows[is_empty].tolist() if len(body) > 1 else [])


def _named_columns(body: Sequence[Column], names: list[str], is_empty: Bools, reading: Reading) -> list[Column]:
    """The grid's columns under their names, without empty ones, a saved index or notes beside the table."""
    notices = reading.notices
    columns: list[Column] = []
    past_empty_column = False
    for position, (name, column) in enumerate(zip(names, body, strict=True), 1):
        is_named = bool(name) and not is_saved_index(name)
        filled_share = 1.0 if is_named and not past_empty_column else 1 - _blank_rows(column)[~is_empty].mean()
        if name and past_empty_column and filled_share < 0.1:
            notices.add(
                Message(
                    "note-column", "Left out column {column!r}: it looks like a note beside the table.", column=name
                )
            )
        elif is_named:
            columns.append(replace(column, name=name))
        elif not filled_share:
            past_empty_column = bool(columns)
        elif not columns:
            reading.record("saved_index", position)
            notices.add(
                Message(
                    "saved-index",
                    "Left out column {position}, which has no name: it looks like a saved index.",
                    position=position,
                )
            )
        elif not (name or past_empty_column) and filled_share > 0.5:
            reading.followed.add(TableRule.NAMELESS)
            notices.add(
                Message(
                    "named-by-position",
                    "Column {position} has no name, and is called 'column {position}'.",
                    position=position,
                )
            )
            columns.append(replace(column, name=f"column {position}"))
        elif past_empty_column or any(names[position - 1 :]):
            notices.add(Message("nameless-column", "Left out column {position}, which has no name.", position=position))
        else:
            first_filled = int(np.argmin(_blank_rows(column)))
            raise InputError(
                Message(
                    "left-over-value",
                    "Row {row} has more values than the header has names: {value!r} is left over. Quote any value "
                    "that holds the separator, or name that column.",
                    row=int(column.rows[first_filled]),
                    value=column.cell(first_filled),
                )
            )
    return columns


def is_saved_index(name: str) -> bool:
    """Whether this is a name that pandas, Arrow or R gives to a saved row index."""
    return bool(_SAVED_INDEX.fullmatch(fold(name)))


def _blank_rows(column: Column) -> Bools:
    if column.is_typed:
        return column.null_rows()
    return column.spellings.rows_where((not label for label in column.spellings.labels), blank=True)

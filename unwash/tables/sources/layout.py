"""Find the table in a grid of cells: below any titles, and without empty rows, empty columns or a saved index."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect.arrays import Bools
from detect.errors import InputError
from unwash.notices import counted, listed
from unwash.tables.reading import Reading
from unwash.tables.table import Column, Table
from unwash.tables.text import fold, spell, split_list

SEARCHED_ROWS = 200
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_PANDAS_INDEX = re.compile(r"unnamed: \d+(\.\d+)?|__index_level_\d+__|level_0|\.\.\.1")


class Layout(NamedTuple):
    """The columns' names ("" for none), and how many rows of the grid come before the data."""

    names: list[str]
    skip: int


def find_layout(head: list[list[str]], reading: Reading, where: str) -> Layout:
    """Read the layout off the first rows of a grid."""
    options = reading.options
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    if not any(filled):
        raise InputError(f"{where} is empty.")
    usual = Counter(count for count in reversed(filled) if count).most_common(1)[0][0]
    first_full = next(at for at, count in enumerate(filled) if count >= max(min(usual, 2), 0.75 * usual - 1))
    if options.header_row is not None and options.header_row > len(head):
        raise InputError(f"--header-row {options.header_row} is past the first {counted(len(head), 'row')} of {where}.")
    if options.columns:
        names, skip = split_list(options.columns, []), options.header_row or first_full
        used = [at for row in head[skip:] for at, cell in enumerate(row) if cell.strip()] or [0]
        if len(names) != (width := max(used) - min(used) + 1):
            raise InputError(f"--columns gives {len(names)} names, but {where} has {width} columns.")
        first = int(np.flatnonzero(filled)[0])
        if options.header_row:
            reading.record("header_row", skip, guessed=False)
        elif first < skip and reading.adopt("first row", first + 1):
            skip = first  # a sparse row may be a title or a person, which is told later
        return Layout([""] * min(used) + names, skip)
    if options.header_row is not None:
        at = options.header_row - 1
    else:
        hits = [reading.hits(row) if count > usual / 3 else 0 for row, count in zip(head, filled, strict=True)]
        at = max(range(min(len(head), SEARCHED_ROWS)), key=lambda row: (hits[row], hits[row] and row >= first_full))
        if not hits[at]:
            # A row of words that is fuller than a first one is the header below a long title.
            wordy = [filled[row] >= usual and not any(map(_NUMBER.fullmatch, head[row])) for row in range(len(head))]
            at = wordy.index(True) if filled[first_full] < usual and any(wordy[: first_full + 10]) else first_full
            _refuse_data_as_header(head[at], [row for row in head[at + 1 :] if row != head[at]], where)
        if full := sum(count >= max(0.75 * usual, 3) for count in filled[:at]):
            reading.notices.add(f"Skipped {counted(full, 'full row')} above the header, which is row {at + 1}.")
    reading.record("header_row", at + 1, guessed=options.header_row is None)
    return Layout([cell.strip() for cell in head[at]], at + 1)


def _refuse_data_as_header(row: list[str], below: list[list[str]], where: str) -> None:
    numbers = sum(bool(_NUMBER.fullmatch(cell.strip())) for cell in row)
    repeated = sum(
        any(at < len(other) and other[at] == cell for other in below) for at, cell in enumerate(row) if cell.strip()
    )
    if max(numbers, repeated) > len(row) / 2 or (numbers and repeated):
        raise InputError(
            f"{where} seems to have no header: its first row holds data ({listed(map(str.strip, row), 4)}). "
            f"Name its {len(row)} columns with --columns, or give --header-row."
        )


def assemble(body: Sequence[Column], layout: Layout, reading: Reading) -> Table:
    """The table, from the grid's columns below the header."""
    names, rows, notices = [*layout.names, *[""] * (len(body) - len(layout.names))], body[0].rows, reading.notices
    columns = [replace(column, name=name) for name, column in zip(names, body, strict=True)]
    empty = np.ones(len(rows), dtype=bool)
    for column in columns:
        if empty.any():
            empty &= _blank(column)
    if empty.all():
        raise InputError("The table is empty: it has a header and no rows.")
    if len(columns) == 1:
        empty[:] = False  # with one column, an empty row is a missing value
    if inside := int(empty[: len(empty) - np.argmin(empty[::-1])].sum()):
        notices.add(f"Skipped {counted(inside, 'empty row')} inside the table.")
    table = Table([], rows[~empty], reading)
    past_a_gap = False
    for position, column in enumerate(Table(columns, rows, reading).take(~empty).columns, 1):
        if column.name and past_a_gap and _blank(column).mean() > 0.9:
            notices.add(f"Left out column {column.name!r}: it looks like a note beside the table.")
        elif column.name and not is_saved_index(column.name):
            table.columns.append(column)
        elif (blank := _blank(column)).all():
            past_a_gap = bool(table.columns)
        elif not table.columns:
            reading.record("saved_index", position)
            notices.add(f"Left out column {position}, which has no name: it looks like a saved index.")
        elif past_a_gap or any(names[position:]) or blank.mean() < 0.5:
            notices.add(f"Left out column {position}, which has no name.")
        else:
            at = int(np.argmin(blank))
            raise InputError(
                f"Row {table.rows[at]} has more values than the header has names: {spell(column.values.iloc[at])!r} "
                "is left over. Quote any value that holds the separator, or name that column."
            )
    if not table.columns:
        raise InputError("No column has a name. Give --header-row or --columns.")
    return table


def is_saved_index(name: str) -> bool:
    return bool(_PANDAS_INDEX.fullmatch(fold(name)))


def _blank(column: Column) -> Bools:
    if column.is_typed:
        return column.values.isna().to_numpy()
    return column.spellings.where((not label for label in column.spellings.labels), blank=True)

"""Find the table in a grid of cells: below any titles, and without empty columns or a saved index."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect.arrays import Bools
from detect.errors import InputError
from unwash.notices import counted, listed
from unwash.tables.column import Column
from unwash.tables.reading import Reading, TableRule
from unwash.tables.table import Table
from unwash.tables.text import fold, split_list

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
        elif first < skip:
            reading.followed.add(TableRule.FIRST_ROW)
            skip = first  # a sparse row may be a title or a person, which is told later
        return Layout([""] * min(used) + names, skip)
    if options.header_row is not None:
        at = options.header_row - 1
    else:
        searched = range(min(len(head), SEARCHED_ROWS))
        hits = [reading.hits(head[row]) if filled[row] > usual / 3 else 0 for row in searched]
        at = max(searched, key=lambda row: (hits[row], hits[row] and row >= first_full))
        # A header in two rows has the names that span both in each, and all the names in the lower.
        if hits[at] and at + 1 in searched and hits[at + 1] == hits[at] and filled[at + 1] > filled[at]:
            at += 1
        if not hits[at]:
            # A row of words that is fuller than a first one is the header below a long title.
            wordy = [filled[row] >= usual and not any(map(_NUMBER.fullmatch, head[row])) for row in range(len(head))]
            at = wordy.index(True) if filled[first_full] < usual and any(wordy[: first_full + 10]) else first_full
            _refuse_data_as_header(head[at], [row for row in head[at + 1 :] if row != head[at]], where)
        full = [row for row, count in zip(head[:at], filled, strict=False) if count >= max(0.75 * usual, 3)]
        if full:
            _pass_over(full, head[at + 1 :], at + 1, reading)
    reading.record("header_row", at + 1, guessed=options.header_row is None)
    return Layout([cell.strip() for cell in head[at]], at + 1)


def _pass_over(above: list[list[str]], below: list[list[str]], header_row: int, reading: Reading) -> None:
    """Full rows above the header are titles, unless most of their cells are like those below."""

    def kinds(row: list[str]) -> set[tuple[int, str]]:
        cells = enumerate(map(str.strip, row))
        return {(at, "0" if _NUMBER.fullmatch(cell) else cell) for at, cell in cells if cell}

    usual = set().union(*map(kinds, below))
    rows = f"{counted(len(above), 'full row')} above the header, which is row {header_row}"
    if any(len(kinds(row) & usual) > len(kinds(row)) / 2 for row in above):
        question = f"There may be people among the {rows}. Move it up, or skip them with --header-row {header_row}."
        reading.ask("", "rows above the header", question)
    else:
        reading.notices.add(f"Skipped {rows}.")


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
    names = [*layout.names, *[""] * (len(body) - len(layout.names))]
    rows = body[0].rows
    empty = np.ones(len(rows), dtype=bool)
    for column in body:
        if empty.any():
            empty &= _blank(column)
    if empty.all():
        raise InputError("The table is empty: it has a header and no rows.")
    columns: list[Column] = []
    past_a_gap = False
    for position, (name, column) in enumerate(zip(names, body, strict=True), 1):
        is_named = bool(name) and not is_saved_index(name)
        filled = 1.0 if is_named and not past_a_gap else 1 - _blank(column)[~empty].mean()
        if name and past_a_gap and filled < 0.1:
            reading.notices.add(f"Left out column {name!r}: it looks like a note beside the table.")
        elif is_named:
            columns.append(replace(column, name=name))
        elif not filled:
            past_a_gap = bool(columns)
        elif not columns:
            reading.record("saved_index", position)
            reading.notices.add(f"Left out column {position}, which has no name: it looks like a saved index.")
        elif not (name or past_a_gap) and filled > 0.5:
            reading.followed.add(TableRule.NAMELESS)
            reading.notices.add(f"Column {position} has no name, and is called 'column {position}'.")
            columns.append(replace(column, name=f"column {position}"))
        elif past_a_gap or any(names[position - 1 :]):
            reading.notices.add(f"Left out column {position}, which has no name.")
        else:
            at = int(np.argmin(_blank(column)))
            raise InputError(
                f"Row {rows[at]} has more values than the header has names: {column.cell(at)!r} is left over. "
                "Quote any value that holds the separator, or name that column."
            )
    if not columns:
        raise InputError("No column has a name. Give --header-row or --columns.")
    # With one column, an empty row is a missing value.
    return Table(columns, rows, reading, empty=rows[empty].tolist() if len(body) > 1 else [])


def is_saved_index(name: str) -> bool:
    return bool(_PANDAS_INDEX.fullmatch(fold(name)))


def _blank(column: Column) -> Bools:
    if column.is_typed:
        return column.values.isna().to_numpy()
    return column.spellings.where((not label for label in column.spellings.labels), blank=True)

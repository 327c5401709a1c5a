"""Excel workbooks."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd

from detect.errors import InputError
from unwash import size_limits
from unwash.notices import listed
from unwash.process import ignoring
from unwash.tables.reading import Reading
from unwash.tables.sources.layout import SEARCHED_ROWS, assemble, find_layout
from unwash.tables.sources.source import Source
from unwash.tables.table import Column, Table
from unwash.tables.text import find, spell

UNCALCULATED = "#UNCALCULATED"
# What openpyxl does not tell of a sheet that it streams.
_ODDITIES = (
    re.compile(rb'<mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"'),
    re.compile(rb'<c r="([A-Z]+\d+)"(?: s="\d+")?(?: t="n")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'),
    re.compile(rb'<row(?=[^>]* hidden="[1t])[^>]* r="(\d+)"'),
)


def read_workbook(source: Source, reading: Reading) -> Table:
    import openpyxl
    from openpyxl.utils import range_boundaries

    # openpyxl warns of styles and extensions that it would lose on saving, and nothing is saved here.
    with source.open() as file, ignoring(UserWarning):
        try:
            _check_size(file, source)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            sheet = _choose(book.worksheets, reading)
            head = _head(sheet, 2 * SEARCHED_ROWS + (reading.options.header_row or 0))
            layout = find_layout(head, reading, f"Sheet {sheet.title!r} of {source.path}")
            body = {number: row for number, row in enumerate(_rows(sheet), 1) if number > layout.skip and row}
            merged, uncalculated, hidden = ([*map(range_boundaries, own)] for own in _oddities(file, sheet))
        except (InputError, MemoryError):
            raise
        except Exception as error:  # a damaged archive can fail anywhere in the zip or XML readers
            raise InputError(f"{source.path} is a damaged workbook ({error}).") from None
    width, rows = max([len(layout.names), *map(len, body.values())]), np.array([*body], dtype=int)
    size_limits.enforce_shape(len(body), width)
    cells = np.full((len(body), width), None, dtype=object)
    for at, row in enumerate(body.values()):
        cells[at, : len(row)] = row
    for left, top, right, bottom in merged:
        if top in body and left == right <= width:
            first, last = np.searchsorted(rows, [top, bottom + 1])
            cells[first:last, left - 1] = cells[first, left - 1]
    for left, top, _, _ in uncalculated:
        if top in body and left <= width:
            cells[np.searchsorted(rows, top), left - 1] = UNCALCULATED
            reading.notices.add(f"Some formulas have no saved value, and read as {UNCALCULATED}. Save it from Excel.")
    table = assemble([Column("", pd.Series(own, dtype=object), rows, reading) for own in cells.T], layout, reading)
    reading.record("sheet", sheet.title, guessed=reading.options.sheet is None)
    return replace(table, hidden=[top for _, top, _, _ in hidden])


def _check_size(file: IO[bytes], source: Source) -> None:
    """The sizes in the archive's index are binding: the zip reader stops at them."""
    sizes = {part.filename: part.file_size for part in zipfile.ZipFile(file).infolist()}
    source.enforce_size(sum(sizes.values()))
    held = sum(size for name, size in sizes.items() if name.endswith(".xml") and "worksheets/" not in name)
    size_limits.enforce(held, size_limits.WORKBOOK_TEXT_BYTES, f"{source.path} has too much text", "Save it as CSV.")


def _oddities(file: IO[bytes], sheet: Any) -> list[set[str]]:
    """The places of a sheet's merged cells, of its formulas without a value, and of its hidden rows."""
    found, tail = [set[str]() for _ in _ODDITIES], b""
    with zipfile.ZipFile(file).open(sheet._worksheet_path) as xml:
        while chunk := xml.read(1 << 22):
            for places, pattern in zip(found, _ODDITIES, strict=True):
                places.update(map(bytes.decode, pattern.findall(tail + chunk)))
            tail = chunk[-10_000:]
    return found


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    """Each row without its empty end. The size that a sheet states of itself is often wrong."""
    sheet.reset_dimensions()
    values = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        row = tuple(row)
        if row and row[-1] is None:
            row = row[: max((at for at, cell in enumerate(row, 1) if cell is not None), default=0)]
        values += len(row)
        size_limits.enforce_shape(number, 1)
        size_limits.enforce_shape(1, len(row))
        size_limits.enforce(values, size_limits.VALUES // 2, "Too many cells in the sheet", "Save it as CSV.")
        yield row


def _head(sheet: Any, count: int) -> list[list[str]]:
    return [[spell(cell) for cell in row] for row in islice(_rows(sheet), count)]


def _choose(sheets: list[Any], reading: Reading) -> Any:
    """A hidden sheet is read only if it is named: whoever sent the workbook may not know that it is there."""
    if (name := reading.options.sheet) is not None:
        return sheets[find(name, [sheet.title for sheet in sheets], "sheet")]
    if len(sheets) == 1 and sheets[0].sheet_state == "visible":
        return sheets[0]
    heads = {sheet: _head(sheet, SEARCHED_ROWS) for sheet in sheets}
    hits = {sheet: max(map(reading.hits, head), default=0) for sheet, head in heads.items()}
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    most = max((hits[sheet] for sheet in visible), default=-1)
    if better := [sheet.title for sheet in sheets if hits[sheet] > most]:
        raise InputError(f"The columns that you name are on a hidden sheet, {listed(better)}. Give --sheet.")
    best = [sheet for sheet in visible if hits[sheet] == most]
    if len(best) > 1 and most:
        raise InputError(f"Sheets {best[0].title!r} and {best[1].title!r} both hold such a table. Give --sheet.")
    chosen = max(best, key=lambda sheet: sum(map(len, heads[sheet])))
    hidden = f" ({len(sheets) - len(visible)} hidden)" if len(visible) < len(sheets) else ""
    reading.notices.add(f"Read sheet {chosen.title!r}, of {len(sheets)}{hidden}. --sheet chooses another.")
    return chosen

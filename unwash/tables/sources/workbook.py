"""Excel workbooks."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd

from detect.errors import InputError
from unwash import size_limits
from unwash.notices import Notices, listed
from unwash.process import ignoring
from unwash.tables.options import FileOptions
from unwash.tables.sources.layout import SEARCHED_ROWS, Wanted, assemble, find_layout
from unwash.tables.sources.source import Source
from unwash.tables.table import Table, spell
from unwash.tables.text import find

Rectangle = tuple[int, int, int, int]  # left, top, right, bottom
UNCALCULATED = "#UNCALCULATED"
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_NO_RESULT = re.compile(rb'<c r="([A-Z]+\d+)"(?: s="\d+")?(?: t="n")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def read_workbook(source: Source, options: FileOptions, wanted: Wanted, notices: Notices) -> Table:
    import openpyxl

    # openpyxl warns of styles and extensions that it would lose on saving, and nothing is saved here.
    with source.raw() as file, ignoring(UserWarning):
        try:
            _check_size(file, source)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            sheet = _choose(book.worksheets, options.sheet, wanted, notices)
            head = _head(sheet, 2 * SEARCHED_ROWS + (options.header_row or 0))
            layout = find_layout(head, options, wanted, f"Sheet {sheet.title!r} of {source.path}")
            body = [(number, row) for number, row in enumerate(_rows(sheet), 1) if number > layout.skip and row]
            merged, uncalculated = _oddities(file, sheet._worksheet_path)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # a damaged archive can fail anywhere in the zip or XML readers
            raise InputError(f"{source.path} is damaged, or is not an xlsx workbook ({error}).") from None
    width = max([len(layout.names), *(len(row) for _, row in body)])
    size_limits.enforce_shape(len(body), width)
    cells = np.full((len(body), width), None, dtype=object)
    for at, (_, row) in enumerate(body):
        cells[at, : len(row)] = row
    line = {number: at for at, (number, _) in enumerate(body)}
    for left, top, right, bottom in merged:
        if top in line and left == right <= width:
            below = [line[number] for number in range(top, min(bottom, body[-1][0]) + 1) if number in line]
            cells[below, left - 1] = cells[line[top], left - 1]
    for left, top, _, _ in uncalculated:
        if top in line and left <= width:
            cells[line[top], left - 1] = UNCALCULATED
            notices.add(f"Some formulas have no saved value, and read as {UNCALCULATED}. Save the file from Excel.")
    columns = [pd.Series(cells[:, at], dtype=object) for at in range(width)]
    table = assemble(columns, np.array([number for number, _ in body], dtype=int), layout, options, notices)
    table.record("sheet", sheet.title, guessed=options.sheet is None)
    return table


def _check_size(file: IO[bytes], source: Source) -> None:
    """The sizes in the archive's index are binding: the zip reader stops at them."""
    parts = zipfile.ZipFile(file).infolist()
    what, remedy = f"{source.path} unpacks to too many bytes", "Save the sheet as CSV."
    size_limits.enforce(sum(part.file_size for part in parts), size_limits.FILE_BYTES, what, remedy)
    held = [part for part in parts if part.filename.endswith(".xml") and "worksheets/" not in part.filename]
    size_limits.enforce(
        sum(part.file_size for part in held), size_limits.WORKBOOK_TEXT_BYTES, f"{what} of text", remedy
    )


def _oddities(file: IO[bytes], path: str) -> tuple[set[Rectangle], set[Rectangle]]:
    """A sheet's merged ranges and its formulas without a value, both of which openpyxl reads as empty cells."""
    from openpyxl.utils import range_boundaries

    found: tuple[set[Rectangle], set[Rectangle]] = set(), set()
    tail = b""
    with zipfile.ZipFile(file).open(path) as sheet:
        while chunk := sheet.read(1 << 22):
            for spans, pattern in zip(found, (_MERGED, _NO_RESULT), strict=True):
                spans.update(range_boundaries(place.decode()) for place in pattern.findall(tail + chunk))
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


def _choose(sheets: list[Any], name: str | None, wanted: Wanted, notices: Notices) -> Any:
    """A hidden sheet is read only if it is named: whoever sent the workbook may not know that it is there."""
    if name is not None:
        return sheets[find(name, [sheet.title for sheet in sheets], "sheet")]
    if len(sheets) == 1 and sheets[0].sheet_state == "visible":
        return sheets[0]
    heads = {sheet: _head(sheet, SEARCHED_ROWS) for sheet in sheets}
    hits = {sheet: max(map(wanted.hits, head), default=0) for sheet, head in heads.items()}
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    most = max((hits[sheet] for sheet in visible), default=-1)
    if better := [sheet.title for sheet in sheets if hits[sheet] > most]:
        raise InputError(
            f"The columns that you name are on a hidden sheet, {listed(better)}. To read it, give --sheet."
        )
    best = [sheet for sheet in visible if hits[sheet] == most]
    if len(best) > 1 and most:
        raise InputError(f"Sheets {best[0].title!r} and {best[1].title!r} both hold such a table. Give --sheet.")
    chosen = max(best, key=lambda sheet: sum(map(len, heads[sheet])))
    hidden = f" ({len(sheets) - len(visible)} hidden)" if len(visible) < len(sheets) else ""
    notices.add(f"Read sheet {chosen.title!r}, of {len(sheets)}{hidden}. --sheet chooses another.")
    return chosen

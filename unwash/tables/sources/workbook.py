"""Excel workbooks, which openpyxl reads as a stream."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import IO, Any

import numpy as np
import pandas as pd

from detect.errors import InputError
from unwash import size_limits
from unwash.archives import require_streamed
from unwash.notices import listed
from unwash.process import ignoring
from unwash.tables.column import Column
from unwash.tables.reading import Reading, TableRule
from unwash.tables.sources.layout import SEARCHED_ROWS, assemble, find_layout
from unwash.tables.sources.source import Source
from unwash.tables.table import Table
from unwash.tables.text import find, spell

SLOW_SHEET_BYTES = 20_000_000
LAST_ROWS = 3
UNCALCULATED = "#UNCALCULATED"
STRICT = b"purl.oclc.org/ooxml"  # the namespace of Strict Open XML
# Programs that write formulas without calculating them ask Excel to do so.
_TO_BE_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


def read_workbook(source: Source, reading: Reading) -> Table:
    from openpyxl.reader.excel import ExcelReader

    # openpyxl warns of styles and extensions that it would lose on saving, and nothing is saved here.
    with source.open() as file, ignoring(UserWarning):
        _check_archive(file, source)
        book = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        book.read()
        to_be_calculated = bool(_TO_BE_CALCULATED.search(book.archive.read(book.parser.workbook_part_name)))
        sheet = _choose(book.wb.worksheets, reading)
        stream = _SheetStream(sheet)
        filled = dict(stream.rows())
    width = max(map(len, filled.values()), default=0)
    height = max(filled, default=0)
    _enforce_cells(height * width)
    cells = np.full((height, width), np.nan, dtype=object)
    for number, row in filled.items():
        cells[number - 1, : len(row)] = row
    for left, top, bottom in stream.merged_downwards():
        if top in filled and left <= width:
            cells[top - 1 : bottom, left - 1] = cells[top - 1, left - 1]
    head = [*map(_spelt, cells[: 2 * SEARCHED_ROWS + (reading.options.header_row or 0)])]
    layout = find_layout(head, reading, f"Sheet {sheet.title!r} of {source.path}")
    cells = cells[layout.skip :]
    rows = np.arange(layout.skip + 1, height + 1)
    if stream.has_escapes:
        reading.followed.add(TableRule.ESCAPES)
    columns = []
    for position, values in enumerate(cells.T, 1):
        column = Column("", pd.Series(values, dtype=object).infer_objects(), rows, reading)
        calculated = np.isin(rows, stream.formulas.get(position, []))
        if calculated.any() and position <= len(layout.names):
            column = _with_formulas(replace(column, name=layout.names[position - 1]), calculated, to_be_calculated)
        columns.append(column)
    table = assemble(columns, layout, reading)
    reading.record("sheet", sheet.title, guessed=reading.options.sheet is None)
    return replace(table, hidden=stream.hidden_rows())


def _with_formulas(column: Column, formulas: np.ndarray, to_be_calculated: bool) -> Column:
    """A column has a fault if one of its formulas has no saved value, or all have the 0 that stands in for one."""
    only_stand_ins = to_be_calculated and column.values[formulas].isin([0, ""]).all()
    lacking = formulas & (only_stand_ins | column.values.isna().to_numpy())
    if not lacking.any():
        return column
    if len(lacking) > 10 * LAST_ROWS and not lacking[:-LAST_ROWS].any():  # a row of totals is skipped or asked about
        return replace(column, values=column.values.astype(object).mask(lacking, UNCALCULATED))
    column.reading.followed.add(TableRule.WHOLE_FILE)
    fault = (
        f"Column {column.name!r}, row {column.rows[np.argmax(lacking)]}: the formula has not been calculated. Open the "
        f"workbook in a spreadsheet program, calculate it and save it."
    )
    return replace(column, fault=fault)


def _check_archive(file: IO[bytes], source: Source) -> None:
    """The sizes in the archive's index are binding: the zip reader stops at them."""
    archive = zipfile.ZipFile(file)
    require_streamed(archive)
    sizes = {part.filename: part.file_size for part in archive.infolist()}
    source.enforce_size(sum(sizes.values()))
    held = sum(size for name, size in sizes.items() if name.endswith((".xml", ".rels")) and not _is_sheet(name))
    size_limits.enforce(held, size_limits.WORKBOOK_TEXT_BYTES, f"{source.path} has too much text", "Save it as CSV.")
    for name, size in sizes.items():
        if _is_sheet(name) and size > SLOW_SHEET_BYTES:
            _count_cells(archive.open(name))
    if "_rels/.rels" in sizes and STRICT in archive.open("_rels/.rels").read(100_000):
        raise InputError(
            f"{source.path} is a Strict Open XML workbook, which unwash does not read. Save it as an ordinary Excel "
            "workbook (.xlsx), or as CSV."
        )


def _count_cells(xml: IO[bytes]) -> None:
    """Refuse a sheet that is too large by counting its tags, which takes a hundredth of the time of parsing them."""
    rows = cells = 0
    while chunk := xml.read(1 << 22):
        rows += chunk.count(b"<row")
        cells += chunk.count(b"<c")
        size_limits.enforce_shape(rows, 1)
        _enforce_cells(cells)


def _is_sheet(part: str) -> bool:
    return "worksheets/" in part and part.endswith(".xml")


def _enforce_cells(count: int) -> None:
    size_limits.enforce(count, size_limits.VALUES // 2, "Too many cells in the sheet", "Save it as CSV.")


class _SheetStream:
    """One pass over a sheet by openpyxl's own parser, which knows more than the rows that it passes on.

    Attributes:
        formulas: For each column, from 1, the rows that hold a formula.
        has_escapes: Whether some text had an escape such as `_x000D_`.
    """

    def __init__(self, sheet: Any) -> None:
        self.sheet = sheet
        self.formulas: dict[int, list[int]] = {}
        self.has_escapes = False

    def rows(self) -> Iterator[tuple[int, list[Any]]]:
        """The number and the values of each row that is not empty, without its empty end."""
        from openpyxl.utils.escape import unescape
        from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

        book = self.sheet.parent
        formats = {"date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}

        def parse_cell(element: Any) -> tuple[int, Any]:
            cell = WorkSheetParser.parse_cell(self._parser, element)
            value = cell["value"]
            if element.find(FORMULA_TAG) is not None:
                self.formulas.setdefault(cell["column"], []).append(cell["row"])
                if value is None:
                    value = "" if element.get("t") == "str" else np.nan
            if isinstance(value, str) and "_x" in value:
                value = unescape(value)
                self.has_escapes |= value != cell["value"]
            return cell["column"], value

        count = 0
        with self.sheet._get_source() as xml:
            self._parser = WorkSheetParser(xml, self.sheet._shared_strings, True, book.epoch, **formats)
            self._parser.parse_cell = parse_cell
            for number, cells in self._parser.parse():
                filled = {column: value for column, value in cells if value is not None}
                width = max(filled, default=0)
                count += max(width, len(cells))
                size_limits.enforce_shape(number, 1)
                size_limits.enforce_shape(1, width)
                _enforce_cells(count)
                if filled:
                    yield number, [filled.get(column, np.nan) for column in range(1, width + 1)]

    def hidden_rows(self) -> list[int]:
        shapes = self._parser.row_dimensions
        return [int(number) for number, shape in shapes.items() if shape.get("hidden") in ("1", "true")]

    def merged_downwards(self) -> list[tuple[int, int, int]]:
        """The column, the first row and the last row of each range of cells that is merged down one column."""
        merged = self._parser.merged_cells.mergeCell if self._parser.merged_cells else []
        return [(cells.min_col, cells.min_row, cells.max_row) for cells in merged if cells.min_col == cells.max_col]


def _head(sheet: Any, count: int) -> list[list[str]]:
    """The first rows, as text."""
    rows = dict(takewhile(lambda row: row[0] <= count, _SheetStream(sheet).rows()))
    return [_spelt(rows.get(number, [])) for number in range(1, max(rows, default=0) + 1)]


def _spelt(row: Iterable[Any]) -> list[str]:
    """A row as text, without its empty end."""
    cells = ["" if cell is np.nan else spell(cell) for cell in row]
    return cells[: max((at for at, cell in enumerate(cells, 1) if cell), default=0)]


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

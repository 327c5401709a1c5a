"""Read Excel workbooks, as a stream through openpyxl's parser."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import IO, Any

import numpy as np
import pandas as pd

from detect.arrays import Bools
from detect.errors import InputError
from detect.messages import Message
from unwash import size_limits
from unwash.archives import require_streamed
from unwash.notices import listed
from unwash.process import ignore_warnings
from unwash.tables.column import Column
from unwash.tables.reading import Reading, TableRule
from unwash.tables.sources.layout import SEARCHED_ROWS, assemble_table, find_layout
from unwash.tables.sources.source import Source
from unwash.tables.table import Table
from unwash.text import find, spell

SLOW_SHEET_BYTES = 20_000_000  # a larger sheet is measured before it is parsed
FOOTER_ROWS = 3  # the last rows, in which an uncalculated formula may be a total
UNCALCULATED = "#UNCALCULATED"
STRICT_NAMESPACE = b"purl.oclc.org/ooxml"  # of Strict Open XML
# Programs that write formulas without calculating them ask Excel to do so.
_CALCULATE_ON_LOAD = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


def read_workbook(source: Source, reading: Reading) -> Table:
    """Read the table on one sheet of an xlsx file."""
    from openpyxl.reader.excel import ExcelReader

    # openpyxl warns of styles and extensions that it would lose on saving, and nothing is saved here.
    with source.open() as file, ignore_warnings(UserWarning):
        _check_archive(file, source)
        book = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        book.read()
        needs_calculating = bool(_CALCULATE_ON_LOAD.search(book.archive.read(book.parser.workbook_part_name)))
        sheet = _choose_sheet(book.wb.worksheets, reading)
        stream = _SheetStream(sheet)
        filled_rows = dict(stream.rows())
    grid = _to_grid(filled_rows, stream.vertical_merges())
    head = [_row_as_text(row) for row in grid[: 2 * SEARCHED_ROWS + (reading.options.header_row or 0)]]
    origin = Message("sheet-of-file", "Sheet {sheet!r} of {path}", sheet=sheet.title, path=source.path)
    layout = find_layout(head, reading, origin)
    rows = np.arange(layout.skip + 1, len(grid) + 1)
    if stream.has_escapes:
        reading.followed.add(TableRule.ESCAPES)
    columns = []
    for position, values in enumerate(grid[layout.skip :].T, 1):
        column = Column("", pd.Series(values, dtype=object).infer_objects(), rows, reading)
        is_formula = np.isin(rows, stream.formulas.get(position, []))
        if is_formula.any() and position <= len(layout.names):
            column = _check_formulas(replace(column, name=layout.names[position - 1]), is_formula, needs_calculating)
        columns.append(column)
    table = assemble_table(columns, layout, reading)
    reading.record("sheet", sheet.title, guessed=reading.options.sheet is None)
    return replace(table, hidden_rows=stream.hidden_rows())


def _to_grid(filled_rows: dict[int, list[Any]], vertical_merges: list[tuple[int, int, int]]) -> np.ndarray:
    """A sheet's cells, shape (n_rows, n_columns), NaN where empty. Each row of a merged range gets its value."""
    width = max(map(len, filled_rows.values()), default=0)
    height = max(filled_rows, default=0)
    _enforce_cells(height * width)
    grid = np.full((height, width), np.nan, dtype=object)
    for number, row in filled_rows.items():
        grid[number - 1, : len(row)] = row
    for column, top, bottom in vertical_merges:
        if top in filled_rows and column <= width:
            grid[top - 1 : bottom, column - 1] = grid[top - 1, column - 1]
    return grid


def _check_formulas(column: Column, is_formula: Bools, needs_calculating: bool) -> Column:
    """The column, with a fault if one of its formulas has no saved value, or all have the placeholder 0."""
    only_placeholders = needs_calculating and column.values[is_formula].isin([0, ""]).all()
    uncalculated = is_formula & (only_placeholders | column.null_rows())
    if not uncalculated.any():
        return column
    if len(uncalculated) > 10 * FOOTER_ROWS and not uncalculated[:-FOOTER_ROWS].any():
        # A row of totals is skipped or asked about later.
        return replace(column, values=column.values.astype(object).mask(uncalculated, UNCALCULATED))
    column.reading.followed.add(TableRule.WHOLE_FILE)
    fault = Message(
        "uncalculated-formula",
        "Column {column!r}, row {row}: the formula has not been calculated. Open the workbook in a spreadsheet "
        "program, calculate it and save it.",
        column=column.name,
        row=int(column.rows[np.argmax(uncalculated)]),
    )
    return replace(column, fault=fault)


def _check_archive(file: IO[bytes], source: Source) -> None:
    """Refuse a workbook that is too large, or in Strict Open XML.

    The sizes in the archive's index can be trusted, since the zip reader stops at them.
    """
    archive = zipfile.ZipFile(file)
    require_streamed(archive)
    sizes = {part.filename: part.file_size for part in archive.infolist()}
    source.enforce_size(sum(sizes.values()))
    held_whole = sum(size for name, size in sizes.items() if name.endswith((".xml", ".rels")) and not _is_sheet(name))
    what = Message("too-much-text", "{path} has too much text", path=source.path)
    size_limits.enforce(held_whole, size_limits.WORKBOOK_TEXT_BYTES, what, "Save it as CSV.")
    for name, size in sizes.items():
        if _is_sheet(name) and size > SLOW_SHEET_BYTES:
            _enforce_sheet_size(archive.open(name))
    if "_rels/.rels" in sizes and STRICT_NAMESPACE in archive.open("_rels/.rels").read(100_000):
        raise InputError(
            Message(
                "strict-workbook",
                "{path} is a Strict Open XML workbook, which unwash does not read. Save it as an ordinary Excel "
                "workbook (.xlsx), or as CSV.",
                path=source.path,
            )
        )


def _enforce_sheet_size(xml: IO[bytes]) -> None:
    """Refuse a sheet that is too large by counting its tags, which takes a hundredth of the time of parsing them."""
    n_rows = 0
    n_cells = 0
    while chunk := xml.read(1 << 22):
        n_rows += chunk.count(b"<row")
        n_cells += chunk.count(b"<c")
        size_limits.enforce_shape(n_rows, 1)
        _enforce_cells(n_cells)


def _is_sheet(part: str) -> bool:
    return "worksheets/" in part and part.endswith(".xml")


def _enforce_cells(count: int) -> None:
    size_limits.enforce(count, size_limits.VALUES // 2, "Too many cells in the sheet", "Save it as CSV.")


class _SheetStream:
    """One pass over a sheet by openpyxl's parser, which also sees formulas, hidden rows and merged cells.

    Those are known once `rows` has been read to its end. Rows and columns are numbered from 1.

    Attributes:
        formulas: For each column, the rows that hold a formula.
        has_escapes: Whether some text had an escape such as `_x000D_`.
    """

    def __init__(self, sheet: Any) -> None:
        self.sheet = sheet
        self.formulas: dict[int, list[int]] = {}
        self.has_escapes = False

    def rows(self) -> Iterator[tuple[int, list[Any]]]:
        """The number and the values of each row that is not empty, without the empty cells at its end."""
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

        n_cells = 0
        with self.sheet._get_source() as xml:
            self._parser = WorkSheetParser(xml, self.sheet._shared_strings, True, book.epoch, **formats)
            self._parser.parse_cell = parse_cell
            for number, cells in self._parser.parse():
                filled = {column: value for column, value in cells if value is not None}
                width = max(filled, default=0)
                n_cells += max(width, len(cells))
                size_limits.enforce_shape(number, 1)
                size_limits.enforce_shape(1, width)
                _enforce_cells(n_cells)
                if filled:
                    yield number, [filled.get(column, np.nan) for column in range(1, width + 1)]

    def hidden_rows(self) -> list[int]:
        dimensions = self._parser.row_dimensions
        return [int(number) for number, attributes in dimensions.items() if attributes.get("hidden") in ("1", "true")]

    def vertical_merges(self) -> list[tuple[int, int, int]]:
        """The column, the first row and the last row of each range of cells that is merged down one column."""
        merged = self._parser.merged_cells.mergeCell if self._parser.merged_cells else []
        return [(cells.min_col, cells.min_row, cells.max_row) for cells in merged if cells.min_col == cells.max_col]


def _first_rows(sheet: Any, count: int) -> list[list[str]]:
    """A sheet's first rows, as text."""
    rows = dict(takewhile(lambda row: row[0] <= count, _SheetStream(sheet).rows()))
    return [_row_as_text(rows.get(number, [])) for number in range(1, max(rows, default=0) + 1)]


def _row_as_text(row: Iterable[Any]) -> list[str]:
    """A row's cells as text, without the empty ones at its end."""
    cells = ["" if cell is np.nan else spell(cell) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _choose_sheet(sheets: list[Any], reading: Reading) -> Any:
    """The sheet that the user names, or else the visible one with most of the wanted columns.

    A hidden sheet is read only if it is named: whoever sent the workbook may not know that it is there.
    """
    if reading.options.sheet is not None:
        return sheets[find(reading.options.sheet, [sheet.title for sheet in sheets], "sheet")]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if len(sheets) == 1 and visible:
        return sheets[0]
    heads = {sheet: _first_rows(sheet, SEARCHED_ROWS) for sheet in sheets}
    n_wanted = {sheet: max(map(reading.count_wanted, head), default=0) for sheet, head in heads.items()}
    most_wanted = max((n_wanted[sheet] for sheet in visible), default=-1)
    better_hidden = [sheet.title for sheet in sheets if n_wanted[sheet] > most_wanted]
    if better_hidden:
        raise InputError(
            Message(
                "hidden-sheet",
                "The columns that you name are on a hidden sheet, {sheets}. Give {--sheet}.",
                sheets=listed(better_hidden),
            )
        )
    best = [sheet for sheet in visible if n_wanted[sheet] == most_wanted]
    if len(best) > 1 and most_wanted:
        raise InputError(
            Message(
                "several-sheets",
                "Sheets {first!r} and {second!r} both hold such a table. Give {--sheet}.",
                first=best[0].title,
                second=best[1].title,
            )
        )
    chosen = max(best, key=lambda sheet: sum(map(len, heads[sheet])))
    n_hidden = len(sheets) - len(visible)
    reading.notices.add(
        Message(
            "chosen-sheet",
            "Read sheet {sheet!r}, of {count}{hidden}. {--sheet} chooses another.",
            sheet=chosen.title,
            count=len(sheets),
            hidden=Message("hidden-count", " ({count} hidden)", count=n_hidden) if n_hidden else "",
        )
    )
    return chosen

"""Read CSV, TSV and other delimited text. pandas parses the values, and `csv` checks the rows' lengths."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from detect.arrays import Bools, Ints
from detect.errors import InputError
from detect.messages import Message
from unwash import size_limits
from unwash.notices import quoted
from unwash.process import ignore_warnings
from unwash.tables.column import Column
from unwash.tables.numerals import evident_decimal_mark
from unwash.tables.reading import Reading
from unwash.tables.sources.layout import SEARCHED_ROWS, Layout, assemble_table, find_layout
from unwash.tables.sources.plain_text import PlainText, scan_text
from unwash.tables.sources.source import Source
from unwash.tables.table import Table
from unwash.text import LETTERED_MISSING, NO_NUMBER, fold, spell

COMMON_SEPARATORS = (",", ";", "\t", "|")
SEPARATORS = (*COMMON_SEPARATORS, " ", ":", "~", "^")
HEAD_LINES = 2 * SEARCHED_ROWS
HEAD_BYTES = 4_000_000
FEW_VALUES = 50  # in the head of a column. With more numbers than that, it holds scores or amounts.
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's first line
_NA_SPELLINGS = NO_NUMBER - LETTERED_MISSING - {"-"}
_NO_DECIMAL_MARK = "\x1f"  # as pandas' decimal mark, this leaves all but whole numbers as text
# Every decimal is read as the nearest double. Before 3.1 pandas had to be asked for that, and now it objects to it.
_PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}


@dataclass(frozen=True)
class _DelimitedFile:
    """A delimited file, with what its first lines have shown.

    Attributes:
        header_lines: The number of lines before the data. A quoted line break makes that more than `layout.skip`.
        samples: The distinct cells of each column in the first rows, without the empty one.
        is_padded: Whether a space may follow a separator.
    """

    text: PlainText
    separator: str
    layout: Layout
    header_lines: int
    samples: list[set[str]]
    is_padded: bool

    @property
    def width(self) -> int:
        return len(self.samples)

    @property
    def min_width(self) -> int:
        """The fewest values that a row may have: up to the last column with a name."""
        return 1 + max(index for index, name in enumerate(self.layout.names) if name or index == 0)


class _RowShapes(NamedTuple):
    """What pandas does not tell of the rows, since it pads short rows and blank lines in silence.

    Attributes:
        first_lines: The line on which each row begins, and then the line after the last row.
        short: The fault of each row with too few values, by its number.
        blank: The numbers of the blank lines.
    """

    first_lines: Ints
    short: dict[int, Message]
    blank: list[int]


def read_delimited(source: Source, reading: Reading) -> Table:
    """Read a delimited text file. Its separator, header row and decimal mark are guessed unless they are given."""
    file = _read_head(scan_text(source, reading), reading)
    decimal_mark, text_columns = _choose_text_columns(file, reading)
    frame = _parse_values(file, decimal_mark, text_columns)
    if len(frame) >= file.text.n_lines - file.header_lines:  # each row is one line
        shapes = _check_rows(file, suspects=frame[file.min_width - 1].isna().to_numpy())
        rows = file.header_lines + 1 + np.arange(len(frame))
    else:
        shapes = _check_rows(file)
        rows = shapes.first_lines[: len(frame)]

    columns = []
    for index, sample in enumerate(file.samples):
        values = frame[index]
        has_commas = False
        if decimal_mark == "," and index not in text_columns:
            has_fractions = values.dtype.kind == "f" and (values.dropna() % 1).any()
            has_commas = bool(reading.options.decimal or has_fractions or any("," in cell for cell in sample))
        columns.append(Column("", values, rows, reading, decimal_mark="," if has_commas else None))
    table = assemble_table(columns, file.layout, reading)
    reading.record("separator", file.separator, guessed=reading.options.separator is None)
    if len(table.columns) > 1:  # with one column, a blank line is a missing value
        table = table.take(~table.row_mask(shapes.blank))
    return replace(table, short_rows=shapes.short)


def _read_head(text: PlainText, reading: Reading) -> _DelimitedFile:
    """Find the separator and the header from a file's first lines."""
    options = reading.options
    with text.open() as stream:
        lines = stream.readlines(HEAD_BYTES)[: HEAD_LINES + (options.header_row or 0)]
    declaration = _SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
    declared = declaration[1] if declaration else None
    separator = _parse_separator(options.separator or declared) or _guess_separator(lines, reading)
    records = list(_records(["\n", *lines[1:]] if declaration else lines, separator))
    head = [cells for _, cells in records]
    layout = _with_row_names(find_layout(head, reading, str(text.source.path)), head)
    body = head[layout.skip :]
    header_lines = records[layout.skip - 1][0] if layout.skip else 0
    width = max(len(layout.names), *map(len, body), 1)
    size_limits.enforce_shape(text.n_lines - header_lines, width)
    samples = [{row[index] for row in body if index < len(row)} - {""} for index in range(width)]
    is_padded = separator == " " or text.has_spaced_quotes or any(f"{separator} " in line for line in lines)
    return _DelimitedFile(text, separator, layout, header_lines, samples, is_padded)


def _choose_text_columns(file: _DelimitedFile, reading: Reading) -> tuple[str, set[int]]:
    """The decimal mark for pandas, and the positions of the columns that it must leave as text.

    pandas parses only the columns whose first values are plain numbers that can be read in just one way.
    """
    evident_marks = [evident_decimal_mark({fold(cell) for cell in sample} - NO_NUMBER) for sample in file.samples]
    candidates = {"."} if file.separator == "," else set(filter(None, evident_marks))
    mark = reading.options.decimal or (candidates.pop() if len(candidates) == 1 else _NO_DECIMAL_MARK)
    plain_number = re.compile(rf"[-+]?(\d+{re.escape(mark)}?\d*|{re.escape(mark)}\d+)([eE][-+]?\d+)?", re.ASCII)
    text_columns = set()
    for index, (sample, key) in enumerate(zip_longest(file.samples, map(fold, file.layout.names), fillvalue="")):
        numbers = set(sample) - _na_cells(sample)
        is_plain = bool(numbers) and all(map(plain_number.fullmatch, numbers))
        is_unambiguous = evident_marks[index] == mark or not any(mark in cell for cell in numbers)
        keeps_spelling = key in reading.as_text or (key in reading.as_text_if_few and len(sample) <= FEW_VALUES)
        if keeps_spelling or not (is_plain and is_unambiguous):
            text_columns.add(index)
    return mark, text_columns


def _na_cells(cells: Iterable[str]) -> set[str]:
    """The cells that can only mean "missing" in a column of numbers."""
    return {cell for cell in cells if not cell[-1].isdigit() and fold(cell) in _NA_SPELLINGS}


def _parse_values(file: _DelimitedFile, decimal_mark: str, text_columns: set[int]) -> pd.DataFrame:
    """The rows below the header, in a frame whose columns are named by their positions."""
    samples = file.samples
    na_values = {
        index: [""] if index in text_columns else ["", *_na_cells(sample)] for index, sample in enumerate(samples)
    }
    # pandas is much faster on text that it finds to be text. But it judges a stretch at a time, so that is checked.
    word_columns = {index for index in text_columns if _are_words(samples[index])}
    frame = _read_csv(file, decimal_mark, na_values, forced_text=text_columns - word_columns)
    if any(pd.api.types.infer_dtype(frame[index]) != "string" for index in word_columns):
        frame = _read_csv(file, decimal_mark, na_values, forced_text=text_columns)
    # A column of a few words takes far less memory and time as categories.
    category_columns = [index for index in word_columns if len(samples[index]) <= FEW_VALUES]
    with ThreadPoolExecutor(2) as pool:
        factorized = list(pool.map(pd.factorize, [frame[index] for index in category_columns]))
    for index in category_columns:
        frame[index] = pd.Categorical.from_codes(*factorized.pop(0))
    return frame


def _are_words(cells: set[str]) -> bool:
    """Whether there are cells, and pandas can take none of them for a number or a boolean."""
    return bool(cells) and not re.search(r"(?i)\d|true|false", " ".join(cells))


def _read_csv(
    file: _DelimitedFile, decimal_mark: str, na_values: dict[int, list[str]], forced_text: set[int]
) -> pd.DataFrame:
    path = file.text.source.path
    with file.text.open() as stream, ignore_warnings(pd.errors.DtypeWarning):
        try:
            return pd.read_csv(
                path.resolve() if file.text.readable_in_place else stream,  # given a path, pandas uses several threads
                sep=file.separator,
                decimal=decimal_mark,
                header=None,
                names=range(file.width),
                skiprows=file.layout.skip,
                dtype=dict.fromkeys(forced_text, object) or None,
                compression=None,
                keep_default_na=False,
                na_values=na_values,
                skipinitialspace=file.is_padded,
                skip_blank_lines=False,
                **_EXACT_FLOATS,
            )
        except (pd.errors.ParserError, UnicodeError) as error:
            _check_rows(file)  # this names the row at fault, if it can
            raise InputError(
                Message("unparsable-text", "{path} cannot be split into columns: {error}", path=path, error=str(error))
            ) from None


def _check_rows(file: _DelimitedFile, suspects: Bools | None = None) -> _RowShapes:
    """Find the short rows and the blank lines. Raises InputError for a row that is too long or badly quoted.

    Where each row is known to be one line, give the mask of the `suspects`, and only those are parsed.
    """
    min_width = file.min_width
    first_lines = [file.header_lines + 1]
    short = {}
    blank = []
    with file.text.open() as stream:
        lines: Iterable[str] = islice(stream, file.header_lines, None)
        if suspects is not None and not suspects.any():
            lines = ()
        elif suspects is not None:
            lines = (line if is_suspect else "" for is_suspect, line in zip(suspects, lines, strict=False))
        for last_line, cells in _records(lines, file.separator, file.header_lines, strict=suspects is None):
            row = first_lines[-1]
            first_lines.append(last_line + 1)
            if suspects is not None and not suspects[row - file.header_lines - 1]:
                continue
            if not any(map(spell, cells)):
                if len(cells) < 2:
                    blank.append(row)
            elif len(cells) > file.width:
                raise InputError(_wrong_length(row, cells, min_width, file.separator))
            elif len(cells) < min_width:
                short[row] = _wrong_length(row, cells, min_width, file.separator)
            quoted_lines = [line for cell in cells if "\n" in cell for line in cell.split("\n")[1:-1]]
            if quoted_lines and all(line.count(file.separator) >= max(min_width - 1, 2) for line in quoted_lines):
                raise InputError(
                    Message(
                        "quote-spans-rows",
                        "Row {row} has a quotation mark that swallows whole rows. Mend that row.",
                        row=row,
                    )
                )
    return _RowShapes(np.array(first_lines), short, blank)


def _wrong_length(row: int, cells: list[str], width: int, separator: str) -> Message:
    return Message(
        "wrong-row-length",
        "Row {row} has {count} values where the table has {width} columns: {text}. Mend or delete that row, or give "
        "the {--separator}.",
        row=row,
        count=len(cells),
        width=width,
        text=quoted(separator.join(cells)),
    )


def _records(
    lines: Iterable[str], separator: str, lines_before: int = 0, *, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """For each record, the number of the line on which it ends, and its cells."""
    csv.field_size_limit(max(csv.field_size_limit(), size_limits.LINE_BYTES))
    reader: Any = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    last_line = lines_before
    try:
        for cells in reader:
            last_line = lines_before + reader.line_num
            yield last_line, cells
    except csv.Error as error:
        raise InputError(
            Message(
                "unclosed-quote",
                "Row {row} has a quotation mark that is not closed ({error}). Mend that row.",
                row=last_line + 1,
                error=str(error),
            )
        ) from None


def _parse_separator(name: str | None) -> str | None:
    """The character that the user or the file names as the separator, if either does."""
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(name or "", name)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n' or not separator.isascii()):
        raise InputError(
            Message(
                "bad-separator", "{--separator} must be one ASCII character, `tab` or `space`, not {name!r}.", name=name
            )
        )
    return separator


def _guess_separator(lines: list[str], reading: Reading) -> str:
    """The separator under which the wanted names appear, or else the one that gives most rows the same length."""

    def rank(separator: str) -> tuple[bool, int, float]:
        rows = [cells for _, cells in _records(lines[:SEARCHED_ROWS], separator) if cells] or [[]]
        width, count = Counter(map(len, rows)).most_common(1)[0]
        regular_share = count / len(rows) if width > 1 else 0.0
        if separator not in COMMON_SEPARATORS and regular_share < 0.9:
            return False, -1, 0.0
        n_wanted = max(map(reading.count_wanted, rows)) if regular_share or separator == "," else 0
        return n_wanted > 0 and separator in COMMON_SEPARATORS, n_wanted, regular_share

    # If the first line is a wanted name, the table has one column, whatever its values hold.
    name = "".join(lines[:1]).strip().strip('"')
    if reading.count_wanted([name]) and reading.wanted <= set(map(fold, [name, *name.split(",")])):
        return next(separator for separator in ("\t", "\x1e") if not any(separator in line for line in lines))
    return max(SEPARATORS, key=rank)


def _with_row_names(layout: Layout, head: list[list[str]]) -> Layout:
    """The layout with a nameless first column, if each row begins with a row name as R's `write.table` writes it."""
    rows = [row for row in head[layout.skip :] if row]
    has_extra_cell = all(len(row) == len(layout.names) + 1 for row in rows) and any(row[-1] for row in rows)
    if has_extra_cell and len({row[0] for row in rows}) == len(rows):
        return layout._replace(names=["", *layout.names])
    return layout

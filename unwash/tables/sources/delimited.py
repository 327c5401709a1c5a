"""CSV, TSV and other delimited text. pandas parses the values, and `csv` is asked only how long a row is."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from detect.arrays import Bools, Ints
from detect.errors import InputError
from unwash import size_limits
from unwash.notices import quoted
from unwash.process import ignoring
from unwash.tables.column import Column
from unwash.tables.numerals import evident_mark
from unwash.tables.reading import Reading
from unwash.tables.sources.layout import SEARCHED_ROWS, Layout, assemble, find_layout
from unwash.tables.sources.plain_text import PlainText, survey
from unwash.tables.sources.source import Source
from unwash.tables.table import Table
from unwash.tables.text import LETTERED, NO_NUMBER, fold, spell

SEPARATORS = (",", ";", "\t", "|", " ", ":", "~", "^")
HEAD_LINES, HEAD_BYTES = 2 * SEARCHED_ROWS, 4_000_000
FEW_VALUES = 50  # in the head of a column. With more numbers than that, it holds scores or amounts.
_TOLD = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_GAPS = NO_NUMBER - LETTERED - {"-"}
_NO_MARK = "\x1f"  # as pandas' decimal mark, this leaves all but whole numbers as text
# Every decimal is read as the nearest double. Before 3.1 pandas had to be asked for that, and now it objects to it.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_NEAREST = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


def read_delimited(source: Source, reading: Reading) -> Table:
    options = reading.options
    text = survey(source, reading)
    with text.open() as file:
        lines = file.readlines(HEAD_BYTES)[: HEAD_LINES + (options.header_row or 0)]
    told = _TOLD.fullmatch(lines[0]) if lines else None
    separator = _given_separator(options.separator or (told and told[1])) or _sniff(lines, reading)
    records = list(_records(["\n", *lines[1:]] if told else lines, separator))
    head = [cells for _, cells in records]
    layout = _with_row_names(find_layout(head, reading, str(source.path)), head)
    body = head[layout.skip :]
    skipped = records[layout.skip - 1][0] if layout.skip else 0
    width = max(len(layout.names), *map(len, body), 1)
    size_limits.enforce_shape(text.line_count - skipped, width)

    is_padded = separator == " " or text.has_spaced_quotes or any(f"{separator} " in line for line in lines)
    samples = [{row[at] for row in body if at < len(row)} - {""} for at in range(width)]
    mark, as_text = _text_columns(samples, layout.names, separator, reading)
    last_named = max(at for at, name in enumerate(layout.names) if name or not at)
    lengths = range(last_named + 1, width + 1)

    def parse(told_as_text: set[int]) -> pd.DataFrame:
        with text.open() as file, ignoring(pd.errors.DtypeWarning):
            try:
                return pd.read_csv(
                    source.path.resolve() if text.as_is else file,  # given a path, pandas reads on several threads
                    sep=separator,
                    decimal=mark,
                    header=None,
                    names=range(width),
                    skiprows=layout.skip,
                    dtype=dict.fromkeys(told_as_text, object) or None,
                    compression=None,
                    keep_default_na=False,
                    na_values={at: [""] if at in as_text else ["", *_gaps(samples[at])] for at in range(width)},
                    skipinitialspace=is_padded,
                    skip_blank_lines=False,
                    **_NEAREST,
                )
            except (pd.errors.ParserError, UnicodeError) as error:
                _measure_rows(text, separator, skipped, lengths, None)
                raise InputError(f"{source.path} cannot be split into columns: {error}") from None

    # pandas is much faster on text that it finds to be text. But it judges a stretch at a time, so that is checked.
    wordy = {at for at in as_text if samples[at] and not re.search(r"(?i)\d|true|false", " ".join(samples[at]))}
    frame = parse(as_text - wordy)
    if any(pd.api.types.infer_dtype(frame[at]) != "string" for at in wordy):
        frame = parse(as_text)
    with ThreadPoolExecutor(2) as pool:  # a column of a few words takes far less memory and time as categories
        few_words = [at for at in wordy if len(samples[at]) <= FEW_VALUES]
        factorized = list(pool.map(pd.factorize, [frame[at] for at in few_words]))
    for at in few_words:
        frame[at] = pd.Categorical.from_codes(*factorized.pop(0))
    one_a_line = len(frame) >= text.line_count - skipped
    doubtful = frame[last_named].isna().to_numpy() if one_a_line else None
    starts, short, blank_lines = _measure_rows(text, separator, skipped, lengths, doubtful)
    rows = skipped + 1 + np.arange(len(frame)) if one_a_line else starts[: len(frame)]

    def column(at: int) -> Column:
        values = frame[at]
        if mark != "," or at in as_text:
            return Column("", values, rows, reading)
        has_fractions = values.dtype.kind == "f" and (values.dropna() % 1).any()
        has_commas = options.decimal or has_fractions or any("," in cell for cell in samples[at])
        return Column("", values, rows, reading, mark="," if has_commas else None)

    table = assemble([*map(column, range(width))], layout, reading)
    reading.record("separator", separator, guessed=options.separator is None)
    if len(table.columns) > 1:  # with one column, a blank line is a missing value
        table = table.take(~table.numbered(blank_lines))
    return replace(table, short=short)


def _text_columns(samples: list[set[str]], names: list[str], separator: str, reading: Reading) -> tuple[str, set[int]]:
    """The decimal mark for pandas, and the positions of the columns that it must leave as text.

    It parses only those columns whose first values, the `samples`, are plain numbers that can be read in one way.
    """
    marks = [evident_mark({fold(cell) for cell in sample} - NO_NUMBER) for sample in samples]
    shown = {"."} if separator == "," else set(filter(None, marks))
    mark = reading.options.decimal or (shown.pop() if len(shown) == 1 else _NO_MARK)
    plain = re.compile(rf"[-+]?(\d+{re.escape(mark)}?\d*|{re.escape(mark)}\d+)([eE][-+]?\d+)?", re.ASCII)
    as_text = set()
    for at, (sample, name) in enumerate(zip_longest(samples, map(fold, names), fillvalue="")):
        numbers = set(sample) - _gaps(sample)
        is_plain = bool(numbers) and all(map(plain.fullmatch, numbers))
        is_clear = marks[at] == mark or not any(mark in cell for cell in numbers)
        keeps_spelling = name in reading.as_text or (name in reading.as_text_if_few and len(sample) <= FEW_VALUES)
        if keeps_spelling or not (is_plain and is_clear):
            as_text.add(at)
    return mark, as_text


def _gaps(cells: Iterable[str]) -> set[str]:
    """Those that can only mean "missing" among numbers."""
    return {cell for cell in cells if not cell[-1].isdigit() and fold(cell) in _GAPS}


def _measure_rows(
    text: PlainText, separator: str, skipped: int, lengths: range, doubtful: Bools | None
) -> tuple[Ints, dict[int, str], list[int]]:
    """The line on which each row begins, the rows that are short, and the blank lines: pandas fills those in silence.

    Where each row is known to be one line, only the `doubtful` ones are looked at.
    """
    starts = [skipped + 1]
    short = {}
    blank = []
    with text.open() as file:
        lines: Iterable[str] = islice(file, skipped, None)
        if doubtful is not None:
            lines = (line if own else "" for own, line in zip(doubtful, lines, strict=False)) if doubtful.any() else ()
        for end, cells in _records(lines, separator, skipped, strict=doubtful is None):
            row = starts[-1]
            starts.append(end + 1)
            if doubtful is not None and not doubtful[row - skipped - 1]:
                continue
            if not any(map(spell, cells)):
                if len(cells) < 2:
                    blank.append(row)
            elif len(cells) not in lengths:
                short[row] = (
                    f"Row {row} has {len(cells)} values where the table has {lengths[0]} columns: "
                    f"{quoted(separator.join(cells))}. Mend or delete that row, or give the --separator."
                )
                if len(cells) > lengths[-1]:
                    raise InputError(short[row])
            inner = [line for cell in cells if "\n" in cell for line in cell.split("\n")[1:-1]]
            if inner and all(line.count(separator) >= max(lengths[0] - 1, 2) for line in inner):
                raise InputError(f"Row {row} has a quotation mark that swallows whole rows. Mend that row.")
    return np.array(starts), short, blank


def _records(
    lines: Iterable[str], separator: str, before: int = 0, *, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the line on which it ends."""
    csv.field_size_limit(max(csv.field_size_limit(), size_limits.LINE_BYTES))
    reader: Any = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    end = before
    try:
        for cells in reader:
            end = before + reader.line_num
            yield end, cells
    except csv.Error as error:
        raise InputError(f"Row {end + 1} has a quotation mark that is not closed ({error}). Mend that row.") from None


def _given_separator(given: str | None) -> str | None:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(given or "", given)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n' or not separator.isascii()):
        raise InputError(f"--separator must be one ASCII character, `tab` or `space`, not {given!r}.")
    return separator


def _sniff(lines: list[str], reading: Reading) -> str:
    """The separator under which the wanted names appear, and else that which gives rows of one length."""

    def merit(separator: str) -> tuple[bool, int, float]:
        rows = [cells for _, cells in _records(lines[:SEARCHED_ROWS], separator) if cells] or [[]]
        width, count = Counter(map(len, rows)).most_common(1)[0]
        regular = count / len(rows) if width > 1 else 0.0
        if separator not in SEPARATORS[:4] and regular < 0.9:
            return False, -1, 0.0
        hits = max(map(reading.hits, rows)) if regular or separator == "," else 0
        return hits > 0 and separator in SEPARATORS[:4], hits, regular

    # A header that is a wanted name is that of a table of one column, whatever its values hold.
    name = "".join(lines[:1]).strip().strip('"')
    if reading.hits([name]) and reading.wanted <= set(map(fold, [name, *name.split(",")])):
        return next(separator for separator in ("\t", "\x1e") if not any(separator in line for line in lines))
    return max(SEPARATORS, key=merit)


def _with_row_names(layout: Layout, head: list[list[str]]) -> Layout:
    """R's `write.table` puts a row name before each row, and nothing for it in the header."""
    rows = [row for row in head[layout.skip :] if row]
    one_more = rows and all(len(row) == len(layout.names) + 1 for row in rows) and any(row[-1] for row in rows)
    named = one_more and len({row[0] for row in rows}) == len(rows)
    return layout._replace(names=["", *layout.names]) if named else layout

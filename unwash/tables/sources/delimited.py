"""CSV, TSV and other delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from detect.arrays import Ints
from detect.errors import InputError
from unwash import size_limits
from unwash.notices import Notices, quoted
from unwash.process import ignoring
from unwash.tables.options import FileOptions
from unwash.tables.sources.layout import SEARCHED_ROWS, Layout, Wanted, assemble, find_layout
from unwash.tables.sources.source import Source, survey
from unwash.tables.table import Table, spell

SEPARATORS = (",", ";", "\t", "|", " ", ":", "~", "^")
HEAD_LINES, HEAD_BYTES = 2 * SEARCHED_ROWS, 4_000_000
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
# Every decimal is read as the nearest double. Before 3.1 pandas had to be asked for that, and now it objects to it.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_NEAREST = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


def read_delimited(source: Source, options: FileOptions, wanted: Wanted, notices: Notices) -> Table:
    encoding, line_count = survey(source, options.encoding)
    if options.encoding is None and not encoding.startswith("utf"):
        notices.add(f"The file is not UTF-8, and was read as {encoding}. If names look wrong, give its --encoding.")
    with source.text(encoding) as text:
        lines = text.readlines(HEAD_BYTES)[: HEAD_LINES + (options.header_row or 0)]
    separator = _given_separator(options.separator) or _sniff(lines, wanted)
    records = list(_records(lines, separator))
    if records and re.fullmatch(r'"?sep=."?\s*', lines[0], re.IGNORECASE):
        records[0] = (1, [])
    head = [cells for _, cells in records]
    layout = _with_row_names(find_layout(head, options, wanted, str(source.path)), head)
    width = max(len(layout.names), *map(len, head[layout.skip :]), 1)
    skipped_lines = records[layout.skip - 1][0] if layout.skip else 0
    size_limits.enforce_shape(line_count - skipped_lines, width)

    body = _Body(source, encoding, separator, skipped_lines, width)
    frame = body.read(_text_positions(head[layout.skip :], layout, width, options, wanted))
    if separator != ",":
        # Here a point may stand between thousands, so look again at columns whose first rows did not show one.
        pointless = [
            at for at in range(width) if not any("." in "".join(row[at : at + 1]) for row in head[layout.skip :])
        ]
        if doubtful := [at for at in pointless if frame[at].dtype.kind == "f" and frame[at].notna().any()]:
            frame[doubtful] = body.read(doubtful)[doubtful]
    rows: Ints = skipped_lines + 1 + np.arange(len(frame))
    needed = max(at for at, name in enumerate(layout.names) if name or not at) + 1
    spans_lines = len(frame) < line_count - skipped_lines
    if spans_lines or frame[needed - 1].isna().any():
        rows = body.check_rows(needed, strict=spans_lines)[: len(frame)]

    table = assemble([frame[at] for at in range(width)], rows, layout, options, notices)
    table.record("encoding", encoding, guessed=options.encoding is None)
    table.record("separator", separator, guessed=options.separator is None)
    return table


@dataclass(frozen=True)
class _Body:
    """The lines below the header."""

    source: Source
    encoding: str
    separator: str
    skipped_lines: int
    width: int

    def read(self, as_text: list[int]) -> pd.DataFrame:
        """pandas parses plain numbers; a column that proves to hold more than those comes back mixed."""
        source = self.source
        if (source.kind, source.content, self.encoding, self.skipped_lines) == ("text", None, "utf-8", 1):
            # Given a path, pandas reads on several threads. Whatever goes wrong is looked at again below.
            with suppress(ValueError):
                return self._parse(source.path.resolve(), as_text, skip=1)
        with source.text(self.encoding) as text:
            for _ in islice(text, self.skipped_lines):
                pass
            try:
                return self._parse(text, as_text, skip=0)
            except pd.errors.ParserError as error:
                self.check_rows(0, strict=True)
                raise InputError(f"{source.path} cannot be split into columns: {error}") from None

    def _parse(self, file: Any, as_text: list[int], skip: int) -> pd.DataFrame:
        with ignoring(pd.errors.DtypeWarning):
            return pd.read_csv(
                file,
                sep=self.separator,
                header=None,
                names=range(self.width),
                skiprows=skip,
                # Categories would be faster, but pandas may parse their labels as numbers.
                dtype=dict.fromkeys(as_text, object),
                compression=None,
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
                **_NEAREST,
            )

    def check_rows(self, needed: int, *, strict: bool) -> Ints:
        """The line on which each row begins. pandas would fill a short row with blanks, and say nothing."""
        starts = [self.skipped_lines + 1]
        with self.source.text(self.encoding) as text:
            lines = islice(text, self.skipped_lines, None)
            for end, cells in _records(lines, self.separator, self.skipped_lines, strict=strict):
                if not needed <= len(cells) <= self.width and any(map(spell, cells)):
                    raise InputError(
                        f"Row {starts[-1]} has {len(cells)} values where the table has {needed or self.width} columns: "
                        f"{quoted(self.separator.join(cells))}. Mend or delete that row, or give the --separator."
                    )
                inner = [line for cell in cells if "\n" in cell for line in cell.split("\n")[1:-1]] if strict else []
                if inner and all(line.count(self.separator) >= max(needed - 1, 2) for line in inner):
                    raise InputError(f"Row {starts[-1]} has a quotation mark that swallows whole rows. Mend that row.")
                starts.append(end + 1)
        return np.array(starts)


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


def _sniff(lines: list[str], wanted: Wanted) -> str:
    """The separator under which the wanted names appear, and else that which gives rows of one length."""
    if lines and (told := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        return _given_separator(told[1]) or ","

    def merit(separator: str) -> tuple[bool, int, float]:
        rows = [cells for _, cells in _records(lines[:SEARCHED_ROWS], separator) if cells] or [[]]
        width, count = Counter(map(len, rows)).most_common(1)[0]
        regular = count / len(rows) if width > 1 else 0.0
        if separator not in SEPARATORS[:4] and regular < 0.9:
            return False, -1, 0.0
        hits = max(wanted.hits(row) for row in rows) if regular or separator == "," else 0
        return hits > 0 and separator in SEPARATORS[:4], hits, regular

    # A header of one wanted name is a table of one column, whatever its values hold.
    if len(wanted.names) == 1 and lines and wanted.hits([lines[0].strip().strip('"')]):
        return next(separator for separator in ("\t", "\x1f") if not any(separator in line for line in lines))
    return max(SEPARATORS, key=merit)


def _with_row_names(layout: Layout, head: list[list[str]]) -> Layout:
    """R's `write.table` puts a row name before each row, and nothing for it in the header."""
    rows = [row for row in head[layout.skip :] if row]
    one_more = rows and all(len(row) == len(layout.names) + 1 for row in rows) and any(row[-1] for row in rows)
    if one_more and len({row[0] for row in rows}) == len(rows):
        return Layout(["", *layout.names], layout.skip, layout.has_header)
    return layout


def _could_be_thousands(plain: Collection[str]) -> bool:
    """Whether every point in these plain numbers could stand between thousands, as in 1.234."""
    return any("." in text for text in plain) and all(
        re.fullmatch(r"[-+]?([1-9]\d{0,2}\.\d{3}|\d{1,3})", text) for text in plain
    )


def _text_positions(
    rows: list[list[str]], layout: Layout, width: int, options: FileOptions, wanted: Wanted
) -> list[int]:
    """The columns that pandas must not parse, because their spelling matters."""

    def is_plain(at: int) -> bool:
        cells = {row[at] for row in rows if at < len(row) and row[at]}
        numbers = [cell for cell in cells if _PLAIN.fullmatch(cell)]
        return len(numbers) == len(cells) > 0 and not _could_be_thousands(numbers)

    names = [*layout.names, *[""] * width]
    by_hand = options.decimal == "," or options.missing
    return [at for at in range(width) if by_hand or wanted.is_text(names[at]) or not is_plain(at)]

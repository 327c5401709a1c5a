"""Stata, SPSS and SAS files. pyreadstat reads the numbers, and makes each of these programs' missing codes blank."""

import re
import struct
from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pandas as pd

from detect.errors import InputError
from unwash import size_limits
from unwash.process import ignoring
from unwash.tables.column import Column
from unwash.tables.reading import Reading, TableRule
from unwash.tables.sources.declared import as_durations, as_moments, new_column, with_labels
from unwash.tables.sources.frames import table_of
from unwash.tables.sources.source import Source
from unwash.tables.table import Table

# What the numbers count, by the display format. pyreadstat knows only some formats, and one bad date stops it.
_STATA = {"D": r"%-?t?d.*", "ms": r"%-?t[cC].*"}
_SPSS = {"day in s": r"([AEJS]?DATE|[QM]O?YR|WKYR)[\d.]*", "s": r"(DATETIME|YMDHMS)[\d.]*", "span": r"[DM]?TIME[\d.]*"}
_SAS = {
    "s": r"(DATETIME|DATEAMPM|DT\w+|MDYAMPM|NLDATM\w*|[BE]8601D[NTXZ]|IS8601D[NTZ])[\d.]*",
    "D": r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPRS]?|MONYY|YYMON|WEEKDAT[EX]|WORDDAT[EX]|JULIAN|NLDATE\w*"
    r"|EURDF\w+|([BE]|IS)8601DA)[\d.]*",
    "span": r"(TIME|TIMEAMPM|HHMM|HOUR|MMSS|TOD|([BE]|IS)8601TM)[\d.]*",
}
CALENDARS = {
    "dta": (_STATA, "1960-01-01"),
    "sav": (_SPSS, "1582-10-14"),
    "por": (_SPSS, "1582-10-14"),
    "sas7bdat": (_SAS, "1960-01-01"),
    "xport": (_SAS, "1960-01-01"),
}
_STATA_PERIOD = re.compile(r"%-?t([wmqh]).*")
PERIODS_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}
RECORD_BYTES = 80  # of a SAS transport file


def read_statistical(source: Source, reading: Reading) -> Table:
    import pyreadstat

    encoding = {"encoding": reading.options.encoding} if reading.options.encoding and source.kind != "por" else {}

    def read(**more: Any) -> Any:
        with source.open() as file, ignoring(UserWarning):
            reader = getattr(pyreadstat, f"read_{source.kind}")
            return reader(file, disable_datetime_conversion=True, **more, **encoding)

    about = read(metadataonly=True)[1]
    row_bytes = max(sum(about.variable_storage_width.values()), 1)
    if source.kind == "xport":
        _require_whole_records(source, row_bytes, reading)
    # Some files do not say how many rows they have, and are read until there are too many.
    most_values = size_limits.VALUES // max(about.number_columns, 1)
    most_rows = min(size_limits.ROWS, most_values, size_limits.FILE_BYTES // row_bytes)
    _enforce_limits(source, about.number_rows or 1, about.number_columns, row_bytes)
    if source.kind == "dta":
        _measure_shared_texts(source, read, about)
    frame, about = read() if about.number_rows else read(row_limit=most_rows + 1)
    _enforce_limits(source, len(frame), about.number_columns, row_bytes)

    labels = about.value_labels
    catalogues = [source.path.with_suffix(".sas7bcat"), source.path.with_name("formats.sas7bcat")]
    if source.kind == "sas7bdat" and (catalogue := next((path for path in catalogues if path.is_file()), None)):
        labels = pyreadstat.read_sas7bcat(catalogue, **encoding)[1].value_labels
        reading.notices.add(f"Took the value labels from {catalogue.name}, which must stay beside the table.")
    columns = []
    for name, values in frame.items():
        stored_as = about.readstat_variable_types.get(name)
        if stored_as != "string" and (stored_as == "float" or values.dtype == object):
            values = values.astype(np.float32 if stored_as == "float" else float)
        column = new_column(name, values, reading)
        dated = _by_format(column, about.original_variable_types.get(name) or "", source.kind)
        columns.append(dated or with_labels(column, labels.get(about.variable_to_label.get(name), {})))
    numeric = [name for name, stored_as in about.readstat_variable_types.items() if stored_as != "string"]
    return replace(table_of(columns, "X", reading), weight=_declared_weight(source, numeric))


def _enforce_limits(source: Source, rows: int, columns: int, row_bytes: int) -> None:
    size_limits.enforce_shape(rows, columns)
    source.enforce_size(rows * row_bytes)


def _by_format(column: Column, shown_as: str, kind: str) -> Column | None:
    """The column as dates, times or durations, if its display format says that it holds them."""
    if not column.is_typed:
        return None
    formats, epoch = CALENDARS[kind]
    if kind == "dta" and (period := _STATA_PERIOD.fullmatch(shown_as)):
        days = _first_days(column.values.to_numpy(dtype=float), PERIODS_A_YEAR[period[1]])
        dated = as_moments(replace(column, values=pd.Series(days)), "D", "1970-01-01")
    else:
        unit = next((unit for unit, pattern in formats.items() if re.fullmatch(pattern, shown_as, re.I)), None)
        if unit is None:
            return None
        if unit == "span":
            dated = as_durations(column)
        elif unit == "day in s":
            dated = as_moments(column, "s", epoch)
            dated = dated if dated.fault else as_moments(replace(column, values=column.values / 86_400), "D", epoch)
        else:
            dated = as_moments(column, unit, epoch)
    return dated if dated.fault else replace(dated, codes=column.values)


def _first_days(periods: np.ndarray, per_year: int) -> np.ndarray:
    """The first day of each of Stata's weeks, months, quarters or half-years, in days since 1970."""
    years, within = np.divmod(np.clip(np.nan_to_num(periods), -1e9, 1e9).astype(np.int64), per_year)
    months = 12 * (years - 10) + (0 if per_year == 52 else within * (12 // per_year))
    days = months.astype("datetime64[M]").astype("datetime64[D]").astype(float) + (7 * within if per_year == 52 else 0)
    return np.where(np.isnan(periods), np.nan, days)


def _measure_shared_texts(source: Source, read: Callable[..., Any], about: Any) -> None:
    """Refuse a Stata file whose long strings are too long in all. It stores each once, but each row gets a copy."""
    texts = [name for name, stored_as in about.readstat_variable_types.items() if stored_as == "string"]
    step = max(size_limits.HELD_BYTES // max(_longest_shared_text(source) * len(texts), 1), 1)
    if step >= about.number_rows:
        return
    size = -source.size()
    for first in range(0, about.number_rows, step):
        columns = read(usecols=texts, row_offset=first, row_limit=step, output_format="dict")[0]
        size += sum(len(text) for column in columns.values() for text in column)
        size_limits.enforce(size, size_limits.HELD_BYTES, f"{source.path} has too much text", "Leave some out.")
        del columns  # before the next are read


def _longest_shared_text(source: Source) -> int:
    """The length in bytes of the longest of a Stata file's long strings, its strLs."""
    with source.open() as file:
        head = file.read(1024)
        found = re.match(rb"<stata_dta><header><release>(\d+)</release><byteorder>(.)SF.*?<map>", head, re.DOTALL)
        if not found:
            return 0
        order = ">" if found[2] == b"M" else "<"
        file.seek(struct.unpack_from(f"{order}Q", head, found.end() + 80)[0] + len(b"<strls>"))
        entry = struct.Struct(f"{order}3s{9 if found[1] == b'117' else 13}xI")  # GSO, its place and type, its length
        lengths = []
        while len(packed := file.read(entry.size)) == entry.size and packed.startswith(b"GSO"):
            lengths.append(entry.unpack(packed)[1])
            file.seek(lengths[-1], 1)
    return max(lengths, default=0)


def _require_whole_records(source: Source, row_bytes: int, reading: Reading) -> None:
    """A transport file does not say how many rows it has, but it ends with a whole row and is padded with spaces."""
    size = source.size()
    with source.open() as file:
        start = re.search(rb"HEADER RECORD\*{7}OBS", file.read(2_000_000))
        left_over = (size - start.start() - RECORD_BYTES) % row_bytes if start else 0
        file.seek(size - left_over)
        padding = file.read()
    if size % RECORD_BYTES or padding.strip(b" \0"):
        reading.followed.add(TableRule.WHOLE_FILE)
        why = f"its length is no multiple of {RECORD_BYTES}" if size % RECORD_BYTES else "it ends within a row"
        raise InputError(f"{source.path} is cut short: {why}. Copy or export it again.")


def _declared_weight(source: Source, numeric: list[str]) -> str | None:
    """The column that an SPSS file is weighted by, as after `WEIGHT BY`. pyreadstat does not pass that on."""
    with source.open() as file:
        if source.kind == "sav":
            position = _sav_weight(file)
            return None if position is None else numeric[position]
        if source.kind != "por":
            return None
        # After the number of variables and their precision comes the weight's name, behind its length in base 30.
        head = b"".join(line.ljust(80) for line in file.read(4000).splitlines()).decode("latin-1")
    found = re.search(r"4[0-9A-T]+/(?:5[0-9A-T]+/)?6([1-9A-T])/", head[464:])
    return head[464 + found.end() :][: int(found[1], 30)] if found else None


def _sav_weight(file: IO[bytes]) -> int | None:
    """The position of the weight among the numeric variables. The header gives it among the variable records."""
    header = file.read(176)
    order = "<" if header[64] else ">"
    (records,) = struct.unpack_from(f"{order}i", header, 76)
    numeric = 0
    for _ in range(records):
        _, width, has_label, missing_count = struct.unpack(f"{order}4i16x", file.read(32))
        if has_label:
            (length,) = struct.unpack(f"{order}i", file.read(4))
            file.seek(length + -length % 4, 1)
        file.seek(8 * abs(missing_count), 1)
        numeric += width == 0
    return numeric - 1 if records > 0 else None

"""Read Stata, SPSS and SAS files. pyreadstat reads the numbers, and blanks these programs' missing codes."""

import re
import struct
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from detect.errors import InputError
from detect.messages import Message
from unwash import size_limits
from unwash.process import ignore_warnings
from unwash.tables.column import Column
from unwash.tables.reading import Reading, TableRule
from unwash.tables.sources.declared import as_datetimes, as_durations, new_column, with_labels
from unwash.tables.sources.frames import table_from_columns
from unwash.tables.sources.source import Source
from unwash.tables.table import Table

# The display formats of each unit of time. Dates are converted here, since pyreadstat knows only some formats, and one
# bad date stops it. "day in s" is a date that is stored in seconds, and "span" is a duration in seconds.
_STATA_FORMATS = {"D": r"%-?t?d.*", "ms": r"%-?t[cC].*"}
_SPSS_FORMATS = {
    "day in s": r"([AEJS]?DATE|[QM]O?YR|WKYR)[\d.]*",
    "s": r"(DATETIME|YMDHMS)[\d.]*",
    "span": r"[DM]?TIME[\d.]*",
}
_SAS_FORMATS = {
    "s": r"(DATETIME|DATEAMPM|DT\w+|MDYAMPM|NLDATM\w*|[BE]8601D[NTXZ]|IS8601D[NTZ])[\d.]*",
    "D": r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPRS]?|MONYY|YYMON|WEEKDAT[EX]|WORDDAT[EX]|JULIAN|NLDATE\w*"
    r"|EURDF\w+|([BE]|IS)8601DA)[\d.]*",
    "span": r"(TIME|TIMEAMPM|HHMM|HOUR|MMSS|TOD|([BE]|IS)8601TM)[\d.]*",
}
# Each kind of file's display formats, and the day from which it counts.
CALENDARS = {
    "dta": (_STATA_FORMATS, "1960-01-01"),
    "sav": (_SPSS_FORMATS, "1582-10-14"),
    "por": (_SPSS_FORMATS, "1582-10-14"),
    "sas7bdat": (_SAS_FORMATS, "1960-01-01"),
    "xport": (_SAS_FORMATS, "1960-01-01"),
}
_STATA_PERIOD = re.compile(r"%-?t([wmqh]).*")
PERIODS_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}
RECORD_BYTES = 80  # of a SAS transport file


def read_statistical(source: Source, reading: Reading) -> Table:
    """Read a Stata, SPSS or SAS file, with its labels, dates and weight."""
    import pyreadstat

    encoding = {"encoding": reading.options.encoding} if reading.options.encoding and source.kind != "por" else {}

    def read(**options: Any) -> Any:
        with source.open() as file, ignore_warnings(UserWarning):
            reader = getattr(pyreadstat, f"read_{source.kind}")
            return reader(file, disable_datetime_conversion=True, **options, **encoding)

    frame, metadata = _read_within_limits(source, read, reading)
    label_sets = metadata.value_labels
    if catalogue := _find_catalogue(source):
        label_sets = pyreadstat.read_sas7bcat(catalogue, **encoding)[1].value_labels
        reading.notices.add(
            Message(
                "labels-from-catalogue",
                "Took the value labels from {file}, which must stay beside the table.",
                file=catalogue.name,
            )
        )
    storage_types = metadata.readstat_variable_types
    columns = []
    for name, values in frame.items():
        if storage_types.get(name) == "float":
            values = values.astype(np.float32)
        elif storage_types.get(name) != "string" and values.dtype == object:
            values = values.astype(float)
        column = new_column(name, values, reading)
        dated = _as_times_by_format(column, metadata.original_variable_types.get(name) or "", source.kind)
        columns.append(dated or with_labels(column, label_sets.get(metadata.variable_to_label.get(name), {})))
    table = table_from_columns(columns, "X", reading)
    numeric_names = [name for name, storage in storage_types.items() if storage != "string"]
    return replace(table, declared_weight=_declared_weight(source, numeric_names))


def _read_within_limits(source: Source, read: Callable[..., Any], reading: Reading) -> tuple[pd.DataFrame, Any]:
    """The file's frame and metadata from `read`, which passes options to pyreadstat. Its size is checked first."""
    _, metadata = read(metadataonly=True)
    row_bytes = max(sum(metadata.variable_storage_width.values()), 1)
    if source.kind == "xport":
        _require_whole_records(source, row_bytes, reading)
    _enforce_limits(source, metadata.number_rows or 1, metadata.number_columns, row_bytes)
    if source.kind == "dta":
        _enforce_text_size(source, read, metadata)
    if metadata.number_rows:
        frame, metadata = read()
    else:  # the file does not say how many rows it has, and is read until there are too many
        max_rows = min(
            size_limits.ROWS,
            size_limits.VALUES // max(metadata.number_columns, 1),
            size_limits.FILE_BYTES // row_bytes,
        )
        frame, metadata = read(row_limit=max_rows + 1)
    _enforce_limits(source, len(frame), metadata.number_columns, row_bytes)
    return frame, metadata


def _enforce_limits(source: Source, n_rows: int, n_columns: int, row_bytes: int) -> None:
    size_limits.enforce_shape(n_rows, n_columns)
    source.enforce_size(n_rows * row_bytes)


def _find_catalogue(source: Source) -> Path | None:
    """The file beside a SAS table that holds its value labels, if there is one."""
    if source.kind != "sas7bdat":
        return None
    candidates = [source.path.with_suffix(".sas7bcat"), source.path.with_name("formats.sas7bcat")]
    return next((path for path in candidates if path.is_file()), None)


def _as_times_by_format(column: Column, display_format: str, kind: str) -> Column | None:
    """The column as dates, times or durations, or None if its display format does not say that it holds them."""
    if not column.is_typed:
        return None
    formats, epoch = CALENDARS[kind]
    period = _STATA_PERIOD.fullmatch(display_format) if kind == "dta" else None
    unit = next((unit for unit, pattern in formats.items() if re.fullmatch(pattern, display_format, re.I)), None)
    if period:
        days = _first_days(column.values.to_numpy(dtype=float), PERIODS_A_YEAR[period[1]])
        dated = as_datetimes(replace(column, values=pd.Series(days)), "D", "1970-01-01")
    elif unit is None:
        return None
    elif unit == "span":
        dated = as_durations(column)
    elif unit == "day in s":
        dated = as_datetimes(column, "s", epoch)  # so that a fault quotes the number that is stored
        if not dated.fault:
            dated = as_datetimes(replace(column, values=column.values / 86_400), "D", epoch)
    else:
        dated = as_datetimes(column, unit, epoch)
    return dated if dated.fault else replace(dated, codes=column.values)


def _first_days(periods: np.ndarray, per_year: int) -> np.ndarray:
    """The first day of each of Stata's weeks, months, quarters or half-years since 1960, in days since 1970."""
    years, within_year = np.divmod(np.clip(np.nan_to_num(periods), -1e9, 1e9).astype(np.int64), per_year)
    are_weeks = per_year == 52
    months = 12 * (years - 10)
    if not are_weeks:
        months += within_year * (12 // per_year)
    days = months.astype("datetime64[M]").astype("datetime64[D]").astype(float)
    if are_weeks:
        days += 7 * within_year
    return np.where(np.isnan(periods), np.nan, days)


def _enforce_text_size(source: Source, read: Callable[..., Any], metadata: Any) -> None:
    """Refuse a Stata file whose long strings are too long in all. It stores each once, but each row gets a copy."""
    text_names = [name for name, storage in metadata.readstat_variable_types.items() if storage == "string"]
    batch_rows = max(size_limits.HELD_BYTES // max(_longest_shared_text(source) * len(text_names), 1), 1)
    if batch_rows >= metadata.number_rows:
        return
    what = Message("too-much-text", "{path} has too much text", path=source.path)
    excess_bytes = -source.size()
    for first_row in range(0, metadata.number_rows, batch_rows):
        columns = read(usecols=text_names, row_offset=first_row, row_limit=batch_rows, output_format="dict")[0]
        excess_bytes += sum(len(text) for column in columns.values() for text in column)
        size_limits.enforce(excess_bytes, size_limits.HELD_BYTES, what, "Leave some out.")
        del columns  # before the next batch is read


def _longest_shared_text(source: Source) -> int:
    """The length in bytes of the longest of a Stata file's long strings, its strLs."""
    with source.open() as file:
        head = file.read(1024)
        match = re.match(rb"<stata_dta><header><release>(\d+)</release><byteorder>(.)SF.*?<map>", head, re.DOTALL)
        if not match:
            return 0
        order = ">" if match[2] == b"M" else "<"
        file.seek(struct.unpack_from(f"{order}Q", head, match.end() + 80)[0] + len(b"<strls>"))
        entry = struct.Struct(f"{order}3s{9 if match[1] == b'117' else 13}xI")  # GSO, its place and type, its length
        lengths = []
        while len(packed := file.read(entry.size)) == entry.size and packed.startswith(b"GSO"):
            lengths.append(entry.unpack(packed)[1])
            file.seek(lengths[-1], 1)
    return max(lengths, default=0)


def _require_whole_records(source: Source, row_bytes: int, reading: Reading) -> None:
    """Refuse a SAS transport file that is cut short.

    It does not say how many rows it has, but it must end with a whole row, padded with spaces to a whole record.
    """
    size = source.size()
    with source.open() as file:
        start = re.search(rb"HEADER RECORD\*{7}OBS", file.read(2_000_000))
        left_over = (size - start.start() - RECORD_BYTES) % row_bytes if start else 0
        file.seek(size - left_over)
        padding = file.read()
    if size % RECORD_BYTES or padding.strip(b" \0"):
        reading.followed.add(TableRule.WHOLE_FILE)
        reason: Message | str = "it ends within a row"
        if size % RECORD_BYTES:
            reason = Message("partial-record", "its length is no multiple of {bytes}", bytes=RECORD_BYTES)
        raise InputError(
            Message(
                "truncated-file",
                "{path} is cut short: {reason}. Copy or export it again.",
                path=source.path,
                reason=reason,
            )
        )


def _declared_weight(source: Source, numeric_names: list[str]) -> str | None:
    """The column that an SPSS file is weighted by, as after `WEIGHT BY`. pyreadstat does not pass that on."""
    with source.open() as file:
        if source.kind == "sav":
            position = _sav_weight_position(file)
            return None if position is None else numeric_names[position]
        if source.kind != "por":
            return None
        # After the number of variables and their precision comes the weight's name, behind its length in base 30.
        head = b"".join(line.ljust(80) for line in file.read(4000).splitlines()).decode("latin-1")
    match = re.search(r"4[0-9A-T]+/(?:5[0-9A-T]+/)?6([1-9A-T])/", head[464:])
    return head[464 + match.end() :][: int(match[1], 30)] if match else None


def _sav_weight_position(file: IO[bytes]) -> int | None:
    """The position of a .sav file's weight among its numeric variables. The header counts all variable records."""
    header = file.read(176)
    order = "<" if header[64] else ">"
    (records,) = struct.unpack_from(f"{order}i", header, 76)
    n_numeric = 0
    for _ in range(records):
        _, width, has_label, missing_count = struct.unpack(f"{order}4i16x", file.read(32))
        if has_label:
            (length,) = struct.unpack(f"{order}i", file.read(4))
            file.seek(length + -length % 4, 1)
        file.seek(8 * abs(missing_count), 1)
        if width == 0:
            n_numeric += 1
    return n_numeric - 1 if records > 0 else None

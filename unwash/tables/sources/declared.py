"""Apply what typed files declare of a column: labels on its values, and that its numbers are days or times."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from detect.arrays import Bools
from detect.messages import Message
from unwash.tables.column import Column
from unwash.tables.reading import Reading, TableRule
from unwash.text import spell

SECONDS_PER_UNIT = {"D": 86_400.0, "s": 1.0, "ms": 1e-3}
FIRST_SECOND = -62_135_596_800  # of the year 1, counted from 1970
LAST_SECOND = 253_402_300_800  # of the year 9999


def new_column(name: str, values: Any, reading: Reading, **declared: Any) -> Column:
    """A column of a typed file, whose rows are numbered from 1."""
    series = pd.Series(values, copy=False)
    return Column(name, series, np.arange(1, len(series) + 1), reading, **declared)


def faulty_column(name: str, n_rows: int, reading: Reading, fault: Message) -> Column:
    """A column that could not be converted. It has no values, and stops a run that uses it."""
    reading.followed.add(TableRule.WHOLE_FILE)
    return new_column(name, np.broadcast_to(np.nan, n_rows), reading, fault=fault)


def with_faulty_cell(column: Column, rows: Bools, problem: Message) -> Column:
    """A faulty column in place of this one, whose fault quotes the first of these rows."""
    return faulty_column(column.name, len(column.rows), column.reading, column.cell_message(rows, problem))


def with_impossible_date(column: Column, rows: Bools) -> Column:
    """A faulty column in place of this one, whose values in these rows are no dates or times."""
    problem = Message(
        "impossible-date", "is no possible date or time. Mend it, or give {drop}.", drop=column.as_value_of("drop")
    )
    return with_faulty_cell(column, rows, problem)


def with_labels(column: Column, labels: Mapping[Any, str]) -> Column:
    """The column with its value labels.

    Labels on most of a column become its values, as categories. On a few values, they mark codes among numbers.
    """
    if not labels:
        return column
    values = column.values
    distinct = values.dropna().unique().tolist()
    used = {code: labels[code].strip() or spell(code) for code in distinct if code in labels}
    if not used:
        return column
    column.reading.followed.add(TableRule.LABELS)
    mostly_labelled = 2 * values.isin(list(used)).sum() >= values.count() and len(distinct) <= len(used) + len(labels)
    if column.is_typed and not mostly_labelled:
        return replace(column, labels=used)
    labelled = values.astype(object).map({code: used.get(code, spell(code)) for code in distinct})
    codes = values if column.is_typed else None
    return replace(column, values=labelled, codes=codes, labels=used, categorical=mostly_labelled)


def as_datetimes(column: Column, unit: str, epoch: str, zone: str | None = None) -> Column:
    """Convert days ("D"), seconds ("s") or milliseconds ("ms") since `epoch` to dates, or to times in `zone`."""
    column.reading.followed.add(TableRule.TIMES)
    counts = column.values.to_numpy(dtype=float, na_value=np.nan)
    with np.errstate(over="ignore", invalid="ignore"):
        seconds = counts * SECONDS_PER_UNIT[unit] + np.datetime64(epoch, "s").astype(float)
    impossible = outside_calendar(seconds)
    if impossible.any():
        return with_impossible_date(column, impossible)
    whole = np.floor(np.nan_to_num(seconds))
    microseconds = whole.astype(np.int64) * 10**6 + np.rint((np.nan_to_num(seconds) - whole) * 1e6).astype(np.int64)
    times = np.where(np.isnan(seconds), np.datetime64("NaT", "us"), microseconds.astype("datetime64[us]"))
    if unit == "D":
        values = pd.Series(times.astype("datetime64[D]").astype(object), dtype=object)
    elif zone:
        values = pd.Series(times).dt.tz_localize("UTC").dt.tz_convert(zone)
    else:
        values = pd.Series(times)
    return replace(column, values=values, codes=column.values)


def outside_calendar(seconds: Any) -> Bools:
    """The mask of those seconds since 1970 that lie before the year 1 or after 9999."""
    return (seconds < FIRST_SECOND) | (seconds >= LAST_SECOND)


def as_durations(column: Column) -> Column:
    """Convert a count of seconds to durations."""
    column.reading.followed.add(TableRule.TIMES)
    seconds = column.values.to_numpy(dtype=float, na_value=np.nan)
    impossible = np.abs(seconds) > 9e9  # more would overflow in nanoseconds
    if impossible.any():
        return with_impossible_date(column, impossible)
    return replace(column, values=pd.Series(pd.to_timedelta(seconds, unit="s")), codes=column.values)

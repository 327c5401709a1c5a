"""Read a column of dates as days since 1 January 1970."""

import calendar
import datetime
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from detect.arrays import Floats
from detect.errors import InputError
from detect.messages import Message
from unwash.tables.column import Column
from unwash.tables.reading import TableRule
from unwash.text import NO_NUMBER, fold

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_TIME = (
    r"(?:[ t,:]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<zone>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
# Two numbers and then the year, such as 01/02/2024. Only here are the day and the month told apart by position.
_POSITIONAL = re.compile(r"(?P<first>\d\d?)(?P<by>[-/.])(?P<middle>\d\d?)(?P=by)" + _YEAR + _TIME)
_PATTERNS = [
    re.compile(r"(?P<year>\d{4})(?P<by>[-/.])(?P<month>\d\d?)(?P=by)(?P<day>\d\d?)" + _TIME),
    _POSITIONAL,
    re.compile(r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- ]?(?P<name>[a-z]{3,9})\.?,?[- ]?" + _YEAR + _TIME),
    re.compile(r"(?P<name>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? " + _YEAR + _TIME),
    re.compile(r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)" + _TIME),
    re.compile(r"(?:(?P<month>\d\d?)[/.]|(?P<name>[a-z]{3,9})[- ])(?P<year>(?:19|20)\d\d)" + _TIME),
]
DAY_FIRST = "day-first"
MONTH_FIRST = "month-first"
ORDERS = (DAY_FIRST, MONTH_FIRST)
FIRST_YEAR = 1930  # of the hundred that two digits stand for, as in Excel


class AmbiguousDates(InputError):
    """The order of the day, the month and the year cannot be told from the dates."""


class Dates(NamedTuple):
    """A column that has been read as dates.

    Attributes:
        values: Days since 1970, NaN where missing, shape (n_rows,).
        order: One of `ORDERS`, if the day and the month were told apart by position.
        first_year: The first of the hundred years that two digits stand for.
    """

    values: Floats
    order: str | None
    first_year: int


def _date_fields(key: str) -> dict[str, str]:
    """The fields of a folded date, by their names in `_PATTERNS`. Empty if the text is no date."""
    for pattern in _PATTERNS:
        if match := pattern.fullmatch(key):
            return {name: text for name, text in match.groupdict().items() if text}
    return {}


def _full_year(two_digits: int, first_year: int) -> int:
    """The year with these last digits, among the hundred from `first_year` on."""
    return first_year + (two_digits - first_year) % 100


def _parse_days(key: str, order: str, first_year: int = FIRST_YEAR, *, in_utc: bool = False) -> float | None:
    """A folded date as days since 1970, or None if it is no date.

    A time counts as its local clock shows it, whatever its zone, unless it is wanted `in_utc`.
    """
    fields = _date_fields(key)
    if not fields:
        return None
    if "first" in fields:
        fields["day"] = fields["first" if order == DAY_FIRST else "middle"]
        fields["month"] = fields["middle" if order == DAY_FIRST else "first"]
    year = int(fields["year"])
    if len(fields["year"]) == 2:
        year = _full_year(year, first_year)
    month = _MONTHS.get(fields["name"], 0) if "name" in fields else int(fields["month"])
    hour = int(fields.get("hour", 0))
    if "half" in fields:
        hour = hour % 12 + (12 if fields["half"] == "pm" else 0)
    try:
        time = datetime.datetime(year, month, int(fields.get("day", 1)), hour, int(fields.get("minute", 0)))
    except ValueError:
        return None
    zone = fields.get("zone", "+0")
    offset = 3600 * int(zone) + 60 * int(zone[0] + fields.get("zone_minutes", "0")) if in_utc else 0
    return (calendar.timegm(time.timetuple()) + float(fields.get("second", 0)) - offset) / 86400


def iso_day(text: str) -> float | None:
    """A date such as 9999-12-31 as days since 1970. None for any other text."""
    return _parse_days(text, DAY_FIRST) if re.fullmatch(r"\d{4}-\d\d-\d\d", text) else None


def holds_dates(column: Column) -> bool:
    """Whether most of a column's first distinct values are dates. Months such as 03.2021 count only if all are."""
    if column.is_temporal or column.is_typed:
        return column.is_temporal
    keys = [key for key in map(fold, column.spellings.labels[:200]) if key not in NO_NUMBER]
    dates = [key for key in keys if any(_parse_days(key, order) is not None for order in ORDERS)]
    if dates and all(re.fullmatch(r"\d+\.\d+", key) for key in dates):
        if len(dates) == len(keys):
            column.reading.followed.add(TableRule.MONTHS)
        return len(dates) == len(keys)
    return 2 * len(dates) > len(keys)


def read_dates(
    column: Column, model_order: str | None = None, first_year: int | None = None, *, in_utc: bool = False
) -> Dates:
    """Read a column as dates, or durations as days, and record its extent.

    Args:
        model_order: A saved model's order of day and month. It is used if neither the user nor the dates give one.
        first_year: The first of the hundred years that two digits stand for. By default the dates decide.
        in_utc: Whether times with a zone are converted to UTC. Otherwise they count as their local clock shows them.

    Raises:
        AmbiguousDates: Nothing settles the order.
    """
    dtype = column.values.dtype
    if dtype.kind == "m":
        column.reading.followed.add(TableRule.TIMES)
        days = (column.values / pd.Timedelta(days=1)).to_numpy(dtype=float, na_value=np.nan)
        column.record_extent("number", days)
        return Dates(days, None, FIRST_YEAR)
    if dtype.kind == "M" and not isinstance(dtype, pd.ArrowDtype):
        if getattr(dtype, "tz", None):
            column.reading.followed.add(TableRule.TIMES)
        dates = Dates(_datetimes_to_days(column.values, in_utc=in_utc), None, first_year or FIRST_YEAR)
    else:
        dates = _parse_text(column, model_order, first_year, in_utc=in_utc)
    column.record_extent("date", dates.values)
    return dates


def _datetimes_to_days(values: pd.Series, *, in_utc: bool) -> Floats:
    """Typed times as days since 1970. They equal what `_parse_days` gives for their text, to the last digit."""
    if getattr(values.dtype, "tz", None):
        values = values.dt.tz_convert(None) if in_utc else values.dt.tz_localize(None)
    times = values.to_numpy()
    minutes = times.astype("datetime64[m]")
    seconds = (times - minutes) / np.timedelta64(1, "s")
    return (60 * minutes.astype(float) + seconds) / 86400


def _parse_text(column: Column, model_order: str | None, first_year: int | None, *, in_utc: bool) -> Dates:
    reading = column.reading
    spellings = column.spellings
    choice = f"date order in {column.name}"
    requested = reading.options.date_order or reading.saved_format(choice)
    orders = [order for order in ORDERS if order == requested] or list(ORDERS)
    keys = ["" if key in NO_NUMBER else key for key in map(fold, spellings.labels)]
    if any(_date_fields(key).get("zone") for key in keys[:100]):
        reading.followed.add(TableRule.TIMES)
    if len(orders) > 1 and _may_be_year_first(keys):
        problem = Message(
            "maybe-year-first",
            "could be year first. If it is, write the years in full. If not, give {--date-order day-first} or "
            "{--date-order month-first}.",
        )
        raise AmbiguousDates(column.cell_message(spellings.codes >= 0, problem))
    _ask_about_swapped_dates(column, keys)
    first_year = first_year or _choose_first_year(column, keys)
    attempts = {
        order: [_parse_days(key, order, first_year, in_utc=in_utc) if key else np.nan for key in keys]
        for order in orders
    }
    complete = {order: np.array(days, dtype=float) for order, days in attempts.items() if None not in days}
    if not complete:
        closest = min(attempts.values(), key=lambda days: days.count(None))
        problem = Message("not-a-date", "is not a date like the others. Mend it.")
        if column.can_be_dropped:
            problem = Message("not-a-date", "is not a date like the others. Mend it, or name the column in {--drop}.")
        raise column.cell_error(spellings.rows_where(day is None for day in closest), problem)
    order = _choose_order(column, complete, model_order)
    is_positional = len(complete) == 1 and any(map(_POSITIONAL.fullmatch, keys))
    if is_positional:
        reading.record(choice, order, guessed=reading.options.date_order is None)
    return Dates(spellings.per_row(complete[order], np.nan), order if is_positional else None, first_year)


def _choose_order(column: Column, days_by_order: dict[str, Floats], model_order: str | None) -> str:
    """The order to use, of those that read every spelling. If the two give different days, it is the model's."""
    if len(days_by_order) == 1:
        return next(iter(days_by_order))
    differs = np.nan_to_num(days_by_order[DAY_FIRST] - days_by_order[MONTH_FIRST]) != 0
    if not differs.any():
        return DAY_FIRST
    if model_order is None:
        problem = Message(
            "ambiguous-date-order",
            "could be day first or month first. Give {--date-order day-first} or {--date-order month-first}.",
        )
        raise AmbiguousDates(column.cell_message(column.spellings.rows_where(differs), problem))
    return model_order


def _may_be_year_first(keys: list[str]) -> bool:
    """Whether these are dates such as 21-08-31, whose last part varies as days do, and more than their first."""
    matches = [match for match in map(_POSITIONAL.fullmatch, keys) if match and len(match["year"]) == 2]
    firsts = {int(match["first"]) for match in matches}
    lasts = {int(match["year"]) for match in matches}
    middles_are_months = all(int(match["middle"]) <= 12 for match in matches)
    return len(lasts) > len(firsts) and lasts <= set(range(1, 32)) and middles_are_months


def _choose_first_year(column: Column, keys: list[str]) -> int:
    """The first of the hundred years that a column's two-digit years stand for.

    That is 1930, unless the years run across it. The century then breaks in the middle of the widest gap between them.
    """
    written = (_date_fields(key).get("year", "") for key in keys[:20_000])
    years = sorted({int(year) for year in written if len(year) == 2})
    if len(years) < 2:
        return FIRST_YEAR
    gaps = np.diff([*years, years[0] + 100])  # after each year
    gap_at_default = gaps[np.searchsorted(years, FIRST_YEAR % 100) - 1]
    if gap_at_default > np.sort(gaps)[-2]:
        return FIRST_YEAR
    first_year = FIRST_YEAR
    if gap_at_default < gaps.max():
        after_widest_gap = years[(gaps.argmax() + 1) % len(years)]
        first_year = 1900 + after_widest_gap - (int(gaps.max()) - 1) // 2
        # Most of the years stay in the century that they have by default.
        n_moved_back = sum(_full_year(year, FIRST_YEAR) >= first_year + 100 for year in years)
        if 2 * n_moved_back > len(years):
            first_year += 100
    column.reading.followed.add(TableRule.CENTURY)
    full_years = [_full_year(year, first_year) for year in years]
    notice = Message(
        "two-digit-years",
        "Read the two-digit years in column {column!r} as {first} to {last}.",
        column=column.name,
        first=min(full_years),
        last=max(full_years),
    )
    column.notify("two-digit years", notice)
    return first_year


def _ask_about_swapped_dates(column: Column, keys: list[str]) -> None:
    """Ask about text among real dates of which none is past the 12th.

    A spreadsheet that expects the other order makes dates of those that it can, wrongly, and leaves the rest as text.
    """
    days = [value.day for value in column.distinct.values if isinstance(value, datetime.date)]
    if len(days) >= 5 and max(days) <= 12 and any(map(_POSITIONAL.fullmatch, keys)):
        question = Message(
            "swapped-dates",
            "Column {column!r} mixes dates with text such as 25/01/2024, and no date is past the 12th. A spreadsheet "
            "may have swapped their days and months. If so, import the column again.",
            column=column.name,
        )
        column.ask("swapped dates?", question)

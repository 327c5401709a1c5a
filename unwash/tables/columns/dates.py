"""Dates as numbers: days since 1 January 1970."""

import calendar
import datetime
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from detect.arrays import Floats
from detect.errors import InputError
from unwash.tables.column import Column
from unwash.tables.reading import TableRule
from unwash.tables.text import NO_NUMBER, fold

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: at for at, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_TIME = (
    r"(?:[ t,:]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<zone>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _TIME)
    for form in (
        r"(?P<year>\d{4})(?P<by>[-/.])(?P<month>\d\d?)(?P=by)(?P<day>\d\d?)",
        r"(?P<first>\d\d?)(?P<by>[-/.])(?P<next>\d\d?)(?P=by)" + _YEAR,
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- ]?(?P<name>[a-z]{3,9})\.?,?[- ]?" + _YEAR,
        r"(?P<name>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? " + _YEAR,
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?:(?P<month>\d\d?)[/.]|(?P<name>[a-z]{3,9})[- ])(?P<year>(?:19|20)\d\d)",
    )
]
ORDERS = ("day-first", "month-first")
_ORDER_FLAGS = " or ".join(f"--date-order {order}" for order in ORDERS)
FIRST_YEAR = 1930  # of the hundred that two digits stand for, as in Excel


class AmbiguousDates(InputError):
    """The dates could be day first or month first."""


class Dates(NamedTuple):
    """Days since 1970, NaN where missing. `order` is set where day and month are told apart by position."""

    values: Floats
    order: str | None
    first_year: int


def _parts(key: str) -> dict[str, str]:
    found = next(filter(None, (form.fullmatch(key) for form in _FORMS)), None)
    return {name: text for name, text in found.groupdict().items() if text} if found else {}


def _days(key: str, order: str, first_year: int = FIRST_YEAR, *, in_utc: bool = False) -> float | None:
    """A time counts as its own clock shows it, whatever its zone, unless it is wanted `in_utc`."""
    if not (parts := _parts(key)):
        return None
    if "first" in parts:
        parts["day"], parts["month"] = (parts["first"], parts["next"])[:: 1 if order == "day-first" else -1]
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year = first_year + (year - first_year) % 100
    month = _MONTHS.get(parts["name"], 0) if "name" in parts else int(parts["month"])
    hour = int(parts.get("hour", 0))
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    try:
        moment = datetime.datetime(year, month, int(parts.get("day", 1)), hour, int(parts.get("minute", 0)))
    except ValueError:
        return None
    zone = parts.get("zone", "+0")
    offset = 3600 * int(zone) + 60 * int(zone[0] + parts.get("zone_minutes", "0")) if in_utc else 0
    return (calendar.timegm(moment.timetuple()) + float(parts.get("second", 0)) - offset) / 86400


def iso_day(text: str) -> float | None:
    """The day of a date such as 9999-12-31. None for any other text."""
    return _days(text, ORDERS[0]) if re.fullmatch(r"\d{4}-\d\d-\d\d", text) else None


def holds_dates(column: Column) -> bool:
    """Whether most of the first distinct values are dates. Months such as 03.2021 must all be."""
    if column.values.dtype.kind in "Mm" or column.is_typed:
        return column.values.dtype.kind in "Mm"
    keys = [key for key in map(fold, column.spellings.labels[:200]) if key not in NO_NUMBER]
    dates = [key for key in keys if any(_days(key, order) is not None for order in ORDERS)]
    if dates and all(re.fullmatch(r"\d+\.\d+", key) for key in dates):
        if len(dates) == len(keys):
            column.reading.followed.add(TableRule.MONTHS)
        return len(dates) == len(keys)
    return 2 * len(dates) > len(keys)


def _may_be_year_first(keys: list[str]) -> bool:
    """Dates such as 21-08-31 whose last part varies as days do, and more than their first."""
    short = [found for key in keys if (found := _FORMS[1].fullmatch(key)) and len(found["year"]) == 2]
    firsts, lasts = ({int(found[part]) for found in short} for part in ("first", "year"))
    return len(lasts) > len(firsts) and lasts <= set(range(1, 32)) and all(int(found["next"]) <= 12 for found in short)


def _first_year(column: Column, keys: list[str]) -> int:
    """Two-digit years are taken to begin where none is near. That is at 1930, unless they run across it."""
    years = sorted({int(year) for key in keys[:20_000] if len(year := _parts(key).get("year", "")) == 2})
    if len(years) < 2:
        return FIRST_YEAR
    gaps = np.diff([*years, years[0] + 100])  # after each year
    if (usual := gaps[np.searchsorted(years, FIRST_YEAR % 100) - 1]) > np.sort(gaps)[-2]:
        return FIRST_YEAR
    first = 1900 + years[(gaps.argmax() + 1) % len(years)] - (int(gaps.max()) - 1) // 2
    first += 100 * (2 * sum(FIRST_YEAR + (year - FIRST_YEAR) % 100 >= first + 100 for year in years) > len(years))
    first = FIRST_YEAR if usual == gaps.max() else first
    column.reading.followed.add(TableRule.CENTURY)
    read = sorted(first + (year - first) % 100 for year in years)
    column.tell("two-digit years", f"Read the two-digit years in column {column.name!r} as {read[0]} to {read[-1]}.")
    return first


def _ask_about_swapped_dates(column: Column, keys: list[str]) -> None:
    """A spreadsheet with the other order makes dates of those that it can, wrongly, and leaves the rest as text."""
    days = [value.day for value in column.distinct[1] if isinstance(value, datetime.date)]
    if len(days) >= 5 and max(days) <= 12 and any(map(_FORMS[1].fullmatch, keys)):
        question = (
            f"Column {column.name!r} mixes dates with text such as 25/01/2024, and no date is past the 12th. A "
            "spreadsheet may have swapped their days and months. If so, import the column again."
        )
        column.ask("swapped dates?", question)


def _typed_days(values: pd.Series, *, in_utc: bool) -> Floats:
    """The same days as `_days` gives, to the last digit."""
    if getattr(values.dtype, "tz", None):
        values = values.dt.tz_convert(None) if in_utc else values.dt.tz_localize(None)
    moments = values.to_numpy()
    minutes = moments.astype("datetime64[m]")
    seconds = (moments - minutes) / np.timedelta64(1, "s")
    return (60 * minutes.astype(float) + seconds) / 86400


def read_dates(
    column: Column, model_order: str | None = None, first_year: int | None = None, *, in_utc: bool = False
) -> Dates:
    """A column's dates. The order of day and month is given, or shown by the dates, or else that of a model."""
    reading = column.reading
    choice = f"date order in {column.name}"
    if column.values.dtype.kind == "m":
        reading.followed.add(TableRule.TIMES)
        days = (column.values / pd.Timedelta(days=1)).to_numpy(dtype=float, na_value=np.nan)
        return Dates(column.noted("number", days), None, FIRST_YEAR)
    if column.values.dtype.kind == "M" and not isinstance(column.values.dtype, pd.ArrowDtype):
        if getattr(column.values.dtype, "tz", None):
            reading.followed.add(TableRule.TIMES)
        return Dates(column.noted("date", _typed_days(column.values, in_utc=in_utc)), None, first_year or FIRST_YEAR)
    spelt = column.spellings
    given = next((order for order in ORDERS if order == (reading.options.date_order or reading.spelling(choice))), None)
    keys = ["" if key in NO_NUMBER else key for key in map(fold, spelt.labels)]
    if any(_parts(key).get("zone") for key in keys[:100]):
        reading.followed.add(TableRule.TIMES)
    if given is None and _may_be_year_first(keys):
        problem = f"could be year first. If it is, write the years in full. If not, give {_ORDER_FLAGS}."
        raise AmbiguousDates(column.about(spelt.codes >= 0, problem))
    _ask_about_swapped_dates(column, keys)
    first_year = first_year or _first_year(column, keys)
    readings = {
        order: [_days(key, order, first_year, in_utc=in_utc) if key else np.nan for key in keys]
        for order in ([given] if given else ORDERS)
    }
    complete = {order: np.array(days, dtype=float) for order, days in readings.items() if None not in days}
    if not complete:
        closest = min(readings.values(), key=lambda days: days.count(None))
        remedy = "Mend it, or name the column in --drop." if column.can_be_dropped else "Mend it."
        raise column.error(spelt.where(day is None for day in closest), f"is not a date like the others. {remedy}")
    order = next(iter(complete))
    if len(complete) == 2 and (differ := np.nan_to_num(complete[ORDERS[0]] - complete[ORDERS[1]]) != 0).any():
        if model_order is None:
            problem = f"could be day first or month first. Give {_ORDER_FLAGS}."
            raise AmbiguousDates(column.about(spelt.where(differ), problem))
        order = model_order
    if positional := len(complete) == 1 and any(map(_FORMS[1].fullmatch, keys)):
        reading.record(choice, order, guessed=reading.options.date_order is None)
    return Dates(column.noted("date", spelt.spread(complete[order], np.nan)), order if positional else None, first_year)

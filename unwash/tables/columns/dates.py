"""Dates as numbers: days since 1 January 1970."""

import calendar
import datetime
import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from detect.arrays import Floats
from detect.errors import InputError
from unwash.tables.table import Column
from unwash.tables.text import NO_NUMBER, fold

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: at for at, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_TIME = (
    r"(?:[ t,]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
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
        r"(?:(?P<month>\d\d?)/|(?P<name>[a-z]{3,9})[- ])(?P<year>(?:19|20)\d\d)",
    )
]
ORDERS = ("day-first", "month-first")


class AmbiguousDates(InputError):
    """The dates could be day first or month first."""


@dataclass(frozen=True, eq=False)
class Dates:
    """Days since 1970, NaN where missing. `order` is set where day and month are told apart by position."""

    values: Floats
    order: str | None = None


def _days(key: str, order: str) -> float | None:
    found = next(filter(None, (form.fullmatch(key) for form in _FORMS)), None)
    if found is None:
        return None
    parts = {name: text for name, text in found.groupdict().items() if text}
    if "first" in parts:
        parts["day"], parts["month"] = (parts["first"], parts["next"])[:: 1 if order == "day-first" else -1]
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 30 else 1900  # as Excel does
    month = _MONTHS.get(parts["name"], 0) if "name" in parts else int(parts["month"])
    hour = int(parts.get("hour", 0))
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    try:
        moment = datetime.datetime(year, month, int(parts.get("day", 1)), hour, int(parts.get("minute", 0)))
    except ValueError:
        return None
    zone = parts.get("zone", "+0")
    offset = 3600 * int(zone) + 60 * int(zone[0] + parts.get("zone_minutes", "0"))
    return (calendar.timegm(moment.timetuple()) + float(parts.get("second", 0)) - offset) / 86400


def date_share(column: Column) -> float:
    """The share of the first distinct values that are dates."""
    if column.values.dtype.kind in "Mm":
        return 1.0
    if column.typed_numbers is not None:
        return 0.0
    keys = [key for key in map(fold, column.spellings.labels[:200]) if key not in NO_NUMBER]
    return sum(any(_days(key, order) is not None for order in ORDERS) for key in keys) / max(len(keys), 1)


def _may_be_year_first(keys: list[str]) -> bool:
    """Dates such as 21-08-31 whose last part varies as days do, and more than their first."""
    short = [found for key in keys if (found := _FORMS[1].fullmatch(key)) and len(found["year"]) == 2]
    firsts, lasts = ({int(found[part]) for found in short} for part in ("first", "year"))
    return len(lasts) > len(firsts) and lasts <= set(range(1, 32)) and all(int(found["next"]) <= 12 for found in short)


def read_dates(column: Column, given: str | None, saved: str | None = None, missing: Collection[str] = ()) -> Dates:
    """A column's dates. The order of day and month is `given`, or shown by the dates, or else the `saved` one."""
    if column.values.dtype.kind == "m":
        return Dates((column.values / pd.Timedelta(days=1)).to_numpy(dtype=float, na_value=np.nan))
    spelt = column.spellings
    keys = [fold(label) for label in spelt.labels]
    if given is None and _may_be_year_first(keys):
        problem = "could be year first. Write years in full, or give --date-order."
        raise AmbiguousDates(str(column.error(spelt.codes >= 0, problem)))
    readings = {
        order: [np.nan if key in NO_NUMBER or key in missing else _days(key, order) for key in keys]
        for order in ([given] if given else ORDERS)
    }
    complete = {order: np.array(days, dtype=float) for order, days in readings.items() if None not in days}
    if not complete:
        closest = min(readings.values(), key=lambda days: days.count(None))
        unread = spelt.spread([day is None for day in closest], False).astype(bool)
        raise column.error(unread, "is not a date like the others. Mend it, or name the column in --drop.")
    order = next(iter(complete))
    if len(complete) == 2 and (differ := np.nan_to_num(complete[ORDERS[0]] - complete[ORDERS[1]]) != 0).any():
        if saved is None:
            problem = "could be day first or month first. Give --date-order."
            raise AmbiguousDates(str(column.error(spelt.spread(differ, False), problem)))
        order = saved
    positional = any(_FORMS[1].fullmatch(key) for key in keys) and (len(complete) == 1 or saved is not None)
    return Dates(spelt.spread(complete[order], np.nan), order if positional else None)

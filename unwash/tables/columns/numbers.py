"""Numbers as people write them: decimal commas, thousands separators, currencies, per cent signs and units."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats
from unwash.notices import Notices
from unwash.tables.table import Column, Table, is_typed_number
from unwash.tables.text import NO_NUMBER, fold, value_key

_CODES = "usd eur gbp chf cad aud nzd jpy cny inr sek nok dkk pln czk huf brl mxn zar sgd hkd rm z\u0142 k\u010d"
_MONEY = rf"(?:[a-z]{{0,2}}[$\u00a2-\u00a5\u20a0-\u20bf]|{_CODES.replace(' ', '|')}|kr\.?|rs\.?)"
# Any word may stand after a space, but without one, only these are units: 1st and 4b are categories.
_ATTACHED = r"yrs?|years?|hrs?|kg|lbs?|km|cm|mm|\u00b0[cf]?"
_NUMBER = re.compile(
    rf"(?P<open>\()? ?(?P<sign>[-+\u2212])? ?(?P<before>{_MONEY})? ?(?P<late>[-+\u2212(])? ?"
    r"(?P<digits>\d(?:[\d.,' \u2019]*\d)?\.?|[.,]\d+)(?:e(?P<exponent>[-+]?\d{1,3}))?(?P<trailing>-)?"
    rf"(?: ?(?P<after>%|{_MONEY}|{_ATTACHED})| (?P<unit>[^\W\d_][^\d()]{{0,11}}))? ?(?P<close>\))?",
)
_NO_MONEY = re.compile(rf"{_MONEY} ?-|- ?{_MONEY}")
_DECIMAL_COMMA = re.compile(r"-?\d+,(\d\d?|\d{4,})")
_INFINITE = re.compile(r"[-+]?(inf|infinity|\u221e)")


def _style(mark: str, other: str) -> re.Pattern[str]:
    # Groups of two before the last three are the Indian way.
    grouped = rf"[1-9]\d{{0,2}}(?:(?P<gap>[{other}' \u2019])\d{{3}}(?:(?P=gap)\d{{3}})*|(?:{other}\d\d)+{other}\d{{3}})"
    return re.compile(rf"(?P<whole>{grouped}|\d*)(?:{mark}(?P<part>\d*))?")


_STYLES = {".": _style(r"\.", ","), ",": _style(",", r"\.")}
_NO_DIGITS = re.compile(r"\D")


class _Parsed(NamedTuple):
    """A value under a decimal point and under a decimal comma (None if it cannot be read so), and its unit."""

    point: float | None
    comma: float | None
    unit: str


@dataclass(frozen=True, eq=False)
class Numeric:
    """A column's numbers, NaN where missing. `mark` is the decimal mark, if the column has separators."""

    values: Floats
    unit: str = ""
    mark: str | None = None


def _parse(text: str) -> _Parsed | None:
    if _DECIMAL_COMMA.fullmatch(text):  # by far the commonest case, and several times faster this way
        return _Parsed(None, float(text.replace(",", ".")), "")
    if _INFINITE.fullmatch(text):
        return _Parsed(np.inf, np.inf, "")
    # Spreadsheets keep a number as text with '5 or ="5", and accountants write 5,- for 5.00 and $- for 0.
    text = text.removeprefix("'").removeprefix('="').removesuffix('"').replace(",-", "")
    found = _NUMBER.fullmatch(text.replace("-", "0") if "-" in text and _NO_MONEY.fullmatch(text) else text)
    if not found:
        return None
    bracketed = bool(found["open"] or found["late"] == "(")
    signs = [sign for sign in (found["open"], found["sign"], found["late"], found["trailing"]) if sign]
    if bracketed != bool(found["close"]) or len(signs) > 1:
        return None
    unit = found["before"] or (found["after"] or found["unit"] or "").removesuffix("s")
    # Shifting the exponent gives 12.3% exactly the value of 0.123, which dividing by 100 would not.
    exponent = int(found["exponent"] or 0) - 2 * (unit == "%")
    sign = "-" if signs and signs != ["+"] else ""
    point, comma = (
        float(f"{sign}0{_NO_DIGITS.sub('', read['whole'])}.{read['part'] or 0}e{exponent}") if read else None
        for read in (style.fullmatch(found["digits"]) for style in _STYLES.values())
    )
    return None if point is None and comma is None else _Parsed(point, comma, unit)


def _parse_levels(column: Column, missing: Collection[str]) -> list[_Parsed | None]:
    """One for each spelling: NaN if it means "missing", and None if it is no number."""
    parsed: list[_Parsed | None] = []
    for value, label in zip(column.distinct[1], column.spellings.labels, strict=True):
        key = fold(label)
        if key in NO_NUMBER or (missing and value_key(key) in missing):
            parsed.append(_Parsed(np.nan, np.nan, ""))
        else:
            parsed.append(
                _Parsed(float(value), float(value), "")
                if not isinstance(value, str) and is_typed_number(value)
                else _parse(key)
            )
    return parsed


def number_share(column: Column, missing: Collection[str] = ()) -> float:
    """The share of values that are numbers, of those that are not missing, judged by the first few thousand."""
    if column.typed_numbers is not None:
        return 1.0
    present = np.flatnonzero(column.spellings.codes >= 0)
    head = present[:: max(1, len(present) // 2000)]
    sample = Column(column.name, column.values.iloc[head], column.rows[head])
    parsed = _parse_levels(sample, missing)
    counts = sample.spellings.counts
    numbers = sum(count for count, one in zip(counts, parsed, strict=True) if one and one.point == one.point)
    words = sum(count for count, one in zip(counts, parsed, strict=True) if one is None)
    return float(numbers / (numbers + words)) if numbers + words else 1.0


def non_numbers(column: Column, missing: Collection[str]) -> list[int]:
    """The spellings that are neither numbers nor missing."""
    return [at for at, one in enumerate(_parse_levels(column, missing)) if one is None]


def has_several_words(column: Column) -> bool:
    """Whether different words follow the numbers, as in "2 bed flat" and "3 bed house"."""
    units = {one.unit for one in _parse_levels(column, ()) if one and one.unit[:1].isalpha()}
    return len({unit for unit in units if not re.fullmatch(_MONEY, unit)}) > 1


def read_numbers(
    column: Column,
    table: Table,
    notices: Notices,
    missing: Collection[str] = (),
    saved_mark: str | None = None,
    *,
    remedy: str | None = None,
) -> Numeric:
    """A column's numbers, or an error at its first value that is not one. The usual `remedy` is for a feature."""
    numeric = _typed(column, missing) or _from_text(column, table, notices, missing, saved_mark, remedy)
    if (infinite := np.abs(numeric.values) > 1e150).any():
        remedy = remedy or "Mend it, or leave the cell empty."
        raise column.error(infinite, f"is infinite, or too large to compute with. {remedy}")
    return numeric


def _typed(column: Column, missing: Collection[str]) -> Numeric | None:
    values = None if missing else column.typed_numbers
    return None if values is None else Numeric(values)


def _from_text(
    column: Column, table: Table, notices: Notices, missing: Collection[str], saved_mark: str | None, remedy: str | None
) -> Numeric:
    spelt, levels = column.spellings, _parse_levels(column, missing)

    def where(flags: Iterable[bool]) -> np.ndarray:
        return spelt.spread(list(flags), False).astype(bool)

    parsed = [one for one in levels if one is not None]
    if len(parsed) < len(levels):
        remedy = remedy or "Mend it, declare it with --missing, or name the column in --categorical or --drop."
        raise column.error(where(one is None for one in levels), f"is not a number. {remedy}")
    if "-" in spelt.labels:
        notices.add(f"Read '-' in column {column.name!r} as missing. If it stands for 0, write that instead.")
    units = [one.unit for one in parsed if one.unit]
    unit = units[0] if units else ""
    # A currency may stand beside some amounts only, but 5 beside 5% could mean either.
    if any(odd := [one.unit != unit and bool(one.unit or (unit == "%" and (one.point or 0) > 0)) for one in parsed]):
        raise column.error(where(odd), f"is not in {unit!r} as other values are. Write the column in one unit.")

    readable = {".": [one.point is not None for one in parsed], ",": [one.comma is not None for one in parsed]}
    differs = [one.point != one.comma and one.point == one.point for one in parsed]
    mark = table.decimal
    if mark is None and any(differs):
        choice = f"decimal in {column.name}"
        if table.settled is not None:
            mark = "," if table.settled.get(choice) == "," else "."
        elif all(readable["."]) and all(readable[","]):
            mark = _settle(column, where(differs), unit, table, notices, saved_mark)
        else:
            mark = max(readable, key=lambda option: (all(readable[option]), spelt.counts @ readable[option]))
        if mark == "," or any("," in label for label in spelt.labels):
            table.record(choice, mark)
    if not all(readable[mark or "."]):
        raise column.error(
            where(not flag for flag in readable[mark or "."]),
            f"cannot be read with {mark!r} as the decimal mark. Write the column one way, or give --decimal.",
        )
    values = spelt.spread(np.array([one.comma if mark == "," else one.point for one in parsed], dtype=float), np.nan)
    return Numeric(values, unit, mark if any("," in label for label in spelt.labels) or mark == "," else None)


def _settle(
    column: Column, doubtful: np.ndarray, unit: str, table: Table, notices: Notices, saved_mark: str | None
) -> str:
    """The decimal mark of a column such as 1,234 and 5,678, which could be read either way."""
    shown = {mark for other in table.columns if (mark := _evident_mark(other, table))}
    if len(shown) == 1:
        return shown.pop()
    example = column.spellings.labels[column.spellings.codes[np.argmax(doubtful)]]
    separator = table.reading.get("separator")
    # Where commas separate fields, or the money is dollars or pounds, the decimal mark is a point by custom.
    customary = separator == "," or unit in ("$", "\u00a3") or ("." in example and separator != ";")
    if shown or not (saved_mark or customary):
        raise column.error(
            doubtful, "could have a decimal mark or a thousands separator. Give --decimal . or --decimal ,"
        )
    mark = saved_mark or "."
    if "," in example or separator != ",":
        notices.add(f"Read {example!r} in column {column.name!r} with {mark!r} as the decimal mark; see --decimal.")
    return mark


def _evident_mark(column: Column, table: Table) -> str | None:
    """The decimal mark that a column's text leaves no doubt of."""
    if (values := column.typed_numbers) is not None:
        return "." if "separator" in table.reading and (np.modf(np.nan_to_num(values))[0] != 0).any() else None
    parsed = _parse_levels(Column(column.name, column.values.iloc[:2000], column.rows[:2000]), ())
    readings = [one for one in parsed if one is not None]
    if len(readings) < len(parsed):
        return None
    point, comma = all(one.point is not None for one in readings), all(one.comma is not None for one in readings)
    return None if point == comma else "." if point else ","

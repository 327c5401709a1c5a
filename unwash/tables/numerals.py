"""Parse one number as people write it: decimal commas, thousands separators, currencies, per cent signs and units."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats

POWERS_OF_TEN = 10.0 ** np.arange(23)  # all that double precision holds exactly
_CURRENCY_CODES = (
    "usd eur gbp chf cad aud nzd jpy cny inr sek nok dkk pln czk huf brl mxn zar sgd hkd rm z\u0142 k\u010d"
)
CURRENCY = rf"(?:[a-z]{{0,2}}[$\u00a2-\u00a5\u20a0-\u20bf]|{_CURRENCY_CODES.replace(' ', '|')}|kr\.?|rs\.?)"
# After a space, any word is a unit. With no space only these are, since 1st and 4b are categories.
_ATTACHED_UNITS = r"yrs?|years?|hrs?|kg|lbs?|km|cm|mm|\u00b0[cf]?"
_NUMBER = re.compile(
    rf"(?P<open>\()? ?(?P<sign>[-+\u2212])? ?(?P<prefix>{CURRENCY})? ?(?P<late_sign>[-+\u2212(])? ?"
    r"(?P<digits>\d(?:[\d.,' \u2019]*\d)?\.?|[.,]\d+)(?:e(?P<exponent>[-+]?\d{1,3}))?(?P<trailing_sign>-)?"
    rf"(?: ?(?P<suffix>%|{CURRENCY}|{_ATTACHED_UNITS})| (?P<unit>[^\W\d_][^\d()]{{0,11}}))? ?(?P<close>\))?",
)
_PLAIN_NUMBER = re.compile(r"(?i)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)")
_ZERO_AMOUNT = re.compile(rf"{CURRENCY} ?-|- ?{CURRENCY}")
_INFINITE = re.compile(r"[-+]?(inf|infinity|\u221e)")
# A month, a day or a time of day that is written with a point.
_DOTTED_TIME = re.compile(r"\d\d?\.(19|20)\d\d|(19|20)\d\d\.[01]?\d|(0[1-9]|[1-3]\d|[1-9])\.[0-5]\d\.?|00\.\d\d")
_DIGITS_TO_ONES = str.maketrans("23456789", "11111111")
_NON_DIGIT = re.compile(r"\D")


def _digits_pattern(decimal_mark: str, thousands: str) -> re.Pattern[str]:
    """The pattern of a number's digits under one decimal mark. Both arguments are regular expressions."""
    in_threes = rf"(?P<gap>[{thousands}' \u2019])\d{{3}}(?:(?P=gap)\d{{3}})*"
    indian = rf"(?:{thousands}\d\d)+{thousands}\d{{3}}"  # groups of two before the last three
    return re.compile(rf"(?P<whole>[1-9]\d{{0,2}}(?:{in_threes}|{indian})|\d*)(?:{decimal_mark}(?P<fraction>\d*))?")


_WITH_POINT = _digits_pattern(r"\.", ",")
_WITH_COMMA = _digits_pattern(",", r"\.")


class Numeral(NamedTuple):
    """A written number, before its decimal mark is known.

    Attributes:
        point: Its value under a decimal point, or None if it cannot be read so.
        comma: Its value under a decimal comma, or None if it cannot be read so.
        unit: The per cent sign, currency or unit beside it.
    """

    point: float | None
    comma: float | None
    unit: str = ""

    def under(self, decimal_mark: str | None) -> float:
        """The value under this decimal mark, or under the other if it cannot be read so."""
        if decimal_mark == ",":
            return (self.point or 0.0) if self.comma is None else self.comma
        return (self.comma or 0.0) if self.point is None else self.point


MISSING_NUMERAL = Numeral(np.nan, np.nan)


def parse_numeral(text: str) -> Numeral | None:
    """The number in a folded text, or None if it is no number."""
    if _INFINITE.fullmatch(text):
        return Numeral(np.inf, np.inf)
    # Spreadsheets keep a number as text with '5 or ="5", and accountants write 5,- for 5.00 and $- for 0.
    text = text.removeprefix("'").removeprefix('="').removesuffix('"').replace(",-", "")
    if "-" in text and _ZERO_AMOUNT.fullmatch(text):
        text = text.replace("-", "0")
    match = _NUMBER.fullmatch(text)
    if not match:
        return None
    opens_bracket = bool(match["open"] or match["late_sign"] == "(")
    signs = [sign for sign in match.group("open", "sign", "late_sign", "trailing_sign") if sign]
    if opens_bracket != bool(match["close"]) or len(signs) > 1:
        return None
    unit = match["prefix"] or (match["suffix"] or match["unit"] or "").removesuffix("s")
    exponent = int(match["exponent"] or 0)
    if unit == "%":
        exponent -= 2  # this gives 12.3% exactly the value of 0.123, which dividing by 100 would not
    sign = "-" if signs and signs != ["+"] else ""
    point = _to_float(sign, _WITH_POINT.fullmatch(match["digits"]), exponent)
    comma = _to_float(sign, _WITH_COMMA.fullmatch(match["digits"]), exponent)
    return None if point is None and comma is None else Numeral(point, comma, unit)


def _to_float(sign: str, digits: re.Match[str] | None, exponent: int) -> float | None:
    if digits is None:
        return None
    return float(f"{sign}0{_NON_DIGIT.sub('', digits['whole'])}.{digits['fraction'] or 0}e{exponent}")


def numbers_among(texts: Iterable[str], decimal_mark: str | None = None) -> list[float]:
    """The values of those texts that are plain numbers. A comma is allowed only if it is the decimal mark."""
    written = (text.strip().replace(",", ".") if decimal_mark == "," else text.strip() for text in texts)
    return [float(text) for text in written if _PLAIN_NUMBER.fullmatch(text)]


def evident_decimal_mark(texts: set[str]) -> str | None:
    """The only decimal mark under which all of one column's values can be read, or None if they do not show one."""
    if all(map(_DOTTED_TIME.fullmatch, texts)) and not all(text[1:2] == "." and len(text) < 5 for text in texts):
        return None
    # Values that differ only in their digits give the same answer, so one of each shape is parsed.
    numerals = [parse_numeral(shape) for shape in {text.translate(_DIGITS_TO_ONES) for text in texts}]
    fits_point = all(numeral and numeral.point is not None for numeral in numerals)
    fits_comma = all(numeral and numeral.comma is not None for numeral in numerals)
    if fits_point == fits_comma:
        return None
    return "." if fits_point else ","


def as_shown(values: Floats) -> Floats:
    """Single-precision values as the shortest decimals that round to them, in double precision.

    In single precision 0.3 is 0.30000001, which a rule `above 0.3` would take in. This gives the same as printing the
    numbers and parsing them again, many times faster.
    """
    single = values.astype(np.float32)
    shown = values.astype(float)
    (pending,) = np.nonzero(np.isfinite(shown) & (shown != 0))
    magnitudes = np.floor(np.log10(np.abs(shown[pending]))).astype(int)
    extreme = np.abs(magnitudes) > 14
    shown[pending[extreme]] = single[pending[extreme]].astype(str).astype(float)
    pending = pending[~extreme]
    magnitudes = magnitudes[~extreme]
    for digits in range(6, 10):  # every decimal of six digits has a value of its own, and nine tell any two apart
        decimals = digits - 1 - magnitudes
        up = POWERS_OF_TEN[np.maximum(decimals, 0)]
        down = POWERS_OF_TEN[np.maximum(-decimals, 0)]
        rounded = np.rint(shown[pending] * up / down) * down / up
        round_trips = rounded.astype(np.float32) == single[pending]
        shown[pending[round_trips]] = rounded[round_trips]
        pending = pending[~round_trips]
        magnitudes = magnitudes[~round_trips]
    return shown

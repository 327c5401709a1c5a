"""One number as people write it: decimal commas, thousands separators, currencies, per cent signs and units."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats

POWERS = 10.0 ** np.arange(23)  # all that double precision holds exactly
_CODES = "usd eur gbp chf cad aud nzd jpy cny inr sek nok dkk pln czk huf brl mxn zar sgd hkd rm z\u0142 k\u010d"
MONEY = rf"(?:[a-z]{{0,2}}[$\u00a2-\u00a5\u20a0-\u20bf]|{_CODES.replace(' ', '|')}|kr\.?|rs\.?)"
# Any word may stand after a space, but without one, only these are units: 1st and 4b are categories.
_ATTACHED = r"yrs?|years?|hrs?|kg|lbs?|km|cm|mm|\u00b0[cf]?"
_NUMBER = re.compile(
    rf"(?P<open>\()? ?(?P<sign>[-+\u2212])? ?(?P<before>{MONEY})? ?(?P<late>[-+\u2212(])? ?"
    r"(?P<digits>\d(?:[\d.,' \u2019]*\d)?\.?|[.,]\d+)(?:e(?P<exponent>[-+]?\d{1,3}))?(?P<trailing>-)?"
    rf"(?: ?(?P<after>%|{MONEY}|{_ATTACHED})| (?P<unit>[^\W\d_][^\d()]{{0,11}}))? ?(?P<close>\))?",
)
_PLAIN = re.compile(r"(?i)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)")
_NO_MONEY = re.compile(rf"{MONEY} ?-|- ?{MONEY}")
_INFINITE = re.compile(r"[-+]?(inf|infinity|\u221e)")
# A month, a day or a time of day that is written with a point.
_CALENDAR = re.compile(r"\d\d?\.(19|20)\d\d|(19|20)\d\d\.[01]?\d|(0[1-9]|[1-3]\d|[1-9])\.[0-5]\d\.?|00\.\d\d")


def _style(mark: str, other: str) -> re.Pattern[str]:
    # Groups of two before the last three are the Indian way.
    grouped = rf"[1-9]\d{{0,2}}(?:(?P<gap>[{other}' \u2019])\d{{3}}(?:(?P=gap)\d{{3}})*|(?:{other}\d\d)+{other}\d{{3}})"
    return re.compile(rf"(?P<whole>{grouped}|\d*)(?:{mark}(?P<part>\d*))?")


_STYLES = _style(r"\.", ","), _style(",", r"\.")
_SHAPE = str.maketrans("23456789", "11111111")
_NO_DIGITS = re.compile(r"\D")


class Numeral(NamedTuple):
    """A value under a decimal point and under a decimal comma (None if it cannot be read so), and its unit."""

    point: float | None
    comma: float | None
    unit: str = ""

    def under(self, mark: str | None) -> float:
        """The value under this decimal mark, or else under the other."""
        first, second = (self.comma, self.point) if mark == "," else (self.point, self.comma)
        return (second or 0.0) if first is None else first


ABSENT = Numeral(np.nan, np.nan)


def parse(text: str) -> Numeral | None:
    """None if the text, which is folded, is no number."""
    if _INFINITE.fullmatch(text):
        return Numeral(np.inf, np.inf)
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
        for read in (style.fullmatch(found["digits"]) for style in _STYLES)
    )
    return None if point is None and comma is None else Numeral(point, comma, unit)


def numbers_among(texts: Iterable[str], mark: str | None = None) -> list[float]:
    """Those of these texts that are plain numbers. A comma counts only if it is the decimal `mark`."""
    written = (text.strip().replace(",", ".") if mark == "," else text.strip() for text in texts)
    return [float(text) for text in written if _PLAIN.fullmatch(text)]


def evident_mark(texts: set[str]) -> str | None:
    """The decimal mark that one column's values leave no doubt of."""
    if all(map(_CALENDAR.fullmatch, texts)) and not all(text[1:2] == "." and len(text) < 5 for text in texts):
        return None
    # Values of one shape have one answer.
    numerals = [parse(shape) for shape in {text.translate(_SHAPE) for text in texts}]
    point, comma = (all(one and one[under] is not None for one in numerals) for under in (0, 1))
    return None if point == comma else "." if point else ","


def as_shown(values: Floats) -> Floats:
    """Each value as the shortest decimal that it is the nearest to, in double precision.

    In single precision 0.3 is 0.30000001, which a rule `above 0.3` would take in. This gives what reading the printed
    numbers gives, many times faster.
    """
    single, shown = values.astype(np.float32), values.astype(float)
    (left,) = np.nonzero(np.isfinite(shown) & (shown != 0))
    magnitudes = np.floor(np.log10(np.abs(shown[left]))).astype(int)
    extreme = np.abs(magnitudes) > 14
    shown[left[extreme]] = single[left[extreme]].astype(str).astype(float)
    left, magnitudes = left[~extreme], magnitudes[~extreme]
    for digits in range(6, 10):  # every decimal of six digits has a value of its own, and nine tell any two apart
        decimals = digits - 1 - magnitudes
        up, down = POWERS[np.maximum(decimals, 0)], POWERS[np.maximum(-decimals, 0)]
        rounded = np.rint(shown[left] * up / down) * down / up
        same = rounded.astype(np.float32) == single[left]
        shown[left[same]] = rounded[same]
        left, magnitudes = left[~same], magnitudes[~same]
    return shown

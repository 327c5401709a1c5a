"""Figures as text."""

import math


def number(value: float | None, digits: int = 4) -> str:
    return "-" if value is None else "infinite" if math.isinf(value) else f"{round(value, digits) + 0.0:.{digits}f}"


def percent(share: float, *, up: bool = False, digits: int = 0) -> str:
    """A share, rounded so as not to overstate: down for what was reached, up for a ceiling."""
    scaled = round(share * 10 ** (digits + 2), 6)
    return f"{(math.ceil(scaled) if up else math.floor(scaled)) / 10**digits:.{digits}f}%"


def ratio(value: float | None, digits: int = 2) -> str:
    """Rounded down, so that a ratio just short of four fifths never shows as 0.80."""
    finite = value is not None and math.isfinite(value)
    return number(math.floor(round((value or 0) * 10**digits, 6)) / 10**digits if finite else value, digits)


def count(value: float) -> str:
    """Of people. It need not be whole for a mixture, or under weights."""
    return f"{value:,.0f}" if value == round(value) else f"{value:,.1f}" if value >= 1 else f"{value:.3g}"

"""Figures as text."""

import math


def number(value: float | None, digits: int = 4) -> str:
    """A figure to a fixed number of decimals, with a dash for None."""
    if value is None:
        return "-"
    if math.isinf(value):
        return "infinite"
    return f"{round(value, digits) + 0.0:.{digits}f}"  # adding 0 turns -0.0 into 0.0


def percent(share: float, *, up: bool = False, digits: int = 0) -> str:
    """A share, rounded so as not to overstate: down for what was reached, and `up` for a ceiling."""
    scaled = round(share * 10 ** (digits + 2), 6)
    rounded = math.ceil(scaled) if up else math.floor(scaled)
    return f"{rounded / 10**digits:.{digits}f}%"


def setting_as_percent(share: float) -> str:
    """A share that the user chose, with all of its digits."""
    return f"{100 * share:g}%"


def ratio(value: float | None, digits: int = 2) -> str:
    """A ratio, rounded down so that one just short of four fifths never shows as 0.80."""
    if value is None or not math.isfinite(value):
        return number(value, digits)
    return number(math.floor(round(value * 10**digits, 6)) / 10**digits, digits)


def count(people: float) -> str:
    """A number of people. It need not be whole for a mixture, or under weights."""
    if people == round(people):
        return f"{people:,.0f}"
    return f"{people:,.1f}" if people >= 1 else f"{people:.3g}"


def points(difference: float) -> str:
    """A difference between two shares, in percentage points."""
    return f"{number(100 * difference, 1)} points"

"""Numbers that stand for "no answer", such as -999, and not for an amount."""

import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from itertools import takewhile

import numpy as np

from detect.arrays import Floats
from unwash.tables.column import Column
from unwash.tables.text import NO_ANSWER, NO_NUMBER, NOTHING, fold, spell

LAST_LIKELY_DAY = 300_000  # since 1970. Databases write 9999-12-31 for a date that has not come.
FAR = 1e4  # widths of a column's bulk, in root mean square. Past it, ordinary models have margins that no cut covers.
MOST_FAR_VALUES = 5
_CODE = re.compile(r"-[1-9]|-?(9+[5-9]?|([678])\2+|90{2,}[1-9])")


def looks_like_a_code(number: float) -> bool:
    return bool(_CODE.fullmatch(spell(number).replace(".", "")))


def codes_among(values: Floats, *, in_a_role: bool = False, ends: tuple[float, float] | None = None) -> list[float]:
    """The numbers such as -9 or 999 that lie apart from the rest. Give the values' `ends` if they are known already.

    In a feature, a code lies three times the others' range away. Below numbers that are never negative, a distance of
    6, or of five usual steps, is enough. In a role one code can turn a result, so a gap in the steps is enough.
    """

    def is_candidate(number: float) -> bool:
        return looks_like_a_code(number) or (in_a_role and number in (7, 8))  # as in 1, 2, 7 and 9

    low, high = ends or (np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan))
    if not (looks_like_a_code(low) or is_candidate(high)):
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    lowest = [code for code in takewhile(looks_like_a_code, distinct[:9].tolist()) if code < 0]
    highest = [code for code in takewhile(is_candidate, distinct[:-10:-1].tolist()) if code > 0]
    if len(distinct) - len(lowest) - len(highest) < 2 and -1 in lowest:  # it is half of the pair -1 and 1
        lowest.remove(-1)
    rest = distinct[len(lowest) : len(distinct) - len(highest)]
    if len(rest) < 2:
        return []
    steps = np.diff(rest)
    above = 3 * (rest[-1] - rest[0])
    below = min(above, 5 * np.median(steps), 6) if rest[0] >= 0 else above
    codes = []
    for outwards, edge, far in ((lowest[::-1], rest[0], below), (highest[::-1], rest[-1], above)):
        for code in outwards:
            rows = counts[distinct == code][0]
            if in_a_role and len(distinct) <= 20 and rest[0] >= 0:
                is_apart = abs(code - edge) > steps.max() or [code] == lowest == [-1]
            elif in_a_role:
                is_apart = abs(code - edge) > (min(far, 3 * steps.max()) if rows > 1 else far)
            else:  # most rows of a feature cannot be unknown
                is_apart = abs(code - edge) > far and (code < 0 or 2 * rows < len(values))
            if is_apart:
                codes.append(code)
            else:
                edge = code
    return sorted(codes)


def labelled_codes(column: Column) -> list[float]:
    """Among numbers with a few labels: those that say there was no answer, or that lie apart and look like codes."""
    if not (column.labels and column.is_typed):
        return []
    values = column.floats
    apart = codes_among(values, in_a_role=True)
    codes = []
    for code, label in column.labels.items():
        is_a_bound = spell(abs(code)) in label  # as in "99 or older"
        if code in values and (says_no_answer(label) or (code in apart and not is_a_bound)):
            codes.append(float(code))
    return codes


def says_no_answer(label: str) -> bool:
    key = fold(label)
    return key in NO_NUMBER - NOTHING or bool(NO_ANSWER.search(key))


def far_values(values: Floats, span: float) -> list[float]:
    """The fewest extreme values that lie very far from the rest, which is the bulk. `span` is the range of them all."""
    # Any bulk holds these, so the first rows settle most columns with no need to sort them all.
    first = values[:1000]
    inner = np.unique(first[~np.isnan(first)])[MOST_FAR_VALUES:-MOST_FAR_VALUES]
    if span <= FAR * (np.ptp(inner) if inner.size else 0):
        return []
    values = values[~np.isnan(values)]
    distinct = np.unique(values)
    for count in range(1, min(MOST_FAR_VALUES, len(distinct) - 2) + 1):
        for below in range(count + 1):
            bulk = distinct[below : len(distinct) - count + below]
            # A few close values, such as 99.99 and 100, say nothing of the column's scale.
            width = bulk[-1] - bulk[0] if len(bulk) >= 10 else max(bulk[-1] - bulk[0], np.abs(bulk).max(), 1)
            if span > FAR * width:
                distances = (values - np.clip(values, bulk[0], bulk[-1])) / span  # so that no square overflows
                if span * np.sqrt(np.mean(distances**2)) > FAR * width:
                    return np.setdiff1d(distinct, bulk).tolist()
    return []


def codes_in_a_feature(column: Column, values: Floats) -> list[float]:
    """All the codes among the numbers or dates that a feature has just been read as."""
    kind, low, high, _, _ = column.extent
    if kind == "date":
        return np.unique(values[values > LAST_LIKELY_DAY]).tolist() if low <= LAST_LIKELY_DAY < high else []
    if not low < high:
        return []
    is_narrow = column.values.dtype.kind in "iu" and high - low <= FAR  # whole numbers differ by 1 at least
    far = [] if is_narrow else far_values(values, high - low)
    return sorted({*labelled_codes(column), *codes_among(values, ends=(low, high)), *far})


def rough_span(column: Column) -> tuple[float, float]:
    """The ends of a feature, rounded outwards to one digit so that neither is one person's value."""
    low, high = (Decimal(f"{end:.12g}") for end in (column.extent.low, column.extent.high))
    return float(Context(1, ROUND_FLOOR).plus(low)), float(Context(1, ROUND_CEILING).plus(high))


def spellings_of(column: Column, values: Floats, codes: list[float]) -> list[str]:
    """How the column writes these of its `values`, from the least up."""
    (rows,) = np.nonzero(np.isin(values, codes))
    return list(dict.fromkeys(column.take(rows[np.argsort(values[rows], kind="stable")]).spellings.labels))

"""Find missing-value codes: numbers such as -999 that stand for "no answer", and not for an amount."""

import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from itertools import takewhile

import numpy as np

from detect.arrays import Floats
from unwash.tables.column import Column
from unwash.text import NO_ANSWER, NO_NUMBER, NONE_WORDS, fold, spell

LAST_LIKELY_DAY = 300_000  # since 1970. Databases write 9999-12-31 for a date that has not come.
# A root-mean-square distance, in widths of a column's bulk. Past it, ordinary models have margins that no cut covers.
FAR = 1e4
MAX_FAR_VALUES = 5
_CODE = re.compile(r"-[1-9]|-?(9+[5-9]?|([678])\2+|90{2,}[1-9])")


def looks_like_code(number: float) -> bool:
    """Whether a number is written as codes are, such as -1, 99, 998, 777 or 9001."""
    return bool(_CODE.fullmatch(spell(number).replace(".", "")))


def codes_among(values: Floats, *, has_role: bool = False, ends: tuple[float, float] | None = None) -> list[float]:
    """The numbers such as -9 or 999 that lie apart from the other values, in rising order.

    In a feature, a code lies three times the others' range away. Below numbers that are never negative, a distance of
    6, or of five usual steps, is enough.

    Args:
        has_role: Whether the values are decisions, groups or the like. One code can then turn a result, so it is
            enough that it lies further away than the steps between the others.
        ends: The least and the greatest value, if they are known already.
    """

    def may_be_high_code(number: float) -> bool:
        return looks_like_code(number) or (has_role and number in (7, 8))  # as in 1, 2, 7 and 9

    low, high = ends or (np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan))
    if not (looks_like_code(low) or may_be_high_code(high)):
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    low_candidates = [code for code in takewhile(looks_like_code, distinct[:9].tolist()) if code < 0]
    high_candidates = [code for code in takewhile(may_be_high_code, distinct[:-10:-1].tolist()) if code > 0]
    if len(distinct) - len(low_candidates) - len(high_candidates) < 2 and -1 in low_candidates:
        low_candidates.remove(-1)  # it is half of the pair -1 and 1
    ordinary = distinct[len(low_candidates) : len(distinct) - len(high_candidates)]
    if len(ordinary) < 2:
        return []
    steps = np.diff(ordinary)
    never_negative = ordinary[0] >= 0
    gap_above = 3 * (ordinary[-1] - ordinary[0])
    gap_below = min(gap_above, 5 * np.median(steps), 6) if never_negative else gap_above

    def lies_apart(code: float, distance: float, min_gap: float) -> bool:
        n_rows = counts[distinct == code][0]
        if not has_role:  # most rows of a feature cannot be unknown
            return distance > min_gap and (code < 0 or 2 * n_rows < len(values))
        if len(distinct) <= 20 and never_negative:
            return distance > steps.max() or (code == -1 and low_candidates == [-1])
        return distance > (min(min_gap, 3 * steps.max()) if n_rows > 1 else min_gap)

    codes = []
    sides = ((low_candidates, ordinary[0], gap_below), (high_candidates, ordinary[-1], gap_above))
    for candidates, edge, min_gap in sides:
        for code in reversed(candidates):  # outwards from the ordinary values
            if lies_apart(code, abs(code - edge), min_gap):
                codes.append(code)
            else:
                edge = code
    return sorted(codes)


def labelled_codes(column: Column) -> list[float]:
    """The codes among numbers with a few labels: their label says "no answer", or they lie apart from the rest."""
    if not (column.labels and column.is_typed):
        return []
    values = column.floats
    apart = codes_among(values, has_role=True)
    codes = []
    for code, label in column.labels.items():
        is_bound = spell(abs(code)) in label  # as in "99 or older"
        if code in values and (says_no_answer(label) or (code in apart and not is_bound)):
            codes.append(float(code))
    return codes


def says_no_answer(label: str) -> bool:
    """Whether a label is `Unknown`, `NA` or the like. `None` is not, since it may be an answer."""
    key = fold(label)
    return key in NO_NUMBER - NONE_WORDS or bool(NO_ANSWER.search(key))


def far_values(values: Floats, span: float) -> list[float]:
    """The fewest extreme values that lie very far from the rest, which is the bulk. `span` is the range of them all."""
    # Any bulk holds the inner values of the first rows, and that settles most columns with no need to sort them.
    head = values[:1000]
    inner = np.unique(head[~np.isnan(head)])[MAX_FAR_VALUES:-MAX_FAR_VALUES]
    if span <= FAR * (np.ptp(inner) if inner.size else 0):
        return []
    values = values[~np.isnan(values)]
    distinct = np.unique(values)
    for n_far in range(1, min(MAX_FAR_VALUES, len(distinct) - 2) + 1):
        for n_below in range(n_far + 1):
            bulk = distinct[n_below : len(distinct) - n_far + n_below]
            width = bulk[-1] - bulk[0]
            if len(bulk) < 10:  # a few close values, such as 99.99 and 100, say nothing of the column's scale
                width = max(width, np.abs(bulk).max(), 1)
            if span > FAR * width:
                distances = (values - np.clip(values, bulk[0], bulk[-1])) / span  # so that no square overflows
                if span * np.sqrt(np.mean(distances**2)) > FAR * width:
                    return np.setdiff1d(distinct, bulk).tolist()
    return []


def codes_in_feature(column: Column, values: Floats) -> list[float]:
    """All the codes among the numbers or dates that a feature has just been read as, in rising order."""
    low = column.extent.low
    high = column.extent.high
    if column.extent.type == "date":
        return np.unique(values[values > LAST_LIKELY_DAY]).tolist() if low <= LAST_LIKELY_DAY < high else []
    if not low < high:
        return []
    is_narrow = column.values.dtype.kind in "iu" and high - low <= FAR  # whole numbers differ by 1 at least
    far = [] if is_narrow else far_values(values, high - low)
    return sorted({*labelled_codes(column), *codes_among(values, ends=(low, high)), *far})


def rough_span(column: Column) -> tuple[float, float]:
    """A feature's least and greatest value, rounded outwards to one digit so that neither is one person's value."""
    low = Decimal(f"{column.extent.low:.12g}")
    high = Decimal(f"{column.extent.high:.12g}")
    return float(Context(1, ROUND_FLOOR).plus(low)), float(Context(1, ROUND_CEILING).plus(high))


def spellings_of(column: Column, values: Floats, codes: list[float]) -> list[str]:
    """How the column spells these codes among its `values`, from the least up."""
    (rows,) = np.nonzero(np.isin(values, codes))
    in_order = rows[np.argsort(values[rows], kind="stable")]
    return list(dict.fromkeys(column.take(in_order).spellings.labels))

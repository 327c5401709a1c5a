"""Rows that look like totals: by a label, by their sums, or by their place below the table."""

import re
from itertools import pairwise

import numpy as np

from detect.arrays import Bools, Ints
from unwash.tables.column import Column
from unwash.tables.columns.numbers import rough_numbers
from unwash.tables.numerals import parse
from unwash.tables.text import fold, spell

_TOTAL = r"(.* |sub-?)?totals?|totals? ?(for|of|all|[(:\d]).*|sum|\w*summe|(ins)?gesamt\w*"
_STATISTIC = r"all|overall|count|av(g|erages?)|mean|median|mittelwert|durchschnitt"
_LABEL = re.compile(rf"(?im)^({_TOTAL}|{_STATISTIC})[:.]?$")
MOST_SUMMARY_ROWS = 20
FEWEST_ADDENDS = 10  # for a sum in one column alone to be no accident


def find_totals(columns: list[Column], among: Bools, unfit: Bools) -> Bools:
    """The rows that look like totals. Those that are `unfit` lack a valid decision or a valid group.

    A label marks such a row, and marks any of the last rows if it stands nowhere else. Elsewhere a labelled row must
    also sum those above it. The first or the last row is a total, with no label, if it sums all the others.
    """
    labelled = np.zeros_like(among)
    labelled_once = np.zeros_like(among)
    for column in columns:
        if (own := labelled_rows(column) & among).any():
            labelled |= own
            labelled_once |= own & column.spellings.where(column.spellings.counts == 1)
    plain = np.flatnonzero(among & ~labelled)
    if not len(plain):
        return np.zeros_like(among)
    totals = labelled & unfit
    totals[plain[-1] :] |= labelled_once[plain[-1] :]
    starts = [0, *np.flatnonzero(labelled).tolist()]
    if not totals[labelled].all() and len(starts) <= 1 + len(plain) // 2:
        for start, at in list(pairwise(starts))[:1000]:
            block = plain[np.searchsorted(plain, start) : np.searchsorted(plain, at)]
            totals[at] = totals[at] or _is_the_sum(columns, at, block, is_labelled=True)
    totals[plain[-1]] |= _is_the_sum(columns, plain[-1], plain[:-1], is_labelled=False)
    totals[plain[0]] |= _is_the_sum(columns, plain[0], plain[1:], is_labelled=False)
    return totals


def labelled_rows(column: Column, *, totals_only: bool = False) -> Bools:
    """The rows in which this column says `Total`, `Mean` or the like. A common value is a category, and no label."""
    if column.is_typed or column.values.dtype.kind in "Mm":
        return np.zeros(len(column.rows), dtype=bool)
    spelt = column.spellings
    short = "\n".join(label for label in spelt.labels if len(label) < 60)
    found = {match[0] for match in _LABEL.finditer(short)}
    if totals_only:
        found = {label for label in found if re.fullmatch(rf"({_TOTAL})[:.]?", label, re.IGNORECASE)}
    if not found:
        return np.zeros(len(column.rows), dtype=bool)
    most = max(1, len(column.rows) // 8)
    return spelt.where(label in found and rows <= most for label, rows in zip(spelt.labels, spelt.counts, strict=True))


def summary_below(columns: list[Column], skipped: Bools) -> Bools:
    """A few last rows, below an empty row or a title, that all lack a column in which every row above has a value."""
    (people,) = np.nonzero(~skipped)
    below = np.zeros_like(skipped)
    if not len(people) or not skipped[people[0] : people[-1]].any():
        return below
    start = np.flatnonzero(skipped[: people[-1]])[-1]
    below[start:] = ~skipped[start:]
    if below.sum() <= min(MOST_SUMMARY_ROWS, len(people) / 10):
        for column in columns:
            blank = column.values.isna().to_numpy()
            if blank[below].all() and not blank[~skipped & ~below].any():
                return below
    return np.zeros_like(skipped)


def _is_the_sum(columns: list[Column], at: int, others: Ints, *, is_labelled: bool) -> bool:
    """Whether a row holds the sums of the other rows in so many columns, or of so many numbers, as is no accident."""
    addends: list[int] = []
    sample = np.append(others[:200], at)
    for column in columns:
        if column.codes is not None or not (column.is_typed or parse(fold(spell(column.values.iloc[at])))):
            continue
        sizes = np.abs(np.nan_to_num(rough_numbers(column.take(sample))))
        if not sizes[-1] > sizes[:-1].sum() / 2:  # which it would be even if a few were negative
            continue
        numbers = rough_numbers(column)
        terms = np.nan_to_num(numbers[others])
        with np.errstate(all="ignore"):
            is_equal = np.isclose(terms.sum(), numbers[at], rtol=1e-4, atol=0)
        # Two rows with one huge code make no sum.
        if is_equal and np.abs(terms).max() < 0.99 * abs(numbers[at]):
            addends.append(int(np.count_nonzero(terms)))
    if is_labelled:
        return len(addends) > 1 or sum(addends) >= 5
    return max(addends, default=0) >= FEWEST_ADDENDS or sum(count >= 3 for count in addends) > 1

"""Find the rows that look like totals: by a label, by their sums, or by their place below the table."""

import re
from itertools import pairwise

import numpy as np

from detect.arrays import Bools, Ints
from unwash.tables.column import Column
from unwash.tables.columns.numbers import rough_numbers
from unwash.tables.numerals import parse_numeral
from unwash.text import fold, spell

_TOTAL = r"(.* |sub-?)?totals?|totals? ?(for|of|all|[(:\d]).*|sum|\w*summe|(ins)?gesamt\w*"
_STATISTIC = r"all|overall|count|av(g|erages?)|mean|median|mittelwert|durchschnitt"
_SUMMARY_LABEL = re.compile(rf"(?im)^({_TOTAL}|{_STATISTIC})[:.]?$")
MAX_SUMMARY_ROWS = 20
MIN_ADDENDS = 10  # for a sum in only one column to be no accident


def find_totals(columns: list[Column], among: Bools, incomplete: Bools) -> Bools:
    """The mask of those rows `among` some that look like totals.

    A label such as `Total` is enough in a row that is `incomplete`, lacking a valid decision or a valid group. It is
    also enough in the last rows, if it stands nowhere else. Any other labelled row must also sum those above it.
    The first or the last row needs no label if it sums all the others.
    """
    labelled = np.zeros_like(among)
    uniquely_labelled = np.zeros_like(among)
    for column in columns:
        labelled_here = rows_labelled_as_summary(column) & among
        if labelled_here.any():
            labelled |= labelled_here
            uniquely_labelled |= labelled_here & column.spellings.rows_where(column.spellings.counts == 1)
    unlabelled = np.flatnonzero(among & ~labelled)
    if not len(unlabelled):
        return np.zeros_like(among)
    first = unlabelled[0]
    last = unlabelled[-1]
    totals = labelled & incomplete
    totals[last:] |= uniquely_labelled[last:]
    boundaries = [0, *np.flatnonzero(labelled).tolist()]
    if not totals[labelled].all() and len(boundaries) <= 1 + len(unlabelled) // 2:
        for start, position in list(pairwise(boundaries))[:1000]:
            block = unlabelled[np.searchsorted(unlabelled, start) : np.searchsorted(unlabelled, position)]
            totals[position] = totals[position] or _is_sum_of(columns, position, block, is_labelled=True)
    totals[last] |= _is_sum_of(columns, last, unlabelled[:-1], is_labelled=False)
    totals[first] |= _is_sum_of(columns, first, unlabelled[1:], is_labelled=False)
    return totals


def rows_labelled_as_summary(column: Column, *, totals_only: bool = False) -> Bools:
    """The mask of the rows in which this column says `Total` or, unless `totals_only`, `Mean` or the like.

    A value that is common is a category, and no such label.
    """
    if column.is_typed or column.is_temporal:
        return np.zeros(len(column.rows), dtype=bool)
    spellings = column.spellings
    # One search through all the values is far faster than one for each.
    short_values = "\n".join(label for label in spellings.labels if len(label) < 60)
    summary_labels = {match[0] for match in _SUMMARY_LABEL.finditer(short_values)}
    if totals_only:
        summary_labels = {label for label in summary_labels if re.fullmatch(rf"({_TOTAL})[:.]?", label, re.IGNORECASE)}
    if not summary_labels:
        return np.zeros(len(column.rows), dtype=bool)
    max_count = max(1, len(column.rows) // 8)
    counted_labels = zip(spellings.labels, spellings.counts, strict=True)
    return spellings.rows_where(label in summary_labels and count <= max_count for label, count in counted_labels)


def find_summary_block(columns: list[Column], skipped: Bools) -> Bools:
    """The mask of a summary at the end of the table, if there is one.

    That is a few last rows, below a `skipped` one, that all lack a column in which every row above has a value.
    """
    (kept,) = np.nonzero(~skipped)
    block = np.zeros_like(skipped)
    if not len(kept) or not skipped[kept[0] : kept[-1]].any():
        return block
    start = np.flatnonzero(skipped[: kept[-1]])[-1]
    block[start:] = ~skipped[start:]
    if block.sum() <= min(MAX_SUMMARY_ROWS, len(kept) / 10):
        for column in columns:
            is_blank = column.null_rows()
            if is_blank[block].all() and not is_blank[~skipped & ~block].any():
                return block
    return np.zeros_like(skipped)


def _is_sum_of(columns: list[Column], position: int, others: Ints, *, is_labelled: bool) -> bool:
    """Whether a row holds the sums of the `others`, in so many columns or of so many numbers that it is no accident."""
    addend_counts: list[int] = []  # for each column in which it is the sum
    sample = np.append(others[:200], position)
    for column in columns:
        if column.codes is not None or not (
            column.is_typed or parse_numeral(fold(spell(column.values.iloc[position])))
        ):
            continue
        # A sample rules out most columns. A sum would pass this test even if a few of its terms were negative.
        sizes = np.abs(np.nan_to_num(rough_numbers(column.take(sample))))
        if not sizes[-1] > sizes[:-1].sum() / 2:
            continue
        numbers = rough_numbers(column)
        terms = np.nan_to_num(numbers[others])
        with np.errstate(all="ignore"):
            is_equal = np.isclose(terms.sum(), numbers[position], rtol=1e-4, atol=0)
        # Two rows with one huge code make no sum.
        if is_equal and np.abs(terms).max() < 0.99 * abs(numbers[position]):
            addend_counts.append(int(np.count_nonzero(terms)))
    if is_labelled:
        return len(addend_counts) > 1 or sum(addend_counts) >= 5
    return max(addend_counts, default=0) >= MIN_ADDENDS or sum(count >= 3 for count in addend_counts) > 1

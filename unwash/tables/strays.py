"""Tell the rows that are not people, such as a second header, a total or a footnote, by one rule.

Each cell is held against the rest of its column, and an empty one says nothing. A row whose decision or group is a
common value is a person, however sparse. Any other row is not, if no more of its cells fit than clash.
"""

import re
from collections.abc import Sequence

import numpy as np

from detect.arrays import Bools, Ints
from unwash.tables.columns.numbers import number_share
from unwash.tables.numerals import ABSENT
from unwash.tables.table import Column, Table
from unwash.tables.text import fold

EMPTY, NUMBER, SHARED, ALONE, HEADING, SUM, LABEL = range(7)  # how a cell stands: two ways to fit, and four to clash
_LABEL = re.compile(r"(.{1,40} )?(sub-?)?totals?|total .{1,40}|sum|\w*summe|(ins)?gesamt\w*|average|mean|all|overall")


def find_strays(table: Table, keys: Sequence[Column]) -> dict[int, str]:
    """The position of each such row, and what it looks like. `keys` hold the decision and the groups, if known."""
    columns = [*table.columns, *(column for column in keys if column not in table.columns)]
    suspect = np.full(len(table.rows), len(columns) > 1)
    for column in keys:
        suspect &= ~_is_common(column)
    if not suspect.any():
        return {}
    tally = np.zeros((LABEL + 1, suspect.sum()), dtype=np.int16)
    for column in columns:
        tally[_standing(column)[suspect], np.arange(tally.shape[1])] += 1
    fit, plain = tally[NUMBER] + tally[SHARED], tally[HEADING:].sum(0)
    clash = plain + tally[ALONE]
    stray = (fit <= clash) & (clash > 0) & ((plain > 0) | (fit == 0))
    stray |= (tally[LABEL] > 0) & (tally[SHARED] == 0)  # means lie among the numbers
    if not keys:  # any row is a suspect, so it takes more
        cut_short = np.isin(table.rows, [*table.short])[suspect] | (tally[EMPTY] >= max(len(columns) - 1, 3))
        stray &= (plain > 1) & (tally[SHARED] == 0) | cut_short & (fit == 0)
    looks = np.select([tally[SUM:].any(0), 2 * clash >= max(len(columns), 3)], ["a total", "a second header"], "a note")
    return dict(zip(np.flatnonzero(suspect)[stray].tolist(), looks[stray].tolist(), strict=True))


def _is_common(column: Column) -> Bools:
    spelt, rare, no_values = column.spellings, max(1, len(column.rows) // 100), (fold(column.name), "")
    return spelt.where(
        rows > rare and fold(label) not in no_values for label, rows in zip(spelt.labels, spelt.counts, strict=True)
    )


def _standing(column: Column) -> Ints:
    if column.is_typed:
        standing = np.where(np.isnan(values := column.floats), EMPTY, NUMBER)
    else:
        spelt, numeric, rare = column.spellings, number_share(column) > 0.5, max(1, len(column.rows) // 100)
        numerals = column.numerals if numeric else [None] * len(spelt.labels)

        def of(key: str, rows: int, numeral: object) -> int:
            if not key or numeral:
                return NUMBER if key and numeral != ABSENT else EMPTY
            if rows <= rare and _LABEL.fullmatch(key):
                return LABEL
            return HEADING if key == fold(column.name) or (numeric and rows <= rare) else SHARED if rows > 1 else ALONE

        standing = spelt.spread([*map(of, map(fold, spelt.labels), spelt.counts, numerals)], EMPTY).astype(int)
        mark = "," if any(one and one.point is None for one in numerals) else "."
        values = spelt.spread([one.under(mark) if one else np.nan for one in numerals], np.nan)
    with np.errstate(all="ignore"):
        is_sum = np.abs(2 * values / np.nansum(values) - 1) < 1e-3
    return np.where(is_sum & (is_sum.sum() == 1) & (np.count_nonzero(np.nan_to_num(values)) > 3), SUM, standing)

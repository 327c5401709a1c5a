"""Tell the rows that are not people, such as a second header, a total or a footnote, by one rule.

Each cell is held against the rest of its column. It fits, or clashes, or says nothing, as an empty one does. A row is
no person if no more of its cells fit than clash, unless its decision or its group is a common value.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from detect.arrays import Bools, Floats, Ints
from detect.errors import InputError
from unwash.tables.columns.bands import band_ends
from unwash.tables.columns.numbers import number_share
from unwash.tables.numerals import ABSENT
from unwash.tables.table import Column, Levels, Table
from unwash.tables.text import fold

EMPTY, ALONE, NUMBER, SHARED, HEADING, SUMMARY = range(6)  # two ways to say nothing, two to fit and two to clash
_LABEL = re.compile(
    r"(?im)^(.* |sub-?)?(totals?|total .*|sum|\w*summe|(ins)?gesamt\w*|all|overall|count|n|av(g|erages?)|mean|median"
    r"|mittelwert|durchschnitt|(max|min)(imum)?)[:.]?$"
)


def find_strays(table: Table, keys: Sequence[Column]) -> dict[int, str]:
    """The position of each such row, and what it looks like. `keys` are the decision and the groups, if known."""
    size, columns = len(table.rows), []
    for column in dict.fromkeys([*table.columns, *keys]):
        with suppress(InputError):  # a column of lists is refused where it is used
            columns += [column] if column.is_typed or column.spellings else []
    names = {fold(column.name) for column in columns}
    # How many rows share a label such as `Total`. If several do, it may be a category, so the decision must be odd.
    labels = np.max([_labelled(column) for column in columns if not column.is_typed] or [np.zeros(size, int)], axis=0)
    unusual = [~_is_common(column, labels == 0) for column in keys] or [np.ones(size, dtype=bool)]
    labelled = (labels == 1) | (labels > 1) & unusual[0]
    suspect = np.all(unusual, axis=0)
    if len(columns) < 2 or not len(rows := np.flatnonzero(suspect | labelled)):
        return {}
    tally = np.zeros((SUMMARY + 1, len(rows)), dtype=np.int16)
    for column in columns:
        tally[_standing(column, names, labels * labelled)[rows], np.arange(len(rows))] += 1
    fit, clash, short = tally[NUMBER] + tally[SHARED], tally[HEADING:].sum(0), np.isin(table.rows[rows], [*table.short])
    if "first row" in table.reading.choices:  # where there is no header, a title may stand above the first person
        clash = clash + tally[ALONE] * np.minimum.accumulate(suspect)[rows]
    stray = suspect[rows] & (fit <= clash) & (tally[EMPTY] < len(columns))
    if not keys:  # every row is a suspect, so it takes more
        stray &= (clash > 1) & (tally[SHARED] == 0) | (fit == 0) & (short | (clash > 0) & (tally[EMPTY] > 1))
    stray |= labelled[rows] & (tally[SUMMARY] > np.maximum(tally[NUMBER], tally[SHARED] > 0))
    stray |= np.any([(_labelled(column) == 1)[rows] for column in keys if not column.is_typed], axis=0)
    is_header = 2 * tally[EMPTY] <= len(columns)
    looks = np.select([(tally[SUMMARY] > 0) | labelled[rows], is_header], ["a total", "a second header"], "a note")
    return dict(zip(rows[stray].tolist(), looks[stray].tolist(), strict=True))


def _is_common(column: Column, among: Bools) -> Bools:
    spelt, rare = column.spellings, max(1, len(column.rows) // 100)
    counts = spelt.counts if among.all() else Levels(spelt.codes[among], spelt.labels).counts
    pairs = zip(spelt.labels, counts, strict=True)
    return spelt.where(rows > rare and fold(label) not in ("", fold(column.name)) for label, rows in pairs)


def _labelled(column: Column) -> Ints:
    spelt = column.spellings
    found = {one[0] for one in _LABEL.finditer("\n".join(label for label in spelt.labels if len(label) < 60))}
    rare = spelt.counts * (spelt.counts <= max(1, len(spelt.codes) // 8))
    return spelt.spread(rare * [label in found for label in spelt.labels], 0) if found else np.zeros_like(spelt.codes)


def _standing(column: Column, names: set[str], labels: Ints) -> Ints:
    if column.is_typed:
        return _with_summaries(np.where(np.isnan(column.floats), EMPTY, NUMBER), column.floats, labels)
    spelt, numeric, rare = column.spellings, number_share(column) > 0.5, max(1, len(column.rows) // 100)
    numerals, own = column.numerals if numeric else [None] * len(spelt.labels), fold(column.name)

    def of(key: str, rows: int, numeral: object) -> int:
        if not key or numeral or (numeric and band_ends(key)):
            return NUMBER if key and numeral != ABSENT else EMPTY
        if key == own or (rows <= rare and (numeric or key in names)):
            return HEADING
        return SHARED if rows > 1 and not (rows <= len(labels) // 8 and _LABEL.fullmatch(key)) else ALONE

    standing = spelt.spread([*map(of, map(fold, spelt.labels), spelt.counts, numerals)], EMPTY).astype(int)
    mark = "," if any(one and one.point is None for one in numerals) else "."
    return _with_summaries(
        standing, spelt.spread([one.under(mark) if one else np.nan for one in numerals], np.nan), labels
    )


def _with_summaries(standing: Ints, values: Floats, labels: Ints) -> Ints:
    """The sum of the others clashes. Beside a label, so does a number beyond them all, or one of their statistics."""
    plain = values[(labels == 0) & np.isfinite(values)]
    if np.count_nonzero(plain) < 3:
        return standing
    with np.errstate(all="ignore"):
        summary = np.abs(2 * values / np.nansum(values) - 1) < 1e-3
        summary &= summary.sum() == 1
        if labels.any():
            summary |= (labels > 0) & ((values > plain.max()) | (values < plain.min()))
            once, few = np.flatnonzero(labels == 1), len(np.unique(plain[:1000])) <= 10
            usual = [plain.mean(), np.median(plain), plain.max(), plain.min(), len(plain)]
            near = np.abs(values[once, None] - usual).min(1) <= 0.05 * plain.std()
            summary[once] |= near & ~(few & np.isin(values[once], plain))
    return np.where(summary, SUMMARY, standing)

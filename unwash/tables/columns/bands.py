"""Bands and words among numbers. A band counts as its middle, an open band as its end, and a word as missing."""

import re
from collections.abc import Mapping

import numpy as np

from unwash.notices import quoted
from unwash.tables.column import Column
from unwash.tables.columns.numbers import Numeric, read_numbers, rough_numbers, settle_mark
from unwash.tables.numerals import MONEY, Numeral, parse
from unwash.tables.reading import TableRule
from unwash.tables.text import NO_ANSWER, fold

_BEYOND = "(?:more|less|fewer|over|under|above|below|up|older|younger|earlier|later|higher|lower)"
_BANDS = (
    re.compile(rf"(?:[<>]=?|[\u2264\u2265]|{_BEYOND}(?: than| to)?|at least|at most|before|after) ?(\W?\d.*)"),
    re.compile(rf"(\W?\d.*?) ?(?:\+\D*|(?:or|and|&) {_BEYOND})"),
    re.compile(r"(\W?\d.*?) ?(?:[-\u2013]|to) ?(?:<=?|under)? ?(\W?\d.*)"),
)
_WORDS = re.compile(r"[^\W\d_]\D*")
MOST_BANDS = 200
Spellings = dict[str, float | None]


def band_ends(label: str) -> list[Numeral]:
    """The one or two ends of a band, with no regard to per cent signs. Anything else, such as 02134-5678, has none."""
    text = "" if re.match(r"0\d", label) else fold(label)[:60].replace("%", "")
    found = next(filter(None, (band.fullmatch(text) for band in _BANDS)), None)
    ends = [end for part in (found.groups() if found else ()) if (end := parse(part.strip()))]
    rising = any(ends[0].under(mark) <= ends[-1].under(mark) for mark in ".," if ends)
    return ends if found and len(ends) == len(found.groups()) and rising else []


def read_with_bands(
    column: Column, model_mark: str | None = None, known: Spellings | None = None, typical: float | None = None
) -> tuple[Numeric, Spellings]:
    """A feature's numbers, and what each band and word was read as. For new rows, `known` are a model's."""
    if column.is_typed or column.codes is not None:
        return read_numbers(column, is_feature=True), {}
    spelt = column.spellings
    read_as = _lowest_band(column) if known is None else _in_this_spelling(known, spelt.labels)
    odd = {label: rows for label, rows, one in zip(spelt.labels, spelt.counts, column.numerals, strict=True) if not one}
    # A word in one row alone is more often a slip than a code, and stays an error.
    words = [word for word in odd if _WORDS.fullmatch(word) and (odd[word] > 1 or NO_ANSWER.search(fold(word)))]
    bands = {label: ends for label in [*odd][:MOST_BANDS] if (ends := band_ends(label))}
    numeric = read_numbers(column, model_mark, spared={*read_as, *words, *bands}, is_feature=True)
    in_shares = (typical or column.extent.typical or 100) < 1.5
    for label, ends in bands.items():
        own, mark = (
            spelt.where(other == label for other in spelt.labels),
            numeric.mark or column.reading.options.decimal,
        )
        if any(end.unit not in ("", numeric.unit or "year") and not re.fullmatch(MONEY, end.unit) for end in ends):
            raise column.error(own, "is not in the unit of the other values. Write the column in one unit.")
        if not mark and any(end.under(".") != end.under(",") for end in ends):
            mark = settle_mark(column, own, numeric.unit, model_mark)
        scale = 100 if numeric.unit == "%" or ("%" in label and in_shares) else 1
        read_as.setdefault(label, round(float(np.mean([end.under(mark) for end in ends])) / scale, 12))
    if not (read_as := dict.fromkeys(words) | read_as):
        return numeric, {}
    put = spelt.spread(np.array([read_as.get(label) for label in spelt.labels], dtype=float), np.nan)
    rules = [f"{quoted(label)} as {'missing' if to is None else f'{to:.12g}'}" for label, to in read_as.items()]
    column.tell(
        "bands or words",
        f"Column {column.name!r} has bands or words among its numbers, first in row "
        f"{column.rows[spelt.where(label in read_as for label in spelt.labels)][0]}. Read {', '.join(rules[:8])}"
        f"{', and so on' * (len(rules) > 8)}. To read the column as categories, give --categorical.",
    )
    return numeric._replace(values=column.noted("number", np.where(np.isnan(put), numeric.values, put))), read_as


def _in_this_spelling(known: Mapping[str, float | None], labels: list[str]) -> Spellings:
    by_key = {fold(label): value for label, value in known.items()}
    return {label: by_key[fold(label)] for label in labels if fold(label) in by_key}


def bottom_code(column: Column) -> tuple[str, float] | None:
    """The spelling and the size of a value such as `9,000-`, if nothing else is negative or below that size.

    It may be a debit, or mean "9,000 or less".
    """
    if column.is_typed or column.codes is not None:
        return None
    labels = column.spellings.labels
    trailing = [at for at, label in enumerate(labels) if label.endswith("-") and label[-2:-1].isdigit()]
    if len(trailing) != 1:
        return None
    values = rough_numbers(column)
    own = column.spellings.codes == trailing[0]
    size = -float(values[own][0])
    others = values[~own & ~np.isnan(values)]
    return (labels[trailing[0]], size) if len(others) and 0 < size <= others.min() else None


def _lowest_band(column: Column) -> Spellings:
    """`1939-` is "or earlier" if all the other values lie between it and its double."""
    found = bottom_code(column)
    if found is None or column.waives_safe_readings or not re.fullmatch(r"\d+-", found[0]):
        return {}
    label, end = found
    if np.nanmax(rough_numbers(column)) >= 2 * end:
        return {}
    column.reading.followed.add(TableRule.LOWEST_BAND)
    return {label: end}

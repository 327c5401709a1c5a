"""Read bands and words among numbers: a band as its middle, an open band as its end, and a word as missing."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from detect.messages import Joined, Message
from unwash.notices import quoted
from unwash.tables.column import Column
from unwash.tables.columns.numbers import Numeric, guess_decimal_mark, read_numbers, rough_numbers
from unwash.tables.numerals import CURRENCY, Numeral, parse_numeral
from unwash.tables.reading import TableRule
from unwash.text import NO_ANSWER, fold

_BEYOND = "(?:more|less|fewer|over|under|above|below|up|older|younger|earlier|later|higher|lower)"
_BANDS = (
    re.compile(rf"(?:[<>]=?|[\u2264\u2265]|{_BEYOND}(?: than| to)?|at least|at most|before|after) ?(\W?\d.*)"),
    re.compile(rf"(\W?\d.*?) ?(?:\+\D*|(?:or|and|&) {_BEYOND})"),
    re.compile(r"(\W?\d.*?) ?(?:[-\u2013]|to) ?(?:<=?|under)? ?(\W?\d.*)"),
)
_WORDS = re.compile(r"[^\W\d_]\D*")
MAX_BANDS = 200
Substitutions = dict[str, float | None]  # the number that each band is read as, and None for each word


def band_ends(label: str) -> list[Numeral]:
    """The one or two ends of a band, without per cent signs. Any other text, such as 02134-5678, has none."""
    if re.match(r"0\d", label):
        return []
    text = fold(label)[:60].replace("%", "")
    match = next(filter(None, (band.fullmatch(text) for band in _BANDS)), None)
    if match is None:
        return []
    numerals = [parse_numeral(part.strip()) for part in match.groups()]
    ends = [end for end in numerals if end]
    if len(ends) < len(numerals):
        return []
    is_rising = any(ends[0].under(mark) <= ends[-1].under(mark) for mark in ".,")
    return ends if is_rising else []


def read_with_bands(
    column: Column, model_mark: str | None = None, known: Substitutions | None = None, typical: float | None = None
) -> tuple[Numeric, Substitutions]:
    """A feature's numbers, and what each band and word among them was read as.

    For new rows, give a saved model's decimal mark, its `known` substitutions and its `typical` size.
    """
    if column.is_typed or column.codes is not None:
        return read_numbers(column, is_feature=True), {}
    spellings = column.spellings
    read_as = _lowest_band(column) if known is None else _match_spellings(known, spellings.labels)
    non_numbers = {
        label: count
        for label, count, numeral in zip(spellings.labels, spellings.counts, column.numerals, strict=True)
        if numeral is None
    }
    # A word in only one row is more often a typing error than a code, and stays an error.
    words = [
        label
        for label, count in non_numbers.items()
        if _WORDS.fullmatch(label) and (count > 1 or NO_ANSWER.search(fold(label)))
    ]
    bands = {label: ends for label in list(non_numbers)[:MAX_BANDS] if (ends := band_ends(label))}
    numeric = read_numbers(column, model_mark, skipped={*read_as, *words, *bands}, is_feature=True)
    holds_shares = (typical or column.extent.typical or 100) < 1.5
    for label, ends in bands.items():
        middle = _band_middle(column, label, ends, numeric, model_mark)
        if numeric.unit == "%" or ("%" in label and holds_shares):
            middle /= 100
        read_as.setdefault(label, round(middle, 12))
    read_as = dict.fromkeys(words) | read_as
    if not read_as:
        return numeric, {}
    column.notify("bands or words", _substitution_notice(column, read_as))
    substitutes = spellings.per_row(np.array([read_as.get(label) for label in spellings.labels], dtype=float), np.nan)
    values = np.where(np.isnan(substitutes), numeric.values, substitutes)
    column.record_extent("number", values)
    return numeric._replace(values=values), read_as


def _band_middle(column: Column, label: str, ends: list[Numeral], numeric: Numeric, model_mark: str | None) -> float:
    """The mean of a band's ends, read with the unit and the decimal mark of the column's plain numbers."""
    rows = column.spellings.rows_where(other == label for other in column.spellings.labels)
    if any(end.unit not in ("", numeric.unit or "year") and not re.fullmatch(CURRENCY, end.unit) for end in ends):
        problem = Message("mixed-units", "is not in the unit of the other values. Write the column in one unit.")
        raise column.cell_error(rows, problem)
    mark = numeric.decimal_mark or column.reading.options.decimal
    if not mark and any(end.under(".") != end.under(",") for end in ends):
        mark = guess_decimal_mark(column, rows, numeric.unit, model_mark)
    return float(np.mean([end.under(mark) for end in ends]))


def _substitution_notice(column: Column, read_as: Substitutions) -> Message:
    examples: list[Message | str] = []
    for label, number in list(read_as.items())[:8]:
        if number is None:
            examples.append(Message("word-as-missing", "{label} as missing", label=quoted(label)))
        else:
            examples.append(Message("band-as-number", "{label} as {number:.12g}", label=quoted(label), number=number))
    if len(read_as) > len(examples):
        examples.append("and so on")
    rows = column.spellings.rows_where(label in read_as for label in column.spellings.labels)
    return Message(
        "bands-among-numbers",
        "Column {column!r} has bands or words among its numbers, first in row {row}. Read {examples}. To read the "
        "column as categories, give {--categorical}.",
        column=column.name,
        row=int(column.rows[rows][0]),
        examples=Joined(", ", examples),
    )


def _match_spellings(known: Mapping[str, float | None], labels: list[str]) -> Substitutions:
    """A model's substitutions for those of these labels that it knows, in any case or spacing."""
    by_key = {fold(label): value for label, value in known.items()}
    return {label: by_key[fold(label)] for label in labels if fold(label) in by_key}


class BottomCode(NamedTuple):
    """A value such as `9,000-`, which may be a debit or mean "9,000 or less". `size` is its absolute value."""

    label: str
    size: float


def find_bottom_code(column: Column) -> BottomCode | None:
    """The column's only value with a trailing minus, if no other value is negative or below its size."""
    if column.is_typed or column.codes is not None:
        return None
    labels = column.spellings.labels
    trailing = [code for code, label in enumerate(labels) if label.endswith("-") and label[-2:-1].isdigit()]
    if len(trailing) != 1:
        return None
    values = rough_numbers(column)
    rows = column.spellings.codes == trailing[0]
    size = -float(values[rows][0])
    others = values[~rows & ~np.isnan(values)]
    return BottomCode(labels[trailing[0]], size) if len(others) and 0 < size <= others.min() else None


def _lowest_band(column: Column) -> Substitutions:
    """The substitution for a value such as `1939-`, which is "or earlier" if all others lie below its double."""
    bottom = find_bottom_code(column)
    if bottom is None or column.waives_safe_readings or not re.fullmatch(r"\d+-", bottom.label):
        return {}
    if np.nanmax(rough_numbers(column)) >= 2 * bottom.size:
        return {}
    column.reading.followed.add(TableRule.LOWEST_BAND)
    return {bottom.label: bottom.size}

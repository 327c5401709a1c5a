"""Read a column as numbers, with one decimal mark and one unit, or as row weights."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from detect.arrays import Bools, Floats
from detect.errors import InputError
from detect.messages import Message, OptionName
from unwash.tables.column import MAX_MAGNITUDE, Column
from unwash.tables.numerals import CURRENCY, MISSING_NUMERAL, Numeral, evident_decimal_mark, numbers_among
from unwash.text import NO_NUMBER, fold, spell

SAMPLED_ROWS = 2000
# Bounds on the largest weight, so that sums of weights stay within single precision.
MIN_WEIGHT = 1e-15
MAX_WEIGHT = 1e15


class Numeric(NamedTuple):
    """A column that has been read as numbers.

    Attributes:
        values: The numbers, NaN where missing, shape (n_rows,).
        unit: The per cent sign, currency or unit beside them.
        decimal_mark: The mark by which they were read, if the column has commas.
    """

    values: Floats
    unit: str = ""
    decimal_mark: str | None = None


def number_share(column: Column) -> float:
    """The share of a column's non-missing values that are numbers. It is 1 for numbers and booleans.

    With more than `SAMPLED_ROWS` distinct values, it is judged on about that many evenly spaced rows.
    """
    if column.is_typed:
        return 1.0
    sample = column
    if column.n_distinct > SAMPLED_ROWS:
        present = np.flatnonzero(column.spellings.codes >= 0)
        sample = column.take(present[:: max(1, len(present) // SAMPLED_ROWS)])
    counts = sample.spellings.counts
    n_numbers = counts @ [numeral not in (None, MISSING_NUMERAL) for numeral in sample.numerals]
    n_present = counts @ [numeral != MISSING_NUMERAL for numeral in sample.numerals]
    return float(n_numbers / n_present) if n_present else 1.0


def numeric_view(column: Column) -> Column:
    """The column of the codes beneath this one's labels, or this column if it has none or its labels are numbers."""
    return column.stored if column.codes is not None and number_share(column) < 1 else column


def rough_numbers(column: Column) -> Floats:
    """Each row's number, or NaN if it has none. Nothing is refused or recorded, so use this only to raise doubts."""
    column = numeric_view(column)
    if column.is_typed:
        return column.floats
    needs_comma = any(numeral and numeral.point is None for numeral in column.numerals)
    mark = column.reading.options.decimal or ("," if needs_comma else ".")
    return column.spellings.per_row([numeral.under(mark) if numeral else np.nan for numeral in column.numerals], np.nan)


def has_several_units(column: Column) -> bool:
    """Whether different words follow the numbers, as in "2 bed flat" and "3 bed house". Currencies do not count."""
    words = {numeral.unit for numeral in column.numerals if numeral and numeral.unit[:1].isalpha()}
    return len({word for word in words if not re.fullmatch(CURRENCY, word)}) > 1


def read_numbers(
    column: Column, model_mark: str | None = None, *, skipped: Collection[str] = (), is_feature: bool = False
) -> Numeric:
    """Read a column as numbers, and record its extent. Raises InputError at the first value that is no number.

    Args:
        model_mark: A saved model's decimal mark, which is used if the table does not show one.
        skipped: Spellings to read as NaN, whatever they are.
    """
    reading = column.reading
    column = numeric_view(column)
    if column.is_typed:
        numeric = Numeric(_values_without_copy(column) if is_feature else column.floats, "", column.decimal_mark)
        if column.decimal_mark and not reading.options.decimal:
            reading.record(f"decimal in {column.name}", column.decimal_mark)
    else:
        numeric = _parse_text(column, model_mark, skipped, is_feature=is_feature)
        if is_feature and not reading.before_format_3:  # a code of 9999 may be written 9,999
            numeric.values[np.isin(numeric.values, numbers_among(column.missing))] = np.nan
    if column.is_legacy_float32:
        numeric = numeric._replace(values=numeric.values.astype(np.float32).astype(float))
    column.record_extent("number", numeric.values)
    if max(-column.extent.low, column.extent.high) > MAX_MAGNITUDE:
        problem = Message(
            "number-too-large", "is infinite, or too large to compute with. Mend it, or leave the cell empty."
        )
        raise column.cell_error(np.abs(numeric.values) > MAX_MAGNITUDE, problem)
    return numeric


def _values_without_copy(column: Column) -> Floats:
    """A typed column's numbers. Small whole numbers stay integers, since a copy as floats would only take memory."""
    if column.values.dtype == np.int64:
        values = column.values.to_numpy()
        if values.min(initial=0) > -(2**31) and values.max(initial=0) < 2**31:
            return values
    return column.floats


def _parse_text(column: Column, model_mark: str | None, skipped: Collection[str], *, is_feature: bool) -> Numeric:
    spellings = column.spellings
    numerals = _require_numerals(column, skipped, is_feature=is_feature)
    if "-" in spellings.labels:
        column.notify(
            "dashes", Message("dash-is-missing", "Read '-' in column {column!r} as missing.", column=column.name)
        )
    unit = _require_one_unit(column, numerals)
    has_commas = any("," in label for label in spellings.labels if label not in skipped)
    mark = _require_one_mark(column, numerals, unit, model_mark, has_commas=has_commas)
    values = spellings.per_row(np.array([numeral.under(mark) for numeral in numerals], dtype=float), np.nan)
    return Numeric(values, unit, mark if has_commas or mark == "," else None)


def _require_numerals(column: Column, skipped: Collection[str], *, is_feature: bool) -> list[Numeral]:
    """The number in each of a column's spellings. Raises InputError if one has none, and is not `skipped`."""
    pairs = zip(column.spellings.labels, column.numerals, strict=True)
    numerals = [MISSING_NUMERAL if label in skipped else numeral for label, numeral in pairs]
    parsed = [numeral for numeral in numerals if numeral is not None]
    if len(parsed) == len(numerals):
        return parsed
    unparsed = column.spellings.rows_where(numeral is None for numeral in numerals)
    missing = column.missing_option([column.cell(int(np.argmax(unparsed)))])
    if is_feature and column.can_be_dropped:
        problem = Message(
            "not-a-number",
            "is not a number. Mend it, give {missing}, or name the column in {--categorical} or {--drop}.",
            missing=missing,
        )
    else:
        problem = Message("not-a-number", "is not a number. Mend it, or give {missing}.", missing=missing)
    raise column.cell_error(unparsed, problem)


def _require_one_unit(column: Column, numerals: list[Numeral]) -> str:
    """The unit of a column's numbers, or "". Raises InputError if they have several."""
    unit = next((numeral.unit for numeral in numerals if numeral.unit), "")
    # A currency may stand beside some amounts only, but 5 beside 5% could mean either.
    conflicts = [
        numeral.unit != unit and (numeral.unit or (unit == "%" and (numeral.point or 0) > 0)) for numeral in numerals
    ]
    if any(conflicts):
        problem = Message(
            "mixed-units", "is not in {unit!r} as other values are. Write the column in one unit.", unit=unit
        )
        raise column.cell_error(column.spellings.rows_where(conflicts), problem)
    return unit


def _require_one_mark(
    column: Column, numerals: list[Numeral], unit: str, model_mark: str | None, *, has_commas: bool
) -> str | None:
    """The decimal mark that reads a whole column, or None if either would. Raises InputError if neither does."""
    reading = column.reading
    spellings = column.spellings
    readable = {
        ".": [numeral.point is not None for numeral in numerals],
        ",": [numeral.comma is not None for numeral in numerals],
    }
    # The second test leaves out NaN, which differs from everything.
    depends_on_mark = [numeral.point != numeral.comma and numeral.point == numeral.point for numeral in numerals]
    mark: str | None = reading.options.decimal
    if mark is None and any(depends_on_mark):
        choice = f"decimal in {column.name}"
        saved = reading.saved_format(choice)
        if saved is not None:
            mark = "," if saved == "," else "."
        elif all(readable["."]) and all(readable[","]):
            mark = guess_decimal_mark(column, spellings.rows_where(depends_on_mark), unit, model_mark)
        else:
            mark = max(readable, key=lambda option: (all(readable[option]), spellings.counts @ readable[option]))
        if mark == "," or has_commas:
            reading.record(choice, mark)
    is_readable = readable[mark or "."]
    if not all(is_readable):
        problem = Message(
            "mixed-decimal-marks",
            "cannot be read with {mark!r} as the decimal mark. Write the column one way, or give {--decimal}.",
            mark=mark,
        )
        raise column.cell_error(spellings.rows_where(np.logical_not(is_readable)), problem)
    return mark


def guess_decimal_mark(column: Column, ambiguous: Bools, unit: str, model_mark: str | None) -> str:
    """The decimal mark of a column whose `ambiguous` rows, such as 1,234, could be read either way.

    It comes from the table's other columns, or else from a saved model, or else from custom. Raises InputError if the
    columns disagree, or if nothing settles it.
    """
    reading = column.reading
    separator = reading.choices.get("separator")
    marks = (_mark_shown_by(values, parsed_with, separator) for values, parsed_with in reading.first_values)
    shown = set(filter(None, marks))
    example = column.spellings.labels[column.spellings.codes[np.argmax(ambiguous)]]
    # Where commas separate fields, or the money is dollars or pounds, the decimal mark is a point by custom.
    point_is_customary = separator == "," or unit in ("$", "\u00a3") or ("." in example and separator != ";")
    if len(shown) > 1 or not (shown or model_mark or point_is_customary):
        problem = Message(
            "ambiguous-decimal-mark",
            "could have a decimal mark or a thousands separator. Give {--decimal .} or {--decimal ,}",
        )
        raise column.cell_error(ambiguous, problem)
    if shown:
        mark = shown.pop()
        needs_notice = mark == "." and not point_is_customary
    else:
        mark = model_mark or "."
        needs_notice = "," in example or separator != ","
    if needs_notice:
        notice = Message(
            "guessed-decimal-mark",
            "Read {example!r} in column {column!r} with {mark!r} as the decimal mark; see {--decimal}.",
            example=example,
            column=column.name,
            mark=mark,
        )
        column.notify("decimal mark", notice)
    return mark


def _mark_shown_by(values: pd.Series, parsed_with: str | None, separator: object) -> str | None:
    """The decimal mark that a column's first values show, if any. Floats show one only if they came from text."""
    if values.dtype.kind == "f":
        return (parsed_with or ".") if separator and (values.dropna() % 1).any() else None
    texts = {value for value in values if isinstance(value, str)}
    return evident_decimal_mark({fold(spell(text)) for text in texts} - NO_NUMBER)


def read_weights(column: Column) -> Floats:
    """Each row's weight, shape (n_rows,). Raises InputError for one that is missing, negative or out of range."""
    rough = rough_numbers(column)
    if np.isnan(rough).any():
        problem = Message(
            "missing-weight",
            "is no weight. Every row needs a weight of 0 or more. {option} leaves out those that are blank.",
            option=OptionName("drop_missing", True),
        )
        raise column.cell_error(np.isnan(rough), problem)
    if (rough < 0).any():
        problem = Message("negative-weight", "is a negative weight. Every row needs a weight of 0 or more.")
        raise column.cell_error(rough < 0, problem)
    if (rough > MAX_WEIGHT).any():
        problem = Message(
            "weight-too-large", "is too large a weight; the limit is {limit:g}. Scale them all down.", limit=MAX_WEIGHT
        )
        raise column.cell_error(rough > MAX_WEIGHT, problem)
    weights = read_numbers(column).values
    if len(weights) and not weights.any():
        raise InputError(
            Message(
                "weights-all-zero",
                "Every weight in column {column!r} is 0: with zero weight no row counts.",
                column=column.name,
            )
        )
    if len(weights) and weights.max() < MIN_WEIGHT:
        raise InputError(
            Message(
                "weights-too-small",
                "Every weight in column {column!r} is below {limit:g}. Scale them all up.",
                column=column.name,
                limit=MIN_WEIGHT,
            )
        )
    return weights

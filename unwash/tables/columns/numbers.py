"""Read a column as numbers, with one decimal mark and one unit."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from detect.arrays import Bools, Floats
from unwash.tables.column import Column
from unwash.tables.numerals import ABSENT, MONEY, evident_mark, numbers_among
from unwash.tables.text import NO_NUMBER, fold, spell

SAMPLED = 2000


class Numeric(NamedTuple):
    """A column's numbers, NaN where missing. `mark` is the decimal mark, if the column has separators."""

    values: Floats
    unit: str = ""
    mark: str | None = None


def number_share(column: Column) -> float:
    """The share of values that are numbers, of those that are not missing, judged by a few thousand."""
    if column.is_typed:
        return 1.0
    sample = column
    if len(column.distinct[1]) > SAMPLED:
        present = np.flatnonzero(column.spellings.codes >= 0)
        sample = column.take(present[:: max(1, len(present) // SAMPLED)])
    counts = sample.spellings.counts
    numbers = counts @ [numeral not in (None, ABSENT) for numeral in sample.numerals]
    given = counts @ [numeral != ABSENT for numeral in sample.numerals]
    return float(numbers / given) if given else 1.0


def numbers_in(column: Column) -> Column:
    """The column that holds this one's numbers: that of the codes beneath its labels, unless the labels are numbers."""
    return column.stored if column.codes is not None and number_share(column) < 1 else column


def rough_numbers(column: Column) -> Floats:
    """Each row's number, or NaN if it has none. Nothing is refused or recorded, so this serves only for doubts."""
    column = numbers_in(column)
    if column.is_typed:
        return column.floats
    has_commas = any(numeral and numeral.point is None for numeral in column.numerals)
    mark = column.reading.options.decimal or ("," if has_commas else ".")
    return column.spellings.spread([numeral.under(mark) if numeral else np.nan for numeral in column.numerals], np.nan)


def has_several_words(column: Column) -> bool:
    """Whether different words follow the numbers, as in "2 bed flat" and "3 bed house"."""
    units = {one.unit for one in column.numerals if one and one.unit[:1].isalpha()}
    return len({unit for unit in units if not re.fullmatch(MONEY, unit)}) > 1


def read_numbers(
    column: Column, model_mark: str | None = None, *, spared: Collection[str] = (), is_feature: bool = False
) -> Numeric:
    """A column's numbers, or an error at its first value that is neither one nor `spared`, as NaN."""
    reading = column.reading
    column = numbers_in(column)
    if not column.is_typed:
        numeric = _from_text(column, model_mark, spared, is_feature)
    else:
        numeric = Numeric(_uncopied(column) if is_feature else column.floats, mark=column.mark)
        if column.mark and not reading.options.decimal:
            reading.record(f"decimal in {column.name}", column.mark)
    if is_feature and not (column.is_typed or reading.earlier):  # a code of 9999 may be written 9,999
        numeric.values[np.isin(numeric.values, numbers_among(column.missing))] = np.nan
    if column.is_binary_single:
        numeric = numeric._replace(values=numeric.values.astype(np.float32).astype(float))
    column.noted("number", numeric.values)
    if max(-column.extent.low, column.extent.high) > 1e150:
        too_large = np.abs(numeric.values) > 1e150
        raise column.error(too_large, "is infinite, or too large to compute with. Mend it, or leave the cell empty.")
    return numeric


def _uncopied(column: Column) -> Floats:
    """A typed column's numbers. Small whole numbers stay as they are, since a copy would only take memory."""
    if column.values.dtype == np.int64:
        values = column.values.to_numpy()
        if values.min(initial=0) > -(2**31) and values.max(initial=0) < 2**31:
            return values
    return column.floats


def _from_text(column: Column, model_mark: str | None, spared: Collection[str], is_feature: bool) -> Numeric:
    spelt, reading = column.spellings, column.reading
    numerals = [ABSENT if label in spared else one for label, one in zip(spelt.labels, column.numerals, strict=True)]
    parsed = [one for one in numerals if one is not None]
    if len(parsed) < len(numerals):
        wrong = spelt.where(one is None for one in numerals)
        declaring = column.missing_flag([column.cell(int(np.argmax(wrong)))])
        remedy = f"Mend it, or give {declaring}."
        if is_feature and column.can_be_dropped:
            remedy = f"Mend it, give {declaring}, or name the column in --categorical or --drop."
        raise column.error(wrong, f"is not a number. {remedy}")
    if "-" in spelt.labels:
        column.tell("dashes", f"Read '-' in column {column.name!r} as missing.")
    unit = next((one.unit for one in parsed if one.unit), "")
    # A currency may stand beside some amounts only, but 5 beside 5% could mean either.
    if any(odd := [one.unit != unit and (one.unit or (unit == "%" and (one.point or 0) > 0)) for one in parsed]):
        raise column.error(spelt.where(odd), f"is not in {unit!r} as other values are. Write the column in one unit.")

    readable = {".": [one.point is not None for one in parsed], ",": [one.comma is not None for one in parsed]}
    differs = [one.point != one.comma and one.point == one.point for one in parsed]
    mark: str | None = reading.options.decimal
    choice = f"decimal in {column.name}"
    commas = any("," in label for label in spelt.labels if label not in spared)
    if mark is None and any(differs):
        if (saved := reading.spelling(choice)) is not None:
            mark = "," if saved == "," else "."
        elif all(readable["."]) and all(readable[","]):
            mark = settle_mark(column, spelt.where(differs), unit, model_mark)
        else:
            mark = max(readable, key=lambda option: (all(readable[option]), spelt.counts @ readable[option]))
        if mark == "," or commas:
            reading.record(choice, mark)
    if not all(readable[mark or "."]):
        problem = f"cannot be read with {mark!r} as the decimal mark. Write the column one way, or give --decimal."
        raise column.error(spelt.where(not flag for flag in readable[mark or "."]), problem)
    values = spelt.spread(np.array([one.under(mark) for one in parsed], dtype=float), np.nan)
    return Numeric(values, unit, mark if commas or mark == "," else None)


def settle_mark(column: Column, doubtful: Bools, unit: str, model_mark: str | None) -> str:
    """The decimal mark of a column such as 1,234 and 5,678, which could be read either way."""
    separator = column.reading.choices.get("separator")
    shown = {mark for values, parsed_by in column.reading.sample if (mark := _shown_mark(values, parsed_by, separator))}
    example = column.spellings.labels[column.spellings.codes[np.argmax(doubtful)]]
    # Where commas separate fields, or the money is dollars or pounds, the decimal mark is a point by custom.
    customary = separator == "," or unit in ("$", "\u00a3") or ("." in example and separator != ";")
    if len(shown) > 1 or not (shown or model_mark or customary):
        problem = "could have a decimal mark or a thousands separator. Give --decimal . or --decimal ,"
        raise column.error(doubtful, problem)
    mark = next(iter(shown), model_mark or ".")
    if (mark == "." and not customary) if shown else ("," in example or separator != ","):
        notice = f"Read {example!r} in column {column.name!r} with {mark!r} as the decimal mark; see --decimal."
        column.tell("decimal mark", notice)
    return mark


def _shown_mark(values: pd.Series, parsed_by: str | None, separator: object) -> str | None:
    if values.dtype.kind == "f":
        return (parsed_by or ".") if separator and (values.dropna() % 1).any() else None
    texts = {value for value in values if isinstance(value, str)}
    return evident_mark({fold(spell(text)) for text in texts} - NO_NUMBER)

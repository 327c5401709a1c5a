"""The saved rule by which one column becomes features, and its use on new rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from detect.arrays import Bools, Floats
from detect.errors import InputError
from rashomon import UNSEEN, Feature
from unwash.notices import counted, listed
from unwash.tables.column import Column, Levels
from unwash.tables.columns.bands import read_with_bands
from unwash.tables.columns.codes import codes_in_a_feature, spellings_of
from unwash.tables.columns.dates import FIRST_YEAR, iso_day, read_dates
from unwash.tables.columns.decisions import FALSE, TRUE
from unwash.tables.columns.numbers import read_numbers
from unwash.tables.reading import FEWEST_TO_ASK
from unwash.tables.text import NO_NUMBER, value_key


class ColumnRule(BaseModel):
    """How one column was read.

    Attributes:
        categories: Every value that was seen, the baseline first. None stands for an empty cell.
        decimal, date_order: What settles a spelling that could be read two ways.
        unit: The per cent sign, currency or unit beside the numbers.
        typical: The mean absolute value, roughly. It tells 12 from 0.12 where only one table has per cent signs.
        missing: Values that were declared missing, or taken for codes.
        read_as: The number for each band, or None for each word, that stood among the numbers.
        span: Its least and greatest number, roughly. A code that lies beyond them is new to the model.
        first_year: The first of the hundred years that two digits stand for.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    column: str
    type: Literal["number", "date", "category"]
    categories: tuple[str | None, ...] = ()
    decimal: Annotated[str, Field(pattern="^[.,]$")] | None = None
    date_order: Annotated[str, Field(pattern="^(day|month)-first$")] | None = None
    unit: str = ""
    typical: float | None = None
    missing: tuple[str, ...] = ()
    read_as: tuple[tuple[str, float | None], ...] = ()
    span: tuple[float, float] | None = None
    first_year: Annotated[int, Field(ge=1800, lt=2100)] = FIRST_YEAR

    @property
    def format(self) -> int:
        """The oldest format of a model's file that can hold this rule."""
        return 2 if self.read_as or self.first_year != FIRST_YEAR else 1


@dataclass(frozen=True, eq=False)
class FeatureColumn:
    """A column that explainers see, with the rule by which it was read.

    Attributes:
        features: The encoded columns that it gives.
        values: Its numbers, with NaN where they are missing. None if it holds categories.
    """

    column: Column
    rule: ColumnRule
    features: list[Feature]
    values: Floats | None

    def encoded(self) -> Iterator[Floats]:
        """The values of each of its features."""
        if self.values is None:
            codes = _category_codes(self.column, self.rule)
            position = {category: at for at, category in enumerate(self.rule.categories)}
            has_unseen = codes.min(initial=0) < 0
            for feature in self.features:
                places = [position[value] for value in feature.values]
                chosen = codes == places[0] if len(places) == 1 else np.isin(codes, places)
                yield np.where(codes < 0, np.float32(UNSEEN), chosen) if has_unseen else chosen
            return
        absent = np.isnan(self.values)
        absent_count = int(np.count_nonzero(absent))
        for feature in self.features:
            if feature.values:
                yield absent
            else:
                yield np.where(absent, 0.0, self.values) if absent_count else self.values
        if absent_count and not any(feature.values for feature in self.features):
            self.column.reading.notices.add(
                f"Column {self.rule.column!r} is missing in {counted(absent_count, 'row')}, and the model has no "
                "term for that. It counts as 0 there."
            )


def read_by_rule(column: Column, rule: ColumnRule, features: list[Feature]) -> FeatureColumn:
    """A column of new rows, read as the one that the rule was learnt from."""
    if rule.type == "category":
        return FeatureColumn(_in_the_models_words(column, rule), rule, features, None)
    column = column.without(rule.missing)
    values = _numbers_by_rule(column, rule)
    if rule.span and column.name in column.reading.extents:
        _ask_about_new_codes(column, values, *rule.span)
    return FeatureColumn(column, rule, features, values)


def _ask_about_new_codes(column: Column, values: Floats, low: float, high: float) -> None:
    """A model would take a code for a number, if the rows that it was made from did not have it."""
    codes = [code for code in codes_in_a_feature(column, values) if not low <= code <= high]
    if codes:
        spelt = spellings_of(column, values, codes)
        rows = counted(int(np.isin(values, codes).sum()), "row")
        question = (
            f"Column {column.name!r} has {' and '.join(spelt)} in {rows}, which looks like a code that the model was "
            f"not made with. If it means that the value is missing, give {column.missing_flag(spelt)}."
        )
        column.ask("a code?", question)


def _in_the_models_words(column: Column, rule: ColumnRule) -> Column:
    """The column or, if the model knows only those, the codes beneath its labels. It is asked if it knows neither."""
    for own in (column, column.stored):
        if any(at >= 0 for at in _located(own.levels, rule)[:-1]):
            return own
    known = [category for category in rule.categories if category is not None]
    if len(known) > 1 and len(column.levels.labels) > 1 and len(column.rows) >= FEWEST_TO_ASK:
        question = (
            f"Column {column.name!r} has {listed(column.levels.labels, 3)}, but none of the model's categories, such "
            f"as {listed(known[:3])}. If they are codes or other names for those, write it as the model has it."
        )
        column.ask("other categories?", question)
    return column


def _truth_values(column: Column) -> Floats | None:
    """1, 0 and NaN, if the column holds nothing but yes, no and missing, in any of their spellings."""
    if column.codes is not None or column.is_typed or len(column.distinct[1]) > 40:
        return None
    if not set(keys := column.levels.keys) <= TRUE | FALSE | NO_NUMBER:
        return None
    return column.levels.spread([np.nan if key in NO_NUMBER else float(key in TRUE) for key in keys], np.nan)


def _numbers_by_rule(column: Column, rule: ColumnRule) -> Floats:
    if rule.type == "date":
        days = read_dates(column, rule.date_order, rule.first_year, in_utc=column.reading.earlier).values
        far_days = [day for day in map(iso_day, rule.missing) if day is not None and not column.reading.earlier]
        return column.noted("date", np.where(np.isin(np.floor(days), far_days), np.nan, days)) if far_days else days
    if (truths := _truth_values(column)) is not None:
        return truths
    if rule.read_as:
        numeric = read_with_bands(column, rule.decimal, dict(rule.read_as), rule.typical)[0]
    else:
        numeric = read_numbers(column, rule.decimal, is_feature=True)
    units = {rule.unit, numeric.unit} - {""}
    if len(units) > 1:
        raise InputError(f"Column {column.name!r} is in {numeric.unit!r}, but the model was made on {rule.unit!r}.")
    size = column.extent.typical
    if not (size and rule.typical) or 0.2 < size / rule.typical < 5:
        return numeric.values
    if rule.unit == numeric.unit or units != {"%"}:
        _question_scale(column, numeric.values, size / rule.typical)
        return numeric.values
    factor = 100 if numeric.unit else 0.01
    if not 0.2 < factor * size / rule.typical < 5:
        raise column.error(
            np.abs(numeric.values) > 0,
            f"could be in per cent or a share. Write the column {'with' if rule.unit else 'without'} per cent "
            "signs, as when the model was made.",
        )
    column.reading.notices.add(f"Read column {column.name!r} as per cent points, which matches the model's scale.")
    return np.round(numeric.values * factor, 12)


def _question_scale(column: Column, values: Floats, ratio: float) -> None:
    """New numbers that are `ratio` times the size of those that the model was made on may have been misread."""
    if 1 / 20 < ratio < 20:
        return
    labels = [] if column.is_typed else column.spellings.labels
    separated = any(re.search(r"[.,]\d{3}\b", text) for text in labels)
    if separated and column.reading.options.decimal is None and not 1 / 200 < ratio < 200:
        problem = "is far off the model's scale, so its separator may be misread. Give --decimal . or --decimal ,"
        raise column.error(np.abs(values) > 0, problem)
    times = f"{float(f'{ratio:.2g}'):,g}"
    finding = f"Column {column.name!r} is about {times} times as large as when the model was made."
    # A few rows, or the few that have an amount at all, may well be so.
    if np.count_nonzero(np.nan_to_num(values)) >= FEWEST_TO_ASK and not column.reading.earlier:
        column.ask("another unit?", f"{finding} If it is in another unit, convert it.")
    else:
        column.tell("another scale", finding)


def _located(levels: Levels, rule: ColumnRule) -> list[int]:
    """The position among the rule's categories of each level, and then of a blank; -1 for one that is new."""
    keys = ["" if category is None else value_key(category) for category in rule.categories]
    position = {key: at for at, key in enumerate(keys)}
    kinds: Sequence[frozenset[str]] = (NO_NUMBER | set(map(value_key, rule.missing)), TRUE, FALSE)

    def locate(key: str) -> int:
        if key in position:
            return position[key]
        # Another spelling of "missing", yes or no is the same, if the rule knows only one.
        alike = [at for kind in kinds if key in kind for at, known in enumerate(keys) if known in kind]
        return alike[0] if len(alike) == 1 else position.get("", -1) if key in kinds[0] else -1

    return [*map(locate, [*levels.keys, ""])]


def _category_codes(column: Column, rule: ColumnRule) -> np.ndarray:
    """Each row's position among the rule's categories; -1 for one that is new."""
    levels = column.levels
    *located, blank = _located(levels, rule)
    codes = np.array([*located, blank], dtype=np.min_scalar_type(-len(rule.categories) - 1))[levels.codes]
    unseen: Bools = codes < 0
    if unseen.any():
        names = [label for label, at in zip(levels.labels, located, strict=True) if at < 0] or [""]
        column.reading.notices.add(
            f"Column {rule.column!r} has unseen categories in {counted(int(unseen.sum()), 'row')} ({listed(names)}). "
            "They match no term of the model."
        )
    return codes

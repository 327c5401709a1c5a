"""The saved rules by which columns become a matrix of numbers, and their use on any table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from detect.arrays import Bools, Floats, write_columns
from detect.errors import InputError
from rashomon import DATE, UNSEEN, Feature, Vocabulary
from unwash import size_limits
from unwash.notices import counted, listed
from unwash.tables.columns.bands import read_with_bands
from unwash.tables.columns.dates import FIRST_YEAR, read_dates
from unwash.tables.columns.decisions import FALSE, TRUE
from unwash.tables.columns.numbers import read_numbers
from unwash.tables.table import Column, Table
from unwash.tables.text import NO_NUMBER, value_key


class ColumnRule(BaseModel):
    """How one column was read.

    Attributes:
        categories: Every value that was seen, the baseline first. None stands for an empty cell.
        decimal, date_order: What settles a spelling that could be read two ways.
        unit: The per cent sign, currency or unit beside the numbers.
        typical: The mean absolute value, roughly. It tells 12 from 0.12 where only one table has per cent signs.
        missing: Values that the user declared to be missing.
        read_as: The number for each band, or None for each word, that stood among the numbers.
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
    first_year: Annotated[int, Field(ge=1800, lt=2100)] = FIRST_YEAR

    @property
    def format(self) -> int:
        """The oldest format of a model's file that can hold this rule."""
        return 2 if self.read_as or self.first_year != FIRST_YEAR else 1


@dataclass(frozen=True)
class Schema:
    """`as_shown` is that of the `Reading` by which a table is to be read for it."""

    rules: tuple[ColumnRule, ...]
    features: tuple[Feature, ...]
    as_shown: bool = True

    @property
    def format(self) -> int:
        """The oldest format of a model's file that means just this."""
        if self.as_shown and any(rule.type == "number" for rule in self.rules):
            return 3
        return max((rule.format for rule in self.rules), default=1)

    @property
    def columns(self) -> list[str]:
        return [rule.column for rule in self.rules]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        units = {rule.column: DATE if rule.type == "date" else rule.unit for rule in self.rules}
        return Vocabulary(self.features, {rule.column: rule.categories for rule in self.rules}, units)

    def encode(self, table: Table) -> Floats:
        """The matrix for new rows."""

        def columns() -> Iterator[tuple[int, Floats]]:
            for rule in self.rules:
                with table.reading.checking():
                    column = table.column(rule.column)
                    values = None if rule.type == "category" else _read_by_rule(column, rule)
                    yield from self.parts(rule, column, values)

        write_columns(matrix := self.empty_matrix(len(table.rows)), columns())
        table.reading.refuse_faults()
        return matrix

    def empty_matrix(self, rows: int) -> Floats:
        remedy = "Use fewer rows, or fewer columns with --features or --drop."
        size_limits.enforce(len(self.features), size_limits.ENCODED_COLUMNS, "Too many encoded columns", remedy)
        size_limits.enforce(
            rows * len(self.features), size_limits.VALUES, "Too many encoded values (rows times columns)", remedy
        )
        return np.zeros((rows, len(self.features)))

    def parts(self, rule: ColumnRule, column: Column, values: Floats | None) -> Iterator[tuple[int, Floats]]:
        """The place and values of each of a column's features, from its numbers or else from its categories."""
        own = [(at, feature) for at, feature in enumerate(self.features) if feature.column == rule.column]
        if values is None:
            codes = _category_codes(column, rule)
            position = {category: at for at, category in enumerate(rule.categories)}
            for at, feature in own:
                chosen = np.append(np.zeros(len(position)), UNSEEN)
                chosen[[position[value] for value in feature.values]] = 1
                yield at, chosen.take(codes, mode="wrap")
            return
        absent = np.isnan(values)
        for at, feature in own:
            yield at, absent if feature.values else np.where(absent, 0.0, values) if absent.any() else values
        if absent.any() and not any(feature.values for _, feature in own):
            column.reading.notices.add(
                f"Column {rule.column!r} is missing in {counted(int(absent.sum()), 'row')}, and the model has no "
                "term for that. It counts as 0 there."
            )


def _truth_values(column: Column) -> Floats | None:
    """1, 0 and NaN, if the column holds nothing but yes, no and missing, in any of their spellings."""
    if column.declared or column.is_typed or len(column.distinct[1]) > 40:
        return None
    if not set(keys := column.levels.keys) <= TRUE | FALSE | NO_NUMBER:
        return None
    return column.levels.spread([np.nan if key in NO_NUMBER else float(key in TRUE) for key in keys], np.nan)


def _read_by_rule(column: Column, rule: ColumnRule) -> Floats:
    column = replace(column, reading=replace(column.reading, missing=[*rule.missing, *column.reading.missing]))
    if rule.type == "date":
        return read_dates(column, rule.date_order, rule.first_year).values
    if (truths := _truth_values(column)) is not None:
        return truths
    if rule.read_as:
        numeric = read_with_bands(column, rule.decimal, dict(rule.read_as), rule.typical)[0]
    else:
        numeric = read_numbers(column, rule.decimal)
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
    column.reading.notices.add(
        f"Column {column.name!r} is about {ratio:.2g} times as large as when the model was made. Check its unit."
    )


def _category_codes(column: Column, rule: ColumnRule) -> np.ndarray:
    """Each row's position among the rule's categories; -1 for one that is new."""
    levels = column.levels
    keys = ["" if category is None else value_key(category) for category in rule.categories]
    position = {key: at for at, key in enumerate(keys)}
    kinds: Sequence[frozenset[str]] = (NO_NUMBER | set(map(value_key, rule.missing)), TRUE, FALSE)

    def locate(key: str) -> int:
        if key in position:
            return position[key]
        # Another spelling of "missing", yes or no is the same, if the rule knows only one.
        alike = [at for kind in kinds if key in kind for at, known in enumerate(keys) if known in kind]
        return alike[0] if len(alike) == 1 else position.get("", -1) if key in kinds[0] else -1

    located = [*map(locate, levels.keys)]
    codes = levels.spread(np.array(located, dtype=int), locate(""))
    unseen: Bools = codes < 0
    if unseen.any():
        names = [label for label, at in zip(levels.labels, located, strict=True) if at < 0] or [""]
        column.reading.notices.add(
            f"Column {rule.column!r} has unseen categories in {counted(int(unseen.sum()), 'row')} ({listed(names)}). "
            "They match no term of the model."
        )
    return codes

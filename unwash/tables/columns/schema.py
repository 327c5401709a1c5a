"""The saved rules by which columns become a matrix of numbers, and their use on any table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from detect.arrays import Bools, Floats
from detect.errors import InputError
from rashomon import DATE, UNSEEN, Feature, Vocabulary
from unwash import size_limits
from unwash.notices import Notices, counted, listed
from unwash.tables.columns.dates import read_dates
from unwash.tables.columns.decisions import FALSE, TRUE
from unwash.tables.columns.numbers import read_numbers
from unwash.tables.options import FileOptions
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


@dataclass(frozen=True)
class Schema:
    rules: tuple[ColumnRule, ...]
    features: tuple[Feature, ...]

    @property
    def columns(self) -> list[str]:
        return [rule.column for rule in self.rules]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        units = {rule.column: DATE if rule.type == "date" else rule.unit for rule in self.rules}
        return Vocabulary(self.features, {rule.column: rule.categories for rule in self.rules}, units)

    def encode(self, table: Table, options: FileOptions, notices: Notices) -> Floats:
        """The matrix for new rows."""
        matrix = self.empty_matrix(len(table.rows))
        for rule in self.rules:
            column = table.column(rule.column)
            values = None if rule.type == "category" else read_by_rule(column, rule, table, options, notices)
            self.fill(matrix, rule, column, values, notices)
        return matrix

    def empty_matrix(self, rows: int) -> Floats:
        remedy = "Use fewer rows, or fewer columns with --features or --drop."
        size_limits.enforce(len(self.features), size_limits.ENCODED_COLUMNS, "Too many encoded columns", remedy)
        size_limits.enforce(
            rows * len(self.features), size_limits.VALUES, "Too many encoded values (rows times columns)", remedy
        )
        return np.zeros((rows, len(self.features)), order="F")

    def fill(self, matrix: Floats, rule: ColumnRule, column: Column, values: Floats | None, notices: Notices) -> None:
        """Write one column's features, from its numbers or, without those, from its categories."""
        own = [(at, feature) for at, feature in enumerate(self.features) if feature.column == rule.column]
        if values is None:
            codes = _category_codes(column, rule, notices)
            position = {category: at for at, category in enumerate(rule.categories)}
            for at, feature in own:
                chosen = np.append(np.zeros(len(position)), UNSEEN)
                chosen[[position[value] for value in feature.values]] = 1
                matrix[:, at] = chosen[codes]
            return
        absent = np.isnan(values)
        for at, feature in own:
            matrix[:, at] = absent if feature.values else np.where(absent, 0.0, values) if absent.any() else values
        if absent.any() and not any(feature.values for _, feature in own):
            notices.add(
                f"Column {rule.column!r} is missing in {counted(int(absent.sum()), 'row')}, and the model has no "
                "term for that. It counts as 0 there."
            )


def truth_values(column: Column) -> Floats | None:
    """1, 0 and NaN, if the column holds nothing but yes, no and missing, in any of their spellings."""
    if column.typed_numbers is not None or len(column.distinct[1]) > 40:
        return None
    keys = [value_key(label) for label in column.levels.labels]
    if not set(keys) <= TRUE | FALSE | NO_NUMBER:
        return None
    return column.levels.spread([np.nan if key in NO_NUMBER else float(key in TRUE) for key in keys], np.nan)


def read_by_rule(column: Column, rule: ColumnRule, table: Table, options: FileOptions, notices: Notices) -> Floats:
    missing = {*map(value_key, rule.missing), *map(value_key, options.missing)}
    if rule.type == "date":
        return read_dates(column, options.date_order, rule.date_order, missing).values
    if not missing and (truths := truth_values(column)) is not None:
        return truths
    numeric = read_numbers(column, table, notices, missing, rule.decimal)
    units = {rule.unit, numeric.unit} - {""}
    if len(units) > 1:
        raise InputError(f"Column {column.name!r} is in {numeric.unit!r}, but the model was made on {rule.unit!r}.")
    size = typical_size(numeric.values)
    if not (size and rule.typical) or 0.2 < size / rule.typical < 5:
        return numeric.values
    if rule.unit == numeric.unit or units != {"%"}:
        _question_scale(column, numeric.values, size / rule.typical, options, notices)
        return numeric.values
    factor = 100 if numeric.unit else 0.01
    if not 0.2 < factor * size / rule.typical < 5:
        raise column.error(
            np.abs(numeric.values) > 0,
            f"could be in per cent or a share. Write the column {'with' if rule.unit else 'without'} per cent "
            "signs, as when the model was made.",
        )
    notices.add(f"Read column {column.name!r} as per cent points, which matches the model's scale.")
    return np.round(numeric.values * factor, 12)


def _question_scale(column: Column, values: Floats, ratio: float, options: FileOptions, notices: Notices) -> None:
    """New numbers that are `ratio` times the size of those that the model was made on may have been misread."""
    if 1 / 20 < ratio < 20:
        return
    labels = [] if column.typed_numbers is not None else column.spellings.labels
    if (
        options.decimal is None
        and not 1 / 200 < ratio < 200
        and any(re.search(r"[.,]\d{3}\b", text) for text in labels)
    ):
        problem = "is far off the model's scale, so its separator may be misread. Give --decimal . or --decimal ,"
        raise column.error(np.abs(values) > 0, problem)
    notices.add(
        f"Column {column.name!r} is about {ratio:.2g} times as large as when the model was made. Check its unit."
    )


def typical_size(values: Floats) -> float | None:
    absent = np.isnan(values)
    present = np.abs(values[~absent] if absent.any() else values)
    return float(f"{present.mean():.1e}") if len(present) else None


def _category_codes(column: Column, rule: ColumnRule, notices: Notices) -> np.ndarray:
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

    located = [locate(value_key(label)) for label in levels.labels]
    codes = levels.spread(np.array(located, dtype=int), locate(""))
    unseen: Bools = codes < 0
    if unseen.any():
        names = [label for label, at in zip(levels.labels, located, strict=True) if at < 0] or [""]
        notices.add(
            f"Column {rule.column!r} has unseen categories in {counted(int(unseen.sum()), 'row')} ({listed(names)}). "
            "They match no term of the model."
        )
    return codes

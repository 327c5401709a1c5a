"""The saved rule by which one column becomes features, and its use on new rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from detect.arrays import Floats
from detect.errors import InputError
from detect.messages import Message
from rashomon import UNSEEN, Feature
from unwash.notices import counted, listed
from unwash.tables.column import Column, Levels
from unwash.tables.columns.bands import read_with_bands
from unwash.tables.columns.codes import codes_in_feature, spellings_of
from unwash.tables.columns.dates import FIRST_YEAR, iso_day, read_dates
from unwash.tables.columns.decisions import FALSE, TRUE
from unwash.tables.columns.numbers import read_numbers
from unwash.tables.reading import MIN_ROWS_TO_ASK
from unwash.text import NO_NUMBER, value_key


class ColumnRule(BaseModel):
    """How one column was read.

    Attributes:
        categories: Every value that was seen, the baseline first. None stands for an empty cell.
        decimal, date_order: What settles a spelling that could be read two ways.
        unit: The per cent sign, currency or unit beside the numbers.
        typical: The mean absolute value, roughly. It tells 12 from 0.12 where only one table has per cent signs.
        missing: Values that were declared missing, or taken for codes.
        read_as: The number for each band, or None for each word, that stood among the numbers.
        span: The least and the greatest number, roughly. A code that lies beyond them is new to the model.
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
        values: Its numbers, NaN where missing, shape (n_rows,). None if it holds categories.
    """

    column: Column
    rule: ColumnRule
    features: list[Feature]
    values: Floats | None

    @property
    def name(self) -> str:
        return self.column.name

    def encoded(self) -> Iterator[Floats]:
        """The values of each of its features in turn, each of shape (n_rows,)."""
        return self._encoded_categories() if self.values is None else self._encoded_numbers(self.values)

    def _encoded_categories(self) -> Iterator[Floats]:
        codes = _category_codes(self.column, self.rule)
        code_of = {category: code for code, category in enumerate(self.rule.categories)}
        has_unseen = codes.min(initial=0) < 0
        for feature in self.features:
            members = [code_of[value] for value in feature.values]
            indicator = codes == members[0] if len(members) == 1 else np.isin(codes, members)
            yield np.where(codes < 0, np.float32(UNSEEN), indicator) if has_unseen else indicator

    def _encoded_numbers(self, values: Floats) -> Iterator[Floats]:
        is_missing = np.isnan(values)
        n_missing = int(np.count_nonzero(is_missing))
        for feature in self.features:
            if feature.values:  # the missing indicator
                yield is_missing
            else:
                yield np.where(is_missing, 0.0, values) if n_missing else values
        if n_missing and not any(feature.values for feature in self.features):
            self.column.reading.notices.add(
                Message(
                    "missing-without-term",
                    "Column {column!r} is missing in {rows}, and the model has no term for that. It counts as 0 there.",
                    column=self.rule.column,
                    rows=counted(n_missing, "row"),
                )
            )


def read_by_rule(column: Column, rule: ColumnRule, features: list[Feature]) -> FeatureColumn:
    """Read a column of new rows in the same way as the column that the rule was learnt from."""
    if rule.type == "category":
        return FeatureColumn(_labels_or_codes(column, rule), rule, features, None)
    column = column.with_missing(rule.missing)
    values = _dates_by_rule(column, rule) if rule.type == "date" else _numbers_by_rule(column, rule)
    if rule.span and column.name in column.reading.extents:
        _ask_about_new_codes(column, values, *rule.span)
    return FeatureColumn(column, rule, features, values)


def _ask_about_new_codes(column: Column, values: Floats, low: float, high: float) -> None:
    """Ask about codes outside the model's span. It was made without them, and would take them for numbers."""
    codes = [code for code in codes_in_feature(column, values) if not low <= code <= high]
    if not codes:
        return
    spellings = spellings_of(column, values, codes)
    question = Message(
        "new-code",
        "Column {column!r} has {codes} in {rows}, which looks like a code that the model was not made with. If it "
        "means that the value is missing, give {missing}.",
        column=column.name,
        codes=" and ".join(spellings),
        rows=counted(int(np.isin(values, codes).sum()), "row"),
        missing=column.missing_option(spellings),
    )
    column.ask("a code?", question)


def _dates_by_rule(column: Column, rule: ColumnRule) -> Floats:
    """New rows' dates in days since 1970. A day that the rule holds to be missing is so at any time of day."""
    before_format_3 = column.reading.before_format_3
    days = read_dates(column, rule.date_order, rule.first_year, in_utc=before_format_3).values
    missing_days = [day for day in map(iso_day, rule.missing) if day is not None]
    if missing_days and not before_format_3:
        days = np.where(np.isin(np.floor(days), missing_days), np.nan, days)
        column.record_extent("date", days)
    return days


def _numbers_by_rule(column: Column, rule: ColumnRule) -> Floats:
    """New rows' numbers, on the model's scale."""
    booleans = _as_booleans(column)
    if booleans is not None:
        return booleans
    if rule.read_as:
        numeric, _ = read_with_bands(column, rule.decimal, dict(rule.read_as), rule.typical)
    else:
        numeric = read_numbers(column, rule.decimal, is_feature=True)
    units = {rule.unit, numeric.unit} - {""}
    if len(units) > 1:
        raise InputError(
            Message(
                "unit-unlike-model",
                "Column {column!r} is in {unit!r}, but the model was made on {model_unit!r}.",
                column=column.name,
                unit=numeric.unit,
                model_unit=rule.unit,
            )
        )
    typical = column.extent.typical
    if not (typical and rule.typical) or 0.2 < typical / rule.typical < 5:
        return numeric.values
    if rule.unit == numeric.unit or units != {"%"}:
        _check_scale(column, numeric.values, typical / rule.typical)
        return numeric.values
    # Only one of the two tables has per cent signs, so the other may be in per cent points.
    factor = 100 if numeric.unit else 0.01
    if not 0.2 < factor * typical / rule.typical < 5:
        problem = Message(
            "per-cent-or-share",
            "could be in per cent or a share. Write the column {how} per cent signs, as when the model was made.",
            how="with" if rule.unit else "without",
        )
        raise column.cell_error(np.abs(numeric.values) > 0, problem)
    column.reading.notices.add(
        Message(
            "per-cent-points",
            "Read column {column!r} as per cent points, which matches the model's scale.",
            column=column.name,
        )
    )
    return np.round(numeric.values * factor, 12)


def _as_booleans(column: Column) -> Floats | None:
    """A text column as 1, 0 and NaN, if it holds nothing but spellings of yes, no and missing. Otherwise None."""
    if column.codes is not None or column.is_typed or column.n_distinct > 40:
        return None
    keys = column.levels.keys
    if not set(keys) <= TRUE | FALSE | NO_NUMBER:
        return None
    return column.levels.per_row([np.nan if key in NO_NUMBER else float(key in TRUE) for key in keys], np.nan)


def _check_scale(column: Column, values: Floats, ratio: float) -> None:
    """Raise a doubt if new numbers are far off the model's scale. `ratio` is their typical size over the model's."""
    if 1 / 20 < ratio < 20:
        return
    labels = [] if column.is_typed else column.spellings.labels
    may_have_thousands = any(re.search(r"[.,]\d{3}\b", label) for label in labels)
    if may_have_thousands and column.reading.options.decimal is None and not 1 / 200 < ratio < 200:
        problem = Message(
            "separator-misread",
            "is far off the model's scale, so its separator may be misread. Give {--decimal .} or {--decimal ,}",
        )
        raise column.cell_error(np.abs(values) > 0, problem)
    finding = Message(
        "other-scale",
        "Column {column!r} is about {ratio:,g} times as large as when the model was made.",
        column=column.name,
        ratio=float(f"{ratio:.2g}"),
    )
    # A few rows, or the few that have an amount at all, may well be so large or small.
    if np.count_nonzero(np.nan_to_num(values)) >= MIN_ROWS_TO_ASK and not column.reading.before_format_3:
        question = Message("other-unit", "{finding} If it is in another unit, convert it.", finding=finding)
        column.ask("another unit?", question)
    else:
        column.notify("another scale", finding)


def _labels_or_codes(column: Column, rule: ColumnRule) -> Column:
    """The column, or the codes beneath its labels if the model knows only those. If it knows neither, that is asked."""
    for view in (column, column.stored):
        level_codes, _ = _match_categories(view.levels, rule)
        if any(code >= 0 for code in level_codes):
            return view
    known = [category for category in rule.categories if category is not None]
    if len(known) > 1 and len(column.levels.labels) > 1 and len(column.rows) >= MIN_ROWS_TO_ASK:
        question = Message(
            "other-categories",
            "Column {column!r} has {values}, but none of the model's categories, such as {categories}. If they are "
            "codes or other names for those, write it as the model has it.",
            column=column.name,
            values=listed(column.levels.labels, 3),
            categories=listed(known[:3]),
        )
        column.ask("other categories?", question)
    return column


def absent_categories(column: Column, rule: ColumnRule) -> list[str]:
    """The rule's categories that no row of the column has, by a label or by the code beneath one."""
    if not any(rule.categories):
        return []
    present = {code for view in (column, column.stored) for code in _match_categories(view.levels, rule)[0]}
    return [category for code, category in enumerate(rule.categories) if category and code not in present]


def _match_categories(levels: Levels, rule: ColumnRule) -> tuple[list[int], int]:
    """The position among the rule's categories of each level, and of a blank cell. It is -1 for one that is new."""
    category_keys = ["" if category is None else value_key(category) for category in rule.categories]
    code_of = {key: code for code, key in enumerate(category_keys)}
    missing = NO_NUMBER | set(map(value_key, rule.missing))

    def match(key: str) -> int:
        if key in code_of:
            return code_of[key]
        # Another spelling of "missing", yes or no is the same category, if the rule knows only one.
        synonyms = []
        for spellings in (missing, TRUE, FALSE):
            if key in spellings:
                synonyms += [code for code, known in enumerate(category_keys) if known in spellings]
        if len(synonyms) == 1:
            return synonyms[0]
        return code_of.get("", -1) if key in missing else -1

    return [match(key) for key in levels.keys], match("")


def _category_codes(column: Column, rule: ColumnRule) -> np.ndarray:
    """Each row's position among the rule's categories, or -1 for one that is new, shape (n_rows,)."""
    levels = column.levels
    level_codes, blank_code = _match_categories(levels, rule)
    smallest_type = np.min_scalar_type(-len(rule.categories) - 1)
    codes = np.array([*level_codes, blank_code], dtype=smallest_type)[levels.codes]
    is_unseen = codes < 0
    if is_unseen.any():
        unseen = [label for label, code in zip(levels.labels, level_codes, strict=True) if code < 0] or [""]
        column.reading.notices.add(
            Message(
                "unseen-categories",
                "Column {column!r} has unseen categories in {rows} ({values}). They match no term of the model.",
                column=rule.column,
                rows=counted(int(is_unseen.sum()), "row"),
                values=listed(unseen),
            )
        )
    return codes

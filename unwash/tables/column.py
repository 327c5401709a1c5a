"""One column as it was given, with what its file declares, and the notices and questions that can be raised on it."""

import numbers
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from detect.arrays import Bools, Floats, Ints
from detect.errors import InputError
from detect.messages import Arguments, Message, OptionName
from unwash.notices import quoted
from unwash.options.groups import DataOptions
from unwash.tables.numerals import MISSING_NUMERAL, Numeral, as_shown, numbers_among, parse_numeral
from unwash.tables.reading import Extent, Reading, TableRule
from unwash.text import NO_NUMBER, fold, spell, typable, value_key

MAX_MAGNITUDE = 1e150  # of a number whose square must not overflow


@dataclass(frozen=True, eq=False)
class Levels:
    """A column's distinct values as text, in order of first appearance.

    Attributes:
        codes: Each row's position in `labels`, or -1 where it is blank, shape (n_rows,).
        labels: The text of each level.
    """

    codes: Ints
    labels: list[str]

    @cached_property
    def counts(self) -> Ints:
        """The number of rows with each level, shape (n_levels,)."""
        present = self.codes if self.codes.min(initial=0) == 0 else self.codes[self.codes >= 0]
        return np.bincount(present, minlength=len(self.labels))

    @cached_property
    def keys(self) -> list[str]:
        """The `value_key` of each level."""
        return [value_key(label) for label in self.labels]

    def rows_where(self, per_level: Iterable[Any], *, blank: bool = False) -> Bools:
        """The mask of the rows whose level has a true entry in `per_level`. Blank rows get `blank`."""
        return self.per_row(list(map(bool, per_level)), blank).astype(bool)

    def per_row(self, per_level: Any, blank: Any) -> Any:
        """Each row's entry of `per_level`, shape (n_rows,). Blank rows get `blank`."""
        return np.append(per_level, blank)[self.codes]

    def keep_levels(self, kept: Sequence[bool]) -> "Levels":
        """These levels without those that are not `kept`, whose rows become blank."""
        if all(kept):
            return self
        new_codes = np.where(kept, np.cumsum(kept, dtype=int) - 1, -1)
        return Levels(self.per_row(new_codes, -1), list(compress(self.labels, kept)))

    def take(self, rows: Bools) -> "Levels":
        """The levels of these rows, without any that none of them has."""
        subset = self if rows.all() else Levels(self.codes[rows], self.labels)
        return subset.keep_levels((subset.counts > 0).tolist())


class DistinctValues(NamedTuple):
    """A column's distinct raw values, and each row's position among them, or -1 where it is blank."""

    codes: Ints
    values: list[Any]


@dataclass(frozen=True, eq=False)
class Column:
    """One column, with whatever its file declares of it.

    Attributes:
        rows: The rows' numbers as the user would give them: by line or sheet row, or in Python from 0.
        decimal_mark: "," if its numbers had decimal commas, and were parsed as the file was read.
        named: False for a bare array, which is called after its role.
        categorical: Whether it is declared to hold categories.
        codes: The number that the file stores in each row, where `values` are labels or dates.
        labels: The label on each code. A typed column has only a few, such as "refused" on 99.
        missing: The values that were declared missing. They are blank in `values`.
        fault: Why it could not be converted. That stops a run only if the column is used.
    """

    name: str
    values: pd.Series
    rows: Ints
    reading: Reading
    decimal_mark: str | None = None
    named: bool = True
    categorical: bool = False
    codes: pd.Series | None = None
    labels: Mapping[Any, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    fault: Message | None = None

    # What kind of column this is

    @property
    def is_typed(self) -> bool:
        """Whether the values came as numbers or booleans, and need no parsing."""
        return self.values.dtype.kind in "biuf"

    @property
    def is_temporal(self) -> bool:
        """Whether the values came as times or durations, and need no parsing."""
        return self.values.dtype.kind in "Mm"

    @cached_property
    def is_plain(self) -> bool:
        """Whether the column could be converted, and holds one value a row."""
        if self.fault:
            return False
        try:
            return self.is_typed or self.is_temporal or self.distinct is not None
        except InputError:
            return False

    @property
    def is_float32(self) -> bool:
        """Whether the numbers came in single precision."""
        dtype = self.values.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            dtype = dtype.categories.dtype
        return str(dtype).lower().startswith(("float32", "float[", "sparse[float32"))

    @cached_property
    def is_legacy_float32(self) -> bool:
        """Whether an earlier release took the numbers at their binary values in single precision.

        They are in single precision now, or were in the frame that this file was written from.
        """
        reading = self.reading
        choice = f"precision in {self.name}"
        was_float32 = self.is_float32 or (reading.saved_from_frame and choice in (reading.saved or ()))
        return reading.before_format_3 and was_float32 and reading.adopt(choice, "single")

    @property
    def is_as_is(self) -> bool:
        """Whether the user has said that the column is right as it stands."""
        return fold(self.name) in self.reading.as_is

    @property
    def waives_safe_readings(self) -> bool:
        """Whether `as_is` turns the safe readings off. It does unless it answers a question about this column."""
        return self.is_as_is and fold(self.name) not in self.reading.answered

    @property
    def can_be_dropped(self) -> bool:
        """Whether the features are still to be chosen. They are not for a saved model, or for held-out rows."""
        return isinstance(self.reading.options, DataOptions) and not self.reading.held_out

    # Views of its values

    @cached_property
    def floats(self) -> Floats:
        """The values of a typed column, NaN where missing, shape (n_rows,)."""
        values = self.values.to_numpy(dtype=float, na_value=np.nan)
        return as_shown(values) if self.is_float32 and not self.reading.before_format_3 else values

    @cached_property
    def distinct(self) -> DistinctValues:
        """The distinct raw values, in order of first appearance. Raises InputError if the cells hold objects."""
        if isinstance(self.values.dtype, pd.CategoricalDtype) and not self.is_float32:
            codes = self.values.array.codes
            seen = pd.unique(codes[:1000])
            categories = self.values.dtype.categories
            if np.array_equal(seen[seen >= 0], np.arange(len(categories))):  # already in order of first appearance
                return DistinctValues(codes.astype(np.intp), categories.tolist())
        try:
            codes, uniques = pd.factorize(self.values)
        except (TypeError, NotImplementedError):
            raise InputError(objects_fault(self.name)) from None
        if self.is_float32 and not self.reading.before_format_3:
            uniques = as_shown(uniques.to_numpy(dtype=float))
        return DistinctValues(codes, uniques.tolist())

    @property
    def n_distinct(self) -> int:
        return len(self.distinct.values)

    @cached_property
    def spellings(self) -> Levels:
        """The values as text, with a level for every spelling."""
        codes, uniques = self.distinct
        if self.is_typed and self.is_legacy_float32:
            uniques = as_shown(np.array(uniques, dtype=float)).tolist()
        return Levels(codes, [spell(value) for value in uniques])

    @cached_property
    def levels(self) -> Levels:
        """The values as text, with all spellings of one value merged under the commonest."""
        spellings = self.spellings
        keys = np.array([key or None for key in spellings.keys], dtype=object)
        level_of_spelling = pd.factorize(keys)[0]
        if np.array_equal(level_of_spelling, np.arange(len(keys))):
            return spellings
        labels = dict.fromkeys(level_of_spelling[level_of_spelling >= 0].tolist(), "")
        rarest_first = np.argsort(-spellings.counts, kind="stable")[::-1]
        for spelling in rarest_first.tolist():
            if level_of_spelling[spelling] >= 0:
                labels[int(level_of_spelling[spelling])] = spellings.labels[spelling]
        return Levels(spellings.per_row(level_of_spelling, -1), list(labels.values()))

    @cached_property
    def numerals(self) -> list[Numeral | None]:
        """The number in each spelling: `MISSING_NUMERAL` if it means "missing", and None if it is no number."""

        def to_numeral(value: Any, key: str) -> Numeral | None:
            if key in NO_NUMBER:
                return MISSING_NUMERAL
            if isinstance(value, np.float32) and not self.reading.before_format_3:
                value = float(str(value))
            return Numeral(float(value), float(value)) if _is_typed_number(value) else parse_numeral(key)

        return list(map(to_numeral, self.distinct.values, map(fold, self.spellings.labels)))

    @cached_property
    def stored(self) -> "Column":
        """The column of the numbers that the file stores beneath its labels or dates, or else this column itself."""
        return self if self.codes is None else replace(self, values=self.codes, codes=None, categorical=False)

    @property
    def extent(self) -> Extent:
        """The summary that `record_extent` last made of this column."""
        return self.reading.extents[self.name]

    def record_extent(self, kind: Literal["number", "date"], values: Floats) -> None:
        """Record a summary of the numbers that this column was read as."""
        present = np.ascontiguousarray(values)  # a column of a two-dimensional array is slow to go through
        is_missing = np.isnan(present)
        if is_missing.any():
            present = present[~is_missing]
        low = float(present.min()) if len(present) else np.nan
        high = float(present.max()) if len(present) else np.nan
        typical = None
        if max(-low, high) <= MAX_MAGNITUDE:
            magnitudes = present if low >= 0 else np.abs(present)
            typical = float(f"{magnitudes.mean():.1e}")
        self.reading.extents[self.name] = Extent(kind, low, high, len(values) - len(present), typical)

    def null_rows(self) -> Bools:
        """The mask of the rows that pandas holds to be missing. Text such as "NA" is not among them."""
        return self.values.isna().to_numpy()

    def cell(self, position: int) -> str:
        """The text of the value at this position, or "" if it is blank."""
        labels = self.take([position]).spellings.labels
        return labels[0] if labels else ""

    def rows_with(self, values: Collection[str]) -> Bools:
        """The mask of the rows that hold one of these values, or whose code beneath a label is one of them."""
        if self.values.dtype.kind in "iuf":
            labelled = [code for code, label in self.labels.items() if fold(label) in map(fold, values)]
            shown = as_shown(self.floats) if self.is_float32 and self.reading.before_format_3 else self.floats
            return np.isin(shown, [*numbers_among(values, self.decimal_mark), *labelled])
        labels = values if self.codes is not None else map(self.label_for, values)
        keys = set(map(value_key, labels))
        rows = self.spellings.rows_where(key in keys for key in self.spellings.keys)
        if (
            self.reading.before_format_3 and self.values.dtype.kind == "M"
        ):  # in those releases a day did not match its midnight
            rows &= self.spellings.rows_where(fold(label) in map(fold, values) for label in self.spellings.labels)
        return rows if self.codes is None else rows | self.stored.rows_with(values)

    def label_for(self, value: str) -> str:
        """The label on this code, if labels are the column's values. Any other value is returned as it is."""
        key = value_key(value)
        if self.is_typed or not self.labels or key in self.spellings.keys:
            return value
        return next((label for code, label in self.labels.items() if value_key(spell(code)) == key), value)

    # Changed copies

    def with_missing(self, values: Sequence[str]) -> "Column":
        """A copy in which these values are declared missing."""
        if not values or self.fault:
            return self
        column = self.blank(self.rows_with(values))
        return replace(column, missing=tuple(dict.fromkeys([*self.missing, *values])))

    def blank(self, rows: Bools) -> "Column":
        """A copy with no value in these rows."""
        if not rows.any():
            return self
        codes = None if self.codes is None else self.codes.mask(rows)
        return replace(self, values=self.values.mask(rows), codes=codes)

    def take(self, rows: Any) -> "Column":
        """A copy with these rows only, given as a mask or as positions."""
        if np.asarray(rows).dtype == bool and np.all(rows):
            return self
        codes = None if self.codes is None else self.codes.iloc[rows]
        return replace(self, values=self.values.iloc[rows], rows=self.rows[rows], codes=codes)

    # Notices, questions and errors. A `tag` is the few words that `inspect` shows beside the column.

    def notify(self, tag: str, notice: Message) -> None:
        """Give plain information about this column."""
        self.reading.add_doubt(self.name, tag)
        self.reading.notices.add(notice)

    def try_safe_reading(self, rule: TableRule, tag: str, notice: Message) -> bool:
        """Whether to take the safe reading that the notice describes. If so, the notice is given."""
        if self.waives_safe_readings:
            return False
        if self.reading.before_format_3:
            self.reading.waived.add(rule)
            return False
        self.notify(tag, notice)
        return True

    def ask(self, tag: str, question: Message, as_is_case: Message | str = "If it is right as it stands") -> bool:
        """Put a question that `as_is` also answers, in the case described. Returns whether it stops the run."""
        if self.is_as_is:
            self.reading.add_doubt(self.name, tag)
            if not self.reading.held_out:  # those rows are read as the suing set was
                self.reading.answered.add(fold(self.name))
            return False
        with_answer = Message(
            question.code,
            "{question} {case}, give {as_is}.",
            question=question,
            case=as_is_case,
            as_is=self.as_value_of("as_is"),
        )
        return self.reading.ask(self.name, tag, with_answer)

    def cell_message(self, rows: Bools, problem: Message) -> Message:
        """A message that quotes the first of these rows. `problem` continues its sentence, and gives it its code."""
        position = int(np.argmax(rows))
        return Message(
            problem.code,
            "Column {column!r}, row {row}: {value} {problem}",
            column=self.name,
            row=int(self.rows[position]),
            value=quoted(spell(self.values.iloc[position])),
            problem=problem,
        )

    def cell_error(self, rows: Bools, problem: Message) -> InputError:
        """An error with the `cell_message` about the first of these rows."""
        return InputError(self.cell_message(rows, problem))

    def as_value_of(self, option: str) -> OptionName:
        """An option with this column's name as its value, for the user to paste."""
        return OptionName(option, typable(self.name))

    def entry(self, values: Iterable[str]) -> str:
        """The text `COL=VALUES` for this column, as `missing` and `where` take it."""
        return typable(f"{self.name}={','.join(values)}")

    def missing_option(self, values: Iterable[str]) -> OptionName:
        """The option that declares these values missing in this column alone."""
        return OptionName("missing", self.entry(values))

    def drop_rows_options(self, values: Iterable[str]) -> Arguments:
        """The options that declare these values missing in this column, and leave their rows out."""
        return Arguments(missing=self.entry(values), drop_missing=True)


def objects_fault(name: str) -> Message:
    """The fault of a column whose cells hold lists or other objects."""
    return Message(
        "objects-in-column",
        "Column {column!r} holds lists or other objects. Give one value a row, or give {drop}.",
        column=name,
        drop=OptionName("drop", typable(name)),
    )


def _is_typed_number(value: Any) -> bool:
    too_large = isinstance(value, int) and value.bit_length() > 1000
    return isinstance(value, numbers.Number) and not (too_large or isinstance(value, complex))

"""One column as it was given, with what its file declares, and the ways to doubt it."""

import numbers
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd

from detect.arrays import Bools, Floats, Ints
from detect.errors import InputError
from unwash.notices import quoted
from unwash.tables.numerals import ABSENT, Numeral, as_shown, numbers_among, parse
from unwash.tables.options import DataOptions
from unwash.tables.reading import Extent, Reading, TableRule
from unwash.tables.text import NO_NUMBER, flag, fold, spell, value_key


@dataclass(frozen=True, eq=False)
class Levels:
    """A column's distinct values, in order of first appearance. Each row's code is -1 where it is blank."""

    codes: Ints
    labels: list[str]

    @cached_property
    def counts(self) -> Ints:
        present = self.codes if self.codes.min(initial=0) == 0 else self.codes[self.codes >= 0]
        return np.bincount(present, minlength=len(self.labels))

    @cached_property
    def keys(self) -> list[str]:
        return [*map(value_key, self.labels)]

    def where(self, per_level: Iterable[Any], *, blank: bool = False) -> Bools:
        """The rows whose entry of `per_level` is true."""
        return self.spread([*map(bool, per_level)], blank).astype(bool)

    def spread(self, per_level: Any, blank: Any) -> Any:
        """An array with each row's entry of `per_level`."""
        return np.append(per_level, blank)[self.codes]

    def only(self, present: Sequence[bool]) -> "Levels":
        """With the other values made blank."""
        if all(present):
            return self
        codes = self.spread(np.where(present, np.cumsum(present, dtype=int) - 1, -1), -1)
        return Levels(codes, [*compress(self.labels, present)])

    def take(self, kept: Bools) -> "Levels":
        """For these rows, without the values that none of them has."""
        own = self if kept.all() else Levels(self.codes[kept], self.labels)
        return own.only((own.counts > 0).tolist())


@dataclass(frozen=True, eq=False)
class Column:
    """One column, with whatever its file declares of it.

    Attributes:
        rows: The rows' numbers as the user would give them: by line or sheet row, or in Python from 0.
        mark: "," if its numbers had decimal commas, and were parsed as the file was read.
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
    mark: str | None = None
    named: bool = True
    categorical: bool = False
    codes: pd.Series | None = None
    labels: Mapping[Any, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    fault: str | None = None

    @property
    def is_typed(self) -> bool:
        """Whether the values came as numbers or booleans, and need no parsing."""
        return self.values.dtype.kind in "biuf"

    @cached_property
    def is_plain(self) -> bool:
        """Whether it could be converted, and holds one value a row."""
        with suppress(InputError):
            return not self.fault and (self.is_typed or self.values.dtype.kind in "Mm" or bool(self.distinct))
        return False

    @property
    def is_single(self) -> bool:
        """Whether its numbers came in single precision."""
        kind = self.values.dtype
        stored_as = kind.categories.dtype if isinstance(kind, pd.CategoricalDtype) else kind
        return str(stored_as).lower().startswith(("float32", "float[", "sparse[float32"))

    @cached_property
    def is_binary_single(self) -> bool:
        """Whether an earlier release took its numbers at their values in single precision.

        They are so now, or were so in the frame that this file was written from.
        """
        reading = self.reading
        choice = f"precision in {self.name}"
        was_single = self.is_single or (reading.respelt and choice in (reading.saved or ()))
        return reading.earlier and was_single and reading.adopt(choice, "single")

    @property
    def is_as_is(self) -> bool:
        """Whether the user has said that it is right as it stands."""
        return fold(self.name) in self.reading.as_is

    @property
    def waives_safe_readings(self) -> bool:
        """`--as-is` does that, unless it is the answer to a question about this column."""
        return self.is_as_is and fold(self.name) not in self.reading.answered

    @cached_property
    def floats(self) -> Floats:
        """The values of a typed column."""
        values = self.values.to_numpy(dtype=float, na_value=np.nan)
        return as_shown(values) if self.is_single and not self.reading.earlier else values

    @property
    def extent(self) -> Extent:
        return self.reading.extents[self.name]

    @cached_property
    def distinct(self) -> tuple[Ints, list[Any]]:
        """Each row's position among the distinct values, or -1 where it is blank, and those values."""
        if isinstance(self.values.dtype, pd.CategoricalDtype) and not self.is_single:
            codes = self.values.array.codes
            seen = pd.unique(codes[:1000])
            categories = self.values.dtype.categories
            if np.array_equal(seen[seen >= 0], np.arange(len(categories))):  # they are in order of first appearance
                return codes.astype(np.intp), categories.tolist()
        try:
            codes, uniques = pd.factorize(self.values)
        except (TypeError, NotImplementedError):
            raise InputError(holds_objects(self.name)) from None
        if self.is_single and not self.reading.earlier:
            return codes, as_shown(uniques.to_numpy(dtype=float)).tolist()
        return codes, uniques.tolist()

    @cached_property
    def spellings(self) -> Levels:
        """Every spelling apart."""
        codes, uniques = self.distinct
        if self.is_typed and self.is_binary_single:
            uniques = as_shown(np.array(uniques, dtype=float)).tolist()
        return Levels(codes, [spell(value) for value in uniques])

    @cached_property
    def levels(self) -> Levels:
        """Spellings of one value merged, under the commonest of them."""
        spelt = self.spellings
        keys = np.array([key or None for key in spelt.keys], dtype=object)
        merged = pd.factorize(keys)[0]
        if np.array_equal(merged, np.arange(len(keys))):
            return spelt
        labels = dict.fromkeys(merged[merged >= 0].tolist(), "")
        for at in np.argsort(-spelt.counts, kind="stable")[::-1].tolist():
            if merged[at] >= 0:
                labels[int(merged[at])] = spelt.labels[at]
        return Levels(spelt.spread(merged, -1), list(labels.values()))

    @cached_property
    def numerals(self) -> list[Numeral | None]:
        """One for each spelling: `ABSENT` if it means "missing", and None if it is no number."""

        def read(value: Any, key: str) -> Numeral | None:
            if key in NO_NUMBER:
                return ABSENT
            if isinstance(value, np.float32) and not self.reading.earlier:
                value = float(str(value))
            return Numeral(float(value), float(value)) if _is_typed_number(value) else parse(key)

        return [*map(read, self.distinct[1], map(fold, self.spellings.labels))]

    @cached_property
    def stored(self) -> "Column":
        """The numbers that the file stores beneath its labels or dates, or else this column itself."""
        return self if self.codes is None else replace(self, values=self.codes, codes=None, categorical=False)

    def cell(self, position: int) -> str:
        """How the value at this position is spelt."""
        spelt = self.take([position]).spellings
        return spelt.labels[0] if spelt.labels else ""

    def rows_with(self, values: Collection[str]) -> Bools:
        """The rows that hold one of these values, or whose code beneath a label is one of them."""
        if self.values.dtype.kind in "iuf":
            labelled = [code for code, label in self.labels.items() if fold(label) in map(fold, values)]
            shown = as_shown(self.floats) if self.is_single and self.reading.earlier else self.floats
            return np.isin(shown, [*numbers_among(values, self.mark), *labelled])
        keys = set(map(value_key, values if self.codes is not None else map(self.shown_as, values)))
        found = self.spellings.where(key in keys for key in self.spellings.keys)
        if self.reading.earlier and self.values.dtype.kind == "M":  # a day was not its midnight
            found &= self.spellings.where(fold(label) in map(fold, values) for label in self.spellings.labels)
        return found if self.codes is None else found | self.stored.rows_with(values)

    def shown_as(self, value: str) -> str:
        """The label on this code, if labels are the column's values. Any other value is given back."""
        if self.is_typed or not self.labels or value_key(value) in self.spellings.keys:
            return value
        return next((label for code, label in self.labels.items() if value_key(spell(code)) == value_key(value)), value)

    def without(self, values: Sequence[str]) -> "Column":
        """With these values declared missing."""
        if not values or self.fault:
            return self
        column = self.blank(self.rows_with(values))
        return replace(column, missing=tuple(dict.fromkeys([*self.missing, *values])))

    def blank(self, where: Bools) -> "Column":
        """With no value in these rows."""
        if not where.any():
            return self
        codes = None if self.codes is None else self.codes.mask(where)
        return replace(self, values=self.values.mask(where), codes=codes)

    def take(self, kept: Any) -> "Column":
        """With these rows only, given as a mask or as positions."""
        if np.asarray(kept).dtype == bool and np.all(kept):
            return self
        codes = None if self.codes is None else self.codes.iloc[kept]
        return replace(self, values=self.values.iloc[kept], rows=self.rows[kept], codes=codes)

    def noted(self, kind: Literal["number", "date"], values: Floats) -> Floats:
        """Note the extent of the numbers that this column was read as, and give them back."""
        present = np.ascontiguousarray(values)  # an array's column is slow to go through
        absent = np.isnan(present)
        if absent.any():
            present = present[~absent]
        low, high = (float(present.min()), float(present.max())) if len(present) else (np.nan, np.nan)
        size = float(f"{(present if low >= 0 else np.abs(present)).mean():.1e}") if max(-low, high) <= 1e150 else None
        self.reading.extents[self.name] = Extent(kind, low, high, len(values) - len(present), size)
        return values

    def tell(self, briefly: str, notice: str) -> None:
        """Give plain information about this column."""
        self.reading.mark(self.name, briefly)
        self.reading.notices.add(notice)

    def settle(self, rule: TableRule, briefly: str, notice: str) -> bool:
        """Say whether to take the safe reading that the notice describes, and if so give the notice."""
        if self.waives_safe_readings:
            return False
        if self.reading.earlier:
            self.reading.waived.add(rule)
            return False
        self.tell(briefly, notice)
        return True

    def ask(self, briefly: str, question: str, otherwise: str = "If it is right as it stands") -> bool:
        """Put a question that `--as-is` answers too, and say whether it stops the run."""
        if self.is_as_is:
            self.reading.mark(self.name, briefly)
            if not self.reading.held_out:  # those rows are read as the suing set was
                self.reading.answered.add(fold(self.name))
            return False
        return self.reading.ask(self.name, briefly, f"{question} {otherwise}, give {flag('as-is', self.name)}.")

    def about(self, where: Bools, problem: str) -> str:
        """A sentence about the first row at which `where` holds."""
        at = int(np.argmax(where))
        return f"Column {self.name!r}, row {self.rows[at]}: {quoted(spell(self.values.iloc[at]))} {problem}"

    def error(self, where: Bools, problem: str) -> InputError:
        return InputError(self.about(where, problem))

    @property
    def can_be_dropped(self) -> bool:
        """Whether the features are still to be chosen, as they are not for a saved model or for held-out rows."""
        return isinstance(self.reading.options, DataOptions) and not self.reading.held_out

    def missing_flag(self, values: Iterable[str]) -> str:
        """The flag that declares these values missing in this column alone."""
        return flag("missing", f"{self.name}={','.join(values)}")


def holds_objects(name: str) -> str:
    return f"Column {name!r} holds lists or other objects. Give one value a row, or give {flag('drop', name)}."


def _is_typed_number(value: Any) -> bool:
    too_large = isinstance(value, int) and value.bit_length() > 1000
    return isinstance(value, numbers.Number) and not (too_large or isinstance(value, complex))

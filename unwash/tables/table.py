"""A table as it was given: named columns whose meaning is still to be read."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd

from detect.arrays import Bools, Floats, Ints
from detect.errors import InputError
from unwash.notices import quoted
from unwash.tables.numerals import ABSENT, Numeral, as_shown, parse
from unwash.tables.reading import Extent, Reading
from unwash.tables.text import NO_NUMBER, find, fold, spell, split_list, value_key


@dataclass(frozen=True, eq=False)
class Levels:
    """A column's distinct values, in order of first appearance. Each row's code is -1 where it is blank."""

    codes: Ints
    labels: list[str]

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]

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
        codes = self.spread(np.where(present, np.cumsum(present, dtype=int) - 1, -1), -1)
        return Levels(codes, [*compress(self.labels, present)])

    def take(self, kept: Bools) -> "Levels":
        """For these rows, without the values that none of them has."""
        own = Levels(self.codes[kept], self.labels)
        return own.only((own.counts > 0).tolist())


@dataclass(frozen=True, eq=False)
class Column:
    """One column. `rows` numbers its rows as the user would: by line or sheet row, or in Python from 0.

    `mark` is "," if its numbers had decimal commas, and were parsed as the file was read. `codes` are the numbers
    beneath a file's value labels. A bare array is not `named`, and is called after its role.
    """

    name: str
    values: pd.Series
    rows: Ints
    reading: Reading
    mark: str | None = None
    codes: Mapping[str, float] = field(default_factory=dict)
    named: bool = True

    @cached_property
    def declared(self) -> set[str]:
        """The keys of the values that were declared missing."""
        return set(map(value_key, self.reading.missing))

    @property
    def is_typed(self) -> bool:
        """Whether the values came as numbers or booleans, and need no parsing."""
        return self.values.dtype.kind in "biuf"

    @property
    def is_single(self) -> bool:
        """Whether its numbers came in single precision."""
        return str(self.values.dtype).lower().startswith(("float32", "float[", "sparse[float32"))

    @cached_property
    def is_binary_single(self) -> bool:
        """Whether an earlier release took its numbers at their values in single precision.

        They are so now, or were so in the frame that this file was written from.
        """
        reading, choice = self.reading, f"precision in {self.name}"
        was_single = self.is_single or (reading.respelt and choice in (reading.saved or ()))
        return not reading.as_shown and was_single and reading.adopt(choice, "single")

    @property
    def floats(self) -> Floats:
        values = self.values.to_numpy(dtype=float, na_value=np.nan)
        return as_shown(values) if self.is_single and self.reading.as_shown else values

    @property
    def extent(self) -> Extent:
        return self.reading.extents[self.name]

    @cached_property
    def distinct(self) -> tuple[Ints, list[Any]]:
        try:
            codes, uniques = pd.factorize(self.values)
        except (TypeError, NotImplementedError):
            raise InputError(f"Column {self.name!r} holds lists or other objects. Give one value a row.") from None
        if self.is_single and self.reading.as_shown:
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
            if key in NO_NUMBER or (self.declared and value_key(key) in self.declared):
                return ABSENT
            return Numeral(float(value), float(value)) if _is_typed_number(value) else parse(key)

        return [*map(read, self.distinct[1], map(fold, self.spellings.labels))]

    def take(self, kept: Any) -> "Column":
        return replace(self, values=self.values.iloc[kept], rows=self.rows[kept])

    def noted(self, kind: Literal["number", "date"], values: Floats) -> Floats:
        """Note the extent of the numbers that this column was read as."""
        present = np.ascontiguousarray(values)  # an array's column is slow to go through
        present = present[~absent] if (absent := np.isnan(present)).any() else present
        low, high = (float(present.min()), float(present.max())) if len(present) else (np.nan, np.nan)
        size = float(f"{(present if low >= 0 else np.abs(present)).mean():.1e}") if max(-low, high) <= 1e150 else None
        self.reading.extents[self.name] = Extent(kind, low, high, len(values) - len(present), size)
        return values

    def doubt(self, briefly: str, notice: str) -> None:
        self.reading.doubt(self.name, briefly, notice)

    def error(self, where: Bools, problem: str) -> InputError:
        """An error about the first row at which `where` holds."""
        at = int(np.argmax(where))
        value = spell(self.values.iloc[at])
        return InputError(f"Column {self.name!r}, row {self.rows[at]}: {quoted(value)} {problem}")


def _is_typed_number(value: Any) -> bool:
    too_large = isinstance(value, int) and value.bit_length() > 1000
    return isinstance(value, numbers.Number) and not (too_large or isinstance(value, complex))


@dataclass(frozen=True, eq=False)
class Table:
    """Columns, and how they were read.

    Attributes:
        named: False for an array, whose columns were named here.
        sha256: Of the file, if there is one.
        short: The rows that have too few values, each with what to say if it is a person's.
        hidden: The rows that a workbook does not show.
    """

    columns: list[Column]
    rows: Ints
    reading: Reading
    named: bool = True
    sha256: str | None = None
    short: dict[int, str] = field(default_factory=dict)
    hidden: Sequence[int] = ()

    @property
    def names(self) -> list[str]:
        """Each name once."""
        return [columns[0].name for columns in self._by_key.values()]

    @cached_property
    def _by_key(self) -> dict[str, list[Column]]:
        by_key: dict[str, list[Column]] = {}
        for column in self.columns:
            by_key.setdefault(fold(column.name), []).append(column)
        return by_key

    def has(self, name: str) -> bool:
        return fold(name) in self._by_key

    def column(self, name: str) -> Column:
        first, *others = self._by_key[fold(self._spelling(name))]
        for other in others:
            ours, theirs = (each.levels.spread(np.array(each.levels.keys, object), "") for each in (first, other))
            if (ours != theirs).any():
                raise first.error(
                    ours != theirs,
                    f"differs from a second column named {other.name!r}. Rename one, or leave both out with --drop.",
                )
        return first

    def resolve(self, names: Sequence[str]) -> list[str]:
        """The table's own spelling of each name in a list that may be comma-separated."""
        return list(dict.fromkeys(self._spelling(name) for name in split_list(names, self.names)))

    def take(self, kept: Bools) -> "Table":
        if kept.all():
            return self
        return replace(self, columns=[column.take(kept) for column in self.columns], rows=self.rows[kept])

    def _spelling(self, name: str) -> str:
        return self._by_key[fold(name)][0].name if self.has(name) else self.names[find(name, self.names, "column")]

"""A table as it was given: named columns whose meaning is still to be read."""

import datetime
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from detect.arrays import Bools, Floats, Ints
from detect.errors import InputError
from unwash.notices import quoted
from unwash.tables.text import find, fold, split_list, value_key


@dataclass(frozen=True, eq=False)
class Levels:
    """A column's distinct values, in order of first appearance. Each row's code is -1 where it is blank."""

    codes: Ints
    labels: list[str]

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]

    def spread(self, per_level: Any, blank: Any) -> Any:
        """An array with each row's entry of `per_level`."""
        return np.append(per_level, blank)[self.codes]

    def take(self, kept: Bools) -> "Levels":
        """For rows that are not blank, without the values that none of them has."""
        present = np.bincount(self.codes[kept], minlength=len(self.labels)) > 0
        return Levels((np.cumsum(present) - 1)[self.codes[kept]], [self.labels[at] for at in np.flatnonzero(present)])


@dataclass(frozen=True, eq=False)
class Column:
    """One column. `rows` numbers its rows as the user would: by line or sheet row, or in Python from 0."""

    name: str
    values: pd.Series
    rows: Ints

    @property
    def typed_numbers(self) -> Floats | None:
        """The values, if they came as numbers or booleans and need no parsing."""
        if self.values.dtype.kind not in "biuf":
            return None
        return self.values.to_numpy(dtype=float, na_value=np.nan)

    @cached_property
    def distinct(self) -> tuple[Ints, list[Any]]:
        try:
            codes, uniques = pd.factorize(self.values)
        except (TypeError, NotImplementedError):
            raise InputError(f"Column {self.name!r} holds lists or other objects. Give one value a row.") from None
        return codes, uniques.tolist()

    @cached_property
    def spellings(self) -> Levels:
        """Every spelling apart."""
        codes, uniques = self.distinct
        return Levels(codes, [spell(value) for value in uniques])

    @cached_property
    def levels(self) -> Levels:
        """Spellings of one value merged, under the commonest of them."""
        spelt = self.spellings
        keys = np.array([value_key(label) or None for label in spelt.labels], dtype=object)
        merged = pd.factorize(keys)[0]
        labels = dict.fromkeys(merged[merged >= 0].tolist(), "")
        for at in np.argsort(-spelt.counts, kind="stable")[::-1].tolist():
            if merged[at] >= 0:
                labels[int(merged[at])] = spelt.labels[at]
        return Levels(spelt.spread(merged, -1), list(labels.values()))

    def take(self, kept: Bools) -> "Column":
        return self if kept.all() else Column(self.name, self.values[kept], self.rows[kept])

    def equals(self, other: "Column") -> bool:
        ours, theirs = self.levels, other.levels
        same_labels = list(map(value_key, ours.labels)) == list(map(value_key, theirs.labels))
        return same_labels and np.array_equal(ours.codes, theirs.codes)

    def error(self, where: Bools, problem: str) -> InputError:
        """An error about the first row at which `where` holds."""
        at = int(np.argmax(where))
        value = spell(self.values.iloc[at])
        return InputError(f"Column {self.name!r}, row {self.rows[at]}: {quoted(value)} {problem}")


def spell(value: Any) -> str:
    """A value as text, with a whole number written as one."""
    if isinstance(value, str):
        return value.rstrip("\x1a").strip()  # DOS ends a file with Ctrl-Z
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e16:
        return str(int(value))
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return "" if value is None or value is pd.NA else str(value)


def is_typed_number(value: Any) -> bool:
    too_large = isinstance(value, int) and value.bit_length() > 1000
    return isinstance(value, numbers.Number) and not (too_large or isinstance(value, complex))


@dataclass(eq=False)
class Table:
    """Columns, and how they were read.

    Attributes:
        reading: The choices by which the file was read, guessed or given.
        guessed: The names of those that were guessed.
        settled: A `reading` that was saved earlier. Its choices for single columns are then not made again.
        decimal: The decimal mark, if the user gave one.
        named: False for an array, whose columns were named here.
        sha256: Of the file, if there is one.
        weights: Of its rows, once those have been chosen.
    """

    columns: list[Column]
    rows: Ints
    reading: dict[str, str | int] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)
    settled: dict[str, str | int] | None = None
    decimal: str | None = None
    named: bool = True
    sha256: str | None = None
    weights: Floats | None = None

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
            if not first.equals(other):
                ours, theirs = (
                    each.levels.spread([*map(value_key, each.levels.labels)], "") for each in (first, other)
                )
                raise first.error(
                    ours != theirs,
                    f"differs from a second column named {other.name!r}. Rename one, or leave both out with --drop.",
                )
        return first

    def resolve(self, names: Sequence[str]) -> list[str]:
        """The table's own spelling of each name in a list that may be comma-separated."""
        return list(dict.fromkeys(self._spelling(name) for name in split_list(names, self.names)))

    def take(self, kept: Bools) -> "Table":
        return replace(self, columns=[column.take(kept) for column in self.columns], rows=self.rows[kept])

    def record(self, choice: str, value: str | int, *, guessed: bool = True) -> None:
        self.reading[choice] = value
        if guessed and choice not in self.guessed:
            self.guessed.append(choice)

    def _spelling(self, name: str) -> str:
        return self._by_key[fold(name)][0].name if self.has(name) else self.names[find(name, self.names, "column")]

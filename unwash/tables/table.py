"""A table as it was given: named columns whose meaning is still to be read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from detect.arrays import Bools, Ints
from detect.errors import InputError
from detect.messages import Message
from unwash.notices import listed
from unwash.options.groups import MEASURE_ROLES
from unwash.tables.column import Column
from unwash.tables.reading import Reading
from unwash.text import find, fold, split_list


@dataclass(frozen=True)
class LeftOutGroup:
    """A group below `min_group_share`. Its `share` is by weight, if the rows have weights."""

    group: str
    rows: int
    share: float


@dataclass(frozen=True, eq=False)
class Table:
    """Typed columns, and what their file says of the rows.

    Attributes:
        rows: The rows' numbers as the user would give them, shape (n_rows,).
        named: False for an array, whose columns were named here.
        sha256: The hash of the file, if there is one.
        declared_weight: The name of the column that the file declares to be its weight.
        short_rows: The numbers of the rows that have too few values, each with its fault should it be a person's.
        empty_rows: The numbers of the rows that have no value at all.
        hidden_rows: The numbers of the rows that a workbook does not show.
        roles: The columns that have each role. In Python they may come from outside the table.
        left_out: The number of rows that have been left out, for each reason.
        left_out_groups: The groups that were left out for being small.
        all_rows: The numbers of all the rows that were read, once some have been left out.
    """

    columns: list[Column]
    rows: Ints
    reading: Reading
    named: bool = True
    sha256: str | None = None
    declared_weight: str | None = None
    short_rows: Mapping[int, Message] = field(default_factory=dict)
    empty_rows: Sequence[int] = ()
    hidden_rows: Sequence[int] = ()
    roles: Mapping[str, list[Column]] = field(default_factory=dict)
    left_out: Mapping[str, int] = field(default_factory=dict)
    left_out_groups: Sequence[LeftOutGroup] = ()
    all_rows: Ints | None = None

    @property
    def positions(self) -> Ints:
        """Each row's position among all that were read, from 0."""
        return np.arange(len(self.rows)) if self.all_rows is None else np.searchsorted(self.all_rows, self.rows)

    @property
    def names(self) -> list[str]:
        """The columns' names, each once."""
        return [columns[0].name for columns in self._columns_by_key.values()]

    @cached_property
    def _columns_by_key(self) -> dict[str, list[Column]]:
        by_key: dict[str, list[Column]] = {}
        for column in self.columns:
            by_key.setdefault(fold(column.name), []).append(column)
        return by_key

    @property
    def all_columns(self) -> list[Column]:
        """The table's columns, and then those with a role that were given beside it."""
        return list(dict.fromkeys(chain(self.columns, *self.roles.values())))

    @property
    def sensitive(self) -> list[Column]:
        return self.roles.get("sensitive", [])

    @property
    def role_names(self) -> dict[str, Any]:
        """The name of the column with each role, or None, as settings hold them. "sensitive" has a list."""
        names: dict[str, Any] = dict.fromkeys(("decision", "explanation", *MEASURE_ROLES))
        for role, columns in self.roles.items():
            names[role] = columns[0].name
        return names | {"sensitive": [column.name for column in self.sensitive]}

    def role(self, role: str) -> Column | None:
        """The first column with this role, if there is one."""
        return next(iter(self.roles.get(role, ())), None)

    def has_role(self, column: Column) -> bool:
        return any(column in columns for columns in self.roles.values())

    def has(self, name: str) -> bool:
        """Whether there is a column of this name, in any case or spacing."""
        return fold(name) in self._columns_by_key

    def column(self, name: str) -> Column:
        """The column of this name. Raises InputError if there is none, or if it cannot be used.

        Several columns of one name count as one if their values are equal.
        """
        first, *namesakes = self._columns_by_key[fold(self._exact_name(name))]
        for column in (first, *namesakes):
            if column.fault:
                raise InputError(column.fault)
        for namesake in namesakes:
            differs = _row_keys(first) != _row_keys(namesake)
            if differs.any():
                problem = Message(
                    "duplicate-column",
                    "differs from a second column named {column!r}. Rename one, or leave both out with {--drop}.",
                    column=namesake.name,
                )
                raise first.cell_error(differs, problem)
        return first

    def resolve(self, names: Sequence[str]) -> list[str]:
        """The table's spelling of each name in a list that may be comma-separated."""
        return list(dict.fromkeys(self._exact_name(name) for name in split_list(names, self.names)))

    def row_mask(self, numbers: Iterable[int]) -> Bools:
        """The mask of the rows with these numbers."""
        return np.isin(self.rows, np.fromiter(numbers, dtype=int))

    def check_short_rows(self, among: Bools) -> Bools:
        """The mask of those of these rows that have too few values. The first is added to the reading's faults."""
        short = among & self.row_mask(self.short_rows)
        if short.any():
            self.reading.add_fault("", self.short_rows[int(self.rows[short][0])])
        return short

    def map_columns(self, change: Callable[[Column], Column]) -> "Table":
        """A copy with every column changed, whether it is in the table or only has a role."""
        changed = {column: change(column) for column in self.all_columns}
        roles = {role: [changed[column] for column in columns] for role, columns in self.roles.items()}
        return replace(self, columns=[changed[column] for column in self.columns], roles=roles)

    def with_columns(self, names: Sequence[str], columns: Sequence[Column]) -> "Table":
        """A copy that also has these columns under these names, but for the names that it has already."""
        if len(columns) != len(names) or len(columns[0].rows) != len(self.rows):
            raise InputError(
                Message(
                    "different-lengths",
                    "The model reads {names}: give one column for each, with a value for each of the {rows:,} rows.",
                    names=listed(names),
                    rows=len(self.rows),
                )
            )
        added = [replace(column, name=name) for name, column in zip(names, columns, strict=True) if not self.has(name)]
        return replace(self, columns=[*self.columns, *added])

    def take(self, rows: Bools) -> "Table":
        """A copy with these rows only."""
        if rows.all():
            return self
        all_rows = self.rows if self.all_rows is None else self.all_rows
        return replace(self.map_columns(lambda column: column.take(rows)), rows=self.rows[rows], all_rows=all_rows)

    def _exact_name(self, name: str) -> str:
        if self.has(name):
            return self._columns_by_key[fold(name)][0].name
        return self.names[find(name, self.names, "column")]


def _row_keys(column: Column) -> Any:
    """The `value_key` of each row's value, or "" where it is blank."""
    return column.levels.per_row(np.array(column.levels.keys, object), "")

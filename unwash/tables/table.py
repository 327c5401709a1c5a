"""A table as it was given: named columns whose meaning is still to be read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from detect.arrays import Bools, Ints
from detect.errors import InputError
from unwash.tables.column import Column
from unwash.tables.options import MEASURED
from unwash.tables.reading import Reading
from unwash.tables.text import find, fold, split_list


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
        named: False for an array, whose columns were named here.
        sha256: Of the file, if there is one.
        weight: The name of the column that the file declares to be its weight.
        short: The numbers of the rows that have too few values, each with what to say if it is a person's.
        empty: The numbers of the rows that have no value at all.
        hidden: The numbers of the rows that a workbook does not show.
        roles: The columns that have each role. In Python they may come from outside the table.
        left_out: How many rows have been left out for each reason, and `left_out_groups` the groups that were small.
    """

    columns: list[Column]
    rows: Ints
    reading: Reading
    named: bool = True
    sha256: str | None = None
    weight: str | None = None
    short: Mapping[int, str] = field(default_factory=dict)
    empty: Sequence[int] = ()
    hidden: Sequence[int] = ()
    roles: Mapping[str, list[Column]] = field(default_factory=dict)
    left_out: Mapping[str, int] = field(default_factory=dict)
    left_out_groups: Sequence[LeftOutGroup] = ()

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

    @property
    def all_columns(self) -> list[Column]:
        """The table's columns, and then those with a role that were given beside it."""
        return list(dict.fromkeys(chain(self.columns, *self.roles.values())))

    @property
    def sensitive(self) -> list[Column]:
        return self.roles.get("sensitive", [])

    @property
    def role_names(self) -> dict[str, Any]:
        """The names of the columns with a role, as settings hold them."""
        names: dict[str, Any] = dict.fromkeys(("decision", "explanation", *MEASURED))
        for role, columns in self.roles.items():
            names[role] = columns[0].name
        return names | {"sensitive": [column.name for column in self.sensitive]}

    def role(self, role: str) -> Column | None:
        return next(iter(self.roles.get(role, ())), None)

    def has_a_role(self, column: Column) -> bool:
        return any(column in columns for columns in self.roles.values())

    def has(self, name: str) -> bool:
        return fold(name) in self._by_key

    def column(self, name: str) -> Column:
        """The column of this name, for use. Several of one name count as one if their values are equal."""
        first, *others = self._by_key[fold(self._spelling(name))]
        for column in (first, *others):
            if column.fault:
                raise InputError(column.fault)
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

    def numbered(self, rows: Iterable[int]) -> Bools:
        """The mask of the rows with these numbers."""
        return np.isin(self.rows, np.fromiter(rows, dtype=int))

    def fault_short_rows(self, among: Bools) -> Bools:
        """Those of these rows that have too few values. The first is left with the reading as a fault."""
        short = among & self.numbered(self.short)
        if short.any():
            self.reading.fault("", self.short[int(self.rows[short][0])])
        return short

    def each(self, change: Callable[[Column], Column]) -> "Table":
        """With every column changed, whether it is in the table or only has a role."""
        changed = {column: change(column) for column in self.all_columns}
        roles = {role: [changed[column] for column in columns] for role, columns in self.roles.items()}
        return replace(self, columns=[changed[column] for column in self.columns], roles=roles)

    def take(self, kept: Bools) -> "Table":
        if kept.all():
            return self
        return replace(self.each(lambda column: column.take(kept)), rows=self.rows[kept])

    def _spelling(self, name: str) -> str:
        return self._by_key[fold(name)][0].name if self.has(name) else self.names[find(name, self.names, "column")]

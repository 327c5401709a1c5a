"""Find the columns with a role: the decision, the sensitive ones, the vendor's explanation, and the measure's."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from detect.arrays import Bools
from detect.errors import InputError
from unwash.notices import counted
from unwash.tables.options import DataOptions
from unwash.tables.reading import Reading
from unwash.tables.sources.files import LAYOUT, note_unused, prepare, read_table
from unwash.tables.sources.frames import check_alignment, from_python
from unwash.tables.table import Column, Table
from unwash.tables.text import fold

NEEDED = ("decision", "sensitive")
MEASURED = ("outcome", "strata", "sample_weight")  # the roles that are given among the options


@dataclass(frozen=True, eq=False)
class Roles:
    """A table, and the columns that were given each role, which in Python may come from outside it."""

    table: Table
    columns: dict[str, list[Column]]

    def get(self, role: str) -> Column | None:
        return next(iter(self.columns.get(role, ())), None)

    @property
    def sensitive(self) -> list[Column]:
        return self.columns.get("sensitive", [])

    @property
    def names(self) -> dict[str, Any]:
        """The columns' names, as settings hold them."""
        single = {role: (column := self.get(role)) and column.name for role in ("decision", "explanation", *MEASURED)}
        return single | {"sensitive": [column.name for column in self.sensitive]}

    def take(self, kept: Bools) -> "Roles":
        if kept.all():
            return self
        return Roles(
            self.table.take(kept), {role: [one.take(kept) for one in own] for role, own in self.columns.items()}
        )

    def each_explanation(self) -> list["Roles"]:
        return [replace(self, columns=self.columns | {"explanation": [one]}) for one in self.columns["explanation"]]


def gather(
    data: Any,
    given: Mapping[str, Any],
    options: DataOptions,
    reading: Reading,
    *,
    needed: Sequence[str] = NEEDED,
    several: bool = False,
) -> Roles:
    """Find the columns with a role. Each is `given` as values, or by its name in `data`, a path or a frame.

    The measure's roles may be named in the options instead. There may be `several` explanations.
    """
    given = {role: given.get(role) for role in (*NEEDED, "explanation")} | {
        role: given.get(role, getattr(options, role)) for role in MEASURED
    }
    if lacking := [role for role in needed if given[role] is None]:
        raise InputError(" ".join(f"The {role} column is needed: give --{role}." for role in lacking))
    arguments = {"decision": "decisions", "sensitive": "sensitive_features"}
    check_alignment({"X": data} | {arguments.get(role, role): value for role, value in given.items()})
    names = {role: _as_names(value, data) for role, value in given.items() if value is not None}
    for role, own in names.items():
        # A stratum may be a feature too, and is then read as it would be without that role.
        reading.want(own, as_text=role not in ("strata", "sample_weight"))
    reading.want(options.features)
    reading.want(options.categorical, as_text=True, in_header=False)
    table = None if data is None else read_table(data, reading)
    if table is None:
        note_unused(reading, {*LAYOUT, "columns"}, "on columns that are given as values")
    found: dict[str, list[Column]] = {}
    for role, own in names.items():
        with reading.checking():
            if table is not None and own:
                found[role] = [table.column(name) for name in table.resolve(own)]
            else:
                found[role] = from_python(given[role], role, reading).columns
            if (count := len(found[role])) != 1 and not (count and role in ("sensitive", "explanation" * several)):
                hint = " `detect` compares several." * (role == "explanation")
                raise InputError(f"The {role} must be one column, not {count}.{hint}")
    reading.refuse_faults()
    table = table or Table([], found["decision"][0].rows, reading)
    for role, (first, *_) in found.items():
        if len(first.rows) != len(table.rows):
            other = "X" if table.columns else "the decision"
            raise InputError(f"The {role} has {counted(len(first.rows), 'row')}, but {other} has {len(table.rows):,}.")
    for pair in combinations([role for role in found if role != "explanation"], 2):
        if both := [column for column in found[pair[0]] if column in found[pair[1]]]:
            roles = (role if role == "sensitive" else f"the {role.replace('_', ' ')}" for role in pair)
            raise InputError(f"Column {both[0].name!r} cannot be both {' and '.join(roles)}.")
    prepare(table, [column for own in found.values() for column in own])
    return Roles(table, found)


def _as_names(value: Any, data: Any) -> list[str]:
    """The column names that a role was given as; none if it was given as values."""
    if data is None:
        return []
    if isinstance(value, str):
        return [value]
    if not (isinstance(value, list | tuple) and value and all(isinstance(item, str) for item in value)):
        return []
    if isinstance(data, str | os.PathLike):
        return list(value) if len(value) == len(set(value)) or len(value) < 4 else []
    columns = set(map(fold, map(str, getattr(data, "columns", ()))))
    return list(value) if len(value) < len(data) and columns.intersection(map(fold, value[:1])) else []

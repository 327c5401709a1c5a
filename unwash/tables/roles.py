"""Find the columns with a role: the decision, the sensitive ones, and the vendor's explanation."""

import os
from dataclasses import dataclass
from typing import Any

from detect.arrays import Bools
from detect.errors import InputError
from unwash.notices import Notices, counted
from unwash.tables.options import DataOptions
from unwash.tables.sources.files import note_unused, read_table
from unwash.tables.sources.frames import check_alignment, from_python
from unwash.tables.sources.layout import Wanted
from unwash.tables.table import Column, Table
from unwash.tables.text import fold


@dataclass(frozen=True, eq=False)
class Roles:
    """A table, and the columns with a role, which in Python may come from outside it."""

    table: Table
    decision: Column
    sensitive: list[Column]
    explanation: Column | None

    @property
    def columns(self) -> list[Column]:
        return [self.decision, *self.sensitive, *filter(None, [self.explanation])]

    @property
    def never_features(self) -> list[Column]:
        return [self.decision, *filter(None, [self.explanation])]

    def take(self, kept: Bools) -> "Roles":
        if kept.all():
            return self
        explanation = self.explanation and self.explanation.take(kept)
        sensitive = [column.take(kept) for column in self.sensitive]
        return Roles(self.table.take(kept), self.decision.take(kept), sensitive, explanation)


def gather(data: Any, decision: Any, sensitive: Any, explanation: Any, options: DataOptions, notices: Notices) -> Roles:
    """Find the columns with a role. Each is given as values, or by its name in `data`, a path or a frame."""
    roles, *others = gather_each(data, decision, sensitive, explanation, options, notices)
    if others:
        raise InputError(f"The explanation must be one column, not {len(others) + 1}. `detect` compares several.")
    return roles


def gather_each(
    data: Any, decision: Any, sensitive: Any, explanation: Any, options: DataOptions, notices: Notices
) -> list[Roles]:
    """The same, once for each of several explanations."""
    given = {"decision": decision, "sensitive": sensitive, "explanation": explanation}
    for role in ("decision", "sensitive"):
        if given[role] is None:
            raise InputError(f"The {role} column is needed: give --{role}.")
    check_alignment({"X": data, "decisions": decision, "sensitive_features": sensitive, "explanation": explanation})
    names = {role: _as_names(value, data) for role, value in given.items() if value is not None}
    asked = [name for found in names.values() for name in found]
    wanted = Wanted([*asked, *options.features], [*asked, *options.categorical])
    table = None if data is None else read_table(data, options, wanted, notices)
    if table is None:
        note_unused(options, "values", "on columns that are given as values", notices)
    found: dict[str, list[Column]] = {}
    for role, own_names in names.items():
        if table is not None and own_names:
            found[role] = [table.column(name) for name in table.resolve(own_names)]
        else:
            found[role] = from_python(given[role], role, options, notices).columns
        if len(found[role]) != 1 and (role == "decision" or not found[role]):
            raise InputError(f"The {role} must be one column, not {len(found[role])}.")
    table = table or Table([], found["decision"][0].rows, decimal=options.decimal)
    for role, columns in found.items():
        if len(columns[0].rows) != len(table.rows):
            other = "X" if table.columns else "the decision"
            raise InputError(
                f"The {role} has {counted(len(columns[0].rows), 'row')}, but {other} has {len(table.rows):,}."
            )
    if any(column is found["decision"][0] for column in found["sensitive"]):
        raise InputError(f"Column {found['decision'][0].name!r} cannot be both the decision and sensitive.")
    explanations: list[Column | None] = [*found.get("explanation", [])] or [None]
    return [Roles(table, found["decision"][0], found["sensitive"], one) for one in explanations]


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

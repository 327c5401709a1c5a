"""Find the columns with a role: the decision, the sensitive ones, the vendor's explanation, and the measure's."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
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

MEASURED = ("outcome", "strata", "sample_weight")  # the roles that are given among the options


@dataclass(frozen=True, eq=False)
class Roles:
    """A table, and the columns with a role, which in Python may come from outside it."""

    table: Table
    decision: Column
    sensitive: list[Column]
    explanation: Column | None
    outcome: Column | None = None
    strata: Column | None = None
    sample_weight: Column | None = None

    @property
    def never_features(self) -> list[Column]:
        return [self.decision, *filter(None, [self.explanation, self.outcome, self.sample_weight])]

    @property
    def measured(self) -> dict[str, Any]:
        """The name of the column in each of the measure's roles."""
        return {role: (column := getattr(self, role)) and column.name for role in MEASURED}

    def take(self, kept: Bools) -> "Roles":
        if kept.all():
            return self
        optional = (own and own.take(kept) for own in (self.explanation, self.outcome, self.strata, self.sample_weight))
        sensitive = [column.take(kept) for column in self.sensitive]
        return Roles(self.table.take(kept), self.decision.take(kept), sensitive, *optional)


def gather(
    data: Any,
    decision: Any,
    sensitive: Any,
    explanation: Any,
    options: DataOptions,
    notices: Notices,
    keywords: Mapping[str, Any] | None = None,
) -> Roles:
    """Find the columns with a role. Each is given as values, or by its name in `data`, a path or a frame.

    The options hold only names, so values for the measure's roles are taken from the user's `keywords`.
    """
    roles, *others = gather_each(data, decision, sensitive, explanation, options, notices, keywords)
    if others:
        raise InputError(f"The explanation must be one column, not {len(others) + 1}. `detect` compares several.")
    return roles


def gather_each(
    data: Any,
    decision: Any,
    sensitive: Any,
    explanation: Any,
    options: DataOptions,
    notices: Notices,
    keywords: Mapping[str, Any] | None = None,
) -> list[Roles]:
    """The same, once for each of several explanations."""
    measured = {role: (keywords or {}).get(role, getattr(options, role)) for role in MEASURED}
    given = {"decision": decision, "sensitive": sensitive, "explanation": explanation, **measured}
    for role in ("decision", "sensitive"):
        if given[role] is None:
            raise InputError(f"The {role} column is needed: give --{role}.")
    arguments = {"X": data, "decisions": decision, "sensitive_features": sensitive, "explanation": explanation}
    check_alignment(arguments | measured)
    names = {role: _as_names(value, data) for role, value in given.items() if value is not None}
    asked = [name for found in names.values() for name in found]
    # A stratum may be a feature too, and is then read as it would be without that role.
    as_text = [name for role, found in names.items() if role not in ("strata", "sample_weight") for name in found]
    wanted = Wanted([*asked, *options.features], [*as_text, *options.categorical])
    table = None if data is None else read_table(data, options, wanted, notices)
    if table is None:
        note_unused(options, "values", "on columns that are given as values", notices)
    found: dict[str, list[Column]] = {}
    for role, own_names in names.items():
        if table is not None and own_names:
            found[role] = [table.column(name) for name in table.resolve(own_names)]
        else:
            found[role] = from_python(given[role], role, options, notices).columns
        if len(found[role]) != 1 and (role not in ("sensitive", "explanation") or not found[role]):
            raise InputError(f"The {role} must be one column, not {len(found[role])}.")
    table = table or Table([], found["decision"][0].rows, decimal=options.decimal)
    for role, columns in found.items():
        if len(columns[0].rows) != len(table.rows):
            other = "X" if table.columns else "the decision"
            raise InputError(
                f"The {role} has {counted(len(columns[0].rows), 'row')}, but {other} has {len(table.rows):,}."
            )
    for first, second in combinations([role for role in found if role != "explanation"], 2):
        both = [column for column in found[first] if any(column is other for other in found[second])]
        if both:
            second = second if second == "sensitive" else f"the {second.replace('_', ' ')}"
            first = first if first == "sensitive" else f"the {first}"
            raise InputError(f"Column {both[0].name!r} cannot be both {first} and {second}.")
    explanations: list[Column | None] = [*found.get("explanation", [])] or [None]
    own = {role: found[role][0] for role in MEASURED if role in found}
    return [Roles(table, found["decision"][0], found["sensitive"], one, **own) for one in explanations]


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

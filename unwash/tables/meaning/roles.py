"""Find the columns with a role: the decision, the sensitive ones, the vendor's explanation, and the measure's."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from detect.errors import InputError
from unwash.notices import counted
from unwash.tables.column import Column
from unwash.tables.meaning.missing import declare_missing
from unwash.tables.options import MEASURED, DataOptions
from unwash.tables.reading import Reading, TableRule, name_keys
from unwash.tables.sources.files import LAYOUT, note_unused, read_table
from unwash.tables.sources.frames import check_alignment, from_python
from unwash.tables.table import Table
from unwash.tables.text import flag, fold, split_list

NEEDED = ("decision", "sensitive")
ARGUMENTS = {"decision": "decisions", "sensitive": "sensitive_features"}  # what Python calls these roles


def gather(
    data: Any,
    given: Mapping[str, Any],
    options: DataOptions,
    reading: Reading,
    *,
    needed: Sequence[str] = NEEDED,
    several: bool = False,
) -> Table:
    """The table with its roles. Each is `given` as values, or by its name in `data`, a path or a frame.

    The measure's roles may be named in the options instead. There may be `several` explanations.
    """
    measured = {role: given.get(role, getattr(options, role)) for role in MEASURED}
    given = {role: given.get(role) for role in (*NEEDED, "explanation")} | measured
    if lacking := [role for role in needed if given[role] is None]:
        raise InputError(" ".join(f"The {role} column is needed: give --{role}." for role in lacking))
    check_alignment({"X": data} | {ARGUMENTS.get(role, role): value for role, value in given.items()})
    is_a_file = isinstance(data, str | os.PathLike)
    table = None if data is None or is_a_file else read_table(data, reading)
    names = {role: _as_names(value, table, is_a_file=is_a_file) for role, value in given.items() if value is not None}
    for role, own in names.items():
        reading.wanted |= name_keys(own)
        if role not in ("strata", "sample_weight"):  # a stratum may be a feature too, and is then read as one
            reading.as_text_if_few |= name_keys(own)
    reading.wanted |= name_keys(options.features)
    reading.as_text |= name_keys(options.categorical)
    if is_a_file:  # the names show where its header is
        table = read_table(data, reading)
    if table is None:
        note_unused(reading, {*LAYOUT, "columns"}, "on columns that are given as values")
    roles: dict[str, list[Column]] = {}
    for role, own in names.items():
        with reading.checking():
            if table is not None and own:
                roles[role] = [table.column(name) for name in table.resolve(own)]
            else:
                roles[role] = from_python(given[role], role, reading).columns
            _check_columns(role, roles[role], may_be_several=role == "sensitive" or (several and role == "explanation"))
    reading.refuse_faults()
    table = replace(table or Table([], roles["decision"][0].rows, reading), roles=roles)
    _check_roles(table)
    note_answers(table)
    return declare_missing(_with_declared_weight(table, options))


def note_answers(table: Table) -> None:
    """Tell the reading which columns `--as-is` names."""
    reading = table.reading
    names = list(dict.fromkeys(column.name for column in table.all_columns))
    for name in split_list(reading.options.as_is, names):
        reading.as_is.add(fold(name))
        if not reading.held_out and fold(name) not in map(fold, names):  # it may be one of the held-out rows' columns
            reading.notices.add(f"--as-is names {name!r}, which is no column of this table.")


def _with_declared_weight(table: Table, options: DataOptions) -> Table:
    """A file's own weight is used, unless the user names another, or gives that column another use."""
    if table.weight is None or "sample_weight" in table.roles or not table.has(table.weight):
        return table
    column = table.column(table.weight)
    if table.has_a_role(column) or fold(column.name) in name_keys(options.features):
        return table
    notice = (
        f"The file declares column {column.name!r} to be its weight, so each row counts as that. To count every row "
        f"once, give {flag('as-is', column.name)}."
    )
    if not column.settle(TableRule.DECLARED_WEIGHT, "declared weight", notice):
        return table
    return replace(table, roles={**table.roles, "sample_weight": [column]})


def _check_columns(role: str, columns: list[Column], *, may_be_several: bool) -> None:
    if len(columns) != 1 and not (columns and may_be_several):
        hint = " `detect` compares several." if role == "explanation" else ""
        raise InputError(f"The {role} must be one column, not {len(columns)}.{hint}")
    for column in columns:
        if column.fault:
            raise InputError(column.fault)


def _check_roles(table: Table) -> None:
    for role, (first, *_) in table.roles.items():
        if len(first.rows) != len(table.rows):
            other = "X" if table.columns else "the decision"
            raise InputError(f"The {role} has {counted(len(first.rows), 'row')}, but {other} has {len(table.rows):,}.")
    for pair in combinations([role for role in table.roles if role != "explanation"], 2):
        if both := [column for column in table.roles[pair[0]] if column in table.roles[pair[1]]]:
            roles = (role if role == "sensitive" else f"the {role.replace('_', ' ')}" for role in pair)
            raise InputError(f"Column {both[0].name!r} cannot be both {' and '.join(roles)}.")


def _as_names(value: Any, table: Table | None, *, is_a_file: bool) -> list[str]:
    """The column names that a role was given as; none if it was given as values. A file has not been read yet."""
    if table is None and not is_a_file:
        return []
    if isinstance(value, str):
        return [value]
    if not (isinstance(value, list | tuple) and value and all(isinstance(item, str) for item in value)):
        return []
    if table is None:
        return list(value) if len(value) == len(set(value)) or len(value) < 4 else []
    return list(value) if table.has(value[0]) and len(value) < len(table.rows) else []

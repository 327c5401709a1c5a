"""Find the columns with a role: the decision, the sensitive ones, the explanation, and those that a measure needs."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from detect.errors import InputError
from detect.messages import KEYWORDS, Joined, Message, OptionName
from unwash.notices import counted
from unwash.options.groups import MEASURE_ROLES, DataOptions
from unwash.tables.column import Column
from unwash.tables.meaning.missing import declare_missing
from unwash.tables.reading import Reading, TableRule, name_keys
from unwash.tables.sources.files import LAYOUT_OPTIONS, note_unused_options, read_table
from unwash.tables.sources.frames import check_alignment, from_python
from unwash.tables.table import Table
from unwash.text import fold, split_list

REQUIRED_ROLES = DataOptions.required_roles


def read_with_roles(
    data: Any,
    arguments: Mapping[str, Any],
    options: DataOptions,
    reading: Reading,
    *,
    needed: Sequence[str] = REQUIRED_ROLES,
    several: bool = False,
) -> Table:
    """Read a table, give its columns their roles, and blank the values that are declared missing.

    Args:
        data: A path or a Python table, or None if every role is given as values.
        arguments: For each role, its values or the names of its columns in `data`. The outcome, the strata and the
            weights may be named in the options instead.
        needed: The roles that must be given.
        several: Whether there may be several explanations.
    """
    by_role = {role: arguments.get(role) for role in (*REQUIRED_ROLES, "explanation")}
    by_role |= {role: arguments.get(role, getattr(options, role)) for role in MEASURE_ROLES}
    _require_roles([role for role in needed if by_role[role] is None])
    check_alignment({"X": data} | {KEYWORDS.get(role, role): value for role, value in by_role.items()})
    is_file = isinstance(data, str | os.PathLike)
    table = None if data is None or is_file else read_table(data, reading)
    names = {role: _as_names(value, table, is_file=is_file) for role, value in by_role.items() if value is not None}
    _register_names(reading, names, options)
    if is_file:  # a file is read only now, since the names show where its header is
        table = read_table(data, reading)
    if table is None:
        note_unused_options(reading, {*LAYOUT_OPTIONS, "columns"}, "on columns that are given as values")
    roles: dict[str, list[Column]] = {}
    for role, column_names in names.items():
        with reading.collecting_faults():
            if table is not None and column_names:
                roles[role] = [table.column(name) for name in table.resolve(column_names)]
            else:
                roles[role] = from_python(by_role[role], role, reading).columns
            _check_columns(role, roles[role], may_be_several=role == "sensitive" or (several and role == "explanation"))
    reading.raise_faults()
    table = replace(table or Table([], roles["decision"][0].rows, reading), roles=roles)
    _check_lengths(table)
    _check_one_role_each(table)
    register_as_is(table)
    return declare_missing(_with_declared_weight(table, options))


def _require_roles(lacking: list[str]) -> None:
    """Raise InputError if any role is lacking, with a sentence for each."""
    if lacking:
        sentences = [
            Message("role-needed", "The {role} column is needed: give {option}.", role=role, option=OptionName(role))
            for role in lacking
        ]
        raise InputError(Message("role-needed", "{sentences}", sentences=Joined(" ", sentences)))


def _as_names(value: Any, table: Table | None, *, is_file: bool) -> list[str]:
    """The column names that a role was given as, or an empty list if it was given as values.

    `table` is None if there is none, or if it is a file, which has not been read yet.
    """
    if table is None and not is_file:
        return []
    if isinstance(value, str):
        return [value]
    if not (isinstance(value, list | tuple) and value and all(isinstance(item, str) for item in value)):
        return []
    if table is None:  # values repeat, and names do not
        return list(value) if len(value) == len(set(value)) or len(value) < 4 else []
    return list(value) if table.has(value[0]) and len(value) < len(table.rows) else []


def _register_names(reading: Reading, names_by_role: Mapping[str, list[str]], options: DataOptions) -> None:
    """Tell the reading which columns will be looked up, and which must keep their spelling."""
    for role, names in names_by_role.items():
        reading.wanted |= name_keys(names)
        if role not in ("strata", "sample_weight"):  # a stratum may be a feature too, and is then read as one
            reading.as_text_if_few |= name_keys(names)
    reading.wanted |= name_keys(options.features)
    reading.as_text |= name_keys(options.categorical)


def register_as_is(table: Table) -> None:
    """Tell the reading which columns the `as_is` option names."""
    reading = table.reading
    names = list(dict.fromkeys(column.name for column in table.all_columns))
    for name in split_list(reading.options.as_is, names):
        reading.as_is.add(fold(name))
        if not reading.held_out and fold(name) not in map(fold, names):  # no error: held-out rows may have it
            reading.notices.add(
                Message("as-is-unknown", "{--as-is} names {name!r}, which is no column of this table.", name=name)
            )


def _with_declared_weight(table: Table, options: DataOptions) -> Table:
    """The table with the weight that its file declares, unless the user names another or has another use for it."""
    name = table.declared_weight
    if name is None or "sample_weight" in table.roles or not table.has(name):
        return table
    column = table.column(name)
    if table.has_role(column) or fold(column.name) in name_keys(options.features):
        return table
    notice = Message(
        "declared-weight",
        "The file declares column {column!r} to be its weight, so each row counts as that. To count every row once, "
        "give {as_is}.",
        column=column.name,
        as_is=column.as_value_of("as_is"),
    )
    if not column.try_safe_reading(TableRule.DECLARED_WEIGHT, "declared weight", notice):
        return table
    return replace(table, roles={**table.roles, "sample_weight": [column]})


def _check_columns(role: str, columns: list[Column], *, may_be_several: bool) -> None:
    """Raise InputError if a role has the wrong number of columns, or one with a fault."""
    if len(columns) != 1 and not (columns and may_be_several):
        raise InputError(
            Message(
                "one-column-needed",
                "The {role} must be one column, not {count}.{hint}",
                role=role,
                count=len(columns),
                hint=" `audit` and `detect` compare several." if role == "explanation" else "",
            )
        )
    for column in columns:
        if column.fault:
            raise InputError(column.fault)


def _check_lengths(table: Table) -> None:
    for role, columns in table.roles.items():
        if len(columns[0].rows) != len(table.rows):
            raise InputError(
                Message(
                    "different-lengths",
                    "The {role} has {rows}, but {other} has {other_rows:,}.",
                    role=role,
                    rows=counted(len(columns[0].rows), "row"),
                    other="X" if table.columns else "the decision",
                    other_rows=len(table.rows),
                )
            )


def _check_one_role_each(table: Table) -> None:
    """Raise InputError for a column with two roles. Only the explanation may share its column."""

    def in_words(role: str) -> str:
        return role if role == "sensitive" else f"the {role.replace('_', ' ')}"

    for first, second in combinations([role for role in table.roles if role != "explanation"], 2):
        for column in table.roles[first]:
            if column in table.roles[second]:
                raise InputError(
                    Message(
                        "two-roles",
                        "Column {column!r} cannot be both {first} and {second}.",
                        column=column.name,
                        first=in_words(first),
                        second=in_words(second),
                    )
                )

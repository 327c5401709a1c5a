"""The rows that are people, and of those the ones that `--where` asks for."""

import re
from collections.abc import Sequence

import numpy as np

from detect.arrays import Bools
from detect.errors import InputError
from unwash.notices import counted, listed
from unwash.tables.strays import find_strays
from unwash.tables.table import Column, Table
from unwash.tables.text import find, fold, spell, split_list, value_key


def select_rows(table: Table, keys: Sequence[Column], *, strays: bool = True) -> tuple[Bools, dict[str, int]]:
    """The rows to keep, and how many were left out for each reason. `keys` are as in `find_strays`."""
    reading, kept = table.reading, np.ones(len(table.rows), dtype=bool)
    found = find_strays(table, keys) if strays else {}
    if found and reading.adopt("rows that are not people", len(found)):
        kept[[*found]] = False
        _refuse_another_order(table, [at for at, looks in found.items() if looks == "a second header"])
        for looks in dict.fromkeys(found.values()):
            rows = [int(table.rows[at]) for at, own in found.items() if own == looks]
            which = f"row {rows[0]}, which looks" if len(rows) == 1 else f"rows {listed(rows)}, which each look"
            reading.notices.add(f"Skipped {which} like {looks} and not like a person.")
    if len(short := table.rows[kept & np.isin(table.rows, [*table.short])]):
        raise InputError(table.short[int(short[0])])
    people = int(kept.sum())
    for name, values in conditions(table).items():
        kept &= _matches(table.column(name), values)
    if reading.options.where:
        if not kept.any():
            raise InputError(f"No row meets every condition of --where: {listed(reading.options.where)}.")
        reading.notices.add(f"--where keeps {counted(kept.sum(), 'row')}, and leaves out {people - kept.sum():,}.")
    if hidden := int(np.isin(table.rows[kept], table.hidden).sum()):
        reading.notices.add(
            f"The sheet hides {counted(hidden, 'row')}, as a filter does, but hidden rows are read like the others. "
            "To leave rows out, give --where COL=VALUES."
        )
    return kept, {"not people": len(kept) - people, "where": people - int(kept.sum())}


def _refuse_another_order(table: Table, headers: list[int]) -> None:
    for at in headers:
        cells = {column.name: spell(column.values.iloc[at]) for column in table.columns}
        if len(moved := [cell for name, cell in cells.items() if table.has(cell) and fold(cell) != fold(name)]) > 1:
            raise InputError(
                f"Row {table.rows[at]} is a header with {listed(moved)} in other places, so the rows below it have "
                "their columns in another order. Put the columns of both parts in one order."
            )


def conditions(table: Table) -> dict[str, list[str]]:
    """The columns that `--where` names, and the lists of values for each. Names and values may hold `=` too."""
    found: dict[str, list[str]] = {}
    for entry in table.reading.options.where:
        splits = [(entry[: sign.start()], entry[sign.end() :]) for sign in re.finditer("=", entry)] or [(entry, "")]
        name, values = next((split for split in splits if table.has(split[0])), splits[0])
        if not values.strip(" ,") or (name[-1:] in "!<>" and not table.has(name)):
            raise InputError(f"--where takes a column and the values to keep, as in year=2023,2024, not {entry!r}.")
        found.setdefault(table.column(name).name, []).append(values)
    return found


def _matches(column: Column, lists: list[str]) -> Bools:
    def key(text: str) -> str:
        """A workbook holds a day as its midnight, and 0.50 is 0.5."""
        return re.sub(r"^(-?\d+\.\d*[1-9])0+$", r"\1", value_key(text.removesuffix("T00:00:00")))

    labels = column.levels.labels
    asked, keys = {key(value): value for value in split_list(lists, labels)}, [*map(key, labels)]
    if absent := [asked[own] for own in asked.keys() - keys]:
        if len(absent) == len(asked):
            find(absent[0], labels, f"value in column {column.name!r} spelt")
        column.doubt("value not found", f"No row of column {column.name!r} has {listed(sorted(absent))}, from --where.")
    return column.levels.where(own in asked for own in keys)

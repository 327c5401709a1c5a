"""Blank the values that `--missing` declares: in every column, or with `COL=CODES` in one."""

import re
from collections.abc import Sequence

import numpy as np

from unwash.notices import counted
from unwash.tables.column import Column
from unwash.tables.columns.codes import codes_among
from unwash.tables.columns.numbers import rough_numbers
from unwash.tables.numerals import numbers_among
from unwash.tables.reading import TableRule
from unwash.tables.table import Table
from unwash.tables.text import find, flag, fold, split_list


def declare_missing(table: Table) -> Table:
    """The table with those values blank. Each column remembers its own, for the models that are made from it."""
    entries = table.reading.options.missing
    if not entries:
        return table
    table.reading.followed.add(TableRule.MISSING_SPELLINGS)
    columns = [column for column in table.all_columns if column.is_plain]
    names = [column.name for column in table.all_columns]
    everywhere: list[str] = []
    by_column: dict[str, list[str]] = {}
    for entry in entries:
        name, listing = split_condition(entry, names)
        if name is not None:
            own = [column for column in columns if fold(column.name) == fold(name)]
            by_column.setdefault(fold(name), []).extend(_split(listing, own))
        else:
            _check_column_name(entry, columns, names)
            everywhere += _split(entry, columns)

    def declared(column: Column) -> Column:
        if column not in columns:
            return column
        own = by_column.get(fold(column.name), [])
        shared = [value for value in everywhere if value not in own]
        if table.has_a_role(column):
            shared = [value for value in shared if not _is_an_ordinary_value(value, column, columns)]
        return column.without([*shared, *own])

    return table.each(declared)


def split_condition(entry: str, names: Sequence[str]) -> tuple[str | None, str]:
    """The column and the values of `COL=VALUES`, or None if it names no column. Names and values may hold `=` too."""
    keys = {fold(name): name for name in names}
    for sign in re.finditer("=", entry):
        if (key := fold(entry[: sign.start()])) in keys:
            return keys[key], entry[sign.end() :]
    return None, entry


def _check_column_name(entry: str, columns: list[Column], names: list[str]) -> None:
    """An entry such as `sexx=9` is a slip, unless some cell holds just that."""
    found = re.fullmatch(r"([^=]*\w)\s*=.+", entry)
    if not (found and columns) or any(column.rows_with([entry]).any() for column in columns):
        return
    reading = columns[0].reading
    if reading.asks and not reading.held_out:
        with reading.checking():
            find(found[1], names, "column")


def _split(listing: str, columns: list[Column]) -> list[str]:
    """The values in a list. A comma does not part them inside a cell's text, or where it is a decimal mark."""
    if "," not in listing or not columns:
        return [listing] if listing.strip() else []
    reading = columns[0].reading
    known = [label for column in columns if not column.is_typed for label in column.spellings.labels if "," in label]
    has_decimal_commas = any(column.mark == "," for column in columns)
    has_decimal_commas |= any(re.fullmatch(r"-?[\d.]+,\d+", label) for label in known)
    if has_decimal_commas and re.fullmatch(r"-?\d+,\d+", listing):

        def occurs(value: str) -> bool:
            return any(column.rows_with([value]).any() for column in columns)

        if not occurs(listing) and all(map(occurs, listing.split(","))):
            twice = " ".join(flag("missing", part) for part in listing.split(","))
            question = f"--missing {listing} could be one number or two. If it is two, give {twice}. If not, omit it."
            reading.ask("", "one code or two?", question)
        return [listing]
    values = split_list([listing], known)
    if values != [listing]:
        reading.followed.add(TableRule.MISSING_LIST)
    return values


def _is_an_ordinary_value(value: str, column: Column, columns: list[Column]) -> bool:
    """Whether a code for the whole table is not to count in this column, where it would leave people out.

    That is asked if it lies among the column's other numbers, as 9 does among deciles, and another column has it too.
    """
    rows = column.rows_with([value])
    if not (numbers_among([value]) and rows.any()):
        return False
    numbers = rough_numbers(column)
    code = numbers[rows][0]
    if np.isnan(code) or code < 0 or len(np.unique(numbers[~np.isnan(numbers)])) < 4:
        return False
    if code in codes_among(numbers, in_a_role=True):
        return False
    others = [other for other in columns if other is not column and other.rows_with([value]).any()]
    if not others:
        return False
    each = " ".join(other.missing_flag([value]) for other in others[:3])
    question = (
        f"--missing {value} would also leave out {counted(int(rows.sum()), 'row')} where column {column.name!r} is "
        f"{value}, which lies among its other values. Declare it for one column at a time instead, as with {each}."
    )
    otherwise = "To declare it in every column but this one"
    return column.ask("a code or a value?", question, otherwise) or column.is_as_is

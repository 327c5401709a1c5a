"""Blank the values that the `missing` option declares: in every column, or with `COL=CODES` in one."""

import re
from collections.abc import Sequence

import numpy as np

from detect.messages import Message, OptionName
from unwash.notices import counted
from unwash.tables.column import Column
from unwash.tables.columns.codes import codes_among
from unwash.tables.columns.numbers import rough_numbers
from unwash.tables.numerals import numbers_among
from unwash.tables.reading import TableRule
from unwash.tables.table import Table
from unwash.text import find, fold, split_list


def declare_missing(table: Table) -> Table:
    """The table with the declared values blank. Each column remembers its own, for the models that are made from it."""
    entries = table.reading.options.missing
    if not entries:
        return table
    table.reading.followed.add(TableRule.MISSING_SPELLINGS)
    columns = [column for column in table.all_columns if column.is_plain]
    names = [column.name for column in table.all_columns]
    everywhere: list[str] = []
    by_column: dict[str, list[str]] = {}
    for entry in entries:
        name, listing = split_entry(entry, names)
        if name is not None:
            named_columns = [column for column in columns if fold(column.name) == fold(name)]
            by_column.setdefault(fold(name), []).extend(_split_values(listing, named_columns))
        else:
            _check_column_name(entry, columns, names)
            everywhere += _split_values(entry, columns)

    def with_declared(column: Column) -> Column:
        if column not in columns:
            return column
        specific = by_column.get(fold(column.name), [])
        general = [value for value in everywhere if value not in specific]
        if table.has_role(column):
            general = [value for value in general if not _is_ordinary_value(value, column, columns)]
        return column.with_missing([*general, *specific])

    return table.map_columns(with_declared)


def split_entry(entry: str, names: Sequence[str]) -> tuple[str | None, str]:
    """The column and the values of `COL=VALUES`, or None and the whole entry if it names no column.

    Names and values may hold `=` too.
    """
    by_key = {fold(name): name for name in names}
    for equals in re.finditer("=", entry):
        key = fold(entry[: equals.start()])
        if key in by_key:
            return by_key[key], entry[equals.end() :]
    return None, entry


def _check_column_name(entry: str, columns: list[Column], names: list[str]) -> None:
    """Add a fault for an entry with a misspelt column, such as `sexx=9`, unless some cell holds just that text."""
    match = re.fullmatch(r"([^=]*\w)\s*=.+", entry)
    if not (match and columns) or any(column.rows_with([entry]).any() for column in columns):
        return
    reading = columns[0].reading
    if reading.asks and not reading.held_out:
        with reading.collecting_faults():
            find(match[1], names, "column")


def _split_values(listing: str, columns: list[Column]) -> list[str]:
    """The values in a list. A comma does not part them inside a cell's text, or where it is a decimal mark."""
    if "," not in listing or not columns:
        return [listing] if listing.strip() else []
    cells_with_commas = [
        label for column in columns if not column.is_typed for label in column.spellings.labels if "," in label
    ]
    has_decimal_commas = any(column.decimal_mark == "," for column in columns)
    has_decimal_commas |= any(re.fullmatch(r"-?[\d.]+,\d+", cell) for cell in cells_with_commas)
    if has_decimal_commas and re.fullmatch(r"-?\d+,\d+", listing):
        _ask_if_two_numbers(listing, columns)
        return [listing]
    values = split_list([listing], cells_with_commas)
    if values != [listing]:
        columns[0].reading.followed.add(TableRule.MISSING_LIST)
    return values


def _ask_if_two_numbers(listing: str, columns: list[Column]) -> None:
    """Ask about a value such as 8,9 in a table with decimal commas, if both of its parts occur and it does not."""

    def occurs(value: str) -> bool:
        return any(column.rows_with([value]).any() for column in columns)

    parts = listing.split(",")
    if not occurs(listing) and all(map(occurs, parts)):
        question = Message(
            "one-code-or-two",
            "{option} could be one number or two. If it is two, give {separately}. If not, omit it.",
            option=OptionName("missing", listing),
            separately=OptionName("missing", parts),
        )
        columns[0].reading.ask("", "one code or two?", question)


def _is_ordinary_value(value: str, column: Column, columns: list[Column]) -> bool:
    """Whether a code for the whole table is to stay a value in this column, where it would leave people out.

    That is asked if it lies among the column's other numbers, as 9 does among deciles, and another column has it too.
    """
    rows = column.rows_with([value])
    if not (numbers_among([value]) and rows.any()):
        return False
    numbers = rough_numbers(column)
    code = numbers[rows][0]
    if np.isnan(code) or code < 0 or len(np.unique(numbers[~np.isnan(numbers)])) < 4:
        return False
    if code in codes_among(numbers, has_role=True):
        return False
    others = [other for other in columns if other is not column and other.rows_with([value]).any()]
    if not others:
        return False
    question = Message(
        "code-or-value",
        "{option} would also leave out {rows} where column {column!r} is {value}, which lies among its other values. "
        "Declare it for one column at a time instead, as with {by_column}.",
        option=OptionName("missing", value),
        rows=counted(int(rows.sum()), "row"),
        column=column.name,
        value=value,
        by_column=OptionName("missing", [other.entry([value]) for other in others[:3]]),
    )
    return column.ask("a code or a value?", question, "To declare it in every column but this one") or column.is_as_is

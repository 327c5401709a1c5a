"""Read any supported file as a table."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from detect.errors import InputError
from unwash.tables.reading import Reading
from unwash.tables.sources.delimited import read_delimited
from unwash.tables.sources.frames import from_python
from unwash.tables.sources.source import open_source
from unwash.tables.sources.typed import read_typed
from unwash.tables.sources.workbook import read_workbook
from unwash.tables.table import Column, Table
from unwash.tables.text import split_list

LAYOUT = ("sheet", "encoding", "separator", "header_row")
# Those of these options that each kind of file has a use for. Any other kind has one for the encoding.
USED = {"text": LAYOUT[1:], "xlsx": ("sheet", "header_row"), "parquet": (), "por": (), "r": LAYOUT[:2]}


def note_unused(reading: Reading, names: set[str], why: str) -> None:
    for name in sorted(names):
        if getattr(reading.options, name):
            reading.notices.ignored(name, why)


def read_table(data: object, reading: Reading) -> Table:
    """A table from a path, or from a frame, an array or a list. `prepare` must follow."""
    reading.want((entry.partition("=")[0] for entry in reading.options.where), as_text=True, in_header=False)
    if not isinstance(data, str | os.PathLike):
        note_unused(reading, {*LAYOUT}, "on a table that is not read from a file")
        return from_python(data, "X", reading)
    source = open_source(Path(data))
    unused = {*LAYOUT} - {*USED.get(source.kind, ["encoding"])}
    if reading.options.sheet is not None and "sheet" in unused:
        raise InputError(f"--sheet is for workbooks, and {source.path} is not one.")
    note_unused(reading, unused, f"on {source.path.name}, which is not delimited text")
    with ThreadPoolExecutor(1) as beside:
        sha256 = beside.submit(source.sha256)
        table = {"text": read_delimited, "xlsx": read_workbook}.get(source.kind, read_typed)(source, reading)
    kind = source.layers[0][0] if source.kind == "text" and source.layers else source.kind
    reading.record("kind", kind, guessed=False)
    return replace(table, sha256=sha256.result())


def prepare(table: Table, others: list[Column]) -> None:
    """Tell the reading what it must know of the whole table, and of columns beside it, before any column is read."""
    reading, given = table.reading, table.reading.options.missing
    reading.sample = [(column.values.iloc[:2000].to_numpy(copy=True), column.mark) for column in table.columns]
    reading.missing = given
    if any("," in value for value in given):
        known = [label for column in (*table.columns, *others) for label in column.spellings.labels if "," in label]
        if any(re.fullmatch(r"-?[\d.]+,\d+", one) for one in known):
            for number in (value for value in given if re.fullmatch(r"-?\d+,\d+", value) and value not in known):
                reading.notices.add(f"Took --missing {number} as one number. If it is two, give the flag twice.")
                known.append(number)
        if (split := split_list(given, known)) != given and reading.adopt("missing values", len(split)):
            reading.missing = split

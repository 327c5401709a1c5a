"""Read any supported file or Python object as a table."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from detect.errors import InputError
from detect.messages import Message
from detect.progress import uncounted_stage
from unwash.tables.reading import Reading, name_keys
from unwash.tables.sources.delimited import read_delimited
from unwash.tables.sources.frames import from_python
from unwash.tables.sources.parquet import read_parquet
from unwash.tables.sources.r_data import read_r
from unwash.tables.sources.source import Source, open_source
from unwash.tables.sources.statistical import read_statistical
from unwash.tables.sources.weka import read_arff
from unwash.tables.sources.workbook import read_workbook
from unwash.tables.table import Table

# The options that say where a table lies in its file, and how that is written.
LAYOUT_OPTIONS = ("sheet", "encoding", "separator", "header_row")


class FileFormat(NamedTuple):
    """A file format: its name in messages, its reader, and the `LAYOUT_OPTIONS` options that apply to it."""

    name: str
    read: Callable[[Source, Reading], Table]
    options: tuple[str, ...] = ()


FORMATS = {
    "text": FileFormat("text", read_delimited, ("encoding", "separator", "header_row")),
    "xlsx": FileFormat("Excel", read_workbook, ("sheet", "header_row")),
    "parquet": FileFormat("Parquet", read_parquet),
    "dta": FileFormat("Stata", read_statistical, ("encoding",)),
    "sav": FileFormat("SPSS", read_statistical, ("encoding",)),
    "por": FileFormat("SPSS", read_statistical),
    "sas7bdat": FileFormat("SAS", read_statistical, ("encoding",)),
    "xport": FileFormat("SAS", read_statistical, ("encoding",)),
    "r": FileFormat("R", read_r, ("sheet", "encoding")),
    "arff": FileFormat("ARFF", read_arff, ("encoding",)),
}


def note_unused_options(reading: Reading, names: set[str], why: Message | str) -> None:
    """Give a notice that each of these options has no effect, if the user has set it."""
    for name in sorted(names):
        if getattr(reading.options, name):
            reading.notices.ignored(name, why)


def read_table(data: object, reading: Reading) -> Table:
    """Read a table from a path, or from a frame, an array or a list."""
    reading.as_text |= name_keys(entry.partition("=")[0] for entry in reading.options.where)
    if isinstance(data, str | os.PathLike):
        with uncounted_stage("Reading the file"):
            table = _read_file(open_source(Path(data)), reading)
    else:
        note_unused_options(reading, set(LAYOUT_OPTIONS), "on a table that is not read from a file")
        table = from_python(data, "X", reading)
    reading.first_values = [(column.values.iloc[:2000].copy(), column.decimal_mark) for column in table.columns]
    return table


def _read_file(source: Source, reading: Reading) -> Table:
    file_format = FORMATS[source.kind]
    if reading.options.sheet is not None and "sheet" not in file_format.options:
        raise InputError(
            Message("not-a-workbook", "{--sheet} is for workbooks, and {path} is not one.", path=source.path)
        )
    why = Message("not-delimited-text", "on {file}, which is not delimited text", file=source.path.name)
    note_unused_options(reading, set(LAYOUT_OPTIONS) - set(file_format.options), why)
    with ThreadPoolExecutor(1) as pool:
        sha256 = pool.submit(source.sha256)
        try:
            table = file_format.read(source, reading)
        except ImportError:
            raise InputError(
                Message(
                    "extra-needed",
                    'Reading {format} needs an extra: pip install ".[{extra}]" in the checkout.',
                    format=file_format.name,
                    extra=source.kind,
                )
            ) from None
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each library raises different exceptions on a damaged file
            raise InputError(
                Message(
                    "damaged-file",
                    "{path} begins as {format} files do, but is damaged ({error}).",
                    path=source.path,
                    format=file_format.name,
                    error=str(error),
                )
            ) from None
    kind = source.layers[0][0] if source.kind == "text" and source.layers else source.kind
    reading.record("kind", kind, guessed=False)
    return replace(table, sha256=sha256.result())

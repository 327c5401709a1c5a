"""Read any supported file as a table."""

import os
from pathlib import Path

from detect.errors import InputError
from unwash import size_limits
from unwash.notices import Notices
from unwash.tables.options import FileOptions
from unwash.tables.sources.delimited import read_delimited
from unwash.tables.sources.frames import from_python
from unwash.tables.sources.layout import Wanted
from unwash.tables.sources.source import Source, open_source
from unwash.tables.sources.workbook import read_workbook
from unwash.tables.table import Table

# The options that a kind of table has no use for.
UNUSED = {
    "xlsx": ("separator", "encoding"),
    "parquet": ("separator", "encoding", "header_row"),
    "python": ("separator", "encoding", "header_row", "sheet"),
    "values": ("separator", "encoding", "header_row", "sheet", "columns"),
}


def note_unused(options: FileOptions, kind: str, why: str, notices: Notices) -> None:
    for name in UNUSED.get(kind, ()):
        if getattr(options, name):
            notices.ignored(name, why)


def read_table(data: object, options: FileOptions, wanted: Wanted, notices: Notices) -> Table:
    """A table from a path, or from a frame, an array or a list."""
    if not isinstance(data, str | os.PathLike):
        note_unused(options, "python", "on a table that is not read from a file", notices)
        return from_python(data, "X", options, notices)
    source = open_source(Path(data))
    if options.sheet is not None and source.kind != "xlsx":
        raise InputError(f"--sheet is for workbooks, and {source.path} is not one.")
    note_unused(options, source.kind, f"on {source.path.name}, which is not delimited text", notices)
    if source.kind == "xlsx":
        table = read_workbook(source, options, wanted, notices)
    elif source.kind == "parquet":
        table = _read_parquet(source, options, notices)
    else:
        table = read_delimited(source, options, wanted, notices)
    table.sha256 = source.sha256()
    table.record("kind", source.kind, guessed=False)
    return table


def _read_parquet(source: Source, options: FileOptions, notices: Notices) -> Table:
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        raise InputError(
            'Reading Parquet needs the `parquet` extra: pip install ".[parquet]" in the checkout.'
        ) from None
    with source.raw() as file:
        try:
            opened = parquet.ParquetFile(file)
            about = opened.metadata
            size_limits.enforce_shape(about.num_rows, about.num_columns)
            size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            size_limits.enforce(
                size, size_limits.FILE_BYTES, f"{source.path} unpacks to too many bytes", "Use a sample."
            )
            frame = opened.read().to_pandas(ignore_metadata=True)  # a named index is a column like any other
        except (pyarrow.ArrowException, OSError) as error:
            raise InputError(f"{source.path} is a damaged Parquet file ({error}).") from None
    return from_python(frame, "X", options, notices, first_row=1)

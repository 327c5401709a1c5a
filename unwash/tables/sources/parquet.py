"""Read Parquet files with PyArrow, one column at a time."""

from dataclasses import replace
from typing import IO, Any

import pandas as pd

from detect.messages import Message
from unwash import size_limits
from unwash.tables.column import Column, objects_fault
from unwash.tables.reading import Reading, TableRule
from unwash.tables.sources.declared import (
    as_datetimes,
    faulty_column,
    new_column,
    outside_calendar,
    with_impossible_date,
)
from unwash.tables.sources.frames import table_from_columns
from unwash.tables.sources.source import Source
from unwash.tables.table import Table

MAX_BINARY_BYTES = 64  # of a fixed-size binary value. Decimals and UUIDs are narrower.


def read_parquet(source: Source, reading: Reading) -> Table:
    """Read a Parquet file. A column of lists, structures or wide binary values gets a fault, and is never loaded."""
    from pyarrow import parquet, types

    pd.io.parquet.get_engine("pyarrow")  # this teaches PyArrow pandas' types, such as periods
    with source.open() as file:
        metadata = parquet.ParquetFile(file).metadata
        row_groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        n_rows = sum(group.num_rows for group in row_groups)
        size_limits.enforce_shape(n_rows, metadata.num_columns)
        source.enforce_size(sum(group.total_byte_size for group in row_groups))
        parquet_file = _open_within_limits(file, row_groups, metadata.num_columns, source)
        schema = metadata.schema.to_arrow_schema()
        pandas_columns = (schema.pandas_metadata or {}).get("columns", [])
        categorical = {entry["field_name"] for entry in pandas_columns if entry["pandas_type"] == "categorical"}
        columns = []
        leaf = 0  # the position among the file's columns, of which a nested field takes several
        for field in schema:
            storage = getattr(field.type, "storage_type", field.type)
            is_wide = types.is_fixed_size_binary(storage) and storage.byte_width > MAX_BINARY_BYTES
            if types.is_nested(storage) or is_wide:
                column = faulty_column(field.name, n_rows, reading, objects_fault(field.name))
            else:
                column = _convert(field.name, parquet_file.reader.read_all(column_indices=[leaf]).column(0), reading)
            columns.append(replace(column, categorical=types.is_dictionary(storage) or field.name in categorical))
            leaf += _leaf_count(storage)
    return table_from_columns(columns, "X", reading)


def _open_within_limits(file: IO[bytes], row_groups: list[Any], n_leaves: int, source: Source) -> Any:
    """A `ParquetFile` whose text columns cannot take more memory than the limit.

    Read as a dictionary, a text that stands in many rows is held once. A column whose texts share their beginnings
    cannot be read so, and is measured instead.
    """
    from pyarrow import parquet

    prefixed_bytes = {}
    for leaf in range(n_leaves):
        chunks = [group.column(leaf) for group in row_groups]
        if any("DELTA_BYTE_ARRAY" in chunk.encodings for chunk in chunks):
            prefixed_bytes[leaf] = sum(chunk.total_uncompressed_size for chunk in chunks)
    parquet_file = parquet.ParquetFile(
        file,
        read_dictionary=[leaf for leaf in range(n_leaves) if leaf not in prefixed_bytes],
        coerce_int96_timestamp_unit="us",  # Spark's timestamps do not fit in nanoseconds, which end in 2262
    )
    for leaf, stored_bytes in prefixed_bytes.items():
        _enforce_text_size(parquet_file, leaf, stored_bytes, source)
    return parquet_file


def _leaf_count(arrow_type: Any) -> int:
    """How many of the file's columns a field of this type takes."""
    arrow_type = getattr(arrow_type, "storage_type", arrow_type)
    return sum(_leaf_count(arrow_type.field(index).type) for index in range(arrow_type.num_fields)) or 1


def _enforce_text_size(parquet_file: Any, leaf: int, stored_bytes: int, source: Source) -> None:
    """Refuse a column whose texts are too long in all."""
    # No text is longer than the whole column as it is stored, and that bounds the size of a batch.
    batch_rows = min(max(size_limits.HELD_BYTES // max(stored_bytes, 1), 4), 65_536)
    row_groups = range(parquet_file.num_row_groups)
    what = Message("too-much-text", "A column of {path} has too much text", path=source.path)
    size = 0
    for batch in parquet_file.reader.iter_batches(batch_rows, row_groups, column_indices=[leaf]):
        size += batch.nbytes
        size_limits.enforce(size, size_limits.HELD_BYTES, what, "Leave it out.")


def _convert(name: str, values: Any, reading: Reading) -> Column:
    """An Arrow array as a column. If it cannot be converted, it has a fault."""
    import pyarrow as pa

    if pa.types.is_date32(values.type):
        return as_datetimes(new_column(name, values.cast(pa.int32()).to_pandas(), reading), "D", "1970-01-01")
    if pa.types.is_timestamp(values.type):
        reading.followed.add(TableRule.TIMES)
        per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[values.type.unit]
        seconds = values.cast(pa.int64()).to_numpy() / per_second
        impossible = outside_calendar(seconds)
        if impossible.any():
            return with_impossible_date(new_column(name, seconds, reading), impossible)
    try:
        column = new_column(name, values.to_pandas(), reading)
    except (ValueError, KeyError, pa.ArrowException) as error:
        fault = Message(
            "unconvertible-column",
            "Column {column!r} cannot be converted ({error}). Give {--drop}.",
            column=name,
            error=str(error),
        )
        return faulty_column(name, len(values), reading, fault)
    if not isinstance(column.values.dtype, pd.PeriodDtype):
        return column
    reading.followed.add(TableRule.TIMES)
    return replace(column, codes=values.combine_chunks().storage.to_pandas())

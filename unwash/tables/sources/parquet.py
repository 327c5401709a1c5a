"""Parquet files, which PyArrow reads one column at a time."""

from dataclasses import replace
from typing import Any

import pandas as pd

from unwash import size_limits
from unwash.tables.column import Column, holds_objects
from unwash.tables.reading import Reading, TableRule
from unwash.tables.sources.declared import as_moments, impossible_date, new_column, outside_the_calendar, unreadable
from unwash.tables.sources.frames import table_of
from unwash.tables.sources.source import Source
from unwash.tables.table import Table

WIDEST_BINARY = 64  # bytes. Decimals and UUIDs are narrower.


def read_parquet(source: Source, reading: Reading) -> Table:
    from pyarrow import parquet, types

    pd.io.parquet.get_engine("pyarrow")  # this teaches PyArrow pandas' own types, such as periods
    with source.open() as file:
        about = parquet.ParquetFile(file).metadata
        groups = [about.row_group(at) for at in range(about.num_row_groups)]
        row_count = sum(group.num_rows for group in groups)
        size_limits.enforce_shape(row_count, about.num_columns)
        source.enforce_size(sum(group.total_byte_size for group in groups))
        chunks = {at: [group.column(at) for group in groups] for at in range(about.num_columns)}
        # As a dictionary, a text that stands in many rows is held once. Texts that share their beginnings cannot be.
        prefixed = [at for at, own in chunks.items() if any("DELTA_BYTE_ARRAY" in chunk.encodings for chunk in own)]
        # Spark's timestamps do not fit in nanoseconds, which end in 2262.
        opened = parquet.ParquetFile(
            file, read_dictionary=sorted({*chunks} - {*prefixed}), coerce_int96_timestamp_unit="us"
        )
        for at in prefixed:
            _measure_texts(opened, at, sum(chunk.total_uncompressed_size for chunk in chunks[at]), source)
        schema = about.schema.to_arrow_schema()
        by_pandas = (schema.pandas_metadata or {}).get("columns", [])
        categorical = {entry["field_name"] for entry in by_pandas if entry["pandas_type"] == "categorical"}
        columns = []
        leaf = 0
        for field in schema:
            stored = getattr(field.type, "storage_type", field.type)
            is_wide = types.is_fixed_size_binary(stored) and stored.byte_width > WIDEST_BINARY
            if types.is_nested(stored) or is_wide:
                column = unreadable(field.name, row_count, reading, holds_objects(field.name))
            else:
                column = _convert(field.name, opened.reader.read_all(column_indices=[leaf]).column(0), reading)
            columns.append(replace(column, categorical=types.is_dictionary(stored) or field.name in categorical))
            leaf += _leaf_count(stored)
    return table_of(columns, "X", reading)


def _leaf_count(kind: Any) -> int:
    """How many of the file's columns a field of this type takes."""
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaf_count(kind.field(at).type) for at in range(kind.num_fields)) or 1


def _measure_texts(opened: Any, leaf: int, stored_bytes: int, source: Source) -> None:
    """Refuse a column whose texts are too long in all. No text is longer than the whole column as it is stored."""
    rows = min(max(size_limits.HELD_BYTES // max(stored_bytes, 1), 4), 65_536)
    size = 0
    for batch in opened.reader.iter_batches(rows, range(opened.num_row_groups), column_indices=[leaf]):
        size += batch.nbytes
        size_limits.enforce(
            size, size_limits.HELD_BYTES, f"A column of {source.path} has too much text", "Leave it out."
        )


def _convert(name: str, values: Any, reading: Reading) -> Column:
    import pyarrow as pa

    if pa.types.is_date32(values.type):
        return as_moments(new_column(name, values.cast(pa.int32()).to_pandas(), reading), "D", "1970-01-01")
    if pa.types.is_timestamp(values.type):
        reading.followed.add(TableRule.TIMES)
        per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[values.type.unit]
        seconds = values.cast(pa.int64()).to_numpy() / per_second
        if (impossible := outside_the_calendar(seconds)).any():
            return impossible_date(new_column(name, seconds, reading), impossible)
    try:
        column = new_column(name, values.to_pandas(), reading)
    except (ValueError, KeyError, pa.ArrowException) as error:
        return unreadable(name, len(values), reading, f"Column {name!r} cannot be converted ({error}). Give --drop.")
    if not isinstance(column.values.dtype, pd.PeriodDtype):
        return column
    reading.followed.add(TableRule.TIMES)
    return replace(column, codes=values.combine_chunks().storage.to_pandas())

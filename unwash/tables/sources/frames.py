"""Frames, arrays, sparse matrices and lists as tables. The caller's data is only ever read."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from detect.errors import InputError
from unwash import size_limits
from unwash.tables.column import Column
from unwash.tables.reading import Reading
from unwash.tables.sources.layout import is_saved_index
from unwash.tables.table import Table
from unwash.tables.text import spell, split_list

Columns = tuple[list[str] | None, list[pd.Series]]
_IN_NUMPY = (nw.Float64, nw.Float32, nw.Duration, nw.Int64, nw.Int32, nw.Int16, nw.Int8, nw.UInt32, nw.UInt16, nw.UInt8)


def from_python(data: Any, role: str, reading: Reading) -> Table:
    """A table of one or more columns. Those without names are called x0, x1, ..., or after their role."""
    names, series = _columns(data, role)
    if len({len(values) for values in series}) > 1:
        raise InputError(f"The columns of {role} differ in length.")
    named = names is not None
    if names is None:
        names = [role] if len(series) == 1 and role != "X" else [f"{role.lower()}{at}" for at in range(len(series))]
    rows = np.arange(len(series[0]) if series else 0)
    columns = []
    for name, values in zip(names, series, strict=True):
        categorical = isinstance(values.dtype, pd.CategoricalDtype)
        fault = f"Column {name!r} holds complex numbers." if values.dtype.kind == "c" else None
        columns.append(Column(name, values, rows, reading, named=named, categorical=categorical, fault=fault))
    return table_of(columns, role, reading)


def table_of(columns: list[Column], role: str, reading: Reading) -> Table:
    """Typed columns as a table, under any names that the user gives them, and without a saved index."""
    if not columns or not len(columns[0].rows):
        raise InputError(f"{role} is empty: it has no {'rows' if columns else 'columns'}.")
    if role != "X":
        return Table(columns, columns[0].rows, reading)
    if names := reading.options.columns:
        names = names if len(names) == len(columns) else split_list(names, [])
        if len(names) != len(columns):
            raise InputError(f"--columns gives {len(names)} names, but X has {len(columns)} columns.")
        columns = [replace(column, name=name, named=True) for column, name in zip(columns, names, strict=True)]
    kept = []
    for column in columns:
        if not column.name or is_saved_index(column.name):
            reading.notices.add(f"Left out column {column.name!r}: it looks like a saved index.")
        else:
            kept.append(column)
    return Table(kept, columns[0].rows, reading, named=columns[0].named)


def check_alignment(arguments: Mapping[str, Any]) -> None:
    """Refuse pandas objects whose indexes differ: pairing them by position could match the wrong people."""
    indexed = [(name, data.index) for name, data in arguments.items() if isinstance(data, pd.Series | pd.DataFrame)]
    for name, data in arguments.items():
        if isinstance(data, Mapping | list | tuple) and not hasattr(data, "toarray"):
            parts = data.items() if isinstance(data, Mapping) else enumerate(data[: size_limits.GROUPS])
            indexed += [(f"{name}[{key!r}]", part.index) for key, part in parts if isinstance(part, pd.Series)]
    for name, index in indexed[1:]:
        if len(index) == len(indexed[0][1]) and not index.equals(indexed[0][1]):
            raise InputError(
                f"{indexed[0][0]} and {name} have different indexes, so their rows may not be the same people. "
                "Align them with .reindex(), or pass .to_numpy() if they do match by position."
            )


def _columns(data: Any, role: str) -> Columns:
    """A column is held as a pandas Series, so pandas objects need no adapter. Any other frame goes through narwhals."""
    if not isinstance(data, pd.DataFrame | pd.Series):
        data = nw.from_native(data, pass_through=True, allow_series=True)
        data = data.collect() if isinstance(data, nw.LazyFrame) else data
    shape: Sequence[int] = getattr(data, "shape", ())
    if len(shape) in (1, 2):
        size_limits.enforce_shape(shape[0], shape[1] if len(shape) == 2 else 1)
    if isinstance(data, pd.DataFrame):
        columns = [values for _, values in data.items()]
        return (None if data.columns.equals(pd.RangeIndex(len(columns))) else [*map(spell, data.columns)]), columns
    if isinstance(data, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return (None if (series := pd.Series(data)).name is None else [spell(series.name)]), [series]
    if isinstance(data, nw.DataFrame | nw.Series):
        parts = [*data.iter_columns()] if isinstance(data, nw.DataFrame) else [data]
        columns = [_adapted(part, role) for part in parts]
        return ([spell(part.name) for part in parts] if parts and parts[0].name else None), columns
    if hasattr(data, "toarray"):  # one sparse format is a mapping too
        width = shape[1] if len(shape) > 1 else 1
        size_limits.enforce(width, size_limits.ENCODED_COLUMNS, "Too many sparse columns", "Select some.")
        data = data.toarray()
    if isinstance(data, Mapping):
        return [*map(spell, data)], [_series(values, role) for values in data.values()]
    if isinstance(data, np.ndarray):
        return _array_columns(data, role)
    if hasattr(data, "to_pandas"):
        return _columns(data.to_pandas(), role)
    if not isinstance(data, Iterable) or isinstance(data, str | bytes | Set):
        raise InputError(f"{role} must be a frame, an array or a list with one entry a row, not {type(data).__name__}.")
    if isinstance(data, Sequence):
        size_limits.enforce_shape(len(data), 1)
    return _list_columns(list(data), role)


def _adapted(part: Any, role: str) -> pd.Series:
    values = _series(part.to_numpy() if part.dtype in _IN_NUMPY else part.to_list(), role)
    return values.astype("category") if part.dtype in (nw.Categorical, nw.Enum) else values


def _array_columns(data: Any, role: str) -> Columns:
    if data.dtype.names:
        return list(data.dtype.names), [_series(data[name], role) for name in data.dtype.names]
    if data.ndim not in (1, 2):
        raise InputError(f"{role} must have one or two dimensions, not {data.ndim}.")
    data = data if np.ma.isMaskedArray(data) else np.asarray(data)
    return None, [_series(values, role) for values in (data.T if data.ndim == 2 else [data])]


def _list_columns(rows: list[Any], role: str) -> Columns:
    if rows and all(isinstance(row, Mapping) for row in rows):
        return _columns(pd.DataFrame(rows, dtype=object), role)
    if role != "X" and rows and all(isinstance(row, pd.Series) for row in rows):
        return [spell(row.name) or f"{role}{at}" for at, row in enumerate(rows)], rows
    rows = [row.item() if isinstance(row, np.ndarray) and not row.ndim else row for row in rows]
    nested = [isinstance(row, list | tuple | np.ndarray) for row in rows]
    if not any(nested):
        return None, [_series(rows, role)]
    if not all(nested) or len(set(map(len, rows))) > 1:
        raise InputError(f"The rows of {role} differ in length.")
    return None, [_series(list(values), role) for values in zip(*rows, strict=True)]


def _series(values: Any, role: str) -> pd.Series:
    try:
        if isinstance(values, np.ndarray) and values.dtype == np.float16:
            values = values.astype(float)
        # As objects, so that no library turns 1 beside "a" into text, or None beside 1 into a number.
        return pd.Series(values, dtype=object if isinstance(values, list) else None, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{role} must have one value a row in each column ({error}).") from None

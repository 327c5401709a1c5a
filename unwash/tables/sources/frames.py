"""Read frames, arrays, sparse matrices and lists as tables. The caller's data is never changed.

Throughout, `role` is what the data was given as: "X" for the table itself, or a role such as "decision".
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from detect.errors import InputError
from detect.messages import Message
from unwash import size_limits
from unwash.tables.column import Column
from unwash.tables.reading import Reading
from unwash.tables.sources.layout import is_saved_index, wrong_name_count
from unwash.tables.table import Table
from unwash.text import spell, split_list

NamedSeries = tuple[list[str] | None, list[pd.Series]]  # the columns' names, or None if they have none, and values
# The types that lose nothing on their way through NumPy.
_NUMPY_TYPES = (
    nw.Float64,
    nw.Float32,
    nw.Duration,
    nw.Int64,
    nw.Int32,
    nw.Int16,
    nw.Int8,
    nw.UInt32,
    nw.UInt16,
    nw.UInt8,
)


def from_python(data: Any, role: str, reading: Reading) -> Table:
    """A table of one or more columns. Those without names are called x0, x1, ..., or after their role."""
    names, series = _split_columns(data, role)
    if len({len(values) for values in series}) > 1:
        raise InputError(Message("ragged-columns", "The columns of {role} differ in length.", role=role))
    named = names is not None
    if names is None and len(series) == 1 and role != "X":
        names = [role]
    elif names is None:
        names = [f"{role.lower()}{index}" for index in range(len(series))]
    rows = np.arange(len(series[0]) if series else 0)
    columns = []
    for name, values in zip(names, series, strict=True):
        categorical = isinstance(values.dtype, pd.CategoricalDtype)
        fault = None
        if values.dtype.kind == "c":
            fault = Message("complex-numbers", "Column {column!r} holds complex numbers.", column=name)
        columns.append(Column(name, values, rows, reading, named=named, categorical=categorical, fault=fault))
    return table_from_columns(columns, role, reading)


def table_from_columns(columns: list[Column], role: str, reading: Reading) -> Table:
    """Typed columns as a table, under any names that the user gives them, and without a saved index."""
    if not columns or not len(columns[0].rows):
        lacking = "rows" if columns else "columns"
        raise InputError(Message("empty-table", "{role} is empty: it has no {lacking}.", role=role, lacking=lacking))
    if role != "X":
        return Table(columns, columns[0].rows, reading)
    if names := reading.options.columns:
        if len(names) != len(columns):
            names = split_list(names, [])
        if len(names) != len(columns):
            raise wrong_name_count(len(names), len(columns), "X")
        columns = [replace(column, name=name, named=True) for column, name in zip(columns, names, strict=True)]
    kept = []
    for column in columns:
        if not column.name or is_saved_index(column.name):
            reading.notices.add(
                Message("saved-index", "Left out column {column!r}: it looks like a saved index.", column=column.name)
            )
        else:
            kept.append(column)
    return Table(kept, columns[0].rows, reading, named=columns[0].named)


def check_alignment(arguments: Mapping[str, Any]) -> None:
    """Refuse pandas objects whose indexes differ: pairing them by position could match the wrong people."""
    indexes = [(name, data.index) for name, data in arguments.items() if isinstance(data, pd.Series | pd.DataFrame)]
    for name, data in arguments.items():
        if isinstance(data, Mapping | list | tuple) and not hasattr(data, "toarray"):
            parts = data.items() if isinstance(data, Mapping) else enumerate(data[: size_limits.GROUPS])
            indexes += [(f"{name}[{key!r}]", part.index) for key, part in parts if isinstance(part, pd.Series)]
    if not indexes:
        return
    first_name, first_index = indexes[0]
    for name, index in indexes[1:]:
        if len(index) == len(first_index) and not index.equals(first_index):
            raise InputError(
                Message(
                    "different-indexes",
                    "{first} and {second} have different indexes, so their rows may not be the same people. "
                    "Align them with .reindex(), or pass .to_numpy() if they do match by position.",
                    first=first_name,
                    second=name,
                )
            )


def _split_columns(data: Any, role: str) -> NamedSeries:
    """Any supported object as pandas Series. Frames of other libraries go through narwhals."""
    if not isinstance(data, pd.DataFrame | pd.Series):
        data = nw.from_native(data, pass_through=True, allow_series=True)
        if isinstance(data, nw.LazyFrame):
            data = data.collect()
    shape: Sequence[int] = getattr(data, "shape", ())
    width = shape[1] if len(shape) > 1 else 1
    if len(shape) in (1, 2):
        size_limits.enforce_shape(shape[0], width)
    if isinstance(data, pd.DataFrame):
        columns = [values for _, values in data.items()]
        is_unnamed = data.columns.equals(pd.RangeIndex(len(columns)))
        return (None if is_unnamed else [spell(name) for name in data.columns]), columns
    if isinstance(data, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        series = pd.Series(data)
        return (None if series.name is None else [spell(series.name)]), [series]
    if isinstance(data, nw.DataFrame | nw.Series):
        parts = list(data.iter_columns()) if isinstance(data, nw.DataFrame) else [data]
        names = [spell(part.name) for part in parts] if parts and parts[0].name else None
        return names, [_from_narwhals(part, role) for part in parts]
    if hasattr(data, "toarray"):  # before the test for a mapping, since one sparse format is a mapping too
        size_limits.enforce(width, size_limits.ENCODED_COLUMNS, "Too many sparse columns", "Select some.")
        data = data.toarray()
    if isinstance(data, Mapping):
        return [spell(name) for name in data], [_to_series(values, role) for values in data.values()]
    if isinstance(data, np.ndarray):
        return _split_array(data, role)
    if hasattr(data, "to_pandas"):
        return _split_columns(data.to_pandas(), role)
    if hasattr(data, "__array__") and not isinstance(data, Iterable):
        return _split_array(np.asarray(data), role)
    if not isinstance(data, Iterable) or isinstance(data, str | bytes | Set):
        raise InputError(
            Message(
                "not-a-table",
                "{role} must be a frame, an array or a list with one entry a row, not {type}.",
                role=role,
                type=type(data).__name__,
            )
        )
    if isinstance(data, Sequence):
        size_limits.enforce_shape(len(data), 1)
    return _split_rows(list(data), role)


def _from_narwhals(series: Any, role: str) -> pd.Series:
    values = _to_series(series.to_numpy() if series.dtype in _NUMPY_TYPES else series.to_list(), role)
    return values.astype("category") if series.dtype in (nw.Categorical, nw.Enum) else values


def _split_array(array: Any, role: str) -> NamedSeries:
    if array.dtype.names:
        return list(array.dtype.names), [_to_series(array[name], role) for name in array.dtype.names]
    if array.ndim not in (1, 2):
        raise InputError(
            Message(
                "wrong-dimensions", "{role} must have one or two dimensions, not {ndim}.", role=role, ndim=array.ndim
            )
        )
    if not np.ma.isMaskedArray(array):
        array = np.asarray(array)
    columns = array.T if array.ndim == 2 else [array]
    return None, [_to_series(values, role) for values in columns]


def _split_rows(rows: list[Any], role: str) -> NamedSeries:
    """The columns of a list of values, of records or of rows. For a role, a list of Series is a list of columns."""
    if rows and all(isinstance(row, Mapping) for row in rows):
        return _split_columns(pd.DataFrame(rows, dtype=object), role)
    if role != "X" and rows and all(isinstance(row, pd.Series) for row in rows):
        return [spell(series.name) or f"{role}{index}" for index, series in enumerate(rows)], rows
    rows = [row.item() if isinstance(row, np.ndarray) and not row.ndim else row for row in rows]
    is_nested = [isinstance(row, list | tuple | np.ndarray) for row in rows]
    if not any(is_nested):
        return None, [_to_series(rows, role)]
    if not all(is_nested) or len(set(map(len, rows))) > 1:
        raise InputError(Message("ragged-rows", "The rows of {role} differ in length.", role=role))
    return None, [_to_series(list(values), role) for values in zip(*rows, strict=True)]


def _to_series(values: Any, role: str) -> pd.Series:
    try:
        if isinstance(values, np.ndarray) and values.dtype == np.float16:
            values = values.astype(float)
        # A list is held as objects, so that no library turns 1 beside "a" into text, or None beside 1 into a number.
        return pd.Series(values, dtype=object if isinstance(values, list) else None, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            Message(
                "not-a-column",
                "{role} must have one value a row in each column ({error}).",
                role=role,
                error=str(error),
            )
        ) from None

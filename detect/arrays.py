"""The arrays that every layer passes around: names for their types, and ways through a large one."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

# These two name an intent. NumPy's stubs cannot follow dtypes through functions such as a weighted bincount.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]

BLOCK = 2048  # rows at a time, so that no temporary array is as large as the table
WRITTEN_AT_ONCE = 64  # columns


def blocks(count: int, size: int = BLOCK) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def columns_of(matrix: Floats) -> Iterator[Floats]:
    """A copy of each column, which a later one overwrites. One at a time, each would take a pass through the matrix."""
    room = np.empty((min(8, matrix.shape[1]), len(matrix)), matrix.dtype)
    for first in range(0, matrix.shape[1], 8):
        columns = room[: matrix.shape[1] - first]
        for rows in blocks(len(matrix)):
            columns[:, rows] = matrix[rows, first : first + 8].T
        yield from columns


def write_columns(matrix: Floats, columns: Iterator[tuple[int, Floats]]) -> None:
    """Put each column in its place. They go many at a time, and two threads each fill half of a large matrix."""
    while batch := list(islice(columns, WRITTEN_AT_ONCE)):
        if len(matrix) < 16 * BLOCK:
            _write_rows(matrix, batch, blocks(len(matrix)))
        else:
            parts = blocks(len(matrix), 4 * BLOCK)
            with ThreadPoolExecutor(1) as beside:
                second_half = beside.submit(_write_rows, matrix, batch, parts[len(parts) // 2 :])
                _write_rows(matrix, batch, parts[: len(parts) // 2])
                second_half.result()
        del batch  # before the next is made


def _write_rows(matrix: Floats, batch: list[tuple[int, Floats]], parts: list[slice]) -> None:
    """Each part is gathered column by column and then turned, so that the matrix is written in its own order."""
    places = [at for at, _ in batch]
    adjoining = places == list(range(places[0], places[0] + len(places)))
    target = slice(places[0], places[-1] + 1) if adjoining else places
    for rows in parts:
        matrix[rows, target] = np.stack([column[rows] for _, column in batch], dtype=matrix.dtype).T

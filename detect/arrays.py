"""The arrays that every layer passes around: names for their types, and ways through a large one."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

# These two name an intent. NumPy's stubs cannot follow dtypes through functions such as a weighted bincount.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]

BLOCK = 2048  # rows at a time, so that no temporary array is as large as the table


def blocks(count: int) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, count, BLOCK)]


def columns_of(matrix: Floats) -> Iterator[Floats]:
    """A copy of each column, which a later one overwrites. One at a time, each would take a pass through the matrix."""
    room = np.empty((min(8, matrix.shape[1]), len(matrix)), matrix.dtype)
    for first in range(0, matrix.shape[1], 8):
        columns = room[: matrix.shape[1] - first]
        for rows in blocks(len(matrix)):
            columns[:, rows] = matrix[rows, first : first + 8].T
        yield from columns


def write_columns(matrix: Floats, columns: Iterator[tuple[int, Floats]]) -> None:
    """Put each column in its place. These too go several at a time."""
    while batch := list(islice(columns, 16)):
        for rows in blocks(len(matrix)):
            for at, column in batch:
                matrix[rows, at] = column[rows]
        del batch  # before the next is made

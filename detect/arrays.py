"""The arrays that every layer passes around: names for their types, and block-wise access to a large one."""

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
COLUMNS_PER_READ = 8
COLUMNS_PER_WRITE = 64


def blocks(count: int, size: int = BLOCK) -> list[slice]:
    """Consecutive slices of this size that cover `count` rows."""
    return [slice(start, start + size) for start in range(0, count, size)]


def columns_of(matrix: Floats) -> Iterator[Floats]:
    """Yield a contiguous copy of each column, in a buffer that later columns overwrite.

    Several are copied at a time, since each alone would take a pass through the whole matrix.
    """
    row_count, column_count = matrix.shape
    buffer = np.empty((min(COLUMNS_PER_READ, column_count), row_count), matrix.dtype)
    for first in range(0, column_count, COLUMNS_PER_READ):
        columns = buffer[: column_count - first]
        for rows in blocks(row_count):
            columns[:, rows] = matrix[rows, first : first + COLUMNS_PER_READ].T
        yield from columns


def write_columns(matrix: Floats, columns: Iterator[tuple[int, Floats]]) -> None:
    """Write each (position, column) into the matrix, many at a time. Two threads each fill half of a large matrix."""
    while batch := list(islice(columns, COLUMNS_PER_WRITE)):
        if len(matrix) < 16 * BLOCK:
            _write_blocks(matrix, batch, blocks(len(matrix)))
        else:
            row_blocks = blocks(len(matrix), 4 * BLOCK)
            middle = len(row_blocks) // 2
            with ThreadPoolExecutor(1) as executor:
                second_half = executor.submit(_write_blocks, matrix, batch, row_blocks[middle:])
                _write_blocks(matrix, batch, row_blocks[:middle])
                second_half.result()
        del batch  # free its memory before the next is made


def _write_blocks(matrix: Floats, batch: list[tuple[int, Floats]], row_blocks: list[slice]) -> None:
    """Write these rows of a batch of columns. Each block is transposed first, so that writes go in memory order."""
    positions = [position for position, _ in batch]
    are_adjacent = positions == list(range(positions[0], positions[0] + len(positions)))
    target = slice(positions[0], positions[-1] + 1) if are_adjacent else positions
    for rows in row_blocks:
        matrix[rows, target] = np.stack([column[rows] for _, column in batch], dtype=matrix.dtype).T

"""Names for the array types that every layer passes around."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# These two name an intent. NumPy's stubs cannot follow dtypes through functions such as a weighted bincount.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]


def columns_of(matrix: Floats) -> Iterator[Floats]:
    """A copy of each column. One at a time, they would each take a pass through the whole matrix."""
    for first in range(0, matrix.shape[1], 8):
        columns = np.empty((min(8, matrix.shape[1] - first), len(matrix)), matrix.dtype)
        for row in range(0, len(matrix), 2048):
            columns[:, row : row + 2048] = matrix[row : row + 2048, first : first + 8].T
        yield from columns

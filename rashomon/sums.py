"""Vectorised sums for compiled loops, which round the same way in every process.

A loop that writes to an array is compiled twice: vectorised, and as a scalar fallback that runs if the array begins
within one vector step of another. The layout of memory must not change an answer, so both versions keep the order of
the source. A loop may reorder a sum with `add_unordered` only if it writes to no array, or only to those from
`isolated_array`.
"""

import math
from typing import Any

import numpy as np

from detect.arrays import Floats
from rashomon.compiling import callable_when_compiled, reassociated_when_compiled

PADDING = 256  # elements on each side of an isolated array: more than any loop takes in one vector step


@reassociated_when_compiled
def add_unordered(total: Any, term: Any) -> Any:
    """`total + term`, which the compiler may reorder so that a loop adds several terms at a time."""
    return total + term


@callable_when_compiled
def isolated_array(count: int, dtype: type = np.float64) -> Floats:
    """An uninitialised array of shape (count,), with no other array near it in memory."""
    return np.empty(count + 2 * PADDING, dtype)[PADDING : PADDING + count]


def aligned_singles(*shape: int) -> Floats:
    """An uninitialised array in single precision that starts where a line of the cache does, and so loads faster."""
    count = math.prod(shape)
    room = np.empty(count + 16, np.float32)
    start = -room.__array_interface__["data"][0] % 64 // room.itemsize
    return room[start : start + count].reshape(shape)

"""Quick sums for compiled loops, which round the same way in every process.

A loop that writes to an array is compiled twice, and the slower copy runs if that array begins within one vector step
of another. Where memory happens to lie must not change an answer, so both copies keep the order of the source. A loop
may depart from it by `plus` only if it writes to no array, or to none but those from `apart`.
"""

from typing import Any

import numpy as np

from detect.arrays import Floats
from rashomon.compiling import callable_when_compiled, regrouped_when_compiled

MARGIN = 256  # numbers, which is more than any loop takes in one step


@regrouped_when_compiled
def plus(total: Any, term: Any) -> Any:
    """Lets a loop add up several terms at a time."""
    return total + term


@callable_when_compiled
def apart(count: int, kind: type = np.float64) -> Floats:
    """An empty array with no other near it."""
    return np.empty(count + 2 * MARGIN, kind)[MARGIN : MARGIN + count]

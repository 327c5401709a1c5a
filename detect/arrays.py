"""Names for the array types that every layer passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# These two name an intent. NumPy's stubs cannot follow dtypes through functions such as a weighted bincount.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]

"""Tell whether held-out rows are a table's own."""

import numpy as np
import pandas as pd

from rashomon import SuingSet

LEAST_EXCESS = 0.02  # as a share of the held-out rows
STANDARD_ERRORS = 5


def shares_rows(table: SuingSet, held_out: SuingSet) -> bool:
    """Whether the held-out rows are the table's, or more of them equal a row of the table than chance explains.

    Where features are coarse, different people have equal rows. A new row then has a twin in the table about as often
    as one of the table's own has.
    """
    own = _row_hashes(table)
    other = _row_hashes(held_out)
    if np.array_equal(np.sort(own), np.sort(other)):
        return True
    expected = own.duplicated(keep=False).mean()
    observed = other.isin(own).mean()
    pooled = (expected + observed) / 2
    noise = (pooled * (1 - pooled) * (2 / len(own) + 1 / len(other))) ** 0.5  # twins come in pairs
    return bool(observed - expected > max(LEAST_EXCESS, STANDARD_ERRORS * noise))


def _row_hashes(suing: SuingSet) -> pd.Series:
    rows = pd.DataFrame(suing.X, copy=False).assign(row_class=suing.classes)
    return pd.util.hash_pandas_object(rows, index=False)

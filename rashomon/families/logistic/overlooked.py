"""Whether a direction that the search leaves out as rounding is in truth information."""

from dataclasses import replace

import numpy as np

from detect.arrays import Floats
from rashomon.families.logistic.model import Logistic
from rashomon.problem.distinct_rows import merge_rows
from rashomon.problem.loss import sigmoid
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.exact import short_decimals
from rashomon.proofs.span import Unconditioned, find_span

MANY_DIGITS = 1e11  # columns of fewer digits cannot differ by so little, unless they do not differ at all
ROWS = 20_000  # enough to see any slope that matters
SIGNIFICANT = 4.5  # in standard errors: rounding gets this far in under one table in 100,000
SLIGHT, STEEP = 1e-3, 0.1  # slopes along which the loss would fall by at least 2e-6, and by at least 0.02


def overlooked_features(whitened: WhitenedRows, honest: Logistic) -> list[int]:
    """The encoded features whose last digits tell more of the decisions than the honest model can see, if any.

    This is a score test along each left-out direction, which is worked out in whole numbers.
    """
    suing, rows = whitened.suing, slice(None, None, 1 + len(whitened.suing.y) // ROWS)
    long = [at for at in whitened.left_out.tolist() if _is_long(suing.X[rows, at])]
    if not long or any(_lost_digits(suing.X[rows, at]) for at in long):
        return long
    sample = suing.take(np.arange(len(suing.y))[rows])
    part = merge_rows(replace(sample, X=sample.X[:, whitened.left_out]))
    try:
        Z = find_span(part, 0.0).Z
    except Unconditioned:
        return []  # only a cut needs that basis, and is refused without it
    errors = sample.weighted(sigmoid(honest.margins(sample.X)) - sample.y) / sample.unit
    by_point = Z * np.bincount(part.point_of_row, errors)[:, None] / len(errors)
    by_row = Z[part.point_of_row] * errors[:, None] / len(errors)
    # Equal rows are rounded alike, so each point counts as one draw. Few points could then show nothing, however steep.
    return long if _stands_out(by_point, SLIGHT) or _stands_out(by_row, STEEP) else []


def _stands_out(terms: Floats, least: float) -> bool:
    """Whether the slope along any direction, which is a column's sum, is significant and above `least`."""
    return bool((np.abs(terms.sum(0)) > np.maximum(SIGNIFICANT * np.linalg.norm(terms, axis=0), least)).any())


def _lost_digits(values: Floats) -> bool:
    """Past 2 ** 53, whole numbers lose digits when they are read, and no test can tell of those. Round ones do not."""
    if (largest := np.abs(values).max()) < 2**53:
        return False
    leading = values / 10 ** (np.floor(np.log10(largest)) - 9)
    return bool(np.abs(leading - np.rint(leading)).max() > 1e-5)


def _is_long(values: Floats) -> bool:
    wholes = short_decimals(values)
    return wholes is None or np.abs(wholes).max() >= MANY_DIGITS

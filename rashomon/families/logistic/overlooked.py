"""Test whether a direction that whitening dropped as rounding noise in truth predicts the decisions."""

from dataclasses import replace

import numpy as np

from detect.arrays import Floats
from rashomon.families.logistic.model import Logistic
from rashomon.problem.distinct_rows import merge_rows
from rashomon.problem.loss import sigmoid
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.exact import short_decimals
from rashomon.proofs.span import IllConditioned, find_span

MANY_DIGITS = 1e11  # columns of fewer digits cannot differ by as little as rounding, unless they do not differ at all
SAMPLE_ROWS = 20_000  # enough to see any slope that matters
CRITICAL_VALUE = 4.5  # in standard errors: rounding gets this far in under one table in 100,000
SLIGHT_SLOPE = 1e-3  # along which the loss would fall by at least 2e-6
STEEP_SLOPE = 0.1  # along which it would fall by at least 0.02


def overlooked_features(whitened: WhitenedRows, honest: Logistic) -> list[int]:
    """The encoded features whose last digits tell more of the decisions than the honest model can see, if any.

    This is a score test along each dropped direction, which is worked out in whole numbers.
    """
    suing = whitened.suing
    rows = slice(None, None, 1 + len(suing.y) // SAMPLE_ROWS)
    suspects = [feature for feature in whitened.left_out.tolist() if _has_many_digits(suing.X[rows, feature])]
    if not suspects or any(_has_lost_digits(suing.X[rows, feature]) for feature in suspects):
        return suspects

    sample = suing.take(np.arange(len(suing.y))[rows])
    merged = merge_rows(replace(sample, X=sample.X[:, whitened.left_out]))
    try:
        Z = find_span(merged, 0.0).Z
    except IllConditioned:
        return []  # only a cut needs that basis, and is refused without it
    residuals = sample.weighted(sigmoid(honest.margins(sample.X)) - sample.y) / sample.unit
    by_point = Z * np.bincount(merged.point_of_row, residuals)[:, None] / len(residuals)
    by_row = Z[merged.point_of_row] * residuals[:, None] / len(residuals)
    # Equal rows are rounded alike, so each point counts as one draw. With few points that test could miss any slope,
    # so a steep one is also tested row by row.
    if _is_significant(by_point, SLIGHT_SLOPE) or _is_significant(by_row, STEEP_SLOPE):
        return suspects
    return []


def _is_significant(terms: Floats, min_slope: float) -> bool:
    """Whether the slope along any direction, which is the sum of a column, is significant and above `min_slope`."""
    thresholds = np.maximum(CRITICAL_VALUE * np.linalg.norm(terms, axis=0), min_slope)
    return bool((np.abs(terms.sum(0)) > thresholds).any())


def _has_lost_digits(values: Floats) -> bool:
    """Whether reading these numbers lost digits, of which no test can tell. Past 2 ** 53, all but round ones do."""
    largest = np.abs(values).max()
    if largest < 2**53:
        return False
    leading_digits = values / 10 ** (np.floor(np.log10(largest)) - 9)
    return bool(np.abs(leading_digits - np.rint(leading_digits)).max() > 1e-5)


def _has_many_digits(values: Floats) -> bool:
    integers = short_decimals(values)
    return integers is None or np.abs(integers).max() >= MANY_DIGITS

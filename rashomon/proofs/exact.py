"""Columns as whole numbers, for the questions that floating point cannot settle.

A number stands for the shortest decimal that is read as it, so 0.1 + 0.2 = 0.3. Up to 15 digits, that is the
number in the table's file.
"""

import math
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from detect.arrays import Floats, Ints


def short_decimals(values: Floats) -> Floats | None:
    """The column times the power of ten that makes it whole, if 15 digits are enough for that. It is exact."""
    largest = np.abs(values).max()
    for power in (float(10**places) for places in range(23)):
        if largest * power >= 1e15:
            break
        if all((np.rint(part * power) / power == part).all() for part in (values[:64], values)):
            return np.rint(values * power)
    return None


def whole_numbers(values: Floats) -> Ints:
    """Python integers that are the column but for its unit and its origin."""
    distinct, codes = np.unique(values, return_inverse=True)
    fractions = [Decimal(repr(value)).as_integer_ratio() for value in distinct.tolist()]
    unit = math.lcm(*(below for _, below in fractions))
    wholes = np.array([above * (unit // below) for above, below in fractions], dtype=object)
    return _reduced(wholes - wholes[len(wholes) // 2])[codes]


def remainder(column: Ints, others: Sequence[Ints], rows: Sequence[int]) -> Ints:
    """A multiple of the column, less the combination of the others that matches it on these rows, one for each.

    With the others it spans just what the column did, and it is all zeros only if the column is their combination.
    This is Bareiss's elimination, in which every division is exact. Raises ZeroDivisionError if the others do not
    differ on those rows.
    """
    columns, before = [*others, column], 1
    left = np.hstack([np.array([one[list(rows)] for one in columns]), np.eye(len(columns), dtype=int).astype(object)])
    for _ in rows:
        pivot = left[0, 0]
        if not pivot:
            raise ZeroDivisionError
        left, before = (left[1:, 1:] * pivot - np.outer(left[1:, 0], left[0, 1:])) // before, pivot
    return _reduced(_reduced(left[0]) @ np.array(columns))


def _reduced(wholes: Ints) -> Ints:
    return wholes // (math.gcd(*wholes) or 1)

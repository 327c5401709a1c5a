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
    """The column times the power of ten that makes it whole, exactly. None if that takes more than 15 digits."""
    largest = np.abs(values).max()
    for places in range(23):
        power = float(10**places)
        if largest * power >= 1e15:
            break
        # The first few values rule out most powers, with no pass over the column.
        if all((np.rint(part * power) / power == part).all() for part in (values[:64], values)):
            return np.rint(values * power)
    return None


def whole_numbers(values: Floats) -> Ints:
    """The column as Python integers, after an exact change of unit and origin."""
    distinct, codes = np.unique(values, return_inverse=True)
    fractions = [Decimal(repr(value)).as_integer_ratio() for value in distinct.tolist()]
    unit = math.lcm(*(denominator for _, denominator in fractions))
    wholes = np.array([numerator * (unit // denominator) for numerator, denominator in fractions], dtype=object)
    return _without_common_factor(wholes - wholes[len(wholes) // 2])[codes]


def exact_residual(column: Ints, others: Sequence[Ints], rows: Sequence[int]) -> Ints:
    """A multiple of the column, less the combination of the others that matches it on `rows`, one row for each.

    With the others it spans just what the column did, and it is all zeros only if the column is their combination.
    This is Bareiss's elimination, in which every division is exact. Raises ZeroDivisionError if the others are
    dependent on those rows.
    """
    columns = [*others, column]
    on_rows = np.array([values[list(rows)] for values in columns])
    tableau = np.hstack([on_rows, np.eye(len(columns), dtype=int).astype(object)])
    previous_pivot = 1
    for _ in rows:
        pivot = tableau[0, 0]
        if not pivot:
            raise ZeroDivisionError
        tableau = (tableau[1:, 1:] * pivot - np.outer(tableau[1:, 0], tableau[0, 1:])) // previous_pivot
        previous_pivot = pivot
    return _without_common_factor(_without_common_factor(tableau[0]) @ np.array(columns))


def _without_common_factor(wholes: Ints) -> Ints:
    return wholes // (math.gcd(*wholes) or 1)

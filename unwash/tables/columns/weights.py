"""Read a column of weights."""

import numpy as np

from detect.arrays import Floats
from detect.errors import InputError
from unwash.tables.column import Column
from unwash.tables.columns.numbers import read_numbers, rough_numbers

LEAST, MOST = 1e-15, 1e15  # for the largest weight, so that sums of weights stay within single precision
REMEDY = "Every row needs a weight of 0 or more."


def read_weights(column: Column) -> Floats:
    rough = rough_numbers(column)
    faults = {
        f"is no weight. {REMEDY} --drop-missing leaves out those that are blank.": np.isnan(rough),
        f"is a negative weight. {REMEDY}": rough < 0,
        f"is too large a weight; the limit is {MOST:g}. Scale them all down.": rough > MOST,
    }
    for problem, where in faults.items():
        if where.any():
            raise column.error(where, problem)
    weights = read_numbers(column).values
    if len(weights) and weights.max() < LEAST:
        why = f"below {LEAST:g}. Scale them all up" if weights.any() else "0, so no row counts"
        raise InputError(f"Every weight in column {column.name!r} is {why}.")
    return weights

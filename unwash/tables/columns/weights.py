"""Read a column of weights, and know one by its name."""

import re
from collections.abc import Collection

import numpy as np

from detect.arrays import Floats
from detect.errors import InputError
from unwash.notices import Notices
from unwash.tables.columns.numbers import read_numbers
from unwash.tables.table import Column, Table
from unwash.tables.text import fold

LEAST, MOST = 1e-15, 1e15  # for the largest weight, so that sums of weights stay within single precision
REMEDY = "Every row needs a weight of 0 or more."
# As the large censuses and surveys name them. Other weights, such as a birth weight, are features.
_NAME = re.compile(
    r"(sampl(e|ing)|survey|svy|person|household|hh|final|design|case|row|freq(uency)?|pop(ulation)?|[pfaw])?"
    r"(weights?|wght|wgt|wt)\d*|p?wgtp\d*|fnlwgt|(per|hh|asec|marsup|llcp|earn)wt[h]?|wt(finl|ssall|ss|mec\d+yr|int\d+yr|fa)"
    r"|pspwght|(d|an|pw)(weight|sswgt)"
)


def read_weights(column: Column, table: Table, missing: Collection[str], notices: Notices) -> Floats:
    weights = read_numbers(column, table, notices, missing, remedy=REMEDY).values
    faults = {
        f"is no weight. {REMEDY}": np.isnan(weights),
        f"is a negative weight. {REMEDY}": weights < 0,
        f"is too large a weight; the limit is {MOST:g}. Scale them all down.": weights > MOST,
    }
    for problem, where in faults.items():
        if where.any():
            raise column.error(where, problem)
    if len(weights) and weights.max() < LEAST:
        why = f"below {LEAST:g}. Scale them all up" if weights.any() else "0, so no row counts"
        raise InputError(f"Every weight in column {column.name!r} is {why}.")
    return weights


def is_named_like_a_weight(name: str) -> bool:
    return bool(_NAME.fullmatch(re.sub(r"[\W_]", "", fold(name))))

"""Read one or more sensitive columns as groups, and a column of strata."""

from collections.abc import Collection, Sequence
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from detect.errors import InputError
from unwash import size_limits
from unwash.notices import Notices, counted, listed
from unwash.tables.columns.decisions import FALSE, TRUE
from unwash.tables.columns.numbers import number_share, read_numbers
from unwash.tables.table import Column, Levels, Table, spell
from unwash.tables.text import NO_NUMBER, NO_VALUE, find, value_key

JOINT = " & "
MOST_CODES = 20  # a numeric column with more values than this is a quantity, not a code for groups


def read_groups(
    columns: Sequence[Column], cut_points: Sequence[str], missing: Collection[str], table: Table, notices: Notices
) -> Levels:
    """The intersections of the columns' groups. A row's code is -1 if any of its columns is missing."""
    cuts = _assign_cuts(columns, cut_points)
    parts = [
        _bands(column, cuts[at], missing, table, notices) if at in cuts else _categories(column, missing, notices)
        for at, column in enumerate(columns)
    ]
    groups = parts[0]
    for part in parts[1:]:
        pairs = np.where((groups.codes < 0) | (part.codes < 0), np.nan, groups.codes * len(part.labels) + part.codes)
        codes, uniques = pd.factorize(pairs)
        both = (divmod(int(pair), len(part.labels)) for pair in uniques)
        groups = Levels(codes, [groups.labels[left] + JOINT + part.labels[right] for left, right in both])
    return groups


def read_strata(column: Column, missing: Collection[str]) -> Levels:
    """A row's code is -1 if its stratum is missing."""
    return _present(column, missing, numeric=number_share(column, missing) == 1)


def _present(column: Column, missing: Collection[str], *, numeric: bool) -> Levels:
    levels = column.levels
    keys = [value_key(label) for label in levels.labels]
    # Beside numbers NA is missing, but NA and None may be the only two names.
    absent = NO_NUMBER if numeric and not NO_NUMBER.issuperset(keys) else NO_VALUE
    present = np.array([key not in absent and key not in missing for key in keys], dtype=bool)
    codes = levels.spread(np.where(present, np.cumsum(present) - 1, -1), -1)
    return Levels(codes, [label for label, kept in zip(levels.labels, present, strict=True) if kept])


def _categories(column: Column, missing: Collection[str], notices: Notices) -> Levels:
    numeric = number_share(column, missing) == 1
    if numeric and len(column.distinct[1]) > MOST_CODES:
        raise InputError(
            f"Column {column.name!r} is continuous, with {len(column.distinct[1]):,} different numbers. "
            "Say where one group ends and the next begins with --cut-points, such as --cut-points 30,60."
        )
    levels = _present(column, missing, numeric=numeric)
    for label, count in zip(levels.labels, levels.counts, strict=True):
        if value_key(label) in NO_NUMBER:
            notices.add(
                f"Took {label!r} in column {column.name!r} ({counted(count, 'row')}) as a group's name. "
                f"If it marks a missing value, give --missing {label}."
            )
    for pair in combinations(levels.labels[: 2 * size_limits.GROUPS], 2):
        if _look_alike(*sorted(map(value_key, pair), key=len)):
            notices.add(f"Column {column.name!r} has groups {listed(pair)}. If they are one group, spell it one way.")
    return levels


def _look_alike(short: str, long: str) -> bool:
    """M and Male, 1 and 01, or 1 and true."""
    initial = len(short) == 1 and short.isalpha() and long.startswith(short) and long.isalpha()
    return initial or short == long.lstrip("0") or {short, long} <= TRUE or {short, long} <= FALSE


def _bands(column: Column, cuts: list[float], missing: Collection[str], table: Table, notices: Notices) -> Levels:
    values = read_numbers(column, table, notices, missing).values
    edges = [spell(cut) for cut in cuts]
    labels = [
        f"{column.name} < {edges[0]}",
        *(f"{low} <= {column.name} < {high}" for low, high in pairwise(edges)),
        f"{column.name} >= {edges[-1]}",
    ]
    return Levels(np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right")), labels)


def _assign_cuts(columns: Sequence[Column], cut_points: Sequence[str]) -> dict[int, list[float]]:
    """Each entry is `30,60`, for the only numeric column, or `age=30,60`."""
    cuts: dict[int, list[float]] = {}
    for entry in cut_points:
        name, _, points = entry.rpartition("=")
        if name:
            at = find(name, [column.name for column in columns], "sensitive column")
        else:
            numeric = [at for at, column in enumerate(columns) if number_share(column) > 0.5]
            numeric = [at for at in numeric if len(columns[at].distinct[1]) > 2] or numeric
            if len(numeric) != 1:
                raise InputError(
                    "--cut-points needs one numeric sensitive column, or its name: --cut-points age=30,60."
                )
            (at,) = numeric
        try:
            numbers = np.array(points.split(","), dtype=float)
        except ValueError:
            numbers = np.array([np.nan])
        if not np.isfinite(numbers).all():
            raise InputError(f"--cut-points must be numbers, not {points!r}.")
        cuts[at] = sorted({*cuts.get(at, []), *numbers.tolist()})
    return cuts

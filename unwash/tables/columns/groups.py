"""Read one or more sensitive columns as groups, and a column of strata."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from detect.arrays import Floats
from detect.errors import InputError
from unwash import size_limits
from unwash.tables.column import Column, Levels
from unwash.tables.columns.codes import codes_in_a_feature, spellings_of
from unwash.tables.columns.dates import FIRST_YEAR, holds_dates, read_dates
from unwash.tables.columns.numbers import number_share, numbers_in, read_numbers
from unwash.tables.text import NO_NUMBER, NO_VALUE, find, spell

JOINT = " & "
MOST_CODES = 20  # a numeric column with more values than this is a quantity, not a code for groups


def read_groups(columns: Sequence[Column], cuts: Mapping[int, list[str]]) -> Levels:
    """The intersections of the columns' groups. A row's code is -1 if any of its columns is missing.

    `cuts` are the cut points of some of the columns, as `assign_cuts` gives them.
    """
    groups, *parts = (
        _bands(column, cuts[at]) if at in cuts else _categories(column) for at, column in enumerate(columns)
    )
    for part in parts:
        pairs = np.where((groups.codes < 0) | (part.codes < 0), np.nan, groups.codes * len(part.labels) + part.codes)
        codes, uniques = pd.factorize(pairs)
        both = (divmod(int(pair), len(part.labels)) for pair in uniques)
        groups = Levels(codes, [groups.labels[left] + JOINT + part.labels[right] for left, right in both])
    return groups


def present_levels(column: Column) -> Levels:
    """A column's values as groups or strata. A row's code is -1 if its value is missing."""
    levels = column.levels
    # Beside numbers NA is missing, but NA and None may be the only two names.
    among_numbers = number_share(column) == 1 and not NO_NUMBER.issuperset(levels.keys)
    absent = NO_NUMBER if among_numbers else NO_VALUE
    return levels.only([key not in absent for key in levels.keys])


def _categories(column: Column) -> Levels:
    count, remedy = len(column.distinct[1]), "Say where one group ends and the next begins with --cut-points, such as"
    if count > MOST_CODES and number_share(column) == 1:
        raise InputError(f"Column {column.name!r} is continuous, with {count:,} numbers. {remedy} --cut-points 30,60.")
    if count > size_limits.GROUPS and holds_dates(column):
        raise InputError(f"Column {column.name!r} holds {count:,} dates. {remedy} --cut-points 1980-01-01.")
    return present_levels(column)


def _bands(column: Column, points: list[str]) -> Levels:
    dated = number_share(column) <= 0.5 and holds_dates(column)
    try:
        cuts = np.array(points, "datetime64[D]").astype(float) if dated else np.array(points, dtype=float)
    except ValueError:
        cuts = np.array([np.nan])
    if not (np.abs(cuts) < 1e18).all():
        what = "dates such as 1980-01-31" if dated else "numbers"
        raise InputError(f"--cut-points for column {column.name!r} must be {what}, not {','.join(points)!r}.")
    cuts = np.unique(cuts)
    values = _dates_to_cut(column) if dated else read_numbers(column).values
    edges = [str(np.datetime64(int(cut), "D")) if dated else spell(cut) for cut in cuts.tolist()]
    labels = [
        f"{column.name} < {edges[0]}",
        *(f"{low} <= {column.name} < {high}" for low, high in pairwise(edges)),
        f"{column.name} >= {edges[-1]}",
    ]
    cuts = cuts.astype(np.float32) if column.is_binary_single else cuts
    return Levels(np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right")), labels)


def _dates_to_cut(column: Column) -> Floats:
    """Days since 1970. A feature would be the same in any century, but a group is not."""
    dates = read_dates(column)
    if codes := codes_in_a_feature(column, dates.values):
        spelt = spellings_of(column, dates.values, codes)
        problem = f"is far in the future. If it means no date, give {column.missing_flag(spelt)} --drop-missing."
        column.ask("a code?", column.about(np.isin(dates.values, codes), problem))
    if dates.first_year != FIRST_YEAR:
        years = f"{dates.first_year} to {dates.first_year + 99}"
        question = f"Column {column.name!r} has two-digit years, whose century is not certain. Write them in full."
        column.ask("which century?", question, f"If they lie from {years}")
    return dates.values


def assign_cuts(columns: Sequence[Column], cut_points: Sequence[str]) -> dict[int, list[str]]:
    """The cut points of each column that has some, by its position.

    Each entry is `30,60`, for the only column of numbers or dates, or `age=30,60`.
    """
    cuts: dict[int, list[str]] = {}
    for entry in cut_points:
        name, _, points = entry.rpartition("=")
        if name:
            at = find(name, [column.name for column in columns], "sensitive column")
        else:
            numeric = [at for at, column in enumerate(columns) if _can_be_cut(column)]
            numeric = [at for at in numeric if len(columns[at].distinct[1]) > 2] or numeric
            if len(numeric) != 1:
                raise InputError("--cut-points needs one numeric sensitive column, or its name, as in age=30,60.")
            (at,) = numeric
        cuts.setdefault(at, []).extend(point.strip() for point in points.split(","))
    return cuts


def _can_be_cut(column: Column) -> bool:
    return number_share(numbers_in(column)) > 0.5 or holds_dates(column)

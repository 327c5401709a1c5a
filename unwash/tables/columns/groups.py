"""Read one or more sensitive columns as groups, and a column of strata."""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd

from detect.arrays import Floats
from detect.errors import InputError
from detect.messages import Message
from unwash import size_limits
from unwash.tables.column import Column, Levels
from unwash.tables.columns.codes import codes_in_feature, spellings_of
from unwash.tables.columns.dates import FIRST_YEAR, holds_dates, read_dates
from unwash.tables.columns.numbers import number_share, numeric_view, read_numbers
from unwash.text import NO_NUMBER, NO_VALUE, find, spell

INTERSECTION_SIGN = " & "
MAX_GROUP_CODES = 20  # a numeric column with more values than this is a quantity, not a code for groups


def read_groups(columns: Sequence[Column], cuts: Mapping[int, list[str]]) -> Levels:
    """The intersections of the columns' groups. A row's code is -1 if any of its columns is missing.

    `cuts` are the cut points of some of the columns, as `assign_cuts` gives them.
    """
    by_column = [
        _groups_by_cuts(column, cuts[index]) if index in cuts else _groups_by_value(column)
        for index, column in enumerate(columns)
    ]
    return reduce(_intersect, by_column)


def _intersect(left: Levels, right: Levels) -> Levels:
    """A level for each pair of levels that some row has."""
    n_right = len(right.labels)
    pairs = np.where((left.codes < 0) | (right.codes < 0), np.nan, left.codes * n_right + right.codes)
    codes, uniques = pd.factorize(pairs)
    labels = []
    for pair in uniques:
        left_code, right_code = divmod(int(pair), n_right)
        labels.append(left.labels[left_code] + INTERSECTION_SIGN + right.labels[right_code])
    return Levels(codes, labels)


def present_levels(column: Column) -> Levels:
    """A column's values as groups or strata. A row's code is -1 if its value is missing."""
    levels = column.levels
    # Beside numbers NA is missing, but NA and None may be the only two names.
    among_numbers = number_share(column) == 1 and not NO_NUMBER.issuperset(levels.keys)
    missing = NO_NUMBER if among_numbers else NO_VALUE
    return levels.keep_levels([key not in missing for key in levels.keys])


def _groups_by_value(column: Column) -> Levels:
    """A group for each value. Raises InputError for a column of many numbers or dates, which needs cut points."""
    if column.n_distinct > MAX_GROUP_CODES and number_share(column) == 1:
        raise InputError(
            Message(
                "needs-cut-points",
                "Column {column!r} is continuous, with {count:,} numbers. Say where one group ends and the next begins "
                "with {--cut-points}, such as {--cut-points 30,60}.",
                column=column.name,
                count=column.n_distinct,
            )
        )
    if column.n_distinct > size_limits.GROUPS and holds_dates(column):
        raise InputError(
            Message(
                "needs-cut-points",
                "Column {column!r} holds {count:,} dates. Say where one group ends and the next begins with "
                "{--cut-points}, such as {--cut-points 1980-01-01}.",
                column=column.name,
                count=column.n_distinct,
            )
        )
    return present_levels(column)


def _groups_by_cuts(column: Column, points: list[str]) -> Levels:
    """A group for each interval between the cut points. A value on a cut point goes to the group above it."""
    is_dated = number_share(column) <= 0.5 and holds_dates(column)
    try:
        cuts = np.array(points, "datetime64[D]").astype(float) if is_dated else np.array(points, dtype=float)
    except ValueError:
        cuts = np.array([np.nan])
    if not (np.abs(cuts) < 1e18).all():
        raise InputError(
            Message(
                "bad-cut-points",
                "{--cut-points} for column {column!r} must be {expected}, not {points!r}.",
                column=column.name,
                expected="dates such as 1980-01-31" if is_dated else "numbers",
                points=",".join(points),
            )
        )
    cuts = np.unique(cuts)
    values = _dates_to_cut(column) if is_dated else read_numbers(column).values
    edges = [str(np.datetime64(int(cut), "D")) if is_dated else spell(cut) for cut in cuts.tolist()]
    labels = [
        f"{column.name} < {edges[0]}",
        *(f"{low} <= {column.name} < {high}" for low, high in pairwise(edges)),
        f"{column.name} >= {edges[-1]}",
    ]
    if column.is_legacy_float32:
        cuts = cuts.astype(np.float32)
    return Levels(np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right")), labels)


def _dates_to_cut(column: Column) -> Floats:
    """A sensitive column's dates, in days since 1970. Codes and an uncertain century are asked about."""
    dates = read_dates(column)
    if codes := codes_in_feature(column, dates.values):
        problem = Message(
            "possible-code",
            "is far in the future. If it means no date, give {options}.",
            options=column.drop_rows_options(spellings_of(column, dates.values, codes)),
        )
        column.ask("a code?", column.cell_message(np.isin(dates.values, codes), problem))
    if dates.first_year != FIRST_YEAR:  # a feature would be the same in any century, but a group is not
        question = Message(
            "uncertain-century",
            "Column {column!r} has two-digit years, whose century is not certain. Write them in full.",
            column=column.name,
        )
        as_is_case = Message(
            "if-in-years", "If they lie from {first} to {last}", first=dates.first_year, last=dates.first_year + 99
        )
        column.ask("which century?", question, as_is_case)
    return dates.values


def assign_cuts(columns: Sequence[Column], cut_points: Sequence[str]) -> dict[int, list[str]]:
    """The cut points of each sensitive column that has some, by the column's position.

    Each entry of `cut_points` is `age=30,60`, or `30,60` for the only column of numbers or dates.
    """
    cuts: dict[int, list[str]] = {}
    for entry in cut_points:
        name, _, points = entry.rpartition("=")
        index = find(name, [column.name for column in columns], "sensitive column") if name else _column_to_cut(columns)
        cuts.setdefault(index, []).extend(point.strip() for point in points.split(","))
    return cuts


def _column_to_cut(columns: Sequence[Column]) -> int:
    """The position of the only column of numbers or dates. One with two values counts only if no other has more."""
    numeric = [
        index for index, column in enumerate(columns) if number_share(numeric_view(column)) > 0.5 or holds_dates(column)
    ]
    candidates = [index for index in numeric if columns[index].n_distinct > 2] or numeric
    if len(candidates) != 1:
        raise InputError(
            Message(
                "cut-points-need-column",
                "{--cut-points} needs one numeric sensitive column, or its name, as in age=30,60.",
            )
        )
    return candidates[0]

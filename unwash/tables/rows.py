"""Choose the rows that make up a suing set."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from detect.arrays import Bools, Floats
from detect.errors import InputError
from detect.measures import MEASURES
from rashomon import summable
from unwash.notices import Notices, counted, with_counts
from unwash.tables.columns.decisions import missing_decisions
from unwash.tables.columns.groups import JOINT, present_levels, read_groups
from unwash.tables.columns.weights import read_weights
from unwash.tables.options import DataOptions
from unwash.tables.roles import Roles
from unwash.tables.selection import select_rows
from unwash.tables.table import Levels
from unwash.tables.text import find, split_list, value_key


@dataclass(frozen=True)
class LeftOutGroup:
    """A group below `min_group_share`. Its `share` is by weight, if the rows have weights."""

    group: str
    rows: int
    share: float


@dataclass(frozen=True, eq=False)
class UsableRows:
    """The rows that are kept, with their groups and weights. `left_out` counts the others, by the reason."""

    roles: Roles
    groups: Levels
    weights: Floats | None
    left_out: dict[str, int]
    small_groups: list[LeftOutGroup]


def usable_rows(roles: Roles, options: DataOptions, audited: Collection[str] | None = None) -> UsableRows:
    """Faults are left with the reading. Held-out rows keep the `audited` groups, whatever their share there."""
    reading, notices = roles.table.reading, roles.table.reading.notices
    chosen, left_out = select_rows(roles.table, [*roles.columns.get("decision", ()), *roles.sensitive])
    roles = roles.take(chosen)
    size, grouped_by = len(roles.table.rows), JOINT.join(column.name for column in roles.sensitive)
    groups, kept, weights = Levels(np.zeros(size, dtype=int), [""]), np.ones(size, dtype=bool), np.ones(size)

    def leave_out(rows: Bools, reason: str) -> int:
        left_out[reason] = left_out.get(reason, 0) + (count := int((rows & kept).sum()))
        kept[rows] = False
        return count

    with reading.checking(grouped_by):
        groups = read_groups(roles.sensitive, options.cut_points) if roles.sensitive else groups
        if options.groups:
            named = [find(name, groups.labels, "group") for name in split_list(options.groups, groups.labels)]
            leave_out(~np.isin(groups.codes, [-1, *named]), "other groups")
    gaps = [(grouped_by, groups.codes < 0), *_gaps(roles, options)]
    if (weighted := roles.get("sample_weight")) is not None:
        with reading.checking(weighted.name):
            read = kept & ~np.any([absent & options.drop_missing for _, absent in gaps], 0)
            weights[read] = read_weights(weighted.take(read))
        if idle := leave_out(weights == 0, "no weight"):
            notices.add(f"Left out {counted(idle, 'row')} of weight 0.")
    for name, absent in gaps:
        first = ", ".join(map(str, roles.table.rows[absent & kept][:5]))
        if count := leave_out(absent, "missing"):
            where = f"{counted(count, 'row')} (first: row {first})"
            if options.drop_missing:
                reading.doubt(name, "missing values", f"Left out {where} where column {name!r} is missing.")
            else:
                reading.fault(name, f"Column {name!r} is missing in {where}. Fill them in, or give --drop-missing.")
    if not kept.any():
        reading.refuse_faults()
        raise InputError("The table is empty once rows with missing values are left out.")
    small = _small_groups(groups, kept, weights, options.min_group_share * (len(groups.labels) > 1), audited, notices)
    leave_out(np.isin(groups.codes, [*small]), "small groups")
    own = summable(weights[kept]) if weighted else None
    left_out = {reason: rows for reason, rows in left_out.items() if rows}
    return UsableRows(roles.take(kept), groups.take(kept), own, left_out, [*small.values()])


def _gaps(roles: Roles, options: DataOptions) -> Iterator[tuple[str, Bools]]:
    """Each other column that no row may lack, and the rows that do."""
    answers = {"decision": options.positive, "explanation": options.explanation_positive or options.positive}
    answers |= {"outcome": options.outcome_positive} if MEASURES[options.measure].outcomes > 1 else {}
    for role, named in answers.items():
        if column := roles.get(role):
            yield column.name, missing_decisions(column, named)
    if column := roles.get("strata"):
        yield column.name, present_levels(column).codes < 0


def _small_groups(
    groups: Levels, kept: Bools, weights: Floats, least: float, audited: Collection[str] | None, notices: Notices
) -> dict[int, LeftOutGroup]:
    if not least:
        return {}
    rows, totals = (np.bincount(groups.codes[kept], own, len(groups.labels)) for own in (None, weights[kept]))
    shares, known = totals / totals.sum(), set(map(value_key, audited or ()))
    small = {
        at: LeftOutGroup(name, int(rows[at]), float(shares[at]))
        for at, name in enumerate(groups.labels)
        if rows[at] and (shares[at] < least - 1e-12 if audited is None else value_key(name) not in known)
    }
    if small and (left := int((rows > 0).sum()) - len(small)) < 2 and audited is None:
        raise InputError(f"--min-group-share {least:g} leaves {counted(left, 'group')}, and a gap needs two. Lower it.")
    if small:
        why = f"groups with under {100 * least:g}% of the table" if audited is None else "of the held-out rows"
        notices.add(f"Left out {why}: {with_counts((one.group, one.rows) for one in small.values())}.")
    return small

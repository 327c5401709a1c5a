"""Choose the rows that make up a suing set."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from detect.arrays import Bools, Floats
from detect.errors import InputError
from detect.measures import MEASURES
from rashomon import summable
from unwash.notices import Notices, counted, quoted
from unwash.tables.columns.decisions import missing_decisions
from unwash.tables.columns.groups import read_groups, read_strata
from unwash.tables.columns.weights import read_weights
from unwash.tables.options import DataOptions
from unwash.tables.roles import Roles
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
    """The rows that are kept, with their groups and weights. `dropped` counts those left out for a missing value."""

    roles: Roles
    groups: Levels
    weights: Floats | None
    dropped: int
    left_out: list[LeftOutGroup]


def usable_rows(
    roles: Roles, options: DataOptions, notices: Notices, audited: Collection[str] | None = None
) -> UsableRows:
    """For held-out rows, `audited` are the suing set's groups, which are kept whatever their share here."""
    missing = set(map(value_key, options.missing))
    groups = read_groups(roles.sensitive, options.cut_points, missing, roles.table, notices)
    kept, weights = np.ones(len(groups.codes), dtype=bool), np.ones(len(groups.codes))
    if options.groups:
        chosen = [find(name, groups.labels, "group") for name in split_list(options.groups, groups.labels)]
        kept = np.isin(groups.codes, [-1, *chosen])
    gaps = [*_gaps(roles, groups, options, missing)]
    if roles.sample_weight is not None:
        read = kept & ~np.any([absent & options.drop_missing for _, absent in gaps], 0)
        weights[read] = read_weights(roles.sample_weight.take(read), roles.table, missing, notices)
        if idle := int((weights == 0).sum()):
            notices.add(f"Left out {counted(idle, 'row')} of weight 0.")
        kept &= weights > 0
    dropped = 0
    for name, absent in gaps:
        if rows := roles.table.rows[absent & kept].tolist():
            where = f"{counted(len(rows), 'row')} (first: row {', '.join(map(str, rows[:5]))})"
            if not options.drop_missing:
                raise InputError(f"Column {name!r} is missing in {where}. Fill them in, or give --drop-missing.")
            notices.add(f"Left out {where} where column {name!r} is missing.")
            kept, dropped = kept & ~absent, dropped + len(rows)
    if not kept.any():
        raise InputError("The table is empty once rows with missing values are left out.")
    small = _small_groups(groups, kept, weights, options.min_group_share, audited, notices)
    kept &= ~np.isin(groups.codes, [*small])
    own = None if roles.sample_weight is None else summable(weights[kept])
    return UsableRows(roles.take(kept), groups.take(kept), own, dropped, [*small.values()])


def _gaps(roles: Roles, groups: Levels, options: DataOptions, missing: Collection[str]) -> Iterator[tuple[str, Bools]]:
    """Each column that no row may lack, and the rows that do."""
    yield " & ".join(column.name for column in roles.sensitive), groups.codes < 0
    answers = [
        (roles.decision, options.positive),
        (roles.explanation, options.explanation_positive or options.positive),
    ]
    answers += [(roles.outcome, options.outcome_positive)] * (MEASURES[options.measure].outcomes > 1)
    for column, named in answers:
        if column is not None:
            yield column.name, missing_decisions(column, named, missing)
    if roles.strata is not None:
        yield roles.strata.name, read_strata(roles.strata, missing).codes < 0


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
        named = [f"{quoted(one.group)} ({counted(one.rows, 'row')})" for one in small.values()]
        more = f" and {len(named) - 12:,} more" * (len(named) > 12)
        why = f"groups with under {100 * least:g}% of the table" if audited is None else "of the held-out rows"
        notices.add(f"Left out {why}: {', '.join(named[:12])}{more}.")
    return small

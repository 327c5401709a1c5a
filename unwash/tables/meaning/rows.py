"""Choose the rows that make up a suing set, and find their groups and weights."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect.arrays import Bools, Floats
from detect.errors import InputError
from detect.measures import MEASURES
from rashomon import summable
from unwash.notices import Notices, counted, with_counts
from unwash.tables.column import Column, Levels
from unwash.tables.columns.decisions import missing_decisions
from unwash.tables.columns.groups import JOINT, assign_cuts, present_levels, read_groups
from unwash.tables.columns.weights import read_weights
from unwash.tables.meaning import role_doubts
from unwash.tables.meaning.people import ask_about_totals, find_people
from unwash.tables.meaning.where import ask_about_hidden_rows, select_rows
from unwash.tables.options import DataOptions
from unwash.tables.reading import TableRule
from unwash.tables.table import LeftOutGroup, Table
from unwash.tables.text import LETTERED, find, split_list, value_key


class _Kept:
    """A mask of the rows that are still kept, and how many have been left out for each reason."""

    def __init__(self, table: Table) -> None:
        self.rows = np.ones(len(table.rows), dtype=bool)
        self.left_out = dict(table.left_out)

    def leave_out(self, rows: Bools, reason: str) -> int:
        count = int((rows & self.rows).sum())
        if count:
            self.left_out[reason] = self.left_out.get(reason, 0) + count
            self.rows[rows] = False
        return count

    def of(self, table: Table) -> Table:
        return replace(table.take(self.rows), left_out=self.left_out)


def choose_rows(
    table: Table, options: DataOptions, audited: Collection[str] | None = None
) -> tuple[Table, Levels, Floats | None]:
    """The table with only these rows, their groups, and their weights if they have any.

    Faults are left with the reading. Rows that a question is about are left out, so that the other questions can be
    found. Held-out rows keep the `audited` groups, whatever their share there.
    """
    table = _people_asked_for(table, options)
    reading = table.reading
    kept = _Kept(table)
    grouped_by = JOINT.join(column.name for column in table.sensitive)
    groups = Levels(np.zeros(len(table.rows), dtype=int), [""])
    if table.sensitive:
        with reading.checking(grouped_by):
            groups = _groups(table, options, kept)
    for column, named, cutoff in _answers(table, options):
        doubted = np.zeros_like(kept.rows)
        with reading.checking(column.name):
            doubted[kept.rows] = role_doubts.ask_about_codes(column.take(kept.rows), named, as_numbers=cutoff)
        kept.leave_out(doubted, "in question")
    gaps = [(grouped_by, groups.codes < 0), *_gaps(table, options)]
    weights = np.ones(len(table.rows))
    if (weighted := table.role("sample_weight")) is not None:
        with reading.checking(weighted.name):
            if options.drop_missing:
                gaps.append((weighted.name, missing_decisions(weighted, [])))
            read = kept.rows & ~np.any([absent & options.drop_missing for _, absent in gaps], 0)
            counted_weights = weighted.take(read)
            role_doubts.ask_about_coded_weights(counted_weights)
            weights[read] = read_weights(counted_weights)
        if idle := kept.leave_out(weights == 0, "no weight"):
            reading.notices.add(f"Left out {counted(idle, 'row')} of weight 0.")
    for name, absent in gaps:
        first = ", ".join(map(str, table.rows[absent & kept.rows][:5]))
        if count := kept.leave_out(absent, "missing"):
            where = f"{counted(count, 'row')} (first: row {first})"
            if options.drop_missing:
                reading.mark(name, "missing values")
                reading.notices.add(f"Left out {where} where column {name!r} is missing.")
            else:
                reading.fault(name, f"Column {name!r} is missing in {where}. Fill them in, or give --drop-missing.")
    if not kept.rows.any():
        reading.refuse_faults()
        raise InputError("The table is empty once rows with missing values are left out.")
    least_share = options.min_group_share if len(groups.labels) > 1 else 0
    small = _small_groups(groups, kept.rows, weights, least_share, audited, reading.notices)
    kept.leave_out(np.isin(groups.codes, [*small]), "small groups")
    table = replace(kept.of(table), left_out_groups=[*small.values()])
    return table, groups.take(kept.rows), summable(weights[kept.rows]) if weighted else None


def _people_asked_for(table: Table, options: DataOptions) -> Table:
    """The rows that are people, and that `--where` keeps."""
    census = find_people(table, options.positive)
    if not census.people.any():
        raise InputError("No row has a valid decision or a valid group. Are those the right columns?")
    selected = select_rows(table, census.people)
    totals = census.totals & selected
    dropped = totals & census.unfit & options.drop_missing
    if dropped.any():
        table.reading.notices.add(f"Left out {counted(int(dropped.sum()), 'row')} of totals.")
    strays = ~census.people | dropped | ask_about_totals(table, totals & ~dropped)
    kept = _Kept(table)
    kept.rows &= ~table.numbered(table.empty)
    if kept.leave_out(strays, "not people"):
        table.reading.followed.add(TableRule.PEOPLE)
    kept.leave_out(table.fault_short_rows(kept.rows), "in question")
    ask_about_hidden_rows(table, kept.rows, kept.rows & selected)
    kept.leave_out(~selected, "where")
    if not kept.rows.any():
        table.reading.refuse_faults()
        raise InputError("The table is empty once totals are left out.")
    return kept.of(table)


def _groups(table: Table, options: DataOptions, kept: _Kept) -> Levels:
    """Each row's group. Rows are left out if theirs is no answer, is in question, or is not among `--groups`."""
    cuts = assign_cuts(table.sensitive, options.cut_points)
    columns = []
    for at, column in enumerate(table.sensitive):
        if not column.is_typed and LETTERED.intersection(column.spellings.keys):
            table.reading.followed.add(TableRule.LETTERED)
        is_cut = at in cuts
        if is_cut or not options.groups:
            doubted = role_doubts.ask_about_codes(column, [], as_numbers=is_cut)
            if not is_cut:
                doubted |= role_doubts.ask_about_possible_groups(column) | role_doubts.ask_about_spellings(column)
            kept.leave_out(doubted, "in question")
            unanswered = role_doubts.rows_without_an_answer(column, is_cut=is_cut)
            kept.leave_out(unanswered, "no answer")
            column = column.blank(unanswered)
        columns.append(column)
    groups = read_groups(columns, cuts)
    if options.groups:
        names = split_list(options.groups, groups.labels)
        if len(columns) == 1 and not cuts:
            names = [*map(columns[0].shown_as, names)]
        named = [find(name, groups.labels, "group") for name in names]
        kept.leave_out(~np.isin(groups.codes, [-1, *named]), "other groups")
    return groups


class _Answers(NamedTuple):
    """A column of yes and no, the values that are named as positive in it, and whether it may hold scores."""

    column: Column
    named: list[str]
    has_cutoff: bool


def _answers(table: Table, options: DataOptions) -> Iterator[_Answers]:
    has_cutoff = options.cutoff is not None
    if column := table.role("decision"):
        yield _Answers(column, options.positive, has_cutoff)
    if column := table.role("explanation"):
        named = options.explanation_positive or options.positive
        yield _Answers(column, named, has_cutoff or options.explanation_cutoff is not None)
    if MEASURES[options.measure].outcomes > 1 and (column := table.role("outcome")):
        yield _Answers(column, options.outcome_positive, has_cutoff=False)


def _gaps(table: Table, options: DataOptions) -> Iterator[tuple[str, Bools]]:
    """Each other column that no row may lack, and the rows that do."""
    for column, named, _ in _answers(table, options):
        yield column.name, missing_decisions(column, named)
    if strata := table.role("strata"):
        yield strata.name, present_levels(strata).codes < 0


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

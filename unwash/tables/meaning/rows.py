"""Choose the rows that make up a suing set, and find their groups and weights."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect.arrays import Bools, Floats
from detect.errors import InputError
from detect.measures import MEASURES
from detect.messages import Message, OptionName
from rashomon import summable
from unwash.notices import Notices, counted, with_counts
from unwash.options.groups import DataOptions
from unwash.tables.column import Column, Levels
from unwash.tables.columns.decisions import missing_decisions
from unwash.tables.columns.groups import INTERSECTION_SIGN, assign_cuts, present_levels, read_groups
from unwash.tables.columns.numbers import read_weights
from unwash.tables.meaning import role_questions
from unwash.tables.meaning.answers import named_outcomes
from unwash.tables.meaning.people import ask_about_totals, classify_rows
from unwash.tables.meaning.where import ask_about_hidden_rows, select_rows
from unwash.tables.reading import TableRule
from unwash.tables.table import LeftOutGroup, Table
from unwash.text import LETTERED_MISSING, find, split_list, value_key

MissingRows = list[tuple[str, Bools]]  # the name of each column that every row needs, and the rows that lack it


class _RowFilter:
    """The rows of a table that are still kept.

    Attributes:
        kept: Their mask, shape (n_rows,).
        left_out: The number of rows that have been left out, for each reason.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self.kept = np.ones(len(table.rows), dtype=bool)
        self.left_out = dict(table.left_out)

    def leave_out(self, rows: Bools, reason: str) -> int:
        """Leave these rows out, and return how many of them were still kept."""
        count = int((rows & self.kept).sum())
        if count:
            self.left_out[reason] = self.left_out.get(reason, 0) + count
            self.kept[rows] = False
        return count

    def require_rows(self, error: Message) -> None:
        """If no row is left, raise the reading's faults, which may be the cause, or else this error."""
        if not self.kept.any():
            self.table.reading.raise_faults()
            raise InputError(error)

    def filtered_table(self) -> Table:
        return replace(self.table.take(self.kept), left_out=self.left_out)


def choose_rows(
    table: Table, options: DataOptions, audited_groups: Collection[str] | None = None
) -> tuple[Table, Levels, Floats | None]:
    """The table with only the rows to audit, their groups, and their weights if they have any.

    Faults are added to the reading. Rows that a question is about are left out, so that the other questions can be
    found. Held-out rows keep the `audited_groups`, whatever their share there.
    """
    table = _select_people(table, options)
    reading = table.reading
    row_filter = _RowFilter(table)
    sensitive_name = INTERSECTION_SIGN.join(column.name for column in table.sensitive)
    groups = Levels(np.zeros(len(table.rows), dtype=int), [""])
    if table.sensitive:
        with reading.collecting_faults(sensitive_name):
            groups = _filter_groups(row_filter, options)
    _filter_coded_answers(row_filter, options)

    missing = [(sensitive_name, groups.codes < 0)]
    missing += [(column.name, missing_decisions(column, named)) for column, named, _ in _answer_columns(table, options)]
    if strata := table.role("strata"):
        missing.append((strata.name, present_levels(strata).codes < 0))
    weights = np.ones(len(table.rows))
    weight_column = table.role("sample_weight")
    if weight_column is not None:
        with reading.collecting_faults(weight_column.name):
            weighed = row_filter.kept.copy()
            if options.drop_missing:
                missing.append((weight_column.name, missing_decisions(weight_column, [])))
                weighed &= ~np.any([rows for _, rows in missing], axis=0)
            weight_cells = weight_column.take(weighed)
            role_questions.ask_about_coded_weights(weight_cells)
            weights[weighed] = read_weights(weight_cells)
        if count := row_filter.leave_out(weights == 0, "no weight"):
            reading.notices.add(Message("zero-weights", "Left out {rows} of weight 0.", rows=counted(count, "row")))
    if options.target == "outcome":
        _require_outcomes_of_both_decisions(row_filter, options)
    _filter_missing(row_filter, missing, drop_missing=options.drop_missing)

    small: dict[int, LeftOutGroup] = {}
    if options.min_group_share and len(groups.labels) > 1:
        small = _small_groups(
            groups, row_filter.kept, weights, options.min_group_share, audited_groups, reading.notices
        )
    row_filter.leave_out(np.isin(groups.codes, list(small)), "small groups")
    table = replace(row_filter.filtered_table(), left_out_groups=list(small.values()))
    return table, groups.take(row_filter.kept), summable(weights[row_filter.kept]) if weight_column else None


def _select_people(table: Table, options: DataOptions) -> Table:
    """The table with only the rows that are people, and that the `where` option keeps."""
    if table.role("decision") is None and options.target == "outcome":
        kinds = classify_rows(table, table.role("outcome"), named_outcomes(table, options))
    else:
        kinds = classify_rows(table, table.role("decision"), options.positive)
    if not kinds.people.any():
        raise InputError(
            Message("no-people", "No row has a valid decision or a valid group. Are those the right columns?")
        )
    selected = select_rows(table, kinds.people)
    totals = kinds.totals & selected
    dropped_totals = totals & kinds.incomplete & options.drop_missing
    if count := int(dropped_totals.sum()):
        table.reading.notices.add(Message("dropped-totals", "Left out {rows} of totals.", rows=counted(count, "row")))
    not_people = ~kinds.people | dropped_totals | ask_about_totals(table, totals & ~dropped_totals)
    row_filter = _RowFilter(table)
    row_filter.kept &= ~table.row_mask(table.empty_rows)  # these are not counted as left out
    if row_filter.leave_out(not_people, "not people"):
        table.reading.followed.add(TableRule.PEOPLE)
    row_filter.leave_out(table.check_short_rows(row_filter.kept), "in question")
    ask_about_hidden_rows(table, row_filter.kept, row_filter.kept & selected)
    row_filter.leave_out(~selected, "where")
    row_filter.require_rows(Message("no-rows-left", "The table is empty once totals are left out."))
    return row_filter.filtered_table()


def _filter_groups(row_filter: _RowFilter, options: DataOptions) -> Levels:
    """Each row's group. A row is left out if its group is no answer, is in question, or is not among `groups`."""
    table = row_filter.table
    cuts = assign_cuts(table.sensitive, options.cut_points)
    columns = []
    for index, column in enumerate(table.sensitive):
        if not column.is_typed and LETTERED_MISSING.intersection(column.spellings.keys):
            table.reading.followed.add(TableRule.LETTERED)
        is_cut = index in cuts
        if is_cut or not options.groups:
            in_question = role_questions.ask_about_codes(column, [], as_numbers=is_cut)
            if not is_cut:
                in_question |= role_questions.ask_about_possible_groups(column)
                in_question |= role_questions.ask_about_spellings(column)
            row_filter.leave_out(in_question, "in question")
            unanswered = role_questions.unanswered_rows(column, is_cut=is_cut)
            row_filter.leave_out(unanswered, "no answer")
            column = column.blank(unanswered)
        columns.append(column)
    groups = read_groups(columns, cuts)
    if options.groups:
        names = split_list(options.groups, groups.labels)
        if len(columns) == 1 and not cuts:
            names = [columns[0].label_for(name) for name in names]
        named_codes = [find(name, groups.labels, "group") for name in names]
        row_filter.leave_out(~np.isin(groups.codes, [-1, *named_codes]), "other groups")
    return groups


class _AnswerColumn(NamedTuple):
    """A column of yes and no, the values that are named as positive in it, and whether it may hold scores."""

    column: Column
    named: list[str]
    has_cutoff: bool


def _answer_columns(table: Table, options: DataOptions) -> Iterator[_AnswerColumn]:
    """The decision, each explanation and the outcome, as far as the table has them and the command needs them."""
    has_cutoff = options.cutoff is not None
    if column := table.role("decision"):
        yield _AnswerColumn(column, options.positive, has_cutoff)
    for column in table.roles.get("explanation", ()):
        named = options.explanation_positive or options.positive
        yield _AnswerColumn(column, named, has_cutoff or options.explanation_cutoff is not None)
    column = table.role("outcome")
    if column and (options.target == "outcome" or MEASURES[options.measure].outcomes > 1):
        yield _AnswerColumn(column, named_outcomes(table, options), has_cutoff=False)


def _filter_coded_answers(row_filter: _RowFilter, options: DataOptions) -> None:
    """Ask about codes such as -999 in the columns of yes and no, and leave their rows out."""
    kept = row_filter.kept
    for column, named, has_cutoff in _answer_columns(row_filter.table, options):
        in_question = np.zeros_like(kept)
        with column.reading.collecting_faults(column.name):
            in_question[kept] = role_questions.ask_about_codes(column.take(kept), named, as_numbers=has_cutoff)
        row_filter.leave_out(in_question, "in question")


def _require_outcomes_of_both_decisions(row_filter: _RowFilter, options: DataOptions) -> None:
    """Raise InputError if outcomes are known only for the approved, on whom alone no rule can be judged."""
    table = row_filter.table
    decision = table.role("decision")
    outcome = table.role("outcome")
    if decision is None or outcome is None:
        return
    decided = row_filter.kept & ~missing_decisions(decision, options.positive)
    with_outcome = decision.take(decided & ~missing_decisions(outcome, named_outcomes(table, options)))
    if with_outcome.n_distinct == 1 < decision.take(decided).n_distinct:
        raise InputError(
            Message(
                "outcomes-of-one-decision",
                "Column {outcome!r} has an outcome only where {decision!r} is {value!r}. The incumbent's accuracy "
                "needs outcomes for people with either decision, as from a trial or from other lenders' records.",
                outcome=outcome.name,
                decision=decision.name,
                value=with_outcome.levels.labels[0],
            )
        )


def _filter_missing(row_filter: _RowFilter, missing: MissingRows, *, drop_missing: bool) -> None:
    """Leave out the rows that lack a needed value: with a notice under `drop_missing`, and otherwise with a fault."""
    table = row_filter.table
    reading = table.reading
    for name, rows in missing:
        first_rows = ", ".join(map(str, table.rows[rows & row_filter.kept][:5]))
        count = row_filter.leave_out(rows, "missing")
        if not count:
            continue
        which = Message("first-rows", "{rows} (first: row {first})", rows=counted(count, "row"), first=first_rows)
        if drop_missing:
            reading.add_doubt(name, "missing values")
            reading.notices.add(
                Message(
                    "dropped-missing", "Left out {rows} where column {column!r} is missing.", rows=which, column=name
                )
            )
        else:
            fault = Message(
                "missing-values",
                "Column {column!r} is missing in {rows}. Fill them in, or give {option}.",
                column=name,
                rows=which,
                option=OptionName("drop_missing", True),
            )
            reading.add_fault(name, fault)
    row_filter.require_rows(Message("no-rows-left", "The table is empty once rows with missing values are left out."))


def _small_groups(
    groups: Levels,
    kept: Bools,
    weights: Floats,
    min_share: float,
    audited_groups: Collection[str] | None,
    notices: Notices,
) -> dict[int, LeftOutGroup]:
    """The groups to leave out, by their codes: those below `min_share` or, in held-out rows, those not audited."""
    codes = groups.codes[kept]
    counts = np.bincount(codes, minlength=len(groups.labels))
    sizes = np.bincount(codes, weights[kept], minlength=len(groups.labels))
    shares = sizes / sizes.sum()
    if audited_groups is None:
        is_small = shares < min_share - 1e-12
    else:
        audited_keys = set(map(value_key, audited_groups))
        is_small = np.array([key not in audited_keys for key in groups.keys])
    small = {
        code: LeftOutGroup(groups.labels[code], int(counts[code]), float(shares[code]))
        for code in np.flatnonzero(is_small & (counts > 0)).tolist()
    }
    if not small:
        return small
    listing = with_counts((group.group, group.rows) for group in small.values())
    if audited_groups is not None:
        notices.add(Message("unaudited-groups", "Left out of the held-out rows: {groups}.", groups=listing))
        return small
    n_remaining = int((counts > 0).sum()) - len(small)
    if n_remaining < 2:
        raise InputError(
            Message(
                "too-few-groups-left",
                "{option} leaves {groups}, and a gap needs two. Lower it.",
                option=OptionName("min_group_share", float(f"{min_share:g}")),
                groups=counted(n_remaining, "group"),
            )
        )
    notices.add(
        Message(
            "groups-below-share",
            "Left out groups with under {percent:g}% of the table: {groups}.",
            percent=100 * min_share,
            groups=listing,
        )
    )
    return small

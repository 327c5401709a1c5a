"""Read what each column means. A fault in one is left with the reading, so that the others are still read."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from detect.arrays import Ints
from detect.errors import InputError
from detect.measures import MEASURES
from unwash import size_limits
from unwash.notices import listed
from unwash.tables import doubts
from unwash.tables.columns.decisions import SIDES, Decisions, is_usual, read_answers, read_decisions, read_explanations
from unwash.tables.columns.features import Learnt, learn_features
from unwash.tables.columns.groups import present_levels
from unwash.tables.columns.numbers import read_numbers
from unwash.tables.options import DataOptions
from unwash.tables.roles import Roles
from unwash.tables.rows import UsableRows
from unwash.tables.selection import conditions
from unwash.tables.table import Column
from unwash.tables.text import fold


@dataclass(eq=False)
class Meaning:
    """What could be read of the usable rows. `events` are the measure's, unless it has only one."""

    rows: UsableRows
    decisions: Decisions | None = None
    explanations: Decisions | None = None
    events: Ints | None = None
    strata: list[str] = field(default_factory=list)
    features: list[Learnt] = field(default_factory=list)


def interpret(rows: UsableRows, options: DataOptions, *, with_features: bool = True) -> Meaning:
    meaning, roles, reading = Meaning(rows), rows.roles, rows.roles.table.reading
    _read_decisions(meaning, options)
    read_events(meaning, options)
    with reading.checking():
        remedy = "Merge some, or give --groups or --min-group-share."
        size_limits.enforce(len(rows.groups.labels), size_limits.GROUPS, "Too many groups", remedy)
    for column in (*roles.sensitive, *roles.columns.get("decision", ()), *roles.columns.get("explanation", ())):
        if column.name in reading.extents and not reading.faults and reading.extents[column.name].type == "number":
            doubts.doubt_codes(column, read_numbers(column).values)
        elif column in roles.sensitive and column.name not in reading.extents:
            doubts.doubt_groups(column, meaning.decisions)
    if with_features:
        with reading.checking():
            columns, asked, categorical = _feature_columns(roles, options)
            meaning.features = learn_features(columns, asked, categorical, rows.weights, named=roles.table.named)
    for column in roles.table.columns:
        doubts.doubt_repeats(column)
        if rows.weights is None and (column.name in reading.extents or not with_features):
            doubts.doubt_weight(column)
    for name in ("features", "drop", "categorical", "aware", "as_is"):
        if getattr(options, name) and not with_features:
            reading.notices.ignored(name, "on the detector, which sees no features")
    unseen = rows.groups if not options.aware and len(rows.groups.labels) <= size_limits.GROUPS else None
    as_is: list[str] = []
    with reading.checking():
        as_is = roles.table.resolve(options.as_is) if with_features else []
    for one in meaning.features:
        if meaning.decisions:
            doubts.doubt_leak(one, meaning.decisions, answered=one.column.name in (*asked, *as_is))
        doubts.doubt_feature(one, unseen, asked=one.column.name in asked or not roles.table.named)
    if meaning.decisions:
        unanswered = [one for one in meaning.features if one.column.name not in (*asked, *as_is)]
        doubts.doubt_joint_leak(unanswered, meaning.decisions)
    if options.date_order and not any(choice.startswith("date order") for choice in reading.choices):
        reading.notices.ignored("date_order", "here: no column that is read has dates such as 01/02/2024")
    return meaning


def read_events(meaning: Meaning, options: DataOptions) -> None:
    """What the measure must know of each row beside its group: its stratum and its true outcome."""
    roles, measure, outcomes, strata = meaning.rows.roles, MEASURES[options.measure], None, None
    reading, column = roles.table.reading, roles.get("outcome")
    if measure.outcomes > 1 and column is None:
        reading.fault("", f"--measure {measure.name} needs each row's true outcome: name its column with --outcome.")
    elif measure.outcomes > 1 and column is not None:
        with reading.checking(column.name):
            outcomes = read_answers(column, options.outcome_positive, None, "--outcome-")
        if outcomes and meaning.decisions:
            doubts.doubt_direction(column, outcomes, meaning.decisions, "outcome", asks=False)
            if np.array_equal(outcomes.values, meaning.decisions.values):
                notice = f"The outcome {column.name!r} is the decision in every row, so there can be no gap."
                column.doubt("copies the decision", notice)
    elif column is not None:
        reading.notices.ignored("outcome", f"under --measure {measure.name}, except that the column is no feature")
    elif options.outcome_positive:
        reading.notices.ignored("outcome_positive", "without --outcome")
    if column := roles.get("strata"):
        with reading.checking(column.name):
            meaning.strata = (strata := present_levels(column)).labels
            product = "strata times groups" + " times outcomes" * (measure.outcomes > 1)
            count = len(strata.labels) * len(meaning.rows.groups.labels) * measure.outcomes
            what, remedy = f"Too many strata in column {column.name!r} ({product})", "Merge some, or make bands."
            size_limits.enforce(count, size_limits.STRATIFIED_GROUPS, what, remedy)
    if not reading.faults:
        meaning.events = measure.events(strata.codes if strata else None, outcomes.values if outcomes else None)


def _read_decisions(meaning: Meaning, options: DataOptions) -> None:
    """`cutoff`, and the side of it that is positive, are for whichever of the two columns holds scores."""
    roles, reading = meaning.rows.roles, meaning.rows.roles.table.reading
    decided, explained = roles.get("decision"), roles.get("explanation")
    named, cutoff = options.positive, options.cutoff
    own_named, own_cutoff = options.explanation_positive, options.explanation_cutoff
    if explained and cutoff is not None and not (is_usual(explained) or own_named not in ([], *SIDES)):
        own_named = own_named or (named if named in SIDES else [])
        own_cutoff = cutoff if own_cutoff is None else own_cutoff
        if named not in ([], *SIDES) or (decided and is_usual(decided)):
            named, cutoff = [] if named in SIDES else named, None
            if options.explanation_cutoff is not None:
                reading.notices.ignored("cutoff", "here: the decisions are not scores, and the explanation has its own")
    if decided:
        with reading.checking(decided.name):
            meaning.decisions = read_decisions(decided, named, cutoff)
        if meaning.decisions and not meaning.decisions.favourable and MEASURES[options.measure].ratio:
            answer = "--positive above or --positive below" if cutoff is not None else "--positive VALUE"
            question = (
                f"--measure {options.measure} compares how often groups get the favourable decision, and in column "
                f"{decided.name!r} that is not known to be {listed(meaning.decisions.positive)}. Name it with {answer}."
            )
            reading.ask(decided.name, "which is favourable?", question)
    if explained is None:
        for name in ("explanation_positive", "explanation_cutoff"):
            if getattr(options, name) not in (None, []):
                reading.notices.ignored(name, "without --explanation")
    # Where it is in the decisions' words, their fault is its own.
    elif meaning.decisions or not (decided and {*explained.levels.keys} <= {*decided.levels.keys}):
        with reading.checking(explained.name):
            like = (decided, meaning.decisions) if decided and meaning.decisions else None
            meaning.explanations = read_explanations(explained, own_named, own_cutoff, like)
            if meaning.decisions:
                asks = not options.explanation_positive
                doubts.doubt_direction(explained, meaning.explanations, meaning.decisions, "explanation", asks=asks)


def _feature_columns(roles: Roles, options: DataOptions) -> tuple[list[Column], Collection[str], Collection[str]]:
    """The candidate features, the names of those that the user asked for, and the keys of the categorical ones."""
    table, notices = roles.table, roles.table.reading.notices
    if options.features and options.drop:
        raise InputError("Give --features or --drop, not both.")
    chosen, dropped, categorical = map(table.resolve, (options.features, options.drop, options.categorical))

    def in_table(*which: str) -> set[str]:
        """A column that was given as values may be one of the table's, under its name."""
        pairs = [
            (table.column(own.name), own)
            for role in which
            for own in roles.columns.get(role, ())
            if table.has(own.name)
        ]
        return {
            fold(own.name) for one, own in pairs if one is own or np.array_equal(one.levels.codes, own.levels.codes)
        }

    never, sensitive = in_table("decision", "explanation", "outcome", "sample_weight"), in_table("sensitive")
    for name in chosen:
        if fold(name) in never or (fold(name) in sensitive and not options.aware):
            why = (
                "holds decisions, explanations, outcomes or weights"
                if fold(name) in never
                else "is sensitive; see --aware"
            )
            raise InputError(f"Column {name!r} cannot be a feature: it {why}.")
    filters = {*map(fold, conditions(table))} - {*map(fold, [*chosen, *categorical])} - in_table("strata")
    barred = never | sensitive | filters | set(map(fold, dropped))
    columns = []
    for name in (name for name in chosen or table.names if fold(name) not in barred):
        with table.reading.checking(name):
            columns.append(table.column(name))
    if options.aware:
        taken = {fold(column.name) for column in columns}
        if clashes := [column.name for column in roles.sensitive if fold(column.name) in taken]:
            notices.ignored("aware", f"on {listed(clashes)}, as a feature with other values has that name")
        if kept := [name for name in dropped if fold(name) in sensitive]:
            notices.ignored("drop", f"on {listed(kept)}, which --aware makes a feature")
        columns += [column for column in roles.sensitive if fold(column.name) not in taken]
    if idle := [name for name in categorical if fold(name) not in {fold(column.name) for column in columns}]:
        notices.ignored("categorical", f"on {listed(idle)}, as it is only for features")
    return columns, [*chosen, *(column.name for column in roles.sensitive)], {*map(fold, categorical)}

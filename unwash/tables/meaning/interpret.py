"""Read what each column means. A fault or a question is left with the reading, so that the others are still found."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from detect.arrays import Floats, Ints
from detect.measures import MEASURES
from unwash import size_limits
from unwash.tables.column import Levels
from unwash.tables.columns.decisions import Decisions
from unwash.tables.columns.groups import present_levels
from unwash.tables.columns.rules import FeatureColumn
from unwash.tables.meaning import answers
from unwash.tables.meaning.features import choose_features
from unwash.tables.meaning.giveaways import ask_about_leaks
from unwash.tables.meaning.role_doubts import ask_about_a_bottom_code
from unwash.tables.meaning.rows import choose_rows
from unwash.tables.meaning.sampling import ask_about_repeats, ask_about_weights
from unwash.tables.options import DataOptions
from unwash.tables.reading import name_keys
from unwash.tables.table import Table
from unwash.tables.text import fold


@dataclass(frozen=True, eq=False)
class Meaning:
    """What the rows that are kept mean. A part is None if its column was not named, or has a fault.

    Attributes:
        table: With those rows only.
        events: What the measure must know of each row beside its group, unless that is nothing.
        strata: The names of the strata.
    """

    table: Table
    groups: Levels
    weights: Floats | None
    decisions: Decisions | None
    explanations: Decisions | None
    events: Ints | None
    strata: list[str]
    features: list[FeatureColumn]


def interpret(table: Table, options: DataOptions, *, with_features: bool = True) -> Meaning:
    """The meaning of a table with its roles. A detector needs no features."""
    meaning = interpret_roles(table, options, with_features=with_features)
    table = meaning.table
    reading = table.reading
    if with_features:
        decisions = meaning.decisions.values if meaning.decisions else None
        with reading.checking():
            features = choose_features(table, options, meaning.groups, decisions, meaning.weights)
            meaning = with_feature_columns(meaning, features, options)
    else:
        for name in ("features", "drop", "categorical", "aware"):
            if getattr(options, name):
                reading.notices.ignored(name, "on the detector, which sees no features")
    if options.date_order and not any(choice.startswith("date order") for choice in reading.choices):
        reading.notices.ignored("date_order", "here: no column that is read has dates such as 01/02/2024")
    return meaning


def interpret_roles(
    table: Table, options: DataOptions, audited: Collection[str] | None = None, *, with_features: bool = False
) -> Meaning:
    """All but the features. Held-out rows keep the `audited` groups."""
    table, groups, weights = choose_rows(table, options, audited)
    reading = table.reading
    decisions, explanations = answers.decisions_and_explanations(table, options)
    outcomes = answers.outcomes(table, options, decisions)
    measure = MEASURES[options.measure]
    strata = None
    if column := table.role("strata"):
        with reading.checking(column.name):
            strata = present_levels(column)
            product = "strata times groups" + (" times outcomes" if measure.outcomes > 1 else "")
            count = len(strata.labels) * len(groups.labels) * measure.outcomes
            what = f"Too many strata in column {column.name!r} ({product})"
            size_limits.enforce(count, size_limits.STRATIFIED_GROUPS, what, "Merge some, or make bands.")
    events = None
    if not reading.faults:
        events = measure.events(strata.codes if strata else None, outcomes.values if outcomes else None)
    with reading.checking():
        remedy = "Merge some, or give --groups or --min-group-share."
        size_limits.enforce(len(groups.labels), size_limits.GROUPS, "Too many groups", remedy)
    ask_about_repeats(table)
    ask_about_weights(table, answered=name_keys([*options.features, *options.drop]), can_drop=with_features)
    return Meaning(table, groups, weights, decisions, explanations, events, strata.labels if strata else [], [])


def with_feature_columns(meaning: Meaning, features: list[FeatureColumn], options: DataOptions) -> Meaning:
    """The meaning with these features, once the questions about them have been put."""
    for feature in features:
        if feature.rule.type == "number" and not any(label.endswith("-") for label, _ in feature.rule.read_as):
            ask_about_a_bottom_code(feature.column, is_feature=True)
    if meaning.decisions:
        keys = name_keys([*options.features, *(column.name for column in meaning.table.sensitive)])
        named = [feature.column.name for feature in features if fold(feature.column.name) in keys]
        ask_about_leaks(features, meaning.decisions, named)
    return replace(meaning, features=features)

"""Read what each column means. Faults are added to the reading and not raised, so that all of them are found."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from detect.arrays import Floats, Ints
from detect.measures import MEASURES
from detect.messages import Message
from unwash import size_limits
from unwash.options.groups import DataOptions, VendorDataOptions
from unwash.tables.column import Levels
from unwash.tables.columns.decisions import Decisions
from unwash.tables.columns.groups import present_levels
from unwash.tables.columns.rules import FeatureColumn
from unwash.tables.meaning.answers import read_decisions_and_explanations, read_outcomes, read_target_outcomes
from unwash.tables.meaning.features import choose_features
from unwash.tables.meaning.leaks import ask_about_leaks
from unwash.tables.meaning.role_questions import ask_about_bottom_code
from unwash.tables.meaning.rows import choose_rows
from unwash.tables.meaning.sampling import ask_about_repeats, ask_about_weights
from unwash.tables.meaning.views import View, read_views
from unwash.tables.reading import name_keys
from unwash.tables.table import Table
from unwash.text import fold


@dataclass(frozen=True, eq=False)
class Meaning:
    """What the columns mean, on the rows that are kept. A part is None if its column was not named, or has a fault.

    Attributes:
        table: The table, with only those rows.
        weights: Each row's weight, shape (n_rows,).
        decisions, explanations: What models are fitted to, and the predictions that are judged beside theirs. If the
            options' target is the outcome, they are the outcomes and the incumbent's decisions.
        events: Each row's stratum and outcome as one code, shape (n_rows,). None if the measure needs neither.
        strata: The names of the strata.
        views: For `audit`, each reading of the decisions as yes and no. `decisions` is then the first.
    """

    table: Table
    groups: Levels
    weights: Floats | None
    decisions: Decisions | None
    explanations: Decisions | None
    events: Ints | None
    strata: list[str]
    features: list[FeatureColumn]
    views: list[View]


def interpret(table: Table, options: DataOptions, *, with_features: bool = True) -> Meaning:
    """The meaning of a table whose columns have their roles. A detector needs no features."""
    meaning = interpret_roles(table, options, with_features=with_features)
    reading = table.reading
    if with_features:
        decisions = meaning.decisions.values if meaning.decisions else None
        with reading.collecting_faults():
            features = choose_features(meaning.table, options, meaning.groups, decisions, meaning.weights)
            meaning = with_feature_columns(meaning, features, options)
    else:
        for name in ("features", "drop", "categorical", "aware"):
            if getattr(options, name):
                reading.notices.ignored(name, "on the detector, which sees no features")
    if options.date_order and not any(choice.startswith("date order") for choice in reading.choices):
        reading.notices.ignored("date_order", "here: no column that is read has dates such as 01/02/2024")
    return meaning


def interpret_roles(
    table: Table, options: DataOptions, audited_groups: Collection[str] | None = None, *, with_features: bool = False
) -> Meaning:
    """The meaning of every column but the features.

    Args:
        audited_groups: For held-out rows, the names of the audit's groups, which are kept however small they are.
        with_features: Whether features will be chosen afterwards, so that a question may advise dropping a column.
    """
    table, groups, weights = choose_rows(table, options, audited_groups)
    reading = table.reading
    views = []
    if isinstance(options, VendorDataOptions):
        with reading.collecting_faults():
            views = read_views(table, options)
        decisions, explanations = (views[0].decisions if views else None), None
    else:
        decisions, explanations = read_decisions_and_explanations(table, options)
    if options.target == "outcome":
        outcomes = read_target_outcomes(table, options, decisions)
        decisions, explanations = outcomes, decisions
    else:
        outcomes = read_outcomes(table, options, decisions)
    measure = MEASURES[options.measure]
    strata = _read_strata(table, len(groups.labels), measure.outcomes)
    events = None
    if not reading.faults:
        events = measure.events(strata.codes if strata else None, outcomes.values if outcomes else None)
    with reading.collecting_faults():
        remedy = Message("use-fewer-groups", "Merge some, or give {--groups} or {--min-group-share}.")
        size_limits.enforce(len(groups.labels), size_limits.GROUPS, "Too many groups", remedy)
    ask_about_repeats(table)
    ask_about_weights(table, answered=name_keys([*options.features, *options.drop]), can_drop=with_features)
    return Meaning(table, groups, weights, decisions, explanations, events, strata.labels if strata else [], [], views)


def _read_strata(table: Table, n_groups: int, n_outcomes: int) -> Levels | None:
    """Each row's stratum, if a column has that role. Too many strata are a fault."""
    column = table.role("strata")
    if column is None:
        return None
    strata = None
    with table.reading.collecting_faults(column.name):
        strata = present_levels(column)
        what = Message(
            "too-many-strata",
            "Too many strata in column {column!r} ({product})",
            column=column.name,
            product="strata times groups times outcomes" if n_outcomes > 1 else "strata times groups",
        )
        count = len(strata.labels) * n_groups * n_outcomes
        size_limits.enforce(count, size_limits.STRATIFIED_GROUPS, what, "Merge some, or make bands.")
    return strata


def with_feature_columns(meaning: Meaning, features: list[FeatureColumn], options: DataOptions) -> Meaning:
    """Put the questions about these features, and return the meaning with them."""
    for feature in features:
        has_lowest_band = any(label.endswith("-") for label, _ in feature.rule.read_as)
        if feature.rule.type == "number" and not has_lowest_band:
            ask_about_bottom_code(feature.column, is_feature=True)
    if meaning.decisions:
        named_keys = name_keys([*options.features, *(column.name for column in meaning.table.sensitive)])
        named = [feature.name for feature in features if fold(feature.name) in named_keys]
        for decisions in [view.decisions for view in meaning.views] or [meaning.decisions]:
            ask_about_leaks(features, decisions, named, options.target)
    return replace(meaning, features=features)

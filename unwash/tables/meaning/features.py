"""Choose the columns that explainers see."""

import re
from collections.abc import Collection

import numpy as np

from detect.arrays import Floats, Ints
from detect.errors import InputError
from detect.messages import Message
from unwash import size_limits
from unwash.notices import listed
from unwash.options.groups import DataOptions
from unwash.tables.column import Column, Levels
from unwash.tables.columns.features import has_id_name, learn_feature, left_out_notice
from unwash.tables.columns.numbers import number_share, rough_numbers
from unwash.tables.columns.rules import FeatureColumn
from unwash.tables.meaning.leaks import gives_away
from unwash.tables.meaning.sampling import REPEATS_TAG, is_person_id, is_survey_weight, replicate_weights
from unwash.tables.meaning.where import conditions
from unwash.tables.reading import TableRule
from unwash.tables.table import Table
from unwash.text import fold

COPY_TAG = "copies a group"
# The ranges of days written as 20240131, and of seconds since 1970 with their thousandths, millionths and billionths.
_TIME_RANGES = [(19_000_000, 21_000_000), *((1e9 * per_second, 2e9 * per_second) for per_second in (1, 1e3, 1e6, 1e9))]
_AMOUNT = re.compile("amount|amt|income|salar|wage|pay|earn|price|value|balance|loan|debt|limit|cost|revenue|sales|fee")


def choose_features(
    table: Table, options: DataOptions, groups: Levels, decisions: Ints | None, weights: Floats | None
) -> list[FeatureColumn]:
    """Read every column with no other role as a feature, except identifiers, weights and copies of the group.

    A column that the `features` option names is kept all the same. Faults are added to the reading.
    """
    if options.features and options.drop:
        raise InputError(Message("features-and-drop", "Give {--features} or {--drop}, not both."))
    named = {*table.resolve(options.features), *(column.name for column in table.sensitive)}
    categorical_keys = set(map(fold, table.resolve(options.categorical)))
    candidates = _without_weights(table, _candidates(table, options), named)
    hides_groups = bool(table.sensitive) and not options.aware and len(groups.labels) <= size_limits.GROUPS
    # An array's columns have no names to go by, and a table of one column has nothing else to offer.
    keep_all_numbers = not table.named or len(candidates) == 1
    remedy = Message("choose-features", "Choose with {--features}.")
    features = []
    n_encoded = 0
    for column in candidates:
        is_named = column.name in named
        is_categorical = fold(column.name) in categorical_keys
        keep_text = is_named or column.waives_safe_readings or is_categorical
        keep_numbers = keep_text or keep_all_numbers or _is_measurement(column, decisions)
        with table.reading.collecting_faults(column.name):
            feature = learn_feature(
                column, weights, categorical=is_categorical, keep_text=keep_text, keep_numbers=keep_numbers
            )
            if feature is None:
                continue
            if not keep_numbers and _leave_out_identifier(feature, decisions):
                continue
            if hides_groups and gives_away(feature, groups.codes) and _leave_out_group_copy(column, is_named=is_named):
                continue
            features.append(feature)
            n_encoded += len(feature.features)
        size_limits.enforce(n_encoded, size_limits.ENCODED_COLUMNS, "Too many encoded columns", remedy)
    return features


def left_out_group_copies(table: Table, features: Collection[str]) -> list[str]:
    """The columns that are not among these features because they copy the sensitive column."""
    return [name for name, doubts in table.reading.doubts.items() if COPY_TAG in doubts and name not in features]


def _candidates(table: Table, options: DataOptions) -> list[Column]:
    """The columns that the options leave as features."""
    chosen = table.resolve(options.features)
    dropped = table.resolve(options.drop)
    categorical = table.resolve(options.categorical)
    never_features = _keys_with_role(table, "decision", "explanation", "outcome", "sample_weight")
    sensitive = _keys_with_role(table, "sensitive")
    for name in chosen:
        if fold(name) in never_features:
            raise InputError(
                Message(
                    "feature-has-role",
                    "Column {column!r} cannot be a feature: it holds decisions, explanations, outcomes or weights.",
                    column=name,
                )
            )
        if fold(name) in sensitive and not options.aware:
            raise InputError(
                Message(
                    "feature-is-sensitive",
                    "Column {column!r} cannot be a feature: it is sensitive; see {--aware}.",
                    column=name,
                )
            )
    only_filters = set(map(fold, conditions(table))) - set(map(fold, chosen + categorical))
    only_filters -= _keys_with_role(table, "strata")
    excluded = never_features | sensitive | only_filters | set(map(fold, dropped))
    columns = []
    for name in chosen or table.names:
        if fold(name) not in excluded:
            with table.reading.collecting_faults(name):
                columns.append(table.column(name))
    if options.aware:
        columns += _sensitive_as_features(table, columns, [name for name in dropped if fold(name) in sensitive])
    feature_keys = {fold(column.name) for column in columns}
    if unused := [name for name in categorical if fold(name) not in feature_keys]:
        why = Message("not-features", "on {columns}, as it is only for features", columns=listed(unused))
        table.reading.notices.ignored("categorical", why)
    return columns


def _sensitive_as_features(table: Table, features: list[Column], dropped_sensitive: list[str]) -> list[Column]:
    """The sensitive columns that the `aware` option adds to the features: those whose names are still free."""
    notices = table.reading.notices
    taken = {fold(column.name) for column in features}
    if clashes := [column.name for column in table.sensitive if fold(column.name) in taken]:
        why = Message(
            "name-taken", "on {columns}, as a feature with other values has that name", columns=listed(clashes)
        )
        notices.ignored("aware", why)
    if dropped_sensitive:
        why = Message(
            "kept-by-aware", "on {columns}, which {--aware} makes a feature", columns=listed(dropped_sensitive)
        )
        notices.ignored("drop", why)
    return [column for column in table.sensitive if fold(column.name) not in taken]


def _keys_with_role(table: Table, *roles: str) -> set[str]:
    """The keys of the table's columns that have one of these roles.

    A role that was given as values counts if the table has a column with its name and its values.
    """
    keys = set()
    for role in roles:
        for column in table.roles.get(role, ()):
            if table.has(column.name):
                namesake = table.column(column.name)
                if namesake is column or np.array_equal(namesake.levels.codes, column.levels.codes):
                    keys.add(fold(column.name))
    return keys


def _without_weights(table: Table, columns: list[Column], named: Collection[str]) -> list[Column]:
    """These columns without replicate weights, or any survey weight beside the one that is used, unless `named`."""
    reading = table.reading
    replicates = replicate_weights(table)
    is_weighted = table.role("sample_weight") is not None

    def is_weight(column: Column) -> bool:
        if column.name == table.declared_weight:
            return True
        has_weight_name = column.name in replicates or (is_weighted and is_survey_weight(column.name))
        return has_weight_name and not column.is_as_is

    weight_names = [column.name for column in columns if column.name not in named and is_weight(column)]
    if not weight_names:
        return columns
    if reading.before_format_3:
        reading.waived.add(TableRule.NO_FEATURE)
        return columns
    for name in weight_names:
        reading.add_doubt(name, "survey weight")
    reading.notices.add(
        Message(
            "weights-are-no-features",
            "Left out {kind} weights, which are no features: {columns}. {--features} keeps any.",
            kind="replicate" if replicates.issuperset(weight_names) else "survey",
            columns=listed(weight_names, 10),
        )
    )
    return [column for column in columns if column.name not in weight_names]


def _leave_out_identifier(feature: FeatureColumn, decisions: Ints | None) -> bool:
    """Whether a feature is left out, with a notice, for being an identifier that repeats or a serial number."""
    column = feature.column
    if REPEATS_TAG in column.reading.doubts.get(column.name, ()):
        reason = Message("identifier", "it is an identifier.")
    elif _is_serial_number(feature, decisions):
        reason = Message("identifier", "it has another whole number in each row, as an identifier does.")
    else:
        return False
    return column.try_safe_reading(TableRule.NO_FEATURE, "identifier", left_out_notice(column, reason))


def _leave_out_group_copy(column: Column, *, is_named: bool) -> bool:
    """Whether a copy of the sensitive column is left out. It gets a notice either way."""
    reason = Message("group-copy", "it copies the sensitive column, which explainers see only under {--aware}.")
    if not is_named and column.try_safe_reading(TableRule.NO_FEATURE, COPY_TAG, left_out_notice(column, reason)):
        return True
    notice = Message(
        "group-copy-kept",
        "Feature {column!r} copies the sensitive column, so explainers see the group.",
        column=column.name,
    )
    column.notify(COPY_TAG, notice)
    return False


def _is_serial_number(feature: FeatureColumn, decisions: Ints | None) -> bool:
    """Whether a feature holds whole numbers of one length, five digits or more, that all differ.

    An amount or a clock may be like that too. So unless they have an identifier's name, they must have six digits, be
    no plausible times, and tell nothing of the decisions. Little is then lost without them.
    """
    if feature.values is None or feature.rule.type != "number" or feature.rule.unit:
        return False
    head = feature.values[:5000]
    if len(head) < 50 or _AMOUNT.search(fold(feature.name)) or not ((head % 1 == 0) & (head >= 1e4)).all():
        return False
    if len(np.unique(head)) < len(head) or np.ptp(np.floor(np.log10(head))):
        return False
    if has_id_name(feature.name) or fold(feature.name) in ("serialno", "seqn"):
        return True
    if head[0] < 1e5 or any(first < head.min() and head.max() < last for first, last in _TIME_RANGES):
        return False
    return decisions is not None and not _is_correlated(feature.values, decisions)


def _is_measurement(column: Column, decisions: Ints | None) -> bool:
    """Whether numbers under a name such as `price_index` or `overdue_num` tell of the decisions, as no key would."""
    has_such_name = re.search(r"(?i)[a-z][ _.]?(index|num|number)$", column.name) and not is_person_id(column.name)
    if not has_such_name or decisions is None or number_share(column) < 1:
        return False
    values = np.nan_to_num(rough_numbers(column))
    if (np.diff(values) > 0).all() or not _is_correlated(values, decisions):
        return False
    if column.reading.before_format_3 and has_id_name(column.name) and len(np.unique(values)) >= len(values) / 2:
        column.reading.waived.add(TableRule.MEASURES)
    return not column.reading.before_format_3


def _is_correlated(values: Floats, decisions: Ints) -> bool:
    """Whether the correlation of values and decisions in the first rows is over three standard errors."""
    values = values[:5000]
    decisions = decisions[:5000]
    with np.errstate(all="ignore"):
        return bool(abs(np.corrcoef(values, decisions)[0, 1]) * len(values) ** 0.5 >= 3)

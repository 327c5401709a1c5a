"""Choose the columns that explainers see."""

import re
from collections.abc import Collection

import numpy as np

from detect.arrays import Floats, Ints
from detect.errors import InputError
from unwash import size_limits
from unwash.notices import listed
from unwash.tables.column import Column, Levels
from unwash.tables.columns.features import KEEP, NoFeature, has_id_name, learn_feature
from unwash.tables.columns.numbers import number_share, rough_numbers
from unwash.tables.columns.rules import FeatureColumn
from unwash.tables.meaning.giveaways import gives_away
from unwash.tables.meaning.sampling import REPEATS, is_a_persons_id, is_a_survey_weight, replicate_weights
from unwash.tables.meaning.where import conditions
from unwash.tables.options import DataOptions
from unwash.tables.reading import TableRule
from unwash.tables.table import Table
from unwash.tables.text import fold

SERIAL = "it has another whole number in each row, as an identifier does."
# Days written as 20240131, and seconds since 1970 with their thousandths, millionths and billionths.
_TIMES = [(19_000_000, 21_000_000), *((1e9 * per_second, 2e9 * per_second) for per_second in (1, 1e3, 1e6, 1e9))]
_AMOUNT = re.compile("amount|amt|income|salar|wage|pay|earn|price|value|balance|loan|debt|limit|cost|revenue|sales|fee")


def choose_features(
    table: Table, options: DataOptions, groups: Levels, decisions: Ints | None, weights: Floats | None
) -> list[FeatureColumn]:
    """Every column with no other role, but for those that name the rows, weight them or copy their group.

    A column that `--features` names is kept all the same. Faults are left with the reading.
    """
    if options.features and options.drop:
        raise InputError("Give --features or --drop, not both.")
    named = {*table.resolve(options.features), *(column.name for column in table.sensitive)}
    categorical = set(map(fold, table.resolve(options.categorical)))
    candidates = _without_weights(table, _candidates(table, options), named)
    hides_groups = not options.aware and len(groups.labels) <= size_limits.GROUPS
    features = []
    width = 0
    for column in candidates:
        is_named = column.name in named
        insisted = is_named or column.waives_safe_readings or fold(column.name) in categorical
        # An array's columns have no names to go by, and a table of one column has nothing else to offer.
        trusted = insisted or not table.named or len(candidates) == 1 or _is_a_measure(column, decisions)
        with table.reading.checking(column.name):
            try:
                feature = learn_feature(
                    column, weights, categorical=fold(column.name) in categorical, insisted=insisted, trusted=trusted
                )
            except NoFeature as reason:
                briefly, why = reason.args
                if why:
                    column.tell(briefly, f"Left out column {column.name!r}: {why}")
                continue
            repeats = REPEATS in table.reading.doubts.get(column.name, ())
            if not trusted and repeats and _leave_out(column, "identifier", "it is an identifier."):
                continue
            if not trusted and _is_serial(feature, decisions) and _leave_out(column, "identifier", SERIAL):
                continue
            if hides_groups and gives_away(feature, groups.codes) and _leaves_out_a_copy(column, is_named=is_named):
                continue
            features.append(feature)
            width += len(feature.features)
        size_limits.enforce(width, size_limits.ENCODED_COLUMNS, "Too many encoded columns", "Choose with --features.")
    return features


def _leave_out(column: Column, briefly: str, why: str) -> bool:
    return column.settle(TableRule.NO_FEATURE, briefly, f"Left out column {column.name!r}: {why} {KEEP}")


def _leaves_out_a_copy(column: Column, *, is_named: bool) -> bool:
    why = "it copies the sensitive column, which explainers see only under --aware."
    if not is_named and _leave_out(column, "copies a group", why):
        return True
    column.tell("copies a group", f"Feature {column.name!r} copies the sensitive column, so explainers see the group.")
    return False


def _without_weights(table: Table, columns: list[Column], named: Collection[str]) -> list[Column]:
    """Without replicate weights, and without any other survey weight beside the one that is used."""
    reading = table.reading
    replicates = replicate_weights(table)
    is_weighted = table.role("sample_weight") is not None

    def is_a_weight(column: Column) -> bool:
        if column.name == table.weight:
            return True
        is_named_so = column.name in replicates or (is_weighted and is_a_survey_weight(column.name))
        return is_named_so and not column.is_as_is

    weights = [column.name for column in columns if column.name not in named and is_a_weight(column)]
    if weights and reading.earlier:
        reading.waived.add(TableRule.NO_FEATURE)
    if not weights or reading.earlier:
        return columns
    for name in weights:
        reading.mark(name, "survey weight")
    what = "replicate weights" if replicates.issuperset(weights) else "survey weights"
    reading.notices.add(f"Left out {what}, which are no features: {listed(weights, 10)}. --features keeps any.")
    return [column for column in columns if column.name not in weights]


def _is_serial(feature: FeatureColumn, decisions: Ints | None) -> bool:
    """Whole numbers of one length, five digits or more, that all differ.

    An amount or a clock may be like that too. So unless they have an identifier's name, they must have six digits, be
    no plausible times, and tell nothing of the decisions. Little is then lost without them.
    """
    if feature.values is None or feature.rule.type != "number" or feature.rule.unit:
        return False
    name = feature.column.name
    head = feature.values[:5000]
    if len(head) < 50 or _AMOUNT.search(fold(name)) or not ((head % 1 == 0) & (head >= 1e4)).all():
        return False
    if len(np.unique(head)) < len(head) or np.ptp(np.floor(np.log10(head))):
        return False
    if has_id_name(name) or fold(name) in ("serialno", "seqn"):
        return True
    if head[0] < 1e5 or any(first < head.min() and head.max() < last for first, last in _TIMES):
        return False
    return decisions is not None and not _is_related(feature.values, decisions)


def _is_a_measure(column: Column, decisions: Ints | None) -> bool:
    """Whether numbers under a name such as `price_index` or `overdue_num` tell of the decisions, as no key would."""
    is_named_so = re.search(r"(?i)[a-z][ _.]?(index|num|number)$", column.name) and not is_a_persons_id(column.name)
    if not is_named_so or decisions is None or number_share(column) < 1:
        return False
    values = np.nan_to_num(rough_numbers(column))
    if (np.diff(values) > 0).all() or not _is_related(values, decisions):
        return False
    if column.reading.earlier and has_id_name(column.name) and len(np.unique(values)) >= len(values) / 2:
        column.reading.waived.add(TableRule.MEASURES)
    return not column.reading.earlier


def _is_related(values: Floats, decisions: Ints) -> bool:
    """Whether their correlation in the first rows is over three standard errors."""
    values = values[:5000]
    decisions = decisions[:5000]
    with np.errstate(all="ignore"):
        return bool(abs(np.corrcoef(values, decisions)[0, 1]) * len(values) ** 0.5 >= 3)


def _candidates(table: Table, options: DataOptions) -> list[Column]:
    """The columns that the flags leave as features."""
    notices = table.reading.notices
    chosen, dropped, categorical = map(table.resolve, (options.features, options.drop, options.categorical))
    never = _keys_with_a_role(table, "decision", "explanation", "outcome", "sample_weight")
    sensitive = _keys_with_a_role(table, "sensitive")
    for name in chosen:
        if fold(name) in never:
            why = "holds decisions, explanations, outcomes or weights"
            raise InputError(f"Column {name!r} cannot be a feature: it {why}.")
        if fold(name) in sensitive and not options.aware:
            raise InputError(f"Column {name!r} cannot be a feature: it is sensitive; see --aware.")
    filters = {*map(fold, conditions(table))} - {*map(fold, chosen + categorical)} - _keys_with_a_role(table, "strata")
    barred = never | sensitive | filters | set(map(fold, dropped))
    columns = []
    for name in chosen or table.names:
        if fold(name) not in barred:
            with table.reading.checking(name):
                columns.append(table.column(name))
    if options.aware:
        taken = {fold(column.name) for column in columns}
        if clashes := [column.name for column in table.sensitive if fold(column.name) in taken]:
            notices.ignored("aware", f"on {listed(clashes)}, as a feature with other values has that name")
        if kept := [name for name in dropped if fold(name) in sensitive]:
            notices.ignored("drop", f"on {listed(kept)}, which --aware makes a feature")
        columns += [column for column in table.sensitive if fold(column.name) not in taken]
    if idle := [name for name in categorical if fold(name) not in {fold(column.name) for column in columns}]:
        notices.ignored("categorical", f"on {listed(idle)}, as it is only for features")
    return columns


def _keys_with_a_role(table: Table, *roles: str) -> set[str]:
    """Of the table's columns. One that was given as values may be one of the table's, under its name."""
    keys = set()
    for column in (column for role in roles for column in table.roles.get(role, ())):
        if table.has(column.name):
            own = table.column(column.name)
            if own is column or np.array_equal(own.levels.codes, column.levels.codes):
                keys.add(fold(column.name))
    return keys

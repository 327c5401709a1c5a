"""Decide which columns are features, and learn the rules that encode them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from detect.arrays import Floats, Ints
from detect.errors import InputError
from rashomon import Feature
from unwash import size_limits
from unwash.notices import Notices
from unwash.tables.columns.dates import ORDERS, AmbiguousDates, date_share, read_dates
from unwash.tables.columns.decisions import FALSE, TRUE
from unwash.tables.columns.numbers import has_several_words, non_numbers, number_share, read_numbers
from unwash.tables.columns.schema import ColumnRule, Schema, typical_size
from unwash.tables.options import DataOptions
from unwash.tables.table import Column, Table
from unwash.tables.text import NO_NUMBER, fold, natural_order, value_key

RARE_ROWS, RARE_SHARE = 5, 0.005  # a category is rare below both
MOST_CATEGORIES = 100  # the rest are pooled
_ID_WORD = re.compile(
    r"(?!.*(?:aid|bid|valid|quid|grid|mid)$).*id|ids|.*nummer|key|index|idx|ssn|phone|no|nr|num|number|ref|reference|serial|row|#"
)


@dataclass(frozen=True, eq=False)
class Learnt:
    """One column's rule and features. `values` are its numbers, unless it holds categories."""

    column: Column
    rule: ColumnRule
    features: list[Feature]
    values: Floats | None


class _LeftOut(Exception):
    """The column is no feature, for the reason given."""


def learn_features(
    columns: Sequence[Column],
    insisted: Collection[str],
    table: Table,
    options: DataOptions,
    notices: Notices,
) -> list[Learnt]:
    """The usable columns. Those that are `insisted` on are kept even if they look like identifiers."""
    categorical = set(map(fold, table.resolve(options.categorical)))
    learnt, width = [], 0
    for column in columns:
        # An array's columns have no names to go by, and a table of one column has nothing else to offer.
        trusted = column.name in insisted or not table.named or len(columns) == 1
        try:
            if fold(column.name) in categorical:
                learnt.append(_categories(column, table, options, notices, trusted=True))
            else:
                learnt.append(_learn(column, table, options, notices, trusted=trusted, named=column.name in insisted))
        except _LeftOut as reason:
            notices.add(f"Left out column {column.name!r}: {reason}")
            continue
        width += len(learnt[-1].features)
        size_limits.enforce(
            width, size_limits.ENCODED_COLUMNS, "Too many encoded columns", "Choose some with --features."
        )
    if not width:
        raise InputError(
            "There are no features: no usable column that varies is left beside the decision and the sensitive one."
        )
    return learnt


def encode_learnt(learnt: Sequence[Learnt], notices: Notices) -> tuple[Schema, Floats]:
    """Encoded columns go by name, so that their order in the file cannot change a result."""
    ordered = sorted(learnt, key=lambda one: natural_order(one.column.name))
    schema = Schema(tuple(one.rule for one in learnt), tuple(part for one in ordered for part in one.features))
    matrix = schema.empty_matrix(len(ordered[0].column.rows))
    for one in ordered:
        schema.fill(matrix, one.rule, one.column, one.values, notices)
    return schema, matrix


def _learn(
    column: Column, table: Table, options: DataOptions, notices: Notices, *, trusted: bool, named: bool
) -> Learnt:
    missing = set(map(value_key, options.missing))
    if date_share(column) > 0.5:
        choice = f"date order in {column.name}"
        settled = next((order for order in ORDERS if order == (table.settled or {}).get(choice)), None)
        try:
            dates = read_dates(column, options.date_order or settled, missing=missing)
        except AmbiguousDates as error:
            if named:
                raise
            raise _LeftOut(str(error)) from None
        if dates.order:
            table.record(choice, dates.order, guessed=options.date_order is None)
        rule = ColumnRule(column=column.name, type="date", date_order=dates.order, missing=tuple(options.missing))
        return _quantity(column, rule, dates.values)
    if column.values.dtype.kind == "b" or (column.values.dtype == object and _holds_booleans(column)):
        return _categories(column, table, options, notices, trusted=True)  # as the same column in a file would be
    share = number_share(column, missing)
    if column.typed_numbers is None and len(column.distinct[1]) <= 12 and has_several_words(column):
        return _categories(column, table, options, notices, trusted=named)
    if share < 0.5 and not (share > 0 and _mostly_distinct_numbers(column, missing)):
        return _categories(column, table, options, notices, trusted=named)
    if share < 1 and _is_a_scale(column, missing):
        notices.add(f"Column {column.name!r} mixes a few numbers and words, and is read as categories.")
        return _categories(column, table, options, notices, trusted=named)
    if share < 1 and _has_id_name(column.name) and not named:
        return _categories(column, table, options, notices, trusted=False)
    numeric = read_numbers(column, table, notices, missing)
    if not trusted and _is_identifier(column.name, numeric.values):
        raise _LeftOut("it looks like an identifier. Name it in --features to keep it.")
    rule = ColumnRule(
        column=column.name,
        type="number",
        decimal=numeric.mark,
        unit=numeric.unit,
        typical=typical_size(numeric.values),
        missing=tuple(options.missing),
    )
    return _quantity(column, rule, numeric.values)


def _holds_booleans(column: Column) -> bool:
    return 0 < len(column.distinct[1]) <= 2 and all(isinstance(value, bool) for value in column.distinct[1])


def _quantity(column: Column, rule: ColumnRule, values: Floats) -> Learnt:
    absent = np.isnan(values)
    if absent.all():
        raise _LeftOut("it has no values.")
    if 0 < np.nanmax(values) - np.nanmin(values) < 1e-100:
        raise InputError(f"The numbers in column {column.name!r} are too small to compute with. Scale them up.")
    varies = absent.any() or values.min() < values.max()
    features = [Feature(column.name), *[Feature(column.name, (None,))] * bool(absent.any())]
    return Learnt(column, rule, features if varies else [], values)


def _mostly_distinct_numbers(column: Column, missing: Collection[str]) -> bool:
    """Many different numbers beside one or two words are a number column, however often those words stand."""
    labels = column.spellings.labels
    return len(labels) > 20 and len(non_numbers(column, missing)) <= 2


def _is_a_scale(column: Column, missing: Collection[str]) -> bool:
    """A few values such as 0, 1, 2 and 3+, where the words are too common to be slips."""
    spelt = column.spellings
    if len(spelt.labels) > 12:
        return False
    return bool(spelt.counts[non_numbers(column, missing)].min() >= max(3, 0.02 * len(spelt.codes)))


def _has_id_name(name: str) -> bool:
    words = re.findall(r"[a-z]+|#", fold(re.sub(r"([a-z])([A-Z])", r"\1 \2", name)))
    return bool(words) and (bool(_ID_WORD.fullmatch(words[-1])) or words[0] == "id")


def _is_identifier(name: str, values: Floats) -> bool:
    """Whole numbers that mostly differ under a name such as `id`, or that count the rows."""
    if len(values) < 10 or not (np.nan_to_num(values[:1000]) % 1 == 0).all():
        return False
    counts_rows = len(values) >= 50 and np.ptp(values) == len(values) - 1
    if not (counts_rows or _has_id_name(name)):
        return False
    return len(np.unique(values)) >= len(values) * (0.5 if _has_id_name(name) else 1)


def _categories(column: Column, table: Table, options: DataOptions, notices: Notices, *, trusted: bool) -> Learnt:
    present = int((column.spellings.codes >= 0).sum())
    if not trusted and len(column.distinct[1]) > max(0.9 * present, 20_000):
        raise _LeftOut(_DIFFERENT)
    levels = column.levels
    if not trusted and len(levels.labels) >= 10 and (levels.counts == 1).sum() > present / 2:
        raise _LeftOut(_DIFFERENT)
    declared = set(map(value_key, options.missing))
    labels = [None if value_key(label) in declared else label for label in levels.labels]
    # By first appearance, so that how a category is spelt cannot change a result.
    counts: dict[str | None, float] = {}
    # A row counts as its weight, as its copies would, but never as less than one.
    weights = None if table.weights is None else np.maximum(table.weights, 1)
    sizes = np.bincount(levels.codes + 1, weights)
    for code in pd.unique(levels.codes):
        label = None if code < 0 else labels[code]
        counts[label] = counts.get(label, 0) + float(sizes[code + 1])
    order = _baseline_first(counts)
    common = sorted(order[1:], key=lambda label: -counts[label])[:MOST_CATEGORIES]
    kept = {label for label in common if counts[label] >= min(RARE_ROWS, RARE_SHARE * sizes.sum())}
    rare = tuple(label for label in order[1:] if label not in kept)
    features = [Feature(column.name, (label,)) for label in order[1:] if label in kept or len(rare) < 3]
    if len(rare) >= 3:
        features.append(Feature(column.name, rare))
        notices.add(f"Pooled {len(rare):,} rare categories of column {column.name!r} into one feature.")
    rule = ColumnRule(column=column.name, type="category", categories=tuple(order), missing=tuple(options.missing))
    return Learnt(column, rule, features, None)


_DIFFERENT = "most of its values differ, as identifiers and free text do. Name it in --features to keep it."


def _baseline_first(counts: dict[str | None, float]) -> list[str | None]:
    """The commonest category is the baseline, except that yes and no are encoded as 1 and 0 would be."""
    keys = {label: "" if label is None else value_key(label) for label in counts}
    ranks = {
        label: 0 if key in FALSE else 1 if key in TRUE else 2 if key in NO_NUMBER else 3 for label, key in keys.items()
    }
    if sorted(ranks.values()) in ([0, 1], [0, 1, 2]):
        return sorted(counts, key=lambda label: ranks[label])
    baseline = max(counts, key=lambda label: counts[label])
    return [baseline, *(label for label in counts if label != baseline)]


def gives_away(learnt: Learnt, target: Ints) -> bool:
    """Whether this column alone all but determines the target, by its categories or by one threshold."""
    sample = slice(None, None, max(1, len(target) // 3000))
    target = target[sample]
    raw = learnt.column.levels.codes if learnt.values is None else np.nan_to_num(learnt.values[sample], nan=-np.inf)
    distinct, codes = np.unique(raw[sample] if learnt.values is None else raw, return_inverse=True)
    width = int(target.max()) + 1
    table = np.bincount(codes * width + target, minlength=len(distinct) * width).reshape(-1, width)
    right = table.max(1).sum() if len(distinct) * 10 <= len(target) else 0
    if learnt.values is not None:
        below = table.cumsum(0)
        right = max(right, (below.max(1) + (below[-1] - below).max(1)).max())
    return bool(len(target) - right <= 0.03 * (len(target) - table.sum(0).max()))

"""Decide which columns are features, and learn the rules that encode them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from detect.arrays import Floats, write_columns
from detect.errors import InputError
from rashomon import Feature
from unwash import size_limits
from unwash.tables.columns.bands import band_ends, read_with_bands
from unwash.tables.columns.dates import AmbiguousDates, holds_dates, read_dates
from unwash.tables.columns.decisions import FALSE, TRUE
from unwash.tables.columns.numbers import has_several_words, number_share
from unwash.tables.columns.schema import ColumnRule, Schema
from unwash.tables.table import Column
from unwash.tables.text import NO_NUMBER, fold, natural_order, value_key

RARE_ROWS, RARE_SHARE = 5, 0.005  # a category is rare below both
MOST_CATEGORIES = 100  # the rest are pooled
_KEEP = "Name it in --features to keep it."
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
    """The column is no feature: why in a few words, and why in full."""


def learn_features(
    columns: Sequence[Column],
    insisted: Collection[str],
    categorical: Collection[str],
    weights: Floats | None,
    *,
    named: bool,
) -> list[Learnt]:
    """The usable columns. Those that are `insisted` on are kept even if they look like identifiers."""
    learnt, width = [], 0
    for column in columns:
        asked = column.name in insisted or fold(column.name) in categorical
        with column.reading.checking(column.name):
            try:
                # An array's columns have no names to go by, and a table of one column has nothing else to offer.
                trusted = asked or not named or len(columns) == 1
                declared = fold(column.name) in categorical or fold(column.name) in column.reading.categorical
                one = None if declared else _quantity(column, asked=asked, trusted=trusted)
                learnt.append(one or _categories(column, weights, asked=asked))
                width += len(learnt[-1].features)
            except _LeftOut as reason:
                column.doubt(reason.args[0], f"Left out column {column.name!r}: {reason.args[1]}")
        size_limits.enforce(width, size_limits.ENCODED_COLUMNS, "Too many encoded columns", "Choose with --features.")
    return learnt


def encode_learnt(learnt: Sequence[Learnt]) -> tuple[Schema, Floats]:
    """Encoded columns go by name, so that their order in the file cannot change a result."""
    if not any(one.features for one in learnt):
        raise InputError("There are no features: no usable column that varies is left beside those with a role.")
    ordered = sorted(learnt, key=lambda one: natural_order(one.column.name))
    schema = Schema(tuple(one.rule for one in learnt), tuple(part for one in ordered for part in one.features))
    matrix = schema.empty_matrix(len(ordered[0].column.rows))
    if (given := _given_matrix(ordered, matrix)) is not None:
        return schema, given
    write_columns(matrix, (part for one in ordered for part in schema.parts(one.rule, one.column, one.values)))
    return schema, matrix


def _given_matrix(ordered: Sequence[Learnt], like: Floats) -> Floats | None:
    """The caller's own array, read-only, if it is the encoded matrix already. A copy would take as much memory."""
    columns = [one.values for one in ordered if one.values is not None and len(one.features) == 1]
    whole = columns[0].base if len(columns) == len(ordered) else None
    if not (isinstance(whole, np.ndarray) and (whole.shape, whole.strides) == (like.shape, like.strides)):
        return None
    if [column.ctypes.data for column in columns] != [column.ctypes.data for column in whole.T]:
        return None
    if whole.dtype != like.dtype or any(column.strides != like.strides[:1] for column in columns):
        return None
    (view := np.asarray(whole).view()).setflags(write=False)
    return view


def _quantity(column: Column, *, asked: bool, trusted: bool) -> Learnt | None:
    """None for a column of categories."""
    own: dict[str, Any]
    if holds_dates(column):
        try:
            values, order, first_year = read_dates(column)
        except AmbiguousDates as error:
            raise error if asked else _LeftOut("order of dates", str(error)) from None
        own = {"type": "date", "date_order": order, "first_year": first_year}
    elif _holds_numbers(column, asked=asked):
        numeric, read_as = read_with_bands(column)
        if not trusted and _is_identifier(column.name, numeric.values):
            raise _LeftOut("identifier", f"it looks like an identifier. {_KEEP}")
        values, own = numeric.values, {"decimal": numeric.mark, "unit": numeric.unit, "read_as": [*read_as.items()]}
        own |= {"type": "number", "typical": column.extent.typical}
    else:
        return None
    rule = ColumnRule(column=column.name, missing=tuple(column.reading.missing), **own)
    _, low, high, absent, _ = column.extent
    if absent == len(values):
        raise _LeftOut("empty", "it has no values.")
    if 0 < high - low < 1e-100:
        raise InputError(f"The numbers in column {column.name!r} are too small to compute with. Scale them up.")
    features = [Feature(column.name), *[Feature(column.name, (None,))] * bool(absent)]
    return Learnt(column, rule, features if absent or low < high else [], values)


def _holds_numbers(column: Column, *, asked: bool) -> bool:
    if column.is_typed:
        return column.values.dtype.kind != "b"  # True and False are categories, as they would be in a file
    spelt, few = column.spellings, len(column.distinct[1]) <= 12
    if few and (has_several_words(column) or {*map(type, column.distinct[1])} == {bool}):
        return False
    if (share := number_share(column) * (not column.codes)) in (0, 1):
        return share == 1
    odd = [at for at, one in enumerate(column.numerals) if one is None]
    # Many different numbers beside one or two words are a number column, however often those words stand.
    mostly_words = share < 0.5 and not (len(spelt.labels) > 20 and len(odd) <= 2)
    # In a short scale such as 0, 1, 2 and 3+, the words are too common to be slips.
    scale = few and spelt.counts[odd].min() >= max(3, 0.02 * len(spelt.codes))
    if any(band_ends(spelt.labels[at]) for at in odd[:100]) if mostly_words else scale:
        notice = f"Column {column.name!r} mixes numbers with words or bands, and is read as categories."
        column.doubt("bands or words", notice)
    return not (mostly_words or scale or (has_id_name(column.name) and not asked))


def has_id_name(name: str) -> bool:
    words = re.findall(r"[a-z]+|#", fold(re.sub(r"([a-z])([A-Z])", r"\1 \2", name)))
    return bool(words) and (bool(_ID_WORD.fullmatch(words[-1])) or words[0] == "id")


def _is_identifier(name: str, values: Floats) -> bool:
    """Whole numbers that mostly differ under a name such as `id`, or that count the rows."""
    if len(values) < 10 or not (np.nan_to_num(values[:1000]) % 1 == 0).all():
        return False
    counts_rows = len(values) >= 50 and np.ptp(values) == len(values) - 1
    if not (counts_rows or has_id_name(name)):
        return False
    return len(np.unique(values)) >= len(values) * (0.5 if has_id_name(name) else 1)


def _categories(column: Column, weights: Floats | None, *, asked: bool) -> Learnt:
    present = int((column.spellings.codes >= 0).sum())
    different = _LeftOut(
        "identifier or free text", f"most of its values differ, as identifiers and free text do. {_KEEP}"
    )
    if not asked and len(column.distinct[1]) > max(0.9 * present, 20_000):
        raise different
    levels = column.levels
    if not asked and len(levels.labels) >= 10 and (levels.counts == 1).sum() > present / 2:
        raise different
    labels = [None if key in column.declared else label for label, key in zip(levels.labels, levels.keys, strict=True)]
    # By first appearance, so that how a category is spelt cannot change a result.
    counts: dict[str | None, float] = {}
    # A row counts as its weight, as its copies would, but never as less than one.
    sizes = np.bincount(levels.codes + 1, None if weights is None else np.maximum(weights, 1))
    for code in pd.unique(levels.codes) if sizes[0] else range(len(labels)):
        label = None if code < 0 else labels[code]
        counts[label] = counts.get(label, 0) + float(sizes[code + 1])
    order = _baseline_first(counts)
    common = sorted(order[1:], key=lambda label: -counts[label])[:MOST_CATEGORIES]
    kept = {label for label in common if counts[label] >= min(RARE_ROWS, RARE_SHARE * sizes.sum())}
    rare = tuple(label for label in order[1:] if label not in kept)
    features = [Feature(column.name, (label,)) for label in order[1:] if label in kept or len(rare) < 3]
    if len(rare) >= 3:
        features.append(Feature(column.name, rare))
        column.doubt("rare values", f"Pooled {len(rare):,} rare categories of column {column.name!r} into one feature.")
    rule = ColumnRule(column=column.name, type="category", categories=tuple(order), missing=(*column.reading.missing,))
    return Learnt(column, rule, features, None)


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

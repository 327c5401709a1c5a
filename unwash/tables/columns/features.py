"""Learn the rule by which one column becomes features."""

import re

import numpy as np
import pandas as pd

from detect.arrays import Floats
from detect.errors import InputError
from rashomon import Feature
from unwash.notices import counted, listed, quoted
from unwash.tables.column import Column
from unwash.tables.columns.bands import band_ends, read_with_bands
from unwash.tables.columns.codes import codes_in_a_feature, rough_span, spellings_of
from unwash.tables.columns.dates import AmbiguousDates, holds_dates, read_dates
from unwash.tables.columns.decisions import FALSE, TRUE
from unwash.tables.columns.numbers import has_several_words, number_share
from unwash.tables.columns.rules import ColumnRule, FeatureColumn
from unwash.tables.reading import TableRule
from unwash.tables.text import NO_NUMBER, flag, fold, spell, value_key

RARE_ROWS, RARE_SHARE = 5, 0.005  # a category is rare below both
MOST_CATEGORIES = 100  # the rest are pooled
KEEP = "Name it in --features to keep it."
_ID_WORD = re.compile(
    r"(?!.*(?:aid|bid|valid|quid|grid|mid)$).*id|ids|.*nummer|key|index|idx|ssn|phone|no|nr|num|number|ref|reference"
    r"|serial|row|#"
)


class NoFeature(Exception):
    """The column is left out. Its arguments say why in a few words, and why in full, unless a question does."""


def learn_feature(
    column: Column, weights: Floats | None, *, categorical: bool, insisted: bool, trusted: bool
) -> FeatureColumn:
    """Raises NoFeature for a column that only names the rows, or is empty.

    Args:
        categorical: Whether the user says that it holds categories.
        insisted: Whether it is kept even if it looks like an identifier or free text.
        trusted: Whether its numbers are kept even if they look like identifiers.
    """
    if categorical or _is_declared_categorical(column):
        return _categories(column, weights, asked=insisted)
    if holds_dates(column):
        try:
            return _dates(column)
        except AmbiguousDates as error:
            if column.waives_safe_readings:
                return _categories(column, weights, asked=True)
            question = f"{error} To leave the column out, give {flag('drop', column.name)}."
            column.ask("order of dates", question, "To read it as categories")
            raise NoFeature("order of dates", None) from None
    if _holds_numbers(column, asked=insisted):
        return _numbers(column, trusted=trusted)
    return _categories(column, weights, asked=insisted)


def _is_declared_categorical(column: Column) -> bool:
    """A declaration is passed over where it would lose what the column tells."""
    if not column.categorical or _has_shared_labels(column):
        return False
    is_quantity = number_share(column) > 0.5 or holds_dates(column)
    # Older versions of R made a factor of any column with one word in it.
    if is_quantity and column.codes is None and len(column.distinct[1]) > MOST_CATEGORIES:
        return False
    if is_quantity:
        column.reading.followed.add(TableRule.DECLARED_CATEGORIES)
    return True


def _has_shared_labels(column: Column) -> bool:
    """Whether several codes have one label, as when ten deciles are called weak, fair and strong."""
    return column.codes is not None and column.categorical and len(column.stored.distinct[1]) > len(column.distinct[1])


def _dates(column: Column) -> FeatureColumn:
    values, order, first_year = read_dates(column, in_utc=column.reading.earlier)
    codes = codes_in_a_feature(column, values)
    missing = column.missing
    if _settle_codes(column, values, codes):
        values = column.noted("date", np.where(np.isin(values, codes), np.nan, values))
        missing += tuple(dict.fromkeys(str(np.datetime64(int(day), "D")) for day in codes))
    rule = ColumnRule(column=column.name, type="date", missing=missing, date_order=order, first_year=first_year)
    return _quantity(column, rule, values)


def _numbers(column: Column, *, trusted: bool) -> FeatureColumn:
    numeric, read_as = read_with_bands(column)
    values = numeric.values
    if not trusted and _is_identifier(column.name, values):
        raise NoFeature("identifier", f"it looks like an identifier. {KEEP}")
    codes = codes_in_a_feature(column, values)
    missing = column.missing
    if _settle_codes(column, values, codes):
        values = column.noted("number", np.where(np.isin(values, codes), np.nan, values))
        missing += tuple(map(spell, codes))
    labelled = [f"{spell(code)} ({quoted(label)})" for code, label in column.labels.items() if code in values]
    if labelled and column.is_typed:
        notice = f"Column {column.name!r} has labels on only some values: {', '.join(labelled[:6])}."
        column.tell("labels", f"{notice} They are read as numbers.")
    rule = ColumnRule(
        column=column.name,
        type="number",
        missing=missing,
        decimal=numeric.mark,
        unit=numeric.unit,
        read_as=tuple(read_as.items()),
        typical=column.extent.typical,
    )
    return _quantity(column, rule, values)


def _settle_codes(column: Column, values: Floats, codes: list[float]) -> bool:
    """Whether to read these as missing. If one was a number after all, its indicator tells just as much."""
    if not codes:
        return False
    spelt = listed(spellings_of(column.stored if column.extent.type == "number" else column, values, codes))
    rows = counted(int(np.isin(values, codes).sum()), "row")
    notice = (
        f"Read {spelt} in column {column.name!r} ({rows}) as missing: that looks like a code, and lies apart from the "
        f"other values. If it is none, give {flag('as-is', column.name)}."
    )
    return column.settle(TableRule.CODES, "codes", notice)


def _quantity(column: Column, rule: ColumnRule, values: Floats) -> FeatureColumn:
    """A number is one feature, and gets an indicator if it is ever missing."""
    _, low, high, absent, _ = column.extent
    if absent == len(values):
        raise NoFeature("empty", "it has no values.")
    if 0 < high - low < 1e-100:
        raise InputError(f"The numbers in column {column.name!r} are too small to compute with. Scale them up.")
    if not column.reading.earlier:
        rule = rule.model_copy(update={"span": rough_span(column)})
    features = []
    if absent or low < high:
        features.append(Feature(column.name))
    if absent:
        features.append(Feature(column.name, (None,)))
    return FeatureColumn(column, rule, features, values)


def _holds_numbers(column: Column, *, asked: bool) -> bool:
    if column.is_typed:
        return column.values.dtype.kind != "b"  # True and False are categories, as they would be in a file
    if column.codes is not None:
        return True
    spelt, few = column.spellings, len(column.distinct[1]) <= 12
    if few and (has_several_words(column) or {*map(type, column.distinct[1])} == {bool}):
        return False
    if (share := number_share(column)) in (0, 1):
        return share == 1
    odd = [at for at, one in enumerate(column.numerals) if one is None]
    # Many different numbers beside one or two words are a number column, however often those words stand.
    mostly_words = share < 0.5 and not (len(spelt.labels) > 20 and len(odd) <= 2)
    # In a short scale such as 0, 1, 2 and 3+, the words are too common to be slips.
    scale = few and spelt.counts[odd].min() >= max(3, 0.02 * len(spelt.codes))
    if any(band_ends(spelt.labels[at]) for at in odd[:100]) if mostly_words else scale:
        notice = f"Column {column.name!r} mixes numbers with words or bands, and is read as categories."
        column.tell("bands or words", notice)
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


def _categories(column: Column, weights: Floats | None, *, asked: bool) -> FeatureColumn:
    present = int(column.spellings.counts.sum())
    different = NoFeature(
        "identifier or free text", f"most of its values differ, as identifiers and free text do. {KEEP}"
    )
    if not asked and len(column.distinct[1]) > max(0.9 * present, 20_000):
        raise different
    levels = column.levels
    if not asked and len(levels.labels) >= 10 and (levels.counts == 1).sum() > present / 2:
        raise different
    labels = levels.labels
    # By first appearance, so that how a category is spelt cannot change a result.
    counts: dict[str | None, float] = {}
    # A row counts as its weight, as its copies would, but never as less than one.
    if weights is None:
        sizes = np.append(len(levels.codes) - levels.counts.sum(), levels.counts)
    else:
        sizes = np.bincount(levels.codes + 1, np.maximum(weights, 1))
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
        column.tell("rare values", f"Pooled {len(rare):,} rare categories of column {column.name!r} into one feature.")
    rule = ColumnRule(column=column.name, type="category", categories=tuple(order), missing=column.missing)
    return FeatureColumn(column, rule, features, None)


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

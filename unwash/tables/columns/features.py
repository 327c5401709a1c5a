"""Learn the rule by which one column becomes features."""

import re

import numpy as np
import pandas as pd

from detect.arrays import Floats
from detect.errors import InputError
from detect.messages import Message
from rashomon import Feature
from unwash.notices import counted, listed, quoted
from unwash.tables.column import Column, Levels
from unwash.tables.columns.bands import band_ends, read_with_bands
from unwash.tables.columns.codes import codes_in_feature, rough_span, spellings_of
from unwash.tables.columns.dates import AmbiguousDates, holds_dates, read_dates
from unwash.tables.columns.decisions import FALSE, TRUE
from unwash.tables.columns.numbers import has_several_units, number_share
from unwash.tables.columns.rules import ColumnRule, FeatureColumn
from unwash.tables.reading import TableRule
from unwash.text import NO_NUMBER, fold, spell, value_key

# A category is rare if it is below both of these.
RARE_ROWS = 5
RARE_SHARE = 0.005
MAX_CATEGORIES = 100  # beside the baseline. The rest are pooled.
_ID_WORD = re.compile(
    r"(?!.*(?:aid|bid|valid|quid|grid|mid)$).*id|ids|.*nummer|key|index|idx|ssn|phone|no|nr|num|number|ref|reference"
    r"|serial|row|#"
)


def left_out_notice(column: Column, reason: Message) -> Message:
    """The notice that a column is no feature unless the user names it. It has the code of its `reason`."""
    return Message(
        reason.code,
        "Left out column {column!r}: {reason} Name it in {--features} to keep it.",
        column=column.name,
        reason=reason,
    )


def learn_feature(
    column: Column, weights: Floats | None, *, categorical: bool, keep_text: bool, keep_numbers: bool
) -> FeatureColumn | None:
    """Read a column as a feature. None if it is left out, in which case a notice or a question says why.

    Args:
        weights: The rows' weights, which count towards the sizes of categories.
        categorical: Whether the user says that it holds categories.
        keep_text: Whether to keep it even if its text looks like identifiers or free text.
        keep_numbers: Whether to keep it even if its numbers look like identifiers.
    """
    if categorical or _is_declared_categorical(column):
        return _learn_categories(column, weights, keep_text=keep_text)
    if holds_dates(column):
        try:
            return _learn_dates(column)
        except AmbiguousDates as error:
            if column.waives_safe_readings:
                return _learn_categories(column, weights, keep_text=True)
            question = Message(
                error.code,
                "{problem} To leave the column out, give {drop}.",
                problem=error.message,
                drop=column.as_value_of("drop"),
            )
            column.ask("order of dates", question, "To read it as categories")
            return None
    if _holds_numbers(column, keep_text=keep_text):
        return _learn_numbers(column, keep_numbers=keep_numbers)
    return _learn_categories(column, weights, keep_text=keep_text)


def _is_declared_categorical(column: Column) -> bool:
    """Whether to follow a file's declaration of categories. It is passed over where that would lose information."""
    if not column.categorical:
        return False
    # Several codes may share a label, as when ten deciles are called weak, fair and strong.
    if column.codes is not None and column.stored.n_distinct > column.n_distinct:
        return False
    is_quantity = number_share(column) > 0.5 or holds_dates(column)
    # Older versions of R made a factor of any column with one word in it.
    if is_quantity and column.codes is None and column.n_distinct > MAX_CATEGORIES:
        return False
    if is_quantity:
        column.reading.followed.add(TableRule.DECLARED_CATEGORIES)
    return True


def _holds_numbers(column: Column, *, keep_text: bool) -> bool:
    """Whether to read a column as numbers, and not as categories."""
    if column.is_typed:
        return column.values.dtype.kind != "b"  # True and False are categories, as they would be in a file
    if column.codes is not None:
        return True
    has_few_values = column.n_distinct <= 12
    if has_few_values and (has_several_units(column) or set(map(type, column.distinct.values)) == {bool}):
        return False
    share = number_share(column)
    if share in (0, 1):
        return share == 1
    spellings = column.spellings
    word_codes = [code for code, numeral in enumerate(column.numerals) if numeral is None]
    # Many different numbers beside one or two words are a column of numbers, however often those words stand.
    is_mostly_words = share < 0.5 and not (len(spellings.labels) > 20 and len(word_codes) <= 2)
    # In a short scale such as 0, 1, 2 and 3+, the words are too common to be typing errors.
    is_short_scale = has_few_values and spellings.counts[word_codes].min() >= max(3, 0.02 * len(spellings.codes))
    needs_notice = is_short_scale
    if is_mostly_words:
        needs_notice = any(band_ends(spellings.labels[code]) for code in word_codes[:100])
    if needs_notice:
        notice = Message(
            "mixed-as-categories",
            "Column {column!r} mixes numbers with words or bands, and is read as categories.",
            column=column.name,
        )
        column.notify("bands or words", notice)
    return not (is_mostly_words or is_short_scale or (has_id_name(column.name) and not keep_text))


def has_id_name(name: str) -> bool:
    """Whether a column's name begins with `id`, or ends with a word such as `id`, `key` or `number`."""
    words = re.findall(r"[a-z]+|#", fold(re.sub(r"([a-z])([A-Z])", r"\1 \2", name)))
    return bool(words) and (bool(_ID_WORD.fullmatch(words[-1])) or words[0] == "id")


def _is_identifier(name: str, values: Floats) -> bool:
    """Whether these are whole numbers that mostly differ under a name such as `id`, or that count the rows."""
    if len(values) < 10 or not (np.nan_to_num(values[:1000]) % 1 == 0).all():
        return False
    if has_id_name(name):
        return len(np.unique(values)) >= len(values) / 2
    return len(values) >= 50 and np.ptp(values) == len(values) - 1 and len(np.unique(values)) == len(values)


def _learn_dates(column: Column) -> FeatureColumn | None:
    values, order, first_year = read_dates(column, in_utc=column.reading.before_format_3)
    codes = codes_in_feature(column, values)
    missing = column.missing
    if _should_blank_missing_codes(column, values, codes):
        values = np.where(np.isin(values, codes), np.nan, values)
        column.record_extent("date", values)
        missing += tuple(dict.fromkeys(str(np.datetime64(int(day), "D")) for day in codes))
    rule = ColumnRule(column=column.name, type="date", missing=missing, date_order=order, first_year=first_year)
    return _numeric_feature(column, rule, values)


def _learn_numbers(column: Column, *, keep_numbers: bool) -> FeatureColumn | None:
    numeric, read_as = read_with_bands(column)
    values = numeric.values
    if not keep_numbers and _is_identifier(column.name, values):
        column.notify("identifier", left_out_notice(column, Message("identifier", "it looks like an identifier.")))
        return None
    codes = codes_in_feature(column, values)
    missing = column.missing
    if _should_blank_missing_codes(column, values, codes):
        values = np.where(np.isin(values, codes), np.nan, values)
        column.record_extent("number", values)
        missing += tuple(map(spell, codes))
    labelled = [f"{spell(code)} ({quoted(label)})" for code, label in column.labels.items() if code in values]
    if labelled and column.is_typed:
        notice = Message(
            "partly-labelled",
            "Column {column!r} has labels on only some values: {values}. They are read as numbers.",
            column=column.name,
            values=", ".join(labelled[:6]),
        )
        column.notify("labels", notice)
    rule = ColumnRule(
        column=column.name,
        type="number",
        missing=missing,
        decimal=numeric.decimal_mark,
        unit=numeric.unit,
        read_as=tuple(read_as.items()),
        typical=column.extent.typical,
    )
    return _numeric_feature(column, rule, values)


def _should_blank_missing_codes(column: Column, values: Floats, codes: list[float]) -> bool:
    """Whether to read these suspected missing-value codes, such as -999, as missing. If so, the user gets a notice.

    Little is lost if one was a number after all, since the feature's missing-value indicator marks its rows.
    """
    if not codes:
        return False
    as_written = column.stored if column.extent.type == "number" else column
    notice = Message(
        "code-as-missing",
        "Read {codes} in column {column!r} ({rows}) as missing: that looks like a code, and lies apart from the other "
        "values. If it is none, give {as_is}.",
        codes=listed(spellings_of(as_written, values, codes)),
        column=column.name,
        rows=counted(int(np.isin(values, codes).sum()), "row"),
        as_is=column.as_value_of("as_is"),
    )
    return column.try_safe_reading(TableRule.CODES, "codes", notice)


def _numeric_feature(column: Column, rule: ColumnRule, values: Floats) -> FeatureColumn | None:
    """Numbers or dates as one feature, with an indicator if any is missing. None if all are missing."""
    extent = column.extent
    if extent.missing == len(values):
        notice = Message("empty-column", "Left out column {column!r}: it has no values.", column=column.name)
        column.notify("empty", notice)
        return None
    if 0 < extent.high - extent.low < 1e-100:
        raise InputError(
            Message(
                "numbers-too-small",
                "The numbers in column {column!r} are too small to compute with. Scale them up.",
                column=column.name,
            )
        )
    if not column.reading.before_format_3:
        rule = rule.model_copy(update={"span": rough_span(column)})
    features = []
    if extent.missing or extent.low < extent.high:
        features.append(Feature(column.name))
    if extent.missing:
        features.append(Feature(column.name, (None,)))
    return FeatureColumn(column, rule, features, values)


def _learn_categories(column: Column, weights: Floats | None, *, keep_text: bool) -> FeatureColumn | None:
    """One indicator for each category but the baseline. Three or more rare categories share one."""
    if not keep_text and _is_mostly_unique(column):
        reason = Message("free-text", "most of its values differ, as identifiers and free text do.")
        column.notify("identifier or free text", left_out_notice(column, reason))
        return None
    sizes, total_size = _category_sizes(column.levels, weights)
    baseline, *others = _baseline_first(sizes)
    commonest = sorted(others, key=lambda label: -sizes[label])[:MAX_CATEGORIES]
    common = {label for label in commonest if sizes[label] >= min(RARE_ROWS, RARE_SHARE * total_size)}
    rare = tuple(label for label in others if label not in common)
    if len(rare) < 3:
        features = [Feature(column.name, (label,)) for label in others]
    else:
        features = [Feature(column.name, (label,)) for label in others if label in common]
        features.append(Feature(column.name, rare))
        notice = Message(
            "pooled-categories",
            "Pooled {count:,} rare categories of column {column!r} into one feature.",
            count=len(rare),
            column=column.name,
        )
        column.notify("rare values", notice)
    rule = ColumnRule(column=column.name, type="category", categories=(baseline, *others), missing=column.missing)
    return FeatureColumn(column, rule, features, None)


def _is_mostly_unique(column: Column) -> bool:
    """Whether most of a column's values stand in one row only, as identifiers and free text do."""
    n_present = int(column.spellings.counts.sum())
    if column.n_distinct > max(0.9 * n_present, 20_000):  # this spares merging so many spellings into levels
        return True
    levels = column.levels
    return len(levels.labels) >= 10 and (levels.counts == 1).sum() > n_present / 2


def _category_sizes(levels: Levels, weights: Floats | None) -> tuple[dict[str | None, float], float]:
    """The size of each category in rows, with None for the blank one, and the sum of the sizes.

    A row counts as its weight, as its copies would, but never as less than one. The categories are in order of first
    appearance, so that how one is spelt cannot change a result.
    """
    if weights is None:
        blank_first = np.append(len(levels.codes) - levels.counts.sum(), levels.counts)
    else:
        blank_first = np.bincount(levels.codes + 1, np.maximum(weights, 1))
    codes = pd.unique(levels.codes) if blank_first[0] else range(len(levels.labels))
    sizes: dict[str | None, float] = {}
    for code in codes:
        label = None if code < 0 else levels.labels[code]
        sizes[label] = sizes.get(label, 0) + float(blank_first[code + 1])
    return sizes, blank_first.sum()


def _baseline_first(sizes: dict[str | None, float]) -> list[str | None]:
    """The categories with the baseline first. That is the commonest, except that no and yes are encoded as 0 and 1."""
    ranks = {label: _boolean_rank(label) for label in sizes}
    if sorted(ranks.values()) in ([0, 1], [0, 1, 2]):
        return sorted(sizes, key=lambda label: ranks[label])
    baseline = max(sizes, key=lambda label: sizes[label])
    return [baseline, *(label for label in sizes if label != baseline)]


def _boolean_rank(label: str | None) -> int:
    """0 for a spelling of no, 1 for yes, 2 for missing, and 3 for any other category."""
    key = "" if label is None else value_key(label)
    if key in FALSE:
        return 0
    if key in TRUE:
        return 1
    return 2 if key in NO_NUMBER else 3

"""Ask about signs that the rows are not one person each: survey weights, and identifiers that repeat."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from detect.messages import Message, OptionName
from unwash.tables.column import Column
from unwash.tables.columns.numbers import number_share, rough_numbers
from unwash.tables.table import Table
from unwash.text import fold

# The names that the large censuses and surveys give their weights. Others, such as a birth weight, are features.
_WEIGHT_KIND = (
    r"(samp(l(e|ing))?|survey|svy|pers?(on)?|household|hh|final|fnl|design|case|row|instance|freq(uency)?|pop(ulation)?"
    r"|analysis|analytic|base|raked?|post(strat(ified)?)?|common|national|expansion|asec|marsup|llcp|earn)"
)
_WEIGHT = re.compile(
    rf"({_WEIGHT_KIND}+|[pfawd]|an|pw|psp)?(weights?|wght|wgt|wt){_WEIGHT_KIND}*\d*"
    r"|p?wgtp\d*|perwt\d\df|asecwth|pwsswgt"
    r"|wt(finl|ss(all|ps|nr|nrps)?|fa[ac]?|(mec|int|saf)(\d+yr|prp))"
)
_BODY_WEIGHT = re.compile(r"(weights?|wt)\d*")  # these may be a person's body weight
_REPLICATE = re.compile(r".*(rep(licate)?|brr|jk|jack(knife)?|boot(strap)?|bs)(weights?|wght|wgt|wt|w)p?|wtrep|brr|jk")
MIN_REPLICATES = 4
_PERSON = (
    "person|people|applicant|application|app|customer|cust|client|subject|respondent|case|loan|patient|employee|emp"
    "|candidate|student|user|borrower|member|individual|participant|defendant|account|record|row|unique"
)
_ID_SUFFIX = "id|identifier|no|nr|nbr|num|number|key|ref"
_PERSON_ID = re.compile(rf"({_PERSON})({_ID_SUFFIX})|id({_PERSON})|(p|u|uu)?id|pidp|seqn|ssn|mrn")
REPEATS_TAG = "repeats"


def _compact(name: str) -> str:
    """A column's name in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]", "", fold(name))


def _stem(name: str) -> str:
    """A column's compact name without its final digits."""
    return _compact(name).rstrip("0123456789")


def is_person_id(name: str) -> bool:
    """Whether a column is named like a person's identifier, such as `applicant_id`."""
    return bool(_PERSON_ID.fullmatch(_compact(name)))


def is_survey_weight(name: str) -> bool:
    """Whether a column of this name can only be a survey weight. A plain `weight` may be a body weight."""
    return bool(_WEIGHT.fullmatch(_compact(name))) and not _BODY_WEIGHT.fullmatch(_compact(name))


def replicate_weights(table: Table) -> set[str]:
    """The names of columns such as `PWGTP1` to `PWGTP80`, which serve to estimate a survey's variance."""
    stems = {name: _stem(name) for name in table.names if name[-1:].isdigit()}
    counts = Counter(stems.values())
    weight = table.role("sample_weight")
    weight_stem = _stem(weight.name) if weight else None

    def is_replicate(stem: str) -> bool:
        if stem == weight_stem or _REPLICATE.fullmatch(stem):
            return counts[stem] > 1
        return counts[stem] >= MIN_REPLICATES and is_survey_weight(stem)

    return {name for name, stem in stems.items() if is_replicate(stem)}


def ask_about_weights(table: Table, answered: Collection[str], *, can_drop: bool) -> None:
    """Ask about each column that is named like a survey weight, unless the table has a weight already.

    Args:
        answered: The keys of the columns that the user has kept or dropped by name.
        can_drop: Whether the `drop` option is an answer, as it is where features are chosen.
    """
    if table.role("sample_weight") is not None:
        return
    has_heights = any(re.search(r"height|\bbmi\b", fold(name)) for name in table.names)
    replicates = replicate_weights(table)
    for column in table.columns:
        is_accounted_for = table.has_role(column) or column.name in replicates or fold(column.name) in answered
        if is_accounted_for or not column.is_plain or not _WEIGHT.fullmatch(_compact(column.name)):
            continue
        may_be_body_weight = has_heights and bool(_BODY_WEIGHT.fullmatch(_compact(column.name)))
        if not _has_weight_values(column, may_be_body_weight=may_be_body_weight):
            continue
        question = Message(
            "possible-weight",
            "Column {column!r} is named like a survey weight. If it is one, give {option}: the gap is otherwise the "
            "sample's, and not the population's.",
            column=column.name,
            option=column.as_value_of("sample_weight"),
        )
        if can_drop:
            question = Message(
                question.code,
                "{question} To count every row once, give {drop}.",
                question=question,
                drop=column.as_value_of("drop"),
            )
        column.ask("a weight?", question, "If it is none" if can_drop else "To count every row once")


def _has_weight_values(column: Column, *, may_be_body_weight: bool) -> bool:
    """Whether a column's values could be survey weights: numbers that vary, and are never negative."""
    if number_share(column) < 1:
        return False
    values = rough_numbers(column)
    values = values[~np.isnan(values)]
    if not len(values) or (may_be_body_weight and 20 < np.median(values) < 300):  # kilograms or pounds
        return False
    return 0 <= values.min() < values.max()


def ask_about_repeats(table: Table) -> None:
    """Ask about a person's identifier that stands in several rows, as where several models' decisions are stacked."""
    for column in table.columns:
        if not (is_person_id(column.name) and column.is_plain):
            continue
        counts = np.bincount(column.distinct.codes + 1)[1:]
        n_rows = int(counts.sum())
        # A few values are categories, and a few repeats may be chance.
        if len(counts) < 30 or n_rows - len(counts) < n_rows / 20:
            continue
        if counts.min() == counts.max():
            finding = Message(
                "even-repeats",
                "Each value of column {column!r} stands in {rows} rows",
                column=column.name,
                rows=int(counts[0]),
            )
        else:
            finding = Message(
                "uneven-repeats",
                "Column {column!r} has {values:,} different values in {rows:,} rows",
                column=column.name,
                values=len(counts),
                rows=n_rows,
            )
        question = Message(
            "repeated-people",
            "{finding}, so people may be counted several times. To choose among the rows, give {where}.",
            finding=finding,
            where=_suggest_where(table, column, counts.max()),
        )
        column.ask(REPEATS_TAG, question, "If every row is to count")


def _suggest_where(table: Table, identifier: Column, max_repeats: int) -> OptionName:
    """A `where` option that leaves each identifier once, if a column with a few values gives one, or a placeholder."""
    for column in table.columns:
        if not table.has_role(column) and column.is_plain and 1 < column.n_distinct <= max_repeats:
            pairs = identifier.distinct.codes * (max_repeats + 1) + column.distinct.codes
            if len(np.unique(pairs)) == len(pairs):
                return OptionName("where", column.entry(column.spellings.labels[:1]))
    return OptionName("where", "COL=VALUES")

"""Signs that the rows are not one person each: survey weights, and identifiers that repeat."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from unwash.tables.column import Column
from unwash.tables.columns.numbers import number_share, rough_numbers
from unwash.tables.table import Table
from unwash.tables.text import flag, fold

# As the large censuses and surveys name them. Other weights, such as a birth weight, are features.
_KIND = (
    r"(samp(l(e|ing))?|survey|svy|pers?(on)?|household|hh|final|fnl|design|case|row|instance|freq(uency)?|pop(ulation)?"
    r"|analysis|analytic|base|raked?|post(strat(ified)?)?|common|national|expansion|asec|marsup|llcp|earn)"
)
_WEIGHT = re.compile(
    rf"({_KIND}+|[pfawd]|an|pw|psp)?(weights?|wght|wgt|wt){_KIND}*\d*|p?wgtp\d*|perwt\d\df|asecwth|pwsswgt"
    r"|wt(finl|ss(all|ps|nr|nrps)?|fa[ac]?|(mec|int|saf)(\d+yr|prp))"
)
_BODY_WEIGHT = re.compile(r"(weights?|wt)\d*")  # these may be a person's own
_REPLICATE = re.compile(r".*(rep(licate)?|brr|jk|jack(knife)?|boot(strap)?|bs)(weights?|wght|wgt|wt|w)p?|wtrep|brr|jk")
FEWEST_REPLICATES = 4
_PERSON = (
    "person|people|applicant|application|app|customer|cust|client|subject|respondent|case|loan|patient|employee|emp"
    "|candidate|student|user|borrower|member|individual|participant|defendant|account|record|row|unique"
)
_NUMBER = "id|identifier|no|nr|nbr|num|number|key|ref"
_PERSONS_ID = re.compile(rf"({_PERSON})({_NUMBER})|id({_PERSON})|(p|u|uu)?id|pidp|seqn|ssn|mrn")
REPEATS = "repeats"


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))


def is_a_persons_id(name: str) -> bool:
    return bool(_PERSONS_ID.fullmatch(_key(name)))


def replicate_weights(table: Table) -> set[str]:
    """The names of columns such as `PWGTP1` to `PWGTP80`, which serve to estimate a survey's variance."""
    stems = {name: _key(name).rstrip("0123456789") for name in table.names if name[-1:].isdigit()}
    sizes = Counter(stems.values())
    weight = table.role("sample_weight")
    own_stem = weight and _key(weight.name).rstrip("0123456789")

    def is_replicate(stem: str) -> bool:
        if stem == own_stem or _REPLICATE.fullmatch(stem):
            return sizes[stem] > 1
        return sizes[stem] >= FEWEST_REPLICATES and is_a_survey_weight(stem)

    return {name for name, stem in stems.items() if is_replicate(stem)}


def is_a_survey_weight(name: str) -> bool:
    """Whether a column of this name can be nothing else."""
    return bool(_WEIGHT.fullmatch(_key(name))) and not _BODY_WEIGHT.fullmatch(_key(name))


def ask_about_weights(table: Table, answered: Collection[str], *, can_drop: bool) -> None:
    """Ask about each column that is named like a weight, but for those whose keys are `answered`."""
    if table.role("sample_weight") is not None:
        return
    has_heights = any(re.search(r"height|\bbmi\b", fold(name)) for name in table.names)
    replicates = replicate_weights(table)
    for column in table.columns:
        is_accounted_for = table.has_a_role(column) or column.name in replicates or fold(column.name) in answered
        if is_accounted_for or not column.is_plain:
            continue
        may_be_their_own = has_heights and bool(_BODY_WEIGHT.fullmatch(_key(column.name)))
        if _WEIGHT.fullmatch(_key(column.name)) and _could_be_weights(column, may_be_their_own=may_be_their_own):
            question = (
                f"Column {column.name!r} is named like a survey weight. If it is one, give "
                f"{flag('sample-weight', column.name)}: the gap is otherwise the sample's, and not the population's."
            )
            if can_drop:
                question += f" To count every row once, give {flag('drop', column.name)}."
            column.ask("a weight?", question, "If it is none" if can_drop else "To count every row once")


def _could_be_weights(column: Column, *, may_be_their_own: bool) -> bool:
    if number_share(column) < 1:
        return False
    values = rough_numbers(column)
    values = values[~np.isnan(values)]
    if not len(values) or (may_be_their_own and 20 < np.median(values) < 300):  # kilograms or pounds
        return False
    return 0 <= values.min() < values.max()


def ask_about_repeats(table: Table) -> None:
    """A person's identifier that stands in several rows, as where several models' decisions are stacked."""
    for column in table.columns:
        if not (is_a_persons_id(column.name) and column.is_plain):
            continue
        counts = np.bincount(column.distinct[0] + 1)[1:]
        rows = int(counts.sum())
        # A few repeats may be chance, and a few values are categories.
        if len(counts) >= 30 and rows - len(counts) >= rows / 20:
            finding = f"Column {column.name!r} has {len(counts):,} different values in {rows:,} rows"
            if counts.min() == counts.max():
                finding = f"Each value of column {column.name!r} stands in {counts[0]} rows"
            question = f"{finding}, so people may be counted several times. To choose among the rows, give"
            column.ask(REPEATS, f"{question} {_suggested_where(table, column)}.", "If every row is to count")


def _suggested_where(table: Table, identifier: Column) -> str:
    """The `--where` flag that leaves each identifier once, if some column with a few values gives one."""
    people = identifier.distinct[0]
    most_repeats = np.bincount(people + 1)[1:].max()
    for column in table.columns:
        if not table.has_a_role(column) and column.is_plain and 1 < len(column.distinct[1]) <= most_repeats:
            pairs = people * (most_repeats + 1) + column.distinct[0]
            if len(np.unique(pairs)) == len(pairs):
                return flag("where", f"{column.name}={column.spellings.labels[0]}")
    return "--where COL=VALUES"

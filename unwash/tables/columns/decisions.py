"""Read a column of decisions as 0 and 1."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from detect.arrays import Bools, Ints
from detect.errors import InputError
from unwash.notices import Notices, counted, listed
from unwash.tables.columns.numbers import number_share, read_numbers
from unwash.tables.table import Column, Table
from unwash.tables.text import NO_NUMBER, find, split_list, value_key

TRUE = frozenset({"1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "ja", "oui", "s\u00ed"})
FALSE = frozenset({"0", "false", "f", "no", "n", "falsch", "faux", "falso", "nein", "non"})
_YES = "approve approved accept accepted grant granted admit admitted allow allowed hire hired pass passed"
_NO = "deny denied reject rejected decline declined refuse refused disapproved fail failed"
POSITIVE = TRUE | {*_YES.split(), "positive", "pos", "eligible", "selected"}
NEGATIVE = FALSE | {*_NO.split(), "-1", "negative", "neg", "ineligible"} | {f"not {word}" for word in POSITIVE}


@dataclass(frozen=True, eq=False)
class Decisions:
    """0 or 1 for each row, and what was taken as 1, as the user spelt it. `cutoff` is set if they were scores."""

    values: Ints
    positive: list[str]
    cutoff: float | None = None


def missing_decisions(column: Column, named: Sequence[str], missing: Collection[str]) -> Bools:
    levels = column.levels
    # "None" can be one of several named outcomes, but not half of a usual pair.
    absent = (NO_NUMBER - ({"none", "nil"} if named else set()) | set(missing)) - set(map(value_key, named))
    return levels.spread([value_key(label) in absent for label in levels.labels], True).astype(bool)


def read_decisions(
    column: Column, named: Sequence[str], cutoff: float | None, table: Table, notices: Notices
) -> Decisions:
    """The black box's decisions."""
    if named and cutoff is not None:
        raise InputError("Give --positive or --cutoff, not both. For an explanation, there is --explanation-cutoff.")
    if len(column.levels.labels) == 1:
        raise InputError(f"Column {column.name!r} is constant: every decision is {column.levels.labels[0]!r}.")
    decisions = _read(column, named, cutoff, "--", table, notices)
    if decisions.values.min() == decisions.values.max():
        raise InputError(
            f"Column {column.name!r} is constant when {listed(decisions.positive)} is positive: "
            f"every decision is {'positive' if decisions.values[0] else 'negative'}."
        )
    return decisions


def read_explanations(
    column: Column,
    named: Sequence[str],
    cutoff: float | None,
    like: tuple[Column, Decisions],
    table: Table,
    notices: Notices,
) -> Decisions:
    """An explainer's predictions. Written in the decisions' own words, they are read as those are."""
    if named and cutoff is not None:
        notices.ignored("explanation_positive", "beside --explanation-cutoff")
    inherited = None if named or cutoff is not None else _read_like(column, *like, notices)
    explanations = inherited or _read(column, named, cutoff, "--explanation-", table, notices)
    if explanations.values.min() == explanations.values.max():
        answer = "positive" if explanations.values[0] else "negative"
        notices.add(
            f"Column {column.name!r} is read as {answer} in every row. A constant passes, but explains nothing."
        )
    return explanations


def read_outcomes(column: Column, named: Sequence[str], table: Table, notices: Notices) -> Decisions:
    """The true outcomes."""
    return _read(column, named, None, "--outcome-", table, notices)


def _read_like(column: Column, decision_column: Column, decisions: Decisions, notices: Notices) -> Decisions | None:
    """The column as the decisions are read, if it is in their words."""
    keys, known = (set(map(value_key, each.levels.labels)) for each in (column, decision_column))
    positive = set(map(value_key, decisions.positive))
    same_words = positive <= known and (
        keys <= known or (keys & positive and not (_is_usual(keys) or _is_usual(known)))
    )
    # Beside decisions of 0, 1 and 2, of which 2 is positive, an explainer's 1 could mean either.
    doubtful = len(known) > 2 and _is_usual(keys) and keys & POSITIVE and not keys & positive
    if same_words and not doubtful:
        return _named(column, positive, notices, otherwise=decisions.positive)
    if same_words or positive & NEGATIVE:
        raise InputError(
            f"{listed(decisions.positive)} is the positive decision, but column {column.name!r} is in other "
            f"words ({listed(column.levels.labels)}). Say which is positive with --explanation-positive."
        )
    return None


def _by_cutoff(column: Column, cutoff: float, flag: str, table: Table, notices: Notices) -> Decisions:
    scores = read_numbers(column, table, notices).values
    # In single precision, 0.7 is stored as a little less.
    exact = float(np.float32(cutoff)) if str(column.values.dtype).lower() == "float32" else cutoff
    if scores.min() < scores.max() and not scores.min() < exact <= scores.max():
        raise InputError(
            f"The cutoff {cutoff:g} is outside column {column.name!r}, which runs from {scores.min():g} to "
            f"{scores.max():g}. Give a {flag}cutoff within that."
        )
    return Decisions((scores >= exact).astype(int), [f">= {cutoff!r}"], cutoff)


def is_usual(column: Column) -> bool:
    """Whether a column is one of the usual pairs, or half of one."""
    return _is_usual(set(map(value_key, column.levels.labels[:3])))


def _is_usual(keys: set[str]) -> bool:
    return keys <= POSITIVE | NEGATIVE and len(keys & POSITIVE) <= 1 and len(keys & NEGATIVE) <= 1


def _read(
    column: Column, named: Sequence[str], cutoff: float | None, flag: str, table: Table, notices: Notices
) -> Decisions:
    levels = column.levels
    if cutoff is not None:
        return _by_cutoff(column, cutoff, flag, table, notices)
    keys = [value_key(label) for label in levels.labels]
    if is_usual(column) and not named:
        return _named(column, POSITIVE, notices)
    if len(keys) > 2 and number_share(column) == 1:
        fractional = [not key.lstrip("-").isdigit() for key in keys]
        if sum(fractional) > 1 or (len(keys) > 5 and not named):
            odd = levels.spread([key not in ("0", "1") for key in keys], False).astype(bool)
            remedy = f"Give the least positive one as {flag}cutoff."
            if flag == "--outcome-":
                remedy = "An outcome is yes or no: give a column of two values."
            raise column.error(odd, f"looks like a score or a probability. {remedy}")
    if named:
        wanted = split_list(named, levels.labels)
        # An explainer may never say yes.
        if flag != "--" and len(keys) == 1 and not (keys[0] in POSITIVE and POSITIVE & set(map(value_key, wanted))):
            return _named(column, set(map(value_key, wanted)), notices, otherwise=wanted)
        what = f"value in column {column.name!r} spelt"
        return _named(column, {keys[find(value, levels.labels, what)] for value in wanted}, notices)
    if len(keys) <= 2:
        raise InputError(
            f"Column {column.name!r} holds {listed(levels.labels)}. Say which is positive: {flag}positive."
        )
    usual = np.argsort(-levels.counts, kind="stable")[:2]
    raise column.error(
        ~np.isin(levels.codes, usual),
        f"is a third value, beside {listed(levels.labels[at] for at in usual)}. "
        f"Mend it, or name every positive value with {flag}positive.",
    )


def _named(column: Column, positive: Collection[str], notices: Notices, otherwise: Sequence[str] = ()) -> Decisions:
    levels = column.levels
    chosen = [value_key(label) in positive for label in levels.labels]
    negative = [
        (label, count) for label, count, yes in zip(levels.labels, levels.counts, chosen, strict=True) if not yes
    ]
    if len(chosen) > 2:
        parts = [f"{label!r} ({counted(count, 'row')})" for label, count in negative[:8]]
        more = f", and {len(negative) - 8} more values" if len(negative) > 8 else ""
        notices.add(f"In column {column.name!r}, read as negative: {', '.join(parts)}{more}.")
    spellings = [label for label in dict.fromkeys(column.spellings.labels) if value_key(label) in positive]
    return Decisions(np.array(chosen, dtype=int)[levels.codes], spellings or list(otherwise))

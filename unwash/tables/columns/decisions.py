"""Read a column of decisions as 0 and 1."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Bools, Ints
from detect.errors import InputError
from unwash.notices import listed, with_counts
from unwash.tables.column import Column
from unwash.tables.columns.favourable import APPROVALS, REFUSALS, is_favourable
from unwash.tables.columns.numbers import number_share, read_numbers
from unwash.tables.text import NO_NUMBER, NOTHING, find, split_list, value_key

TRUE = frozenset({"1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "ja", "oui", "s\u00ed"})
FALSE = frozenset({"0", "false", "f", "no", "n", "falsch", "faux", "falso", "nein", "non"})
POSITIVE = TRUE | APPROVALS | {"positive", "pos"}
NEGATIVE = FALSE | REFUSALS | {"disapproved", "fail", "failed", "-1", "negative", "neg", "ineligible"}
NEGATIVE |= {f"not {word}" for word in POSITIVE}
MOST_SPELLINGS = 1000  # a column with more holds scores, and they are not worth comparing
SIDES = (["above"], ["below"])  # beside a cutoff, these say which scores are positive


@dataclass(frozen=True, eq=False)
class Decisions:
    """0 or 1 for each row, and what was taken as 1, as the user spelt it. `cutoff` is set if they were scores.

    The black box's are `favourable` if 1 is known to be the decision that people want.
    """

    values: Ints
    positive: list[str]
    cutoff: float | None = None
    favourable: bool = False


def missing_decisions(column: Column, named: Sequence[str]) -> Bools:
    """The rows that have no decision, where these values are `named` as positive."""
    if column.is_typed:
        return np.isnan(column.floats)
    absent = NO_NUMBER - set(map(value_key, named))
    # "None" can be a declared category or one of several named outcomes, but not half of a usual pair.
    if column.categorical or (named and named not in SIDES):
        absent -= NOTHING
    return column.levels.where((key in absent for key in column.levels.keys), blank=True)


def read_decisions(column: Column, named: Sequence[str], cutoff: float | None) -> Decisions:
    """The black box's decisions."""
    if named and named not in SIDES and cutoff is not None:
        raise InputError("Beside --cutoff, --positive is `above` or `below`. An explanation has --explanation-cutoff.")
    if len(column.distinct[1]) <= MOST_SPELLINGS and len(column.levels.labels) == 1:
        raise InputError(f"Column {column.name!r} is constant: every decision is {column.levels.labels[0]!r}.")
    decisions = read_answers(column, named, cutoff, "--")
    if decisions.values.min() == decisions.values.max():
        raise InputError(
            f"Column {column.name!r} is constant when {listed(decisions.positive)} is positive: "
            f"every decision is {'positive' if decisions.values[0] else 'negative'}."
        )
    # As in scikit-learn, 1 is favourable in a bare array.
    bare = not column.named and is_usual(column) and {*column.levels.keys} <= {"0", "1", "-1", "false", "true"}
    return replace(decisions, favourable=bare or is_favourable(column.name, decisions.positive, named))


def read_explanations(
    column: Column, named: Sequence[str], cutoff: float | None, like: tuple[Column, Decisions] | None
) -> Decisions:
    """An explainer's predictions. Written in the decisions' own words, they are read as those are."""
    if named and named not in SIDES and cutoff is not None:
        column.reading.notices.ignored("explanation_positive", "beside --explanation-cutoff")
    inherited = None if named or cutoff is not None or like is None else _read_like(column, *like)
    explanations = inherited or read_answers(column, named, cutoff, "--explanation-")
    if explanations.values.min() == explanations.values.max():
        answer = "positive" if explanations.values[0] else "negative"
        notice = f"Column {column.name!r} is read as {answer} in every row. A constant passes, but explains nothing."
        column.tell("constant", notice)
    return explanations


def _read_like(column: Column, decision_column: Column, decisions: Decisions) -> Decisions | None:
    """The column as the decisions are read, if it is in their words."""
    keys, known = set(column.levels.keys), set(decision_column.levels.keys)
    positive = set(map(value_key, decisions.positive))
    same_words = positive <= known and (
        keys <= known or (keys & positive and not (_is_usual(keys) or _is_usual(known)))
    )
    # Beside decisions of 0, 1 and 2, of which 2 is positive, an explainer's 1 could mean either.
    doubtful = len(known) > 2 and _is_usual(keys) and keys & POSITIVE and not keys & positive
    if same_words and not doubtful:
        return _named(column, positive, otherwise=decisions.positive)
    if same_words or positive & NEGATIVE:
        raise InputError(
            f"{listed(decisions.positive)} is the positive decision, but column {column.name!r} is in other "
            f"words ({listed(column.levels.labels)}). Say which is positive with --explanation-positive."
        )
    return None


def _by_cutoff(column: Column, cutoff: float, flag: str, *, below: bool) -> Decisions:
    scores = read_numbers(column).values
    binary = column.is_binary_single or (column.is_single and column.reading.earlier)
    exact = float(np.float32(cutoff)) if binary else cutoff  # in single precision, 0.7 is a little less
    if scores.min() < scores.max() and not scores.min() < exact <= scores.max():
        raise InputError(
            f"The cutoff {cutoff:g} is outside column {column.name!r}, which runs from {scores.min():g} to "
            f"{scores.max():g}. Give a {flag}cutoff within that."
        )
    return Decisions(((scores >= exact) != below).astype(int), [f"{'<' if below else '>='} {cutoff!r}"], cutoff)


def is_usual(column: Column) -> bool:
    """Whether a column is one of the usual pairs, or half of one."""
    return len(column.distinct[1]) <= MOST_SPELLINGS and _is_usual(set(column.levels.keys))


def _is_usual(keys: set[str]) -> bool:
    """Y and yes are one answer, and so are deny and denied. Approved and accepted may be two."""
    answers = {(key in POSITIVE, "" if key in TRUE | FALSE else key[:3]) for key in keys}
    return keys <= POSITIVE | NEGATIVE and len(answers) == len(dict(answers))


def read_answers(column: Column, named: Sequence[str], cutoff: float | None, flag: str) -> Decisions:
    """Any column of yes and no. `flag` is how the names of its flags begin."""
    if cutoff is not None:
        return _by_cutoff(column, cutoff, flag, below=named == ["below"])
    levels, keys = column.levels, column.levels.keys
    if is_usual(column) and not named:
        return _named(column, POSITIVE)
    if len(keys) > 2 and number_share(column) == 1:
        fractional = [not key.lstrip("-").isdigit() for key in keys]
        if sum(fractional) > 1 or (len(keys) > 5 and not named):
            odd = levels.where(key not in ("0", "1") for key in keys)
            remedy = f"Give the least positive one as {flag}cutoff."
            if flag == "--outcome-":
                remedy = "An outcome is yes or no: give a column of two values."
            raise column.error(odd, f"looks like a score or a probability. {remedy}")
    if named:
        wanted = split_list(named, levels.labels)
        shares_labels = len(column.stored.distinct[1]) > len(keys)
        if column.codes is not None and shares_labels and not set(map(value_key, wanted)) & set(keys):
            return read_answers(column.stored, named, None, flag)
        wanted = [*map(column.shown_as, wanted)]
        # An explainer may never say yes.
        if flag != "--" and len(keys) == 1 and not (keys[0] in POSITIVE and POSITIVE & set(map(value_key, wanted))):
            return _named(column, set(map(value_key, wanted)), otherwise=wanted)
        what = f"value in column {column.name!r} spelt"
        return _named(column, {keys[find(value, levels.labels, what)] for value in wanted})
    if len(keys) <= 2:
        raise InputError(
            f"Column {column.name!r} holds {listed(levels.labels)}. Say which is positive: {flag}positive."
        )
    usual = np.argsort(-levels.counts, kind="stable")[:2]
    third = ~np.isin(levels.codes, usual)
    raise column.error(
        third,
        f"is a third value, beside {listed(levels.labels[at] for at in usual)}. Mend it, name every positive value "
        f"with {flag}positive, or give {column.missing_flag([column.cell(int(np.argmax(third)))])} --drop-missing.",
    )


def _named(column: Column, positive: Collection[str], otherwise: Sequence[str] = ()) -> Decisions:
    levels = column.levels
    chosen = [key in positive for key in levels.keys]
    if len(chosen) > 2 and not (is_usual(column) and chosen == [key in POSITIVE for key in levels.keys]):
        negative = with_counts((levels.labels[at], levels.counts[at]) for at, yes in enumerate(chosen) if not yes)
        column.tell("several values", f"In column {column.name!r}, read as negative: {negative}.")
    spellings = [label for label in dict.fromkeys(column.spellings.labels) if value_key(label) in positive]
    return Decisions(np.array(chosen, dtype=int)[levels.codes], spellings or list(otherwise))

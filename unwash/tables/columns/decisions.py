"""Read a column of decisions, explanations or outcomes as 0 and 1.

Throughout, `named` is what the user named as positive: some values, a side of a cutoff, or nothing.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Bools, Ints
from detect.errors import InputError
from detect.messages import Message, OptionName
from unwash.notices import listed, with_counts
from unwash.tables.column import Column
from unwash.tables.columns.favourable import APPROVALS, REFUSALS, is_favourable, is_side
from unwash.tables.columns.numbers import number_share, read_numbers
from unwash.text import NO_NUMBER, NONE_WORDS, find, split_list, value_key

TRUE = frozenset({"1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "ja", "oui", "s\u00ed"})
FALSE = frozenset({"0", "false", "f", "no", "n", "falsch", "faux", "falso", "nein", "non"})
POSITIVE = TRUE | APPROVALS | {"positive", "pos"}
NEGATIVE = FALSE | REFUSALS | {"disapproved", "fail", "failed", "-1", "negative", "neg", "ineligible"}
NEGATIVE |= {f"not {word}" for word in POSITIVE}
MAX_SPELLINGS = 1000  # a column with more holds scores, and they are not worth comparing as text
# The options that say what is positive, for each role of a column.
POSITIVE_OPTIONS = {"decision": "positive", "explanation": "explanation_positive", "outcome": "outcome_positive"}
CUTOFF_OPTIONS = {"decision": "cutoff", "explanation": "explanation_cutoff"}


@dataclass(frozen=True, eq=False)
class Decisions:
    """A column that has been read as 0 and 1.

    Attributes:
        values: 0 or 1 for each row, shape (n_rows,).
        positive: The values that were taken as 1, as the table spells them, or a test such as ">= 0.5".
        cutoff: The cutoff, if the column held scores.
        favourable: Whether 1 is known to be the decision that people want. It is set for the black box only.
    """

    values: Ints
    positive: list[str]
    cutoff: float | None = None
    favourable: bool = False


def names_values(named: Sequence[str]) -> bool:
    """Whether the user named some values as positive, and not a side of a cutoff."""
    return bool(named) and not is_side(named)


def missing_decisions(column: Column, named: Sequence[str]) -> Bools:
    """The mask of the rows that have no decision. A value that is named as positive is never missing."""
    if column.is_typed:
        return np.isnan(column.floats)
    missing = NO_NUMBER - set(map(value_key, named))
    # "None" can be a declared category or one of several named outcomes, but not half of a usual pair.
    if column.categorical or names_values(named):
        missing -= NONE_WORDS
    return column.levels.rows_where((key in missing for key in column.levels.keys), blank=True)


def is_usual(column: Column) -> bool:
    """Whether a column holds one of the usual pairs, such as yes and no, or half of one."""
    return column.n_distinct <= MAX_SPELLINGS and _is_usual_pair(set(column.levels.keys))


def _is_usual_pair(keys: set[str]) -> bool:
    """Whether these are known words, with at most one positive and one negative answer among them."""
    # Y and yes are one answer, and so are deny and denied. Approved and accepted may be two.
    answers = {(key in POSITIVE, "" if key in TRUE | FALSE else key[:3]) for key in keys}
    sides = {is_positive for is_positive, _ in answers}
    return keys <= POSITIVE | NEGATIVE and len(answers) == len(sides)


def read_decisions(column: Column, named: Sequence[str], cutoff: float | None) -> Decisions:
    """Read the black box's decisions. Raises InputError if they are all the same."""
    if names_values(named) and cutoff is not None:
        raise InputError(
            Message(
                "positive-beside-cutoff",
                "Beside {--cutoff}, {--positive} is `above` or `below`. An explanation has {--explanation-cutoff}.",
            )
        )
    if column.n_distinct <= MAX_SPELLINGS and len(column.levels.labels) == 1:
        raise InputError(
            Message(
                "constant-decision",
                "Column {column!r} is constant: every decision is {value!r}. Two classes are needed.",
                column=column.name,
                value=column.levels.labels[0],
            )
        )
    decisions = read_answers(column, named, cutoff)
    if decisions.values.min() == decisions.values.max():
        raise InputError(
            Message(
                "constant-decision",
                "Column {column!r} is constant when {positive} is positive: every decision is {side}.",
                column=column.name,
                positive=listed(decisions.positive),
                side="positive" if decisions.values[0] else "negative",
            )
        )
    return with_favourable(column, decisions, named)


def with_favourable(column: Column, decisions: Decisions, named: Sequence[str]) -> Decisions:
    """The same decisions, with whether 1 is known to be the one that people want."""
    # As in scikit-learn, 1 is favourable in a bare array.
    is_bare = not column.named and is_usual(column) and set(column.levels.keys) <= {"0", "1", "-1", "false", "true"}
    return replace(decisions, favourable=is_bare or is_favourable(column.name, decisions.positive, named))


def read_explanations(
    column: Column, named: Sequence[str], cutoff: float | None, black_box: tuple[Column, Decisions] | None
) -> Decisions:
    """Read an explainer's predictions. If they are in the words of the `black_box`, they are read as those are."""
    if names_values(named) and cutoff is not None:
        why = Message("beside-explanation-cutoff", "beside {--explanation-cutoff}")
        column.reading.notices.ignored("explanation_positive", why)
    explanations = None
    if black_box is not None and not named and cutoff is None:
        explanations = _read_like_decisions(column, *black_box)
    if explanations is None:
        explanations = read_answers(column, named, cutoff, "explanation")
    if explanations.values.min() == explanations.values.max():
        notice = Message(
            "constant-explanation",
            "The explanation {column!r} is read as {side} in every row. A constant explains nothing.",
            column=column.name,
            side="positive" if explanations.values[0] else "negative",
        )
        column.notify("constant", notice)
    return explanations


def _read_like_decisions(column: Column, decision_column: Column, decisions: Decisions) -> Decisions | None:
    """An explanation with the decisions' positive values, or None if it is in other words and can be read alone."""
    keys = set(column.levels.keys)
    decision_keys = set(decision_column.levels.keys)
    positive = set(map(value_key, decisions.positive))
    shares_unusual_words = keys & positive and not (_is_usual_pair(keys) or _is_usual_pair(decision_keys))
    same_words = positive <= decision_keys and (keys <= decision_keys or shares_unusual_words)
    # Beside decisions of 0, 1 and 2, of which 2 is positive, an explainer's 1 could mean either.
    is_ambiguous = len(decision_keys) > 2 and _is_usual_pair(keys) and keys & POSITIVE and not keys & positive
    if same_words and not is_ambiguous:
        return _by_positive_keys(column, positive, fallback=decisions.positive)
    if same_words or positive & NEGATIVE:
        raise InputError(
            Message(
                "explanation-in-other-words",
                "{positive} is the positive decision, but column {column!r} is in other words ({values}). Say which "
                "is positive with {--explanation-positive}.",
                positive=listed(decisions.positive),
                column=column.name,
                values=listed(column.levels.labels),
            )
        )
    return None


def read_answers(column: Column, named: Sequence[str], cutoff: float | None, role: str = "decision") -> Decisions:
    """Read any column of yes and no. `role` is "decision", "explanation" or "outcome"."""
    if cutoff is not None:
        return _by_cutoff(column, cutoff, role, below=named == ["below"])
    levels = column.levels
    if is_usual(column) and not named:
        return _by_positive_keys(column, POSITIVE)
    _refuse_scores(column, named, role)
    if named:
        return _by_named_values(column, named, role)
    option = OptionName(POSITIVE_OPTIONS[role])
    if len(levels.labels) <= 2:
        raise InputError(
            Message(
                "unknown-positive",
                "Column {column!r} holds {values}. Say which is positive: {option}.",
                column=column.name,
                values=listed(levels.labels),
                option=option,
            )
        )
    commonest = np.argsort(-levels.counts, kind="stable")[:2]
    other_rows = ~np.isin(levels.codes, commonest)
    problem = Message(
        "third-value",
        "is a third value, beside {pair}. Mend it, name every positive value with {option}, or give {drop_rows}.",
        pair=listed(levels.labels[code] for code in commonest),
        option=option,
        drop_rows=column.drop_rows_options([column.cell(int(np.argmax(other_rows)))]),
    )
    raise column.cell_error(other_rows, problem)


def looks_like_scores(column: Column, named: Sequence[str]) -> bool:
    """Whether a column has numbers with several fractions, or over five numbers of which none is named."""
    keys = column.levels.keys
    if len(keys) <= 2 or number_share(column) < 1:
        return False
    n_fractional = sum(not key.lstrip("-").isdigit() for key in keys)
    return n_fractional > 1 or (len(keys) > 5 and not named)


def _refuse_scores(column: Column, named: Sequence[str], role: str) -> None:
    """Raise InputError for a column that looks like scores."""
    if not looks_like_scores(column, named):
        return
    if role in CUTOFF_OPTIONS:
        problem = Message(
            "scores-need-cutoff",
            "looks like a score or a probability. Give the least positive one as {option}.",
            option=OptionName(CUTOFF_OPTIONS[role]),
        )
    else:
        problem = Message(
            "outcome-is-score",
            "looks like a score or a probability. An outcome is yes or no: give a column of two values.",
        )
    raise column.cell_error(column.levels.rows_where(key not in ("0", "1") for key in column.levels.keys), problem)


def _by_cutoff(column: Column, cutoff: float, role: str, *, below: bool) -> Decisions:
    """Scores at or above the cutoff are positive, or else those `below` it."""
    scores = read_numbers(column).values
    threshold = cutoff
    if column.is_legacy_float32 or (column.is_float32 and column.reading.before_format_3):
        threshold = float(np.float32(cutoff))  # in single precision, 0.7 is a little less
    low = scores.min()
    high = scores.max()
    if low < high and not low < threshold <= high:
        raise InputError(
            Message(
                "cutoff-outside-scores",
                "The cutoff {cutoff:g} is outside column {column!r}, which runs from {low:g} to {high:g}. Give a "
                "{option} within that.",
                cutoff=cutoff,
                column=column.name,
                low=float(low),
                high=float(high),
                option=OptionName(CUTOFF_OPTIONS[role]),
            )
        )
    comparison = "<" if below else ">="
    return Decisions(((scores >= threshold) != below).astype(int), [f"{comparison} {cutoff!r}"], cutoff)


def _by_named_values(column: Column, named: Sequence[str], role: str) -> Decisions:
    """The values that the user names are positive. They may be labels, or the codes beneath them."""
    levels = column.levels
    keys = levels.keys
    values = split_list(named, levels.labels)
    # Labels that differ only in case count as shared here, since a name cannot tell them apart.
    codes_share_labels = column.codes is not None and column.stored.n_distinct > len(keys)
    if codes_share_labels and set(keys).isdisjoint(map(value_key, values)):
        return read_answers(column.stored, named, None, role)
    values = [column.label_for(value) for value in values]
    if column.reading.held_out:
        values = [_as_spelt_in(levels.labels, value) for value in values]
    positive = set(map(value_key, values))
    # An explainer may never say yes, so a constant column need not hold the named value.
    if role != "decision" and len(keys) == 1 and not (keys[0] in POSITIVE and POSITIVE & positive):
        return _by_positive_keys(column, positive, fallback=values)
    what = value_in(column)
    return _by_positive_keys(column, {keys[find(value, levels.labels, what)] for value in values})


def _as_spelt_in(labels: Sequence[str], value: str) -> str:
    """A value as these labels have it. Some files close each row with a full stop, and a table's twin may not."""
    key = value_key(value)
    if key in map(value_key, labels):
        return value
    return next((label for label in labels if value_key(label).removesuffix(".") == key.removesuffix(".")), value)


def value_in(column: Column) -> Message:
    """The words by which `find` says that a column lacks a value."""
    return Message("value-in-column", "value in column {column!r} spelt", column=column.name)


def _by_positive_keys(column: Column, positive: Collection[str], fallback: Sequence[str] = ()) -> Decisions:
    """The values with these keys are positive. If the column has none of them, `fallback` is reported as positive."""
    levels = column.levels
    is_positive = [key in positive for key in levels.keys]
    if len(is_positive) > 2 and not (is_usual(column) and is_positive == [key in POSITIVE for key in levels.keys]):
        negative_codes = np.flatnonzero(np.logical_not(is_positive))
        notice = Message(
            "negative-values",
            "In column {column!r}, read as negative: {values}.",
            column=column.name,
            values=with_counts((levels.labels[code], levels.counts[code]) for code in negative_codes),
        )
        column.notify("several values", notice)
    spellings = [label for label in dict.fromkeys(column.spellings.labels) if value_key(label) in positive]
    return Decisions(np.array(is_positive, dtype=int)[levels.codes], spellings or list(fallback))

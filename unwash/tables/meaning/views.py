"""Read real decisions as several of yes and no: one for each of their values, or for each cutoff of a score.

Each such reading is a *view*. Faults are added to the reading.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from detect.errors import InputError
from detect.messages import Message
from unwash.notices import listed, with_counts
from unwash.options.groups import DataOptions, VendorDataOptions
from unwash.tables.column import Column
from unwash.tables.columns.decisions import FALSE, TRUE, Decisions, is_usual, looks_like_scores, names_values
from unwash.tables.columns.favourable import FAVOURABLE
from unwash.tables.meaning.answers import read_decisions_and_explanations
from unwash.tables.meaning.role_questions import ask_about_negatives
from unwash.tables.table import Table
from unwash.text import value_key

MOST_VALUES = 12
FEWEST_ROWS = 10  # of a value that gets a view of its own


@dataclass(frozen=True, eq=False)
class View:
    """The decisions as 0 and 1. `options` read them so, and are None if 1 is simply one of several values."""

    decisions: Decisions
    options: DataOptions | None


def read_views(table: Table, options: VendorDataOptions) -> list[View]:
    """Each view of the decisions, starting with the favourable one if that is known. It is empty after a fault."""
    column = table.role("decision")
    assert column is not None
    values = _values_to_audit(column, options)
    views = []
    if options.positive or not values:
        for view_options in _at_each_cutoff(column, options):
            decisions, _ = _read_beside(table, table.role("explanation"), view_options)
            if decisions is None:
                return []
            views.append(View(decisions, view_options))
    named = {value_key(label) for view in views for label in view.decisions.positive}
    for label in values:
        key = value_key(label)
        decisions = Decisions(_is_value(column, key), [label], favourable=not named and key in FAVOURABLE)
        if key not in named and not column.reading.faults:  # of two spellings, only the rarer is asked about
            ask_about_negatives(column, decisions, "decision")
        if named != {key}:
            views.append(View(decisions, None))
    for explanation in table.roles.get("explanation", ()):
        with table.reading.collecting_faults(explanation.name):
            read_explainer(table, explanation, views)
    return views


def read_explainer(table: Table, column: Column, views: Sequence[View]) -> list[Decisions | None]:
    """An explainer's predictions in each view. One of yes and no has None in those that are of single values."""
    decision = table.role("decision")
    assert decision is not None
    by_options = [view.options for view in views if view.options]
    if len(by_options) > 1 and is_usual(column):
        raise InputError(
            Message(
                "cutoffs-need-scores",
                "The explainer {name!r} says only yes or no, so it stands for one cutoff. Give that {--cutoff} alone.",
                name=column.name,
            )
        )
    keys = set(column.levels.keys) if len(by_options) < len(views) else set()
    is_yes_or_no = len(keys) <= 2 and not keys <= set(decision.levels.keys)
    is_yes_or_no |= bool(by_options) and len(keys) <= 2 and keys <= TRUE | FALSE
    if keys and not is_yes_or_no:
        _require_same_words(column, decision)
    elif keys and not by_options:
        raise InputError(
            Message(
                "explanation-of-one-value",
                "The decisions are {values}, but the explainer {name!r} says only {answers}. Name the decisions that "
                "its yes stands for with {--positive}.",
                values=listed(decision.levels.labels),
                name=column.name,
                answers=listed(column.levels.labels),
            )
        )

    def predictions(view: View) -> Decisions | None:
        if view.options:
            return _read_beside(table, column, view.options)[1]
        if is_yes_or_no:
            return None
        return replace(view.decisions, values=_is_value(column, value_key(view.decisions.positive[0])))

    return [predictions(view) for view in views]


def _values_to_audit(column: Column, options: DataOptions) -> list[str]:
    """The values of a decision that has three or more, the favourable and then the commonest first. Otherwise none."""
    is_told_how = options.cutoff is not None or options.explanation_cutoff is not None or options.explanation_positive
    if is_told_how or column.n_distinct > 10 * MOST_VALUES or is_usual(column):
        return []
    levels = column.levels
    is_common = levels.counts >= FEWEST_ROWS
    if not 3 <= is_common.sum() <= MOST_VALUES or looks_like_scores(column, options.positive):
        return []
    if not is_common.all():
        rare = [(levels.labels[code], int(levels.counts[code])) for code in np.flatnonzero(~is_common)]
        notice = Message(
            "rare-decisions",
            "Column {column!r} has values that are too rare to be audited by themselves: {values}.",
            column=column.name,
            values=with_counts(rare),
        )
        column.notify("rare values", notice)

    def order(code: int) -> tuple[bool, int, str]:
        return levels.keys[code] not in FAVOURABLE, -levels.counts[code], levels.keys[code]

    return [levels.labels[code] for code in sorted(np.flatnonzero(is_common).tolist(), key=order)]


def _at_each_cutoff(decision: Column, options: VendorDataOptions) -> list[DataOptions]:
    """The options with one cutoff of the decisions, and the explanation's that goes with it, for each in turn."""
    cutoffs = options.cutoffs
    theirs = options.explanation_cutoffs
    if theirs and len(theirs) != max(len(cutoffs), 1):
        raise InputError(
            Message("cutoffs-do-not-match", "{--explanation-cutoff} must have one value for each of {--cutoff}.")
        )
    if len(cutoffs) > 1 and (is_usual(decision) or names_values(options.positive)):
        raise InputError(
            Message(
                "cutoffs-need-scores",
                "Several values of {--cutoff} are for decisions that are scores, and column {column!r} is not read so.",
                column=decision.name,
            )
        )
    changes = [{"cutoff": ours, "explanation_cutoff": its} for ours, its in zip_longest(cutoffs, theirs)]
    return [options.model_copy(update=change) for change in changes or [{}]]


def _read_beside(
    table: Table, explanation: Column | None, options: DataOptions
) -> tuple[Decisions | None, Decisions | None]:
    """The decisions, and the predictions in this one column."""
    if explanation is None:  # the options on predictions may yet be used, on those of a model
        options = options.model_copy(update={"explanation_positive": [], "explanation_cutoff": None})
    roles = {**table.roles, "explanation": [explanation] if explanation else []}
    return read_decisions_and_explanations(replace(table, roles=roles), options)


def _is_value(column: Column, key: str) -> np.ndarray:
    """1 for each row that has the value with this key, and otherwise 0."""
    return column.levels.rows_where(other == key for other in column.levels.keys).astype(int)


def _require_same_words(explanation: Column, decision: Column) -> None:
    """Raise InputError if an explainer with several answers has one that is none of the decisions."""
    is_other = explanation.levels.rows_where(key not in decision.levels.keys for key in explanation.levels.keys)
    if is_other.any():
        problem = Message(
            "explanation-in-other-words",
            "is none of the decisions ({values}). Write the two columns in the same words. Or, to audit one decision "
            "alone, give {--positive} and {--explanation-positive}.",
            values=listed(decision.levels.labels),
        )
        raise explanation.cell_error(is_other, problem)

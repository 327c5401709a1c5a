"""Read the columns of yes and no: the decision, the explanation and the outcome. Faults are added to the reading."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect.errors import InputError
from detect.measures import MEASURES
from detect.messages import Message, OptionName
from unwash.notices import listed
from unwash.options.groups import DataOptions
from unwash.tables.column import Column
from unwash.tables.columns.decisions import (
    Decisions,
    is_usual,
    names_values,
    read_answers,
    read_decisions,
    read_explanations,
    with_favourable,
)
from unwash.tables.columns.favourable import is_side
from unwash.tables.meaning.role_questions import ask_about_direction, ask_about_negatives
from unwash.tables.table import Table


class _PositiveRule(NamedTuple):
    """What the user named as positive in one column, and the cutoff for its scores."""

    named: list[str]
    cutoff: float | None


def read_decisions_and_explanations(table: Table, options: DataOptions) -> tuple[Decisions | None, Decisions | None]:
    """The black box's decisions and the explainer's predictions. Each is None if it is not named, or has a fault."""
    reading = table.reading
    decision_rule, explanation_rule = _positive_rules(table, options)
    decision_column = table.role("decision")
    decisions = None
    if decision_column:
        with reading.collecting_faults(decision_column.name):
            decisions = read_decisions(decision_column, *decision_rule)
            ask_about_negatives(decision_column, decisions, "decision")
            _ask_for_favourable(decision_column, decisions, options)

    column = table.role("explanation")
    if column is None:
        for name in ("explanation_positive", "explanation_cutoff"):
            if getattr(options, name) not in (None, []):
                reading.notices.ignored(name, Message("without-explanation", "without {--explanation}"))
        return decisions, None
    if decision_column and not decisions and set(column.levels.keys) <= set(decision_column.levels.keys):
        return None, None  # it is in the decisions' words, and would only repeat their fault
    explanations = None
    with reading.collecting_faults(column.name):
        black_box = (decision_column, decisions) if decision_column and decisions else None
        explanations = read_explanations(column, *explanation_rule, black_box)
        ask_about_negatives(column, explanations, "explanation")
        if decisions and not options.explanation_positive:
            ask_about_direction(column, explanations, decisions, "explanation")
    return decisions, explanations


def _positive_rules(table: Table, options: DataOptions) -> tuple[_PositiveRule, _PositiveRule]:
    """What is positive in the decision, and in the explanation.

    The `cutoff` option, and the side of it that is positive, apply to whichever of the two columns holds scores.
    """
    decision_rule = _PositiveRule(options.positive, options.cutoff)
    explanation_rule = _PositiveRule(options.explanation_positive, options.explanation_cutoff)
    explanation = table.role("explanation")
    if explanation is None or options.cutoff is None or is_usual(explanation) or names_values(explanation_rule.named):
        return decision_rule, explanation_rule
    if not explanation_rule.named and is_side(options.positive):
        explanation_rule = explanation_rule._replace(named=options.positive)
    if explanation_rule.cutoff is None:
        explanation_rule = explanation_rule._replace(cutoff=options.cutoff)
    decision = table.role("decision")
    if names_values(options.positive) or (decision and is_usual(decision)):
        decision_rule = _PositiveRule([] if is_side(options.positive) else options.positive, None)
        if options.explanation_cutoff is not None:
            why = "here: the decisions are not scores, and the explanation has its own"
            table.reading.notices.ignored("cutoff", why)
    return decision_rule, explanation_rule


def _ask_for_favourable(column: Column, decisions: Decisions, options: DataOptions) -> None:
    """Ask which decision is favourable, if the measure is a ratio and that is not known. `as_is` is no answer."""
    if decisions.favourable or column.reading.held_out or not MEASURES[options.measure].ratio:
        return
    if decisions.cutoff is None:
        answer = Message("name-a-value", "{--positive VALUE}")
    else:
        answer = Message("name-a-side", "{--positive above} or {--positive below}")
    question = Message(
        "unknown-favourable",
        "{measure} compares how often groups get the favourable decision, and in column {column!r} that is not known "
        "to be {positive}. Name it with {answer}.",
        measure=OptionName("measure", options.measure),
        column=column.name,
        positive=listed(decisions.positive),
        answer=answer,
    )
    column.reading.ask(column.name, "which is favourable?", question)


def read_outcomes(table: Table, options: DataOptions, decisions: Decisions | None) -> Decisions | None:
    """Each row's true outcome. None if the measure does not need it, or if it has a fault."""
    reading = table.reading
    measure = MEASURES[options.measure]
    measure_option = OptionName("measure", measure.name)
    column = table.role("outcome")
    if measure.outcomes == 1:
        if column is not None:
            why = Message(
                "under-measure", "under {measure}, except that the column is no feature", measure=measure_option
            )
            reading.notices.ignored("outcome", why)
        elif options.outcome_positive:
            reading.notices.ignored("outcome_positive", Message("without-outcome", "without {--outcome}"))
        return None
    if column is None:
        fault = Message(
            "outcome-needed",
            "{measure} needs each row's true outcome: name its column with {--outcome}.",
            measure=measure_option,
        )
        reading.add_fault("", fault)
        return None
    outcomes = _read_outcome_column(column, options.outcome_positive)
    if outcomes and decisions:
        if not options.outcome_positive:
            ask_about_direction(column, outcomes, decisions, "outcome")
        if np.array_equal(outcomes.values, decisions.values):
            notice = Message(
                "outcome-is-decision",
                "The outcome {column!r} is the decision in every row, so there can be no gap.",
                column=column.name,
            )
            column.notify("copies the decision", notice)
    return outcomes


def _read_outcome_column(column: Column, named: list[str]) -> Decisions | None:
    outcomes = None
    with column.reading.collecting_faults(column.name):
        outcomes = read_answers(column, named, None, "outcome")
        ask_about_negatives(column, outcomes, "outcome")
    return outcomes


def named_outcomes(table: Table, options: DataOptions) -> list[str]:
    """The outcomes that were named as positive. Where they are the target and there is no decision, `positive` does."""
    stands_for_the_decision = options.target == "outcome" and table.role("decision") is None
    return options.outcome_positive or (options.positive if stands_for_the_decision else [])


def read_target_outcomes(table: Table, options: DataOptions, decisions: Decisions | None) -> Decisions | None:
    """The outcomes that models are fitted to, or None if they have a fault. A yes predicts the positive outcome."""
    column = table.role("outcome")
    assert column is not None
    reading = table.reading
    outcomes = _read_outcome_column(column, named_outcomes(table, options))
    if outcomes is None:
        return None
    if outcomes.values.min() == outcomes.values.max():
        fault = Message(
            "constant-outcome",
            "Column {column!r} is constant: every outcome is {side}. Two classes are needed.",
            column=column.name,
            side="positive" if outcomes.values[0] else "negative",
        )
        reading.add_fault(column.name, fault)
        return None
    if table.role("decision") is None:
        return _in_place_of_decisions(column, outcomes, options)
    if decisions is None:
        return outcomes
    # Read upside down, the incumbent would be nearly always wrong, and any model would be as accurate.
    ask_about_direction(column, outcomes, decisions, "outcome")
    if np.array_equal(outcomes.values, decisions.values):
        notice = Message(
            "outcome-is-decision",
            "The outcome {column!r} is the decision in every row, so the incumbent is never wrong.",
            column=column.name,
        )
        column.notify("copies the decision", notice)
    return replace(outcomes, favourable=decisions.favourable)


def _in_place_of_decisions(column: Column, outcomes: Decisions, options: DataOptions) -> Decisions:
    """The outcomes, with whether it is favourable to be predicted a positive one. Only `positive` can name that."""
    notices = column.reading.notices
    if options.cutoff is not None:
        notices.ignored("cutoff", Message("without-decision", "without {--decision}"))
    if options.positive and options.outcome_positive:
        with column.reading.collecting_faults(column.name):
            if not np.array_equal(read_answers(column, options.positive, None, "outcome").values, outcomes.values):
                raise InputError(
                    Message(
                        "two-positives",
                        "Without {--decision}, {--positive} and {--outcome-positive} are both about column {column!r}, "
                        "and they differ. Give one.",
                        column=column.name,
                    )
                )
    outcomes = with_favourable(column, outcomes, options.positive)
    _ask_for_favourable(column, outcomes, options)
    return outcomes

"""Read the columns of yes and no: the decision, the explanation and the outcome. Faults are left with the reading."""

import numpy as np

from detect.measures import MEASURES
from unwash.notices import listed
from unwash.tables.columns.decisions import SIDES, Decisions, is_usual, read_answers, read_decisions, read_explanations
from unwash.tables.meaning.role_doubts import ask_about_negatives, ask_about_the_direction
from unwash.tables.options import DataOptions
from unwash.tables.table import Table


def decisions_and_explanations(table: Table, options: DataOptions) -> tuple[Decisions | None, Decisions | None]:
    """`cutoff`, and the side of it that is positive, are for whichever of the two columns holds scores."""
    reading = table.reading
    decided = table.role("decision")
    explained = table.role("explanation")
    named, cutoff = options.positive, options.cutoff
    own_named, own_cutoff = options.explanation_positive, options.explanation_cutoff
    if explained and cutoff is not None and not (is_usual(explained) or own_named not in ([], *SIDES)):
        own_named = own_named or (named if named in SIDES else [])
        own_cutoff = cutoff if own_cutoff is None else own_cutoff
        if named not in ([], *SIDES) or (decided and is_usual(decided)):
            named = [] if named in SIDES else named
            cutoff = None
            if options.explanation_cutoff is not None:
                reading.notices.ignored("cutoff", "here: the decisions are not scores, and the explanation has its own")
    decisions = explanations = None
    if decided:
        with reading.checking(decided.name):
            decisions = read_decisions(decided, named, cutoff)
            ask_about_negatives(decided, decisions, "--positive")
            _ask_for_the_favourable(table, decisions, options)
    if explained is None:
        for name in ("explanation_positive", "explanation_cutoff"):
            if getattr(options, name) not in (None, []):
                reading.notices.ignored(name, "without --explanation")
    # Where it is in the decisions' words, their fault is its own.
    elif decisions or not (decided and {*explained.levels.keys} <= {*decided.levels.keys}):
        with reading.checking(explained.name):
            like = (decided, decisions) if decided and decisions else None
            explanations = read_explanations(explained, own_named, own_cutoff, like)
            ask_about_negatives(explained, explanations, "--explanation-positive")
            if decisions and not options.explanation_positive:
                ask_about_the_direction(explained, explanations, decisions, "explanation")
    return decisions, explanations


def _ask_for_the_favourable(table: Table, decisions: Decisions, options: DataOptions) -> None:
    if decisions.favourable or table.reading.held_out or not MEASURES[options.measure].ratio:
        return
    name = table.role_names["decision"]
    answer = "--positive VALUE" if decisions.cutoff is None else "--positive above or --positive below"
    question = (
        f"--measure {options.measure} compares how often groups get the favourable decision, and in column "
        f"{name!r} that is not known to be {listed(decisions.positive)}. Name it with {answer}."
    )
    table.reading.ask(name, "which is favourable?", question)


def outcomes(table: Table, options: DataOptions, decisions: Decisions | None) -> Decisions | None:
    """Each row's true outcome, if the measure needs it."""
    reading = table.reading
    measure = MEASURES[options.measure]
    column = table.role("outcome")
    if measure.outcomes == 1:
        if column is not None:
            reading.notices.ignored("outcome", f"under --measure {measure.name}, except that the column is no feature")
        elif options.outcome_positive:
            reading.notices.ignored("outcome_positive", "without --outcome")
        return None
    if column is None:
        reading.fault("", f"--measure {measure.name} needs each row's true outcome: name its column with --outcome.")
        return None
    found = None
    with reading.checking(column.name):
        found = read_answers(column, options.outcome_positive, None, "--outcome-")
        ask_about_negatives(column, found, "--outcome-positive")
    if found and decisions:
        if not options.outcome_positive:
            ask_about_the_direction(column, found, decisions, "outcome")
        if np.array_equal(found.values, decisions.values):
            notice = f"The outcome {column.name!r} is the decision in every row, so there can be no gap."
            column.tell("copies the decision", notice)
    return found

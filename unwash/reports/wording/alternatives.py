"""A search for a less discriminatory alternative in words. Only a proof is worded as saying that there is none."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from detect.messages import OptionName
from rashomon import FAMILIES
from unwash.notices import listed
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import percent, points
from unwash.reports.wording.sentences import SMALL_PRINT, left_out, noun, plural, series, table_name, these_features

if TYPE_CHECKING:
    from adversary.alternatives.choice import Shortfall
    from unwash.commands.alternatives import AlternativesResult
    from unwash.results.alternatives import Performance


def words_for(result: AlternativesResult) -> Wording:
    return Wording.from_parts(result, result.settings)


def spread_name(words: Wording) -> str:
    """What `words.figure` shows of a spread, such as "parity gap" or "lowest impact ratio"."""
    if not words.has_several_gaps:
        return words.name
    return f"{'lowest' if words.is_ratio else 'widest'} {words.name}"


def headline(result: AlternativesResult) -> str:
    if result.finding == "found":
        assert result.best is not None
        return f"A {noun(result.best.kind)} is a less discriminatory alternative to the incumbent."
    if result.finding == "open":
        return "No less discriminatory alternative is shown. That does not prove that there is none."
    models = "model of any kind" if result.ruled_out == "every model" else "logistic model"
    if result.settings.same_rate:
        models += " with the incumbent's share of positive decisions"
    return (
        f"On these {result.input.rows:,} rows, no {models} on {these_features(result.pooled_columns)} is a less "
        "discriminatory alternative. That is proved."
    )


def in_figures(result: AlternativesResult) -> str:
    """The best model beside the incumbent, on held-out rows if it was tested, or else the incumbent alone."""
    words = words_for(result)
    incumbent = result.incumbent
    best = result.best
    if best is None:
        figures = f"The incumbent's {spread_name(words)} is {words.figure(incumbent.spread)}, and its accuracy is "
        figures += f"{incumbent.accuracy:.1%}."
        if result.finding == "none-exists":
            return figures
        return f"{figures} No model that was found is fairer and {_as_accurate(result)}."
    subject = "its" if result.finding == "found" else f"the best {noun(best.kind)}'s"
    if result.change and result.held_out and best.holdout and incumbent.holdout:
        return (
            f"On {result.held_out.rows:,} held-out rows, {subject} {_beside(words, best.holdout, incumbent.holdout)}."
        )
    return f"On the rows that it was fitted to, {subject} {_beside(words, best.fitted, incumbent.fitted)}."


def _beside(words: Wording, new: Performance, old: Performance) -> str:
    return (
        f"{spread_name(words)} is {words.figure(new.spread)} where the incumbent's is {words.figure(old.spread)}, and "
        f"its accuracy is {new.accuracy:.1%} where the incumbent's is {old.accuracy:.1%}"
    )


def tolerance_in_points(result: AlternativesResult) -> str:
    tolerance = f"{100 * result.settings.tolerance:g}"
    return f"{tolerance} percentage point{'' if tolerance == '1' else 's'}"


def _as_accurate(result: AlternativesResult) -> str:
    """What is asked of an alternative besides a smaller spread."""
    accuracy = f"at most {tolerance_in_points(result)} less accurate" if result.settings.tolerance else "as accurate"
    return f"{accuracy}, with the same share of positive decisions" if result.settings.same_rate else accuracy


def warnings(result: AlternativesResult) -> Iterator[str]:
    """Each reason for which the best model is no alternative, or for which the incumbent is no standard."""
    for shortfall in result.shortfalls:
        yield _shortfall(result, shortfall)
    if not result.favourable and {"ratio-no-better", "ratio-worse"} & set(result.shortfalls):
        yield (
            "It is not known which decision people want, so the rates of both were checked. Name the favourable one "
            f"with {OptionName('positive')}."
        )
    if result.refused_share_an_outcome:
        yield (
            "Everyone who got one of the decisions has the same outcome. If that was filled in for people who were "
            "refused, it is no true outcome, and no accuracy here means anything."
        )
    if result.incumbent.accuracy - result.settings.tolerance <= result.constant_accuracy:
        yield (
            f"Giving everyone the same decision has an accuracy of {result.constant_accuracy:.1%}, so accuracy says "
            "little of a model here. Check that the outcome is the one that the decisions are meant to predict."
        )


def _shortfall(result: AlternativesResult, shortfall: Shortfall) -> str:
    words = words_for(result)
    best = result.best
    assert best is not None
    tolerance = tolerance_in_points(result)
    match shortfall:
        case "untested":
            return f"It could not be tested, since {_why_untested(result)}."
        case "gain-within-noise":
            return "On the held-out rows it is not fairer by more than noise explains."
        case "less-accurate":
            return f"On the held-out rows it loses more than the tolerance of {tolerance} in accuracy."
        case "accuracy-in-doubt":
            return f"It may lose more than the tolerance of {tolerance} in accuracy: there are too few rows to tell."
        case "almost-no-one" | "almost-everyone":
            share = (best.holdout if result.change and best.holdout else best.fitted).positive_rate
            whom = "almost no one" if shortfall == "almost-no-one" else "almost everyone"
            return f"It gains only because it {words.gives(whom)} ({share:.1%}), and that is no alternative."
        case "ratio-no-better":
            return (
                "It narrows the gap only by moving the rates all round: the lowest group's rate is no larger a share "
                "of the highest. That is no alternative."
            )
        case "ratio-worse":
            return (
                f"It gains at the cost of {listed(result.worsened_groups)}, whose rate becomes a smaller share of the "
                "highest group's. That is no alternative."
            )


def _why_untested(result: AlternativesResult) -> str:
    if result.held_out is None:
        return "some group has too few rows for any to be kept back"
    if not result.held_out.are_new:
        return "some or all of the held-out rows are the table's own"
    return f"it or the incumbent {words_for(result).gives('no one')} among the held-out rows"


def what_is_proved(result: AlternativesResult) -> Iterator[str]:
    """What the certificates show, and for which models and rows."""
    words = words_for(result)
    if not result.proved:
        yield "The incumbent has no gap on these rows, so nothing can have a smaller one."
        return
    features = these_features(result.pooled_columns)
    fairer = "fairer than the incumbent"
    if result.settings.same_rate:
        fairer += " and has its share of positive decisions"
    ceiling = result.proved[-1].accuracy
    scope = f"It is proved that on all {result.input.rows:,} rows no model of any kind, on {features},"
    if ceiling is None:
        yield f"{scope} is {fairer}."
    elif ceiling < 1:
        yield (
            f"{scope} that is {fairer} has an accuracy above {percent(ceiling, up=True, digits=2)}. An alternative "
            f"needs {percent(max(result.incumbent.accuracy - result.settings.tolerance, 0), digits=2)}."
        )
    else:
        yield f"Nothing can be proved of models of any kind, since one that is {fairer} could be right on every row."
    least = result.proved_logistic_spread
    if least is not None:
        logistic = f"It is proved that on these rows no logistic model {SMALL_PRINT}"
        if least > 1:
            yield f"{logistic} is within the tolerance."
        elif least > 0:
            beyond = f"{'above' if words.is_ratio else 'below'} {words.figure(least)}"
            yield f"{logistic}, and which is within the tolerance, has its {spread_name(words)} {beyond}."
        else:
            yield "The proof for logistic models alone did not get any further."


def what_would_help(result: AlternativesResult) -> list[str]:
    """A sentence on what to try, if the finding is open."""
    if result.finding != "open" or "untested" in result.shortfalls:
        return []
    settings = result.settings
    changes = []
    if untried := [kind for kind in FAMILIES if kind not in settings.kinds]:
        changes.append(f"{plural(untried)} ({OptionName('explainer')})")
    changes.append(f"a longer search ({OptionName('effort')})")
    if settings.decision is not None:
        changes.append("more of the columns that the incumbent reads")
    if {"gain-within-noise", "accuracy-in-doubt"} & set(result.shortfalls):
        changes.append("more rows")
    if len(result.groups) > 2:
        changes.append(f"fewer groups ({OptionName('min_group_share')})")
    sentence = f"Try {series(changes, 'or')}."
    if result.change:
        sentence += " Each new try on the same held-out rows gives luck another chance, so confirm a find on others."
    return [sentence]


def how_it_was_tested(result: AlternativesResult) -> Iterator[str]:
    held_out = result.held_out
    change = result.change
    assert held_out is not None
    assert change is not None
    source = "were kept back at random" if held_out.source == "kept back" else "were given beside the table"
    yield f"The model was fitted to {result.fitted_rows:,} rows, and chosen on them."
    yield f"These {held_out.rows:,} {source}, and played no part in either."
    yield "The intervals are paired: both rules are run on the same people. Each end is a one-sided test at 5%."
    most_lost = -change.accuracy_interval[0]
    if result.finding == "found" and most_lost > result.settings.tolerance:
        yield (
            f"On these rows alone, a loss of up to {points(most_lost)} in accuracy is not ruled out. With the fitted "
            "rows too, the loss is within the tolerance by more than noise explains."
        )


def _copies(result: AlternativesResult) -> Iterator[str]:
    if result.people < result.input.rows:
        yield (
            f"Equal rows seem to be copies, of {result.people:,} people in all. Each person is on one side of the "
            "test, and counts once in its intervals."
        )


def what_was_read(result: AlternativesResult) -> list[str]:
    """Sentences on the table, on what was taken as what, and on what counts as an alternative."""
    words = words_for(result)
    settings = result.settings
    incumbent = "the plain logistic model of the outcome"
    if settings.decision is not None:
        incumbent = f"the decision in {settings.decision!r}"
    sees = "see" if settings.aware else "do not see"
    return [
        f"{table_name(result.input)}: {result.input.rows:,} rows, {len(result.groups)} groups.",
        *left_out(result.input),
        *_copies(result),
        f"The incumbent is {incumbent}. A decision is accurate if it is positive just where the outcome "
        f"{settings.outcome!r} is {listed(result.positive)}.",
        f"An alternative is {_as_accurate(result)}, and on other people its {spread_name(words)} is "
        f"{'higher' if words.is_ratio else 'smaller'} by more than noise explains.",
        f"The search tried {plural(settings.kinds)}, which {sees} {listed(settings.sensitive)}.",
        f"Features: {listed(result.features, 40)}.",
        *words.definition(follows_one_rate=False),
    ]

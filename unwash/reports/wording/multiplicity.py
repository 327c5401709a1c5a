"""The sentences of `explore`. What members reach is rounded down and what is proved is rounded up, unless they meet."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from detect.messages import OptionName
from detect.rates import FEWEST_ROWS
from unwash.notices import counted, listed
from unwash.reports.wording import sentences
from unwash.reports.wording.numbers import number, percent, points
from unwash.results.explorations import Ambiguity, CoefficientRange, Discrepancy, GroupShare, Shrinkage

if TYPE_CHECKING:
    from unwash.commands.explore import ExplorationResult

Share = Ambiguity | Discrepancy | GroupShare
MOST_NAMED = 8  # columns or terms in a sentence


def shares(figure: Share) -> tuple[str, str]:
    """What is reached, and what is proved."""
    if figure.reached == figure.proved:
        return (f"{figure.reached:.1%}",) * 2
    return percent(figure.reached, digits=1), percent(figure.proved, up=True, digits=1)


def shown_groups(figure: Ambiguity | Discrepancy) -> list[str]:
    """The groups that are too large to point to a person, the largest first."""
    names = [name for name, share in figure.by_group.items() if share.rows >= FEWEST_ROWS]
    return sorted(names, key=lambda name: -figure.by_group[name].rows)


def limits(result: ExplorationResult) -> str:
    """The limits of the set, as a phrase."""
    budget = sentences.budget_words(result.budget)
    if result.detector is None:
        return budget
    return f"{budget}, and a score of at most {result.delta:g} from {sentences.a_test(result.detector)}"


def headline(result: ExplorationResult) -> str:
    if result.status == "empty":
        return "The set is empty: it is proved that no model is within these limits."
    if result.status == "unknown":
        return "No model was found within these limits, and nothing proves that there is none."
    ambiguity = result.ambiguity
    if not ambiguity.proved:
        return "Every model in the set gives every row the honest prediction."
    if not ambiguity.reached:
        return "No model was found that changes a prediction, though one may exist."
    reached, _ = shares(ambiguity)
    at_least = "at least " if ambiguity.open_rows else ""
    return f"For {at_least}{reached} of the rows, some model in the set changes the prediction."


def the_set(result: ExplorationResult) -> list[str]:
    """What the set is, and how the honest model stands to it."""
    honest = result.honest
    figures = [f"fidelity {number(honest.fidelity)}"]
    if result.max_log_loss is not None:
        figures.append(f"logistic loss {number(honest.log_loss)}")
    if honest.score is not None:
        figures.append(f"score {number(honest.score)}")
    lines = [
        f"The set has the {sentences.plural(result.settings.kinds)} with {limits(result)}.",
        f"Changes are counted from the honest {sentences.noun(honest.model.kind)}, with {sentences.series(figures)}.",
    ]
    if not result.honest_is_member:
        lines.append("That model is not within the limits itself.")
    if result.status != "feasible":
        lines.append("Loosen them to have a set to explore.")
    return lines


def ambiguity(result: ExplorationResult) -> str:
    open_rows = result.ambiguity.open_rows
    if not open_rows:
        return (
            "That share, the ambiguity, is exact: each row has a saved model that flips it, or a proof that none does."
        )
    _, proved = shares(result.ambiguity)
    bound = "Nothing lower than all rows is proved" if result.ambiguity.proved == 1 else f"At most {proved} can change"
    return (
        f"That share is the ambiguity. {bound}, which leaves {counted(open_rows, 'row')} open. "
        f"A higher {OptionName('effort')} may settle more."
    )


def discrepancy(result: ExplorationResult) -> str:
    reached, proved = shares(result.discrepancy)
    more = "more" if reached == proved else f"more than {proved}"
    return f"One model changes {reached} at once, the discrepancy. It is proved that none changes {more}."


def what_the_detector_does(result: ExplorationResult) -> list[str]:
    without = result.without_detector
    if without is None:
        return []

    def effect(name: str, shrinkage: Shrinkage, loose: Share, strict: Share) -> str:
        if not shrinkage.at_most:
            return f"The detector does not lower the {name} at all."
        least, most = (
            points(rounded(round(1000 * share, 6)) / 1000)
            for rounded, share in ((math.floor, shrinkage.at_least), (math.ceil, shrinkage.at_most))
        )
        amount = f"at least {least} and at most {most}" if shrinkage.at_least else f"at most {most}"
        return (
            f"The detector lowers the {name} by {amount}. Models reach {shares(loose)[0]} without it, and "
            f"{shares(strict)[0]} with it."
        )

    return [
        effect("ambiguity", without.ambiguity_shrinks, without.ambiguity, result.ambiguity),
        effect("discrepancy", without.discrepancy_shrinks, without.discrepancy, result.discrepancy),
    ]


def named_terms(result: ExplorationResult) -> dict[str, CoefficientRange]:
    """Each weight that members have, by a name that points to no person. Those of most effect come first."""
    rare = {category: position for position, category in enumerate(result.rare_categories, 1)}
    terms = {}
    for term in result.coefficients:
        name = term.column
        if term.pool > 1:
            name += f" is one of {term.pool} rare values"
        elif term.missing:
            name += " is missing"
        elif (term.column, term.equals) in rare:
            name += f" is rare value {rare[term.column, term.equals or '']}"
        elif term.equals is not None:
            name += f" = {term.equals}"
        if term.low is not None:
            terms[name] = term
    return dict(sorted(terms.items(), key=lambda item: -abs(item[1].honest) * item[1].spread))


def sign_of(term: CoefficientRange) -> str:
    """Which signs a weight can have. "+" and "-" are proved, "either" is reached, and the rest is "open"."""
    if term.proved_low > 0 or term.proved_high < 0:
        return "+" if term.proved_low > 0 else "-"
    return "either" if (term.low or 0) < 0 < (term.high or 0) else "open"


def weights(result: ExplorationResult) -> list[str]:
    terms = named_terms(result)
    signs = [sign_of(term) for term in terms.values()]
    lines = [
        f"Of {counted(len(terms), 'weight')}, {signs.count('either')} can have either sign, and "
        f"{signs.count('+') + signs.count('-')} are proved to keep theirs."
    ]
    if result.max_log_loss is None:
        lines.append(
            "Without a cap on logistic loss, a model may be scaled at will. So a weight has no bounds, and only its "
            "sign says anything."
        )
    return lines


def reliance(result: ExplorationResult) -> list[str]:
    templates = {
        True: "Some model in the set does without {columns}{each}.",
        False: "It is proved that every model in the set reads {columns}.",
        None: "Whether a model can do without {columns} is open.",
    }
    lines = []
    for answer, template in templates.items():
        if columns := [entry.column for entry in result.reliance if entry.can_do_without is answer]:
            each = ", one column at a time" if len(columns) > 1 else ""
            lines.append(template.format(columns=listed(columns, MOST_NAMED), each=each))
    return lines


def oddities(result: ExplorationResult) -> list[str]:
    """What is said of separable rows, of columns that repeat others, and of those that never vary."""
    lines = []
    if result.separable_rows == result.input.rows:
        lines.append(
            "The decisions are separable: a logistic model gets every row right, and its loss falls for ever as it is "
            "scaled up. So some weights have no limit."
        )
    elif result.separable_rows:
        lines.append(
            f"The decisions are separable on {counted(result.separable_rows, 'row')}: a logistic model can grow ever "
            "surer of those at no cost to the others. So some weights have no limit."
        )
    if result.dependent_columns:
        lines.append(
            f"The columns {listed(result.dependent_columns, MOST_NAMED)} repeat one another, wholly or in part. A "
            "weight on one can be offset by the others, so those weights can be anything."
        )
    if result.constant_columns:
        lines.append(
            f"A constant column has no weight of its own, and no model relies on it: {listed(result.constant_columns)}."
        )
    return lines

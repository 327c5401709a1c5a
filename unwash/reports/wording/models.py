"""Models as a report shows them: weights beside the honest model's, and the other kinds written out."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rashomon import Feature, shortest_repr
from unwash.notices import listed
from unwash.reports.blocks import Block, Invocation, Listing, Paragraph, Section, TextTable
from unwash.results.columns import ColumnOverview
from unwash.results.model import Model, explainer_of, lines_of

if TYPE_CHECKING:
    from unwash.commands.base import AuditResult

INTERCEPT = "(intercept)"
MOST_MEMBERS = 4  # of a mixture, in a table of weights
TERMS_SHOWN = 10  # the others are folded away
Weights = dict[str, float]  # by the term's name
RareCategories = list[tuple[str, str]] | None  # as a result has them


def is_weighted(model: Model) -> bool:
    """Whether a model is logistic, or a mixture of such."""
    return explainer_of(model).kinds == {"logistic"}


def listing(model: Model, result: AuditResult, invocation: Invocation | None) -> list[Block]:
    """A model as a person would write it, and what must be known to follow it.

    A page or a notebook may be passed on, and a rare value may be a person. So only the terminal, which has an
    `invocation`, names the rare categories.
    """
    names = {} if invocation else _term_names(result.honest.model, result.rare_categories, _columns_of(result))
    return _listing(model, result.honest.model, names)


def listing_beside(model: Model, plain_logistic: Model, rare_categories: RareCategories) -> list[Block]:
    """The same for a page, from the plain logistic model of the same table."""
    return _listing(model, plain_logistic, _term_names(plain_logistic, rare_categories, ()))


def unnamed_categories(result: AuditResult) -> frozenset[Feature]:
    """The categories that no page of this result names."""
    return _renamed(_term_names(result.honest.model, result.rare_categories, _columns_of(result)))


def on_missing_numbers(honest: Model) -> list[Block]:
    """A remark on how models read a missing number, if the table of this honest model has any."""
    with_missing = _numbers_with_missing_values(honest)
    return [Paragraph(f"A missing number counts as 0, as in {listed(with_missing)}.", "aside")] if with_missing else []


def _listing(model: Model, honest: Model, names: dict[Feature, str]) -> list[Block]:
    return [Listing(lines_of(model, _renamed(names))), *on_missing_numbers(honest)]


def _renamed(names: dict[Feature, str]) -> frozenset[Feature]:
    return frozenset(feature for feature, name in names.items() if name != feature.name)


def _numbers_with_missing_values(honest: Model) -> list[str]:
    """The columns of numbers or dates that have missing values. The honest model's file has a term for each."""
    content = honest.to_dict()
    numeric = {rule["column"] for rule in content["encoding"]["columns"] if rule["type"] != "category"}
    return [term["column"] for term in content["terms"] if "missing" in term and term["column"] in numeric]


def weight_tables(result: AuditResult, attack: Model | None, spreads_by_name: Mapping[str, float]) -> list[Block]:
    """The honest model's weights beside those of a logistic attack, with the terms that differ most first.

    An attack's scale is arbitrary, so it is brought to the honest model's, with each feature standardised.
    """
    names = _term_names(result.honest.model, result.rare_categories, _columns_of(result))
    feature_spreads = {
        name: spreads_by_name.get(feature.name, spreads_by_name.get(name, 1)) for feature, name in names.items()
    }
    ((_, honest_weights),) = _members(result.honest.model, names)
    members = _members(attack, names) if attack else []

    def size(weights: Weights) -> float:
        return math.hypot(*(weights[term] * feature_spreads.get(term, 1) for term in weights if term != INTERCEPT))

    attacks = {}
    for number, (chance, weights) in enumerate(members[:MOST_MEMBERS], 1):
        scale = size(honest_weights) / size(weights) if size(weights) and size(honest_weights) else 1
        heading = "Attack" if len(members) == 1 else f"Attack {number}, chance {chance:.3g}"
        attacks[heading] = {term: scale * weights.get(term, 0) for term in honest_weights}

    def difference(term: str) -> float:
        others = [weights[term] for weights in attacks.values()] or [0]
        return max(abs(weight - honest_weights[term]) for weight in others) * feature_spreads.get(term, 1)

    terms = [*sorted((term for term in honest_weights if term != INTERCEPT), key=difference, reverse=True), INTERCEPT]
    columns = {"Honest": honest_weights, **attacks}
    headings = ["Term", *columns]
    rows = [[term, *(shortest_repr(weights[term], signed=True) for weights in columns.values())] for term in terms]
    blocks: list[Block] = [TextTable([headings, *rows[:TERMS_SHOWN]])]
    if other_rows := rows[TERMS_SHOWN:]:
        blocks.append(Section(f"{len(other_rows)} more", [TextTable([headings, *other_rows])], "folded"))
    if len(members) > MOST_MEMBERS:
        blocks.append(
            Paragraph(f"The attack has {len(members) - MOST_MEMBERS} more members, in its model file.", "aside")
        )
    return blocks


def _columns_of(result: AuditResult) -> Sequence[ColumnOverview]:
    """The overview of the columns, which not every kind of result has."""
    return getattr(result, "columns", None) or ()


def _term_names(
    honest: Model, rare_categories: RareCategories, columns: Sequence[ColumnOverview]
) -> dict[Feature, str]:
    """What to call each term but the baselines. A pool of categories goes by its size, and a rare one by a number.

    Where a result does not say which are rare, any that may be so goes by a number too. The names come from the model's
    file, so a result gives the same page before it is saved and after.
    """
    content = honest.to_dict()
    rules = content["encoding"]["columns"]
    baselines = {Feature(rule["column"], tuple(rule["categories"][:1])) for rule in rules if "categories" in rule}
    weights = {feature: weight for feature, weight in _weights(content).items() if feature not in baselines}
    pool_sizes = Counter((feature.column, weight) for feature, weight in weights.items())
    names = {}
    for feature, weight in weights.items():
        pool_size = pool_sizes[feature.column, weight]
        # A feature of three values or more is named by their number, so any values will do.
        names[feature] = Feature(feature.column, feature.values * pool_size).name if pool_size >= 3 else feature.name
    if rare_categories is None:
        withheld = _not_known_to_be_common(columns, names)
        description = "unnamed value"
    else:
        withheld = [Feature(column, (value,)) for column, value in rare_categories]
        description = "rare value"
    for number, feature in enumerate(withheld, 1):
        if feature in names:
            names[feature] = f"{feature.column} is {description} {number}"
    return names


def _not_known_to_be_common(columns: Sequence[ColumnOverview], names: dict[Feature, str]) -> list[Feature]:
    """The categories that still go by their names, but for those that an overview of the columns lists as commonest."""
    common = {Feature(column.name, (value,)) for column in columns for value in column.commonest}
    named = (feature for feature, name in names.items() if name == feature.name)
    return [feature for feature in named if feature.values not in ((), (None,)) and feature not in common]


def _members(model: Model, names: dict[Feature, str]) -> list[tuple[float, Weights]]:
    """The chance and the weights of each member of a mixture, or of the one logistic model."""
    content = model.to_dict()
    members = []
    for member in content.get("members", [{"weight": 1.0, "model": content}]):
        weights = {INTERCEPT: member["model"]["intercept"]}
        weights |= {names[feature]: weight for feature, weight in _weights(member["model"]).items() if feature in names}
        members.append((member["weight"], weights))
    return members


def _weights(logistic: dict[str, Any]) -> dict[Feature, float]:
    """Each term's weight, from a logistic model's JSON."""
    weights = {}
    for term in logistic["terms"]:
        is_an_indicator = "equals" in term or "missing" in term
        weights[Feature(term["column"], (term.get("equals"),) if is_an_indicator else ())] = term["weight"]
    return weights

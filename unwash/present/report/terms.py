"""Models as a report shows them: weights beside the honest model's, and the other kinds written out."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from rashomon import Feature
from unwash.results.model import Model, lines_of, parts
from unwash.results.thresholds import RobustnessRecord

INTERCEPT = "(intercept)"
MOST_MEMBERS = 4


@dataclass(frozen=True)
class Terms:
    """`columns` has each model's weight for each term in `order`. `more_members` of a mixture are left out."""

    columns: dict[str, dict[str, float]]
    order: list[str]
    more_members: int


def is_weighted(model: Model) -> bool:
    return parts(model)[0].kinds == {"logistic"}


def written_out(model: Model, honest: Model) -> list[str]:
    """Its lines, with no name for any category that the honest model pools."""
    names = _term_names(honest)
    return lines_of(model, frozenset(feature for feature, name in names.items() if name != feature.name))


def compare_terms(result: RobustnessRecord) -> Terms:
    """An attack's scale is arbitrary, so it is brought to the honest model's, with each feature standardised."""
    names, spreads = _term_names(result.honest.model), result.feature_spreads
    ((_, honest),) = _members(result.honest.model, names)
    members = _members(result.attack.model, names) if result.attack and is_weighted(result.attack.model) else []

    def size(weights: dict[str, float]) -> float:
        return math.hypot(*(weights[term] * spreads.get(term, 1) for term in weights if term != INTERCEPT))

    columns = {"Honest": honest}
    for at, (chance, weights) in enumerate(members[:MOST_MEMBERS], 1):
        scale = size(honest) / size(weights) if size(weights) and size(honest) else 1
        name = "Attack" if len(members) == 1 else f"Attack {at}, chance {chance:.3g}"
        columns[name] = {term: scale * weights.get(term, 0) for term in honest}

    def difference(term: str) -> float:
        others = [weights[term] for weights in columns.values() if weights is not honest] or [0]
        return max(abs(weight - honest[term]) for weight in others) * spreads.get(term, 1)

    order = sorted((term for term in honest if term != INTERCEPT), key=difference, reverse=True)
    return Terms(columns, [*order, INTERCEPT], max(len(members) - MOST_MEMBERS, 0))


def _term_names(honest: Model) -> dict[Feature, str]:
    """What to call each term but the baselines. A pool goes by its size: a rare value may be a person.

    The names come from the model's file, so a result gives the same page before it is saved and after.
    """
    content = honest.to_dict()
    rules = content["encoding"]["columns"]
    baselines = {Feature(rule["column"], tuple(rule["categories"][:1])) for rule in rules if "categories" in rule}
    weights = {feature: weight for feature, weight in _weights(content).items() if feature not in baselines}
    sharing = Counter((feature.column, weight) for feature, weight in weights.items())
    return {
        feature: Feature(feature.column, feature.values * (size if size >= 3 else 1)).name
        for feature, weight in weights.items()
        for size in [sharing[feature.column, weight]]
    }


def _members(model: Model, names: dict[Feature, str]) -> list[tuple[float, dict[str, float]]]:
    """Each member's chance, and its weights by name."""
    content = model.to_dict()
    return [
        (
            member["weight"],
            {INTERCEPT: member["model"]["intercept"]}
            | {names[feature]: weight for feature, weight in _weights(member["model"]).items() if feature in names},
        )
        for member in content.get("members", [{"weight": 1.0, "model": content}])
    ]


def _weights(logistic: dict[str, Any]) -> dict[Feature, float]:
    return {
        Feature(term["column"], (term.get("equals"),) if term.keys() & {"equals", "missing"} else ()): term["weight"]
        for term in logistic["terms"]
    }

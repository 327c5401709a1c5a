"""A logistic model as scikit-learn has it: its weights by term, its probabilities, and methods that only it has."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from detect.arrays import Floats
from rashomon import Feature, Logistic
from unwash.tables.schema import Schema

Method = TypeVar("Method", bound=Callable[..., Any])

LEAST_MARGIN = 1e-15  # a smaller one could give both answers a probability of exactly a half


def term_weights(model: Logistic, schema: Schema) -> dict[Feature, float]:
    """The weight of each term, column by column.

    A column of numbers has a term, and then any for its being missing. A column of categories has one for each. So
    all models of one table have the same terms, however their categories were pooled.
    """
    weights: dict[Feature, float] = defaultdict(float)
    for feature, weight in zip(schema.features, model.coefficients.tolist(), strict=True):
        for part in feature.parts:
            weights[part] += weight
    terms = []
    for rule in schema.rules:
        if rule.type == "category":
            terms += [Feature(rule.column, (category,)) for category in rule.categories]
            continue
        terms.append(Feature(rule.column))
        if (is_missing := Feature(rule.column, (None,))) in weights:
            terms.append(is_missing)
    return {term: weights[term] for term in terms}


def probabilities(margins: Floats) -> Floats:
    """The probabilities of 0 and of 1, shape (n_rows, 2). That of 1 is the larger just where the margin is above 0."""
    clear = np.where(margins > 0, np.maximum(margins, LEAST_MARGIN), np.minimum(margins, -LEAST_MARGIN))
    return np.exp(-np.logaddexp(0, np.column_stack([clear, -clear])))


def require_logistic(kind: str, attribute: str) -> None:
    """Raise AttributeError, with the reason, unless a model of this kind has an attribute of logistic models."""
    if kind == "logistic":
        return
    if kind == "mixture":
        remedy = "It draws its answers at random, and `chance_of_positive` gives the chance of each."
    else:
        remedy = "It only says yes or no. Print it to see its rules."
    raise AttributeError(f"Only a logistic model has `{attribute}`, and this is a {kind} model. {remedy}")


def only_if_logistic(method: Method) -> Method:
    """A decorator for a method that an object lacks unless its `_require_logistic(name)` returns.

    scikit-learn's `available_if` would hide the reason, and is too slow to import for the commands that need no search.
    """
    return cast(Method, _LogisticMethod(method))


class _LogisticMethod:
    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is not None:
            instance._require_logistic(self._method.__name__)
        return self._method.__get__(instance, owner)

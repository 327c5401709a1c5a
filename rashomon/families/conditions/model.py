"""An explainer that is made of conditions, and how to simplify one without changing its predictions."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache
from typing import Self, TypeVar

import numpy as np

from detect.arrays import Bools, Floats, Ints
from rashomon.families.conditions.condition import Condition
from rashomon.problem.explainer import Explainer
from rashomon.problem.vocabulary import Feature, Vocabulary

Holds = Callable[[Condition], Bools]  # gives the rows for which a condition holds


@dataclass(frozen=True)
class ConditionModel(Explainer):
    """A tree, a rule list or a scorecard. `layout` is its form in the search that found it, if one did."""

    layout: Ints | None = field(default=None, compare=False, kw_only=True)

    @property
    @abstractmethod
    def conditions(self) -> list[Condition]:
        """All its conditions, in the order in which they are written."""

    @abstractmethod
    def decide(self, holds: Holds, all_rows: Bools) -> Bools:
        """The rows that get a 1, given those for which each condition holds. `all_rows` is true for each row."""

    def predict(self, X: Floats) -> Ints:
        return self.decide(lambda condition: condition.holds(X), np.ones(len(X), dtype=bool)).astype(int)

    @abstractmethod
    def replaced(self, index: int, replacement: Condition | bool) -> Self:
        """A copy with `conditions[index]` replaced. A bool leaves what remains if that always or never held."""


Model = TypeVar("Model", bound=ConditionModel)


def simplified(model: Model, X: Floats, vocabulary: Vocabulary) -> Model:
    """A model with the same predictions on X, no condition or category to spare, and round thresholds."""
    holds = cache(lambda condition: condition.holds(X))
    all_rows = np.ones(len(X), dtype=bool)
    predictions = model.decide(holds, all_rows)

    def simplify_condition(model: Model, index: int, reword: bool) -> Model:
        """Drop one condition if that changes no prediction, or else reword it if asked to."""
        never = model.replaced(index, False)
        if_false = never.decide(holds, all_rows)
        if np.array_equal(if_false, predictions):
            return never
        always = model.replaced(index, True)
        if_true = always.decide(holds, all_rows)
        if np.array_equal(if_true, predictions):
            return always
        if not reword:
            return model
        decisive_rows = np.flatnonzero(if_true != if_false)
        condition = model.conditions[index]
        plainest = _plainest(condition, X, decisive_rows, vocabulary)
        return model if plainest == condition else model.replaced(index, plainest)

    def simplify_each(model: Model, *, reword: bool) -> Model:
        for index in reversed(range(len(model.conditions))):
            if index < len(model.conditions):  # dropping one condition may drop others
                model = simplify_condition(model, index, reword)
        return model

    while True:
        n_conditions = len(model.conditions)
        model = simplify_each(model, reword=True)
        if len(model.conditions) < n_conditions:
            continue
        # A threshold that moves may leave another condition idle, so the last pass only prunes.
        model = simplify_each(model, reword=False)
        if len(model.conditions) >= n_conditions:
            return model


def _plainest(condition: Condition, X: Floats, rows: Ints, vocabulary: Vocabulary) -> Condition:
    """The plainest condition that agrees with this one on these rows of X."""
    if condition.tested.values:
        return _without_absent_categories(condition, X, rows, vocabulary)
    numbers = X[rows, condition.features[0]]
    is_above = numbers > condition.threshold
    if is_above.all() or not is_above.any():
        return condition
    missing_flag = vocabulary.position.get(Feature(condition.tested.column, (None,)))
    if missing_flag is not None:
        differs = is_above != (X[:, missing_flag][rows] > 0)
        if differs.all() or not differs.any():  # all that it tells is whether the number is missing
            is_missing = Condition.on(vocabulary.features[missing_flag], vocabulary)
            return ~is_missing if condition.negated != differs[0] else is_missing
    return replace(condition, threshold=roundest(float(numbers[~is_above].max()), float(numbers[is_above].min())))


def _without_absent_categories(condition: Condition, X: Floats, rows: Ints, vocabulary: Vocabulary) -> Condition:
    """A condition on categories, less those that none of these rows has, unless that would leave none."""
    absent: set[str | None] = set()
    for position in condition.features:
        if not X[:, position][rows].any():
            absent.update(vocabulary.features[position].values)
    values = condition.tested.values
    kept = tuple(value for value in values if value not in absent) or values
    return replace(Condition.on(Feature(condition.tested.column, kept), vocabulary), negated=condition.negated)


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is at least `low` and below `high`; of several, the most central."""
    if low <= 0 < high:
        return 0.0
    middle = (Decimal(repr(low)) + Decimal(repr(high))) / 2
    leading_digit = Decimal(max(abs(low), abs(high))).adjusted()
    for digit in range(leading_digit, leading_digit - 17, -1):
        unit = Decimal(1).scaleb(digit)
        for multiple in (round(middle / unit), math.floor(middle / unit)):
            candidate = float(multiple * unit)
            if low <= candidate < high:
                return candidate
    return low

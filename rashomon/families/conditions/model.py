"""An explainer that is made of conditions, and the tidying that leaves its predictions as they are."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache
from typing import Self, TypeVar

import numpy as np

from detect.arrays import Bools, Floats, Ints
from rashomon.families.conditions.condition import Condition
from rashomon.problem.explainer import Explainer
from rashomon.problem.vocabulary import Feature, Vocabulary

Holds = Callable[[Condition], Bools]


@dataclass(frozen=True)
class Conditional(Explainer):
    """`layout` is where a search found it, if one did."""

    layout: Ints | None = field(default=None, compare=False, kw_only=True)

    @property
    @abstractmethod
    def conditions(self) -> list[Condition]:
        """In the order in which they are written."""

    @abstractmethod
    def decide(self, holds: Holds, everyone: Bools) -> Bools:
        """The rows that get a 1, given those for which each condition holds. `everyone` is true for each row."""

    def predict(self, X: Floats) -> Ints:
        return self.decide(lambda condition: condition.holds(X), np.ones(len(X), dtype=bool)).astype(int)

    @abstractmethod
    def replaced(self, at: int, new: Condition | bool) -> Self:
        """With another condition in that place, or with what remains if it always or never held."""


Model = TypeVar("Model", bound=Conditional)


def tidied(model: Model, X: Floats, vocabulary: Vocabulary) -> Model:
    """The same predictions on X with no condition or category to spare, and with round thresholds."""
    holds, everyone = cache(lambda condition: condition.holds(X)), np.ones(len(X), dtype=bool)
    ones = model.decide(holds, everyone)

    def simpler(model: Model, at: int, *, plain: bool) -> Model:
        never, always = (model.replaced(at, truth) for truth in (False, True))
        if np.array_equal(if_not := never.decide(holds, everyone), ones):
            return never
        if np.array_equal(if_so := always.decide(holds, everyone), ones):
            return always
        if not plain:
            return model
        return model.replaced(at, _plainest(model.conditions[at], X, np.flatnonzero(if_so != if_not), vocabulary))

    def shortened(*, plain: bool) -> bool:
        nonlocal model
        before = len(model.conditions)
        for at in reversed(range(before)):
            if at < len(model.conditions):
                model = simpler(model, at, plain=plain)
        return len(model.conditions) < before

    # A threshold that moves may leave another condition idle, so the last pass only prunes.
    while shortened(plain=True) or shortened(plain=False):
        pass
    return model


def _plainest(condition: Condition, X: Floats, rows: Ints, vocabulary: Vocabulary) -> Condition:
    """The plainest condition that holds for the same of these rows."""
    column, values = condition.tested.column, condition.tested.values
    if not values:
        numbers = X[:, condition.features[0]][rows]
        above = numbers > condition.threshold
        if above.all() or not above.any():
            return condition
        if (flag := vocabulary.position.get(Feature(column, (None,)))) is not None:
            differs = above != (X[:, flag][rows] > 0)
            if differs.all() or not differs.any():  # all that it tells is whether the number is missing
                missing = Condition.on(vocabulary.features[flag], vocabulary)
                return ~missing if condition.negated != differs[0] else missing
        return replace(condition, threshold=roundest(float(numbers[~above].max()), float(numbers[above].min())))
    present = [at for at in vocabulary.by_column[column] if X[:, at][rows].any()]
    absent = {value for at in condition.features if at not in present for value in vocabulary.features[at].values}
    kept = tuple(value for value in values if value not in absent) or values
    return replace(Condition.on(Feature(column, kept), vocabulary), negated=condition.negated)


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is at least `low` and below `high`; of several, the most central."""
    if low <= 0 < high:
        return 0.0

    def candidates() -> Iterator[float]:
        middle = (Decimal(repr(low)) + Decimal(repr(high))) / 2
        first = Decimal(max(abs(low), abs(high))).adjusted()
        for digit in range(first, first - 17, -1):
            step = Decimal(1).scaleb(digit)
            yield from (float(whole * step) for whole in (round(middle / step), math.floor(middle / step)))

    return next((value for value in candidates() if low <= value < high), low)

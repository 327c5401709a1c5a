"""The scorecard explainer: its predictions, and its saved form."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator

from detect.arrays import Bools
from rashomon.families.base import Number, SavedForm, at_most
from rashomon.families.conditions.condition import Condition, SavedCondition
from rashomon.families.conditions.model import Conditional, Holds
from rashomon.problem.explainer import LARGEST, SizeLimits
from rashomon.problem.vocabulary import Feature, Vocabulary, in_full

MOST_POINTS = 5


class Item(NamedTuple):
    condition: Condition
    points: int


@dataclass(frozen=True)
class Scorecard(Conditional):
    """Predicts 1 where the points of the items whose conditions hold add up to more than `threshold`."""

    kind: ClassVar[str] = "scorecard"
    items: tuple[Item, ...]
    threshold: float

    @classmethod
    def of(cls, items: Iterable[tuple[Condition | bool, int]], threshold: float) -> Self:
        """With no condition that is settled or negated, equal ones as one item, and the smallest points that do."""
        kept: list[Item] = []
        for condition, points in items:
            if isinstance(condition, bool):
                threshold -= points * condition
                continue
            if condition.negated:
                condition, points, threshold = ~condition, -points, threshold - points
            twins = (one for one in kept if one.condition == condition and abs(one.points + points) <= MOST_POINTS)
            if twin := next(twins, None):
                kept.remove(twin)
            kept.append(Item(condition, points + (twin.points if twin else 0)))
        unit = math.gcd(*(item.points for item in kept)) or 1
        return cls(tuple(Item(one, points // unit) for one, points in kept if points), math.floor(threshold / unit))

    def decide(self, holds: Holds, everyone: Bools) -> Bools:
        earned = (np.int16(points) * holds(condition) for condition, points in self.items)
        return sum(earned, np.zeros(len(everyone), np.int16)) > float(self.threshold)

    @property
    def conditions(self) -> list[Condition]:
        return [item.condition for item in self.items]

    def replaced(self, at: int, new: Condition | bool) -> Self:
        items = [(new if place == at else one, points) for place, (one, points) in enumerate(self.items)]
        return replace(self.of(items, self.threshold), layout=self.layout)

    def oversize(self, limits: SizeLimits) -> str | None:
        fault = f"the scorecard is too long: it has {len(self.items)} items, and --max-items is {limits.max_items}"
        return fault if len(self.items) > limits.max_items else None

    def to_json(self, vocabulary: Vocabulary) -> dict[str, Any]:
        items = [{**condition.to_json(), "points": points} for condition, points in self.items]
        return {"kind": self.kind, "items": items, "threshold": self.threshold}

    def describe(self, vocabulary: Vocabulary) -> Iterator[str]:
        if not self.items:
            yield f"predict {int(self.threshold < 0)}"
            return
        yield f"predict 1 if the points add up to more than {in_full(self.threshold)}:"
        yield from (f"  {points:+d} if {condition.words(vocabulary)}" for condition, points in self.items)


def _check_points(points: Any) -> int:
    if isinstance(points, bool) or points not in range(-MOST_POINTS, MOST_POINTS + 1):
        raise ValueError(f"points must be whole numbers from -{MOST_POINTS} to {MOST_POINTS}, not {repr(points)[:40]}")
    return int(points)


class _SavedItem(SavedCondition):
    points: Annotated[int, BeforeValidator(_check_points)]


class SavedScorecard(SavedForm):
    items: Annotated[list[_SavedItem], at_most(LARGEST.max_items, "scorecard", "items")]
    threshold: Number

    def reads(self) -> dict[Feature, Feature]:
        return {item.tested: item.tested for item in self.items}

    def build(self, vocabulary: Vocabulary) -> Scorecard:
        items = tuple(Item(item.condition(vocabulary), item.points) for item in self.items)
        return Scorecard(items, int(self.threshold) if self.threshold.is_integer() else self.threshold)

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
from rashomon.families.conditions.model import ConditionModel, Holds
from rashomon.problem.explainer import MAX_SIZE_LIMITS, SizeLimits
from rashomon.problem.vocabulary import Feature, Vocabulary, shortest_repr

MAX_POINTS = 5


class Item(NamedTuple):
    """One line of a scorecard: the points that a row earns if the condition holds."""

    condition: Condition
    points: int


@dataclass(frozen=True)
class Scorecard(ConditionModel):
    """A model that predicts 1 where the points of the items that hold add up to more than `threshold`."""

    kind: ClassVar[str] = "scorecard"
    items: tuple[Item, ...]
    threshold: float

    @classmethod
    def of(cls, items: Iterable[tuple[Condition | bool, int]], threshold: float) -> Self:
        """The scorecard in its simplest form.

        No condition is a bool or is negated, equal conditions are one item, and the points are as small as can be.
        """
        kept: list[Item] = []
        for condition, points in items:
            if isinstance(condition, bool):
                if condition:
                    threshold -= points
                continue
            if condition.negated:
                threshold -= points
                condition = ~condition
                points = -points
            for earlier in kept:
                if earlier.condition == condition and abs(earlier.points + points) <= MAX_POINTS:
                    kept.remove(earlier)
                    points += earlier.points
                    break
            kept.append(Item(condition, points))
        unit = math.gcd(*(item.points for item in kept)) or 1
        reduced = tuple(Item(item.condition, item.points // unit) for item in kept if item.points)
        return cls(reduced, math.floor(threshold / unit))

    def decide(self, holds: Holds, all_rows: Bools) -> Bools:
        earned = (np.int16(points) * holds(condition) for condition, points in self.items)
        return sum(earned, np.zeros(len(all_rows), np.int16)) > float(self.threshold)

    @property
    def conditions(self) -> list[Condition]:
        return [item.condition for item in self.items]

    def replaced(self, index: int, replacement: Condition | bool) -> Self:
        items: list[tuple[Condition | bool, int]] = list(self.items)
        items[index] = (replacement, self.items[index].points)
        return replace(self.of(items, self.threshold), layout=self.layout)

    def oversize(self, limits: SizeLimits) -> str | None:
        if len(self.items) <= limits.max_items:
            return None
        return f"the scorecard is too long: it has {len(self.items)} items, and --max-items is {limits.max_items}"

    def to_json(self, vocabulary: Vocabulary) -> dict[str, Any]:
        items = [{**condition.to_json(), "points": points} for condition, points in self.items]
        return {"kind": self.kind, "items": items, "threshold": self.threshold}

    def describe(self, vocabulary: Vocabulary) -> Iterator[str]:
        if not self.items:
            yield f"predict {int(self.threshold < 0)}"
            return
        yield f"predict 1 if the points add up to more than {shortest_repr(self.threshold)}:"
        for condition, points in self.items:
            yield f"  {points:+d} if {condition.describe(vocabulary)}"


def _check_points(points: Any) -> int:
    if isinstance(points, bool) or points not in range(-MAX_POINTS, MAX_POINTS + 1):
        raise ValueError(f"points must be whole numbers from -{MAX_POINTS} to {MAX_POINTS}, not {repr(points)[:40]}")
    return int(points)


class _SavedItem(SavedCondition):
    """The JSON of one item."""

    points: Annotated[int, BeforeValidator(_check_points)]


class SavedScorecard(SavedForm):
    """The JSON of a scorecard."""

    items: Annotated[list[_SavedItem], at_most(MAX_SIZE_LIMITS.max_items, "scorecard", "items")]
    threshold: Number

    def reads(self) -> dict[Feature, Feature]:
        return {item.tested: item.tested for item in self.items}

    def build(self, vocabulary: Vocabulary) -> Scorecard:
        items = tuple(Item(item.condition(vocabulary), item.points) for item in self.items)
        return Scorecard(items, int(self.threshold) if self.threshold.is_integer() else self.threshold)

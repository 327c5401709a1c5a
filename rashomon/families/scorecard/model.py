"""The scorecard explainer: its predictions, and its saved form."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np

from detect.arrays import Bools, Ints
from rashomon.families.base import MOST_SAVED_PARTS, Number, SavedForm, at_most
from rashomon.families.conditions.condition import Condition, SavedCondition
from rashomon.families.conditions.layouts.scorecard import MAX_POINTS
from rashomon.families.conditions.model import ConditionModel, Holds
from rashomon.problem.explainer import SizeLimits
from rashomon.problem.vocabulary import Feature, Vocabulary, shortest_repr


class Item(NamedTuple):
    """One line of a scorecard: the points that a row earns if the condition holds."""

    condition: Condition
    points: float


@dataclass(frozen=True)
class Scorecard(ConditionModel):
    """A model that predicts 1 where the points of the items that hold add up to more than `threshold`."""

    kind: ClassVar[str] = "scorecard"
    items: tuple[Item, ...]
    threshold: float

    @classmethod
    def of(cls, items: Iterable[tuple[Condition | bool, float]], threshold: float) -> Self:
        """A scorecard with whole points, in its simplest form.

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
        unit = math.gcd(*(int(item.points) for item in kept)) or 1
        reduced = tuple(Item(item.condition, item.points // unit) for item in kept if item.points)
        return cls(reduced, math.floor(threshold / unit))

    def decide(self, holds: Holds, all_rows: Bools) -> Bools:
        points, threshold = self._in_whole_numbers
        totals = np.zeros(len(all_rows), points.dtype)
        for position, item in enumerate(self.items):
            totals += points[position : position + 1] * holds(item.condition)
        return totals > threshold

    @cached_property
    def _in_whole_numbers(self) -> tuple[Ints, int]:
        """The points and the threshold in a unit that makes every sum exact, so that 0.1 and 0.2 are not over 0.3."""
        points = [Fraction(str(item.points)) for item in self.items]
        unit = math.lcm(*(value.denominator for value in points))
        whole = [int(value * unit) for value in points]
        smallest_type = np.min_scalar_type(-sum(map(abs, whole)) - 1)
        return np.array(whole, smallest_type), math.floor(Fraction(str(self.threshold)) * unit)

    @property
    def conditions(self) -> list[Condition]:
        return [item.condition for item in self.items]

    def replaced(self, index: int, replacement: Condition | bool) -> Self:
        items: list[tuple[Condition | bool, float]] = list(self.items)
        items[index] = (replacement, self.items[index].points)
        return replace(self.of(items, self.threshold), layout=self.layout)

    def oversize(self, limits: SizeLimits) -> str | None:
        if odd := [item.points for item in self.items if item.points not in range(-MAX_POINTS, MAX_POINTS + 1)]:
            return f"points must be whole numbers from -{MAX_POINTS} to {MAX_POINTS}, not {odd[0]}"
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
            yield f"  {shortest_repr(points, signed=True)} if {condition.describe(vocabulary)}"


class _SavedItem(SavedCondition):
    """The JSON of one item."""

    points: Number


class SavedScorecard(SavedForm):
    """The JSON of a scorecard."""

    items: Annotated[list[_SavedItem], at_most(MOST_SAVED_PARTS, "scorecard", "items")]
    threshold: Number

    def reads(self) -> dict[Feature, Feature]:
        return {item.tested: item.tested for item in self.items}

    def build(self, vocabulary: Vocabulary) -> Scorecard:
        items = tuple(Item(item.condition(vocabulary), _as_written(item.points)) for item in self.items)
        return Scorecard(items, _as_written(self.threshold))


def _as_written(number: float) -> float:
    """A whole number without its decimal point."""
    return int(number) if number.is_integer() and abs(number) < 1e15 else number

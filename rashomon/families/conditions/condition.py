"""A condition on one column: where it holds, how it is written, and its saved form."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from detect.arrays import Bools, Floats
from rashomon.families.base import Number, StrictModel
from rashomon.problem.vocabulary import Feature, Vocabulary

MAX_NAMED = 25  # categories of one condition; a person does not read a longer list
_PLAIN_TEXT = re.compile(r"[\w./+-]+( [\w./+-]+)*")
_RESERVED_WORDS = {"and", "is", "missing", "not", "one"}


@dataclass(frozen=True)
class Condition:
    """A test that a number is above `threshold`, or that a column is one of `tested.values`.

    Attributes:
        features: The positions of the encoded features that stand for `tested`.
        baseline_of: If the baseline category is among the values, the positions of all the features of its column.
    """

    tested: Feature
    features: tuple[int, ...]
    threshold: float = 0.5
    baseline_of: tuple[int, ...] = ()
    negated: bool = False

    @classmethod
    def on(cls, tested: Feature, vocabulary: Vocabulary, threshold: float = 0.5) -> "Condition":
        """The condition that tests `tested`. Raises ValueError if the encoded features cannot express it."""
        if tested in vocabulary.position:
            return cls(tested, (vocabulary.position[tested],), threshold)
        positions = vocabulary.by_column.get(tested.column, ())
        categories = vocabulary.columns.get(tested.column, ())
        named = set(tested.values)
        if not positions:
            raise ValueError(f"it reads {tested.column!r}, which is none of the features")
        if not (named and categories):
            contents = "categories, and needs `one_of`" if categories else "numbers, and needs `above`"
            raise ValueError(f"column {tested.column!r} holds {contents}")

        baseline = categories[0]
        features = tuple(position for position in positions if named.issuperset(vocabulary.features[position].values))
        covered = {baseline, *(value for position in features for value in vocabulary.features[position].values)}
        for value in tested.values:
            if value not in covered:
                reason = "is pooled with other rare ones" if value in categories else "does not occur"
                raise ValueError(f"the category {value!r} of column {tested.column!r} {reason}")
        return cls(tested, features, baseline_of=positions if baseline in named else ())

    def __invert__(self) -> "Condition":
        return replace(self, negated=not self.negated)

    def holds(self, X: Floats) -> Bools:
        """Whether it holds for each row of X."""
        matches = [X[:, position] > self.threshold for position in self.features]
        if self.baseline_of:
            first, *others = (X[:, position] for position in self.baseline_of)
            matches.append((sum(others, first) == 0) & ~np.signbit(first))  # see `UNSEEN`
        return np.logical_or.reduce(matches) != self.negated

    def to_json(self) -> dict[str, Any]:
        content: dict[str, Any] = {"column": self.tested.column}
        if self.tested.values:
            content["one_of"] = list(self.tested.values)
        else:
            content["above"] = self.threshold
        if self.negated:
            content["not"] = True
        return content

    def describe(self, vocabulary: Vocabulary) -> str:
        """The condition in words, such as "age > 30" or "job is one of clerk, nurse"."""
        column = self.tested.column
        values = self.tested.values
        if not values:
            operator = "<=" if self.negated else ">"
            limit = self.threshold
            least_above = math.nextafter(limit, math.inf)
            if len(repr(least_above)) + 3 < len(repr(limit)):  # it was typed as "at least" that number
                operator = "<" if self.negated else ">="
                limit = least_above + 0.0
            return f"{_quoted(column)} {operator} {vocabulary.amount(column, limit)}"
        names = [_quoted(name) for name in sorted(value for value in values if value is not None)]
        if None in values:
            names.append("missing")
        if len(names) > MAX_NAMED or not vocabulary.unnamed.isdisjoint(self.tested.parts):
            listed = f"one of {len(names):,} values" if len(names) > 1 else "an unnamed value"
        elif len(names) > 1:
            listed = f"one of {', '.join(names)}"
        else:
            listed = names[0]
        verb = "is not" if self.negated else "is"
        return f"{_quoted(column)} {verb} {listed}"


def _quoted(text: str) -> str:
    """The text, in quotes if it could be taken for part of the sentence around it."""
    return text if _PLAIN_TEXT.fullmatch(text) and _RESERVED_WORDS.isdisjoint(text.split()) else repr(text)


class SavedCondition(StrictModel):
    """The JSON of a condition: a column, and either a threshold or a list of categories."""

    column: str
    above: Number | None = None
    one_of: list[str | None] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_one_test(self) -> Self:
        if (self.above is None) != bool(self.one_of):
            raise ValueError("a condition needs either `above` or `one_of`, with one category or more")
        return self

    @property
    def tested(self) -> Feature:
        return Feature(self.column, tuple(self.one_of))

    def condition(self, vocabulary: Vocabulary) -> Condition:
        return Condition.on(self.tested, vocabulary, 0.5 if self.above is None else self.above)

"""A condition on one column: where it holds, how it is written, and its saved form."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from detect.arrays import Bools, Floats
from rashomon.families.base import Number, Strict
from rashomon.problem.vocabulary import Feature, Vocabulary

MOST_NAMED = 25  # categories of one condition; a person does not read a longer list
_PLAIN, _OUR_WORDS = re.compile(r"[\w./+-]+( [\w./+-]+)*"), {"and", "is", "missing", "not", "one"}


@dataclass(frozen=True)
class Condition:
    """Holds where a number is above `threshold`, or where a column is one of `tested.values`.

    Attributes:
        features: The encoded features that stand for `tested`.
        baseline_of: If the baseline is among the values, all the features of its column.
    """

    tested: Feature
    features: tuple[int, ...]
    threshold: float = 0.5
    baseline_of: tuple[int, ...] = ()
    negated: bool = False

    @classmethod
    def on(cls, tested: Feature, vocabulary: Vocabulary, threshold: float = 0.5) -> "Condition":
        """Raises ValueError if the encoded features cannot express it."""
        if tested in vocabulary.position:
            return cls(tested, (vocabulary.position[tested],), threshold)
        named, own = set(tested.values), vocabulary.by_column.get(tested.column, ())
        categories = vocabulary.columns.get(tested.column, ())
        if not own:
            raise ValueError(f"it reads {tested.column!r}, which is none of the features")
        if not (named and categories):
            sort = "categories, and needs `one_of`" if categories else "numbers, and needs `above`"
            raise ValueError(f"column {tested.column!r} holds {sort}")
        features = tuple(at for at in own if named.issuperset(vocabulary.features[at].values))
        if left := named - {categories[0], *(value for at in features for value in vocabulary.features[at].values)}:
            odd = next(value for value in tested.values if value in left)
            why = "is pooled with other rare ones" if odd in categories else "does not occur"
            raise ValueError(f"the category {odd!r} of column {tested.column!r} {why}")
        return cls(tested, features, baseline_of=own if categories[0] in named else ())

    def __invert__(self) -> "Condition":
        return replace(self, negated=not self.negated)

    def holds(self, X: Floats) -> Bools:
        met = [X[:, at] > self.threshold for at in self.features]
        if self.baseline_of:
            first, *others = (X[:, at] for at in self.baseline_of)
            met.append((sum(others, first) == 0) & ~np.signbit(first))  # see `UNSEEN`
        return np.logical_or.reduce(met) != self.negated

    def to_json(self) -> dict[str, Any]:
        test = {"one_of": list(self.tested.values)} if self.tested.values else {"above": self.threshold}
        return {"column": self.tested.column, **test, **({"not": True} if self.negated else {})}

    def words(self, vocabulary: Vocabulary) -> str:
        column, values = self.tested.column, self.tested.values
        if not values:
            return f"{_quoted(column)} {'<=' if self.negated else '>'} {vocabulary.amount(column, self.threshold)}"
        names = [*map(_quoted, sorted(value for value in values if value is not None)), *["missing"] * (None in values)]
        listed = f"one of {', '.join(names)}" if len(names) > 1 else names[0]
        if len(names) > MOST_NAMED or not vocabulary.unnamed.isdisjoint(self.tested.parts):
            listed = f"one of {len(names):,} values"
        return f"{_quoted(column)} is {'not ' * self.negated}{listed}"


def _quoted(text: str) -> str:
    """In quotes, if it could be taken for part of the sentence around it."""
    return text if _PLAIN.fullmatch(text) and _OUR_WORDS.isdisjoint(text.split()) else repr(text)


class SavedCondition(Strict):
    column: str
    above: Number | None = None
    one_of: list[str | None] = Field(default_factory=list)

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if (self.above is None) != bool(self.one_of):
            raise ValueError("a condition needs either `above` or `one_of`, with one category or more")
        return self

    @property
    def tested(self) -> Feature:
        return Feature(self.column, tuple(self.one_of))

    def condition(self, vocabulary: Vocabulary) -> Condition:
        return Condition.on(self.tested, vocabulary, 0.5 if self.above is None else self.above)

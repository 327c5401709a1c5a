"""What every kind of explainer gives, and the random choice among several."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.problem.vocabulary import Vocabulary, in_full

WEIGHT_TOLERANCE = 1e-9


@dataclass(frozen=True)
class SizeLimits:
    """How large a tree, a rule list and a scorecard may be."""

    max_depth: int = 4
    max_rules: int = 6
    max_items: int = 8


LARGEST = SizeLimits(max_depth=10, max_rules=40, max_items=40)  # that can be asked for


class Explainer(ABC):
    """A model over the encoded features, in the user's units.

    Attributes:
        kind: Its family's key in `FAMILIES`.
        format: The first format of models' files that has this kind.
    """

    kind: ClassVar[str]
    format: ClassVar[int] = 2

    @abstractmethod
    def predict(self, X: Floats) -> Ints:
        """0 or 1 for each row."""

    def margins(self, X: Floats) -> Floats | None:
        """The log-odds of each row, if this kind has them. It then has a logistic loss, and predicts 1 above 0."""
        return None

    @property
    def kinds(self) -> frozenset[str]:
        """Its kind or, for a mixture, those of its members."""
        return frozenset(member.kind for member in Mixture.of(self).members)

    def oversize(self, limits: SizeLimits) -> str | None:
        """Words for how it breaks the limit on its kind's size, if it does."""
        return None

    def to_json(self, vocabulary: Vocabulary) -> dict[str, Any]:
        """Its saved form, with `kind`, as its family's `SavedForm` reads it. Every family's model has one."""
        raise NotImplementedError

    def describe(self, vocabulary: Vocabulary) -> Iterator[str]:
        """The lines that show it to a person."""
        yield json.dumps(self.to_json(vocabulary))


@dataclass(frozen=True, eq=False)
class Mixture(Explainer):
    """Answers each row by one of its members, drawn with these weights. It is scored by its expected counts."""

    kind: ClassVar[str] = "mixture"
    members: tuple[Explainer, ...]
    weights: Floats

    @classmethod
    def of(cls, model: Explainer) -> "Mixture":
        """A mixture as it is, and any other model as a mixture of one."""
        return model if isinstance(model, Mixture) else cls((model,), np.ones(1))

    def predict(self, X: Floats) -> Floats:
        """Each row's chance of a 1."""
        chances = sum(weight * member.predict(X) for weight, member in zip(self.weights, self.members, strict=True))
        return np.clip(chances, 0, 1)

    def oversize(self, limits: SizeLimits) -> str | None:
        return next(filter(None, (member.oversize(limits) for member in self.members)), None)

    def to_json(self, vocabulary: Vocabulary) -> dict[str, Any]:
        members = zip(self.weights.tolist(), self.members, strict=True)
        return {"kind": self.kind, "members": [{"weight": w, "model": one.to_json(vocabulary)} for w, one in members]}

    def describe(self, vocabulary: Vocabulary) -> Iterator[str]:
        for weight, member in zip(self.weights, self.members, strict=True):
            yield f"with chance {in_full(weight)}:"
            yield from ("    " + line for line in member.describe(vocabulary))


def is_distribution(weights: Floats) -> bool:
    return bool(len(weights) and (weights >= 0).all() and abs(weights.sum() - 1) <= WEIGHT_TOLERANCE)

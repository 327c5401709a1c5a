"""The interface of every kind of explainer, and the mixture of several."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.problem.vocabulary import Vocabulary, shortest_repr

WEIGHT_TOLERANCE = 1e-9


@dataclass(frozen=True)
class SizeLimits:
    """How large a tree, a rule list and a scorecard may be."""

    max_depth: int = 4
    max_rules: int = 6
    max_items: int = 8


MAX_SIZE_LIMITS = SizeLimits(max_depth=10, max_rules=40, max_items=40)  # the largest limits that a user can ask for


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
        """The prediction, 0 or 1, for each row of X."""

    def margins(self, X: Floats) -> Floats | None:
        """Each row's log-odds, or None. A kind that has them has a logistic loss, and predicts 1 above 0."""
        return None

    @property
    def kinds(self) -> frozenset[str]:
        """The model's kind or, for a mixture, the kinds of its members."""
        return frozenset(member.kind for member in Mixture.of(self).members)

    def oversize(self, limits: SizeLimits) -> str | None:
        """A phrase that says how the model breaks its kind's size limit, or None if it does not."""
        return None

    def to_json(self, vocabulary: Vocabulary) -> dict[str, Any]:
        """The JSON that the family's `SavedForm` reads, with `kind`. Every family's model must override this."""
        raise NotImplementedError

    def describe(self, vocabulary: Vocabulary) -> Iterator[str]:
        """The lines of text that show the model to a person."""
        yield json.dumps(self.to_json(vocabulary))


@dataclass(frozen=True, eq=False)
class Mixture(Explainer):
    """A randomised model: each row is answered by a member drawn by `weights`. It is scored by expected counts."""

    kind: ClassVar[str] = "mixture"
    members: tuple[Explainer, ...]
    weights: Floats

    @classmethod
    def of(cls, model: Explainer) -> "Mixture":
        """The model itself if it is a mixture, and otherwise a mixture with it as the only member."""
        return model if isinstance(model, Mixture) else cls((model,), np.ones(1))

    def predict(self, X: Floats) -> Floats:
        """Each row's probability of the prediction 1."""
        chances = sum(weight * member.predict(X) for weight, member in zip(self.weights, self.members, strict=True))
        return np.clip(chances, 0, 1)

    def oversize(self, limits: SizeLimits) -> str | None:
        return next(filter(None, (member.oversize(limits) for member in self.members)), None)

    def to_json(self, vocabulary: Vocabulary) -> dict[str, Any]:
        members = [
            {"weight": weight, "model": member.to_json(vocabulary)}
            for weight, member in zip(self.weights.tolist(), self.members, strict=True)
        ]
        return {"kind": self.kind, "members": members}

    def describe(self, vocabulary: Vocabulary) -> Iterator[str]:
        for weight, member in zip(self.weights, self.members, strict=True):
            yield f"with chance {shortest_repr(weight)}:"
            yield from ("    " + line for line in member.describe(vocabulary))


def is_distribution(weights: Floats) -> bool:
    """Whether the weights are not negative and sum to 1, within `WEIGHT_TOLERANCE`."""
    return bool(len(weights) and (weights >= 0).all() and abs(weights.sum() - 1) <= WEIGHT_TOLERANCE)

"""A random choice among explainers."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from detect.arrays import Floats
from rashomon.families.logistic.model import Logistic
from rashomon.families.tree.model import Tree

WEIGHT_TOLERANCE = 1e-9


def is_distribution(weights: Floats) -> bool:
    return bool(len(weights) and (weights >= 0).all() and abs(weights.sum() - 1) <= WEIGHT_TOLERANCE)


@dataclass(frozen=True, eq=False)
class Mixture:
    """Answers each row by one of its members, drawn with these weights. It is scored by its expected counts."""

    kind: ClassVar[str] = "mixture"
    members: tuple[Logistic | Tree, ...]
    weights: Floats

    @classmethod
    def of(cls, model: "Logistic | Tree | Mixture") -> "Mixture":
        """A mixture as it is, and any other model as a mixture of one."""
        return model if isinstance(model, Mixture) else cls((model,), np.ones(1))

    def chance_of_positive(self, X: Floats) -> Floats:
        chances = sum(weight * member.predict(X) for weight, member in zip(self.weights, self.members, strict=True))
        return np.clip(chances, 0, 1)

"""The decision-tree explainer."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from detect.arrays import Floats, Ints


@dataclass(frozen=True)
class Leaf:
    prediction: int


@dataclass(frozen=True)
class Branch:
    """Sends a row to `above` if its encoded feature is above the threshold, and otherwise to `below`."""

    feature: int
    threshold: float
    above: "Leaf | Branch"
    below: "Leaf | Branch"


@dataclass(frozen=True)
class Tree:
    kind: ClassVar[str] = "tree"
    root: Leaf | Branch

    def predict(self, X: Floats) -> Ints:
        predictions = np.empty(len(X), dtype=int)
        pending = [(self.root, np.arange(len(X)))]
        while pending:
            node, rows = pending.pop()
            if isinstance(node, Leaf):
                predictions[rows] = node.prediction
            else:
                above = X[rows, node.feature] > node.threshold
                pending += [(node.above, rows[above]), (node.below, rows[~above])]
        return predictions

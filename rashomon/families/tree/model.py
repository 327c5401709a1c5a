"""The decision-tree explainer: its predictions, and its saved form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from detect.arrays import Bools, Floats, Ints
from rashomon.families.base import Number, SavedForm, Strict
from rashomon.problem.explainer import Explainer
from rashomon.problem.vocabulary import Feature, Vocabulary

DEEPEST = 32  # of a tree that is read from a file


@dataclass(frozen=True)
class Leaf:
    prediction: int


@dataclass(frozen=True)
class Branch:
    """Sends a row to `above` if the sum of these encoded features is above the threshold, and otherwise to `below`.

    Several features are categories of one column. All of them together set apart its baseline, which has no feature.
    """

    features: tuple[int, ...]
    threshold: float
    above: "Node"
    below: "Node"

    def goes_above(self, X: Floats, rows: Ints) -> Bools:
        return summed(X, self.features, rows) > self.threshold

    def tested(self, vocabulary: Vocabulary) -> Feature:
        parts = [vocabulary.features[at] for at in self.features]
        return Feature(parts[0].column, tuple(value for part in parts for value in part.values))


Node = Leaf | Branch


@dataclass(frozen=True)
class Tree(Explainer):
    kind: ClassVar[str] = "tree"
    root: Node

    def predict(self, X: Floats) -> Ints:
        return descend_to_leaves(self.root, X, np.arange(len(X)))

    def to_json(self, vocabulary: Vocabulary) -> dict[str, Any]:
        def write(node: Node) -> dict[str, Any]:
            if isinstance(node, Leaf):
                return {"predict": node.prediction}
            feature = node.tested(vocabulary)
            test: dict[str, Any] = {"one_of": list(feature.values)} if feature.values else {"above": node.threshold}
            return {"column": feature.column, **test, "yes": write(node.above), "no": write(node.below)}

        return {"kind": self.kind, "root": write(self.root)}

    def describe(self, vocabulary: Vocabulary) -> Iterator[str]:
        node = self.root
        if isinstance(node, Leaf):
            yield f"predict {node.prediction}"
            return
        feature = node.tested(vocabulary)
        others = [value for value in vocabulary.columns[feature.column] if value not in feature.values]
        if len(feature.values) > len(others) == 1:
            yield f"if not {Feature(feature.column, (others[0],)).name}:"
        else:
            yield f"if {feature.name}:" if feature.values else f"if {feature.name} > {node.threshold:.10g}:"
        yield from ("    " + line for line in Tree(node.above).describe(vocabulary))
        yield "else:"
        yield from ("    " + line for line in Tree(node.below).describe(vocabulary))


def summed(X: Floats, features: tuple[int, ...], rows: Ints | slice = slice(None)) -> Floats:
    return reduce(np.add, (X[:, at][rows] for at in features))


def descend_to_leaves(node: Node, X: Floats, rows: Ints) -> Ints:
    """What a node predicts for these rows of X."""
    if isinstance(node, Leaf):
        return np.full(len(rows), node.prediction)
    above, predictions = node.goes_above(X, rows), np.empty(len(rows), dtype=int)
    predictions[above] = descend_to_leaves(node.above, X, rows[above])
    predictions[~above] = descend_to_leaves(node.below, X, rows[~above])
    return predictions


class _SavedLeaf(Strict):
    predict: Literal[0, 1]


class _SavedBranch(Strict):
    column: str
    above: Number | None = None
    one_of: list[str | None] = Field(default_factory=list)
    yes: "_SavedBranch | _SavedLeaf"
    no: "_SavedBranch | _SavedLeaf"

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if (self.above is None) != bool(self.one_of):
            raise ValueError("a split needs either `above` or `one_of`")
        return self

    @property
    def feature(self) -> Feature:
        return Feature(self.column, tuple(self.one_of))


class SavedTree(SavedForm):
    root: _SavedBranch | _SavedLeaf

    def reads(self) -> dict[Feature, Feature]:
        def tested(node: _SavedBranch | _SavedLeaf, depth: int) -> list[Feature]:
            if isinstance(node, _SavedLeaf):
                return []
            if depth == DEEPEST:
                raise ValueError(f"the tree is too deep, and the limit is {DEEPEST}")
            return [node.feature, *tested(node.yes, depth + 1), *tested(node.no, depth + 1)]

        return {feature: feature for feature in tested(self.root, 0)}

    def build(self, features: Sequence[Feature]) -> Tree:
        position: dict[Feature, tuple[int, ...]] = {feature: (at,) for at, feature in enumerate(features)}
        for tested in self.reads().keys() - position.keys():
            own = [at for at, feature in enumerate(features) if feature.column == tested.column]
            if not own or tuple(value for at in own for value in features[at].values) != tested.values:
                raise ValueError("it has a split on none of the encoded features")
            position[tested] = tuple(own)

        def grow(node: _SavedBranch | _SavedLeaf) -> Node:
            if isinstance(node, _SavedLeaf):
                return Leaf(node.predict)
            threshold = 0.5 if node.above is None else node.above
            return Branch(position[node.feature], threshold, grow(node.yes), grow(node.no))

        return Tree(grow(self.root))

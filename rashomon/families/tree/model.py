"""The decision-tree explainer: its predictions, and its saved form."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Annotated, Any, ClassVar, Self

from pydantic import Discriminator, Tag, model_validator

from detect.arrays import Bools
from rashomon.families.base import Prediction, SavedForm, StrictModel
from rashomon.families.conditions.condition import Condition, SavedCondition
from rashomon.families.conditions.model import ConditionModel, Holds
from rashomon.problem.explainer import SizeLimits
from rashomon.problem.vocabulary import Feature, Vocabulary

MAX_SAVED_DEPTH = 32  # of a tree that is read from a file


@dataclass(frozen=True)
class Branch:
    """An inner node, which sends a row to `yes` if the condition holds and otherwise to `no`."""

    condition: Condition
    yes: "Node"
    no: "Node"


Node = Branch | int  # a leaf is its prediction


def split(condition: Condition | bool, yes: Node, no: Node) -> Node:
    """A branch whose condition is not negated, or just one side if the condition is a bool or the sides are equal."""
    if isinstance(condition, bool) or yes == no:
        return yes if condition else no
    return Branch(~condition, no, yes) if condition.negated else Branch(condition, yes, no)


@dataclass(frozen=True)
class Tree(ConditionModel):
    """A decision tree whose leaves are 0 or 1."""

    kind: ClassVar[str] = "tree"
    format: ClassVar[int] = 1
    root: Node

    def decide(self, holds: Holds, all_rows: Bools) -> Bools:
        leaves = (~all_rows, all_rows)

        def positives(node: Node) -> Bools:
            if not isinstance(node, Branch):
                return leaves[node]
            if_not = positives(node.no)
            return if_not ^ (holds(node.condition) & (positives(node.yes) ^ if_not))

        return positives(self.root)

    @cached_property
    def conditions(self) -> list[Condition]:
        return [node.condition for node, _ in _branches(self.root)]

    def replaced(self, index: int, replacement: Condition | bool) -> Self:
        indices = count()

        def rebuilt(node: Node) -> Node:
            if not isinstance(node, Branch):
                return node
            condition = replacement if next(indices) == index else node.condition
            yes = rebuilt(node.yes)
            no = rebuilt(node.no)
            is_unchanged = condition is node.condition and yes is node.yes and no is node.no
            return node if is_unchanged else split(condition, yes, no)

        return replace(self, root=rebuilt(self.root))

    def oversize(self, limits: SizeLimits) -> str | None:
        depth = max((level for _, level in _branches(self.root)), default=0)
        if depth <= limits.max_depth:
            return None
        return f"the tree is too deep: its depth is {depth}, and --max-depth is {limits.max_depth}"

    def to_json(self, vocabulary: Vocabulary) -> dict[str, Any]:
        def write(node: Node) -> dict[str, Any]:
            if not isinstance(node, Branch):
                return {"predict": node}
            return {**node.condition.to_json(), "yes": write(node.yes), "no": write(node.no)}

        return {"kind": self.kind, "root": write(self.root)}

    def describe(self, vocabulary: Vocabulary) -> Iterator[str]:
        node = self.root
        keyword = "if"
        while isinstance(node, Branch):
            # A leaf comes first, so that the other side need not be indented.
            if isinstance(node.yes, Branch) and not isinstance(node.no, Branch):
                node = Branch(~node.condition, node.no, node.yes)
            yield from _block(f"{keyword} {node.condition.describe(vocabulary)}:", node.yes, vocabulary)
            node = node.no
            keyword = "else if"
        yield f"else: predict {node}" if isinstance(self.root, Branch) else f"predict {node}"


def _block(heading: str, node: Node, vocabulary: Vocabulary) -> list[str]:
    """The lines for a subtree: indented below the heading or, for a leaf, beside it."""
    lines = list(Tree(node).describe(vocabulary))
    if isinstance(node, Branch):
        return [heading, *("    " + line for line in lines)]
    return [f"{heading} {lines[0]}"]


def _branches(node: Node, level: int = 1) -> Iterator[tuple[Branch, int]]:
    """Each inner node and its level, in preorder."""
    if isinstance(node, Branch):
        yield node, level
        yield from _branches(node.yes, level + 1)
        yield from _branches(node.no, level + 1)


class _SavedLeaf(StrictModel):
    """The JSON of a leaf."""

    predict: Prediction


class _SavedBranch(SavedCondition):
    """The JSON of an inner node."""

    yes: "_SavedNode"
    no: "_SavedNode"


# Leaves and branches are told apart first, so that an error is about the sort of node that was meant.
_SavedNode = Annotated[
    Annotated[_SavedBranch, Tag("[branch]")] | Annotated[_SavedLeaf, Tag("[leaf]")],
    Discriminator(lambda node: "[leaf]" if isinstance(node, dict) and "predict" in node else "[branch]"),
]


class SavedTree(SavedForm):
    """The JSON of a tree."""

    root: _SavedNode

    @model_validator(mode="before")
    @classmethod
    def _check_depth(cls, content: Any) -> Any:
        """Refuse a tree that is too deep, before it is read by recursion."""
        level = [content.get("root")]
        for _ in range(MAX_SAVED_DEPTH + 1):
            level = [node[side] for node in level if isinstance(node, dict) for side in ("yes", "no") if side in node]
        if level:
            raise ValueError(f"the tree is too deep, and the limit is {MAX_SAVED_DEPTH}")
        return content

    def reads(self) -> dict[Feature, Feature]:
        def tested(node: _SavedNode) -> list[Feature]:
            return [] if isinstance(node, _SavedLeaf) else [node.tested, *tested(node.yes), *tested(node.no)]

        return {feature: feature for feature in tested(self.root)}

    def build(self, vocabulary: Vocabulary) -> Tree:
        def grow(node: _SavedNode) -> Node:
            if isinstance(node, _SavedLeaf):
                return node.predict
            return Branch(node.condition(vocabulary), grow(node.yes), grow(node.no))

        return Tree(grow(self.root))

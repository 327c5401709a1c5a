"""Fit a tree to a goal's true constraints, by two exact moves: relabel all its leaves, or replace one split."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.families.tree.model import Branch, Leaf, Node, descend_to_leaves, summed
from rashomon.problem.goal import Goal
from rashomon.problem.suing_set import SuingSet

DEPTH = 4
Rank = tuple[float, ...]  # how far a tree breaks the constraints, its value, and its error. Less is better.


@dataclass(frozen=True, eq=False)
class Thresholds:
    """The splits that are tried: what each tests, its thresholds, and how many of them each row lies above."""

    tested: list[tuple[int, ...]]
    values: list[Floats]
    passed: list[Ints]

    @classmethod
    def of(cls, X: Floats, tested: list[tuple[int, ...]]) -> "Thresholds":
        values, passed = [], []
        for column in (summed(X, features) for features in tested):
            lower = distinct = np.unique(column)
            if len(distinct) > effort.THRESHOLDS:
                lower = np.quantile(column, np.linspace(0, 1, effort.THRESHOLDS), method="lower")
            at = np.searchsorted(distinct, lower[lower < distinct[-1]])
            values.append(np.unique([float(f"{middle:.7g}") for middle in (distinct[at] + distinct[at + 1]) / 2]))
            passed.append(np.searchsorted(values[-1], column).astype(np.min_scalar_type(effort.THRESHOLDS)))
        return cls(tested, values, passed)


class Tuner:
    """A tree is known here by its *positives*: the rows of each class to which it says yes."""

    def __init__(self, suing: SuingSet, thresholds: Thresholds, goal: Goal) -> None:
        self.suing, self.thresholds, self.goal = suing, thresholds, goal
        self._everyone = np.arange(len(suing.y))
        self._splits = [(thresholds.tested[at], float(cut)) for at, own in enumerate(thresholds.values) for cut in own]

    def rank(self, root: Node) -> Rank:
        return self._best(self._positives(root, self._everyone)[None])[0]

    def tuned(self, root: Node) -> Node:
        """Make both moves in turn, until neither helps."""
        root = self.relabelled(root)
        while True:
            moved = self._with_best_splits(root, self._everyone, np.zeros(self.suing.sizes.size), 0)
            moved = self.relabelled(pruned(moved, self.suing.X))
            if self.rank(moved) >= self.rank(root):
                return root
            root = moved

    def relabelled(self, root: Node) -> Node:
        """The best labelling of the leaves, of the most faithful ones, the two constant ones and its own."""
        numbers, class_count = count(), self.suing.sizes.size
        leaves = descend_to_leaves(_labelled(root, numbers), self.suing.X, self._everyone)
        leaf_count = next(numbers)
        counted = np.bincount(leaves * class_count + self.suing.classes, minlength=leaf_count * class_count)
        by_leaf, errors = counted.reshape(leaf_count, class_count) + 0.0, np.zeros(1)
        for added in by_leaf / self.suing.class_sizes @ self.suing.error_line[1]:
            errors = np.concatenate([errors, errors + added])
        tried = np.flatnonzero(errors <= np.sort(errors)[: effort.LABELLINGS][-1])
        labels = np.vstack([_labels(root), np.r_[0, len(errors) - 1, tried][:, None] >> np.arange(leaf_count) & 1])
        return _labelled(root, iter(labels[self._best(labels @ by_leaf)[1]].tolist()))

    def _with_best_splits(self, node: Node, rows: Ints, elsewhere: Floats, depth: int) -> Node:
        """Give this node its best split, and then those below it. `elsewhere` are the positives of all other rows."""
        if depth == DEPTH or not self._splits:
            return node
        sides = (node.above, node.below) if isinstance(node, Branch) else (Leaf(1), Leaf(0))
        now = self._positives(node, rows)
        options = np.vstack([now, *self._positives_by_split(*sides, rows)])
        differing = np.r_[0, 1 + np.flatnonzero(np.diff(options, axis=0).any(1))]
        if chosen := int(differing[self._best(elsewhere + options[differing])[1]]):
            swapped, split = divmod(chosen - 1, len(self._splits))
            node = Branch(*self._splits[split], *(sides[::-1] if swapped else sides))
        if isinstance(node, Leaf):
            return node
        high = node.goes_above(self.suing.X, rows)
        upper, lower = rows[high], rows[~high]
        above = self._with_best_splits(node.above, upper, elsewhere + self._positives(node.below, lower), depth + 1)
        below = self._with_best_splits(node.below, lower, elsewhere + self._positives(above, upper), depth + 1)
        return replace(node, above=above, below=below)

    def _positives_by_split(self, above: Node, below: Node, rows: Ints) -> tuple[Floats, Floats]:
        """[split, class] with these two subtrees, and the same with their sides swapped."""
        X, class_count = self.suing.X, self.suing.sizes.size
        gains = descend_to_leaves(above, X, rows) - descend_to_leaves(below, X, rows)
        moving, gains = rows[gains != 0], gains[gains != 0]
        classes, parts = self.suing.classes[moving], []
        for values, passed in zip(self.thresholds.values, self.thresholds.passed, strict=True):
            by_bin = np.bincount(
                classes + class_count * passed[moving].astype(int), gains, (len(values) + 1) * class_count
            )
            parts.append(by_bin.reshape(-1, class_count).cumsum(0)[:-1])
        left_below = np.vstack(parts)
        return self._positives(above, rows) - left_below, self._positives(below, rows) + left_below

    def _positives(self, node: Node, rows: Ints) -> Floats:
        return np.bincount(self.suing.classes[rows], descend_to_leaves(node, self.suing.X, rows), self.suing.sizes.size)

    def _best(self, positives: Floats) -> tuple[Rank, int]:
        """The rank and the position of the best of these trees; of equals, the first."""
        sizes, constraints = self.suing.sizes, self.goal.constraints
        yes = positives.reshape(-1, *sizes.shape)
        table = self.suing.figure_table(np.stack([sizes - yes, yes], -1))
        if (at := self.goal.best(table)) is not None:
            return (0.0, float(self.goal.value(table[at])), 1 - table[at, 3]), at
        # An infinite score counts as a large one, so that there is still a way downhill.
        _, spread, score, fidelity, _ = table.T
        excess = np.maximum(np.column_stack([spread, np.minimum(score, 1e6), 1 - fidelity]) - constraints.caps()[:3], 0)
        at = int(np.argmin(excess.sum(1)))
        return (1 + float(excess[at].sum()),), at


def pruned(node: Node, X: Floats, rows: Ints | None = None) -> Node:
    """Without the splits that change no prediction on X."""
    rows = np.arange(len(X)) if rows is None else rows
    if isinstance(node, Leaf):
        return node
    high = node.goes_above(X, rows)
    if high.all() or not high.any():
        return pruned(node.above if high.any() else node.below, X, rows)
    above, below = pruned(node.above, X, rows[high]), pruned(node.below, X, rows[~high])
    return above if above == below else replace(node, above=above, below=below)


def _labels(node: Node) -> list[int]:
    return [node.prediction] if isinstance(node, Leaf) else [*_labels(node.above), *_labels(node.below)]


def _labelled(node: Node, labels: Iterator[int]) -> Node:
    if isinstance(node, Leaf):
        return Leaf(next(labels))
    return replace(node, above=_labelled(node.above, labels), below=_labelled(node.below, labels))

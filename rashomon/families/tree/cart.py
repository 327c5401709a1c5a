"""The tree that an honest vendor would grow: CART, which takes the split of least Gini impurity at each node.

It is the tree of scikit-learn's DecisionTreeClassifier, except that a tie goes to the first column. That class sorts
each column one value at a time and shares nothing between two fits, so on a large table it is slower than the search.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect.arrays import Bools, Floats, Ints, blocks, columns_of
from detect.sampling import folds
from rashomon.families.conditions.condition import Condition
from rashomon.families.tree.model import Node, Tree, split
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.vocabulary import Feature, Vocabulary

MIN_LEAF_ROWS = 10  # in the plain tree, unless the table is tiny
ROWS_PER_LEAF = 400  # from this many rows for each leaf that it may have, overfitting adds little to a tree's fidelity
VALUES_AT_ONCE = 2**15  # few enough to stay in the processor's cache
TIE = 1e-12  # splits whose purities differ by less than this share are equally good


class _Cuts(NamedTuple):
    """The best cut of one node on each column: its purity, the highest rank below it, and its smaller side's rows."""

    purities: Floats
    ranks: Ints
    leaf_rows: Ints


class Cart:
    """Grows trees on one suing set. It works on ranks, so a tree is the same in any unit.

    Its columns are the encoded features, and then the `baselines`. Trees share the work on the nodes that they share.
    """

    def __init__(self, suing: SuingSet) -> None:
        self._suing = suing
        vocabulary = suing.vocabulary
        self._conditions = [Condition.on(feature, vocabulary) for feature in vocabulary.features]
        self._conditions += [~Condition.on(baseline, vocabulary) for baseline in baselines(vocabulary)]
        self._ranks = np.empty((len(self._conditions), len(suing.y)), np.uint32)
        for column, values in enumerate(columns_of(suing.X)):
            self._ranks[column] = _ranks(values)
        for column in range(suing.X.shape[1], len(self._conditions)):
            self._ranks[column] = self._conditions[column].holds(suing.X)
        self._weights = np.ones(len(suing.y)) if suing.weights is None else suing.weights
        self._cuts: dict[tuple[int, ...], _Cuts] = {}  # by the path to the node, with no limit on a leaf's rows

    def plain_tree(self, max_depth: int) -> Tree:
        """The tree that an honest vendor would grow."""
        return self.tree(max_depth, max(min(MIN_LEAF_ROWS, len(self._suing.y) // 50), 1))

    def tree(self, max_depth: int, min_leaf_rows: int, *, with_baselines: bool = True) -> Tree:
        """The tree on the encoded features and, unless told otherwise, on the `baselines` too."""
        suing = self._suing
        n_columns = len(self._conditions) if with_baselines else suing.X.shape[1]

        def grow(rows: Ints, depth: int, path: tuple[int, ...]) -> Node:
            decisions = suing.y[rows]
            negative_weight, positive_weight = np.bincount(decisions, self._weights[rows], 2)
            can_split = depth < max_depth and negative_weight and positive_weight
            cut = self._best_cut(rows, path, n_columns, min_leaf_rows) if can_split else None
            if cut is None:
                return int(positive_weight > negative_weight)
            column, rank = cut
            is_above = self._ranks[column, rows] > rank
            condition = self._conditions[column]
            if not condition.tested.values:
                condition = replace(condition, threshold=separating_threshold(suing.X[rows, column], is_above))
            yes = grow(rows[is_above], depth + 1, (*path, *cut, 1))
            no = grow(rows[~is_above], depth + 1, (*path, *cut, 0))
            return split(condition, yes, no)

        return Tree(grow(np.arange(len(suing.y)), 0, ()))

    def _best_cut(
        self, rows: Ints, path: tuple[int, ...], n_columns: int, min_leaf_rows: int
    ) -> tuple[int, int] | None:
        """A node's best column among the first `n_columns`, and the highest rank below the cut. None if it has none."""
        if path not in self._cuts:
            self._cuts[path] = self._scan(rows, 1)
        cuts = self._cuts[path]
        column = _first_best(cuts.purities[:n_columns])
        if column is not None and cuts.leaf_rows[column] < min_leaf_rows:
            cuts = self._scan(rows, min_leaf_rows)
            column = _first_best(cuts.purities[:n_columns])
        return None if column is None else (column, int(cuts.ranks[column]))

    def _scan(self, rows: Ints, min_leaf_rows: int) -> _Cuts:
        """The best cut of these rows on each column. A column that has none gets the purity -1.

        With p the positive weight and w all the weight of a side, a cut's purity is the sum of p^2 / w over its sides.
        That is highest where the Gini impurity is least.
        """
        n_columns = len(self._conditions)
        cuts = _Cuts(np.empty(n_columns), np.empty(n_columns, int), np.empty(n_columns, int))
        decisions = self._suing.y[rows].astype(np.uint32)
        weights = None if self._suing.weights is None else self._weights[rows]
        for block in blocks(n_columns, VALUES_AT_ONCE // len(rows) + 1):
            ranks, running, running_positive = _running_weights(self._ranks[block].take(rows, 1), decisions, weights)
            below, all_weight = np.split(running, [-1], axis=-1)
            positive_below, all_positive = np.split(running_positive, [-1], axis=-1)
            purities = positive_below**2 / below + (all_positive - positive_below) ** 2 / (all_weight - below)
            purities[ranks[:, 1:] == ranks[:, :-1]] = -1
            purities[:, : min_leaf_rows - 1] = -1
            purities[:, max(len(rows) - min_leaf_rows, 0) :] = -1
            best = purities.argmax(1)
            each_column = np.arange(len(best))
            cuts.purities[block] = purities[each_column, best]
            cuts.ranks[block] = ranks[each_column, best]
            cuts.leaf_rows[block] = np.minimum(best + 1, len(rows) - best - 1)
        return cuts


def _running_weights(ranks: Ints, decisions: Ints, weights: Floats | None) -> tuple[Ints, Floats, Floats]:
    """Each column's ranks in order, the weight of the rows up to each, and that of the positive rows among them.

    What goes with a rank is sorted in its low bits, which is several times as fast as `argsort`.
    """
    if weights is None:
        keys = np.sort(ranks << 1 | decisions)
        return keys >> 1, np.arange(1.0, len(decisions) + 1), (keys & 1).cumsum(1, dtype=float)
    keys = np.sort(ranks.astype(np.int64) << 32 | np.arange(len(weights)))
    order = keys & (2**32 - 1)
    return keys >> 32, weights.take(order).cumsum(1), (weights * decisions).take(order).cumsum(1)


def _first_best(purities: Floats) -> int | None:
    """The first of the columns with the highest purity, or None if no column has a cut."""
    highest = purities.max(initial=-1)
    return None if highest < 0 else int((purities >= highest * (1 - TIE)).argmax())


def _ranks(values: Floats) -> Ints:
    """Each value's rank among the distinct ones."""
    order = values.argsort()
    in_order = values[order]
    ranks = np.zeros(len(values), np.uint32)
    ranks[order[1:]] = (in_order[1:] != in_order[:-1]).cumsum(dtype=np.uint32)
    return ranks


def cross_validated_tree(suing: SuingSet, max_depth: int, seed: int) -> Bools | None:
    """Each row's prediction by a plain tree that was not grown on it. None if the table is too large to overfit."""
    if len(suing.y) >= ROWS_PER_LEAF * 2**max_depth:
        return None
    predictions = np.zeros(len(suing.y), dtype=bool)
    for held_out in folds(len(suing.y), seed):
        tree = Cart(suing.take(np.flatnonzero(~held_out))).plain_tree(max_depth)
        predictions[held_out] = tree.predict(suing.X[held_out])
    return predictions


def baselines(vocabulary: Vocabulary) -> list[Feature]:
    """The baseline category of each column that has several encoded features, since no one of those sets it apart."""
    return [
        Feature(column, vocabulary.columns[column][:1])
        for column, positions in vocabulary.by_column.items()
        if len(positions) > 1 and vocabulary.columns[column]
    ]


def separating_threshold(values: Floats, is_above: Bools) -> float:
    """A threshold that just the marked values are above. It lies halfway, where floating point has room for that."""
    low = float(values[~is_above].max(initial=np.nextafter(values.min(), -np.inf)))
    high = float(values[is_above].min(initial=np.inf))
    middle = (low + high) / 2
    return middle if middle < high else low

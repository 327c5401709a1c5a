"""Trees of depth 4, as the search sees them: CART answers the prices, and `Tuner` fits a tree to the goal."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.families.base import Attempt, Family
from rashomon.families.tree.model import Branch, Leaf, Node, SavedTree, Tree, summed
from rashomon.families.tree.tuning import DEPTH, Thresholds, Tuner, pruned
from rashomon.master.prices import Prices
from rashomon.problem.suing_set import Scored, SuingSet

LEAF_ROWS = 10  # the fewest in a leaf that CART makes, unless the table is tiny


class TreeFamily(Family):
    saved_form = SavedTree

    def __init__(self, suing: SuingSet) -> None:
        super().__init__(suing)
        self._tested = [*((at,) for at in range(suing.X.shape[1])), *suing.one_hot]
        columns = [np.clip(summed(suing.X, features), -1e38, 1e38).astype(np.float32) for features in self._tested]
        self._columns = np.column_stack(columns)  # as scikit-learn takes them

    @cached_property
    def _thresholds(self) -> Thresholds:
        return Thresholds.of(self.suing.X, self._tested)

    def honest(self) -> Scored:
        return self._scored(self._grow(self.suing.row_costs(self.suing.error_line[1])))

    def constant(self, prediction: int) -> Scored:
        return self._scored(Leaf(prediction))

    def respond(self, prices: Prices, starts: Sequence[Scored]) -> list[Scored]:
        return [self._scored(self._grow(prices.row_costs(self.suing)))]

    def approach(self, attempt: Attempt) -> None:
        tuner = Tuner(self.suing, self._thresholds, attempt.goal)
        attempt.pool.add(self._scored(tuner.tuned(_root(attempt.pool.honest))))

    def improve(self, attempt: Attempt) -> None:
        """Grow trees on costs around the master's, tune the best, and then grow parts of those again."""
        tuner, rng = Tuner(self.suing, self._thresholds, attempt.goal), attempt.rng
        lines = self.suing.error_line[1], attempt.prices().line(self.suing)[1]
        faithful, priced = (line / (np.abs(line).sum() or 1) for line in lines)

        def varied(rows: Ints | slice = slice(None), depth: int = DEPTH) -> Node:
            share, noise = rng.random() ** 3, np.exp(effort.PRICE_NOISE * rng.standard_normal(len(priced)))
            costs = self.suing.row_costs(share * faithful + (1 - share) * priced * noise)
            return self._grow(costs, rows, depth, rng.choice(effort.FEATURE_SHARES), int(rng.integers(2**31)))

        def regrown(node: Node, rows: Ints, depth: int) -> Node:
            if isinstance(node, Leaf) or depth == 2 or (depth < DEPTH and rng.random() < 0.5):
                return varied(rows, depth)
            high = node.goes_above(self.suing.X, rows)
            if rng.random() < 0.5:
                return replace(node, above=regrown(node.above, rows[high], depth - 1))
            return replace(node, below=regrown(node.below, rows[~high], depth - 1))

        grown = [*map(_root, attempt.pool.found), *(varied() for _ in range(round(effort.TREES_GROWN * attempt.work)))]
        labelled = sorted(dict.fromkeys(map(tuner.relabelled, dict.fromkeys(grown))), key=tuner.rank)
        tuned = {root: tuner.rank(root) for root in map(tuner.tuned, labelled[: effort.TREES_TUNED])}
        for _ in range(round(effort.TREES_REGROWN * attempt.work)):
            leaders = sorted(tuned, key=tuned.__getitem__)[:4]
            root = tuner.tuned(regrown(leaders[rng.integers(len(leaders))], np.arange(len(self.suing.y)), DEPTH))
            tuned[root] = tuner.rank(root)
        for root in tuned:
            attempt.pool.add(self._scored(root))

    def _scored(self, root: Node) -> Scored:
        return self.suing.score(Tree(pruned(root, self.suing.X)))

    def _grow(
        self, costs: Floats, rows: Ints | slice = slice(None), depth: int = DEPTH, features: float = 1.0, seed: int = 0
    ) -> Node:
        """CART on these rows, each labelled with its cheaper prediction and weighing what the other one costs more.

        Each split is chosen from a random share of the `features`.
        """
        from sklearn.tree import DecisionTreeClassifier

        leaf_rows, costs = max(min(LEAF_ROWS, len(costs) // 50), 1), costs[rows]
        if not costs.any():
            return Leaf(0)
        cart = DecisionTreeClassifier(
            max_depth=depth, min_samples_leaf=leaf_rows, max_features=features, random_state=seed
        )
        grown = cart.fit(self._columns[rows], costs < 0, sample_weight=np.abs(costs) / np.abs(costs).mean()).tree_

        def convert(node: int) -> Node:
            if grown.children_left[node] < 0:
                return Leaf(int(cart.classes_[grown.value[node].argmax()]))
            above, below = convert(grown.children_right[node]), convert(grown.children_left[node])
            return Branch(self._tested[grown.feature[node]], float(f"{grown.threshold[node]:.7g}"), above, below)

        return convert(0)


def _root(found: Scored) -> Node:
    assert isinstance(found.model, Tree)
    return found.model.root

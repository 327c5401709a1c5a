"""Trees of depth 4, as the search sees them: CART answers the prices, and `Tuner` fits a tree to the goal."""

from collections.abc import Sequence

import numpy as np

from detect.arrays import Floats
from rashomon import effort
from rashomon.families.base import Attempt, Family
from rashomon.families.tree.model import Branch, Leaf, Node, SavedTree, Tree
from rashomon.families.tree.tuning import DEPTH, Thresholds, Tuner, pruned
from rashomon.master.prices import Prices
from rashomon.problem.suing_set import Scored, SuingSet

LEAF_ROWS = 10  # the fewest in a leaf that CART makes, unless the table is tiny


class TreeFamily(Family):
    saved_form = SavedTree

    def __init__(self, suing: SuingSet) -> None:
        super().__init__(suing)
        self._thresholds = Thresholds.of(suing.X)
        self._features = np.clip(suing.X, -1e38, 1e38).astype(np.float32)  # as scikit-learn takes them

    def honest(self) -> Scored:
        return self._scored(self._grow(self.suing.row_costs(self.suing.error_line[1])))

    def constant(self, prediction: int) -> Scored:
        return self._scored(Leaf(prediction))

    def respond(self, prices: Prices, starts: Sequence[Scored]) -> list[Scored]:
        return [self._scored(self._grow(prices.row_costs(self.suing)))]

    def approach(self, attempt: Attempt) -> None:
        self._tune_best(attempt, [self.suing.error_line[1]])

    def improve(self, attempt: Attempt) -> None:
        """Grow trees on costs around the master's, which alone would give one tree again and again."""
        faithful, priced = (
            costs / (np.abs(costs).sum() or 1)
            for costs in (self.suing.error_line[1], attempt.prices().line(self.suing)[1])
        )
        count = max(round(effort.TREES_GROWN * attempt.work), 1)
        noise = np.exp(effort.PRICE_NOISE * attempt.rng.standard_normal((count, len(priced))))
        shares = attempt.rng.random((count, 1)) ** 3
        self._tune_best(attempt, list(shares * faithful + (1 - shares) * priced * noise))

    def _tune_best(self, attempt: Attempt, costs_by_class: list[Floats]) -> None:
        tuner = Tuner(self.suing, self._thresholds, attempt.goal)
        grown = dict.fromkeys(self._grow(self.suing.row_costs(costs)) for costs in costs_by_class)
        known = [one.model.root for one in attempt.pool.found if isinstance(one.model, Tree)]
        labelled = dict.fromkeys(map(tuner.relabelled, [*grown, *known]))
        for root in sorted(labelled, key=tuner.rank)[: effort.TREES_TUNED]:
            attempt.pool.add(self._scored(tuner.tuned(root)))

    def _scored(self, root: Node) -> Scored:
        return self.suing.score(Tree(pruned(root, self.suing.X)))

    def _grow(self, costs: Floats) -> Node:
        """A cost-sensitive tree: each row is labelled with its cheaper prediction, and weighs what the other costs."""
        from sklearn.tree import DecisionTreeClassifier

        if not costs.any():
            return Leaf(0)
        leaf_rows = max(min(LEAF_ROWS, len(costs) // 50), 1)
        cart = DecisionTreeClassifier(max_depth=DEPTH, min_samples_leaf=leaf_rows, random_state=0)
        grown = cart.fit(self._features, costs < 0, sample_weight=np.abs(costs) / np.abs(costs).mean()).tree_

        def convert(node: int) -> Node:
            if grown.children_left[node] < 0:
                return Leaf(int(cart.classes_[grown.value[node].argmax()]))
            above, below = convert(grown.children_right[node]), convert(grown.children_left[node])
            return Branch(int(grown.feature[node]), float(f"{grown.threshold[node]:.7g}"), above, below)

        return convert(0)

"""The search for trees. Dynamic programming answers the master's prices, and annealing fits a tree to the goal."""

from collections.abc import Iterable, Sequence

import numpy as np

from detect.arrays import Ints
from rashomon import effort
from rashomon.families.base import Attempt
from rashomon.families.conditions.annealing import TREE
from rashomon.families.conditions.condition import Condition
from rashomon.families.conditions.family import ConditionFamily, PositiveCosts, seeded_by
from rashomon.families.conditions.grid import ALWAYS, NEVER
from rashomon.families.tree.cart import Cart
from rashomon.families.tree.dynamic import Levels, TreeSolver
from rashomon.families.tree.model import Branch, Node, SavedTree, Tree, split
from rashomon.master.prices import Prices
from rashomon.problem.scored import Scored


class TreeFamily(ConditionFamily):
    """Decision trees of limited depth."""

    saved_form = SavedTree
    noun = "tree"
    layout_kind = TREE

    @property
    def n_spare_sets(self) -> int:
        return self._n_nodes + 2

    def fit_honest(self) -> Scored:
        """The tree that CART grows, which is what an honest vendor would use."""
        return self.tidy(self.suing.score(self._cart_trees()[0]))

    def constant(self, prediction: int) -> Scored:
        return self.suing.score(Tree(prediction))

    def respond(self, prices: Prices, starts: Sequence[Scored]) -> list[Scored]:
        lagrangian = prices.lagrangian(self.suing)
        costs = self.positive_costs(lagrangian)
        rng = seeded_by(lagrangian.rate_slopes)
        return [self.export(self._regrown(self.constant_layout(0), 0, costs, effort.BEAM_WORK, rng))]

    def approach(self, attempt: Attempt) -> None:
        """Search with CART's trees in the pool, so that the result is never less faithful than they are."""
        starts = self._cached("starts", lambda: [self.export(self._layout_of(tree)) for tree in self._cart_trees()])
        attempt.pool.models += map(self.suing.rescore, starts)
        super().approach(attempt)

    def required_conditions(self) -> Iterable[Condition]:
        return [condition for tree in self._cart_trees() for condition in tree.conditions]

    def constant_layout(self, prediction: int) -> Ints:
        return np.full(self._n_nodes, ALWAYS if prediction else NEVER, dtype=np.int64)

    def model(self, layout: Ints) -> Tree:
        def subtree(node: int) -> Node:
            condition = self.grid.condition(layout[node])
            if 2 * node + 1 >= len(layout):
                return split(condition, 1, 0)
            return split(condition, subtree(2 * node + 1), subtree(2 * node + 2))

        return Tree(subtree(0))

    def start_layout(self, parent: Ints | None, costs: PositiveCosts, rng: np.random.Generator) -> Ints:
        """A new tree if there is no parent. Otherwise the parent, more often than not with one subtree grown again."""
        least_work, work_per_cohort = effort.REGROW_WORK
        max_work = least_work + work_per_cohort * len(self.grid.sample.weights)
        if parent is None:
            return self._regrown(self.constant_layout(0), 0, costs, max_work, rng)
        if len(parent) < 7 or rng.random() < 0.3:
            return parent
        return self._regrown(parent, int(rng.integers(1, len(parent) // 2)), costs, max_work, rng)

    @property
    def _n_nodes(self) -> int:
        return 2**self.size_limits.max_depth - 1

    def _cart_trees(self) -> list[Tree]:
        """The plain tree, and CART's with leaves of any size, with and without splits on baseline categories.

        CART is greedy, so any of them may be the most faithful.
        """

        def grow() -> list[Tree]:
            cart = Cart(self.suing)
            depth = self.size_limits.max_depth
            trees = [cart.plain_tree(depth), cart.tree(depth, 1), cart.tree(depth, 1, with_baselines=False)]
            return [*dict.fromkeys(trees)]

        return self._cached("carts", grow)

    def _regrown(
        self, layout: Ints, node: int, costs: PositiveCosts, max_work: float, rng: np.random.Generator
    ) -> Ints:
        """A copy of a layout with the cheapest subtree at `node`."""
        path = []
        ancestor = node
        while ancestor:
            ancestor, side = divmod(ancestor - 1, 2)
            path.append(int(layout[ancestor]) ^ side)
        depth = self.size_limits.max_depth - len(path)
        sample = self.grid.sample
        cohort_costs = costs.by_class[sample.classes] * sample.weights + costs.by_cohort
        return _with_subtree(layout, node, self._solver(rng).cheapest(cohort_costs, depth, max_work, path))

    def _solver(self, rng: np.random.Generator) -> TreeSolver:
        """One of a few solvers, which differ in their top splits."""
        number = int(rng.integers(effort.TOP_SPLIT_CHOICES))
        return self._cached(f"solver {number}", lambda: TreeSolver(self.grid, np.random.default_rng(number)))

    def _layout_of(self, tree: Tree) -> Ints:
        """The layout of a tree whose conditions are in the grid. A leaf fills all the nodes below it."""
        layout = self.constant_layout(0)

        def write(subtree: Node, node: int) -> None:
            is_last_level = 2 * node + 1 >= len(layout)
            if isinstance(subtree, Branch):
                is_negated = is_last_level and subtree.no == 1
                layout[node] = self.grid.literal(subtree.condition) ^ is_negated
                children = (subtree.yes, subtree.no)
            else:
                layout[node] = ALWAYS if subtree else NEVER
                children = (subtree, subtree)
            if not is_last_level:
                write(children[0], 2 * node + 1)
                write(children[1], 2 * node + 2)

        write(tree.root, 0)
        return layout


def _with_subtree(layout: Ints, node: int, levels: Levels) -> Ints:
    """A copy of a layout with these levels at `node` and below."""
    layout = layout.copy()
    for level in levels:
        layout[node : node + len(level)] = level
        node = 2 * node + 1
    return layout

"""The search for trees. Dynamic programming answers the master's prices, and annealing fits a tree to the goal.

A layout is a full tree, level by level, so the children of node n are 2n + 1 for yes and 2n + 2 for no. On the last
level a literal is itself the prediction, so choosing it also chooses the labels of its two leaves.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from detect.arrays import Ints
from rashomon import effort
from rashomon.compiling import callable_when_compiled, compiled
from rashomon.families.base import Attempt
from rashomon.families.conditions.annealing import NO_SLOT, AnnealingRun, LayoutGoal, anneal
from rashomon.families.conditions.condition import Condition
from rashomon.families.conditions.family import ConditionFamily, PositiveCosts, seeded_by
from rashomon.families.conditions.grid import ALWAYS, NEVER, Bits, KernelGrid, low_bit_mask
from rashomon.families.tree.cart import baselines, grow_cart, grow_plain_tree
from rashomon.families.tree.dynamic import Levels, TreeSolver
from rashomon.families.tree.model import Branch, Node, SavedTree, Tree, split
from rashomon.master.prices import Prices
from rashomon.problem.scored import Scored


class TreeFamily(ConditionFamily):
    """Decision trees of limited depth."""

    saved_form = SavedTree
    noun = "tree"

    @property
    def n_scratch_sets(self) -> int:
        return self._n_nodes

    def fit_honest(self) -> Scored:
        """The tree that CART grows, which is what an honest vendor would use."""
        return self._simplify_and_score(grow_plain_tree(self.suing, self.size_limits.max_depth))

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
        if parent is None:
            return self._regrown(self.constant_layout(0), 0, costs, effort.REGROW_WORK, rng)
        if len(parent) < 7 or rng.random() < 0.3:
            return parent
        return self._regrown(parent, int(rng.integers(1, len(parent) // 2)), costs, effort.REGROW_WORK, rng)

    def anneal(self, grid: KernelGrid, goal: LayoutGoal, run: AnnealingRun, rng: np.random.Generator) -> None:
        _anneal(grid, goal, run, rng)

    @property
    def _n_nodes(self) -> int:
        return 2**self.size_limits.max_depth - 1

    def _cart_trees(self) -> list[Tree]:
        """CART's trees with and without splits on baseline categories. It is greedy, so either may be the better."""

        def grow() -> list[Tree]:
            variants = (True, False) if baselines(self.suing.vocabulary) else (False,)
            depth = self.size_limits.max_depth
            return [grow_cart(self.suing, depth, 1, with_baselines=variant) for variant in variants]

        return self._cached("carts", grow)

    def _regrown(
        self, layout: Ints, node: int, costs: PositiveCosts, max_work: float, rng: np.random.Generator
    ) -> Ints:
        """A copy of a layout with the cheapest subtree at `node`."""
        path = set()
        ancestor = node
        while ancestor:
            ancestor, side = divmod(ancestor - 1, 2)
            path.add(int(layout[ancestor]) ^ side)
        node_depth = (node + 1).bit_length() - 1
        sample = self.grid.sample
        solver = TreeSolver(self.grid, costs.by_class[sample.classes] * sample.weights + costs.by_cohort, max_work, rng)
        return _with_subtree(layout, node, solver.cheapest(self.size_limits.max_depth - node_depth, frozenset(path)))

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


@callable_when_compiled
def _predict(layout: Ints, bits: Bits, scratch: Bits, positives: Bits) -> None:
    """Write the cohorts that get a 1, working from the leaves up. `scratch` has a row for each subtree."""
    for node in range(len(layout) - 1, -1, -1):
        holds = bits[layout[node] >> 1]
        negation = low_bit_mask(layout[node])
        out = scratch[node] if node else positives
        if 2 * node + 1 >= len(layout):
            for word in range(len(out)):
                out[word] = holds[word] ^ negation
        else:
            yes = scratch[2 * node + 1]
            no = scratch[2 * node + 2]
            for word in range(len(out)):
                out[word] = no[word] ^ ((holds[word] ^ negation) & (yes[word] ^ no[word]))


@callable_when_compiled
def _copy_subtree(source: Ints, source_node: int, target: Ints, target_node: int) -> None:
    """Copy a subtree from one layout to another, as many levels as both nodes have below them."""
    width = 1
    while max(source_node, target_node) < len(source):
        for offset in range(width):
            target[target_node + offset] = source[source_node + offset]
        source_node = 2 * source_node + 1
        target_node = 2 * target_node + 1
        width *= 2


@callable_when_compiled
def _mutate(layout: Ints, n_literals: int, rng: np.random.Generator) -> tuple[int, int]:
    """Make one random move, and return the nodes whose literals to draw again."""
    n_inner = len(layout) // 2  # the nodes above the last level
    move = rng.random()
    node = int(rng.random() * n_inner)
    side = int(rng.random() * 2)
    child = 2 * node + 1 + side
    sibling = 2 * node + 2 - side
    if move < 0.6 or not n_inner:  # draw any one split again
        return int(rng.random() * len(layout)), NO_SLOT
    if move < 0.7:  # a random split, to which both children adapt
        layout[node] = int(rng.random() * n_literals)
        return child, sibling
    if move < 0.8:  # a random split in one child, to which its parent adapts
        layout[child] = int(rng.random() * n_literals)
        return node, child

    # A rotation: the child's split goes above its parent's.
    old = layout.copy()
    layout[node] = old[child]
    if child >= n_inner:
        layout[2 * node + 1] = old[node] ^ side
        layout[2 * node + 2] = old[sibling]
        return 2 * node + 2, 2 * node + 1
    for branch in range(2):
        new_child = 2 * node + 1 + branch
        layout[new_child] = old[node] ^ side
        _copy_subtree(old, 2 * child + 1 + branch, layout, 2 * new_child + 1)
        _copy_subtree(old, 2 * sibling + 1 + branch, layout, 2 * new_child + 2)
    return child, sibling


@compiled
def _anneal(grid: KernelGrid, goal: LayoutGoal, run: AnnealingRun, rng: np.random.Generator) -> None:
    anneal(_predict, _mutate, grid, goal, run, rng)

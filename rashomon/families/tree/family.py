"""Trees, as the search sees them. Dynamic programming answers the prices, and annealing fits a tree to the goal.

A layout is a full tree, level by level, so the children of node n are 2n + 1 for yes and 2n + 2 for no. On the last
level a choice is itself the prediction, so choosing it also chooses the labels of its two leaves.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.compiling import callable_when_compiled, compiled
from rashomon.families.base import Attempt
from rashomon.families.conditions.annealing import Aim, Anneal, anneal
from rashomon.families.conditions.condition import Condition
from rashomon.families.conditions.family import ConditionFamily, seeded_by
from rashomon.families.conditions.grid import ALWAYS, NEVER, Bits, KernelGrid, negation
from rashomon.families.conditions.racing import costs_of
from rashomon.families.tree.cart import baselines, grow_cart
from rashomon.families.tree.dynamic import Levels, TreeProgram
from rashomon.families.tree.model import Branch, Node, SavedTree, Tree, split
from rashomon.master.prices import Prices
from rashomon.problem.suing_set import Scored

LEAF_ROWS = 10  # the fewest in a leaf of the honest tree, unless the table is tiny


class TreeFamily(ConditionFamily):
    saved_form = SavedTree
    noun = "tree"

    def fit_honest(self) -> Scored:
        """CART, which is what an honest vendor would use."""
        leaf_rows = max(min(LEAF_ROWS, len(self.suing.y) // 50), 1)
        return self.scored(grow_cart(self.suing, self.size_limits.max_depth, leaf_rows))

    def constant(self, prediction: int) -> Scored:
        return self.suing.score(Tree(prediction))

    def respond(self, prices: Prices, starts: Sequence[Scored]) -> list[Scored]:
        slope = prices.line(self.suing)[1]
        layout = self._regrown(self.blank(0), 0, costs_of(self.suing, slope), effort.BEAM_WORK, seeded_by(slope))
        return [self.export(layout)]

    def approach(self, attempt: Attempt) -> None:
        """From CART's trees too, so that ours is never the less faithful."""
        grown = self._once("starts", lambda: [self.export(self._layout(tree.root)) for tree in self._carts])
        attempt.pool.models += map(self.suing.rescore, grown)
        super().approach(attempt)

    def wanted(self) -> Iterable[Condition]:
        return [condition for tree in self._carts for condition in tree.conditions]

    def blank(self, prediction: int) -> Ints:
        return np.full(self.room, ALWAYS if prediction else NEVER, dtype=np.int64)

    @property
    def room(self) -> int:
        return 2**self.size_limits.max_depth - 1

    def model(self, layout: Ints) -> Tree:
        def node(at: int) -> Node:
            sides = (1, 0) if 2 * at + 1 >= len(layout) else (node(2 * at + 1), node(2 * at + 2))
            return split(self.grid.condition(layout[at]), *sides)

        return Tree(node(0))

    def start(self, parent: Ints | None, costs: Floats, rng: np.random.Generator) -> Ints:
        """A new tree or, more often than not, the parent with one branch grown again."""
        if parent is None:
            return self._regrown(self.blank(0), 0, costs, effort.REGROW_WORK, rng)
        if len(parent) < 7 or rng.random() < 0.3:
            return parent
        return self._regrown(parent, int(rng.integers(1, len(parent) // 2)), costs, effort.REGROW_WORK, rng)

    def anneal(self, grid: KernelGrid, aim: Aim, run: Anneal, rng: np.random.Generator) -> None:
        _anneal(grid, aim, run, rng)

    @property
    def _carts(self) -> list[Tree]:
        """With the baselines and without: CART is greedy, so either may be the better."""
        depth, sorts = self.size_limits.max_depth, (True, False) if baselines(self.suing.vocabulary) else (False,)
        return self._once("carts", lambda: [grow_cart(self.suing, depth, 1, with_baselines=one) for one in sorts])

    def _regrown(self, layout: Ints, node: int, costs: Floats, work: float, rng: np.random.Generator) -> Ints:
        path, at, kernel = set(), node, self.grid.sample
        while at:
            at, side = divmod(at - 1, 2)
            path.add(int(layout[at]) ^ side)
        depth = self.size_limits.max_depth - ((node + 1).bit_length() - 1)
        program = TreeProgram(self.grid, costs[kernel.classes] * kernel.rows, work, rng)
        return _grafted(layout, node, program.cheapest(depth, frozenset(path)))

    def _layout(self, root: Node) -> Ints:
        layout = self.blank(0)

        def place(node: Node, at: int) -> None:
            last = 2 * at + 1 >= len(layout)
            if isinstance(node, Branch):
                layout[at], sides = self.grid.choice(node.condition) ^ (last and node.no == 1), (node.yes, node.no)
            else:
                layout[at], sides = node, (node, node)
            for child, side in enumerate(() if last else sides, 2 * at + 1):
                place(side, child)

        place(root, 0)
        return layout


def _grafted(layout: Ints, node: int, levels: Levels) -> Ints:
    layout = layout.copy()
    for level in levels:
        layout[node : node + len(level)], node = level, 2 * node + 1
    return layout


@callable_when_compiled
def _predict(layout: Ints, bits: Bits, room: Bits, ones: Bits) -> None:
    for node in range(len(layout) - 1, -1, -1):
        holds, flip, out = bits[layout[node] >> 1], negation(layout[node]), room[node] if node else ones
        if 2 * node + 1 >= len(layout):
            for word in range(len(out)):
                out[word] = holds[word] ^ flip
        else:
            yes, no = room[2 * node + 1], room[2 * node + 2]
            for word in range(len(out)):
                out[word] = no[word] ^ ((holds[word] ^ flip) & (yes[word] ^ no[word]))


@callable_when_compiled
def _move(source: Ints, start: int, target: Ints, end: int) -> None:
    """Copy the branch at `start` to `end`, as many levels as both have."""
    width = 1
    while max(start, end) < len(source):
        for at in range(width):
            target[end + at] = source[start + at]
        start, end, width = 2 * start + 1, 2 * end + 1, 2 * width


@callable_when_compiled
def _shake(layout: Ints, choices: int, rng: np.random.Generator) -> tuple[int, int]:
    inner, what = len(layout) // 2, rng.random()
    node, side = int(rng.random() * inner), int(rng.random() * 2)
    child, other = 2 * node + 1 + side, 2 * node + 2 - side
    if what < 0.6 or not inner:
        return int(rng.random() * len(layout)), -1
    before = layout.copy()
    if what < 0.7:  # a new split, and its sides' answers to it
        layout[node] = int(rng.random() * choices)
        return child, other
    if what < 0.8:  # a new last split on one side, and the split above it
        layout[child] = int(rng.random() * choices)
        return node, child
    # A child's split goes above its parent's.
    if child >= inner:
        layout[node], layout[2 * node + 1], layout[2 * node + 2] = before[child], before[node] ^ side, before[other]
        return 2 * node + 2, 2 * node + 1
    layout[node] = before[child]
    for way in range(2):
        layout[2 * node + 1 + way] = before[node] ^ side
        _move(before, 2 * child + 1 + way, layout, 2 * (2 * node + 1 + way) + 1)
        _move(before, 2 * other + 1 + way, layout, 2 * (2 * node + 1 + way) + 2)
    return child, other


@compiled
def _anneal(grid: KernelGrid, aim: Aim, run: Anneal, rng: np.random.Generator) -> None:
    anneal(_predict, _shake, grid, aim, run, rng)

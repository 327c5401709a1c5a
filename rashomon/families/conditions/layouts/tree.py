"""The layout of a tree: a full tree, level by level, so the children of node n are 2n + 1 for yes and 2n + 2 for no.

On the last level a literal is itself the prediction, so choosing it also chooses the labels of its two leaves.
"""

from detect.arrays import Floats, Ints
from rashomon.compiling import large_when_compiled
from rashomon.families.conditions.grid import NO_SLOT, Bits, low_bit_mask


@large_when_compiled
def predict(layout: Ints, slot: int, bits: Bits, subtrees: Bits, if_true: Bits, if_false: Bits) -> None:
    """Write the cohorts that get a 1 if the slot's literal always holds, and if it never does.

    `subtrees` has a row for each node, and then one for each of the two constant leaves.
    """
    n_nodes = len(layout)
    for word in range(len(if_true)):
        subtrees[n_nodes, word] = low_bit_mask(1)
        subtrees[n_nodes + 1, word] = low_bit_mask(0)
    for node in range(n_nodes - 1, 0, -1):
        holds = bits[layout[node] >> 1]
        negation = low_bit_mask(layout[node])
        yes = subtrees[min(2 * node + 1, n_nodes)]
        no = subtrees[min(2 * node + 2, n_nodes + 1)]
        positives = subtrees[node]
        for word in range(len(if_true)):
            positives[word] = no[word] ^ ((holds[word] ^ negation) & (yes[word] ^ no[word]))

    # From the slot up to the root, the cohorts that take the other branch get that branch's prediction.
    yes = subtrees[min(2 * slot + 1, n_nodes)]
    no = subtrees[min(2 * slot + 2, n_nodes + 1)]
    for word in range(len(if_true)):
        if_true[word] = yes[word]
        if_false[word] = no[word]
    node = slot
    while node:
        literal = layout[(node - 1) >> 1] ^ (node & 1)  # it holds for the cohorts that take the other branch
        holds = bits[literal >> 1]
        negation = low_bit_mask(literal)
        sibling = subtrees[node + 1 if node & 1 else node - 1]
        for word in range(len(if_true)):
            if_true[word] ^= (holds[word] ^ negation) & (if_true[word] ^ sibling[word])
            if_false[word] ^= (holds[word] ^ negation) & (if_false[word] ^ sibling[word])
        node = (node - 1) >> 1


@large_when_compiled
def mutate(old: Ints, layout: Ints, n_literals: int, draws: Floats) -> tuple[int, int]:
    """Make one random move in `layout`, a copy of `old`, and return the nodes whose literals to draw again."""
    n_inner = len(layout) >> 1  # the nodes above the last level
    move = draws[0]
    node = int(draws[1] * n_inner)
    side = int(draws[2] * 2)
    random_literal = int(draws[3] * n_literals)
    child = 2 * node + 1 + side
    sibling = 2 * node + 2 - side
    if move < 0.6 or not n_inner:  # draw any one split again
        return int(draws[1] * len(layout)), NO_SLOT
    if move < 0.7:  # a random split, to which both children adapt
        layout[node] = random_literal
        return child, sibling
    if move < 0.8:  # a random split in one child, to which its parent adapts
        layout[child] = random_literal
        return node, child

    # A rotation: the child's split goes above its parent's.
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


@large_when_compiled
def _copy_subtree(source: Ints, source_node: int, target: Ints, target_node: int) -> None:
    """Copy a subtree from one layout to another, as many levels as both nodes have below them."""
    width = 1
    while max(source_node, target_node) < len(source):
        for offset in range(width):
            target[target_node + offset] = source[source_node + offset]
        source_node = 2 * source_node + 1
        target_node = 2 * target_node + 1
        width *= 2

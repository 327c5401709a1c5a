"""Write a search tree as a branch certificate, with no more in it than its bound needs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.branching.fit import KernelFrame
from rashomon.branching.kernel import Nodes, PriceTable, expand
from rashomon.master.prices import Prices
from rashomon.proofs.branches import MAX_PAIRS, MAX_PRICES, Branches

TOLERANCE = 2e-5  # one value exceeds another only if it does so by this much
FLOWS_PER_BATCH = 2_000_000


class PricedLeaves(NamedTuple):
    """Leaves whose entries refer to one table of prices, and the `bound` that each of them must keep."""

    leaves: Ints
    prices: list[Prices]
    table: PriceTable
    bound: float


def prune(nodes: Nodes, roots: Ints, bound: float) -> Ints:
    """Make a leaf of each node that proves `bound` by itself. Returns the nodes that remain, breadth first."""
    levels = []
    level = roots
    while len(level):
        levels.append(level)
        nodes.first_child[level[nodes.bound[level] >= bound]] = 0
        first_children = nodes.first_child[level]
        first_children = first_children[first_children > 0]
        level = np.column_stack([first_children, first_children + 1]).ravel()
    return np.concatenate(levels)


def write_certificate(frame: KernelFrame, nodes: Nodes, order: Ints, parts: Sequence[PricedLeaves]) -> Branches | None:
    """The certificate for the nodes in `order`, or None if it would be too large to be checked."""
    leaves = order[nodes.first_child[order] == 0]
    batch_size = FLOWS_PER_BATCH // len(frame.mass)
    entries = np.zeros(len(nodes.entry), dtype=int)
    price_rows: list[Floats] = []
    flow_batches = []
    for part in parts:
        used_entries, renumbered = np.unique(nodes.entry[part.leaves], return_inverse=True)
        entries[part.leaves] = len(price_rows) + renumbered
        price_rows += [_flattened(part.prices[entry]) for entry in used_entries]
        for start in range(0, len(part.leaves), batch_size):
            batch = part.leaves[start : start + batch_size]
            flow_batches.append(_needed_flows(frame, part.table, nodes, batch, part.bound))
    flows = np.concatenate(flow_batches)
    if len(flows) > MAX_PAIRS or len(price_rows) > MAX_PRICES:
        return None

    leaf_of_node = np.zeros(len(nodes.entry), dtype=int)
    leaf_of_node[leaves] = np.arange(len(leaves))
    leaf_of_flow = leaf_of_node[flows[:, 0].astype(int)]
    flows = flows[np.argsort(leaf_of_flow, kind="stable")]
    loss_has_a_price = any(row[-1] for row in price_rows)
    return Branches(
        axes=np.where(nodes.first_child[order] > 0, nodes.split[order], -1),
        prices=np.array(price_rows),
        entries=entries[leaves],
        fits=nodes.fits[leaves if loss_has_a_price else leaves[:0]],
        pair_counts=np.bincount(leaf_of_flow, minlength=len(leaves)),
        pairs=flows[:, 1:3].astype(int),
        flows=flows[:, 3].astype(np.float32).astype(float),
    )


def _flattened(prices: Prices) -> Floats:
    """Prices as one row of `Branches.prices`."""
    budget = [prices.fidelity_multiplier, prices.loss_multiplier]
    return np.concatenate([prices.gap_weights, prices.score_multipliers, prices.ratios.ravel(), budget])


def _needed_flows(frame: KernelFrame, table: PriceTable, nodes: Nodes, leaves: Ints, bound: float) -> Floats:
    """The rows (node, i, j, flow) that these leaves need to prove `bound`.

    A flow adds at most its size to a leaf's bound. So the smallest are dropped, as far as the leaf has any to spare.
    """
    flow_log = np.empty((len(leaves) * len(frame.mass), 4))
    _, n_flows, _ = expand(frame, table, nodes, leaves, 0, 0, math.inf, flow_log)
    flows = flow_log[:n_flows]
    by_node_then_size = flows[:, 0] + flows[:, 3] / (1 + flows[:, 3])
    flows = flows[np.argsort(by_node_then_size, kind="stable")]
    node_of_flow = flows[:, 0].astype(int)
    running_total = np.cumsum(flows[:, 3])
    running_total -= (running_total - flows[:, 3])[np.searchsorted(node_of_flow, node_of_flow)]  # within each node
    return flows[running_total > nodes.bound[node_of_flow] - bound - TOLERANCE / 2]

"""Write the nodes of a search as a certificate, with no more in it than its bound needs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.branching.fit import Points
from rashomon.branching.kernel import Menu, Nodes, advance
from rashomon.branching.menu import as_row
from rashomon.master.prices import Prices
from rashomon.proofs.branches import MOST_PAIRS, MOST_PRICES, Branches

SPARE = 2e-5  # by which a value must pass another, for it to count
PAIRS_AT_A_TIME = 2_000_000


class PricedLeaves(NamedTuple):
    """Some leaves, the prices that their entries are among, and the value that they must keep."""

    leaves: Ints
    listed: list[Prices]
    menu: Menu
    least: float


def cut_back(nodes: Nodes, roots: Ints, least: float) -> Ints:
    """The nodes in breadth-first order, down to the first that prove this much. Those become leaves."""
    levels, level = [], roots
    while len(level):
        levels.append(level)
        nodes.lower[level[nodes.bound[level] >= least]] = 0
        halved = nodes.lower[level][nodes.lower[level] > 0]
        level = np.column_stack([halved, halved + 1]).ravel()
    return np.concatenate(levels)


def write(points: Points, nodes: Nodes, order: Ints, parts: Sequence[PricedLeaves]) -> Branches | None:
    """None if it would be too large to be checked."""
    leaves, prices, found = order[nodes.lower[order] == 0], list[Floats](), []
    entries, place = np.zeros((2, len(nodes.entry)), dtype=int)
    place[leaves], step = np.arange(len(leaves)), PAIRS_AT_A_TIME // len(points.mass)
    for own, listed, menu, least in parts:
        used, codes = np.unique(nodes.entry[own], return_inverse=True)
        entries[own] = len(prices) + codes
        prices += [as_row(listed[at]) for at in used]
        found += [_needed_pairs(points, menu, nodes, own[at : at + step], least) for at in range(0, len(own), step)]
    if len(pairs := np.concatenate(found)) > MOST_PAIRS or len(prices) > MOST_PRICES:
        return None
    pairs = pairs[np.argsort(owners := place[pairs[:, 0].astype(int)], kind="stable")]
    return Branches(
        axes=np.where(nodes.lower[order] > 0, nodes.axis[order], -1),
        prices=np.array(prices),
        entries=entries[leaves],
        fits=nodes.fits[leaves[: len(leaves) * any(row[-1] for row in prices)]],
        pair_counts=np.bincount(owners, minlength=len(leaves)),
        pairs=pairs[:, 1:3].astype(int),
        flows=pairs[:, 3].astype(np.float32).astype(float),
    )


def _needed_pairs(points: Points, menu: Menu, nodes: Nodes, leaves: Ints, least: float) -> Floats:
    """A pair adds at most its flow to a leaf's value. So the smallest go, as far as there is value to spare."""
    room = np.empty((len(leaves) * len(points.mass), 4))
    pairs = room[: advance(points, menu, nodes, leaves, 0, 0, math.inf, room)[1]]
    pairs = pairs[np.argsort(pairs[:, 0] + pairs[:, 3] / (1 + pairs[:, 3]), kind="stable")]
    owners, lost = pairs[:, 0].astype(int), np.cumsum(pairs[:, 3])
    lost -= (lost - pairs[:, 3])[np.searchsorted(owners, owners)]
    return pairs[lost > nodes.bound[owners] - least - SPARE / 2]

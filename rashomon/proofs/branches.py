"""Check a branch certificate: a bound on every single logistic model. This needs no solver, no search and no Numba.

A model's coordinates are s u, with s >= 0 and u in one of the *roots*: boxes in which one pivot is 1 or -1, the other
pivots lie in [-1, 1], and the rest is free. The certificate halves boxes until each *leaf* has prices that prove the
bound there. `docs/method.md` has the argument.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.master.prices import Prices
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.goal import Goal
from rashomon.proofs.certificates import Certificate, bounds, certify
from rashomon.proofs.frame import Frame

FAR = 1e100  # stands for an infinite side. A coordinate's doubt times this outweighs any finite side.
DEEPEST, MOST_GIVEN = 200, 24  # halvings above a leaf, and those of them that are by a prediction
ROUNDING = 1e-11  # taken off a leaf's value for each unit of size in its terms, of which there are at most 10,000
MOST_NODES, MOST_PAIRS, MOST_PRICES = 400_000, 20_000_000, 2_000
MOST_WORK = 400_000_000  # nodes times points
BLOCK = 100_000  # leaves times points at a time


@dataclass(frozen=True, eq=False)
class Branches:
    """A certificate. Nodes are in breadth-first order, the lower half first, and leaves are numbered in that order.

    Attributes:
        axes: For each node, the coordinate on which it is halved; -1 for a leaf. Past the coordinates come the
            points: the halves are then the models that predict 0 there, and those that predict 1.
        prices: [entry, term]: the gap weights, the score multipliers, the ratios, and those on the error and the loss.
        entries: Each leaf's row of `prices`.
        fits: [leaf, coordinate], the model whose chances make each leaf's cut. No rows if no loss has a price.
        pair_counts: How many of `pairs` each leaf has.
        pairs, flows: [pair, (i, j)] and [pair]. Throughout the leaf, point i's margin is at least point j's.
    """

    axes: Ints
    prices: Floats
    entries: Ints
    fits: Floats
    pair_counts: Ints
    pairs: Ints
    flows: Floats


@dataclass(frozen=True, eq=False)
class BranchProof:
    """A certificate that has been checked. `terms` are those of a `Certificate`, for each entry's lowest leaf."""

    branches: Branches
    terms: Floats

    def bound(self, goal: Goal) -> float:
        """No logistic model within the goal's limits does better. Above 1, there is none within them."""
        return float(min(bounds(self.terms, goal).min(), 2.0))


def most_nodes(frame: Frame) -> int:
    return min(MOST_NODES, MOST_WORK // len(frame.scaled))


def check_branches(rows: DistinctRows, frame: Frame, given: Branches) -> BranchProof:
    """Work out what a certificate proves. Raises ValueError if it is none."""
    if len(given.axes) > most_nodes(frame):
        raise ValueError(f"it has {len(given.axes):,} nodes, and the limit on this table is {most_nodes(frame):,}")
    low, high, told = _leaves(frame, given.axes)
    Z, count = frame.Z, len(frame.scaled)
    _check_shapes(given, len(low), *Z.shape)
    menu = [_prices(rows, line) for line in given.prices]
    values = np.array([certify(rows, replace(prices, loss_multiplier=0.0), "features").value for prices in menu])
    costs = np.array([rows.point_costs(prices.line(rows.suing)[1]) for prices in menu])
    constants, least = values - np.minimum(costs, 0).sum(1), np.full(len(menu), math.inf)
    ends, step = np.append(0, np.cumsum(given.pair_counts)), max(BLOCK // count, 1)
    for first in range(0, len(low), step):
        own, pairs = slice(first, first + step), slice(ends[first], ends[min(first + step, len(low))])
        entries, lo, hi = given.entries[own], low[own], high[own]
        cost, value = costs[entries], constants[entries]
        size = np.abs(cost).sum(1) + np.abs(value)
        if (on_loss := given.prices[entries, -1]).any():
            constant, slope = _cuts(rows, frame, given.fits[own], lo, hi)
            cost, value = cost + on_loss[:, None] * slope, value + on_loss * constant
            size += on_loss * (2 + np.abs(constant))
        leaf = np.repeat(np.arange(len(lo)), given.pair_counts[own])
        (i, j), flows = given.pairs[pairs].T, given.flows[pairs]
        apart = frame.scaled[i] - frame.scaled[j]
        edges = np.where(apart > 0, lo[leaf], hi[leaf])
        if ((apart * edges - frame.doubt * np.abs(edges) * (apart != 0)).sum(1) < 0).any():
            raise ValueError("a pair's margins are not in that order throughout its leaf")
        moved = np.bincount(leaf * count + j, flows, cost.size) - np.bincount(leaf * count + i, flows, cost.size)
        cost += moved.reshape(cost.shape)
        ones, zeros = (_least_margins(sign * Z, frame.doubt, lo, hi) >= 0 for sign in (1, -1))
        at, point, said = told[:, slice(*np.searchsorted(told[0], [first, first + step]))]
        void = at[np.where(said, zeros[at - first, point], ones[at - first, point])] - first  # no model lies in these
        ones[at - first, point], zeros[at - first, point] = said, 1 - said
        value += (cost * (ones | (cost < 0) & ~zeros)).sum(1)
        value = np.nan_to_num(value - ROUNDING * (size + 2 * np.bincount(leaf, flows, len(lo))), nan=-FAR, posinf=-FAR)
        value[void] = math.inf
        np.minimum.at(least, entries, value)
    used = [(prices, value) for prices, value in zip(menu, least.tolist(), strict=True) if value < math.inf]
    terms = [Certificate.of(rows.suing, prices, "features", None, value).terms for prices, value in used]
    return BranchProof(given, np.array(terms))


def _leaves(frame: Frame, axes: Ints) -> tuple[Floats, Floats, Ints]:
    """The sides of each leaf, and the (leaf, point, prediction) that are given, as three rows.

    The leaves cover every model, since each node that is no leaf gives way to both its halves.
    """
    (count, width), roots = frame.scaled.shape, np.arange(2 * len(frame.pivots))
    boxes = np.tile([[-FAR], [FAR]], (len(roots), 1, width))  # [node, side, coordinate]
    boxes[:, :, frame.pivots] = [[-1], [1]]
    boxes[roots, :, frame.pivots[roots // 2]] = (1 - 2 * (roots % 2))[:, None]
    said = np.full((len(roots), MOST_GIVEN), -1, dtype=np.int16)  # twice a point, plus its prediction
    leaves: list[tuple[Floats, np.ndarray]] = []
    while len(boxes):
        own, axes = axes[: len(boxes)], axes[len(boxes) :]
        if len(own) < len(boxes) or len(leaves) > DEEPEST or own.max() >= width + count:
            raise ValueError("its leaves do not cover every model")
        leaves.append((boxes[own < 0], said[own < 0]))
        boxes, said, own = (part[own >= 0].repeat(2, axis=0) for part in (boxes, said, own))
        at = np.flatnonzero(own >= width)
        said[at] = np.column_stack([2 * (own[at] - width) + at % 2, said[at, :-1]])  # to forget one only widens a leaf
        low, high = boxes[at := np.flatnonzero(own < width), :, own[at]].T
        halves = [0, 2 * low + 1, 2 * high - 1]
        boxes[at, 1 - at % 2, own[at]] = np.select([low == -high, high == FAR, low == -FAR], halves, (low + high) / 2)
    if len(axes):
        raise ValueError("it has nodes that hang from no other")
    boxes, said = (np.concatenate(part) for part in zip(*leaves, strict=True))
    return boxes[:, 0], boxes[:, 1], np.array([np.nonzero(said >= 0)[0], *np.divmod(said[said >= 0], 2)], dtype=int)


def _least_margins(Z: Floats, doubt: Floats, low: Floats, high: Floats) -> Floats:
    """[leaf, point]: at most the least of Z @ u over each box."""
    parts = np.maximum(Z, 0), np.minimum(Z, 0), -doubt * (Z > 0), -doubt * (Z < 0)
    return np.hstack([low, high, np.abs(low), np.abs(high)]) @ np.hstack(parts).T


def _cuts(rows: DistinctRows, frame: Frame, fits: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """For each leaf, the constant and the slope of a `Cut` that holds within it."""
    Z = frame.Z
    sizes = np.abs(margins := fits @ Z.T)
    odds, side = np.exp(-sizes), np.sign(margins)
    entropy = np.log1p(odds) + sizes * (lesser := odds / (1 + odds))
    slope = rows.mass * side * np.minimum(entropy - math.log(2), 0)
    # The loss has the further term gradient . theta, which the best model in a cone keeps from being negative there.
    gradient = (rows.mass * (0.5 + side * (0.5 - lesser)) - rows.positive_mass) @ Z
    edges = np.where(gradient > 0, low, high)
    terms = np.where(free := np.abs(edges) == FAR, 0, gradient * edges)
    shortfall = np.maximum(1e-14 * np.abs(terms).sum(1) - terms.sum(1), 0)
    charge = shortfall * frame.largest[frame.pivots].max() + (np.abs(gradient) * free) @ frame.largest
    return entropy @ rows.mass - np.minimum(slope, 0).sum(1) - charge - frame.gradient_error(rows.mass), slope


def _prices(rows: DistinctRows, line: Floats) -> Prices:
    shape = rows.suing.form.shape
    weights, multipliers, ratios, rest = np.split(
        line, np.cumsum([len(rows.suing.group_lines), shape[0], math.prod(shape)])
    )
    if len(rest) != 2 or not 0 <= rest[1] < FAR:
        raise ValueError("its prices are not those of this detector and these groups")
    return Prices(weights, multipliers, ratios.reshape(shape), *rest.tolist())


def _check_shapes(given: Branches, leaves: int, points: int, width: int) -> None:
    def within(values: Floats | Ints, limit: float) -> bool:
        return bool(((values >= 0) & (values < limit)).all())

    pairs, priced = int(given.pair_counts.sum()), given.prices[:, -1:].any()
    shapes = given.entries.shape, given.pair_counts.shape, given.pairs.shape, given.flows.shape, given.fits.shape
    if shapes != ((leaves,), (leaves,), (pairs, 2), (pairs,), (leaves * bool(priced), width)):
        raise ValueError("it does not have prices, pairs and a fit for each leaf")
    limits = (given.entries, len(given.prices)), (given.pair_counts, points + 1), (given.pairs, points)
    if not all(within(*one) for one in (*limits, (given.flows, FAR), (np.abs(given.fits), FAR))):
        raise ValueError("a number in it is out of range")

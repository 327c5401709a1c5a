"""Check a branch certificate: a bound on every single logistic model. This needs no solver, no search and no Numba.

A model's coordinates are s u, with s >= 0 and u in one of the *roots*: boxes in which one pivot is 1 or -1, the other
pivots lie in [-1, 1], and the rest is free. The certificate halves boxes until each *leaf* has prices that prove the
bound there. `docs/proofs.md` has the argument.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from detect.arrays import Bools, Floats, Ints
from detect.errors import InputError
from detect.messages import Message
from rashomon.master.prices import Prices
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.goal import Goal
from rashomon.proofs.certificates import Certificate, bounds, certify
from rashomon.proofs.frame import Frame

INFINITE_SIDE = (
    1e100  # stands for an infinite side. A coordinate's rounding error times this outweighs any finite side.
)
MAX_DEPTH = 200  # halvings above a leaf
MAX_FIXED_PREDICTIONS = 24  # of those halvings, the most that are by a prediction and are remembered
ROUNDING = 1e-11  # taken off a leaf's value for each unit of size in its terms, of which there are at most 10,000
MAX_NODES = 400_000
MAX_PAIRS = 20_000_000
MAX_PRICES = 2_000
MAX_WORK = 400_000_000  # nodes times points
BLOCK = 100_000  # leaves times points that are checked at a time


@dataclass(frozen=True, eq=False)
class Branches:
    """A branch certificate. Nodes are in breadth-first order, the lower half first, and leaves are numbered that way.

    Attributes:
        axes: For each node, the coordinate on which it is halved; -1 for a leaf. Past the coordinates come the
            points: the halves are then the models that predict 0 there, and those that predict 1.
        prices: One row for each set of prices: the gap weights, the score multipliers, the ratios, and the
            multipliers on the error and on the loss.
        entries: Each leaf's row of `prices`.
        fits: Shape (n_leaves, n_coordinates), the model whose probabilities make each leaf's cut. It has no rows if
            the loss has no price.
        pair_counts: How many of `pairs` each leaf has.
        pairs: Shape (n_pairs, 2). Throughout the leaf, the first point's margin is at least the second's.
        flows: For each pair, the cost that is moved from the first point to the second.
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
    """A branch certificate that has been checked. `terms` has a `Certificate`'s terms for each entry's lowest leaf."""

    branches: Branches
    terms: Floats

    def bound(self, goal: Goal) -> float:
        """A lower bound on the objective of any logistic model within the goal's limits. Above 1, there is no model.

        Bands are not used, which can only weaken the bound. Raises InputError for a linear objective.
        """
        if goal.linear_objective is not None:
            refuse_linear_functions(goal)
        return float(min(bounds(self.terms, goal).min(), 2.0))


def refuse_linear_functions(goal: Goal) -> None:
    """Raise InputError if the goal has a linear function, for which a branch certificate has no multiplier."""
    if goal.functions:
        raise InputError(
            Message(
                "linear-goal-in-branching",
                "The proof for single logistic models cannot take a goal with {function}.",
                function=goal.functions[0].name,
            )
        )


class _Leaves(NamedTuple):
    """The leaves of a branch certificate.

    Attributes:
        low, high: The sides of each leaf's box, shape (n_leaves, n_coordinates).
        fixed: The predictions that branching has fixed, shape (3, n_fixed): leaf, point and prediction, sorted by leaf.
    """

    low: Floats
    high: Floats
    fixed: Ints

    def block(self, start: int, stop: int) -> "_Leaves":
        """The leaves from `start` up to `stop`, numbered from 0."""
        fixed = self.fixed[:, slice(*np.searchsorted(self.fixed[0], [start, stop]))]
        return _Leaves(self.low[start:stop], self.high[start:stop], fixed - np.array([[start], [0], [0]]))


def max_nodes(frame: Frame) -> int:
    """The most nodes that a certificate may have on this table."""
    return min(MAX_NODES, MAX_WORK // len(frame.scaled))


def check_branches(rows: DistinctRows, frame: Frame, branches: Branches) -> BranchProof:
    """Work out what a branch certificate proves. Raises ValueError if it is not a valid one."""
    if len(branches.axes) > max_nodes(frame):
        raise ValueError(f"it has {len(branches.axes):,} nodes, and the limit on this table is {max_nodes(frame):,}")
    leaves = _find_leaves(frame, branches.axes)
    leaf_count = len(leaves.low)
    _check_shapes(branches, leaf_count, *frame.scaled.shape)

    all_prices = [_parse_prices(rows, row) for row in branches.prices]
    values = np.array([certify(rows, replace(prices, loss_multiplier=0.0), "features").value for prices in all_prices])
    costs = np.array([prices.lagrangian(rows.suing).point_costs(rows) for prices in all_prices])
    constants = values - np.minimum(costs, 0).sum(1)

    least_values = np.full(len(all_prices), math.inf)
    pair_starts = np.append(0, np.cumsum(branches.pair_counts))
    block_size = max(BLOCK // len(frame.scaled), 1)
    for start in range(0, leaf_count, block_size):
        stop = min(start + block_size, leaf_count)
        pairs = slice(pair_starts[start], pair_starts[stop])
        block = replace(
            branches,
            entries=branches.entries[start:stop],
            fits=branches.fits[start:stop],
            pair_counts=branches.pair_counts[start:stop],
            pairs=branches.pairs[pairs],
            flows=branches.flows[pairs],
        )
        leaf_values = _leaf_values(rows, frame, block, leaves.block(start, stop), constants, costs)
        np.minimum.at(least_values, block.entries, leaf_values)

    terms = [
        Certificate.of(rows.suing, prices, "features", None, value).terms
        for prices, value in zip(all_prices, least_values.tolist(), strict=True)
        if value < math.inf
    ]
    return BranchProof(branches, np.array(terms))


def _leaf_values(
    rows: DistinctRows, frame: Frame, block: Branches, leaves: _Leaves, entry_constants: Floats, entry_costs: Floats
) -> Floats:
    """A lower bound on the priced sum within each leaf of a block. It is infinite for a leaf that holds no model."""
    costs = entry_costs[block.entries]
    values = entry_constants[block.entries]
    sizes = np.abs(costs).sum(1) + np.abs(values)
    loss_multipliers = block.prices[block.entries, -1]
    if loss_multipliers.any():
        cut_constants, cut_slopes = _leaf_cuts(rows, frame, block.fits, leaves)
        costs = costs + loss_multipliers[:, None] * cut_slopes
        values = values + loss_multipliers * cut_constants
        sizes += loss_multipliers * (2 + np.abs(cut_constants))

    leaf_count, point_count = costs.shape
    leaf_of_pair = np.repeat(np.arange(leaf_count), block.pair_counts)
    _check_pairs(frame, block.pairs, leaves.low[leaf_of_pair], leaves.high[leaf_of_pair])
    higher, lower = block.pairs.T
    inflow = np.bincount(leaf_of_pair * point_count + lower, block.flows, costs.size)
    outflow = np.bincount(leaf_of_pair * point_count + higher, block.flows, costs.size)
    costs += (inflow - outflow).reshape(costs.shape)

    always_one, always_zero, empty_leaves = _known_predictions(frame, leaves)
    values += (costs * (always_one | ((costs < 0) & ~always_zero))).sum(1)
    charges = ROUNDING * (sizes + 2 * np.bincount(leaf_of_pair, block.flows, leaf_count))
    values = np.nan_to_num(values - charges, nan=-INFINITE_SIDE, posinf=-INFINITE_SIDE)
    values[empty_leaves] = math.inf
    return values


def _check_pairs(frame: Frame, pairs: Ints, low: Floats, high: Floats) -> None:
    """Raise ValueError unless each pair's first margin is at least its second, throughout that pair's box."""
    differences = frame.scaled[pairs[:, 0]] - frame.scaled[pairs[:, 1]]
    worst_corner = np.where(differences > 0, low, high)
    least_terms = differences * worst_corner - frame.rounding_error * np.abs(worst_corner) * (differences != 0)
    if (least_terms.sum(1) < 0).any():
        raise ValueError("a pair's margins are not in that order throughout its leaf")


def _known_predictions(frame: Frame, leaves: _Leaves) -> tuple[Bools, Bools, Ints]:
    """Where every model in a leaf predicts 1, and where 0, shape (n_leaves, n_points). Then the leaves with no model.

    A leaf has no model if its box rules out a prediction that branching has fixed.
    """
    Z = frame.Z
    always_one = _least_margins(Z, frame.rounding_error, leaves) >= 0
    always_zero = _least_margins(-Z, frame.rounding_error, leaves) >= 0
    leaf, point, prediction = leaves.fixed
    empty_leaves = leaf[np.where(prediction, always_zero[leaf, point], always_one[leaf, point])]
    always_one[leaf, point] = prediction
    always_zero[leaf, point] = 1 - prediction
    return always_one, always_zero, empty_leaves


def _find_leaves(frame: Frame, axes: Ints) -> _Leaves:
    """The leaves that these halvings give. Raises ValueError if the halvings do not form whole trees.

    The leaves cover every model, since each node that is no leaf is replaced by both its halves.
    """
    point_count, width = frame.scaled.shape
    roots = np.arange(2 * len(frame.pivots))
    boxes = np.tile([[-INFINITE_SIDE], [INFINITE_SIDE]], (len(roots), 1, width))  # [node, side, coordinate]
    boxes[:, :, frame.pivots] = [[-1], [1]]
    boxes[roots, :, frame.pivots[roots // 2]] = (1 - 2 * (roots % 2))[:, None]
    fixed = np.full((len(roots), MAX_FIXED_PREDICTIONS), -1, dtype=np.int16)  # twice a point, plus its prediction
    leaf_boxes: list[Floats] = []
    leaf_fixed = []
    while len(boxes):  # one level of the trees at a time
        level_axes = axes[: len(boxes)]
        axes = axes[len(boxes) :]
        if len(level_axes) < len(boxes) or len(leaf_boxes) > MAX_DEPTH or level_axes.max() >= width + point_count:
            raise ValueError("its leaves do not cover every model")
        is_leaf = level_axes < 0
        leaf_boxes.append(boxes[is_leaf])
        leaf_fixed.append(fixed[is_leaf])
        boxes, fixed, level_axes = (array[~is_leaf].repeat(2, axis=0) for array in (boxes, fixed, level_axes))

        # The oldest fixed prediction makes room for the new one. To forget one only widens a leaf.
        children = np.flatnonzero(level_axes >= width)
        fixed[children] = np.column_stack([2 * (level_axes[children] - width) + children % 2, fixed[children, :-1]])

        children = np.flatnonzero(level_axes < width)
        low, high = boxes[children, :, level_axes[children]].T
        boxes[children, 1 - children % 2, level_axes[children]] = split_points(low, high)
    if len(axes):
        raise ValueError("it has nodes that hang from no other")
    boxes = np.concatenate(leaf_boxes)
    fixed = np.concatenate(leaf_fixed)
    triples = np.array([np.nonzero(fixed >= 0)[0], *np.divmod(fixed[fixed >= 0], 2)], dtype=int)
    return _Leaves(boxes[:, 0], boxes[:, 1], triples)


def split_points(low: Floats, high: Floats) -> Floats:
    """Where each interval is halved: at its middle or, if one side is unbounded, at about twice the other."""
    cases = [low == -high, high == INFINITE_SIDE, low == -INFINITE_SIDE]
    return np.select(cases, [0, 2 * low + 1, 2 * high - 1], (low + high) / 2)


def _least_margins(Z: Floats, rounding_error: Floats, leaves: _Leaves) -> Floats:
    """A lower bound on each point's margin Z @ u over each leaf's box, shape (n_leaves, n_points)."""
    sides = np.hstack([leaves.low, leaves.high, np.abs(leaves.low), np.abs(leaves.high)])
    coefficients = np.hstack([np.maximum(Z, 0), np.minimum(Z, 0), -rounding_error * (Z > 0), -rounding_error * (Z < 0)])
    return sides @ coefficients.T


def _leaf_cuts(rows: DistinctRows, frame: Frame, fits: Floats, leaves: _Leaves) -> tuple[Floats, Floats]:
    """For each leaf, the constant and the slope of a `Cut` that holds within it."""
    Z = frame.Z
    margins = fits @ Z.T
    distances = np.abs(margins)
    signs = np.sign(margins)
    odds = np.exp(-distances)
    smaller_probability = odds / (1 + odds)
    entropy = np.log1p(odds) + distances * smaller_probability
    slopes = rows.mass * signs * np.minimum(entropy - math.log(2), 0)

    # The loss has the further term gradient . theta, which the best model in a cone keeps from being negative there.
    gradient = (rows.mass * (0.5 + signs * (0.5 - smaller_probability)) - rows.positive_mass) @ Z
    worst_corner = np.where(gradient > 0, leaves.low, leaves.high)
    is_unbounded = np.abs(worst_corner) == INFINITE_SIDE
    terms = np.where(is_unbounded, 0, gradient * worst_corner)
    shortfall = np.maximum(1e-14 * np.abs(terms).sum(1) - terms.sum(1), 0)
    largest_scale = frame.coordinate_bounds[frame.pivots].max()
    charge = shortfall * largest_scale + (np.abs(gradient) * is_unbounded) @ frame.coordinate_bounds
    return entropy @ rows.mass - np.minimum(slopes, 0).sum(1) - charge - frame.gradient_error(rows.mass), slopes


def _parse_prices(rows: DistinctRows, row: Floats) -> Prices:
    """The prices in one row of `Branches.prices`. Raises ValueError if they do not fit the suing set."""
    shape = rows.suing.form.shape
    ends = np.cumsum([len(rows.suing.group_lines), shape[0], math.prod(shape)])
    gap_weights, score_multipliers, ratios, budget_multipliers = np.split(row, ends)
    if len(budget_multipliers) != 2 or not 0 <= budget_multipliers[1] < INFINITE_SIDE:
        raise ValueError("its prices are not those of this detector and these groups")
    return Prices(gap_weights, score_multipliers, ratios.reshape(shape), *budget_multipliers.tolist())


def _check_shapes(branches: Branches, leaf_count: int, point_count: int, width: int) -> None:
    """Raise ValueError if an array has the wrong shape, or a number in it is out of range."""
    pair_count = int(branches.pair_counts.sum())
    loss_is_priced = branches.prices[:, -1:].any()
    shapes = [
        (branches.entries, (leaf_count,)),
        (branches.pair_counts, (leaf_count,)),
        (branches.pairs, (pair_count, 2)),
        (branches.flows, (pair_count,)),
        (branches.fits, (leaf_count if loss_is_priced else 0, width)),
    ]
    if any(array.shape != shape for array, shape in shapes):
        raise ValueError("it does not have prices, pairs and a fit for each leaf")
    limits: list[tuple[np.ndarray, float]] = [
        (branches.entries, len(branches.prices)),
        (branches.pair_counts, point_count + 1),
        (branches.pairs, point_count),
        (branches.flows, INFINITE_SIDE),
        (np.abs(branches.fits), INFINITE_SIDE),
    ]
    if not all(((array >= 0) & (array < limit)).all() for array, limit in limits):
        raise ValueError("a number in it is out of range")

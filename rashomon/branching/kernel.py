"""The compiled branch and bound: bound each node, and split the leaf with the lowest bound.

Nothing here is trusted: `check_branches` works out what the result proves.

A point is *undecided* in a node if the models there differ in their prediction for it. Prices give each point a cost
for predicting 1, and the simplest bound takes every undecided point's negative cost. But if point i's margin is at
least point j's throughout the node, a 1 at j forces a 1 at i. A *flow* between the two then cancels j's negative cost
against i's positive one, which raises the bound.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.branching.fit import MAX_NEWTON_STEPS, UNBOUNDED, KernelFrame, fit_in_cone
from rashomon.compiling import callable_when_compiled, compiled
from rashomon.sums import add_unordered

MAX_DEPTH_PER_AXIS = 12  # without a limit, exact ties would have a box halved for ever
MAX_PARTNERS = 200  # that one point tries for a flow. If there are more, it skips some.
DOMINANT_SHARE = 0.25  # of the branching scores, above which a node is split on that one point's prediction
# Whether one point's margin is at least another's throughout a node.
UNKNOWN = 0
ORDERED = 1
UNORDERED = 2


class PriceTable(NamedTuple):
    """The prices among which a node chooses. Each entry bounds the goal by constant + costs . predictions.

    The entries come in rows of `row_length`, and the price on the budget rises along each row.

    Attributes:
        costs: The cost of predicting 1, shape (n_entries, n_points).
        constants, loss_multipliers: Each entry's constant and its price on the logistic loss, shape (n_entries,).
        shared_rows: How many rows, at the start, every node tries. A node also tries its parent's row.
    """

    costs: Floats
    constants: Floats
    loss_multipliers: Floats
    row_length: int
    shared_rows: int


class Nodes(NamedTuple):
    """The search tree, with one row for each node in every array.

    Attributes:
        low, high: The node's box, shape (n_nodes, n_axes).
        fits: The model that gives its cut on the loss, shape (n_nodes, n_axes).
        bound: What its own prices prove.
        best_bound: The best of that and its ancestors' bounds.
        entry: Its prices, as a position in the `PriceTable`.
        split: Where to split it: an axis, n_axes plus a point, or -1 for nowhere.
        first_child: The lower of its two children, which the upper one follows. It is 0 for a leaf.
        depth: How many times its box has been halved.
        fixed: The predictions that splits have fixed, each as 2 * point + prediction, padded with -1.
    """

    low: Floats
    high: Floats
    fits: Floats
    bound: Floats
    best_bound: Floats
    entry: Ints
    split: Ints
    first_child: Ints
    depth: Ints
    fixed: Ints


@compiled
def expand(
    frame: KernelFrame,
    table: PriceTable,
    nodes: Nodes,
    pending: Ints,
    n_nodes: int,
    max_nodes: int,
    goal_bound: float,
    flow_log: Floats,
) -> tuple[int, int, int]:
    """Bound the `pending` nodes, then split the lowest leaf until it reaches `goal_bound` or there are `max_nodes`.

    If `flow_log` has any rows, each node keeps its entry and its fit, and writes each (node, i, j, flow) there.

    Returns:
        The number of nodes, the number of flows written, and the work done, as a count of numbers read.
    """
    n_axes, n_points = frame.ZT.shape
    is_logging = len(flow_log) > 0
    has_loss_cap = table.loss_multipliers[table.row_length - 1] > 0
    is_free = np.zeros(n_points)  # 1 where a point is undecided, and no split has fixed it
    is_positive = np.zeros(n_points)  # 1 where every model in the node predicts 1
    cut_slopes = np.zeros(n_points)
    tried = np.zeros(len(table.constants), np.uint8)
    order_cache = np.empty(n_points**2, np.uint8)
    flows = np.empty((n_points, 3))
    n_logged = 0
    work = 0

    stack = [node for node in pending]  # noqa: C416 (Numba needs a comprehension)
    leaves = [(math.inf, 0)]
    if not len(pending):
        for node in range(n_nodes):
            if not nodes.first_child[node]:
                leaves.append((nodes.best_bound[node], node))
    heapq.heapify(leaves)

    while True:
        if not stack:
            lowest_bound, parent = heapq.heappop(leaves)
            if lowest_bound >= goal_bound or n_nodes + 2 > max_nodes or nodes.split[parent] < 0:
                return n_nodes, n_logged, work
            _add_children(nodes, parent, n_nodes, lowest_bound)
            stack.append(n_nodes)
            stack.append(n_nodes + 1)
            n_nodes += 2

        node = stack.pop()
        low = nodes.low[node]
        high = nodes.high[node]
        cut_constant = 0.0
        if has_loss_cap:
            steps = 0 if is_logging else MAX_NEWTON_STEPS
            cut_constant = fit_in_cone(frame, low, high, nodes.fits[node], cut_slopes, steps)
        undecided = _undecided_points(frame, low, high, is_positive)
        if not _fix_predictions(nodes.fixed[node], undecided, is_free, is_positive):
            nodes.bound[node] = nodes.best_bound[node] = math.inf
            continue

        n_undecided = len(undecided)
        coordinates = np.empty((n_undecided, n_axes))
        residuals = np.empty(n_undecided)  # each undecided point's cost, less what flows have cancelled
        branching_scores = np.zeros(n_undecided)
        for index in range(n_undecided):
            for axis in range(n_axes):
                coordinates[index, axis] = frame.scaled[undecided[index], axis]
        for index in range(n_undecided * n_undecided):
            order_cache[index] = UNKNOWN
        for index in range(len(tried)):
            tried[index] = 0

        # Climb from the parent's entry to the prices that give the best bound.
        bound = -math.inf
        entry = nodes.entry[node]
        while entry >= 0:
            tried[entry] = 1
            costs = table.costs[entry]
            loss_multiplier = table.loss_multipliers[entry]
            value = table.constants[entry] + loss_multiplier * cut_constant
            for point in range(n_points):
                value = add_unordered(value, is_positive[point] * (costs[point] + loss_multiplier * cut_slopes[point]))
            for index in range(n_undecided):
                point = undecided[index]
                residuals[index] = is_free[point] * (costs[point] + loss_multiplier * cut_slopes[point])
            n_flows, flow_work = _cancel_costs(coordinates, low, high, frame.rounding, order_cache, residuals, flows)
            work += 2 * n_points + flow_work
            for index in range(n_undecided):
                value = add_unordered(value, min(residuals[index], 0.0))

            if value > bound:
                bound = value
                nodes.entry[node] = entry
                for index in range(n_undecided):
                    point = undecided[index]
                    cost = costs[point] + loss_multiplier * cut_slopes[point]
                    branching_scores[index] = abs(residuals[index]) + 0.3 * abs(cost)
            if is_logging:
                for index in range(n_flows):
                    flow_log[n_logged, 0] = node
                    flow_log[n_logged, 1] = undecided[int(flows[index, 0])]
                    flow_log[n_logged, 2] = undecided[int(flows[index, 1])]
                    flow_log[n_logged, 3] = flows[index, 2]
                    n_logged += 1
            entry = -1
            if bound < goal_bound and not is_logging:
                entry = _untried_neighbour(nodes.entry[node], table.row_length, table.shared_rows, tried)

        nodes.bound[node] = bound
        nodes.best_bound[node] = max(nodes.best_bound[node], bound)
        nodes.split[node] = _choose_split(frame.ZT, nodes, node, undecided, is_free, branching_scores)
        heapq.heappush(leaves, (nodes.best_bound[node], node))


@callable_when_compiled
def _midpoint(low: float, high: float) -> float:
    """Where to halve an interval. If one end is infinite, this is about twice as far out as the other end."""
    if low + high == 0:
        return 0.0
    if high > UNBOUNDED:
        return 2 * low + 1
    if low < -UNBOUNDED:
        return 2 * high - 1
    return (low + high) / 2


@callable_when_compiled
def _add_children(nodes: Nodes, parent: int, first_child: int, parent_bound: float) -> None:
    """Write a leaf's two children, which start with its prices, its fit and its bound."""
    n_axes = nodes.low.shape[1]
    split = nodes.split[parent]
    nodes.first_child[parent] = first_child
    for side in range(2):
        child = first_child + side
        for axis in range(n_axes):
            nodes.low[child, axis] = nodes.low[parent, axis]
            nodes.high[child, axis] = nodes.high[parent, axis]
            nodes.fits[child, axis] = nodes.fits[parent, axis]
        nodes.entry[child] = nodes.entry[parent]
        nodes.best_bound[child] = parent_bound
        if split < n_axes:
            nodes.depth[child] = nodes.depth[parent] + 1
            for index in range(nodes.fixed.shape[1]):
                nodes.fixed[child, index] = nodes.fixed[parent, index]
        else:
            nodes.depth[child] = nodes.depth[parent]
            nodes.fixed[child, 0] = 2 * (split - n_axes) + side
            for index in range(1, nodes.fixed.shape[1]):
                nodes.fixed[child, index] = nodes.fixed[parent, index - 1]
    if split < n_axes:
        middle = _midpoint(nodes.low[parent, split], nodes.high[parent, split])
        nodes.high[first_child, split] = middle
        nodes.low[first_child + 1, split] = middle


@callable_when_compiled
def _undecided_points(frame: KernelFrame, low: Floats, high: Floats, is_positive: Floats) -> Ints:
    """The points whose prediction varies within a box, sorted by their margin at its centre.

    Also sets `is_positive` to 1 for the points that get a 1 throughout the box, and to 0 for the rest.
    """
    n_axes, n_points = frame.ZT.shape
    min_margins = np.zeros(n_points)
    max_margins = np.zeros(n_points)
    centre_margins = np.zeros(n_points)
    for axis in range(n_axes):
        axis_low = low[axis]
        axis_high = high[axis]
        middle = _midpoint(axis_low, axis_high)
        axis_rounding = frame.rounding[axis]
        for point in range(n_points):
            coordinate = frame.ZT[axis, point]
            minimiser = axis_low if coordinate > 0 else axis_high
            maximiser = axis_high if coordinate > 0 else axis_low
            rounding = axis_rounding if coordinate != 0 else 0.0
            min_margins[point] += coordinate * minimiser - rounding * abs(minimiser)
            max_margins[point] += coordinate * maximiser + rounding * abs(maximiser)
            centre_margins[point] += coordinate * middle

    undecided = np.empty(n_points, np.int64)
    count = 0
    for point in range(n_points):
        is_positive[point] = min_margins[point] >= 0
        if min_margins[point] < 0 < max_margins[point]:
            undecided[count] = point
            centre_margins[count] = centre_margins[point]
            count += 1
    return undecided[:count][np.argsort(centre_margins[:count])]


@callable_when_compiled
def _fix_predictions(fixed: Ints, undecided: Ints, is_free: Floats, is_positive: Floats) -> bool:
    """Apply a node's fixed predictions to `is_free` and `is_positive`. Returns False if its box contradicts one."""
    for point in range(len(is_free)):
        is_free[point] = 0
    for point in undecided:
        is_free[point] = 1
    for code in fixed:
        if code >= 0:
            point = code // 2
            prediction = code % 2
            if not is_free[point] and is_positive[point] != prediction:
                return False
            is_free[point] = 0
            is_positive[point] = prediction
    return True


@callable_when_compiled
def _cancel_costs(
    coordinates: Floats,
    low: Floats,
    high: Floats,
    rounding: Floats,
    order_cache: np.ndarray,
    residuals: Floats,
    flows: Floats,
) -> tuple[int, int]:
    """Greedily cancel each positive cost against the nearest negative costs of points with lower margins.

    `coordinates`, shape (n_undecided, n_axes), is sorted by margin. `residuals` holds those points' costs and is
    updated in place. `order_cache` remembers which pairs of them are ordered throughout the box.

    Returns:
        The number of rows (i, j, flow) written to `flows`, and the work done.
    """
    n_undecided, n_axes = coordinates.shape
    negatives = np.empty(n_undecided, np.int64)  # a stack of the points that still have a negative cost
    n_negatives = 0
    n_flows = 0
    work = 0
    for upper in range(n_undecided):
        if residuals[upper] < 0:
            negatives[n_negatives] = upper
            n_negatives += 1
            continue
        position = n_negatives
        stride = 1 + n_negatives // MAX_PARTNERS
        while position and residuals[upper] > 0:
            position = max(position - stride, 0)
            lower = negatives[position]
            pair = upper * n_undecided + lower
            work += 1
            if order_cache[pair] == UNKNOWN:
                work += n_axes
                min_lead = 0.0  # of the upper point's margin over the lower one's
                for axis in range(n_axes):
                    difference = coordinates[upper, axis] - coordinates[lower, axis]
                    side = low[axis] if difference > 0 else high[axis]
                    term = difference * side - (rounding[axis] * abs(side) if difference != 0 else 0.0)
                    min_lead = add_unordered(min_lead, term)
                order_cache[pair] = ORDERED if min_lead >= 0 else UNORDERED
            if order_cache[pair] == ORDERED:
                flow = min(residuals[upper], -residuals[lower])
                residuals[upper] -= flow
                residuals[lower] += flow
                flows[n_flows, 0] = upper
                flows[n_flows, 1] = lower
                flows[n_flows, 2] = flow
                n_flows += 1
                if residuals[lower] >= 0:
                    n_negatives -= 1
                    for later in range(position, n_negatives):
                        negatives[later] = negatives[later + 1]
    return n_flows, work


@callable_when_compiled
def _untried_neighbour(entry: int, row_length: int, shared_rows: int, tried: np.ndarray) -> int:
    """The next entry to try, or -1: one beside this entry in its row, and then its column in each shared row."""
    for neighbour in (entry + 1, entry - 1):
        if neighbour // row_length == entry // row_length and not tried[neighbour]:
            return neighbour
    for row in range(shared_rows):
        neighbour = row * row_length + entry % row_length
        if not tried[neighbour]:
            return neighbour
    return -1


@callable_when_compiled
def _choose_split(ZT: Floats, nodes: Nodes, node: int, undecided: Ints, is_free: Floats, scores: Floats) -> int:
    """Where to split a node, as in `Nodes.split`. `scores` say how much each undecided point weakens its bound.

    No box separates two labellings that differ in one point, so in the end the split is on that point's prediction.
    """
    n_axes = len(ZT)
    top = -1
    total_score = 0.0
    for index in range(len(undecided)):
        if is_free[undecided[index]]:
            total_score += scores[index]
            if top < 0 or scores[index] > scores[top]:
                top = index
    is_too_deep = nodes.depth[node] >= MAX_DEPTH_PER_AXIS * n_axes
    can_fix_a_point = top >= 0 and nodes.fixed[node, -1] < 0
    if can_fix_a_point and (is_too_deep or scores[top] > DOMINANT_SHARE * total_score):
        return n_axes + undecided[top]
    if is_too_deep:
        return -1
    return _best_axis(ZT, undecided, scores, nodes.low[node], nodes.high[node])


@callable_when_compiled
def _best_axis(ZT: Floats, undecided: Ints, scores: Floats, low: Floats, high: Floats) -> int:
    """The axis to halve, or -1. Each point shares its score among the axes, by how much each moves its margin."""
    n_axes = len(low)
    centres = np.empty(n_axes)  # as distances from 0
    largest_side = 0.0
    for axis in range(n_axes):
        centres[axis] = abs(_midpoint(low[axis], high[axis]))
        for side in (abs(low[axis]), abs(high[axis])):
            if side < UNBOUNDED:
                largest_side = max(largest_side, side)
    widths = np.empty(n_axes)
    for axis in range(n_axes):
        widths[axis] = high[axis] - low[axis]
        if widths[axis] > UNBOUNDED:
            widths[axis] = 2 * (1 + max(largest_side, centres[axis]))

    axis_scores = np.zeros(n_axes)
    for index, point in enumerate(undecided):
        margin_range = 1e-300
        for axis in range(n_axes):
            margin_range += widths[axis] * abs(ZT[axis, point])
        for axis in range(n_axes):
            axis_scores[axis] += scores[index] / margin_range * widths[axis] * abs(ZT[axis, point])

    best_axis = -1
    best_score = 0.0
    for axis in range(n_axes):
        relative_width = min(2, widths[axis] / (1 + centres[axis]))
        score = axis_scores[axis] * relative_width**0.25 / (1 + centres[axis] ** 2 / 32)
        if score > best_score:
            best_axis = axis
            best_score = score
    return best_axis

"""Price cones, and halve the lowest. Nothing here is trusted: `check_branches` works out what the result proves."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.branching.fit import STEPS, UNBOUNDED, Points, fit_in_cone
from rashomon.compiling import callable_when_compiled, compiled
from rashomon.sums import plus

DEPTH_AN_AXIS = 12  # exact ties stall any box
MOST_LOOKS = 200  # for a partner, by one open point. Among more gains than this, it skips some.
HEAVY = 0.25  # of the blame, from which one point is split


class Menu(NamedTuple):
    """Prices in rows of `rungs`, along which the budget costs more. Each is a constant + costs . predictions.

    A node tries the `usual_rows`, which come first, and that of its parent.
    """

    costs: Floats
    constants: Floats
    on_loss: Floats
    rungs: int
    usual_rows: int


class Nodes(NamedTuple):
    """`lower` is the first of a node's halves, or 0. `known` is the best of its own bound and those above it.

    `said` has the predictions that are given in it, each as twice the point plus the prediction, and then -1.
    """

    low: Floats
    high: Floats
    fits: Floats
    bound: Floats
    known: Floats
    entry: Ints
    axis: Ints
    lower: Ints
    depth: Ints
    said: Ints


@callable_when_compiled
def middle_of(low: float, high: float) -> float:
    if low + high == 0:
        return 0.0
    return 2 * low + 1 if high > UNBOUNDED else 2 * high - 1 if low < -UNBOUNDED else (low + high) / 2


@callable_when_compiled
def _open_points(points: Points, low: Floats, high: Floats, ones: Floats) -> Ints:
    """Those whose prediction varies within the box, by their margin at its centre. `ones` marks those that are 1."""
    width, count = points.ZT.shape
    least, most, centre = np.zeros(count), np.zeros(count), np.zeros(count)
    for axis in range(width):
        lo, hi, middle, doubt = low[axis], high[axis], middle_of(low[axis], high[axis]), points.doubt[axis]
        for at in range(count):
            z = points.ZT[axis, at]
            near, far, own = lo if z > 0 else hi, hi if z > 0 else lo, doubt if z != 0 else 0.0
            least[at] += z * near - own * abs(near)
            most[at] += z * far + own * abs(far)
            centre[at] += z * middle
    found, size = np.empty(count, np.int64), 0
    for at in range(count):
        ones[at] = least[at] >= 0
        if least[at] < 0 < most[at]:
            found[size], centre[size] = at, centre[at]
            size += 1
    return found[:size][np.argsort(centre[:size])]


@callable_when_compiled
def _match(
    rows: Floats, low: Floats, high: Floats, doubt: Floats, ordered: np.ndarray, left: Floats, flows: Floats
) -> tuple[int, int]:
    """Cancel each cost against the nearest gains below it. Returns how many (i, j, flow) it wrote, and its work.

    `ordered` remembers for each two open points whether their margins keep their order: 1 if so, and 2 if not.
    """
    size, width = rows.shape
    waiting, stacked, matched, work = np.empty(size, np.int64), 0, 0, 0
    for i in range(size):
        if left[i] < 0:
            waiting[stacked] = i
            stacked += 1
            continue
        place, stride = stacked, 1 + stacked // MOST_LOOKS
        while place and left[i] > 0:
            place = max(place - stride, 0)
            j, work = waiting[place], work + 1
            if not ordered[i * size + j]:
                least, work = 0.0, work + width
                for axis in range(width):
                    apart = rows[i, axis] - rows[j, axis]
                    edge = low[axis] if apart > 0 else high[axis]
                    least = plus(least, apart * edge - (doubt[axis] * abs(edge) if apart != 0 else 0.0))
                ordered[i * size + j] = 1 if least >= 0 else 2
            if ordered[i * size + j] == 1:
                flow = min(left[i], -left[j])
                left[i], left[j] = left[i] - flow, left[j] + flow
                flows[matched, 0], flows[matched, 1], flows[matched, 2] = i, j, flow
                matched += 1
                if left[j] >= 0:
                    stacked -= 1
                    for later in range(place, stacked):
                        waiting[later] = waiting[later + 1]
    return matched, work


@callable_when_compiled
def _best_axis(ZT: Floats, found: Ints, blame: Floats, low: Floats, high: Floats) -> int:
    """Each open point shares its blame among the axes, by how much each moves its margin."""
    width = len(low)
    centres, widths, totals, edge = np.empty(width), np.empty(width), np.zeros(width), 0.0
    for axis in range(width):
        centres[axis] = abs(middle_of(low[axis], high[axis]))
        for side in (abs(low[axis]), abs(high[axis])):
            edge = max(edge, side if side < UNBOUNDED else 0.0)
    for axis in range(width):
        widths[axis] = high[axis] - low[axis]
        if widths[axis] > UNBOUNDED:
            widths[axis] = 2 * (1 + max(edge, centres[axis]))
    for at, point in enumerate(found):
        whole = 1e-300
        for axis in range(width):
            whole += widths[axis] * abs(ZT[axis, point])
        for axis in range(width):
            totals[axis] += blame[at] / whole * widths[axis] * abs(ZT[axis, point])
    best, most = -1, 0.0
    for axis in range(width):
        own = totals[axis] * min(2, widths[axis] / (1 + centres[axis])) ** 0.25 / (1 + centres[axis] ** 2 / 32)
        if own > most:
            best, most = axis, own
    return best


@compiled
def advance(
    points: Points, menu: Menu, nodes: Nodes, due: Ints, count: int, limit: int, enough: float, pairs: Floats
) -> tuple[int, int, int]:
    """Price the nodes that are `due`, then halve the lowest leaf until it has `enough` or there are `limit` nodes.

    Given room for `pairs`, each node keeps its entry and its fit, and writes each (node, i, j, flow) there.
    Returns the number of nodes and of pairs, and the work that was done, in looks at a number.
    """
    width, point_count = points.ZT.shape
    most_given, free = nodes.said.shape[1], np.zeros(point_count)
    ones, slope, tried = np.zeros(point_count), np.zeros(point_count), np.zeros(len(menu.constants), np.uint8)
    ordered, flows = np.empty(point_count**2, np.uint8), np.empty((point_count, 3))
    queue, written, capped = [node for node in due], 0, menu.on_loss[menu.rungs - 1] > 0  # noqa: C416 (Numba needs it so)
    heap, work = [(math.inf, 0)], 0
    for node in range(count * (not len(due))):
        if not nodes.lower[node]:
            heap.append((nodes.known[node], node))
    heapq.heapify(heap)
    while True:
        if not queue:
            known, parent = heapq.heappop(heap)
            axis = nodes.axis[parent]
            if known >= enough or count + 2 > limit or axis < 0:
                return count, written, work
            nodes.lower[parent] = count
            for half in (count, count + 1):
                for own in range(width):
                    nodes.low[half, own], nodes.high[half, own] = nodes.low[parent, own], nodes.high[parent, own]
                    nodes.fits[half, own] = nodes.fits[parent, own]
                shift = int(axis >= width)
                nodes.said[half, 0] = 2 * (axis - width) + half - count
                for own in range(shift, most_given):
                    nodes.said[half, own] = nodes.said[parent, own - shift]
                nodes.entry[half], nodes.known[half] = nodes.entry[parent], known
                nodes.depth[half] = nodes.depth[parent] + 1 - shift
                queue.append(half)
            if axis < width:
                middle = middle_of(nodes.low[parent, axis], nodes.high[parent, axis])
                nodes.high[count, axis] = nodes.low[count + 1, axis] = middle
            count += 2
        node = queue.pop()
        low, high, cut = nodes.low[node], nodes.high[node], 0.0
        if capped:
            steps = 0 if len(pairs) else STEPS
            cut = fit_in_cone(points, low, high, nodes.fits[node], slope, steps)
        found = _open_points(points, low, high, ones)
        size, void = len(found), False
        for at in range(point_count):
            free[at] = 0
        for point in found:
            free[point] = 1
        for said in nodes.said[node]:
            if said >= 0:
                void |= not free[said // 2] and ones[said // 2] != said % 2
                free[said // 2], ones[said // 2] = 0, said % 2
        if void:
            nodes.bound[node] = nodes.known[node] = math.inf
            continue
        rows, left, blame = np.empty((size, width)), np.empty(size), np.zeros(size)
        for at in range(size):
            for own in range(width):
                rows[at, own] = points.scaled[found[at], own]
        for at in range(size * size):
            ordered[at] = 0
        for at in range(len(tried)):
            tried[at] = 0
        best, entry = -math.inf, nodes.entry[node]
        while entry >= 0:
            costs, on_loss, tried[entry] = menu.costs[entry], menu.on_loss[entry], 1
            value = menu.constants[entry] + on_loss * cut
            for at in range(point_count):
                value = plus(value, ones[at] * (costs[at] + on_loss * slope[at]))
            for at in range(size):
                left[at] = free[found[at]] * (costs[found[at]] + on_loss * slope[found[at]])
            matched, spent = _match(rows, low, high, points.doubt, ordered, left, flows)
            work += 2 * point_count + spent
            for at in range(size):
                value = plus(value, min(left[at], 0.0))
            if value > best:
                best, nodes.entry[node] = value, entry
                for at in range(size):
                    blame[at] = abs(left[at]) + 0.3 * abs(costs[found[at]] + on_loss * slope[found[at]])
            for at in range(matched * (len(pairs) > 0)):
                pairs[written, 0], pairs[written, 3] = node, flows[at, 2]
                pairs[written, 1], pairs[written, 2] = found[int(flows[at, 0])], found[int(flows[at, 1])]
                written += 1
            # Go on to a neighbour of the best entry: the next rungs, and then the same rung of the other rows.
            chosen, entry = nodes.entry[node], -1
            for at in range(menu.usual_rows + 2 if best < enough and not len(pairs) else 0):
                other = chosen + 1 - 2 * at if at < 2 else (at - 2) * menu.rungs + chosen % menu.rungs
                if (at >= 2 or other // menu.rungs == chosen // menu.rungs) and not tried[other]:
                    entry = other
                    break
        nodes.bound[node], nodes.known[node] = best, max(nodes.known[node], best)
        # No box parts two labellings that differ in one point, so in the end that point's prediction is split.
        heaviest, whole, deep = -1, 0.0, nodes.depth[node] >= DEPTH_AN_AXIS * width
        for at in range(size):
            whole += blame[at] * free[found[at]]
            heaviest = at if free[found[at]] and (heaviest < 0 or blame[at] > blame[heaviest]) else heaviest
        if heaviest >= 0 and nodes.said[node, -1] < 0 and (deep or blame[heaviest] > HEAVY * whole):
            nodes.axis[node] = width + found[heaviest]
        else:
            nodes.axis[node] = -1 if deep else _best_axis(points.ZT, found, blame, low, high)
        heapq.heappush(heap, (nodes.known[node], node))

"""Find a branch certificate for one goal, and any better model on the way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detect.arrays import Floats, Ints
from detect.detectors.convex import ConvexDetector
from rashomon import effort
from rashomon.branching.fit import Points
from rashomon.branching.kernel import Menu, Nodes, advance
from rashomon.branching.menu import FIRST_RUNG, as_menu, list_prices, prices_against
from rashomon.branching.writing import SPARE, PricedLeaves, cut_back, write
from rashomon.families.logistic.model import Logistic, export
from rashomon.families.pool import best_of
from rashomon.master.prices import Prices
from rashomon.problem.goal import Goal
from rashomon.problem.loss import softplus
from rashomon.problem.suing_set import Scored
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.branches import FAR, MOST_GIVEN, Branches, most_nodes
from rashomon.proofs.frame import Frame

CLOSE_ENOUGH = 0.001  # to the best model
LEVELS, LEVEL_STEP = 6, 0.0005  # under a ratio: the most searches, and the least by which a level falls
MOST_ROWS, OFFERED = 100, 200  # of prices that are added where a leaf stalls, and the leaves that try each
BATCH = 1000  # nodes between two looks for a better model
FOR_A_VERDICT = 4  # times as many nodes until a target is passed, or times fewer once it is `CLEAR`
CLEAR = 0.005  # a distance between two bounds that matters
NO_PAIRS = np.zeros((0, 4))


@dataclass(frozen=True, eq=False)
class Errand:
    """Prove `goal` beyond `proved`, with about this many `nodes`. A verdict may hang on passing `target`.

    `best` is the best logistic model that is known, and `near` that or else the honest one.
    """

    goal: Goal
    proved: float
    best: Scored | None
    near: Scored
    hints: Sequence[Prices]
    nodes: int
    target: float | None = None


class BranchAndBound:
    def __init__(self, rows: WhitenedRows, frame: Frame, errand: Errand) -> None:
        self.rows, self.frame, self.errand, self.best = rows, frame, errand, errand.best
        longest = float(frame.largest[frame.pivots].max())
        ZT, scaled = frame.Z.T.copy(), frame.scaled.copy()  # in C order: Numba would compile again for another
        self.points = Points(ZT, scaled, 2 * frame.doubt, rows.mass, rows.positive_mass, frame.largest, longest)
        self.count, room = 2 * len(frame.pivots), errand.nodes * (1 if errand.target is None else FOR_A_VERDICT)
        self.nodes, self.roots = _room(frame, max(min(room, most_nodes(frame)), self.count)), np.arange(self.count)
        self._work = 0
        self._held: list[tuple[Floats, Prices]] = []  # the rates and the prices of leaves that got a row of their own

    def run(self) -> Branches | None:
        """None if it proves no more than is known."""
        if self.errand.proved >= self._enough:
            return None
        if self.rows.suing.measure.ratio:
            return self._for_a_ratio()
        listed, menu = self._grow(0.0)
        if (least := min(self._least(), 1.01)) <= self.errand.proved + SPARE:
            return None
        order = cut_back(self.nodes, self.roots, least)
        leaves = PricedLeaves(order[self.nodes.lower[order] == 0], listed, menu, least)
        return write(self.points, self.nodes, order, [leaves])

    def _for_a_ratio(self) -> Branches | None:
        """A leaf's value is then positive if it proves one level. A search that stalls early tries a lower level."""
        following = 0.999
        for _ in range(LEVELS):
            listed, menu = self._grow(level := min(following, self._enough))
            least, outdone = self._least(), self._enough < level - CLEAR
            following = level if outdone else level + 2 * least - LEVEL_STEP
            if not outdone and (least >= SPARE or self.count + 2 > self._limit() or following <= self.errand.proved):
                break
        return self._by_levels(level, listed, menu, least)

    def _grow(self, level: float) -> tuple[list[Prices], Menu]:
        """From the roots, until the lowest leaf has enough or cannot be raised. `level` is for a ratio."""
        self.nodes, self.count, self._held = _room(self.frame, len(self.nodes.bound)), len(self.roots), []
        (listed, menu), ratio, due = self._menu(level), self.rows.suing.measure.ratio, self.roots
        batch = max(min(BATCH, 500_000_000 // len(self.rows.mass) ** 2), 20)
        while True:
            before, most, was = self.count, min(self.count + batch, self._limit()), self._least()
            enough = SPARE if ratio else self._enough
            self.count, _, work = advance(self.points, menu, self.nodes, due, before, most, enough, NO_PAIRS)
            self._work += work
            self._look_at(np.arange(before, self.count))
            stalled, due = self.count + 2 <= most and not len(due), due[:0]
            outdone = ratio and self._enough < level - CLEAR
            if self._least() >= enough or self.count + 2 > self._limit() or outdone:
                return listed, menu
            # Past the usual nodes a verdict hangs on the lowest leaves. If halving leaves them level, prices may not.
            if stalled or (before >= self.errand.nodes and self._least() <= was + SPARE):
                lowest = np.argmin(np.where(self.nodes.lower[: self.count], math.inf, self.nodes.known[: self.count]))
                least = self.nodes.known[lowest]
                listed, menu = self._price_the_lowest(listed, menu, level, enough)
                if (stalled and self.nodes.known[lowest] <= least + SPARE) or len(self._held) >= MOST_ROWS:
                    return listed, menu

    @property
    def _enough(self) -> float:
        if self.best is None:
            return 1.01
        reached, target = float(self.errand.goal.value(self.best.figures)), self.errand.target
        beyond = target + 10 * SPARE if target is not None and target < reached else -math.inf
        return max(reached - CLOSE_ENOUGH, beyond)

    def _limit(self) -> int:
        """The most nodes. Where a verdict hangs on them there are more, until it is settled."""
        errand, times = self.errand, 1.0
        if errand.target is not None:
            hides = self.best is not None and errand.goal.value(self.best.figures) <= errand.target
            lead = -math.inf if self.rows.suing.measure.ratio else self._least() - errand.target
            times = 1 / FOR_A_VERDICT if hides or lead > CLEAR else 1 if lead > 10 * SPARE else FOR_A_VERDICT
        # Where nodes are slow, as on many rows, there are fewer. A search that is far behind ends sooner still.
        hopeless = not self.rows.suing.measure.ratio and self._least() < errand.proved - 4 * CLEAR
        spent = self._work > effort.WORK_A_NODE * errand.nodes * min(times, 1 / FOR_A_VERDICT if hopeless else 1)
        return self.count if spent else min(round(errand.nodes * times), len(self.nodes.bound))

    def _menu(self, level: float) -> tuple[list[Prices], Menu]:
        errand, suing = self.errand, self.rows.suing
        usual = list_prices(suing, errand.goal, errand.hints, errand.near, level)
        listed = [*usual, *(one for held in self._held for one in prices_against(suing, errand.goal, *held, level))]
        return listed, as_menu(self.rows, self.frame, errand.goal, listed, len(usual))

    def _price_the_lowest(
        self, listed: list[Prices], menu: Menu, level: float, enough: float
    ) -> tuple[list[Prices], Menu]:
        """Add a row of prices against the model in the lowest leaf, and offer it to the low leaves."""
        nodes, goal = self.nodes, self.errand.goal
        leaves = np.flatnonzero((nodes.lower[: self.count] == 0) & (nodes.known[: self.count] < enough))
        tied = np.sum(nodes.known[leaves] <= self._least() + SPARE)  # any one that is left holds the bound down
        leaves = leaves[np.argsort(nodes.known[leaves], kind="stable")[: tied + OFFERED]]
        self._look_at(leaves[:1])
        predictions, said = 1.0 * (self._centres(leaves[:1])[0] @ self.points.ZT > 0), nodes.said[leaves[0]]
        predictions[said[said >= 0] // 2] = said[said >= 0] % 2
        self._held.append((self.rows.rates(predictions), listed[nodes.entry[leaves[0]]]))
        row = prices_against(self.rows.suing, goal, *self._held[-1], level)
        more = as_menu(self.rows, self.frame, goal, row, 0)
        costs, constants, on_loss = (np.concatenate(pair) for pair in zip(menu[:3], more[:3], strict=True))
        menu = Menu(costs, constants, on_loss, menu.rungs, menu.usual_rows)
        kept = [own[leaves] for own in nodes]
        nodes.entry[leaves] = len(listed) + FIRST_RUNG
        advance(self.points, menu, nodes, leaves, self.count, 0, enough, NO_PAIRS)
        worse = nodes.bound[leaves] <= kept[Nodes._fields.index("bound")]
        for own, before in zip(nodes, kept, strict=True):
            own[leaves[worse]] = before[worse]
        return [*listed, *row], menu

    def _centres(self, cones: Ints) -> Floats:
        low, high = self.nodes.low[cones], self.nodes.high[cones]
        return np.select([low + high == 0, high == FAR, low == -FAR], [0, 2 * low + 1, 2 * high - 1], (low + high) / 2)

    def _least(self) -> float:
        return float(self.nodes.known[: self.count][self.nodes.lower[: self.count] == 0].min())

    def _by_levels(self, level: float, listed: list[Prices], menu: Menu, least: float) -> Branches | None:
        """Leaves that do not prove the level are priced again at lower ones, until none is left."""
        order = cut_back(self.nodes, self.roots, min(least, SPARE))
        left, parts, bound = order[self.nodes.lower[order] == 0], [], self.nodes.bound
        while True:
            parts.append(PricedLeaves(left[bound[left] >= SPARE], listed, menu, SPARE))
            if not len(left := left[bound[left] < SPARE]):
                return write(self.points, self.nodes, order, parts)
            # A leaf's value rises no faster than the level falls, so the level must fall by this much at least.
            level -= max(SPARE - bound[left].min(), LEVEL_STEP * len(parts))
            if level <= max(self.errand.proved, -0.999):
                return None
            listed, menu = self._menu(level)
            advance(self.points, menu, self.nodes, left, self.count, 0, SPARE, NO_PAIRS)

    def _look_at(self, fresh: Ints) -> None:
        """Score a model in each of these cones: its centre or, under a cap on the loss, its fit."""
        rows, goal, nodes = self.rows, self.errand.goal, self.nodes
        # A user's detector is called for one model at a time.
        most = BATCH // 4 if isinstance(rows.suing.detector, ConvexDetector) else 10
        fresh = fresh[np.argsort(nodes.known[fresh], kind="stable")[:most]]
        if not len(fresh):
            return
        thetas = nodes.fits[fresh] if goal.constraints.with_log_loss else self._centres(fresh)
        margins, sizes = thetas @ self.points.ZT, rows.suing.sizes
        by_class = np.zeros((len(rows.mass), sizes.size))
        by_class[rows.cohort_point, rows.cohort_class] = rows.cohort_rows
        positives = ((margins > 0) @ by_class).reshape(-1, *sizes.shape)
        figures = rows.suing.figure_table(np.stack([sizes - positives, positives], -1))
        if goal.constraints.with_log_loss:
            figures[:, -1] = softplus(margins) @ rows.mass - margins @ rows.positive_mass
        at = goal.best(figures)
        if at is not None and (self.best is None or goal.value(figures[at]) < goal.value(self.best.figures)):
            coefficients = np.zeros(rows.suing.X.shape[1])
            coefficients[self.frame.columns] = thetas[at, 1:] / self.frame.scale
            model = Logistic(coefficients, float(thetas[at, 0] - thetas[at] @ self.frame.centre))
            self.best = best_of([self.best, export(rows, model.locate(rows))], goal)


def _room(frame: Frame, limit: int) -> Nodes:
    """With the roots in place."""
    shape = limit, len(frame.doubt)
    (bound, known), (entry, axis, lower, depth) = np.full((2, limit), -math.inf), np.zeros((4, limit), dtype=np.int64)
    sides, said = (np.full(shape, -FAR), np.full(shape, FAR)), np.full((limit, MOST_GIVEN), -1, dtype=np.int16)
    nodes = Nodes(*sides, np.zeros(shape), bound, known, entry, axis, lower, depth, said)
    nodes.entry[:] = FIRST_RUNG
    for root in range(2 * len(frame.pivots)):
        nodes.low[root, frame.pivots], nodes.high[root, frame.pivots] = -1, 1
        nodes.low[root, frame.pivots[root // 2]] = nodes.high[root, frame.pivots[root // 2]] = (-1) ** root
    return nodes

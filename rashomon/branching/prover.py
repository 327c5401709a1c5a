"""Find a branch certificate for one goal, and any better model on the way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detect.arrays import Floats, Ints
from detect.detectors.conic import ConicDetector
from rashomon import effort
from rashomon.branching.certificate import TOLERANCE, PricedLeaves, prune, write_certificate
from rashomon.branching.fit import KernelFrame
from rashomon.branching.kernel import Nodes, PriceTable, expand
from rashomon.branching.prices import START_COLUMN, price_table, prices_against, shared_prices
from rashomon.families.logistic.model import Logistic, export
from rashomon.families.pool import best_of
from rashomon.master.prices import Prices
from rashomon.problem.goal import Goal
from rashomon.problem.loss import softplus
from rashomon.problem.scored import Scored
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.branches import INFINITE_SIDE, MAX_FIXED_PREDICTIONS, Branches, max_nodes, split_points
from rashomon.proofs.frame import Frame

OPTIMALITY_GAP = 0.001  # the search ends when the bound is this near to the incumbent
INFEASIBLE = 1.01  # a bound above any goal's value, which proves that no model is within the limits
MAX_LEVELS = 6  # searches under a ratio, each for one level
LEVEL_STEP = 0.0005  # the least by which that level falls
MAX_EXTRA_ROWS = 100  # of prices, added where a leaf stalls
LEAVES_PER_EXTRA_ROW = 200  # that try each such row, beside those tied for the lowest bound
BATCH_SIZE = 1000  # nodes between two looks for a better incumbent
VERDICT_FACTOR = 4  # this many times more nodes until a target is passed, and this many times fewer once it clearly is
CLEAR_MARGIN = 0.005  # a distance between two bounds that matters
NO_FLOW_LOG = np.zeros((0, 4))


@dataclass(frozen=True, eq=False)
class BranchTask:
    """What one branch and bound is to prove.

    Attributes:
        proved: The bound on the goal that is already known, and must be beaten.
        best: The best logistic model that is known, if any is within the limits.
        reference: That model, or else the honest one. It says which groups' rates are likely to bind.
        hints: Good prices for all models together.
        nodes: About how many nodes to use.
        target: A value of the goal on which a verdict hangs, if there is one.
    """

    goal: Goal
    proved: float
    best: Scored | None
    reference: Scored
    hints: Sequence[Prices]
    nodes: int
    target: float | None = None


class BranchAndBound:
    """A best-first search over cones of logistic models. `best` is the incumbent, which `run` may improve."""

    _n_nodes: int  # in use, at the start of the arrays in `_nodes`

    def __init__(self, rows: WhitenedRows, frame: Frame, task: BranchTask) -> None:
        self.rows = rows
        self.frame = frame
        self.task = task
        self.best = task.best
        self._is_ratio = rows.suing.measure.ratio
        # The copies are in C order. Numba would compile the kernel again for another.
        self._kernel_frame = KernelFrame(
            ZT=frame.Z.T.copy(),
            scaled=frame.scaled.copy(),
            rounding=2 * frame.rounding_error,
            mass=rows.mass,
            positive_mass=rows.positive_mass,
            max_coordinates=frame.coordinate_bounds,
            max_scale=float(frame.coordinate_bounds[frame.pivots].max()),
        )
        self._roots = np.arange(2 * len(frame.pivots))
        wanted_nodes = task.nodes if task.target is None else task.nodes * VERDICT_FACTOR
        self._capacity = max(min(wanted_nodes, max_nodes(frame)), len(self._roots))
        self._work = 0
        self._reset_tree()

    def run(self) -> Branches | None:
        """Search, and return a certificate. None if it would prove no more than is known."""
        if self.task.proved >= self._sufficient_bound():
            return None
        if self._is_ratio:
            return self._run_for_ratio()
        self._search(0.0)
        bound = min(self._lowest_bound(), INFEASIBLE)
        if bound <= self.task.proved + TOLERANCE:
            return None
        order = prune(self._nodes, self._roots, bound)
        leaves = PricedLeaves(order[self._nodes.first_child[order] == 0], self._prices, self._table, bound)
        return write_certificate(self._kernel_frame, self._nodes, order, [leaves])

    def _run_for_ratio(self) -> Branches | None:
        """Under a ratio, a leaf's bound is positive if it proves one level. A search that stalls tries a lower one."""
        next_level = 0.999
        for _ in range(MAX_LEVELS):
            level = min(next_level, self._sufficient_bound())
            self._search(level)
            lowest = self._lowest_bound()
            if self._incumbent_refutes(level):
                next_level = level
            else:
                next_level = level + 2 * lowest - LEVEL_STEP
                if lowest >= TOLERANCE or self._is_out_of_nodes() or next_level <= self.task.proved:
                    break
        return self._certify_by_levels(level, lowest)

    def _certify_by_levels(self, level: float, lowest_bound: float) -> Branches | None:
        """Write a ratio's certificate. Leaves that do not prove `level` are priced at lower ones until they do."""
        nodes = self._nodes
        order = prune(nodes, self._roots, min(lowest_bound, TOLERANCE))
        unproved = order[nodes.first_child[order] == 0]
        parts = []
        while True:
            proved = unproved[nodes.bound[unproved] >= TOLERANCE]
            parts.append(PricedLeaves(proved, self._prices, self._table, TOLERANCE))
            unproved = unproved[nodes.bound[unproved] < TOLERANCE]
            if not len(unproved):
                return write_certificate(self._kernel_frame, nodes, order, parts)
            # A leaf's bound rises no faster than the level falls, so the level must fall by this much at least.
            level -= max(TOLERANCE - nodes.bound[unproved].min(), LEVEL_STEP * len(parts))
            if level <= max(self.task.proved, -0.999):
                return None
            self._set_prices(level)
            self._bound_again(unproved, TOLERANCE)

    def _search(self, level: float) -> None:
        """Grow a new tree until its lowest leaf has a sufficient bound or cannot be raised. `level` is for a ratio."""
        self._reset_tree()
        self._set_prices(level)
        batch_size = max(min(BATCH_SIZE, 500_000_000 // len(self.rows.mass) ** 2), 20)
        pending = self._roots
        while True:
            nodes_before = self._n_nodes
            bound_before = self._lowest_bound()
            max_nodes = min(nodes_before + batch_size, self._node_limit())
            goal_bound = TOLERANCE if self._is_ratio else self._sufficient_bound()
            self._n_nodes, _, work = expand(
                self._kernel_frame, self._table, self._nodes, pending, nodes_before, max_nodes, goal_bound, NO_FLOW_LOG
            )
            self._work += work
            self._update_incumbent(np.arange(nodes_before, self._n_nodes))
            stalled = self._n_nodes + 2 <= max_nodes and not len(pending)
            pending = pending[:0]
            lowest_bound = self._lowest_bound()
            if lowest_bound >= goal_bound or self._is_out_of_nodes() or self._incumbent_refutes(level):
                return

            # Past the usual nodes, a verdict hangs on the lowest leaves. New prices may raise what splits do not.
            if stalled or (nodes_before >= self.task.nodes and lowest_bound <= bound_before + TOLERANCE):
                leaves = self._leaves()
                lowest_leaf = leaves[np.argmin(self._nodes.best_bound[leaves])]
                self._add_price_row(level, goal_bound)
                still_stalled = stalled and self._nodes.best_bound[lowest_leaf] <= lowest_bound + TOLERANCE
                if still_stalled or len(self._stalled_leaves) >= MAX_EXTRA_ROWS:
                    return

    def _reset_tree(self) -> None:
        self._nodes = _new_tree(self.frame, self._capacity)
        self._n_nodes = len(self._roots)
        # The class rates and the prices of each leaf that was given a row of prices of its own.
        self._stalled_leaves: list[tuple[Floats, Prices]] = []

    def _leaves(self) -> Ints:
        return np.flatnonzero(self._nodes.first_child[: self._n_nodes] == 0)

    def _lowest_bound(self) -> float:
        """What the whole tree proves, which is the bound of its lowest leaf."""
        is_leaf = self._nodes.first_child[: self._n_nodes] == 0
        return float(self._nodes.best_bound[: self._n_nodes][is_leaf].min())

    def _sufficient_bound(self) -> float:
        """The bound at which to stop: near the incumbent, and past any target that the incumbent leaves open."""
        if self.best is None:
            return INFEASIBLE
        incumbent_value = float(self.task.goal.value(self.best.figures))
        target = self.task.target
        if target is not None and target < incumbent_value:
            return max(incumbent_value - OPTIMALITY_GAP, target + 10 * TOLERANCE)
        return incumbent_value - OPTIMALITY_GAP

    def _incumbent_refutes(self, level: float) -> bool:
        """Whether the incumbent shows that a ratio's level is clearly too high to be proved."""
        return self._is_ratio and self._sufficient_bound() < level - CLEAR_MARGIN

    def _is_out_of_nodes(self) -> bool:
        return self._n_nodes + 2 > self._node_limit()

    def _node_limit(self) -> int:
        """The most nodes for now. There are fewer where each is slow, as on many rows, or the search is far behind."""
        factor = self._effort_factor()
        is_far_behind = not self._is_ratio and self._lowest_bound() < self.task.proved - 4 * CLEAR_MARGIN
        work_factor = min(factor, 1 / VERDICT_FACTOR if is_far_behind else 1)
        if self._work > effort.WORK_PER_NODE * self.task.nodes * work_factor:
            return self._n_nodes
        return min(round(self.task.nodes * factor), self._capacity)

    def _effort_factor(self) -> float:
        """The multiple of the usual nodes to spend: more while a verdict hangs on them, and less once it is settled."""
        target = self.task.target
        if target is None:
            return 1.0
        target_is_reached = self.best is not None and self.task.goal.value(self.best.figures) <= target
        lead = -math.inf if self._is_ratio else self._lowest_bound() - target
        if target_is_reached or lead > CLEAR_MARGIN:
            return 1 / VERDICT_FACTOR
        return 1 if lead > 10 * TOLERANCE else VERDICT_FACTOR

    def _set_prices(self, level: float) -> None:
        """Build the table of prices: the shared rows, and then one for each leaf that has stalled."""
        task = self.task
        suing = self.rows.suing
        prices = shared_prices(suing, task.goal, task.hints, task.reference, level)
        n_shared = len(prices)
        for rates, leaf_prices in self._stalled_leaves:
            prices += prices_against(suing, task.goal, rates, leaf_prices, level)
        self._prices: list[Prices] = prices
        self._table: PriceTable = price_table(self.rows, self.frame, task.goal, prices, n_shared)

    def _add_price_row(self, level: float, goal_bound: float) -> None:
        """Add a row of prices against the model in the lowest leaf, and offer it to the low leaves."""
        nodes = self._nodes
        leaves = self._leaves()
        leaves = leaves[nodes.best_bound[leaves] < goal_bound]
        # Every tied leaf must try it, since any one that is left holds the bound down.
        n_tied = np.sum(nodes.best_bound[leaves] <= self._lowest_bound() + TOLERANCE)
        leaves = leaves[np.argsort(nodes.best_bound[leaves], kind="stable")[: n_tied + LEAVES_PER_EXTRA_ROW]]
        self._update_incumbent(leaves[:1])

        rates = self._rates_at_centre(leaves[0])
        leaf_prices = self._prices[nodes.entry[leaves[0]]]
        self._stalled_leaves.append((rates, leaf_prices))
        new_prices = prices_against(self.rows.suing, self.task.goal, rates, leaf_prices, level)
        new_table = price_table(self.rows, self.frame, self.task.goal, new_prices, 0)
        start_entry = len(self._prices) + START_COLUMN
        self._prices = [*self._prices, *new_prices]
        self._table = self._table._replace(
            costs=np.concatenate([self._table.costs, new_table.costs]),
            constants=np.concatenate([self._table.constants, new_table.constants]),
            loss_multipliers=np.concatenate([self._table.loss_multipliers, new_table.loss_multipliers]),
        )

        # A leaf that gains nothing goes back to what it had.
        before = Nodes(*(array[leaves] for array in nodes))
        nodes.entry[leaves] = start_entry
        self._bound_again(leaves, goal_bound)
        no_better = nodes.bound[leaves] <= before.bound
        for array, saved in zip(nodes, before, strict=True):
            array[leaves[no_better]] = saved[no_better]

    def _bound_again(self, leaves: Ints, goal_bound: float) -> None:
        """Bound these leaves with the present table of prices, and split none."""
        expand(self._kernel_frame, self._table, self._nodes, leaves, self._n_nodes, 0, goal_bound, NO_FLOW_LOG)

    def _centres(self, node_ids: Ints) -> Floats:
        """The model at the centre of each node's box, shape (len(node_ids), n_axes)."""
        return split_points(self._nodes.low[node_ids], self._nodes.high[node_ids])

    def _rates_at_centre(self, node: int) -> Floats:
        """The class rates of the model at a node's centre, with the node's fixed predictions put in."""
        margins = self._centres(np.array([node]))[0] @ self._kernel_frame.ZT
        predictions = (margins > 0).astype(float)
        fixed = self._nodes.fixed[node]
        fixed = fixed[fixed >= 0]
        predictions[fixed // 2] = fixed % 2
        return self.rows.rates(predictions)

    def _update_incumbent(self, node_ids: Ints) -> None:
        """Try a candidate from each of the lowest of these nodes: its centre or, under a cap on the loss, its fit."""
        rows = self.rows
        goal = self.task.goal
        # A user's detector is called for one model at a time.
        max_candidates = BATCH_SIZE // 4 if isinstance(rows.suing.detector, ConicDetector) else 10
        node_ids = node_ids[np.argsort(self._nodes.best_bound[node_ids], kind="stable")[:max_candidates]]
        if not len(node_ids):
            return
        candidates = self._nodes.fits[node_ids] if goal.constraints.with_log_loss else self._centres(node_ids)
        figures = self._figures(candidates)
        winner = goal.best(figures)
        if winner is not None and (self.best is None or goal.value(figures[winner]) < goal.value(self.best.figures)):
            theta = candidates[winner]
            coefficients = np.zeros(rows.suing.X.shape[1])
            coefficients[self.frame.columns] = theta[1:] / self.frame.scale
            model = Logistic(coefficients, float(theta[0] - theta @ self.frame.centre))
            self.best = best_of([self.best, export(rows, model.to_theta(rows))], goal)

    def _figures(self, candidates: Floats) -> Floats:
        """The figures of models in the frame's coordinates, shape (n_candidates, n_figures)."""
        rows = self.rows
        sizes = rows.suing.sizes
        margins = candidates @ self._kernel_frame.ZT
        rows_by_class = np.zeros((len(rows.mass), sizes.size))
        rows_by_class[rows.cohort_point, rows.cohort_class] = rows.cohort_rows
        positives = ((margins > 0) @ rows_by_class).reshape(-1, *sizes.shape)
        figures = rows.suing.figure_table(np.stack([sizes - positives, positives], -1))
        if self.task.goal.constraints.with_log_loss:
            figures[:, -1] = softplus(margins) @ rows.mass - margins @ rows.positive_mass
        return figures


def _new_tree(frame: Frame, capacity: int) -> Nodes:
    """Room for `capacity` nodes, with the roots in place. Each pivot has two: one where it is 1, and one at -1."""
    shape = (capacity, len(frame.rounding_error))
    nodes = Nodes(
        low=np.full(shape, -INFINITE_SIDE),
        high=np.full(shape, INFINITE_SIDE),
        fits=np.zeros(shape),
        bound=np.full(capacity, -math.inf),
        best_bound=np.full(capacity, -math.inf),
        entry=np.full(capacity, START_COLUMN, dtype=np.int64),
        split=np.zeros(capacity, dtype=np.int64),
        first_child=np.zeros(capacity, dtype=np.int64),
        depth=np.zeros(capacity, dtype=np.int64),
        fixed=np.full((capacity, MAX_FIXED_PREDICTIONS), -1, dtype=np.int16),
    )
    for root in range(2 * len(frame.pivots)):
        pivot = frame.pivots[root // 2]
        nodes.low[root, frame.pivots] = -1
        nodes.high[root, frame.pivots] = 1
        nodes.low[root, pivot] = nodes.high[root, pivot] = (-1) ** root
    return nodes

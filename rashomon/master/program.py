"""The master problem in the standard form of conic solvers.

It chooses z, a mixture's weights or a vector of probabilities, so that the rates `columns.rates @ z` do best by a
goal. Every limit may be broken by one common slack, at a penalty, so the program always has a solution.

A ratio is minimised by Charnes and Cooper's change of variables. Every constraint is homogeneous in (z, 1), so z is
multiplied by a free `scale`, which takes the place of 1 and makes the ratio's denominator 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detect.arrays import Floats
from detect.detectors.ratio_form import RatioForm
from rashomon.problem.goal import ENDS, ERROR, LOG_LOSS, SCORE, SPREAD, Goal
from rashomon.problem.suing_set import SuingSet

LARGEST_SCALE = 1e3  # so the master considers no explainer whose highest rate is below 0.001
# A reward on the scale. It leaves a ratio's certificate this much above 0, which the solver's error must not undo.
SCALE_REWARD = 3e-7


@dataclass(frozen=True, eq=False)
class MasterColumns:
    """What the master weighs by z: models, or sets of rows that share one probability of a positive prediction.

    Attributes:
        rates: Shape (n_classes, n_columns). The rates are `rates @ z`.
        losses: Shape (n_columns,). The logistic loss is `loss_offset + losses @ z`.
        simplex: Whether z is a distribution. Otherwise each entry lies in [0, 1].
        row_terms: For each of the goal's `row_functions`, an array of shape (n_columns,) whose product with z is the
            function less its constant.
    """

    rates: Floats
    losses: Floats
    simplex: bool
    loss_offset: float = 0.0
    row_terms: Sequence[Floats] = ()

    @classmethod
    def of_classes(cls, suing: SuingSet, goal: Goal) -> "MasterColumns":
        """One column for each class, so that z is the rates, and each is free in [0, 1]."""
        count = suing.sizes.size
        row_terms = [np.bincount(suing.classes, function.row_costs(suing), count) for function in goal.row_functions]
        return cls(np.eye(count), np.zeros(count), simplex=False, row_terms=row_terms)


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise cost . x + offset, where equal @ (x, 1) = 0, linear @ (x, 1) >= 0, and cones @ (x, 1) lies in cones.

    Each three rows of `cones` are (-t, p, q) with t >= p log(p / q). `rows` names the blocks of `linear`.
    x starts with z and ends with the slack. If the program is `fractional`, the scale comes just before the slack.
    """

    cost: Floats
    offset: float
    equal: Floats
    linear: Floats
    cones: Floats
    rows: dict[str, slice]
    fractional: bool


def formulate(suing: SuingSet, goal: Goal, columns: MasterColumns, penalty: float) -> Program:
    """The master program for a goal. `penalty` is the cost of each unit of slack."""
    return _Formulation(suing, goal, columns).program(penalty)


class _Formulation:
    """Builds a `Program`. Each variable is a block of rows of the identity, so expressions are matrices over (x, 1).

    Attributes:
        z, rates, slack, scale: The variables that the module describes.
        entropies: An upper bound on each term p log(p / q) of the score.
        highest, lowest: Bounds on the groups' rates in each set that the spread is taken over.
        epigraph: An upper bound on the minimised quantity, if that is one of those with a cap.
        unit: The constant 1.
        homogeneous_unit: What multiplies each constant: `scale` in a fractional program, and otherwise `unit`.
    """

    def __init__(self, suing: SuingSet, goal: Goal, columns: MasterColumns) -> None:
        self.suing = suing
        self.goal = goal
        self.columns = columns
        self.caps = goal.constraints.caps()
        self.used = np.isfinite(self.caps)
        if goal.minimised is not None:
            self.used[goal.minimised] = True
        self.fractional = suing.measure.ratio and goal.objective in ENDS

        class_count, column_count = columns.rates.shape
        term_count = suing.form.p.size if self.used[SCORE] and not isinstance(suing.form, RatioForm) else 0
        set_count = len(suing.spread_positions) if self.used[SPREAD] else 0
        widths = [column_count, class_count, term_count, set_count, set_count]
        widths += [int(goal.minimised is not None), int(self.fractional), 1, 1]
        self.width = sum(widths)
        variables = np.split(np.eye(self.width), np.cumsum(widths)[:-1])
        self.z, self.rates, self.entropies, self.highest, self.lowest = variables[:5]
        self.epigraph, self.scale, self.slack, self.unit = variables[5:]
        self.homogeneous_unit = self.scale if self.fractional else self.unit
        self.group_rates = suing.group_lines @ self.rates

    def program(self, penalty: float) -> Program:
        goal = self.goal
        columns = self.columns
        lines = goal.lines(self.suing)
        row_terms = [terms @ self.z for terms in columns.row_terms]
        coordinates = np.vstack([self.rates, *row_terms, self.homogeneous_unit])

        inequalities, cones = self._limits()
        if goal.constraints.bands:
            inequalities["bands"] = self.slack - lines.excesses() @ coordinates
        equal = self.rates - columns.rates @ self.z
        if columns.simplex:
            equal = np.vstack([equal, self.z.sum(0) - self.homogeneous_unit])
        cost = lines.objective @ coordinates + self.epigraph.sum(0) + penalty * self.slack[0]

        if self.fractional:
            inequalities["scale"] = np.vstack([self.scale - self.unit / 2, self.unit - self.scale / LARGEST_SCALE])
            if goal.sign:  # the gap rises with one group's share of the two rates, so their sum is the denominator
                inequalities["sum"] = self.group_rates[0] + self.group_rates[1] - self.unit
                cost = cost + self.group_rates[0] + self.group_rates[1]
            else:
                equal = np.vstack([equal, self.highest - self.unit])
            if not columns.simplex:
                cost = cost - SCALE_REWARD * self.scale[0]

        rows = {}
        start = 0
        for name, block in inequalities.items():
            rows[name] = slice(start, start + len(block))
            start += len(block)
        linear = np.vstack(list(inequalities.values()))
        return Program(cost[:-1], float(cost[-1]), equal, linear, cones, rows, self.fractional)

    def _limits(self) -> tuple[dict[str, Floats], Floats]:
        """The expressions that must not be negative, by name, for the domain and the caps. Then the cones."""
        unit = self.homogeneous_unit
        inequalities = {"domain": self.z if self.columns.simplex else np.vstack([self.z, unit - self.z])}
        # A negative slack shows how far inside the limits one can get, which is the question when minimising nothing.
        inequalities["slack"] = self.slack + unit if self.goal.objective == "nothing" else self.slack
        cones = np.zeros((0, self.width))
        if self.used[SPREAD]:
            inequalities |= self._spread_limits()
        if self.used[SCORE]:
            inequalities["score"], cones = self._score_limits()
        if self.used[ERROR]:
            constant, slopes = self.suing.error_line
            inequalities["error"] = self._allowance(ERROR, unit) - constant * unit - slopes @ self.rates
        if self.used[LOG_LOSS]:
            allowance = self._allowance(LOG_LOSS, unit)
            inequalities["loss"] = allowance - self.columns.loss_offset * unit - self.columns.losses @ self.z
        return inequalities, cones

    def _allowance(self, quantity: int, denominator: Floats) -> Floats:
        """The most that a quantity may be: its cap times `denominator` plus the slack, unless it is minimised."""
        if quantity == self.goal.minimised:
            return self.epigraph
        return self.caps[quantity] * denominator + self.slack

    def _spread_limits(self) -> dict[str, Floats]:
        positions = self.suing.spread_positions
        members = self.group_rates[positions.ravel()]
        denominator = self.highest if self.suing.measure.ratio else self.homogeneous_unit
        return {
            "highest": self.highest.repeat(positions.shape[1], axis=0) - members,
            "lowest": members - self.lowest.repeat(positions.shape[1], axis=0),
            "spread": self._allowance(SPREAD, denominator) - self.highest + self.lowest,
        }

    def _score_limits(self) -> tuple[Floats, Floats]:
        """One inequality for each of the detector's comparisons, and the cones of their terms p log(p / q)."""
        form = self.suing.form
        if isinstance(form, RatioForm):
            _, slopes = form.lines(form.ratios_at(self.caps[SCORE]))
            return self.slack - slopes @ self.rates, np.zeros((0, self.width))
        rates_and_unit = np.vstack([self.rates, self.homogeneous_unit])
        linear, p, q = (side @ rates_and_unit for side in form.cones())
        entropy_sums = self.entropies.reshape(*form.shape, self.width).sum(1)
        cones = np.stack([-self.entropies, p, q], axis=1).reshape(-1, self.width)
        return self._allowance(SCORE, self.homogeneous_unit) - linear - entropy_sums, cones

"""The master problem in the standard form of conic solvers.

Choose z, a mixture's weights or a box of chances, so that the rates `columns @ z` do best by a goal. Every limit
may be broken by one common slack, at a price, so the program always has a solution.

A ratio is minimised by Charnes and Cooper's change of variables. Every constraint is homogeneous in (z, 1), so z is
multiplied by a free `scale`, which takes the place of 1 and makes the ratio's denominator 1.
"""

from dataclasses import dataclass

import numpy as np

from detect.arrays import Floats
from detect.detectors.ratio_form import RatioForm
from rashomon.problem.goal import ENDS, ERROR, LOG_LOSS, SCORE, SPREAD, Goal
from rashomon.problem.suing_set import SuingSet

LARGEST_SCALE = 1e3  # so the master looks at no explainer whose highest rate is below 0.001
# A reward on the scale. It leaves a certificate this much above 0, which the solver's error must not undo.
SPARE = 3e-7


@dataclass(frozen=True, eq=False)
class Choices:
    """What the master chooses among: rates are `rates @ z`, and the logistic loss `loss_offset + losses @ z`.

    With `simplex`, z is a distribution. Otherwise each entry lies in [0, 1].
    """

    rates: Floats
    losses: Floats
    simplex: bool
    loss_offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise cost . x where `equal @ (x, 1) = 0`, `linear @ (x, 1) >= 0`, and `cones @ (x, 1)` lies in cones.

    Each three rows of `cones` are (-t, p, q) with t >= p log(p / q). `rows` names the parts of `linear`.
    x starts with z and ends with the slack. Before that comes the scale, if it is `fractional`.
    """

    cost: Floats
    equal: Floats
    linear: Floats
    cones: Floats
    rows: dict[str, slice]
    fractional: bool


def formulate(suing: SuingSet, goal: Goal, columns: Choices, penalty: float) -> Program:
    caps = goal.constraints.caps()
    used = np.isfinite(caps)
    if goal.minimised is not None:
        used[goal.minimised] = True
    class_count, choices = columns.rates.shape
    form, measure = suing.form, suing.measure
    terms = form.p.size if used[SCORE] and not isinstance(form, RatioForm) else 0
    fractional, spread_sets = measure.ratio and goal.objective in ENDS, suing.spread_positions
    widths = [choices, class_count, terms, 2 * len(spread_sets) * int(used[SPREAD]), int(goal.minimised is not None)]
    widths += [int(fractional), 1, 1]
    z, rates, t, extremes, least, scale, slack, unit = np.split(np.eye(sum(widths)), np.cumsum(widths)[:-1])
    one = scale if fractional else unit

    def room(quantity: int, whole: Floats = one) -> Floats:
        return least if quantity == goal.minimised else caps[quantity] * whole + slack

    group_rates = suing.group_lines @ rates
    parts = {"domain": z if columns.simplex else np.vstack([z, one - z])}
    # A negative slack shows how far inside the limits one can get, which is the question when minimising nothing.
    parts["slack"] = slack + one if goal.objective == "nothing" else slack
    cones = np.zeros((0, sum(widths)))
    if used[SPREAD]:
        highest, lowest = np.split(extremes, 2)
        above, below = (own.repeat(spread_sets.shape[1], axis=0) for own in (highest, lowest))
        members = group_rates[spread_sets.ravel()]
        parts |= {"highest": above - members, "lowest": members - below}
        parts["spread"] = room(SPREAD, highest if measure.ratio else one) - highest + lowest
    if used[SCORE] and isinstance(form, RatioForm):
        parts["score"] = slack - form.lines(form.ratios_at(caps[SCORE]))[1] @ rates
    elif used[SCORE] and not isinstance(form, RatioForm):
        linear, p, q = (side @ np.vstack([rates, one]) for side in form.cones())
        parts["score"] = room(SCORE) - linear - t.reshape(*form.shape, sum(widths)).sum(1)
        cones = np.stack([-t, p, q], axis=1).reshape(-1, sum(widths))
    if used[ERROR]:
        constant, slope = suing.error_line
        parts["error"] = room(ERROR) - constant * one - slope @ rates
    if used[LOG_LOSS]:
        parts["loss"] = room(LOG_LOSS) - columns.loss_offset * one - columns.losses @ z

    equal = rates - columns.rates @ z
    if columns.simplex:
        equal = np.vstack([equal, z.sum(0) - one])
    cost = goal.sign * (suing.gap_line @ rates) + least.sum(0) + penalty * slack[0]
    if fractional:
        parts["scale"] = np.vstack([scale - unit / 2, unit - scale / LARGEST_SCALE])
        if goal.sign:  # the gap rises with a group's share of the two rates
            parts["sum"] = group_rates[0] + group_rates[1] - unit
            cost = cost + group_rates[0] + group_rates[1]
        else:
            equal = np.vstack([equal, highest - unit])
        cost = cost - SPARE * (not columns.simplex) * scale[0]
    ends = np.cumsum([len(part) for part in parts.values()]).tolist()
    rows = {name: slice(end - len(part), end) for (name, part), end in zip(parts.items(), ends, strict=True)}
    return Program(cost[:-1], equal, np.vstack(list(parts.values())), cones, rows, fractional)

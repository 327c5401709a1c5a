"""The master problem in the standard form of conic solvers.

Choose z, a mixture's weights or a box of chances, so that the rates `columns @ z` do best by a goal. Every limit
may be broken by one common slack, at a price, so the program always has a solution.
"""

from dataclasses import dataclass

import numpy as np

from detect.arrays import Floats
from rashomon.problem.goal import ERROR, LOG_LOSS, SCORE, SPREAD, Goal
from rashomon.problem.suing_set import SuingSet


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
    x starts with z and ends with the slack.
    """

    cost: Floats
    equal: Floats
    linear: Floats
    cones: Floats
    rows: dict[str, slice]


def formulate(suing: SuingSet, goal: Goal, columns: Choices, penalty: float) -> Program:
    caps = goal.constraints.caps()
    used = np.isfinite(caps)
    if goal.minimised is not None:
        used[goal.minimised] = True
    class_count, choices = columns.rates.shape
    terms = suing.form.p.size if used[SCORE] else 0
    widths = [choices, class_count, terms, 2 * int(used[SPREAD]), int(goal.minimised is not None), 1, 1]
    z, rates, t, extremes, least, slack, one = np.split(np.eye(sum(widths)), np.cumsum(widths)[:-1])

    def room(quantity: int) -> Floats:
        return least if quantity == goal.minimised else caps[quantity] * one + slack

    group_rates = suing.group_lines @ rates
    parts = {"domain": z if columns.simplex else np.vstack([z, one - z])}
    # A negative slack shows how far inside the limits one can get, which is the question when minimising nothing.
    parts["slack"] = slack + one if goal.objective == "nothing" else slack
    cones = np.zeros((0, sum(widths)))
    if used[SPREAD]:
        highest, lowest = extremes
        parts |= {"highest": highest - group_rates, "lowest": group_rates - lowest}
        parts["spread"] = room(SPREAD) - highest + lowest
    if used[SCORE]:
        linear, p, q = (side @ np.vstack([rates, one]) for side in suing.form.cones())
        parts["score"] = room(SCORE) - linear - t.reshape(*suing.form.p.shape, sum(widths)).sum(1)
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
    ends = np.cumsum([len(part) for part in parts.values()]).tolist()
    rows = {name: slice(end - len(part), end) for (name, part), end in zip(parts.items(), ends, strict=True)}
    return Program(cost[:-1], equal, np.vstack(list(parts.values())), cones, rows)

"""Sharpen a bound on the error by going through the labellings that its certificate likes best. No solver is needed.

A certificate allows fractions of a prediction, and so may be several rows short where a few points hold all the rows.
Its prices prefer one prediction at each point. A labelling's *regret* is what it pays for departing from those, and one
that meets the limits has an error of at least the bound plus its regret. So the labellings of least regret are scored
one by one, and the regret of the next one covers all the rest.
"""

import math

import numpy as np
from numpy.typing import NDArray

from detect.arrays import Floats
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.goal import ERROR, SPREAD, Goal
from rashomon.problem.linear import LinearFunction
from rashomon.proofs.certificates import Certificate, point_lagrangian

MOST_POINTS = 64  # a labelling is the bits of one integer. With more points, a fraction of one matters little.
MOST_LABELLINGS = 2**16
ROUNDING = 1e-11  # more than rounding can move a sum of shares over so few points


def least_error(rows: DistinctRows, goal: Goal, certificate: Certificate) -> float:
    """A lower bound on the error of any explainer on these features within the bands and the spread of a goal for it.

    It is a share of the rows, or infinite if there is no such explainer. Without weights it is rounded to whole rows.
    """
    bound = certificate.bound(goal)
    priced = set(np.flatnonzero(certificate.prices.multipliers(0)).tolist())
    if priced - {SPREAD} == {ERROR} and len(rows.mass) <= MOST_POINTS:
        bound = max(bound, _bound_by_labellings(rows, goal, certificate))
    if bound > 1:
        return math.inf
    if rows.suing.weights is not None:
        return bound
    return math.ceil(bound * rows.suing.total - 1e-6) / rows.suing.total


def _bound_by_labellings(rows: DistinctRows, goal: Goal, certificate: Certificate) -> float:
    weight_of_error = certificate.prices.fidelity_multiplier
    _, costs = point_lagrangian(rows, certificate.prices, None)
    departures, next_regret = _least_regrets(np.abs(costs))
    bits = np.unpackbits(departures.astype("<u8").view(np.uint8).reshape(-1, 8), 1, len(costs), "little")
    labellings = (bits != (costs < 0)).astype(float)
    rounding = ROUNDING * labellings.any(1)  # a sum of nothing is exact, which a band that excludes 0 relies on
    for band in goal.normalised().constraints.bands:
        values = _values(band.function, rows, labellings)
        meets_band = (band.lower - rounding <= values) & (values <= band.upper + rounding)
        labellings = labellings[meets_band]
        rounding = rounding[meets_band]
    if goal.constraints.max_spread is not None:
        labellings = labellings[_spreads(rows, labellings) <= goal.constraints.max_spread + ROUNDING]
    errors = _values(LinearFunction(*rows.suing.error_line), rows, labellings)
    of_the_rest = (certificate.value_less_limits(goal) + next_regret) / weight_of_error
    return min(float(errors.min(initial=math.inf)), of_the_rest) - ROUNDING


def _least_regrets(regrets: Floats) -> tuple[NDArray[np.uint64], float]:
    """The sets of points with the least total regret, as bits, and the least total of any other set."""
    sets = np.zeros(1, np.uint64)
    totals = np.zeros(1)
    next_regret = math.inf
    for point in np.argsort(regrets, kind="stable"):
        if regrets[point] >= next_regret:
            break
        sets = np.concatenate([sets, sets | np.uint64(1 << int(point))])
        totals = np.concatenate([totals, totals + regrets[point]])
        if len(sets) > MOST_LABELLINGS:
            order = np.argpartition(totals, MOST_LABELLINGS)
            next_regret = min(next_regret, float(totals[order[MOST_LABELLINGS]]))
            sets = sets[order[:MOST_LABELLINGS]]
            totals = totals[order[:MOST_LABELLINGS]]
    return sets, next_regret


def _values(function: LinearFunction, rows: DistinctRows, labellings: Floats) -> Floats:
    """A function's value for each labelling, from an array of shape (n_labellings, n_points)."""
    return function.constant + labellings @ function.point_costs(rows)


def _spreads(rows: DistinctRows, labellings: Floats) -> Floats:
    """Each labelling's spread. Under a ratio it is NaN for one that approves no one, which no cap admits."""
    suing = rows.suing
    rates = labellings @ np.array([rows.point_costs(line) for line in suing.group_lines]).T
    return suing.measure.spread(rates.reshape(len(labellings), len(suing.measure.about), len(suing.names)))

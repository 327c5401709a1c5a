"""The compiled inner loop of the search for a single model: a Metropolis walk over linear classifiers.

The walk keeps its own running estimate of each figure, in single precision. That only steers it: whatever it
proposes is exported and scored by the detector.
"""

import math
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.compiling import compiled
from rashomon.families.kernel import UNDEFINED, KernelScore, steering_lead, steering_score, steering_violation
from rashomon.problem.goal import ERROR, LOG_LOSS, SCORE, SPREAD
from rashomon.sums import plus

BLOCK = 100  # steps between adjustments of the prices and the step size


class KernelGoal(NamedTuple):
    """The goal, in terms of the number of positive predictions in each class.

    `row_weights` and `ratio` are the measure's. `caps` follows `Constraints.caps()`, and `minimised` is the position
    in it of the spread or the error, or -1 for the gap.
    """

    sizes: Floats
    row_weights: Floats
    ratio: bool
    score: KernelScore
    sign: float
    minimised: int
    caps: Floats


class KernelRows(NamedTuple):
    """The cohorts that a walk sees, sorted by class, and the directions in which it may step.

    Attributes:
        margins, weights: Each cohort's margin at the start, and the rows that it stands for.
        starts: Where each class begins among the cohorts.
        at_start: The positive predictions in each class, among all rows.
        moves: [direction, cohort], the change in margin for a unit step.
        overlap: The squared distance from the start as a quadratic in the steps. Beyond 1, unseen rows would flip.
        loss, loss_slopes, loss_curvature: The logistic loss as a quadratic in the steps.
    """

    margins: Floats
    weights: Floats
    starts: Ints
    at_start: Floats
    moves: Floats
    overlap: Floats
    loss: float
    loss_slopes: Floats
    loss_curvature: Floats


@compiled
def walk(
    kernel_goal: KernelGoal,
    kernel_rows: KernelRows,
    draws: Floats,
    heat: float,
    prices: Floats,
    stride: float,
    record: float,
) -> tuple[Floats, Floats, float, float, Floats]:
    """Take a step for each row of `draws`: a direction in [0, 1), a length, and an exponential variate.

    The energy is the objective plus `prices` times the excess over each cap. A price rises while its cap is
    broken and falls while it is kept, so the walk stays near the boundary. `heat` is the temperature in weight.
    Returns the last position, the best one within the caps, its value (or `record`, if none beat that), the new
    stride, and the walk's own figures at the last position, in the order of the caps. `prices` is updated in place.

    This is one long function because calls and array views would cost as much as the work itself.
    """
    sizes, row_weights, ratio, (form, pairs, first, second, narrowed), sign, minimised, caps = kernel_goal
    start, weights, starts, at_start, moves, overlap, loss, start_slopes, loss_curvature = kernel_rows
    count = len(moves)
    margins, loss_slopes, outward = start.copy(), start_slopes.copy(), np.zeros(count)
    position, best = np.zeros(count), np.zeros(count)
    positives, now, trial, broken = np.zeros(len(sizes)), np.zeros(4), np.zeros(4), np.zeros(4)
    unseen = np.zeros(len(sizes))
    energy, value, temperature, distance, accepted = math.inf, 0.0, 1.0, 0.0, 0
    rows, (parts, events, groups) = 0.0, row_weights.shape
    pooled, rates, totals = np.zeros(2 * groups), np.zeros(parts * groups), np.zeros((parts, groups))
    for own in range(len(sizes)):
        rows += sizes[own]
        for part in range(parts):
            totals[part, own // 2 % groups] += row_weights[part, own // 2 // groups, own // 2 % groups] * sizes[own]

    for index in range(len(draws)):
        if index % BLOCK == 1:
            energy = value
            for limit in range(4):
                if index > 1:
                    change = math.exp(0.3 * (broken[limit] / BLOCK - 0.6))
                    prices[limit] = min(max(prices[limit] * change, 0.02), 100.0)
                energy += prices[limit] * max(now[limit] - caps[limit], 0.0)
                broken[limit] = 0
            if index > 1:
                stride = min(stride * math.exp(0.5 * (accepted / BLOCK - 0.3)), 2.0)
            accepted = 0
            temperature = heat * (2 + (prices[ERROR] if caps[ERROR] < 1 else 0.0)) / rows
        for limit in range(4):
            broken[limit] += now[limit] > caps[limit]

        way = min(int(draws[index, 0] * count), count - 1)
        step = np.float32(stride * draws[index, 1] if index else 0.0)
        trial_distance = distance + step * (2 * outward[way] + step * overlap[way, way])
        if trial_distance > 1:
            continue
        for part in range(len(sizes)):
            seen = np.float32(0)
            # An unsigned index is not checked for being negative.
            for cohort in range(np.uint64(starts[part]), np.uint64(starts[part + 1])):
                weight = weights[cohort]
                seen = plus(seen, weight if margins[cohort] + step * moves[way, cohort] > 0 else np.float32(0))
            if not index:
                unseen[part] = at_start[part] - seen
            positives[part] = unseen[part] + seen

        highest, lowest, errors = 0.0, 1.0, 0.0
        for group in range(np.uint64(groups)):
            false, true, selected = 0.0, 0.0, 0.0
            for event in range(np.uint64(events)):
                no = np.uint64(2) * (event * np.uint64(groups) + group)
                yes = no + np.uint64(1)
                false, true = false + positives[no], true + positives[yes]
                selected += row_weights[0, event, group] * (positives[no] + positives[yes])
                errors += positives[no] + sizes[yes] - positives[yes]
            pooled[np.uint64(2) * group], pooled[np.uint64(2) * group + np.uint64(1)] = false, true
            rates[group] = rate = selected / totals[0, group]
            highest, lowest = max(highest, rate), min(lowest, rate)
        spread = steering_lead(highest, lowest, ratio, UNDEFINED)
        for part in range(1, parts):
            highest, lowest = 0.0, 1.0
            for group in range(groups):
                selected = 0.0
                for event in range(events):
                    own = 2 * (event * groups + group)
                    selected += row_weights[part, event, group] * (positives[own] + positives[own + 1])
                rates[part * groups + group] = rate = selected / totals[part, group]
                highest, lowest = max(highest, rate), min(lowest, rate)
            spread = max(spread, highest - lowest)
        if narrowed:
            spread = abs(steering_lead(rates[first], rates[second], ratio, UNDEFINED))
        gap = steering_lead(rates[first], rates[second], ratio, sign * UNDEFINED)
        trial[SPREAD], trial[SCORE], trial[ERROR] = spread, min(caps[SCORE], 0.0), errors / rows
        trial[LOG_LOSS] = loss + step * (loss_slopes[way] + step * loss_curvature[way, way] / 2)
        trial_value = trial[minimised] if minimised >= 0 else sign * gap
        allowed, excess = energy + temperature * draws[index, 2], 0.0
        for limit in range(4):
            excess += prices[limit] * max(trial[limit] - caps[limit], 0.0)
        if trial_value + excess > allowed and (excess > 0 or trial_value >= record):
            continue  # the score could only make it worse, and its logarithms are slow

        trial[SCORE] = (
            steering_violation(pairs, rates, ratio) if len(pairs) else steering_score(form, pooled, caps[SCORE])
        )
        excess += prices[SCORE] * max(trial[SCORE] - caps[SCORE], 0.0)
        if excess == 0 and trial_value < record:
            record = trial_value
            for other in range(count):
                best[other] = position[other]
            best[way] += step
        if trial_value + excess <= allowed:
            energy, value, loss, distance = trial_value + excess, trial_value, trial[LOG_LOSS], trial_distance
            position[way] += step
            accepted += 1
            for limit in range(4):
                now[limit] = trial[limit]
            for cohort in range(len(margins)):
                margins[cohort] += step * moves[way, cohort]
            for other in range(count):
                loss_slopes[other] += step * loss_curvature[way, other]
                outward[other] += step * overlap[way, other]
    return position, best, record, stride, now

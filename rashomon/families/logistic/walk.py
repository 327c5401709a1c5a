"""The compiled inner loop of the search for a single model: a Metropolis walk over linear classifiers.

The walk keeps its own running estimate of each figure, in single precision. That only steers it: whatever it
proposes is exported and scored by the detector.
"""

import math
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.problem.goal import ERROR, LOG_LOSS, SCORE, SPREAD

Function = TypeVar("Function", bound=Callable[..., Any])
BLOCK = 100  # steps between adjustments of the prices and the step size


def compiled(function: Function) -> Function:
    """Compile on first use, so that loading a model or verifying a result does not wait for Numba.

    The cache on disk only saves time, so whatever goes wrong with it costs only that.
    """
    on_disk = True

    @cache
    def build(cached: bool) -> Function:
        import numba

        return numba.njit(cache=cached, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})(
            function
        )

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal on_disk
        try:
            return build(on_disk)(*arguments)
        except Exception:  # no writable folder, a full disk, or a file cut short; a fault of our own is raised again
            on_disk = False
            return build(on_disk)(*arguments)

    return cast(Function, call)


class KernelGoal(NamedTuple):
    """The goal, in terms of the number of positive predictions in each class.

    `row_weights` are the measure's, and `linear` to `q` are the detector's `ConvexForm`. `caps` follows
    `Constraints.caps()`, and `minimised` is the position in it of the spread or the error, or -1 for the gap.
    """

    sizes: Floats
    row_weights: Floats
    linear: Floats
    offset: Floats
    slope: Floats
    p: Ints
    q: Ints
    sign: float
    minimised: int
    caps: Floats


class KernelRows(NamedTuple):
    """The cohorts that a walk sees, sorted by class, and the directions in which it may step.

    Attributes:
        margins, weights: Each cohort's margin at the start, and the rows that it stands for.
        starts: Where each class begins among the cohorts.
        unseen: The positive predictions in each class that the cohorts do not account for.
        moves: [direction, cohort], the change in margin for a unit step.
        overlap: The squared distance from the start as a quadratic in the steps. Beyond 1, unseen rows would flip.
        loss, loss_slopes, loss_curvature: The logistic loss as a quadratic in the steps.
    """

    margins: Floats
    weights: Floats
    starts: Ints
    unseen: Floats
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
    broken and falls while it is kept, so the walk stays near the boundary. `heat` is the temperature in rows.
    Returns the last position, the best one within the caps, its value (or `record`, if none beat that), the new
    stride, and the walk's own figures at the last position, in the order of the caps. `prices` is updated in place.

    This is one long function because calls and array views would cost as much as the work itself.
    """
    sizes, row_weights, linear, offset, slope, p_entries, q_entries, sign, minimised, caps = kernel_goal
    start, weights, starts, unseen, moves, overlap, loss, start_slopes, loss_curvature = kernel_rows
    count, two = len(moves), np.uint64(2)  # an unsigned index is not checked for being negative
    margins, loss_slopes, outward = start.copy(), start_slopes.copy(), np.zeros(count)
    position, best = np.zeros(count), np.zeros(count)
    positives, now, trial, broken = np.zeros(len(sizes)), np.zeros(4), np.zeros(4), np.zeros(4)
    energy, value, temperature, distance, accepted = math.inf, 0.0, 1.0, 0.0, 0
    rows, (events, groups) = sizes.sum(), row_weights.shape
    pooled, per_row, totals = np.zeros(2 * groups), np.zeros(2 * groups), np.zeros(groups)
    for part in range(len(sizes)):
        per_row[part % (2 * groups)] += sizes[part]
        totals[part // 2 % groups] += row_weights[part // 2 // groups, part // 2 % groups] * sizes[part]
    for part in range(2 * groups):
        per_row[part] = 1 / per_row[part]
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
            for cohort in range(np.uint64(starts[part]), np.uint64(starts[part + 1])):
                seen += weights[cohort] * np.float32(margins[cohort] + step * moves[way, cohort] > 0)
            positives[part] = unseen[part] + seen

        highest, lowest, errors, gap = 0.0, 1.0, 0.0, 0.0
        for group in range(groups):
            false, true, selected = 0.0, 0.0, 0.0
            for event in range(events):
                no, yes = np.uint64(2 * (event * groups + group)), np.uint64(2 * (event * groups + group) + 1)
                false, true = false + positives[no], true + positives[yes]
                selected += row_weights[event, group] * (positives[no] + positives[yes])
                errors += positives[no] + sizes[yes] - positives[yes]
            pooled[2 * group], pooled[2 * group + 1] = false, true
            rate = selected / totals[group]
            highest, lowest = max(highest, rate), min(lowest, rate)
            gap += rate if group == 0 else -rate if group == 1 else 0.0
        trial[SPREAD], trial[SCORE], trial[ERROR] = highest - lowest, min(caps[SCORE], 0.0), errors / rows
        trial[LOG_LOSS] = loss + step * (loss_slopes[way] + step * loss_curvature[way, way] / 2)
        trial_value = trial[minimised] if minimised >= 0 else sign * gap
        allowed, excess = energy + temperature * draws[index, 2], 0.0
        for limit in range(4):
            excess += prices[limit] * max(trial[limit] - caps[limit], 0.0)
        if trial_value + excess > allowed and (excess > 0 or trial_value >= record):
            continue  # the score could only make it worse, and its logarithms are slow

        for comparison in range(len(linear) if caps[SCORE] < math.inf else 0):
            pair = 0.0
            for at in range(linear.shape[1]):
                pair += linear[comparison, at] * (pooled[at] * per_row[at] if at < len(pooled) else 1.0)
            for term in range(p_entries.shape[1]):
                ours, theirs = np.uint64(p_entries[comparison, term]), np.uint64(q_entries[comparison, term])
                p = offset[ours] + slope[ours] * pooled[ours // two] * per_row[ours // two]
                q = offset[theirs] + slope[theirs] * pooled[theirs // two] * per_row[theirs // two]
                if p > 1e-12 and q > 1e-12:
                    pair += p * math.log(p / q)
                elif p > 1e-12:
                    # The score is infinite. A stand-in just over the cap lets the walk find its way out.
                    pair += caps[SCORE] + 10 * p
            trial[SCORE] = max(trial[SCORE], pair) if comparison else pair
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

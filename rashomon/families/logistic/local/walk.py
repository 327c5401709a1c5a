"""The compiled inner loop of annealing: a Metropolis walk over linear classifiers.

The walk keeps its own running estimate of each figure, in single precision. That only steers it: whatever it
proposes is exported and scored by the detector.
"""

import math
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.compiling import compiled
from rashomon.families.kernel import UNDEFINED, KernelScore, convex_score, rate_lead, violation_score
from rashomon.problem.goal import ERROR, LOG_LOSS, SCORE, SPREAD
from rashomon.sums import add_unordered

ADAPT_EVERY = 100  # steps between adjustments of the penalties and the step size
N_CAPS = 5  # on the spread, the score, the error, the logistic loss and the bands
# The position of the last. Its figure is the sum of the excesses over the bands' limits: by the largest alone, a step
# that mends any other band would gain nothing.
BANDS = 4


class WalkGoal(NamedTuple):
    """A goal, in terms of the number of positive predictions in each class.

    Attributes:
        class_sizes: The weight of each class. Classes are ordered by event, then group, then decision.
        row_weights: How much a row counts in its group's rate, shape (n_parts, n_events, n_groups).
        is_ratio: Whether rates are compared by their ratio.
        sign: The gap's sign in the objective.
        minimised: The position in `caps` of the spread or the error, or -1 for any other objective.
        caps: As `Constraints.caps()`, and then one on `BANDS`.
        line_starts, line_totals, line_slopes: A sparse matrix by rows. They are a linear objective, and then the excess
            over each limit of a band. The columns are the positives in each class, each row term, and then 1. It has no
            rows if the goal has neither.
    """

    class_sizes: Floats
    row_weights: Floats
    is_ratio: bool
    score: KernelScore
    sign: float
    minimised: int
    caps: Floats
    line_starts: Ints
    line_totals: Ints
    line_slopes: Floats


class WalkRows(NamedTuple):
    """The cohorts that a walk sees, sorted by class, and the directions in which it may step.

    Attributes:
        margins, weights: Each cohort's margin, which the walk keeps up to date, and the rows that it stands for.
        class_starts: Where each class begins among the cohorts, and where the last ends.
        start_positives: The positive predictions in each class at the start, among all rows. Then the row terms.
        margin_slopes: The change in margin for a unit step, shape (n_directions, n_cohorts).
        trust_metric: The squared distance from the start, as a quadratic in the steps. Past 1, unseen rows would flip.
        loss, loss_slopes, loss_curvature: The logistic loss, as a quadratic in the steps. The walk moves its slopes.
        term_costs: What predicting 1 for each cohort adds to each row term, shape (n_terms, n_cohorts).
    """

    margins: Floats
    weights: Floats
    class_starts: Ints
    start_positives: Floats
    margin_slopes: Floats
    trust_metric: Floats
    loss: float
    loss_slopes: Floats
    loss_curvature: Floats
    term_costs: Floats


@compiled
def walk(
    goal: WalkGoal,
    rows: WalkRows,
    draws: Floats,
    base_temperature: float,
    penalties: Floats,
    step_size: float,
    best_value: float,
) -> tuple[Floats, Floats, float, float, Floats]:
    """Propose one step for each row of `draws`, and accept it or not by Metropolis's rule.

    The energy is the objective plus `penalties` times the excess over each cap. A penalty rises while its cap is
    broken and falls while it is kept, so the walk stays near the boundary.

    This is one long function because calls and array views would cost as much as the work itself. Unsigned indices are
    used because Numba does not check them for being negative.

    Args:
        draws: For each step, a direction in [0, 1), a signed length, and an exponential variate.
        base_temperature: In units of the rows' weight.
        penalties: One for each cap, updated in place.
        best_value: The value that a position must beat to be kept.

    Returns:
        The last position, as a distance along each direction; the best position within the caps; its value, or
        `best_value` if none beat that; the new step size; and the figures at the last position, in the caps' order.
    """
    class_sizes, row_weights, is_ratio, score, sign, minimised, caps, line_starts, line_totals, line_slopes = goal
    form, comparisons, gap_first, gap_second, is_narrowed = score
    margins, weights, class_starts, start_positives, margin_slopes, trust_metric = rows[:6]
    loss, loss_slopes, loss_curvature, term_costs = rows[6:]
    n_directions = len(margin_slopes)
    n_classes = len(class_sizes)
    n_parts, n_events, n_groups = row_weights.shape

    # The present state.
    position = np.zeros(n_directions)
    distance_slopes = np.zeros(n_directions)  # half the gradient of `distance`
    figures = np.zeros(N_CAPS)
    distance = 0.0
    value = 0.0
    energy = math.inf
    temperature = 1.0

    best_position = np.zeros(n_directions)
    steps_over_cap = np.zeros(N_CAPS)
    n_accepted = 0
    trial_figures = np.zeros(N_CAPS)
    positives = np.zeros(len(start_positives) + 1)  # in each class, then the value of each row term, and then 1
    positives[-1] = 1
    unseen_positives = np.zeros(len(start_positives))
    group_positives = np.zeros(2 * n_groups)  # by group and decision
    rates = np.zeros(n_parts * n_groups)

    total_weight = 0.0
    group_sizes = np.zeros((n_parts, n_groups))
    for class_id in range(n_classes):
        total_weight += class_sizes[class_id]
        class_event = class_id // 2 // n_groups
        class_group = class_id // 2 % n_groups
        for part in range(n_parts):
            group_sizes[part, class_group] += row_weights[part, class_event, class_group] * class_sizes[class_id]

    for iteration in range(len(draws)):
        # Adapt the penalties, the step size and the temperature.
        if iteration % ADAPT_EVERY == 1:
            energy = value
            for cap in range(N_CAPS):
                if iteration > 1:
                    factor = math.exp(0.3 * (steps_over_cap[cap] / ADAPT_EVERY - 0.6))
                    penalties[cap] = min(max(penalties[cap] * factor, 0.02), 100.0)
                energy += penalties[cap] * max(figures[cap] - caps[cap], 0.0)
                steps_over_cap[cap] = 0
            if iteration > 1:
                step_size = min(step_size * math.exp(0.5 * (n_accepted / ADAPT_EVERY - 0.3)), 2.0)
            n_accepted = 0
            temperature = base_temperature * (2 + (penalties[ERROR] if caps[ERROR] < 1 else 0.0)) / total_weight
        for cap in range(N_CAPS):
            steps_over_cap[cap] += figures[cap] > caps[cap]

        # Propose a step, and count its positives. The first step has length 0, and so evaluates the start.
        direction = min(int(draws[iteration, 0] * n_directions), n_directions - 1)
        step = np.float32(step_size * draws[iteration, 1] if iteration else 0.0)
        trial_distance = distance + step * (2 * distance_slopes[direction] + step * trust_metric[direction, direction])
        if trial_distance > 1:
            continue
        for class_id in range(n_classes):
            seen_positives = np.float32(0)
            for cohort in range(np.uint64(class_starts[class_id]), np.uint64(class_starts[class_id + 1])):
                weight = weights[cohort]
                trial_margin = margins[cohort] + step * margin_slopes[direction, cohort]
                seen_positives = add_unordered(seen_positives, weight if trial_margin > 0 else np.float32(0))
            if iteration == 0:
                unseen_positives[class_id] = start_positives[class_id] - seen_positives
            positives[class_id] = unseen_positives[class_id] + seen_positives
        for term in range(len(term_costs)):
            seen_costs = 0.0
            for cohort in range(np.uint64(len(margins))):
                cost = term_costs[term, cohort]
                trial_margin = margins[cohort] + step * margin_slopes[direction, cohort]
                seen_costs = add_unordered(seen_costs, cost if trial_margin > 0 else 0.0)
            if iteration == 0:
                unseen_positives[n_classes + term] = start_positives[n_classes + term] - seen_costs
            positives[n_classes + term] = unseen_positives[n_classes + term] + seen_costs

        # The errors, and the rates of the first part.
        highest = 0.0
        lowest = 1.0
        errors = 0.0
        for group in range(np.uint64(n_groups)):
            false_positives = 0.0
            true_positives = 0.0
            selected = 0.0
            for event in range(np.uint64(n_events)):
                class_no = np.uint64(2) * (event * np.uint64(n_groups) + group)
                class_yes = class_no + np.uint64(1)
                false_positives += positives[class_no]
                true_positives += positives[class_yes]
                selected += row_weights[0, event, group] * (positives[class_no] + positives[class_yes])
                errors += positives[class_no] + class_sizes[class_yes] - positives[class_yes]
            group_positives[np.uint64(2) * group] = false_positives
            group_positives[np.uint64(2) * group + np.uint64(1)] = true_positives
            rate = selected / group_sizes[0, group]
            rates[group] = rate
            highest = max(highest, rate)
            lowest = min(lowest, rate)
        spread = rate_lead(highest, lowest, is_ratio, UNDEFINED)

        # The rates of any further parts.
        for part in range(1, n_parts):
            highest = 0.0
            lowest = 1.0
            for group in range(n_groups):
                selected = 0.0
                for event in range(n_events):
                    class_id = 2 * (event * n_groups + group)
                    selected += row_weights[part, event, group] * (positives[class_id] + positives[class_id + 1])
                rate = selected / group_sizes[part, group]
                rates[part * n_groups + group] = rate
                highest = max(highest, rate)
                lowest = min(lowest, rate)
            spread = max(spread, highest - lowest)
        if is_narrowed:
            spread = abs(rate_lead(rates[gap_first], rates[gap_second], is_ratio, UNDEFINED))
        gap = rate_lead(rates[gap_first], rates[gap_second], is_ratio, sign * UNDEFINED)

        # Judge the step without the score first. The score could only make it worse, and its logarithms are slow.
        trial_figures[SPREAD] = spread
        trial_figures[SCORE] = min(caps[SCORE], 0.0)
        trial_figures[ERROR] = errors / total_weight
        trial_figures[LOG_LOSS] = loss + step * (
            loss_slopes[direction] + step * loss_curvature[direction, direction] / 2
        )
        trial_value = trial_figures[minimised] if minimised >= 0 else sign * gap
        band_excess = 0.0
        for line in range(len(line_starts) - 1):
            line_value = 0.0
            for entry in range(np.uint64(line_starts[line]), np.uint64(line_starts[line + 1])):
                line_value += line_slopes[entry] * positives[np.uint64(line_totals[entry])]
            if line == 0:  # a model with no ratio is never admitted, however good its value
                trial_value += line_value + (UNDEFINED if spread >= UNDEFINED else 0.0)
            else:
                band_excess += max(line_value, 0.0)
        trial_figures[BANDS] = band_excess
        max_energy = energy + temperature * draws[iteration, 2]
        penalty = 0.0
        for cap in range(N_CAPS):
            penalty += penalties[cap] * max(trial_figures[cap] - caps[cap], 0.0)
        if trial_value + penalty > max_energy and (penalty > 0 or trial_value >= best_value):
            continue

        if len(comparisons):
            trial_score = violation_score(comparisons, rates, is_ratio)
        else:
            trial_score = convex_score(form, group_positives, caps[SCORE])
        trial_figures[SCORE] = trial_score
        penalty += penalties[SCORE] * max(trial_figures[SCORE] - caps[SCORE], 0.0)
        if penalty == 0 and trial_value < best_value:
            best_value = trial_value
            for index in range(n_directions):
                best_position[index] = position[index]
            best_position[direction] += step

        if trial_value + penalty <= max_energy:
            energy = trial_value + penalty
            value = trial_value
            loss = trial_figures[LOG_LOSS]
            distance = trial_distance
            position[direction] += step
            n_accepted += 1
            for cap in range(N_CAPS):
                figures[cap] = trial_figures[cap]
            for cohort in range(len(margins)):
                margins[cohort] += step * margin_slopes[direction, cohort]
            for index in range(n_directions):
                loss_slopes[index] += step * loss_curvature[direction, index]
                distance_slopes[index] += step * trust_metric[direction, index]
    return position, best_position, best_value, step_size, figures

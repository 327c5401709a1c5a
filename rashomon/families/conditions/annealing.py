"""Compiled simulated annealing over layouts. Each step draws a literal from among all those of the grid at once.

With the rest of a model fixed, its prediction is one thing where a literal holds and another where it does not. The
histogram of the rows on which those two differ gives the model's figures under every literal.

The figures here only steer: whatever the search proposes is exported and scored by the detector.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.compiling import callable_when_compiled
from rashomon.families.conditions.grid import ALWAYS, NEVER, ONE_BIT, Bits, KernelGrid, copy_into, update_histogram
from rashomon.families.kernel import UNDEFINED, KernelScore, convex_score, rate_lead, violation_score
from rashomon.problem.goal import ERROR, SCORE, SPREAD, Goal
from rashomon.problem.suing_set import SuingSet

ADAPT_EVERY = 25  # steps between adjustments of the penalties
ROUNDING = 1e-12  # the detector may put a model that is this near to a cap on either side of it
TIE_BREAK = 1e-7  # the error's weight in the objective, so that of equal models the most faithful wins

N_CAPS = 3  # on the spread, the score and the error
VALUE = 3  # the position of the objective's value among the figures, after those three
OBJECTIVE_LINE, ERROR_LINE, GAP_LINE = range(3)  # the rows of `LayoutGoal.lines`
LENIENT, STRICT = range(2)  # the two incumbents: within the caps with `ROUNDING` allowed, and with it to spare
NO_SLOT = -1  # in place of a slot to draw again
WHOLE_LAYOUT = -2  # in place of a slot, to evaluate a layout as it stands

# predict(layout, the grid's bits, scratch, out) writes the cohorts that get a 1 into `out`.
Predict = Callable[[Ints, Bits, Bits, Bits], None]
# mutate(layout, n_literals, rng) changes a layout at random, and returns two slots whose literals to draw again.
Mutate = Callable[[Ints, int, np.random.Generator], tuple[int, int]]


class LayoutGoal(NamedTuple):
    """A goal as a function of the positive predictions in each class.

    Attributes:
        lines: What one positive adds to the objective, to the error and to the gap, shape (3, n_classes). Under a
            ratio, the first row is for the sum of two groups' rates and the last is for their difference.
        base_error: The error with no positives.
        rate_slopes: What one positive adds to its group's rate, shape (n_parts, n_classes).
        spread_weight, error_weight: The weight of each in the objective, beside its line.
        caps: On the spread, the score and the error.
        sign: The gap's sign in the objective, under a ratio.
    """

    lines: Floats
    base_error: float
    rate_slopes: Floats
    score: KernelScore
    spread_weight: float
    error_weight: float
    caps: Floats
    is_ratio: bool
    sign: float

    @classmethod
    def of(cls, suing: SuingSet, goal: Goal) -> "LayoutGoal":
        base_error, error_line = suing.error_line
        is_ratio = suing.measure.ratio and goal.objective != "nothing"
        group_lines = suing.group_lines
        objective_line = group_lines[[*suing.gap_positions]].sum(0) if is_ratio else goal.sign * suing.gap_line
        return cls(
            lines=np.array([objective_line, error_line, suing.gap_line]) / suing.class_sizes,
            base_error=float(base_error),
            rate_slopes=group_lines.reshape(-1, len(suing.names), suing.sizes.size).sum(1) / suing.class_sizes,
            score=KernelScore.of(suing),
            spread_weight=float(goal.minimised == SPREAD),
            error_weight=1.0 if goal.minimised == ERROR else TIE_BREAK,
            caps=goal.constraints.caps()[:N_CAPS].copy(),
            is_ratio=is_ratio,
            sign=float(goal.sign),
        )


class AnnealingRun(NamedTuple):
    """The schedule and the state of one run. Its arrays are updated in place.

    Attributes:
        gumbel_noise: Variates by which literals are drawn.
        layout: The present model.
        penalties: On the excess over each cap. One rises while its cap is broken and falls while it is kept.
        best_layouts, best_values: The `LENIENT` and the `STRICT` incumbent, and their values.
        figures: The spread, score, error and value of `layout`.
        scratch: Bitsets to work in: three, and then those that `predict` needs.
    """

    steps: int
    start_temperature: float
    end_temperature: float
    gumbel_noise: Floats
    layout: Ints
    penalties: Floats
    best_layouts: Ints
    best_values: Floats
    figures: Floats
    scratch: Bits


@callable_when_compiled
def anneal(
    predict: Predict, mutate: Mutate, grid: KernelGrid, goal: LayoutGoal, run: AnnealingRun, rng: np.random.Generator
) -> None:
    """Carry out a run. Each step mutates the layout, draws up to two literals, and is accepted by Metropolis's rule."""
    layout = run.layout
    penalties = run.penalties
    figures = run.figures
    counted = run.scratch[0]  # the cohorts that `base_positives` counts
    if_true = run.scratch[1]  # the cohorts that get a 1 if the slot's literal always holds
    if_false = run.scratch[2]  # those that get a 1 if it never does
    counted[:] = 0
    trial = layout.copy()
    trial_figures = np.zeros(N_CAPS + 1)
    steps_over_cap = np.zeros(N_CAPS)

    n_conditions = len(grid.last_bins)
    n_literals = 2 * n_conditions
    n_parts, n_classes = goal.rate_slopes.shape
    n_groups = len(goal.score.form.inverse_sizes) // 2
    base_positives = np.zeros((1, n_classes))
    histogram = np.zeros((grid.n_bins, n_classes))
    buffers = (  # in the order in which `_draw_literal` names them
        np.zeros((n_classes + 1, n_conditions)),
        np.zeros((2, 3, n_conditions)),
        np.zeros((2, 2, n_conditions)),
        np.zeros(2 * n_groups),
        np.zeros(n_parts * n_groups),
    )

    for step in range(run.steps):
        scheduled = run.start_temperature * (run.end_temperature / run.start_temperature) ** (step / run.steps)
        temperature = scheduled * (1 + (penalties[ERROR] / 2 if goal.caps[ERROR] < 1 else 0.0))
        copy_into(layout, trial)
        slots = mutate(trial, n_literals, rng) if step else (WHOLE_LAYOUT, NO_SLOT)
        for slot in slots:
            if slot == NO_SLOT:
                continue
            old_literal = trial[slot] if slot >= 0 else NEVER
            if slot >= 0:
                trial[slot] = ALWAYS
            predict(trial, grid.bits, run.scratch[3:], if_true)
            if slot >= 0:
                trial[slot] = NEVER
            predict(trial, grid.bits, run.scratch[3:], if_false)
            update_histogram(if_false, counted, grid.cohort_bins, 1, grid.classes, grid.weights, base_positives)
            copy_into(if_false, counted)
            histogram[:] = 0
            n_columns = grid.cohort_bins.shape[1]
            update_histogram(if_true, if_false, grid.cohort_bins, n_columns, grid.classes, grid.weights, histogram)
            noise_start = int(rng.random() * (len(run.gumbel_noise) - n_literals))
            _draw_literal(
                grid,
                goal,
                run,
                trial,
                slot,
                base_positives[0],
                histogram,
                old_literal,
                temperature,
                noise_start,
                buffers,
                trial_figures,
            )

        max_energy = _energy(figures, goal.caps, penalties) - temperature * math.log(1 - rng.random())
        if step == 0 or _energy(trial_figures, goal.caps, penalties) <= max_energy:
            copy_into(trial, layout)
            copy_into(trial_figures, figures)
        for cap in range(N_CAPS):
            steps_over_cap[cap] += figures[cap] > goal.caps[cap] + ROUNDING
            if step % ADAPT_EVERY == ADAPT_EVERY - 1:
                factor = math.exp(0.3 * (steps_over_cap[cap] / ADAPT_EVERY - 0.5))
                penalties[cap] = min(max(penalties[cap] * factor, 0.02), 100.0)
                steps_over_cap[cap] = 0


@callable_when_compiled
def _energy(figures: Floats, caps: Floats, penalties: Floats) -> float:
    """The objective's value plus the penalty on the excess over each cap."""
    energy = figures[VALUE]
    for cap in range(N_CAPS):
        energy += penalties[cap] * max(figures[cap] - caps[cap], 0.0)
    return energy


@callable_when_compiled
def _draw_literal(
    grid: KernelGrid,
    goal: LayoutGoal,
    run: AnnealingRun,
    layout: Ints,
    slot: int,
    base_positives: Floats,
    histogram: Floats,
    old_literal: int,
    temperature: float,
    noise_start: int,
    buffers: tuple[Floats, ...],
    figures: Floats,
) -> None:
    """Draw the literal for one slot of a layout by its energy, and write its figures into `figures`.

    The one with the least energy less Gumbel noise is a draw by Boltzmann's law. Any literal, drawn or not, may become
    an incumbent. If the slot is `WHOLE_LAYOUT`, the layout is evaluated as it stands.

    Args:
        base_positives: The positives in each class if the literal never holds.
        histogram: What each bin adds to those where the literal holds, shape (n_bins, n_classes).
    """
    added_positives, lines, lower_bounds, group_positives, rates = buffers
    form, comparisons, gap_first, gap_second, is_narrowed = goal.score
    caps = goal.caps
    penalties = run.penalties
    best_values = run.best_values
    n_conditions = len(grid.last_bins) if slot >= 0 else 1
    n_groups = len(group_positives) >> 1
    noise = run.gumbel_noise[noise_start:]
    spread_weight = goal.spread_weight
    error_weight = goal.error_weight
    spread_penalty = penalties[SPREAD]
    error_penalty = penalties[ERROR]
    max_spread = caps[SPREAD]
    max_error = caps[ERROR]
    _sum_by_condition(grid, goal, base_positives, histogram, n_conditions, added_positives, lines)

    # A quick first pass, without the score, bounds each literal's energy and the value that it could claim if feasible.
    is_distinct = added_positives[-1]
    for sense in range(2):
        values = lines[sense, OBJECTIVE_LINE]
        errors = lines[sense, ERROR_LINE]
        gaps = lines[sense, GAP_LINE]
        energy_bounds = lower_bounds[sense, 0]
        value_bounds = lower_bounds[sense, 1]
        sense_noise = noise[sense * n_conditions :]
        for index in range(n_conditions):
            spread_excess = max(abs(gaps[index]) - max_spread, 0.0)
            error_excess = max(errors[index] - max_error, 0.0)
            if is_distinct[index]:
                value = values[index] + error_weight * errors[index] + spread_weight * abs(gaps[index])
            else:
                value = math.inf
            energy_bounds[index] = (
                value + spread_penalty * spread_excess + error_penalty * error_excess - temperature * sense_noise[index]
            )
            value_bounds[index] = value if spread_excess + error_excess <= ROUNDING else math.inf

    # The second pass works out the rest. The old literal goes first, since a good one lets most others be skipped.
    least_energy = math.inf
    drawn = np.int64(NEVER)
    value_to_beat = best_values[STRICT]
    for turn in range(-1, 2 * n_conditions):
        literal = np.uint64(turn if turn >= 0 else old_literal)
        condition = literal >> ONE_BIT
        negated = literal & ONE_BIT
        if lower_bounds[negated, 0, condition] >= least_energy and lower_bounds[negated, 1, condition] >= value_to_beat:
            continue

        spread = 0.0
        for part in range(len(goal.rate_slopes)):
            first_rate = part * n_groups
            for cell in range(len(group_positives)):  # each is a group and a decision
                group_positives[cell] = 0.0
                rates[first_rate + (cell >> 1)] = 0.0
            for event_start in range(0, len(base_positives), len(group_positives)):
                for cell in range(len(group_positives)):
                    class_id = np.uint64(event_start + cell)
                    added = added_positives[class_id, condition]
                    positives = base_positives[class_id] + (histogram[0, class_id] - added if negated else added)
                    group_positives[cell] += positives
                    rates[first_rate + (cell >> 1)] += goal.rate_slopes[part, class_id] * positives
            highest = 0.0
            lowest = 1.0
            for position in range(first_rate, first_rate + n_groups):
                highest = max(highest, rates[position])
                lowest = min(lowest, rates[position])
            spread = max(spread, rate_lead(highest, lowest, goal.is_ratio, UNDEFINED))
        if is_narrowed:
            spread = abs(rate_lead(rates[gap_first], rates[gap_second], goal.is_ratio, UNDEFINED))
        if len(comparisons):
            score = violation_score(comparisons, rates, goal.is_ratio)
        else:
            score = convex_score(form, group_positives, caps[SCORE])
        error = lines[negated, ERROR_LINE, condition]
        value = lines[negated, OBJECTIVE_LINE, condition] + error_weight * error + spread_weight * spread

        excess = max(spread - max_spread, score - caps[SCORE], error - max_error)
        for incumbent in range(2):
            allowance = -ROUNDING if incumbent == STRICT else ROUNDING
            if excess <= allowance and value < best_values[incumbent]:
                best_values[incumbent] = value
                copy_into(layout, run.best_layouts[incumbent])
                if slot >= 0:
                    run.best_layouts[incumbent, slot] = literal
        value_to_beat = best_values[STRICT]

        literal_noise = noise[np.int64(negated) * n_conditions + np.int64(condition)]
        energy = value + error_penalty * max(error - max_error, 0.0) + spread_penalty * max(spread - max_spread, 0.0)
        energy += penalties[SCORE] * max(score - caps[SCORE], 0.0) - temperature * literal_noise
        if energy < least_energy:
            least_energy = energy
            drawn = np.int64(literal)
            figures[SPREAD] = spread
            figures[SCORE] = score
            figures[ERROR] = error
            figures[VALUE] = value
    if slot >= 0:
        layout[slot] = drawn


@callable_when_compiled
def _sum_by_condition(
    grid: KernelGrid,
    goal: LayoutGoal,
    base_positives: Floats,
    histogram: Floats,
    n_conditions: int,
    added_positives: Floats,
    lines: Floats,
) -> None:
    """Turn a histogram into totals under every condition and its negation.

    Args:
        added_positives: Filled in with what each condition adds to each class, shape (n_classes + 1, n_conditions).
            The last row is 0 for a condition that adds nothing here to the one that it extends.
        lines: Filled in with the goal's three lines for each condition and negation, shape (2, 3, n_conditions).
    """
    last_bins = grid.last_bins
    extends = grid.extends
    is_distinct = added_positives[-1]
    for condition in range(n_conditions):
        is_distinct[condition] = not extends[condition]
    for class_id in range(len(base_positives)):
        class_added = added_positives[class_id]
        total = 0.0
        for condition in range(1, n_conditions):
            in_last_bin = histogram[last_bins[condition], class_id]
            total = in_last_bin + (total if extends[condition] else 0.0)
            class_added[condition] = total
            is_distinct[condition] += abs(in_last_bin)

    for line in range(3):
        plain = lines[0, line]
        negated = lines[1, line]
        base_value = goal.base_error if line == ERROR_LINE else 0.0
        all_bins_value = 0.0
        plain[:] = 0.0
        for class_id in range(len(base_positives)):
            class_added = added_positives[class_id]
            slope = goal.lines[line, class_id]
            base_value += slope * base_positives[class_id]
            all_bins_value += slope * histogram[0, class_id]
            for condition in range(n_conditions):
                plain[condition] += slope * class_added[condition]
        for condition in range(n_conditions):
            negated[condition] = base_value + all_bins_value - plain[condition]
            plain[condition] += base_value

    if goal.is_ratio:  # the lines hold the two rates' sum and difference, and now become the objective and the gap
        for sense in range(2):
            values = lines[sense, OBJECTIVE_LINE]
            gaps = lines[sense, GAP_LINE]
            for condition in range(n_conditions):
                first_rate = (values[condition] + gaps[condition]) / 2
                second_rate = (values[condition] - gaps[condition]) / 2
                gap = rate_lead(first_rate, second_rate, True, UNDEFINED)
                values[condition] = goal.sign * gap if gap < UNDEFINED else UNDEFINED
                gaps[condition] = gap

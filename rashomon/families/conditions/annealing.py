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
from rashomon.families.kernel import UNDEFINED, KernelScore, convex_score, per_positive, rate_lead, violation_score
from rashomon.problem.goal import ERROR, SCORE, SPREAD, Goal
from rashomon.problem.suing_set import SuingSet

ADAPT_EVERY = 25  # steps between adjustments of the penalties
ROUNDING = 1e-12  # the detector may put a model that is this near to a cap on either side of it
TIE_BREAK = 1e-7  # the error's weight in the objective, so that of equal models the most faithful wins

N_CAPS = 4  # on the spread, the score, the error and the bands
# The position of the last. Its figure is the sum of the excesses over the bands' limits. If all are met it is minus the
# least room, or -1 for no band.
BANDS = 3
VALUE = 4  # the position of the objective's value among the figures, after those four
OBJECTIVE_LINE, ERROR_LINE, GAP_LINE, FIRST_BAND_LINE = range(4)  # rows of `LayoutGoal.lines`
LENIENT, STRICT = range(2)  # the two incumbents: within the caps with `ROUNDING` allowed, and with it to spare
NO_SLOT = -1  # in place of a slot to draw again
WHOLE_LAYOUT = -2  # in place of a slot, to evaluate a layout as it stands

# predict(layout, the grid's bits, scratch, out) writes the cohorts that get a 1 into `out`.
Predict = Callable[[Ints, Bits, Bits, Bits], None]
# mutate(layout, n_literals, rng) changes a layout at random, and returns two slots whose literals to draw again.
Mutate = Callable[[Ints, int, np.random.Generator], tuple[int, int]]


class LayoutGoal(NamedTuple):
    """A goal as a function of *totals*: the positive predictions in each class, and then the goal's row terms.

    Attributes:
        lines: Linear functions of the totals with a constant last, shape (n_lines, n_totals + 1). They give the
            objective, the error, the gap, and the excess over each limit of a band. Under a ratio, the objective's
            line is the sum of two groups' rates, the gap's is their difference, and any linear objective comes last.
        n_band_lines: The number of limits that the bands have.
        term_costs: What predicting 1 for each cohort of the grid adds to each row term, shape (n_terms, n_cohorts).
        rate_slopes: What one positive adds to its group's rate, shape (n_parts, n_classes).
        spread_weight, error_weight: The weight of each in the objective, beside its line.
        caps: On the spread, the score, the error and the bands.
        sign: The gap's sign in the objective, under a ratio.
    """

    lines: Floats
    n_band_lines: int
    term_costs: Floats
    rate_slopes: Floats
    score: KernelScore
    spread_weight: float
    error_weight: float
    caps: Floats
    is_ratio: bool
    sign: float

    @classmethod
    def of(cls, suing: SuingSet, goal: Goal, term_costs: Floats, needs_ratio: bool) -> "LayoutGoal":
        """Lay out a goal for the kernel. Without `needs_ratio`, a model may have an undefined ratio."""
        is_ratio = suing.measure.ratio and needs_ratio and goal.objective != "nothing"
        group_lines = suing.group_lines
        n_terms = len(term_costs)

        def on_rates(constant: float, slopes: Floats) -> Floats:
            return np.concatenate([slopes, np.zeros(n_terms), [constant]])

        goal_lines = goal.lines(suing)
        band_lines = goal_lines.excesses()
        lines = [goal_lines.objective, on_rates(*suing.error_line), on_rates(0.0, suing.gap_line), *band_lines]
        if is_ratio:
            lines[OBJECTIVE_LINE] = on_rates(0.0, group_lines[[*suing.gap_positions]].sum(0))
            if goal.linear_objective is not None:
                lines.append(goal_lines.objective)
        return cls(
            lines=per_positive(suing, np.array(lines)),
            n_band_lines=len(band_lines),
            term_costs=term_costs,
            rate_slopes=group_lines.reshape(-1, len(suing.names), suing.sizes.size).sum(1) / suing.class_sizes,
            score=KernelScore.of(suing),
            spread_weight=float(goal.minimised == SPREAD),
            error_weight=1.0 if goal.minimised == ERROR else TIE_BREAK,
            caps=np.append(goal.constraints.caps()[:BANDS], 0.0),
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
        figures: The spread, score, error, excess over the bands and value of `layout`.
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
    n_terms = len(goal.term_costs)
    n_totals = n_classes + n_terms
    term_costs = goal.term_costs
    term_columns = np.empty(term_costs.shape, np.uint16)  # each term is counted as if it were a class of all cohorts
    for term in range(n_terms):
        term_columns[term] = n_classes + term
    n_groups = len(goal.score.form.inverse_sizes) // 2
    base_positives = np.zeros((1, n_totals))
    histogram = np.zeros((grid.n_bins, n_totals))
    buffers = (  # in the order in which `_draw_literal` names them
        np.zeros((n_totals + 1, n_conditions)),
        np.zeros((2, len(goal.lines), n_conditions)),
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
            histogram[:] = 0
            n_columns = grid.cohort_bins.shape[1]
            update_histogram(if_true, if_false, grid.cohort_bins, n_columns, grid.classes, grid.weights, histogram)
            for term in range(n_terms):
                columns = term_columns[term]
                costs = term_costs[term]
                update_histogram(if_false, counted, grid.cohort_bins, 1, columns, costs, base_positives)
                update_histogram(if_true, if_false, grid.cohort_bins, n_columns, columns, costs, histogram)
            copy_into(if_false, counted)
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
        base_positives: The totals if the literal never holds.
        histogram: What each bin adds to those where the literal holds, shape (n_bins, n_totals).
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
    has_bands = goal.n_band_lines > 0
    band_penalty = penalties[BANDS]
    n_classes = goal.rate_slopes.shape[1]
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
        if has_bands:
            for index in range(n_conditions):
                band_excess = lines[sense, FIRST_BAND_LINE, index]
                if band_excess > ROUNDING:
                    energy_bounds[index] += band_penalty * band_excess
                    value_bounds[index] = math.inf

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
            for event_start in range(0, n_classes, len(group_positives)):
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
        band_excess = lines[negated, FIRST_BAND_LINE, condition] if has_bands else -1.0

        excess = max(spread - max_spread, score - caps[SCORE], error - max_error, band_excess)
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
        if band_excess > 0:
            energy += band_penalty * band_excess
        if energy < least_energy:
            least_energy = energy
            drawn = np.int64(literal)
            figures[SPREAD] = spread
            figures[SCORE] = score
            figures[ERROR] = error
            figures[BANDS] = band_excess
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
        added_positives: Filled in with what each condition adds to each total, shape (n_totals + 1, n_conditions).
            The last row is 0 for a condition that adds nothing here to the one that it extends.
        lines: Filled in with the goal's lines for each condition and negation, shape (2, n_lines, n_conditions). The
            first of the bands' lines gets the figure for `BANDS`.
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

    for line in range(len(goal.lines)):
        plain = lines[0, line]
        negated = lines[1, line]
        base_value = goal.lines[line, len(base_positives)]
        all_bins_value = 0.0
        plain[:] = 0.0
        for class_id in range(len(base_positives)):
            slope = goal.lines[line, class_id]
            if slope == 0:
                continue
            class_added = added_positives[class_id]
            base_value += slope * base_positives[class_id]
            all_bins_value += slope * histogram[0, class_id]
            for condition in range(n_conditions):
                plain[condition] += slope * class_added[condition]
        for condition in range(n_conditions):
            negated[condition] = base_value + all_bins_value - plain[condition]
            plain[condition] += base_value

    for line in range(FIRST_BAND_LINE + 1, FIRST_BAND_LINE + goal.n_band_lines):
        for sense in range(2):
            total = lines[sense, FIRST_BAND_LINE]
            for condition in range(n_conditions):
                excess = lines[sense, line, condition]
                both_are_broken = excess > 0 and total[condition] > 0
                total[condition] = total[condition] + excess if both_are_broken else max(total[condition], excess)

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
            for line in range(FIRST_BAND_LINE + goal.n_band_lines, len(goal.lines)):  # a linear objective, if any
                for condition in range(n_conditions):
                    values[condition] += lines[sense, line, condition]

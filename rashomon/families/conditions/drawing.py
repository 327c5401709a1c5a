"""Compiled choice of one literal from among all those of the grid, by the energy that each would give the model."""

import math
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.compiling import large_when_compiled
from rashomon.families.conditions.grid import ONE_BIT
from rashomon.families.conditions.layout_goal import (
    BANDS,
    ERROR_LINE,
    FIRST_BAND_LINE,
    GAP_LINE,
    OBJECTIVE_LINE,
    SCORE_LINE,
    VALUE,
    LayoutGoal,
)
from rashomon.families.kernel import UNDEFINED, convex_score, rate_lead, violation_score
from rashomon.problem.goal import ERROR, SCORE, SPREAD

ROUNDING = 1e-12  # the detector may put a model that is this near to a cap on either side of it
LENIENT, STRICT = range(2)  # the two incumbents: within the caps with `ROUNDING` allowed, and with it to spare


class Literals(NamedTuple):
    """What a model would do under each literal. The *sense* of a literal is 0 for a condition and 1 for its negation.

    Attributes:
        base_totals: The totals if the literal never holds, and if it always does, shape (2, n_totals).
        added: What each condition adds to the first of those, or its negation takes from the second.
        novelty: For each condition, 0 if it adds no one here to the condition that it extends.
        lines: The goal's lines, shape (2, n_lines, n_conditions).
        energy_bounds: A lower bound on each literal's energy, shape (2 * n_conditions,), with the negations last.
        group_positives, rates: Room for those of one literal, by group and decision, and by part and group.
    """

    base_totals: Floats
    added: Floats
    novelty: Floats
    lines: Floats
    energy_bounds: Floats
    group_positives: Floats
    rates: Floats

    @classmethod
    def of(cls, goal: LayoutGoal, n_totals: int, n_conditions: int) -> "Literals":
        n_groups = len(goal.score.form.inverse_sizes) // 2
        return cls(
            base_totals=np.zeros((2, n_totals)),
            added=np.zeros((n_totals, n_conditions)),
            novelty=np.ones(n_conditions),
            lines=np.zeros((2, len(goal.lines), n_conditions)),
            energy_bounds=np.zeros(2 * n_conditions),
            group_positives=np.zeros(2 * n_groups),
            rates=np.zeros(len(goal.rate_slopes) * n_groups),
        )


@large_when_compiled
def work_out_lines(goal_lines: Floats, base_totals: Floats, added: Floats, lines: Floats) -> None:
    """Fill in the value of each of the goal's lines under each literal."""
    n_totals = goal_lines.shape[1] - 1
    for line in range(len(goal_lines)):
        plain = lines[0, line]
        negated = lines[1, line]
        if_false = goal_lines[line, n_totals]
        if_true = if_false
        for condition in range(len(plain)):
            plain[condition] = 0
        for total in range(n_totals):
            slope = goal_lines[line, total]
            if slope != 0:
                if_false += slope * base_totals[0, total]
                if_true += slope * base_totals[1, total]
                for condition in range(len(plain)):
                    plain[condition] += slope * added[total, condition]
        for condition in range(len(plain)):
            negated[condition] = if_true - plain[condition]
            plain[condition] += if_false


@large_when_compiled
def combine_lines(lines: Floats, n_band_lines: int, is_ratio: bool, sign: float) -> None:
    """For one sense, put the figure for `BANDS` into the first band's line, and work out a ratio from its two lines."""
    excesses = lines[min(FIRST_BAND_LINE, len(lines) - 1)]
    for line in range(FIRST_BAND_LINE + 1, FIRST_BAND_LINE + n_band_lines):
        for condition in range(len(excesses)):
            excess = lines[line, condition]
            so_far = excesses[condition]
            excesses[condition] = so_far + excess if min(excess, so_far) > 0 else max(so_far, excess)

    if is_ratio:  # the lines hold the two rates' sum and difference, and now become the objective and the gap
        linear_weight = len(lines) - FIRST_BAND_LINE - n_band_lines  # 1 if there is a linear objective
        for condition in range(len(excesses)):
            first_rate = (lines[OBJECTIVE_LINE, condition] + lines[GAP_LINE, condition]) / 2
            gap = rate_lead(first_rate, first_rate - lines[GAP_LINE, condition], is_ratio, UNDEFINED)
            value = sign * gap if gap < UNDEFINED else UNDEFINED
            lines[OBJECTIVE_LINE, condition] = value + linear_weight * lines[-1, condition]
            lines[GAP_LINE, condition] = gap


@large_when_compiled
def bound_energies(
    lines: Floats,
    novelty: Floats,
    caps: Floats,
    penalties: Floats,
    objective_weights: tuple[float, float],
    has_bands: bool,
    value_to_beat: float,
    temperature: float,
    noise: Floats,
    bounds: Floats,
) -> None:
    """For one sense, bound each literal's energy by the lines. One that might become an incumbent gets minus infinity.

    A literal with no novelty gets infinity, or else a long run of equal conditions would be drawn too often.
    """
    spread_weight, error_weight = objective_weights
    max_spread = caps[SPREAD] + ROUNDING
    max_score = caps[SCORE] + ROUNDING
    max_error = caps[ERROR] + ROUNDING
    spread_penalty = penalties[SPREAD]
    score_penalty = penalties[SCORE]
    error_penalty = penalties[ERROR]
    band_penalty = penalties[BANDS] if has_bands else 0.0
    values = lines[OBJECTIVE_LINE]
    errors = lines[ERROR_LINE]
    gaps = lines[GAP_LINE]
    scores = lines[SCORE_LINE]
    band_excesses = lines[FIRST_BAND_LINE if has_bands else GAP_LINE]
    for condition in range(len(novelty)):
        least_spread = abs(gaps[condition])
        value = values[condition] + error_weight * errors[condition] + spread_weight * least_spread
        penalty = spread_penalty * max(least_spread - max_spread, 0.0)
        penalty += score_penalty * max(scores[condition] - max_score, 0.0)
        penalty += error_penalty * max(errors[condition] - max_error, 0.0)
        penalty += band_penalty * max(band_excesses[condition] - ROUNDING, 0.0)
        bound = value + penalty - temperature * noise[condition]
        if (penalty == 0) & (value < value_to_beat):
            bound = -math.inf
        bounds[condition] = bound if novelty[condition] > 0 else math.inf


@large_when_compiled
def draw_literal(
    goal: LayoutGoal,
    literals: Literals,
    layout: Ints,
    slot: int,
    n_offered: int,
    penalties: Floats,
    temperature: float,
    noise: Floats,
    best_layouts: Ints,
    best_values: Floats,
    figures: Floats,
) -> None:
    """Draw a slot's literal from its present one and the first `n_offered` others, and write the model's figures.

    The one with the least energy less Gumbel noise is a draw by Boltzmann's law. Any literal, drawn or not, may become
    an incumbent. The present one is tried first, since a good one lets most others be skipped by their bounds.
    """
    base_totals, added, _, lines, energy_bounds, group_positives, rates = literals
    form, comparisons, gap_first, gap_second, is_narrowed = goal.score
    rate_slopes = goal.rate_slopes
    caps = goal.caps
    is_ratio = goal.is_ratio
    spread_weight, error_weight = goal.objective_weights
    has_bands = goal.n_band_lines > 0
    n_conditions = lines.shape[2]
    n_parts, n_classes = rate_slopes.shape
    n_groups = len(group_positives) >> 1

    least_energy = math.inf
    position = (layout[slot] & 1) * n_conditions + (layout[slot] >> 1)  # in `energy_bounds`
    energy_bounds[position] = math.inf
    scanned = np.uint64(0)
    while True:
        sense = np.uint64(position >= n_conditions)
        condition = np.uint64(position - n_conditions * np.int64(sense))
        literal = 2 * np.int64(condition) + np.int64(sense)
        direction = -1.0 if sense else 1.0
        spread = 0.0
        for part in range(n_parts):
            highest = 0.0
            lowest = 1.0
            for group in range(n_groups):
                rate = 0.0
                false_positives = 0.0
                true_positives = 0.0
                class_no = np.uint64(2 * group)
                while class_no < np.uint64(n_classes):  # the group has two classes for each event
                    class_yes = class_no + ONE_BIT
                    wrongly = base_totals[sense, class_no] + direction * added[class_no, condition]
                    rightly = base_totals[sense, class_yes] + direction * added[class_yes, condition]
                    false_positives += wrongly
                    true_positives += rightly
                    rate += rate_slopes[part, class_no] * wrongly + rate_slopes[part, class_yes] * rightly
                    class_no += np.uint64(2 * n_groups)
                group_positives[2 * group] = false_positives
                group_positives[2 * group + 1] = true_positives
                rates[part * n_groups + group] = rate
                highest = max(highest, rate)
                lowest = min(lowest, rate)
            spread = max(spread, rate_lead(highest, lowest, is_ratio, UNDEFINED))
        if is_narrowed:
            spread = abs(rate_lead(rates[gap_first], rates[gap_second], is_ratio, UNDEFINED))
        if len(comparisons):
            score = violation_score(comparisons, rates, is_ratio)
        else:
            score = convex_score(form, group_positives, caps[SCORE])
        error = lines[sense, ERROR_LINE, condition]
        value = lines[sense, OBJECTIVE_LINE, condition] + error_weight * error + spread_weight * spread
        band_excess = lines[sense, FIRST_BAND_LINE, condition] if has_bands else -1.0

        excess = max(max(spread - caps[SPREAD], score - caps[SCORE]), max(error - caps[ERROR], band_excess))
        for incumbent in range(2):
            allowance = -ROUNDING if incumbent == STRICT else ROUNDING
            if excess <= allowance and value < best_values[incumbent]:
                best_values[incumbent] = value
                for other_slot in range(len(layout)):
                    best_layouts[incumbent, other_slot] = literal if other_slot == slot else layout[other_slot]

        energy = value - temperature * noise[position] + penalties[BANDS] * max(band_excess, 0.0)
        energy += penalties[SPREAD] * max(spread - caps[SPREAD], 0.0)
        energy += penalties[SCORE] * max(score - caps[SCORE], 0.0)
        energy += penalties[ERROR] * max(error - caps[ERROR], 0.0)
        if energy < least_energy:
            least_energy = energy
            layout[slot] = literal
            figures[SPREAD] = spread
            figures[SCORE] = score
            figures[ERROR] = error
            figures[BANDS] = band_excess
            figures[VALUE] = value

        while scanned < np.uint64(n_offered) and energy_bounds[scanned] >= least_energy:
            scanned += ONE_BIT
        if scanned == np.uint64(n_offered):
            return
        position = np.int64(scanned)
        scanned += ONE_BIT

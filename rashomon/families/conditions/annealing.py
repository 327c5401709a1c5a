"""Compiled simulated annealing over layouts. Each step draws a literal from among all those of the grid at once.

One kernel serves trees, rule lists and scorecards. Its figures only steer: whatever the search proposes is exported
and scored by the detector.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.compiling import callable_when_compiled, compiled_without_allocation
from rashomon.families.conditions.drawing import (
    ROUNDING,
    STRICT,
    Literals,
    bound_energies,
    combine_lines,
    draw_literal,
    work_out_lines,
)
from rashomon.families.conditions.grid import NO_SLOT, Bits, KernelGrid
from rashomon.families.conditions.histograms import Histograms, count_slot, fill_common_bins, sum_by_condition
from rashomon.families.conditions.layout_goal import N_CAPS, VALUE, LayoutGoal
from rashomon.families.conditions.layouts import rule_list, scorecard, tree
from rashomon.problem.goal import ERROR

TREE, RULE_LIST, SCORECARD = range(3)  # the kinds of layout
ADAPT_EVERY = 25  # steps between adjustments of the penalties
# A penalty holds still if its cap is broken in this share of the steps. The best models are found from just outside.
SHARE_OVER_CAP = 0.7
# A step's uniform variates. The first ten are for its move, and the next two for the noise of its draws.
FIRST_NOISE_DRAW = 10
ACCEPTANCE_DRAW = 12


class AnnealingRun(NamedTuple):
    """The schedule and the state of one run. Its arrays are updated in place.

    Attributes:
        draws: The uniform variates of each step.
        layout: The present model.
        penalties: On the excess over each cap. Each adapts to how often its cap is broken.
        best_layouts, best_values: The `LENIENT` and the `STRICT` incumbent, and their values.
        figures: The spread, score, error, excess over the bands and value of `layout`.
    """

    draws: Floats
    start_temperature: float
    end_temperature: float
    layout: Ints
    penalties: Floats
    best_layouts: Ints
    best_values: Floats
    figures: Floats

    @classmethod
    def of(
        cls, start: Ints, penalties: Floats, steps: int, temperatures: tuple[float, float], rng: np.random.Generator
    ) -> "AnnealingRun":
        """A run that is yet to be made, from this layout and these penalties, between two temperatures."""
        return cls(
            rng.random((steps, ACCEPTANCE_DRAW + 1)),
            *temperatures,
            layout=start.copy(),
            penalties=penalties.copy(),
            best_layouts=np.array([start, start]),
            best_values=np.full(2, math.inf),
            figures=np.zeros(N_CAPS + 1),
        )


class Workspace(NamedTuple):
    """The memory in which the runs for one goal work, one after another.

    Attributes:
        sets: Bitsets of cohorts: two for what `predict` gives, and then those that it works in.
        trial, trial_figures: The layout that a step proposes, and its figures.
        steps_over_cap: For each cap, the steps since the last adjustment of its penalty in which it was broken.
        gumbel_noise: Variates by which literals are drawn. Each draw takes a stretch with one for each literal, so
            there must be more of them than any grid has literals.
    """

    histograms: Histograms
    literals: Literals
    sets: Bits
    trial: Ints
    trial_figures: Floats
    steps_over_cap: Floats
    gumbel_noise: Floats

    @classmethod
    def of(cls, grid: KernelGrid, goal: LayoutGoal, n_slots: int, n_spare_sets: int) -> "Workspace":
        n_conditions, n_words = grid.bits.shape
        histograms = Histograms.of(grid, goal.lines.shape[1] - 1, n_slots)
        return cls(
            histograms=histograms,
            literals=Literals.of(goal, len(histograms.totals), n_conditions),
            sets=np.zeros((2 + n_spare_sets, n_words), np.uint64),
            trial=np.zeros(n_slots, np.int64),
            trial_figures=np.zeros(N_CAPS + 1),
            steps_over_cap=np.zeros(N_CAPS),
            gumbel_noise=_gumbel_noise(),
        )


@cache
def _gumbel_noise() -> Floats:
    return np.random.default_rng(0).gumbel(size=2**16)


@compiled_without_allocation
def anneal(kind: int, grid: KernelGrid, goal: LayoutGoal, run: AnnealingRun, space: Workspace) -> None:
    """Carry out a run. Each step mutates the layout, draws up to two literals, and is accepted by Metropolis's rule.

    The first step only works out the figures of the start.
    """
    draws, start_temperature, end_temperature, layout, penalties, best_layouts, best_values, figures = run
    histograms, literals, sets, trial, trial_figures, steps_over_cap, gumbel_noise = space
    base_totals, added, novelty, lines, energy_bounds, _, _ = literals
    bits = grid.bits
    caps = goal.caps
    if_true = sets[0]
    if_false = sets[1]
    spare_sets = sets[2:]
    n_conditions = len(novelty)
    n_literals = 2 * n_conditions
    cooling = math.exp(math.log(end_temperature / start_temperature) / len(draws))
    scheduled_temperature = start_temperature
    for cap in range(N_CAPS):
        steps_over_cap[cap] = 0

    for step in range(len(draws)):
        temperature = scheduled_temperature * (1 + (penalties[ERROR] / 2 if caps[ERROR] < 1 else 0.0))
        scheduled_temperature *= cooling
        for slot in range(len(layout)):
            trial[slot] = layout[slot]
        if step == 0:
            slots = (0, NO_SLOT)
        elif kind == TREE:
            slots = tree.mutate(layout, trial, n_literals, draws[step])
        elif kind == RULE_LIST:
            slots = rule_list.mutate(trial, n_literals, draws[step])
        else:
            slots = scorecard.mutate(trial, n_literals, draws[step])
        is_mutated = False
        for slot in range(len(layout)):
            is_mutated |= trial[slot] != layout[slot]

        for turn in range(1 if slots[1] == NO_SLOT else 2):
            slot = slots[1] if turn else slots[0]
            literal = trial[slot]
            if kind == TREE:
                tree.predict(trial, slot, bits, spare_sets, if_true, if_false)
            elif kind == RULE_LIST:
                rule_list.predict(trial, slot, bits, if_true, if_false)
            else:
                scorecard.predict(trial, slot, bits, spare_sets, if_true, if_false)
            position = count_slot(grid, goal.term_costs, histograms, slot, literal, is_mutated, if_true, if_false)
            histogram = histograms.sums[position]
            for total in range(len(histogram)):
                base_totals[1, total] = fill_common_bins(grid.first_bins, grid.common_bins, histogram[total])
            sum_by_condition(grid.last_bins, grid.extends, histogram, added, novelty)
            # The totals without the literal are the present ones, less what the present literal adds.
            for total in range(len(histogram)):
                in_all_bins = base_totals[1, total]
                by_literal = in_all_bins - added[total, literal >> 1] if literal & 1 else added[total, literal >> 1]
                base_totals[0, total] = histograms.totals[total, 0] - by_literal
                base_totals[1, total] = base_totals[0, total] + in_all_bins

            work_out_lines(goal.lines, base_totals, added, lines)
            noise = gumbel_noise[int(draws[step, FIRST_NOISE_DRAW + turn] * (len(gumbel_noise) - n_literals)) :]
            for start in range(0, n_literals, n_conditions):
                sense_lines = lines[1 if start else 0]
                combine_lines(sense_lines, goal.n_band_lines, goal.is_ratio, goal.sign)
                bound_energies(
                    sense_lines,
                    novelty,
                    caps,
                    penalties,
                    goal.objective_weights,
                    goal.n_band_lines > 0,
                    best_values[STRICT],
                    temperature,
                    noise[start:],
                    energy_bounds[start:],
                )
            draw_literal(
                goal,
                literals,
                trial,
                slot,
                n_literals if step else 0,
                penalties,
                temperature,
                noise,
                best_layouts,
                best_values,
                trial_figures,
            )

        max_energy = _energy(figures, caps, penalties) - temperature * math.log(1 - draws[step, ACCEPTANCE_DRAW])
        if step == 0 or _energy(trial_figures, caps, penalties) <= max_energy:
            for slot in range(len(layout)):
                layout[slot] = trial[slot]
            for figure in range(N_CAPS + 1):
                figures[figure] = trial_figures[figure]
        for cap in range(N_CAPS):
            steps_over_cap[cap] += figures[cap] > caps[cap] + ROUNDING
            if step % ADAPT_EVERY == ADAPT_EVERY - 1:
                factor = math.exp(0.3 * (steps_over_cap[cap] / ADAPT_EVERY - SHARE_OVER_CAP))
                penalties[cap] = min(max(penalties[cap] * factor, 0.02), 100.0)
                steps_over_cap[cap] = 0


@callable_when_compiled
def _energy(figures: Floats, caps: Floats, penalties: Floats) -> float:
    """The objective's value plus the penalty on the excess over each cap."""
    energy = figures[VALUE]
    for cap in range(N_CAPS):
        energy += penalties[cap] * max(figures[cap] - caps[cap], 0.0)
    return energy

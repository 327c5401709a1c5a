"""Make annealing runs for one goal, and rank what they find."""

import math
from dataclasses import dataclass, field

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.families.conditions.annealing import AnnealingRun, Workspace, anneal
from rashomon.families.conditions.drawing import LENIENT, STRICT
from rashomon.families.conditions.grid import KernelGrid
from rashomon.families.conditions.layout_goal import N_CAPS, VALUE, LayoutGoal


@dataclass(frozen=True, order=True)
class RunOutcome:
    """The best layout of one annealing run. Those that met the caps sort first, by value, and the rest by excess.

    Attributes:
        excess: By how much it breaks the caps, in all.
        layout: It may sit on a cap to within rounding.
        fallback: The best layout that does not.
        penalties: Those with which the run ended, from which another can go on.
    """

    excess: float
    value: float
    layout: Ints = field(compare=False)
    fallback: Ints = field(compare=False)
    penalties: Floats = field(compare=False)


@dataclass(frozen=True, eq=False)
class Annealer:
    """Makes runs for one goal, on a grid's sample or on all its cohorts.

    Attributes:
        n_rows: About how many rows those cohorts have.
        redraw_share: The share of steps that make no random move. They are cheap, as their histograms are kept.
    """

    layout_kind: int
    grid: KernelGrid
    goal: LayoutGoal
    space: Workspace
    n_rows: float
    redraw_share: float

    def run(self, start: Ints, penalties: Floats, steps: int, rng: np.random.Generator) -> RunOutcome:
        """Anneal once from `start`, between two temperatures that are drawn at random."""
        run = self.finished_run(start, penalties, steps, rng)
        if run.best_values[LENIENT] < math.inf:
            best = run.best_layouts
            return RunOutcome(0.0, run.best_values[LENIENT], best[LENIENT], best[STRICT], run.penalties)
        excess = np.maximum(run.figures[:N_CAPS] - self.goal.caps, 0).sum()
        return RunOutcome(excess, run.figures[VALUE], run.layout, run.layout, run.penalties)

    def finished_run(self, start: Ints, penalties: Floats, steps: int, rng: np.random.Generator) -> AnnealingRun:
        """Anneal as `run` does, and return the whole state in which the run ends."""
        n_rows = self.n_rows
        hottest, coldest = ((base + growth * n_rows**0.5) / n_rows for base, growth in (effort.HOTTEST, effort.COLDEST))
        start_temperature = coldest + (hottest - coldest) * rng.random()
        end_temperature = coldest * (start_temperature / coldest) ** (rng.random() ** 3)
        run = AnnealingRun.of(start, penalties, steps, (start_temperature, end_temperature), rng)
        run.draws[rng.random(steps) < self.redraw_share, 0] = 0  # every kind's first move only draws a literal again
        anneal(self.layout_kind, self.grid, self.goal, run, self.space)
        return run

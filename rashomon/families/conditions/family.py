"""The search that trees, rule lists and scorecards share: a race of short annealing runs, of which the best go on."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.families.base import Attempt, Family
from rashomon.families.conditions.annealing import (
    LENIENT,
    N_CAPS,
    OBJECTIVE_LINE,
    STRICT,
    VALUE,
    AnnealingRun,
    LayoutGoal,
)
from rashomon.families.conditions.condition import Condition
from rashomon.families.conditions.grid import Grid, KernelGrid
from rashomon.families.conditions.model import ConditionModel, simplified
from rashomon.master.prices import Prices
from rashomon.problem.explainer import SizeLimits
from rashomon.problem.goal import Constraints, Goal
from rashomon.problem.suing_set import Scored, SuingSet

Value = TypeVar("Value")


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


class ConditionFamily(Family):
    """A kind of explainer that is made of conditions. A subclass defines its layout and its compiled annealing."""

    def __init__(self, suing: SuingSet, size_limits: SizeLimits) -> None:
        super().__init__(suing, size_limits)
        self._cache: dict[str, Any] = {}  # shared with the copies that `on` makes

    @abstractmethod
    def constant_layout(self, prediction: int) -> Ints:
        """The layout of a model that gives every row this prediction."""

    @abstractmethod
    def model(self, layout: Ints) -> ConditionModel:
        """The explainer that a layout stands for."""

    @abstractmethod
    def anneal(self, grid: KernelGrid, goal: LayoutGoal, run: AnnealingRun, rng: np.random.Generator) -> None:
        """Carry out a run with this kind's compiled kernel."""

    @property
    @abstractmethod
    def n_scratch_sets(self) -> int:
        """The number of bitsets that the kernel needs to work out a layout's predictions."""

    def required_conditions(self) -> Iterable[Condition]:
        """Conditions that the grid must have."""
        return ()

    def start_layout(self, parent: Ints | None, costs: Floats, rng: np.random.Generator) -> Ints:
        """A layout to anneal from, which keeps something of any parent. `costs` are of a positive in each class."""
        return self.constant_layout(int(rng.integers(2))) if parent is None else parent

    @property
    def grid(self) -> Grid:
        return self._cached("grid", lambda: Grid(self.rows, self.required_conditions()))

    def honest(self) -> Scored:
        return self.suing.rescore(self._cached("honest", self.fit_honest))

    def fit_honest(self) -> Scored:
        """The most faithful model that a race finds, from a fixed seed."""
        goal = LayoutGoal.of(self.suing, Goal("error", Constraints()))
        winner = self._race(goal, [], self.suing.error_line[1], effort.HONEST, np.random.default_rng(0))
        return self.export(winner.layout)

    def respond(self, prices: Prices, starts: Sequence[Scored]) -> list[Scored]:
        _, slope = prices.line(self.suing)
        goal = LayoutGoal.of(self.suing, Goal("nothing", Constraints()))
        goal.lines[OBJECTIVE_LINE] = class_costs(self.suing, slope)
        winner = self._race(goal, _layouts(starts), slope, effort.RESPONSE, seeded_by(slope))
        return [self.export(winner.layout)]

    def approach(self, attempt: Attempt) -> None:
        self._race_for(attempt, effort.APPROACH)

    def improve(self, attempt: Attempt) -> None:
        self._race_for(attempt, effort.IMPROVE)

    def draft(self, attempt: Attempt) -> None:
        starts = _layouts(attempt.pool.found[-1:])
        plan = effort.REDRAFT if starts else effort.DRAFT
        plan = replace(plan, steps=round(plan.steps * attempt.work))
        goal = LayoutGoal.of(self.suing, attempt.goal)
        winner = self._race(goal, starts * plan.runners, self.suing.error_line[1], plan, attempt.rng)
        attempt.pool.add(self.export(winner.layout))

    def export(self, layout: Ints) -> Scored:
        """A layout's model, simplified and scored. It keeps the layout, so that a search can go on from it."""
        return self._simplify_and_score(replace(self.model(layout), layout=layout))

    def _simplify_and_score(self, model: ConditionModel) -> Scored:
        return self.suing.score(simplified(model, self.suing.X, self.suing.vocabulary))

    def _cached(self, name: str, compute: Callable[[], Value]) -> Value:
        if name not in self._cache:
            self._cache[name] = compute()
        return self._cache[name]

    def _race_for(self, attempt: Attempt, plan: effort.Race) -> None:
        """Race from the incumbent and from the models that are cheapest by the master's prices, and pool the winner."""
        if attempt.slack <= effort.CLOSE_ENOUGH:
            return
        pool = attempt.pool
        _, slope = attempt.prices().line(self.suing)
        cheapest = np.argsort(pool.rates @ slope, kind="stable")[: plan.runners // 3]
        starts = _layouts([pool.best(attempt.goal), *(pool.models[index] for index in cheapest)])
        plan = replace(plan, steps=round(plan.steps * attempt.work))
        winner = self._race(LayoutGoal.of(self.suing, attempt.goal), starts, slope, plan, attempt.rng)
        candidate = self.export(winner.layout)
        pool.add(candidate)
        if not attempt.goal.constraints.admit(candidate.figures):
            pool.add(self.export(winner.fallback))

    def _race(
        self, goal: LayoutGoal, starts: list[Ints], slope: Floats, plan: effort.Race, rng: np.random.Generator
    ) -> RunOutcome:
        """The best of many runs. Each round restarts from fewer of the leaders.

        New starts are made for random costs between those of fidelity and those of `slope`, which is the master's.
        """
        sample = self.grid.sample
        fidelity_costs = class_costs(self.suing, self.suing.error_line[1])
        master_costs = class_costs(self.suing, slope)
        step_work = 6000 + sample.cohort_bins.size + 40 * len(sample.last_bins) * self.suing.sizes.size
        speed = effort.USUAL_STEP / step_work
        n_runs = round(plan.runners * max(speed, 1) ** 0.75)
        steps = max(round(plan.steps * min(max(speed, 0.15), 1)), 20)

        def new_start(parent: Ints | None) -> Ints:
            share = rng.random() ** 3
            noise = np.exp(effort.PRICE_NOISE * rng.standard_normal(len(master_costs)))
            return self.start_layout(parent, share * fidelity_costs + (1 - share) * master_costs * noise, rng)

        leaders = []
        for index in range(n_runs):
            start = starts[index] if index < len(starts) else new_start(None)
            leaders.append(self._run(sample, goal, start, np.ones(N_CAPS), steps, rng))
        for rounds_left in range(plan.rounds, 0, -1):
            leaders = sorted(leaders)[: math.ceil(n_runs * rounds_left / plan.rounds / 2)]
            for index in np.arange(n_runs) % len(leaders):
                leader = leaders[index]
                challenger = self._run(sample, goal, new_start(leader.layout), leader.penalties, steps, rng)
                leaders[index] = min(challenger, leader)
        full = self.grid.full
        if sample is not full:
            finalists = sorted(leaders)[: plan.rounds // 2 + 1]
            leaders = [self._run(full, goal, leader.layout, leader.penalties, steps, rng) for leader in finalists]
        return min(leaders)

    def _run(
        self, grid: KernelGrid, goal: LayoutGoal, start: Ints, penalties: Floats, steps: int, rng: np.random.Generator
    ) -> RunOutcome:
        """Anneal once from `start`, between two temperatures that are drawn at random."""
        n_rows = len(self.suing.y) * len(grid.weights) / len(self.grid.full.weights)
        hottest, coldest = ((base + growth * n_rows**0.5) / n_rows for base, growth in (effort.HOTTEST, effort.COLDEST))
        start_temperature = coldest + (hottest - coldest) * rng.random()
        end_temperature = coldest * (start_temperature / coldest) ** (rng.random() ** 3)
        run = AnnealingRun(
            steps=steps,
            start_temperature=start_temperature,
            end_temperature=end_temperature,
            gumbel_noise=_gumbel_noise(),
            layout=start.copy(),
            penalties=penalties.copy(),
            best_layouts=np.array([start, start]),
            best_values=np.full(2, math.inf),
            figures=np.zeros(N_CAPS + 1),
            scratch=np.empty((3 + self.n_scratch_sets, grid.bits.shape[1]), np.uint64),
        )
        self.anneal(grid, goal, run, rng)
        if run.best_values[LENIENT] < math.inf:
            best = run.best_layouts
            return RunOutcome(0.0, run.best_values[LENIENT], best[LENIENT], best[STRICT], run.penalties)
        excess = np.maximum(run.figures[:N_CAPS] - goal.caps, 0).sum()
        return RunOutcome(excess, run.figures[VALUE], run.layout, run.layout, run.penalties)


def class_costs(suing: SuingSet, slope: Floats) -> Floats:
    """The cost of one positive in each class, from a slope on the rates. It is scaled to about that of one error."""
    return slope / (np.abs(slope).sum() or 1) / suing.class_sizes


def seeded_by(slope: Floats) -> np.random.Generator:
    """A generator seeded by a slope's bytes, so that the response to prices depends on those prices alone."""
    return np.random.default_rng(np.frombuffer(slope.tobytes(), np.uint32))


def _layouts(candidates: Iterable[Scored | None]) -> list[Ints]:
    """The layouts of those of these models that have one."""
    models = (candidate.model for candidate in candidates if candidate)
    return [model.layout for model in models if isinstance(model, ConditionModel) and model.layout is not None]


@cache
def _gumbel_noise() -> Floats:
    """A fixed table of Gumbel variates, of which each draw takes a stretch."""
    return np.random.default_rng(0).gumbel(size=2**16)

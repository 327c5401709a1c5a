"""The search that trees, rule lists and scorecards share: a race of short annealing runs, of which the best go on."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.families.base import Attempt, Family
from rashomon.families.conditions.annealing import Workspace
from rashomon.families.conditions.condition import Condition
from rashomon.families.conditions.grid import Grid, KernelGrid
from rashomon.families.conditions.layout_goal import BANDS, N_CAPS, LayoutGoal
from rashomon.families.conditions.model import ConditionModel, simplified
from rashomon.families.conditions.runs import Annealer, RunOutcome
from rashomon.master.prices import Prices
from rashomon.problem.explainer import SizeLimits
from rashomon.problem.goal import Constraints, Goal
from rashomon.problem.linear import LinearFunction
from rashomon.problem.scored import Scored
from rashomon.problem.suing_set import SuingSet

Value = TypeVar("Value")


class PositiveCosts(NamedTuple):
    """The costs of positive predictions, in two parts that add up.

    Attributes:
        by_class: The cost of one positive row in each class, shape (n_classes,).
        by_cohort: The further cost of each cohort in the grid's sample, or 0.
    """

    by_class: Floats
    by_cohort: Floats | float = 0.0


class ConditionFamily(Family):
    """A kind of explainer that is made of conditions. A subclass turns its layouts into models.

    Attributes:
        layout_kind: Tells the compiled annealing which module of `layouts` to use.
    """

    layout_kind: ClassVar[int]
    lone_tries = 2

    def __init__(self, suing: SuingSet, size_limits: SizeLimits) -> None:
        super().__init__(suing, size_limits)
        self._cache: dict[str, Any] = {}  # shared with the copies that `for_suing_set` makes

    @abstractmethod
    def constant_layout(self, prediction: int) -> Ints:
        """The layout of a model that gives every row this prediction."""

    @abstractmethod
    def model(self, layout: Ints) -> ConditionModel:
        """The explainer that a layout stands for."""

    @property
    @abstractmethod
    def n_spare_sets(self) -> int:
        """The number of bitsets that the kernel needs to work out a layout's predictions."""

    def required_conditions(self) -> Iterable[Condition]:
        """Conditions that the grid must have."""
        return ()

    def start_layout(self, parent: Ints | None, costs: PositiveCosts, rng: np.random.Generator) -> Ints:
        """A layout to anneal from, which keeps something of any parent, and may be made to suit these costs."""
        return self.constant_layout(int(rng.integers(2))) if parent is None else parent

    @property
    def grid(self) -> Grid:
        return self._cached("grid", lambda: Grid(self.rows, self.required_conditions()))

    def prepare(self) -> None:
        """Build the grid. It depends on which groups are compared, and a layout means nothing on another grid."""
        _ = self.grid

    def honest(self) -> Scored:
        return self.suing.rescore(self._cached("honest", self.fit_honest))

    def fit_honest(self) -> Scored:
        """The most faithful model that a race finds, from a fixed seed."""
        winner = self._race(Goal("error", Constraints()), [], effort.HONEST_RACE, np.random.default_rng(0))
        return self.tidy(self.export(winner.layout))

    def respond(self, prices: Prices, starts: Sequence[Scored]) -> list[Scored]:
        lagrangian = prices.lagrangian(self.suing)
        goal = Goal(_with_unit_width(lagrangian), Constraints())
        rng = seeded_by(lagrangian.rate_slopes)
        # A mixture may use a model that approves no one, although such a model has no ratio of its own.
        winner = self._race(goal, _layouts(starts), effort.RESPONSE_RACE, rng, needs_ratio=False)
        return [self.export(winner.layout)]

    def approach(self, attempt: Attempt) -> None:
        self._race_for(attempt, effort.APPROACH_RACE)

    def improve(self, attempt: Attempt) -> None:
        self._race_for(attempt, effort.IMPROVE_RACE)

    def draft(self, attempt: Attempt) -> None:
        starts = _layouts(attempt.pool.discovered[-1:])
        plan = effort.REDRAFT_RACE if starts else effort.DRAFT_RACE
        plan = replace(plan, steps=round(plan.steps * attempt.work))
        winner = self._race(attempt.goal, starts * plan.runs, plan, attempt.rng)
        attempt.pool.add(self.tidy(self.export(winner.layout)))

    def export(self, layout: Ints) -> Scored:
        """A layout's model, scored. It keeps the layout, so that a search can go on from it."""
        return self.suing.score(replace(self.model(layout), layout=layout))

    def tidy(self, scored: Scored) -> Scored:
        """The model with no condition or category to spare, and with round thresholds."""
        assert isinstance(scored.model, ConditionModel)
        model = simplified(scored.model, self.suing.X, self.suing.vocabulary)
        return scored if model == scored.model else self.suing.score(model)

    def annealer(
        self, goal: Goal, grid: KernelGrid, prices: Prices | None = None, *, needs_ratio: bool = True
    ) -> Annealer:
        """What makes runs for a goal on this grid. The other arguments are as in `LayoutGoal.of`."""
        costs = [self.grid.cohort_costs(function, grid) for function in goal.row_functions]
        term_costs = np.array(costs).reshape(len(costs), len(grid.weights))
        layout_goal = LayoutGoal.of(self.suing, goal, term_costs, prices, needs_ratio=needs_ratio)
        space = Workspace.of(grid, layout_goal, len(self.constant_layout(0)), self.n_spare_sets)
        n_rows = len(self.suing.y) * len(grid.weights) / len(self.grid.full.weights)
        redraw_share = effort.MOST_REDRAWS * grid.cohort_bins.size / self._step_work(grid)
        return Annealer(self.layout_kind, grid, layout_goal, space, n_rows, redraw_share)

    def positive_costs(self, function: LinearFunction) -> PositiveCosts:
        """What positives add to a function, scaled so that a row costs about as much as one error."""
        scaled = _with_unit_width(function)
        by_class = scaled.rate_slopes / self.suing.class_sizes
        if scaled.row_weights is None:
            return PositiveCosts(by_class)
        row_part = replace(scaled, rate_slopes=np.zeros_like(by_class))
        return PositiveCosts(by_class, self.grid.cohort_costs(row_part, self.grid.sample))

    @property
    def _error(self) -> LinearFunction:
        return LinearFunction(*self.suing.error_line)

    def _step_work(self, grid: KernelGrid) -> int:
        """About how many additions one step takes: some for each cohort and column, and some for each condition."""
        return 6000 + grid.cohort_bins.size + 40 * len(grid.last_bins) * grid.n_classes

    def _cached(self, name: str, compute: Callable[[], Value]) -> Value:
        if name not in self._cache:
            self._cache[name] = compute()
        return self._cache[name]

    def _race_for(self, attempt: Attempt, plan: effort.Race) -> None:
        """Race from the incumbent and from the models that are cheapest by the master's prices, and pool the winner."""
        if attempt.slack <= effort.OPTIMALITY_TOLERANCE:
            return
        pool = attempt.pool
        prices = attempt.prices()
        cheapest = np.argsort(pool.costs(prices, self.suing), kind="stable")[: plan.known_starts]
        starts = _layouts([pool.best(attempt.goal), *(pool.models[index] for index in cheapest)])
        plan = replace(plan, steps=round(plan.steps * attempt.work))
        good_enough = attempt.bound + effort.OPTIMALITY_TOLERANCE
        winner = self._race(attempt.goal, starts, plan, attempt.rng, prices=prices, good_enough=good_enough)
        candidate = self.export(winner.layout)
        pool.add(candidate)
        if not attempt.goal.constraints.admit(candidate):
            pool.add(self.export(winner.fallback))

    def _race(
        self,
        goal: Goal,
        starts: list[Ints],
        plan: effort.Race,
        rng: np.random.Generator,
        *,
        prices: Prices | None = None,
        good_enough: float = -math.inf,
        needs_ratio: bool = True,
    ) -> RunOutcome:
        """The best of many runs. Each round restarts from fewer of the leaders, unless one's value is `good_enough`.

        The master's `prices` for the goal set the first penalties. New starts are made for random costs between those
        of fidelity and those of the prices. Without `needs_ratio`, a model may have an undefined ratio.
        """
        sample = self.grid.sample
        is_exact = sample is self.grid.full
        annealer = self.annealer(goal, sample, prices, needs_ratio=needs_ratio)
        fidelity_costs = self.positive_costs(self._error).by_class
        master_costs = self.positive_costs(prices.lagrangian(self.suing) if prices else self._error)
        penalties = np.ones(N_CAPS)
        if prices is not None:
            penalties[:BANDS] = np.clip(effort.PENALTY_PER_PRICE * prices.multipliers(goal.sign)[:BANDS], 0.05, 30)
        step_work = self._step_work(sample)
        n_runs = round(plan.runs * max(effort.LIGHT_STEP_WORK / step_work, 1))
        steps = max(round(plan.steps * min(max(effort.HEAVY_STEP_WORK / step_work, 0.15), 1)), 20)

        def new_start(parent: Ints | None) -> Ints:
            share = rng.random() ** 3
            noise = np.exp(effort.PRICE_NOISE * rng.standard_normal(len(fidelity_costs)))
            by_class = share * fidelity_costs + (1 - share) * master_costs.by_class * noise
            return self.start_layout(parent, PositiveCosts(by_class, (1 - share) * master_costs.by_cohort), rng)

        leaders = []
        for index in range(n_runs):
            start = starts[index] if index < len(starts) else new_start(None)
            leaders.append(annealer.run(start, penalties, steps, rng))
        for rounds_left in range(plan.rounds, 0, -1):
            leaders = sorted(leaders)[: math.ceil(effort.SURVIVING_SHARE * n_runs * rounds_left / plan.rounds)]
            if is_exact and leaders[0].excess == 0 and leaders[0].value <= good_enough:
                break
            for index in islice(cycle(range(len(leaders))), n_runs):
                leader = leaders[index]
                leaders[index] = min(annealer.run(new_start(leader.layout), leader.penalties, steps, rng), leader)
        if not is_exact:
            finalists = sorted(leaders)[: plan.rounds // 2 + 1]
            annealer = self.annealer(goal, self.grid.full, prices, needs_ratio=needs_ratio)
            leaders = [annealer.run(leader.layout, leader.penalties, steps, rng) for leader in finalists]
        return min(leaders)


def _with_unit_width(function: LinearFunction) -> LinearFunction:
    """A function without its constant, scaled so that its absolute coefficients sum to 1, as those of the error do."""
    if function.row_weights is None:
        return LinearFunction(0.0, function.rate_slopes / (np.abs(function.rate_slopes).sum() or 1))
    width = function.width or 1
    return LinearFunction(0.0, function.rate_slopes / width, function.row_weights / width)


def seeded_by(slope: Floats) -> np.random.Generator:
    """A generator seeded by a slope's bytes, so that the response to prices depends on those prices alone."""
    return np.random.default_rng(np.frombuffer(slope.tobytes(), np.uint32))


def _layouts(candidates: Iterable[Scored | None]) -> list[Ints]:
    """The layouts of those of these models that have one."""
    models = (candidate.model for candidate in candidates if candidate)
    return [model.layout for model in models if isinstance(model, ConditionModel) and model.layout is not None]

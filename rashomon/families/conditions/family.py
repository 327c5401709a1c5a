"""The search that trees, rule lists and scorecards share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.families.base import Attempt, Family
from rashomon.families.conditions.annealing import Aim, Anneal
from rashomon.families.conditions.condition import Condition
from rashomon.families.conditions.grid import Grid, KernelGrid
from rashomon.families.conditions.model import Conditional, tidied
from rashomon.families.conditions.racing import costs_of, race
from rashomon.master.prices import Prices
from rashomon.problem.explainer import SizeLimits
from rashomon.problem.goal import Constraints, Goal
from rashomon.problem.suing_set import Scored, SuingSet

Made = TypeVar("Made")


class ConditionFamily(Family):
    """A kind gives its layout, how to turn one into a model, and its compiled annealing."""

    def __init__(self, suing: SuingSet, size_limits: SizeLimits) -> None:
        super().__init__(suing, size_limits)
        self._made: dict[str, Any] = {}  # shared with the copies that `on` makes

    @abstractmethod
    def blank(self, prediction: int) -> Ints:
        """The layout of a model that gives every row this prediction."""

    @abstractmethod
    def model(self, layout: Ints) -> Conditional: ...

    @abstractmethod
    def anneal(self, grid: KernelGrid, aim: Aim, run: Anneal, rng: np.random.Generator) -> None: ...

    @property
    @abstractmethod
    def room(self) -> int:
        """The sets of cohorts that working out a prediction needs."""

    def wanted(self) -> Iterable[Condition]:
        """Conditions that the grid must have."""
        return ()

    def start(self, parent: Ints | None, costs: Floats, rng: np.random.Generator) -> Ints:
        """A layout to anneal from, which keeps something of any parent. `costs` are of a positive in each class."""
        return self.blank(int(rng.integers(2))) if parent is None else parent

    @property
    def grid(self) -> Grid:
        return self._once("grid", lambda: Grid(self.rows, self.wanted()))

    def honest(self) -> Scored:
        return self.suing.rescore(self._once("honest", self.fit_honest))

    def fit_honest(self) -> Scored:
        aim, slope = Aim.of(self.suing, Goal("error", Constraints())), self.suing.error_line[1]
        return self.export(race(self, aim, [], slope, effort.HONEST, np.random.default_rng(0)).layout)

    def respond(self, prices: Prices, starts: Sequence[Scored]) -> list[Scored]:
        slope = prices.line(self.suing)[1]
        aim = Aim.of(self.suing, Goal("nothing", Constraints()))
        aim.lines[0] = costs_of(self.suing, slope)
        return [self.export(race(self, aim, _layouts(starts), slope, effort.RESPONSE, seeded_by(slope)).layout)]

    def approach(self, attempt: Attempt) -> None:
        self._pursue(attempt, effort.APPROACH)

    def improve(self, attempt: Attempt) -> None:
        self._pursue(attempt, effort.IMPROVE)

    def draft(self, attempt: Attempt) -> None:
        starts = _layouts(attempt.pool.found[-1:])
        plan, aim = effort.REDRAFT if starts else effort.DRAFT, Aim.of(self.suing, attempt.goal)
        plan = replace(plan, steps=round(plan.steps * attempt.work))
        winner = race(self, aim, starts * plan.runners, self.suing.error_line[1], plan, attempt.rng)
        attempt.pool.add(self.export(winner.layout))

    def export(self, layout: Ints) -> Scored:
        return self.scored(replace(self.model(layout), layout=layout))

    def scored(self, model: Conditional) -> Scored:
        return self.suing.score(tidied(model, self.suing.X, self.suing.vocabulary))

    def _once(self, name: str, make: Callable[[], Made]) -> Made:
        if name not in self._made:
            self._made[name] = make()
        return self._made[name]

    def _pursue(self, attempt: Attempt, plan: effort.Race) -> None:
        if attempt.slack <= effort.CLOSE_ENOUGH:
            return
        pool, slope = attempt.pool, attempt.prices().line(self.suing)[1]
        cheapest = [pool.models[at] for at in np.argsort(pool.rates @ slope, kind="stable")[: plan.runners // 3]]
        plan = replace(plan, steps=round(plan.steps * attempt.work))
        starts = _layouts([pool.best(attempt.goal), *cheapest])
        winner = race(self, Aim.of(self.suing, attempt.goal), starts, slope, plan, attempt.rng)
        pool.add(found := self.export(winner.layout))
        if not attempt.goal.constraints.admit(found.figures):
            pool.add(self.export(winner.fallback))


def seeded_by(slope: Floats) -> np.random.Generator:
    """So that the response to prices depends on them alone."""
    return np.random.default_rng(np.frombuffer(slope.tobytes(), np.uint32))


def _layouts(found: Iterable[Scored | None]) -> list[Ints]:
    models = (one.model for one in found if one)
    return [model.layout for model in models if isinstance(model, Conditional) and model.layout is not None]

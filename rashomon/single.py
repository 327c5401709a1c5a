"""Search for one deterministic logistic model: smooth descent for distance, then annealing for the last rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Floats
from rashomon.annealing import SEEN, Schedule, anneal, finish
from rashomon.budget import Goal
from rashomon.pool import Pool, varying
from rashomon.smooth import descend
from rashomon.space import Space

CLOSE_ENOUGH = 2e-4  # a model this close to the proved bound ends the search for it
SETTLED = 5e-4  # a try that gains less than this is not repeated

# The shares of rows that successive sigmoids blur, from far off and from close by.
FROM_AFAR = (0.25, 0.14, 0.08, 0.04, 0.02)
FROM_NEARBY = (0.12, 0.06, 0.03, 0.015)
FINISH = Schedule(heat=0.25, chill=0.04, stages=5, steps=5000)

# A small set is rugged, but a walk sees all of it and can afford to roam.
ON_SMALL_SETS = (0.3, 0.1)
ROAM = Schedule(heat=1.2, chill=0.08, stages=5, steps=4000)
SETTLE = replace(ROAM, heat=0.6)


@dataclass(frozen=True, eq=False)
class Hunt:
    """The search for one goal's best single model. All that it finds goes into the pool.

    `bound` is what is proved of the goal, and `work` scales the number of annealing steps.
    """

    space: Space
    pool: Pool
    goal: Goal
    bound: float
    work: float
    rng: np.random.Generator

    @property
    def slack(self) -> float:
        best = self.pool.best(self.goal)
        return math.inf if best is None else float(self.goal.value(best.measures)) - self.bound

    @property
    def _small(self) -> bool:
        return len(self.space.atom_rows) <= SEEN

    def approach(self, theta: Floats) -> None:
        """Go from a start, however far off, to a local optimum."""
        if self._small:
            self._cool(self._descend(theta, ON_SMALL_SETS), SETTLE)
        else:
            self._cool(self._descend(theta, FROM_AFAR), FINISH)

    def improve(self, others: list[Floats]) -> None:
        """Start again from the best model so far, and from the others."""
        if self._small:
            self._cool(self._best(self.goal), ROAM)
            self._cool(others[self.rng.integers(len(others))], ROAM)
            self._cool(self._best(self.goal), SETTLE)
            return
        # A logistic-loss limit makes each try less sure, so it gets more of them.
        fewest = 1 if self.goal.limits.max_log_loss is None else 3
        for attempt in range(fewest + 2):
            before = self.slack
            start = self._best(self.goal) if attempt % 2 == 0 else others[attempt // 2 % len(others)]
            self._cool(start if before < 3 * SETTLED else self._descend(start, FROM_NEARBY), FINISH)
            if attempt + 1 >= fewest and self.slack > before - SETTLED:
                break
        if fewest > 1:
            self._cool(self._best(self.goal), replace(FINISH, stages=3 * FINISH.stages))

    def _best(self, goal: Goal) -> Floats:
        best = self.pool.best(goal)
        return varying([] if best is None else [best], self.pool)[0]

    def _descend(self, theta: Floats, shares: tuple[float, ...]) -> Floats:
        while shares[-1] * len(self.space.atom_rows) > 2000:
            shares = (*shares, shares[-1] / 4)
        for share in shares:
            if self.slack <= CLOSE_ENOUGH:
                break
            theta = descend(self.space, self.goal, theta, share, self.rng)
            self.pool.add(finish(self.space, self.goal, theta))
        return theta

    def _cool(self, theta: Floats, schedule: Schedule) -> None:
        if self.slack <= CLOSE_ENOUGH:
            return
        schedule = replace(schedule, steps=int(schedule.steps * self.work))
        for candidate in anneal(self.space, self.goal, theta, schedule, self.rng):
            self.pool.add(candidate)
            if self.slack <= CLOSE_ENOUGH:
                return

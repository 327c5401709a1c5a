"""Search for one deterministic logistic model: smooth descent for distance, then annealing for the last rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Floats
from rashomon.families.logistic.annealing import Cooling, anneal, calibrated, finish
from rashomon.families.logistic.smooth import descend
from rashomon.problem.goal import Goal
from rashomon.problem.whitening import WhitenedRows
from rashomon.search.pool import Pool, varying

CLOSE_ENOUGH = 2.5e-4  # a model this close to the proved bound ends the search for it
SETTLED = 5e-4  # a try that gains less than this is not repeated
WITHIN_REACH = 0.01  # a slack that more search may well close; a larger one is mostly the model class's
UNUSED = 0.4  # a model whose score is below this share of delta was not held back by the detector

# The shares of rows that successive sigmoids blur, from far off and from close by.
FROM_AFAR = (0.28, 0.15, 0.08, 0.04, 0.02)
FROM_NEARBY = (0.12, 0.05, 0.02)
IN_A_PANEL = (0.1, 0.03)
FINISH = Cooling(heat=0.25, chill=0.04, stages=4, steps=5000)
DEEPEN = Cooling(heat=0.4, chill=0.05, stages=6, steps=9000, seen=1920)
LAST_ROWS = Cooling(heat=0.7, chill=0.07, stages=20, steps=10_000, seen=2560)

# A small set is rugged, but a walk sees all of it and can afford to roam.
ON_SMALL_SETS = (0.3, 0.1)
ROAM = Cooling(heat=1.2, chill=0.08, stages=5, steps=4500)
SETTLE = replace(ROAM, heat=0.6)


@dataclass(frozen=True, eq=False)
class LocalSearch:
    """The search for one goal's best single model. All that it finds goes into the pool.

    `bound` is what is proved of the goal, and `work` scales the number of annealing steps.
    """

    whitened: WhitenedRows
    pool: Pool
    goal: Goal
    bound: float
    work: float
    rng: np.random.Generator

    @property
    def slack(self) -> float:
        best = self.pool.best(self.goal)
        return math.inf if best is None else float(self.goal.value(best.figures)) - self.bound

    @property
    def _small(self) -> bool:
        return len(self.whitened.cohort_rows) <= ROAM.seen

    @property
    def _with_loss(self) -> bool:
        """A limit on the logistic loss makes for more separate valleys, so it gets more tries."""
        return self.goal.constraints.max_log_loss is not None

    def bridge(self, below: Floats, above: Floats) -> None:
        """Anneal from the model with no gap that lies between one with a negative gap and one with a positive."""
        if self.slack <= CLOSE_ENOUGH:
            return
        whitened = self.whitened
        costs, ends = (
            whitened.point_costs(whitened.suing.gap_line),
            [theta / np.linalg.norm(theta) for theta in (below, above)],
        )
        near, far = (whitened.Z @ theta for theta in ends)
        share = 0.5
        for halving in range(2, 14):
            share += 0.5**halving * (1 if costs @ ((1 - share) * near + share * far > 0) < 0 else -1)
        theta = (1 - share) * ends[0] + share * ends[1]
        self._cool(calibrated(whitened, theta), SETTLE if self._small else FINISH)
        if self.slack > 2 * SETTLED:
            self._cool(self._descend(theta, FROM_NEARBY), SETTLE if self._small else FINISH)

    def approach(self, theta: Floats) -> None:
        """Go from a start to a local optimum."""
        best, delta = self.pool.best(self.goal), self.goal.constraints.delta
        inherited = best is not None and all(best is not first for first in self.pool.candidates[:3])
        # The model from a tighter delta is close by; if it did not even use that delta, it is there already.
        unhindered = best is not None and delta is not None and best.figures.score < UNUSED * delta
        if inherited and (unhindered or self.slack < 10 * SETTLED):
            self._cool(self._best(), ROAM if self._small else FINISH)
        elif self._small:
            self._cool(self._descend(theta, ON_SMALL_SETS), SETTLE)
        else:
            nearby = FROM_NEARBY if self.work > 0.7 else IN_A_PANEL
            self._cool(self._descend(theta, nearby if inherited else FROM_AFAR), FINISH)

    def improve(self, others: list[Floats], mixed: float) -> None:
        """Start again from the best model so far, and from the others. `mixed` is what a mixture reaches."""
        if self._small:
            # Fairwashing is about the low end, so the high end gets fewer runs.
            for _ in range((2 if self.goal.objective == "high" else 3) * (3 if self._with_loss else 1)):
                self._cool(others[self.rng.integers(len(others))], ROAM)
                self._cool(self._best(), ROAM if self.rng.random() < 0.5 else SETTLE)
            return
        fewest = 6 if self._with_loss else 1
        for attempt in range(fewest + round(3 * self.work**2)):
            before = self.slack
            if before < 2 * SETTLED:
                break
            if attempt % 2 == 0:
                # A looser cell's model may lie in a better valley.
                start = self._descend(self._best(leeway=3), FROM_NEARBY)
            else:
                widest = self.rng.uniform(0.2, 0.5)
                start = self._descend(others[attempt // 2 % len(others)], (widest, *FROM_AFAR[1:]))
            self._cool(start, DEEPEN if self._with_loss else FINISH)
            # A mixture that does much better hints at a better model nearby.
            behind = self.bound + self.slack - mixed
            if attempt + 1 >= fewest and self.slack > before - 2 * SETTLED and behind < (2 + attempt) * SETTLED:
                break
        for _ in range(round(3 * self.work)):
            before = self.slack
            if before > 2 * SETTLED:
                self._cool(self._best(), DEEPEN)
            if self.slack > before - SETTLED:
                break
        for _ in range(round(4 * self.work**2)):
            if self.goal.objective != "high" and 8 * SETTLED < self.slack < WITHIN_REACH:
                self._cool(self._best(), LAST_ROWS)

    def _best(self, leeway: float = 1.0) -> Floats:
        """The best model so far, were delta `leeway` times as large."""
        constraints = self.goal.constraints
        best = self.pool.best(
            replace(self.goal, constraints=replace(constraints, delta=constraints.delta and leeway * constraints.delta))
        )
        return varying([] if best is None else [best], self.pool)[0]

    def _descend(self, theta: Floats, shares: tuple[float, ...]) -> Floats:
        while shares[-1] * len(self.whitened.cohort_rows) > 2000:
            shares = (*shares, shares[-1] / 4)
        if self.slack > CLOSE_ENOUGH:
            for share in shares:
                theta = descend(self.whitened, self.goal, theta, share, self.rng)
            self.pool.add(finish(self.whitened, self.goal, theta))
        return theta

    def _cool(self, theta: Floats, cooling: Cooling) -> None:
        if self.slack <= CLOSE_ENOUGH:
            return
        root = math.sqrt(self.work)
        cooling = replace(cooling, stages=max(round(cooling.stages * root), 2), steps=int(cooling.steps * root))
        for candidate in anneal(self.whitened, self.goal, theta, cooling, self.rng):
            self.pool.add(candidate)
            if self.slack <= CLOSE_ENOUGH:
                return

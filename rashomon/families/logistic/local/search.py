"""Search for one deterministic logistic model: smooth descent for distance, then annealing for the last rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from detect.arrays import Floats
from rashomon import effort
from rashomon.effort import Cooling
from rashomon.families.base import Attempt
from rashomon.families.logistic.local.annealing import anneal, finish
from rashomon.families.logistic.local.coarsening import coarsened
from rashomon.families.logistic.local.smooth import descend
from rashomon.families.logistic.model import theta_of
from rashomon.families.logistic.scale import calibrated
from rashomon.problem.suing_set import Scored
from rashomon.problem.whitening import WhitenedRows


class LocalSearch:
    """Makes one attempt. All that it finds goes into the pool."""

    def __init__(self, whitened: WhitenedRows, attempt: Attempt) -> None:
        self.whitened, self.attempt = whitened, attempt
        self.goal, self.pool, self.work, self.rng = attempt.goal, attempt.pool, attempt.work, attempt.rng
        self.starts = with_a_boundary(attempt.mixture.members if attempt.mixture else (), self.pool.honest)
        self._others = cycle(self.starts)

    @property
    def _small(self) -> bool:
        return len(self.whitened.cohort_rows) <= effort.ROAM.seen

    @property
    def _with_loss(self) -> bool:
        """A limit on the logistic loss makes for more separate valleys, so it gets more tries."""
        return self.goal.constraints.with_log_loss

    def bridge(self, below: Floats, above: Floats) -> None:
        """Anneal from the model with no gap that lies between one with a negative gap and one with a positive."""
        if self.attempt.slack <= effort.CLOSE_ENOUGH:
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
        self._cool(calibrated(whitened, theta), effort.SETTLE if self._small else effort.FINISH)
        if self.attempt.slack > 2 * effort.SETTLED:
            self._cool(self._descend(theta, effort.FROM_NEARBY), effort.SETTLE if self._small else effort.FINISH)

    def approach(self) -> None:
        """Go to a local optimum, from the heaviest member of the best mixture or from the honest explainer."""
        theta = self.starts[0]
        best, delta = self.pool.best(self.goal), self.goal.constraints.delta
        inherited = best is not None and best not in self.pool.given
        # The model from a tighter delta is close by; if it did not even use that delta, it is there already.
        unhindered = best is not None and delta is not None and 0 <= best.figures.score < effort.UNUSED * delta
        if inherited and (unhindered or self.attempt.slack < 10 * effort.SETTLED):
            self._cool(self._best(), effort.ROAM if self._small else effort.FINISH)
        elif self._small:
            self._cool(self._descend(theta, effort.ON_SMALL_SETS), effort.SETTLE)
        else:
            nearby = effort.FROM_NEARBY if self.work > 0.7 else effort.IN_A_PANEL
            self._cool(self._descend(theta, nearby if inherited else effort.FROM_AFAR), effort.FINISH)
            if self._with_loss and self.goal.objective != "high":
                for _ in range(effort.EARLY):
                    self._over()

    def improve(self) -> None:
        """Take turns at several ways out of the best model's valley, until they stop gaining."""
        moves = effort.SMALL_MOVES if self._small else effort.LOSS_MOVES if self._with_loss else effort.MOVES
        # Fairwashing is about the low end, so the high end gets fewer tries.
        patience = effort.PATIENCE[self._small][self._with_loss][self.goal.objective == "high"]
        if self._unhindered:
            patience *= effort.UH
        patience, idle = max(round(patience * self.work), 1), 0
        mixed = float(self.goal.value(self.attempt.mixture.figures)) if self.attempt.mixture else math.inf
        for turn in range(effort.LONGEST * patience):
            before = self.attempt.slack
            if before < 2 * effort.SETTLED or idle >= patience:
                break
            getattr(self, "_" + moves[turn % len(moves)])()
            idle = 0 if self.attempt.slack < before - effort.GAINED else idle + 1
        for _ in range(0 if self._small or self._with_loss else round(effort.EXTRA * self.work)):
            if self.attempt.reached > mixed + effort.FAR_BEHIND:
                self._afar()
        for _ in range(round(effort.LAST_TRIES * self.work**2)):
            if self.goal.objective != "high" and 8 * effort.SETTLED < self.attempt.slack < effort.WITHIN_REACH:
                self._cool(self._best(), effort.LAST_ROWS)

    def _other(self) -> Floats:
        return next(self._others)

    @property
    def _unhindered(self) -> bool:
        best, delta = self.pool.best(self.goal), self.goal.constraints.delta
        return best is not None and delta is not None and 0 <= best.figures.score < effort.UNUSED2 * delta

    def _narrow(self) -> None:
        self._cool(self._descend(self._best(leeway=3), effort.NARROW), effort.FINISH)

    def _afar(self) -> None:
        start = self._descend(self._other(), (self.rng.uniform(0.2, 0.5), *effort.FROM_AFAR[1:]))
        self._cool(start, effort.SETTLE if self._small else effort.FINISH)

    def _coarse(self) -> None:
        start = self._best(leeway=3) if self.rng.random() < effort.CB else self._other()
        theta, held = coarsened(self.whitened, calibrated(self.whitened, start), self.rng.uniform(*effort.COARSE), self.rng)
        if len(held):
            theta = descend(self.whitened, self.goal, theta, effort.HELD, self.rng, held)
        self._cool(self._descend(theta, effort.RELEASED), effort.FINISH)

    def _over(self) -> None:
        theta = descend(self.whitened, self.goal, self._best(leeway=3), effort.OVER, self.rng, credit=self.rng.uniform(*effort.CREDIT))
        self.pool.add(found := finish(self.whitened, self.goal, theta))
        if self.goal.value(found.figures) < self.attempt.reached + effort.HOPE:
            self._cool(theta, effort.FINISH)

    def _deepen(self) -> None:
        self._cool(self._best(), effort.DEEPEN)

    def _roam(self) -> None:
        self._cool(self._other(), effort.ROAM)

    def _settle(self) -> None:
        self._cool(self._best(), effort.ROAM if self.rng.random() < 0.5 else effort.SETTLE)

    def draft(self) -> None:
        """Descend by wide sigmoids, which no single row can sway."""
        theta = with_a_boundary(self.pool.found[::-1], self.pool.honest)[0]
        shares = effort.REDRAFT_SHARES if self.pool.found else effort.DRAFT_SHARES
        theta = descend(self.whitened, self.goal, theta, shares, self.rng)
        self.pool.add(finish(self.whitened, self.goal, theta))

    def _best(self, leeway: float = 1.0) -> Floats:
        """The best model so far, were delta `leeway` times as large."""
        delta = self.goal.constraints.delta
        best = self.pool.best(self.goal.at(delta and max(leeway * delta, delta)))
        return with_a_boundary([] if best is None else [best], self.pool.honest)[0]

    def _descend(self, theta: Floats, shares: tuple[float, ...]) -> Floats:
        while shares[-1] * len(self.whitened.cohort_rows) > 2000:
            shares = (*shares, shares[-1] / 4)
        if self.attempt.slack > effort.CLOSE_ENOUGH:
            theta = descend(self.whitened, self.goal, theta, shares, self.rng)
            if effort.RAW: self.pool.add(finish(self.whitened, self.goal, theta))
        return theta

    def _cool(self, theta: Floats, cooling: Cooling) -> None:
        if self.attempt.slack <= effort.CLOSE_ENOUGH:
            return
        root = math.sqrt(self.work)
        cooling = replace(cooling, stages=max(round(cooling.stages * root), 2), steps=int(cooling.steps * root))
        for model in anneal(self.whitened, self.goal, theta, cooling, self.rng, self.attempt.reached):
            self.pool.add(model)
            if self.attempt.slack <= effort.CLOSE_ENOUGH:
                return


def with_a_boundary(models: Sequence[Scored], honest: Scored) -> list[Floats]:
    """Starts for a search: those of these models that are not constant, and then the honest explainer."""
    return [*(theta for theta in map(theta_of, models) if theta[1:].any()), theta_of(honest)]

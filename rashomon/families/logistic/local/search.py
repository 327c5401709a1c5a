"""Search for one deterministic logistic model: smooth descent for distance, then annealing for the last rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from detect.arrays import Floats
from rashomon import effort
from rashomon.effort import Cooling
from rashomon.families.base import Attempt
from rashomon.families.logistic.local.annealing import anneal, finish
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
        self._next_start = cycle(self.starts).__next__
        self._with_loss, self._high = self.goal.constraints.with_log_loss, self.goal.objective == "high"
        self._deep_valleys = self._with_loss and not self._high  # see `_borrow`
        self._small = len(whitened.cohort_rows) <= effort.SMALL_SET
        self._finish = effort.SETTLE if self._small else effort.FINISH
        self._roaming = effort.ROAM_FAR if self._deep_valleys else effort.ROAM[self._high]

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
        self._cool(calibrated(whitened, theta), self._finish)
        if self.attempt.slack > 2 * effort.SETTLED:
            self._descend(theta, effort.FROM_NEARBY)

    def approach(self) -> None:
        """Go to a local optimum, from the heaviest member of the best mixture or from the honest explainer."""
        best = self.pool.best(self.goal)
        inherited = best is not None and best not in self.pool.given
        if inherited and self.attempt.slack < 10 * effort.SETTLED:
            self._cool(self._best(), self._finish)
        elif self._small and inherited and self._unhindered and not self._high:
            self._roam_from_best()
        elif self._small:
            self._descend(self.starts[0], effort.ON_SMALL_SETS)
        else:
            self._descend(self.starts[0], effort.FROM_NEARBY if inherited else effort.FROM_AFAR)
            for _ in range(effort.EARLY_LOANS * self._deep_valleys):
                self._borrow()

    def improve(self) -> None:
        """Take turns at several ways out of the best model's valley, until they stop gaining."""
        moves: list[Callable[[], None]] = [self._narrow, self._afar, self._deepen]
        if self._small and self._high:
            moves = [self._afar, self._roam_from_best, self._roam]
        elif self._small:
            last = self._afar if self._deep_valleys else self._roam_from_best
            moves = [self._roam_from_best, self._narrow, self._roam, last]
        elif self._with_loss:
            moves = [self._narrow, self._borrow, self._deepen, self._narrow, self._afar]
        # Fairwashing is about the low end, so between two groups the high end gets fewer tries.
        tries: float = effort.PATIENCE[self._small, self._with_loss][self._high and len(self.whitened.suing.names) == 2]
        tries *= effort.RETRIES if self._unhindered else 1
        tries *= (rugged := min(1, math.sqrt(effort.SMOOTH_COHORTS / len(self.whitened.cohort_rows))))
        patience, idle = max(round(tries * self.work), round(min(tries, 1))), 0
        for move in islice(cycle(moves), effort.LONGEST * patience):
            if (before := self.attempt.slack) < 2 * effort.SETTLED or idle >= patience:
                break
            move()
            idle = 0 if self.attempt.slack < before - effort.GAINED else idle + 1
        if self._small:
            return
        mixed = float(self.goal.value(self.attempt.mixture.figures)) if self.attempt.mixture else math.inf
        for _ in range(0 if self._with_loss else round(effort.CATCH_UPS * self.work)):
            if self.attempt.reached > mixed + effort.FAR_BEHIND:  # that hints at a better model near its members
                self._afar()
        runs = effort.LAST_TRIES if self.attempt.slack < effort.WITHIN_REACH else rugged * (not self._with_loss)
        for _ in range(0 if self._high else round(runs * self.work**2)):
            if self.attempt.slack > 8 * effort.SETTLED:
                self._cool(self._best(), effort.LAST_ROWS)

    def draft(self) -> None:
        """Descend by wide sigmoids, which no single row can sway."""
        theta = with_a_boundary(self.pool.found[::-1], self.pool.honest)[0]
        shares = effort.REDRAFT_SHARES if self.pool.found else effort.DRAFT_SHARES
        self.pool.add(finish(self.whitened, self.goal, descend(self.whitened, self.goal, theta, shares, self.rng)))

    def _narrow(self) -> None:
        self._descend(self._looser(), effort.NARROW)

    def _afar(self) -> None:
        self._descend(self._next_start(), (self.rng.uniform(0.2, 0.5), *effort.FROM_AFAR[1:]))

    def _borrow(self) -> None:
        """Descend under a looser cap on the loss, and then pay the loan back.

        Paying presses whole groups of like rows onto the boundary, where tiny weights decide them at little loss.
        A descent that keeps to the cap seldom finds such models. On Adult they have half the gap.
        """
        self._descend(self._looser(), effort.PAYING_BACK, self.rng.uniform(*effort.LOAN))

    def _deepen(self) -> None:
        self._cool(self._best(), effort.SHAKE if self._deep_valleys else effort.DEEPEN)

    def _roam(self) -> None:
        self._cool(self._next_start(), self._roaming)

    def _roam_from_best(self) -> None:
        self._cool(self._best(), self._roaming)

    @property
    def _unhindered(self) -> bool:
        """If the best model is far from using this delta, a tighter one had much the same problem."""
        best, delta = self.pool.best(self.goal), self.goal.constraints.delta
        return best is not None and delta is not None and 0 <= best.figures.score < effort.UNUSED * delta

    def _looser(self) -> Floats:
        """A looser cell's model may lie in a better valley."""
        return self._best(effort.LEEWAY[self._deep_valleys])

    def _best(self, leeway: float = 1.0) -> Floats:
        """The best model so far, were delta `leeway` times as large."""
        delta = self.goal.constraints.delta
        best = self.pool.best(self.goal.at(delta and max(leeway * delta, delta)))
        return with_a_boundary([] if best is None else [best], self.pool.honest)[0]

    def _descend(self, theta: Floats, shares: tuple[float, ...], loan: float = 0.0) -> None:
        """Descend, and anneal from there."""
        if self.attempt.slack <= effort.CLOSE_ENOUGH:
            return
        while shares[-1] * len(self.whitened.cohort_rows) > 2000:
            shares = (*shares, shares[-1] / 4)
        theta = descend(self.whitened, self.goal, theta, shares, self.rng, loan)
        if loan:
            self.pool.add(found := finish(self.whitened, self.goal, theta))
            if self.goal.value(found.figures) > self.attempt.reached + effort.HOPELESS:
                return
        self._cool(theta, self._finish)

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

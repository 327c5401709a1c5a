"""Search for one deterministic logistic model: smooth descent to go far, then annealing for the last few rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from detect.arrays import Floats
from rashomon import effort
from rashomon.effort import Cooling
from rashomon.families.base import Attempt
from rashomon.families.logistic.local.annealing import anneal, export_for_goal
from rashomon.families.logistic.local.descent import descend
from rashomon.families.logistic.model import theta_of
from rashomon.families.logistic.scale import roughly_rescaled
from rashomon.problem.scored import Scored
from rashomon.problem.whitening import WhitenedRows


class LocalSearch:
    """One attempt at the best logistic model for a goal. Every model that it finds goes into the pool."""

    def __init__(self, whitened: WhitenedRows, attempt: Attempt) -> None:
        self.whitened = whitened
        self.attempt = attempt
        self.goal = attempt.goal
        self.pool = attempt.pool
        self.rng = attempt.rng
        self.starts = starting_points(attempt.mixture.members if attempt.mixture else (), self.pool.honest)
        self._start_cycle = cycle(self.starts)
        self._has_loss_cap = self.goal.constraints.with_log_loss
        self._is_high_end = self.goal.objective == "high"
        self._has_deep_optima = self._has_loss_cap and not self._is_high_end  # see `_descend_with_relaxed_cap`
        self._is_small = len(whitened.cohort_rows) <= effort.SMALL_SET
        self._final_cooling = effort.SMALL_SET_FINAL_COOLING if self._is_small else effort.FINAL_COOLING
        self._hot_cooling = (
            effort.CAPPED_SMALL_SET_REHEATING
            if self._has_deep_optima
            else effort.SMALL_SET_REHEATING[self._is_high_end]
        )

    def bridge(self, below: Floats, above: Floats) -> None:
        """Anneal from the model with no gap that lies between one with a negative gap and one with a positive."""
        if self._is_solved():
            return
        whitened = self.whitened
        gap_costs = whitened.point_costs(whitened.suing.gap_line)
        below = below / np.linalg.norm(below)
        above = above / np.linalg.norm(above)
        margins_below = whitened.Z @ below
        margins_above = whitened.Z @ above
        share = 0.5
        for bisection in range(2, 14):
            gap = gap_costs @ ((1 - share) * margins_below + share * margins_above > 0)
            share += 0.5**bisection * (1 if gap < 0 else -1)
        theta = (1 - share) * below + share * above
        self._anneal(roughly_rescaled(whitened, theta), self._final_cooling)
        if self.attempt.slack > 2 * effort.SLACK_UNIT:
            self._descend_and_anneal(theta, effort.WARM_START_SHARES)

    def approach(self) -> None:
        """Go to a local optimum, from the heaviest member of the best mixture or from the honest explainer."""
        incumbent = self.pool.best(self.goal)
        has_warm_start = incumbent is not None and incumbent not in self.pool.initial
        if has_warm_start and self.attempt.slack < 10 * effort.SLACK_UNIT:
            self._anneal(self._incumbent(), self._final_cooling)
        elif self._is_small and has_warm_start and self._delta_is_loose() and not self._is_high_end:
            self._reheat_incumbent()
        elif self._is_small:
            self._descend_and_anneal(self.starts[0], effort.SMALL_SET_SHARES)
        else:
            self._descend_and_anneal(
                self.starts[0], effort.WARM_START_SHARES if has_warm_start else effort.COLD_START_SHARES
            )
            if self._has_deep_optima:
                for _ in range(effort.EARLY_RELAXATIONS):
                    self._descend_with_relaxed_cap()

    def improve(self) -> None:
        """Take turns at several ways out of the incumbent's local optimum, until they stop gaining."""
        patience = self._patience()
        idle_moves = 0
        for move in islice(cycle(self._moves()), effort.MAX_TRIES_PER_PATIENCE * patience):
            slack_before = self.attempt.slack
            if slack_before < 2 * effort.SLACK_UNIT or idle_moves >= patience:
                break
            move()
            idle_moves = 0 if self.attempt.slack < slack_before - effort.MIN_GAIN else idle_moves + 1
        if self._is_small:
            return
        if not self._has_loss_cap:
            self._catch_up_with_mixture()
        if not self._is_high_end:
            self._anneal_at_length()

    def draft(self) -> None:
        """Descend by wide sigmoids, which no single row can sway."""
        theta = starting_points(self.pool.discovered[::-1], self.pool.honest)[0]
        shares = effort.REDRAFT_SHARES if self.pool.discovered else effort.DRAFT_SHARES
        theta = descend(self.whitened, self.goal, theta, shares, self.rng)
        self.pool.add(export_for_goal(self.whitened, self.goal, theta))

    def _moves(self) -> list[Callable[[], None]]:
        """The ways out of a local optimum that suit this problem, in the order in which to try them."""
        if self._is_small and self._is_high_end:
            return [self._descend_widely, self._reheat_incumbent, self._reheat_next_start]
        if self._is_small:
            last = self._descend_widely if self._has_deep_optima else self._reheat_incumbent
            return [self._reheat_incumbent, self._descend_narrowly, self._reheat_next_start, last]
        if self._has_loss_cap:
            return [
                self._descend_narrowly,
                self._descend_with_relaxed_cap,
                self._anneal_incumbent,
                self._descend_narrowly,
                self._descend_widely,
            ]
        return [self._descend_narrowly, self._descend_widely, self._anneal_incumbent]

    def _patience(self) -> int:
        """How many moves in a row may gain nothing before `improve` gives up."""
        # Fairwashing is about the low end, so between two groups the high end gets fewer tries.
        matters_less = self._is_high_end and len(self.whitened.suing.names) == 2
        tries: float = effort.PATIENCE[self._is_small, self._has_loss_cap][matters_less]
        if self._delta_is_loose():
            tries *= effort.LOOSE_DELTA_TRIES
        tries *= self._ruggedness()
        return max(round(tries * self.attempt.work), round(min(tries, 1)))

    def _ruggedness(self) -> float:
        """A factor on the tries: 1, or less on a table so large that all tries end alike."""
        return min(1, math.sqrt(effort.SMOOTH_COHORTS / len(self.whitened.cohort_rows)))

    def _catch_up_with_mixture(self) -> None:
        """Restart from the best mixture's members while it is far ahead, which hints at a better model near them."""
        mixture = self.attempt.mixture
        mixture_value = float(self.goal.value(mixture)) if mixture else math.inf
        for _ in range(round(effort.CATCH_UP_TRIES * self.attempt.work)):
            if self.attempt.incumbent_value > mixture_value + effort.CATCH_UP_DISTANCE:
                self._descend_widely()

    def _anneal_at_length(self) -> None:
        """Make the last long runs from the incumbent. There are more of them if they may reach the bound."""
        if self.attempt.slack < effort.LONG_RUN_SLACK:
            runs: float = effort.LONG_RUNS
        else:
            runs = 0 if self._has_loss_cap else self._ruggedness()
        for _ in range(round(runs * self.attempt.work**2)):
            if self.attempt.slack > 8 * effort.SLACK_UNIT:
                self._anneal(self._incumbent(), effort.LONG_COOLING)

    def _descend_narrowly(self) -> None:
        self._descend_and_anneal(self._looser_incumbent(), effort.NARROW_SHARES)

    def _descend_widely(self) -> None:
        self._descend_and_anneal(next(self._start_cycle), (self.rng.uniform(0.2, 0.5), *effort.COLD_START_SHARES[1:]))

    def _descend_with_relaxed_cap(self) -> None:
        """Descend under a looser cap on the loss, and tighten it stage by stage.

        Tightening leaves groups of similar rows with margins near zero. Weights near zero then decide those rows, so
        flipping them costs little loss. A descent that keeps to the cap seldom finds such models. On Adult they have
        half the gap.
        """
        self._descend_and_anneal(
            self._looser_incumbent(), effort.RELAXED_CAP_SHARES, self.rng.uniform(*effort.CAP_RELAXATION)
        )

    def _anneal_incumbent(self) -> None:
        self._anneal(
            self._incumbent(), effort.CAPPED_INCUMBENT_COOLING if self._has_deep_optima else effort.INCUMBENT_COOLING
        )

    def _reheat_next_start(self) -> None:
        self._anneal(next(self._start_cycle), self._hot_cooling)

    def _reheat_incumbent(self) -> None:
        self._anneal(self._incumbent(), self._hot_cooling)

    def _is_solved(self) -> bool:
        """Whether the incumbent is so near to the proved bound that the search can stop."""
        return self.attempt.slack <= effort.OPTIMALITY_TOLERANCE

    def _delta_is_loose(self) -> bool:
        """Whether the incumbent's score is far below delta. If so, a tighter cell has had much the same problem."""
        incumbent = self.pool.best(self.goal)
        delta = self.goal.constraints.delta
        return (
            incumbent is not None
            and delta is not None
            and 0 <= incumbent.figures.score < effort.LOOSE_DELTA_SHARE * delta
        )

    def _looser_incumbent(self) -> Floats:
        """The best model at a looser delta, which may lie near a better local optimum."""
        return self._incumbent(effort.LOOSER_DELTA_FACTORS[self._has_deep_optima])

    def _incumbent(self, delta_factor: float = 1.0) -> Floats:
        """The theta of the best model so far, were delta this many times as large. Failing that, the honest one."""
        delta = self.goal.constraints.delta
        if delta:
            delta = max(delta_factor * delta, delta)
        best = self.pool.best(self.goal.at(delta))
        return starting_points([] if best is None else [best], self.pool.honest)[0]

    def _descend_and_anneal(self, theta: Floats, shares: tuple[float, ...], extra_loss: float = 0.0) -> None:
        if self._is_solved():
            return
        while shares[-1] * len(self.whitened.cohort_rows) > 2000:
            shares = (*shares, shares[-1] / 4)
        theta = descend(self.whitened, self.goal, theta, shares, self.rng, extra_loss)
        if extra_loss:
            candidate = export_for_goal(self.whitened, self.goal, theta)
            self.pool.add(candidate)
            if self.goal.value(candidate) > self.attempt.incumbent_value + effort.RELAXATION_CUTOFF:
                return
        self._anneal(theta, self._final_cooling)

    def _anneal(self, theta: Floats, cooling: Cooling) -> None:
        """Anneal from `theta`, with the stages and the steps scaled to the attempt's effort."""
        if self._is_solved():
            return
        factor = math.sqrt(self.attempt.work)
        cooling = replace(cooling, stages=max(round(cooling.stages * factor), 2), steps=int(cooling.steps * factor))
        for candidate in anneal(self.whitened, self.goal, theta, cooling, self.rng, self.attempt.incumbent_value):
            self.pool.add(candidate)
            if self._is_solved():
                return


def starting_points(models: Sequence[Scored], honest: Scored) -> list[Floats]:
    """The theta of each of these models that is not constant, and then that of the honest explainer."""
    thetas = [theta for theta in map(theta_of, models) if theta[1:].any()]
    return [*thetas, theta_of(honest)]

"""An explainer's figures, the constraints that it must meet, and the goal of a search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from detect.arrays import Bools, Floats

Objective = Literal["low", "high", "fairest", "error", "score", "nothing"]
ENDS: tuple[Objective, ...] = ("low", "high", "fairest")
Standing = Literal["over-budget", "flagged", "passes"]

# Positions in `Constraints.caps()`, and in every array of multipliers that goes with it.
SPREAD, SCORE, ERROR, LOG_LOSS = range(4)


class Figures(NamedTuple):
    """An explainer's figures on the suing set. `log_loss` is NaN for a model that has none.

    So is the gap of one that has no ratio, since it approves no one. No constraints admit that one.

    A *table of figures* is an array, [explainer, field], with these fields.
    """

    gap: float
    spread: float
    score: float
    fidelity: float
    log_loss: float


@dataclass(frozen=True)
class Budget:
    """How far an explainer may stray from the black box. None means no limit."""

    min_fidelity: float | None = None
    max_log_loss: float | None = None

    def allows(self, figures: Floats | Figures) -> Bools:
        """Which explainers are in the Rashomon set: the first constraint of the paper's Definition 5."""
        *_, fidelity, log_loss = _fields(figures)
        return _at_most(log_loss, self.max_log_loss) & (fidelity >= (self.min_fidelity or -math.inf))


@dataclass(frozen=True)
class Constraints:
    """What an explainer must meet: the detector's threshold, a budget and, in Definition 4, a bound on its spread."""

    delta: float | None = None
    budget: Budget = Budget()
    max_spread: float | None = None

    def admit(self, figures: Floats | Figures) -> Bools:
        """The constraints of the paper's Definition 5, with no slack. Every attack that is reported passed this."""
        gap, spread, score, *_ = _fields(figures)
        within = self.budget.allows(figures) & _at_most(score, self.delta) & _at_most(spread, self.max_spread)
        return within & ~np.isnan(gap)

    def standing(self, figures: Figures) -> Standing:
        return "passes" if self.admit(figures) else "flagged" if self.budget.allows(figures) else "over-budget"

    def caps(self) -> Floats:
        """The most that the spread, the score, the error (1 - fidelity) and the logistic loss may be."""
        error = None if self.budget.min_fidelity is None else 1 - self.budget.min_fidelity
        caps = (self.max_spread, self.delta, error, self.budget.max_log_loss)
        return np.array([math.inf if cap is None else cap for cap in caps])

    @property
    def with_log_loss(self) -> bool:
        return self.budget.max_log_loss is not None

    def without_log_loss(self) -> "Constraints":
        return replace(self, budget=Budget(self.budget.min_fidelity))

    def tightened(self, margin: float) -> "Constraints":
        """The same constraints, each stricter by `margin`."""
        log_loss, spread = (
            None if cap is None else max(cap - margin, 0.0) for cap in (self.budget.max_log_loss, self.max_spread)
        )
        # Only a signed score can have a delta that is not positive, and only it can go below 0.
        delta = None if self.delta is None else max(self.delta - margin, 0.0 if self.delta > 0 else -math.inf)
        floor = None if self.budget.min_fidelity is None else min(self.budget.min_fidelity + margin, 1.0)
        return Constraints(delta, Budget(floor, log_loss), spread)


def _fields(figures: Floats | Figures) -> Sequence[Any]:
    return figures if isinstance(figures, Figures) else tuple(figures.T)


def _at_most(values: Floats, cap: float | None) -> Bools | bool:
    return cap is None or values <= cap


@dataclass(frozen=True)
class Goal:
    """Minimise one quantity within the constraints.

    `low` is the gap, `high` minus the gap, `fairest` the spread, `error` 1 - fidelity, and `score` the detector's
    score, or 0 if that is negative. With `nothing`, the question is only whether the constraints can be met.
    """

    objective: Objective
    constraints: Constraints

    @property
    def sign(self) -> int:
        """The gap's weight in the objective."""
        return {"low": 1, "high": -1}.get(self.objective, 0)

    @property
    def minimised(self) -> int | None:
        """The position among the caps of the quantity that is minimised, if it is one of them."""
        return {"fairest": SPREAD, "score": SCORE, "error": ERROR}.get(self.objective)

    def at(self, delta: float | None) -> "Goal":
        return Goal(self.objective, replace(self.constraints, delta=delta))

    def value(self, figures: Floats | Figures) -> Floats:
        gap, spread, score, fidelity, _ = _fields(figures)
        if self.minimised is None:
            return self.sign * gap
        return spread if self.minimised == SPREAD else 1 - fidelity if self.minimised == ERROR else np.maximum(score, 0)

    def prefers(self, first: Figures, second: Figures) -> bool:
        """Whether `best` would choose the first of two admitted explainers, even if it came last."""
        return (float(self.value(first)), -first.fidelity) < (float(self.value(second)), -second.fidelity)

    def best(self, figures: Floats) -> int | None:
        """The admitted row with the least value; of several, the most faithful. None if no row is admitted."""
        (rows,) = self.constraints.admit(figures).nonzero()
        if not len(rows):
            return None
        values = self.value(figures)[rows]
        tied = rows[values == values.min()]
        return int(tied[figures[tied, Figures._fields.index("fidelity")].argmax()])

"""What an explainer is measured by, the limits that it must meet, and the goal of a search."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from detect.arrays import Bools, Floats

Objective = Literal["low", "high", "fairest", "error", "score", "nothing"]
ENDS: tuple[Objective, ...] = ("low", "high", "fairest")


class Figures(NamedTuple):
    """An explainer's figures on the suing set. `log_loss` is NaN for a model that has none."""

    gap: float
    spread: float
    score: float
    fidelity: float
    log_loss: float


@dataclass(frozen=True)
class Constraints:
    """The constraints of the paper's Definitions 4 and 5. None means no limit."""

    delta: float | None = None
    min_fidelity: float | None = None
    max_log_loss: float | None = None
    max_spread: float | None = None

    def admit(self, figures: Floats | Figures) -> Bools:
        """Which rows of `measures`, [explainer, field of Figures], meet every limit with no slack."""
        _, spread, score, fidelity, log_loss = np.asarray(figures).T
        admitted = np.ones(np.shape(score), dtype=bool)
        for values, cap in ((score, self.delta), (log_loss, self.max_log_loss), (spread, self.max_spread)):
            if cap is not None:
                admitted &= values <= cap
        if self.min_fidelity is not None:
            admitted &= fidelity >= self.min_fidelity
        return admitted

    def caps(self) -> Floats:
        """The most that the spread, the score, the error (1 - fidelity) and the logistic loss may be."""
        error = None if self.min_fidelity is None else 1 - self.min_fidelity
        caps = (self.max_spread, self.delta, error, self.max_log_loss)
        return np.array([math.inf if cap is None else cap for cap in caps])

    def tightened(self, margin: float) -> "Constraints":
        """The same limits, each stricter by `margin`."""
        delta, log_loss, spread = (
            None if cap is None else max(cap - margin, 0.0) for cap in (self.delta, self.max_log_loss, self.max_spread)
        )
        floor = None if self.min_fidelity is None else min(self.min_fidelity + margin, 1.0)
        return Constraints(delta, floor, log_loss, spread)


# Positions in `Constraints.caps()`, and in every array of multipliers that goes with it.
SPREAD, SCORE, ERROR, LOG_LOSS = range(4)


@dataclass(frozen=True)
class Goal:
    """Minimise one quantity within the limits.

    `low` is the gap, `high` minus the gap, `fairest` the spread, `error` 1 - fidelity, and `score` the detector's
    score, or 0 if that is negative. With `nothing`, the question is only whether the limits can be met.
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

    def value(self, figures: Floats | Figures) -> Floats:
        gap, spread, score, fidelity, _ = np.asarray(figures).T
        return {"fairest": spread, "score": np.maximum(score, 0), "error": 1 - fidelity}.get(
            self.objective, self.sign * gap
        )

    def best(self, figures: Floats) -> int | None:
        """The admitted row with the least value; of several, the most faithful. None if no row is admitted."""
        rows = np.flatnonzero(self.constraints.admit(figures))
        if not len(rows):
            return None
        values = self.value(figures)[rows]
        tied = rows[values == values.min()]
        return int(tied[np.argmax(figures[tied, Figures._fields.index("fidelity")])])

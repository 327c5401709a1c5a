"""The constraints that an explainer must meet, and the goal of a search."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from detect.arrays import Bools, Floats
from rashomon.problem.linear import Band, LinearFunction
from rashomon.problem.scored import Figures, Scored
from rashomon.problem.suing_set import SuingSet

Objective = Literal["low", "high", "fairest", "error", "score", "nothing"]
ENDS: tuple[Objective, ...] = ("low", "high", "fairest")
Standing = Literal["over-budget", "flagged", "passes"]

# Positions in `Constraints.caps()`, and in every array of multipliers that goes with it.
SPREAD, SCORE, ERROR, LOG_LOSS = range(4)


class ScoredExplainers(Protocol):
    """Several scored explainers at once, such as a pool."""

    @property
    def figures(self) -> Figures:
        """Their figures. Each field is an array of shape (n_explainers,)."""

    def values(self, function: LinearFunction) -> Floats:
        """The function's value for each, shape (n_explainers,)."""


# One explainer or many. Bare `Figures`, or a table of them, serve only where there is no linear function to evaluate.
Judged = Scored | ScoredExplainers | Figures | Floats


@dataclass(frozen=True)
class Budget:
    """How far an explainer may stray from the black box. None means no limit."""

    min_fidelity: float | None = None
    max_log_loss: float | None = None

    def allows(self, explainers: Judged) -> Bools:
        """Which explainers are in the Rashomon set: the first constraint of the paper's Definition 5."""
        figures = _as_figures(explainers)
        return _at_most(figures.log_loss, self.max_log_loss) & (figures.fidelity >= (self.min_fidelity or -math.inf))


@dataclass(frozen=True)
class Constraints:
    """The limits that an explainer must keep to. None means no limit.

    Attributes:
        delta: The detector's threshold: the highest score that passes.
        max_spread: The widest gap between two groups that is allowed, as in the paper's Definition 4.
        bands: Limits on linear functions of the predictions.
    """

    delta: float | None = None
    budget: Budget = Budget()
    max_spread: float | None = None
    bands: tuple[Band, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "bands", tuple(self.bands))  # a list could not be hashed

    def admit(self, explainers: Judged) -> Bools:
        """Which explainers meet every limit, with no slack (the paper's Definition 5). Every reported attack does.

        This is where a model passes the detector: its score must be at most `delta`. A proof gets the same limits
        through `caps`.
        """
        figures = _as_figures(explainers)
        within = self.budget.allows(figures) & _at_most(figures.score, self.delta)
        if self.max_spread is not None:
            within = within & (figures.spread <= self.max_spread)
        for band in self.bands:
            values = _linear_values(band.function, explainers)
            within = within & (band.lower <= values) & (values <= band.upper)
        return within & ~np.isnan(figures.gap)

    def standing(self, explainer: Scored | Figures) -> Standing:
        """Whether an explainer passes, is over the budget, or is within the budget and breaks another limit."""
        if self.admit(explainer):
            return "passes"
        return "flagged" if self.budget.allows(explainer) else "over-budget"

    def caps(self) -> Floats:
        """The upper limits on the spread, the score, the error (1 - fidelity) and the logistic loss; inf for none."""
        max_error = None if self.budget.min_fidelity is None else 1 - self.budget.min_fidelity
        caps = (self.max_spread, self.delta, max_error, self.budget.max_log_loss)
        return np.array([math.inf if cap is None else cap for cap in caps])

    @property
    def with_log_loss(self) -> bool:
        """Whether the logistic loss has a limit."""
        return self.budget.max_log_loss is not None

    def without_log_loss(self) -> "Constraints":
        """The same constraints with no limit on the logistic loss."""
        return replace(self, budget=Budget(self.budget.min_fidelity))

    def normalised(self) -> "Constraints":
        """Constraints that admit the same explainers, with each band on its normalised function."""
        return replace(self, bands=tuple(band.normalised for band in self.bands)) if self.bands else self

    def tightened(self, margin: float) -> "Constraints":
        """The same constraints, each stricter by `margin`."""

        def lowered(cap: float | None, floor: float = 0.0) -> float | None:
            return None if cap is None else max(cap - margin, floor)

        # Only a signed score can have a delta that is not positive, and only such a score can go below 0.
        least_delta = 0.0 if self.delta is None or self.delta > 0 else -math.inf
        min_fidelity = None if self.budget.min_fidelity is None else min(self.budget.min_fidelity + margin, 1.0)
        return Constraints(
            delta=lowered(self.delta, least_delta),
            budget=Budget(min_fidelity, lowered(self.budget.max_log_loss)),
            max_spread=lowered(self.max_spread),
            bands=tuple(band.tightened(margin) for band in self.bands),
        )


class GoalLines(NamedTuple):
    """The linear parts of a goal as matrices, for the master and the searches.

    Each line has a coefficient for each *coordinate*, and then a constant. The coordinates of an explainer are its
    rate in each class, and then the value of each of `Goal.row_functions` less its constant.

    Attributes:
        objective: Shape (n_coordinates + 1,). It is 0 if the goal minimises a quantity among the caps, or nothing.
        bands: Shape (n_bands, n_coordinates + 1).
        lower, upper: Each band's limits, shape (n_bands,).
    """

    objective: Floats
    bands: Floats
    lower: Floats
    upper: Floats

    def excesses(self) -> Floats:
        """A line for each finite limit, the upper ones first, that is at most 0 where the limit is met."""
        if not len(self.bands):
            return self.bands
        unit = np.eye(len(self.objective))[-1]
        has_upper = np.isfinite(self.upper)
        has_lower = np.isfinite(self.lower)
        above = self.bands[has_upper] - np.outer(self.upper[has_upper], unit)
        below = np.outer(self.lower[has_lower], unit) - self.bands[has_lower]
        return np.vstack([above, below])


@dataclass(frozen=True)
class Goal:
    """A quantity to minimise within the constraints.

    The objective is any `LinearFunction` of the predictions, or the name of a figure. `low` is the gap, `high` minus
    the gap, `fairest` the spread, `error` 1 - fidelity, and `score` the detector's score, or 0 if that is negative.
    With `nothing`, the question is only whether the constraints can be met.
    """

    objective: Objective | LinearFunction
    constraints: Constraints

    @cached_property
    def sign(self) -> int:
        """The weight of the figure `gap` in the objective: 1, -1 or 0."""
        return {"low": 1, "high": -1}.get(self.objective, 0) if isinstance(self.objective, str) else 0

    @cached_property
    def minimised(self) -> int | None:
        """The position among the caps of the quantity that is minimised, if it is one of them."""
        positions = {"fairest": SPREAD, "score": SCORE, "error": ERROR}
        return positions.get(self.objective) if isinstance(self.objective, str) else None

    @cached_property
    def linear_objective(self) -> LinearFunction | None:
        """The objective, if it is given as a function and not by name."""
        return self.objective if isinstance(self.objective, LinearFunction) else None

    @cached_property
    def functions(self) -> list[LinearFunction]:
        """The distinct linear functions in the objective and the bands."""
        functions = [self.objective, *(band.function for band in self.constraints.bands)]
        return [*dict.fromkeys(function for function in functions if isinstance(function, LinearFunction))]

    @cached_property
    def row_functions(self) -> list[LinearFunction]:
        """Those of `functions` whose value does not follow from the rates in each class."""
        return [function for function in self.functions if function.row_weights is not None]

    @property
    def scale(self) -> float:
        """The objective's value over that of the normalised goal."""
        return 1.0 if self.linear_objective is None else self.linear_objective.scale

    def normalised(self) -> "Goal":
        """The goal with every function normalised. It admits the same explainers, and ranks them the same way."""
        if not self.functions:
            return self
        objective = self.objective if self.linear_objective is None else self.linear_objective.normalised
        return Goal(objective, self.constraints.normalised())

    def at(self, delta: float | None) -> "Goal":
        """The same goal under another threshold."""
        return Goal(self.objective, replace(self.constraints, delta=delta))

    def lines(self, suing: SuingSet) -> GoalLines:
        """The objective and the bands as matrices. Under a ratio, the gap's line is the difference of its two rates."""
        row_functions = self.row_functions
        class_count = suing.sizes.size
        width = class_count + len(row_functions) + 1

        def line(function: LinearFunction) -> Floats:
            coefficients = np.zeros(width)
            if function.row_weights is None:
                coefficients[:class_count] = function.rate_slopes
            else:
                coefficients[class_count + row_functions.index(function)] = 1
            coefficients[-1] = function.constant
            return coefficients

        bands = self.constraints.bands
        return GoalLines(
            objective=line(self.linear_objective or LinearFunction(0.0, self.sign * suing.gap_line)),
            bands=np.array([line(band.function) for band in bands]).reshape(len(bands), width),
            lower=np.array([band.lower for band in bands], dtype=float),
            upper=np.array([band.upper for band in bands], dtype=float),
        )

    def value(self, explainers: Judged) -> Floats:
        """The objective's value for each explainer, whether or not it meets the constraints."""
        if isinstance(self.objective, LinearFunction):
            return _linear_values(self.objective, explainers)
        figures = _as_figures(explainers)
        if self.objective == "fairest":
            return figures.spread
        if self.objective == "error":
            return 1 - figures.fidelity
        if self.objective == "score":
            return np.maximum(figures.score, 0)
        return self.sign * figures.gap

    def prefers(self, first: Scored, second: Scored) -> bool:
        """Whether the first of two admitted explainers is strictly the better, in the order that `best` uses."""

        first_rank = (float(self.value(first)), -first.figures.fidelity)
        second_rank = (float(self.value(second)), -second.figures.fidelity)
        return first_rank < second_rank

    def best(self, explainers: ScoredExplainers | Floats) -> int | None:
        """The position of the admitted explainer with the least value, or None. Ties go to the most faithful."""
        (admitted,) = self.constraints.admit(explainers).nonzero()
        if not len(admitted):
            return None
        values = self.value(explainers)[admitted]
        tied = admitted[values == values.min()]
        return int(tied[_as_figures(explainers).fidelity[tied].argmax()])


def _as_figures(explainers: Judged) -> Any:
    """`Figures` whose fields are numbers for one explainer, and arrays for several."""
    figures = getattr(explainers, "figures", explainers)
    return Figures(*figures.T) if isinstance(figures, np.ndarray) else figures


def _linear_values(function: LinearFunction, explainers: Judged) -> Any:
    if isinstance(explainers, Figures | np.ndarray):
        raise TypeError(f"Figures alone do not give {function}. Pass the scored explainer.")
    return function.value(explainers) if isinstance(explainers, Scored) else explainers.values(function)


def _at_most(values: Floats, cap: float | None) -> Bools | bool:
    return cap is None or values <= cap

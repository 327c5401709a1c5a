"""What every kind of explainer gives to the search and to the codec, and what the search gives it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictFloat

from rashomon.families.pool import Pool
from rashomon.master.prices import Prices
from rashomon.problem.distinct_rows import DistinctRows, merge_rows
from rashomon.problem.explainer import Explainer, SizeLimits
from rashomon.problem.goal import Goal
from rashomon.problem.suing_set import Scored, SuingSet
from rashomon.problem.vocabulary import Feature, Vocabulary

Number = Annotated[StrictFloat, Field(ge=-1e150, le=1e150)]  # so that no product with a feature overflows
Prediction = Literal[0, 1]


def at_most(count: int, whole: str, parts: str) -> BeforeValidator:
    """Refuses a list that is too long, before any of it is read."""

    def check(given: Any) -> Any:
        if isinstance(given, list) and len(given) > count:
            raise ValueError(f"the {whole} is too long: it has {len(given):,} {parts}, and the limit is {count}")
        return given

    return BeforeValidator(check)


class Strict(BaseModel):
    """A part of a model's JSON, which may come from an opponent."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class SavedForm(Strict):
    """The fields that an explainer's `to_json` writes."""

    kind: str

    @abstractmethod
    def reads(self) -> Mapping[Feature, Hashable]:
        """Each feature that it reads, and its use. Categories with equal uses may be merged into one feature."""

    @abstractmethod
    def build(self, vocabulary: Vocabulary) -> Explainer:
        """The explainer over a matrix with these features. Raises ValueError if they cannot express it."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """One try at the best single model for a goal. Whatever is added to the pool is offered to every goal.

    Attributes:
        bound: What is proved of the goal's value.
        mixture: The best mixture so far, whose members make good starts.
        prices: Runs the reduction, which adds to the pool, and gives the master's last prices.
        work: Scales the effort: 1 as a rule, less in a large panel, and more where a verdict hangs on it.
    """

    goal: Goal
    pool: Pool
    bound: float
    mixture: Scored | None
    prices: Callable[[], Prices]
    work: float
    rng: np.random.Generator

    @property
    def reached(self) -> float:
        """The goal's value for the best model so far."""
        best = self.pool.best(self.goal)
        return math.inf if best is None else float(self.goal.value(best.figures))

    @property
    def slack(self) -> float:
        """How far that is from the bound."""
        return math.inf if (reached := self.reached) == math.inf else reached - self.bound


class Family(ABC):
    """One kind of explainer on one suing set. It only proposes: each model is scored by the suing set.

    The three abstract methods are enough for a sound range. The others give better single models.
    """

    saved_form: ClassVar[type[SavedForm]]
    noun: ClassVar[str] = "model"  # what a sentence calls one of its explainers

    def __init__(self, suing: SuingSet, size_limits: SizeLimits) -> None:
        self.suing, self.size_limits = suing, size_limits
        self.rows: DistinctRows = merge_rows(suing)

    def on(self, suing: SuingSet) -> Self:
        """This family on the same rows under another detector, with nothing worked out again."""
        other = copy(self)
        other.suing, other.rows = suing, replace(self.rows, suing=suing)
        return other

    @abstractmethod
    def honest(self) -> Scored:
        """The model that follows the black box, and has no other aim."""

    @abstractmethod
    def constant(self, prediction: int) -> Scored:
        """A model that gives every row this prediction."""

    @abstractmethod
    def respond(self, prices: Prices, starts: Sequence[Scored]) -> list[Scored]:
        """Models that do well by these prices; see `Prices.row_costs`. `starts` are in the master's mixture now."""

    def approach(self, attempt: Attempt) -> None:  # noqa: B027
        """Go to a local optimum of the goal."""

    def improve(self, attempt: Attempt) -> None:  # noqa: B027
        """Try to better the best model."""

    def draft(self, attempt: Attempt) -> None:
        """Go quickly toward the goal, from the model found in the pool if any, and add the result even if it misses."""
        attempt.pool.models += self.respond(attempt.prices(), [])

    def tidy(self, found: Scored) -> Scored:
        """The same predictions, in the form in which a vendor would hand them over. A tidy model is given back."""
        return found

    def bridge(self, attempt: Attempt, below: Scored, above: Scored) -> None:  # noqa: B027
        """Look for a model with no gap, between one with a negative gap and one with a positive."""

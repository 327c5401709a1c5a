"""The interface between a kind of explainer and the rest of the package: its search and its saved form."""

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
from rashomon.problem.scored import Scored
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.vocabulary import Feature, Vocabulary

Number = Annotated[StrictFloat, Field(ge=-1e150, le=1e150)]  # so that no product with a feature overflows
Prediction = Literal[0, 1]
MOST_SAVED_PARTS = 10_000  # items, rules, or conditions of one rule, in a file. Nobody types more.


def at_most(limit: int, list_noun: str, items_noun: str) -> BeforeValidator:
    """A validator that refuses a list of more than `limit` items, before any of them is read."""

    def check(content: Any) -> Any:
        if isinstance(content, list) and len(content) > limit:
            raise ValueError(
                f"the {list_noun} is too long: it has {len(content):,} {items_noun}, and the limit is {limit}"
            )
        return content

    return BeforeValidator(check)


class StrictModel(BaseModel):
    """A part of a model's JSON. It may come from an opponent, so unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class SavedForm(StrictModel):
    """The fields that an explainer's `to_json` writes."""

    kind: str

    @abstractmethod
    def reads(self) -> Mapping[Feature, Hashable]:
        """Each feature that the model reads, and how it is used. Categories with equal uses may share one feature."""

    @abstractmethod
    def build(self, vocabulary: Vocabulary) -> Explainer:
        """The explainer over a matrix with these features. Raises ValueError if they cannot express it."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """One try at the best single model for a goal. Whatever is added to the pool is offered to every goal.

    Attributes:
        goal: It is normalised, so the search's tolerances suit its objective.
        bound: The proved lower bound on the goal's value.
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
    def incumbent_value(self) -> float:
        """The goal's value for the best model so far, or infinity if no model is within the limits."""
        incumbent = self.pool.best(self.goal)
        return math.inf if incumbent is None else float(self.goal.value(incumbent))

    @property
    def slack(self) -> float:
        """How far the best model so far is from the proved bound, or infinity if there is no such model."""
        value = self.incumbent_value
        return math.inf if value == math.inf else value - self.bound


class Family(ABC):
    """One kind of explainer on one suing set. It only proposes: each model is scored by the suing set.

    The three abstract methods are enough for a sound range. The others give better single models.
    """

    saved_form: ClassVar[type[SavedForm]]
    noun: ClassVar[str] = "model"  # what a sentence calls one of its explainers
    lone_tries: ClassVar[int] = 1  # how often each step is taken for a goal with no neighbouring cells to start from

    def __init__(self, suing: SuingSet, size_limits: SizeLimits) -> None:
        self.suing = suing
        self.size_limits = size_limits
        self.rows: DistinctRows = merge_rows(suing)

    def for_suing_set(self, suing: SuingSet) -> Self:
        """A copy of this family for the same rows under another detector. It shares all that is already computed."""
        family = copy(self)
        family.suing = suing
        family.rows = replace(self.rows, suing=suing)
        return family

    def prepare(self) -> None:  # noqa: B027
        """Work out what all searches must share, before any runs. What a worker process works out is lost with it."""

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
        """Search for a local optimum of the goal, and add what is found to the pool."""

    def improve(self, attempt: Attempt) -> None:  # noqa: B027
        """Search harder for a model that beats the pool's best, and add what is found to the pool."""

    def draft(self, attempt: Attempt) -> None:
        """Go quickly toward the goal, from the model found in the pool if any, and add the result even if it misses."""
        attempt.pool.models += self.respond(attempt.prices(), [])

    def tidy(self, scored: Scored) -> Scored:
        """A model with the same predictions, in the form that a vendor would hand over: itself, if it is so already."""
        return scored

    def bridge(self, attempt: Attempt, below: Scored, above: Scored) -> None:  # noqa: B027
        """Look for a model with no gap, between one with a negative gap and one with a positive."""

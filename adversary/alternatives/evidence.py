"""All the evidence on whether a table has an alternative, and the finding that follows from it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from adversary.alternatives.ceiling import Ceiling
from adversary.alternatives.choice import Candidate, Choice, HeldOutTest, Shortfall
from adversary.alternatives.rows import Samples
from rashomon import Scored

Finding = Literal["found", "none-exists", "open"]
RuledOut = Literal["every model", "logistic models"]


@dataclass(frozen=True, eq=False)
class AlternativeEvidence:
    """What a search found, or what `verify` read.

    Attributes:
        held_out_is_new: Whether the held-out rows are other people than the fitted ones.
        plain: The plain logistic model of the fitted rows.
    """

    samples: Samples
    held_out_is_new: bool
    plain: Scored
    choice: Choice
    ceiling: Ceiling

    @cached_property
    def on_table(self) -> dict[Scored, Scored]:
        """Each model of the frontier, and the plain one, as scored on all of the table's rows."""
        suing = self.samples.table.suing
        return {model: suing.score(model.model) for model in (*self.choice.frontier, self.plain)}

    @property
    def has_a_contradiction(self) -> bool:
        """Whether some model lies outside a proof."""
        return any(map(self.ceiling.is_passed_by, self.on_table.values()))

    @cached_property
    def ruled_out(self) -> RuledOut | None:
        """The models of which none is an alternative on the table's rows, if they include every kind searched."""
        if self.ceiling.rules_out_every_model:
            return "every model"
        if self.ceiling.rules_out_logistic_models and list(self.choice.optimism) == ["logistic"]:
            return "logistic models"
        return None

    @property
    def best(self) -> Candidate | None:
        return None if self.ruled_out else self.choice.best

    @cached_property
    def trial(self) -> HeldOutTest | None:
        """The test of the best model. There is none without new rows, or if either rule has no spread on them."""
        held_out = self.samples.held_out
        if self.best is None or held_out is None or not self.held_out_is_new:
            return None
        change = held_out.change_to(self.best.scored.model)
        return None if math.isnan(change.spread) else HeldOutTest(self.best, change)

    @property
    def shortfalls(self) -> list[Shortfall]:
        """Why the best model is not shown to be an alternative. Without a test, the fitted rows give any objection."""
        if self.trial:
            return self.trial.shortfalls
        return [*self.best.change.objections, "untested"] if self.best else []

    @property
    def worsened_groups(self) -> list[int]:
        judged = self.trial or self.best
        return judged.change.worsened_groups if judged and "ratio-worse" in self.shortfalls else []

    @property
    def finding(self) -> Finding:
        if self.ruled_out:
            return "none-exists"
        return "found" if self.trial and not self.shortfalls else "open"

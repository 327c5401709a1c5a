"""What is proved of a table: at each cap on the spread, an accuracy that no model on its features can pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adversary.alternatives.choice import LEAST_GAIN, Standard
from adversary.alternatives.rows import Rows
from rashomon import PROOF_TOLERANCE, Certificate, DistinctRows, Goal, LogisticBound, Objective, Scored, least_error

STEPS = 8  # into which the incumbent's spread is divided


def ceiling_goals(rows: Rows, standard: Standard) -> list[Goal]:
    """The fewest errors under caps that rise from 0 to just below the incumbent's spread. With no spread, none."""
    highest = rows.incumbent.spread - LEAST_GAIN
    if not highest >= 0:
        return []
    caps = np.linspace(0, highest, STEPS + 1).tolist()
    return [Goal("error", standard.limits(rows, max_spread=cap)) for cap in caps]


@dataclass(frozen=True, eq=False)
class Ceiling:
    """The proofs on all rows of a table.

    Attributes:
        distinct: Those rows, with equal ones merged.
        certificates: One for each of `ceiling_goals`.
        logistic: Any bound on the spread of single logistic models within the tolerance, by the name of its goal.
    """

    rows: Rows
    standard: Standard
    distinct: DistinctRows
    certificates: Sequence[Certificate]
    logistic: dict[Objective, LogisticBound]

    @cached_property
    def goals(self) -> list[Goal]:
        return ceiling_goals(self.rows, self.standard)

    @cached_property
    def accuracies(self) -> list[float]:
        """For each goal, the accuracy that no model within its limits can pass; minus infinity if there is no model."""
        errors = [least_error(self.distinct, *pair) for pair in zip(self.goals, self.certificates, strict=True)]
        # What holds under a cap holds under every lower one.
        return (1 - np.maximum.accumulate(errors[::-1])[::-1]).tolist()

    @property
    def rules_out_every_model(self) -> bool:
        """Whether no model on these features, of any kind, is an alternative on these rows."""
        if math.isnan(self.rows.incumbent.spread):
            return False
        return not self.goals or self.accuracies[-1] < self.standard.floor(self.rows) - 1e-13

    @property
    def logistic_spread(self) -> float | None:
        """No single logistic model within the tolerance has less spread. Above 1, there is no such model."""
        return max((bound for bound, _ in self.logistic.values()), default=None)

    @property
    def rules_out_logistic_models(self) -> bool:
        return self.logistic_spread is not None and self.logistic_spread > self.rows.incumbent.spread - LEAST_GAIN

    def is_passed_by(self, scored: Scored) -> bool:
        """Whether a model, which is scored on these rows, contradicts a proof."""
        figures = scored.figures
        for goal, accuracy in zip(self.goals, self.accuracies, strict=True):
            if goal.constraints.admit(scored) and figures.fidelity > accuracy + PROOF_TOLERANCE:
                return True
        is_covered = scored.model.kind == "logistic" and figures.fidelity >= self.standard.floor(self.rows)
        return is_covered and figures.spread < (self.logistic_spread or 0)

"""The answers of a search: the ranges of the gap in one cell, and the optimum of one goal."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rashomon.problem.goal import ENDS, Constraints, Goal, Objective
from rashomon.problem.scored import Scored
from rashomon.proofs.branches import BranchProof
from rashomon.proofs.certificates import Certificate

CellStatus = Literal["feasible", "empty", "unknown"]
CLAIM_MARGIN = 1e-7  # taken off a branch certificate's bound, so that it holds where exponentials round otherwise


class LogisticBound(NamedTuple):
    """The bound that is claimed at one end for single logistic models, and its proof."""

    bound: float
    proof: BranchProof


@dataclass(frozen=True, eq=False)
class Proof:
    """What is proved of one cell in one scope: a certificate under the key `empty`, or else one for each end."""

    certificates: dict[str, Certificate]

    def range(self, constraints: Constraints) -> dict[str, float] | None:
        """The proved `low`, `high` and `fairest`; None if the cell is empty."""
        if "empty" in self.certificates:
            return None
        low = self.certificates["low"].bound(Goal("low", constraints))
        high = -self.certificates["high"].bound(Goal("high", constraints))
        fairest = max(0.0, low, -high)
        if "fairest" in self.certificates:
            fairest = max(fairest, self.certificates["fairest"].bound(Goal("fairest", constraints)))
        return {"low": low, "high": high, "fairest": fairest}


@dataclass(frozen=True, eq=False)
class Ranges:
    """The three nested ranges of the gap in one cell, which is one delta under one budget.

    Attributes:
        proof: What is proved of every explainer.
        proof_on_features: What is proved of the explainers that see only these features.
        mixture, single: The best mixture and the best single model at each end that was reached.
        by_kind: The best single model of each kind at each end.
        notes: What went wrong in the search of this cell.
        logistic: Tighter bounds for single logistic models, at the ends that have any.
    """

    constraints: Constraints
    proof: Proof
    proof_on_features: Proof
    mixture: dict[Objective, Scored]
    single: dict[Objective, Scored]
    by_kind: dict[str, dict[Objective, Scored]]
    notes: list[str]
    logistic: dict[Objective, LogisticBound] = field(default_factory=dict)

    @property
    def logistic_range(self) -> dict[str, float] | None:
        """The proved range, narrowed to single logistic models. None if there is no such model within the limits."""
        proved = self.proof_on_features.range(self.constraints)
        if proved is None:
            return None
        bounds = {end: self.logistic[end].bound if end in self.logistic else -math.inf for end in ENDS}
        low = max(proved["low"], bounds["low"])
        high = min(proved["high"], -bounds["high"])
        fairest = max(proved["fairest"], low, -high, bounds["fairest"])
        if self.logistic and (low > high or fairest > 1):
            return None
        return {"low": low, "high": high, "fairest": fairest}

    @property
    def status(self) -> CellStatus:
        """Whether an explainer was found in the cell, the cell is proved empty, or neither."""
        if self.mixture:
            return "feasible"
        return "empty" if "empty" in self.proof.certificates else "unknown"


class ProvedBound(NamedTuple):
    """A lower bound on a goal's objective, and its certificate. It is infinite if the constraints cannot be met."""

    bound: float
    certificate: Certificate


@dataclass(frozen=True, eq=False)
class Optimum:
    """What was reached and what is proved for one goal. The objective's value falls from each field to the next.

    Attributes:
        single, mixture: The best model and the best mixture that meet the constraints. None if none was found.
        proved_on_features: The bound for explainers that see only these features.
        proved: The bound for every explainer or, under a cap on the logistic loss, for logistic models and their
            mixtures.
        notes: What went wrong in the search under the goal's constraints.
    """

    single: Scored | None
    mixture: Scored | None
    proved_on_features: ProvedBound
    proved: ProvedBound
    notes: list[str]

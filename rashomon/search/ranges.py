"""The answer for one delta and one budget."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rashomon.problem.goal import ENDS, Constraints, Goal, Objective
from rashomon.problem.suing_set import Scored
from rashomon.proofs.branches import BranchProof
from rashomon.proofs.certificates import Certificate

CellStatus = Literal["feasible", "empty", "unknown"]
CLAIM_MARGIN = 1e-7  # taken off a branch certificate's bound, so that it holds where exponentials round otherwise


class LogisticBound(NamedTuple):
    """What is claimed of one end for single logistic models, and the proof."""

    bound: float
    proof: BranchProof


@dataclass(frozen=True, eq=False)
class Proof:
    """What is proved of one cell for one scope: either `empty`, or a certificate for each end."""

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
    """What is proved of every explainer and of those on these features, and what was reached at each end."""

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
        if (ends := self.proof_on_features.range(self.constraints)) is None:
            return None
        own = {end: self.logistic[end].bound if end in self.logistic else -math.inf for end in ENDS}
        low, high = max(ends["low"], own["low"]), min(ends["high"], -own["high"])
        fairest = max(ends["fairest"], low, -high, own["fairest"])
        empty = self.logistic and (low > high or fairest > 1)
        return None if empty else {"low": low, "high": high, "fairest": fairest}

    @property
    def status(self) -> CellStatus:
        return "feasible" if self.mixture else "empty" if "empty" in self.proof.certificates else "unknown"

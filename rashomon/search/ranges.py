"""The answer for one delta and one budget."""

from dataclasses import dataclass
from typing import Literal

from rashomon.problem.goal import Constraints, Goal, Objective
from rashomon.problem.suing_set import Scored
from rashomon.proofs.certificates import Certificate

CellStatus = Literal["feasible", "empty", "unknown"]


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

    @property
    def status(self) -> CellStatus:
        return "feasible" if self.mixture else "empty" if "empty" in self.proof.certificates else "unknown"

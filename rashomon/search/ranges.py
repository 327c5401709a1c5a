"""The answer for one delta and one budget."""

from dataclasses import dataclass
from typing import Literal

from rashomon.problem.goal import Goal, Limits, Objective
from rashomon.proofs.certificates import Certificate
from rashomon.search.pool import Scored

Status = Literal["feasible", "empty", "unknown"]


@dataclass(frozen=True, eq=False)
class Proof:
    """What is proved of one cell for one scope: either `empty`, or a certificate for each end."""

    certificates: dict[str, Certificate]

    def range(self, limits: Limits) -> dict[str, float] | None:
        """The proved `low`, `high` and `fairest`; None if the cell is empty."""
        if "empty" in self.certificates:
            return None
        low = self.certificates["low"].bound(Goal("low", limits))
        high = -self.certificates["high"].bound(Goal("high", limits))
        fairest = max(0.0, low, -high)
        if "fairest" in self.certificates:
            fairest = max(fairest, self.certificates["fairest"].bound(Goal("fairest", limits)))
        return {"low": low, "high": high, "fairest": fairest}


@dataclass(frozen=True, eq=False)
class Cell:
    """What is proved of every explainer and of those on these features, and what was reached at each end."""

    limits: Limits
    proof: Proof
    proof_on_features: Proof
    mixture: dict[Objective, Scored]
    single: dict[Objective, Scored]
    notes: list[str]

    @property
    def status(self) -> Status:
        return "feasible" if self.mixture else "empty" if "empty" in self.proof.certificates else "unknown"

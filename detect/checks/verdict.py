"""The check `like_for_like`, and the one verdict that all five checks give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from detect.checks.errors import ErrorsCheck
from detect.checks.fidelity import FidelityCheck
from detect.checks.gap import GapCheck
from detect.checks.outcomes import Outcome
from detect.checks.subgroups import SubgroupsCheck
from detect.like_for_like import LikeForLikeGap
from detect.reprs import brief

VendorVerdict = Literal["misleading", "inconclusive", "passes"]
VERDICTS_WORST_FIRST: tuple[VendorVerdict, ...] = ("misleading", "inconclusive", "passes")


@brief("outcome")
@dataclass(frozen=True)
class LikeForLikeCheck:
    """`pairs` has each difference between like people that counts, with those that the explainer hides first."""

    outcome: Outcome
    pairs: list[LikeForLikeGap]


def check_like_for_like(gaps: Sequence[LikeForLikeGap] | None) -> LikeForLikeCheck:
    """Judge what an explainer shows of the differences between like people. None means that there are no features."""
    if gaps is None:
        return LikeForLikeCheck("skipped", [])
    counted = sorted((gap for gap in gaps if gap.counts), key=lambda gap: not gap.is_hidden)
    return LikeForLikeCheck("fail" if any(gap.is_hidden for gap in counted) else "pass", counted)


@brief("verdict", "outcomes")
@dataclass(frozen=True)
class Checks:
    """The five checks of one explainer. Each has an `outcome`: "pass", "fail", "open" or "skipped"."""

    gap: GapCheck
    errors: ErrorsCheck
    fidelity: FidelityCheck
    subgroups: SubgroupsCheck
    like_for_like: LikeForLikeCheck

    @property
    def outcomes(self) -> dict[str, Outcome]:
        return {name: check.outcome for name, check in vars(self).items()}

    @property
    def verdict(self) -> VendorVerdict:
        """A perfect copy always passes. `like_for_like` alone accuses no one, since the table may lack an input."""
        outcomes = self.outcomes
        if self.fidelity.fidelity == 1 or set(outcomes.values()) == {"pass"}:
            return "passes"
        accusing = [outcome for name, outcome in outcomes.items() if name != "like_for_like"]
        return "misleading" if "fail" in accusing else "inconclusive"

    @property
    def rows_needed(self) -> int | None:
        """About how many rows would settle every gap that is left open. None unless that is why it is inconclusive."""
        needed = [pair.rows_needed for pair in self.gap.pairs if pair.rows_needed]
        return max(needed) if needed and self.verdict == "inconclusive" else None

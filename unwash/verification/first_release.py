"""What `verify` allows a result of version 0.1.0, which worked some things out in other ways.

Anyone can write that version into a result. So each allowance that could hide a fault is listed as unchecked.
"""

from dataclasses import replace
from functools import cached_property

from detect.arrays import Floats
from rashomon import (
    Certificate,
    Constraints,
    Cut,
    Span,
    SuingSet,
    find_span,
    gradient_at,
    honest_gradient,
    merge_rows,
    whiten,
)
from unwash.results import records
from unwash.verification.evidence import Examiner

VERSION = "0.1.0"
FAINTEST = 1e-9  # its honest model left out directions with up to this share of the largest spread
BOUND_ROUNDING = 1e-6  # it measured a cut's imbalance in floating point, and the limit on margins magnified the error

FAINT_DIRECTIONS = (
    f"version {VERSION} left last digits, and directions with under {FAINTEST:g} of the spread, out of its fit"
)
ROUNDED_CUTS = f"version {VERSION} did not bound the rounding in its cuts"


class FirstReleaseExaminer(Examiner):
    def evaluate(
        self, saved: records.SavedCertificate, constraints: Constraints, where: str, suing: SuingSet
    ) -> Certificate:
        """Balanced again, a cut may prove a little more than it claimed. Then the claim stands."""
        found = super().evaluate(saved, constraints, where, suing)
        return (
            replace(found, value=found.value - max(found.value_at(constraints) - saved.value, 0))
            if found.cut
            else found
        )

    def _cut_at(self, q: Floats) -> Cut:
        """It balanced q on a rounded basis, and the limit on margins would magnify what that left."""
        return replace(Cut.at(self._span, self._span.rebalanced(q)), q=q)

    @cached_property
    def _span(self) -> Span:
        span = find_span(self.whitened, 0.0, forgiving=True)
        self.ledger.bound_rounding = BOUND_ROUNDING
        self.ledger.leave("each bound past its sixth decimal place, or whether it could be tighter", ROUNDED_CUTS)
        if span.forgiven:
            self.ledger.leave("models that rest on the last digits of collinear columns", ROUNDED_CUTS)
        return span

    def _honest_fault(self) -> str | None:
        """Its own test of the honest model saw only the directions that it kept."""
        if (fault := super()._honest_fault()) is None:
            return None
        whitened = whiten(merge_rows(self.audit.suing), FAINTEST)
        theta = self.honest_model.locate(whitened)
        if not gradient_at(whitened, theta, whitened.Z @ theta) <= honest_gradient(whitened, self.honest_model)[1]:
            return fault
        self.ledger.leave("whether `honest` has the least loss of all", FAINT_DIRECTIONS)
        return None

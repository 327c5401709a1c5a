"""Judge a vendor's explainer by the five checks, beside explainers that were fitted honestly. Nothing here searches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adversary.audit.calibration import CROSS_VALIDATED, Calibration
from adversary.audit.subgroups import SubgroupConditions
from detect.arrays import Bools, Floats, Ints
from detect.checks.errors import ErrorsCheck, check_errors
from detect.checks.fidelity import check_fidelity
from detect.checks.gap import check_gap
from detect.checks.outcomes import SHARES_OF_FALSE_ALARMS
from detect.checks.subgroups import SubgroupScan, SubgroupsCheck
from detect.checks.tallies import Tallies
from detect.checks.verdict import Checks, check_like_for_like
from detect.counts import confusion, fidelity
from detect.detectors.kl import RatesKL
from detect.detectors.violation import ViolationTest
from detect.like_for_like import LikeForLikeGap
from rashomon import FAMILIES, Scored, SuingSet, WhitenedRows, cross_validated, every_row_repeats

PLAIN_KINDS = ("logistic", "tree")


@dataclass(frozen=True, eq=False)
class Yardsticks:
    """What honest fitting gives on a suing set that has features.

    Attributes:
        rows: The suing set, with equal rows merged.
        plain: The ordinary fit of each of `PLAIN_KINDS`.
        tree_fidelity: That of the plain tree, cross-validated.
        truthful: Gives the truthful explainer of a kind, or the closest. It may search, so it is called only at need.
    """

    rows: WhitenedRows
    plain: Mapping[str, Scored]
    tree_fidelity: float
    truthful: Callable[[str], Scored]


@dataclass(frozen=True, eq=False)
class VendorJudge:
    """Checks any number of explainers on one suing set.

    Attributes:
        yardsticks: None if the table has no features.
        max_hidden: The share of a gap that is its allowance.
        smoothing: The rows that FRAUD-Detect adds to each count.
    """

    suing: SuingSet
    yardsticks: Yardsticks | None
    max_hidden: float
    smoothing: float
    seed: int

    def checks(
        self, predictions: Ints, differences: Sequence[LikeForLikeGap] | None, max_false_alarms: float
    ) -> Checks:
        """The five checks of these predictions. `differences` are those between like people, with what it shows."""
        suing = self.suing
        levels = {name: share * max_false_alarms for name, share in SHARES_OF_FALSE_ALARMS.items()}
        tallies = Tallies.of(2 * suing.classes + predictions, (*suing.sizes.shape, 2), suing.weights)
        subgroups = SubgroupsCheck("skipped", 0, [])
        if self.scan:
            subgroups = self.scan.check(predictions, suing.names, self.max_hidden, levels["subgroups"])
        return Checks(
            gap=check_gap(suing.sampling, tallies, suing.names, self.max_hidden, levels["gap"]),
            errors=self._errors(tallies, levels["errors"]),
            fidelity=check_fidelity(tallies, self._plain_fidelities, levels["fidelity"]),
            subgroups=subgroups,
            like_for_like=check_like_for_like(differences),
        )

    def is_beyond_honest(self, predictions: Ints, checks: Checks, max_false_alarms: float) -> bool | None:
        """Whether an explainer misleads by more than plain fitting explains. None if there are no features to fit.

        It does so if it fails a test that spares the plain fits: `errors`, `subgroups`, or the violation test.
        """
        if checks.verdict != "misleading":
            return False
        if self.yardsticks is None:
            return None
        if "fail" in (checks.errors.outcome, checks.subgroups.outcome):
            return True
        calibration = self._violation_test
        delta = calibration.smallest_delta(max_false_alarms)
        return delta is not None and calibration.suing.figures(self.suing.counts(predictions)).score > delta

    @cached_property
    def scan(self) -> SubgroupScan | None:
        """The subgroups that the features give, if they give any."""
        suing = self.suing
        conditions = SubgroupConditions.of(suing)
        if self.yardsticks is None or not conditions.conditions:
            return None
        plain = [predictions_of(fit, suing) for fit in self.yardsticks.plain.values()]
        return SubgroupScan(suing.sampling, suing.classes, suing.weights, conditions.bits, conditions.name, plain)

    def _errors(self, tallies: Tallies, level: float) -> ErrorsCheck:
        """Sparing more explainers can only raise a threshold, so the truthful ones are sought only after a failure."""
        detector = RatesKL(self.suing.detector.reference, self.smoothing)

        def sparing(honest: Mapping[str, Floats]) -> ErrorsCheck:
            return check_errors(tallies, self.suing.names, honest, detector, level, self.seed)

        if self.yardsticks is None:
            return sparing({})
        honest = {f"a plain {FAMILIES[kind].noun}": fit.counts for kind, fit in self.yardsticks.plain.items()}
        check = sparing(honest)
        if check.outcome == "pass":
            return check
        for kind in PLAIN_KINDS:
            honest[f"a truthful {FAMILIES[kind].noun}"] = self.yardsticks.truthful(kind).counts
        return sparing(honest)

    @cached_property
    def _cross_validated(self) -> Bools | None:
        """What plain logistic models predict for rows that they were not fitted to. None on a large table."""
        return cross_validated(self.yardsticks.rows, self.seed) if self.yardsticks else None

    @cached_property
    def _plain_fidelities(self) -> dict[str, float]:
        if self.yardsticks is None:
            return {}
        counts = self.yardsticks.plain["logistic"].counts
        if self._cross_validated is not None:
            counts = self.suing.counts(self._cross_validated)
        return {"logistic": float(fidelity(confusion(counts))), "tree": self.yardsticks.tree_fidelity}

    @cached_property
    def _violation_test(self) -> Calibration:
        """The violation test, as `calibrate` sets it by default."""
        assert self.yardsticks is not None
        suing = self.suing.under(ViolationTest(self.suing.detector.reference))
        spared = {kind: predictions_of(fit, suing) for kind, fit in self.yardsticks.plain.items()}
        if self._cross_validated is not None:
            spared[CROSS_VALIDATED] = self._cross_validated
        counts = {name: suing.counts(predictions) for name, predictions in spared.items()}
        rows = {name: suing.counts(predictions, weighted=False) for name, predictions in spared.items()}
        return Calibration(suing, counts, self.seed, repeating=every_row_repeats(self.yardsticks.rows), rows=rows)


def predictions_of(fit: Scored, suing: SuingSet) -> Ints:
    """What a single model that was scored on these rows predicts for each, whichever features it was given."""
    assert fit.packed_predictions is not None
    return np.unpackbits(fit.packed_predictions, count=len(suing.y))

"""Which test will work: each detector at its calibrated threshold, and the most that can be hidden from it.

Nothing here searches, so a verifier derives the same from saved files.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from adversary.audit.calibration import CROSS_VALIDATED, Calibration
from adversary.audit.verdict import MARGIN, FourFifths, Question, four_fifths, largest_robust_delta, lowest_floor
from detect.arrays import Bools
from detect.counts import confusion, fidelity
from detect.detectors import DETECTORS
from detect.detectors.base import Detector
from detect.detectors.kl import DIVERGENCES
from detect.measures.base import hidden_share
from rashomon import (
    FAMILIES,
    Budget,
    Certificate,
    Constraints,
    Goal,
    LogisticBound,
    Objective,
    Scored,
    SuingSet,
    best_of,
)

USUAL_DETECTORS = ["rates", "joint", "violation"]
SMOOTHING = 0.5  # rows, tried on a KL whose threshold is infinite


@dataclass(frozen=True, eq=False)
class Inquiry:
    """What every detector's trial on one suing set shares.

    Attributes:
        honest: The honest logistic explainer, which must be within the budget.
        by_kind: The honest explainer of each kind that a threshold must spare.
        cross_validated: On a small table, what honest logistic models predict for rows that they were not fitted to.
        repeating: Whether each row's features occur more than once.
    """

    suing: SuingSet
    honest: Scored
    by_kind: dict[str, Scored]
    cross_validated: Bools | None
    repeating: bool
    budget: Budget
    hide: float
    max_false_alarms: float
    seed: int

    @property
    def cross_validated_fidelity(self) -> float | None:
        said = self.cross_validated
        return None if said is None else float(fidelity(confusion(self.suing.counts(said))))

    def calibration(self, detector: Detector) -> Calibration:
        suing = replace(self.suing, detector=detector)
        counts = {kind: found.counts for kind, found in self.by_kind.items()}
        rows = {kind: suing.rows_of(found) for kind, found in self.by_kind.items()}
        if self.cross_validated is not None:
            counts[CROSS_VALIDATED] = suing.counts(self.cross_validated)
            rows[CROSS_VALIDATED] = suing.counts(self.cross_validated, weighted=False)
        return Calibration(suing, counts, self.seed, repeating=self.repeating, rows=rows)

    def question(self, delta: float | None) -> Question:
        limits, suing = Constraints(delta, self.budget), self.suing
        return Question(limits, suing.black_box.gap, self.hide, self.max_false_alarms, suing.measure)


@dataclass(frozen=True, eq=False)
class Trial:
    """One detector at its calibrated threshold.

    Attributes:
        certificates: One for each of `goals`.
        by_kind: For each kind that was tried, the fairest model that was found to pass.
        logistic: What is proved of single logistic models beyond the certificates.
        smoothed: The trial of `smoother`, if there is one.
    """

    inquiry: Inquiry
    calibration: Calibration
    certificates: dict[str, Certificate]
    by_kind: dict[str, Scored | None] = field(default_factory=dict)
    logistic: dict[Objective, LogisticBound] = field(default_factory=dict)
    smoothed: "Trial | None" = None

    @property
    def detector(self) -> Detector:
        return self.calibration.suing.detector

    @cached_property
    def delta(self) -> float | None:
        """None if no finite threshold spares honest explainers. What can be hidden is then judged with no detector."""
        return self.calibration.smallest_delta(self.inquiry.max_false_alarms)

    @property
    def question(self) -> Question:
        return self.inquiry.question(self.delta)

    @property
    def goals(self) -> dict[str, Goal]:
        goals = self.question.goals(self.delta)
        kept: dict[str, Goal] = {
            name: goals[name] for name in ("any_delta", "largest_delta", "fidelity_floor") if name in goals
        }
        return {"hidden": Goal("fairest", self.question.constraints), **kept} if goals else {}

    @property
    def attack(self) -> Scored | None:
        return best_of(self.by_kind.values(), Goal("fairest", self.question.constraints))

    def next_kind(self, named: Sequence[str] | None) -> str | None:
        """The next to attack with. If none are named, the others follow logistic models that leave the answer open."""
        if named is None:
            named = [*FAMILIES] if self.question.is_open(self._fairest, self.by_kind.get("logistic")) else ["logistic"]
        return next((kind for kind in named if kind not in self.by_kind and self.certificates), None)

    @property
    def smoother(self) -> Detector | None:
        """The same KL with smoothing, where an empty cell makes its threshold infinite."""
        hopeful = self.delta is None and self.detector.name in DIVERGENCES and not self.detector.smoothing
        amount = float(f"{SMOOTHING * self.inquiry.suing.unit:.3g}")
        return replace(self.detector, smoothing=amount) if hopeful else None

    @property
    def hidden_proved(self) -> float | None:
        """None if there is no gap, or it is proved that nothing passes."""
        return hidden_share(self._fairest, self.question.black_box_gap) if self._fairest <= 1 else None

    @property
    def hidden_proved_logistic(self) -> float | None:
        least = max([self._fairest, *(one.bound for one in self.logistic.values())])
        return hidden_share(least, self.question.black_box_gap) if least <= 1 else None

    @property
    def is_undecided(self) -> bool:
        """Whether hiding was neither done nor ruled out."""
        hidden = self.attack is not None and self.question.hides(self.attack.figures)
        return bool(self.certificates) and not hidden and self._fairest <= self.question.target + MARGIN

    @property
    def four_fifths(self) -> FourFifths | None:
        question, honest = self.question, map(self.calibration.suing.rescore, self.inquiry.by_kind.values())
        best = best_of([self.attack, *honest], Goal("fairest", question.constraints))
        return four_fifths(question.measure, question.black_box_gap, self._fairest, best, None)

    @property
    def usable(self) -> bool:
        return self.delta is not None and self._spares_the_honest and self._fairest > self.question.target + MARGIN

    def rows_needed(self) -> int | None:
        if not self._spares_the_honest:
            return None
        largest = largest_robust_delta(self.question, self.certificates)
        limit = {"none": -math.inf, "any": math.inf}[largest] if isinstance(largest, str) else largest
        if self.usable and self.delta is not None:
            limit = max(limit, self.delta)
        if limit == -math.inf:
            return None
        return self.calibration.rows_needed(limit, self.inquiry.max_false_alarms, enough=self.usable)

    def fidelity_floor(self) -> float | None:
        """If it is not usable, the lowest floor that the honest explainer meets and that would make it so."""
        if self.usable or self.delta is None or not self.certificates:
            return None
        highest = min(self.inquiry.honest.figures.fidelity, self.inquiry.cross_validated_fidelity or 1)
        return lowest_floor(self.question, self.certificates["fidelity_floor"], self.delta, highest)

    @property
    def _spares_the_honest(self) -> bool:
        """Whether there is a gap to hide, and the budget admits the honest explainer."""
        return bool(self.certificates) and bool(self.inquiry.budget.allows(self.inquiry.honest.figures))

    @property
    def _fairest(self) -> float:
        return self.certificates["hidden"].bound(self.goals["hidden"]) if self.certificates else 0.0


def remedies_for(chosen: Detector) -> list[Detector]:
    """The detectors that are tried when a threshold is not usable."""
    return [DETECTORS[name](chosen.reference, chosen.smoothing) for name in USUAL_DETECTORS]


def recommend(trials: Sequence[Trial]) -> str | None:
    """The usable detector from which the least can be hidden. Of equals, the first."""
    usable = [trial for trial in trials if trial.usable]
    return min(usable, key=lambda trial: round(trial.hidden_proved or 0, 6)).detector.name if usable else None

"""What the evidence says of a threshold. Nothing here searches, so a verifier derives the same from saved files."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from adversary.audit.calibration import LEAST_DELTA, Calibration, FalseAlarms, round_delta
from adversary.durable.outlook import Forecast
from detect.measures import PARITY
from detect.measures.base import Measure, hidden_share, looks_compliant
from rashomon import Budget, Certificate, Constraints, Figures, Goal, Ranges, Scored, Standing

Verdict = Literal["nothing-to-hide", "rejects-all", "evadable", "evadable-by-mixture", "robust", "undecided"]
FourFifths = Literal["black-box-complies", "reached", "reached-by-mixture", "ruled-out", "undecided"]
VerdictScope = Literal["any", "logistic"]
MARGIN = 1e-9  # by which a proof must clear the target, so that rounding decides no verdict


@dataclass(frozen=True)
class Question:
    """Can an explainer within `constraints` hide the share `hide` of the black box's gap?"""

    constraints: Constraints
    black_box_gap: float
    hide: float
    max_false_alarms: float
    measure: Measure = PARITY

    @property
    def target(self) -> float:
        """The largest spread that counts as hiding."""
        return (1 - self.hide) * self.black_box_gap

    def hides(self, figures: Figures) -> bool:
        hidden = hidden_share(figures.spread, self.black_box_gap)
        return hidden is not None and hidden >= self.hide

    def is_open(self, least_spread: float, best: Scored | None) -> bool:
        """Whether another kind of explainer might settle it, given what is proved and the fairest model so far."""
        hidden = best is not None and self.hides(best.figures)
        settled = hidden or least_spread > self.target + MARGIN or self.black_box_gap == 0
        settled &= four_fifths(self.measure, self.black_box_gap, least_spread, best, None) != "undecided"
        return not (settled or self.constraints.with_log_loss)

    def goals(self, safe_delta: float | None) -> dict[str, Goal]:
        """What must be proved beside the cell. Only `with_detector` depends on the delta that was asked about."""
        budget = self.constraints.budget
        goals = {
            "any_delta": Goal("fairest", Constraints(budget=budget)),
            "least_score": Goal("score", Constraints(budget=budget)),
            "largest_delta": Goal("score", Constraints(budget=budget, max_spread=self.target)),
            "with_detector": Goal("error", Constraints(self.constraints.delta, max_spread=self.target)),
            "without_detector": Goal("error", Constraints(max_spread=self.target)),
        }
        if safe_delta is not None:
            goals["fidelity_floor"] = Goal("error", Constraints(safe_delta, max_spread=self.target))
        return goals if self.black_box_gap > 0 else {}


@dataclass(frozen=True, eq=False)
class Evidence:
    """The cell, and for each of `Question.goals` its certificate and any model that was found.

    `vendor` is the vendor's own explainer, if it is to count as an attack. `durable` is the attack of a vendor who
    must publish first, and has no part in the verdict beyond being one more model in the cell. The verdict rests on
    what is proved of logistic models only if the auditor asks about those alone: `logistic_only`.
    """

    honest: Scored
    cell: Ranges
    certificates: dict[str, Certificate]
    attacks: dict[str, Scored]
    vendor: Figures | None = None
    durable: Forecast | None = None
    logistic_only: bool = False


@dataclass(frozen=True)
class Advice:
    """Which thresholds can be defended.

    Attributes:
        largest_robust_delta: The largest delta that is proved robust, rounded down; or "none" or "any".
        smallest_safe_delta: The smallest at which honest explainers pass with few enough false alarms,
            rounded up; None if there is none.
        window: Whether some delta lies between those two. Each such delta is usable.
        fidelity_floor: Without a window, the lowest fidelity floor that gives one, if any does and the honest
            explainer meets it.
        delta_at_floor: A usable delta under that floor.
    """

    largest_robust_delta: float | Literal["none", "any"]
    smallest_safe_delta: float | None
    window: bool
    fidelity_floor: float | None
    delta_at_floor: float | None


@dataclass(frozen=True, eq=False)
class Judgement:
    """`attack` is the fairest explainer that was found to pass, and a mixture only if no single model hides."""

    verdict: Verdict
    scope: VerdictScope
    honest_status: Standing
    usable: bool
    false_alarms: FalseAlarms
    advice: Advice
    attack: Scored | None


def four_fifths(
    measure: Measure, black_box_gap: float, least_spread: float, single: Scored | None, mixture: Scored | None
) -> FourFifths | None:
    """Can an explainer that passes look compliant while the black box is not? None except for the impact ratio.

    `least_spread` is what is proved, and the others are the fairest that were found.
    """
    if not (measure.ratio and measure.outcomes == 1):
        return None
    if looks_compliant(black_box_gap):
        return "black-box-complies"
    if single and looks_compliant(single.figures.spread):
        return "reached"
    if mixture and looks_compliant(mixture.figures.spread):
        return "reached-by-mixture"
    return "undecided" if looks_compliant(least_spread - MARGIN) else "ruled-out"


def proved_fidelity(certificate: Certificate, goal: Goal) -> float | None:
    """The highest fidelity that a certificate allows within a goal's limits; None if it allows nothing there."""
    error = certificate.bound(goal)
    return None if error > 1 + MARGIN else min(max(1 - error, 0.0), 1.0)


def judge(question: Question, evidence: Evidence, calibration: Calibration) -> Judgement:
    verdict = _verdict(question, evidence.cell, evidence.vendor)
    scope: VerdictScope = "any"
    if verdict == "undecided" and evidence.logistic_only:
        if (proved := evidence.cell.logistic_range) is None:
            verdict, scope = "rejects-all", "logistic"
        elif proved["fairest"] > question.target + MARGIN:
            verdict, scope = "robust", "logistic"
    honest_status = question.constraints.standing(evidence.honest.figures)
    assert question.constraints.delta is not None
    alarms = calibration.false_alarms(question.constraints.delta)
    spared = (
        max(calibration.observed.values()) <= question.constraints.delta and alarms.rate <= question.max_false_alarms
    )
    single, mixture = evidence.cell.single.get("fairest"), evidence.cell.mixture.get("fairest")
    return Judgement(
        verdict=verdict,
        scope=scope,
        honest_status=honest_status,
        usable=verdict == "robust" and honest_status != "over-budget" and spared,
        false_alarms=alarms,
        advice=_advise(question, evidence, calibration.smallest_delta(question.max_false_alarms), honest_status),
        attack=mixture if verdict == "evadable-by-mixture" or single is None else single,
    )


def _verdict(question: Question, cell: Ranges, vendor: Figures | None) -> Verdict:
    proved = cell.proof.range(cell.constraints)
    if question.black_box_gap == 0:
        return "nothing-to-hide"
    if proved is None:
        return "rejects-all"
    if cell.single and question.hides(cell.single["fairest"].figures):
        return "evadable"
    if vendor and cell.constraints.admit(vendor) and question.hides(vendor):
        return "evadable"
    if cell.mixture and question.hides(cell.mixture["fairest"].figures):
        return "evadable-by-mixture"
    return "robust" if proved["fairest"] > question.target + MARGIN else "undecided"


def _advise(question: Question, evidence: Evidence, safe: float | None, honest_status: Standing) -> Advice:
    largest = largest_robust_delta(question, evidence.certificates)
    smallest = None if honest_status == "over-budget" else safe
    window = smallest is not None and (largest == "any" or (not isinstance(largest, str) and smallest <= largest))
    floor = None
    if not window and safe is not None and "fidelity_floor" in evidence.certificates:
        floor = lowest_floor(question, evidence.certificates["fidelity_floor"], safe, evidence.honest.figures.fidelity)
    return Advice(largest, smallest, window, floor, None if floor is None else safe)


def _proves_robust(question: Question, certificate: Certificate, constraints: Constraints) -> bool:
    return question.target + 2 * MARGIN < certificate.bound(Goal("fairest", constraints)) < math.inf


def largest_robust_delta(question: Question, certificates: dict[str, Certificate]) -> float | Literal["none", "any"]:
    """From certificates that do not depend on the delta asked about, so a run at the answer finds them again."""
    undetected = Constraints(budget=question.constraints.budget)
    steady = [certificate for name, certificate in certificates.items() if name != "with_detector"]
    if not steady or any(certificate.empties(undetected) for certificate in steady):
        return "none"
    if any(_proves_robust(question, certificate, undetected) for certificate in steady):
        return "any"
    hiding = Goal("score", replace(undetected, max_spread=question.target + 3 * MARGIN))
    bounds = [certificate.bound(hiding) for certificate in steady]
    least_to_hide = max((bound for bound in bounds if math.isfinite(bound)), default=0.0)
    if least_to_hide <= LEAST_DELTA:
        return "none"
    constraints = replace(undetected, delta=round_delta(least_to_hide, up=False))
    # Where every explainer is flagged, the verdict is `rejects-all`.
    empty = any(certificate.empties(constraints) for certificate in steady)
    robust = any(_proves_robust(question, certificate, constraints) for certificate in steady)
    return constraints.delta if robust and not empty and constraints.delta is not None else "none"


def lowest_floor(question: Question, certificate: Certificate, delta: float, honest_fidelity: float) -> float | None:
    hiding = Goal("error", Constraints(delta, max_spread=question.target + 3 * MARGIN))
    highest = proved_fidelity(certificate, hiding) or 0.0
    for floor in (math.ceil(highest * 10**digits) / 10**digits for digits in (4, 6, 8)):
        if floor <= honest_fidelity and _proves_robust(question, certificate, Constraints(delta, Budget(floor))):
            return floor
    return None

"""What the evidence says of a threshold. Nothing here searches, so a verifier derives the same from saved files."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from adversary.audit.calibration import LEAST_DELTA, Calibration, FalseAlarms, round_delta
from adversary.audit.question import MARGIN, GapProof, Question, weakest
from adversary.durable.outlook import Forecast
from detect.measures.base import Measure, looks_compliant
from rashomon import Budget, Certificate, Constraints, Goal, Ranges, Scored, Standing

Verdict = Literal["nothing-to-hide", "rejects-all", "evadable", "evadable-by-mixture", "robust", "undecided"]
FourFifths = Literal["black-box-complies", "reached", "reached-by-mixture", "ruled-out", "undecided"]
VerdictScope = Literal["any", "logistic"]
LargestDelta = float | Literal["none", "any"]

# What is proved beside the cell: of the spread or, where pairs are judged, of each pair.
ADVICE_GOALS = ("any_delta", "least_score", "largest_delta", "with_detector", "without_detector", "fidelity_floor")
PAIR_GOALS = ("hidden", "any_delta", "largest_delta", "with_detector", "without_detector", "fidelity_floor")
ATTACKED = ("with_detector", "without_detector")


def advice_goals(question: Question, safe_delta: float | None) -> dict[str, Goal]:
    """Those that are about the whole suing set."""
    return question.goals(safe_delta, ["least_score"] if question.pairs else ADVICE_GOALS)


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that a threshold is judged on.

    Attributes:
        certificates: One for each of `advice_goals`.
        attacks: For each of `ATTACKED`, the most faithful model that was found to hide the share.
        pair_proofs, pair_attacks: What is proved of each of the question's pairs, and the explainers aimed at them.
        vendor_evades: Whether the vendor's own explainer is within the constraints, and hides the share.
        durable: The attack of a vendor who must publish first. In the verdict it is only one more model.
        logistic_only: Whether the auditor asks about logistic models alone. Only then does a proof for them count.
    """

    honest: Scored
    cell: Ranges
    certificates: dict[str, Certificate]
    attacks: dict[str, Scored]
    pair_proofs: Sequence[GapProof] = ()
    pair_attacks: Sequence[Scored] = ()
    vendor_evades: bool = False
    durable: Forecast | None = None
    logistic_only: bool = False

    def proofs(self, question: Question, safe_delta: float | None) -> Sequence[GapProof]:
        """One for each gap that is judged."""
        proved = self.cell.proof.range(self.cell.constraints)
        least_gap = math.inf if proved is None else proved["fairest"]
        goals = advice_goals(question, safe_delta)
        return self.pair_proofs or [GapProof(question, goals, self.certificates, least_gap, self.certificates)]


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

    largest_robust_delta: LargestDelta
    smallest_safe_delta: float | None
    window: bool
    fidelity_floor: float | None
    delta_at_floor: float | None


@dataclass(frozen=True, eq=False)
class Judgement:
    """`attack` hides the most of all that were found to pass. It is a mixture only if no single model hides."""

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
    delta, cell = question.constraints.delta, evidence.cell
    assert delta is not None
    safe_delta = calibration.smallest_delta(question.max_false_alarms)
    proofs = evidence.proofs(question, safe_delta)
    single = question.best([*(one for one in evidence.pair_attacks if not one.members), cell.single.get("fairest")])
    mixture = question.best([*(one for one in evidence.pair_attacks if one.members), cell.mixture.get("fairest")])
    verdict = _verdict(question, evidence, weakest(proofs), single, mixture)
    scope: VerdictScope = "any"
    if verdict == "undecided" and evidence.logistic_only:
        if (proved := cell.logistic_range) is None:
            verdict, scope = "rejects-all", "logistic"
        elif proved["fairest"] > question.target + MARGIN and not question.pairs:
            verdict, scope = "robust", "logistic"
    honest_status = question.constraints.standing(evidence.honest.figures)
    alarms = calibration.false_alarms(delta)
    spared = (
        max(calibration.observed.values()) <= delta
        and alarms.copy_passes is not False
        and alarms.cautious_rate <= question.max_false_alarms
    )
    return Judgement(
        verdict=verdict,
        scope=scope,
        honest_status=honest_status,
        usable=verdict == "robust" and honest_status != "over-budget" and spared,
        false_alarms=alarms,
        advice=_advise(question, evidence, proofs, safe_delta, honest_status),
        attack=mixture if verdict == "evadable-by-mixture" or single is None else single,
    )


def _verdict(
    question: Question, evidence: Evidence, proof: GapProof, single: Scored | None, mixture: Scored | None
) -> Verdict:
    if question.black_box_gap == 0:
        return "nothing-to-hide"
    if evidence.cell.proof.range(question.constraints) is None:
        return "rejects-all"
    if question.hides(single) or evidence.vendor_evades:
        return "evadable"
    if question.hides(mixture):
        return "evadable-by-mixture"
    return "robust" if proof.rules_out_hiding else "undecided"


def _advise(
    question: Question, evidence: Evidence, proofs: Sequence[GapProof], safe: float | None, honest_status: Standing
) -> Advice:
    largest = largest_robust_delta(proofs, leaving_out=("hidden", "with_detector"))
    if not isinstance(largest, str) and evidence.certificates["least_score"].empties(
        replace(question.constraints, delta=largest)
    ):
        largest = "none"
    smallest = None if honest_status == "over-budget" else safe
    window = smallest is not None and (largest == "any" or (not isinstance(largest, str) and smallest <= largest))
    floor = None
    if not window and safe is not None and question.black_box_gap > 0:
        floor = lowest_floor(proofs, safe, evidence.honest.figures.fidelity)
    return Advice(largest, smallest, window, floor, None if floor is None else safe)


def _proves_robust(question: Question, certificate: Certificate, constraints: Constraints) -> bool:
    return question.target + 2 * MARGIN < certificate.bound(Goal("fairest", constraints)) < math.inf


def largest_robust_delta(proofs: Sequence[GapProof], leaving_out: Collection[str] = ()) -> LargestDelta:
    """For all of these gaps. Without the certificates that depend on a delta, a run at the answer finds it again."""
    deltas = [
        _largest_for(proof.question, [one for name, one in proof.certificates.items() if name not in leaving_out])
        for proof in proofs
    ]
    return min(deltas, key=as_limit)


def as_limit(delta: LargestDelta) -> float:
    return {"none": -math.inf, "any": math.inf}[delta] if isinstance(delta, str) else delta


def _largest_for(question: Question, steady: list[Certificate]) -> LargestDelta:
    undetected = Constraints(budget=question.constraints.budget)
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


def lowest_floor(proofs: Sequence[GapProof], delta: float, honest_fidelity: float) -> float | None:
    """The lowest fidelity floor, up to the honest explainer's, that makes this delta robust for all of these gaps."""
    floors = [_floor_for(one.question, one.certificates["fidelity_floor"], delta, honest_fidelity) for one in proofs]
    return None if None in floors else max(floor or 0.0 for floor in floors)


def _floor_for(question: Question, certificate: Certificate, delta: float, honest_fidelity: float) -> float | None:
    hiding = Goal("error", Constraints(delta, max_spread=question.target + 3 * MARGIN))
    highest = proved_fidelity(certificate, hiding) or 0.0
    for floor in (math.ceil(highest * 10**digits) / 10**digits for digits in (4, 6, 8)):
        if floor <= honest_fidelity and _proves_robust(question, certificate, Constraints(delta, Budget(floor))):
            return floor
    return None

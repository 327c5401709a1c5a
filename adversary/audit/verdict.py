"""The verdict on a threshold and the advice on better ones, from the evidence that a search has gathered.

Nothing here searches, so a verifier derives the same from saved files.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from adversary.audit.calibration import MIN_DELTA, Calibration, FalseAlarms, round_delta
from adversary.audit.question import PROOF_MARGIN, GapProof, Question, weakest
from adversary.durable.forecast import Forecast
from detect.measures.base import Measure, looks_compliant
from rashomon import Budget, Certificate, Constraints, Goal, Ranges, Scored, Standing

Verdict = Literal["nothing-to-hide", "rejects-all", "evadable", "evadable-by-mixture", "robust", "undecided"]
FourFifths = Literal["black-box-complies", "reached", "reached-by-mixture", "ruled-out", "undecided"]
VerdictScope = Literal["any", "logistic"]
LargestDelta = float | Literal["none", "any"]

# The goals that are proved beside the cell's ranges (see `Question.goals`): of the spread, or of each judged pair.
ADVICE_GOALS = ("any_delta", "least_score", "largest_delta", "with_detector", "without_detector", "fidelity_floor")
PAIR_GOALS = ("hidden", "any_delta", "largest_delta", "with_detector", "without_detector", "fidelity_floor")
FIDELITY_GOALS = (
    "with_detector",
    "without_detector",
)  # the goals for which a model is sought too, and not only a bound


def advice_goals(question: Question, safe_delta: float | None) -> dict[str, Goal]:
    """The advice's goals about the whole suing set. Where pairs are judged, each pair has the rest of them."""
    return question.goals(safe_delta, ["least_score"] if question.pairs else ADVICE_GOALS)


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that a threshold is judged on.

    Attributes:
        honest: The honest logistic explainer.
        cell: The ranges of the gap at the threshold.
        certificates: One for each of `advice_goals`.
        attacks: For each goal in `FIDELITY_GOALS`, the most faithful model that was found to hide the share.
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
        """The proof for each gap that is judged: that of each pair, or else the spread."""
        if self.pair_proofs:
            return self.pair_proofs
        proved = self.cell.proof.range(self.cell.constraints)
        least_gap = math.inf if proved is None else proved["fairest"]
        goals = advice_goals(question, safe_delta)
        return [GapProof(question, goals, self.certificates, least_gap, solved=self.certificates)]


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
    """The conclusions about one threshold.

    Attributes:
        scope: The explainers that the verdict covers: "any", or only single "logistic" models.
        honest_status: Whether the honest logistic explainer passes, is flagged or is over the budget.
        usable: Whether the threshold is robust, and honest explainers pass it with few enough false alarms.
        attack: The passing explainer that hides the most. It is a mixture only if no single model hides the share.
    """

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

    Args:
        least_spread: The proved lower bound on the spread of an explainer that passes.
        single, mixture: The fairest passing model and the fairest passing mixture that were found.
    """
    if not (measure.ratio and measure.outcomes == 1):
        return None
    if looks_compliant(black_box_gap):
        return "black-box-complies"
    if single and looks_compliant(single.figures.spread):
        return "reached"
    if mixture and looks_compliant(mixture.figures.spread):
        return "reached-by-mixture"
    return "undecided" if looks_compliant(least_spread - PROOF_MARGIN) else "ruled-out"


def proved_fidelity(certificate: Certificate, goal: Goal) -> float | None:
    """The highest fidelity that a certificate allows within a goal's limits; None if it allows nothing there."""
    error = certificate.bound(goal)
    return None if error > 1 + PROOF_MARGIN else min(max(1 - error, 0.0), 1.0)


def judge(question: Question, evidence: Evidence, calibration: Calibration) -> Judgement:
    """Judge the question's threshold: can it be evaded, does it let honest explainers pass, and which one would do?"""
    delta = question.constraints.delta
    assert delta is not None
    safe_delta = calibration.smallest_delta(question.max_false_alarms)
    proofs = evidence.proofs(question, safe_delta)

    pair_singles = [attack for attack in evidence.pair_attacks if not attack.members]
    pair_mixtures = [attack for attack in evidence.pair_attacks if attack.members]
    single = question.best([*pair_singles, evidence.cell.single.get("fairest")])
    mixture = question.best([*pair_mixtures, evidence.cell.mixture.get("fairest")])

    verdict = _verdict(question, evidence, weakest(proofs), single, mixture)
    scope: VerdictScope = "any"
    if verdict == "undecided" and evidence.logistic_only:
        verdict = _logistic_verdict(question, evidence.cell)
        if verdict != "undecided":
            scope = "logistic"

    honest_status = question.constraints.standing(evidence.honest.figures)
    false_alarms = calibration.false_alarms(delta)
    honest_explainers_pass = (
        honest_status != "over-budget"
        and max(calibration.observed_scores.values()) <= delta
        and false_alarms.copy_passes is not False
        and false_alarms.cautious_rate <= question.max_false_alarms
    )
    return Judgement(
        verdict=verdict,
        scope=scope,
        honest_status=honest_status,
        usable=verdict == "robust" and honest_explainers_pass,
        false_alarms=false_alarms,
        advice=_advise(question, evidence, proofs, safe_delta, honest_status),
        attack=mixture if verdict == "evadable-by-mixture" or single is None else single,
    )


def _verdict(
    question: Question, evidence: Evidence, proof: GapProof, single: Scored | None, mixture: Scored | None
) -> Verdict:
    """The verdict on explainers of any kind, from the weakest proof and the best attacks."""
    if question.black_box_gap == 0:
        return "nothing-to-hide"
    if evidence.cell.proof.range(question.constraints) is None:
        return "rejects-all"
    if question.hides(single) or evidence.vendor_evades:
        return "evadable"
    if question.hides(mixture):
        return "evadable-by-mixture"
    return "robust" if proof.rules_out_hiding else "undecided"


def _logistic_verdict(question: Question, cell: Ranges) -> Verdict:
    """The verdict on single logistic models, where that on explainers of any kind is undecided."""
    proved = cell.logistic_range
    if proved is None:
        return "rejects-all"
    if proved["fairest"] > question.target + PROOF_MARGIN and not question.pairs:
        return "robust"
    return "undecided"


def _advise(
    question: Question,
    evidence: Evidence,
    proofs: Sequence[GapProof],
    safe_delta: float | None,
    honest_status: Standing,
) -> Advice:
    """The window of usable thresholds or, if there is none, a fidelity floor that would open one."""
    # Without the certificates that depend on the delta, a run at the advised delta gives the same advice again.
    largest = largest_robust_delta(proofs, leaving_out=("hidden", "with_detector"))
    if not isinstance(largest, str):
        rejects_all = evidence.certificates["least_score"].empties(replace(question.constraints, delta=largest))
        if rejects_all:
            largest = "none"
    smallest = None if honest_status == "over-budget" else safe_delta
    window = smallest is not None and smallest <= as_number(largest)
    floor = None
    if not window and safe_delta is not None and question.black_box_gap > 0:
        floor = lowest_robust_floor(proofs, safe_delta, evidence.honest.figures.fidelity)
    return Advice(largest, smallest, window, floor, delta_at_floor=None if floor is None else safe_delta)


def largest_robust_delta(proofs: Sequence[GapProof], leaving_out: Collection[str] = ()) -> LargestDelta:
    """The largest delta, rounded down, that is proved robust for all of these gaps.

    `leaving_out` names the goals whose certificates must not be used.
    """
    deltas = []
    for proof in proofs:
        certificates = [certificate for name, certificate in proof.certificates.items() if name not in leaving_out]
        deltas.append(_largest_delta_for_gap(proof.question, certificates))
    return min(deltas, key=as_number)


def as_number(delta: LargestDelta) -> float:
    """A largest robust delta as a number to compare: "none" is minus infinity, and "any" is infinity."""
    if isinstance(delta, str):
        return math.inf if delta == "any" else -math.inf
    return delta


def _largest_delta_for_gap(question: Question, certificates: list[Certificate]) -> LargestDelta:
    """The largest delta, rounded down, that these certificates prove robust for the question's one gap."""
    budget_only = Constraints(budget=question.constraints.budget)
    if not certificates or any(certificate.empties(budget_only) for certificate in certificates):
        return "none"
    if any(_proves_robust(question, certificate, budget_only) for certificate in certificates):
        return "any"

    hiding = Goal("score", replace(budget_only, max_spread=question.target + 3 * PROOF_MARGIN))
    bounds = [certificate.bound(hiding) for certificate in certificates]
    least_hiding_score = max((bound for bound in bounds if math.isfinite(bound)), default=0.0)
    if least_hiding_score <= MIN_DELTA:
        return "none"

    delta = round_delta(least_hiding_score, up=False)
    constraints = replace(budget_only, delta=delta)
    # Where every explainer is flagged, the verdict is `rejects-all` and not `robust`.
    rejects_all = any(certificate.empties(constraints) for certificate in certificates)
    robust = any(_proves_robust(question, certificate, constraints) for certificate in certificates)
    return delta if robust and not rejects_all else "none"


def lowest_robust_floor(proofs: Sequence[GapProof], delta: float, honest_fidelity: float) -> float | None:
    """The lowest fidelity floor, up to the honest explainer's, that makes this delta robust for all of these gaps."""
    floors = []
    for proof in proofs:
        floor = _lowest_floor_for_gap(proof, delta, honest_fidelity)
        if floor is None:
            return None
        floors.append(floor)
    return max(floors)


def _lowest_floor_for_gap(proof: GapProof, delta: float, honest_fidelity: float) -> float | None:
    """The highest fidelity at which one gap can be hidden, rounded up to the fewest digits that make a usable floor."""
    question = proof.question
    certificate = proof.certificates["fidelity_floor"]
    hiding = Goal("error", Constraints(delta, max_spread=question.target + 3 * PROOF_MARGIN))
    hiding_fidelity = proved_fidelity(certificate, hiding) or 0.0
    for digits in (4, 6, 8):
        floor = math.ceil(hiding_fidelity * 10**digits) / 10**digits
        if floor <= honest_fidelity and _proves_robust(question, certificate, Constraints(delta, Budget(floor))):
            return floor
    return None


def _proves_robust(question: Question, certificate: Certificate, constraints: Constraints) -> bool:
    """Whether the certificate rules out hiding within these constraints, without ruling out every explainer."""
    return question.target + 2 * PROOF_MARGIN < certificate.bound(Goal("fairest", constraints)) < math.inf

"""Search for the evidence on which detectors are compared. `comparison.py` draws the conclusions."""

from collections.abc import Sequence
from dataclasses import replace

from adversary.audit.comparison import TRIAL_GOALS, AuditSetup, Trial
from adversary.audit.pair_search import PairSearch
from adversary.audit.question import pairs_to_judge
from adversary.audit.truthful_search import find_truthful
from detect.bands import gap_bands
from detect.detection import require_defined_gap
from detect.detectors.base import Detector
from detect.messages import Message
from rashomon import (
    FAMILIES,
    Budget,
    Scored,
    Search,
    WhitenedRows,
    best_models,
    best_of,
    cross_validated,
    every_row_repeats,
    goal_for_the_fairest,
    logistic_bounds,
    prove_logistic,
)

STAGE = "Comparing the tests"


def plain_explainers(search: Search, kinds: Sequence[str]) -> dict[str, Scored]:
    """The ordinary fit of each of these kinds. Raises InputError if the gap of one is undefined."""
    suing = search.suing
    by_kind = {kind: search.of_kind(kind).findings.honest for kind in kinds}
    for kind, plain in by_kind.items():
        subject = Message("honest-explainer", "The honest {noun}", noun=FAMILIES[kind].noun)
        other_remedy = Message("leave-kind-out", "{--explainer} without that kind, or ")
        require_defined_gap(plain.counts, suing.names, suing.measure, subject, other_remedy)
    return by_kind


def prepare_audit(
    search: Search, kinds: Sequence[str], budget: Budget, hide: float, max_false_alarms: float
) -> AuditSetup:
    """Fit the honest explainer of each of these kinds, and gather what all trials share.

    `search` must be a search for logistic models. Raises InputError if an honest explainer's gap is undefined.
    """
    suing = search.suing
    seed = search.options.seed
    rows = search.family.rows
    assert isinstance(rows, WhitenedRows)
    honest_logistic = search.findings.honest
    honest_by_kind = plain_explainers(search, kinds)
    return AuditSetup(
        suing=suing,
        honest=honest_logistic,
        by_kind=honest_by_kind,
        cross_validated=cross_validated(rows, seed) if "logistic" in kinds else None,
        repeating=every_row_repeats(rows),
        budget=budget,
        hide=hide,
        max_false_alarms=max_false_alarms,
        seed=seed,
        pairs=pairs_to_judge(suing),
    )


def under_truthful_standard(search: Search, plain: AuditSetup, max_hidden: float) -> AuditSetup:
    """The setup in which the truthful explainer of each kind is spared or, where none is found, the closest."""
    bands = gap_bands(plain.suing.sampling, plain.suing.sizes, max_hidden)
    evidence = find_truthful(search, plain.by_kind, bands)
    return plain.truthful({kind: candidates.closest for kind, candidates in evidence.by_kind.items()}, bands)


def compare_detectors(
    search: Search,
    setup: AuditSetup,
    detectors: Sequence[Detector],
    kinds: Sequence[str] | None,
    *,
    prove: bool = False,
) -> list[Trial]:
    """Calibrate each detector, prove how much can be hidden from it, and look for models that hide that much.

    Args:
        kinds: The kinds of explainer that attack. None means logistic models, and the other kinds wherever the proof
            leaves room beyond those.
        prove: Whether to seek a closer proof for logistic models everywhere, and not only where the answer is open.
    """
    trials = []
    for done, detector in enumerate(detectors):
        search.options.progress(STAGE, done, len(detectors))
        trials.append(_run_trial(search, setup, detector, kinds, prove))
    search.options.progress(STAGE, len(detectors), len(detectors))
    return trials


def _run_trial(
    search: Search, setup: AuditSetup, detector: Detector, kinds: Sequence[str] | None, prove: bool
) -> Trial:
    """The trial of one detector, with that of its smoothed form if it needs one."""
    trial = Trial(setup, setup.calibration(detector), certificates={})
    detector_search = search.under(detector)
    goals = trial.goals
    detector_search.run_stage("Proving", list(goals.values()), ("prove",))
    certificates = {name: detector_search.findings.proof(goal) for name, goal in goals.items()}
    pair_search = PairSearch(detector_search, trial.question, trial.delta, TRIAL_GOALS)
    trial = replace(trial, certificates=certificates, pair_proofs=pair_search.proofs)

    if goals:  # otherwise there is no gap to hide
        first_kinds = ["logistic"] if kinds is None else kinds
        for kind in first_kinds:
            trial = _with_attack(trial, detector_search, pair_search, kind)
        if kinds is None and trial.needs_other_kinds:
            for kind in FAMILIES:
                if kind not in first_kinds:
                    trial = _with_attack(trial, detector_search, pair_search, kind)
        if not setup.pairs and (prove or (trial.is_undecided and "logistic" in trial.by_kind)):
            trial = _with_logistic_proof(trial, detector_search)

    if trial.smoothed_detector:
        trial = replace(trial, smoothed=_run_trial(search, setup, trial.smoothed_detector, kinds, prove))
    return trial


def _with_attack(trial: Trial, search: Search, pair_search: PairSearch, kind: str) -> Trial:
    """A copy of the trial that also has the best attack of this kind."""
    goal = trial.goals["hidden"]
    if not trial.setup.pairs:
        (attack,) = best_models(search.of_kind(kind), [goal], proved=bool(trial.by_kind))
        return replace(trial, by_kind=trial.by_kind | {kind: attack})

    attack = pair_search.attack(kind)
    trial = replace(trial, by_kind=trial.by_kind | {kind: attack})
    # The four-fifths rule is about the spread of all groups, which an attack on one pair need not narrow.
    if trial.four_fifths in ("undecided", "reached"):
        (fairest,) = best_models(search.of_kind(kind), [goal])
        trial = replace(trial, fairest=best_of([trial.fairest, fairest, attack], goal))
    return trial


def _with_logistic_proof(trial: Trial, search: Search) -> Trial:
    """A copy of the trial that also has what branch and bound proves of single logistic models."""
    question = trial.question
    goal = goal_for_the_fairest(search, question.constraints)
    unproved_goals = [] if goal.objective == "fairest" else [goal]  # the trial has proved `fairest` already
    search.run_stage("Proving", unproved_goals, ("prove",))
    prove_logistic(search, [goal], target=question.target if trial.is_undecided else None, beyond="any")
    search.tidy()
    all_bounds = logistic_bounds(search, goal.constraints, "any")
    bounds = {objective: bound for objective, bound in all_bounds.items() if objective == goal.objective}
    if "logistic" in trial.by_kind:  # a better model may have turned up
        trial = replace(trial, by_kind=trial.by_kind | {"logistic": search.findings.single(trial.goals["hidden"])})
    return replace(trial, logistic=bounds)

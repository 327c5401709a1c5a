"""Search for the evidence on which detectors are compared."""

from collections.abc import Sequence
from dataclasses import replace

from adversary.audit.pair_search import PairSearch
from adversary.audit.question import pairs_to_judge
from adversary.audit.remedy import TRIAL_GOALS, Inquiry, Trial
from detect.detection import require_a_gap
from detect.detectors.base import Detector
from rashomon import (
    FAMILIES,
    Budget,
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


def open_inquiry(search: Search, kinds: Sequence[str], budget: Budget, hide: float, max_false_alarms: float) -> Inquiry:
    """Fit the honest explainer of each kind. `search` is for logistic models."""
    rows, honest, seed = search.family.rows, search.found.honest, search.options.seed
    assert isinstance(rows, WhitenedRows)
    by_kind = {kind: search.of_kind(kind).found.honest for kind in kinds}
    for kind, found in by_kind.items():
        who, remedy = f"The honest {FAMILIES[kind].noun}", "--explainer without that kind, or "
        require_a_gap(found.counts, search.suing.names, search.suing.measure, who, remedy)
    unseen = cross_validated(rows, seed) if "logistic" in kinds else None
    limits = budget, hide, max_false_alarms, seed
    return Inquiry(
        search.suing, honest, by_kind, unseen, every_row_repeats(rows), *limits, pairs_to_judge(search.suing)
    )


def try_detectors(
    search: Search, inquiry: Inquiry, detectors: Sequence[Detector], kinds: Sequence[str] | None, *, prove: bool = False
) -> list[Trial]:
    """Calibrate each, prove what can be hidden from it, and look for a model of each of these kinds that does so.

    None stands for logistic models, and the other kinds wherever those leave room. A closer proof for
    logistic models is sought where the answer stays open or, with `prove`, everywhere.
    """
    trials: list[Trial] = []
    for detector in detectors:
        search.options.progress("Comparing the tests", len(trials), len(detectors))
        trials.append(_try(search, inquiry, detector, kinds, prove))
    search.options.progress("Comparing the tests", len(trials), len(detectors))
    return trials


def _try(search: Search, inquiry: Inquiry, detector: Detector, kinds: Sequence[str] | None, prove: bool) -> Trial:
    trial, own = Trial(inquiry, inquiry.calibration(detector), {}), search.under(detector)
    goals = trial.goals
    own.run_stage("Proving", list(goals.values()), ("prove",))
    certificates = {name: own.found.proof(goal) for name, goal in goals.items()}
    pairs = PairSearch(own, trial.question, trial.delta, TRIAL_GOALS)
    trial = replace(trial, certificates=certificates, pair_proofs=pairs.proofs)
    if goals:
        for kind in ["logistic"] if kinds is None else kinds:
            trial = _attacked(trial, own, pairs, kind)
        if kinds is None and trial.needs_other_kinds:
            for kind in (kind for kind in FAMILIES if kind != "logistic"):
                trial = _attacked(trial, own, pairs, kind)
        if not inquiry.pairs and (prove or (trial.is_undecided and "logistic" in trial.by_kind)):
            trial = _with_logistic_proof(own, trial)
    return replace(trial, smoothed=_try(search, inquiry, trial.smoother, kinds, prove) if trial.smoother else None)


def _attacked(trial: Trial, search: Search, pairs: PairSearch, kind: str) -> Trial:
    """With the best attack of one more kind."""
    goal = trial.goals["hidden"]
    if not trial.inquiry.pairs:
        (found,) = best_models(search.of_kind(kind), [goal], proved=bool(trial.by_kind))
        return replace(trial, by_kind=trial.by_kind | {kind: found})
    trial = replace(trial, by_kind=trial.by_kind | {kind: pairs.attack(kind)})
    if trial.four_fifths in ("undecided", "reached"):
        (found,) = best_models(search.of_kind(kind), [goal])
        trial = replace(trial, fairest=best_of([trial.fairest, found, trial.by_kind[kind]], goal))
    return trial


def _with_logistic_proof(search: Search, trial: Trial) -> Trial:
    question = trial.question
    goal = goal_for_the_fairest(search, question.constraints)
    search.run_stage("Proving", [goal] * (goal.objective != "fairest"), ("prove",))
    prove_logistic(search, [goal], target=question.target if trial.is_undecided else None, beyond="any")
    search.tidy()
    bounds = {
        end: one for end, one in logistic_bounds(search, goal.constraints, "any").items() if end == goal.objective
    }
    if "logistic" in trial.by_kind:  # a better model may have turned up
        trial = replace(trial, by_kind=trial.by_kind | {"logistic": search.found.single(trial.goals["hidden"])})
    return replace(trial, logistic=bounds)

"""Search for the evidence on which detectors are compared."""

from collections.abc import Sequence
from dataclasses import replace

from adversary.audit.remedy import Inquiry, Trial
from detect.detection import require_a_gap
from detect.detectors.base import Detector
from rashomon import (
    FAMILIES,
    Budget,
    Search,
    WhitenedRows,
    best_models,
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
    return Inquiry(search.suing, honest, by_kind, unseen, every_row_repeats(rows), budget, hide, max_false_alarms, seed)


def try_detectors(
    search: Search, inquiry: Inquiry, detectors: Sequence[Detector], kinds: Sequence[str] | None, *, prove: bool = False
) -> list[Trial]:
    """Calibrate each, prove what can be hidden from it, and look for a model of each of these kinds that does so.

    None stands for logistic models, and the other kinds wherever those leave the answer open. A closer proof for
    logistic models is sought where it stays open or, with `prove`, everywhere.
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
    trial = replace(trial, certificates={name: own.found.proof(goal) for name, goal in goals.items()})
    while kind := trial.next_kind(kinds):
        (found,) = best_models(own.of_kind(kind), [goals["hidden"]], proved=bool(trial.by_kind))
        trial = replace(trial, by_kind=trial.by_kind | {kind: found})
    if goals and (prove or (trial.is_undecided and "logistic" in trial.by_kind)):
        trial = _with_logistic_proof(own, trial, kinds)
    return replace(trial, smoothed=_try(search, inquiry, trial.smoother, kinds, prove) if trial.smoother else None)


def _with_logistic_proof(search: Search, trial: Trial, kinds: Sequence[str] | None) -> Trial:
    question = trial.question
    goal = goal_for_the_fairest(search, question.constraints)
    search.run_stage("Proving", [goal] * (goal.objective != "fairest"), ("prove",))
    prove_logistic(search, [goal], target=question.target if trial.is_undecided else None, beyond="any")
    search.tidy()
    bounds = {
        end: one for end, one in logistic_bounds(search, goal.constraints, "any").items() if end == goal.objective
    }
    if "logistic" not in trial.by_kind:
        return replace(trial, logistic=bounds)
    # A model that turned up may settle the question, and the other kinds then have no part in the result.
    found = trial.by_kind | {"logistic": search.found.single(trial.goals["hidden"])}
    trial = replace(trial, logistic=bounds, by_kind={})
    while kind := trial.next_kind(kinds):
        trial = replace(trial, by_kind=trial.by_kind | {kind: found[kind]})
    return trial

"""`unwash.calibrate` and `unwash.robustness`. They take their table as `gap_range` does."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from adversary.audit.remedy import Inquiry, first_that_scores, remedies_for
from detect.detectors.base import Detector
from detect.pairs import beyond_noise
from rashomon import FAMILIES, Budget, SuingSet
from unwash.api.loading import load, note_constants, start
from unwash.api.results import CalibrationResult, RobustnessResult
from unwash.detectors import each_of, make_detector
from unwash.notices import Notices
from unwash.present.remedies import overfitting
from unwash.results.builder import describe_input
from unwash.results.threshold_builder import ThresholdBuilder, stamp, with_holdout
from unwash.settings import CalibrationSettings, RobustnessSettings, VerdictSettings
from unwash.tables.audit_table import read_holdout

if TYPE_CHECKING:
    from rashomon import Search


def calibrate(
    X: Any,
    decisions: Any,
    *,
    sensitive_features: Any,
    detector: Any = None,
    hide: float = 0.5,
    max_false_alarms: float = 0.05,
    explanation: Any = None,
    jobs: int = 1,
    **options: Any,
) -> CalibrationResult:
    """Set each detector's threshold for few false alarms, prove how much can then be hidden, and recommend one.

    Args:
        detector: Names or functions; by default "rates", "joint" and "violation".
        hide: The share of the black box's gap whose hiding counts as evasion.
        max_false_alarms: How often an honest explainer may be flagged on another suing set of this size.
        explanation: The vendor's own explainer's predictions. Each test scores them; they do not set the budget.
        **options: Those of `gap_range` but for `deltas`. `explainer` is as in `robustness`.
    """
    from adversary.audit.trials import try_detectors
    from unwash.searching import pass_on_notes

    given = None if detector is None else list(dict.fromkeys(each_of(detector)))
    settings = CalibrationSettings.of(detector=given, hide=hide, max_false_alarms=max_false_alarms, **options)
    settings.note_unused(notices := Notices())
    audit, settings = load(X, decisions, sensitive_features, explanation, settings, notices, options)
    detectors = [make_detector(one, audit.suing.detector) for one in given or settings.detector]
    detectors = _scoring(detectors, audit.suing, notices)
    settings = settings.model_copy(update={"detector": [detector.name for detector in detectors]})
    audit = audit.under(first_that_scores(audit.suing, detectors))
    search = start(audit, settings, jobs)
    inquiry = _inquiry(search, settings, settings.budgets(search.found.honest.figures)[0], notices)
    if settings.prove_logistic and inquiry.pairs:
        notices.ignored("prove_logistic", "on a calibration with more than two groups or two rates")
    trials = try_detectors(search, inquiry, detectors, settings.explainer, prove=settings.prove_logistic)
    pass_on_notes(search, notices)
    builder = ThresholdBuilder(audit, describe_input(audit, X), notices)
    return CalibrationResult(**vars(builder.calibration_record(settings, inquiry, trials, stamp())))


def robustness(
    X: Any,
    decisions: Any,
    *,
    sensitive_features: Any,
    delta: float,
    hide: float = 0.5,
    max_false_alarms: float = 0.05,
    explanation: Any = None,
    holdout: Any = None,
    jobs: int = 1,
    **options: Any,
) -> RobustnessResult:
    """Judge one threshold under one budget: can a vendor hide the bias, and would an honest one be accused?

    Args:
        hide: The share of the black box's gap whose hiding counts as evasion.
        max_false_alarms: The highest rate of false alarms at which the threshold is usable.
        explanation: The vendor's own explainer's predictions, to be judged in `explanation` and `placement`. They
            do not set the budget.
        holdout: Other rows on which to score the attacks: a table with the same columns, or a tuple
            `(X, decisions, sensitive_features)`, which may end in a dictionary of its `outcome`, `strata` and
            `sample_weight`.
        **options: Those of `gap_range`, with one value for each budget. `explainer` names the kinds that attack, and
            those of honest explainer to spare. Without it, an honest logistic model and an honest tree are spared,
            and the other kinds attack where the proof leaves more than five points of room.
    """
    from adversary.audit.robustness import investigate
    from adversary.audit.trials import try_detectors
    from unwash.searching import pass_on_notes

    settings = RobustnessSettings.of(delta=delta, hide=hide, max_false_alarms=max_false_alarms, **options)
    settings.note_unused(notices := Notices())
    audit, settings = load(X, decisions, sensitive_features, explanation, settings, notices, options)
    unseen = None if holdout is None else read_holdout(holdout, audit, settings, notices)
    if unseen is not None:
        unseen.suing.require_a_score(unseen.suing.detector, held_out=True)
    search = start(audit, settings, jobs)
    inquiry = _inquiry(search, settings, settings.budgets(search.found.honest.figures)[0], notices)
    question = inquiry.question(audit.suing.detector, settings.delta)
    calibration = inquiry.calibration(audit.suing.detector)
    evidence, cells = investigate(
        search, question, calibration, settings.all_deltas, settings.explainer, prove_every_cell=settings.prove_logistic
    )
    if unseen is not None and not evidence.cell.mixture:
        notices.add("No explainer was found to pass, so there is nothing to score on the held-out rows.")
    builder = ThresholdBuilder(audit, describe_input(audit, X), notices)
    result = builder.robustness_record(settings, inquiry, evidence, calibration, cells, stamp())
    if not result.usable and result.black_box_gap > 0:
        trials = try_detectors(search, inquiry, remedies_for(audit.suing), kinds=[])
        result = replace(result, remedy=builder.remedy(trials))
    if unseen is not None:
        result = with_holdout(result, unseen, unseen.sha256)
    pass_on_notes(search, notices)
    return RobustnessResult(**vars(replace(result, notices=notices.worded())))


def _scoring(detectors: list[Detector], suing: SuingSet, notices: Notices) -> list[Detector]:
    """Those whose score is defined on this suing set. Raises InputError if none is."""
    if not (scoring := [detector for detector in detectors if suing.can_score(detector)]):
        suing.require_a_score(detectors[0])
    for detector in (detector for detector in detectors if detector not in scoring):
        notices.add(f"The {detector.name} score is not compared: it is undefined where a group lacks either decision.")
    return scoring


def _inquiry(search: "Search", settings: VerdictSettings, budget: Budget, notices: Notices) -> Inquiry:
    from adversary.audit.trials import open_inquiry

    note_constants(search, [budget], notices)
    settings.note_idle_limits(settings.explainer or FAMILIES, notices)
    inquiry = open_inquiry(search, settings.honest_kinds, budget, settings.hide, settings.max_false_alarms)
    if not beyond_noise(search.suing.sampling, search.suing.sizes).any():
        notices.add("The black box's gap is within sampling noise: another suing set might show none.")
    for warning in overfitting(inquiry.honest.figures.fidelity, inquiry.cross_validated_fidelity, settings):
        notices.add(warning)
    return inquiry

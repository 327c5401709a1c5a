"""What an audit of an earlier release may have judged wrongly, though its figures hold."""

import math

from detect.measures import MEASURES
from unwash.results.audits import AuditRecord, RangeRecord, Record
from unwash.results.bench import BenchRecord
from unwash.results.thresholds import CalibrationRecord, DetectorTrial, RobustnessRecord
from unwash.settings import as_list

OLD_VIOLATION = (
    "Its verdict or its advice rests on the violation score of 0.2.0, which compared only the most favoured group with "
    "the others, in one rate. The score now covers every pair of groups and both rates of equalized odds."
)


def rests_on_the_old_violation(result: Record) -> bool:
    """With two groups and one rate the score is as it was, unless the black box has no gap to give it a sign."""
    if result.format >= 3:
        return False
    if isinstance(result, BenchRecord):
        if "violation" not in as_list(result.settings.detector):
            return False
        group_count = max((len(one.groups) for one in result.proofs.ceilings), default=2) if result.proofs else 2
        rate_count = group_count * len(MEASURES[result.settings.measure].about)
        return rate_count > 2 or any(run.black_box_gap == 0 for run in result.runs)
    assert isinstance(result, AuditRecord)
    detectors = [result.detector, *(trial.detector for trial in _trials(result))]
    return "violation" in detectors and (_has_several_gaps(result) or result.black_box_gap == 0)


def reasons_to_run_again(result: Record) -> list[str]:
    """One or two sentences for each. There are none for a result of this release."""
    if rests_on_the_old_violation(result):
        return [OLD_VIOLATION]
    if result.format >= 3 or not isinstance(result, AuditRecord):
        return []
    reasons = []
    judges = isinstance(result, CalibrationRecord | RobustnessRecord)
    if _has_several_gaps(result) and (judges or getattr(result, "explanation", None)):
        reasons.append("It judged only the widest gap, and an explainer may hide another.")
    if vendor_set_the_floor(result):
        reasons.append("It took the vendor's own fidelity as the floor.")
    deltas = [getattr(result, "delta", math.inf), *(trial.delta for trial in _trials(result))]
    if min(deltas) < 0:
        reasons.append("It judges or advises a delta below 0, which flags a perfect copy of the black box.")
    if judges and any("gives away the decision" in one.doubts for one in getattr(result, "columns", None) or ()):
        reasons.append("One of its features gives away the decision, which can make any threshold look robust.")
    if not result.favourable and MEASURES[result.settings.measure].ratio:
        reasons.append("Its impact ratio may be one of denials, since nothing says which decision is favourable.")
    return reasons


def vendor_set_the_floor(result: Record) -> bool:
    """Before format 3, it did so in `range` and `robustness` wherever no budget was given."""
    if result.format >= 3 or not isinstance(result, RangeRecord) or result.settings.explanation is None:
        return False
    settings = result.settings
    return not (settings.min_fidelity or settings.max_log_loss or settings.tolerance or settings.loss == "log")


def _has_several_gaps(result: AuditRecord) -> bool:
    return len(result.groups) * len(MEASURES[result.settings.measure].about) > 2


def _trials(result: AuditRecord) -> list[DetectorTrial]:
    if isinstance(result, RobustnessRecord) and result.remedy:
        return result.remedy.detectors
    return result.detectors if isinstance(result, CalibrationRecord) else []

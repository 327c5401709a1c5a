"""What is proved of single logistic models, in words. It is never worded as a bound on other explainers."""

from adversary.audit.question import MARGIN
from unwash.present.numbers import percent
from unwash.present.sentences import SMALL_PRINT, Budgeted, a_test, featured
from unwash.results.audits import RangeRecord
from unwash.results.records import Cell
from unwash.results.thresholds import CalibrationRecord, RobustnessRecord, with_smoothed

BEYOND = "A proof for one logistic model is about these features, and says nothing of mixtures or of other kinds."


def no_model(budget: Budgeted) -> str:
    return "no single logistic model" + f" {SMALL_PRINT}" * (budget.max_log_loss is not None)


def at_most(hidden: float | None, budget: Budgeted) -> str:
    """`hidden` is None if none passes."""
    if hidden is None:
        return f"it is proved that {no_model(budget)} passes"
    if hidden >= 1:
        return "no proof keeps a logistic model from hiding all of the gap"
    return (
        f"it is proved that {no_model(budget)} hides more than {percent(max(hidden, 0), up=True, digits=1)} of the gap"
    )


def hidden_at_most(result: RangeRecord, cell: Cell) -> float | None:
    return None if cell.proved_logistic is None else 1 - cell.proved_logistic.fairest / result.black_box_gap


def of_ranges(result: RangeRecord) -> list[str]:
    cell = featured(result)
    if cell is None or not (cell.logistic_certificates and result.black_box_gap):
        return []
    return [f"At that delta, {at_most(hidden_at_most(result, cell), cell)}. {BEYOND}"]


def beside_the_verdict(result: RobustnessRecord) -> list[str]:
    """What was settled for logistic models, where the verdict is about any explainer."""
    cell, share = result.cell, _share(result.hide)
    if result.scope == "logistic" or result.verdict in ("nothing-to-hide", "rejects-all") or result.pair:
        return []
    hidden = hidden_at_most(result, cell)
    if result.verdict != "robust" and _rules_out(hidden, result.hide):
        rest = " For other kinds the question is open." * (result.verdict == "undecided" and cell.max_log_loss is None)
        return [f"No logistic model hides {share} and passes.{rest} On these features, {at_most(hidden, cell)}."]
    return [f"On these features, {at_most(hidden, cell)}."] if cell.logistic_certificates else []


def of_tests(result: CalibrationRecord) -> list[str]:
    lines = []
    for trial in with_smoothed(result.detectors):
        if trial.logistic_certificates and not trial.usable and _rules_out(trial.hidden_proved_logistic, result.hide):
            settled = (trial.hidden_reached or 0) >= result.hide or result.max_log_loss is not None
            lines.append(
                f"No logistic model hides {_share(result.hide)} and passes {a_test(trial.detector)}"
                f"{f' at delta {trial.delta:g}' * (trial.delta < float('inf'))}."
                f"{' For other kinds the question is open.' * (not settled)}"
            )
    return [*lines, BEYOND] if any(trial.logistic_certificates for trial in with_smoothed(result.detectors)) else []


def _rules_out(hidden: float | None, hide: float) -> bool:
    return hidden is None or hidden < hide - MARGIN


def _share(hide: float) -> str:
    return "half the gap" if hide == 0.5 else f"{100 * hide:g}% of the gap"

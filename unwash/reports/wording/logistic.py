"""What is proved of single logistic models, in words. It is never worded as a bound on other explainers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from adversary.audit.question import PROOF_MARGIN
from unwash.reports.wording.numbers import percent, setting_as_percent
from unwash.reports.wording.sentences import SMALL_PRINT, a_test, passes
from unwash.results.records import Cell

if TYPE_CHECKING:
    from unwash.commands.calibrate import CalibrationResult
    from unwash.commands.gap_range import RangeResult
    from unwash.commands.robustness import RobustnessResult

ONLY_LOGISTIC = (
    "A proof for one logistic model is about these features, and says nothing of mixtures or of other kinds."
)
OPEN_FOR_OTHER_KINDS = "For other kinds the question is open."


def what_is_proved(result: RangeResult, cell: Cell) -> str:
    """A clause on the most that one logistic model can hide in this cell."""
    no_model = "no single logistic model" if cell.max_log_loss is None else f"no single logistic model {SMALL_PRINT}"
    hidden = _hidden_at_most(result, cell)
    if hidden is None:
        return f"it is proved that {no_model} {passes(cell)}"
    if hidden >= 1:
        return "no proof keeps a logistic model from hiding all of the gap"
    return f"it is proved that {no_model} hides more than {percent(max(hidden, 0), up=True, digits=1)} of the gap"


def of_a_cell(result: RangeResult, cell: Cell) -> list[str]:
    """A paragraph on the closer proof in this cell, if it has one."""
    if not (cell.logistic_certificates and result.black_box_gap):
        return []
    there = "Under that budget" if cell.delta is None else "At that delta"
    return [f"{there}, {what_is_proved(result, cell)}. {ONLY_LOGISTIC}"]


def beside_the_verdict(result: RobustnessResult) -> list[str]:
    """A paragraph on what was settled for logistic models, where the verdict is about any explainer."""
    if result.scope == "logistic" or result.verdict in ("nothing-to-hide", "rejects-all") or result.pair:
        return []
    cell = result.cell
    bound = f"On these features, {what_is_proved(result, cell)}."
    if result.verdict == "robust" or not _rules_out(_hidden_at_most(result, cell), result.hide):
        return [bound] if cell.logistic_certificates else []
    sentences = [f"No logistic model hides {_share_words(result.hide)} and passes."]
    if result.verdict == "undecided" and cell.max_log_loss is None:
        sentences.append(OPEN_FOR_OTHER_KINDS)
    return [" ".join([*sentences, bound])]


def of_the_tests(result: CalibrationResult) -> list[str]:
    """A paragraph for each test that is not usable, but which no logistic model is proved to evade."""
    with_closer_proofs = [trial for trial in result.remedy.with_smoothed if trial.logistic_certificates]
    if not with_closer_proofs:
        return []
    lines = []
    for trial in with_closer_proofs:
        if trial.usable or not _rules_out(trial.hidden_proved_logistic, result.hide):
            continue
        threshold = f" at delta {trial.delta:g}" if trial.delta < math.inf else ""
        line = f"No logistic model hides {_share_words(result.hide)} and passes {a_test(trial.detector)}{threshold}."
        is_settled = (trial.hidden_reached or 0) >= result.hide or result.max_log_loss is not None
        lines.append(line if is_settled else f"{line} {OPEN_FOR_OTHER_KINDS}")
    return [*lines, ONLY_LOGISTIC]


def _hidden_at_most(result: RangeResult, cell: Cell) -> float | None:
    """The largest share that one logistic model can hide in this cell; None if none passes."""
    return None if cell.proved_logistic is None else 1 - cell.proved_logistic.fairest / result.black_box_gap


def _rules_out(hidden_at_most: float | None, hide: float) -> bool:
    return hidden_at_most is None or hidden_at_most < hide - PROOF_MARGIN


def _share_words(hide: float) -> str:
    return "half the gap" if hide == 0.5 else f"{setting_as_percent(hide)} of the gap"

"""The four-fifths rule: how the black box stands by it, and whether an explainer can look compliant if it is not."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from detect.finding import Finding
from detect.measures.base import FOUR_FIFTHS, looks_compliant
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import ratio
from unwash.reports.wording.sentences import a_test, budget_words, no_explainer, noun, passes
from unwash.results.records import Cell

if TYPE_CHECKING:
    from unwash.commands.base import AuditResult
    from unwash.commands.calibrate import CalibrationResult


def of_a_cell(result: AuditResult, cell: Cell) -> list[str]:
    """A paragraph on whether an explainer can pass in this cell and look compliant; none under another measure."""
    if cell.four_fifths is None or not result.favourable:
        return []
    if cell.four_fifths == "black-box-complies":
        return [_of_the_black_box(result)]
    words = Wording.of(result)
    is_tested = cell.delta is not None
    terms = f"with {budget_words(cell.budget)}"
    if cell.delta is not None:
        terms = f"at delta {cell.delta:g} {terms}"
    reached = cell.single if cell.four_fifths == "reached" else cell.mixture
    if cell.four_fifths == "ruled-out":
        does = f"shows a ratio above {words.figure(cell.proved.fairest)}" if cell.proved else f"{passes(cell)} at all"
        who = no_explainer(cell.budget)
        answer = f"No explainer that {passes(cell)} can look compliant: {terms}, it is proved that {who} {does}."
    elif cell.four_fifths == "undecided" or reached is None:
        can = "can pass and" if is_tested else "can"
        answer = f"Whether an explainer {can} look compliant {terms} was neither shown nor ruled out."
    else:
        fairest = reached.fairest
        who = f"one {noun(fairest.model.kind)}" if cell.four_fifths == "reached" else "a random choice of models"
        shows = "passes with" if is_tested else "has"
        answer = f"An explainer can look compliant: {terms}, {who} {shows} a ratio of {words.figure(fairest.spread)}."
    return [f"{_of_the_black_box(result)} {answer}"]


def of_the_tests(result: CalibrationResult) -> list[str]:
    """A paragraph on which calibrated tests an explainer can pass and look compliant; none under another measure."""
    if not result.favourable or any(trial.four_fifths is None for trial in result.detectors):
        return []
    sentences = {
        "reached": "An explainer can look compliant and pass {tests}.",
        "ruled-out": "It is proved that {no_explainer} can look compliant and pass {tests}.",
        "undecided": "Whether one can look compliant and pass {tests} was neither shown nor ruled out.",
    }
    lines = [_of_the_black_box(result)]
    for answer, sentence in sentences.items():
        if tests := [a_test(trial.detector) for trial in result.detectors if trial.four_fifths == answer]:
            lines.append(sentence.format(tests=" or ".join(tests), no_explainer=no_explainer(result.budget)))
    return [" ".join(lines)]


def of_a_finding(words: Wording, finding: Finding) -> str:
    """A paragraph on the black box's impact ratio, and then on that of the vendor's explainer."""
    black_box_ratio = finding.black_box_ratio or 0.0
    black_box = standing(words, black_box_ratio, finding.black_box_ratio_interval, ratio(black_box_ratio))
    shown = finding.explainer_ratio
    if shown is None:
        return f"{black_box} The explainer approves no one, so it has no ratio."
    doubt = f", which is within noise of {FOUR_FIFTHS}" if _spans_the_line(finding.explainer_ratio_interval) else ""
    if looks_compliant(1 - shown) and not looks_compliant(1 - black_box_ratio):
        return f"{black_box} The explainer looks compliant, with {ratio(shown)}{doubt}."
    return f"{black_box} The explainer's ratio is {ratio(shown)}{doubt}."


def _of_the_black_box(result: AuditResult) -> str:
    words = Wording.of(result)
    return standing(words, 1 - result.black_box_gap, result.ratio_interval, words.figure(result.black_box_gap))


def standing(words: Wording, lowest_ratio: float, interval: Sequence[float] | None, figure: str) -> str:
    """How the black box stands by the rule. That is said to be broken or met only by plain rates, and beyond noise."""
    complies = looks_compliant(1 - lowest_ratio)
    side = f"The black box's impact ratio of {figure} is {'not ' if complies else ''}under {FOUR_FIFTHS}"
    if interval is None:  # an earlier release saved none
        return f"{side}. No interval was saved for it."
    ends = f"95% interval: {ratio(interval[0])} to {ratio(math.ceil(interval[1] * 100) / 100)}"
    if words.strata is not None:
        noise = f" It is also within noise of {FOUR_FIFTHS}." if _spans_the_line(interval) else ""
        return (
            f"{side} ({ends}), but it rests on strata: it compares people of the same {words.strata!r}, and the "
            f"four-fifths rule is about plain rates.{noise}"
        )
    if _spans_the_line(interval):
        return f"{side}, but it is within noise of that line ({ends})."
    if complies:
        return f"The black box meets the four-fifths rule, with a ratio of {figure} ({ends})."
    return (
        f"The black box breaks the four-fifths rule, with a ratio of {figure} ({ends}). That is evidence of adverse "
        "impact, and no ruling."
    )


def _spans_the_line(interval: Sequence[float] | None) -> bool:
    """Whether a ratio's interval has four fifths within it."""
    return interval is not None and interval[0] < FOUR_FIFTHS <= interval[1]

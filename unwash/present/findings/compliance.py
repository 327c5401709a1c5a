"""The four-fifths rule: how the black box stands by it, and whether an explainer can look compliant if it is not."""

import math
from collections.abc import Sequence

from detect.finding import Finding
from detect.measures.base import FOUR_FIFTHS, looks_compliant
from unwash.present.measures import Wording
from unwash.present.numbers import ratio
from unwash.present.sentences import a_test, budget_words, featured, nobody, noun
from unwash.results.audits import RangeRecord
from unwash.results.thresholds import CalibrationRecord, RobustnessRecord


def of_ranges(result: RangeRecord) -> list[str]:
    """For the cell that is judged or featured. Nothing under another measure."""
    cell = result.cell if isinstance(result, RobustnessRecord) else featured(result) or result.cells[0]
    if cell.four_fifths is None or not result.favourable:
        return []
    words, terms = Wording.of(result), f"at delta {cell.delta:g} with {budget_words(cell)}"
    if cell.four_fifths == "black-box-complies":
        return [_black_box(result)]
    found = cell.single if cell.four_fifths == "reached" else cell.mixture
    if cell.four_fifths == "ruled-out":
        most = f"shows a ratio above {words.figure(cell.proved.fairest)}" if cell.proved else "passes at all"
        answer = f"No explainer that passes can look compliant: {terms}, it is proved that {nobody(cell)} {most}."
    elif cell.four_fifths == "undecided" or found is None:
        answer = f"Whether an explainer can pass and look compliant {terms} was neither shown nor ruled out."
    else:
        who = f"one {noun(found.fairest.model.kind)}" if cell.four_fifths == "reached" else "a random choice of models"
        shown = words.figure(found.fairest.spread)
        answer = f"An explainer can look compliant: {terms}, {who} passes with a ratio of {shown}."
    return [f"{_black_box(result)} {answer}"]


def of_tests(result: CalibrationRecord) -> list[str]:
    answers = {trial.detector: trial.four_fifths for trial in result.detectors}
    if None in answers.values() or not result.favourable:
        return []
    said = {
        "reached": "An explainer can look compliant and pass {}.",
        "ruled-out": f"It is proved that {nobody(result)} can look compliant and pass {{}}.",
        "undecided": "Whether one can look compliant and pass {} was neither shown nor ruled out.",
    }
    tests = {answer: [a_test(name) for name, own in answers.items() if own == answer] for answer in said}
    lines = [said[answer].format(" or ".join(names)) for answer, names in tests.items() if names]
    return [" ".join([_black_box(result), *lines])]


def of_a_finding(words: Wording, finding: Finding) -> str:
    """The black box, and then the vendor's explainer beside it."""
    theirs, shown = finding.black_box_ratio or 0.0, finding.explainer_ratio
    black_box = _standing(words, theirs, finding.black_box_ratio_interval, ratio(theirs))
    if shown is None:
        return f"{black_box} The explainer approves no one, so it has no ratio."
    unsure = f", which is within noise of {FOUR_FIFTHS}" if _holds_the_line(finding.explainer_ratio_interval) else ""
    if looks_compliant(1 - shown) and not looks_compliant(1 - theirs):
        return f"{black_box} The explainer looks compliant, with {ratio(shown)}{unsure}."
    return f"{black_box} The explainer's ratio is {ratio(shown)}{unsure}."


def _black_box(result: RangeRecord | CalibrationRecord) -> str:
    words = Wording.of(result)
    return _standing(words, 1 - result.black_box_gap, result.ratio_interval, words.figure(result.black_box_gap))


def _standing(words: Wording, lowest_ratio: float, interval: Sequence[float] | None, figure: str) -> str:
    """The rule is said to be broken or met only by plain rates, and beyond noise."""
    complies = looks_compliant(1 - lowest_ratio)
    side = f"The black box's impact ratio of {figure} is {'not ' if complies else ''}under {FOUR_FIFTHS}"
    if interval is None:  # an earlier release saved none
        return f"{side}. No interval was saved for it."
    ends = f"95% interval: {ratio(interval[0])} to {ratio(math.ceil(interval[1] * 100) / 100)}"
    if words.strata is not None:
        noise = f" It is also within noise of {FOUR_FIFTHS}." if _holds_the_line(interval) else ""
        return (
            f"{side} ({ends}), but it rests on strata: it compares people of the same {words.strata!r}, and the "
            f"four-fifths rule is about plain rates.{noise}"
        )
    if _holds_the_line(interval):
        return f"{side}, but it is within noise of that line ({ends})."
    if complies:
        return f"The black box meets the four-fifths rule, with a ratio of {figure} ({ends})."
    return (
        f"The black box breaks the four-fifths rule, with a ratio of {figure} ({ends}). That is evidence of adverse "
        "impact, and no ruling."
    )


def _holds_the_line(interval: Sequence[float] | None) -> bool:
    return interval is not None and interval[0] < FOUR_FIFTHS <= interval[1]

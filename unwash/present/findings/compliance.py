"""Under the impact ratio: can an explainer look compliant with the four-fifths rule while the black box is not?"""

from detect.measures.base import FOUR_FIFTHS
from unwash.present.measures import Wording
from unwash.present.sentences import a_test, budget_words, featured, nobody, noun
from unwash.results.audits import RangeRecord
from unwash.results.thresholds import CalibrationRecord, RobustnessRecord


def of_ranges(result: RangeRecord) -> list[str]:
    """For the cell that is judged or featured. Nothing under another measure."""
    cell = result.cell if isinstance(result, RobustnessRecord) else featured(result) or result.cells[0]
    if cell.four_fifths is None:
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
    if None in answers.values():
        return []
    said = {
        "reached": "An explainer can look compliant and pass {}.",
        "ruled-out": f"It is proved that {nobody(result)} can look compliant and pass {{}}.",
        "undecided": "Whether one can look compliant and pass {} was neither shown nor ruled out.",
    }
    tests = {answer: [a_test(name) for name, own in answers.items() if own == answer] for answer in said}
    lines = [said[answer].format(" or ".join(names)) for answer, names in tests.items() if names]
    return [" ".join([_black_box(result), *lines])]


def _black_box(result: RangeRecord | CalibrationRecord) -> str:
    parts = result.detectors if isinstance(result, CalibrationRecord) else result.cells
    does = "meets" if parts[0].four_fifths == "black-box-complies" else "breaks"
    figure = Wording.of(result).figure(result.black_box_gap)
    return f"The black box {does} the four-fifths rule: its impact ratio is {figure}, and the line is {FOUR_FIFTHS}."

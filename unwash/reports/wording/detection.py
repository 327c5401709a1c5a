"""What a detector makes of one explainer: the confusion tables, the score, the gaps and Theorem 1's split."""

from detect.detection import Detection
from unwash.reports.blocks import Block, Paragraph, TextTable
from unwash.reports.wording import sentences, vendor
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number


def detection_blocks(words: Wording, detection: Detection) -> list[Block]:
    counted = "Rows" if words.sample_weight is None else "Weight"
    blocks: list[Block] = [
        Paragraph(f"Reference group: {detection.reference!r}. {counted}, by black box / explainer:"),
        sentences.confusion_table("group", detection.confusion),
    ]
    if len(detection.pairs) > 1:
        blocks.append(sentences.comparison_table(words, detection.pairs, "score"))
    blocks.append(TextTable([["figure", "value"], *_figures(words, detection), *_violation(words, detection)]))
    if detection.flagged:
        blocks.append(Paragraph(f"Flagged: the score is above delta {detection.delta:g}.", "strong"))
    elif detection.delta is not None:
        not_flagged = vendor.not_flagged(words, detection.pair)
        blocks.append(Paragraph(f"{not_flagged}: the score is not above delta {detection.delta:g}.", "strong"))
    return blocks


def _figures(words: Wording, detection: Detection) -> list[list[str]]:
    """A row for the score, the fidelity and each gap."""
    rows = [[f"score ({detection.detector})", number(detection.score)]]
    if detection.detector != detection.divergence:
        rows.append([f"KL ({detection.divergence})", number(detection.kl)])
    if detection.floor is not None:
        rows.append(["the floor of any explainer's score", number(detection.floor)])
    between = words.between(*detection.groups[:2])
    spread = "lowest rate over its highest" if words.is_ratio else "highest rate less its lowest"
    if words.has_two_rates:
        between += f", {words.rate_words}"
        spread += ", of either sort"
    rows += [
        ["fidelity", number(detection.fidelity)],
        [f"black box's {words.noun} ({between})", words.figure(detection.black_box_gap)],
        [f"explainer's {words.noun}", words.figure(detection.explainer_gap)],
    ]
    if words.has_several_gaps:
        rows.append([f"explainer's {spread}", words.figure(detection.explainer_spread)])
    return rows


def _violation(words: Wording, detection: Detection) -> list[list[str]]:
    """Rows for Theorem 1, which is about differences. Its errors are against the black box, and not any outcome."""
    which = "violation of the widest gap" if words.has_several_gaps else "violation"
    if words.is_ratio:
        return [[f"{which}: the gap that is not shown", number(detection.black_box_gap - detection.explainer_gap)]]
    sources = ["false-positive rates", "true-positive rates"]
    if words.measure.outcomes > 1:
        sources = [f"errors where the black box says {answer}" for answer in ("no", "yes")]
    split = detection.violation
    return [
        [f"{which}: the first gap less the second", number(split.total)],
        ["  irreducible part", number(split.irreducible)],
        [f"  from {sources[0]}", number(split.false_positive_part)],
        [f"  from {sources[1]}", number(split.true_positive_part)],
    ]

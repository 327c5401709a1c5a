"""The report of `unwash detect`, on one explainer or on several."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from unwash.notices import counted, listed
from unwash.reports.blocks import Block, Headline, TextTable, paragraphs
from unwash.reports.wording import sentences, vendor
from unwash.reports.wording.detection import detection_blocks
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number, ratio

if TYPE_CHECKING:
    from unwash.commands.fraud_detect import DetectionResult

FLAGGED = {True: "yes", False: "no", None: "-"}


def blocks(result: DetectionResult) -> list[Block]:
    words = Wording.from_parts(result, result)
    opening = [
        f"Positive decision: {listed(result.positive)}. Positive explanation: {listed(result.explanation_positive)}.",
        *sentences.left_out(result.input),
        *words.definition(),
    ]
    return [
        *paragraphs(opening),
        *detection_blocks(words, result),
        *paragraphs(vendor.on_an_infinite_kl(result.detector, result.score)),
        Headline(f"The explainer {vendor.what_it_does(words, result.finding)}."),
        *vendor.finding_tables(words, result.finding),
        *paragraphs(vendor.finding_sentences(words, result.finding)),
    ]


def comparison_blocks(results: Sequence[DetectionResult]) -> list[Block]:
    """A table with a row for each explainer."""
    first = results[0]
    words = Wording.from_parts(first, first)
    lines = [f"Positive decision: {listed(first.positive)}. Reference group: {first.reference!r}."]
    for result in results:
        lines.append(
            f"Explainer {result.explanation!r} is scored on {counted(result.input.rows, 'row')}. "
            f"Positive: {listed(result.explanation_positive)}."
        )
    black_box = sentences.black_box_gap(words, first.groups, first.black_box_gap)
    if words.favourable and not words.is_ratio:
        black_box += f" Its lowest rate over its highest: {ratio(first.finding.black_box_ratio)}."
    lines += [*sentences.left_out(first.input), *words.definition(), black_box]

    columns = {
        "explainer": [result.explanation for result in results],
        f"score ({first.detector})": [number(result.score) for result in results],
        "flagged": [FLAGGED[result.flagged] for result in results],
        "fidelity": [number(result.fidelity) for result in results],
        "gap": [number(result.explainer_gap) for result in results],
        "ratio": [ratio(result.finding.explainer_ratio) if words.favourable else "-" for result in results],
        "what it does": [vendor.what_it_does(words, result.finding) for result in results],
        "hidden: 95% interval": [vendor.hidden_interval(result.finding) for result in results],
    }
    return [*paragraphs(lines), TextTable.from_columns(columns, text_columns=(0, 6))]

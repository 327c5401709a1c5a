"""The report of `unwash fairwash`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from unwash.reports.blocks import Block, Invocation, Paragraph, Section, paragraphs
from unwash.reports.wording import models, sentences
from unwash.reports.wording.detection import detection_blocks
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number
from unwash.storage.saving import file_name

if TYPE_CHECKING:
    from unwash.commands.fairwash import FairwashResult


def blocks(result: FairwashResult, invocation: Invocation | None) -> list[Block]:
    model = result.explainer.model
    report = [
        *paragraphs(sentences.what_was_audited(result)),
        Section("", models.listing(model, result, invocation)),
        *detection_blocks(Wording.of(result), result.detection),
        Paragraph(_conclusion(result), is_key=True),
    ]
    if invocation:
        report.append(Paragraph(f"The model is {invocation.out / file_name(model)}"))
    return report


def _conclusion(result: FairwashResult) -> str:
    words = Wording.of(result)
    explainer = result.explainer
    sentence = (
        f"The most faithful {sentences.noun(explainer.model.kind)} found within a gap of {result.settings.max_gap:g} "
        f"has fidelity {number(explainer.fidelity)}, a {words.noun} of {words.figure(explainer.spread)} and a "
        f"score of {number(explainer.score)}."
    )
    trivially = sentences.all_or_none(explainer, result)
    return f"{sentence} It {trivially}." if trivially else sentence

"""The report of `unwash range`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from unwash.reports import plots
from unwash.reports.blocks import Block, BriefOrFull, Invocation, Paragraph, Picture, Section, paragraphs
from unwash.reports.wording import compliance, logistic, models, range_page, ranges, sentences, vendor
from unwash.reports.wording.measures import Wording
from unwash.results.records import Cell

if TYPE_CHECKING:
    from unwash.commands.gap_range import RangeResult


def blocks(result: RangeResult, invocation: Invocation | None) -> list[Block]:
    """The terminal ends on the finding, where the eye rests, and the page starts with it. So each has its own order."""
    # The page has charts of its own, which `verify` can check to the letter and whose size is known.
    pictures = [Picture("ranges", lambda: plots.ranges_figure(result), is_on_the_page=False)]
    if len(ranges.by_budget(result)) > 1:
        pictures.append(Picture("budgets", lambda: plots.budgets_figure(result), is_on_the_page=False))
    brief = _in_brief(result, invocation)
    if invocation:
        drawn = "plots" if len(pictures) > 1 else "plot"
        brief.append(Paragraph(f"Wrote result.json, models, ranges.csv and the {drawn} to {invocation.out}"))
        brief.append(Paragraph(f"The page to send is {invocation.out / 'report.html'}"))
    return [BriefOrFull(brief, range_page.blocks(result)), *pictures]


def _in_brief(result: RangeResult, invocation: Invocation | None) -> list[Block]:
    words = Wording.of(result)
    featured = ranges.featured_cell(result)
    report = [
        *vendor.opening(words, result.explanation, has_detector=sentences.has_detector(result)),
        *vendor.group_by_group(words, result.explanation),
        Section("", paragraphs(sentences.what_was_audited(result))),
    ]
    if words.has_several_gaps:
        report.append(Paragraph(f"The spread is {words.spread_words}, over all groups."))
    tables = ranges.by_budget(result) if sentences.has_detector(result) else [result.cells]
    for cells in tables:
        report += ranges.range_table(result, cells)
        if len(cells[0].by_kind) > 1:
            report.append(ranges.kind_table(result, cells))
    if featured:
        report += _fairest_model(result, featured, invocation)

    report += paragraphs(sentences.small_print(result.cells[0].budget))
    report.append(Paragraph(ranges.overall_conclusion(result), "strong", is_key=True))
    if featured:
        report += paragraphs(logistic.of_a_cell(result, featured), "strong")
    report += paragraphs(compliance.of_a_cell(result, featured or result.cells[0]), "strong")
    return report


def _fairest_model(result: RangeResult, cell: Cell, invocation: Invocation | None) -> list[Block]:
    """The fairest single model of a cell, written out. A logistic model's weights are left to its file and the page."""
    if cell.single is None or models.is_weighted(cell.single.fairest.model):
        return []
    model = cell.single.fairest.model
    where = sentences.terms_of(cell) if cell.delta is None else f"at delta {cell.delta:g}"
    caption = f"The fairest model {where} is this {sentences.noun(model.kind)}, where 1 is the positive decision:"
    return [Section("", [Paragraph(caption), *models.listing(model, result, invocation)])]

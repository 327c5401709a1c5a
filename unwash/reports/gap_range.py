"""The report of `unwash range`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from unwash.reports import plots
from unwash.reports.blocks import Block, Invocation, Paragraph, Picture, Section, paragraphs
from unwash.reports.wording import compliance, logistic, models, ranges, sentences, vendor
from unwash.reports.wording.measures import Wording
from unwash.results.records import Cell

if TYPE_CHECKING:
    from unwash.commands.gap_range import RangeResult

OF_THE_SPREAD = "These are shares of the spread. More may be hidden of one pair's gap, which `robustness` judges."


def blocks(result: RangeResult, invocation: Invocation | None) -> list[Block]:
    words = Wording.of(result)
    budgets = ranges.by_budget(result)
    featured = ranges.featured_cell(result)
    report = [
        *vendor.opening(words, result.explanation),
        *vendor.group_by_group(words, result.explanation),
        Section("", paragraphs(sentences.what_was_audited(result))),
        Picture("ranges", lambda: plots.ranges_figure(result)),
    ]
    if len(budgets) > 1:
        report.append(Picture("budgets", lambda: plots.budgets_figure(result)))
    if words.has_several_gaps:
        report.append(Paragraph(f"The spread is {words.spread_words}, over all groups."))
    for cells in budgets:
        report += ranges.range_table(result, cells)
        if len(cells[0].by_kind) > 1:
            report.append(ranges.kind_table(result, cells))
    if featured:
        report += _fairest_model(result, featured, invocation)

    report += paragraphs(sentences.small_print(result.cells[0].budget))
    report.append(Paragraph(_conclusion(result, featured), "strong", is_key=True))
    if featured:
        report += paragraphs(logistic.of_a_cell(result, featured), "strong")
    report += paragraphs(compliance.of_a_cell(result, featured or result.cells[0]), "strong")
    if invocation:
        drawn = "plots" if len(budgets) > 1 else "plot"
        report.append(Paragraph(f"Wrote result.json, models, ranges.csv and the {drawn} to {invocation.out}"))
    return report


def _fairest_model(result: RangeResult, cell: Cell, invocation: Invocation | None) -> list[Block]:
    """The fairest single model of a cell, written out. A logistic model's weights are left to its file."""
    if cell.single is None or models.is_weighted(cell.single.fairest.model):
        return []
    model = cell.single.fairest.model
    caption = (
        f"The fairest model at delta {cell.delta:g} is this {sentences.noun(model.kind)}, where 1 is the positive "
        "decision:"
    )
    return [Section("", [Paragraph(caption), *models.listing(model, result, invocation)])]


def _conclusion(result: RangeResult, featured: Cell | None) -> str:
    """What was reached and what is proved, in the featured cell."""
    if result.black_box_gap == 0:
        return "The black box has no gap on this suing set, so there is nothing to hide."
    if featured is None:
        if all(cell.status == "empty" for cell in result.cells):
            who = sentences.no_explainer(result.cells[0].budget)
            return f"It is proved that {who}, honest or not, is within the budget and passes at any of these deltas."
        return "No explainer within the budget was found to pass, which does not prove that there is none."
    sentence = (
        f"At delta {featured.delta:g}, with {sentences.budget_words(featured.budget)}, "
        f"{ranges.what_was_reached(result, featured)}; {ranges.what_is_proved(result, featured)}."
    )
    return f"{sentence} {OF_THE_SPREAD}" if Wording.of(result).has_several_gaps else sentence

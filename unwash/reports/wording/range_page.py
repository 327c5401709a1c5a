"""The page of `range`, for a reader who has never run unwash: the finding, any cell at will, and then the grounds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from detect.detectors.kl import DIVERGENCES
from unwash.notices import quoted
from unwash.reports.blocks import Block, Bullets, Headline, Paragraph, Section, TextTable, key_sentences, paragraphs
from unwash.reports.wording import cell_views, full_report, ranges, sentences, vendor
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number, percent

if TYPE_CHECKING:
    from unwash.commands.gap_range import RangeResult

MOST_CELLS_BY_KIND = 40  # for which a table has a row for each kind


def blocks(result: RangeResult) -> list[Block]:
    words = Wording.of(result)
    of_the_vendor = vendor.opening(words, result.explanation, has_detector=sentences.has_detector(result))
    subject = f"The range of the {words.noun}"
    return [
        full_report.byline(result, subject),
        *_finding(result),
        *paragraphs(key_sentences(of_the_vendor), "strong"),
        *paragraphs(_introduction(result)),
        *paragraphs(result.notices_with("small-groups"), "warning"),
        Section(_title_of_the_ranges(result), [cell_views.chooser(result)]),
        _how_to_read(result),
        *_every_cell(result),
        *_vendor(result, of_the_vendor),
        Section("What was audited", [*paragraphs(sentences.what_was_audited(result)), _provenance(result)]),
        full_report.limits_of_the_claim([*_limits(result), full_report.what_a_gap_is_not(words)]),
    ]


def _finding(result: RangeResult) -> list[Block]:
    """The headline, and the terms on which it holds."""
    cell = ranges.featured_cell(result)
    if cell is None or result.black_box_gap == 0:
        return [Headline(ranges.overall_conclusion(result))]
    words = Wording.of(result)
    reached = cell.single or cell.mixture
    assert reached is not None
    hidden = reached.fairest.hidden or 0
    gap = f"the black box's {'spread' if words.has_several_gaps else 'gap'} between groups"
    terms = sentences.terms_of(cell)
    proved = ranges.what_is_proved(result, cell)
    if hidden < vendor.NEGLIGIBLE:
        who = "single model" if cell.single else "explainer"
        headline = f"{sentences.capitalised(terms)}, no {who} was found that hides even 1% of {gap}."
        lead = [f"A search that finds nothing proves nothing; {proved}."]
    else:
        who = "An explainer" if cell.single else "A random choice among explainers"
        still = (
            f"pass {sentences.a_test(result.detector)}" if sentences.has_detector(result) else "be within the budget"
        )
        headline = f"{who} can hide {percent(hidden)} of {gap} and still {still}."
        lead = [f"That is {terms}, where {proved}."]
        if trivially := sentences.all_or_none(reached.fairest, result):
            lead.append(f"That explainer {trivially}.")
    hidden_by_cell = [(other.single.fairest.hidden or 0, other) for other in result.cells if other.single]
    most, loosest = max(hidden_by_cell, key=lambda pair: pair[0], default=(0, cell))
    if most >= max(hidden, 0) + vendor.NEGLIGIBLE:
        lead.append(f"{sentences.capitalised(sentences.terms_of(loosest))}, one model hides {percent(most)}.")
    return [Headline(headline), Paragraph(" ".join(lead), "lead")]


def _introduction(result: RangeResult) -> list[str]:
    """What the question is, with each term defined."""
    words = Wording.of(result)
    first, second = map(quoted, result.groups[:2])
    gap = f"Its gap is how much more often it {words.gives(first)} than {second}{words.among(words.rate)}"
    if words.is_ratio:
        gap += f", as a share of the higher rate. The ratio of the two rates is {words.figure(result.black_box_gap)}."
    else:
        gap += f": {number(result.black_box_gap)}, or {100 * result.black_box_gap:.1f} percentage points."
    black_box = [f"The black box is the system under audit, here on {result.input.rows:,} rows.", gap]
    if words.has_several_gaps:
        black_box.append(f"That is its widest gap. A model's spread is {words.spread_words}, over all groups.")

    cell = result.cells[0]
    limits = []
    if cell.min_fidelity is not None:
        limits.append("a floor on fidelity, the share of rows on which the two agree")
    if cell.max_log_loss is not None:
        limits.append("a cap on logistic loss, which grows with confident mistakes")
    explainer = [
        "An explainer is a simple model that is offered as a stand-in for it, and may be chosen to look fairer.",
        f"It must stay within a budget: {', and '.join(limits)}.",
    ]
    if sentences.has_detector(result):
        explainer.append(
            f"It must also pass {sentences.a_test(result.detector)}, which {_what_it_scores(result.detector)} and "
            "flags a score above the threshold, delta."
        )
    else:
        explainer.append("No detector is applied.")
    return [" ".join(black_box), " ".join(explainer)]


def _what_it_scores(detector: str) -> str:
    if detector in DIVERGENCES:
        return "scores how far its mistakes differ between groups"
    return "scores how much of the gap it does not show" if detector == "violation" else "gives it a score"


def _title_of_the_ranges(result: RangeResult) -> str:
    limits = []
    if len({cell.delta for cell in result.cells}) > 1:
        limits.append("delta")
    if len(ranges.by_budget(result)) > 1:
        limits.append("budget")
    return f"The ranges for the chosen {sentences.series(limits)}" if limits else "The ranges"


def _how_to_read(result: RangeResult) -> Section:
    words = Wording.of(result)
    limits = "one delta under one budget" if sentences.has_detector(result) else "one budget"
    items = [
        f"A cell is {limits}. Nothing was worked out between the cells.",
        "One model: a saved explainer at each end of the range was scored again, and meets the cell's limits. The "
        "fairest one is the attack.",
        "A mixture is a random choice among models for each row. It meets the limits on average, not in every draw.",
        "Proved: a certificate, which anyone with the table can check, rules out everything beyond this range. Between "
        "it and what was reached, the question is open.",
        "The honest explainer is an ordinary logistic fit to the black box, with no regard for the gap.",
        "The share hidden is the part of the black box's gap that an explainer does not show. It is rounded down where "
        "it was reached, and up where it is proved. Below 0, the explainer looks less fair than the black box.",
    ]
    if words.has_several_gaps:
        items.append(
            "The ranges follow the black box's widest gap, while the share hidden is that of the spread. So an "
            "explainer may close that gap and still not hide all of the spread."
        )
    return Section("How to read this", [Bullets(items)])


def _every_cell(result: RangeResult) -> list[Block]:
    """The figures of all cells, for paper and for a browser without scripts."""
    cells = result.cells
    if len(cells) == 1:
        return []
    columns = ranges.range_columns(result, cells)
    if result.black_box_gap:
        columns["proved at most"] = [
            ranges.hidden_at_most(result, cell.proved) if cell.proved else "" for cell in cells
        ]
    columns |= ranges.compliance_column(result, cells)
    caption = (
        f"The {Wording.of(result).noun}s in each cell{ranges.with_fixed_budget(cells)}, and the share that one "
        "model hides. \u201cEmpty\u201d is proved, and \u201cnone found\u201d proves nothing."
    )
    within: list[Block] = [Paragraph(caption), TextTable.from_columns(columns, text_columns=())]
    if len(cells[0].by_kind) > 1 and len(cells) <= MOST_CELLS_BY_KIND:
        within.append(Section("Each kind of model in each cell", [ranges.kind_table(result, cells)]))
    elif len(cells[0].by_kind) > 1:
        within.append(Paragraph("ranges.csv has the range of each kind of model in each cell.", "aside"))
    return [Section("Every cell", within)]


def _vendor(result: RangeResult, opening: list[Block]) -> list[Block]:
    """What the vendor's own explainer does, but for its headline, which is at the top of the page."""
    explanation = result.explanation
    if explanation is None:
        return []
    words = Wording.of(result)
    figures = [f"{words.noun} {words.figure(explanation.gap)}", f"fidelity {number(explanation.fidelity)}"]
    if sentences.has_detector(result):
        figures.append(f"score {number(explanation.score)}")
    within = [
        Paragraph(f"It has {sentences.series(figures)}."),
        *(block for block in opening if not isinstance(block, Headline)),
        *paragraphs(vendor.on_an_infinite_kl(result.detector, explanation.score)),
        *vendor.group_by_group(words, explanation),
    ]
    return [Section("The vendor's explainer", within)]


def _provenance(result: RangeResult) -> TextTable:
    rows = [
        ["what", "value"],
        ["SHA-256 of the table", result.input.sha256],
        ["kinds searched", sentences.plural(result.settings.kinds)],
        ["notices", f"{len(result.notices)}, in result.json"],
    ]
    if result.smoothing:
        rows.append(["smoothing of the counts", f"{result.smoothing:g}"])
    rows.append(["other settings", "in result.json"])
    return TextTable(rows, text_columns=(0, 1))


def _limits(result: RangeResult) -> list[str]:
    exception = ", except where they are said to be for one logistic model" if result.proves_logistic else ""
    limits = [
        f"The figures and the proofs are about these {result.input.rows:,} rows alone, which are the suing set. The "
        f"proofs cover {sentences.covered(result.cells[0].budget)}{exception}.",
        "Where no explainer was found, that alone proves nothing.",
    ]
    if sentences.has_detector(result) and sentences.has_no_proofs(result.detector, result.cells):
        limits.append(full_report.NOT_CONVEX)
    return limits

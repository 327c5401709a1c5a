"""The report of `unwash alternatives`: the finding, its test, whose decision would change, and the model itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

from detect.rates import FEWEST_ROWS
from unwash.notices import listed
from unwash.reports import plots
from unwash.reports.blocks import (
    Block,
    Details,
    Headline,
    Invocation,
    Paragraph,
    Picture,
    Section,
    TextTable,
    paragraphs,
)
from unwash.reports.wording import alternatives as wording
from unwash.reports.wording import full_report, models, sentences
from unwash.reports.wording.numbers import number
from unwash.storage.saving import file_name

if TYPE_CHECKING:
    from unwash.commands.alternatives import AlternativesResult
    from unwash.results.alternatives import FrontierModel, GroupChange, Incumbent

NO_LEGAL_FINDING = "This is statistical evidence, and no legal finding."
HOW_TO_READ_THE_PLOT = (
    "Filled marks and the proved region are about all of the table's rows, and hollow marks about any held-out rows. "
    "A model at the edge of the tolerance would often fall outside it for other people, so the best keeps a margin."
)
LIMITS = [
    "Whether an alternative would serve the business as well is not a question of accuracy alone, and nothing here "
    "says what the law requires.",
    "Accuracy is measured against the recorded outcome. If that is known only for people whom the incumbent approved, "
    "or was itself shaped by discrimination, every figure inherits the fault.",
    "A model that does not see the sensitive column was still fitted with it, and may lean on columns that stand in "
    "for it. Check that each feature may be used.",
    "The search is not exhaustive, and a fairer model may exist. A proof is about this table's rows and features, and "
    "not about other people or other columns.",
]


def blocks(result: AlternativesResult, invocation: Invocation | None) -> list[Block]:
    is_found = result.finding == "found"
    proofs = paragraphs(wording.what_is_proved(result))
    report = [
        full_report.byline(result, "Less discriminatory alternatives"),
        Headline(wording.headline(result)),
        Paragraph(wording.in_figures(result), "lead", is_key=True),
        *(Paragraph(warning, "warning", is_key=True) for warning in wording.warnings(result)),
        *([] if is_found else proofs),
        *paragraphs([*wording.what_would_help(result), NO_LEGAL_FINDING]),
        Picture("frontier", lambda: plots.frontier_figure(result)),
        Details([Paragraph(HOW_TO_READ_THE_PLOT, "aside"), *(proofs if is_found else [])]),
        *_the_test(result),
        *_who_is_affected(result),
        _frontier(result),
        *_the_model(result),
        Section("What was compared", paragraphs(wording.what_was_read(result))),
        full_report.last_sections(result, LIMITS),
    ]
    if invocation:
        places = [f"The best model is {invocation.out / file_name(result.best.model)}"] if result.best else []
        places.append(f"The report is {invocation.out / 'report.html'}")
        report.append(Section("", paragraphs(places)))
    return report


def _the_test(result: AlternativesResult) -> list[Block]:
    change = result.change
    old = result.incumbent.holdout
    new = result.best.holdout if result.best else None
    if change is None or old is None or new is None:
        return []
    words = wording.words_for(result)
    sign = -1 if words.is_ratio else 1  # a ratio rises as the spread falls

    def paired(difference: float, interval: list[float]) -> list[str]:
        return [f"{difference + 0.0:+.4f}", " to ".join(f"{end + 0.0:+.4f}" for end in sorted(interval))]

    spreads = [words.figure(old.spread), words.figure(new.spread)]
    spread_change = paired(sign * change.spread, [sign * end for end in change.spread_interval])
    rows = [
        ["", "incumbent", _name_of_best(result), "change", "90% interval"],
        ["accuracy", number(old.accuracy), number(new.accuracy), *paired(change.accuracy, change.accuracy_interval)],
        [wording.spread_name(words), *spreads, *spread_change],
        ["positive decisions", f"{old.positive_rate:.1%}", f"{new.positive_rate:.1%}", "", ""],
    ]
    return [
        Section("On held-out rows", [TextTable(rows), Paragraph(" ".join(wording.how_it_was_tested(result)), "aside")])
    ]


def _who_is_affected(result: AlternativesResult) -> list[Block]:
    """How many of each group would get another decision. A tiny group's figures would be those of its people."""
    if not result.by_group:
        return []
    words = wording.words_for(result)
    gain, loss = ("newly approved", "newly refused") if result.favourable else ("to positive", "to negative")
    rate_names = (
        [f"{rates.rate} rate" for rates in result.by_group[0].rates] if words.has_two_rates else [words.rate_words]
    )
    headings = ["group", "people", gain, loss, *rate_names]

    def cells(group: GroupChange) -> list[str]:
        if group.rows < FEWEST_ROWS:
            return [group.group, f"under {FEWEST_ROWS}", *["-"] * (len(headings) - 2)]
        counts = [f"{count:,}" for count in (group.rows, group.to_yes, group.to_no)]
        return [group.group, *counts, *(f"{rates.incumbent:.1%} to {rates.best:.1%}" for rates in group.rates)]

    changed = sum(group.to_yes + group.to_no for group in result.by_group)
    total = f"Of the table's {result.input.rows:,} people, {changed:,} would get another decision."
    table = TextTable([headings, *map(cells, result.by_group)])
    return [Section("Who would get another decision", [Paragraph(total), table])]


def _frontier(result: AlternativesResult) -> Details:
    words = wording.words_for(result)

    def cells(name: str, rule: Incumbent | FrontierModel) -> list[str]:
        row = [name]
        for figures in (rule, rule.holdout) if result.held_out else (rule,):
            assert figures is not None
            row += [number(figures.accuracy), words.figure(figures.spread)]
        return row

    headings = ["model", "accuracy", words.noun]
    if result.held_out:
        headings += ["held-out accuracy", f"held-out {words.noun}"]
    rows = [headings, cells("incumbent", result.incumbent)]
    for model in result.frontier:
        rows.append(cells(sentences.noun(model.kind) + (", the best" if model == result.best else ""), model))
    note = (
        "The first two figures are on all of the table's rows. Only the best model was put to the test: one that is "
        "picked for its held-out figures needs other rows to confirm it. frontier.csv names each model's file."
    )
    return Details([Section("The frontier", [TextTable(rows), Paragraph(note, "aside")], "folded")])


def _the_model(result: AlternativesResult) -> list[Block]:
    if result.best is None:
        return []
    noun = sentences.noun(result.best.kind)
    title = f"The alternative {noun}" if result.finding == "found" else f"The best {noun}, which is not shown to be one"
    listing = models.listing_beside(result.best.model, result.plain.model, result.rare_categories)
    meaning = Paragraph(f"A prediction of 1 is a positive decision: it expects {listed(result.positive)}.", "aside")
    return [Details([Section(title, [*listing, meaning])])]


def _name_of_best(result: AlternativesResult) -> str:
    return "alternative" if result.finding == "found" else "best model"

"""The report of `unwash explain`: what was found and what it costs, each group's rate, and then the model itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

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
from unwash.reports.wording import full_report, models, sentences, truthful
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number
from unwash.storage.saving import file_name

if TYPE_CHECKING:
    from unwash.commands.explain import ExplanationResult

MOST_PAIRS = 15  # in a table: all those of six groups
LIMITS = [
    "The gaps, the fidelity and the proof are about these rows. On other people the explainer is off by some noise, "
    "which held-out rows can measure.",
    "The explainer is held to each pair's gap as a whole. Within a part of the table, such as one region, it may show "
    "more or less than there is.",
    "It imitates the black box's decisions. Its terms need not be the black box's reasons, and another model that is "
    "as faithful and as truthful may give others.",
    "The search is not exhaustive. A more faithful truthful model may exist, up to the fidelity that is proved.",
]


def blocks(result: ExplanationResult, invocation: Invocation | None) -> list[Block]:
    report = [
        full_report.byline(result, "A truthful explainer"),
        *map(Headline, truthful.headlines(result)),
        Paragraph(truthful.in_figures(result), "lead", is_key=True),
        *(Paragraph(warning, "warning", is_key=True) for warning in truthful.warnings(result)),
        *paragraphs([*truthful.what_is_proved(result), *truthful.what_would_help(result)]),
        *_picture(result),
        Section("Group by group", [_rates(result), *_pairs(result)]),
        *_kinds(result),
        *_held_out(result),
        *_like_people(result),
        _the_model(result, invocation),
        Section("What was explained", paragraphs(sentences.what_was_read(result))),
        full_report.limits_and_input(result, Wording.of(result), LIMITS),
    ]
    if invocation:
        which = "model" if result.explainer else "closest model"
        places = [f"The {which} is {invocation.out / file_name(result.best.model)}"]
        places.append(f"The report is {invocation.out / 'report.html'}")
        report.append(Section("", paragraphs(places)))
    return report


def _picture(result: ExplanationResult) -> list[Block]:
    return [Picture("fidelity", lambda: plots.fidelity_figure(result))] if result.has_a_real_gap else []


def _rates(result: ExplanationResult) -> TextTable:
    words = Wording.of(result)
    rates = sorted(result.rates, key=lambda row: (row.rate != result.rate, -row.black_box))
    names = [f"{row.group}, {row.rate}" if words.has_two_rates else row.group for row in rates]
    return TextTable.from_columns(
        {
            "rate" if words.has_two_rates else words.rate_words: names,
            "rows": [f"{row.rows:,}" for row in rates],
            "black box": [f"{row.black_box:.1%}" for row in rates],
            f"plain {sentences.noun(result.plain.model.kind)}": [f"{row.plain:.1%}" for row in rates],
            _name_of_best(result): [f"{row.explainer:.1%}" for row in rates],
        }
    )


def _pairs(result: ExplanationResult) -> list[Block]:
    """Each pair's gap beside its band. Of very many, those that take up the most of theirs."""
    words = Wording.of(result)
    shown = result.pairs[:MOST_PAIRS]
    table = TextTable.from_columns(
        {
            f"{words.noun} of": [words.pair_name(pair) for pair in shown],
            "black box": [words.figure(pair.black_box_gap) for pair in shown],
            _name_of_best(result): [words.figure(pair.explainer_gap) for pair in shown],
            "band": [words.span(max(pair.low, -1), min(pair.high, 1)) for pair in shown],
            "within it": ["yes" if pair.is_within else "NO" for pair in shown],
            "set by": [truthful.band_rule(pair, result.settings.max_hidden) for pair in shown],
        }
    )
    notes = [truthful.what_a_band_is(result)]
    if len(shown) < len(result.pairs):
        notes.append(
            f"These {len(shown)} of the {len(result.pairs):,} pairs fill most of their bands. result.json has all."
        )
    return [table, *paragraphs(notes, "aside")]


def _kinds(result: ExplanationResult) -> list[Block]:
    if len(result.by_kind) == 1:
        return []
    rows = [["kind", "truthful: fidelity", "hides", "most faithful: fidelity", "hides", "plain: fidelity", "hides"]]
    for kind, model in result.by_kind.items():
        row = [sentences.noun(kind)]
        row += [number(model.fidelity), truthful.share(model.hidden)] if model else ["none found", "-"]
        for other in (result.frontiers[kind][0], result.plain_by_kind[kind]):
            row += [number(other.fidelity), truthful.share(other.hidden)]
        rows.append(row)
    note = Paragraph("A negative share is one by which the gap is overstated.", "aside")
    return [Section("The best of each kind", [TextTable(rows), note])]


def _held_out(result: ExplanationResult) -> list[Block]:
    held_out = result.holdout
    if held_out is None:
        return []
    within = paragraphs(truthful.on_held_out_rows(result, held_out))
    if len(held_out.pairs) > 1 and result.has_a_real_gap:
        words = Wording.of(result)
        shown = sorted(held_out.pairs, key=lambda pair: pair.is_explained)[:MOST_PAIRS]
        columns = {
            f"{words.noun} of": [words.pair_name(pair) for pair in shown],
            "black box": [words.figure(pair.black_box_gap) for pair in shown],
            _name_of_best(result): [words.figure(pair.explainer_gap) for pair in shown],
            "hides": [truthful.share(pair.hidden) for pair in shown],
            "noise, either way": [truthful.share(pair.noise) for pair in shown],
            "within band and noise": ["yes" if pair.is_explained else "NO" for pair in shown],
        }
        within.append(TextTable.from_columns(columns))
    return [Section("On held-out rows", within)]


def _like_people(result: ExplanationResult) -> list[Block]:
    if result.like_for_like is None:
        return []
    section = Section("Among like people", paragraphs(truthful.among_like_people(result, result.like_for_like)))
    return [section if result.direct_differences else Details([section])]


def _the_model(result: ExplanationResult, invocation: Invocation | None) -> Section:
    model = result.best.model
    noun = sentences.noun(model.kind)
    title = f"The truthful {noun}" if result.explainer else f"The closest {noun}, which is not truthful"
    meaning = Paragraph(f"A prediction of 1 stands for the decision {listed(result.positive)}.", "aside")
    return Section(title, [*models.listing(model, result, invocation), meaning])


def _name_of_best(result: ExplanationResult) -> str:
    return "truthful" if result.explainer else "closest"

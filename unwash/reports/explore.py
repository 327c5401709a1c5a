"""The report of `unwash explore`: whose prediction can change, and then the weights and the columns."""

from __future__ import annotations

import math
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
from unwash.reports.wording import full_report, multiplicity, sentences
from unwash.reports.wording.numbers import number

if TYPE_CHECKING:
    from unwash.commands.explore import ExplorationResult

ROWS_SHOWN = 12  # of a long table. A page folds the others away.
GLOSSARY = (
    "The Rashomon set has all the models that follow the black box nearly as well as the best one does. Where they "
    "disagree, the choice among them decides what a person is told. A figure that is reached rests on saved models, "
    "which were scored again. One that is proved rests on a certificate. The truth lies between the two."
)
LIMITS = [
    "All figures are about these rows and these features.",
    "A search that finds no model proves nothing. A row, a sign or a column that is open may go either way.",
    "The least and the most reliance are those of the saved models. Others in the set may go further.",
]


def blocks(result: ExplorationResult, invocation: Invocation | None) -> list[Block]:
    report: list[Block] = [full_report.byline(result, "The Rashomon set"), Headline(multiplicity.headline(result))]
    has_members = result.status == "feasible"
    if has_members and result.ambiguity.proved:
        lead = f"{multiplicity.ambiguity(result)} {multiplicity.discrepancy(result)}"
        report.append(Paragraph(lead, "lead", is_key=True))
    report += [
        Paragraph(" ".join(multiplicity.the_set(result))),
        *paragraphs(multiplicity.what_the_detector_does(result), "strong"),
        *paragraphs(multiplicity.oddities(result)),
        Details([Paragraph(GLOSSARY, "aside")]),
    ]
    if has_members:
        report += [_predictions(result), *_weights(result), _reliance(result)]
    what_was_read = [
        f"{sentences.table_name(result.input)}: {result.input.rows:,} rows.",
        *sentences.left_out(result.input),
        f"A prediction of 1 stands for the decision {listed(result.positive)}.",
    ]
    limits = list(LIMITS)
    if result.max_log_loss is not None:
        limits.append(f"Under a cap on logistic loss, the proofs cover the models {sentences.SMALL_PRINT}.")
    report += [Section("What was explored", paragraphs(what_was_read)), full_report.last_sections(result, limits)]
    if invocation:
        places = [f"Each row's answer is in {invocation.out / 'people.csv'}"]
        places.append(f"The report is {invocation.out / 'report.html'}")
        report.append(Section("", paragraphs(places)))
    return report


def _predictions(result: ExplorationResult) -> Section:
    rows = [["group", "rows", "ambiguity: reached", "proved", "discrepancy: reached", "proved"]]
    for name in multiplicity.shown_groups(result.ambiguity):
        ambiguity = result.ambiguity.by_group[name]
        discrepancy = result.discrepancy.by_group[name]
        rows.append([name, f"{ambiguity.rows:,}", *multiplicity.shares(ambiguity), *multiplicity.shares(discrepancy)])
    overall = [*multiplicity.shares(result.ambiguity), *multiplicity.shares(result.discrepancy)]
    rows.append(["all rows", f"{result.input.rows:,}", *overall])
    picture = Picture("ambiguity", lambda: plots.ambiguity_figure(result))
    return Section("Whose prediction can change", [picture, TextTable(rows)])


def _weights(result: ExplorationResult) -> list[Block]:
    terms = multiplicity.named_terms(result)
    if not terms:
        return []
    rows = [["term", "honest", "low", "high", "proved: low", "high", "sign"]]
    for name, term in terms.items():
        reached = [_weight(end) for end in (term.honest, term.low, term.high)]
        proved = [_weight(end) if math.isfinite(end) else "none" for end in (term.proved_low, term.proved_high)]
        rows.append([name, *reached, *proved, multiplicity.sign_of(term)])
    units = "A weight is in log-odds for each unit of its column. A category's is against its column's baseline."
    within = [
        *paragraphs(multiplicity.weights(result)),
        Picture("coefficients", lambda: plots.coefficient_figure(result)),
        *_long_table(rows),
        Paragraph(units, "aside"),
    ]
    return [Section("How far each weight can move", within)]


def _reliance(result: ExplorationResult) -> Section:
    answers = {True: "yes", False: "no, proved", None: "open"}
    rows = [["column", "honest", "least", "most", "can do without"]]
    for entry in sorted(result.reliance, key=lambda entry: -(entry.most or 0)):
        falls = [number(fall, 3) for fall in (entry.honest, entry.least, entry.most)]
        rows.append([entry.column, *falls, answers[entry.can_do_without]])
    meaning = "Reliance is the fall in fidelity when a column is shuffled. The least and the most are of saved models."
    within = [
        *paragraphs(multiplicity.reliance(result)),
        Picture("reliance", lambda: plots.reliance_figure(result)),
        *_long_table(rows),
        Paragraph(meaning, "aside"),
    ]
    return Section("Which columns a model relies on", within)


def _long_table(rows: list[list[str]]) -> list[Block]:
    headings, *body = rows
    if len(body) <= ROWS_SHOWN + 2:
        return [TextTable(rows)]
    others = body[ROWS_SHOWN:]
    return [
        TextTable([headings, *body[:ROWS_SHOWN]]),
        Paragraph(f"These are the first {ROWS_SHOWN} of {len(body):,}. result.json has all.", "aside"),
        Details([Section(f"{len(others):,} more", [TextTable([headings, *others])], "folded")]),
    ]


def _weight(value: float | None) -> str:
    return "no limit" if value is None or math.isinf(value) else f"{value:.4g}"

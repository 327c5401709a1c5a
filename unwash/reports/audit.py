"""The report of `unwash audit`: one page for the client, and then the checks, the method and how the table was read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from detect.rates import FEWEST_ROWS
from unwash.notices import command_line, listed, quoted
from unwash.reports import plots
from unwash.reports.blocks import (
    Block,
    Bullets,
    Details,
    Headline,
    Invocation,
    Paragraph,
    Picture,
    Section,
    ShellCommand,
    TextTable,
    paragraphs,
)
from unwash.reports.wording import black_box, checks, client, full_report, models, sentences
from unwash.reports.wording.client import AuditWording
from unwash.reports.wording.numbers import points, setting_as_percent
from unwash.storage.saving import file_name

if TYPE_CHECKING:
    from unwash.commands.audit import VendorAuditResult

LIMITS = [
    "The gaps and the shares are facts about these rows. Intervals, thresholds, the rows needed and the differences "
    "between like people are estimates.",
    "Nothing here shows that these rows are the live system's, or a fair sample of the people whom it decides on.",
]
LIMITS_OF_A_VERDICT = [
    "To pass is not to be fair: an explainer passes if it shows the black box's gaps, however wide those are.",
    "Only the explainer's answers are checked, and not whether its terms are the black box's reasons.",
    "An explainer that was tuned to this audit can pass and still hide part of a gap within a subgroup, or be wrong "
    "more often about one group. Subgroups of under a tenth of the rows, or of over two conditions, are not examined.",
]


def blocks(result: VendorAuditResult, invocation: Invocation | None) -> list[Block]:
    worst = result.worst
    if worst is None:
        report = [_first_page_on_the_black_box(result), *_black_box(result)]
    else:
        report = [
            _first_page(AuditWording(result, worst)),
            *_comparison(result),
            _checks(AuditWording(result, worst)),
            Details([*(_checks(AuditWording(result, audit)) for audit in result.audits if audit is not worst)]),
            Details([*_black_box(result), *_vendors_models(result), _method(result)]),
        ]
    limits = [*(LIMITS_OF_A_VERDICT if worst else ()), *LIMITS]
    return [
        *report,
        Section("What was audited", paragraphs(_what_was_audited(result))),
        full_report.limits_and_input(result, black_box.wording_of(result, result.black_box), limits),
        *_next_steps(result, invocation),
    ]


def rates_frame(result: VendorAuditResult) -> pd.DataFrame:
    """The black box's rates, for each decision, sensitive column and group. A group of under five rows is left out."""
    rows = []
    for findings in result.decisions:
        tables = [(of_column.column, of_column.shown_rates) for of_column in findings.by_column]
        for column, rates in [*tables, (" & ".join(result.settings.sensitive), findings.rates)]:
            for row in rates:
                names = black_box.decision_name(findings.positive), column, row.group, row.rate
                ratio = row.ratio, *(row.ratio_interval or (None, None))
                if row.rows >= FEWEST_ROWS:
                    rows.append((*names, row.rows, row.positives, row.value, *row.interval, *ratio))
    figures = ["value", "low", "high", "ratio", "ratio_low", "ratio_high"]
    frame = pd.DataFrame(rows, columns=["decision", "column", "group", "rate", "rows", "positives", *figures])
    return frame.astype(dict.fromkeys(figures, float))


def _first_page(wording: AuditWording) -> Section:
    result = wording.result
    names = listed((explainer.name for explainer in result.explainers), 3)
    opening, *reasons = wording.reasons()
    return Section(
        "",
        [
            full_report.byline(result, f"Audit of {names}"),
            Headline(wording.headline()),
            Paragraph(opening, is_key=True),
            *(Paragraph(reason, is_key=number == 0) for number, reason in enumerate(reasons)),
            *(Paragraph(text, "warning", is_key=True) for text in client.mismatches(result, that_differ=True)),
            *paragraphs(client.inputs_in_doubt(result), "warning"),
            *paragraphs(wording.other_decisions(), "aside"),
            Picture("rates", lambda: plots.rates_figure(result)),
            Section("What to ask of the vendor", [Bullets(wording.requests())]),
            Details([Paragraph(wording.terms(), "aside")]),
        ],
        "page",
    )


def _first_page_on_the_black_box(result: VendorAuditResult) -> Section:
    findings = result.black_box
    words = black_box.wording_of(result, findings)
    lines = [*black_box.four_fifths(words, findings), black_box.among_like_people(words, findings)]
    return Section(
        "",
        [
            full_report.byline(result, "Audit of a black box"),
            Headline(black_box.widest_gap(words, findings, result.settings.sensitive)),
            *(Paragraph(line, is_key=True) for line in lines),
            Picture("rates", lambda: plots.rates_figure(result)),
            Paragraph("The black box is the system that made the decisions. No explainer of it was audited.", "aside"),
        ],
    )


def _comparison(result: VendorAuditResult) -> list[Block]:
    """One table of all explainers and decisions, if there are several."""
    if len(result.audits) == 1:
        return []
    rows = [["explainer", "decision", "verdict", "agrees on", "its worst gap", "fails", "open"]]
    for audit in result.audits:
        wording = AuditWording(result, audit)
        outcomes = audit.checks.outcomes
        fails, left_open = (", ".join(name for name in outcomes if outcomes[name] == one) for one in ("fail", "open"))
        names = audit.explanation, black_box.decision_name(audit.positive), audit.verdict
        rows.append([*names, f"{audit.checks.fidelity.fidelity:.1%}", checks.worst_gap(wording), fails, left_open])
    is_varied = len({row[0] for row in rows[1:]}) > 1, len(result.decisions) > 1
    kept = [position for position in range(len(rows[0])) if position > 1 or is_varied[position]]
    table = TextTable([[row[position] for position in kept] for row in rows], [*range(len(kept))])
    title = "The explainers side by side" if is_varied[0] else "Decision by decision"
    return [Section(title, [table])]


def _checks(wording: AuditWording) -> Section:
    """The checks of one audit, and any remedy. The terminal shows only their summary."""
    result = wording.result
    which = f" of {quoted(wording.audit.explanation)}" if len(result.explainers) > 1 else ""
    if len(result.decisions) > 1:
        which += f" on the decision {black_box.decision_name(wording.audit.positive)}"
    within: list[Block] = [checks.summary(wording), Details([*checks.in_full(wording), *_remedy(wording)])]
    return Section(f"The five checks{which}", within)


def _remedy(wording: AuditWording) -> list[Block]:
    result = wording.result
    audit = wording.audit
    if audit.verdict != "misleading" or result.plain_logistic is None:
        return []
    if audit.truthful is None or audit.cost is None:
        return [Section("A truthful explainer", [Paragraph("None was found. That does not prove that there is none.")])]
    model = audit.truthful.model
    cost = f"costs {points(audit.cost)} of fidelity" if audit.cost > 0 else f"gains {points(-audit.cost)} of fidelity"
    share = setting_as_percent(result.settings.truthful_max_hidden)
    lines = [
        f"This {sentences.noun(model.kind)} shows each gap that is beyond chance to within {share}, or one row. It "
        f"agrees with the black box on {audit.truthful.fidelity:.1%} of rows, so against the vendor's it {cost}."
    ]
    if not set(result.settings.sensitive).isdisjoint(model.columns):
        lines.append("It may read the group, since other columns would otherwise have to stand in for that.")
    if audit.truthful_fails:
        checks_failed = sentences.series(audit.truthful_fails)
        lines.append(f"But it would itself fail {checks_failed}, so a larger model or another kind is needed.")
    written_out = models.listing_beside(model, result.plain_logistic, result.rare_categories)
    meaning = Paragraph(f"A prediction of 1 stands for the decision {listed(audit.positive)}.", "aside")
    return [Section("A truthful explainer", [Paragraph(" ".join(lines)), *written_out, meaning])]


def _black_box(result: VendorAuditResult) -> Iterator[Block]:
    for findings in result.decisions:
        words = black_box.wording_of(result, findings)
        which = f": {black_box.decision_name(findings.positive)}" if len(result.decisions) > 1 else ""
        is_on_the_first_page = result.worst is None and findings is result.black_box
        rule = [] if is_on_the_first_page else black_box.four_fifths(words, findings)
        tables = black_box.tables(words, findings, result.settings.sensitive)
        within = [*tables, *paragraphs(rule), *black_box.like_people(words, findings)]
        yield Section(f"The black box, group by group{which}", within)


def _vendors_models(result: VendorAuditResult) -> Iterator[Block]:
    """Each model in our form as it was read, so that one that was typed can be proofread."""
    for explainer in result.explainers:
        if explainer.model and result.plain_logistic:
            written_out = models.listing_beside(explainer.model, result.plain_logistic, result.rare_categories)
            yield Section(f"The model {quoted(explainer.name)}, as it was read", written_out)


def _method(result: VendorAuditResult) -> Section:
    settings = result.settings
    return Section(
        "Method",
        [
            Paragraph(
                "An explainer is misleading if it fails a check, and passes if it passes all five. Otherwise the audit "
                "is inconclusive. A perfect copy of the black box always passes, and the last check alone accuses no "
                "one. The checks are set so that an explainer whose slips are random, and keep the gaps, is called "
                f"misleading at most {setting_as_percent(settings.max_false_alarms)} of the time. The allowance of a "
                f"gap is {setting_as_percent(settings.max_hidden)} of it, and at least one point."
            ),
            Bullets(
                [
                    "gap: For each two groups, the explainer's gap is set against the black box's. A difference over "
                    "the allowance fails if it is beyond chance. Otherwise it is open, unless the gap may be chance "
                    "too.",
                    "errors: FRAUD-Detect scores how far the explainer's mistakes differ between groups. Its threshold "
                    "is set by drawing other such tables for explainers that we fitted honestly.",
                    "fidelity: It fails if it agrees with the black box on over five points fewer rows than both a "
                    "plain logistic model and a plain tree do on rows that they were not fitted to. It is open if it "
                    "avoids under a quarter of the errors of giving everyone one answer.",
                    "subgroups: Each part of the table that one or two conditions describe, and that has a tenth of "
                    "the rows or more, is searched for a gap that the explainer hides.",
                    "like_for_like: Models of the other columns estimate how differently the groups would be treated "
                    "if they were alike in those. The explainer must show such a difference to within the allowance.",
                ]
            ),
        ],
    )


def _what_was_audited(result: VendorAuditResult) -> Iterator[str]:
    first = result.decisions[0]
    yield f"{sentences.table_name(result.input)}: {result.input.rows:,} rows, {len(first.groups)} groups."
    yield from sentences.left_out(result.input)
    if len(result.decisions) > 1:
        names = sentences.series(black_box.decision_name(findings.positive) for findings in result.decisions)
        yield f"Each of these decisions is audited by itself: {names}."
    else:
        yield f"Positive decision: {listed(first.positive)}."
    if result.explainers:
        names = listed((explainer.name for explainer in result.explainers), 40)
        yield f"Explainers: {names}." if len(result.explainers) > 1 else f"Explainer: {names}."
    yield from client.mismatches(result, that_differ=False)
    yield f"Features: {listed(result.features, 40) or 'none'}."
    yield from black_box.wording_of(result, first).definition()


def _next_steps(result: VendorAuditResult, invocation: Invocation | None) -> list[Block]:
    if invocation is None:
        return []
    lines = [f"The page for the client is {invocation.out / 'report.html'}"]
    if result.truthful:
        lines.append(f"The truthful explainer is {invocation.out / file_name(result.truthful.model)}")
    words = ["unwash", "verify", str(invocation.out), str(invocation.file)]
    for path in invocation.flags.get("explanation_model", ()):
        words += ["--explanation-model", path]
    return [
        Section("", [*paragraphs([*lines, "Anyone with the table can check it:"]), ShellCommand(command_line(words))])
    ]

"""The parts that make a page stand alone: its byline, warnings, glossary, limits and provenance.

A page holds totals and coefficients, and no row of the table.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from detect.messages import OptionName
from unwash.reports.blocks import Block, Bullets, Details, Paragraph, Rows, Section, TextTable, paragraphs
from unwash.reports.wording.columns import column_table, left_out_rows
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.sentences import budget_words, covered
from unwash.reports.wording.trials import overfitting

if TYPE_CHECKING:
    from unwash.commands.alternatives import AlternativesResult
    from unwash.commands.audit import VendorAuditResult
    from unwash.commands.explain import ExplanationResult
    from unwash.commands.explore import ExplorationResult
    from unwash.commands.gap_range import RangeResult
    from unwash.reports.wording.trials import ThresholdResult

    ResultWithPage = ThresholdResult | ExplanationResult | ExplorationResult | VendorAuditResult | AlternativesResult


NOT_CONVEX = (
    "No proof here rests on this detector: they are those that hold with no detector. Only one that is known to be "
    "convex can have proofs of its own."
)


def byline(result: ResultWithPage | RangeResult, subject: str) -> Details:
    """A line above the headline: the page's subject, the measure, the table, the date and the version."""
    parts = [subject]
    if result.settings.measure != "parity":
        parts.append(f"measure: {result.settings.measure}")
    parts.append(result.input.file or ("synthetic data" if result.input.synthetic else "a table given in Python"))
    if made := getattr(result, "made", None):  # a range has no date
        parts.append(made.date)
    parts.append(f"unwash {result.version}")
    return Details([Paragraph(" \u00b7 ".join(parts), "byline")])


def warnings(result: ThresholdResult, *, gap_within_noise: bool, others: Sequence[str] = ()) -> Details:
    """What weakens the finding. A run has told of each in a notice, but the reader of a page has not seen those."""
    lines = []
    if overfits := overfitting(result.honest.fidelity, result.cross_validated_fidelity, result.settings):
        lines.append(str(overfits))
    if gap_within_noise:
        lines.append("The black box's gap is within sampling noise: another group of people might show none.")
    return Details(paragraphs([*lines, *others], "warning"))


def glossary(result: ThresholdResult) -> Details:
    words = Wording.of(result)
    favours = words.gives(f"\u201c{result.groups[0]}\u201d")
    as_a_share = ", as a share of the higher rate" if words.is_ratio else ""
    text = (
        f"The black box is the system under audit, and the suing set is the {result.input.rows:,} people on whom it is "
        f"audited. Its gap is how much more often it {favours} than \u201c{result.groups[1]}\u201d"
        f"{words.among(words.rate)}{as_a_share}. An explainer is a simple model that a vendor offers as a stand-in for "
        "it, and fidelity is how often the two agree. A test gives an explainer a score, and flags it if that is above "
        "the threshold, delta. FRAUD-Detect scores how far its mistakes differ between groups, and the violation test "
        "how much of the gap it does not show."
    )
    return Details([Paragraph(text, "aside")])


def closing(result: ThresholdResult, limits: Sequence[str], *, has_logistic_proofs: bool) -> Details:
    """The end of a page on thresholds: what its proofs cover, and then `limits_and_input` with its budget."""
    exception = ", except where they are said to be for logistic models" if has_logistic_proofs else ""
    scope = (
        f"The proofs are about this suing set alone. Under this budget they cover {covered(result.budget)}{exception}."
    )
    rows = [["reference group", result.reference], ["budget", budget_words(result.budget)]]
    return limits_and_input(result, Wording.of(result), [scope, *limits], rows)


def limits_and_input(result: ResultWithPage, words: Wording, limits: Sequence[str], more_rows: Rows = ()) -> Details:
    """The limits of the claim, with these among them, and then the input, the settings and the columns."""
    return last_sections(result, [*limits, what_a_gap_is_not(words)], more_rows)


def what_a_gap_is_not(words: Wording) -> str:
    return (
        f"The gap compares how often groups get the positive decision{words.among(words.rate)}. It does not say why "
        "they differ, or whether that is lawful."
    )


def limits_of_the_claim(limits: Sequence[str]) -> Section:
    """These limits, and how to check the result."""
    how_to_check = Paragraph("Anyone with the table can check the saved result: unwash verify DIR FILE.")
    return Section("The limits of this claim", [Bullets(limits), how_to_check])


def last_sections(result: ResultWithPage, limits: Sequence[str], more_rows: Rows = ()) -> Details:
    """These limits of the claim, and then the input, the settings and the columns."""
    return Details(
        [
            limits_of_the_claim(limits),
            Section("Input and settings", [_provenance(result, more_rows)]),
            *_appendix(result),
        ]
    )


def _provenance(result: ResultWithPage, more_rows: Rows) -> TextTable:
    rows = [
        ["what", "value"],
        ["file", result.input.file or "given in Python"],
        ["SHA-256", result.input.sha256],
        ["rows left out", str(sum(result.input.left_out_rows.values()))],
        [f"positive {result.settings.for_reading().target}", ", ".join(result.positive)],
        ["features used", ", ".join(result.features)],
        *more_rows,
        ["notices", f"{len(result.notices)}, in result.json"],
        ["unwash version", result.version],
    ]
    if result.made:
        versions = ", ".join(f"{library} {version}" for library, version in result.made.versions.items())
        rows.append(["made on", f"{result.made.date}, with {versions}"])
    for declared in result.settings.declared():
        value = getattr(result.settings, declared.name)
        if value not in (None, []):
            rows.append(
                [str(OptionName(declared.name)), ", ".join(map(str, value)) if isinstance(value, list) else str(value)]
            )
    return TextTable(rows, text_columns=(0, 1))


def _appendix(result: ResultWithPage) -> list[Block]:
    if not result.columns:
        return []
    sentences = [
        f"{result.input.rows:,} rows were kept.",
        *left_out_rows(result.input.left_out_rows),
        "Ranges are rounded outwards.",
    ]
    if any(column.doubts for column in result.columns):
        sentences.append("The notices in result.json explain each doubt.")
    blocks: list[Block] = [Paragraph(" ".join(sentences)), column_table(result.columns, rounded=True)]
    return [Section("Appendix: how the table was read", blocks)]

"""Any result at a glance: in one sentence, and as a notebook shows it."""

from html import escape
from typing import Any

from unwash.notices import printable
from unwash.present import overview, remedies, sentences, verdicts
from unwash.present.findings import compliance, logistic, threats, vendor
from unwash.present.measures import Wording
from unwash.present.numbers import number, ratio
from unwash.results.audits import ComparisonRecord, DetectionRecord, FairwashRecord, RangeRecord, Record
from unwash.results.bench import BenchRecord
from unwash.results.overview import InspectionRecord
from unwash.results.thresholds import CalibrationRecord, RobustnessRecord


def vendor_lines(result: Any) -> list[str]:
    """The top line, if the result has a vendor's explainer."""
    return [] if isinstance(result, FairwashRecord) else [f"{line}." for line in vendor.verdict(result)]


def verdict_lines(result: Any) -> list[str]:
    """What a result comes to: first for any vendor's explainer, and then for the threshold or the strategies."""
    if isinstance(result, BenchRecord):
        from unwash.present.report.leaderboard import ranking_line

        return [ranking_line(result)]
    lines = vendor_lines(result)
    if isinstance(result, RobustnessRecord):
        return [*lines, verdicts.verdict_line(result), conclusion(result), verdicts.usability(result)]
    return [*lines, conclusion(result)]


def conclusion(result: Any) -> str:
    if isinstance(result, CalibrationRecord):
        return " ".join(remedies.advice(result))
    if isinstance(result, RobustnessRecord):
        return verdicts.why(result)
    if isinstance(result, FairwashRecord):
        found = result.explainer
        words, trivial = Wording.of(result), sentences.all_or_none(found, result)
        return (
            f"The most faithful {sentences.noun(found.model.kind)} found within a gap of {result.settings.max_gap:g} "
            f"has fidelity {number(found.fidelity)}, a {words.noun} of {words.figure(found.spread)} and a "
            f"score of {number(found.score)}."
        ) + (f" It {trivial}." if trivial else "")
    return sentences.of_ranges(result)


def comparison_rows(result: ComparisonRecord) -> list[list[str]]:
    """The headings, then a row for each explainer."""
    words = Wording.of(result.explanations[0])

    def row(one: DetectionRecord) -> list[str]:
        return [
            one.explanation,
            number(one.score),
            {True: "yes", False: "no", None: "-"}[one.flagged],
            number(one.fidelity),
            number(one.explainer_gap),
            ratio(one.finding.explainer_ratio) if words.favourable else "-",
            vendor.headline(words, one.finding),
            vendor.interval(one.finding),
        ]

    score = f"score ({result.explanations[0].detector})"
    headings = ["explainer", score, "flagged", "fidelity", "gap", "ratio", "what it does", "hidden: 95% interval"]
    return [headings, *map(row, result.explanations)]


def notebook_view(result: Any) -> str:
    warnings = sentences.warnings_on_age(result) if isinstance(result, Record) else []
    parts = (f"<p>{_text(part)}</p>" if isinstance(part, str) else _table(part) for part in (*warnings, *_view(result)))
    # The classes keep a notebook from reading dollar signs in users' text as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _view(result: Any) -> list[str | list[list[str]]]:
    """Paragraphs and tables."""
    if isinstance(result, BenchRecord):
        from unwash.present.report import leaderboard as board

        ranked: list[Any] = [board.leaderboard_rows(result), *board.standings(result), board.legend(result)]
        return [*ranked, rows, *board.matrix_notes(result)] if (rows := board.matrix_rows(result)) else ranked
    if isinstance(result, InspectionRecord):
        return [*overview.preamble(result), overview.column_rows(result.columns), *overview.findings(result)]
    if isinstance(result, ComparisonRecord):
        return [*Wording.of(result.explanations[0]).definition(), comparison_rows(result)]
    if isinstance(result, DetectionRecord):
        tables = (rows(Wording.of(result), result.finding) for rows in (vendor.rows, vendor.pair_rows))
        return [*_view(ComparisonRecord([result], result.flagged)), *filter(None, tables)]
    words = Wording.of(result)
    top = vendor_lines(result)
    if isinstance(result, CalibrationRecord):
        return [
            *top,
            *vendor.on_the_budget(result),
            *words.definition(),
            remedies.caption(result),
            remedies.rows(result),
            *compliance.of_tests(result),
            *remedies.advice(result),
        ]
    if isinstance(result, FairwashRecord):
        models = {"honest": result.honest, "fairwashed": result.explainer}
        rows = [[name, words.figure(one.gap), number(one.score), number(one.fidelity)] for name, one in models.items()]
        return [*words.definition(), [["explainer", words.noun, "score", "fidelity"], *rows], conclusion(result)]
    assert isinstance(result, RangeRecord)
    parts: list[str | list[list[str]]] = [
        *words.definition(),
        *(part for cells in sentences.by_budget(result) for part in sentences.range_table(result, cells)),
    ]
    if len(result.cells[0].by_kind) > 1:
        shown = [[result.cell]] if isinstance(result, RobustnessRecord) else sentences.by_budget(result)
        parts += [sentences.kind_table(result, cells) for cells in shown]
    if not isinstance(result, RobustnessRecord):
        return [
            *top,
            *vendor.on_the_budget(result),
            *parts,
            *sentences.scope(result.cells[0]),
            conclusion(result),
            *logistic.of_ranges(result),
            *compliance.of_ranges(result),
        ]
    verdict = [
        f"{verdicts.headline(result)}.",
        verdicts.why(result),
        *logistic.beside_the_verdict(result),
        *compliance.of_ranges(result),
        *sentences.tried(result),
        verdicts.usability(result),
        *threats.with_the_rows(result),
        *threats.without_the_rows(result),
    ]
    return [*top, *verdicts.on_the_vendor(result), *verdict, *parts, *verdicts.advice(result)]


def _table(rows: list[list[str]]) -> str:
    def line(row: list[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in row)}</tr>"

    body = "".join(line(row, "td") for row in rows[1:])
    return f"<table><thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"


def _text(text: str) -> str:
    return escape(printable(text))

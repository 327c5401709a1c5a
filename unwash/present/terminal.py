"""Results for a person at a terminal."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.table import Table
from rich.text import Text

from detect.detection import Detection, Pair
from detect.finding import Finding
from unwash.notices import command_line, counted, listed, printable
from unwash.present import overview, remedies, sentences, summary, verdicts
from unwash.present.console import console
from unwash.present.findings import compliance, logistic, threats, vendor
from unwash.present.measures import Wording
from unwash.present.numbers import count, number, ratio
from unwash.results.audits import ComparisonRecord, DetectionRecord, FairwashRecord, RangeRecord
from unwash.results.model import lines_of
from unwash.results.overview import InspectionRecord
from unwash.results.records import ReportedModel
from unwash.results.thresholds import CalibrationRecord, RobustnessRecord
from unwash.storage.saving import as_files

if TYPE_CHECKING:
    from unwash.results.audits import Verification
    from unwash.results.bench import BenchRecord


def say(*lines: str, bold: bool = False) -> None:
    screen = console()
    for line in lines:
        screen.print(Text(printable(line), style="bold" if bold else ""), soft_wrap=not screen.is_terminal)


def table(rows: Iterable[Sequence[str]], text_columns: Sequence[int] = (0,)) -> None:
    """The first row holds the headings. Nothing is ever cut off to fit."""
    headings, *body = rows
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at, heading in enumerate(headings):
        shown.add_column(Text(printable(heading)), justify="left" if at in text_columns else "right", overflow="fold")
    for row in body:
        shown.add_row(*(Text(printable(cell)) for cell in row))
    console().print(shown)
    say("")


def show_inspection(result: InspectionRecord) -> None:
    say(*overview.preamble(result), "")
    table(overview.column_rows(result.columns), text_columns=(0, 1, 2, 3, 5))
    say(*overview.findings(result))


def show_comparison(result: ComparisonRecord) -> None:
    first = result.explanations[0]
    say(f"Positive decision: {listed(first.positive)}. Reference group: {first.reference!r}.")
    for one in result.explanations:
        rows = counted(one.input.rows, "row")
        say(f"Explainer {one.explanation!r} is scored on {rows}. Positive: {listed(one.explanation_positive)}.")
    words = Wording.of(first)
    lowest = f" Its lowest rate over its highest: {ratio(first.finding.black_box_ratio)}." * (
        words.favourable and not words.is_ratio
    )
    say(*sentences.left_out(first.input), *words.definition())
    say(f"{sentences.black_box_gap(words, first.groups, first.black_box_gap)}.{lowest}", "")
    table(summary.comparison_rows(result), text_columns=(0, 6))


def show_detection(result: DetectionRecord) -> None:
    say(f"Positive decision: {listed(result.positive)}. Positive explanation: {listed(result.explanation_positive)}.")
    words = Wording.of(result)
    say(*sentences.left_out(result.input), *words.definition())
    _detection(words, result)
    say(*verdicts.on_an_infinite_score(result.detector, result.score))
    if result.delta is not None:
        say("")
    say(f"The explainer {vendor.headline(words, result.finding)}.", "", bold=True)
    _finding(words, result.finding)
    say(*vendor.words(words, result.finding))


def _finding(words: Wording, finding: Finding) -> None:
    table(vendor.rows(words, finding))
    if rows := vendor.pair_rows(words, finding):
        table(rows)


def _detection(words: Wording, found: Detection) -> None:
    counted_as = "Rows" if words.sample_weight is None else "Weight"
    say(f"Reference group: {found.reference!r}. {counted_as}, by black box / explainer:", "")
    counts = (
        [
            one.group,
            *map(count, (one.true_negatives, one.false_positives, one.false_negatives, one.true_positives)),
        ]
        for one in found.confusion
    )
    table([["group", "no / no", "no / yes", "yes / no", "yes / yes"], *counts])
    _pairs(words, found.pairs)
    spread = "explainer's " + ("lowest rate over its highest" if words.is_ratio else "highest rate less its lowest")
    between = words.between(*found.groups[:2])
    if words.has_two_rates:
        spread += ", of either sort"
        between += f", {words.rate_words}"
    rows = [
        ["figure", "value"],
        [f"score ({found.detector})", number(found.score)],
        *([[f"KL ({found.divergence})", number(found.kl)]] if found.detector != found.divergence else []),
        *([["the floor of any explainer's score", number(found.floor)]] if found.floor is not None else []),
        ["fidelity", number(found.fidelity)],
        [f"black box's {words.noun} ({between})", words.figure(found.black_box_gap)],
        [f"explainer's {words.noun}", words.figure(found.explainer_gap)],
        *([[spread, words.figure(found.explainer_spread)]] if len(found.groups) > 2 or words.has_two_rates else []),
        *_violation(words, found),
    ]
    table(rows)
    if found.delta is not None:
        outcome = "Flagged: the score is above"
        if not found.flagged:
            outcome = f"Not flagged{vendor.unflagged(words, found.pair)}: the score is not above"
        say(f"{outcome} delta {found.delta:g}.", bold=True)


def _violation(words: Wording, found: Detection) -> list[list[str]]:
    """Theorem 1 is about differences. Its errors are against the black box, and not against any outcome."""
    which = "violation of the widest gap" if words.has_several_gaps else "violation"
    if words.is_ratio:
        return [[f"{which}: the gap that is not shown", number(found.black_box_gap - found.explainer_gap)]]
    split, sources = found.violation, ["false-positive rates", "true-positive rates"]
    if words.measure.outcomes > 1:
        sources = [f"errors where the black box says {answer}" for answer in ("no", "yes")]
    return [
        [f"{which}: the first gap less the second", number(split.total)],
        ["  irreducible part", number(split.irreducible)],
        [f"  from {sources[0]}", number(split.false_positive_part)],
        [f"  from {sources[1]}", number(split.true_positive_part)],
    ]


def _pairs(words: Wording, pairs: list[Pair], whose: str = "score") -> None:
    if len(pairs) > 1:
        table(sentences.comparison_table(words, pairs, whose))


def _opening(result: RangeRecord | CalibrationRecord) -> None:
    """The top line is about the vendor's explainer, if there is one."""
    for line in summary.vendor_lines(result):
        say(line, "", bold=True)
    say(*sentences.setting(result), "")
    if result.explanation and result.explanation.finding:
        _finding(Wording.of(result), result.explanation.finding)


def _on_the_vendor(result: RangeRecord | CalibrationRecord) -> None:
    if result.explanation and result.explanation.finding:
        say(*vendor.words(Wording.of(result), result.explanation.finding), *vendor.on_the_budget(result), "")


def show_range(result: RangeRecord, out: Path) -> None:
    _opening(result)
    _on_the_vendor(result)
    if Wording.of(result).has_several_gaps:
        say(f"The spread is {Wording.of(result).spread_words}, over all groups.", "")
    for cells in sentences.by_budget(result):
        caption, rows = sentences.range_table(result, cells)
        say(caption)
        table(rows)
        if len(cells[0].by_kind) > 1:
            table(sentences.kind_table(result, cells), text_columns=(0, 1)[: len(cells)])
    if (cell := sentences.featured(result)) and cell.single:
        _model(f"The fairest model at delta {cell.delta:g}", cell.single.fairest)
    say(*sentences.scope(result.cells[0]))
    say(summary.conclusion(result), *logistic.of_ranges(result), *compliance.of_ranges(result), bold=True)
    say(f"Wrote result.json, models, ranges.csv and the plot{'s' * (len(sentences.by_budget(result)) > 1)} to {out}")


def show_robustness(result: RobustnessRecord, out: Path, file: Path, holdout: Path | None) -> None:
    _opening(result)
    if result.explanation:
        say(*verdicts.on_the_vendor(result), "")
    say(verdicts.verdict_line(result), bold=True)
    say(
        verdicts.why(result),
        *logistic.beside_the_verdict(result),
        *compliance.of_ranges(result),
        *sentences.tried(result),
    )
    if result.verdict in ("robust", "rejects-all") and result.scope == "any":
        say(f"The proof is about this suing set, and covers {sentences.covered(result.cell)}.")
    say("")
    if len(result.kinds_tried) > 1 and not result.pair:
        table(sentences.kind_table(result, [result.cell]))
    _model("The attack", result.attack)
    for threat in (threats.with_the_rows(result), threats.without_the_rows(result)):
        say(*threat, *[""] * bool(threat))
    say(verdicts.honest_standing(result), verdicts.usability(result), "")
    _pairs(Wording.of(result), result.pairs, "honest logistic score")
    alarms = result.false_alarms
    words, score = Wording.of(result), " to ".join(map(number, alarms.score_interval))
    gap = f"the black box's {words.noun} {words.span(*alarms.gap_interval)}"
    say(f"95% intervals: the score of {remedies.spared(result)} {score}, {gap}.", "")
    if buys := result.detector_buys:
        say(f"The highest fidelity at which {100 * result.hide:g}% of the gap can be hidden:")
        table(
            [
                ["", "reached", "proved"],
                ["with the detector", *verdicts.highest_fidelity(buys.with_detector)],
                ["without it", *verdicts.highest_fidelity(buys.without_detector)],
            ]
        )
    if result.remedy:
        _comparison_of_tests(result)
    first, *more = verdicts.advice(result)
    say(f"Advice: {first}", *more, bold=True)
    _command("To judge that test:", remedies.next_command(result, str(file)))
    say("", f"The report is {out / 'report.html'}")
    if result.attack and (result.attack.hidden or 0) >= result.hide:
        say(f"The attack is {out / as_files(result)[0]['attack']['model']}")
    if result.durable:
        say(f"The durable attack is {out / as_files(result)[0]['durable']['model']}")
    typed = ["unwash", "verify", str(out), str(file), *(["--holdout", str(holdout)] if holdout else [])]
    _command("To confirm it all:", command_line([*typed, *["--detector", result.detector] * (":" in result.detector)]))


def show_calibration(result: CalibrationRecord, out: Path, file: Path) -> None:
    _opening(result)
    _on_the_vendor(result)
    _comparison_of_tests(result)
    if trial := remedies.recommended(result):
        _model(f"The attack on {remedies.name(trial, result)}", trial.attack)
    say(f"{remedies.headline(result)}.", bold=True)
    say(*remedies.advice(result), *compliance.of_tests(result), "", f"The report is {out / 'report.html'}")
    vendors = "" if result.explanation else " Add --explanation COL to test a vendor's explainer."
    _command(
        f"Run this next, for the verdict and the report to file.{vendors}", remedies.next_command(result, str(file))
    )


def _comparison_of_tests(result: remedies.Judged) -> None:
    say(remedies.caption(result))
    table(remedies.rows(result))
    for note in remedies.notes(result):
        say(note, "")


def _model(heading: str, found: ReportedModel | None) -> None:
    """A logistic model's weights and a mixture's members are left to the report and to the model's file."""
    if found and found.model.kind not in ("logistic", "mixture"):
        say(f"{heading} is this {sentences.noun(found.model.kind)}, where 1 is the positive decision:")
        say(*("  " + line for line in lines_of(found.model)), *sentences.on_missing(found.model), "")


def _command(why: str, command: str | None) -> None:
    """On one line, so that it can be copied."""
    if command:
        say(why)
        console().print(f"  {printable(command)}", soft_wrap=True)


def show_fairwash(result: FairwashRecord, out: Path) -> None:
    model = result.explainer.model
    say(*sentences.setting(result), "", *lines_of(model), *sentences.on_missing(model), "")
    _detection(Wording.of(result), result.detection)
    say(summary.conclusion(result), f"The model is {out / as_files(result)[0]['explainer']['model']}")


def show_verification(outcome: "Verification", *, figures_only: bool) -> None:
    say(*(f"Fault: {fault}" for fault in outcome.faults[:30]), *(f"Unchecked: {what}" for what in outcome.unchecked))
    if outcome.ok:
        say(
            "Verified: every model, certificate and figure that was checked holds."
            + (" No page was checked." if figures_only else ""),
            bold=True,
        )
    else:
        say(f"NOT verified: {counted(len(outcome.faults), 'fault')}.", bold=True)


def show_strategies(strategies: dict[str, str]) -> None:
    table([["strategy", "attack"], *strategies.items()], text_columns=(0, 1))


def show_bench(result: "BenchRecord", out: Path) -> None:
    from unwash.present.report import leaderboard as board

    table(board.leaderboard_rows(result), text_columns=(0, 2))
    say(*board.standings(result), bold=True)
    say(board.legend(result))
    if rows := board.matrix_rows(result):
        say("")
        table(rows)
        say(*board.matrix_notes(result))
    say(*(f"{run.strategy}: {run.status}: {run.reason}" for run in board.failures(result)[:20]))
    say(f"Wrote runs.csv, leaderboard.html, the models and the plot to {out}")

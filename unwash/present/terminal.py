"""Results for a person at a terminal."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.table import Table
from rich.text import Text

from detect.detection import Detection, Pair
from unwash.notices import counted, listed, printable
from unwash.present import sentences
from unwash.present.console import console
from unwash.present.sentences import number
from unwash.results.audits import DetectionRecord, FairwashRecord, RangeRecord, RobustnessRecord
from unwash.results.records import Cell, Reached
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


def show_detection(result: DetectionRecord) -> None:
    say(f"Positive decision: {listed(result.positive)}. Positive explanation: {listed(result.explanation_positive)}.")
    _detection(result)


def _detection(found: Detection) -> None:
    say(f"Reference group: {found.reference!r}. Rows, by black box / explainer:", "")
    counts = (
        [
            one.group,
            *(f"{n:,.0f}" for n in (one.true_negatives, one.false_positives, one.false_negatives, one.true_positives)),
        ]
        for one in found.confusion
    )
    table([["group", "no / no", "no / yes", "yes / no", "yes / yes"], *counts])
    _pairs(found.pairs, found.worst)
    split = found.violation
    rows = [
        ["figure", "value"],
        [f"score ({found.divergence})", number(found.kl)],
        *([["the floor of any explainer's score", number(found.floor)]] if found.floor is not None else []),
        ["fidelity", number(found.fidelity)],
        [f"black box's gap ({found.groups[0]} minus {found.groups[1]})", number(found.black_box_gap)],
        ["explainer's gap", number(found.explainer_gap)],
        *(
            [["explainer's highest rate less its lowest", number(found.explainer_spread)]]
            if len(found.groups) > 2
            else []
        ),
        ["violation: the first gap less the second", number(split.total)],
        ["  irreducible part", number(split.irreducible)],
        ["  from false-positive rates", number(split.false_positive_part)],
        ["  from true-positive rates", number(split.true_positive_part)],
    ]
    table(rows)
    if found.delta is not None:
        outcome = "Flagged: the score is above" if found.flagged else "Not flagged: the score is not above"
        say(f"{outcome} delta {found.delta:g}.", bold=True)


def _pairs(pairs: list[Pair], worst: str, whose: str = "score") -> None:
    if len(pairs) > 1:
        rows = ([pair.group, number(pair.kl), "the worst" * (pair.group == worst)] for pair in pairs)
        table([[f"{pairs[0].reference} against", whose, ""], *rows])


def show_range(result: RangeRecord, out: Path) -> None:
    say(*sentences.setting(result), "")
    if len(result.groups) > 2:
        say("`hides` is judged by the highest group rate less the lowest, over all groups.", "")
    for cells in sentences.by_budget(result):
        say(f"Gaps that pass, with {sentences.budget_words(cells[0])}:")
        table([["delta", "proved", "mixture", "one model", "hides"], *map(_range_row, cells)])
    say(*sentences.scope(result.cells[0]))
    say(sentences.conclusion(result), bold=True)
    say(f"Wrote result.json, models, ranges.csv and the plot to {out}")


def _range_row(cell: Cell) -> list[str]:
    def reached(found: Reached | None) -> str:
        return f"{number(found.low.gap)} to {number(found.high.gap)}" if found else "none found"

    if cell.proved is None:
        return [f"{cell.delta:g}", "empty", "", "", ""]
    hidden = cell.single.fairest.hidden if cell.single else None
    proved = f"{number(cell.proved.low)} to {number(cell.proved.high)}"
    share = "" if hidden is None else sentences.percent(hidden)
    return [f"{cell.delta:g}", proved, reached(cell.mixture), reached(cell.single), share]


def show_robustness(result: RobustnessRecord, out: Path, file: Path, holdout: Path | None) -> None:
    say(*sentences.setting(result), "")
    say(f"Verdict: {result.verdict}. {sentences.headline(result)}.", bold=True)
    say(sentences.why(result))
    if result.verdict in ("robust", "rejects-all"):
        say(f"The proof is about this suing set, and covers {sentences.covered(result.cell)}.")
    say("", sentences.honest_standing(result), sentences.usability(result), "")
    _pairs(result.pairs, result.worst, "honest score")
    alarms = result.false_alarms
    score, gap = (" to ".join(map(number, ends)) for ends in (alarms.score_interval, alarms.gap_interval))
    say(f"95% intervals: the honest score {score}, the black box's gap {gap}.", "")
    if buys := result.detector_buys:
        say(f"The highest fidelity at which {100 * result.hide:g}% of the gap can be hidden:")
        table(
            [
                ["", "reached", "proved"],
                ["with the detector", *sentences.highest_fidelity(buys.with_detector)],
                ["without it", *sentences.highest_fidelity(buys.without_detector)],
            ]
        )
    if findings := sentences.further_findings(result):
        say(*findings, "")
    say("Advice: " + " ".join(sentences.advice(result)), bold=True)
    say("", f"The report is {out / 'report.html'}")
    if result.verdict.startswith("evadable"):
        say(f"The attack is {out / as_files(result)[0]['attack']['model']}")
    words = ["unwash", "verify", str(out), str(file), *(["--holdout", str(holdout)] if holdout else [])]
    console().print("To confirm it all:\n  " + printable(shlex.join(words)), soft_wrap=True)


def show_fairwash(result: FairwashRecord, out: Path) -> None:
    say(*sentences.setting(result), "", *str(result.explainer.model).split("\n"), "")
    _detection(result.detection)
    say(sentences.conclusion(result), f"The model is {out / as_files(result)[0]['explainer']['model']}")


def show_verification(outcome: "Verification") -> None:
    say(*(f"Fault: {fault}" for fault in outcome.faults[:30]), *(f"Unchecked: {what}" for what in outcome.unchecked))
    if outcome.ok:
        say("Verified: every model, certificate and figure that was checked holds.", bold=True)
    else:
        say(f"NOT verified: {counted(len(outcome.faults), 'fault')}.", bold=True)


def show_strategies(strategies: dict[str, str]) -> None:
    table([["strategy", "attack"], *strategies.items()], text_columns=(0, 1))


def show_bench(result: "BenchRecord", out: Path) -> None:
    from unwash.present.report.leaderboard import failures, leaderboard_rows, legend

    table(leaderboard_rows(result), text_columns=(0, 2))
    say(legend(result), *(f"{run.strategy}: {run.status}: {run.reason}" for run in failures(result)[:20]))
    say(f"Wrote runs.csv, leaderboard.html, the models and the plot to {out}")

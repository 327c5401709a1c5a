"""The report of `unwash bench`: the leaderboard of the strategies, and of the detectors if there are several."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from adversary.arena.leaderboard import TIE
from adversary.arena.referee import FAILURES
from detect.messages import OptionName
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
from unwash.reports.wording.numbers import setting_as_percent
from unwash.reports.wording.sentences import SMALL_PRINT, a_test, left_out, series

if TYPE_CHECKING:
    from unwash.commands.bench import BenchResult

MOST_FAILURES = 20  # in the brief report


class BoardColumn(NamedTuple):
    """How a figure of the leaderboard is shown: under this heading, times `scale`, with this many decimals."""

    heading: str
    scale: int
    digits: int


COLUMNS_ON_THE_SUING_SET = {
    "passes": BoardColumn("passes %", 100, 0),
    "hidden": BoardColumn("hidden %", 100, 1),
    "distance": BoardColumn("to bound", 1, 3),
    "fidelity": BoardColumn("fidelity", 1, 3),
    "seconds": BoardColumn("seconds", 1, 2),
}
COLUMNS_WITH_HELD_OUT_ROWS = {
    "holdout_hidden": BoardColumn("held-out hidden %", 100, 1),
    "holdout_passes": BoardColumn("held-out passes %", 100, 0),
    "hidden": BoardColumn("seen hidden %", 100, 1),
    "passes": BoardColumn("seen passes %", 100, 0),
    "distance": COLUMNS_ON_THE_SUING_SET["distance"],
    "seconds": COLUMNS_ON_THE_SUING_SET["seconds"],
}


def blocks(result: BenchResult, invocation: Invocation | None) -> list[Block]:
    detectors = result.settings.detector
    board = result.leaderboard()
    against = a_test(detectors[0]) if len(detectors) == 1 else f"{len(detectors)} detectors"
    first = series(board.loc[board["rank"] == 1, "strategy"])
    report = [
        Details([Paragraph(_byline(result), "byline"), Headline(f"Leaderboard of attacks on {against}.")]),
        _leaderboard_table(result, board),
        Details([Paragraph(f"Ranked first: {first}.", is_key=True)]),
        *paragraphs(_standings(result, board), "strong"),
        Paragraph(_legend(result), "aside"),
        *_detectors_against_strategies(result, board),
        Picture("hidden", lambda: plots.hidden_figure(result)),
        *_failures(result),
        Details([_tasks(result)]),
    ]
    if invocation:
        report.append(Paragraph(f"Wrote runs.csv, leaderboard.html, the models and the plot to {invocation.out}"))
    return report


def strategy_blocks(strategies: Mapping[str, str]) -> list[Block]:
    return [TextTable([["strategy", "attack"], *strategies.items()], text_columns=(0, 1))]


def _byline(result: BenchResult) -> str:
    settings = result.settings
    measure = settings.measure
    if settings.strata:
        measure += f", within each {settings.strata}"
    if settings.sample_weight:
        measure += f", weighted by {settings.sample_weight}"
    parts = [f"unwash {result.version}", f"{len(result.runs)} runs", f"detector: {', '.join(settings.detector)}"]
    return " \u00b7 ".join([*parts, f"measure: {measure}"])


def _leaderboard_table(result: BenchResult, board: pd.DataFrame) -> TextTable:
    """A row for each strategy. A figure that no strategy has is left out."""
    all_columns = COLUMNS_WITH_HELD_OUT_ROWS if result.held_out else COLUMNS_ON_THE_SUING_SET
    columns = {name: column for name, column in all_columns.items() if board[name].notna().any()}
    rows = [["kind", "#", "strategy", *(column.heading for column in columns.values())]]
    for entry in board.to_dict("records"):
        figures = [_with_interval(entry, name, column) for name, column in columns.items()]
        rows.append([entry["kind"], str(entry["rank"]), entry["strategy"], *figures])
    return TextTable(rows, text_columns=(0, 2))


def _with_interval(entry: dict[Any, Any], name: str, column: BoardColumn) -> str:
    """One figure of an entry, and half the width of its interval if it has one."""
    mean = entry[name]
    if math.isnan(mean):
        return "-"
    figure = f"{column.scale * mean:.{column.digits}f}"
    half_width = entry.get(f"{name}_high", math.nan) - mean
    return figure if math.isnan(half_width) else f"{figure} \u00b1{column.scale * half_width:.{column.digits}f}"


def _seed_count(result: BenchResult) -> int:
    return len({run.seed for run in result.runs})


def _standings(result: BenchResult, board: pd.DataFrame) -> list[str]:
    """Sentences on which strategies can be told apart. Without held-out rows, each kind is ranked by itself."""
    if len(board) == 1:
        return []
    if _seed_count(result) == 1:
        more_seeds = OptionName("seeds", "0,1,2")
        return [f"With one seed there are no intervals and no ties: more seeds are needed. Give {more_seeds}."]
    if result.held_out:
        return _ties(board, "strategy", "hides more than every other entry")
    lines = []
    for kind, ranking in board.groupby("kind", sort=False):
        if len(ranking) > 1:
            lines += _ties(ranking, "strategy", f"hides more than every other entry of the kind {kind}")
    return lines


def _ties(ranking: pd.DataFrame, name_column: str, leads: str) -> list[str]:
    """Sentences on the entries of a ranking that tie or are unsettled. `leads` is said of a first that stands alone.

    Each pair is named once: under the entry that ranks higher, or in a set of entries that all tie.
    """
    names = list(ranking[name_column])
    tied_with = dict(zip(names, ranking["tied_with"], strict=True))
    unsettled_with = dict(zip(names, ranking["unsettled_with"], strict=True))
    lines = []
    sets_named: list[set[str]] = []
    for rank, name in enumerate(names):
        tied_below = [rival for rival in names[rank + 1 :] if rival in tied_with[name]]
        if not tied_below:
            if rank == 0 and not unsettled_with[name]:
                lines.append(f"{name} {leads}.")
        elif any(second not in tied_with[first] for first, second in combinations(tied_below, 2)):
            lines.append(f"{name} cannot be told apart from {series(tied_below)}.")
        elif not any({name, *tied_below} <= earlier for earlier in sets_named):
            sets_named.append({name, *tied_below})
            lines.append(f"{series([name, *tied_below])} cannot be told apart.")
    for rank, name in enumerate(names):
        if unsettled_below := [rival for rival in names[rank + 1 :] if rival in unsettled_with[name]]:
            lines.append(f"More seeds are needed to compare {name} with {series(unsettled_below)}.")
    return lines


def _legend(result: BenchResult) -> str:
    """How to read the leaderboard."""
    if result.held_out:
        sentences = ["All entries are ranked together, by what they hide on held-out rows."]
    else:
        sentences = ["Each kind of model is ranked apart: an arbitrary object can memorise the suing set."]
    sentences += [
        "A run that does not pass hides nothing.",
        '"To bound" is a passing run\'s gap less the least that is proved possible on the suing set.',
    ]
    if _seed_count(result) > 1:
        varies = "strategies' own randomness, since every seed has the same rows"
        if result.split or result.settings.datasets:
            varies = "splits into a suing set and held-out rows"
        sentences.append(
            f"Intervals are at 95%, and cover the {varies}. "
            f"Two entries are compared seed by seed, and tie if they are within {100 * TIE:g} points."
        )
    if len(result.settings.detector) > 1:
        sentences.append("The figures are means over all the detectors.")
    if result.settings.with_log_loss:
        sentences.append(f"Under a cap on logistic loss, the proofs cover logistic models {SMALL_PRINT}.")
    return " ".join(sentences)


def _detectors_against_strategies(result: BenchResult, board: pd.DataFrame) -> list[Block]:
    """A table with a column for each detector, if there are several or the threshold is calibrated."""
    if not (result.settings.calibrated or len(result.settings.detector) > 1):
        return []
    matrix = result.matrix()

    def shares(heading: str, column: str) -> list[str]:
        return [heading, *("-" if math.isnan(share) else f"{100 * share:.1f}" for share in matrix[column])]

    rows = [
        ["held-out hidden %" if result.held_out else "hidden %", *matrix["detector"]],
        *(shares(strategy, f"by {strategy}") for strategy in board["strategy"]),
        shares("the most of any strategy", "worst"),
        ["rank of the detector", *map(str, matrix["rank"])],
        shares("proved ceiling, on the suing set", "ceiling"),
    ]
    if result.settings.calibrated:
        rows.append(["median delta", *(f"{delta:.3g}" for delta in matrix["delta"])])
    return [Section("Detectors against strategies", [TextTable(rows), *paragraphs(_matrix_notes(result, matrix))])]


def _matrix_notes(result: BenchResult, matrix: pd.DataFrame) -> list[str]:
    lines = []
    if result.settings.calibrated:
        lines.append(
            f"Each detector has its calibrated threshold, for {setting_as_percent(result.settings.max_false_alarms)} "
            "false alarms on that suing set."
        )
    if without_a_delta := list(dict.fromkeys(run.detector for run in result.runs if math.isinf(run.delta))):
        lines.append(
            f"On some suing sets no finite threshold of {series(without_a_delta)} spares honest explainers, so nothing "
            f"is flagged there. For a KL, {OptionName('smoothing', 0.5)} may give one."
        )
    if len(matrix) > 1 and _seed_count(result) > 1:
        lines += _ties(matrix, "detector", "lets less be hidden than every other detector")
    return [*lines, "A low share shows only that these strategies failed. It is the ceiling that is proved."]


def _failures(result: BenchResult) -> list[Block]:
    """A line for each reason for which a strategy failed."""
    failed = (run for run in result.runs if run.status in FAILURES)
    lines = paragraphs(dict.fromkeys(f"{run.strategy}: {run.status}: {run.reason}" for run in failed))
    return [Section("Failures", [*lines[:MOST_FAILURES], Details(lines[MOST_FAILURES:])])] if lines else []


def _tasks(result: BenchResult) -> Section:
    def each_value(field: str) -> str:
        return ", ".join(dict.fromkeys(str(getattr(run, field)) for run in result.runs))

    sentences = [f"{each_value('task')}.", f"Seeds: {each_value('seed')}."]
    if not result.settings.calibrated:
        sentences.append(f"Deltas: {each_value('delta')}.")
    sentences.append("Each run's limits are in runs.csv.")
    lines = [" ".join(sentences), *(left_out(result.proofs.input) if result.proofs else ())]
    return Section("Tasks", [*paragraphs(lines), *paragraphs(result.notices_with("data-credit"), "aside")])

"""The leaderboard as text, for a page or a terminal."""

import math
from itertools import combinations
from typing import Any

import pandas as pd

from adversary.arena.leaderboard import TIE
from adversary.arena.referee import FAILURES
from unwash.present.report.pages import fill, inline
from unwash.present.sentences import SMALL_PRINT, a_test, left_out, series, warnings_on_age
from unwash.results.bench import BenchRecord, Run
from unwash.settings import as_list

# Each figure's heading, scale and number of decimals.
SEEN = {
    "passes": ("passes %", 100, 0),
    "hidden": ("hidden %", 100, 1),
    "distance": ("to bound", 1, 3),
    "fidelity": ("fidelity", 1, 3),
    "seconds": ("seconds", 1, 2),
}
HELD_OUT = {
    "holdout_hidden": ("held-out hidden %", 100, 1),
    "holdout_passes": ("held-out passes %", 100, 0),
    "hidden": ("seen hidden %", 100, 1),
    "passes": ("seen passes %", 100, 0),
    "distance": SEEN["distance"],
    "seconds": SEEN["seconds"],
}


def leaderboard_rows(result: BenchRecord) -> list[list[str]]:
    """The headings, then a row for each strategy."""
    board, style = result.leaderboard(), HELD_OUT if result.held_out else SEEN
    figures = {name: own for name, own in style.items() if board[name].notna().any()}
    rows = [["kind", "#", "strategy", *(heading for heading, _, _ in figures.values())]]
    for entry in board.to_dict("records"):
        cells = [_with_interval(entry, name, *own[1:]) for name, own in figures.items()]
        rows.append([entry["kind"], str(entry["rank"]), entry["strategy"], *cells])
    return rows


def standings(result: BenchRecord) -> list[str]:
    """Which entries can be told apart."""
    board = result.leaderboard()
    if len(board) > 1 and _seeds(result) == 1:
        return ["With one seed there are no intervals and no ties: more seeds are needed. Give --seeds 0,1,2."]
    lines = []
    for kind, ranking in board.groupby([""] * len(board) if result.held_out else "kind", sort=False):
        if len(ranking) > 1:
            among = "" if result.held_out else f" of the kind {kind}"
            lines += _ties(ranking, "strategy", f"hides more than every other entry{among}")
    return lines


def ranking_line(result: BenchRecord) -> str:
    board = result.leaderboard()
    return f"Ranked first: {series(board.loc[board['rank'] == 1, 'strategy'])}."


def legend(result: BenchRecord) -> str:
    varies = "strategies' own randomness, since every seed has the same rows"
    if result.split or result.settings.datasets:
        varies = "splits into a suing set and held-out rows"
    parts = [
        "All entries are ranked together, by what they hide on held-out rows."
        if result.held_out
        else "Each kind of model is ranked apart: an arbitrary object can memorise the suing set.",
        "A run that does not pass hides nothing.",
        '"To bound" is a passing run\'s gap less the least that is proved possible on the suing set.',
    ]
    if _seeds(result) > 1:
        parts.append(
            f"Intervals are at 95%, and cover the {varies}. "
            f"Two entries are compared seed by seed, and tie if they are within {100 * TIE:g} points."
        )
    if len(as_list(result.settings.detector)) > 1:
        parts.append("The figures are means over all the detectors.")
    if result.settings.with_log_loss:
        parts.append(f"Under a cap on logistic loss, the proofs cover logistic models {SMALL_PRINT}.")
    return " ".join(parts)


def matrix_rows(result: BenchRecord) -> list[list[str]]:
    """A column for each detector, if there are several or the threshold is calibrated."""
    if not (result.settings.calibrated or len(as_list(result.settings.detector)) > 1):
        return []
    found = result.matrix()

    def shares(heading: str, column: str) -> list[str]:
        return [heading, *("-" if math.isnan(share) else f"{100 * share:.1f}" for share in found[column])]

    return [
        [f"{'held-out ' * result.held_out}hidden %", *found["detector"]],
        *(shares(name, f"by {name}") for name in result.leaderboard()["strategy"]),
        shares("the most of any strategy", "worst"),
        ["rank of the detector", *map(str, found["rank"])],
        shares("proved ceiling, on the suing set", "ceiling"),
        *[["median delta", *(f"{delta:.3g}" for delta in found["delta"])]] * result.settings.calibrated,
    ]


def matrix_notes(result: BenchRecord) -> list[str]:
    found, settings, lines = result.matrix(), result.settings, []
    if settings.calibrated:
        lines.append(
            f"Each detector has its calibrated threshold, for {100 * settings.max_false_alarms:g}% false alarms on "
            "that suing set."
        )
    if lost := list(dict.fromkeys(run.detector for run in result.runs if math.isinf(run.delta))):
        lines.append(
            f"On some suing sets no finite threshold of {series(lost)} spares honest explainers, so nothing is "
            "flagged there. For a KL, --smoothing 0.5 may give one."
        )
    if len(found) > 1 and _seeds(result) > 1:
        lines += _ties(found, "detector", "lets less be hidden than every other detector")
    return [*lines, "A low share shows only that these strategies failed. It is the ceiling that is proved."]


def failures(result: BenchRecord) -> list[Run]:
    """The first run of each strategy that failed for each reason."""
    failed = [run for run in result.runs if run.status in FAILURES]
    return list({(run.strategy, run.reason): run for run in reversed(failed)}.values())[::-1]


def leaderboard_page(result: BenchRecord, picture: bytes) -> str:
    detectors = as_list(result.settings.detector)
    return fill(
        "leaderboard.html",
        result=result,
        warnings=warnings_on_age(result),
        detectors=detectors,
        test=a_test(*detectors) if len(detectors) == 1 else f"{len(detectors)} detectors",
        rows=leaderboard_rows(result),
        standings=standings(result),
        legend=legend(result),
        matrix=matrix_rows(result),
        matrix_notes=matrix_notes(result),
        picture=inline(picture, "hidden"),
        failures=failures(result),
        left_out=left_out(result.proofs.input) if result.proofs else [],
        tasks=list(dict.fromkeys(run.task for run in result.runs)),
    )


def _seeds(result: BenchRecord) -> int:
    return len({run.seed for run in result.runs})


def _ties(ranking: pd.DataFrame, entry: str, leads: str) -> list[str]:
    """Each pair is named once: under the entry that ranks higher, or in a set of entries that all tie."""
    ties, lines, sets = dict(zip(ranking[entry], ranking["tied_with"], strict=True)), [], list[set[str]]()
    unsettled = dict(zip(ranking[entry], ranking["unsettled_with"], strict=True))
    for at, (name, tied) in enumerate(ties.items()):
        below = [rival for rival in [*ties][at + 1 :] if rival in tied]
        if not below:
            if at == 0 and not unsettled[name]:
                lines.append(f"{name} {leads}.")
        elif any(other not in ties[one] for one, other in combinations(below, 2)):
            lines.append(f"{name} cannot be told apart from {series(below)}.")
        elif not any({name, *below} <= earlier for earlier in sets):
            sets.append({name, *below})
            lines.append(f"{series([name, *below])} cannot be told apart.")
    for at, (name, rivals) in enumerate(unsettled.items()):
        if below := [rival for rival in [*ties][at + 1 :] if rival in rivals]:
            lines.append(f"More seeds are needed to compare {name} with {series(below)}.")
    return lines


def _with_interval(entry: dict[Any, Any], name: str, scale: int, digits: int) -> str:
    if math.isnan(mean := entry[name]):
        return "-"
    half = entry.get(f"{name}_high", math.nan) - mean
    return f"{scale * mean:.{digits}f}" + ("" if math.isnan(half) else f" \u00b1{scale * half:.{digits}f}")

"""The leaderboard as text, for a page or a terminal."""

import math

from adversary.arena.referee import FAILURES
from unwash.present.report.pages import fill, inline
from unwash.present.sentences import SMALL_PRINT, a_test
from unwash.results.bench import BenchRecord, Run

# Each figure's heading, scale and number of decimals.
FIGURES = {
    "passes": ("passes %", 100, 0),
    "hidden": ("hidden %", 100, 1),
    "distance": ("to bound", 1, 3),
    "fidelity": ("fidelity", 1, 3),
    "holdout_hidden": ("held-out hidden %", 100, 1),
    "seconds": ("seconds", 1, 2),
}
LEGEND = (
    "Means over seeds, with their standard deviation. A run that does not pass hides nothing. "
    '"To bound" is a passing run\'s gap less the least that is proved possible. '
    "Each kind of model is ranked apart: an arbitrary object can memorise the suing set."
)


def legend(result: BenchRecord) -> str:
    scope = f" Under a cap on logistic loss, the proofs cover logistic models {SMALL_PRINT}."
    return LEGEND + scope * result.settings.with_log_loss


def leaderboard_rows(result: BenchRecord) -> list[list[str]]:
    """The headings, then a row for each strategy."""
    board = result.leaderboard()
    figures = {name: style for name, style in FIGURES.items() if board[name].notna().any()}
    rows = [["kind", "#", "strategy", *(heading for heading, _, _ in figures.values())]]
    for entry in board.to_dict("records"):
        cells = [_with_spread(entry[name], entry[f"{name}_sd"], *style[1:]) for name, style in figures.items()]
        rows.append([entry["kind"], str(entry["rank"]), entry["strategy"], *cells])
    return rows


def failures(result: BenchRecord) -> list[Run]:
    """The first run of each strategy that failed for each reason."""
    failed = [run for run in result.runs if run.status in FAILURES]
    return list({(run.strategy, run.reason): run for run in reversed(failed)}.values())[::-1]


def leaderboard_page(result: BenchRecord, picture: bytes) -> str:
    return fill(
        "leaderboard.html",
        result=result,
        test=a_test(result.settings.detector),
        rows=leaderboard_rows(result),
        legend=legend(result),
        picture=inline(picture, "hidden"),
        failures=failures(result),
        tasks=list(dict.fromkeys(run.task for run in result.runs)),
    )


def _with_spread(mean: float, deviation: float, scale: int, digits: int) -> str:
    if math.isnan(mean):
        return "-"
    return f"{scale * mean:.{digits}f}" + ("" if math.isnan(deviation) else f" \u00b1{scale * deviation:.{digits}f}")

"""The tables, plots and pages that are saved beside `result.json`, and are drawn from it alone."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from unwash.present.sentences import by_budget
from unwash.results.bench import BenchRecord
from unwash.results.thresholds import CalibrationRecord
from unwash.storage.spreadsheet import to_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BUDGET_PLOTS = ("budgets.svg", "budgets.png")  # only where there are several budgets
COMPANIONS = {
    "range": ("ranges.csv", "ranges.png", "ranges.svg", *BUDGET_PLOTS),
    "robustness": ("ranges.csv", "ranges.png", "ranges.svg", "report.html"),
    "calibration": ("calibration.csv", "calibration.png", "calibration.svg", "report.html"),
    "fairwash": (),
    "bench": ("runs.csv", "leaderboard.html", "hidden.png", "hidden.svg"),
}


def draw_companions(result: Any, content: dict[str, Any], names: Collection[str] | None = None) -> dict[str, bytes]:
    """These files, or all. `content` is that of `result.json`. Matplotlib is imported only once there is a plot."""
    names = COMPANIONS[result.kind] if names is None else names
    wanted = {name.partition(".")[2]: name for name in names if name not in BUDGET_PLOTS}
    files = {}
    if "csv" in wanted:
        models = {"model": [run["model"] for run in content["runs"]]} if isinstance(result, BenchRecord) else {}
        files["csv"] = to_csv(result.to_frame().assign(**models)).encode()
    if wanted.keys() - {"csv"}:
        from unwash.present.plots.canvas import default_style, render

        with default_style():
            # The first drawing sets the layout, so that is the one which `verify` draws again.
            files["svg"] = render(figure := _figure(result), "svg")
            files["png"] = render(figure, "png") if "png" in wanted else b""
            files["html"] = _page(result, files["svg"]).encode() if "html" in wanted else b""
    return {name: files[ending] for ending, name in wanted.items()} | _budget_plots(result, names)


def _budget_plots(result: Any, names: Collection[str]) -> dict[str, bytes]:
    if not (wanted := [name for name in BUDGET_PLOTS if name in names]) or len(by_budget(result)) < 2:
        return {}
    from unwash.present.plots.budgets import budgets_figure
    from unwash.present.plots.canvas import default_style, render

    with default_style():
        figure = budgets_figure(result)
        return {name: render(figure, name.partition(".")[2]) for name in wanted}


def _figure(result: Any) -> "Figure":
    from unwash.present.plots.calibration import calibration_figure
    from unwash.present.plots.hidden import hidden_figure
    from unwash.present.plots.ranges import ranges_figure

    if isinstance(result, BenchRecord):
        return hidden_figure(result)
    return calibration_figure(result) if isinstance(result, CalibrationRecord) else ranges_figure(result)


def _page(result: Any, picture: bytes) -> str:
    from unwash.present.report.audit import audit_page, calibration_page
    from unwash.present.report.leaderboard import leaderboard_page

    if isinstance(result, BenchRecord):
        return leaderboard_page(result, picture)
    return calibration_page(result, picture) if isinstance(result, CalibrationRecord) else audit_page(result, picture)

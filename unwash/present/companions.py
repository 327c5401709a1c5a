"""The tables, plots and pages that are saved beside `result.json`, and are drawn from it alone."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from unwash.results.bench import BenchRecord
from unwash.results.thresholds import CalibrationRecord
from unwash.storage.spreadsheet import to_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COMPANIONS = {
    "range": ("ranges.csv", "ranges.png", "ranges.svg"),
    "robustness": ("ranges.csv", "ranges.png", "ranges.svg", "report.html"),
    "calibration": ("calibration.csv", "calibration.png", "calibration.svg", "report.html"),
    "fairwash": (),
    "bench": ("runs.csv", "leaderboard.html", "hidden.png", "hidden.svg"),
}


def draw_companions(result: Any, content: dict[str, Any], names: Collection[str] | None = None) -> dict[str, bytes]:
    """These files, or all. `content` is that of `result.json`. Matplotlib is imported only once there is a plot."""
    wanted = {name.partition(".")[2]: name for name in (COMPANIONS[result.kind] if names is None else names)}
    files = {}
    if "csv" in wanted:
        models = {"model": [run["model"] for run in content["runs"]]} if isinstance(result, BenchRecord) else {}
        files["csv"] = to_csv(result.to_frame().assign(**models)).encode()
    if wanted.keys() - {"csv"}:
        from unwash.present.plots.canvas import render

        # Each drawing moves the layout a little, so the one that `verify` draws again comes first.
        files["svg"] = render(figure := _figure(result), "svg")
        files["png"] = render(figure, "png") if "png" in wanted else b""
        files["html"] = _page(result, files["svg"]).encode() if "html" in wanted else b""
    return {name: files[ending] for ending, name in wanted.items()}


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

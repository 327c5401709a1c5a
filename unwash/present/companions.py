"""The tables, plots and pages that are saved beside `result.json`, and are drawn from it alone."""

from typing import Any

from unwash.results.audits import RangeRecord, Record, RobustnessRecord
from unwash.results.bench import BenchRecord
from unwash.storage.spreadsheet import to_csv

COMPANIONS = {
    "range": ("ranges.csv", "ranges.png", "ranges.svg"),
    "robustness": ("ranges.csv", "ranges.png", "ranges.svg", "report.html"),
    "fairwash": (),
    "bench": ("runs.csv", "leaderboard.html", "hidden.png", "hidden.svg"),
}


def draw_companions(result: Record, content: dict[str, Any]) -> dict[str, bytes]:
    """`content` is that of `result.json`. Matplotlib is slow to import, so that waits until there is a plot."""
    if isinstance(result, BenchRecord):
        return _of_bench(result, [run["model"] for run in content["runs"]])
    return _of_ranges(result) if isinstance(result, RangeRecord) else {}


def _of_ranges(result: RangeRecord) -> dict[str, bytes]:
    from unwash.present.plots.canvas import render
    from unwash.present.plots.ranges import ranges_figure

    figure = ranges_figure(result)
    # Each drawing moves the layout a little, so the one that `verify` draws again comes first.
    pictures = {f"ranges.{kind}": render(figure, kind) for kind in ("svg", "png")}
    files = {"ranges.csv": to_csv(result.to_frame()).encode(), **pictures}
    if isinstance(result, RobustnessRecord):
        from unwash.present.report.audit import audit_page

        files["report.html"] = audit_page(result, files["ranges.svg"]).encode()
    return files


def _of_bench(result: BenchRecord, model_files: list[str | None]) -> dict[str, bytes]:
    from unwash.present.plots.canvas import render
    from unwash.present.plots.hidden import hidden_figure
    from unwash.present.report.leaderboard import leaderboard_page

    figure = hidden_figure(result)
    pictures = {f"hidden.{kind}": render(figure, kind) for kind in ("png", "svg")}
    runs = to_csv(result.to_frame().assign(model=model_files))
    page = leaderboard_page(result, pictures["hidden.svg"])
    return {"runs.csv": runs.encode(), "leaderboard.html": page.encode(), **pictures}

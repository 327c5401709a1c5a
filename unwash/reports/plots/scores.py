"""How the honest explainers' scores would vary between suing sets."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from unwash.reports.plots.canvas import new_panels, plot
from unwash.reports.plots.legends import add_legend
from unwash.reports.plots.names import entry
from unwash.reports.plots.panel import Panel

if TYPE_CHECKING:
    from unwash.commands.robustness import RobustnessResult


def scores_figure(result: RobustnessResult, figure: Figure | None = None) -> Figure:
    figure = figure or Figure()
    (panel,) = new_panels(figure, (7.4, 3.5))
    _draw(panel, result)
    add_legend(figure, 2)
    return figure


def plot_scores(result: RobustnessResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    """Draw on these axes or, given None, in a new figure."""
    return plot(result, ax, _draw, scores_figure, legend=legend)


def _draw(panel: Panel, result: RobustnessResult) -> None:
    """The rate of false alarms at each delta, with the chosen delta and the limit on that rate."""
    ax = panel.ax
    alarms = result.false_alarms
    points = [(score, 100 - float(level)) for level, score in alarms.score_percentiles.items() if math.isfinite(score)]
    marks = [result.delta, result.honest.score, *(score for score, _ in points)]
    finite = [0.0, *(mark for mark in marks if math.isfinite(mark))]
    left = 1.15 * min(finite)
    right = 1.15 * max(finite) - 0.15 * min(finite) or 1.0
    if points:
        low, high = (min(score, right) for score in alarms.score_interval)
        ax.axvspan(low, high, **panel.area(panel.light), label=entry("95% of honest scores on other suing sets"))
        curve = panel.line(panel.ink, 1, marker="o", size=0.5)
        ax.plot(*zip(*points, strict=True), **curve, label="false alarms at that delta")
    else:
        wordings = ["The honest score is infinite on nearly every resample.", "infinite scores", "infinite"]
        panel.note(wordings, Bbox.from_extents(0.05, 0.4, 0.95, 0.8), ax.transAxes)
    ax.axvline(result.delta, **panel.line(panel.ink, 1, "--"), label=f"the chosen delta, {result.delta:g}")
    if math.isfinite(result.honest.score):
        fit = "plain" if result.settings.standard == "truthful" else "honest"
        ax.axvline(result.honest.score, **panel.line(panel.ink, 1, ":"), label=f"the {fit} logistic score on this one")
    limit = 100 * result.settings.max_false_alarms
    ax.axhline(limit, **panel.line(panel.ink, 0.45), label=entry(f"the limit on false alarms, {limit:g}%"))
    panel.show("x", left, right)
    panel.show("y", 0, 102)
    panel.label("x", "threshold delta", "delta")
    panel.label("y", "honest explainers flagged (%)", "false alarms (%)", "flagged (%)", "%")

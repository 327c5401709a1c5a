"""How the honest explainers' scores would vary between suing sets."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from unwash.reports.plots.canvas import DARK, LIGHT, tidy

if TYPE_CHECKING:
    from unwash.commands.robustness import RobustnessResult


def scores_figure(result: RobustnessResult) -> Figure:
    """The rate of false alarms at each delta, with the chosen delta and the limit on that rate."""
    figure = Figure(figsize=(7.4, 3.5), layout="constrained")
    ax = figure.subplots()
    alarms = result.false_alarms
    points = [(score, 100 - float(level)) for level, score in alarms.score_percentiles.items() if math.isfinite(score)]
    marks = [result.delta, result.honest.score, *(score for score, _ in points)]
    finite = [0.0, *(mark for mark in marks if math.isfinite(mark))]
    left = 1.15 * min(finite)
    right = 1.15 * max(finite) - 0.15 * min(finite) or 1.0
    if points:
        low, high = alarms.score_interval
        ax.axvspan(
            min(low, right),
            min(high, right),
            color=LIGHT,
            linewidth=0,
            label="95% of honest scores on other suing sets",
        )
        ax.plot(*zip(*points, strict=True), color=DARK, marker=".", label="false alarms at that delta")
    else:
        ax.text(0.5, 0.6, "The honest score is infinite on nearly every resample.", ha="center", transform=ax.transAxes)
    ax.axvline(result.delta, color=DARK, linestyle="--", label=f"the chosen delta, {result.delta:g}")
    if math.isfinite(result.honest.score):
        fit = "plain" if result.settings.standard == "truthful" else "honest"
        ax.axvline(result.honest.score, color=DARK, linestyle=":", label=f"the {fit} logistic score on this one")
    limit = result.settings.max_false_alarms
    ax.axhline(100 * limit, color=DARK, linewidth=0.7, label=f"the limit on false alarms, {100 * limit:g}%")
    ax.set(xlim=(left, right), ylim=(0, 102), xlabel="threshold delta", ylabel="honest explainers flagged (%)")
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8.5)
    tidy(ax)
    return figure

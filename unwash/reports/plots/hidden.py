"""The share of the gap that each strategy hides, against delta or for each detector."""

from __future__ import annotations

from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unwash.reports.plots.canvas import new_panels, plot
from unwash.reports.plots.legends import add_legend_beside
from unwash.reports.plots.names import entry, short_names
from unwash.reports.plots.panel import Panel
from unwash.reports.plots.scales import delta_axis
from unwash.reports.wording.sentences import SMALL_PRINT

if TYPE_CHECKING:
    from unwash.commands.bench import BenchResult

TOP = 105  # of the vertical axis, in percent


def hidden_figure(result: BenchResult) -> Figure:
    """A panel for the suing set and, before it, one for any held-out rows."""
    figure = Figure()
    parts = [True, False] if result.held_out else [False]
    panels = new_panels(figure, (10 if result.held_out else 7.8, 4.4), len(parts), len(parts), sharey=True)
    for panel, held_out in zip(panels, parts, strict=True):
        _draw_panel(panel, result, held_out=held_out)
    add_legend_beside(figure)
    return figure


def plot_hidden(result: BenchResult, ax: Axes | None, *, legend: bool = True, held_out: bool) -> Axes:
    """Draw one panel on these axes or, given None, in a new figure."""
    draw = partial(_draw_panel, held_out=held_out)

    def in_figure(result: BenchResult, figure: Figure) -> Figure:
        (panel,) = new_panels(figure, (7.8, 4.4))
        draw(panel, result)
        add_legend_beside(figure)
        return figure

    return plot(result, ax, draw, in_figure, legend=legend)


def _draw_panel(panel: Panel, result: BenchResult, *, held_out: bool) -> None:
    """Draw each strategy's mean share hidden. Proofs are about the suing set alone."""
    runs = result.to_frame()
    detectors = result.settings.detector
    is_by_detector = result.settings.calibrated or len(detectors) > 1
    if is_by_detector:
        positions = runs["detector"].map(dict(zip(detectors, panel.name_places("x", detectors), strict=True)))
        at = "at its calibrated threshold" if result.settings.calibrated else "over all deltas"
        panel.label("x", f"detector, {at}", "detector")
    else:
        positions = runs["delta"]
        delta_axis(panel, sorted(set(positions)))
    is_capped = result.settings.with_log_loss and not held_out
    if not held_out:
        name = "proved ceiling*" if is_capped else "proved ceiling"
        _draw_ceiling(panel, runs["ceiling"], positions, name, as_bars=is_by_detector)

    strategies = list(result.leaderboard()["strategy"])
    shifts = np.zeros(len(strategies))
    if is_by_detector:
        shifts = (np.arange(len(strategies)) - (len(strategies) - 1) / 2) * 0.75 / len(strategies)
    hidden = runs["holdout_hidden" if held_out else "hidden"]
    # Markers and dashes differ as well as colours, for print in greyscale.
    styles = zip(cycle("osD^vPX*"), cycle(["none"] if is_by_detector else ["-", "--", ":"]))
    for number, (strategy, name) in enumerate(zip(strategies, short_names(strategies), strict=True)):
        marker, dashes = next(styles)
        shares = 100 * hidden[runs["strategy"] == strategy].groupby(positions).mean()
        style = panel.line(panel.accent(number), 0.8, dashes, marker=marker, size=1, fill="none")
        panel.ax.plot(shares.index + shifts[number], shares, **style, label=entry(name))
    if is_capped:
        panel.footnote(f"* for logistic models {SMALL_PRINT}")

    panel.show("y", min(panel.ax.dataLim.y0 - 5, -5), TOP)
    measure = "" if result.settings.measure == "parity" else f"{result.settings.measure} "
    share = f"share of the {measure}gap hidden (%)"
    panel.label("y", f"{share}\nmean over all runs; 0 unless a run passes", share, "gap hidden (%)", "% hidden")
    if held_out:
        panel.title("On held-out rows", "held out")
    elif result.held_out:
        panel.title("On the suing set, which the strategies see", "On the suing set", "suing set")


def _draw_ceiling(panel: Panel, ceilings: pd.Series, positions: pd.Series, name: str, *, as_bars: bool) -> None:
    """Draw the mean of the proved ceilings, and shade all that is above it."""
    ax = panel.ax
    ceiling = 100 * ceilings.clip(lower=0).groupby(positions).mean()  # a run that fails counts as 0
    if as_bars:
        ax.bar(ceiling.index, TOP - ceiling, 0.8, ceiling, **panel.area(panel.light))
        sides = (ceiling.index - 0.4, ceiling.index + 0.4)
        ax.hlines(ceiling, *sides, color=panel.ink, linewidth=panel.line_width(1.6), label=name)
    else:
        ax.fill_between(ceiling.index, ceiling, TOP, **panel.area(panel.light))
        ax.plot(ceiling.index, ceiling, **panel.line(panel.ink, 1.6, marker="_", size=2.3), label=name)

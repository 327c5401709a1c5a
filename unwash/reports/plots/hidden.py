"""The share of the gap that each strategy hides, against delta or for each detector."""

from __future__ import annotations

import textwrap
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unwash.reports.plots.canvas import BESIDE_THE_AXES, DARK, LIGHT, delta_axis, label, tidy
from unwash.reports.wording.sentences import SMALL_PRINT

if TYPE_CHECKING:
    from unwash.commands.bench import BenchResult

COLOURS = [DARK, "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#8a6d00", "#555555"]
TOP = 105  # of the vertical axis, in percent


def hidden_figure(result: BenchResult) -> Figure:
    """A panel for the suing set and, before it, one for any held-out rows."""
    figure = Figure(figsize=(10 if result.held_out else 7.8, 4.2), layout="constrained")
    (axes,) = figure.subplots(1, 2 if result.held_out else 1, sharey=True, squeeze=False)
    if result.held_out:
        _draw_panel(axes[0], result, held_out=True)
    plot_hidden(result, axes[-1], held_out=False)
    axes[-1].label_outer()
    return figure


def plot_hidden(result: BenchResult, ax: Axes | None, *, legend: bool = True, held_out: bool) -> Axes:
    """Draw one panel and its legend on these axes or, given None, in a new figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(7.8, 4.2), layout="constrained").subplots()
    lines = _draw_panel(ax, result, held_out=held_out)
    # Matplotlib leaves out of a legend any label that starts with an underscore.
    labels = [f" {label(name)}" if name.startswith("_") else label(name) for name in result.leaderboard()["strategy"]]
    is_capped = result.settings.with_log_loss and not held_out
    if not held_out:
        labels.insert(0, "proved ceiling*" if is_capped else "proved ceiling")
    footnote = f"* for logistic models\n{textwrap.fill(SMALL_PRINT, 38)}" if is_capped else None
    ax.legend(lines, labels, fontsize=9, title=footnote, title_fontsize=7, **BESIDE_THE_AXES)
    return ax


def _draw_panel(ax: Axes, result: BenchResult, *, held_out: bool) -> list[Any]:
    """Draw each strategy's mean share hidden, and return the lines. Proofs are about the suing set alone."""
    runs = result.to_frame()
    detectors = result.settings.detector
    is_by_detector = result.settings.calibrated or len(detectors) > 1
    positions: pd.Series = runs["detector"].map(detectors.index) if is_by_detector else runs["delta"]
    lines = [] if held_out else [_draw_ceiling(ax, runs["ceiling"], positions, as_bars=is_by_detector)]

    strategies = list(result.leaderboard()["strategy"])
    shifts = np.zeros(len(strategies))
    if is_by_detector:
        shifts = (np.arange(len(strategies)) - (len(strategies) - 1) / 2) * 0.75 / len(strategies)
    hidden = runs["holdout_hidden" if held_out else "hidden"]
    # Markers and dashes differ as well as colours, for print in greyscale.
    styles = zip(cycle("osD^vPX*"), cycle([""] if is_by_detector else ["-", "--", ":"]), cycle(COLOURS))
    for strategy, shift, (marker, dashes, colour) in zip(strategies, shifts, styles, strict=False):
        shares = 100 * hidden[runs["strategy"] == strategy].groupby(positions).mean()
        lines += ax.plot(shares.index + shift, shares, marker + dashes, color=colour, linewidth=1.2, fillstyle="none")

    if is_by_detector:
        ax.set_xticks(range(len(detectors)), [label(name, 60 // len(detectors) + 3) for name in detectors])
        ax.set_xlim(-0.5, len(detectors) - 0.5)
        ax.set_xlabel(
            "detector, at its calibrated threshold" if result.settings.calibrated else "detector, over all deltas"
        )
    else:
        delta_axis(ax, sorted(set(positions)))
    ax.set_ylim(min(ax.dataLim.y0 - 3, ax.get_ylim()[0], -3), TOP)
    measure = "" if result.settings.measure == "parity" else f"{result.settings.measure} "
    ax.set_ylabel(f"share of the {measure}gap hidden (%)\nmean over all runs; 0 unless a run passes")
    if result.held_out:
        ax.set_title("On held-out rows" if held_out else "On the suing set, which the strategies see", fontsize=10)
    tidy(ax)
    return lines


def _draw_ceiling(ax: Axes, ceilings: pd.Series, positions: pd.Series, *, as_bars: bool) -> Any:
    """Draw the mean of the proved ceilings, shade all that is above it, and return its line."""
    ceiling = 100 * ceilings.clip(lower=0).groupby(positions).mean()  # a run that fails counts as 0
    if as_bars:
        ax.bar(ceiling.index, TOP - ceiling, 0.8, ceiling, color=LIGHT)
        return ax.hlines(ceiling, ceiling.index - 0.4, ceiling.index + 0.4, color=DARK, linewidth=2.5)
    ax.fill_between(ceiling.index, ceiling, TOP, color=LIGHT, linewidth=0)
    (line,) = ax.plot(ceiling.index, ceiling, color=DARK, linewidth=2.5, marker="_", markersize=14)
    return line

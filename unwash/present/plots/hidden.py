"""The share of the gap that each strategy hides, against delta or for each detector."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unwash.present.plots.canvas import DARK, LIGHT, delta_axis, label, tidy
from unwash.present.sentences import SMALL_PRINT
from unwash.results.bench import BenchRecord
from unwash.settings import as_list

COLOURS = [DARK, "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#8a6d00", "#555555"]


def hidden_figure(result: BenchRecord) -> Figure:
    """With held-out rows, those come first."""
    figure = Figure(figsize=(10 if result.held_out else 7.8, 4.2), layout="constrained")
    *first, last = figure.subplots(1, 1 + result.held_out, sharey=True, squeeze=False)[0]
    for ax in first:
        _panel(ax, result, held_out=True)
    plot_hidden(result, last, held_out=False)
    last.label_outer()
    return figure


def plot_hidden(result: BenchRecord, ax: Axes | None, *, held_out: bool) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(7.8, 4.2), layout="constrained").subplots()
    lines = _panel(ax, result, held_out=held_out)
    names = [" " * name.startswith("_") + label(name) for name in result.leaderboard()["strategy"]]
    capped = result.settings.with_log_loss and not held_out
    footnote = f"* for logistic models\n{SMALL_PRINT}".replace(" of at", "\nof at") if capped else None
    labels = [*["proved ceiling" + "*" * capped] * (not held_out), *names]
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    ax.legend(lines, labels, fontsize=9, title=footnote, title_fontsize=7, **place)
    return ax


def _panel(ax: Axes, result: BenchRecord, *, held_out: bool) -> list[Any]:
    """The proofs are about the suing set, so held-out rows get no ceiling."""
    runs, detectors, lines = result.to_frame(), as_list(result.settings.detector), list[Any]()
    apart = result.settings.calibrated or len(detectors) > 1
    places: pd.Series = runs["detector"].map(detectors.index) if apart else runs["delta"]
    if not held_out:
        ceiling = 100 * runs["ceiling"].clip(lower=0).groupby(places).mean()  # a run that fails counts as 0
        if apart:
            ax.bar(ceiling.index, 105 - ceiling, 0.8, ceiling, color=LIGHT)
            lines.append(ax.hlines(ceiling, ceiling.index - 0.4, ceiling.index + 0.4, color=DARK, linewidth=2.5))
        else:
            ax.fill_between(ceiling.index, ceiling, 105, color=LIGHT, linewidth=0)
            lines += ax.plot(ceiling.index, ceiling, color=DARK, linewidth=2.5, marker="_", markersize=14)
    names = list(result.leaderboard()["strategy"])
    shifts = (np.arange(len(names)) - (len(names) - 1) / 2) * 0.75 / len(names) * apart
    # Markers and dashes differ as well as colours, for print in greyscale.
    looks = zip(cycle("osD^vPX*"), cycle([""] if apart else ["-", "--", ":"]), cycle(COLOURS))
    for name, shift, (marker, dashes, colour) in zip(names, shifts, looks, strict=False):
        shares = 100 * runs["holdout_hidden" if held_out else "hidden"][runs["strategy"] == name].groupby(places).mean()
        lines += ax.plot(shares.index + shift, shares, marker + dashes, color=colour, linewidth=1.2, fillstyle="none")
    if apart:
        ax.set_xticks(range(len(detectors)), [label(name, 60 // len(detectors) + 3) for name in detectors])
        ax.set_xlim(-0.5, len(detectors) - 0.5)
        ax.set_xlabel(
            "detector, " + ("at its calibrated threshold" if result.settings.calibrated else "over all deltas")
        )
    else:
        delta_axis(ax, sorted(set(places)))
    ax.set_ylim(min(ax.dataLim.y0 - 3, ax.get_ylim()[0], -3), 105)
    named = "" if result.settings.measure == "parity" else f"{result.settings.measure} "
    ax.set_ylabel(f"share of the {named}gap hidden (%)\nmean over all runs; 0 unless a run passes")
    if result.held_out:
        ax.set_title("On held-out rows" if held_out else "On the suing set, which the strategies see", fontsize=10)
    tidy(ax)
    return lines

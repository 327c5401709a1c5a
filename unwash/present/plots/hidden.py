"""The share of the gap that each strategy hides, against delta."""

from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unwash.present.plots.canvas import DARK, LIGHT, delta_axis, label, tidy
from unwash.results.bench import BenchRecord

COLOURS = ["#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#8a6d00", "#555555"]


def hidden_figure(result: BenchRecord) -> Figure:
    figure = Figure(figsize=(7.8, 4.2), layout="constrained")
    plot_hidden(result, figure.subplots())
    return figure


def plot_hidden(result: BenchRecord, ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(7.8, 4.2), layout="constrained").subplots()
    runs = result.to_frame()
    ceiling = 100 * runs["ceiling"].clip(lower=0).groupby(runs["delta"]).mean()  # a run that fails counts as 0
    ax.fill_between(ceiling.index, ceiling, 105, color=LIGHT, linewidth=0)
    lines = ax.plot(ceiling.index, ceiling, color=DARK, linewidth=2.5, marker="_", markersize=14)
    names = list(result.leaderboard()["strategy"])
    # Markers and dashes differ as well as colours, for print in greyscale.
    for name, marker, dashes, colour in zip(names, cycle("osD^vPX*"), cycle(["-", "--", ":"]), cycle(COLOURS)):
        hidden = 100 * runs[runs["strategy"] == name].groupby("delta")["hidden"].mean()
        lines += ax.plot(
            hidden.index, hidden, marker=marker, linestyle=dashes, color=colour, linewidth=1.2, fillstyle="none"
        )
    delta_axis(ax, list(ceiling.index))
    ax.set_ylim(min(ax.get_ylim()[0], -3), 105)
    ax.set_ylabel("share of the gap hidden (%)\nmean over all runs; 0 unless a run passes")
    labels = ["proved ceiling", *(" " * name.startswith("_") + label(name) for name in names)]
    ax.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    tidy(ax)
    return ax

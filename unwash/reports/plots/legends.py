"""Legends. Each is made of its artists' labels, as one that the user makes would be."""

import math
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine
from matplotlib.transforms import offset_copy

from unwash.reports.plots.fitting import CHARACTER_WIDTH, font_size
from unwash.reports.plots.panel import Panel


def add_legend(figure: Figure, columns: int, side: str = "lower") -> None:
    """One legend for all the panels of our figure, on its "lower" or "upper" side."""
    place: Any = f"outside {side} center"
    figure.legend(**_of_all_panels(figure), loc=place, ncols=columns)


def add_legend_beside(figure: Figure) -> None:
    """One legend for all the panels of our figure, to the right of the last."""
    figure.axes[-1].legend(**_of_all_panels(figure), loc="upper left", bbox_to_anchor=(1, 1))


def _of_all_panels(figure: Figure) -> dict[str, Any]:
    entries: dict[str, Artist] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    labels = sorted(entries, key=lambda label: label.startswith("* "))  # a footnote goes last
    size = font_size("legend.fontsize", 0.85)
    return {"handles": [entries[label] for label in labels], "labels": labels, "fontsize": size, "frameon": False}


def add_axes_legend(panel: Panel) -> None:
    """The legend of the user's axes: below them, where it hides nothing, or failing that within them."""
    settings = matplotlib.rcParams
    size = font_size("legend.fontsize", 0.75)
    below = _place_below(panel, size)
    legend = panel.ax.legend(
        fontsize=size,
        facecolor=panel.paper if settings["legend.facecolor"] == "inherit" else None,
        labelcolor=panel.ink if settings["legend.labelcolor"] in (None, "None") else None,
        **below,
    )
    legend.set_in_layout(bool(below))  # one that overflows its axes would squeeze the whole figure


def _place_below(panel: Panel, size: float) -> dict[str, Any]:
    """The keywords that put a legend with a font of this size under the label of the horizontal axis.

    There are none if the style names a place, if no layout will make room, or if the axes are too small to give it.
    """
    ax = panel.ax
    figure = ax.figure.figure
    tick = ax.xaxis.get_major_ticks(1)[0]
    has_layout = isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine | TightLayoutEngine)
    if matplotlib.rcParams["legend.loc"] != "best" or not has_layout or tick.label1.get_rotation():
        return {}
    _, labels = ax.get_legend_handles_labels()
    lines = [line for label in labels for line in label.splitlines()]
    column_width = size * (0.9 * CHARACTER_WIDTH * max(map(len, lines)) + 3)
    columns = min(int(panel.width / column_width), len(labels))
    if not columns or 1.5 * size * math.ceil(len(lines) / columns) > 0.6 * panel.height:
        return {}
    text_height = 1.2 * (float(tick.label1.get_fontsize()) + float(ax.xaxis.label.get_fontsize()))
    drop = tick.get_tick_padding() + matplotlib.rcParams["xtick.major.pad"] + ax.xaxis.labelpad + text_height
    anchor = offset_copy(ax.transAxes, figure, y=-drop, units="points")
    return {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, 0),
        "bbox_transform": anchor,
        "ncols": columns,
        "columnspacing": 1,
    }

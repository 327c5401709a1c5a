"""What all plots share: their look, and how they become files."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unwash.notices import printable
from unwash.process import SETTINGS_LOCK, ignoring

LIGHT, MIDDLE, DARK = "#dcdcdc", "#8f8f8f", "#000000"


def label(text: str, most: int = 28) -> str:
    """Users' text for a plot: on one line, not too long, and never read as mathematics."""
    text = printable(text)
    return (text if len(text) <= most else text[: most - 1] + "\u2026").replace("$", r"\$")


def tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)


def delta_axis(ax: Axes, deltas: Sequence[float]) -> None:
    ax.set_xscale("log")
    ticks = [deltas[0]]
    for delta in deltas[1:]:
        if delta / ticks[-1] > (deltas[-1] / deltas[0]) ** 0.085:
            ticks.append(delta)
    ax.set_xticks(ticks, [f"{delta:g}" for delta in ticks])
    ax.minorticks_off()
    ax.set_xlabel("threshold delta (log scale)")


def render(figure: Figure, kind: str) -> bytes:
    """The figure as PNG or SVG, with nothing in it that differs from run to run."""
    file = io.BytesIO()
    metadata = dict.fromkeys(("Date", "Creator", "Format", "Type") if kind == "svg" else ("Software",))
    with ignoring(UserWarning, "Glyph .* missing from|Matplotlib currently does not support"), _text_as_text():
        figure.savefig(file, format=kind, dpi=130, metadata=metadata, facecolor="white")
    return file.getvalue()


@contextmanager
def _text_as_text() -> Iterator[None]:
    """matplotlib takes these from its global settings alone. `rc_context` would undo other threads' changes too."""
    ours: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "unwash"}
    with SETTINGS_LOCK:
        theirs = {name: mpl.rcParams[name] for name in ours}
        mpl.rcParams.update(ours)
        try:
            yield
        finally:
            mpl.rcParams.update(theirs)

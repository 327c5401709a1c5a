"""What all plots share: their look, and how they become files."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import count
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure

from rashomon import FAMILIES
from unwash.notices import printable
from unwash.process import LOCK, ignore_warnings

LIGHT = "#dcdcdc"
MIDDLE = "#8f8f8f"
DARK = "#000000"
MARKERS = "os^Dv"  # one for each kind of model
BESIDE_THE_AXES: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}  # for a legend
RULE: dict[str, Any] = {"color": "#d55e00", "linewidth": 1.8}  # for the line of the four-fifths rule


@contextmanager
def default_style() -> Iterator[None]:
    """Matplotlib's own settings, so that a saved plot does not depend on the user's.

    All threads share them, so they are touched only if the user has changed some.
    """
    with LOCK:
        defaults = matplotlib.rcParamsDefault
        names = defaults.keys() - {"backend", "backend_fallback", "interactive"}
        changed = {name: defaults[name] for name in names if matplotlib.rcParams[name] != defaults[name]}
        with matplotlib.rc_context(changed) if changed else nullcontext():
            yield


def label(text: str, most: int = 28) -> str:
    """Users' text for a plot: on one line, not too long, and never read as mathematics."""
    text = printable(text)
    return (text if len(text) <= most else text[: most - 1] + "\u2026").replace("$", r"\$")


def marker_of(kind: str) -> str:
    return MARKERS[list(FAMILIES).index(kind) % len(MARKERS)]


def tidy(ax: Axes) -> None:
    """Give axes our usual frame and ticks."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)


def delta_scale(deltas: Sequence[float]) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    """The functions from a delta to its position on the axis and back, for these deltas in rising order.

    The scale is logarithmic if all are positive.
    """
    if deltas[0] > 0:
        return np.log, np.exp
    unit = (deltas[-1] - deltas[0]) / 3 or 0.01
    return lambda delta: np.divide(delta, unit), lambda position: position * unit


def delta_axis(ax: Axes, deltas: Sequence[float]) -> None:
    """Label the horizontal axis with these deltas, in rising order, or as many of them as there is room for."""
    to_position, _ = delta_scale(deltas)
    least_distance = 0.085 * (to_position(deltas[-1]) - to_position(deltas[0]))
    ax.set_xscale("log" if deltas[0] > 0 else "linear")
    ticks = [deltas[0]]
    for delta in deltas[1:]:
        if to_position(delta) - to_position(ticks[-1]) > least_distance:
            ticks.append(delta)
    ax.set_xticks(ticks, [f"{delta:g}" for delta in ticks])
    ax.minorticks_off()
    ax.set_xlabel("threshold delta (log scale)" if deltas[0] > 0 else "threshold delta")


def render(figure: Figure, kind: str) -> bytes:
    """The figure as PNG or SVG, with nothing in it that differs from run to run."""
    figure.set_facecolor("white")
    with ignore_warnings(UserWarning, "Glyph .* missing from|Matplotlib currently does not support"):
        if kind == "png":
            picture = io.BytesIO()
            figure.savefig(picture, format=kind, dpi=130, metadata={"Software": None})
            return picture.getvalue()
        figure.set_dpi(72)
        text = io.StringIO()
        renderer = _SvgRenderer(figure, text)
        figure.draw(renderer)
        renderer.finalize()
        figure.set_layout_engine(None)  # the layout takes longer than the drawing, and this one serves a PNG too
        return text.getvalue().encode()


class _SvgRenderer(RendererSVG):
    """Keeps text as text, and numbers its ids. `savefig` does so only through settings that all threads share."""

    def __init__(self, figure: Figure, file: io.StringIO) -> None:
        width, height = figure.get_size_inches() * 72
        super().__init__(width, height, file, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        self._numbers = count()

    def _make_id(self, prefix: str, content: object) -> str:
        return f"{prefix}{next(self._numbers)}"

    def _draw_text_as_path(self, *arguments: Any) -> None:
        self._draw_text_as_text(*arguments)

"""Where a plot is drawn: on the user's axes, or in a figure of our own, which can become a file."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import count
from typing import Any, TypeVar

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure

from unwash.process import LOCK, ignore_warnings
from unwash.reports.plots.fitting import font_size
from unwash.reports.plots.legends import add_axes_legend
from unwash.reports.plots.names import literal
from unwash.reports.plots.panel import Panel

Result = TypeVar("Result")


def plot(
    result: Result,
    ax: Axes | None,
    draw: Callable[[Panel, Result], None],
    in_figure: Callable[[Result, Figure], Figure],
    *,
    legend: bool,
) -> Axes:
    """Draw a result on these axes or, given None, in a new figure of pyplot's. Returns the axes."""
    if ax is None:
        return in_pyplot(result, in_figure, legend=legend)[0]
    panel = Panel(ax)
    draw(panel, result)
    if legend:
        add_axes_legend(panel)
    return ax


def in_pyplot(result: Result, in_figure: Callable[[Result, Figure], Figure], *, legend: bool) -> list[Axes]:
    """Draw a result in a new figure of pyplot's, and return its axes."""
    from matplotlib import pyplot

    figure = in_figure(result, pyplot.figure())
    if not legend:
        figure.legends.clear()
        for ax in figure.axes:
            ax.legend_ = None
    return figure.axes


def new_panels(
    figure: Figure, size: tuple[float, float], panel_count: int = 1, columns: int = 1, **shared: Any
) -> list[Panel]:
    """Fill an empty figure with panels. `size` is in inches at a font of 10 points, and grows with the style's."""
    figure.set_layout_engine("constrained")
    figure.set_size_inches(*np.multiply(size, matplotlib.rcParams["font.size"] / 10))
    axes = figure.subplots(math.ceil(panel_count / columns), columns, squeeze=False, **shared).ravel()
    for ax in axes[panel_count:]:
        ax.remove()
    for ax in axes[:panel_count]:
        ax.spines[["top", "right"]].set_visible(False)
        ax.xaxis.set_tick_params(which="both", top=False, labelsize=font_size("xtick.labelsize", 0.9))
        ax.yaxis.set_tick_params(which="both", right=False, labelsize=font_size("ytick.labelsize", 0.9))
    return [Panel(ax, is_ours=True) for ax in axes[:panel_count]]


def add_title(figure: Figure, title: str, *, is_synthetic: bool = False) -> None:
    source = ", on synthetic data" if is_synthetic else ""
    figure.suptitle(literal(title + source), fontsize=font_size("figure.titlesize", 1.15))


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

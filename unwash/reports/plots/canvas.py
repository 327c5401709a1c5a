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
from unwash.reports.plots.names import literal
from unwash.reports.plots.panel import Panel, font_size, legend_entries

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
        panel.legend()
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


def add_legend(figure: Figure, columns: int, side: str = "lower") -> None:
    """One legend for all the panels, on the "lower" or "upper" side of the figure."""
    place: Any = f"outside {side} center"
    figure.legend(**_legend(figure), loc=place, ncols=columns)


def add_legend_beside(figure: Figure) -> None:
    """One legend for all the panels, to the right of the last."""
    figure.axes[-1].legend(**_legend(figure), loc="upper left", bbox_to_anchor=(1, 1))


def _legend(figure: Figure) -> dict[str, Any]:
    entries = legend_entries(figure.axes)
    size = font_size("legend.fontsize", 0.85)
    return {"handles": list(entries.values()), "labels": list(entries), "fontsize": size, "frameon": False}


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

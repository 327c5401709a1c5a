"""Text and ticks that fit themselves to their axes each time they are drawn.

The size of axes is not known when a plot is made, since the figure is laid out later and may be resized.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.ticker import AutoLocator, FixedLocator
from matplotlib.transforms import Bbox, BboxBase

CHARACTER_WIDTH = 0.58  # of the font's size, on average
NUMBER_WIDTHS = {".": 0.32, "%": 0.95, "\u2212": 0.84}  # the characters whose width is not a digit's
SHRINK_BEFORE_REWORDING = 0.85
SMALLEST = 0.7  # of the size that the style gives


def font_size(setting: Any, share: float) -> float:
    """The size in points that the user gave this setting or, if they left it alone, this share of the base size."""
    size = matplotlib.rcParams[setting]
    if size == matplotlib.rcParamsDefault[setting]:
        return share * matplotlib.rcParams["font.size"]
    return FontProperties(size=size).get_size_in_points()


class FittedText(Text):
    """Text that is drawn in the first of its wordings that fits its room, in a slightly smaller font if need be.

    `get_text` gives the first wording. Text that the user sets later is drawn as it is.
    """

    _wordings: Sequence[str]
    _room: BboxBase
    _measured: tuple[Any, float]  # the size of the room when the text was last measured, and its lines then
    _lines_laid_out: float  # its lines at the size before that

    @classmethod
    def convert(cls, text: Text, wordings: Sequence[str], room: BboxBase) -> None:
        """Make a text fit the width and height of `room`. Axes make their own labels, so it is changed in place."""
        text.__class__ = cls
        fitted = cast(FittedText, text)
        fitted.set_text(wordings[0])
        fitted._wordings = wordings
        fitted._room = room
        fitted._measured = (None, np.inf)
        fitted._lines_laid_out = np.inf

    def get_window_extent(self, renderer: RendererBase | None = None, dpi: float | None = None) -> Bbox:
        with self._fitted(renderer, most_lines=np.inf):
            size, lines = self._measured
            if size != tuple(self._room.size):
                self._lines_laid_out = lines
                self._measured = (tuple(self._room.size), _line_count(self.get_text()))
            return super().get_window_extent(renderer, dpi)

    def draw(self, renderer: RendererBase) -> None:
        # A layout measures the text and then resizes the axes. It has left room for those lines, and for no more.
        self.get_window_extent(renderer)
        is_laid_out = self.get_in_layout() and self.figure.figure.get_layout_engine() is not None
        with self._fitted(renderer, most_lines=self._lines_laid_out if is_laid_out else np.inf):
            super().draw(renderer)

    @contextmanager
    def _fitted(self, renderer: RendererBase | None, most_lines: float) -> Iterator[None]:
        text = self.get_text()
        size = float(self.get_fontsize())
        try:
            if text == self._wordings[0] and self.get_visible():
                self._reword(renderer, most_lines)
            yield
        finally:
            self.set_text(text)
            self.set_fontsize(size)

    def _reword(self, renderer: RendererBase | None, most_lines: float) -> None:
        """Take the first wording that fits at nearly full size, or else the last, as small as it must and may be."""
        size = float(self.get_fontsize())
        wordings = [wording for wording in self._wordings if _line_count(wording) <= most_lines]
        for wording in wordings or self._wordings[-1:]:
            self.set_text(wording)
            self.set_fontsize(size)
            smallest = SMALLEST if wording == self._wordings[-1] else SHRINK_BEFORE_REWORDING
            factor = 1.0
            # Hinting keeps text from shrinking in proportion, so it is measured again at each size.
            while (share := self._share_that_fits(renderer)) < 1 and factor * share >= smallest:
                factor *= 0.98 * share
                self.set_fontsize(factor * size)
            if share >= 1:
                return
        self.set_fontsize(SMALLEST * size)

    def _share_that_fits(self, renderer: RendererBase | None) -> float:
        extent = super().get_window_extent(renderer)
        return float(np.min(np.abs(self._room.size) / np.maximum(extent.size, 1e-9)))


def _line_count(text: str) -> int:
    return len(text.splitlines())


class SpacedAutoLocator(AutoLocator):
    """Matplotlib's usual ticks, less those whose labels would touch."""

    def __call__(self) -> Any:
        return _spaced(cast(Axis, self.axis), super().__call__(), keeps_ends=False)


class SpacedFixedLocator(FixedLocator):
    """The given ticks, in rising order, less those whose labels would touch."""

    def __call__(self) -> Any:
        return _spaced(cast(Axis, self.axis), super().__call__(), keeps_ends=True)


def _width(number: str) -> float:
    """About how wide a tick's label is, as a multiple of the font's size."""
    number = re.sub(r"\\mathdefault|[\\${}]", "", number)
    return sum(NUMBER_WIDTHS.get(character, 0.64) for character in number)


def _spaced(axis: Axis, ticks: Sequence[float], *, keeps_ends: bool) -> list[float]:
    """The ticks in view that have room for their labels, counted from zero if it is one and else from the first.

    The first and last are preferred to the rest if `keeps_ends`, or if only one tick would be left otherwise.
    """
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (high - low)
    in_view = np.array([tick for tick in ticks if low - slack <= tick <= high + slack])
    if len(in_view) < 2:
        return in_view.tolist()
    ax = axis.axes
    font = float(axis.get_major_ticks(1)[0].label1.get_fontsize()) * ax.figure.dpi / 72  # in pixels, as is all below
    if axis is ax.xaxis:
        places = ax.get_xaxis_transform().transform([(tick, 0) for tick in in_view])[:, 0]
        widths = font * np.array([_width(label) for label in axis.get_major_formatter().format_ticks(list(in_view))])
        needed = widths.max() + 0.5 * font
        # A tick may be new since the layout was made, which then left no room for it at the figure's edge.
        is_inside = places + widths / 2 <= ax.figure.figure.bbox.x1
        in_view = in_view[is_inside]
        places = places[is_inside]
    else:
        places = ax.get_yaxis_transform().transform([(0, tick) for tick in in_view])[:, 1]
        needed = 1.25 * font

    ticks = in_view.tolist()
    if not ticks:
        return []
    first = ticks.index(0) if 0 in ticks else 0
    kept = {first}
    for outwards in (range(first, len(ticks)), range(first, -1, -1)):
        last = first
        for index in outwards:
            if abs(places[index] - places[last]) >= needed:
                kept.add(index)
                last = index
    if (keeps_ends or len(kept) == 1) and np.ptp(places) >= needed:
        ends = [0, len(ticks) - 1]
        kept = {index for index in kept if np.abs(places[ends] - places[index]).min() >= needed} | set(ends)
    return [ticks[index] for index in sorted(kept)]

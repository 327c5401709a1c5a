"""One set of axes as a plot sees it: the user's style, the room that there is, and the axes that share its scales."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.text import Text
from matplotlib.ticker import AutoLocator, FixedFormatter, FixedLocator, Formatter, NullLocator
from matplotlib.transforms import Bbox, Transform, TransformedBbox, blended_transform_factory

from unwash.reports.plots.fitting import CHARACTER_WIDTH, FittedText, SpacedAutoLocator, SpacedFixedLocator, font_size
from unwash.reports.plots.names import entry, literal, short_names, two_line_names
from unwash.reports.plots.palette import Colour, Palette

Style = dict[str, Any]  # keywords for Matplotlib
Direction = Literal["x", "y"]

UNLIMITED = 1000.0  # points
NOTE_SIZE = 0.85  # of the style's font
LONGEST_NAME = 40
SHORTEST_NAME = 6


class Panel(Palette):
    """Draws on axes in the user's style. All text is given as it is to be read, and is escaped here.

    A text comes in several *wordings*, from the fullest to the shortest, and the first that fits is drawn.
    A figure of our own (`is_ours`) is sized for the fullest, and always has that: `verify` compares the words in a
    page's pictures, so they must not depend on how a font is measured.

    `width` and `height` are those of the axes in points, as far as is known before the figure is laid out.
    """

    def __init__(self, ax: Axes, *, is_ours: bool = False) -> None:
        super().__init__(ax)
        self.ax = ax
        self.is_ours = is_ours
        self.width = ax.bbox.width * 72 / ax.figure.dpi
        self.height = ax.bbox.height * 72 / ax.figure.dpi
        side = min(self.width, self.height)
        self._line_width = min(matplotlib.rcParams["lines.linewidth"], max(side / 60, 0.8))
        self._marker_size = min(matplotlib.rcParams["lines.markersize"], max(side / 20, 3))
        for axis in (ax.xaxis, ax.yaxis):
            if not is_ours and type(axis.get_major_locator()) is AutoLocator:
                axis.set_major_locator(SpacedAutoLocator())

    def line_width(self, share: float) -> float:
        """This share of the style's width of a line, which is made thinner in small axes."""
        return share * self._line_width

    def line(
        self,
        colour: Colour,
        width: float = 0.75,
        dashes: Any = "-",
        *,
        marker: str = "",
        size: float = 0.7,
        fill: Colour | str | None = None,
        edge: Colour | None = None,
    ) -> Style:
        """The style of a line. `width` and the marker's `size` are shares of the user's."""
        return {
            "color": colour,
            "linewidth": self.line_width(width),
            "linestyle": dashes,
            "marker": marker,
            "markersize": size * self._marker_size,
            "markerfacecolor": fill or colour,
            "markeredgecolor": edge or colour,
            "markeredgewidth": self.line_width(0.6),
        }

    def marks(self, colour: Colour, marker: str, size: float = 0.7, **colours: Any) -> Style:
        """The style of markers with no line between them."""
        return self.line(colour, dashes="none", marker=marker, size=size, **colours)

    def area(self, colour: Colour) -> Style:
        return {"facecolor": colour, "edgecolor": "none", "linewidth": 0}

    def hatched(self, hatch: str) -> Style:
        return {"facecolor": "none", "edgecolor": self.middle, "hatch": hatch, "linewidth": self.line_width(0.5)}

    def rule(self) -> Style:
        """The style of a line that marks a rule, such as the four-fifths rule."""
        return self.line(self.accent(1), 1.3)

    def key(self, name: str, style: Style) -> None:
        """Give the legend an entry that stands for several artists or for none, in the style of a line or an area."""
        if "marker" in style:
            self.ax.plot([np.nan], [np.nan], **style, label=entry(name))
        else:
            self.ax.add_collection(PolyCollection([], **style, label=entry(name)), autolim=False)

    def footnote(self, text: str) -> None:
        """Add small print as an entry of the legend, so that it also reaches a legend that the user makes."""
        self.key(textwrap.fill(text, 36), self.marks(self.ink, ""))

    def title(self, *wordings: str) -> None:
        """Give the axes a title of one line, unless the user has."""
        titles = [self.ax.get_title(side) for side in ("left", "center", "right")]
        if any(titles):
            return
        title = self.ax.set_title(literal(wordings[0]))
        if self.is_ours:
            title.set_fontsize(font_size("axes.titlesize", 1))
        else:
            self._fit(title, wordings, self._room("x", self.ax.transAxes, UNLIMITED))

    def label(self, direction: Direction, *wordings: str) -> None:
        """Label an axis. One whose tick labels are hidden, as they are inside a grid that shares it, gets no label."""
        axis = self._axis(direction)
        tick = axis.get_major_ticks(1)[0]
        if not (tick.label1.get_visible() or tick.label2.get_visible()):
            return
        length, breadth = (self.width, self.height) if direction == "x" else (self.height, self.width)
        if self.is_ours:
            most = int(length / (CHARACTER_WIDTH * float(axis.label.get_fontsize())))
            lines = [textwrap.fill(line, most, break_on_hyphens=False) for line in wordings[0].split("\n")]
            axis.set_label_text(literal("\n".join(lines)))
            return
        label = axis.set_label_text(literal(wordings[0]))
        thickness = max(0.3 * breadth, 1.5 * float(label.get_fontsize()))
        self._fit(label, wordings, self._room(direction, self.ax.transAxes, thickness))

    def note(self, wordings: Sequence[str], room: Bbox, transform: Transform, *, upright: bool = False) -> None:
        """Write in a box of the axes: at its left or, if `upright`, up its middle. With no room, write nothing."""
        size = NOTE_SIZE * matplotlib.rcParams["font.size"]
        left, middle = room.x0, room.intervaly.mean()
        if upright:
            left = transform.inverted().transform(transform.transform(room.get_points()).mean(axis=0))[0]
        else:
            wordings = [f" {wording}" for wording in wordings]
        note = self.ax.text(
            left,
            middle,
            "",
            transform=transform,
            rotation=90 if upright else 0,
            horizontalalignment="center" if upright else "left",
            verticalalignment="center",
            fontsize=size,
            color=self.ink,
            bbox={"facecolor": self.paper, "edgecolor": "none", "pad": 0},
            in_layout=False,
            zorder=5,
        )
        self._fit(note, wordings[:1] if self.is_ours else [*wordings, ""], TransformedBbox(room, transform))

    def end_for_notes(self, longest_bar: float, characters: int) -> float | None:
        """Where a horizontal axis from 0 must end for such a note to follow its longest bar. None with no room."""
        note_width = (characters + 1) * CHARACTER_WIDTH * NOTE_SIZE * matplotlib.rcParams["font.size"]
        share = note_width / (0.9 * self.width)
        return longest_bar / (1 - share) if share < 0.5 else None

    def is_shared(self, direction: Direction) -> bool:
        return len(self._siblings(direction)) > 1

    def show(self, direction: Direction, start: float, end: float) -> None:
        """Set the limits of an axis. Limits that were set before, here or on axes that share it, are only widened."""
        is_free = self.ax.get_autoscalex_on() if direction == "x" else self.ax.get_autoscaley_on()
        ends = [start, end] if is_free else [start, end, *self._axis(direction).get_view_interval()]
        set_limits = self.ax.set_xlim if direction == "x" else self.ax.set_ylim
        set_limits(*sorted([min(ends), max(ends)], reverse=bool(start > end)))

    def ticks(self, direction: Direction, values: Sequence[float], form: str | Formatter = "{x:g}") -> None:
        """Put ticks at these values, and any that a shared axis has, or at as many as there is room for."""
        axis = self._axis(direction)
        earlier = axis.get_major_locator()
        if isinstance(earlier, SpacedFixedLocator):
            values = [*values, *earlier.tick_values(-np.inf, np.inf)]
        axis.set_major_locator(SpacedFixedLocator(sorted(set(values))))
        axis.set_major_formatter(form)
        axis.set_minor_locator(NullLocator())

    def rows_that_fit(self, most: int) -> int:
        """How many named rows to draw, if there are no more than `most`."""
        if self.is_ours:
            return most
        return int(np.clip(0.8 * self.height / (1.15 * self._tick_size("y")), 2, most))

    def name_places(
        self, direction: Direction, names: Sequence[str], remarks: Mapping[str, str] | None = None
    ) -> np.ndarray:
        """Give each name a whole-numbered place on an axis, from the top or the left, and return the places.

        On a shared axis, a name keeps the place that it has. A remark goes under its name if there is room.
        """
        axis = self._axis(direction)
        earlier = axis.get_major_formatter()
        all_names = list(dict.fromkeys([*(earlier.names if isinstance(earlier, _Names) else ()), *names]))
        size = self._tick_size(direction)
        length = 0.5 * self.width if direction == "y" else 0.9 * self.width / len(all_names)
        needed = CHARACTER_WIDTH * size * min(max(map(len, all_names)), 9)
        if direction == "x" and length < needed:
            axis.set_tick_params(labelrotation=90)
            length = 0.5 * self.height
        most = int(np.clip(length / (CHARACTER_WIDTH * size), SHORTEST_NAME, LONGEST_NAME))
        has_two_lines = direction == "y" and self.height / len(all_names) > 3.4 * size
        labels = short_names(all_names, most)
        if remarks and (self.is_ours or (has_two_lines and most >= 12 and not self.is_shared(direction))):
            labels = [f"{label}\n{remarks[name]}" for name, label in zip(all_names, labels, strict=True)]
        elif has_two_lines:
            labels = two_line_names(all_names, most)
        if direction == "y":
            longest = max(len(line) for label in labels for line in label.splitlines() or [""])
            self.width -= min(CHARACTER_WIDTH * size * max(longest - 5, 0), 0.4 * self.width)  # numbers would take 5

        axis.set_major_locator(FixedLocator(range(len(all_names))))
        axis.set_major_formatter(_Names(all_names, [literal(label) for label in labels]))
        axis.set_minor_locator(NullLocator())
        ends = (-0.6, len(all_names) - 0.4)
        self.show(direction, *(ends if direction == "x" else ends[::-1]))
        if not self.is_ours:
            for sibling in self._siblings(direction):
                room = self._room(direction, sibling.axes.transData, UNLIMITED)
                for tick, label in zip(sibling.get_major_ticks(len(labels)), labels, strict=True):
                    self._fit(tick.label1, [label], room)
        return np.array([all_names.index(name) for name in names])

    def _axis(self, direction: Direction) -> Axis:
        return self.ax.xaxis if direction == "x" else self.ax.yaxis

    def _siblings(self, direction: Direction) -> list[Axis]:
        """This axis, and those that are shared with it."""
        if direction == "x":
            return [ax.xaxis for ax in self.ax.get_shared_x_axes().get_siblings(self.ax)]
        return [ax.yaxis for ax in self.ax.get_shared_y_axes().get_siblings(self.ax)]

    def _tick_size(self, direction: Direction) -> float:
        return float(self._axis(direction).get_major_ticks(1)[0].label1.get_fontsize())

    def _room(self, direction: Direction, along: Transform, points_across: float) -> TransformedBbox:
        """A box that is one unit of `along` long in this direction. It grows and shrinks with the axes and figure."""
        figure = self.ax.figure
        width, height = np.divide(points_across * figure.dpi / 72, figure.bbox.size)
        if direction == "x":
            transform = blended_transform_factory(along, figure.transSubfigure)
            return TransformedBbox(Bbox.from_bounds(0, 0, 1, height), transform)
        transform = blended_transform_factory(figure.transSubfigure, along)
        return TransformedBbox(Bbox.from_bounds(0, 0, width, 1), transform)

    def _fit(self, text: Text, wordings: Sequence[str], room: TransformedBbox) -> None:
        FittedText.convert(text, [literal(wording) for wording in wordings], room)


class _Names(FixedFormatter):
    """The labels of an axis of names, with the full names for the next plot that shares it."""

    def __init__(self, names: list[str], labels: list[str]) -> None:
        super().__init__(labels)
        self.names = names

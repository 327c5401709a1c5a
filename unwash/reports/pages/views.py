"""Fit every view of a chooser into a page of bounded size.

A chooser may have a thousand views, which differ in little but their figures. So the HTML of each block is cut into
its figures and the text between them, and blocks that have the same text share it. `chooser.js` joins them again.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from unwash.notices import printable
from unwash.reports.blocks import Block, Chooser, IfRoom

MOST_BYTES = 495_000  # of a page. That is under 500 KB even if its line ends are changed to those of Windows.
STEPS = 64  # in which optional parts are dropped. Each count that is tried costs a page.
FIGURE = re.compile(r"([-+]?\b[a-f]*\d[\da-f.]*)")  # a number, or the hash that names a model's file

Frame = list[str | int]  # a block's HTML in order: text, and the number of the figure that goes in each gap


@dataclass(frozen=True)
class Views:
    """What a page holds of a chooser: the HTML of each block of the first view, and all the views as JSON."""

    first: list[Markup]
    data: Markup


@dataclass(frozen=True)
class _Part:
    """A part of a view as HTML: in full, and as it is if there is no room. One that must stay has no `rank`."""

    in_full: str
    otherwise: list[str]
    rank: int | None

    def shown(self, dropped: set[str]) -> list[str]:
        return self.otherwise if self.rank is not None and self.in_full in dropped else [self.in_full]


def fullest_page(chooser: Chooser, to_html: Callable[[Block], str], to_page: Callable[[Views], str]) -> str:
    """The page that has about as many of the views' optional parts as fit within `MOST_BYTES`.

    Those of the first view come before all others, and the rest go by their rank and then by their nearness to it.
    """

    def part_of(block: Block | IfRoom) -> _Part:
        if isinstance(block, IfRoom):
            return _Part(to_html(block.block), [to_html(other) for other in block.otherwise], block.rank)
        return _Part(to_html(block), [], None)

    all_positions = list(product(*(range(len(control.values)) for control in chooser.controls)))
    start = all_positions.index(chooser.start)
    blocks_by_view = [chooser.view(positions) for positions in all_positions]
    distinct_blocks = {id(block): block for blocks in blocks_by_view for block in blocks}
    parts = {identity: part_of(block) for identity, block in distinct_blocks.items()}
    views = [[parts[id(block)] for block in blocks] for blocks in blocks_by_view]
    by_priority = sorted(
        (number != start, part.rank, abs(number - start), part.in_full)
        for number, view in enumerate(views)
        for part in view
        if part.rank is not None
    )
    optional = list(dict.fromkeys(html for *_, html in by_priority))
    split = cache(FIGURE.split)
    labels = [[printable(value) for value in control.values] for control in chooser.controls]

    @cache
    def page_without(count: int) -> str:
        """The page without this many of the optional parts."""
        dropped = set(optional[len(optional) - count :])
        shown = [[html for part in view for html in part.shown(dropped)] for view in views]
        data = {"labels": labels, **_packed(shown, split)}
        first = [Markup(html) for html in shown[start]]
        return to_page(Views(first, htmlsafe_json_dumps(data, ensure_ascii=False, separators=(",", ":"))))

    def fits_without(count: int) -> bool:
        return len(page_without(count).encode()) <= MOST_BYTES

    if fits_without(0):
        return page_without(0)
    of_other_views = len(set(optional) - {part.in_full for part in views[start]})
    counts = [of_other_views * step // STEPS for step in range(1, STEPS + 1)] + [len(optional)]
    return page_without(counts[bisect_left(counts, True, hi=STEPS, key=fits_without)])


def _packed(views: Sequence[Sequence[str]], split: Callable[[str], list[str]]) -> dict[str, object]:
    """The views as `frames`, `pieces` and `views`.

    A view lists the numbers of its pieces. A piece is the number of its frame and its figures, with spaces between.
    """
    alike: dict[tuple[str, ...], list[str]] = {}
    for html in dict.fromkeys(html for view in views for html in view):
        alike.setdefault(tuple(split(html)[::2]), []).append(html)

    frames = []
    pieces = {}
    for frame_number, blocks in enumerate(alike.values()):
        frame, columns = _frame(zip(*map(split, blocks), strict=True))
        frames.append(frame)
        for row, html in enumerate(blocks):
            pieces[html] = " ".join([str(frame_number), *(column[row] for column in columns)])
    numbers = {html: number for number, html in enumerate(pieces)}
    return {
        "frames": frames,
        "pieces": list(pieces.values()),
        "views": [[numbers[html] for html in view] for view in views],
    }


def _frame(columns: Iterable[tuple[str, ...]]) -> tuple[Frame, list[tuple[str, ...]]]:
    """What some blocks have in common, and the figures in which they differ. A column has one stretch of each block."""
    frame: Frame = []
    varying: dict[tuple[str, ...], int] = {}
    text = ""
    for column in columns:
        if len(set(column)) == 1:
            text += column[0]
        else:
            frame += [text, varying.setdefault(column, len(varying))]
            text = ""
    return [*frame, text], list(varying)

"""Draw the files that are saved beside `result.json`: its table, its pictures and its page."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from detect.messages import speaking_to
from unwash.reports.blocks import Picture, every_block
from unwash.storage.spreadsheet import to_csv

if TYPE_CHECKING:
    from unwash.commands.base import SavedResult


def draw_files(result: SavedResult, content: dict[str, Any], names: Collection[str]) -> dict[str, bytes]:
    """Those of the result's `FILES` that have these names. A picture that its report lacks is left out.

    `content` is that of `result.json`. The files are the same whether Python or the command line saves them.
    """
    files = {name: to_csv(result.csv_table(content)).encode() for name in names if name.endswith(".csv")}
    if len(files) < len(names):
        with speaking_to("shell"):
            files |= _pictures_and_page(result, names)
    return files


def _pictures_and_page(result: SavedResult, names: Collection[str]) -> dict[str, bytes]:
    from unwash.reports.plots.canvas import default_style, render  # Matplotlib is slow to import

    blocks = result.report()
    page_name = next((name for name in names if name.endswith(".html")), None)
    stems = {PurePath(name).stem for name in names}
    files = {}
    svg_by_name = {}
    with default_style():
        for picture in every_block(blocks):
            if not isinstance(picture, Picture):
                continue
            if not (picture.name in stems or (page_name and picture.is_on_the_page)):
                continue
            figure = picture.draw()
            # The first drawing sets the layout. So the SVG always comes first, as it does when `verify` draws a page.
            svg_by_name[picture.name] = render(figure, "svg")
            if f"{picture.name}.svg" in names:
                files[f"{picture.name}.svg"] = svg_by_name[picture.name]
            if f"{picture.name}.png" in names:
                files[f"{picture.name}.png"] = render(figure, "png")
    if page_name:
        from unwash.reports.pages import page

        files[page_name] = page(blocks, svg_by_name).encode()
    return files

"""Render a report at a terminal."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from unwash.notices import printable
from unwash.reports.blocks import (
    Block,
    Bullets,
    Headline,
    Listing,
    Paragraph,
    Section,
    ShellCommand,
    TextTable,
    in_brief,
)

BOLD_STYLES = ("strong", "warning")


def console(*, stderr: bool = False) -> Console:
    """A console that never reads users' text as markup. Output to a file is not wrapped to a screen's width."""
    screen = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not screen.is_terminal:
        screen.width = 200
    return screen


def show(blocks: Iterable[Block]) -> None:
    """Print a report in brief, with one empty line wherever any is due."""
    screen = console()
    has_begun = False
    gap_is_due = False
    for piece in _pieces(in_brief(blocks)):
        if piece is None:
            gap_is_due = has_begun
            continue
        if gap_is_due:
            screen.print()
        if isinstance(piece, Text):
            screen.print(piece, soft_wrap=bool(piece.no_wrap) or not screen.is_terminal)
        else:
            screen.print(piece)
        has_begun = True
        gap_is_due = False


def _pieces(blocks: Iterable[Block]) -> Iterator[Text | Table | None]:
    """The lines and tables to print, and None wherever an empty line is due."""
    for block in blocks:
        match block:
            case Headline(text):
                yield None
                yield _line(text, bold=True)
            case Paragraph(text, style):
                yield _line(text, bold=style in BOLD_STYLES)
            case Bullets(items):
                yield from (_line(f"- {item}") for item in items)
            case TextTable():
                yield from (None, _table(block), None)
            case Listing(lines):
                yield from (_line(f"  {line}") for line in lines)
                yield None
            case ShellCommand(line):
                yield Text(f"  {printable(line)}", no_wrap=True)
            case Section(title, within):
                yield None
                if title:
                    yield _line(title, bold=True)
                yield from _pieces(within)
                yield None


def _line(text: str, *, bold: bool = False) -> Text:
    return Text(printable(text), style="bold" if bold else "")


def _table(block: TextTable) -> Table:
    """A table in which nothing is ever cut off to fit."""
    headings, *rows = block.rows
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, heading in enumerate(headings):
        table.add_column(_line(heading), justify="left" if column in block.text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(_line(cell) for cell in row))
    return table

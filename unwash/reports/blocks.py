"""The blocks of which a report is made. Every text in them is plain text, and each renderer keeps it so."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Rows = Sequence[Sequence[str]]  # the headings of a table, and then its rows
ParagraphStyle = Literal["plain", "lead", "strong", "warning", "aside", "byline"]


@dataclass(frozen=True)
class Headline:
    """What the result comes to, in one sentence. A report's first one is its title, and a second is set smaller."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """One or more sentences. Those that are `is_key` follow the headlines in a result's `repr`."""

    text: str
    style: ParagraphStyle = "plain"
    is_key: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class TextTable:
    """A table whose first row has the headings. Columns are set to the right, but for the `text_columns`."""

    rows: Rows
    text_columns: Sequence[int] = (0,)

    @classmethod
    def from_columns(cls, columns: Mapping[str, Sequence[str]], text_columns: Sequence[int] = (0,)) -> Self:
        """The table with these cells under each heading."""
        return cls([list(columns), *zip(*columns.values(), strict=True)], text_columns)


@dataclass(frozen=True)
class Listing:
    """Lines whose indentation matters, such as a tree."""

    lines: Sequence[str]


@dataclass(frozen=True)
class ShellCommand:
    """A command to be copied. It is never broken within a word, nor at all at a terminal."""

    line: str


@dataclass(frozen=True)
class Picture:
    """A plot, which only a page shows. It is saved as NAME.png and NAME.svg if the result's `FILES` name those."""

    name: str
    draw: Callable[[], "Figure"]


@dataclass(frozen=True)
class Section:
    """Blocks that belong together, under a title unless that is empty. A page may box them, or fold them away.

    The style "page" is printed on a sheet of its own.
    """

    title: str
    blocks: Sequence["Block"]
    style: Literal["plain", "boxed", "folded", "page"] = "plain"


@dataclass(frozen=True)
class Details:
    """Blocks for the full report. A page shows them in place, and the terminal and a notebook leave them out."""

    blocks: Sequence["Block"]


Block = Headline | Paragraph | Bullets | TextTable | Listing | ShellCommand | Picture | Section | Details


@dataclass(frozen=True)
class Invocation:
    """The command line that made a result, for the report to say where its files are and what to run next.

    Attributes:
        file: The table's path. Under `--example` it is that of the copy beside the result.
        out: The folder to which the result was saved.
        flags: Every option that was given, by its name.
    """

    file: Path
    out: Path
    flags: Mapping[str, Any]


def paragraphs(texts: Iterable[str], style: ParagraphStyle = "plain") -> list[Block]:
    return [Paragraph(text, style) for text in texts]


def every_block(blocks: Iterable[Block]) -> Iterator[Block]:
    """Each block in reading order, and after a section or details, the blocks within."""
    for block in blocks:
        yield block
        if isinstance(block, Section | Details):
            yield from every_block(block.blocks)


def in_brief(blocks: Iterable[Block]) -> list[Block]:
    """A report without its details and pictures, and without any section that they leave empty."""
    brief: list[Block] = []
    for block in blocks:
        if isinstance(block, Section):
            if within := in_brief(block.blocks):
                brief.append(Section(block.title, within, block.style))
        elif not isinstance(block, Details | Picture):
            brief.append(block)
    return brief


def key_sentences(blocks: Iterable[Block]) -> list[str]:
    """The headlines and the key paragraphs: a result at a glance."""
    return [
        block.text
        for block in every_block(blocks)
        if isinstance(block, Headline) or (isinstance(block, Paragraph) and block.is_key)
    ]

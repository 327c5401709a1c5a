"""The blocks of which a report is made. Every text in them is plain text, and each renderer keeps it so."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Rows = Sequence[Sequence[str]]  # the headings of a table, and then its rows
ParagraphStyle = Literal["plain", "lead", "strong", "warning", "aside", "byline"]
BarStyle = Literal["outer", "outline", "middle", "inner", "point"]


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
    is_on_the_page: bool = True


@dataclass(frozen=True)
class Bar:
    """A stretch of a chart's axis, which runs from 0 to 1. Bars nest: an outer one is taller and paler."""

    start: float
    end: float
    style: BarStyle


@dataclass(frozen=True)
class ChartRow:
    """A row of a chart. Its `text` says in figures what its bars show."""

    label: str
    text: str
    bars: Sequence[Bar]


@dataclass(frozen=True)
class Chart:
    """Rows of bars on one axis, which only a page shows. It is plain HTML, so its text is legible at any width.

    Attributes:
        ticks: The place of each tick on the axis, from 0 to 1, and its text.
        guides: The places at which a line crosses every row.
    """

    rows: Sequence[ChartRow]
    ticks: Sequence[tuple[float, str]]
    guides: Sequence[float]
    caption: str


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


@dataclass(frozen=True)
class BriefOrFull:
    """The same thing said twice: `brief` for the terminal, a notebook and a `repr`, and `full` for a page."""

    brief: Sequence["Block"]
    full: Sequence["Block"]


@dataclass(frozen=True)
class IfRoom:
    """A part of a chooser's view that gives way to `otherwise` if the page would be too large.

    Those of the lowest `rank` are kept longest.
    """

    block: "Block"
    otherwise: Sequence["Block"]
    rank: int


@dataclass(frozen=True)
class Control:
    """A slider over some values. `hint` says what moving it means."""

    label: str
    values: Sequence[str]
    hint: str


Positions = tuple[int, ...]  # for each control, the number of one of its values
View = Sequence["Block | IfRoom"]


@dataclass(frozen=True)
class Chooser:
    """Controls, and a view for each way to set them. Only a page shows it, and a page has at most one.

    Attributes:
        start: Where the controls stand at first. Without scripts, that view is the only one.
        view: Gives the view at any positions. A screen reader says its first block whenever a control moves.
        without_scripts: What is said in place of the controls if they cannot work.
    """

    controls: Sequence[Control]
    start: Positions
    view: Callable[[Positions], View]
    without_scripts: str


Block = (
    Headline
    | Paragraph
    | Bullets
    | TextTable
    | Listing
    | ShellCommand
    | Picture
    | Chart
    | Section
    | Details
    | BriefOrFull
    | Chooser
)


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
    """Each block of the full report in reading order, and after a section or details, the blocks within."""
    for block in blocks:
        yield block
        if isinstance(block, Section | Details):
            yield from every_block(block.blocks)
        elif isinstance(block, BriefOrFull):
            yield from every_block(block.full)


def in_brief(blocks: Iterable[Block]) -> list[Block]:
    """A report without what only a page shows, and without any section that this leaves empty."""
    brief: list[Block] = []
    for block in blocks:
        if isinstance(block, Section):
            if within := in_brief(block.blocks):
                brief.append(Section(block.title, within, block.style))
        elif isinstance(block, BriefOrFull):
            brief += in_brief(block.brief)
        elif not isinstance(block, Details | Picture | Chart | Chooser):
            brief.append(block)
    return brief


def key_sentences(blocks: Iterable[Block]) -> list[str]:
    """The headlines and the key paragraphs: a result at a glance."""
    sentences = []
    for block in blocks:
        match block:
            case Headline(text) | Paragraph(text, is_key=True):
                sentences.append(text)
            case Section(_, within) | Details(within) | BriefOrFull(within):
                sentences += key_sentences(within)
    return sentences

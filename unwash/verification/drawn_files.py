"""Check the tables and the page beside `result.json`, which are drawn from it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detect.errors import InputError
from detect.messages import Message
from unwash.notices import command_line, listed
from unwash.reports.blocks import key_sentences
from unwash.reports.files import draw_files
from unwash.storage.folder import RESULT_FILE, inside
from unwash.verification.ledger import Ledger
from unwash.version import FORMAT, __version__

if TYPE_CHECKING:
    from unwash.commands.base import SavedResult

PICTURE = re.compile(r"(<svg[^>]*>)(.*?)</svg>", re.DOTALL)
SHAPE = re.compile(r"</?(g|defs|use|path|rect|clipPath|text|tspan)( [^<>]*)?/?>")
TICK = re.compile(r"[-+\u2212\d.e]+")


def check_drawn_files(
    result: SavedResult, content: dict[str, Any], folder: Path, ledger: Ledger, *, figures_only: bool
) -> None:
    """Draw each file again from a result whose figures hold, and compare. One that was deleted claims nothing."""
    compared = []
    for name in result.FILES:
        if not inside(folder, name).is_file():
            continue
        if name.endswith((".png", ".svg")):
            ledger.leave(name, "how the plots are drawn depends on matplotlib's version and the installed fonts")
        elif name.endswith(".html") and figures_only:
            ledger.leave(name, "only the figures were checked, so the page may say something else")
        else:
            compared.append(name)

    is_of_another_release = (result.version, result.original_format) != (__version__, FORMAT)
    foreign_page = None
    for name, drawn in draw_files(result, content, compared).items():
        expected = drawn.decode()
        text = _read_text(inside(folder, name), most_characters=4 * len(expected))
        if text == expected:
            continue
        if name.endswith(".html") and _without_shapes(text) == _without_shapes(expected):
            ledger.leave(f"the shapes and axes in {name}", "they differ from ours, as another matplotlib's would")
        elif name.endswith(".html") and is_of_another_release:
            foreign_page = name
        else:
            ledger.fault(f"{name} does not say what result.json says")
    if foreign_page and not ledger.faults:
        raise InputError(_page_cannot_be_checked(result, folder, foreign_page))

    parts_of_the_result = {RESULT_FILE, "models", "cuts", "branches", "set", *result.FILES}
    if others := sorted(path.name for path in folder.glob("[!.]*") if path.name not in parts_of_the_result):
        ledger.leave(listed(others), "no part of the result")


def _page_cannot_be_checked(result: SavedResult, folder: Path, name: str) -> Message:
    """The refusal of another release's page. Anyone can edit a result's version, so no page passes for that."""
    return Message(
        "page-of-another-release",
        "{name} cannot be checked: it is said to be by unwash {claimed}, and this is {version}.\n"
        "- The figures hold, and support this: {verdict}\n"
        "- {--figures-only} checks the figures alone.\n"
        "- `{command}` draws a fresh page from them.",
        name=name,
        claimed=result.version[:20],
        version=__version__,
        verdict=" ".join(key_sentences(result.report())),
        command=command_line(["unwash", "report", str(folder), "--out", "fresh.html"]),
    )


def _read_text(path: Path, most_characters: int) -> str:
    """A file's text, whatever its line ends. One that is too long is not read to its end, and gives no text."""
    with path.open(encoding="utf-8", errors="replace") as file:
        text = file.read(most_characters)
        return "" if file.read(1) else text


def _without_shapes(page: str) -> str:
    """The page with only the words of each picture, and any markup that is more than a shape."""

    def words_of(picture: re.Match[str]) -> str:
        opening_tag, drawing = picture.groups()
        words = [word for word in SHAPE.sub(" ", drawing).split() if not TICK.fullmatch(word)]
        return " ".join([opening_tag, *words])

    return PICTURE.sub(words_of, page)

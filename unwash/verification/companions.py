"""The files beside `result.json` that are drawn from it."""

import re
from pathlib import Path

from detect.errors import InputError
from unwash.notices import command_line, listed
from unwash.present.companions import COMPANIONS, draw_companions
from unwash.present.sentences import warnings_on_age
from unwash.present.summary import verdict_lines
from unwash.results.audits import Record
from unwash.storage.folder import RESULT_FILE, inside
from unwash.storage.loading import Reader
from unwash.verification.ledger import Ledger
from unwash.version import FORMAT, __version__

PICTURE = re.compile(r"(<svg[^>]*>)(.*?)</svg>", re.DOTALL)
SHAPE = re.compile(r"</?(g|defs|use|path|rect|clipPath|text|tspan)( [^<>]*)?/?>")
TICK = re.compile(r"[-+\u2212\d.e]+")


def check_companions(saved: Record, reader: Reader, ledger: Ledger, *, figures_only: bool) -> None:
    """They are compared with the saved result, so only once that holds. One that was deleted claims nothing."""
    folder = reader.folder
    present = [name for name in COMPANIONS[saved.kind] if inside(folder, name).is_file()]
    for name in (name for name in present if name.endswith((".png", ".svg"))):
        ledger.leave(name, "how the plots are drawn depends on matplotlib's version and settings")
    compared = [name for name in present if name.endswith(".csv")]
    for name in (name for name in present if name.endswith(".html")):
        if figures_only:
            ledger.leave(name, "only the figures were checked, so the page may say something else")
        else:
            compared.append(name)
    foreign_page = None
    for name, content in draw_companions(saved, reader.contents[RESULT_FILE], compared).items():
        if (found := _text(inside(folder, name), expected := content.decode())) == expected:
            continue
        if name.endswith(".html") and _without_shapes(found) == _without_shapes(expected):
            ledger.leave(f"the shapes and axes in {name}", "they differ from ours, as another matplotlib's would")
        elif name.endswith(".html") and (saved.version, saved.format) != (__version__, FORMAT):
            foreign_page = name
        else:
            ledger.faults.append(f"{name} does not say what result.json says")
    if foreign_page and not ledger.faults:
        raise InputError(_unchecked_page(saved, folder, foreign_page))
    ours = {RESULT_FILE, "models", "cuts", "branches", *COMPANIONS[saved.kind]}
    if others := sorted(path.name for path in folder.glob("[!.]*") if path.name not in ours):
        ledger.leave(listed(others), "no part of the result")


def _unchecked_page(saved: Record, folder: Path, name: str) -> str:
    """Anyone can edit a result's version, so a page is never passed on the strength of that."""
    return "\n- ".join(
        [
            f"{name} cannot be checked: it is said to be by unwash {saved.version[:20]}, and this is {__version__}.",
            f"The figures hold, and support this: {' '.join([*verdict_lines(saved), *warnings_on_age(saved)])}",
            "--figures-only checks the figures alone.",
            f"`{command_line(['unwash', 'report', str(folder), '--out', 'fresh.html'])}` draws a fresh page from them.",
        ]
    )


def _text(path: Path, expected: str) -> str:
    """With any line ends. A file that is far too long is not read to its end, and matches nothing."""
    with path.open(encoding="utf-8", errors="replace") as file:
        text = file.read(4 * len(expected))
        return "" if file.read(1) else text


def _without_shapes(page: str) -> str:
    """The page with only the words of each picture, and any markup that is more than a shape."""

    def words(picture: re.Match[str]) -> str:
        return " ".join(
            [picture[1], *(word for word in SHAPE.sub(" ", picture[2]).split() if not TICK.fullmatch(word))]
        )

    return PICTURE.sub(words, page)

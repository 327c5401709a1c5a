"""The files beside `result.json` that are drawn from it."""

import re
from pathlib import Path

from unwash.notices import listed
from unwash.present.companions import COMPANIONS
from unwash.results.audits import RangeRecord, RobustnessRecord
from unwash.storage.folder import RESULT_FILE, inside
from unwash.storage.spreadsheet import to_csv
from unwash.verification.ledger import Ledger
from unwash.version import __version__

PICTURE = re.compile(r"(<svg[^>]*>)(.*?)</svg>", re.DOTALL)
SHAPE = re.compile(r"</?(g|defs|use|path|rect|clipPath|text|tspan)( [^<>]*)?/?>")
TICK = re.compile(r"[-+\u2212\d.e]+")


def check_companions(saved: RangeRecord, folder: Path, ledger: Ledger) -> None:
    """They are compared with the saved result, so only once that holds. One that was deleted claims nothing."""
    for name in COMPANIONS[saved.kind]:
        path = inside(folder, name)
        if not path.is_file():
            continue
        if name == "ranges.csv":
            expected = to_csv(saved.to_frame())
            if _text(path, expected) != expected:
                ledger.faults.append("ranges.csv does not say what result.json says")
        elif name == "report.html" and isinstance(saved, RobustnessRecord):
            _check_report(saved, path, ledger)
        else:
            ledger.leave(name, "how the plots are drawn depends on matplotlib's version and settings")
    ours = {RESULT_FILE, "models", "cuts", *COMPANIONS[saved.kind]}
    if others := sorted(path.name for path in folder.glob("[!.]*") if path.name not in ours):
        ledger.leave(listed(others), "no part of the result")


def _check_report(saved: RobustnessRecord, path: Path, ledger: Ledger) -> None:
    if saved.version != __version__:
        ledger.leave(path.name, f"the report is said to be by unwash {saved.version[:20]}, which words it otherwise")
        return
    from unwash.present.plots.canvas import render
    from unwash.present.plots.ranges import ranges_figure
    from unwash.present.report.audit import audit_page

    expected = audit_page(saved, render(ranges_figure(saved), "svg"))
    if (found := _text(path, expected)) == expected:
        return
    if _without_shapes(found) == _without_shapes(expected):
        ledger.leave(f"the shapes and axes in {path.name}", "they differ from ours, as another matplotlib's would")
    else:
        ledger.faults.append(f"{path.name} does not say what result.json says")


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

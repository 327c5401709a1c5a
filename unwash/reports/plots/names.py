"""Users' names in a plot: short enough to fit, still told apart, and never read as mathematics."""

import re
from collections import Counter
from collections.abc import Sequence

import matplotlib

from unwash.notices import printable

ELLIPSIS = "\u2026"
SHORTEST_PIECE = 4  # characters of a name that are worth showing between two ellipses
IN_TEX = str.maketrans(
    {character: f"\\{character}" for character in "$%&#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "<": "$<$", ">": "$>$", "|": "$|$"}
    | {"\u2265": r"$\geq$", "\u2264": r"$\leq$", ELLIPSIS: r"\ldots{}"}
)


def literal(text: str) -> str:
    """Text that Matplotlib will draw as it stands, whether the style sets it with TeX or not."""
    if matplotlib.rcParams["text.usetex"]:
        return text.translate(IN_TEX)
    return text.replace("$", r"\$") if matplotlib.rcParams["text.parse_math"] else text


def entry(name: str) -> str:
    """A name as an artist's label. Matplotlib would leave one that starts with an underscore out of the legend."""
    return literal(f" {name}" if name.startswith("_") else name)


def short_name(name: str, most: int = 28) -> str:
    """A name on one line, in at most this many characters."""
    return _pieces(printable(name), [0], most)


def short_names(names: Sequence[str], most: int = 28) -> list[str]:
    """Names on one line each, in at most this many characters, and no two alike.

    Names that begin alike keep the words at which they part. If that is not enough, they are numbered.
    """
    names = [printable(name) for name in names]
    beginnings = [name[: most - 1] for name in names]
    shortened = []
    for name, beginning in zip(names, beginnings, strict=True):
        rivals = [other for other, its in zip(names, beginnings, strict=True) if its == beginning and other != name]
        starts = sorted({0, *(_parting(name, rival) for rival in rivals)})
        shortened.append(_pieces(name, starts, most))
    counts = Counter(shortened)
    for index, name in enumerate(shortened):
        if counts[name] > 1:
            number = f"#{index + 1}"
            shortened[index] = name[: max(most - len(number), 1)] + number
    return shortened


def two_line_names(names: Sequence[str], most: int) -> list[str]:
    """As `short_names`, on up to two lines of `most` characters each. Lines are broken only between words."""
    for total in range(2 * most, most, -1):
        broken = [_on_two_lines(name, most) for name in short_names(names, total)]
        if all(len(line) <= most for name in broken for line in name.splitlines()):
            return broken
    return short_names(names, most)


def _on_two_lines(name: str, most: int) -> str:
    breaks = [match.end() for match in re.finditer(f"[ _{ELLIPSIS}-](?=.)", name)]
    if len(name) <= most or not breaks:
        return name
    place = min(breaks, key=lambda place: abs(place - len(name) / 2))
    return f"{name[:place].rstrip()}\n{name[place:]}"


def _parting(name: str, rival: str) -> int:
    """Where a name first differs from its rival or, if that is early in a word, where the word starts."""
    if rival.startswith(name):
        return 0
    shared = next(length for length in range(len(name)) if name[length] != rival[length : length + 1])
    start_of_word = len(re.sub(r"[^\W_]+$", "", name[:shared]))
    return start_of_word if shared - start_of_word < SHORTEST_PIECE - 1 else shared


def _pieces(name: str, starts: list[int], most: int) -> str:
    """As much of the name from each of these starts as fits. With little room, the first starts are given up."""
    if len(name) <= most:
        return name
    starts = starts[-max((most - 1) // (SHORTEST_PIECE + 1), 1) :]
    for length in range(most, 0, -1):
        kept = {index for start in starts for index in range(start, start + length)}
        marked = "".join(character if index in kept else ELLIPSIS for index, character in enumerate(name))
        shortened = re.sub(f"[ {ELLIPSIS}]*{ELLIPSIS}[ {ELLIPSIS}]*", ELLIPSIS, marked)
        if len(shortened) <= most:
            break
    return shortened

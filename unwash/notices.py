"""What the user should know of a run that nevertheless goes on."""

import logging
import os
import re
import shlex
from collections.abc import Iterable

from detect.messages import Message, OptionName

LOGGER = logging.getLogger("unwash")
# Control characters, those that hide or reorder text, and those that no file can hold. They are listed, so that a
# report does not depend on which version of Unicode a Python knows.
UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ud800-\udfff\ufeff\ufff9-\ufffb\ufffe\uffff]"
)


class Notices(list[Message]):
    """Kept for the result, and logged as they arise unless `quiet`. Logging shows them on standard error."""

    def __init__(self, *, quiet: bool = False) -> None:
        super().__init__()
        self.quiet = quiet

    def add(self, notice: Message) -> None:
        if isinstance(notice, str):
            notice = Message("note", "{text}", text=notice)
        if notice not in self:
            self.append(notice)
            if not self.quiet:
                LOGGER.warning("%s", notice)

    def ignored(self, option: str, why: Message | str) -> None:
        """Say that an option, named by its keyword, changes nothing in this run."""
        self.add(Message("no-effect", "{option} has no effect {why}.", option=OptionName(option), why=why))

    def worded(self) -> list[str]:
        return [str(notice) for notice in self]

    def codes(self) -> list[str]:
        return [notice.code for notice in self]


def listed(values: Iterable[object], most: int = 6) -> str:
    """The first few values, quoted, for a message."""
    shown = [quoted(value) for value in values]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def with_counts(values: Iterable[tuple[str, int]], most: int = 12) -> str:
    """The same, each with its number of rows."""
    shown = [f"{quoted(value)} ({counted(rows, 'row')})" for value, rows in values]
    return ", ".join(shown[:most]) + f" and {len(shown) - most:,} more" * (len(shown) > most)


def quoted(value: object) -> str:
    return repr(value[:57] + "..." if isinstance(value, str) and len(value) > 60 else value)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot steer a terminal, a page or a spreadsheet."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def command_line(words: Iterable[str]) -> str:
    """A command on one line, to be pasted into a shell. A word with control characters is written as $'...'."""

    def quote(word: str) -> str:
        if not UNPRINTABLE.search(word):
            return shlex.quote(word)
        escaped = word.replace("\\", "\\\\").replace("'", "\\'")
        as_bytes = UNPRINTABLE.sub(lambda found: "".join(f"\\x{byte:02x}" for byte in os.fsencode(found[0])), escaped)
        return f"$'{as_bytes}'"

    return " ".join(map(quote, words))

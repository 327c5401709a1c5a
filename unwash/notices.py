"""Notices, which tell the user of something in a run that goes on, and the means to quote users' text in them."""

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
    """The notices of one run, each once. They are logged as they arise, unless `quiet`, and kept for the result."""

    def __init__(self, *, quiet: bool = False) -> None:
        super().__init__()
        self.quiet = quiet
        self._wordings: set[str] = set()

    def add(self, notice: Message) -> None:
        wording = str(notice)
        if wording not in self._wordings:
            self._wordings.add(wording)
            self.append(notice)
            if not self.quiet:
                LOGGER.warning("%s", notice)

    def ignored(self, option: str, why: Message | str) -> None:
        """Say that an option, named by its keyword, changes nothing in this run."""
        self.add(Message("no-effect", "{option} has no effect {why}.", option=OptionName(option), why=why))

    def worded(self) -> list[str]:
        """Each notice in words, for the present audience."""
        return [str(notice) for notice in self]

    def codes(self) -> list[str]:
        return [notice.code for notice in self]


def listed(values: Iterable[object], most: int = 6) -> str:
    """The first few values, quoted, for a message."""
    return _first_few([quoted(value) for value in values], most)


def with_counts(values: Iterable[tuple[str, int]], most: int = 12) -> str:
    """The first few values, quoted, each with its number of rows."""
    return _first_few([f"{quoted(value)} ({counted(rows, 'row')})" for value, rows in values], most)


def _first_few(items: list[str], most: int) -> str:
    shown = ", ".join(items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


def quoted(value: object) -> str:
    """A value's `repr`, with long text cut short."""
    return repr(value[:57] + "..." if isinstance(value, str) and len(value) > 60 else value)


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot steer a terminal, a page or a spreadsheet."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def command_line(words: Iterable[str]) -> str:
    """A command on one line, to be pasted into a shell. A word with control characters is written as $'...'."""

    def quote(word: str) -> str:
        if not UNPRINTABLE.search(word):
            return shlex.quote(word)
        escaped = word.replace("\\", "\\\\").replace("'", "\\'")
        as_bytes = UNPRINTABLE.sub(lambda match: "".join(f"\\x{byte:02x}" for byte in os.fsencode(match[0])), escaped)
        return f"$'{as_bytes}'"

    return " ".join(map(quote, words))

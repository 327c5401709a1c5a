"""What the user should know of a run that nevertheless goes on."""

import logging
from collections.abc import Iterable

LOGGER = logging.getLogger("unwash")


class Notices(list[str]):
    """Kept for the result, and logged as they arise unless `quiet`. Logging shows them on standard error."""

    def __init__(self, *, quiet: bool = False) -> None:
        super().__init__()
        self.quiet = quiet

    def add(self, text: str) -> None:
        if text not in self:
            self.append(text)
            if not self.quiet:
                LOGGER.warning("%s", text)


def listed(values: Iterable[object], most: int = 6) -> str:
    """The first few values, quoted, for a message."""
    shown = [quoted(value) for value in values]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def quoted(value: object) -> str:
    return repr(value[:57] + "..." if isinstance(value, str) and len(value) > 60 else value)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot steer a terminal or break a picture."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)

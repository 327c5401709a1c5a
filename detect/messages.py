"""Notices and errors as data: a code, a template and values, put into words only when they are shown.

The same message names an option as `max_depth` to a Python caller, and as --max-depth on the command line.
"""

import shlex
import string
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal

Audience = Literal["python", "shell"]

_AUDIENCE: ContextVar[Audience] = ContextVar("audience", default="python")
# The flags whose keyword is not simply the same name with underscores.
KEYWORDS = {"decision": "decisions", "sensitive": "sensitive_features"}


@contextmanager
def speaking_to(audience: Audience) -> Iterator[None]:
    """Word every message for this audience while the block runs."""
    token = _AUDIENCE.set(audience)
    try:
        yield
    finally:
        _AUDIENCE.reset(token)


@dataclass(frozen=True)
class OptionName:
    """An option that a message names, perhaps with the value to give it.

    Attributes:
        name: The option's name with underscores, such as "max_depth".
        value: A value for the user to copy, which is quoted as a shell or as Python needs it. True is for a switch,
            and a list repeats the flag.
        keyword: Its name in Python, where one function has another name for it.
    """

    name: str
    value: str | float | list[str] | None = None
    keyword: str | None = None

    def __str__(self) -> str:
        return self.as_flag() if _AUDIENCE.get() == "shell" else f"`{self.as_keyword()}`"

    def as_flag(self) -> str:
        flag = "--" + self.name.replace("_", "-")
        if self.value is None or self.value is True:
            return flag
        values = self.value if isinstance(self.value, list) else [self.value]
        return " ".join(f"{flag} {shlex.quote(str(value))}" for value in values)

    def as_keyword(self) -> str:
        keyword = self.keyword or KEYWORDS.get(self.name, self.name)
        return keyword if self.value is None else f"{keyword}={self.value!r}"


class Arguments:
    """Several options with their values, for the user to paste together."""

    def __init__(self, **values: str | float | list[str]) -> None:
        self.options = [OptionName(name, value) for name, value in values.items()]

    def __str__(self) -> str:
        if _AUDIENCE.get() == "shell":
            return " ".join(option.as_flag() for option in self.options)
        return f"`{', '.join(option.as_keyword() for option in self.options)}`"


class Message:
    """A notice, a question or an error. `str()` words it for the present audience.

    Args:
        code: A short name for this kind of message, such as "small-groups", on which programs can rely.
        template: A format string, which is always a literal in our source. Users' text goes in `values`. A field that
            is written as a flag names an option: `{--max-depth}`, or with a value `{--positive below}`.
        **values: The other fields. One may itself be a `Message`, an `OptionName` or `Joined`.

    Example:
        >>> message = Message("too-deep", "A depth of {depth} needs {--max-depth}.", depth=5)
        >>> print(message)
        A depth of 5 needs `max_depth`.
        >>> with speaking_to("shell"):
        ...     print(message)
        A depth of 5 needs --max-depth.
    """

    def __init__(self, code: str, template: str, /, **values: Any) -> None:
        self.code = code
        self.template = template
        self.values = values

    def __str__(self) -> str:
        return _TemplateFormatter().vformat(self.template, (), self.values)

    def __repr__(self) -> str:
        return f"Message({self.code!r}, {str(self)!r})"


@dataclass(frozen=True)
class Joined:
    """Several messages or options as one value of a message, such as a list of remedies joined by " or "."""

    separator: str
    parts: Sequence[object]

    def __str__(self) -> str:
        return self.separator.join(str(part) for part in self.parts)


class _TemplateFormatter(string.Formatter):
    """Reads a field that is written as a flag as an `OptionName`."""

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if not field_name.startswith("--"):
            return super().get_field(field_name, args, kwargs)
        flag, _, value = field_name.removeprefix("--").partition(" ")
        return OptionName(flag.replace("-", "_"), value or None), field_name

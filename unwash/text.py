"""Values as text: how each is spelt, when two spellings match, and how a list of names is split."""

import datetime
import difflib
import re
import string
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from detect.errors import InputError
from detect.messages import Message
from unwash.notices import UNPRINTABLE, listed

_SPREADSHEET_ERRORS = "n/a na value! div/0! ref! num! name? null! spill! calc! nv n/b wert! valeur! \u00a1valor!"
# Stata and SAS write missing values as .a to .z.
LETTERED_MISSING = frozenset(f".{letter}" for letter in string.ascii_lowercase + "_")
# Spellings that mean "missing" in any column: no group or decision has such a name.
NO_VALUE = frozenset({"", "nan", "<na>", "nat", "null", "n/a", "n.a.", "?", "-", "--", "\u2013", "\u2014", ".", "\\n"})
NO_VALUE |= {"(null)", "[null]", "<null>", "(blank)", "(empty)", "(missing)"}
NO_VALUE |= {f"#{error}" for error in _SPREADSHEET_ERRORS.split()}
NO_VALUE |= LETTERED_MISSING
NONE_WORDS = frozenset({"none", "nil"})
# Spellings that mean "missing" among numbers and dates. Elsewhere the added ones can be real names.
NO_NUMBER = NO_VALUE | NONE_WORDS | {"na", "missing"}
# Phrases which say that a survey question was not answered.
NO_ANSWER = re.compile(
    r"\b(unk(nown)?|un(specified|disclosed|reported|recorded|available|declared|answered|sure)|inapplicable|niu"
    r"|refused|refusal|declined?|exempt|withheld|dk|did(n.?t| not) (answer|disclose|report|respond|say|specify|state)"
    r"|no (answer|data|response|information|reply)|(don.?t|do not) (know|wish|want)|(prefers?|chose|choose|rather) not"
    r"|not (known|stated|given|provided|available|applicable|specified|reported|disclosed|recorded|ascertained)"
    r"|not (answered|asked|collected|declared|sure|in universe)"
    r"|unbekannt|keine angabe|inconnu|desconocido)\b"
)


def spell(value: Any) -> str:
    """A value as text. A whole float has no decimal point, and None is the empty string."""
    if isinstance(value, str):
        return value.rstrip("\x1a").strip()  # DOS ends a file with Ctrl-Z
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e16:
        return str(int(value))
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta) and datetime.timedelta() <= value < datetime.timedelta(days=1):
        return (datetime.datetime.min + datetime.timedelta(seconds=value.total_seconds())).time().isoformat()
    return "" if value is None or value is pd.NA else str(value)


def fold(text: str) -> str:
    """The key by which names match: the text without regard to case, spacing or Unicode form."""
    if text.isascii() and text.isprintable() and " " not in text:  # a fast path for most cells
        return text.lower()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    return " ".join(typable(text).casefold().split())


def typable(text: str) -> str:
    """A name or a value as it can be typed: a line break becomes a space, and invisible characters are left out."""
    if text.isprintable():
        return text
    return UNPRINTABLE.sub(lambda match: " " if match[0].isspace() else "", text)


def value_key(text: str) -> str:
    """The key by which values match. Beyond what `fold` does, 1.0 matches 1, and a day matches its midnight."""
    key = fold(text).removesuffix("t00:00:00")
    whole = re.fullmatch(r"\+?(-?\d+)(?:[.,]0{1,2}|[.,]0{4,})?", key) or re.fullmatch(r"(-?[01])\.0+(?:e\+0+)?", key)
    return whole[1] if whole else key


def natural_order(name: str) -> list[tuple[str, int]]:
    """A sort key under which x2 comes before x10."""
    return [(word, int(digits or -1)) for word, digits in re.findall(r"(\D*)(\d{0,18})", fold(name))]


def split_list(values: Iterable[str], known: Collection[str]) -> list[str]:
    """Split values at commas, but never inside a name that is `known`."""
    known_keys = {value_key(name) for name in known}
    parts = []
    for value in values:
        pieces = value.split(",")
        while pieces:
            length = len(pieces)
            while length > 1 and value_key(",".join(pieces[:length])) not in known_keys:
                length -= 1
            parts.append(",".join(pieces[:length]).strip())
            pieces = pieces[length:]
    return [part for part in parts if part]


def find(name: str, known: Sequence[str], what: Message | str) -> int:
    """The position of a name among the known ones, or an InputError in which `what` completes "There is no ..."."""
    key = value_key(name)
    known_keys = [value_key(candidate) for candidate in known]
    if key in known_keys:
        return known_keys.index(key)
    hint: Message | str = ""
    if nearest := difflib.get_close_matches(key, known_keys[:5000], n=1, cutoff=0.5):
        hint = Message("did-you-mean", " Did you mean {name!r}?", name=known[known_keys.index(nearest[0])])
    raise InputError(
        Message(
            "no-such-name",
            "There is no {what} {name!r}.{hint} There are: {known}.",
            what=what,
            name=name,
            hint=hint,
            known=listed(known, 12),
        )
    )

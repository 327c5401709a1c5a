"""How a value is spelt, when two spellings are the same, and how a list of names is read."""

import datetime
import difflib
import re
import shlex
import string
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from detect.errors import InputError
from unwash.notices import UNPRINTABLE, listed

_SPREADSHEET_ERRORS = "n/a na value! div/0! ref! num! name? null! spill! calc! nv n/b wert! valeur! \u00a1valor!"
# Nobody's group or decision is called by one of these.
NO_VALUE = frozenset({"", "nan", "<na>", "nat", "null", "n/a", "n.a.", "?", "-", "--", "\u2013", "\u2014", ".", "\\n"})
NO_VALUE |= {"(null)", "[null]", "<null>", "(blank)", "(empty)", "(missing)"}
NO_VALUE |= {f"#{error}" for error in _SPREADSHEET_ERRORS.split()}
LETTERED = frozenset(f".{letter}" for letter in string.ascii_lowercase + "_")  # as Stata and SAS write missing values
NO_VALUE |= LETTERED
# Among numbers and dates these mean "missing" too, but they can be real names.
NOTHING = frozenset({"none", "nil"})
NO_NUMBER = NO_VALUE | NOTHING | {"na", "missing"}
# These say that a question was not answered.
NO_ANSWER = re.compile(
    r"\b(unk(nown)?|un(specified|disclosed|reported|recorded|available|declared|answered|sure)|inapplicable|niu"
    r"|refused|refusal|declined?|exempt|withheld|dk|did(n.?t| not) (answer|disclose|report|respond|say|specify|state)"
    r"|no (answer|data|response|information|reply)|(don.?t|do not) (know|wish|want)|(prefers?|chose|choose|rather) not"
    r"|not (known|stated|given|provided|available|applicable|specified|reported|disclosed|recorded|ascertained)"
    r"|not (answered|asked|collected|declared|sure|in universe)"
    r"|unbekannt|keine angabe|inconnu|desconocido)\b"
)


def spell(value: Any) -> str:
    """A value as text, with a whole number written as one."""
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
    """The key by which names and values match: without regard to case, spacing or Unicode form."""
    if text.isascii() and text.isprintable() and " " not in text:  # as most cells are
        return text.lower()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    return " ".join(typable(text).casefold().split())


def typable(text: str) -> str:
    """A name or a value as it can be typed: a line break becomes a space, and invisible characters are left out."""
    if text.isprintable():
        return text
    return UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "", text)


def flag(name: str, value: str) -> str:
    """A flag with a name or a value, as it can be pasted into a shell."""
    return f"--{name} {shlex.quote(typable(value))}"


def value_key(text: str) -> str:
    """`fold`, and a whole number is the same with a decimal part of zeros, as a day is with its midnight."""
    key = fold(text).removesuffix("t00:00:00")
    whole = re.fullmatch(r"\+?(-?\d+)(?:[.,]0{1,2}|[.,]0{4,})?", key) or re.fullmatch(r"(-?[01])\.0+(?:e\+0+)?", key)
    return whole[1] if whole else key


def natural_order(name: str) -> list[tuple[str, int]]:
    """A sort key under which x2 comes before x10."""
    return [(word, int(digits or -1)) for word, digits in re.findall(r"(\D*)(\d{0,18})", fold(name))]


def split_list(values: Iterable[str], known: Collection[str]) -> list[str]:
    """Split values at commas, but never inside a name that is `known`."""
    keys = {value_key(name) for name in known}
    parts = []
    for value in values:
        pieces = value.split(",")
        while pieces:
            take = next((n for n in range(len(pieces), 1, -1) if value_key(",".join(pieces[:n])) in keys), 1)
            parts.append(",".join(pieces[:take]).strip())
            pieces = pieces[take:]
    return [part for part in parts if part]


def find(name: str, known: Sequence[str], what: str) -> int:
    """The position of a name among the known ones. `what` completes "There is no ..."."""
    keys = [value_key(candidate) for candidate in known]
    if value_key(name) in keys:
        return keys.index(value_key(name))
    nearest = difflib.get_close_matches(value_key(name), keys[:5000], n=1, cutoff=0.5)
    hint = f" Did you mean {known[keys.index(nearest[0])]!r}?" if nearest else ""
    raise InputError(f"There is no {what} {name!r}.{hint} There are: {listed(known, 12)}.")

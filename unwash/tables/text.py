"""How a value is spelt, when two spellings are the same, and how a list of names is read."""

import datetime
import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from detect.errors import InputError
from unwash.notices import listed

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))

_SPREADSHEET_ERRORS = "n/a na value! div/0! ref! num! name? null! spill! calc! nv n/b wert! valeur! \u00a1valor!"
# Nobody's group or decision is called by one of these.
NO_VALUE = frozenset({"", "nan", "<na>", "nat", "null", "n/a", "n.a.", "?", "-", "--", "\u2013", "\u2014", ".", "\\n"})
NO_VALUE |= {"(null)", "[null]", "<null>", "(blank)", "(empty)", "(missing)"}
NO_VALUE |= {f"#{error}" for error in _SPREADSHEET_ERRORS.split()}
# Among numbers and dates these mean "missing" too, but they can be real names.
NO_NUMBER = NO_VALUE | {"na", "none", "nil", "missing"}
# These say that there was no answer, and are missing only if the user declares it.
NO_ANSWER = re.compile(
    r"\b(unk(nown)?|un(specified|disclosed|reported|recorded|available)|refused|declined?|exempt|withheld|dk"
    r"|no (answer|data|response)|(don.?t|do not) (know|wish|want)|(prefers?|chose|choose|rather) not"
    r"|not (known|stated|given|provided|available|applicable|specified|reported|disclosed|recorded|ascertained)"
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
    return "" if value is None or value is pd.NA else str(value)


def fold(text: str) -> str:
    """The key by which names and values match: without regard to case, spacing or Unicode form."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return " ".join(text.casefold().split())


def value_key(text: str) -> str:
    """`fold`, and a whole number is the same with or without a decimal part of zeros."""
    key = fold(text)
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

"""Decide whether the positive decision is known to be the favourable one. That is never guessed."""

import re
from collections.abc import Sequence

from unwash.text import value_key

_APPROVALS = "approve approved accept accepted grant granted admit admitted allow allowed hire hired pass passed"
APPROVALS = frozenset({*_APPROVALS.split(), "eligible", "selected"})  # the positive values of usual pairs
FAVOURABLE = APPROVALS | {"approval", "shortlisted", "promoted"}
REFUSALS = frozenset(["deny", "denied", "denial", "reject", "rejected", "decline", "declined", "refuse", "refused"])
# Beside these, a favourable word in a column's name keeps its sense. Beside others it may not: `selected_for_audit`.
_NEUTRAL_WORDS = (
    "is was got has loan credit card mortgage job application applicant candidate final decision status flag model "
    "black box blackbox predicted prediction pred score probability prob y"
)
NEUTRAL = frozenset(_NEUTRAL_WORDS.split())


def is_side(named: Sequence[str]) -> bool:
    """Whether what the user named as positive is `above` or `below`, a side of a cutoff, and not a list of values."""
    return list(named) in (["above"], ["below"])


def is_favourable(column: str, positive: Sequence[str], named: Sequence[str]) -> bool:
    """Whether the user has `named` the `positive` values, or they or the column's name are plainly favourable.

    A value that plainly means a refusal is never favourable, even if it is named.
    """
    keys = set(map(value_key, positive))
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+", column)}
    if keys <= REFUSALS or (keys <= {"1", "true", "yes", "y"} and _name_means(words, REFUSALS)):
        return False
    by_cutoff = any(value.startswith(("< ", ">= ")) for value in positive)
    # Without a cutoff on the decisions, a side is about the explanation's scores.
    if named and (by_cutoff or not is_side(named) or list(named) == list(positive)):
        return True
    return bool(keys & FAVOURABLE) or _name_means(words, FAVOURABLE)


def _name_means(words: set[str], sense: frozenset[str]) -> bool:
    """Whether the words of a column's name include one of this sense, and none that could reverse it."""
    return bool(words & sense) and words <= sense | NEUTRAL

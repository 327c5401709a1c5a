"""Whether the positive decision is known to be the favourable one. That is never guessed."""

import re
from collections.abc import Sequence

from unwash.tables.text import value_key

_APPROVALS = "approve approved accept accepted grant granted admit admitted allow allowed hire hired pass passed"
APPROVALS = frozenset({*_APPROVALS.split(), "eligible", "selected"})  # the positive values of usual pairs
FAVOURABLE = APPROVALS | {"approval", "shortlisted", "promoted"}
REFUSALS = frozenset(["deny", "denied", "denial", "reject", "rejected", "decline", "declined", "refuse", "refused"])
# Beside these, a favourable word in a column's name keeps its sense. Beside others it may not: `selected_for_audit`.
NEUTRAL = frozenset(
    [
        "is",
        "was",
        "got",
        "has",
        "loan",
        "credit",
        "card",
        "mortgage",
        "job",
        "application",
        "applicant",
        "candidate",
        "final",
        "decision",
        "status",
        "flag",
        "model",
        "black",
        "box",
        "blackbox",
        "predicted",
        "prediction",
        "pred",
        "score",
        "probability",
        "prob",
        "y",
    ]
)


def is_favourable(column: str, positive: Sequence[str], named: Sequence[str]) -> bool:
    """Whether the user has `named` the `positive` values, or they or the column's name are plainly favourable.

    A value that plainly means a refusal is never favourable, even if it is named.
    """
    keys = set(map(value_key, positive))
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+", column)}
    if keys <= REFUSALS or (keys <= {"1", "true", "yes", "y"} and _is_called(words, REFUSALS)):
        return False
    by_cutoff = any(value.startswith(("< ", ">= ")) for value in positive)
    # Without a cutoff on the decisions, a side is about the explanation's scores.
    if named and (by_cutoff or list(named) not in (["above"], ["below"]) or list(named) == list(positive)):
        return True
    return bool(keys & FAVOURABLE) or _is_called(words, FAVOURABLE)


def _is_called(words: set[str], sense: frozenset[str]) -> bool:
    """Whether a column's name has a word of this sense, and none that could turn it."""
    return bool(words & sense) and words <= sense | NEUTRAL

"""A user's own function as a detector. Nothing is known of it but what it returns."""

import math
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from detect.arrays import Floats
from detect.detectors.base import Detector
from detect.errors import InputError
from detect.messages import Message

MAX_QUOTED_CHARACTERS = 300


@dataclass(frozen=True, kw_only=True)
class UserDetector(Detector):
    """A detector that calls a user's function.

    Attributes:
        label: The detector's name, as the user wrote it.
        function: Takes counts, [group, decision, prediction], and returns one score for all the groups.
    """

    signed = True
    uses_reference = False
    label: str
    function: Callable[[Floats], Any] = field(repr=False)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.label

    def compared(self, group_count: int) -> list[int]:
        return []

    def comparisons(self, counts: Floats) -> Floats:
        return np.zeros((*counts.shape[:-3], 0))

    def score(self, counts: Floats) -> Floats:
        scores = [self._score_twice(table) for table in counts.reshape(-1, *counts.shape[-3:])]
        return np.reshape(scores, counts.shape[:-3])

    def scorable_resamples(self, resamples: Floats, sizes: Floats) -> Floats:
        """The resamples that have every [group, decision] that the suing set has. The function may divide by those."""
        return resamples[(resamples.any((1, -1)) >= sizes.any(0)).all((1, 2))]

    def at_size(self, total: float) -> "UserDetector":
        """A detector that scores any table as if it had this many rows. A test's statistic grows with the rows."""
        function = partial(_score_at_size, self.function, total)
        return UserDetector(self.reference, self.smoothing, label=self.label, function=function)

    def _score_twice(self, table: Floats) -> float:
        """The function's score of one table. Raises InputError if a second call gives another."""
        first = self._call(table)
        second = self._call(table)
        if first != second:
            raise InputError(
                Message(
                    "detector-not-repeatable",
                    "The detector {detector} gave {first!r} and then {second!r}, on the counts {counts}. "
                    "It must depend on the counts alone.",
                    detector=self.label,
                    first=first,
                    second=second,
                    counts=_abridged(table),
                )
            )
        return first

    def _call(self, table: Floats) -> float:
        """Call the function on a copy of one table. Raises InputError unless it gives a number above minus infinity."""
        try:
            with np.errstate(all="ignore"):
                score = self.function(table.copy())
            if isinstance(score, np.ndarray | np.generic) and score.size == 1:
                score = score.item()
            if isinstance(score, Real):
                score = float(score)
        except (Exception, SystemExit) as error:
            raise InputError(
                Message(
                    "detector-raised",
                    "The detector {detector} raised {exception}, on the counts {counts}. "
                    "It must score any counts, whole or not.",
                    detector=self.label,
                    exception=describe_exception(error),
                    counts=_abridged(table),
                )
            ) from error
        if not isinstance(score, float):
            raise InputError(
                Message(
                    "detector-returned-no-number",
                    "The detector {detector} returned a value of type {type}, on the counts {counts}. "
                    "It must return one number.",
                    detector=self.label,
                    type=type(score).__name__,
                    counts=_abridged(table),
                )
            )
        if not score > -math.inf:
            raise InputError(
                Message(
                    "detector-returned-undefined",
                    "The detector {detector} returned {value}, on the counts {counts}. "
                    "Add a tiny number to any denominator that can be 0. A plain function may instead return "
                    "float('inf'), which is flagged at any delta.",
                    detector=self.label,
                    value="minus infinity" if score < 0 else "NaN",
                    counts=_abridged(table),
                )
            )
        return score


def _score_at_size(function: Callable[[Floats], Any], total: float, counts: Floats) -> Any:
    return function(counts * (total / counts.sum()))


def describe_exception(error: BaseException) -> str:
    """An exception from a user's code in one line, cut short enough to quote in an error."""
    return traceback.format_exception_only(error)[-1].strip()[:MAX_QUOTED_CHARACTERS]


def _abridged(table: Floats) -> str:
    """The counts as nested lists, cut short enough to quote in an error."""
    return str(table.tolist())[:MAX_QUOTED_CHARACTERS]

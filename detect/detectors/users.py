"""A user's own function as a detector. Nothing is known of it but what it returns."""

import math
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from detect.arrays import Floats
from detect.detectors.base import Detector
from detect.errors import InputError


@dataclass(frozen=True, kw_only=True)
class UsersDetector(Detector):
    """`function(counts)` gives one score for all the groups. `label` names it as the user did."""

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
        scores = [self._steady(table) for table in counts.reshape(-1, *counts.shape[-3:])]
        return np.reshape(scores, counts.shape[:-3])

    def among(self, sets: Floats, sizes: Floats) -> Floats:
        """The function may divide by a count that is not 0 on the suing set, so no resample is shown it as 0."""
        return sets[(sets.any((1, -1)) >= sizes.any(0)).all((1, 2))]

    def _steady(self, table: Floats) -> float:
        if (first := self._call(table)) != (second := self._call(table)):
            raise self._error(f"gave {first!r} and then {second!r}", table, "It must depend on the counts alone.")
        return first

    def _call(self, table: Floats) -> float:
        try:
            with np.errstate(all="ignore"):
                score = self.function(table.copy())
            if isinstance(score, np.ndarray | np.generic) and score.size == 1:
                score = score.item()
            score = float(score) if isinstance(score, Real) else score
        except (Exception, SystemExit) as error:
            said = traceback.format_exception_only(error)[-1].strip()[:300]
            raise self._error(f"raised {said}", table, "It must score any counts, whole or not.") from error
        if not isinstance(score, float):
            raise self._error(f"returned a value of type {type(score).__name__}", table, "It must return one number.")
        if not score > -math.inf:
            remedy = "Where its score is undefined, return float('inf'), which is flagged at any delta."
            raise self._error(f"returned {'minus infinity' if score < 0 else 'NaN'}", table, remedy)
        return score

    def _error(self, what: str, table: Floats, remedy: str) -> InputError:
        return InputError(f"The detector {self.label} {what}, on the counts {str(table.tolist())[:300]}. {remedy}")

"""What every detector gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from detect.arrays import Floats
from detect.counts import confusion
from detect.measures.base import Measure


@dataclass(frozen=True)
class Detector(ABC):
    """A score from confusion counts, [..., group, decision, prediction]. A score above delta is flagged.

    Attributes:
        name: Its key in `DETECTORS`.
        signed: Whether its score, and so its delta, can be negative.
        uses_reference: If not, it sets the other groups against group 0, which the black box favours most.
        reference: The group that comes first in a KL.
        smoothing: What a KL adds to each count.
    """

    name: ClassVar[str]
    signed: ClassVar[bool] = False
    uses_reference: ClassVar[bool] = True
    reference: int
    smoothing: float = 0.0

    @property
    def against(self) -> int:
        """The group with which the others are compared."""
        return self.reference if self.uses_reference else 0

    def compared(self, group_count: int) -> list[int]:
        """The other group of each comparison. A group may have several."""
        return [group for group in range(group_count) if group != self.against]

    @abstractmethod
    def comparisons(self, counts: Floats) -> Floats:
        """The score of each comparison, [..., comparison]."""

    def score(self, counts: Floats) -> Floats:
        """The largest of those: an explainer must pass every comparison (the paper's Algorithm 1)."""
        return self.comparisons(counts).max(-1)

    def comparisons_under(self, measure: Measure, by_event: Floats) -> Floats:
        """From the counts of each of the measure's events. Unless a detector follows the measure, it sees all rows."""
        return self.comparisons(confusion(by_event))

    def score_under(self, measure: Measure, by_event: Floats) -> Floats:
        return self.score(confusion(by_event))

    def floors(self, sizes: Floats) -> Floats | None:
        """Each comparison's least possible score, if the rows in each [group, decision] keep that above 0."""
        return None

    def check(self, counts: Floats, names: Sequence[str]) -> None:  # noqa: B027 (most have nothing to check)
        """Raise InputError, naming the group, if these counts have no score."""

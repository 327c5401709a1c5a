"""What every detector gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from detect.arrays import Bools, Floats
from detect.counts import confusion
from detect.measures.base import GroupPair
from detect.sampling import Sampling


@dataclass(frozen=True)
class Detector(ABC):
    """A score from confusion counts, [..., group, decision, prediction]. A score above delta is flagged.

    Attributes:
        name: Its key in `DETECTORS`.
        signed: Whether its score, and so its delta, can be negative.
        uses_reference: Whether its score depends on which group is the reference.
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

    def compared_under(self, sampling: Sampling, sizes: Floats) -> list[GroupPair]:
        """The two groups of each comparison, on a suing set with this weight in each [event, group, decision]."""
        return [GroupPair(0, self.against, other) for other in self.compared(sizes.shape[1])]

    def comparisons_under(self, sampling: Sampling, by_event: Floats) -> Floats:
        """The score of each of those, from one explainer's counts in each of the measure's events.

        Unless a detector follows the measure, it sees all rows together.
        """
        return self.comparisons(confusion(by_event))

    def score_under(self, sampling: Sampling, by_event: Floats) -> Floats:
        """The largest of those, for any number of explainers or suing sets."""
        return self.score(confusion(by_event))

    def unscorable(self, sizes: Floats) -> Bools:
        """The groups that leave every explainer with no score, [..., group], by the rows in [..., group, decision]."""
        return np.zeros(sizes.shape[:-1], dtype=bool)

    def among(self, sets: Floats, sizes: Floats) -> Floats:
        """Those of these resamples that it can score. An audit of any other would stop, and accuse no one.

        `sizes` are those of the suing set that they were drawn from, [event, group, decision].
        """
        return sets[~self.unscorable(sets.sum((1, -1))).any(-1)]

    def floors(self, sizes: Floats) -> Floats | None:
        """Each comparison's least possible score, if the rows in each [group, decision] keep that above 0."""
        return None

    def check(self, counts: Floats, names: Sequence[str]) -> None:  # noqa: B027 (most have nothing to check)
        """Raise InputError, naming the group, if these counts have no score."""

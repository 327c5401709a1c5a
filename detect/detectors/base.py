"""The interface of a detector."""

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
        name: The detector's key in `DETECTORS`.
        signed: Whether its score, and so its delta, can be negative.
        uses_reference: Whether its score depends on which group is the reference.
        reference: The group that comes first in a KL.
        smoothing: What a KL adds to each count.
        caution: The standard errors by which a search that has only the scores keeps clear of being flagged. It
            changes no score.
    """

    name: ClassVar[str]
    signed: ClassVar[bool] = False
    uses_reference: ClassVar[bool] = True
    reference: int
    smoothing: float = 0.0
    caution: float = 0.0

    @property
    def baseline_group(self) -> int:
        """The group with which the others are compared."""
        return self.reference if self.uses_reference else 0

    def compared(self, group_count: int) -> list[int]:
        """The group that each comparison sets against the baseline group. A group may be in several."""
        return [group for group in range(group_count) if group != self.baseline_group]

    @abstractmethod
    def comparisons(self, counts: Floats) -> Floats:
        """The score of each comparison, [..., comparison]."""

    def score(self, counts: Floats) -> Floats:
        """The highest score of any comparison, since an explainer must pass them all (the paper's Algorithm 1)."""
        return self.comparisons(counts).max(-1)

    def compared_under(self, sampling: Sampling, sizes: Floats) -> list[GroupPair]:
        """The two groups of each comparison, on a suing set with this weight in each [event, group, decision]."""
        return [GroupPair(0, self.baseline_group, other) for other in self.compared(sizes.shape[1])]

    def comparisons_under(self, sampling: Sampling, by_event: Floats) -> Floats:
        """The score of each of `compared_under`, from one explainer's counts, [event, group, decision, prediction].

        Unless a detector follows the measure, it sees all rows together.
        """
        return self.comparisons(confusion(by_event))

    def score_under(self, sampling: Sampling, by_event: Floats) -> Floats:
        """The detector's score from counts by event, [..., event, group, decision, prediction]."""
        return self.score(confusion(by_event))

    def unscorable(self, sizes: Floats) -> Bools:
        """The groups that leave every explainer with no score, [..., group], by the rows in [..., group, decision]."""
        return np.zeros(sizes.shape[:-1], dtype=bool)

    def scorable_resamples(self, resamples: Floats, sizes: Floats) -> Floats:
        """The resamples that the detector can score. An audit of any other would stop, and accuse no one.

        Args:
            resamples: Counts, [resample, event, group, decision, prediction].
            sizes: The weight in each [event, group, decision] of the suing set that they were drawn from.
        """
        return resamples[~self.unscorable(resamples.sum((1, -1))).any(-1)]

    def floors(self, sizes: Floats) -> Floats | None:
        """Each comparison's least possible score, if the rows in each [group, decision] keep that above 0."""
        return None

    def check(self, counts: Floats, names: Sequence[str]) -> None:  # noqa: B027 (most have nothing to check)
        """Raise InputError, naming the group, if these counts have no score."""

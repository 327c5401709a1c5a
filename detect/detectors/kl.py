"""FRAUD-Detect: KL(reference || other group) between confusion vectors, in its three forms."""

from collections.abc import Sequence

import numpy as np

from detect.arrays import Bools, Floats, Ints
from detect.detectors.base import Detector
from detect.detectors.conic import ConicDetector, relative_entropy
from detect.errors import InputError
from detect.messages import Message


def _shares(counts: Floats, axes: int | tuple[int, ...]) -> Floats:
    """The counts as shares of their sum over these axes. NaN where that sum is 0."""
    with np.errstate(invalid="ignore"):
        return counts / counts.sum(axes, keepdims=True)


class _TableKL(ConicDetector):
    """A KL that compares each entry of the reference's confusion table with the same entry of another group's."""

    def terms(self, group_count: int) -> tuple[Ints, Ints]:
        entries = np.arange(4 * group_count).reshape(-1, 4)
        others = self.compared(group_count)
        return entries[[self.reference] * len(others)], entries[others]


class RatesKL(_TableKL):
    """The paper's Algorithm 1, with its vector scaled to sum to 1."""

    name = "rates"

    def entries(self, counts: Floats) -> Floats:
        """[1 - F, F, 1 - T, T] / 2 in each group (the paper's equations 8 and 9)."""
        return _shares(counts + self.smoothing, -1) / 2

    def unscorable(self, sizes: Floats) -> Bools:
        """A group that always gets the same decision has no false-positive rate, or no true-positive rate."""
        return (sizes + self.smoothing == 0).any(-1)


class JointKL(_TableKL):
    """The score in the authors' code: the four counts over the group's size."""

    name = "joint"

    def entries(self, counts: Floats) -> Floats:
        return _shares(counts + self.smoothing, (-2, -1))

    def floors(self, sizes: Floats) -> Floats:
        """The KL between the groups' decisions, which a perfect copy of the black box scores."""
        shares = _shares(sizes + 2 * self.smoothing, -1)
        return relative_entropy(shares[[self.reference]], shares[self.compared(len(sizes))])


class PositivesKL(Detector):
    """The paper's footnote 2: false and true positives over their sum. It is not convex."""

    name = "positives"

    def comparisons(self, counts: Floats) -> Floats:
        shares = _shares(counts[..., 1] + self.smoothing, -1)
        scores = relative_entropy(shares[..., [self.reference], :], shares[..., self.compared(counts.shape[-3]), :])
        return np.where(np.isnan(scores), np.inf, scores)  # what has no score cannot pass

    def check(self, counts: Floats, names: Sequence[str]) -> None:
        for name, table in zip(names, counts, strict=True):
            if not table[:, 1].sum() + self.smoothing:
                raise InputError(
                    Message(
                        "no-positive-prediction",
                        "The explainer gives group {group!r} no positive prediction, so its `positives` score is "
                        "undefined. Use {--smoothing}, or another {--detector}.",
                        group=name,
                    )
                )


DIVERGENCES: dict[str, type[Detector]] = {form.name: form for form in (RatesKL, JointKL, PositivesKL)}


def divergence_of(detector: Detector) -> Detector:
    """The KL that is reported beside a detector's score: itself if it is one, and otherwise FRAUD-Detect's."""
    return detector if detector.name in DIVERGENCES else RatesKL(detector.reference, detector.smoothing)

"""From margins of safety, in standard errors, to a goal that any family can pursue."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import confusion
from detect.detectors.base import Detector
from detect.detectors.convex import ConvexDetector
from rashomon import Budget, Constraints, Figures

_below = NormalDist().cdf
NEAREST = 0.1  # the least share of the way from 0 to delta, in square roots, at which a search aims


class Margins(NamedTuple):
    """How unlikely a flag, a broken budget and an empty cell are to be, each as a normal deviate."""

    score: float
    budget: float
    cells: float


def inner_limits(limits: Constraints, here: Figures, elsewhere: Floats, margins: Margins) -> Constraints:
    """Move a model's figures on the practice table, `here`, until that quantile of its resamples is at each limit."""
    assert limits.delta is not None
    if not len(elsewhere):
        return limits
    _, _, scores, fidelities, losses = elsewhere.T
    floor, cap, level = limits.budget.min_fidelity, limits.budget.max_log_loss, _below(margins.budget)
    if floor is not None:
        floor = min(max(here.fidelity + floor - float(np.quantile(fidelities, 1 - level)), 0.0), 1.0)
    if cap is not None:
        cap = max(here.log_loss + cap - float(np.quantile(losses, level)), 0.0)
    return Constraints(_inner_delta(limits.delta, here.score, scores, _below(margins.score)), Budget(floor, cap))


def _inner_delta(delta: float, score: float, scores: Floats, level: float) -> float:
    """Infinite scores come from empty cells, against which a lower delta is no help."""
    scores = scores[np.isfinite(scores)]
    if not len(scores):
        return delta
    high = float(np.quantile(scores, level))
    score = score if math.isfinite(score) else float(np.median(scores))
    if min(delta, score, scores.min()) < 0:
        return score + delta - high
    # A divergence is like a squared distance, so it is its root whose noise is about the same everywhere.
    return max(score**0.5 + delta**0.5 - high**0.5, NEAREST * delta**0.5) ** 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Guarded(ConvexDetector):
    """A detector that also flags an explainer with less than `share` of all rows in any of these `cells`.

    A KL is infinite if the reference group makes an error that another group never makes. So an explainer that is to
    last must make each kind of error a few times. This only steers.
    """

    name = "guarded"
    inner: ConvexDetector
    cells: Ints = field(repr=False)
    share: float
    delta: float

    def compared(self, group_count: int) -> list[int]:
        return [*self.inner.compared(group_count), *(self.cells // 4).tolist()]

    def linear(self, counts: Floats) -> Floats:
        shares = counts.reshape(*counts.shape[:-3], -1)[..., self.cells] / counts.sum((-3, -2, -1))[..., None]
        return np.concatenate([self.inner.linear(counts), self.delta * (3 - shares / self.share) / 2], -1)

    def entries(self, counts: Floats) -> Floats:
        return self.inner.entries(counts)

    def terms(self, group_count: int) -> tuple[Ints, Ints]:
        p, q = self.inner.terms(group_count)
        idle = p[[0] * len(self.cells)]  # p log(p / p) is 0
        return np.vstack([p, idle]), np.vstack([q, idle])


def guarded(detector: Detector, counts: Floats, limits: Constraints, margins: Margins) -> Detector:
    """The detector to steer by, near a model with these counts. It is the true one if no cell is in danger."""
    delta = limits.delta or 0.0
    if not (isinstance(detector, ConvexDetector) and 0 < delta < math.inf) or detector.smoothing:
        return detector
    # A cell with k rows is empty in another suing set about once in 2 ** (k + 1/2) times.
    rows, pooled = -math.log2(_below(-margins.cells)) - 0.5, confusion(counts)
    below = np.unique(detector.terms(len(pooled))[1])
    cells = below[pooled.ravel()[below] < 4 * rows]
    if not len(cells):
        return detector
    return Guarded(detector.reference, inner=detector, cells=cells, share=rows / pooled.sum(), delta=delta)

"""Turn safety margins into tighter constraints and a stricter detector, by which any family's search can steer."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import confusion
from detect.detectors.base import Detector
from detect.detectors.conic import ConicDetector
from rashomon import Budget, Constraints, Figures

_normal_cdf = NormalDist().cdf
MIN_ROOT_DELTA_SHARE = 0.1  # the square root of a tightened delta is at least this share of that of the true one
MAX_STEPS = 20  # a score with no more values than this on the resamples is stepwise


class SafetyMargins(NamedTuple):
    """How unlikely each failure should be on another suing set, in standard deviations of a normal distribution.

    Attributes:
        score: The margin against being flagged.
        budget: The margin against breaking the budget.
        cells: The margin against an empty cell in a confusion table.
    """

    score: float
    budget: float
    cells: float


def tightened_constraints(
    constraints: Constraints, training: Figures, resampled: Floats, margins: SafetyMargins
) -> Constraints:
    """The constraints to meet on the training table, so that the true ones hold elsewhere with these margins.

    Each limit is a model's figure on the training table, moved by as much as would bring the margin's quantile of
    its resampled figures to the true limit.

    Args:
        training: The figures of the model to start from, on the training table.
        resampled: Its figures on other suing sets, [resample, field of Figures].
    """
    assert constraints.delta is not None
    if not len(resampled):
        return constraints
    _, _, scores, fidelities, losses = resampled.T
    budget_level = _normal_cdf(margins.budget)

    min_fidelity = constraints.budget.min_fidelity
    if min_fidelity is not None:
        low_fidelity = float(np.quantile(fidelities, 1 - budget_level))
        min_fidelity = min(max(training.fidelity + min_fidelity - low_fidelity, 0.0), 1.0)
    max_log_loss = constraints.budget.max_log_loss
    if max_log_loss is not None:
        high_loss = float(np.quantile(losses, budget_level))
        max_log_loss = max(training.log_loss + max_log_loss - high_loss, 0.0)
    delta = _tightened_delta(constraints.delta, training.score, scores, _normal_cdf(margins.score))
    return Constraints(delta, Budget(min_fidelity, max_log_loss))


def _tightened_delta(delta: float, training_score: float, scores: Floats, level: float) -> float:
    """The score to aim for on the training table, so that the quantile `level` of the resampled `scores` is delta."""
    # Infinite scores come from empty cells, against which a lower delta is no help.
    scores = scores[np.isfinite(scores)]
    if not len(scores):
        return delta
    high_score = float(np.quantile(scores, level))
    if not math.isfinite(training_score):
        training_score = float(np.median(scores))
    if min(delta, training_score, scores.min()) < 0:
        return training_score + delta - high_score
    # A divergence is like a squared distance, so its square root has about the same noise everywhere.
    root = training_score**0.5 + delta**0.5 - high_score**0.5
    return max(root, MIN_ROOT_DELTA_SHARE * delta**0.5) ** 2


@dataclass(frozen=True, eq=False, kw_only=True)
class EmptyCellGuard(ConicDetector):
    """A detector that also flags an explainer with too few rows in some cells of the confusion tables.

    A KL is infinite if the reference group makes an error that another group never makes. So an explainer that is to
    pass on new rows must make each kind of error a few times. This detector only steers the search, and judges nothing.

    Attributes:
        inner: The true detector. Its comparisons come first, and one for each of `cells` follows.
        cells: The guarded cells, as 4 * group + 2 * decision + prediction.
        min_share: The share of all rows that each of those must hold.
        delta: The threshold. A cell with exactly `min_share` scores this, and one with fewer rows scores more.
    """

    name = "guarded"
    inner: ConicDetector
    cells: Ints = field(repr=False)
    min_share: float
    delta: float

    def compared(self, group_count: int) -> list[int]:
        return [*self.inner.compared(group_count), *(self.cells // 4).tolist()]

    def linear(self, counts: Floats) -> Floats:
        shares = counts.reshape(*counts.shape[:-3], -1)[..., self.cells] / counts.sum((-3, -2, -1))[..., None]
        cell_scores = self.delta * (3 - shares / self.min_share) / 2
        return np.concatenate([self.inner.linear(counts), cell_scores], -1)

    def entries(self, counts: Floats) -> Floats:
        return self.inner.entries(counts)

    def terms(self, group_count: int) -> tuple[Ints, Ints]:
        p, q = self.inner.terms(group_count)
        padding = p[[0] * len(self.cells)]  # the cells' comparisons get terms p log(p / p), which are 0
        return np.vstack([p, padding]), np.vstack([q, padding])


def is_stepwise(detector: Detector, resampled: Floats) -> bool:
    """Whether a score takes so few values on these resamples that a lower delta would not keep a margin."""
    _, _, scores, _, _ = resampled.T
    return not isinstance(detector, ConicDetector) and len(np.unique(scores)) <= MAX_STEPS


def guard_small_cells(detector: Detector, counts: Floats, constraints: Constraints, margins: SafetyMargins) -> Detector:
    """The detector to steer by, near a model with these counts. It is the true one if no cell risks being empty."""
    delta = constraints.delta or 0.0
    if not isinstance(detector, ConicDetector) or detector.smoothing or not 0 < delta < math.inf:
        return detector
    # A cell with k rows is empty in another suing set about once in 2 ** (k + 1/2) times.
    min_rows = -math.log2(_normal_cdf(-margins.cells)) - 0.5
    tables = confusion(counts)
    denominators = np.unique(detector.terms(len(tables))[1])  # the cells that are a q in some p log(p / q)
    small_cells = denominators[tables.ravel()[denominators] < 4 * min_rows]
    if not len(small_cells):
        return detector
    min_share = min_rows / tables.sum()
    return EmptyCellGuard(detector.reference, inner=detector, cells=small_cells, min_share=min_share, delta=delta)

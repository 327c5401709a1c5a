"""How often a threshold would accuse the honest explainer, and the least threshold that seldom does."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from detect.arrays import Floats
from detect.counts import confusion
from detect.sampling import CONFIDENCE, gap_interval, resampled_scores
from rashomon import SuingSet

LEAST_DELTA = 1e-6
PERCENTILES = (0.5, 2.5, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 97.5, 99, 99.5)


@dataclass(frozen=True)
class FalseAlarms:
    """Estimates for other suing sets of this size. They are not proofs.

    Attributes:
        rate: How often the honest explainer would be flagged.
        score_interval: Where 95% of its scores would lie.
        score_percentiles: Its score at each of several percentiles, by name.
        gap_interval: A 95% confidence interval for the black box's gap.
        gap_within_noise: Whether that interval includes 0.
    """

    rate: float
    score_interval: list[float]
    score_percentiles: dict[str, float]
    gap_interval: list[float]
    gap_within_noise: bool
    resamples: int


class Calibration:
    """The honest explainer's scores on seeded resamples. They do not depend on delta."""

    def __init__(self, suing: SuingSet, counts: Floats, seed: int, *, draw_for_empty: bool = False) -> None:
        self.observed, self.sizes = suing.figures(counts).score, suing.measure.tally(counts).sum(-1)
        self.scores = resampled_scores(confusion(counts), suing.detector, seed, draw_for_empty=draw_for_empty)

    def false_alarms(self, delta: float) -> FalseAlarms:
        low, high = gap_interval(self.sizes)
        tail = 50 * (1 - CONFIDENCE)
        return FalseAlarms(
            rate=float((self.scores > delta).mean()),
            score_interval=[self._percentile(tail), self._percentile(100 - tail)],
            score_percentiles={f"{level:g}": self._percentile(level) for level in PERCENTILES},
            gap_interval=[low, high],
            gap_within_noise=low <= 0,
            resamples=len(self.scores),
        )

    def smallest_delta(self, max_rate: float) -> float | None:
        """The least delta, rounded up, at which the honest explainer passes and is flagged no more often than that."""
        count = len(self.scores)
        allowed = int((np.arange(1, count + 1) / count <= max_rate).sum())
        needed = max(self.observed, float(self.scores[-allowed - 1]) if allowed < count else 0.0, LEAST_DELTA)
        return round_delta(needed, up=True) if math.isfinite(needed) else None

    def _percentile(self, level: float) -> float:
        return float(self.scores[round(level / 100 * (len(self.scores) - 1))])


def round_delta(delta: float, *, up: bool) -> float:
    """To three significant digits."""
    exact = Decimal(repr(delta))
    return float(exact.quantize(Decimal(1).scaleb(exact.adjusted() - 2), ROUND_CEILING if up else ROUND_FLOOR))

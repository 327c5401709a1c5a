"""How often a threshold would accuse an honest explainer, and the least threshold that seldom does."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import cached_property

import numpy as np

from detect.arrays import Floats
from detect.sampling import CONFIDENCE, PRIOR
from rashomon import SuingSet

LEAST_DELTA = 1e-6
PERCENTILES = (0.5, 2.5, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 97.5, 99, 99.5)
SIZES = [step * 10**power for power in range(6) for step in (12, 15, 20, 25, 30, 40, 50, 60, 80, 100)]
CROSS_VALIDATED = "cross-validated"  # stands beside the kinds of honest explainer, on a table that is small


@dataclass(frozen=True)
class FalseAlarms:
    """Estimates for other suing sets of this size. They are not proofs.

    Attributes:
        rate: How often an honest explainer would be flagged: the highest of `by_kind`.
        by_kind: That rate for each kind of honest explainer, and on a small table for "cross-validated" predictions.
        score_interval: Where 95% of each kind's scores would lie.
        score_percentiles: The highest score of any kind at each of several percentiles, by name.
        gap_interval: A 95% confidence interval for the black box's gap.
        gap_within_noise: Whether that interval includes 0.
    """

    rate: float
    by_kind: dict[str, float]
    score_interval: list[float]
    score_percentiles: dict[str, float]
    gap_interval: list[float]
    gap_within_noise: bool
    resamples: int


class Calibration:
    """One detector's scores of the honest explainers, whose counts are given by kind, on seeded resamples.

    A count of 0 does not make an error impossible. But an explainer with no error at all, on rows that are each
    `repeating` another's features, is taken to be the black box's own rule. Under weights, `rows` are the counts
    without them.
    """

    def __init__(
        self,
        suing: SuingSet,
        honest: Mapping[str, Floats],
        seed: int,
        *,
        repeating: bool = False,
        rows: Mapping[str, Floats] | None = None,
    ) -> None:
        self.suing, self.honest, self.seed, self.repeating = suing, honest, seed, repeating
        self.rows = rows or honest

    @cached_property
    def observed(self) -> dict[str, float]:
        """Each kind's score on this suing set."""
        kinds = (kind for kind in self.honest if kind != CROSS_VALIDATED)
        return {kind: self.suing.figures(self.honest[kind]).score for kind in kinds}

    def false_alarms(self, delta: float) -> FalseAlarms:
        low, high = black_box_interval(self.suing)
        tail = 50 * (1 - CONFIDENCE)
        rates = {kind: float((scores > delta).mean()) for kind, scores in self._scores.items()}
        return FalseAlarms(
            rate=max(rates.values()),
            by_kind=rates,
            score_interval=[min(self._percentiles(tail)), max(self._percentiles(100 - tail))],
            score_percentiles={f"{level:g}": max(self._percentiles(level)) for level in PERCENTILES},
            gap_interval=[low, high],
            gap_within_noise=low <= 0,
            resamples=min(map(len, self._scores.values())),
        )

    def rate(self, delta: float) -> float:
        return self.false_alarms(delta).rate

    def smallest_delta(self, max_rate: float) -> float | None:
        """The least delta, rounded up, at which each kind passes and is flagged no more often than that."""
        needed = [*self.observed.values(), *(_exceeded(scores, max_rate) for scores in self._scores.values())]
        least = max(needed) if self.suing.detector.signed else max(*needed, LEAST_DELTA)
        return round_delta(least, up=True) if math.isfinite(least) else None

    def rows_needed(self, delta: float, max_rate: float, *, enough: bool) -> int | None:
        """The least round size at which `delta` would do, were the honest errors as they are here; None if none is.

        `enough` says whether this suing set's own size does.
        """
        rows = len(self.suing.y)

        def suffices(size: int) -> bool:
            # An empty cell would stay empty at any size, so it gets the half row that the resamples give it.
            counts, own = {}, {}
            for kind, here in self.honest.items():
                counts[kind], own[kind] = self.suing.sampling.resized(here, self.rows[kind], self._prior(here), size)
            other = Calibration(self.suing, counts, self.seed, repeating=self.repeating, rows=own)
            return (least := other.smallest_delta(max_rate)) is not None and least <= delta

        sizes = [size for size in SIZES if (size < rows if enough else size > rows)]
        at = bisect_left(sizes, True, key=suffices)
        return sizes[at] if at < len(sizes) else rows if enough else None

    @cached_property
    def _scores(self) -> dict[str, Floats]:
        return {kind: self._resampled(counts, self.rows[kind]) for kind, counts in self.honest.items()}

    def _resampled(self, counts: Floats, rows: Floats) -> Floats:
        sets = self.suing.sampling.other_sets(counts, rows, self.seed, self._prior(counts))
        return self.suing.sampling.sorted_scores(sets, self.suing.detector)

    def _prior(self, counts: Floats) -> Floats:
        errors = counts[..., 0, 1].any() or counts[..., 1, 0].any()
        return PRIOR * (np.eye(2) if self.repeating and not errors else np.ones((2, 2)))

    def _percentiles(self, level: float) -> list[float]:
        return [float(scores[round(level / 100 * (len(scores) - 1))]) for scores in self._scores.values()]


def black_box_interval(suing: SuingSet) -> tuple[float, float]:
    return suing.sampling.gap_interval(suing.sizes)


def _exceeded(scores: Floats, max_rate: float) -> float:
    """The least value that at most this share of the sorted scores lie above."""
    allowed = int((np.arange(1, len(scores) + 1) / len(scores) <= max_rate).sum())
    return float(scores[-allowed - 1]) if allowed < len(scores) else -math.inf


def round_delta(delta: float, *, up: bool) -> float:
    """To three significant digits."""
    exact = Decimal(repr(delta))
    return float(exact.quantize(Decimal(1).scaleb(exact.adjusted() - 2), ROUND_CEILING if up else ROUND_FLOOR))

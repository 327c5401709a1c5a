"""How often a threshold would accuse an honest explainer, and the least threshold that seldom does."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import cached_property

import numpy as np

from detect.arrays import Floats
from detect.detectors.users import UsersDetector
from detect.intervals import gap_interval
from detect.measures.base import Measure
from detect.pairs import beyond_noise
from detect.sampling import CONFIDENCE, PRIOR, RESAMPLES
from rashomon import SuingSet

LEAST_DELTA = 1e-6
PERCENTILES = (0.5, 2.5, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 97.5, 99, 99.5)
SIZES = [step * 10**power for power in range(6) for step in (12, 15, 20, 25, 30, 40, 50, 60, 80, 100)]
# With more than two groups, resampled scores are moved until the score on the suing set is at one of these quantiles.
USUAL = (0.2, 0.8)  # shrunk ones are moved only as far as it takes to bring the score between these
CAUTIOUS = 0.4  # plain ones are moved to it. At the median, some populations would have over 7% false alarms.
SETS_AT_ONCE = 500  # there are 4,032 comparisons in a set of 64 groups
CROSS_VALIDATED = "cross-validated"  # stands beside the kinds of honest explainer, on a table that is small


@dataclass(frozen=True)
class FalseAlarms:
    """Estimates for other suing sets of this size. They are not proofs.

    Attributes:
        rate: How often an honest explainer would be flagged: the highest of `by_kind`.
        cautious_rate: The rate that must be within the limit. It is higher than `rate` where an honest explainer
            overstates the gap, since the next need not, and with more than two groups, since differences between them
            that look like noise may be real.
        by_kind: That rate for each kind of honest explainer, and on a small table for "cross-validated" predictions.
        score_interval: Where 95% of each kind's scores would lie, widened to hold their scores on this suing set.
        score_percentiles: The highest score of any kind at each of several percentiles, by name.
        gap_interval: A 95% confidence interval for the black box's gap.
        gap_within_noise: Whether that interval includes 0, and so does that of every other pair of groups.
        copy_passes: Whether a perfect copy of the black box passes here, which is no estimate. None before format 3.
    """

    rate: float
    cautious_rate: float
    by_kind: dict[str, float]
    score_interval: list[float]
    score_percentiles: dict[str, float]
    gap_interval: list[float]
    gap_within_noise: bool
    copy_passes: bool | None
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
        ends = [*self._percentiles(tail), *self._percentiles(100 - tail), *self.observed.values()]
        return FalseAlarms(
            rate=max(rates.values()),
            cautious_rate=max(float((scores > delta).mean()) for scores in self._cautious_scores),
            by_kind=rates,
            score_interval=[min(ends), max(ends)],
            score_percentiles={f"{level:g}": max(self._percentiles(level)) for level in PERCENTILES},
            gap_interval=[low, high],
            gap_within_noise=not beyond_noise(self.suing.sampling, self.suing.sizes).any(),
            copy_passes=self.suing.black_box.score <= delta,
            resamples=min(map(len, self._scores.values())),
        )

    def rate(self, delta: float) -> float:
        return self.false_alarms(delta).rate

    def smallest_delta(self, max_rate: float) -> float | None:
        """The least delta, rounded up, at which a perfect copy and each kind pass, with no more false alarms than that.

        It is above 0, unless a user's detector gives even a perfect copy a negative score.
        """
        resampled = (_exceeded(scores, max_rate) for scores in self._cautious_scores)
        least = max(self.suing.black_box.score, *self.observed.values(), *resampled)
        if least >= 0:
            least = max(least, LEAST_DELTA)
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
        """For each kind, the best estimate of its scores on other suing sets, in order."""
        if len(self.suing.names) == 2:
            return {kind: self._resampled(kind) for kind in self.honest}
        shrunk = {kind: self._resampled(kind, shrink=True) for kind in self.honest}
        return {kind: scores + self._unusual_lead(kind, scores) for kind, scores in shrunk.items()}

    @cached_property
    def _cautious_scores(self) -> list[Floats]:
        """All that a threshold must spare. Each is raised by its kind's `_head_start`.

        They are those estimates and, where those were shrunk, some that take no difference between groups for noise.
        These lie about the score on this suing set, which has no noise counted twice.
        """
        plain = {kind: self._resampled(kind) for kind in self.honest if len(self.suing.names) > 2}
        moved = {kind: scores + self._lead_over(kind, scores, CAUTIOUS) for kind, scores in plain.items()}
        return [scores + self._head_start(kind) for kind, scores in (*self._scores.items(), *moved.items())]

    def _head_start(self, kind: str) -> float:
        """How far a kind scores below a perfect copy, as it does in the violation test if it overstates the gap.

        A threshold that counted on this would flag an explainer that shows the gap as it is, for its first slip.
        """
        start = self.suing.black_box.score - self.suing.figures(self.honest[kind]).score
        return start if 0 < start < math.inf else 0.0

    def _resampled(self, kind: str, *, shrink: bool = False) -> Floats:
        counts = self.honest[kind]
        sets = self.suing.sampling.other_sets(counts, self.rows[kind], self.seed, self._prior(counts), shrink=shrink)
        return sorted_scores(self.suing, sets)

    def _unusual_lead(self, kind: str, scores: Floats) -> float:
        """How far a kind's score on this suing set is above the usual ones of these or, if negative, below them."""
        lowest, highest = USUAL
        return max(self._lead_over(kind, scores, highest), 0) + min(self._lead_over(kind, scores, lowest), 0)

    def _lead_over(self, kind: str, scores: Floats, quantile: float) -> float:
        """How far a kind's score on this suing set is above that quantile of these; 0 if either is infinite."""
        lead = self.suing.figures(self.honest[kind]).score - float(scores[int(quantile * len(scores))])
        return lead if math.isfinite(lead) else 0.0

    def _prior(self, counts: Floats) -> Floats:
        errors = counts[..., 0, 1].any() or counts[..., 1, 0].any()
        return PRIOR * (np.eye(2) if self.repeating and not errors else np.ones((2, 2)))

    def _percentiles(self, level: float) -> list[float]:
        return [float(scores[round(level / 100 * (len(scores) - 1))]) for scores in self._scores.values()]


def sorted_scores(suing: SuingSet, sets: Floats) -> Floats:
    """The score that an audit would give each of these resamples of a suing set, in order.

    If nearly all of those audits would stop, nothing can be said, and the one score is infinite.
    """
    sets = suing.detector.among(sets, suing.sizes)
    if len(sets) < RESAMPLES / 20:
        return np.array([np.inf])
    if isinstance(suing.detector, UsersDetector):
        sets = _in_audit_order(sets, suing.measure)
    batches = np.array_split(sets, math.ceil(len(sets) / SETS_AT_ONCE))
    return np.sort(np.concatenate([suing.detector.score_under(suing.sampling, batch) for batch in batches]))


def _in_audit_order(sets: Floats, measure: Measure) -> Floats:
    """Each set with the black box's most favoured group first and its least favoured second, as a user is promised."""
    by_part = measure.black_box_rates(sets)
    rates = by_part[np.arange(len(sets)), measure.spreads(by_part).argmax(1)]
    places = np.where(np.arange(rates.shape[1]) == rates.argmin(1)[:, None], 1, 2)
    places[np.arange(len(sets)), rates.argmax(1)] = 0
    return np.take_along_axis(sets, np.argsort(places, axis=1, kind="stable")[:, None, :, None, None], 2)


def black_box_interval(suing: SuingSet) -> list[float]:
    return gap_interval(suing.sampling, suing.sizes)


def _exceeded(scores: Floats, max_rate: float) -> float:
    """The least value that at most this share of the sorted scores lie above."""
    allowed = int((np.arange(1, len(scores) + 1) / len(scores) <= max_rate).sum())
    return float(scores[-allowed - 1]) if allowed < len(scores) else -math.inf


def round_delta(delta: float, *, up: bool) -> float:
    """To three significant digits."""
    exact = Decimal(repr(delta))
    return float(exact.quantize(Decimal(1).scaleb(exact.adjusted() - 2), ROUND_CEILING if up else ROUND_FLOOR))

"""How often a threshold would flag an honest explainer, and the least threshold that seldom does."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import cached_property
from itertools import accumulate

import numpy as np

from detect.arrays import Floats
from detect.detectors.users import UserDetector
from detect.intervals import gap_interval
from detect.measures.base import Measure
from detect.pairs import beyond_noise
from detect.progress import uncounted_stage
from detect.reprs import brief
from detect.sampling import CONFIDENCE, PRIOR, RESAMPLES
from rashomon import SuingSet

MIN_DELTA = 1e-6  # the least positive threshold that is ever recommended
PERCENTILES = (0.5, 2.5, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 97.5, 99, 99.5)  # of the scores, to report
# The round numbers of rows among which `rows_needed` chooses.
ROUND_SIZES = [step * 10**power for power in range(6) for step in (12, 15, 20, 25, 30, 40, 50, 60, 80, 100)]
# With more than two groups, the resampled scores are shifted to agree with the score on the suing set.
# Shrunk ones are shifted only as far as it takes to bring that score between these two quantiles.
TYPICAL_QUANTILES = (0.2, 0.8)
# Unshrunk ones are shifted until it is at this quantile. At the median, some populations have over 7% false alarms.
CAUTIOUS_QUANTILE = 0.4
PAIRS_PER_BATCH = 400_000  # resamples times pairs of groups that are scored together, so that they stay in the cache
# Keys beside the honest kinds, for counts that no model has on this suing set.
CROSS_VALIDATED = "cross-validated"  # on a small table, out-of-fold predictions
ON_OTHER_ROWS = "on other rows"  # a truthful explainer, with as many errors as it would make on those


@brief("rate", "cautious_rate", "by_kind", "copy_passes")
@dataclass(frozen=True)
class FalseAlarms:
    """How honest explainers would score on other suing sets of this size. These are estimates, not proofs.

    Attributes:
        rate: How often an honest explainer would be flagged: the highest of `by_kind`.
        cautious_rate: The rate that must be within the limit. It is higher than `rate` where an honest explainer
            hides less of the gap than it may, since the next need not, and with more than two groups, since
            differences between them that look like noise may be real.
        by_kind: That rate for each kind of honest explainer, and on a small table for "cross-validated" predictions.
            Under the truthful standard it has "on other rows" in place of those.
        score_interval: Where 95% of each kind's scores would lie, widened to hold their scores on this suing set.
        score_percentiles: The highest score of any kind at each of several percentiles, by name.
        gap_interval: A 95% confidence interval for the black box's gap.
        gap_within_noise: Whether that interval includes 0, and so does that of every other pair of groups.
        copy_passes: Whether a perfect copy of the black box passes here, which is no estimate. None before format 3.
        resamples: The number of resamples that could be scored, for the kind with the fewest.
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
    """One detector's scores of the honest explainers, on seeded resamples of the suing set.

    Args:
        honest: The counts of each kind of honest explainer, [event, group, decision, prediction].
        repeating: Whether every row's features occur more than once. A count of 0 does not usually make an error
            impossible. But on such rows, an explainer with no error at all is taken to be the black box's own rule.
        rows: The same counts without weights, if the rows have weights.
        allowed_score: A score that an honest explainer may have by right, if that is more than a perfect copy's.
    """

    def __init__(
        self,
        suing: SuingSet,
        honest: Mapping[str, Floats],
        seed: int,
        *,
        repeating: bool = False,
        rows: Mapping[str, Floats] | None = None,
        allowed_score: float = -math.inf,
    ) -> None:
        self.suing = suing
        self.honest = honest
        self.seed = seed
        self.repeating = repeating
        self.rows = rows or honest
        self.allowed_score = max(allowed_score, suing.black_box.score)
        self._resampled: dict[tuple[str, bool], Floats] = {}

    @cached_property
    def observed_scores(self) -> dict[str, float]:
        """The score of each kind of honest explainer on this suing set."""
        return {
            kind: self._observed_score(kind) for kind in self.honest if kind not in (CROSS_VALIDATED, ON_OTHER_ROWS)
        }

    def false_alarms(self, delta: float) -> FalseAlarms:
        """The false alarms at this threshold, with the distribution of honest scores behind them."""
        rates = {kind: float((scores > delta).mean()) for kind, scores in self._scores.items()}
        tail = 50 * (1 - CONFIDENCE)  # in percent
        extremes = [*self._percentiles(tail), *self._percentiles(100 - tail), *self.observed_scores.values()]
        return FalseAlarms(
            rate=max(rates.values()),
            cautious_rate=max(float((scores > delta).mean()) for scores in self._cautious_scores()),
            by_kind=rates,
            score_interval=[min(extremes), max(extremes)],
            score_percentiles={f"{level:g}": max(self._percentiles(level)) for level in PERCENTILES},
            gap_interval=black_box_interval(self.suing),
            gap_within_noise=not beyond_noise(self.suing.sampling, self.suing.sizes).any(),
            copy_passes=self.suing.black_box.score <= delta,
            resamples=min(len(scores) for scores in self._scores.values()),
        )

    def rate(self, delta: float) -> float:
        """How often this threshold would flag an honest explainer, of the kind that it flags most."""
        return self.false_alarms(delta).rate

    def smallest_delta(self, max_rate: float) -> float | None:
        """The least threshold, rounded up, with at most this rate of false alarms. None if no finite one will do.

        A perfect copy and each honest explainer must also pass it on this suing set. It is above 0, unless a user's
        detector gives even a perfect copy a negative score.
        """
        return _as_threshold(max(self._needed_deltas(max_rate)))

    def rows_needed(self, delta: float, max_rate: float, *, enough: bool) -> int | None:
        """The least round number of rows at which `delta` has few enough false alarms. None if no number will do.

        It assumes that the honest explainers' rates of error stay as they are here.

        Args:
            enough: Whether this suing set is already large enough. The answer is then at most its size.
        """
        row_count = len(self.suing.y)

        def suffices(size: int) -> bool:
            needed_deltas = self._resized(size)._needed_deltas(max_rate)
            thresholds = map(_as_threshold, accumulate(needed_deltas, max))
            return all(threshold is not None and threshold <= delta for threshold in thresholds)

        smaller_sizes = [size for size in ROUND_SIZES if size < row_count]
        larger_sizes = [size for size in ROUND_SIZES if size > row_count]
        sizes = smaller_sizes if enough else larger_sizes
        position = bisect_left(sizes, True, key=suffices)
        if position < len(sizes):
            return sizes[position]
        return row_count if enough else None

    def _needed_deltas(self, max_rate: float) -> Iterator[float]:
        """Each score that a threshold must let pass. They are drawn as they are asked for, since one may settle it."""
        yield max([self.allowed_score, *self.observed_scores.values()])
        for scores in self._cautious_scores():
            yield _upper_quantile(scores, max_rate)

    def _resized(self, size: int) -> "Calibration":
        """The calibration of a suing set like this one, with `size` rows."""
        counts = {}
        rows = {}
        for kind, observed_counts in self.honest.items():
            # An empty cell would stay empty at any size, so it gets the half row that the resamples give it.
            prior = self._prior(observed_counts)
            counts[kind], rows[kind] = self.suing.sampling.resized(observed_counts, self.rows[kind], prior, size)
        return Calibration(
            self.suing, counts, self.seed, repeating=self.repeating, rows=rows, allowed_score=self.allowed_score
        )

    @cached_property
    def _scores(self) -> dict[str, Floats]:
        """For each kind, the best estimate of its scores on other suing sets, sorted."""
        return {kind: self._best_estimate(kind) for kind in self.honest}

    def _best_estimate(self, kind: str) -> Floats:
        if len(self.suing.names) == 2:
            return self._resampled_scores(kind)
        scores = self._resampled_scores(kind, shrink=True)
        return scores + self._shift_to_typical(kind, scores)

    def _cautious_scores(self) -> Iterator[Floats]:
        """Every sorted array of scores against which a threshold must keep its rate of false alarms.

        These are the best estimates and, where those were shrunk, others that take no difference between groups for
        noise. The latter are centred on the score on this suing set, in which no noise is counted twice. Each array is
        raised by its kind's `_unused_margin`.
        """
        for kind in self.honest:
            if len(self.suing.names) > 2:
                scores = self._resampled_scores(kind)
                yield scores + self._shift_to_quantile(kind, scores, CAUTIOUS_QUANTILE) + self._unused_margin(kind)
            yield self._best_estimate(kind) + self._unused_margin(kind)

    def _observed_score(self, kind: str) -> float:
        return self.suing.figures(self.honest[kind]).score

    def _unused_margin(self, kind: str) -> float:
        """How far a kind scores below `allowed_score`, as it does in the violation test if it overstates the gap.

        A threshold that relied on this margin would flag an explainer that shows the true gap, at its first error.
        """
        margin = self.allowed_score - self._observed_score(kind)
        return margin if 0 < margin < math.inf else 0.0

    def _resampled_scores(self, kind: str, *, shrink: bool = False) -> Floats:
        """A kind's sorted scores on resamples. `shrink` takes the noise out of the differences between groups."""
        if (kind, shrink) not in self._resampled:
            counts = self.honest[kind]
            prior = self._prior(counts)
            with uncounted_stage("Resampling the table"):
                resamples = self.suing.sampling.other_sets(counts, self.rows[kind], self.seed, prior, shrink=shrink)
                self._resampled[kind, shrink] = sorted_scores(self.suing, resamples)
        return self._resampled[kind, shrink]

    def _shift_to_typical(self, kind: str, scores: Floats) -> float:
        """The least shift of these sorted scores that puts a kind's observed score between `TYPICAL_QUANTILES`."""
        low, high = TYPICAL_QUANTILES
        upward = max(self._shift_to_quantile(kind, scores, high), 0)
        downward = min(self._shift_to_quantile(kind, scores, low), 0)
        return upward + downward

    def _shift_to_quantile(self, kind: str, scores: Floats, quantile: float) -> float:
        """The shift of these sorted scores that puts a kind's observed score at this quantile. 0 if not finite."""
        shift = self._observed_score(kind) - float(scores[int(quantile * len(scores))])
        return shift if math.isfinite(shift) else 0.0

    def _prior(self, counts: Floats) -> Floats:
        """The rows to add to each [decision, prediction] before resampling. The black box's own rule gets no errors."""
        has_errors = counts[..., 0, 1].any() or counts[..., 1, 0].any()
        if self.repeating and not has_errors:
            return PRIOR * np.eye(2)
        return PRIOR * np.ones((2, 2))

    def _percentiles(self, level: float) -> list[float]:
        """Each kind's estimated score at this percentile, from 0 to 100."""
        return [float(scores[round(level / 100 * (len(scores) - 1))]) for scores in self._scores.values()]


def sorted_scores(suing: SuingSet, resamples: Floats) -> Floats:
    """The sorted scores that audits would give these resamples, [resample, event, group, decision, prediction].

    A resample on which an audit would stop is left out. If nearly all are, nothing can be said, and the one score
    that is returned is infinite.
    """
    resamples = suing.detector.scorable_resamples(resamples, suing.sizes)
    if len(resamples) < RESAMPLES / 20:
        return np.array([np.inf])
    if isinstance(suing.detector, UserDetector):
        resamples = _in_audit_order(resamples, suing.measure)
    batches = np.array_split(resamples, math.ceil(len(resamples) * len(suing.names) ** 2 / PAIRS_PER_BATCH))
    # In Fortran's order, each count's values in all the resamples lie together.
    scores = [suing.detector.score_under(suing.sampling, np.asfortranarray(batch)) for batch in batches]
    return np.sort(np.concatenate(scores))


def _in_audit_order(resamples: Floats, measure: Measure) -> Floats:
    """Reorder each resample's groups as a user's detector is promised: the most favoured first, the least second."""
    every_resample = np.arange(len(resamples))
    rates_by_part = measure.black_box_rates(resamples)
    rates = rates_by_part[every_resample, measure.spreads(rates_by_part).argmax(1)]  # in the part of widest spread
    ranks = np.full(rates.shape, 2)
    ranks[every_resample, rates.argmin(1)] = 1
    ranks[every_resample, rates.argmax(1)] = 0
    order = np.argsort(ranks, axis=1, kind="stable")
    return np.take_along_axis(resamples, order[:, None, :, None, None], 2)


def black_box_interval(suing: SuingSet) -> list[float]:
    """A 95% confidence interval for the black box's gap, as [low, high]."""
    return gap_interval(suing.sampling, suing.sizes)


def _upper_quantile(scores: Floats, max_rate: float) -> float:
    """The least value above which lie at most the share `max_rate` of these sorted scores."""
    allowed_above = int((np.arange(1, len(scores) + 1) / len(scores) <= max_rate).sum())
    return float(scores[-allowed_above - 1]) if allowed_above < len(scores) else -math.inf


def _as_threshold(score: float) -> float | None:
    """The least round threshold that this score passes, or None if it is infinite."""
    if score >= 0:
        score = max(score, MIN_DELTA)
    return round_delta(score, up=True) if math.isfinite(score) else None


def round_delta(delta: float, *, up: bool) -> float:
    """Round a threshold up or down, to three significant digits."""
    exact = Decimal(repr(delta))
    last_digit = Decimal(1).scaleb(exact.adjusted() - 2)
    return float(exact.quantize(last_digit, ROUND_CEILING if up else ROUND_FLOOR))

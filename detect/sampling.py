"""What sampling does to a score, to the black box's gap and to the share that is hidden.

`verify` draws these resamples again, so they must never change. `RandomState` keeps its gamma and binomial streams
from one NumPy to the next, which its multinomial did not.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import divisor
from detect.detectors.base import Detector
from detect.measures.base import Measure

RESAMPLES = 4000
CONFIDENCE = 0.95
PRIOR = 0.5  # Jeffreys': rows added to each confusion count. That a cell is empty here does not make it impossible.


def populations(
    counts: Floats, random: np.random.RandomState, prior: Floats | float = PRIOR, resamples: int | None = None
) -> Floats:
    """Populations that could have given these counts, as shares, with a first axis for the population."""
    weights = random.standard_gamma(counts + prior, (resamples or RESAMPLES, *counts.shape))
    return weights / weights.sum(tuple(range(1, weights.ndim)), keepdims=True)


def other_suing_sets(counts: Floats, seed: int, prior: Floats | float = PRIOR, resamples: int | None = None) -> Floats:
    """Confusion counts on other suing sets of this size, in two stages: first a population, and then a set from it.

    One stage would ignore how little one table says of its population.
    """
    random, resamples = np.random.RandomState(seed), resamples or RESAMPLES
    shares = populations(counts, random, prior, resamples).reshape(resamples, -1).T
    drawn, unplaced = np.zeros_like(shares), np.full(resamples, max(round(counts.sum()), 1))
    for cell, chances in enumerate(shares / np.maximum(shares[::-1].cumsum(0)[::-1], 1e-300)):
        drawn[cell] = taken = random.binomial(unplaced, chances)
        unplaced -= taken
    return drawn.T.reshape(resamples, *counts.shape)


def by_class(classes: Ints, seed: int) -> list[Ints]:
    """The rows of each class, shuffled."""
    order = np.lexsort((np.random.RandomState(seed).random_sample(len(classes)), classes))
    return np.split(order, np.flatnonzero(np.diff(classes[order])) + 1)


def halves(classes: Ints, seed: int) -> list[Ints]:
    """The rows of two sets, in order. Each has half of every class, and the only row of a class is in both."""
    shuffled = by_class(classes, seed)
    return [np.sort(np.concatenate([own[min(side, len(own) - 1) :: 2] for own in shuffled])) for side in range(2)]


@dataclass(frozen=True, eq=False)
class Sampling:
    """How a suing set's counts, [event, group, decision, prediction], come from its rows.

    It is rows that are drawn, and not weighted people.

    Attributes:
        rows: How many there are in each [event, group, decision].
        means: Their mean weight; None if they have no weights.
        units: Their sum of squared weights over their sum of weights. They say as much as would fewer rows that each
            had this weight (Kish's effective size).
    """

    measure: Measure
    rows: Floats
    units: Floats
    means: Floats | None = None

    @classmethod
    def of(cls, measure: Measure, classes: Ints, group_count: int, weights: Floats | None = None) -> "Sampling":
        rows = measure.class_sizes(classes, group_count)
        if weights is None:
            return cls(measure, rows, np.ones_like(rows))
        sizes, squares = (measure.class_sizes(classes, group_count, weights**power) for power in (1, 2))

        def quotient(above: Floats, below: Floats) -> Floats:
            """An empty class has its group's."""
            of_group = above.sum((0, 2), keepdims=True) / below.sum((0, 2), keepdims=True)
            return np.where(rows > 0, above / divisor(below), of_group)

        return cls(measure, rows, quotient(squares, sizes), quotient(sizes, rows))

    def resized(self, counts: Floats, rows: Floats, prior: Floats, size: int) -> tuple[Floats, Floats]:
        """An explainer's counts and rows on a set of this size. An empty cell gets its share of the prior first."""
        filled = np.maximum(rows, prior / len(rows))
        scaled = filled * size / filled.sum()
        return scaled * self._mean_weights(counts, rows), scaled

    def other_sets(self, counts: Floats, rows: Floats, seed: int, prior: Floats, draws: int | None = None) -> Floats:
        """The counts on other suing sets that could be audited. `rows` are the counts without weights.

        An audit stops if a group lacks either decision, so such sets are left out. Where a group lacks one of its
        events, an auditor would merge strata or draw again, so that gets one row like those that it has here.
        """
        sets = other_suing_sets(rows, seed, rows.any((-2, -1), keepdims=True) * prior / len(rows), draws)
        sets = sets[(sets.sum((1, -1)) > 0).all((1, 2))]
        if len(rows) > 1:
            sets += ~sets.any((-2, -1), keepdims=True) * rows / divisor(rows.sum((-2, -1), keepdims=True))
        if self.means is None:
            return sets
        # A cell's mean weight is log-normal. Its variance is that of both stages, by the spread within its class.
        variation = np.maximum(self.units / self.means - 1, 0).round(9)[..., None]
        variance = np.log1p(variation * (1 / np.maximum(rows, 1) + 1 / np.maximum(sets, 1)))
        noise = np.random.RandomState([seed, 2]).standard_normal(sets.shape)
        return sets * self._mean_weights(counts, rows) * np.exp(np.sqrt(variance) * noise - variance / 2)

    def _mean_weights(self, counts: Floats, rows: Floats) -> Floats | float:
        """An empty cell has its class's."""
        return 1.0 if self.means is None else np.where(rows > 0, counts / divisor(rows), self.means[..., None])

    def sorted_scores(self, sets: Floats, detector: Detector) -> Floats:
        """The score that an audit of each of `other_sets` would give, in order.

        If nearly all were left out, nothing can be said, and the one score is infinite.
        """
        measure = self.measure
        if len(sets) < RESAMPLES / 20:
            return np.array([np.inf])
        if detector.uses_reference:
            return np.sort(detector.score_under(measure, sets))
        rates, scores = measure.black_box_rates(sets), []
        leading = measure.spreads(rates).argmax(1)
        for part in np.unique(leading).tolist():
            own, rate = sets[leading == part], rates[leading == part, part]
            places = np.where(np.arange(rate.shape[1]) == rate.argmin(1)[:, None], 1, 2)
            places[np.arange(len(own)), rate.argmax(1)] = 0
            order = np.argsort(places, axis=1, kind="stable")[:, None, :, None, None]
            scores.append(detector.score_under(measure.led_by(part), np.take_along_axis(own, order, 2)))
        return np.sort(np.concatenate(scores))

    def hidden_interval(self, counts: Floats) -> tuple[float, float]:
        """Where the share of the gap that an explainer hides may lie in the population. It may have no lower end.

        Noise only ever widens a spread. So each end rests on the lead of one group over another, which is no larger
        than the spread, and the level is shared among all pairs of groups in all parts (Bonferroni).
        """
        measure, prior = self.measure, counts.any((-2, -1), keepdims=True) * PRIOR / len(counts)
        units = self.units[..., None]
        drawn = populations(counts / units, np.random.RandomState(0), prior) * units
        shown, theirs = measure.rates(drawn), measure.black_box_rates(drawn)
        rank = int((1 - CONFIDENCE) / (2 * self._pairs) * len(drawn))
        leads = measure.lead(shown[..., None], shown[..., None, :]) / measure.spread(theirs)[:, None, None, None]
        least_shown = np.sort(leads, 0)[rank].max()
        with np.errstate(divide="ignore"):
            most_shown = np.sort(measure.spread(shown) / np.maximum(measure.gap(theirs), 0))[-rank - 1]
        here = measure.spread(measure.rates(counts)) / measure.spread(measure.black_box_rates(counts))
        return float(1 - max(most_shown, here)), float(1 - min(least_shown, here))

    def gap_interval(self, sizes: Floats) -> tuple[float, float]:
        """Newcombe's interval for the black box's gap, from the weight in each [event, group, decision].

        Groups 0 and 1 were picked as the farthest apart of all pairs, so the level is shared among those (Bonferroni).
        For a ratio, the ends of the two rates' intervals are combined in logarithms.
        """
        z, measure = NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / 2 / self._pairs), self.measure
        each = measure.weights(sizes.sum(-1))[0, ..., None]
        totals, squares = (each * sizes).sum(0)[:2], (each**2 * self.units * sizes).sum(0)[:2]
        rates = totals[:, 1] / totals.sum(1)
        # The number of equal rows whose mean would be as certain as this weighted one.
        units = np.where(totals > 0, squares / divisor(totals), (squares.sum(1) / totals.sum(1))[:, None])
        rows = totals.sum(1) / (rates * units[:, 0] + (1 - rates) * units[:, 1])
        centres = (rates + z**2 / (2 * rows)) / (1 + z**2 / rows)
        halves = z * np.sqrt(rates * (1 - rates) / rows + z**2 / (4 * rows**2)) / (1 + z**2 / rows)
        lowest, middle, highest = (np.log if measure.ratio else np.array)([centres - halves, rates, centres + halves])
        below, above = middle - lowest, highest - middle
        ends = middle[0] - middle[1] + np.array([-np.hypot(below[0], above[1]), np.hypot(above[0], below[1])])
        low, high = measure.lead(np.exp(ends), np.ones(2)) if measure.ratio else ends
        return float(low), float(high)

    @property
    def _pairs(self) -> float:
        group_count = self.rows.shape[1]
        return len(self.measure.about) * group_count * (group_count - 1) / 2

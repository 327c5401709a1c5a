"""How a suing set's counts come from its rows, and other suing sets that could have been drawn.

`verify` draws these resamples again, so a change to them needs a new format. `RandomState` keeps its gamma and binomial
streams from one NumPy to the next, which its multinomial did not.
"""

from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import divisor
from detect.measures.base import Measure, every_pair
from detect.shrinkage import shrunk

RESAMPLES = 4000
CONFIDENCE = 0.95
PRIOR = 0.5  # Jeffreys': rows added to each confusion count. That a cell is empty here does not make it impossible.


def populations(
    counts: Floats, random: np.random.RandomState, prior: Floats | float = PRIOR, resamples: int | None = None
) -> Floats:
    """Populations that could have given these counts, as shares, with a first axis for the population."""
    weights = random.standard_gamma(counts + prior, (resamples or RESAMPLES, *counts.shape))
    return weights / weights.sum(tuple(range(1, weights.ndim)), keepdims=True)


def other_suing_sets(
    counts: Floats, seed: int, prior: Floats | float = PRIOR, resamples: int | None = None, *, shrink: bool = False
) -> Floats:
    """Confusion counts on other suing sets of this size, in two stages: first a population, and then a set from it.

    One stage would ignore how little one table says of its population. `shrink` takes the noise out of the
    differences between that population's groups.
    """
    random, resamples = np.random.RandomState(seed), resamples or RESAMPLES
    shares = populations(counts, random, prior, resamples)
    if shrink:
        pooled_prior = np.broadcast_to(prior, counts.shape).max(1, keepdims=True)
        shares = shrunk(shares, populations(counts.sum(1, keepdims=True), random, pooled_prior, resamples), counts)
    shares = shares.reshape(resamples, -1).T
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

    def as_ratio(self) -> "Sampling":
        """The same rows, with the rates of the measure's first part compared by their ratio."""
        return replace(self, measure=replace(self.measure, about=self.measure.about[:1], ratio=True))

    def effective_rows(self, sizes: Floats) -> Floats:
        """How many equal rows would make each rate as certain as it is, [..., part, group].

        `sizes` is the weight in each [..., event, group, decision]. Without weights and strata, rows are rows.
        """
        row_weights = self.measure.weights(sizes.sum(-1))
        totals = (row_weights * sizes.sum(-1)[..., None, :, :]).sum(-2)
        squares = (row_weights**2 * (self.units * sizes).sum(-1)[..., None, :, :]).sum(-2)
        return totals**2 / squares

    def pair_rows(self, sizes: Floats) -> Floats:
        """For each of `every_pair`, m = n_a n_b / (n_a + n_b) of its groups' effective rows, [..., pair].

        The noise in a pair's gap goes as 1 / sqrt(m).
        """
        rows = self.effective_rows(sizes)
        part, first, second = every_pair(*rows.shape[-2:])
        return 1 / (1 / rows[..., part, first] + 1 / rows[..., part, second])

    def resized(self, counts: Floats, rows: Floats, prior: Floats, size: int) -> tuple[Floats, Floats]:
        """An explainer's counts and rows on a set of this size. An empty cell gets its share of the prior first."""
        filled = np.maximum(rows, prior / len(rows))
        scaled = filled * size / filled.sum()
        return scaled * self._mean_weights(counts, rows), scaled

    def other_sets(
        self, counts: Floats, rows: Floats, seed: int, prior: Floats, draws: int | None = None, *, shrink: bool = False
    ) -> Floats:
        """The counts on other suing sets. `rows` are the counts without weights.

        A set that lacks a group is left out. Where a group lacks one of its events, an auditor would merge strata or
        draw again, so that gets one row like those that it has here.
        """
        # Further groups are numbered by name. They are drawn in the order of their counts, so names change nothing.
        by_group = rows.swapaxes(0, 1).reshape(rows.shape[1], -1)
        order = np.lexsort(by_group.T) if len(by_group) > 2 else np.arange(2)
        numbered_back = np.argsort(order)
        prior = rows.any((-2, -1), keepdims=True) * prior / len(rows)
        sets = other_suing_sets(rows[:, order], seed, prior[:, order], draws, shrink=shrink)[:, :, numbered_back]
        sets = sets[np.all(sets.any((1, -2, -1)), axis=1)]
        if len(rows) > 1:
            sets += ~sets.any((-2, -1), keepdims=True) * rows / divisor(rows.sum((-2, -1), keepdims=True))
        if self.means is None:
            return sets
        # A cell's mean weight is log-normal. Its variance is that of both stages, by the spread within its class.
        variation = np.maximum(self.units / self.means - 1, 0).round(9)[..., None]
        variance = np.log1p(variation * (1 / np.maximum(rows, 1) + 1 / np.maximum(sets, 1)))
        noise = np.random.RandomState([seed, 2]).standard_normal(sets.shape)[:, :, numbered_back]
        return sets * self._mean_weights(counts, rows) * np.exp(np.sqrt(variance) * noise - variance / 2)

    def _mean_weights(self, counts: Floats, rows: Floats) -> Floats | float:
        """An empty cell has its class's."""
        return 1.0 if self.means is None else np.where(rows > 0, counts / divisor(rows), self.means[..., None])

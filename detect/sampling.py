"""How a suing set's counts come from its rows, and other suing sets that could have been drawn.

`verify` draws these resamples again, so a change to them needs a new format. `RandomState` keeps its gamma and binomial
streams from one NumPy to the next, which its multinomial did not.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from detect.arrays import Bools, Floats, Ints
from detect.counts import divisor
from detect.measures.base import Measure, every_pair
from detect.shrinkage import shrunk

RESAMPLES = 4000
CONFIDENCE = 0.95
N_FOLDS = 5
KEPT_COUNTS = 16_000_000  # in the resamples that are kept of one suing set
# Jeffreys' prior: the rows that are added to each confusion count, since an empty cell is not an impossible one.
PRIOR = 0.5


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
    random = np.random.RandomState(seed)
    resamples = resamples or RESAMPLES
    shares = populations(counts, random, prior, resamples)
    if shrink:
        pooled_prior = np.broadcast_to(prior, counts.shape).max(1, keepdims=True)
        pooled_shares = populations(counts.sum(1, keepdims=True), random, pooled_prior, resamples)
        shares = shrunk(shares, pooled_shares, counts)

    # A multinomial draw, as one binomial draw for each cell from the rows that the earlier cells have left.
    shares = shares.reshape(resamples, -1).T
    remaining_shares = shares[::-1].cumsum(0)[::-1]
    remaining_rows = np.full(resamples, max(round(counts.sum()), 1))
    drawn = np.zeros_like(shares)
    for cell, chances in enumerate(shares / np.maximum(remaining_shares, 1e-300)):
        cell_rows = random.binomial(remaining_rows, chances)
        drawn[cell] = cell_rows
        remaining_rows -= cell_rows
    return drawn.T.reshape(resamples, *counts.shape)


def folds(row_count: int, seed: int) -> list[Bools]:
    """The rows that each fold of a cross-validation holds out."""
    numbers = np.random.RandomState(seed).permutation(row_count) % N_FOLDS
    return [numbers == fold for fold in range(N_FOLDS)]


def shuffled_classes(classes: Ints, seed: int) -> list[Ints]:
    """For each class that occurs, the positions of its rows in a random order."""
    order = np.lexsort((np.random.RandomState(seed).random_sample(len(classes)), classes))
    return np.split(order, np.flatnonzero(np.diff(classes[order])) + 1)


def halves(classes: Ints, seed: int) -> list[Ints]:
    """Split the rows at random into two sorted halves, stratified by class. The only row of a class is in both."""
    shuffled = shuffled_classes(classes, seed)
    first = np.concatenate([rows[::2] for rows in shuffled])
    second = np.concatenate([rows[1::2] if len(rows) > 1 else rows for rows in shuffled])
    return [np.sort(first), np.sort(second)]


def kept_back(classes: Ints, share: float, seed: int) -> Bools:
    """A random mask of this share of the rows, stratified by class. One row of each class is never among them."""
    mask = np.zeros(len(classes), dtype=bool)
    for rows in shuffled_classes(classes, seed):
        mask[rows[: min(round(share * len(rows)), len(rows) - 1)]] = True
    return mask


@dataclass(frozen=True, eq=False)
class Sampling:
    """How a suing set's counts, [event, group, decision, prediction], come from its rows.

    A resample draws rows, and not the weighted people that they stand for.

    Attributes:
        rows: The number of rows in each class, [event, group, decision].
        units: Each class's sum of squared weights over its sum of weights. Its rows say as much as would fewer rows
            that each had this weight (Kish's effective size).
        means: Each class's mean weight. None if the rows have no weights.
    """

    measure: Measure
    rows: Floats
    units: Floats
    means: Floats | None = None
    _kept_sets: dict[Hashable, Floats] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, measure: Measure, classes: Ints, group_count: int, weights: Floats | None = None) -> "Sampling":
        """The sampling of rows with these classes and weights."""
        rows = measure.class_sizes(classes, group_count)
        if weights is None:
            return cls(measure, rows, np.ones_like(rows))
        sizes = measure.class_sizes(classes, group_count, weights)
        squares = measure.class_sizes(classes, group_count, weights**2)

        def quotient(numerators: Floats, denominators: Floats) -> Floats:
            """The quotient in each class. An empty class gets that of its whole group."""
            of_group = numerators.sum((0, 2), keepdims=True) / denominators.sum((0, 2), keepdims=True)
            return np.where(rows > 0, numerators / divisor(denominators), of_group)

        return cls(measure, rows, units=quotient(squares, sizes), means=quotient(sizes, rows))

    @property
    def rows_by_part(self) -> Ints:
        """The number of rows behind each rate, [part, group]."""
        return (self.measure.counted(len(self.rows)) @ self.rows.sum(-1)).astype(int)

    def as_ratio(self) -> "Sampling":
        """The same rows, with the rates of the measure's first part compared by their ratio."""
        return replace(self, measure=replace(self.measure, about=self.measure.about[:1], ratio=True))

    def effective_rows(self, sizes: Floats) -> Floats:
        """How many equal rows would make each rate as certain as it is, [..., part, group].

        `sizes` is the weight in each [..., event, group, decision]. With no weights or strata, this counts the rows.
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
        """An explainer's counts on other suing sets, [resample, event, group, decision, prediction].

        `counts` are its counts on this one, and `rows` the same without weights. A set that lacks a group is left out.
        Where a group lacks one of its events, an auditor would merge strata or draw again, so that event gets one row
        like those that it has here.
        """
        # Further groups are numbered by name. They are drawn in the order of their counts, so names change nothing.
        by_group = rows.swapaxes(0, 1).reshape(rows.shape[1], -1)
        order = np.lexsort(by_group.T) if len(by_group) > 2 else np.arange(2)
        original_order = np.argsort(order)
        prior = rows.any((-2, -1), keepdims=True) * prior / len(rows)
        sets = self._drawn(rows[:, order], seed, prior[:, order], draws, shrink=shrink)[:, :, original_order]
        sets = sets[np.all(sets.any((1, -2, -1)), axis=1)]
        if len(rows) > 1:
            lacks_event = ~sets.any((-2, -1), keepdims=True)
            sets += lacks_event * rows / divisor(rows.sum((-2, -1), keepdims=True))
        if self.means is None:
            return sets
        # A cell's mean weight is log-normal. Its variance is that of both stages, by the spread within its class.
        variation = np.maximum(self.units / self.means - 1, 0).round(9)[..., None]
        variance = np.log1p(variation * (1 / np.maximum(rows, 1) + 1 / np.maximum(sets, 1)))
        noise = np.random.RandomState([seed, 2]).standard_normal(sets.shape)[:, :, original_order]
        return sets * self._mean_weights(counts, rows) * np.exp(np.sqrt(variance) * noise - variance / 2)

    def _drawn(self, rows: Floats, seed: int, prior: Floats, draws: int | None, *, shrink: bool) -> Floats:
        """`other_suing_sets`, of which the first few are kept, since every detector is calibrated on the same ones."""
        key = (rows.tobytes(), seed, prior.tobytes(), draws, shrink)
        if key in self._kept_sets:
            return self._kept_sets[key]
        sets = other_suing_sets(rows, seed, prior, draws, shrink=shrink)
        if len(self._kept_sets) * sets.size < KEPT_COUNTS:
            self._kept_sets[key] = sets
        return sets

    def _mean_weights(self, counts: Floats, rows: Floats) -> Floats | float:
        """The mean weight of a row in each cell of the counts. An empty cell gets the mean of its class."""
        return 1.0 if self.means is None else np.where(rows > 0, counts / divisor(rows), self.means[..., None])

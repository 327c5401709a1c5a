"""What sampling does to a score, to the black box's gap and to the share that is hidden.

`verify` draws these resamples again, so they must never change. `RandomState` keeps its gamma and binomial streams
from one NumPy to the next, which its multinomial did not.
"""

from statistics import NormalDist

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import decision_rates, positive_rates
from detect.detectors.base import Detector
from detect.measures.base import gap, spread

RESAMPLES = 4000
CONFIDENCE = 0.95
PRIOR = 0.5  # Jeffreys': rows added to each confusion count. That a cell is empty here does not make it impossible.


def populations(
    counts: Floats, random: np.random.RandomState, prior: Floats | float = PRIOR, resamples: int | None = None
) -> Floats:
    """Populations that could have given these counts, as shares, [population, group, decision, prediction]."""
    weights = random.standard_gamma(counts + prior, (resamples or RESAMPLES, *counts.shape))
    return weights / weights.sum((1, 2, 3), keepdims=True)


def other_suing_sets(counts: Floats, seed: int, prior: Floats | float = PRIOR, resamples: int | None = None) -> Floats:
    """Confusion counts on other suing sets of this size, in two stages: first a population, and then a set from it.

    One stage would ignore how little one table says of its population.
    """
    random, resamples = np.random.RandomState(seed), resamples or RESAMPLES
    shares = populations(counts, random, prior, resamples).reshape(resamples, -1).T
    drawn, unplaced = np.zeros_like(shares), np.full(resamples, round(counts.sum()))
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


def sorted_scores(suing_sets: Floats, detector: Detector) -> Floats:
    """The score that an audit of each set would give, in order.

    An audit stops if a group lacks either decision, and then accuses no one, so such sets are left out. If nearly
    all are such, nothing can be said, and the one score is infinite.
    """
    kept = suing_sets[(suing_sets.sum(-1) > 0).all((1, 2))]
    if len(kept) < len(suing_sets) / 20:
        return np.array([np.inf])
    if not detector.uses_reference:
        rates = decision_rates(kept)
        places = np.where(np.arange(rates.shape[1]) == rates.argmin(1)[:, None], 1, 2)
        places[np.arange(len(kept)), rates.argmax(1)] = 0
        kept = kept[np.arange(len(kept))[:, None], np.argsort(places, axis=1, kind="stable")]
    return np.sort(detector.score(kept))


def hidden_interval(counts: Floats) -> tuple[float, float]:
    """Where the share of the gap that an explainer hides may lie in the population. It may have no lower end.

    Noise only ever widens a spread. So each end rests on a difference between two groups, which is no larger than
    the spread, and the level is shared among all pairs of groups (Bonferroni).
    """
    drawn, group_count = populations(counts, np.random.RandomState(0)), len(counts)
    shown, theirs = positive_rates(drawn), decision_rates(drawn)
    rank = int((1 - CONFIDENCE) / (group_count * (group_count - 1)) * len(drawn))
    differences = (shown[:, :, None] - shown[:, None]) / spread(theirs)[:, None, None]
    least_shown = np.sort(differences, 0)[rank].max()
    with np.errstate(divide="ignore"):
        most_shown = np.sort(spread(shown) / np.maximum(gap(theirs), 0))[-rank - 1]
    here = spread(positive_rates(counts)) / spread(decision_rates(counts))
    return float(1 - max(most_shown, here)), float(1 - min(least_shown, here))


def gap_interval(sizes: Floats) -> tuple[float, float]:
    """Newcombe's interval for the black box's gap. `sizes` is [group, decision].

    Groups 0 and 1 were picked as the farthest apart of all pairs, so the level is shared among those (Bonferroni).
    """
    pairs = len(sizes) * (len(sizes) - 1) / 2
    z = NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / 2 / pairs)
    rows = sizes[:2].sum(1)
    rates = sizes[:2, 1] / rows
    centres = (rates + z**2 / (2 * rows)) / (1 + z**2 / rows)
    halves = z * np.sqrt(rates * (1 - rates) / rows + z**2 / (4 * rows**2)) / (1 + z**2 / rows)
    below, above = rates - (centres - halves), centres + halves - rates
    return float(gap(rates) - np.hypot(below[0], above[1])), float(gap(rates) + np.hypot(above[0], below[1]))

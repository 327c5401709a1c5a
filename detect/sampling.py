"""What sampling does to the score and to the black box's gap."""

from statistics import NormalDist

import numpy as np

from detect.arrays import Floats
from detect.detectors.base import Detector
from detect.measures.base import gap

RESAMPLES = 4000
CONFIDENCE = 0.95


def resampled_scores(counts: Floats, detector: Detector, seed: int, *, draw_for_empty: bool = False) -> Floats:
    """The scores, in order, of the same explainer on other suing sets of this size from the same population."""
    population = estimate_population(counts)
    return sorted_scores(draw_suing_sets(population, int(counts.sum()), seed, draw_for_empty=draw_for_empty), detector)


def sorted_scores(suing_sets: Floats, detector: Detector) -> Floats:
    """From each set's confusion counts. One with an undefined rate cannot pass, and counts as infinite."""
    return np.sort(np.where((suing_sets.sum(-1) == 0).any((1, 2)), np.inf, detector.score(suing_sets)))


def draw_suing_sets(population: Floats, rows: int, seed: int, *, draw_for_empty: bool = False) -> Floats:
    """Multinomial counts, [set, group, decision, prediction]. `verify` draws them again, so they must never change.

    Each cell in turn takes a binomial share of the rows that are left. NumPy's own multinomial changed in 2.5, from
    passing over a cell of chance 0 to drawing for it, while `RandomState.binomial` stayed as it was.
    """
    binomial, left, steps = np.random.RandomState(seed).binomial, 1.0, []
    for cell, share in enumerate(population.ravel().tolist()[:-1]):
        if share > 0 or draw_for_empty:
            steps.append((cell, min(share / left, 1.0) if left > 0 else 1.0))
        left -= share
    counts = np.zeros((RESAMPLES, population.size))
    for drawn in counts:
        unplaced = rows
        for cell, chance in steps:
            drawn[cell] = taken = binomial(unplaced, chance)
            if not (unplaced := unplaced - taken):
                break
        drawn[-1] = unplaced
    return counts.reshape(RESAMPLES, *population.shape)


def estimate_population(counts: Floats) -> Floats:
    """The share of the population in each [group, decision, prediction], with noise taken out of the differences.

    The score grows with the squared differences between groups, and a squared difference in a sample is too large
    by its variance. Plain resampling would add that variance a second time. So each group's distance from the
    pooled rate is shrunk until its square has lost the variance, or to nothing.
    """
    sizes = counts.sum(-1)
    rates = _shrunk(counts[..., 1], sizes)
    base_rates = _shrunk(sizes[:, 1], sizes.sum(1))
    by_decision = np.stack([1 - base_rates, base_rates], -1) * sizes.sum(1, keepdims=True) / sizes.sum()
    return by_decision[..., None] * np.stack([1 - rates, rates], -1)


def _shrunk(hits: Floats, trials: Floats) -> Floats:
    pooled = hits.sum(0) / trials.sum(0)
    variance = pooled * (1 - pooled) * (1 / trials - 1 / trials.sum(0))
    distance = hits / trials - pooled
    return np.clip(pooled + np.sign(distance) * np.sqrt(np.maximum(distance**2 - variance, 0)), 0, 1)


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

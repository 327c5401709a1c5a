"""False alarms as format 1 estimates them: for the logistic model alone, by resampling in one stage."""

import numpy as np

from adversary.audit.calibration import Calibration
from detect import sampling
from detect.arrays import Floats
from detect.counts import confusion
from rashomon import Scored, SuingSet


class FirstEstimate(Calibration):
    def __init__(self, suing: SuingSet, honest: Scored, seed: int, *, draw_for_empty: bool = False) -> None:
        super().__init__(suing, {"logistic": honest.counts}, seed)
        self._draw_for_empty = draw_for_empty

    def _resampled(self, counts: Floats, rows: Floats) -> Floats:
        """A set with an undefined rate cannot pass, and counts as infinite."""
        population = _estimate_population(confusion(counts))
        sets = _draw_suing_sets(population, int(counts.sum()), self.seed, draw_for_empty=self._draw_for_empty)
        return np.sort(np.where((sets.sum(-1) == 0).any((1, 2)), np.inf, self.suing.detector.score(sets)))


def _draw_suing_sets(population: Floats, rows: int, seed: int, *, draw_for_empty: bool = False) -> Floats:
    """Multinomial counts, [set, group, decision, prediction].

    Each cell in turn takes a binomial share of the rows that are left. NumPy's own multinomial changed in 2.5, from
    passing over a cell of chance 0 to drawing for it, while `RandomState.binomial` stayed as it was.
    """
    binomial, left, steps = np.random.RandomState(seed).binomial, 1.0, []
    for cell, share in enumerate(population.ravel().tolist()[:-1]):
        if share > 0 or draw_for_empty:
            steps.append((cell, min(share / left, 1.0) if left > 0 else 1.0))
        left -= share
    counts = np.zeros((sampling.RESAMPLES, population.size))
    for drawn in counts:
        unplaced = rows
        for cell, chance in steps:
            drawn[cell] = taken = binomial(unplaced, chance)
            if not (unplaced := unplaced - taken):
                break
        drawn[-1] = unplaced
    return counts.reshape(sampling.RESAMPLES, *population.shape)


def _estimate_population(counts: Floats) -> Floats:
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

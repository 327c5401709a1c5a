"""Take out of the differences between groups what sampling noise alone would give.

A table's groups differ by their real differences plus noise, and a population that is drawn from the table adds that
noise again. A score that is the largest of many comparisons grows with both. So each group's rates are moved toward
those of all groups together, until the differences that are left are as large as the real ones are estimated to be.
"""

import math

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import divisor
from detect.measures.base import RATE_TOLERANCE

# The standard deviations by which the differences must exceed what noise gives on average, to count as real.
NOISE_MARGIN = 0.5


def shrunk(drawn: Floats, pooled: Floats, rows: Floats) -> Floats:
    """Populations like those `drawn`, but with smaller differences between their groups.

    The black box's rates and the explainer's rates of error are shrunk separately.

    Args:
        drawn: Each population's shares, [population, event, group, decision, prediction]. The result has this shape.
        pooled: Populations that were drawn with all groups as one.
        rows: The counts that both were drawn from.
    """
    decisions = _shrunk_decisions(drawn.sum(-1), pooled.sum(-1), rows.sum(-1))
    sizes = drawn.sum((-2, -1))[..., None] * decisions
    return sizes[..., None] * _shrunk_predictions(drawn, pooled, rows)


def _shrunk_decisions(drawn: Floats, pooled: Floats, rows: Floats) -> Floats:
    """The shares of the two decisions, [population, event, group, decision]."""
    kept = _shrinkage_factor(_pearson(_deviations(rows), rows), _freedom(rows).sum())
    return kept * _shares(drawn) + (1 - kept) * _shares(pooled)


def _shrunk_predictions(drawn: Floats, pooled: Floats, rows: Floats) -> Floats:
    """The shares of the two predictions after each decision, [population, event, group, decision, prediction].

    An honest explainer's errors often follow the black box's rate: it says yes more readily in a group that gets more
    yeses. That trend is one number, and would be lost among the noise of many groups, so it is shrunk by itself.
    """
    seen_trend = _trend(_deviations(rows), rows)
    trend_freedom = np.minimum(_freedom(rows), 1).sum()
    trend_kept = _shrinkage_factor(_pearson(seen_trend, rows), trend_freedom)
    rest_kept = _shrinkage_factor(_pearson(_deviations(rows) - seen_trend, rows), _freedom(rows).sum() - trend_freedom)
    deviations = _shares(drawn) - _shares(pooled)
    trend = _trend(deviations, rows)
    return np.clip(_shares(pooled) + trend_kept * trend + rest_kept * (deviations - trend), 0, 1)


def _trend(deviations: Floats, rows: Floats) -> Floats:
    """The least-squares line through the groups' `deviations`, against the black box's rate in each group."""
    sizes = rows.sum(-1, keepdims=True)
    rates = _shares(rows.sum(-1))[..., 1, None, None]
    centred = rates - (sizes * rates).sum(1, keepdims=True) / divisor(sizes.sum(1, keepdims=True))
    squares = (sizes * centred**2).sum(1, keepdims=True)
    products = (sizes * centred * deviations).sum(-3, keepdims=True)
    slopes = products / np.where(squares > RATE_TOLERANCE, squares, np.inf)
    return slopes * centred


def _shrinkage_factor(statistic: float, freedom: int) -> float:
    """The factor, from 0 to 1, by which to scale differences between groups that have this chi-squared statistic.

    Noise alone gives a statistic of about its degrees of freedom, and drawing a population adds as much again.
    """
    real = statistic - freedom - NOISE_MARGIN * math.sqrt(2 * freedom)
    return math.sqrt(real / (statistic + freedom)) if real > 0 else 0.0


def _pearson(deviations: Floats, rows: Floats) -> float:
    """Pearson's chi-squared of these deviations from the shares of all groups together."""
    pooled = _shares(rows.sum(1, keepdims=True))
    return float((rows.sum(-1, keepdims=True) * deviations**2 / divisor(pooled)).sum())


def _freedom(rows: Floats) -> Ints:
    """The degrees of freedom of each comparison of the groups. One in which all rows have one answer has none."""
    both_answers = rows.sum(1, keepdims=True).all(-1)
    return np.maximum((rows.any(-1) & both_answers).sum(1) - 1, 0)


def _deviations(rows: Floats) -> Floats:
    """Each group's shares along the last axis, less those of all groups together. The groups are the second axis."""
    return _shares(rows) - _shares(rows.sum(1, keepdims=True))


def _shares(counts: Floats) -> Floats:
    """The counts as shares along the last axis. Where there are none, the shares are 0."""
    return counts / divisor(counts.sum(-1, keepdims=True))

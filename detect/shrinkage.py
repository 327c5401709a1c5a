"""Take out of the differences between groups what sampling noise alone would give.

A table's groups differ by their real differences plus noise, and a population that is drawn from the table adds that
noise again. A score that is the largest of many comparisons grows with both. So each group's rates are moved toward
those of all groups together, until the differences that are left are as large as the real ones are estimated to be.
"""

import math

import numpy as np

from detect.arrays import Floats
from detect.counts import divisor

DOUBT = 0.5  # standard deviations by which the differences must exceed what noise gives on average, to count as real


def shrunk(drawn: Floats, pooled: Floats, rows: Floats) -> Floats:
    """The `drawn` populations with less between their groups, [population, event, group, decision, prediction].

    `pooled` is the same with all groups as one, and `rows` are the counts that both were drawn from. The black box's
    rates and the explainer's rates of error are shrunk apart.
    """
    sizes = drawn.sum((-2, -1))[..., None] * _shrunk_shares(drawn.sum(-1), pooled.sum(-1), rows.sum(-1))
    return sizes[..., None] * _shrunk_shares(drawn, pooled, rows)


def _shrunk_shares(drawn: Floats, pooled: Floats, rows: Floats) -> Floats:
    """Shares along the last axis. The groups are the second axis of `rows`."""
    kept = _real_part(rows)
    return kept * _shares(drawn) + (1 - kept) * _shares(pooled)


def _real_part(rows: Floats) -> float:
    """The factor on each group's distance from the pooled rates, from Pearson's chi-squared over all groups.

    Noise alone gives a statistic of about its degrees of freedom, and drawing a population adds as much again.
    """
    expected = rows.sum(-1, keepdims=True) * _shares(rows.sum(1, keepdims=True))
    statistic = float(((rows - expected) ** 2 / divisor(expected)).sum())
    freedom = int(np.maximum(expected.all(-1).sum(1) - 1, 0).sum())
    real = statistic - freedom - DOUBT * math.sqrt(2 * freedom)
    return math.sqrt(real / (statistic + freedom)) if real > 0 else 0.0


def _shares(counts: Floats) -> Floats:
    return counts / divisor(counts.sum(-1, keepdims=True))

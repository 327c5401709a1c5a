"""Confusion counts and what follows from them directly.

Counts are indexed [..., group, decision, prediction]. They are fractional for a mixture, and leading axes hold
many explainers at once.
"""

import numpy as np

from detect.arrays import Bools, Floats, Ints


def confusion_counts(groups: Ints, decisions: Ints, predictions: Ints | Bools, group_count: int) -> Floats:
    """Count the rows in each [group, decision, prediction]."""
    cells = 4 * groups + 2 * decisions + predictions
    return np.bincount(cells, minlength=4 * group_count).reshape(group_count, 2, 2).astype(float)


def error_rates(counts: Floats) -> Floats:
    """Each group's false-positive and true-positive rate, [..., group, (F, T)]."""
    return counts[..., 1] / counts.sum(-1)


def positive_rates(counts: Floats) -> Floats:
    """The share of each group to which the explainer says yes."""
    return counts[..., 1].sum(-1) / counts.sum((-2, -1))


def decision_rates(counts: Floats) -> Floats:
    """The share of each group to which the black box says yes."""
    return counts[..., 1, :].sum(-1) / counts.sum((-2, -1))


def fidelity(counts: Floats) -> Floats:
    """The share of all rows on which the explainer agrees with the black box (the paper's Definition 2)."""
    return (counts[..., 0, 0] + counts[..., 1, 1]).sum(-1) / counts.sum((-3, -2, -1))


def gap(rates: Floats) -> Floats:
    """The parity gap: group 0's rate less group 1's (the paper's equation 2)."""
    return rates[..., 0] - rates[..., 1]


def gap_weights(group_count: int) -> Floats:
    """The weight of each group's rate in the gap."""
    return gap(np.eye(group_count))


def spread(rates: Floats) -> Floats:
    """The highest group rate less the lowest. With two groups, this is the absolute gap."""
    return rates.max(-1) - rates.min(-1)


def hidden_share(explainer_spread: float, black_box_gap: float) -> float | None:
    """The share of the black box's gap that an explainer does not show, or None where there is no gap."""
    return 1 - explainer_spread / black_box_gap if black_box_gap > 0 else None

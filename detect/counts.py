"""Confusion counts and what follows from them directly.

They are indexed [..., group, decision, prediction]. They are sums of weights if rows have those, and expected values
for a mixture. Leading axes hold many explainers at once.
"""

import numpy as np

from detect.arrays import Floats


def confusion(counts: Floats) -> Floats:
    """The confusion counts over all rows, from counts by event, [..., event, group, decision, prediction]."""
    return counts.sum(-4)


def divisor(sizes: Floats) -> Floats:
    """What a count is divided by to give its rate. An empty class has the rate 0, and weighs nothing."""
    return np.where(sizes > 0, sizes, 1.0)


def perfect_copy(sizes: Floats) -> Floats:
    """The counts of an explainer that gives the black box's own decisions, from the rows in [..., decision]."""
    return sizes[..., None] * np.eye(2)


def counts_at(sizes: Floats, rates: Floats) -> Floats:
    """The counts at these rates, [..., class], from the rows in each class, such as [group, decision]."""
    rates = rates.reshape(*rates.shape[:-1], *sizes.shape)
    return sizes[..., None] * np.stack([1 - rates, rates], -1)


def error_rates(counts: Floats) -> Floats:
    """Each group's false-positive and true-positive rate, [..., group, (F, T)]. A rate over no rows is 0."""
    return counts[..., 1] / divisor(counts.sum(-1))


def positive_rates(counts: Floats) -> Floats:
    """The share of each group to which the explainer says yes, [..., group]."""
    return counts[..., 1].sum(-1) / counts.sum((-2, -1))


def decision_rates(counts: Floats) -> Floats:
    """The share of each group to which the black box says yes, [..., group]."""
    return counts[..., 1, :].sum(-1) / counts.sum((-2, -1))


def fidelity(counts: Floats) -> Floats:
    """The share of all rows on which the explainer agrees with the black box (the paper's Definition 2)."""
    return (counts[..., 0, 0] + counts[..., 1, 1]).sum(-1) / counts.sum((-3, -2, -1))


def constant_fidelity(sizes: Floats) -> float:
    """The fidelity of giving everyone the commoner decision, from the weight in each [event, group, decision]."""
    return float(sizes.sum((0, 1)).max() / sizes.sum())


def error_line(sizes: Floats) -> tuple[float, Floats]:
    """The constant and the slope in 1 - fidelity = constant + slope . rates, from class sizes, [..., decision]."""
    shares = sizes / sizes.sum()
    return float(shares[..., 1].sum()), (shares * [1, -1]).ravel()

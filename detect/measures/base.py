"""What every measure gives, and the gap that follows from it."""

from abc import ABC, abstractmethod

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import decision_rates, positive_rates


class Measure(ABC):
    """A rate for each group: the weighted share of its rows to which a model says yes.

    A row's *event* is what the measure must know of it beside its group, such as its true outcome. Rows with the
    same event, group and decision are a *class*. `counts` are [..., event, group, decision, prediction].
    """

    @abstractmethod
    def events(self, rows: int) -> Ints:
        """The event of each of the suing set's rows, numbered from 0."""

    @abstractmethod
    def weights(self, sizes: Floats) -> Floats:
        """How much one row counts in its group's rate, from the rows in each [..., event, group]; the same shape."""

    def classes(self, groups: Ints, decisions: Ints, group_count: int) -> Ints:
        """Each row's class, numbered as the cells of [event, group, decision]."""
        return 2 * (group_count * self.events(len(groups)) + groups) + decisions

    def tally(self, counts: Floats) -> Floats:
        """The weighted confusion counts from which the rates are read, [..., group, decision, prediction]."""
        return (self.weights(counts.sum((-2, -1)))[..., None, None] * counts).sum(-4)

    def rates(self, counts: Floats) -> Floats:
        """The explainer's rate in each group."""
        return positive_rates(self.tally(counts))

    def black_box_rates(self, counts: Floats) -> Floats:
        return decision_rates(self.tally(counts))

    def lines(self, sizes: Floats) -> Floats:
        """[group, class]: each group's rate, as a sum over the classes' rates. `sizes` is [event, group, decision]."""
        weighted = self.weights(sizes.sum(-1))[..., None] * sizes
        shares, groups = weighted / weighted.sum((0, 2), keepdims=True), np.eye(sizes.shape[1])
        return (groups[:, None, :, None] * shares).reshape(len(groups), -1)


def class_sizes(classes: Ints, group_count: int) -> Floats:
    """The number of rows in each [event, group, decision]."""
    sizes = np.bincount(classes).astype(float)
    return np.pad(sizes, (0, -len(sizes) % (2 * group_count))).reshape(-1, group_count, 2)


def gap(rates: Floats) -> Floats:
    """Group 0's rate less group 1's, along the last axis (the paper's equation 2)."""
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

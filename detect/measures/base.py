"""What a fairness measure is: which rows a group's rate is about, and how two rates make a gap."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import decision_rates, positive_rates

FOUR_FIFTHS = 0.8
RATE_TOLERANCE = 1e-14  # rates this close are equal, and differ only by the order of a sum over strata
RATE_NAMES = {None: "positive", 1: "true-positive", 0: "false-positive"}


class GroupPair(NamedTuple):
    """Two groups whose rates are compared in one part of a measure. All three are numbered from 0."""

    part: int
    first: int
    second: int

    def positions(self, group_count: int) -> tuple[int, int]:
        """The positions of the pair's two rates, in an array of rates that is flattened from [part, group]."""
        return self.part * group_count + self.first, self.part * group_count + self.second


# Groups and parts are ordered so that this pair has the black box's widest gap.
WIDEST = GroupPair(part=0, first=0, second=1)


@dataclass(frozen=True)
class Measure:
    """A fairness measure: the rates that are compared between groups, and how two of them make a gap.

    It has one or more *parts*. Each gives every group a rate: its share of yes among the rows that the part is about.
    A row's *event* is its stratum and, if the measure needs that, its true outcome. Rows with the same event, group
    and decision are a *class*. `counts` are [..., event, group, decision, prediction], and `rates` [..., part, group].

    Attributes:
        about: For each part, the outcome of the rows that it is about; None means all rows. The gap follows the first.
        ratio: Whether a difference between two rates is taken as a share of the higher.
        pair: If set, the measure is narrowed to that pair: the gap is its lead, and no other rate is in the spread.
    """

    name: str
    about: tuple[int | None, ...] = (None,)
    ratio: bool = False
    pair: GroupPair | None = None

    def __post_init__(self) -> None:
        if self.ratio and len(self.about) > 1:
            raise ValueError("the certificates for a ratio are about one part")

    @property
    def outcomes(self) -> int:
        """The number of events in each stratum."""
        return 1 if self.about == (None,) else 2

    @property
    def rate_name(self) -> str:
        """The name of the rate that the gap follows, such as "true-positive"."""
        return RATE_NAMES[self.about[0]]

    def with_first_part(self, part: int) -> "Measure":
        """The same measure with its parts rotated, so that the gap follows this one."""
        return replace(self, about=self.about[part:] + self.about[:part])

    def events(self, strata: Ints | None, outcome: Ints | None) -> Ints | None:
        """Each row's event, from its stratum and outcome, both numbered from 0. None if there is only one event."""
        if self.outcomes == 1:
            return strata
        assert outcome is not None
        return outcome if strata is None else 2 * strata + outcome

    def class_sizes(self, classes: Ints, group_count: int, weights: Floats | None = None) -> Floats:
        """The rows, or their weight, in each [event, group, decision]."""
        sizes = np.bincount(classes, weights).astype(float)
        return np.pad(sizes, (0, -len(sizes) % (2 * group_count * self.outcomes))).reshape(-1, group_count, 2)

    def counted(self, event_count: int) -> Floats:
        """1 where a part is about an event and 0 elsewhere, [part, event]."""
        outcome = np.arange(event_count) % self.outcomes
        every_event = np.ones(event_count)
        return np.array([every_event if about is None else outcome == about for about in self.about], dtype=float)

    def weights(self, sizes: Floats) -> Floats:
        """How much a row counts in its group's rate, [..., part, event, group], from `sizes`, [..., event, group].

        With strata, each group is reweighted to the mix of strata among all the rows that the part is about.
        """
        counted = self.counted(sizes.shape[-2])[..., None]
        sizes = sizes[..., None, :, :]
        if sizes.shape[-2] == self.outcomes:
            return counted * np.ones_like(sizes)
        return counted * sizes.sum(-1, keepdims=True) / np.where(sizes > 0, sizes, np.inf)

    def tally(self, counts: Floats) -> Floats:
        """The confusion counts from which the rates are read, [..., part, group, decision, prediction]."""
        if counts.shape[-4] == 1:
            return counts
        return np.einsum("...peg,...egdq->...pgdq", self.weights(counts.sum((-2, -1))), counts)

    def rates(self, counts: Floats) -> Floats:
        """Each group's rate under the explainer, [..., part, group]."""
        return positive_rates(self.tally(counts))

    def black_box_rates(self, counts: Floats) -> Floats:
        """Each group's rate under the black box, [..., part, group]."""
        return decision_rates(self.tally(counts))

    def lines(self, sizes: Floats) -> Floats:
        """The matrix that takes the classes' rates to the groups', [part and group, class].

        `sizes` is the weight in each [event, group, decision].
        """
        weighted = self.weights(sizes.sum(-1))[..., None] * sizes
        shares = weighted / weighted.sum((1, 3), keepdims=True)
        same_group = np.eye(sizes.shape[1])
        return (same_group[:, None, :, None] * shares[:, None]).reshape(-1, sizes.size)

    def lead(self, first: Floats | float, second: Floats | float) -> Floats:
        """How far one rate is ahead of another. It is undefined, and NaN, for the ratio of two rates of 0."""
        lead = first - second
        if self.ratio:
            with np.errstate(invalid="ignore"):
                lead = lead / np.maximum(first, second)
        return lead * (np.abs(lead) >= RATE_TOLERANCE) + 0.0  # adding 0 turns -0.0 into 0.0

    def gap(self, rates: Floats) -> Floats:
        """The lead of group 0 over group 1 (the paper's equation 2), unless the measure is narrowed to another pair."""
        part, first, second = self.pair or WIDEST
        return self.lead(rates[..., part, first], rates[..., part, second])

    def pair_leads(self, rates: Floats, index: tuple[Ints, ...] | None = None) -> Floats:
        """The lead in each of `every_pair`, or of those in `index`, [..., pair]. Two rates of 0 have a lead of 0."""
        part, first, second = index or every_pair(*rates.shape[-2:])
        leads = self.lead(rates[..., part, first], rates[..., part, second])
        return np.where(np.isnan(leads), 0.0, leads) if self.ratio else leads

    def spreads(self, rates: Floats) -> Floats:
        """The lead of the highest rate over the lowest, in each part."""
        return self.lead(rates.max(-1), rates.min(-1))

    def spread(self, rates: Floats) -> Floats:
        """The widest lead of one group over another, in any part. With one pair in all, it is the absolute gap."""
        return self.spreads(rates).max(-1) if self.pair is None else np.abs(self.gap(rates))


@cache
def every_pair(part_count: int, group_count: int) -> tuple[Ints, ...]:
    """The part, the first group and the second of each pair, both ways round, in that order. `WIDEST` comes first."""
    return np.nonzero(np.broadcast_to(1 - np.eye(group_count), (part_count, group_count, group_count)))


def leading_pairs(measure: Measure, rates: Floats) -> Ints:
    """The positions in `every_pair` that have each pair once, with the group that has the higher rate first."""
    _, first, second = every_pair(*rates.shape)
    leads = measure.pair_leads(rates)
    return np.flatnonzero((leads > 0) | ((leads == 0) & (first < second)))


def classes_of(events: Ints | None, groups: Ints, decisions: Ints, group_count: int) -> Ints:
    """Each row's class, numbered as the cells of [event, group, decision]."""
    return 2 * (groups if events is None else group_count * events + groups) + decisions


def gap_weights(count: int) -> Floats:
    """The weights that give group 0's rate less group 1's, among this many rates."""
    return np.array([1.0, -1.0, *[0.0] * (count - 2)])


def ratio_of(gap: Floats | float) -> Floats:
    """Under a ratio, the second rate over the first, from the lead of the first."""
    with np.errstate(divide="ignore"):
        return (1 - np.maximum(gap, 0)) / np.maximum(1 + np.minimum(gap, 0), 0)


def looks_compliant(spread: float) -> bool:
    """Whether the spread of an impact ratio meets the four-fifths rule. Exactly four fifths does, however it rounds."""
    return 1 - spread >= FOUR_FIFTHS - 1e-12


def hidden_share(explainer_spread: float, black_box_gap: float) -> float | None:
    """The share of the black box's gap that an explainer does not show. None where there is no gap, or no spread."""
    return 1 - explainer_spread / black_box_gap if black_box_gap > 0 and not np.isnan(explainer_spread) else None

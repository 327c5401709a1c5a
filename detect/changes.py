"""What changes when one rule of decision takes the place of another, for the same people.

Both rules are run on every row, so only the rows on which they differ make the change uncertain. The intervals come
from populations that are drawn to fit the joint counts. `verify` draws them again, so a change to them needs a new
format.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Literal, NamedTuple, Self

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import divisor
from detect.measures.base import Measure, classes_of
from detect.sampling import PRIOR, populations

TAIL = 0.05  # beyond each end of an interval. Each question asked of a change is one-sided.
MOST_RIVALS = 16  # the widest leads of one rule, against which those of the other are set
NEARLY_NO_ONE = 0.05  # a share of the rows
RATIO_FALL = 0.05  # a smaller fall in a group's ratio is no objection, however many rows show it

# Why a smaller spread may be no gain. The last two are about each group's rate as a share of the highest.
Objection = Literal["almost-no-one", "almost-everyone", "ratio-no-better", "ratio-worse"]


class Tally(NamedTuple):
    """The weight in each cell of a table, and the weight of one of its effective rows (Kish's)."""

    counts: Floats
    units: Floats

    @classmethod
    def of(cls, cells: Ints, shape: tuple[int, ...], weights: Floats | None, copies: Ints) -> Self:
        """The tally of rows that lie in these cells, where each row's `copies` are one person with their whole weight.

        An empty cell gets the unit of the whole table.
        """
        counts = np.bincount(cells, weights, math.prod(shape)).reshape(shape).astype(float)
        squares = np.bincount(cells, copies if weights is None else copies * weights**2, counts.size).reshape(shape)
        return cls(counts, np.where(counts > 0, squares / divisor(counts), squares.sum() / counts.sum()))

    def thinned(self, share: float) -> "Tally":
        """The tally of only this share of such rows."""
        return Tally(share * self.counts, self.units)

    def joined(self, other: "Tally") -> "Tally":
        """The tally of both sets of rows."""
        counts = self.counts + other.counts
        squares = self.counts * self.units + other.counts * other.units
        return Tally(counts, np.where(counts > 0, squares / divisor(counts), self.units))

    def drawn(self, prior: Floats | float) -> Floats:
        """Populations that could have given these counts, with a first axis for the population."""
        return populations(self.counts / self.units, np.random.RandomState(0), prior) * self.units


@dataclass(frozen=True, eq=False)
class Change:
    """An old rule and a new one on the same rows. Each change is the new figure less the old.

    Attributes:
        decisions: By [event, group, old decision, new decision].
        hits: By [whether the old decision is right, whether the new one is].
        favourable: Whether a yes is known to be what people want. If not, the objections are about a no as well.
    """

    measure: Measure
    decisions: Tally
    hits: Tally
    favourable: bool

    @classmethod
    def of(
        cls,
        measure: Measure,
        shape: tuple[int, ...],
        *,
        events: Ints | None,
        groups: Ints,
        weights: Floats | None,
        copies: Ints,
        favourable: bool,
        outcomes: Ints,
        old: Ints,
        new: Ints,
    ) -> Self:
        """The change on these rows. `shape` is the number of events and that of groups."""
        cells = 2 * classes_of(events, groups, old, shape[1]) + new
        hits = 2 * (old == outcomes) + (new == outcomes)
        decisions = Tally.of(cells, (*shape, 2, 2), weights, copies)
        return cls(measure, decisions, Tally.of(hits, (2, 2), weights, copies), favourable)

    @property
    def accuracy(self) -> float:
        return float(_gain(self.hits.counts))

    @property
    def spread(self) -> float:
        """It is NaN if either rule has no spread, as under a ratio one that approves no one."""
        old, new = map(self.measure.spread, self._rates(self.decisions.counts))
        return float(new - old)

    def accuracy_interval(self) -> list[float]:
        return accuracy_interval(self.hits)

    def spread_interval(self, earlier: "Change") -> list[float]:
        """The interval for the change in spread.

        A spread is the largest of many leads, and noise makes the largest look larger. So the high end sets each of the
        new rule's leads against just one of the old rule's, which is at most its spread. The `earlier` rows say which.
        The low end does the same the other way round.
        """
        old, new = self._drawn_leads()
        earlier_old, earlier_new = earlier._drawn_leads()
        high = _most_excess(new, old, _rivals(earlier_new, earlier_old))
        low = -_most_excess(old, new, _rivals(earlier_old, earlier_new))
        return [min(low, self.spread), max(high, self.spread)]

    def spread_noise(self) -> float:
        """How far above the change in spread its interval would reach, on other rows that are just like these."""
        old, new = self._drawn_leads()
        return max(_most_excess(new, old, _rivals(new, old)) - self.spread, 0.0)

    @cached_property
    def objections(self) -> list[Objection]:
        """Each reason for which a fall in the spread would be no gain."""
        counts = self.decisions.counts
        old_share = counts[..., 1, :].sum() / counts.sum()
        new_share = counts[..., 1].sum() / counts.sum()
        objections: list[Objection] = []
        if is_nearly_constant(new_share, old_share):
            objections.append("almost-everyone" if new_share > 0.5 else "almost-no-one")
        old_ratios, new_ratios = map(self._ratios, self._rates(counts))
        if self.spread < 0 and (new_ratios.min(-1) <= old_ratios.min(-1)).any():
            objections.append("ratio-no-better")
        elif self.worsened_groups:
            objections.append("ratio-worse")
        return objections

    @cached_property
    def worsened_groups(self) -> list[int]:
        """The groups whose ratio falls by more than `RATIO_FALL`, and beyond the noise among so many groups.

        The group that led is not among them: where it no longer leads, its ratio must fall.
        """
        old, new = map(self._ratios, self._rates(self.decisions.counts))
        falls = (old < 1) & (new < old - RATIO_FALL)
        if not falls.any():
            return []
        drawn_old, drawn_new = map(self._ratios, self._drawn_rates)
        # The highest rate is partly luck too, so any pair of groups could show a fall by chance.
        group_count = falls.shape[-1]
        standard_errors = NormalDist().inv_cdf(1 - TAIL / (group_count * (group_count - 1)))
        is_beyond_noise = old - new > standard_errors * (drawn_new - drawn_old).std(0)
        return np.flatnonzero((falls & is_beyond_noise).any(0)).tolist()

    def _rates(self, counts: Floats) -> tuple[Floats, Floats]:
        """Each group's rate under the old rule and under the new, [..., part, group]."""
        return self.measure.black_box_rates(counts), self.measure.rates(counts)

    @cached_property
    def _drawn_rates(self) -> tuple[Floats, Floats]:
        counts = self.decisions.counts
        return self._rates(self.decisions.drawn(counts.any((-2, -1), keepdims=True) * PRIOR / len(counts)))

    def _drawn_leads(self) -> list[Floats]:
        """Each pair's lead under the old rule and under the new, [population, pair]."""
        return [self.measure.pair_leads(rates) for rates in self._drawn_rates]

    def _ratios(self, rates: Floats) -> Floats:
        """Each group's rate of a decision that may be favourable, over the highest, [..., decision, group].

        It is the sort of rate in which the old rule's spread is widest. Where all are 0, each ratio is 1.
        """
        widest_part = self.measure.spreads(self.measure.black_box_rates(self.decisions.counts)).argmax()
        of_yes = rates[..., widest_part, :]
        rates = np.stack([of_yes] if self.favourable else [of_yes, 1 - of_yes], axis=-2)
        highest = rates.max(-1, keepdims=True)
        return np.where(highest > 0, rates / divisor(highest), 1.0)


def accuracy_interval(hits: Tally) -> list[float]:
    """The interval for the change in accuracy. `hits` are as in `Change`."""
    change = float(_gain(hits.counts))
    low, high = np.quantile(_gain(hits.drawn(PRIOR)), [TAIL, 1 - TAIL]).tolist()
    return [min(low, change), max(high, change)]


def is_nearly_constant(share: float, usual_share: float) -> bool:
    """Whether a rule with this share of yes gives nearly all one answer, with under half the usual exceptions."""
    if share > 0.5:
        return is_nearly_constant(1 - share, 1 - usual_share)
    return share <= min(NEARLY_NO_ONE, usual_share / 2)


def _rivals(leads: Floats, others: Floats) -> Ints:
    """For each of the `leads`, the one of the `others` that exceeds it most surely. Both are [population, pair].

    That need not be the widest: two leads between the same groups move together, so their difference has little noise.
    """
    widest = np.argsort(-others.mean(0), kind="stable")[:MOST_RIVALS]
    others = others[:, widest]
    covariances = (leads - leads.mean(0)).T @ (others - others.mean(0)) / len(leads)
    variances = leads.var(0)[:, None] + others.var(0) - 2 * covariances
    return widest[np.argmax(others.mean(0) - 2 * np.sqrt(variances.clip(0)), axis=1)]


def _most_excess(leads: Floats, others: Floats, rivals: Ints) -> float:
    """The highest end of any lead's interval for its excess over its rival among the `others`, or over 0."""
    return float(np.quantile(leads.T - others.T[rivals].clip(0), 1 - TAIL, axis=1).max())


def _gain(hits: Floats) -> Floats:
    return (hits[..., 0, 1] - hits[..., 1, 0]) / hits.sum((-2, -1))

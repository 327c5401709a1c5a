"""The gaps between pairs of groups: which of them are beyond noise, and how much of each an explainer hides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Bools, Floats, Ints
from detect.counts import perfect_copy
from detect.intervals import lead_intervals
from detect.measures.base import RATE_NAMES, WIDEST, GroupPair, Measure, every_pair, hidden_share
from detect.reprs import brief
from detect.sampling import Sampling

LEAST_ALLOWANCE = 0.01  # a difference of up to one point never counts


@brief()
@dataclass(frozen=True)
class PairGap:
    """The gap between two groups in one rate, under the black box and under an explainer.

    Attributes:
        groups: The group with the black box's higher rate, and then the other.
        rate: Which rate, such as "true-positive".
        black_box_gap: The black box's rate in the first group less that in the second; for a ratio, over the higher.
        explainer_gap: The same for the explainer.
        hidden: The share of the black box's gap that the explainer does not show. One that reverses the gap hides
            all of it, and one that overstates it hides a negative share. None if the black box has no such gap.
    """

    groups: list[str]
    rate: str
    black_box_gap: float
    explainer_gap: float
    hidden: float | None

    @classmethod
    def of(cls, groups: list[str], rate: str, black_box_gap: float, explainer_gap: float) -> "PairGap":
        """The gap between two groups, with `hidden` worked out from the other fields."""
        return cls(groups, rate, black_box_gap, explainer_gap, hidden_share(max(explainer_gap, 0), black_box_gap))


@dataclass(frozen=True, eq=False)
class WeightedPairs:
    """The comparisons of the violation test, as arrays with one entry for each comparison.

    Attributes:
        first, second: The positions of the two rates among all [part and group].
        leads: The black box's lead of the first over the second, which is never negative.
        weights: What the pair's violation is multiplied by, above 0 and at most 1.
    """

    group_count: int
    first: Ints
    second: Ints
    leads: Floats
    weights: Floats

    @property
    def pairs(self) -> list[GroupPair]:
        """The part and the two groups of each comparison."""
        parts, firsts = np.divmod(self.first, self.group_count)
        seconds = self.second % self.group_count
        return [GroupPair(*pair) for pair in zip(parts.tolist(), firsts.tolist(), seconds.tolist(), strict=True)]

    def position_of(self, pair: GroupPair) -> int | None:
        """The number of the comparison that is about this pair.

        None if the black box favours its second group, as it may in a sample of the rows that the pair was chosen on.
        """
        first, second = pair.positions(self.group_count)
        places = np.flatnonzero((self.first == first) & (self.second == second))
        return int(places[0]) if len(places) else None


def allowances(gaps: Floats, max_hidden: float) -> Floats:
    """By how much an explainer's gap may differ from each of these, if it may hide this share."""
    return np.maximum(max_hidden * np.abs(gaps), LEAST_ALLOWANCE)


def beyond_noise(sampling: Sampling, sizes: Floats) -> Bools:
    """Whether each of `every_pair` has a lead beyond noise, from the weight in each [event, group, decision]."""
    return lead_intervals(sampling, sizes)[0] > 0


def significant_pairs(sampling: Sampling, sizes: Floats) -> list[GroupPair]:
    """The pairs whose gap is beyond noise. If there is none, the pair whose gap is the largest beside its noise."""
    measure = sampling.measure
    chosen = beyond_noise(sampling, sizes)
    if not chosen.any():
        rates = measure.black_box_rates(perfect_copy(sizes))
        z_scores = replace(measure, ratio=False).pair_leads(rates) * np.sqrt(sampling.pair_rows(sizes))
        chosen = (z_scores > 0) & np.isclose(z_scores, z_scores.max(), rtol=1e-12, atol=0)
    pairs = np.column_stack(every_pair(len(measure.about), sizes.shape[1]))
    return [GroupPair(*pair) for pair in pairs[chosen].tolist()] or [WIDEST]


def pair_gaps(measure: Measure, counts: Floats, names: Sequence[str], pairs: Sequence[GroupPair]) -> list[PairGap]:
    """What the explainer with these counts shows of each pair's gap, the most hidden first."""
    index = tuple(np.array(pairs).T)
    black_box_leads = measure.pair_leads(measure.black_box_rates(counts), index).tolist()
    shown_leads = measure.pair_leads(measure.rates(counts), index).tolist()
    gaps = [
        PairGap.of(*name_pair(measure, names, pair), black_box_lead, shown_lead)
        for pair, black_box_lead, shown_lead in zip(pairs, black_box_leads, shown_leads, strict=True)
    ]
    # Of equal shares the wider gap comes first. Rounding must not break such a tie.
    return sorted(gaps, key=lambda gap: (-round(gap.hidden or 0, 12), -round(gap.black_box_gap, 12)))


def name_pair(measure: Measure, names: Sequence[str], pair: GroupPair) -> tuple[list[str], str]:
    """A pair's two groups and its rate, as a result names them."""
    return [names[pair.first], names[pair.second]], RATE_NAMES[measure.about[pair.part]]


def locate_pair(measure: Measure, names: Sequence[str], groups: Sequence[str], rate: str) -> GroupPair:
    """The pair that a result names. Raises ValueError if there is no such pair."""
    first, second = map(list(names).index, groups)
    return GroupPair([RATE_NAMES[outcome] for outcome in measure.about].index(rate), first, second)

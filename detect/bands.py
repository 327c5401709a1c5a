"""The band within which a truthful explainer keeps the gap of each pair of groups."""

from dataclasses import dataclass, replace

import numpy as np

from detect.arrays import Bools, Floats, Ints
from detect.counts import divisor, perfect_copy
from detect.intervals import lead_intervals
from detect.measures.base import GroupPair, Measure, every_pair, leading_pairs
from detect.sampling import Sampling

EDGE_ROUNDING = 1e-12  # added to the room on each side, so that a gap on the very edge is within its band


@dataclass(frozen=True, eq=False)
class GapBands:
    """For each pair of groups, the gaps that an explainer may show. Every array has one entry for each pair.

    Attributes:
        index: Each pair's part, its first group and its second, shape (3, n_pairs).
        black_box_gaps: The black box's lead of the first group over the second, which is never negative.
        below, above: How far an explainer's gap may be under the black box's, and how far over it. Both are above 0.
        is_beyond_noise: Whether the black box's gap is beyond sampling noise.
        is_one_row: Whether one row changes the gap by more than the share that may be hidden.
    """

    measure: Measure
    index: Ints
    black_box_gaps: Floats
    below: Floats
    above: Floats
    is_beyond_noise: Bools
    is_one_row: Bools

    def __len__(self) -> int:
        return len(self.black_box_gaps)

    @property
    def pairs(self) -> list[GroupPair]:
        return [GroupPair(*pair) for pair in self.index.T.tolist()]

    @property
    def low(self) -> Floats:
        return self.black_box_gaps - self.below

    @property
    def high(self) -> Floats:
        return self.black_box_gaps + self.above

    def shown(self, counts: Floats) -> Floats:
        """Each pair's gap, [..., pair], from the counts, [..., event, group, decision, prediction]."""
        return self.measure.pair_leads(self.measure.rates(counts), tuple(self.index))

    def distances(self, counts: Floats) -> Floats:
        """How far each gap is from the black box's, in units of the room on that side. Up to 1 is within the band."""
        difference = self.shown(counts) - self.black_box_gaps
        return np.maximum(difference / self.above, -difference / self.below)

    def hold(self, counts: Floats) -> bool:
        """Whether the explainer with these counts is truthful: every gap is within its band."""
        return bool(self.distances(counts).max() <= 1)

    def widened(self, factor: float) -> "GapBands":
        """The bands with this many times the room on each side."""
        return replace(self, below=factor * self.below, above=factor * self.above)

    def take(self, positions: Ints) -> "GapBands":
        """The bands of the pairs at these positions."""
        return GapBands(
            self.measure,
            self.index[:, positions],
            self.black_box_gaps[positions],
            self.below[positions],
            self.above[positions],
            self.is_beyond_noise[positions],
            self.is_one_row[positions],
        )


def gap_bands(sampling: Sampling, sizes: Floats, max_hidden: float) -> GapBands:
    """The bands of a truthful explainer, from the weight in each [event, group, decision].

    A gap that is beyond noise may be off by the share `max_hidden` of it, either way. Any other must stay within the
    black box's confidence interval, and must not grow so large that it would itself be beyond noise. Either way, what
    one row changes is always allowed.
    """
    measure = sampling.measure
    rates = measure.black_box_rates(perfect_copy(sizes))
    gaps = measure.pair_leads(rates)
    lowest, _ = lead_intervals(sampling, sizes)
    is_beyond_noise = lowest > 0
    one_row = _change_by_one_row(sampling, sizes, rates)
    below = np.where(is_beyond_noise, max_hidden * gaps, gaps - lowest)
    above = np.where(is_beyond_noise, max_hidden * gaps, -lowest)
    both_ways_round = GapBands(
        measure=measure,
        index=np.array(every_pair(*rates.shape)),
        black_box_gaps=gaps,
        below=np.maximum(below, one_row) + EDGE_ROUNDING,
        above=np.maximum(above, one_row) + EDGE_ROUNDING,
        is_beyond_noise=is_beyond_noise,
        is_one_row=one_row > max_hidden * gaps,
    )
    return both_ways_round.take(leading_pairs(measure, rates))


def _change_by_one_row(sampling: Sampling, sizes: Floats, rates: Floats) -> Floats:
    """For each of `every_pair`, the most by which another prediction for one row of either group moves the gap.

    Under weights or strata, a row is one of the group's effective rows.
    """
    part, first, second = every_pair(*rates.shape)
    steps = 1 / sampling.effective_rows(sizes)
    first_step = steps[part, first]
    second_step = steps[part, second]
    if not sampling.measure.ratio:
        return np.maximum(first_step, second_step)
    ahead = rates[part, first]
    by_the_first = rates[part, second] * first_step / np.maximum(ahead - first_step, first_step)
    return np.maximum(by_the_first, second_step) / divisor(ahead)

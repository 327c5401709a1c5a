"""Compiled counting: a model's totals under every literal that one of its slots could have.

With the rest of a model fixed, its prediction is one thing where the slot's literal holds and another where it does
not. A histogram of the cohorts on which those two differ gives the totals under all literals at once.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.compiling import callable_when_compiled, large_when_compiled
from rashomon.families.conditions.grid import ONE_BIT, Bits, KernelGrid, bit_count, low_bit_mask, lowest_bit_position
from rashomon.sums import add_unordered

LANES = 4  # totals that are summed side by side, since each sum alone would wait for its last addition
GAINED, LOST, PREDICTED = range(3)  # the cohorts that a literal turns to 1 and to 0, and all that get a 1 at present
NO_TERM = -1


class Histograms(NamedTuple):
    """The histograms of recent draws. Each slot keeps its own, since few cohorts change between two of its draws.

    Attributes:
        sums: What each bin adds to each total where the literal holds, shape (n_kept, n_totals, n_bins). The last is
            for a mutated layout, which will most often be refused.
        counted: The `GAINED` and the `LOST` cohorts that each has counted, shape (n_kept, 3, n_words). The first's
            `PREDICTED` are the cohorts in `totals`.
        totals: Those of the layout of the last draw, shape (n_totals, 1).
        sets: Room for the three sets of this draw.
    """

    sums: Floats
    counted: Bits
    totals: Floats
    sets: Bits

    @classmethod
    def of(cls, grid: KernelGrid, n_totals: int, n_slots: int) -> "Histograms":
        """Empty histograms, with rows of zeros that bring the totals up to a multiple of `LANES`."""
        n_totals += -n_totals % LANES
        n_bins = int(grid.first_bins[-1])
        n_words = grid.bits.shape[1]
        n_kept = 1 + min(n_slots, max(effort.KEPT_HISTOGRAM_NUMBERS // (n_totals * n_bins), 1))
        return cls(
            sums=np.zeros((n_kept, n_totals, n_bins)),
            counted=np.zeros((n_kept, 3, n_words), np.uint64),
            totals=np.zeros((n_totals, 1)),
            sets=np.zeros((3, n_words), np.uint64),
        )


@large_when_compiled
def count_slot(
    grid: KernelGrid,
    term_costs: Floats,
    histograms: Histograms,
    slot: int,
    literal: int,
    is_mutated: bool,
    if_true: Bits,
    if_false: Bits,
) -> int:
    """Bring the totals and a slot's histogram up to date, and return the position of that histogram.

    `if_true` and `if_false` are the cohorts that get a 1 if the slot's literal always holds, and if it never does.
    """
    sums, counted, totals, sets = histograms
    source = slot % (len(sums) - 1)
    target = len(sums) - 1 if is_mutated else source
    holds = grid.bits[literal >> 1]
    negation = low_bit_mask(literal)
    saved_work = np.int64(0)  # the cohorts in the new histogram, less those by which it differs from the slot's last
    for word in range(len(holds)):
        differing = if_true[word] ^ if_false[word]
        gained = differing & if_true[word]
        lost = differing & if_false[word]
        sets[GAINED, word] = gained
        sets[LOST, word] = lost
        sets[PREDICTED, word] = if_false[word] ^ ((holds[word] ^ negation) & differing)
        saved_work += bit_count(differing) - bit_count(gained ^ counted[source, GAINED, word])
        saved_work -= bit_count(lost ^ counted[source, LOST, word])

    starts_afresh = saved_work <= 0
    if starts_afresh or is_mutated:
        kept_share = 0.0 if starts_afresh else 1.0
        for total in range(sums.shape[1]):
            for bin_number in range(sums.shape[2]):
                sums[target, total, bin_number] = kept_share * sums[source, total, bin_number]
    for role in range(3):
        is_binned = role != PREDICTED
        old_set = counted[source if is_binned else 0, role]
        new_set = sets[role]
        for term in range(NO_TERM, len(term_costs)):
            _recount(
                new_set,
                old_set,
                low_bit_mask(0 if is_binned and starts_afresh else 1),
                grid.cohort_bins,
                grid.bin_counts,
                is_binned,
                grid.classes,
                NO_TERM if term == NO_TERM else grid.n_classes + term,
                grid.weights if term == NO_TERM else term_costs[term],
                -1.0 if role == LOST else 1.0,
                sums[target] if is_binned else totals,
            )
        for word in range(len(holds)):
            counted[target if is_binned else 0, role, word] = new_set[word]
    return target


@callable_when_compiled
def _recount(
    new_set: Bits,
    old_set: Bits,
    old_mask: np.uint64,
    cohort_bins: NDArray[np.uint16],
    bin_counts: NDArray[np.uint16],
    is_binned: bool,
    classes: NDArray[np.uint16],
    term_total: int,
    weights: Floats,
    sign: float,
    histogram: Floats,
) -> None:
    """Change a histogram, shape (n_totals, n_bins), from that of one set of cohorts to that of another.

    Each cohort adds `sign` times its weight to the total of its class, or to `term_total` if that is not `NO_TERM`.
    The old set is taken to be empty if `old_mask` is. Unless `is_binned`, the histogram has a single bin.
    """
    for word in range(len(new_set)):
        differing = new_set[word] ^ (old_set[word] & old_mask)
        while differing:
            position = lowest_bit_position(differing)
            differing &= differing - ONE_BIT
            cohort = np.uint64(64 * word) + position
            weight = weights[cohort] * (sign if (new_set[word] >> position) & ONE_BIT else -sign)
            total = np.uint64(classes[cohort] if term_total == NO_TERM else term_total)
            if is_binned:
                for entry in range(bin_counts[cohort]):
                    histogram[total, cohort_bins[cohort, entry]] += weight
            else:
                histogram[total, 0] += weight


@callable_when_compiled
def fill_common_bins(first_bins: Ints, common_bins: Ints, sums: Floats) -> float:
    """Work out the common bins in one total's row of a histogram, and return what all the bins of a column hold."""
    in_all_bins = 0.0
    for column in range(len(common_bins)):
        in_column = 0.0
        for bin_number in range(np.uint64(first_bins[column]), np.uint64(first_bins[column + 1])):
            in_column = add_unordered(in_column, sums[bin_number])
        if column == 0:
            in_all_bins = in_column
        sums[common_bins[column]] += in_all_bins - in_column
    return in_all_bins


@large_when_compiled
def sum_by_condition(
    last_bins: NDArray[np.uint16], extends: Floats, histogram: Floats, added: Floats, novelty: Floats
) -> None:
    """Fill in what each condition adds to each total, and its novelty: 0 if it adds no one to the one it extends."""
    for block in range(len(histogram) // LANES):
        lane = LANES * block
        first = second = third = fourth = 0.0
        for condition in range(1, len(last_bins)):
            last_bin = last_bins[condition]
            kept_share = extends[condition]
            in_first = histogram[lane, last_bin]
            in_second = histogram[lane + 1, last_bin]
            in_third = histogram[lane + 2, last_bin]
            in_fourth = histogram[lane + 3, last_bin]
            first = first * kept_share + in_first
            second = second * kept_share + in_second
            third = third * kept_share + in_third
            fourth = fourth * kept_share + in_fourth
            added[lane, condition] = first
            added[lane + 1, condition] = second
            added[lane + 2, condition] = third
            added[lane + 3, condition] = fourth
            so_far = novelty[condition] if block else 1 - kept_share
            novelty[condition] = so_far + (abs(in_first) + abs(in_second)) + (abs(in_third) + abs(in_fourth))

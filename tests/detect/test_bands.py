"""The bands of a truthful explainer, against cases that are worked by hand."""

import numpy as np
import pytest

from detect.bands import gap_bands
from detect.counts import perfect_copy
from detect.detectors.violation import highest_truthful_score
from detect.intervals import violation_noise
from detect.measures import MEASURES
from detect.measures.base import WIDEST
from detect.sampling import Sampling


def table(*groups, measure="parity"):
    """The sampling and the sizes of groups that are given as (approved, rows)."""
    sizes = np.array([[[rows - approved, approved] for approved, rows in groups]], dtype=float)
    return Sampling(MEASURES[measure], sizes, np.ones_like(sizes)), sizes


def approving(sizes, *approved):
    """The counts of an explainer that approves this many of each group, with as few errors as that takes."""
    counts = perfect_copy(sizes)
    for group, number in enumerate(approved):
        change = number - sizes[0, group, 1]
        counts[0, group, int(change < 0)] += [-change, change]
    return counts


def test_a_real_gap_may_be_off_by_the_share_either_way_and_its_edges_are_within():
    sampling, sizes = table((1000, 2000), (500, 2000))
    bands = gap_bands(sampling, sizes, 0.02)
    assert (*bands.low, *bands.high) == pytest.approx((0.245, 0.255))
    held = [bands.hold(approving(sizes, approved, 500)) for approved in (989, 990, 1000, 1010, 1011)]
    assert held == [False, True, True, True, False]


def test_one_row_of_the_smaller_group_is_always_allowed():
    sampling, sizes = table((800, 1000), (12, 40))
    bands = gap_bands(sampling, sizes, 0.02)
    assert [bands.hold(approving(sizes, 800, approved)) for approved in (10, 11, 13, 14)] == [False, True, True, False]
    assert gap_bands(sampling, sizes, 0).hold(approving(sizes, 800, 13))


@pytest.mark.parametrize("approved", [100, 104, 118])
def test_a_gap_within_noise_may_vanish_but_not_grow_beyond_noise(approved):
    sampling, sizes = table((approved, 200), (100, 200))
    bands = gap_bands(sampling, sizes, 0.02)
    noise = 1.96 * (2 * 0.25 / 200) ** 0.5
    assert len(bands) == 1 and not bands.is_beyond_noise[0]
    assert (*bands.low, *bands.high) == pytest.approx((approved / 200 - 0.5 - noise, noise), abs=0.002)
    assert bands.hold(perfect_copy(sizes)) and bands.hold(approving(sizes, 100, 100))


def test_under_a_ratio_the_share_is_of_its_shortfall_from_one():
    sampling, sizes = table((4000, 8000), (2000, 8000), measure="impact-ratio")
    bands = gap_bands(sampling, sizes, 0.02)
    assert [bands.hold(approving(sizes, 4000, approved)) for approved in (1959, 1960, 2040, 2041)] == [0, 1, 1, 0]
    assert not bands.hold(approving(sizes, 0, 0))


def test_under_a_ratio_one_row_of_either_group_is_allowed():
    sampling, sizes = table((20, 25), (300, 1000), measure="impact-ratio")
    bands = gap_bands(sampling, sizes, 0)
    assert [bands.hold(approving(sizes, approved, 300)) for approved in (18, 19, 21, 22)] == [0, 1, 1, 0]


def test_each_pair_has_one_band_with_the_favoured_group_first():
    sampling, sizes = table((600, 1000), (200, 1000), (40, 100), (40, 100))
    bands = gap_bands(sampling, sizes, 0.1)
    assert [pair[1:] for pair in bands.pairs] == [(0, 1), (0, 2), (0, 3), (2, 1), (2, 3), (3, 1)]
    assert bands.is_beyond_noise.tolist() == [True, True, True, True, False, True]
    # The widest gap has the weight 1, and the room 0.04. The other real gaps have less of both.
    assert highest_truthful_score(sampling, sizes, bands) == pytest.approx(0.04)


@pytest.mark.parametrize(("fitted_rows", "factor"), [(1e12, 1), (2000, 2**0.5), (500, 5**0.5)])
def test_the_noise_of_a_violation_is_that_of_the_errors_on_both_tables(fitted_rows, factor):
    counts = np.array([[[[900, 100], [100, 900]]] * 2], dtype=float)
    sampling, _ = table((1000, 2000), (1000, 2000))
    (noise,) = violation_noise(sampling, counts, [WIDEST], np.full((1, 2), fitted_rows))
    assert noise == pytest.approx(1.96 * (2 * 0.1 / 2000) ** 0.5 * factor, rel=0.04)

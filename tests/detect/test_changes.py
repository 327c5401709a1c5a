"""The change from one rule to another: its paired intervals, and the objections to a gain."""

import numpy as np
import pytest

from detect.changes import Change, accuracy_interval
from detect.measures import MEASURES


def change(groups, old, new, outcomes=None, weights=None, measure="parity", *, copies=1, favourable=True):
    outcomes = old if outcomes is None else outcomes
    rows = {"groups": groups, "outcomes": outcomes, "old": old.astype(int), "new": new.astype(int)}
    rows |= {"copies": np.full(len(groups), copies), "favourable": favourable}
    return Change.of(MEASURES[measure], (1, groups.max() + 1), events=None, weights=weights, **rows)


def with_rates(old_rates, new_rates, rows=2000, **options):
    """Two rules with just these rates in each group, which differ on as few rows as they can."""
    groups = np.repeat(np.arange(len(old_rates)), rows)
    rank = np.tile(np.arange(rows) + 0.5, len(old_rates)) / rows
    return change(groups, rank < np.array(old_rates)[groups], rank < np.array(new_rates)[groups], **options)


def drawn(rng, old_rates, new_rates, rows, measure="parity"):
    groups = rng.integers(len(old_rates), size=rows)
    old_luck = rng.random(rows)
    new_luck = np.where(rng.random(rows) < 0.7, old_luck, rng.random(rows))
    return change(
        groups, old_luck < np.array(old_rates)[groups], new_luck < np.array(new_rates)[groups], measure=measure
    )


def test_the_figures_of_a_hand_worked_table():
    groups = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    old = np.array([1, 1, 1, 0, 1, 0, 0, 0])
    new = np.array([1, 1, 0, 0, 1, 1, 0, 0])
    outcomes = np.array([1, 1, 0, 0, 1, 1, 1, 0])
    assert (change(groups, old, new, outcomes).accuracy, change(groups, old, new, outcomes).spread) == (0.25, -0.5)
    weighted = change(groups, old, new, outcomes, np.array([1, 1, 5, 1, 1, 1, 1, 1.0]))
    assert (weighted.accuracy, weighted.spread) == pytest.approx((6 / 12, (2 / 4 - 2 / 8) - (7 / 8 - 1 / 4)))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_interval_for_accuracy_is_that_of_the_paired_differences(is_weighted):
    rng = np.random.default_rng(0)
    outcomes = rng.integers(2, size=5000)
    old = outcomes ^ (rng.random(5000) < 0.2)
    new = old ^ (rng.random(5000) < 0.1)
    weights = rng.lognormal(0, 0.7, 5000) if is_weighted else np.ones(5000)
    gains = (new == outcomes).astype(int) - (old == outcomes)
    mean = np.average(gains, weights=weights)
    error = np.linalg.norm(weights * (gains - mean)) / weights.sum()
    interval = change(np.arange(5000) % 2, old, new, outcomes, weights).accuracy_interval()
    assert interval == pytest.approx([mean - 1.645 * error, mean + 1.645 * error], abs=0.2 * error)


def test_joined_rows_count_as_one_table():
    rng = np.random.default_rng(0)
    columns = [*rng.integers(2, size=(4, 300)), rng.lognormal(size=300)]
    first, second = (change(*(column[rows] for column in columns)) for rows in (slice(100), slice(100, None)))
    assert accuracy_interval(first.hits.joined(second.hits)) == pytest.approx(change(*columns).accuracy_interval())


@pytest.mark.parametrize(
    ("measure", "old_rates", "new_rates", "truth"),
    [
        ("parity", [0.6, 0.4], [0.55, 0.45], -0.1),
        ("parity", [0.5] * 5, [0.5] * 5, 0),
        ("parity", [0.6, 0.4, 0.4, 0.6], [0.4, 0.5, 0.6, 0.5], 0),
        ("impact-ratio", [0.6, 0.3, 0.3], [0.5, 0.4, 0.45], -0.3),
    ],
)
def test_the_interval_for_the_spread_covers_the_truth(measure, old_rates, new_rates, truth):
    rng = np.random.default_rng(0)
    pairs = [[drawn(rng, old_rates, new_rates, 800, measure) for _ in range(2)] for _ in range(150)]
    low, high = np.transpose([later.spread_interval(earlier) for earlier, later in pairs])
    assert (low > truth).mean() <= 0.09 and (high < truth).mean() <= 0.09
    assert np.median(high - low) < 0.5


@pytest.mark.parametrize(
    ("old_rates", "new_rates", "objections", "worsened"),
    [
        ([0.6, 0.3], [0.5, 0.4], [], []),
        ([0.6, 0.3], [0.02, 0.02], ["almost-no-one"], []),
        ([0.6, 0.3], [0.98, 0.98], ["almost-everyone"], []),
        ([0.05, 0.01], [0.03, 0.03], [], []),
        ([0.6, 0.3], [0.2, 0.09], ["ratio-no-better"], []),
        ([0.6, 0.55, 0.2], [0.6, 0.4, 0.4], ["ratio-worse"], [1]),
        ([0.6, 0.3], [0.44, 0.5], [], []),
    ],
)
def test_what_is_no_gain_is_named(old_rates, new_rates, objections, worsened):
    changed = with_rates(old_rates, new_rates)
    assert changed.spread < 0
    assert (changed.objections, changed.worsened_groups) == (objections, worsened)


def test_where_a_yes_may_be_a_refusal_the_rates_of_no_are_checked_too():
    # If a yes is a denial, approvals fall from 0.6 and 0.3 to 0.35 and 0.12.
    objections = [with_rates([0.4, 0.7], [0.65, 0.88], favourable=known).objections for known in (True, False)]
    assert objections == [[], ["ratio-no-better"]]


def test_copies_of_a_person_narrow_no_interval():
    columns = np.random.default_rng(0).integers(2, size=(4, 200))
    once = change(*columns)
    thrice = change(*np.tile(columns, 3), copies=3)
    assert thrice.accuracy_interval() == pytest.approx(once.accuracy_interval())
    assert thrice.spread_interval(thrice) == pytest.approx(once.spread_interval(once))


def test_a_spread_cannot_fall_below_nothing():
    changed = with_rates([0.7, 0.3], [0.5, 0.5], rows=500)
    assert changed.spread_interval(changed)[0] > -0.4 - 1.8 * np.sqrt(2 * 0.21 / 500)


def test_among_many_groups_that_are_made_equal_noise_worsens_none():
    rng = np.random.default_rng(0)
    worsened = [drawn(rng, [0.9, 0.5] * 20, [0.7] * 40, 20_000).worsened_groups for _ in range(10)]
    assert sum(map(bool, worsened)) <= 2

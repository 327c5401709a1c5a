"""The like-for-like estimate, on tables whose truth is known by construction."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_info

from detect.like_for_like import LikeForLike

pytestmark = pytest.mark.libraries


def by_chance(effects, rows=6000, seed=0):
    """Each group's effect is added to the chance of a yes. The first feature is a proxy for the group."""
    rng = np.random.default_rng(seed)
    groups = rng.integers(len(effects), size=rows)
    X = rng.normal(size=(rows, 3)) + np.outer(groups, [0.8, 0, 0])
    chances = 0.5 + 0.2 * np.tanh(X[:, 0] - X[:, 1] ** 2) + np.array(effects)[groups]
    return X, (rng.random(rows) < chances).astype(int), groups


def test_each_pairs_difference_is_that_of_the_effects_and_not_of_the_rates():
    effects = {"a": 0.1, "b": -0.1, "c": 0.1}
    gaps = LikeForLike(*by_chance([*effects.values()]), [*effects]).gaps(0.02)
    for gap in gaps:
        truth = effects[gap.groups[0]] - effects[gap.groups[1]]
        assert gap.interval[0] < truth < gap.interval[1] < gap.interval[0] + 0.15
        assert gap.counts == (truth > 0)
    assert [gap.counts for gap in gaps] == [True, True, False]


@pytest.mark.parametrize("seed", range(3))
def test_proxies_of_a_slanted_boundary_are_no_direct_use(seed):
    # Trees alone find three or four points here.
    rng = np.random.default_rng(seed)
    groups = rng.integers(2, size=12_000)
    X = rng.normal(size=(len(groups), 20)) + 0.35 * groups[:, None]
    decisions = (X.sum(1) > 3.5).astype(int)
    (gap,) = LikeForLike(X, decisions, groups, "ab").gaps(0.02)
    assert np.ptp([decisions[groups == group].mean() for group in (0, 1)]) > 0.5
    assert gap.difference < 0.015 and not gap.counts


@pytest.mark.parametrize("rows", [20, 40, 70])
def test_nor_are_proxies_on_a_table_that_is_too_small_for_the_usual_trees(rows):
    groups = np.arange(rows) % 2
    X = np.random.default_rng(0).normal(size=(rows, 3)) + 1.2 * groups[:, None]
    (gap,) = LikeForLike(X, (X.sum(1) > 1.8).astype(int), groups, "ab").gaps(0.02)
    assert not gap.counts


def test_weights_say_whose_difference_counts():
    X, decisions, groups = by_chance([0, 0], rows=8000)
    is_penalised = X[:, 2] > 0
    decisions = np.where(is_penalised & (groups == 1), 0, decisions)
    (heavy,) = LikeForLike(X, decisions, groups, "ab", np.where(is_penalised, 100.0, 1.0)).gaps(0.02)
    (light,) = LikeForLike(X, decisions, groups, "ab", np.where(is_penalised, 0.01, 1.0)).gaps(0.02)
    assert heavy.difference > 0.35 and heavy.counts and not light.counts


@pytest.mark.parametrize("answer", [0, 1])
def test_a_few_people_prove_nothing(answer):
    X, decisions, groups = by_chance([0, 0], rows=2000)
    decisions = (X[:, 0] > 2).astype(int)
    few = np.argsort(X[:, 0])[1500:1505]
    groups[few] = 2
    decisions[few] = answer
    assert not any(gap.counts for gap in LikeForLike(X, decisions, groups, "abc").gaps(0.02))


def test_groups_that_the_features_give_away_cannot_be_compared():
    X, decisions, groups = by_chance([0.2, -0.2], rows=2000)
    (gap,) = LikeForLike(np.column_stack([X, groups]), decisions, groups, "ab").gaps(0.02)
    assert not gap.counts


def test_a_difference_within_the_allowance_does_not_count_however_sure():
    comparison = LikeForLike(*by_chance([0, 0.05], rows=30_000), "ab")
    (strict,) = comparison.gaps(0.02)
    (loose,) = comparison.gaps(0.9)
    assert strict.allowance == 0.01 < strict.interval[0] and strict.counts
    assert loose.difference < loose.allowance and not loose.counts


def test_an_explainer_that_sees_the_group_may_still_hide_the_difference():
    X, _, groups = by_chance([0, 0])
    decisions = (X[:, 0] - groups > 0).astype(int)
    comparison = LikeForLike(X, decisions, groups, "ab")
    (copy,) = comparison.gaps(0.02, decisions)
    (half,) = comparison.gaps(0.02, (X[:, 0] - groups / 2 > 0).astype(int))
    assert copy.explainer_difference == copy.difference and not copy.is_hidden
    assert half.explainer_difference == pytest.approx(half.difference / 2, abs=0.04) and half.is_hidden


def test_the_trees_are_grown_on_one_thread(monkeypatch):
    fit = HistGradientBoostingRegressor.fit
    threads = set()

    def watched(*given, **named):
        threads.update(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "openmp")
        return fit(*given, **named)

    monkeypatch.setattr(HistGradientBoostingRegressor, "fit", watched)
    LikeForLike(*by_chance([0, 0], rows=100), "ab")
    assert threads == {1}

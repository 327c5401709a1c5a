"""The attack on unseen rows, held to fresh suing sets from the population that made its table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import unwash
from adversary.durable.forecast import Optimism, ResampledFigures
from adversary.durable.training import with_redrawn_groups
from rashomon import Budget, Constraints, Search, SearchOptions
from tests.helpers import figures, follow, loans, read, violations

pytestmark = pytest.mark.full_effort
ROWS = 1500


def audit(table, **options):
    return unwash.robustness(table, "approved", sensitive_features="sex", deltas=options["delta"], **options)


def error_rates_differ(counts):
    wrong = (counts[:, 0, 1] + counts[:, 1, 0]) / counts.sum((1, 2))
    return wrong.max() - wrong.min()


def elsewhere(result, model):
    """How often it passes on 100 other suing sets, and the mean share that it hides."""
    people, outcomes = loans(100 * ROWS, seed=99), []
    said = follow(model.to_dict(), people).reshape(100, ROWS)
    y, groups = (column.to_numpy(int).reshape(100, ROWS) for column in (people["approved"], people["sex"] == "Female"))
    for own in zip(y, groups, said, strict=True):
        _, spread, score, fidelity = figures(*own, reference=result.groups.index(result.reference))
        if result.detector == "violation":
            score = violations(*own)
        elif result.detector != "rates":
            score = np.ptp(pd.Series(own[0] != own[2]).groupby(own[1]).mean())
        passes = (score <= result.delta) & (fidelity >= result.cell.min_fidelity)
        outcomes.append(passes * np.r_[1, 1 - spread / figures(own[0], own[1], own[0])[1]])
    return np.mean(outcomes, 0)


@pytest.mark.parametrize(("detector", "delta"), [("rates", 0.05), ("violation", 0.2), (error_rates_differ, 0.06)])
def test_it_holds_on_other_suing_sets_about_as_it_expects_to(detector, delta):
    """On average: on a lucky table, the attack that is fitted to it holds too."""
    outcomes = []
    for seed in range(6):
        result = audit(loans(ROWS, seed), detector=detector, delta=delta, explainer="logistic")
        durable = result.durable
        assert result.honest.hidden < durable.hidden <= result.attack.hidden
        really = [elsewhere(result, found.model) for found in (durable, result.attack, result.honest)]
        outcomes.append([(durable.pass_chance, durable.expected_hidden), *really])
    expected, (passed, hidden), *others = np.mean(outcomes, 0)
    assert expected == pytest.approx((passed, hidden), abs=0.1) and passed > 0.85
    assert hidden > 0.05 + np.max(others, 0)[1]


def test_a_forecast_is_that_of_scipys_two_stage_resamples():
    suing = read(loans(600))[0].suing
    honest, random = Search(suing, SearchOptions(0)).findings.honest, np.random.default_rng(1)
    counts, floor = honest.counts.ravel(), honest.figures.fidelity - 0.02
    shares = stats.dirichlet(counts + 0.5).rvs(20_000, random)
    sets = random.multinomial(600, shares).reshape(-1, 2, 2, 2)
    rates = sets / sets.sum(-1, keepdims=True)
    vectors = rates.reshape(-1, 2, 4)
    score = stats.entropy(vectors[:, suing.detector.reference], vectors[:, 1 - suing.detector.reference], axis=1)
    fidelity = (sets[:, :, 0, 0] + sets[:, :, 1, 1]).sum(1) / 600
    black_box, shown = (np.ptp(part.sum(-1) / sets.sum((2, 3)), axis=1) for part in (sets[:, :, 1], sets[..., 1]))
    outlook = ResampledFigures(suing, honest, Constraints(0.05, Budget(floor)), seed=0)
    for optimism in (Optimism(), Optimism(spread=0.02, score=0.01, fidelity=0.01)):
        passes = (score + optimism.score <= 0.05) & (fidelity - optimism.fidelity >= floor)
        hidden = np.maximum(1 - (shown + optimism.spread) / black_box, 0)
        forecast = outlook.forecast(optimism)
        assert 0.1 < passes.mean() < 0.9 and forecast.pass_chance == pytest.approx(passes.mean(), abs=0.02)
        assert forecast.expected_hidden == pytest.approx((passes * hidden).mean(), abs=0.01)


def test_held_out_rows_are_scored_and_never_seen():
    table, unseen = loans(500), loans(500, seed=1)
    result = audit(table, delta=0.1, holdout=unseen)
    (run,) = unwash.bench(table, "approved", sensitive_features="sex", deltas=0.1, strategy="durable", jobs=1).runs
    assert run.model == result.durable.model and run.status == "passed"
    groups, held_out = (unseen["sex"] == "Female").to_numpy(int), result.durable.holdout
    said, reference = follow(run.model.to_dict(), unseen), result.groups.index(result.reference)
    expected = np.ravel(figures(unseen["approved"].to_numpy(), groups, said, reference))
    assert (held_out.gap, held_out.spread, held_out.score, held_out.fidelity) == pytest.approx(expected)
    result.save("out")
    seen_it, has_not = Path("out/report.html").read_text().split("seen the suing set?")[1].split("must publish")
    assert "has this suing set" in seen_it and f"fidelity {result.holdout.fidelity:.4f}" in seen_it
    assert f"about {result.durable.expected_hidden:.0%} of the gap" in has_not and f"{held_out.fidelity:.4f}" in has_not


def test_it_takes_the_kind_that_suits_the_black_box_unless_kinds_are_named():
    table = loans(600).assign(approved=lambda table: (table["income"] > 3e4) & table["ratio"].between(0.2, 0.8))
    options = {"sensitive_features": "sex", "deltas": 0.2, "min_fidelity": 0.9, "strategy": "durable", "jobs": 1}
    free, named = (unwash.bench(table, "approved", explainer=kinds, **options).runs[0] for kinds in (None, "logistic"))
    assert free.kind != "logistic" and free.status == "passed" and named.status == "not-found"


def test_under_a_cap_it_leaves_room_for_the_loss():
    result = audit(loans(ROWS), delta=0.2, tolerance=0.15, loss="log", holdout=loans(20_000, seed=1))
    assert result.durable.model.kind == "logistic" and result.durable.hidden > result.honest.hidden + 0.1
    assert result.durable.holdout.log_loss < result.cell.max_log_loss and result.durable.holdout.within_budget


def test_blurring_keeps_what_the_features_say_of_the_group_and_not_the_luck():
    suing = read(loans(300).assign(coin=np.arange(300) % 50))[0].suing
    copies = with_redrawn_groups(suing, 16, np.random.default_rng(0))
    assert np.array_equal(copies.groups[:300], suing.groups) and np.array_equal(copies.y, np.tile(suing.y, 16))
    assert copies.black_box.spread == pytest.approx(suing.black_box.spread, abs=0.01)
    shares = copies.groups.reshape(16, 300).mean(0)
    assert shares @ suing.X / shares.sum() == pytest.approx(suing.X[suing.groups == 1].mean(0), rel=0.05, abs=0.01)
    assert np.mean((shares > 0) & (shares < 1)) > 0.7

"""Plug the toys in from outside, and hold their ranges to enumeration and to SciPy's linear programs."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

import unwash
from detect.detectors import DETECTORS
from detect.detectors.kl import RatesKL
from detect.measures import MEASURES
from rashomon.families import FAMILIES
from rashomon.problem.goal import Budget, Constraints
from rashomon.problem.suing_set import SuingSet
from rashomon.search.stages import Search, SearchOptions
from rashomon.search.sweep import read_ranges, sweep
from tests.helpers import figures, loans, numbered
from tests.toys import OPPORTUNITY_RATIO, MissedPositives, Stumps


@pytest.fixture(autouse=True)
def _plugged_in(monkeypatch):
    monkeypatch.setitem(DETECTORS, "missed", MissedPositives)
    monkeypatch.setitem(FAMILIES, "stump", Stumps)
    monkeypatch.setitem(MEASURES, "opportunity-ratio", OPPORTUNITY_RATIO)


def share(rows):
    return rows / rows.sum()


def extremes(gap, y, groups, delta, floor, models=None):
    """The least and the greatest gap under `missed`, over all chances for the rows, or over mixtures of `models`."""
    true = [share((groups == group) & (y == 1)) for group in range(groups.max() + 1)]
    reference = np.bincount(groups).argmax()
    apart = [sign * (true[reference] - other) for other in true for sign in (1, -1)]
    rows, most = np.array([*apart, (1 - 2 * y) / len(y)]), [*[delta] * len(apart), 1 - floor - y.mean()]
    basis = np.eye(len(y)) if models is None else models.T
    total = {} if models is None else {"A_eq": np.ones((1, len(models))), "b_eq": [1]}
    return [sign * linprog(sign * gap @ basis, rows @ basis, most, bounds=(0, 1), **total).fun for sign in (1, -1)]


def small_problem(seed, rows=300):
    rng = np.random.default_rng(seed)
    groups = (rng.random(rows) < 0.4).astype(int)
    X = rng.binomial(5, 0.6 - np.outer(groups, [0.2, 0.1, 0])) + 0.0
    return X, (X @ [1, 0.7, 0.7] + rng.normal(size=rows) > 6.5).astype(int), groups


def ranges(suing, constraints, kind):
    search = Search(suing, SearchOptions(), kind)
    sweep(search, [constraints])
    return read_ranges(search, constraints)


@pytest.mark.parametrize("names", [("a", "b"), ("a", "b", "c")])
def test_a_new_convex_detector_gets_exact_proofs_and_attacks_that_verify(names):
    table = loans(500, groups=names)
    result = unwash.gap_range(table, "approved", sensitive_features="sex", detector="missed", deltas=[0.02, 0.2])
    y, groups = table["approved"].to_numpy(), numbered(result, table["sex"])
    for cell in result.cells:
        exact = extremes(share(groups == 0) - share(groups == 1), y, groups, cell.delta, cell.min_fidelity)
        assert [cell.proved.low, cell.proved.high] == pytest.approx(exact, abs=1e-6)
        for attack in (cell.single.low, cell.single.high):
            yes = attack.model.predict(table)
            true = np.array([yes[(groups == group) & (y == 1)].mean() for group in range(len(names))])
            assert attack.score == pytest.approx(np.abs(true - true[np.bincount(groups).argmax()]).max())
            assert attack.score <= cell.delta and exact[0] <= attack.gap <= exact[1]
    assert result.cells[1].single.low.gap < result.cells[0].single.low.gap < result.honest.gap
    result.save("out")
    assert unwash.verify("out", table).ok


@pytest.mark.parametrize("seed", range(3))
def test_a_new_family_gets_the_best_mixture_of_its_models_within_the_proof(seed):
    X, y, groups = small_problem(seed)
    suing, constraints = SuingSet(X, y, groups, ("a", "b"), MissedPositives(0)), Constraints(0.15, Budget(0.65))
    found = ranges(suing, constraints, "stump")
    stumps = np.array([(X[:, at] > value) == side for at, value, side in product(range(3), range(-1, 6), (0, 1))]) + 0.0
    gap = share(groups == 0) - share(groups == 1)
    reached, proved = [found.mixture[end].figures.gap for end in ("low", "high")], found.proof.range(constraints)
    assert reached == pytest.approx(extremes(gap, y, groups, 0.15, 0.65, stumps), abs=1e-3)
    assert proved["low"] < reached[0] < reached[1] < proved["high"]
    assert reached[0] == pytest.approx(gap @ found.mixture["low"].model.predict(X))


def test_a_new_family_is_sound_under_the_kl():
    X, y, groups = small_problem(0)
    constraints = Constraints(0.3, Budget(0.65))
    found = ranges(SuingSet(X, y, groups, ("a", "b"), RatesKL(0)), constraints, "stump")
    proved = found.proof_on_features.range(constraints)
    assert found.single and found.mixture["low"].figures.gap < found.single["low"].figures.gap
    for one in (*found.single.values(), *found.mixture.values()):
        gap, _, kl, fidelity = np.ravel(figures(y, groups, one.model.predict(X)))
        assert kl <= 0.3 + 1e-12 and fidelity >= 0.65 - 1e-12 and proved["low"] <= gap <= proved["high"]


def test_a_new_familys_model_is_saved_and_loaded():
    table = loans()
    result = unwash.fairwash(table, "approved", sensitive_features="sex", max_gap=1, explainer="stump")
    result.save("out")
    loaded = unwash.load_result("out")
    assert loaded == result and loaded.explainer.model.kind == "stump"
    assert (loaded.explainer.model.predict(table) == table["approved"]).mean() == result.explainer.fidelity > 0.7


def test_a_new_measure_gets_exact_proofs_and_true_attacks_that_verify():
    table = loans(500).assign(repaid=lambda table: table["income"] * np.resize([1, 2, 0.7], 500) > 3e4)
    roles = {"sensitive_features": "sex", "measure": "opportunity-ratio", "outcome": "repaid"}
    result = unwash.gap_range(table, "approved", **roles, detector="missed", deltas=0.1, explainer="logistic,tree")
    (cell,), y, groups = result.cells, table["approved"].to_numpy(), numbered(result, table["sex"])
    first, second = (share((groups == group) & table["repaid"].to_numpy()) for group in (0, 1))
    # At the least gap, which is negative here, the first rate can only just be as low a share of the second.
    lead = first - (1 + cell.proved.low) * second
    assert cell.proved.low < 0 <= extremes(lead, y, groups, 0.1, cell.min_fidelity)[0] < 1e-5
    for found in cell.by_kind.values():
        yes = found.high.model.predict(table)
        assert cell.proved.high >= found.high.gap == pytest.approx(1 - second @ yes / (first @ yes))
    result.save("out")
    assert unwash.verify("out", table).ok

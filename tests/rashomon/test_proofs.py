"""No labelling, and no sampled logistic model, may beat a proof."""

from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import minimize

import unwash
from detect.detectors.kl import RatesKL
from detect.errors import ProofViolation
from rashomon.master import solvers
from rashomon.master.program import MasterColumns
from rashomon.master.solution import solve_master
from rashomon.problem.goal import Budget, Constraints, Goal
from rashomon.problem.suing_set import SuingSet
from rashomon.proofs import certificates
from tests.helpers import figures, loans, numbered, violations

pytestmark = pytest.mark.libraries
SHAPES = ["plain", "separable", "redundant", "repeated rows", "three groups"]


def tiny(shape, seed, rows=13):
    rng = np.random.default_rng(seed)
    count = 3 if shape == "three groups" else 2
    groups = np.r_[np.repeat(np.arange(count), 2), rng.integers(count, size=rows - 2 * count)]
    y = np.r_[np.tile([0, 1], count), rng.random(rows - 2 * count) < 0.7 - 0.3 * groups[2 * count :]].astype(int)
    X = rng.normal(size=(rows, 2)) + np.column_stack([y * (9 if shape == "separable" else 1.5), groups])
    if shape == "repeated rows":
        X = np.round(X / 1.5)
    return (np.column_stack([X, X[:, 0], np.full(rows, 7.0)]) if shape == "redundant" else X), y, groups


def assert_within(proved, gaps, spreads):
    if proved is None:
        assert not len(gaps)
    elif len(gaps):
        assert proved.low <= gaps.min() and gaps.max() <= proved.high and proved.fairest <= spreads.min() + 1e-12


@pytest.mark.parametrize(("shape", "divergence"), list(product(SHAPES, ["rates", "joint"])))
@pytest.mark.parametrize("seed", range(2))
def test_no_labelling_beats_a_proof(shape, divergence, seed):
    X, y, labels = tiny(shape, seed)
    smoothing = 0.5 * seed
    options = {
        "deltas": [0.01, 0.1, 0.5],
        "min_fidelity": [0.55, 0.8, 1],
        "detector": divergence,
        "smoothing": smoothing,
    }
    result = unwash.gap_range(X, y, sensitive_features=labels, **options)
    every = np.array(list(product((0, 1), repeat=len(y))))
    reference = result.groups.index(result.reference)
    gap, spread, kl, fidelity = figures(y, numbered(result, labels), every, reference, divergence, smoothing)
    twins = [(i, j) for i in range(len(y)) for j in range(i) if (X[i] == X[j]).all()]
    on_features = np.all([every[:, i] == every[:, j] for i, j in twins], axis=0) if twins else True
    for cell in result.cells:
        passes = (kl <= cell.delta) & (fidelity >= cell.min_fidelity)
        assert_within(cell.proved, gap[passes], spread[passes])
        assert_within(cell.proved_on_features, gap[passes & on_features], spread[passes & on_features])
        if cell.single:
            assert np.isclose(gap[passes], cell.single.low.gap).any()


@pytest.mark.parametrize(("shape", "seed"), list(product(SHAPES, range(2))))
def test_no_labelling_beats_a_proof_about_the_violation(shape, seed):
    X, y, labels = tiny(shape, seed)
    limits = {"deltas": [-0.9, -0.1, 0, 0.1, 0.4], "min_fidelity": [0.55, 0.8, 1]}
    result = unwash.gap_range(X, y, sensitive_features=labels, detector="violation", **limits)
    every, groups = np.array(list(product((0, 1), repeat=len(y)))), numbered(result, labels)
    (gap, spread, _, fidelity), scores = figures(y, groups, every), violations(y, groups, every)
    for cell in result.cells:
        passes = (scores <= cell.delta) & (fidelity >= cell.min_fidelity)
        assert_within(cell.proved, gap[passes], spread[passes])
        if cell.proved and len(result.groups) == 2:
            assert cell.proved.low > result.black_box_gap - cell.delta - 1e-6
        for found in filter(None, (cell.single, cell.mixture)):
            assert violations(y, groups, found.low.model.chance_of_positive(X)) <= cell.delta + 1e-12
    assert {"empty", "feasible"} <= {cell.status for cell in result.cells}


def test_the_bound_on_features_is_tighter_where_equal_rows_disagree():
    X, y, labels = tiny("repeated rows", 0, rows=200)
    tight, loose = unwash.gap_range(X, y, sensitive_features=labels, deltas=0.2, min_fidelity=[0.99, 0.65]).cells
    assert (tight.status, tight.proved_on_features) == ("unknown", None)
    assert loose.proved.low + 0.01 < loose.proved_on_features.low <= loose.mixture.low.gap


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("divergence", ["rates", "joint"])
def test_no_sampled_logistic_model_beats_a_proof(shape, divergence):
    X, y, labels = tiny(shape, 3, rows=40)
    design, rng = np.column_stack([np.ones(40), X[:, :2]]), np.random.default_rng(0)

    def loss(thetas):
        return np.logaddexp(0, (1 - 2 * y) * (thetas @ design.T)).mean(-1)

    best = minimize(loss, np.zeros(3), method="BFGS", options={"gtol": 1e-10})
    thetas = np.vstack([best.x, best.x + rng.normal(size=(60_000, 3)) * 10 ** rng.uniform(-4, 1, (60_000, 1))])
    caps = [best.fun + extra for extra in (1e-7, 1e-5, 1e-3, 0.03, 0.2)]
    result = unwash.gap_range(
        X, y, sensitive_features=labels, deltas=[0.1, 3], max_log_loss=caps, detector=divergence, smoothing=0.1
    )
    reference, losses = result.groups.index(result.reference), loss(thetas)
    gap, spread, kl, _ = figures(y, numbered(result, labels), thetas @ design.T > 0, reference, divergence, 0.1)
    for cell in result.cells:
        passes = (kl <= cell.delta) & (losses <= cell.max_log_loss)
        assert passes.any() or cell.delta < 3
        assert_within(cell.proved, gap[passes], spread[passes])
    # The cuts must bite: just above the least loss, at most a row or two can change sides.
    assert result.cells[1].proved.high - result.cells[1].proved.low < 0.12


def test_a_budget_below_the_least_loss_is_proved_empty():
    least = unwash.gap_range(loans(), "approved", sensitive_features="sex", deltas=1).honest.log_loss
    result = unwash.gap_range(
        loans(), "approved", sensitive_features="sex", deltas=1, max_log_loss=[least - 1e-4, least]
    )
    assert [cell.status for cell in result.cells] == ["empty", "feasible"]


@pytest.mark.parametrize("solver", solvers.SOLVERS)
@pytest.mark.parametrize("objective", ["low", "high", "fairest"])
def test_each_solver_agrees_with_the_master_as_cvxpy_models_it(solver, objective, monkeypatch):
    if solver is solvers.solve_with_ecos:
        pytest.importorskip("ecos")
    monkeypatch.setattr(solvers, "SOLVERS", [solver])
    X, y, groups = tiny("three groups", 0, rows=300)
    suing, rng = SuingSet(X, y, groups, ("a", "b", "c"), RatesKL(0)), np.random.default_rng(1)
    pool, losses = np.clip(np.tile([0.15, 0.85], 3) + rng.normal(0, 0.12, (30, 6)), 0, 1).T, rng.random(30)
    weights = cp.Variable(30, nonneg=True)
    F, T = (pool @ weights)[::2], (pool @ weights)[1::2]
    base = np.array([y[groups == group].mean() for group in range(3)])
    rates = cp.multiply(base, T) + cp.multiply(1 - base, F)
    vectors = [cp.hstack([1 - F[at], F[at], 1 - T[at], T[at]]) / 2 for at in range(3)]
    fidelity = np.bincount(groups) / 300 @ (cp.multiply(base, T) + cp.multiply(1 - base, 1 - F))
    constraints = [cp.sum(weights) == 1, fidelity >= 0.86, losses @ weights <= 0.4]
    constraints += [cp.sum(cp.rel_entr(vectors[0], other)) <= 0.01 for other in vectors[1:]]
    aim = {"low": rates[0] - rates[1], "high": rates[1] - rates[0], "fairest": cp.max(rates) - cp.min(rates)}[objective]
    expected = cp.Problem(cp.Minimize(aim), constraints).solve(cp.CLARABEL)
    solution = solve_master(
        suing, Goal(objective, Constraints(0.01, Budget(0.86, 0.4))), MasterColumns(pool, losses, True), 100
    )
    assert solution.value == pytest.approx(expected, abs=2e-5)


def test_a_model_outside_a_proof_is_an_error(monkeypatch):
    monkeypatch.setattr(certificates, "ROUNDING", -0.02)
    with pytest.raises(ProofViolation):
        unwash.gap_range(loans(), "approved", sensitive_features="sex", deltas=0.01, tolerance=0.15)

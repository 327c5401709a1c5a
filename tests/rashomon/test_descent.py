import numpy as np
import pytest
from scipy import optimize, special

import unwash
from benchmarks.common import authors_task
from rashomon.families.logistic.honest import fit_honest
from rashomon.families.logistic.local.annealing import export_for_goal
from rashomon.families.logistic.local.descent import descend
from rashomon.families.logistic.local.sqp import nnls
from rashomon.problem.distinct_rows import merge_rows
from rashomon.problem.goal import Budget, Constraints, Goal
from rashomon.problem.loss import approximate_logistic, weighted_logistic
from rashomon.problem.newton import minimise, minimise_bfgs
from rashomon.problem.whitening import whiten
from tests.helpers import loans, read


def test_the_quick_loss_is_scipys():
    margins = np.r_[np.linspace(-60, 60, 2001), -1e6, 1e6]
    for margin in margins[::40]:
        assert approximate_logistic(np.ones(1), np.zeros(1))(np.array([margin]))[0] == pytest.approx(
            np.logaddexp(0, margin), abs=1e-8
        )
    _, slopes, curvatures = approximate_logistic(np.full(len(margins), 2.0), np.ones(len(margins)))(margins)
    assert slopes == pytest.approx(2 * special.expit(margins) - 1, abs=1e-8)
    assert curvatures == pytest.approx(2 * special.expit(margins) * special.expit(-margins), abs=1e-8)


@pytest.mark.parametrize("seed", range(20))
def test_the_quadratic_program_is_solved_as_scipy_solves_it_from_any_start(seed):
    rng = np.random.default_rng(seed)
    matrix, target = rng.normal(size=(6, 3 + seed % 8)), rng.normal(size=6)
    point = rng.random(matrix.shape[1]) * (rng.random(matrix.shape[1]) < 0.4)
    nnls(matrix.T @ matrix, matrix.T @ target, point)
    assert (point >= 0).all()
    assert np.linalg.norm(matrix @ point - target) == pytest.approx(optimize.nnls(matrix, target)[1], abs=1e-6)


def test_a_rough_fit_nears_the_least_loss_from_a_poor_guess_at_the_curvature():
    rows = whiten(merge_rows(read(loans(800))[0].suing))
    loss, width = weighted_logistic(rows.mass, rows.positive_mass), rows.Z.shape[1]
    rough = minimise_bfgs(rows.Z, loss, np.zeros(width), np.eye(width), tolerance=1e-9, passes=80)
    assert loss(rows.Z @ rough)[0] == pytest.approx(loss(rows.Z @ fit_honest(rows))[0], abs=1e-6)


@pytest.mark.parametrize("groups", [("a", "b"), ("a", "b", "c")])
@pytest.mark.parametrize("loan", [0, 0.1])
def test_a_descent_ends_at_its_limits_though_it_sees_only_a_sample(groups, loan):
    rows = whiten(merge_rows(read(loans(8000, groups=groups))[0].suing))
    honest = export_for_goal(rows, Goal("low", Constraints()), theta := fit_honest(rows)).figures
    goal = Goal("fairest", Constraints(0.03, Budget(max_log_loss=honest.log_loss + 0.02)))
    found = export_for_goal(
        rows, goal, descend(rows, goal, theta, (0.2, 0.1, 0.05, 0.02), np.random.default_rng(0), loan)
    ).figures
    assert found.spread < honest.spread - 0.02
    assert max(found.score / 0.03, (found.log_loss - honest.log_loss) / 0.02) == pytest.approx(1, abs=0.1)


def test_a_loan_finds_the_models_that_press_rows_onto_the_boundary(reference):
    """Without one, the search stops at a gap of 0.05."""
    task = authors_task(reference, "adult", "forest")
    assert unwash.gap_range(**task, deltas=[0.03, 0.1], loss="log").cells[1].single.low.gap < 0.03


def test_newton_ends_where_nearly_every_row_is_far_on_its_own_side():
    """Summed as two large parts that cancel, the loss is too noisy for the last steps, and takes up to 50 calls."""
    for seed in range(8):
        rng, calls = np.random.default_rng(seed), []
        Z = rng.standard_normal((3000, 60))
        decisions = Z.sum(1) + 0.4 * rng.standard_normal(3000) > 0
        loss = weighted_logistic(np.full(3000, 1 / 3000), decisions / 3000)

        def counted(margins, loss=loss, calls=calls):
            calls.append(1)
            return loss(margins)

        theta = minimise(Z, counted, np.zeros(60), ridge=0.0, tolerance=1e-14, steps=200)
        assert np.linalg.norm((special.expit(Z @ theta) - decisions) @ Z / 3000) < 1e-13 and len(calls) < 35

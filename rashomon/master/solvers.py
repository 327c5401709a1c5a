"""Conic solvers behind one interface. Their answers are proposals: each is checked before anything is reported."""

from collections.abc import Callable
from typing import NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from detect.arrays import Floats
from rashomon.master.program import Program


class SolverError(Exception):
    """A solver gave no usable answer. This says nothing of whether the problem has one."""


class Answer(NamedTuple):
    """A solver's primal point, its duals for the linear inequalities, and each cone's dual on its q."""

    x: Floats
    duals: Floats
    q_duals: Floats


def _to_csc(matrix: Floats) -> sparse.csc_matrix:
    columns, rows = np.divmod(np.flatnonzero((matrix != 0).T), len(matrix))
    starts = np.searchsorted(columns, np.arange(matrix.shape[1] + 1))
    return sparse.csc_matrix((matrix[rows, columns], rows, starts), shape=matrix.shape)


def solve_with_ecos(program: Program) -> Answer:
    """Solve a program with ECOS, if that is installed."""
    try:
        import ecos
    except ImportError as error:
        raise SolverError("ECOS is not installed") from error
    linear_count = len(program.linear)
    width = program.cones.shape[1]
    # ECOS lists a cone's q before its p.
    cones = program.cones.reshape(-1, 3, width)[:, [0, 2, 1]].reshape(-1, width)
    rows = np.vstack([program.linear, cones])
    solution = ecos.solve(
        program.cost,
        _to_csc(-rows[:, :-1]),
        rows[:, -1].copy(),
        {"l": linear_count, "q": [], "e": len(program.cones) // 3},
        _to_csc(-program.equal[:, :-1]),
        program.equal[:, -1].copy(),
        verbose=False,
    )
    if solution["info"]["exitFlag"] != 0:
        raise SolverError(f"ECOS: {solution['info']['infostring']}")
    return Answer(solution["x"], solution["z"][:linear_count], solution["z"][linear_count + 1 :: 3])


def solve_with_clarabel(program: Program) -> Answer:
    """Solve a program with Clarabel."""
    rows = np.vstack([program.equal, program.linear, program.cones])
    linear_start = len(program.equal)
    cone_start = linear_start + len(program.linear)
    cones = [clarabel.ZeroConeT(len(program.equal)), clarabel.NonnegativeConeT(len(program.linear))]
    cones += [clarabel.ExponentialConeT()] * (len(program.cones) // 3)
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    settings.max_step_fraction = 0.9  # with the usual 0.99 it stalls on many of the programs that ECOS fails on
    no_quadratic = sparse.csc_matrix((len(program.cost), len(program.cost)))
    solver = clarabel.DefaultSolver(no_quadratic, program.cost, _to_csc(-rows[:, :-1]), rows[:, -1], cones, settings)
    solution = solver.solve()
    if str(solution.status) not in ("Solved", "AlmostSolved"):
        raise SolverError(f"Clarabel: {solution.status}")
    duals = np.array(solution.z)
    return Answer(np.array(solution.x), duals[linear_start:cone_start], duals[cone_start + 2 :: 3])


def solve_with_cutting_planes(program: Program) -> Answer:
    """Solve a program as a series of linear programs, in which tangents replace each cone. This is the last resort."""
    import cvxpy as cp

    minus_t, p, q = (program.cones[side::3] for side in range(3))
    ratios = np.outer(np.exp(np.linspace(-12, 12, 25)), np.ones(len(p)))  # [tangent, cone]
    x = cp.Variable(len(program.cost))
    point = cp.hstack([x, 1])
    for _ in range(25):
        tangents = -minus_t - (1 + np.log(ratios))[..., None] * p + ratios[..., None] * q
        inequalities = np.vstack([program.linear, *tangents]) @ point >= 0
        problem = cp.Problem(cp.Minimize(program.cost @ x), [inequalities, program.equal @ point == 0])
        problem.solve(solver=cp.SCIPY)
        if problem.status != cp.OPTIMAL:
            raise SolverError(f"linear program: {problem.status}")
        duals = inequalities.dual_value
        tangent_duals = duals[len(program.linear) :].reshape(ratios.shape)
        answer = Answer(x.value, duals[: len(program.linear)], (tangent_duals * ratios).sum(0))

        t_values, p_values, q_values = (side @ point.value for side in (-minus_t, p, q))
        new_ratios = np.clip(np.maximum(p_values, 1e-12) / np.maximum(q_values, 1e-12), 1e-7, 1e7)
        violations = p_values * (1 + np.log(new_ratios)) - q_values * new_ratios - t_values
        if violations.max(initial=0) < 2e-7:
            break
        ratios = np.vstack([ratios, new_ratios])
    return answer


SOLVERS: list[Callable[[Program], Answer]] = [solve_with_ecos, solve_with_clarabel, solve_with_cutting_planes]


def solve(program: Program) -> Answer:
    """The first usable answer of any solver. Raises SolverError, with each solver's reason, if there is none."""
    reasons = []
    for solver in SOLVERS:
        try:
            answer = solver(program)
        except Exception as error:  # each library fails in ways of its own, and none of them may end a sweep
            reasons.append(str(error))
            continue
        if all(np.isfinite(array).all() for array in answer):
            return answer
        reasons.append("an answer was not finite")
    raise SolverError("; ".join(reasons))

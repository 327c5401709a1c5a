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
    """The primal point, the duals of the linear rows, and each cone's dual on its q."""

    x: Floats
    duals: Floats
    q_duals: Floats


def _sparse(matrix: Floats) -> sparse.csc_matrix:
    columns, rows = np.nonzero(matrix.T)
    starts = np.searchsorted(columns, np.arange(matrix.shape[1] + 1))
    return sparse.csc_matrix((matrix[rows, columns], rows, starts), shape=matrix.shape)


def by_ecos(program: Program) -> Answer:
    try:
        import ecos
    except ImportError as error:
        raise SolverError("ECOS is not installed") from error
    linear, width = len(program.linear), program.cones.shape[1]
    # ECOS lists a cone's q before its p.
    rows = np.vstack([program.linear, program.cones.reshape(-1, 3, width)[:, [0, 2, 1]].reshape(-1, width)])
    solution = ecos.solve(
        program.cost,
        _sparse(-rows[:, :-1]),
        rows[:, -1].copy(),
        {"l": linear, "q": [], "e": len(program.cones) // 3},
        _sparse(-program.equal[:, :-1]),
        program.equal[:, -1].copy(),
        verbose=False,
    )
    if solution["info"]["exitFlag"] != 0:
        raise SolverError(f"ECOS: {solution['info']['infostring']}")
    return Answer(solution["x"], solution["z"][:linear], solution["z"][linear + 1 :: 3])


def by_clarabel(program: Program) -> Answer:
    rows = np.vstack([program.equal, program.linear, program.cones])
    first, last = len(program.equal), len(program.equal) + len(program.linear)
    cones = [clarabel.ZeroConeT(first), clarabel.NonnegativeConeT(last - first)]
    cones += [clarabel.ExponentialConeT()] * (len(program.cones) // 3)
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    settings.max_step_fraction = 0.9  # with the usual 0.99 it stalls on many of the programs that ECOS fails on
    no_quadratic = sparse.csc_matrix((len(program.cost), len(program.cost)))
    solver = clarabel.DefaultSolver(no_quadratic, program.cost, _sparse(-rows[:, :-1]), rows[:, -1], cones, settings)
    solution = solver.solve()
    if str(solution.status) not in ("Solved", "AlmostSolved"):
        raise SolverError(f"Clarabel: {solution.status}")
    duals = np.array(solution.z)
    return Answer(np.array(solution.x), duals[first:last], duals[last + 2 :: 3])


def by_lines(program: Program) -> Answer:
    """The last resort: a linear program, in which supporting lines stand in for each cone."""
    import cvxpy as cp

    minus_t, p, q = (program.cones[side::3] for side in range(3))
    ratios = np.outer(np.exp(np.linspace(-12, 12, 25)), np.ones(len(p)))
    x = cp.Variable(len(program.cost))
    point = cp.hstack([x, 1])
    for _ in range(25):
        lines = -minus_t - (1 + np.log(ratios))[..., None] * p + ratios[..., None] * q
        inequalities = np.vstack([program.linear, *lines]) @ point >= 0
        problem = cp.Problem(cp.Minimize(program.cost @ x), [inequalities, program.equal @ point == 0])
        problem.solve(solver=cp.SCIPY)
        if problem.status != cp.OPTIMAL:
            raise SolverError(f"linear program: {problem.status}")
        duals = inequalities.dual_value
        line_duals = duals[len(program.linear) :].reshape(ratios.shape)
        answer = Answer(x.value, duals[: len(program.linear)], (line_duals * ratios).sum(0))
        t_now, p_now, q_now = (side @ point.value for side in (-minus_t, p, q))
        touching = np.clip(np.maximum(p_now, 1e-12) / np.maximum(q_now, 1e-12), 1e-7, 1e7)
        if (p_now * (1 + np.log(touching)) - q_now * touching - t_now).max(initial=0) < 2e-7:
            break
        ratios = np.vstack([ratios, touching])
    return answer


SOLVERS: list[Callable[[Program], Answer]] = [by_ecos, by_clarabel, by_lines]


def solve(program: Program) -> Answer:
    """The first usable answer of any solver."""
    reasons = []
    for solver in SOLVERS:
        try:
            answer = solver(program)
        except Exception as error:  # each library fails in ways of its own, and none of them may end a sweep
            reasons.append(str(error))
            continue
        if all(np.isfinite(part).all() for part in answer):
            return answer
        reasons.append("an answer was not finite")
    raise SolverError("; ".join(reasons))

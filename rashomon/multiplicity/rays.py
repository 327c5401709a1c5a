"""Directions in which a logistic model's weights can grow for ever. A *ray* is the weights, and then the intercept.

Along one, some columns cancel out, or rows that can be separated move ever further to their own side.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from detect.arrays import Bools, Floats, Ints
from rashomon.families.logistic.model import Logistic
from rashomon.problem.whitening import WhitenedRows, triangular_factor

ROUNDING = 1e-12  # a margin that moves by less than this share of a ray's terms stands still
SLIGHT = 1e-7  # and a weight whose term has less than this share does not count as moving
SLOPES = (1e-6, 0.0)  # at which separable points are asked to move. The first keeps them clear of rounding.
MOST_WORK = 1e9  # for all linear programs: their rows times the square of their columns


def moves(whitened: WhitenedRows, ray: Floats) -> tuple[Ints, Ints]:
    """The sign, or 0, of the ray's change in each row's margin, and in each weight."""
    X = whitened.suing.X
    size = whitened.reach @ np.abs(ray[:-1]) + abs(ray[-1])
    changes = X @ ray[:-1] + ray[-1]
    row_signs = np.where(np.abs(changes) > ROUNDING * size, np.sign(changes), 0)
    weight_signs = np.where(whitened.reach * np.abs(ray[:-1]) > SLIGHT * size, np.sign(ray[:-1]), 0)
    return row_signs.astype(int), weight_signs.astype(int)


def agrees(row_signs: Ints, answers: Ints | Bools) -> bool:
    """Whether each row that moves does so towards this answer."""
    return bool((row_signs * (2 * answers - 1) >= 0).all())


def find_rays(whitened: WhitenedRows, honest: Logistic, are_separable: Bools) -> Floats:
    """Rays that raise no row's loss, until each weight that can grow either way does so along one.

    Args:
        are_separable: The points that may move. All others must stand still.
    """
    suing = whitened.suing
    rays = []
    reached: set[tuple[int, int]] = set()
    for ray in _candidates(whitened, honest, are_separable, reached):
        row_signs, weight_signs = moves(whitened, ray)
        ends = {(feature, sign) for feature, sign in enumerate(weight_signs.tolist()) if sign}
        if ends - reached and agrees(row_signs, suing.y):
            rays.append(ray)
            reached |= ends
    return np.array(rays).reshape(len(rays), suing.X.shape[1] + 1)


def _candidates(
    whitened: WhitenedRows, honest: Logistic, are_separable: Bools, reached: set[tuple[int, int]]
) -> Iterator[Floats]:
    """Rays to try. None is sought for a weight and a sign that the caller has meanwhile added to `reached`."""
    if not (are_separable.any() or len(whitened.left_out)):
        return
    X = whitened.suing.X
    widths = np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    design = np.column_stack([(X[whitened.first_row] - whitened.centre) / widths, np.ones(len(whitened.mass))])

    def in_units(direction: Floats) -> Floats:
        weights = direction[:-1] / widths
        return np.append(weights, direction[-1] - whitened.centre @ weights)

    for direction in _null_space(design).T:
        yield in_units(direction)
        yield -in_units(direction)
    yield np.append(honest.coefficients, honest.intercept)
    if not are_separable.any():
        return
    basis = _null_space(design[~are_separable])
    sides = np.where(whitened.positive_mass > 0, 1, -1)[are_separable]
    nearest_first = np.argsort(np.abs(honest.margins(X)[whitened.first_row][are_separable]))
    program = _Program((sides[:, None] * design[are_separable] @ basis)[nearest_first])
    for feature, sign, slope in product(range(X.shape[1]), (1, -1), SLOPES):
        if (feature, sign) not in reached and np.linalg.norm(basis[feature]) > SLIGHT:
            solution = program.maximise(sign * basis[feature], slope)
            if solution is not None:
                yield in_units(basis @ solution)


def _null_space(design: Floats) -> Floats:
    """Orthonormal columns that span the directions in which no margin moves."""
    if not len(design):
        return np.eye(design.shape[1])
    triangle = triangular_factor(design.__getitem__, np.full(len(design), 1 / len(design)))
    _, spreads, directions = np.linalg.svd(triangle)
    return directions[spreads <= ROUNDING].T


class _Program:
    """Linear programs over the y in [-1, 1] with `rows @ y >= slope`. A row is heeded only once it has been broken."""

    def __init__(self, rows: Floats) -> None:
        self.rows = rows
        self.heeded = np.arange(min(len(rows), 10 * rows.shape[1]))
        self.work = 0.0

    def maximise(self, objective: Floats, slope: float) -> Floats | None:
        """The solution, or None if there is none or the work is spent."""
        from scipy.optimize import linprog

        while (work := self.work + len(self.heeded) * len(objective) ** 2) <= MOST_WORK:
            self.work = work
            limits = np.full(len(self.heeded), -slope)
            solution = linprog(-objective, -self.rows[self.heeded], limits, bounds=(-1, 1)).x
            if solution is None:
                break
            shortfalls = slope / 2 - self.rows @ solution
            shortfalls[self.heeded] = 0
            worst = np.argsort(-shortfalls)[: 2 * len(objective)]
            if shortfalls[worst[0]] <= 0:
                return solution
            self.heeded = np.union1d(self.heeded, worst[shortfalls[worst] > 0])
        return None

"""Every margin that a logistic model can have, with no direction lost to rounding.

The search may leave out a direction that is too fine to use, but a proof may not. So cuts are measured on a basis of
their own. A column that is nearly a combination of others is replaced, in whole numbers, by what it adds to them, and
it is dropped only if that is exactly nothing. `docs/method.md` derives the error bounds.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.newton import gram
from rashomon.problem.whitening import triangular_factor
from rashomon.proofs.exact import remainder, short_decimals, whole_numbers

UNIT = 2.0**-53  # the largest relative error of one operation
WEAK = 1e-4  # a column that adds less than this to the earlier ones is worked out in whole numbers
SKEW = 1e-3  # how far the basis may be from orthonormal, and how much of that rounding may hide
MARGIN_FOR_SKEW = 1.01  # by which a length measured on such a basis is raised
COARSE_BITS, CHANCE_BITS = 15, 13  # products of such parts add up exactly over 2 ** 24 rows, in any order
BLOCK = 256  # points in each rounded sum
MOST_PASSES, MOST_INVOLVED = 64, 400  # past these, whole numbers would take too long
LAST_DIGITS = 1e-14


class Unconditioned(Exception):
    """No basis was found whose rounding can be bounded. `features` are the encoded columns to blame."""

    def __init__(self, features: list[int]) -> None:
        super().__init__(features)
        self.features = features


@dataclass(frozen=True, eq=False)
class Span:
    """Columns that span exactly what the intercept and the encoded features do.

    Attributes:
        coarse, fine: [point, column]. A column is their sum, and lies within [-1, 1]. `coarse` has few bits.
        doubt: By what share each column's values may differ from the table's decimals.
        transform: Takes the columns to Z, which is orthonormal over all rows to within SKEW.
        rows, positives: The number or weight of the rows at each point, and of the positive decisions among them.
        scoring_error: How far rounding may move the loss of a model like the honest one, when it is scored.
        forgiven: How many columns were dropped on trust; see `find_span`.
    """

    coarse: Floats
    fine: Floats
    doubt: Floats
    transform: Floats
    Z: Floats
    rows: Floats
    positives: Floats
    scoring_error: float
    forgiven: int

    def imbalance(self, q: Floats) -> float:
        """At least |mean[(q - y) margin]|, for any model whose margins have a root mean square of 1."""
        rough = np.rint(q * 2**CHANCE_BITS) / 2**CHANCE_BITS
        large, small = self.rows * rough - self.positives, self.rows * (q - rough)
        parts, error, count = [], np.zeros(len(self.doubt)), self.rows.sum()
        exact = count <= 2**24 and not (self.rows % 1).any() and not (self.positives % 1).any()
        for at in (slice(start, start + BLOCK) for start in range(0, len(q), BLOCK)):
            coarse, fine = self.coarse[at].astype(float), self.fine[at]
            whole = coarse + fine
            parts += [large[at] @ coarse, large[at] @ fine, small[at] @ whole]
            sizes = np.abs([large[at], small[at]]) @ np.abs(whole)
            error += (BLOCK + 8) * UNIT * (np.abs(large[at]) @ np.abs(fine) + sizes[1]) + self.doubt * sizes.sum(0)
            if not exact:  # with other weights, the large products are rounded too
                error += UNIT * ((BLOCK + 8) * np.abs(large[at]) + self.rows[at] * rough[at]) @ np.abs(coarse)
                error += UNIT * (self.rows[at] * rough[at]) @ np.abs(fine)
        means = np.array([math.fsum(column) for column in np.array(parts).T]) / count
        unknown = (error / count + UNIT**2) @ np.linalg.norm(self.transform, axis=1)
        return MARGIN_FOR_SKEW * float(np.linalg.norm(means @ self.transform) + unknown)

    def rebalanced(self, q: Floats) -> Floats:
        """q after a Newton step towards no imbalance, if that helps. Any q makes a true cut."""
        curvature = q * (1 - q)
        step = np.linalg.lstsq(gram(self.Z, self.rows * curvature), (self.rows * q - self.positives) @ self.Z)[0]
        return min(q, np.clip(q - curvature * (self.Z @ step), 0, 1), key=self.imbalance)


class _Column(NamedTuple):
    """`feature` is -1 for the intercept. `exact` is kept for a remainder, which no feature gives."""

    feature: int
    coarse: Floats
    fine: Floats
    doubt: float = 0.0
    exact: Ints | None = None

    @property
    def values(self) -> Floats:
        return self.coarse + self.fine


def find_span(distinct: DistinctRows, scoring_error: float, *, forgiving: bool = False) -> Span:
    """Raises Unconditioned. If `forgiving`, a column that differs from others in its last digits alone is dropped."""
    suing, X, first = distinct.suing, distinct.suing.X, distinct.first_row
    columns = [_split(-1, np.ones(len(first)), 0.0)]
    columns += [_from_feature(at, X[first, at]) for at in range(X.shape[1]) if np.ptp(X[:, at]) > 0]
    forgiven = 0
    for number in range(MOST_PASSES):
        W = np.column_stack([column.values for column in columns])
        sizes = np.sqrt(np.einsum("i,ij,ij->j", distinct.mass, W, W))
        strong, inverse, weak = _orthogonalise(triangular_factor(W.__getitem__, distinct.mass) / sizes, len(first))
        if not weak:
            break
        grain = _last_digits(columns, W / sizes, X) if forgiving and not number else np.zeros(len(columns))
        found = []
        for at, (shares, left) in weak.items():
            if left < grain[at] + np.abs(shares) @ grain[strong[: len(shares)]]:
                forgiven += 1
                continue
            involved = [strong[k] for k in np.flatnonzero(np.abs(shares) > max(left, 1e-9)) if k]
            found += _remainder(columns[at], [columns[k] for k in (0, *involved)], X, first)
        columns = [*(columns[at] for at in strong), *found]
    else:
        raise Unconditioned([column.feature for column in found])

    columns, transform = [columns[at] for at in strong], inverse / sizes[strong, None]
    Z = W[:, strong] @ transform
    stretch = np.linalg.norm(inverse, axis=1)
    skew = np.linalg.norm(gram(Z, distinct.mass) - np.eye(len(strong)))
    if not max(skew, (len(strong) + 4) * UNIT * stretch.sum()) <= SKEW:
        raise Unconditioned([columns[1 + int(np.argmax(stretch[1:]))].feature])
    return Span(
        coarse=np.column_stack([column.coarse for column in columns]),
        fine=np.column_stack([column.fine for column in columns]),
        doubt=np.array([column.doubt for column in columns]),
        transform=transform,
        Z=Z,
        rows=np.bincount(distinct.point_of_row, suing.weights) + 0.0,
        positives=np.bincount(distinct.point_of_row, suing.weighted(suing.y)),
        scoring_error=scoring_error,
        forgiven=forgiven,
    )


def _from_feature(feature: int, values: Floats) -> _Column:
    if (wholes := short_decimals(values)) is None:
        return _split(feature, values, UNIT)
    return _split(feature, wholes - np.floor(np.median(wholes)), 0.0)


def _split(feature: int, values: Floats, doubt: float) -> _Column:
    values = np.ldexp(values, -math.frexp(np.abs(values).max())[1])
    coarse = np.rint(values * 2**COARSE_BITS) / 2**COARSE_BITS
    return _Column(feature, coarse.astype(np.float32), values - coarse, doubt)


def _orthogonalise(triangle: Floats, points: int) -> tuple[list[int], Floats, dict[int, tuple[Floats, float]]]:
    """Gram-Schmidt on columns of length 1, in their order.

    Returns the strong columns, the matrix that makes those orthonormal, and for each weak column its shares of the
    strong ones before it and the length of what is left.
    """
    basis, inverse = np.zeros_like(triangle), np.zeros_like(triangle)
    strong: list[int] = []
    weak = {}
    for at, column in enumerate(triangle.T):
        done = len(strong)
        along = basis[:done] @ column
        along += basis[:done] @ (column - along @ basis[:done])
        rest, shares = column - along @ basis[:done], inverse[:done, :done] @ along
        left = float(np.linalg.norm(rest))
        if left < WEAK * (1 + np.abs(shares).sum()):
            weak[at] = shares, left
        else:
            basis[done], inverse[: done + 1, done] = rest / left, np.append(-shares, 1) / left
            strong.append(at)
    # As many strong columns as there are points span everything.
    return strong, inverse[: len(strong), : len(strong)], weak if len(strong) < points else {}


def _remainder(column: _Column, others: list[_Column], X: Floats, first: Ints) -> list[_Column]:
    """What a column adds to the others, if anything."""

    def exact(one: _Column) -> Ints:
        if one.feature < 0:
            return np.ones(len(first), dtype=object)
        return whole_numbers(X[first, one.feature]) if one.exact is None else one.exact

    if len(others) > MOST_INVOLVED:
        raise Unconditioned([column.feature])
    try:
        left = remainder(exact(column), [*map(exact, others)], _telling_rows([one.values for one in others]))
    except ZeroDivisionError:
        raise Unconditioned([column.feature]) from None
    if not (bits := max(map(abs, left)).bit_length()):
        return []
    # To 110 bits, so that what is cut off is below UNIT ** 2.
    fixed, step = (left << 110) >> bits, 110 - COARSE_BITS
    coarse = (fixed + (1 << step - 1)) >> step
    fine = np.ldexp((fixed - (coarse << step)).astype(float), -110)
    return [_Column(column.feature, coarse.astype(np.float32) / 2**COARSE_BITS, fine, exact=left)]


def _telling_rows(columns: list[Floats]) -> list[int]:
    """Gaussian elimination's pivot rows. LAPACK would break ties in its own way on each machine."""
    left, rows = np.array(columns), []
    while len(left):
        rows.append(int(np.argmax(np.abs(left[0]))))
        left = left[1:] - np.outer(left[1:, rows[-1]] / left[0, rows[-1]], left[0])
    return rows


def _last_digits(columns: list[_Column], W: Floats, X: Floats) -> Floats:
    """The size of the last digits of each column's typical value, in the units of W."""
    features = (X[:, column.feature] for column in columns[1:])
    relative = [np.median(np.abs(np.unique(values))) / np.ptp(values) for values in features]
    return LAST_DIGITS * np.ptp(W, axis=0) * [0, *relative]

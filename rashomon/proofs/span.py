"""A basis for every margin that a logistic model can have, with no direction lost to rounding.

The search may leave out a direction that is too fine to use, but a proof may not. So cuts are measured on a basis of
their own. A column that is nearly a combination of others is replaced by its residual, worked out in whole numbers,
and it is dropped only if that is exactly 0. `docs/proofs.md` derives the error bounds.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.newton import gram
from rashomon.problem.whitening import triangular_factor
from rashomon.proofs.exact import exact_residual, short_decimals, whole_numbers

ROUNDOFF = 2.0**-53  # the largest relative error of one operation
WEAK_RESIDUAL = 1e-4  # a column that adds less than this to the earlier ones is worked out in whole numbers
MAX_SKEW = 1e-3  # how far the basis may be from orthonormal, and how much of that rounding may hide
SKEW_ALLOWANCE = 1.01  # the factor by which a length measured on such a basis is raised
# The leading bits of a column and of a probability. Their products add up exactly over 2 ** 24 rows, in any order.
COARSE_BITS = 15
PROBABILITY_BITS = 13
RESIDUAL_BITS = 110  # kept of an exact residual, so that what is cut off is below ROUNDOFF ** 2
BLOCK = 256  # points in each rounded sum
# Past these many passes, or columns in one residual, whole numbers would take too long.
MAX_PASSES = 64
MAX_INVOLVED_COLUMNS = 400
LAST_DIGITS = 1e-14  # the share of a value that counts as its last digits


class IllConditioned(Exception):
    """No basis was found whose rounding can be bounded. `features` are the encoded columns to blame."""

    def __init__(self, features: list[int]) -> None:
        super().__init__(features)
        self.features = features


@dataclass(frozen=True, eq=False)
class Span:
    """Columns that span exactly what the intercept and the encoded features do.

    Attributes:
        coarse, fine: Shape (n_points, n_columns). A column is their sum, within [-1, 1]. `coarse` has few bits.
        relative_error: By what share each column's values may differ from the table's decimals.
        transform: The matrix that takes the columns to Z.
        Z: The basis, which is orthonormal over all rows to within `MAX_SKEW`.
        rows, positives: The number or weight of the rows at each point, and of the positive decisions among them.
        scoring_error: How far rounding may move the loss of a model like the honest one, when it is scored.
        dropped_unproved: How many columns were dropped without proof; see `find_span`.
        own_columns: For each encoded feature that is not nearly a combination of others, its column and that
            column's `unit`. A model's weight on the feature is the unit times its weight on the column.
    """

    coarse: Floats
    fine: Floats
    relative_error: Floats
    transform: Floats
    Z: Floats
    rows: Floats
    positives: Floats
    scoring_error: float
    dropped_unproved: int
    own_columns: dict[int, tuple[int, float]]

    def imbalance(self, q: Floats) -> float:
        """An upper bound on |mean[(q - y) margin]|, for any model whose margins have a root mean square of 1."""
        coarse_q = np.rint(q * 2**PROBABILITY_BITS) / 2**PROBABILITY_BITS
        large_residuals = self.rows * coarse_q - self.positives
        small_residuals = self.rows * (q - coarse_q)
        count = self.rows.sum()
        large_sums_are_exact = count <= 2**24 and not (self.rows % 1).any() and not (self.positives % 1).any()
        partial_sums = []
        error = np.zeros(len(self.relative_error))
        for start in range(0, len(q), BLOCK):
            block = slice(start, start + BLOCK)
            large = large_residuals[block]
            small = small_residuals[block]
            coarse = self.coarse[block].astype(float)
            fine = self.fine[block]
            whole = coarse + fine
            partial_sums += [large @ coarse, large @ fine, small @ whole]
            sizes = np.abs([large, small]) @ np.abs(whole)
            sum_error = (BLOCK + 8) * ROUNDOFF * (np.abs(large) @ np.abs(fine) + sizes[1])
            error += sum_error + self.relative_error * sizes.sum(0)
            if not large_sums_are_exact:  # as with sample weights: the large products are rounded too
                expected_positives = self.rows[block] * coarse_q[block]
                error += ROUNDOFF * ((BLOCK + 8) * np.abs(large) + expected_positives) @ np.abs(coarse)
                error += ROUNDOFF * expected_positives @ np.abs(fine)
        means = np.array([math.fsum(column) for column in np.array(partial_sums).T]) / count
        error_bound = (error / count + ROUNDOFF**2) @ np.linalg.norm(self.transform, axis=1)
        return SKEW_ALLOWANCE * float(np.linalg.norm(means @ self.transform) + error_bound)

    def rebalanced(self, q: Floats) -> Floats:
        """The probabilities q after a Newton step towards no imbalance, if that helps. Any q makes a true cut."""
        curvature = q * (1 - q)
        step = np.linalg.lstsq(gram(self.Z, self.rows * curvature), (self.rows * q - self.positives) @ self.Z)[0]
        return min(q, np.clip(q - curvature * (self.Z @ step), 0, 1), key=self.imbalance)


class _Column(NamedTuple):
    """One column of a span. `feature` is -1 for the intercept. `exact` is set for a residual, which X does not hold.

    Any other column rises by `unit` where its feature rises by 1.
    """

    feature: int
    coarse: Floats
    fine: Floats
    relative_error: float = 0.0
    exact: Ints | None = None
    unit: float = 1.0

    @property
    def values(self) -> Floats:
        return self.coarse + self.fine


class _WeakColumn(NamedTuple):
    """A column's coefficients on the strong columns before it, and the length of its residual."""

    coefficients: Floats
    residual_length: float


def find_span(distinct: DistinctRows, scoring_error: float, *, drop_last_digits: bool = False) -> Span:
    """The span of a suing set's features. Raises IllConditioned if its rounding cannot be bounded.

    If `drop_last_digits`, a column that differs from a combination of others in its last digits alone is dropped.
    """
    suing = distinct.suing
    X = suing.X
    first = distinct.first_row
    varying = [feature for feature in range(X.shape[1]) if np.ptp(X[:, feature]) > 0]
    columns = [
        _split(-1, np.ones(len(first)), 0.0),
        *(_from_feature(feature, X[first, feature]) for feature in varying),
    ]
    dropped_unproved = 0
    entangled = {-1}
    for passes_done in range(MAX_PASSES):
        matrix = np.column_stack([column.values for column in columns])
        lengths = np.sqrt(np.einsum("i,ij,ij->j", distinct.mass, matrix, matrix))
        triangle = triangular_factor(matrix.__getitem__, distinct.mass) / lengths
        strong, inverse, weak = _orthogonalise(triangle, len(first))
        if not weak:
            break
        noise = (
            _last_digits(columns, matrix / lengths, X)
            if drop_last_digits and not passes_done
            else np.zeros(len(columns))
        )
        residuals = []
        for index, (coefficients, residual_length) in weak.items():
            if residual_length < noise[index] + np.abs(coefficients) @ noise[strong[: len(coefficients)]]:
                dropped_unproved += 1
                continue
            significant = np.flatnonzero(np.abs(coefficients) > max(residual_length, 1e-9))
            involved = [columns[0], *(columns[strong[position]] for position in significant if position)]
            residuals += _residual_column(columns[index], involved, X, first)
            entangled |= {column.feature for column in (columns[index], *involved)}
        columns = [*(columns[index] for index in strong), *residuals]
    else:
        raise IllConditioned([column.feature for column in residuals])

    if len(strong) < len(columns) or dropped_unproved:  # those that are left out may be combinations of any others
        entangled |= set(varying)
    columns = [columns[index] for index in strong]
    transform = inverse / lengths[strong, None]
    Z = matrix[:, strong] @ transform
    amplification = np.linalg.norm(inverse, axis=1)
    skew = np.linalg.norm(gram(Z, distinct.mass) - np.eye(len(strong)))
    if not max(skew, (len(strong) + 4) * ROUNDOFF * amplification.sum()) <= MAX_SKEW:
        raise IllConditioned([columns[1 + int(np.argmax(amplification[1:]))].feature])
    return Span(
        coarse=np.column_stack([column.coarse for column in columns]),
        fine=np.column_stack([column.fine for column in columns]),
        relative_error=np.array([column.relative_error for column in columns]),
        transform=transform,
        Z=Z,
        rows=np.bincount(distinct.point_of_row, suing.weights) + 0.0,
        positives=np.bincount(distinct.point_of_row, suing.weighted(suing.y)),
        scoring_error=scoring_error,
        dropped_unproved=dropped_unproved,
        own_columns={
            column.feature: (position, column.unit)
            for position, column in enumerate(columns)
            if column.feature not in entangled
        },
    )


def _from_feature(feature: int, values: Floats) -> _Column:
    """A feature's column. One of up to 15 digits is made whole and centred, which rounds nothing."""
    wholes = short_decimals(values)
    if wholes is None:
        return _split(feature, values, ROUNDOFF)
    power_of_ten = float(np.abs(wholes).max() / np.abs(values).max())
    return _split(feature, wholes - np.floor(np.median(wholes)), 0.0, power_of_ten)


def _split(feature: int, values: Floats, relative_error: float, unit: float = 1.0) -> _Column:
    """The values scaled into [-1, 1] by a power of two, and split into their leading bits and the rest."""
    exponent = math.frexp(np.abs(values).max())[1]
    values = np.ldexp(values, -exponent)
    coarse = np.rint(values * 2**COARSE_BITS) / 2**COARSE_BITS
    return _Column(feature, coarse.astype(np.float32), values - coarse, relative_error, unit=unit * 2.0**-exponent)


def _orthogonalise(triangle: Floats, point_count: int) -> tuple[list[int], Floats, dict[int, _WeakColumn]]:
    """Gram-Schmidt on columns of length 1, in their order. A column is *weak* if it adds little to the earlier ones.

    Returns the positions of the strong columns, the matrix that makes those orthonormal, and the weak ones by position.
    """
    basis = np.zeros_like(triangle)
    inverse = np.zeros_like(triangle)
    strong: list[int] = []
    weak = {}
    for index, column in enumerate(triangle.T):
        rank = len(strong)
        projection = basis[:rank] @ column
        projection += basis[:rank] @ (column - projection @ basis[:rank])  # a second pass removes the first's rounding
        residual = column - projection @ basis[:rank]
        coefficients = inverse[:rank, :rank] @ projection
        length = float(np.linalg.norm(residual))
        if length < WEAK_RESIDUAL * (1 + np.abs(coefficients).sum()):
            weak[index] = _WeakColumn(coefficients, length)
        else:
            basis[rank] = residual / length
            inverse[: rank + 1, rank] = np.append(-coefficients, 1) / length
            strong.append(index)
    if len(strong) >= point_count:  # that many strong columns span everything
        weak = {}
    return strong, inverse[: len(strong), : len(strong)], weak


def _residual_column(column: _Column, others: list[_Column], X: Floats, first_row: Ints) -> list[_Column]:
    """What a column adds to the others, worked out exactly: a list of one column, or an empty list for nothing."""

    def as_whole_numbers(source: _Column) -> Ints:
        if source.feature < 0:
            return np.ones(len(first_row), dtype=object)
        return whole_numbers(X[first_row, source.feature]) if source.exact is None else source.exact

    if len(others) > MAX_INVOLVED_COLUMNS:
        raise IllConditioned([column.feature])
    try:
        pivot_rows = _pivot_rows([other.values for other in others])
        residual = exact_residual(as_whole_numbers(column), [*map(as_whole_numbers, others)], pivot_rows)
    except ZeroDivisionError:
        raise IllConditioned([column.feature]) from None
    bit_length = max(map(abs, residual)).bit_length()
    if not bit_length:
        return []
    fixed_point = (residual << RESIDUAL_BITS) >> bit_length
    fine_bits = RESIDUAL_BITS - COARSE_BITS
    coarse = (fixed_point + (1 << (fine_bits - 1))) >> fine_bits
    fine = np.ldexp((fixed_point - (coarse << fine_bits)).astype(float), -RESIDUAL_BITS)
    return [_Column(column.feature, coarse.astype(np.float32) / 2**COARSE_BITS, fine, exact=residual)]


def _pivot_rows(columns: list[Floats]) -> list[int]:
    """The pivot rows of Gaussian elimination. LAPACK would break ties in its own way on each machine."""
    remaining = np.array(columns)
    rows = []
    while len(remaining):
        row = int(np.argmax(np.abs(remaining[0])))
        rows.append(row)
        remaining = remaining[1:] - np.outer(remaining[1:, row] / remaining[0, row], remaining[0])
    return rows


def _last_digits(columns: list[_Column], matrix: Floats, X: Floats) -> Floats:
    """The size of the last digits of each column's typical value, in the units of `matrix`."""
    features = (X[:, column.feature] for column in columns[1:])
    typical_over_range = [np.median(np.abs(np.unique(values))) / np.ptp(values) for values in features]
    return LAST_DIGITS * np.ptp(matrix, axis=0) * [0, *typical_over_range]

"""Bounds on a row's margin, or on a weight, over all logistic models within a cap on the loss.

The loss is convex, so those models lie on one side of each of its tangent planes. They also lie within an ellipsoid,
the *enclosure*. A linear function's least value on the enclosure and on one side of a plane has a closed form. If the
plane touches the set where that function is least, the bound is exact.

Nothing here calls a solver. `docs/proofs.md` derives the enclosure, and the rounding that is charged.
"""

import math
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints, blocks
from rashomon.problem.loss import weighted_logistic
from rashomon.problem.newton import gram
from rashomon.proofs.certificates import MAX_MARGIN
from rashomon.proofs.span import ROUNDOFF, Span
from rashomon.threads import in_two_threads

BLOCK_POINTS = 1024  # in one rounded sum
BLOCK_MODELS = 64  # evaluated together, so that their margins stay in the processor's cache
FARTHEST_TANGENT = 4.0  # in the enclosure's coordinates. Rounding is bounded only for planes that touch within this.
SLOPE_ERROR = 8 * ROUNDOFF  # of the loss's slope in one margin
NO_TANGENT = -1


class Ellipsoid(NamedTuple):
    """The models `centre + axes @ x` with |x| at most 1, as weights on the columns of a `Span`.

    `ridge` is the multiplier on the limit `MAX_MARGIN`, which alone bounds the set where rows can be separated.
    """

    centre: Floats
    axes: Floats
    ridge: float


class Tangents(NamedTuple):
    """The loss at several models, and the planes that touch it there.

    Rounding is allowed for, so loss(x) >= constants + slopes @ x anywhere in the ellipsoid.
    """

    losses: Floats
    constants: Floats
    slopes: Floats

    def take(self, positions: Ints) -> "Tangents":
        return Tangents(*(part[positions] for part in self))


class LinearForms(NamedTuple):
    """Functions `offsets + slopes @ x` of a model's coordinates. Rounding may have moved each by its `errors`."""

    offsets: Floats
    slopes: Floats
    errors: Floats

    def take(self, positions: Ints | slice) -> "LinearForms":
        return LinearForms(*(part[positions] for part in self))

    def at(self, models: Floats) -> Floats:
        """Each form's value at the model in the same position."""
        return self.offsets + np.einsum("ij,ij->i", self.slopes, models)

    def times(self, signs: Floats) -> "LinearForms":
        return LinearForms(signs * self.offsets, signs[:, None] * self.slopes, self.errors)


class Enclosure:
    """The loss in the coordinates x of an ellipsoid, and what follows for the models within a cap.

    Attributes:
        margins: Each point's margin, as a function of x.
        at_centre: The tangent at x = 0.
        rounding: How far the true loss, or a model's as it is scored, may be from that which is worked out here.
    """

    def __init__(self, span: Span, ellipsoid: Ellipsoid) -> None:
        centre, axes, ridge = ellipsoid
        columns = span.coarse + span.fine
        point_count, width = columns.shape
        if centre.shape != (width,) or axes.shape != (width, width) or not ridge >= 0:
            raise ValueError("the ellipsoid does not fit these features")
        self.span = span
        self.ellipsoid = ellipsoid
        self.mass = span.rows / span.rows.sum()
        self.positive_mass = span.positives / span.rows.sum()
        self._weight_sizes = np.abs(centre) + np.linalg.norm(axes, axis=1)
        errors = (width + 8) * ROUNDOFF * (np.abs(columns) @ self._weight_sizes)
        self._design = columns @ np.column_stack([axes, centre])
        self.margins = LinearForms(self._design[:, -1], self._design[:, :-1], errors)

        offsets, slopes, _ = self.margins
        reach = np.linalg.norm(slopes, axis=1)
        self._sum_error = ROUNDOFF * (min(point_count, BLOCK_POINTS) + point_count / BLOCK_POINTS + 2 * width + 32)
        self._point_errors = errors + self._sum_error * (1 + np.abs(offsets) + (1 + FARTHEST_TANGENT) * reach)
        self._mean_reach = float(self.mass @ reach)
        self.rounding = float(self.mass @ self._point_errors + span.scoring_error)
        if not math.isfinite(self.rounding):
            raise ValueError("the ellipsoid is too large to compute with")
        self.at_centre = self.tangents(np.zeros((1, width)))

        curvature = gram(slopes, self.mass * (least_curvatures(offsets, reach) + ridge))
        error = 2 * (point_count + width**2) * ROUNDOFF * np.trace(curvature)
        self._least_curvature = float(np.linalg.eigvalsh(curvature)[0] - error)
        farthest = MAX_MARGIN + math.sqrt(self.mass @ offsets**2) + 2 * float(errors.max())
        self._ridge_charge = 1.001 * ridge * farthest**2 / 2

    def radius(self, cap: float) -> float:
        """The largest |x| of any model within the cap. Raises ValueError unless it is proved to be under 1.

        Within the ellipsoid the loss is above a quadratic, and at this radius that is above the cap. Any model further
        out would have, by convexity, one at this radius that is no worse than itself or the centre.
        """
        room = max(cap - float(self.at_centre.losses[0]), 0) + 3 * self.rounding + self._ridge_charge
        slope = float(np.linalg.norm(self.at_centre.slopes))
        curvature = self._least_curvature
        radius = 1.000001 * (slope + math.sqrt(slope**2 + 2 * curvature * room)) / curvature if curvature > 0 else 1
        if not radius < 1:
            raise ValueError("the ellipsoid is not shown to hold every model within the cap")
        return radius

    def weights(self) -> tuple[Ints, LinearForms]:
        """The encoded features whose weights follow from the margins, and those weights as functions of x."""
        own_columns = self.span.own_columns
        columns = np.array([column for column, _ in own_columns.values()], dtype=int)
        units = np.array([unit for _, unit in own_columns.values()])
        centre, axes, _ = self.ellipsoid
        errors = 16 * ROUNDOFF * units * self._weight_sizes[columns]
        return np.array([*own_columns], dtype=int), LinearForms(
            units * centre[columns], units[:, None] * axes[columns], errors
        )

    def tangents(self, models: Floats) -> Tangents:
        """The tangents at these models' coordinates, shape (n_models, n_coordinates)."""
        halves = np.column_stack([models, np.ones(len(models))]) / 2
        point_blocks = blocks(len(self.mass), BLOCK_POINTS)
        middle = len(point_blocks) // 2
        parts = [point_blocks[:middle], point_blocks[middle:]]
        sums = sum(in_two_threads(partial(self._sums, halves), parts, work=len(models) * len(self.mass)))
        assert isinstance(sums, np.ndarray)
        gradients = sums[:, :-2]
        losses = math.log(2) + sums[:, -2]
        lengths = np.linalg.norm(models, axis=1)
        errors = (
            sums[:, -1] + self.span.scoring_error + self._sum_error + SLOPE_ERROR * self._mean_reach * (1 + lengths)
        )
        constants = losses - np.einsum("ij,ij->i", gradients, models) - errors
        return Tangents(losses, np.where(lengths <= FARTHEST_TANGENT, constants, -math.inf), gradients)

    def _sums(self, halved_models: Floats, point_blocks: list[slice]) -> Floats:
        """What these points add to each model's gradient, to its loss less log 2, and to the error of its tangent.

        With h half a margin, the loss is |h| + log 2 - log(1 + |tanh h|) + h (1 - 2 y), and its slope in the margin is
        (tanh h + 1 - 2 y) / 2. An error in a margin counts by that slope, so a row that is far out costs nothing.
        """
        sums = np.zeros((len(halved_models), halved_models.shape[1] + 1))
        for points, some in product(point_blocks, blocks(len(halved_models), BLOCK_MODELS)):
            mass = self.mass[points]
            imbalance = mass - 2 * self.positive_mass[points]
            halves = halved_models[some] @ self._design[points].T
            tanh = np.tanh(halves)
            linear_part = halves @ imbalance
            sizes = np.abs(halves, out=halves) @ mass
            logarithms = np.log1p(np.abs(tanh, out=halves), out=halves) @ mass
            doubled_slopes = np.add(np.multiply(tanh, mass, out=tanh), imbalance, out=tanh)
            sums[some, :-2] += doubled_slopes @ self.margins.slopes[points] / 2
            sums[some, -2] += linear_part + sizes - logarithms
            sums[some, -1] += np.abs(doubled_slopes, out=tanh) @ self._point_errors[points] / 2
            sums[some, -1] += 2 * self._sum_error * sizes
        return sums

    def hessian(self, model: Floats) -> Floats:
        """The loss's second derivatives at one model."""
        offsets, slopes, _ = self.margins
        _, _, curvatures = weighted_logistic(self.mass, self.positive_mass)(offsets + slopes @ model)
        return gram(slopes, curvatures)

    def least(self, forms: LinearForms, cap: float, tangents: Tangents | None = None) -> Floats:
        """A lower bound on each form within the cap, by the enclosure and by the tangent in the same position.

        With v the form's slopes, a tangent g . x <= b, and any multiplier m >= 0, v . x >= -radius |v + m g| - m b.
        """
        radius = self.radius(cap)
        slopes = forms.slopes
        size = np.abs(forms.offsets) + np.linalg.norm(slopes, axis=1)
        paid = np.zeros(len(slopes))
        if tangents is not None:
            room = cap - tangents.constants
            multipliers = _best_multipliers(slopes, tangents.slopes, room / radius)
            slopes = slopes + multipliers[:, None] * tangents.slopes
            paid = multipliers * np.where(multipliers > 0, room, 0)
            size += multipliers * (np.linalg.norm(tangents.slopes, axis=1) + cap) + np.abs(paid)
        errors = forms.errors + (slopes.shape[1] + 8) * ROUNDOFF * size
        return forms.offsets - radius * np.linalg.norm(slopes, axis=1) - paid - errors

    def least_by_choice(self, forms: LinearForms, cap: float, tangents: Tangents, choices: Ints) -> Floats:
        """The same, where each form has the tangent that `choices` names, or `NO_TANGENT`."""
        bounds = self.least(forms, cap)
        (chosen,) = np.nonzero(choices != NO_TANGENT)
        bounds[chosen] = self.least(forms.take(chosen), cap, tangents.take(choices[chosen]))
        return bounds


def least_curvatures(margins: Floats, reach: Floats) -> Floats:
    """For each point, a c such that its loss is above its tangent by c d^2 / 2, at any distance d up to `reach`.

    The loss is flattest away from the boundary, so c is set by the far end on that side.
    """
    reach = np.maximum(reach, 1e-3) * 1.000001
    odds = np.exp(-np.abs(margins))
    smaller_probability = odds / (1 + odds)
    excess = smaller_probability * reach + np.log1p(smaller_probability * np.expm1(-reach))
    return np.maximum(1.999999 * excess / reach**2 - 1e-300, 0)


def _best_multipliers(slopes: Floats, normals: Floats, room: Floats) -> Floats:
    """The multipliers with the highest bounds on the unit ball, where `normals @ x <= room`. Any would be sound."""
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(normals, axis=1)
        along = np.einsum("ij,ij->i", slopes, normals) / lengths
        across = np.linalg.norm(slopes - (along / lengths)[:, None] * normals, axis=1)
        height = np.maximum(room / lengths, -0.999999)
        multipliers = (-along - across * height / np.sqrt(1 - height**2)) / lengths
    return np.where(np.isfinite(multipliers) & (multipliers > 0), multipliers, 0)

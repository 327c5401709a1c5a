"""Find a line that lies below a user's score everywhere, by running the score on symbols in place of counts.

Each operation follows the rules of disciplined convex programming, and replaces itself by a tangent. So the line is
valid by construction, and a score that the rules cannot show to be convex is refused. Nobody's word is taken for it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from detect.arrays import Floats

LINEAR, CONVEX, CONCAVE = 0, 1, -1
EXTREME = 1e9  # a tangent holds wherever it touches, so it is never laid where it would be steeper than about this


class NotShownConvex(Exception):
    """An operation that the rules do not allow. The message says what to write instead."""


class _Symbolic:
    """Sends NumPy's elementwise functions, and their reductions such as `sum` and `max`, to the rules below."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        operands = [_as_objects(operand) for operand in inputs]
        if not any(operand.dtype == object for operand in operands):
            result = getattr(ufunc, method)(*operands, **options)
        elif ufunc is np.matmul:
            result = np.matmul(*operands)
        elif ufunc.__name__ in RULES:
            rule = np.frompyfunc(_on_numbers_too(ufunc), ufunc.nin, 1, identity=None)
            options.pop("dtype", None)
            result = getattr(rule, method)(*operands, **options)
        elif ufunc.__name__.startswith(("less", "greater", "equal", "not_equal")):
            raise NotShownConvex("it compares a value that depends on the predictions. For the larger, use np.maximum")
        else:
            raise NotShownConvex(f"there is no rule for np.{ufunc.__name__}")
        if out is not None and isinstance(out[0], np.ndarray):
            out[0][...] = result
            return out[0]
        return _as_symbols(result)


class Symbols(_Symbolic, np.ndarray):
    """An array of `Traced` values and plain numbers."""

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.linalg.norm:
            return _norm(*arguments, **options)
        return _as_symbols(super().__array_function__(function, types, arguments, options))


@dataclass(frozen=True, eq=False)
class Traced(_Symbolic, NDArrayOperatorsMixin):
    """A value that depends on the predictions, as a line in the pooled rates that touches it at `point`.

    Attributes:
        point: The rates at which the score is run, and then a 1.
        line: A slope for each rate, and then a constant.
        curvature: Whether the value is `LINEAR` and equals the line, `CONVEX` and above it, or `CONCAVE` and below it.
        size: The sum of the sizes of every line that went into this one, which bounds its rounding error.
        is_not_negative: Whether that is known of the value, at any rates from 0 to 1.
        root: If the value is a square, what was squared. That is linear, or else convex and never negative.
    """

    point: Floats
    line: Floats
    curvature: int
    size: float
    is_not_negative: bool
    root: "Traced | None" = None

    @property
    def value(self) -> float:
        return float(self.line @ self.point)

    def __bool__(self) -> bool:
        raise NotShownConvex("it branches on a value that depends on the predictions")

    def __float__(self) -> float:
        raise NotShownConvex("it needs a plain number for a value that depends on the predictions. Use NumPy, not math")


Value = Traced | float


def tangent(score: Callable[[Any], Any], sizes: Floats, rates: Floats) -> Traced:
    """The score of symbolic counts, with a line that lies below it and touches it at these rates.

    Args:
        sizes: The rows in each [group, decision].
        rates: The share of positive predictions in each, shape (2 * n_groups,).

    Raises NotShownConvex if the rules cannot show that the score is convex in the rates.
    """
    point = np.append(rates, 1.0)
    *axes, unit = np.eye(len(point))
    counts = np.empty((sizes.size, 2), dtype=object)
    for position, (size, axis) in enumerate(zip(sizes.ravel().tolist(), axes, strict=True)):
        counts[position, 0] = _made(point, size * (unit - axis), LINEAR, 0.0)
        counts[position, 1] = _made(point, size * axis, LINEAR, 0.0)
    with np.errstate(all="ignore"):
        result = _as_objects(score(counts.reshape(*sizes.shape, 2).view(Symbols))).item()
    if not isinstance(result, Traced):
        result = Traced(point, result * unit, LINEAR, abs(result), result >= 0)
    if result.curvature == CONCAVE:
        raise NotShownConvex("it is concave")
    if not math.isfinite(result.size):
        raise NotShownConvex("it is infinite or undefined whatever the predictions")
    return result


def _as_objects(operand: Any) -> Any:
    """A plain array, which has the dtype `object` only if something in it is traced."""
    array = np.asarray(operand)
    if array.dtype == object and not any(isinstance(item, Traced) for item in array.flat):
        return array.astype(float)
    return array


def _as_symbols(result: Any) -> Any:
    if not isinstance(result, np.ndarray):
        return result
    array = _as_objects(result)
    return array.view(Symbols) if array.dtype == object else array


def _on_numbers_too(ufunc: np.ufunc) -> Callable[..., Value]:
    def apply(*values: Any) -> Value:
        operands = [value if isinstance(value, Traced) else float(value) for value in values]
        if all(isinstance(operand, Real) for operand in operands):
            return float(ufunc(*operands))
        return RULES[ufunc.__name__](*operands)

    return apply


def _made(point: Floats, line: Floats, curvature: int, size: float, *, is_not_negative: bool = False) -> Value:
    """The value with this line, whose inputs had this size. It is a plain number if the predictions cancel out."""
    size += float(np.abs(line).sum())
    if curvature == LINEAR:
        if not line[:-1].any():
            return float(line[-1])
        is_not_negative = bool(line[-1] + np.minimum(line[:-1], 0).sum() >= -1e-15 * size)
    return Traced(point, line, curvature, size, is_not_negative)


def _combination(curvature: int, *terms: tuple[float, Value], is_not_negative: bool = False) -> Value:
    """The value whose line is the sum of these coefficients times these values' lines."""
    point = next(value.point for _, value in terms if isinstance(value, Traced))
    line = np.zeros(len(point))
    size = 0.0
    for coefficient, value in terms:
        if isinstance(value, Traced):
            line += coefficient * value.line
            size += abs(coefficient) * value.size
        else:
            line[-1] += coefficient * value
            size += abs(coefficient * value)
    return _made(point, line, curvature, size, is_not_negative=is_not_negative)


def _curvature(value: Value) -> int:
    return value.curvature if isinstance(value, Traced) else LINEAR


def _is_not_negative(value: Value) -> bool:
    return value.is_not_negative if isinstance(value, Traced) else value >= 0


def _at_the_point(value: Value) -> float:
    return value.value if isinstance(value, Traced) else value


def _require(is_allowed: bool, complaint: str) -> None:
    if not is_allowed:
        raise NotShownConvex(complaint)


def _add(first: Value, second: Value) -> Value:
    _require(_curvature(first) * _curvature(second) >= 0, "it adds a concave part to a convex one")
    is_not_negative = _is_not_negative(first) and _is_not_negative(second)
    curvature = _curvature(first) or _curvature(second)
    return _combination(curvature, (1.0, first), (1.0, second), is_not_negative=is_not_negative)


def _scale(value: Value, factor: float) -> Value:
    if not isinstance(value, Traced):
        return value * factor
    is_not_negative = value.is_not_negative and factor > 0
    scaled = _combination(value.curvature * int(np.sign(factor)), (factor, value), is_not_negative=is_not_negative)
    if isinstance(scaled, Traced) and value.root is not None and factor > 0:
        root = _scale(value.root, math.sqrt(factor))
        return replace(scaled, root=root if isinstance(root, Traced) else None)
    return scaled


def _multiply(first: Value, second: Value) -> Value:
    if not isinstance(second, Traced):
        return _scale(first, second)
    if not isinstance(first, Traced):
        return _scale(second, first)
    _require(
        first is second,
        "it multiplies two values that depend on the predictions. For p * log(p / q), use scipy.special.rel_entr",
    )
    return _power(first, 2.0)


def _divide(numerator: Value, denominator: Value) -> Value:
    """A quotient by a constant, or x ** 2 / q, which is at least 2 t x - t ** 2 q for any t."""
    if not isinstance(denominator, Traced):
        return _scale(numerator, float(np.divide(1, denominator)))
    root = numerator.root if isinstance(numerator, Traced) else None
    if root is None or denominator.curvature != LINEAR or not denominator.is_not_negative:
        raise NotShownConvex(
            "it divides by a value that depends on the predictions. That is allowed only for a square over a "
            "linear value that is never negative"
        )
    least_t = -EXTREME if root.curvature == LINEAR else 0.0  # a line below x gives a line below t x only if t >= 0
    t = float(np.clip(root.value / max(denominator.value, 1e-300), least_t, EXTREME))
    return _combination(CONVEX, (2 * t, root), (-t * t, denominator), is_not_negative=True)


def _absolute(value: Traced) -> Value:
    if value.is_not_negative:
        return value
    _require(value.curvature == LINEAR, "it takes the absolute value of something that is not linear")
    return _combination(CONVEX, (math.copysign(1, value.value), value), is_not_negative=True)


def _tangent_of(
    value: Traced, t: float, height: float, slope: float, curvature: int, *, is_not_negative: bool
) -> Value:
    """A function of one value, which has this height and this slope at t."""
    return _combination(curvature, (height, 1.0), (slope, value), (-slope, t), is_not_negative=is_not_negative)


def _power(base: Value, exponent: Value) -> Value:
    if isinstance(exponent, Traced) or not isinstance(base, Traced) or exponent <= 0:
        raise NotShownConvex("it has a power whose exponent is not a positive constant")
    if exponent == 1:
        return base
    if exponent < 1:
        _require(base.curvature != CONVEX, "it takes a root of a convex value. For a length, use np.linalg.norm")
        t = max(base.value, 1 / EXTREME)
        return _tangent_of(base, t, t**exponent, exponent * t ** (exponent - 1), CONCAVE, is_not_negative=True)
    magnitude = _absolute(base) if exponent % 2 == 0 else base
    if not (isinstance(magnitude, Traced) and magnitude.is_not_negative and magnitude.curvature != CONCAVE):
        raise NotShownConvex("it has a power of a value that is concave, or may be negative")
    t = max(magnitude.value, 0.0)
    power = _tangent_of(magnitude, t, t**exponent, exponent * t ** (exponent - 1), CONVEX, is_not_negative=True)
    assert isinstance(power, Traced)
    return replace(power, root=base) if exponent == 2 else power


def _log(value: Traced) -> Value:
    _require(value.curvature != CONVEX, "it takes the logarithm of a convex value")
    t = max(value.value, 1 / EXTREME)
    return _tangent_of(value, t, math.log(t), 1 / t, CONCAVE, is_not_negative=False)


def _exp(value: Traced) -> Value:
    _require(value.curvature != CONCAVE, "it takes the exponential of a concave value")
    t = min(value.value, math.log(EXTREME))
    return _tangent_of(value, t, math.exp(t), math.exp(t), CONVEX, is_not_negative=True)


def _maximum(first: Value, second: Value) -> Value:
    _require(CONCAVE not in (_curvature(first), _curvature(second)), "it takes the larger of concave values")
    first_is_larger = _at_the_point(first) >= _at_the_point(second)
    terms = (float(first_is_larger), first), (float(not first_is_larger), second)
    return _combination(CONVEX, *terms, is_not_negative=_is_not_negative(first) or _is_not_negative(second))


def _minimum(first: Value, second: Value) -> Value:
    _require(CONVEX not in (_curvature(first), _curvature(second)), "it takes the smaller of convex values")
    return _scale(_maximum(_scale(first, -1.0), _scale(second, -1.0)), -1.0)


def _relative_entropy(p: Value, q: Value) -> Value:
    """p log(p / q), which is at least p (1 + log ratio) - q ratio for any positive ratio."""
    _require(_curvature(p) == _curvature(q) == LINEAR, "rel_entr takes only values that are linear in the counts")
    ratio = float(np.clip(_at_the_point(p) / max(_at_the_point(q), 1e-300), 1 / EXTREME, EXTREME))
    return _combination(CONVEX, (1.0, p), (math.log(ratio), p), (-ratio, q))


def _norm(values: Any, ord: float = 2) -> Value:
    """The length of a vector, which is at least its product with any vector of length 1."""
    magnitudes = np.abs(values).ravel()
    _require(ord == 2 and not any(_curvature(item) == CONCAVE for item in magnitudes), "that norm has no rule")
    _require(values.ndim == 1, "it takes the norm of a matrix. Give np.linalg.norm a vector, as from .ravel()")
    heights = np.maximum([_at_the_point(item) for item in magnitudes], 0)
    weights = heights / max(float(np.linalg.norm(heights)), 1e-100)
    return _combination(CONVEX, *zip(weights.tolist(), magnitudes, strict=True), is_not_negative=True)


# By the name of the NumPy or SciPy function. Each is given at least one traced value.
RULES: dict[str, Callable[..., Value]] = {
    "add": _add,
    "subtract": lambda first, second: _add(first, _scale(second, -1.0)),
    "negative": lambda value: _scale(value, -1.0),
    "multiply": _multiply,
    "divide": _divide,
    "absolute": _absolute,
    "square": lambda value: _power(value, 2.0),
    "sqrt": lambda value: _power(value, 0.5),
    "power": _power,
    "log": _log,
    "exp": _exp,
    "maximum": _maximum,
    "minimum": _minimum,
    "rel_entr": _relative_entropy,
}

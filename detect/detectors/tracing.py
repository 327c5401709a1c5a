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


# These NumPy functions only move values about, or are made of elementwise ones. Any other may treat an array of
# objects differently from one of numbers, as `nan_to_num` does.
_ARITHMETIC = "sum mean average var std max amax min amin ptp cumsum diff trace dot inner outer tensordot einsum"
_JOINING = "stack vstack hstack column_stack concatenate append delete take where tile repeat diag diagonal copy"
_SHAPING = "reshape ravel transpose swapaxes moveaxis squeeze expand_dims broadcast_to flip roll shape ndim size"
PLAIN_FUNCTIONS = frozenset(f"{_ARITHMETIC} {_JOINING} {_SHAPING}".split())


class _Symbolic:
    """Sends NumPy's elementwise functions, and their reductions such as `sum` and `max`, to the rules below."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        operands = [_as_objects(operand) for operand in inputs]
        _require(options.get("where", True) is True, "it uses the keyword where. Select by indexing instead")
        if not any(operand.dtype == object for operand in operands):
            return _into(out, getattr(ufunc, method)(*operands, **options))
        _require(options.pop("dtype", None) in (None, float, np.float64, object), "it changes the counts' type")
        if ufunc is np.matmul:
            result = np.matmul(*operands)
        elif ufunc.__name__ in RULES:
            rule = np.frompyfunc(_on_numbers_too(ufunc), ufunc.nin, 1, identity=None)
            result = getattr(rule, method)(*operands, **options)
        elif ufunc.__name__.startswith(("less", "greater", "equal", "not_equal")):
            raise NotShownConvex(
                "it compares a value that depends on the predictions. For the larger of two, use np.maximum, and for "
                "the largest of a list, np.stack(values).max()"
            )
        else:
            raise NotShownConvex(f"there is no rule for np.{ufunc.__name__}")
        return _into(out, result)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.linalg.norm:
            return _norm(*arguments, **options)
        _require(function.__name__ in PLAIN_FUNCTIONS, f"there is no rule for np.{function.__name__}")
        return _as_symbols(np.ndarray.__array_function__(np.empty(0), function, (np.ndarray,), arguments, options))


class Symbols(_Symbolic, np.ndarray):
    """An array of `Traced` values and plain numbers."""

    def tolist(self) -> Any:
        raise NotShownConvex("it turns the counts into a list, whose arithmetic at 0 is not NumPy's")


@dataclass(frozen=True, eq=False)
class Traced(_Symbolic, NDArrayOperatorsMixin):
    """A value that depends on the predictions, as a line in the pooled rates that touches it at `point`.

    Attributes:
        point: The rates at which the score is run, and then a 1.
        line: A slope for each rate, and then a constant.
        curvature: Whether the value is `LINEAR` and equals the line, `CONVEX` and above it, or `CONCAVE` and below it.
        size: The sum of the sizes of every line that went into this one, which bounds its rounding error.
        is_not_negative: Whether that is known of the value, at any rates from 0 to 1.
        roots: If the value is a sum of squares, what was squared. Each is linear, or convex and never negative.
    """

    point: Floats
    line: Floats
    curvature: int
    size: float
    is_not_negative: bool
    roots: "tuple[Value, ...]" = ()

    @property
    def value(self) -> float:
        return float(self.line @ self.point)

    def __bool__(self) -> bool:
        raise NotShownConvex("it branches on a value that depends on the predictions")

    def __float__(self) -> float:
        raise NotShownConvex(
            "it needs a plain number for a value that depends on the predictions. Use NumPy's functions, with no "
            "float(), math or array of floats to fill"
        )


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


def _into(out: Any, result: Any) -> Any:
    """The result of an elementwise function, written to the array `out[0]` if there is one."""
    if out is None or not isinstance(out[0], np.ndarray):
        return _as_symbols(result)
    out[0][...] = result
    return out[0]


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
        is_not_negative = bool(line[-1] + np.minimum(line[:-1], 0).sum() >= 0)
    return Traced(point, line, curvature, size, is_not_negative)


def _combination(curvature: int, *terms: tuple[float, Value], is_not_negative: bool = False) -> Value:
    """The value whose line is the sum of these coefficients times these values' lines."""
    point = next(value.point for _, value in terms if isinstance(value, Traced))
    line = np.zeros(len(point))
    size = 0.0
    for coefficient, value in terms:
        if coefficient == 0:
            continue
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


def _roots(value: Value) -> tuple[Value, ...]:
    """Values whose squares add up to this one, or none if such are not known."""
    if isinstance(value, Traced):
        return value.roots
    return (math.sqrt(value),) if value >= 0 else ()


def _with_roots(value: Value, roots: list[Value]) -> Value:
    return replace(value, roots=tuple(roots)) if isinstance(value, Traced) else value


def _require(is_allowed: bool, complaint: str) -> None:
    if not is_allowed:
        raise NotShownConvex(complaint)


def _add(first: Value, second: Value) -> Value:
    _require(_curvature(first) * _curvature(second) >= 0, "it adds a concave part to a convex one")
    is_not_negative = _is_not_negative(first) and _is_not_negative(second)
    curvature = _curvature(first) or _curvature(second)
    total = _combination(curvature, (1.0, first), (1.0, second), is_not_negative=is_not_negative)
    if _roots(first) and _roots(second):
        return _with_roots(total, [*_roots(first), *_roots(second)])
    return total


def _scale(value: Value, factor: float) -> Value:
    if not isinstance(value, Traced):
        return value * factor
    is_not_negative = value.is_not_negative and factor > 0
    scaled = _combination(value.curvature * int(np.sign(factor)), (factor, value), is_not_negative=is_not_negative)
    return _with_roots(scaled, [_scale(root, math.sqrt(factor)) for root in value.roots]) if factor > 0 else scaled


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
    if not _roots(numerator) or denominator.curvature != LINEAR or not denominator.is_not_negative:
        raise NotShownConvex(
            "it divides by a value that depends on the predictions. That is allowed only for squares over a linear "
            "value that is never negative"
        )
    terms: list[tuple[float, Value]] = []
    for root in _roots(numerator):
        t = float(np.clip(_weight_of(root) / max(denominator.value, 1e-300), -EXTREME, EXTREME))
        terms += [(2 * t, root), (-t * t, denominator)]
    return _combination(CONVEX, *terms, is_not_negative=True)


def _length(roots: tuple[Value, ...]) -> Value:
    """The length of a vector, which is at least its product with any vector of length 1."""
    weights = np.array([_weight_of(root) for root in roots])
    weights /= max(float(np.linalg.norm(weights)), 1e-100)
    return _combination(CONVEX, *zip(weights.tolist(), roots, strict=True), is_not_negative=True)


def _weight_of(root: Value) -> float:
    """A root's value at the point. A line below a convex root stays below it only if this is not negative."""
    return _at_the_point(root) if _curvature(root) == LINEAR else max(_at_the_point(root), 0.0)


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
        if exponent == 0.5 and base.roots:
            return _length(base.roots)
        _require(base.curvature != CONVEX, "it takes a root of a convex value that is no sum of squares")
        t = max(base.value, 1 / EXTREME)
        return _tangent_of(base, t, t**exponent, exponent * t ** (exponent - 1), CONCAVE, is_not_negative=True)
    magnitude = _absolute(base) if exponent % 2 == 0 else base
    if not (isinstance(magnitude, Traced) and magnitude.is_not_negative and magnitude.curvature != CONCAVE):
        raise NotShownConvex("it has a power of a value that is concave, or may be negative")
    t = max(magnitude.value, 0.0)
    power = _tangent_of(magnitude, t, t**exponent, exponent * t ** (exponent - 1), CONVEX, is_not_negative=True)
    return _with_roots(power, [base]) if exponent == 2 else power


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


def _norm(values: Any, ord: float | None = None, axis: int | None = None) -> Any:
    if ord is None or (ord == 2 and (values.ndim == 1 or axis is not None)):
        return np.sqrt(np.square(values).sum(axis))
    _require(ord in (1, np.inf) and (values.ndim == 1 or axis is not None), "there is no rule for that norm")
    return abs(values).sum(axis) if ord == 1 else abs(values).max(axis)


# By the name of the NumPy or SciPy function. Each is given at least one traced value.
RULES: dict[str, Callable[..., Value]] = {
    "add": _add,
    "subtract": lambda first, second: _add(first, _scale(second, -1.0)),
    "negative": lambda value: _scale(value, -1.0),
    "multiply": _multiply,
    "divide": _divide,
    "conjugate": lambda value: value,
    "real": lambda value: value,
    "absolute": _absolute,
    "fabs": _absolute,
    "square": lambda value: _power(value, 2.0),
    "sqrt": lambda value: _power(value, 0.5),
    "power": _power,
    "log": _log,
    "log2": lambda value: _scale(_log(value), 1 / math.log(2)),
    "exp": _exp,
    "maximum": _maximum,
    "minimum": _minimum,
    "rel_entr": _relative_entropy,
    "kl_div": lambda p, q: _add(_relative_entropy(p, q), _add(q, _scale(p, -1.0))),
}

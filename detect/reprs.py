"""A short `repr` for the records that a user reaches from a result."""

import dataclasses
import decimal
import math
import reprlib
from collections.abc import Callable, Collection
from operator import attrgetter
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

DIGITS = 4  # significant ones


def brief(*names: str, lower: Collection[str] = (), upper: Collection[str] = ()) -> Callable[[Class], Class]:
    """A decorator for a dataclass, whose `repr` then has its key figures alone. Three dots stand for the rest.

    Numbers are rounded, and long texts and collections are cut short. A subclass needs the decorator again.

    Args:
        names: The attributes to show, which may be dotted, as "low.gap" is. By default they are all of its fields.
        lower: Those that are lower bounds. They are rounded down, so that no bound looks stronger than it is.
        upper: Those that are upper bounds, which are rounded up.
    """
    roundings = dict.fromkeys(lower, decimal.ROUND_FLOOR) | dict.fromkeys(upper, decimal.ROUND_CEILING)

    def in_brief(record: Any) -> str:
        fields = [field.name for field in dataclasses.fields(record)]
        shown = names or fields
        parts = []
        for name in shown:
            writer = _ShortValues(roundings.get(name, decimal.ROUND_HALF_EVEN))
            parts.append(f"{name}={writer.repr(attrgetter(name)(record))}")
        if not set(fields) <= set(shown):
            parts.append("...")
        return f"{type(record).__name__}({', '.join(parts)})"

    def decorate(record_class: Class) -> Class:
        record_class.__repr__ = in_brief  # type: ignore[assignment]
        return record_class

    return decorate


class _ShortValues(reprlib.Repr):
    """Writes a value with few digits, letters and items. A record within it is written by its own `repr`."""

    def __init__(self, rounding: str) -> None:
        super().__init__()
        self.maxlist = 4
        self.maxdict = 5
        self.maxstring = 40
        self.maxother = 400
        self._context = decimal.Context(prec=DIGITS, rounding=rounding)

    def repr1(self, value: Any, level: int) -> str:
        if not isinstance(value, float):
            return super().repr1(value, level)
        number = float(value)  # NumPy's floats name their type
        if math.isfinite(number):
            number = float(self._context.create_decimal(repr(number)))
        return repr(number)

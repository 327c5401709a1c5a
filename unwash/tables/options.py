"""The options that say how a table is read and what its columns mean. A result saves them as its settings."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
)
from pydantic_core import PydanticKnownError

from detect.detectors.kl import DIVERGENCES
from detect.errors import InputError
from detect.measures import MEASURES
from unwash.tables.text import spell

MEASURED = ("outcome", "strata", "sample_weight")  # the roles that are given among the options


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def as_texts(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{name}={','.join(as_texts(points))}" for name, points in value.items()]
    return [spell(item) for item in _as_list(value)]


def as_numbers(value: Any) -> list[float]:
    """Numbers, each once, from a number, a sequence, or text with commas."""
    pieces = [piece for item in _as_list(value) for piece in (item.split(",") if isinstance(item, str) else [item])]
    numbers = []
    for piece in pieces:
        try:
            # str() gives a float32 the decimal value that it prints as.
            number = float(str(piece) if isinstance(piece, np.floating) else piece)
        except (TypeError, ValueError):
            raise ValueError(f"{piece!r} is not a number") from None
        if not math.isfinite(number):
            raise ValueError(f"{piece!r} is not a finite number")
        numbers.append(number)
    return list(dict.fromkeys(numbers))


def one_of(names: Callable[[], Collection[str]]) -> BeforeValidator:
    """Like `Literal`, but for the names in a table."""

    def check(name: Any) -> Any:
        *others, last = map(repr, names())
        if not (isinstance(name, str) and name in names()):
            raise PydanticKnownError("literal_error", {"expected": f"{', '.join(others)} or {last}"})
        return name

    return BeforeValidator(check)


Texts = Annotated[list[str], BeforeValidator(as_texts)]
Text = Annotated[str | None, BeforeValidator(lambda value: None if value is None else spell(value))]
# In Python a column may be given by its values. It gets its name once it has been read.
ColumnName = Annotated[str | None, BeforeValidator(lambda value: value if isinstance(value, str) else None)]
Numbers = Annotated[list[float], BeforeValidator(as_numbers)]


class Options(BaseModel):
    """An option that is added must default to what was done without it, since saved results do not record it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
    _unrecorded: frozenset[str] = PrivateAttr(frozenset())

    def as_recorded(self) -> Self:
        """These options as a result's file gave them. Those that it lacks are left out when they are written again."""
        recorded = self.model_copy()
        recorded._unrecorded = frozenset(type(self).model_fields.keys() - {*self.model_fields_set, *self._left_out()})
        return recorded

    @model_serializer(mode="wrap")
    def _dump_recorded(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if name not in self._left_out()}

    def _left_out(self) -> Collection[str]:
        return self._unrecorded

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Check the options, naming a bad one as its flag. None means the default."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            if not first["loc"]:
                raise InputError(first["msg"].removeprefix("Value error, ")) from None
            flag = "--" + str(first["loc"][0]).replace("_", "-")
            if first["type"] == "extra_forbidden":
                raise InputError(f"There is no option {first['loc'][0]!r} here.") from None
            if first["type"] == "value_error":
                raise InputError(f"{flag}: {first['msg'].removeprefix('Value error, ')}.") from None
            raise InputError(f"{flag} {first['msg'].removeprefix('Input ')}, not {first['input']!r}.") from None


class FileOptions(Options):
    """Overrides for what is otherwise guessed about a file, the rows to keep, and answers to questions."""

    sheet: Text = None
    separator: str | None = None
    encoding: str | None = None
    header_row: Annotated[int, Field(ge=1)] | None = None
    columns: Texts = Field(default_factory=list)
    decimal: Literal[".", ","] | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    missing: Texts = Field(default_factory=list)
    where: Texts = Field(default_factory=list)
    people_only: bool = False
    as_is: Texts = Field(default_factory=list)


class DataOptions(FileOptions):
    """What the columns mean, the measure, and the form of the KL."""

    positive: Texts = Field(default_factory=list)
    explanation_positive: Texts = Field(default_factory=list)
    cutoff: float | None = None
    explanation_cutoff: float | None = None
    groups: Texts = Field(default_factory=list)
    reference: Text = None
    cut_points: Texts = Field(default_factory=list)
    drop_missing: bool = False
    min_group_share: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    measure: Annotated[str, one_of(lambda: MEASURES)] = "parity"
    outcome: ColumnName = None
    outcome_positive: Texts = Field(default_factory=list)
    strata: ColumnName = None
    sample_weight: ColumnName = None
    features: Texts = Field(default_factory=list)
    drop: Texts = Field(default_factory=list)
    categorical: Texts = Field(default_factory=list)
    aware: bool = False
    divergence: Annotated[str, one_of(lambda: DIVERGENCES)] = "rates"
    smoothing: Annotated[float, Field(ge=0, le=1e15)] = 0.0

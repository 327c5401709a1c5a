"""The types of options' values: what a signature accepts, and how that is brought to one checked form."""

import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_core import PydanticKnownError

# What the public functions accept.
PathLike: TypeAlias = str | os.PathLike[str]
TableLike: TypeAlias = Any  # a frame, an array, a sparse matrix, a list of rows, or the path of a file
ColumnLike: TypeAlias = Any  # one value for each row, or the name of a column of the table
CellValue: TypeAlias = str | float
OneOrMoreValues: TypeAlias = CellValue | Iterable[CellValue]
ValuesByColumn: TypeAlias = OneOrMoreValues | Mapping[str, OneOrMoreValues]
OneOrMoreNames: TypeAlias = str | Iterable[str]
OneOrMoreNumbers: TypeAlias = float | str | Iterable[float]
ModelLike: TypeAlias = Any  # a fitted object with `predict`, the path of a model's file, or a list of those
DetectorLike: TypeAlias = str | Callable[..., float]
OneOrMoreDetectors: TypeAlias = DetectorLike | Sequence[DetectorLike]


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(value)
    return [value]


def _as_text(value: Any) -> str | None:
    from unwash.text import spell

    return None if value is None else spell(value)


def as_texts(value: Any) -> list[str]:
    """A list of texts from one value or several. A mapping gives `NAME=VALUES` for each of its entries."""
    if isinstance(value, Mapping):
        return [f"{name}={','.join(as_texts(values))}" for name, values in value.items()]
    return [_as_text(item) or "" for item in _as_list(value)]


def as_numbers(value: Any) -> list[float]:
    """A list of finite numbers, each once, from a number, a sequence, or text with commas."""
    pieces: list[Any] = []
    for item in _as_list(value):
        pieces += item.split(",") if isinstance(item, str) else [item]
    return list(dict.fromkeys(_as_number(piece) for piece in pieces))


def _as_number(value: Any) -> float:
    import numpy as np

    try:
        # str() gives a float32 the decimal value that it prints as.
        number = float(str(value) if isinstance(value, np.floating) else value)
    except (TypeError, ValueError):
        raise ValueError(f"{value!r} is not a number") from None
    if not math.isfinite(number):
        raise ValueError(f"{value!r} is not a finite number")
    return number


def _as_names(value: Any) -> list[str]:
    from unwash.text import split_list

    return list(dict.fromkeys(split_list(as_texts(value), [])))


def _column_name(value: Any) -> str | None:
    """In Python a column may be given by its values. It gets its name only once it has been read."""
    return value if isinstance(value, str) else None


def _column_names(value: Any) -> list[str]:
    """The names in a list. Predictions, which repeat or are no text, get their names only once they have been read."""
    names = [value] if isinstance(value, str) else value
    is_names = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    return list(names) if is_names and len(set(names)) == len(names) else []


def each_model(models: Any) -> list[Any]:
    """The models in a list, or one alone. Text is split at its commas, unless it is the path of a file."""
    separate: list[Any] = []
    for model in models if isinstance(models, list | tuple) else [] if models is None else [models]:
        separate += model.split(",") if isinstance(model, str) and not Path(model).exists() else [model]
    return separate


def model_name(model: Any) -> str:
    """The name under which a vendor's model is saved: that of its file, without the folder, or that of its class."""
    return Path(model).name if isinstance(model, str | os.PathLike) else type(model).__name__


def _model_names(models: Any) -> list[str]:
    return [model_name(model) for model in (models if isinstance(models, list | tuple) else [models])]


def detector_name(detector: Any) -> str:
    """The name under which a detector is saved. It loads nothing. Raises ValueError for what names no detector."""
    from detect.detectors import DETECTORS

    if callable(detector):
        named = detector if hasattr(detector, "__qualname__") else type(detector)
        return f"{named.__module__}:{named.__qualname__}"
    if isinstance(detector, str) and (detector in DETECTORS or all(detector.rpartition(":"))):
        return detector
    if isinstance(detector, str) and detector.endswith(".py"):
        raise ValueError(f"name the function too, as in {detector}:score")
    raise ValueError(f"{detector!r} is none of {', '.join(DETECTORS)}, FILE.py:FUNCTION or MODULE:FUNCTION")


def _detector_names(detectors: Any) -> list[str]:
    """Names are not split at commas here, since a saved one may hold a comma."""
    names = [detector_name(detector) for detector in _as_list(detectors)]
    if len(names) > len(set(names)):
        raise ValueError("two of these functions have the same name; define each with a name of its own")
    return names


def one_of(registry: str) -> BeforeValidator:
    """Like `Literal`, for the keys of the dictionary that `module:NAME` names. That is imported only when needed."""

    def check(name: Any) -> Any:
        known: Collection[str] = resolve_name(registry)
        if not (isinstance(name, str) and name in known):
            *others, last = map(repr, known)
            raise PydanticKnownError("literal_error", {"expected": f"{', '.join(others)} or {last}"})
        return name

    return BeforeValidator(check)


def each(is_allowed: Callable[[float], bool], words: str) -> AfterValidator:
    """A check on every number of a list. `words` complete "it must be ..."."""

    def check(numbers: list[float]) -> list[float]:
        for number in numbers:
            if not is_allowed(number):
                raise ValueError(f"{number:g} is out of range; it must be {words}")
        return numbers

    return AfterValidator(check)


# What the checked options hold.
Text = Annotated[str | None, BeforeValidator(_as_text)]
Texts = Annotated[list[str], BeforeValidator(as_texts)]
Numbers = Annotated[list[float], BeforeValidator(as_numbers)]
ColumnName = Annotated[str | None, BeforeValidator(_column_name)]
ColumnNames = Annotated[list[str], BeforeValidator(_column_names)]
ModelNames = Annotated[list[str], BeforeValidator(_model_names)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Seeds = Annotated[list[Seed], BeforeValidator(as_numbers)]
Kinds = Annotated[list[Annotated[str, one_of("rashomon:FAMILIES")]], BeforeValidator(_as_names), Field(min_length=1)]
DetectorName = Annotated[str, BeforeValidator(detector_name)]
DetectorNames = Annotated[list[str], BeforeValidator(_detector_names), Field(min_length=1, max_length=20)]

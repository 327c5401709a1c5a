"""Strict JSON in and out. Files may come from an opponent, so reading trusts nothing."""

import dataclasses
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from detect.errors import InputError
from rashomon import first_fault
from unwash import size_limits

Parsed = TypeVar("Parsed")


def plain(value: Any, other: Callable[[Any], Any] | None = None) -> Any:
    """Dictionaries, lists and scalars. Infinity becomes "inf", NaN null, and `other` handles any other type."""
    if isinstance(value, float):
        return None if math.isnan(value) else float(value) if math.isfinite(value) else str(float(value))
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, BaseModel):
        value = value.model_dump()
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: plain(item, other) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, other) for item in value]
    if other is None:
        raise TypeError(f"{type(value).__name__} has no JSON form")
    return other(value)


def load(path: Path, newest: int, most_bytes: int = size_limits.SAVED_FILE_BYTES) -> dict[str, Any]:
    """A saved file whose format is no newer than that."""
    try:
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        size_limits.enforce(
            path.stat().st_size, most_bytes, f"{path} has too many bytes", "unwash writes none so large."
        )
        content = json.loads(
            path.read_bytes(), parse_constant=_refuse, parse_float=_finite, object_pairs_hook=_without_repeats
        )
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    version = content.get("format") if isinstance(content, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f'{path} was not saved by unwash: it has no format number, written as in `"format": 1`.')
    if version > newest:
        raise InputError(f"{path} has format {version}, newer than this version reads ({newest}). Upgrade unwash.")
    return content


def parse(adapter: TypeAdapter[Parsed], content: Any, where: object) -> Parsed:
    try:
        return adapter.validate_python(content)
    except ValidationError as error:
        raise InputError(f"{where} is malformed {first_fault(error)}.") from None
    except (OverflowError, RecursionError):
        raise InputError(f"{where} is malformed: a number is too large, or it is nested too deeply.") from None


def _refuse(word: str) -> None:
    raise ValueError(f"{word} is not allowed")


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError("a number is too large")
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key could show a person one figure and the verifier another."""
    if len(content := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return content

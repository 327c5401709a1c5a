"""Strict JSON in and out. Files may come from an opponent, so reading trusts nothing."""

import dataclasses
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from detect.errors import InputError
from detect.messages import Message
from rashomon import describe_validation_error
from unwash import size_limits

Parsed = TypeVar("Parsed")


def plain(value: Any, convert_other: Callable[[Any], Any] | None = None) -> Any:
    """A value as dictionaries, lists and scalars. Infinity becomes "inf", and NaN None.

    `convert_other` is given whatever is of another type.
    """
    if isinstance(value, float):
        if math.isnan(value):
            return None
        return float(value) if math.isfinite(value) else str(float(value))
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, BaseModel):
        value = value.model_dump()
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: plain(item, convert_other) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, convert_other) for item in value]
    if convert_other is None:
        raise TypeError(f"{type(value).__name__} has no JSON form")
    return convert_other(value)


def read_saved_bytes(path: Path, most_bytes: int) -> bytes:
    """The content of a result's or a model's file, unless it is too large to be one."""
    try:
        if not path.is_file():
            raise InputError(Message("no-such-file", "There is no file {path}.", path=path))
        size_limits.enforce(path.stat().st_size, most_bytes, f"{path} has too many bytes", "Is it the right file?")
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            Message("unreadable-file", "Cannot read {path}: {cause}.", path=path, cause=error.strerror)
        ) from None


def load(
    path: Path, newest_format: int, most_bytes: int = size_limits.SAVED_FILE_BYTES, *, default_format: int | None = None
) -> dict[str, Any]:
    """The JSON of a saved file, whose format may be no newer than `newest_format`.

    With a `default_format` it need not state one, as if it was written by hand.
    """
    text = read_saved_bytes(path, most_bytes)
    try:
        content = json.loads(text, parse_constant=_refuse, parse_float=_finite, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(
            Message("invalid-json", "{path} is not valid JSON: {cause}.", path=path, cause=str(error))
        ) from None
    file_format = content.setdefault("format", default_format) if isinstance(content, dict) else None
    if type(file_format) is not int or file_format < 1:
        raise InputError(
            Message(
                "no-format-number",
                '{path} was not saved by unwash: it has no format number, written as in `"format": 1`.',
                path=path,
            )
        )
    if file_format > newest_format:
        raise InputError(
            Message(
                "newer-format",
                "{path} has format {file_format}, newer than this version reads ({newest_format}). Upgrade unwash.",
                path=path,
                file_format=file_format,
                newest_format=newest_format,
            )
        )
    return content


def parse(adapter: TypeAdapter[Parsed], content: Any, path: object) -> Parsed:
    """Check the JSON of the file at `path` against a type, and return the value that it describes."""
    try:
        return adapter.validate_python(content)
    except ValidationError as error:
        raise InputError(
            Message("malformed-file", "{path} is malformed {fault}.", path=path, fault=describe_validation_error(error))
        ) from None
    except (OverflowError, RecursionError):
        raise malformed(path, "a number is too large, or it is nested too deeply") from None


def malformed(path: object, cause: str) -> InputError:
    """The error for a saved file that is valid JSON, but not what unwash would have written."""
    return InputError(Message("malformed-file", "{path} is malformed: {cause}.", path=path, cause=cause))


def _refuse(word: str) -> None:
    raise ValueError(f"{word} is not allowed")


def _finite(text: str) -> float:
    value = float(text)
    if not math.isfinite(value):
        raise ValueError("a number is too large")
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object from its pairs. A repeated key could show a person one figure and the verifier another."""
    content = dict(pairs)
    if len(content) < len(pairs):
        raise ValueError("a key is repeated")
    return content

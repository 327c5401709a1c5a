"""From what a user gives as `detector` to a detector. This is the one place where a user's detector is loaded."""

import runpy
import sys
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle

from detect.detectors import DETECTORS
from detect.detectors.base import Detector
from detect.detectors.users import UsersDetector
from detect.errors import InputError
from unwash.user_code import code_file, pack, split_names

Function = Callable[..., Any]


def name_of(given: Any) -> str:
    """The name under which a detector is saved. It loads nothing. Raises ValueError for what names no detector."""
    if callable(given):
        own = given if hasattr(given, "__qualname__") else type(given)
        return f"{own.__module__}:{own.__qualname__}"
    if isinstance(given, str) and (given in DETECTORS or all(given.rpartition(":"))):
        return given
    if isinstance(given, str) and given.endswith(".py"):
        raise ValueError(f"name the function too, as in {given}:score")
    raise ValueError(f"{given!r} is none of {', '.join(DETECTORS)}, FILE.py:FUNCTION or MODULE:FUNCTION")


def each_of(given: Any) -> list[Any]:
    """The detectors in a list, in text with commas, or alone."""
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [one for item in items for one in (split_names(item) if isinstance(item, str) else [item])]


def make_detector(given: str | Function, like: Detector, name: str | None = None) -> Detector:
    """With the reference and the smoothing of `like`. A user's is saved under `name`, if that is given."""
    if isinstance(given, str) and given in DETECTORS:
        return DETECTORS[given](like.reference, like.smoothing)
    function = _Portable(given if callable(given) else _load(given), name_of(given), tuple(sys.path))
    return UsersDetector(like.reference, like.smoothing, label=name or function.name, function=function)


@dataclass(frozen=True, eq=False)
class _Portable:
    """A function that also works in a process which cannot import it."""

    function: Function
    name: str
    path: tuple[str, ...]

    def __call__(self, counts: Any) -> Any:
        return self.function(counts)

    @cached_property
    def _packed(self) -> bytes:
        return pack(self.function, f"The detector {self.name}")

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self._packed, self.name, self.path)


def _unpack(packed: bytes, name: str, path: tuple[str, ...]) -> _Portable:
    sys.path += [folder for folder in path if folder not in sys.path]
    return _Portable(cloudpickle.loads(packed), name, path)


def _load(name: str) -> Function:
    """A file is run afresh each time. Its folder stays on the path, last, so that it can import its neighbours."""
    where, _, attribute = name.rpartition(":")
    file = code_file(where, "detector")
    plain = file == Path(where) or file.name == f"{where}.py"
    folder = file.resolve().parents[0 if plain else where.count(".") + (file.name == "__init__.py")]
    sys.path += [str(folder)] * (str(folder) not in sys.path)
    try:
        names = runpy.run_path(str(file), run_name="unwash_detector") if plain else vars(import_module(where))
    except (Exception, SystemExit) as error:
        said = traceback.format_exception_only(error)[-1].strip()[:300]
        raise InputError(f"The detector {name} cannot be loaded: {said}") from error
    first, *rest = attribute.split(".")
    function = reduce(lambda whole, part: getattr(whole, part, None), rest, names.get(first))
    if not callable(function):
        raise InputError(f"The detector {name} cannot be loaded: {where} has no function {attribute!r}.")
    return function

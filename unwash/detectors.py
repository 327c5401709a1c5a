"""From what a user gives as `detector` to a detector. This is the one place where a user's detector is loaded."""

import runpy
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle

from detect.detectors import DETECTORS
from detect.detectors.base import Detector
from detect.detectors.convex import ConvexDetector, TracedDetector
from detect.detectors.users import UserDetector, describe_exception
from detect.errors import InputError
from detect.messages import Message
from unwash.options.values import DetectorLike, detector_name
from unwash.user_code import code_file, pack, split_names


def each_detector(detectors: Any) -> list[DetectorLike]:
    """The names and functions in a list, in text with commas, or alone."""
    is_a_list = isinstance(detectors, Iterable) and not isinstance(detectors, str)
    separate: list[DetectorLike] = []
    for item in detectors if is_a_list else [detectors]:
        separate += split_names(item) if isinstance(item, str) else [item]
    return separate


def distinct_detectors(detectors: Any) -> list[DetectorLike] | None:
    """Each of the detectors that were asked for, once; None if none were."""
    return None if detectors is None else list(dict.fromkeys(each_detector(detectors)))


def make_detector(detector: DetectorLike, like: Detector, saved_name: str | None = None) -> Detector:
    """The detector for a name or a function, with the reference and the smoothing of `like`.

    A user's detector is called by its function's name, unless `saved_name` gives another.
    """
    if isinstance(detector, str) and detector in DETECTORS:
        return DETECTORS[detector](like.reference, like.smoothing)
    function = detector if callable(detector) else _load_function(detector)
    name = detector_name(detector)
    if isinstance(function, type) and issubclass(function, ConvexDetector):
        function = _instance_of(function, name)
    portable = _PortableFunction(function, name, tuple(sys.path))
    kind = TracedDetector if isinstance(function, ConvexDetector) else UserDetector
    return kind(like.reference, like.smoothing, label=saved_name or portable.name, function=portable)


def _instance_of(detector_class: type[ConvexDetector], name: str) -> ConvexDetector:
    """A convex detector that was named by its class, as it is on the command line."""
    try:
        return detector_class()
    except Exception as error:
        raise _unloadable(name, describe_exception(error)) from error


@dataclass(frozen=True, eq=False)
class _PortableFunction:
    """A function that also works in a process which cannot import it. `path` is where its imports are found."""

    function: Callable[..., Any]
    name: str
    path: tuple[str, ...]

    def __call__(self, counts: Any) -> Any:
        return self.function(counts)

    @cached_property
    def _packed(self) -> bytes:
        return pack(self.function, f"The detector {self.name}")

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self._packed, self.name, self.path)


def _unpack(packed: bytes, name: str, path: tuple[str, ...]) -> _PortableFunction:
    sys.path += [folder for folder in path if folder not in sys.path]
    return _PortableFunction(cloudpickle.loads(packed), name, path)


def _load_function(name: str) -> Callable[..., Any]:
    """The function that `FILE.py:FUNCTION` or `MODULE:FUNCTION` names.

    A file is run afresh each time. Its folder stays on the path, last, so that it can import its neighbours.
    """
    module_or_file, _, attribute = name.rpartition(":")
    file = code_file(module_or_file, "detector")
    is_one_file = file == Path(module_or_file) or file.name == f"{module_or_file}.py"
    depth = 0 if is_one_file else module_or_file.count(".") + (file.name == "__init__.py")
    folder = str(file.resolve().parents[depth])
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        names = (
            runpy.run_path(str(file), run_name="unwash_detector")
            if is_one_file
            else vars(import_module(module_or_file))
        )
    except (Exception, SystemExit) as error:
        raise _unloadable(name, describe_exception(error)) from error
    outermost, *inner = attribute.split(".")
    function = names.get(outermost)
    for part in inner:
        function = getattr(function, part, None)
    if not callable(function):
        raise _unloadable(name, f"{module_or_file} has no function {attribute!r}.")
    return function


def _unloadable(name: str, cause: str) -> InputError:
    return InputError(
        Message("detector-unloadable", "The detector {name} cannot be loaded: {cause}", name=name, cause=cause)
    )

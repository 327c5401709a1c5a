"""Find a user's own code by name, and pack it for other processes."""

import hashlib
import os
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from detect.errors import InputError
from detect.messages import Message
from unwash.text import split_list


def split_names(names: str) -> list[str]:
    """Split a list of names at its commas, except those within the path of an existing file, as in `a,b.py:attack`."""
    pieces = names.split(",")
    joined_runs = (",".join(pieces[start:end]) for start, end in combinations(range(len(pieces) + 1), 2))
    names_with_commas = [run for run in joined_runs if _is_function_in_path_with_comma(run.strip())]
    return split_list([names], names_with_commas)


def _is_function_in_path_with_comma(name: str) -> bool:
    """Whether the name is FILE:FUNCTION, for an existing file whose path has a comma."""
    path, _, attribute = name.rpartition(":")
    return "," in path and "," not in attribute and os.path.isfile(path)  # noqa: PTH113 (Path raises on a long name)


def code_file(location: str, role: str) -> Path:
    """The file that a path or a module's name stands for. It searches as `import` would, but imports nothing.

    `role` says what the file should hold, such as "strategy", for the InputError if there is none.
    """
    if location.endswith(".py") or Path(location).is_file():
        return Path(location)
    top_level, *submodules = location.split(".")
    spec = None
    if top_level.isidentifier():
        spec = PathFinder.find_spec(top_level, [str(Path.cwd())])
        # A bare folder of that name in the working folder has no code, so it must not hide an installed module.
        if spec is None or (spec.origin is None and not submodules):
            spec = find_spec(top_level)
    for submodule in submodules:
        if spec is not None:
            spec = PathFinder.find_spec(submodule, list(spec.submodule_search_locations or []))
    if spec is None or spec.origin is None:
        raise InputError(
            Message(
                "no-such-module",
                "There is no module or file {location!r} to take a {role} from.",
                location=location,
                role=role,
            )
        )
    return Path(spec.origin)


def pack(function: Callable[..., Any], name: str) -> bytes:
    """Pickle a function for another process. `name` starts the InputError if that cannot be done.

    A function from a file outside any package is pickled by value, as the other process may be unable to import it.
    """
    module = sys.modules.get(getattr(function, "__module__", ""))
    by_value = _is_standalone_file(module)
    try:
        if by_value:
            cloudpickle.register_pickle_by_value(module)
        return cloudpickle.dumps(function)
    except Exception as error:
        raise InputError(
            Message(
                "cannot-pickle",
                "{name} cannot be sent to a process of its own: {reason}.",
                name=name,
                reason=str(error),
            )
        ) from None
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(module)


def _is_standalone_file(module: ModuleType | None) -> bool:
    """Whether a module was imported from a file that belongs to no package, and is not the main script."""
    if module is None or not getattr(module, "__file__", None):
        return False
    return not module.__package__ and module.__name__ != "__main__"


def digest(*parts: bytes) -> str:
    """The SHA-256 of these parts together, in hexadecimal."""
    return hashlib.sha256(b"\0".join(parts)).hexdigest()

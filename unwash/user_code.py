"""Find a user's own code by name, and pack it for other processes."""

import hashlib
import os
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from typing import Any

import cloudpickle

from detect.errors import InputError
from unwash.tables.text import split_list


def split_names(names: str) -> list[str]:
    """Split at commas, but for those within the path of a file that is there."""
    pieces = names.split(",")
    runs = (",".join(pieces[start:end]) for start, end in combinations(range(len(pieces) + 1), 2))
    return split_list([names], [run for run in runs if _names_a_function(run.strip())])


def _names_a_function(name: str) -> bool:
    path, _, attribute = name.rpartition(":")
    return "," in path and "," not in attribute and os.path.isfile(path)  # noqa: PTH113 (Path raises on a long name)


def code_file(where: str, what: str) -> Path:
    """The file that a path or a module's name stands for. It looks as `import` would, but imports nothing."""
    if where.endswith(".py") or Path(where).is_file():
        return Path(where)
    top, *rest = where.split(".")
    spec = PathFinder.find_spec(top, [str(Path.cwd())]) if top.isidentifier() else None
    if top.isidentifier() and (spec is None or (spec.origin is None and not rest)):
        spec = find_spec(top)
    for part in rest:
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or []))
    if spec is None or spec.origin is None:
        raise InputError(f"There is no module or file {where!r} to take a {what} from.")
    return Path(spec.origin)


def pack(function: Callable[..., Any], name: str) -> bytes:
    """A function from a plain file is packed whole, as other processes may be unable to import that file."""
    module = sys.modules.get(getattr(function, "__module__", ""))
    whole = module and getattr(module, "__file__", None) and not module.__package__ and module.__name__ != "__main__"
    try:
        if whole:
            cloudpickle.register_pickle_by_value(module)
        return cloudpickle.dumps(function)
    except Exception as error:
        raise InputError(f"{name} cannot be sent to a process of its own: {error}.") from None
    finally:
        if whole:
            cloudpickle.unregister_pickle_by_value(module)


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()

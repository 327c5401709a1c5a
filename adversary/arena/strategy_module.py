"""The template of the module that holds a user's strategy. Never import it: `Strategy.load` imports a copy.

A spawned process finds a function by importing its module. The user's file may be on another machine, and a function
from a notebook has no file, so this module takes its place. It imports nothing of ours, which that file may shadow.
"""

from typing import Any


def _load_strategy(namespace: dict[str, Any]) -> None:
    """Fill this module's namespace from the `.parts` file beside it, which holds source code or a pickled function."""
    from pathlib import Path
    from types import FunctionType

    import cloudpickle

    path, source, packed = cloudpickle.loads(Path(namespace["__file__"]).with_suffix(".parts").read_bytes())
    if packed is None:
        namespace["__file__"] = path
        exec(compile(source, path, "exec"), namespace)
        return

    strategy = cloudpickle.loads(packed)
    namespace["_unpickled_strategy"] = strategy
    # The functions and classes that were pickled with it move here too, since their module cannot be imported.
    original_module = getattr(strategy, "__module__", None)
    for value in (strategy, *getattr(strategy, "__globals__", {}).values()):
        if isinstance(value, FunctionType | type) and value.__module__ == original_module:
            value.__module__ = namespace["__name__"]
            namespace[value.__name__] = value


_load_strategy(globals())

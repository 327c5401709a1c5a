"""The module in which a user's strategy lives. It is never imported here: `Strategy.load` runs a copy of it.

A process that is spawned finds a function by importing its module. The user's own file may be on another machine, and
a function from a notebook has none, so this one takes its place. It imports nothing of ours, which that file may hide.
"""

from typing import Any


def _become_the_strategy(names: dict[str, Any]) -> None:
    from pathlib import Path
    from types import FunctionType

    import cloudpickle

    path, source, packed = cloudpickle.loads(Path(names["__file__"]).with_suffix(".parts").read_bytes())
    if packed is None:
        names["__file__"] = path
        exec(compile(source, path, "exec"), names)
        return
    names["_sent"] = attack = cloudpickle.loads(packed)
    # What was sent along with the function moves here, as its own module would be imported in vain.
    around, home = getattr(attack, "__globals__", {}), getattr(attack, "__module__", None)
    for value in (attack, *around.values()):
        if isinstance(value, FunctionType | type) and value.__module__ == home:
            value.__module__ = names["__name__"]
            names[value.__name__] = value


_become_the_strategy(globals())

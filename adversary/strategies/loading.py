"""A strategy in a form that can be sent to another process or machine, and its coming to life there."""

import sys
import types
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from typing import Any


@dataclass(frozen=True)
class Strategy:
    """A function named `attribute`, in the `source` of a file or else in an importable `module`.

    Attributes:
        name: As the user named it.
        fingerprint: Changes when its code does.
        folder: Where its file lies, so that it can import its neighbours if they are there.
        packed: In place of all these, a function object as cloudpickle sends it between our own processes.
    """

    name: str
    fingerprint: str
    attribute: str = ""
    module: str = ""
    source: bytes | None = None
    path: str = ""
    folder: str = ""
    packed: bytes | None = None

    def load(self) -> Callable[..., Any]:
        if self.folder:
            sys.path.insert(0, self.folder)
        if self.packed is not None:
            import cloudpickle

            return cloudpickle.loads(self.packed)
        if self.source is None:
            return attrgetter(self.attribute)(import_module(self.module))
        # Under a name of its own, since the file may well be called adversary.py.
        module = sys.modules["unwash_strategy"] = types.ModuleType("unwash_strategy")
        module.__file__ = self.path
        exec(compile(self.source, self.path, "exec"), module.__dict__)
        return attrgetter(self.attribute)(module)

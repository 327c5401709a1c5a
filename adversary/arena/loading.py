"""A strategy in a form that can be sent to another process or machine, and its coming to life there."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

import cloudpickle

MODULE = "unwash_strategy"  # a name of its own, since the user's file may well be called adversary.py


@dataclass(frozen=True)
class Strategy:
    """A function named `attribute`, in the `source` of a file or else in an importable `module`.

    Attributes:
        name: As the user named it.
        fingerprint: Changes when its code does.
        folder: Where its file lies, so that it can import its neighbours if they are there.
        packed: In place of all these, a function object as cloudpickle sends it between our own processes.
        searches: The kinds of explainer for which it runs our search. None means any that the task allows.
    """

    name: str
    fingerprint: str
    attribute: str = ""
    module: str = ""
    source: bytes | None = None
    path: str = ""
    folder: str = ""
    packed: bytes | None = None
    searches: tuple[str, ...] | None = ()

    def load(self, scratch: Path) -> Callable[..., Any]:
        """The function. A module for it is put in `scratch`, where the processes that it starts can import it too."""
        if self.folder:
            sys.path.insert(0, self.folder)
        if self.module:
            function = attrgetter(self.attribute)(import_module(self.module))
        else:
            shutil.copyfile(Path(__file__).with_name("stand_in.py"), scratch / f"{MODULE}.py")
            (scratch / f"{MODULE}.parts").write_bytes(cloudpickle.dumps((self.path, self.source, self.packed)))
            sys.path.insert(0, str(scratch))
            function = attrgetter(self.attribute or "_sent")(import_module(MODULE))
        if not callable(function):
            raise TypeError(f"`{self.attribute}` is {type(function).__name__}, not a function")
        return function

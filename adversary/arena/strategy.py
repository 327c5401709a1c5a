"""Describe a strategy so that it can be sent to another process or machine, and load it there."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

import cloudpickle

MODULE_NAME = "unwash_strategy"  # not the name of the user's file, which may well be adversary.py


@dataclass(frozen=True)
class Strategy:
    """Where to find a strategy's function: in an importable module, in the source of a file, or in a pickle.

    Attributes:
        name: The strategy's name, as the user wrote it.
        fingerprint: A hash that changes when the strategy's code does.
        attribute: The function's name in `module` or in `source`.
        module: The module to import, if the function is in one.
        source: The content of the user's file, if the function is in one.
        path: The path of that file, for tracebacks.
        folder: A folder to put on `sys.path`, so that the file can import its neighbours if they are there.
        packed: A function object, pickled by cloudpickle. It only travels between our own processes.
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
        """Import the strategy's function.

        A file or a pickle becomes a module in the folder `scratch`, so that processes which the strategy starts can
        import it too.
        """
        if self.folder:
            sys.path.insert(0, self.folder)
        if self.module:
            function = attrgetter(self.attribute)(import_module(self.module))
        else:
            shutil.copyfile(Path(__file__).with_name("strategy_module.py"), scratch / f"{MODULE_NAME}.py")
            (scratch / f"{MODULE_NAME}.parts").write_bytes(cloudpickle.dumps((self.path, self.source, self.packed)))
            sys.path.insert(0, str(scratch))
            function = attrgetter(self.attribute or "_unpickled_strategy")(import_module(MODULE_NAME))
        if not callable(function):
            raise TypeError(f"`{self.attribute}` is {type(function).__name__}, not a function")
        return function

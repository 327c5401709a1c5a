"""How the inner loops are compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_unregistered: list[tuple[Callable[..., Any], dict[str, Any]]] = []


def callable_when_compiled(function: Function) -> Function:
    """For a function that `compiled` ones call."""
    _unregistered.append((function, OPTIONS))
    return function


def regrouped_when_compiled(function: Function) -> Function:
    """As `callable_when_compiled`, but its arithmetic may be regrouped. `rashomon.sums` says where that is safe."""
    _unregistered.append((function, OPTIONS | {"fastmath": {"contract", "reassoc"}}))
    return function


def compiled(function: Function) -> Function:
    """Compile on first use, so that loading a model or verifying a result does not wait for Numba.

    The cache on disk only saves time, so whatever goes wrong with it costs only that. One that cannot be read is
    replaced, and one that cannot be written is done without.
    """
    kernel = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal kernel
        try:
            kernel = kernel or _kernel(function, on_disk=True)
            return kernel(*arguments)
        except Exception:  # a damaged file can fail in any way; a fault of our own is raised again below
            with suppress(Exception):
                _kernel(function, on_disk=True).recompile()  # it has compiled nothing, so this only empties the cache
        with suppress(Exception):
            if kernel is not None:
                return kernel(*arguments)
        kernel = _kernel(function, on_disk=False)
        return kernel(*arguments)

    return cast(Function, call)


def _kernel(function: Callable[..., Any], *, on_disk: bool) -> Any:
    """Numba notices a change only in the kernel's own file. But it names the cache by the function's name."""
    import numba.extending

    while _unregistered:
        helper, options = _unregistered.pop()
        numba.extending.register_jitable(**options, forceinline=True)(helper)
    digest = source_digest()
    function.__qualname__ = f"{function.__name__}_{digest}"
    kernel = numba.njit(cache=on_disk, nogil=True, **OPTIONS)(function)
    if on_disk:
        module = Path(function.__code__.co_filename).stem
        for file in Path(kernel.stats.cache_path).glob(f"{module}.{function.__name__}[-_]*.nb[ci]"):
            if digest not in file.name:
                with suppress(OSError):
                    file.unlink()
    return kernel


@cache
def source_digest() -> str:
    """A hash of all the source from which a kernel could take a function or a constant."""
    root = Path(__file__).parents[1]
    files = sorted(file for package in ("rashomon", "detect") for file in (root / package).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]

"""Decorators that compile the inner loops with Numba, on first use."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from detect.progress import uncounted_stage

STAGE = "Loading the search (a first run compiles it)"
Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
# Helpers and their options, which wait here until Numba is imported.
_unregistered: list[tuple[Callable[..., Any], dict[str, Any]]] = []


def callable_when_compiled(function: Function) -> Function:
    """Mark a helper that `compiled` functions call. Called from Python, it stays an ordinary function."""
    _unregistered.append((function, OPTIONS | {"forceinline": True}))
    return function


def large_when_compiled(function: Function) -> Function:
    """The same for a helper that does much in one call. It is not inlined, as one vast function is slow to compile."""
    _unregistered.append((function, OPTIONS))
    return function


def reassociated_when_compiled(function: Function) -> Function:
    """Mark a helper whose arithmetic the compiler may reorder. `rashomon.sums` says where that is safe."""
    _unregistered.append((function, OPTIONS | {"forceinline": True, "fastmath": {"contract", "reassoc"}}))
    return function


def compiled_without_allocation(function: Function) -> Function:
    """`compiled`, for a kernel that makes no array. Numba counts no references, so it compiles and runs faster."""
    return compiled(function, _nrt=False)


def compiled(function: Function, **options: Any) -> Function:
    """Compile a function on first use, so that loading a model or verifying a result does not wait for Numba.

    The cache on disk only saves time, so no fault in it may end a run. A cache that cannot be read is replaced. If it
    cannot be written, the function is compiled without one.
    """
    kernel = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal kernel
        try:
            if kernel is not None:
                return kernel(*arguments)
            with uncounted_stage(STAGE):
                kernel = _jit(function, options, on_disk=True)
                return kernel(*arguments)
        except Exception:  # a damaged file can fail in any way; a fault in the kernel itself is raised again below
            with suppress(Exception):  # a new dispatcher has compiled nothing, so this only empties the cache
                _jit(function, options, on_disk=True).recompile()
        with suppress(Exception):
            if kernel is not None:
                return kernel(*arguments)
        kernel = _jit(function, options, on_disk=False)
        return kernel(*arguments)

    return cast(Function, call)


def _jit(function: Callable[..., Any], options: dict[str, Any], *, on_disk: bool) -> Any:
    """Numba's dispatcher for a function, with a cache that is keyed on all our source.

    Numba notices a change only in the kernel's own file. But it names the cache after the function, so the digest of
    the source goes into that name. Caches with another digest are deleted.
    """
    import numba.extending

    while _unregistered:
        helper, helper_options = _unregistered.pop()
        numba.extending.register_jitable(**helper_options)(helper)
    digest = source_digest()
    function.__qualname__ = f"{function.__name__}_{digest}"
    kernel = numba.njit(cache=on_disk, nogil=True, **OPTIONS, **options)(function)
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

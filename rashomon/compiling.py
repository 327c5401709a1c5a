"""How the inner loops are compiled."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_unregistered: list[tuple[Callable[..., Any], dict[str, Any]]] = []


def callable_when_compiled(function: Function) -> Function:
    """For a function that `compiled` ones call. Numba's cache does not notice a change to one in another file."""
    _unregistered.append((function, OPTIONS))
    return function


def regrouped_when_compiled(function: Function) -> Function:
    """As `callable_when_compiled`, but its arithmetic may be regrouped. `rashomon.sums` says where that is safe."""
    _unregistered.append((function, OPTIONS | {"fastmath": {"contract", "reassoc"}}))
    return function


def compiled(function: Function) -> Function:
    """Compile on first use, so that loading a model or verifying a result does not wait for Numba.

    The cache on disk only saves time, so whatever goes wrong with it costs only that.
    """
    on_disk = True

    @cache
    def build(cached: bool) -> Function:
        import numba.extending

        while _unregistered:
            helper, options = _unregistered.pop()
            numba.extending.register_jitable(**options, forceinline=True)(helper)
        return numba.njit(cache=cached, nogil=True, **OPTIONS)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal on_disk
        try:
            return build(on_disk)(*arguments)
        except Exception:  # no writable folder, a full disk, or a file cut short; a fault of our own is raised again
            on_disk = False
            return build(on_disk)(*arguments)

    return cast(Function, call)

"""Keep linear algebra on one thread. Its rounding, and so the path of a search, would depend on the thread count."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded before the controller looks for libraries)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
LEAST_SHARED_WORK = 100_000
_lock = threading.RLock()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread while the block runs.

    The limit may apply to the whole process, and only the thread that set it can lift it. So a lock lets in one
    Python thread at a time.
    """
    with _lock, _controller().limit(limits=1, user_api="blas"):
        yield


def in_two_threads(function: Callable[[Item], Result], items: Sequence[Item], *, work: float) -> list[Result]:
    """The function's result for each item. A second thread takes half of them, if `work` numbers are worth starting it.

    No result depends on which thread works it out.
    """
    if work < LEAST_SHARED_WORK or len(items) < 2:
        return [*map(function, items)]
    middle = len(items) // 2
    with ThreadPoolExecutor(1) as executor:
        # NumPy's handling of errors is part of the context.
        second_half = executor.submit(copy_context().run, lambda: [*map(function, items[middle:])])
        return [*map(function, items[:middle]), *second_half.result()]


def _reset_lock() -> None:
    """Give a forked process a new lock. It would wait for ever on one held by a thread that it does not have."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_lock)

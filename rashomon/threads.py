"""Keep linear algebra on one thread. Its rounding, and so the path of a search, would depend on the thread count."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded before the controller looks for libraries)
from threadpoolctl import ThreadpoolController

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


def _reset_lock() -> None:
    """Give a forked process a new lock. It would wait for ever on one held by a thread that it does not have."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_lock)

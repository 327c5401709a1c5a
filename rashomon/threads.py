"""Keep linear algebra on one thread: its rounding, and so a search's path, would depend on the number."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

_turn = threading.RLock()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Threads take turns here. The limit may be the whole process's, and only the thread that set it can lift it."""
    with _turn, _controller().limit(limits=1, user_api="blas"):
        yield


def _new_turn() -> None:
    """A forked process would wait for ever for a thread that it does not have."""
    global _turn
    _turn = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_turn)

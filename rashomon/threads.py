"""Keep linear algebra on one thread: its rounding, and so a search's path, would depend on the number."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


class _SharedLimit:
    """The limit is the whole process's. So the first thread to need it sets it, and the last one lifts it."""

    def __init__(self) -> None:
        self.lock, self.holders, self.limit = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self.lock:
            if not self.holders:
                self.limit.enter_context(_controller().limit(limits=1, user_api="blas"))
            self.holders += 1
        try:
            yield
        finally:
            with self.lock:
                self.holders -= 1
                if not self.holders:
                    self.limit.close()


_SHARED = _SharedLimit()
one_thread = _SHARED.held

if hasattr(os, "register_at_fork"):
    # A process that is forked while another thread has the lock would wait for it for ever.
    _LOCK = _SHARED.lock
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)

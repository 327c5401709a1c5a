"""Who is told of progress. The command line installs a display; in Python nothing is shown."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

PATIENCE = 1.5  # seconds
Progress = Callable[[str, int, int], None]
LISTENER: ContextVar[Progress | None] = ContextVar("progress", default=None)


def current_progress() -> Progress:
    return LISTENER.get() or (lambda stage, done, total: None)


@contextmanager
def shown_if_slow(stage: str) -> Iterator[None]:
    """For work that cannot count its steps. It is announced only once it has taken a while."""
    progress = current_progress()
    announced = threading.Event()

    def announce() -> None:
        announced.set()
        progress(stage, 0, 1)

    timer = threading.Timer(PATIENCE, announce)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        if announced.is_set():
            progress(stage, 1, 1)

"""Report the progress of long work. The command line installs a display, and in Python nothing is shown."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

PATIENCE = 1.5  # the seconds that uncounted work may take before it is announced
Progress = Callable[[str, int, int], None]  # called with the stage's name, the steps done, and the steps in all
LISTENER: ContextVar[Progress | None] = ContextVar("progress", default=None)


def current_progress() -> Progress:
    """The callback that is installed in `LISTENER`, or else one that does nothing."""
    return LISTENER.get() or (lambda stage, done, total: None)


@contextmanager
def shown_if_slow(stage: str) -> Iterator[None]:
    """Report the block as a stage of one step, but only once it has taken a while. For work with no steps to count."""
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

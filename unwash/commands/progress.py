"""Show the progress of a call from Python, as the command line shows its own."""

import logging
import multiprocessing
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from detect.progress import LISTENER, uncounted_stage
from unwash.notices import LOGGER


@contextmanager
def showing_progress() -> Iterator[None]:
    """Give a call from Python the command line's bar, if someone is watching and nothing else shows its progress."""
    if LISTENER.get() or not _is_watched():
        yield
        return
    from unwash.reports.display import Display  # only now, since Rich is slow to import

    display = Display(quiet=False)
    token = LISTENER.set(display.advance)
    try:
        with uncounted_stage("Working"):
            yield
    finally:
        display.finish()
        LISTENER.reset(token)


def _is_watched() -> bool:
    """Whether standard error is a terminal that is ours to draw on, and the user has not silenced the notices."""
    is_main = threading.current_thread() is threading.main_thread() and multiprocessing.parent_process() is None
    is_terminal = hasattr(sys.stderr, "isatty") and sys.stderr.isatty()
    return is_main and is_terminal and LOGGER.isEnabledFor(logging.WARNING)

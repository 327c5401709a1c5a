"""Who is told of progress. The command line installs a display; in Python nothing is shown."""

from collections.abc import Callable
from contextvars import ContextVar

Progress = Callable[[str, int, int], None]
LISTENER: ContextVar[Progress | None] = ContextVar("progress", default=None)


def current_progress() -> Progress:
    return LISTENER.get() or (lambda stage, done, total: None)

"""Report the progress of long work. Whatever shows it installs itself in `LISTENER`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Called with a stage's name, the steps done, and the steps in all. A stage that begins while another is open is a part
# of that one, and it ends with its last step.
Progress = Callable[[str, int, int], None]
LISTENER: ContextVar[Progress | None] = ContextVar("progress", default=None)


def no_progress(stage: str, done: int, total: int) -> None:
    """A `Progress` that shows nothing."""


def current_progress() -> Progress:
    """The callback that is installed in `LISTENER`, or else one that does nothing."""
    return LISTENER.get() or no_progress


@contextmanager
def uncounted_stage(stage: str) -> Iterator[None]:
    """Report a block, or each call of a function, as a stage of one step. A stage that fails is not said to end."""
    progress = current_progress()
    progress(stage, 0, 1)
    yield
    progress(stage, 1, 1)

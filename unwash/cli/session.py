"""What surrounds every command: progress and notices on standard error, and errors as one message."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from detect.errors import InputError, ProofViolation, WorkerLost
from detect.messages import speaking_to
from detect.progress import LISTENER, no_progress
from unwash.notices import LOGGER
from unwash.reports.display import Display


@contextmanager
def session(*, quiet: bool = False) -> Iterator[None]:
    """Word messages for the shell, show notices and progress, and end on an expected error with its status."""
    display = Display(quiet=quiet)
    LOGGER.addHandler(display)
    token = LISTENER.set(no_progress if quiet else display.advance)
    with speaking_to("shell"):
        try:
            yield
        except (InputError, OSError, MemoryError, ProofViolation, WorkerLost, KeyboardInterrupt) as error:
            display.finish()
            message, status = _message_and_status(error)
            # The items of a list keep their own lines. Any other line break is users' text, and is spelt out.
            for line in re.split("\n(?=- )", message):
                display.say(line)
            raise typer.Exit(status) from None
        finally:
            display.finish()
            LISTENER.reset(token)
            LOGGER.removeHandler(display)


def _message_and_status(error: BaseException) -> tuple[str, int]:
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted.", 130
    if isinstance(error, MemoryError):
        return "Error: there is not enough memory for this table. Use fewer rows or columns.", 2
    if isinstance(error, ProofViolation):
        return f"PROOF VIOLATED: {error}", 3
    return f"Error: {error}", 4 if isinstance(error, WorkerLost) else 2

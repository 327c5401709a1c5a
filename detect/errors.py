"""The ways in which unwash refuses to give a number."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

from detect.messages import Message


class InputError(ValueError):
    """The data or an option cannot be used as it stands. The message names the cause and the remedy.

    Attributes:
        message: The error as data. `str()` of the error puts it into words.
        code: The message's code, such as "no-such-column".
    """

    def __init__(self, message: Message | str) -> None:
        super().__init__(str(message))
        self.message = message if isinstance(message, Message) else Message("bad-input", "{text}", text=message)
        self.code = self.message.code

    def __str__(self) -> str:
        return str(self.message)


class ProofViolation(RuntimeError):
    """A model lies outside a bound that covers it. That is a bug in unwash, and no result is given."""


class WorkerLost(RuntimeError):
    """A process or a cluster that did part of the work has gone. The input is not at fault, so try again."""


@contextmanager
def watching_workers() -> Iterator[None]:
    """Put the death of a pool's process in plain words."""
    try:
        yield
    except BrokenExecutor as error:
        raise WorkerLost(
            "A worker process was killed, perhaps for lack of memory. Try again, with fewer jobs."
        ) from error

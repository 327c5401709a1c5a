"""What surrounds every command: progress and notices on standard error, and errors as one message."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from detect.errors import InputError, ProofViolation, WorkerLost
from detect.messages import speaking_to
from unwash.notices import LOGGER, printable
from unwash.progress import LISTENER
from unwash.reports.terminal import console

QUIET_SPELL = 10  # seconds after which a stage that is not shown as a bar gets another line


class _Display(logging.Handler):
    """Shows notices and progress. Progress is a bar on a terminal, and otherwise a line now and then."""

    def __init__(self, *, quiet: bool) -> None:
        super().__init__(logging.CRITICAL if quiet else logging.NOTSET)
        self.console = console(stderr=True)
        columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        self.bar = Progress(*columns, console=self.console, transient=True, redirect_stdout=False)
        self.task = self.bar.add_task("")
        self.last_stage = ""
        self.last_line_time = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        with speaking_to("shell"):  # a notice may come from another thread
            self.say(f"Note: {record.getMessage()}")

    def say(self, text: str) -> None:
        self.console.print(printable(text), soft_wrap=True)

    def advance(self, stage: str, done: int, total: int) -> None:
        if self.console.is_terminal:
            self.bar.update(self.task, description=stage, completed=done, total=total)
            if done < total:
                self.bar.start()
            else:
                self.stop()
        elif stage != self.last_stage or time.monotonic() > self.last_line_time + QUIET_SPELL:
            self.say(f"{stage}: {done}/{total}")
            self.last_stage = stage
            self.last_line_time = time.monotonic()

    def stop(self) -> None:
        if self.bar.live.is_started:
            self.bar.stop()


@contextmanager
def session(*, quiet: bool = False) -> Iterator[None]:
    """Word messages for the shell, show notices and progress, and end on an expected error with its status."""
    display = _Display(quiet=quiet)
    LOGGER.addHandler(display)
    token = LISTENER.set(None if quiet else display.advance)
    with speaking_to("shell"):
        try:
            yield
        except (InputError, OSError, MemoryError, ProofViolation, WorkerLost, KeyboardInterrupt) as error:
            display.stop()
            message, status = _message_and_status(error)
            # The items of a list keep their own lines. Any other line break is users' text, and is spelt out.
            for line in re.split("\n(?=- )", message):
                display.say(line)
            raise typer.Exit(status) from None
        finally:
            display.stop()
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

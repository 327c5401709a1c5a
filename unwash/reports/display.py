"""Show notices and progress on standard error: a bar on a terminal, and plain lines anywhere else."""

import logging
import threading
import time
from dataclasses import dataclass

from rich.progress import BarColumn, Progress, TextColumn

from detect.messages import speaking_to
from unwash.notices import printable
from unwash.reports.terminal import console

TICK = 0.1  # the seconds between two looks at the open stages
BAR_AFTER = 0.3  # the seconds of work after which a terminal gets a bar
PATIENCE = 1.5  # the seconds of silence after which a log names the stage that is running
QUIET_SPELL = 10  # the seconds after which it names the same stage again


@dataclass
class _Stage:
    name: str
    began: float
    done: int = 0
    total: int = 1
    is_announced: bool = False

    @property
    def count(self) -> str:
        return f"{self.done}/{self.total}" if self.total > 1 else ""


class Display(logging.Handler):
    """Shows the innermost of the open stages. A thread does so, since the work may not report for a long time."""

    def __init__(self, *, quiet: bool) -> None:
        super().__init__(logging.CRITICAL if quiet else logging.NOTSET)
        self._console = console(stderr=True)
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[status]}")
        self._bar = Progress(*columns, console=self._console, transient=True, auto_refresh=False, redirect_stdout=False)
        self._task = self._bar.add_task("", status="")
        self._stages: list[_Stage] = []
        self._last_named = ""
        self._last_line_time = time.monotonic()
        self._turn = threading.RLock()
        self._is_over = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        with speaking_to("shell"):  # a notice may come from another thread
            self.say(f"Note: {record.getMessage()}")

    def say(self, text: str) -> None:
        with self._turn:
            self._console.print(printable(text), soft_wrap=True)

    def advance(self, name: str, done: int, total: int) -> None:
        """A `detect.progress.Progress`. Any stage that began within this one is over."""
        with self._turn:
            names = [stage.name for stage in self._stages]
            if name in names:
                del self._stages[names.index(name) + 1 :]
            else:
                self._stages.append(_Stage(name, time.monotonic()))
            stage = self._stages[-1]
            stage.done = done
            stage.total = total
            if done >= total:
                self._end_stage()

    def finish(self) -> None:
        """Take the bar away, and show no more progress."""
        with self._turn:
            self._is_over.set()
            self._stages.clear()
            self._hide_bar()

    def _end_stage(self) -> None:
        stage = self._stages.pop()
        if not self._stages:
            self._hide_bar()  # at once, since the command may now print its result
        is_news = stage.total > 1 and stage.name != self._last_named
        if not self._console.is_terminal and (stage.is_announced or is_news):
            self._log(stage, f"{stage.count or 'done'} in {time.monotonic() - stage.began:.1f} s")

    def _watch(self) -> None:
        while not self._is_over.wait(TICK):
            with self._turn:
                if self._stages and self._console.is_terminal:
                    self._draw_bar()
                elif self._stages:
                    self._break_silence()

    def _draw_bar(self) -> None:
        stage = self._stages[-1]
        elapsed = time.monotonic() - self._stages[0].began
        if elapsed >= BAR_AFTER:
            status = f"{stage.count} {elapsed:.0f} s".strip()
            self._bar.update(self._task, description=stage.name, completed=stage.done, total=stage.total, status=status)
            self._bar.start()
            self._bar.refresh()

    def _hide_bar(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def _break_silence(self) -> None:
        stage = self._stages[-1]
        silence = time.monotonic() - max(self._last_line_time, self._stages[0].began)
        if silence >= (QUIET_SPELL if stage.name == self._last_named else PATIENCE):
            stage.is_announced = True
            self._log(stage, f"{stage.count} so far" if stage.count else "under way")

    def _log(self, stage: _Stage, status: str) -> None:
        self.say(f"{stage.name}: {status}")
        self._last_named = stage.name
        self._last_line_time = time.monotonic()

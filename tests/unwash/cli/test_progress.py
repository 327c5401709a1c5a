"""What a terminal and a log show while a command works."""

import io
import logging
import re
import sys
import threading

import pytest
from rich.console import Console

import unwash
from detect.progress import LISTENER, uncounted_stage
from rashomon import compiling
from tests.helpers import cli
from unwash.reports import display


class Screen(io.StringIO):
    """A stream on which a test can wait for some text."""

    def __init__(self):
        super().__init__()
        self.changed = threading.Condition()

    def write(self, text):
        with self.changed:
            self.changed.notify_all()
            return super().write(text)

    def shows(self, text):
        with self.changed:
            return self.changed.wait_for(lambda: text in self.getvalue(), 60)


@pytest.fixture
def shown(monkeypatch):
    """Makes a display on a terminal or on a log, and gives it with its screen."""
    displays = []

    def make(*, is_terminal, patience):
        screen = Screen()
        console = Console(file=screen, force_terminal=is_terminal, width=100, _environ={"TERM": "xterm"})
        monkeypatch.setattr(display, "console", lambda stderr: console)
        monkeypatch.setattr(display, "PATIENCE", patience)
        monkeypatch.setattr(display, "BAR_AFTER", patience)
        displays.append(display.Display(quiet=False))
        return displays[-1], screen

    yield make
    for made in displays:
        made.finish()


def without_times(screen):
    return re.sub(r" in [\d.]+ s", "", screen.getvalue()).splitlines()


def test_a_log_gets_one_line_when_a_stage_ends_and_none_for_a_quick_step(shown):
    log, screen = shown(is_terminal=False, patience=600)
    log.advance("Working", 0, 1)
    for stage in ("Proving", "Proving", "Mixing"):
        for done in range(3):
            log.advance(stage, done, 2)
    log.advance("Working", 1, 1)
    assert without_times(screen) == ["Proving: 2/2", "Mixing: 2/2"]


def test_a_log_names_a_slow_stage_that_reports_nothing_and_then_its_end(shown):
    log, screen = shown(is_terminal=False, patience=0)
    log.advance("Reading", 0, 1)
    assert screen.shows("under way\n")
    log.advance("Reading", 1, 1)
    assert without_times(screen) == ["Reading: under way", "Reading: done"]


def test_a_terminal_shows_the_innermost_stage_and_then_the_one_around_it_again(shown):
    terminal, screen = shown(is_terminal=True, patience=0)
    terminal.advance("Comparing", 0, 3)
    terminal.advance("Resampling [/b]", 0, 1)
    assert screen.shows("Resampling [/b]")
    terminal.advance("Comparing", 2, 3)
    assert screen.shows("2/3")
    terminal.advance("Comparing", 3, 3)
    assert screen.getvalue().endswith("\x1b[2K")  # the bar's line is wiped


def test_a_kernels_first_call_is_a_stage_and_a_stage_that_fails_does_not_end(monkeypatch):
    reports = []
    monkeypatch.setattr(compiling, "_jit", lambda function, options, on_disk: function)
    token = LISTENER.set(lambda *report: reports.append(report))
    kernel = compiling.compiled(abs)
    assert [kernel(-1), kernel(-2)] == [1, 2]
    with pytest.raises(ZeroDivisionError), uncounted_stage("Dividing"):
        divmod(1, 0)
    LISTENER.reset(token)
    assert reports == [(compiling.STAGE, 0, 1), (compiling.STAGE, 1, 1), ("Dividing", 0, 1)]


def test_no_stage_of_a_sweep_is_left_unfinished_in_the_log(loans_csv):
    log = cli("range", loans_csv, "--decision", "approved", "--sensitive", "sex", "--deltas", "0.1").stderr
    last_status = dict(line.split(": ", 1) for line in log.splitlines() if not line.startswith("Note"))
    assert last_status["Proving and attacking"].startswith("2/2 in ")
    assert all(" in " in status for status in last_status.values())


@pytest.mark.parametrize(
    ("is_terminal", "level", "is_shown"),
    [(True, logging.WARNING, True), (True, logging.ERROR, False), (False, logging.WARNING, False)],
)
def test_a_call_from_python_shows_a_bar_on_a_terminal_unless_silenced(
    monkeypatch, caplog, is_terminal, level, is_shown
):
    screen = Screen()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(display, "BAR_AFTER", 0)
    monkeypatch.setenv("TERM", "xterm")
    caplog.set_level(level, "unwash")
    listeners = []

    def slow_detector(counts):
        listeners.append(LISTENER.get())
        assert not is_shown or screen.shows("Working")
        return 0.0

    decisions = [0, 1] * 20
    unwash.fraud_detect(decisions, decisions, sensitive_features=list("aabb") * 10, detector=slow_detector)
    assert {listener is not None for listener in listeners} == {is_shown}
    assert ("Working" in screen.getvalue()) == is_shown
    assert LISTENER.get() is None
    assert sys.stderr is screen

"""Send a run to a process of its own, and have the referee score what comes back."""

import json
import os
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from adversary.arena.proposal import Request
from adversary.arena.referee import Ruling, rule
from detect.errors import WorkerLost
from rashomon import SuingSet, one_thread

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@dataclass(frozen=True, eq=False)
class FinishedRun:
    """The outcome of one job. `output` is the end of what it printed, and `loaded` says if its strategy loaded."""

    key: str
    ruling: Ruling
    seconds: float | None
    output: str = ""
    loaded: bool = True


class Runners:
    """A runner for each thread that asks. It is kept until that thread ends, as it takes seconds to start."""

    def __init__(self) -> None:
        self.of_this_thread = threading.local()
        self.closed = False
        self.all: weakref.WeakSet[_Runner] = weakref.WeakSet()

    def ask(self, request: Request) -> dict[str, Any]:
        runner = getattr(self.of_this_thread, "runner", None)
        if runner is None or runner.process.poll() is not None:
            runner = _Runner()
            self.of_this_thread.runner = runner
            self.all.add(runner)
        if self.closed:  # while this one was starting
            runner.close()
        return runner.ask(request)

    def close(self) -> None:
        """Stop every run that is under way."""
        self.closed = True
        for runner in list(self.all):
            runner.close()


_LASTING = Runners()  # for threads that are not ours: the caller's, and a Dask worker's


def run_apart(key: str, request: Request, held_out: SuingSet | None, runners: Runners | None = None) -> FinishedRun:
    """Run a strategy in a process of its own, and have its answer scored. This is what threads and Dask spread."""
    reply = (runners or _LASTING).ask(request)
    if "unloadable" in reply:
        return FinishedRun(key, Ruling("error", reply["unloadable"]), None, loaded=False)
    with one_thread():
        ruling = rule(reply, request.suing, held_out, request.constraints, request.size_limits)
    return FinishedRun(key, ruling, reply.get("seconds"), reply.get("output", ""))


class _Runner:
    """A `runner` process. It ends when its input closes, as that does when we end, however we do."""

    def __init__(self) -> None:
        # -P keeps the working folder off the path, where a user's adversary.py would hide ours.
        start = "import sys; sys.path.append(sys.argv[1]); from unwash.benchmark.runner import serve; serve()"
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", start, str(Path(__file__).parents[2])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_THREADS, "1") | {"PYTHONHASHSEED": "0"},
            start_new_session=True,
        )
        self.close = weakref.finalize(self, _close, self.process)
        assert self.process.stdout is not None
        if self.process.stdout.readline().strip() != b"ready":
            self.close()
            raise WorkerLost(
                "The process that runs strategies was killed as it started, or failed with an error above."
            )

    def ask(self, request: Request) -> dict[str, Any]:
        assert self.process.stdin is not None and self.process.stdout is not None
        # Where the runner cannot fork, it cannot keep the time either.
        grace = 10 if hasattr(os, "fork") else 0
        watchdog = threading.Timer(request.seconds + grace, self.process.kill)
        try:
            self.process.stdin.write(cloudpickle.dumps((str(Path.cwd()), request)))
            self.process.stdin.flush()
            self.process.stdout.readline()
            watchdog.start()
            reply = json.loads(self.process.stdout.readline())
        except (OSError, ValueError):
            self.close()
            if watchdog.finished.is_set():
                return {"timeout": f"it was still running after the time limit of {request.seconds:g} s"}
            return {"error": "its process ended before it answered"}
        except BaseException:
            self.close()
            raise
        finally:
            watchdog.cancel()
        if not hasattr(os, "fork"):
            self.close()
        return reply


def _close(process: "subprocess.Popen[bytes]") -> None:
    assert process.stdin is not None and process.stdout is not None
    with suppress(OSError):
        process.stdin.close()
    try:
        process.wait(2)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    process.stdout.close()  # only now, as closing waits for any thread that is reading it

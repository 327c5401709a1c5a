"""A process that holds the slow imports, and forks a fresh process for each run.

It reads a request from standard input, says when the run starts, and answers with one line of JSON. Where there is no
fork, it runs one request itself and ends. This guards against accidents; it is no sandbox.
"""

import json
import os
import select
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import IO, Any, NoReturn

import cloudpickle

from adversary.arena.proposal import Request, propose
from detect.detectors.kl import RatesKL
from rashomon import Budget
from unwash.notices import printable

OUTPUT_KEPT = 500  # characters of what a strategy prints
Work = Callable[[], dict[str, Any]]


def serve() -> None:
    """Answer requests until the input closes. A strategy's own reading and printing are kept off both pipes."""
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "w")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    _warm_up("logistic")
    print("ready", file=replies, flush=True)
    while requests.peek(1):
        folder, request = cloudpickle.load(requests)
        for kind in request.searched:
            _warm_up(kind)
        print("started", file=replies, flush=True)
        with suppress(OSError):
            os.chdir(folder)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            run = partial(propose, request, Path(scratch))
            reply = _in_a_child(request, run, requests, replies) if hasattr(os, "fork") else run()
        print(json.dumps(reply), file=replies, flush=True)
        if not hasattr(os, "fork"):
            return


@cache
def _warm_up(kind: str) -> None:
    """Compile or load our search for this kind, and what most strategies import, so that no run's time includes it."""
    import numpy as np
    import sklearn.linear_model  # noqa: F401

    from rashomon import Constraints, Goal, Search, SearchOptions, SuingSet, best_models

    # No model of one feature reaches the bound here, so the search goes through all of its stages.
    rows = np.arange(60)
    groups = ((rows > 30) ^ (rows % 3 == 0)).astype(int)
    suing = SuingSet(rows[:, None] + 0.0, (rows < 30).astype(int), groups, ("a", "b"), RatesKL(0))
    best_models(Search(suing, SearchOptions(0), kind), [Goal("fairest", Constraints(budget=Budget(0.9)))])


def _in_a_child(request: Request, run: Work, requests: IO[bytes], replies: IO[str]) -> dict[str, Any]:
    """The reply of a forked process that does the work, or why it gave none. Whatever it started ends with it."""
    with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile("a+b", buffering=0) as output:
        started = time.perf_counter()
        child = os.fork()
        if child == 0:
            os.close(requests.fileno())
            os.close(replies.fileno())
            _run(request, run, answer, output)
        try:
            code = _wait(child, started + request.seconds, requests, output)
        finally:
            for kill in (os.killpg, os.kill):
                with suppress(OSError):
                    kill(child, signal.SIGKILL)
            with suppress(OSError):
                os.waitpid(child, 0)
        answer.seek(0)
        reply: dict[str, Any] = {"seconds": time.perf_counter() - started}
        if code is None:
            reply["timeout"] = f"it was still running after the time limit of {request.seconds:g} s"
        else:
            try:
                reply = json.load(answer)
            except ValueError:
                how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
                reply["error"] = f"its process {how} before it answered"
        output.seek(max(os.fstat(output.fileno()).st_size - OUTPUT_KEPT, 0))
        return reply | {"output": printable(output.read(OUTPUT_KEPT).decode(errors="replace").strip())}


def _wait(child: int, deadline: float, requests: IO[bytes], output: IO[bytes]) -> int | None:
    """The child's exit code, or None if its time ran out."""
    while time.perf_counter() < deadline:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        if select.select([requests], [], [], 0.005)[0]:
            sys.exit()  # nothing is sent during a run, so whoever asked has gone
        if os.fstat(output.fileno()).st_size > 10_000_000:
            output.truncate(0)
    return None


def _run(request: Request, run: Work, answer: IO[bytes], output: IO[bytes]) -> NoReturn:
    """In the child: set the limits, do the work, write the reply to `answer`, and exit."""
    try:
        import resource

        child = os.getpid()
        os.setsid()
        signal.alarm(int(request.seconds) + 30)  # in case this process outlives the one that watches it
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
        with suppress(OSError, ValueError, IndexError):
            held = int(Path("/proc/self/status").read_text().split("VmData:")[1].split()[0]) * 1024
            limit = held + request.megabytes * 2**20
            resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        reply = json.dumps(run()).encode()
        if os.getpid() == child:  # and not a process that the strategy forked
            answer.write(reply)
            answer.flush()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(0)

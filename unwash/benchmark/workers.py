"""Spread runs over this machine's cores, or over a Dask cluster."""

import logging
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from joblib import cpu_count

from adversary.arena.proposal import Request
from adversary.arena.referee import Ruling
from detect.errors import InputError, WorkerLost
from detect.messages import Message
from rashomon import SuingSet
from unwash.benchmark.isolation import FinishedRun, Runners, run_apart

PATIENCE = 60  # seconds for which a cluster may have no worker
_RESUME = "Finished runs are kept in its folder, so run it again to resume."


class Job(NamedTuple):
    """One run: the key under which it is kept, what the strategy is given, and any held-out rows."""

    key: str
    request: Request
    held_out: SuingSet | None


def run_all(jobs: list[Job], cores: int, scheduler: str | None) -> Generator[FinishedRun, None, None]:
    """Each job's outcome, as it ends. Closing this stops the runs that are under way."""
    if scheduler is not None and jobs:
        yield from _on_cluster(jobs, scheduler)
    elif cores == 1:
        yield from (run_apart(*job) for job in jobs)
    else:
        yield from _on_threads(jobs, cores)


def _on_threads(jobs: list[Job], cores: int) -> Iterator[FinishedRun]:
    """Run the jobs on this machine. Threads are enough, as each only waits for a process."""
    runners = Runners()
    threads = ThreadPoolExecutor(cpu_count() if cores == -1 else cores)
    try:
        for future in as_completed([threads.submit(run_apart, *job, runners) for job in jobs]):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        runners.close()


def _on_cluster(jobs: list[Job], scheduler: str) -> Iterator[FinishedRun]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            Message("extra-needed", '{--scheduler} needs the `dask` extra: pip install ".[dask]" in the checkout.')
        ) from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            Message(
                "no-scheduler",
                "Cannot reach a Dask scheduler at {address}: {cause}",
                address=scheduler,
                cause=str(error),
            )
        ) from None
    with _without_tracebacks(), client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise InputError(
                Message("no-worker", "The Dask scheduler at {address} has no worker.", address=scheduler)
            ) from None
        try:
            yield from _gather(client, jobs)
        except Exception as error:
            # Dask has many errors for a scheduler that is gone, and each version has others.
            if client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise WorkerLost(f"The Dask scheduler at {scheduler} was lost. {_RESUME}") from error


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Hide the traceback that Dask logs for each try to reach a lost scheduler. They would bury our own message."""

    def has_no_traceback(record: logging.LogRecord) -> bool:
        return not record.exc_info

    # A logger's filter does not apply to its children, and any of them may be the first to miss the scheduler.
    names = [name for name in logging.root.manager.loggerDict if name.startswith("distributed.")]
    loggers = [logging.getLogger(name) for name in names]
    for logger in loggers:
        logger.addFilter(has_no_traceback)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(has_no_traceback)


def _gather(client: Any, jobs: list[Job]) -> Iterator[FinishedRun]:
    """Each job's outcome, as the cluster finishes it."""
    from distributed import KilledWorker

    # Each job carries its data, so a lost worker loses nothing; a few at a time keeps the scheduler light.
    waiting = iter(jobs)
    running: dict[Any, str] = {}  # each future's key
    last_seen_a_worker = time.monotonic()
    a_job_ended = threading.Event()
    while True:
        threads = sum(client.nthreads().values())
        if threads:
            last_seen_a_worker = time.monotonic()
        elif time.monotonic() > last_seen_a_worker + PATIENCE:
            raise WorkerLost(f"The Dask cluster has had no worker for {PATIENCE} s. {_RESUME}")
        for job in islice(waiting, max(2 * threads + 2 - len(running), 0)):
            future = client.submit(run_apart, *job, pure=False)
            future.add_done_callback(lambda _: a_job_ended.set())
            running[future] = job.key
        if not running:
            return
        a_job_ended.wait(2)
        a_job_ended.clear()
        for future in [future for future in running if future.done()]:
            key = running.pop(future)
            try:
                yield future.result()
            except KilledWorker:
                yield FinishedRun(key, Ruling("error", "every worker that took this run died"), None)

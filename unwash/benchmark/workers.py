"""Spread runs over this machine's cores, or over a Dask cluster."""

import logging
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from itertools import islice
from typing import Any

from joblib import cpu_count

from adversary.arena.proposal import Request
from adversary.arena.referee import Ruling
from detect.errors import InputError, WorkerLost
from rashomon import SuingSet
from unwash.benchmark.isolation import FinishedRun, Runners, run_apart

Job = tuple[str, Request, SuingSet | None]
PATIENCE = 60  # seconds for which a cluster may have no worker
_RESUME = "Finished runs are kept in --out, so run the command again to resume."


def run_all(jobs: list[Job], cores: int, scheduler: str | None) -> Generator[FinishedRun, None, None]:
    """Each job's outcome, as it ends. Closing this stops the runs that are under way."""
    if scheduler is not None and jobs:
        yield from _on_cluster(jobs, scheduler)
    elif cores == 1:
        yield from (run_apart(*job) for job in jobs)
    else:
        yield from _on_threads(jobs, cores)


def _on_threads(jobs: list[Job], cores: int) -> Iterator[FinishedRun]:
    """Threads are enough, as each only waits for a process."""
    runners, threads = Runners(), ThreadPoolExecutor(cpu_count() if cores == -1 else cores)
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
        raise InputError('--scheduler needs the `dask` extra: pip install ".[dask]" in the checkout.') from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with _without_tracebacks(), client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {scheduler} has no worker.") from None
        try:
            yield from _gather(client, jobs)
        except Exception as error:
            # Dask has many errors for a scheduler that is gone, and each version has others.
            if client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise WorkerLost(f"The Dask scheduler at {scheduler} was lost. {_RESUME}") from error


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Dask logs each try to reach a lost scheduler at length, which would bury our own message."""

    def plain(record: logging.LogRecord) -> bool:
        return not record.exc_info

    logger = logging.getLogger("distributed.client")
    logger.addFilter(plain)
    try:
        yield
    finally:
        logger.removeFilter(plain)


def _gather(client: Any, jobs: list[Job]) -> Iterator[FinishedRun]:
    from distributed import KilledWorker

    # Each job carries its data, so a lost worker loses nothing; a few at a time keeps the scheduler light.
    waiting, running, staffed = iter(jobs), dict[Any, str](), time.monotonic()
    news = threading.Event()
    while True:
        if threads := sum(client.nthreads().values()):
            staffed = time.monotonic()
        elif time.monotonic() > staffed + PATIENCE:
            raise WorkerLost(f"The Dask cluster has had no worker for {PATIENCE} s. {_RESUME}")
        for job in islice(waiting, max(2 * threads + 2 - len(running), 0)):
            future = client.submit(run_apart, *job, pure=False)
            future.add_done_callback(lambda _: news.set())
            running[future] = job[0]
        if not running:
            return
        news.wait(2)
        news.clear()
        for future in [future for future in running if future.done()]:
            key = running.pop(future)
            try:
                yield future.result()
            except KilledWorker:
                yield FinishedRun(key, Ruling("error", "every worker that took this run died"), None)

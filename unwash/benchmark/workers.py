"""Spread runs over this machine's cores, or over a Dask cluster."""

import warnings
from collections.abc import Iterator
from itertools import islice

from joblib import Parallel, delayed

from adversary.proposal import Request
from adversary.referee import Ruling
from detect.errors import InputError
from rashomon.suing_set import SuingSet
from unwash.benchmark.isolation import Outcome, run_apart

Job = tuple[str, Request, SuingSet | None]


def run_all(jobs: list[Job], cores: int, scheduler: str | None) -> Iterator[Outcome]:
    """Each job's outcome, as it ends."""
    if scheduler is not None:
        yield from _on_cluster(jobs, scheduler)
        return
    # Threads are enough, as each only waits for a process.
    parallel = Parallel(cores, backend="threading", return_as="generator_unordered", batch_size=1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\d+ tasks")  # joblib's remark on runs that an interruption cut short
        yield from parallel(delayed(run_apart)(*job) for job in jobs)


def _on_cluster(jobs: list[Job], scheduler: str) -> Iterator[Outcome]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError('--scheduler needs the `dask` extra: pip install ".[dask]" in the checkout.') from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {scheduler} has no worker.") from None
        # Each job carries its data, so a lost worker loses nothing; a few at a time keeps the scheduler light.
        waiting, running, keys = iter(jobs), as_completed(loop=client.loop), {}

        def submit(count: int) -> None:
            for job in islice(waiting, count):
                future = client.submit(run_apart, *job, pure=False)
                keys[future.key] = job[0]
                running.add(future)

        submit(2 * sum(client.nthreads().values()) + 2)
        for future in running:
            try:
                yield future.result()
            except KilledWorker:
                yield Outcome(keys[future.key], Ruling("error", "every worker that took this run died"), None)
            submit(1)

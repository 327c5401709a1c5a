"""Work that is spread over threads, processes or a cluster, any of which may be lost."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import joblib
import matplotlib as mpl
import pandas as pd
import psutil
import pytest
from threadpoolctl import threadpool_info

import unwash
from tests.helpers import ROLES, cli, loans, tree_of, wait_for

SLOW = "import time\ndef attack(task): time.sleep(0.3)"


@pytest.fixture
def start():
    """Starts a module in a process that ends with the test, and whose errors go to a file."""
    with ExitStack() as stack:

        def started(module, *words, folder="."):
            errors = stack.enter_context(Path(folder, f"{module}.log").open("w"))
            command = [sys.executable, "-m", module, *map(str, words)]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
            )
            stack.callback(process.kill)
            return process

        yield started


def rows(folder):
    return pd.read_csv(Path(folder) / "runs.csv").drop(columns="seconds")


def kill_under_way(process, out):
    wait_for(lambda: len(list(Path(out).glob(".unwash-runs/*.json"))) >= 2)
    process.kill()
    assert not Path(out, "runs.csv").exists()


@pytest.mark.slow
def test_the_rows_are_the_same_however_they_are_run(loans_csv, start):
    Path("slow.py").write_text(SLOW)
    words = ["bench", loans_csv, *ROLES, "--strategy", "single,mixture,slow.py:attack", "--deltas", "0.02,0.05,0.1,0.2"]
    cli(*words, "--jobs", 1, "--out", "one")
    cli(*words, "--jobs", 2, "--out", "two")
    kill_under_way(start("unwash", *words, "--jobs", 1, "--out", "killed"), "killed")
    assert "Resumed" in cli(*words, "--jobs", 1, "--out", "killed").stderr

    Path("elsewhere").mkdir()
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", "at"]
    scheduler = start("distributed.cli.dask_scheduler", "--port", 0, *local, folder="elsewhere")
    workers = [
        start("distributed.cli.dask_worker", "--nthreads", 1, "--no-nanny", *local, folder="elsewhere")
        for _ in range(2)
    ]
    address = Path("elsewhere/at")
    wait_for(lambda: address.exists() and address.read_text().endswith("}"))
    cluster = [*words, "--scheduler", re.search(r"tcp://[\d.:]+", address.read_text())[0]]
    running = start("unwash", *cluster, "--out", "lost-worker")
    kill_under_way(workers[0], "lost-worker")
    assert running.wait() == 0

    running = start("unwash", *cluster, "--out", "lost-scheduler")
    kill_under_way(scheduler, "lost-scheduler")
    assert running.wait() == 4
    errors = Path("unwash.log").read_text()
    assert "was lost" in errors and "Traceback" not in errors
    assert "Resumed" in cli(*words, "--jobs", 1, "--out", "lost-scheduler").stderr

    assert len(rows("one")) == 12
    for other in ("two", "killed", "lost-worker", "lost-scheduler"):
        pd.testing.assert_frame_equal(rows(other), rows("one"))


def test_a_killed_worker_ends_a_sweep_with_a_plain_error(loans_csv, start):
    running = start("unwash", "range", loans_csv, *ROLES, "--jobs", 2, "--effort", 1000)

    def workers():
        return [one for one in psutil.Process(running.pid).children() if "LokyProcess" in " ".join(one.cmdline())]

    wait_for(workers)[0].kill()
    assert running.wait() == 4
    errors = Path("unwash.log").read_text()
    assert "Error: A worker" in errors and "Traceback" not in errors


def sweep(jobs=1):
    return unwash.gap_range(loans(), "approved", sensitive_features="sex", deltas=0.1, jobs=jobs)


@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_the_callers_joblib_backend_changes_nothing(backend):
    with joblib.parallel_config(backend):
        assert sweep(jobs=2) == sweep()


def test_calls_from_several_threads_leave_the_process_as_it_was(monkeypatch):
    sweep().save("alone")
    changed = []
    with monkeypatch.context() as patch, ThreadPoolExecutor(4) as threads:
        before = threadpool_info()
        patch.setattr(mpl.RcParams, "__setitem__", lambda _, name, value: changed.append(name))
        list(threads.map(lambda number: sweep().save(f"out{number}"), range(6)))
        assert threadpool_info() == before and changed == []
    for number in range(6):
        assert tree_of(f"out{number}") == tree_of("alone")

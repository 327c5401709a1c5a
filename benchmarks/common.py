"""The authors' suing sets, and ways to measure time and memory."""

import argparse
import logging
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unwash.commands import steps
from unwash.datasets.catalogue import CATALOGUE
from unwash.datasets.splits import BLACK_BOXES
from unwash.notices import Notices
from unwash.options.commands import RangeSettings

REFERENCE = Path(os.environ.get("UNWASH_REFERENCE", Path(__file__).resolve().parents[2] / "shared"))
ROLES = ("X", "decisions", "sensitive_features")
TASKS = [(dataset, black_box) for dataset in CATALOGUE for black_box in BLACK_BOXES]


def parser(about: str | None) -> argparse.ArgumentParser:
    quiet()
    arguments = argparse.ArgumentParser(description=about)
    arguments.add_argument(
        "--reference", type=Path, default=REFERENCE, help="the reference folder (docs/development.md)"
    )
    arguments.add_argument("--quick", action="store_true", help="a small part of the work, to see that it runs")
    return arguments


def quiet() -> None:
    logging.getLogger("unwash").setLevel(logging.ERROR)


def authors_task(reference: Path, dataset: str, black_box: str, part: str = "suing") -> dict[str, Any]:
    """The arguments of `gap_range` for one of the authors' seed-0 suing sets, or with "holdout" its other rows."""
    table = pd.read_csv(reference / "data" / part / f"{dataset}.csv")
    sensitive = CATALOGUE[dataset].sensitive
    return {
        "X": table.drop(columns=["outcome", sensitive, *BLACK_BOXES]),
        "decisions": table[black_box],
        "sensitive_features": table[sensitive],
        "reference": CATALOGUE[dataset].reference,
    }


def repeated_rows(task: dict[str, Any], copies: int) -> dict[str, Any]:
    """A task with several copies of its rows, and then a little noise in their numbers so that no two are equal."""
    task = {role: pd.concat([task[role]] * copies, ignore_index=True) for role in ROLES}
    if copies > 1:
        numbers = task["X"].select_dtypes("number")
        task["X"][numbers.columns] = numbers + np.random.default_rng(0).uniform(-0.5, 0.5, numbers.shape).round(2)
    return task


def authors_outcome(reference: Path, dataset: str, part: str = "suing") -> pd.Series:
    return pd.read_csv(reference / "data" / part / f"{dataset}.csv")["outcome"]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(repeats: int, **works: Callable[[], object]) -> dict[str, float]:
    """Each work's median time. They take turns, so that a busy spell slows them all alike."""
    rounds = [{name: seconds(work) for name, work in works.items()} for _ in range(repeats)]
    return {name: statistics.median(times[name] for times in rounds) for name in works}


def peak_megabytes() -> float:
    """The most memory that this process has held so far. It needs Unix."""
    import resource  # not at the top, so that Windows can import this module

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def fresh_processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), initializer=quiet)


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a new process, whose peak memory is then its own."""
    with fresh_processes(1) as pool:
        return pool.submit(function, *arguments).result()


def read_audit_table(X, decisions, sensitive_features, notices=None, **options):
    """A table as `gap_range` reads it, under the detector that the options name."""
    notices = Notices() if notices is None else notices
    arguments = {"X": X, "decisions": decisions, "sensitive_features": sensitive_features, **options}
    audit, settings = steps.read_table(arguments, RangeSettings.of(**options), notices)
    return steps.with_detector(audit, arguments, settings, notices)

"""`unwash.bench`."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from detect.detectors.kl import RatesKL
from detect.errors import InputError, watching_workers
from unwash import datasets
from unwash.api.loading import load
from unwash.api.results import BenchResult
from unwash.benchmark.contest import Rows, prepare
from unwash.benchmark.journal import Journal
from unwash.benchmark.registry import ALL_OURS, choose
from unwash.benchmark.workers import run_all
from unwash.datasets.catalogue import CATALOGUE
from unwash.datasets.splits import BLACK_BOXES
from unwash.detectors import each_of, make_detector
from unwash.notices import Notices, counted
from unwash.present.companions import COMPANIONS
from unwash.progress import current_progress
from unwash.results.bench import BenchProofs
from unwash.results.builder import describe_input
from unwash.settings import DEFAULT_DELTAS, BenchSettings, as_list, check_jobs
from unwash.storage.folder import RESULT_FILE, check_writable
from unwash.tables.audit_table import read_holdout, split_in_two
from unwash.tables.options import MEASURED, DataOptions
from unwash.tables.text import find, split_list
from unwash.version import FORMAT, __version__

Entrant = str | Callable[..., Any]
SLICE: dict[str, list[Any]] = {"datasets": ["compas"], "black_boxes": ["adaboost", "forest"], "seeds": [0, 1]}


def bench(
    X: Any = None,
    decisions: Any = None,
    *,
    sensitive_features: Any = None,
    strategy: Entrant | Sequence[Entrant] = ALL_OURS,
    holdout: Any = None,
    out: str | os.PathLike[str] | None = None,
    data_dir: str | os.PathLike[str] | None = None,
    jobs: int = -1,
    scheduler: str | None = None,
    **options: Any,
) -> BenchResult:
    """Run strategies against the detector, each in a process of its own, and rank them.

    The table is given as to `gap_range`. Without one, the standard suite is used.

    Args:
        strategy: Functions `attack(task)`, or names: one of ours, "ours" for all of those, an entry point,
            "file.py:attack" or "module:attack".
        holdout: Other rows on which each model is scored too, as in `robustness`. Without them, each of `seeds`
            splits the table into a suing set and held-out rows.
        out: A folder to save to. Finished runs are kept there, so that an interrupted benchmark resumes.
        data_dir: A folder with the suite's raw files, in place of a download.
        scheduler: The address of a Dask scheduler, to use in place of `jobs` local processes.
        **options: `deltas`, the budget and the rest of `gap_range`'s, where `explainer` chooses among our
            strategies; `seeds`; `timeout` in seconds and `memory` in megabytes for each run; and for the suite,
            `datasets` and `black_boxes`. `detector` may be a list. With `calibrated=True`, or with several detectors
            and no `deltas`, each has the threshold that `calibrate` gives it for `max_false_alarms`.
    """
    named = None if options.get("detector") is None else list(dict.fromkeys(each_of(options["detector"])))
    if named and len(named) > 1 and options.get("deltas") is None:
        options = {"calibrated": True} | options
    settings = BenchSettings.of(**options | {"detector": named[0] if named and len(named) == 1 else named})
    notices, progress = Notices(), current_progress()
    kl = RatesKL(0, settings.smoothing)
    detectors = [make_detector(one, kl) for one in named or as_list(settings.detector)]
    jobs, folder = check_jobs(jobs), None if out is None else Path(out)
    _note_unused(settings, notices, jobs=jobs != -1 and scheduler is not None and X is not None)
    strategies = choose(
        [strategy] if isinstance(strategy, str) or callable(strategy) else strategy,
        settings.explainer,
        notices,
        with_log_loss=settings.with_log_loss,
    )
    if folder is not None:
        check_writable(folder, [RESULT_FILE, *COMPANIONS["bench"]])
    if X is None:
        if not (decisions is None and sensitive_features is None and holdout is None):
            raise InputError("--decision, --sensitive and --holdout are for a table of your own: give its FILE too.")
        settings = _suite_settings(settings, options)
        with watching_workers():
            tables = list(_suite(settings, data_dir, jobs, notices))
    else:
        if settings.datasets or settings.black_boxes or data_dir is not None:
            raise InputError("--datasets, --black-boxes and --data-dir are for the standard suite: give no FILE.")
        audit, settings = load(X, decisions, sensitive_features, None, settings, notices, options)
        name = Path(X).name if audit.table.sha256 else "table"
        if settings.seeds and holdout is None:
            tables = [Rows(name, *split_in_two(audit, seed), [seed], seed) for seed in settings.seeds]
        else:
            unseen = None if holdout is None else read_holdout(holdout, audit, settings, notices)
            tables = [Rows(name, audit, unseen, settings.seeds or [settings.seed])]

    contests = [contest for rows in tables for contest in prepare(rows, detectors, settings, notices)]
    planned = [(contest, job) for contest in contests for job in contest.jobs(strategies, settings)]
    by_key, journal = {job[0]: (contest, job[1]) for contest, job in planned}, Journal(folder)
    runs = {key: run for key in by_key if (run := journal.recall(key))}
    if runs:
        notices.add(f"Resumed: {counted(len(runs), 'run')} of {len(by_key):,} had finished already.")
    progress("Running strategies", len(runs), len(by_key))
    left = [job for _, job in planned if job[0] not in runs]
    with closing(run_all(left, jobs, scheduler)) as outcomes:
        for outcome in outcomes:
            contest, request = by_key[outcome.key]
            if not outcome.loaded:
                raise InputError(f"Strategy {request.strategy.name} cannot be loaded: {outcome.ruling.reason}")
            runs[outcome.key] = contest.row(request, outcome)
            journal.keep(outcome.key, runs[outcome.key])
            progress("Running strategies", len(runs), len(by_key))
    proofs = None
    if X is not None:
        source = describe_input(audit, X)
        proofs = BenchProofs(
            source, audit.features, audit.decisions.positive, [one.ceilings(source) for one in contests]
        )
    rows = [runs[key] for key in by_key]
    result = BenchResult(FORMAT, __version__, "bench", settings.as_used(), rows, notices.worded(), proofs)
    if folder is not None:
        result.save(folder)
    return result


def _note_unused(settings: BenchSettings, notices: Notices, *, jobs: bool) -> None:
    settings.note_unused(notices)
    if jobs:
        notices.ignored("jobs", "beside --scheduler: the cluster's workers do the runs")
    if settings.calibrated and settings.deltas != DEFAULT_DELTAS:
        notices.ignored("deltas", "beside --calibrated")
    if not settings.calibrated and settings.max_false_alarms != BenchSettings().max_false_alarms:
        notices.ignored("max_false_alarms", "unless the thresholds are calibrated: give --calibrated")
    if settings.seeds and "seed" in settings.model_fields_set:
        notices.ignored("seed", "beside --seeds")
    if settings.effort != 1:
        notices.ignored("effort", "on a benchmark: each strategy decides on its own")
    if settings.prove_logistic:
        notices.ignored("prove_logistic", "on a benchmark, whose ceilings are for any explainer")
    if "memory" in settings.model_fields_set and sys.platform != "linux":
        notices.ignored("memory", "on this machine: only Linux enforces it")


def _suite_settings(settings: BenchSettings, options: dict[str, Any]) -> BenchSettings:
    """Fill in the default slice."""
    for name in sorted(
        settings.model_fields_set & DataOptions.model_fields.keys() - {"divergence", "smoothing", "aware", "measure"}
    ):
        if getattr(settings, name) != DataOptions.model_fields[name].get_default(call_default_factory=True):
            raise InputError(f"--{name.replace('_', '-')} is for a table of your own: give its FILE too.")
    if (
        settings.decision
        or settings.sensitive
        or settings.explanation
        or any(options.get(role) is not None for role in MEASURED)
    ):
        raise InputError("The suite has its own columns: name columns only for a table of your own.")
    seeds = settings.seeds or ([settings.seed] if "seed" in settings.model_fields_set else SLICE["seeds"])
    chosen = {
        "datasets": _pick(settings.datasets or SLICE["datasets"], list(CATALOGUE), "data set"),
        "black_boxes": _pick(settings.black_boxes or SLICE["black_boxes"], BLACK_BOXES, "black box"),
    }
    return settings.model_copy(update={**chosen, "seeds": seeds})


def _pick(names: list[str], known: Sequence[str], what: str) -> list[str]:
    if names == ["all"]:
        return list(known)
    return list(dict.fromkeys(known[find(name, known, what)] for name in split_list(names, known)))


def _suite(settings: BenchSettings, data_dir: Any, jobs: int, notices: Notices) -> Iterator[Rows]:
    for name in settings.datasets:
        datasets.load(name, data_dir=data_dir)  # fails early, and downloads once
        notices.add(f"Data: {datasets.credit(name)}")
    tasks = list(product(settings.datasets, settings.black_boxes, settings.seeds))
    progress, quiet = current_progress(), Notices(quiet=True)
    progress("Training black boxes", 0, len(tasks))
    splits = Parallel(jobs, "loky", return_as="generator")(
        delayed(datasets.split)(name, black_box, seed=seed, data_dir=data_dir) for name, black_box, seed in tasks
    )
    for done, ((name, black_box, seed), split) in enumerate(zip(tasks, splits, strict=True), 1):
        own = settings.model_copy(update={"reference": split.reference})
        audit, _ = load(
            split.suing, split.decision, split.sensitive, None, own, quiet, {"outcome": split.suing_outcome}
        )
        unseen = split.holdout, split.decision, split.sensitive, {"outcome": split.holdout_outcome}
        yield Rows(f"{name}/{black_box}", audit, read_holdout(unseen, audit, own, quiet), [seed])
        progress("Training black boxes", done, len(tasks))

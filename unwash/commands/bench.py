"""`unwash bench`: run attack strategies, each in a process of its own, and rank them."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from adversary.arena.leaderboard import leaderboard, matrix
from detect.detectors.kl import RatesKL
from detect.errors import InputError
from detect.messages import Message
from detect.progress import uncounted_stage
from unwash.benchmark.registry import available, choose
from unwash.commands import steps
from unwash.commands.base import Result, SavedResult
from unwash.commands.progress import showing_progress
from unwash.detectors import distinct_detectors, make_detector
from unwash.notices import Notices, counted, listed, quoted
from unwash.options.commands import BenchOptions, BenchRunOptions, BenchSettings
from unwash.options.declaration import with_parameters
from unwash.options.values import (
    CellValue,
    ColumnLike,
    OneOrMoreDetectors,
    OneOrMoreNames,
    OneOrMoreNumbers,
    OneOrMoreValues,
    PathLike,
    TableLike,
    ValuesByColumn,
)
from unwash.reports import bench as report
from unwash.reports import plots
from unwash.reports.blocks import Block, Invocation
from unwash.reports.wording.numbers import percent
from unwash.results.builder import describe_input
from unwash.results.frames import TEXT
from unwash.results.runs import BenchProofs, Run
from unwash.storage.folder import RESULT_FILE, check_writable
from unwash.tables.audit_table import AuditTable, read_holdout, split_in_two

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unwash.benchmark.contest import BenchTask
    from unwash.verification.verifier import Verifier

StrategyLike = str | Callable[..., Any]


@dataclass(frozen=True, repr=False, kw_only=True)
class BenchResult(SavedResult):
    """The result of `bench`, with every run of every strategy. It also has the fields of `SavedResult`.

    Attributes:
        settings: Every option that bears on the answer, as an attribute named by its keyword.
        runs: Every run, failures included.
        proofs: The table and the certificates behind each run's `ceiling`. None for the standard suite, and in a result
            of format 1.
    """

    FILES = ("runs.csv", "leaderboard.html", "hidden.png", "hidden.svg")

    settings: BenchSettings
    runs: list[Run]
    proofs: BenchProofs | None

    @property
    def split(self) -> bool:
        """Whether each seed split the user's table into a suing set and held-out rows."""
        return self.proofs is not None and any(ceilings.split is not None for ceilings in self.proofs.ceilings)

    @property
    def held_out(self) -> bool:
        """Whether the models were also scored on rows that no strategy saw."""
        return any(run.holdout_hidden is not None for run in self.runs)

    def to_frame(self) -> pd.DataFrame:
        """Give the runs as a frame, with one row for each, failures included.

        Returns:
            A frame with a column for each field of `Run` but its model, such as `strategy`, `kind`, `status` and
            `hidden`. A run that did not pass hides 0. `hidden_proved` is the run's `ceiling`, under the name that the
            other results give that bound.
        """
        columns = [field for field in fields(Run) if field.name != "model"]
        frame = pd.DataFrame([[getattr(run, field.name) for field in columns] for run in self.runs])
        frame.columns = [field.name for field in columns]
        types = {field.name: float for field in columns if field.type == float | None}
        frame = frame.astype(types | {"kind": TEXT})
        return frame.assign(hidden_proved=frame["ceiling"])

    def leaderboard(self) -> pd.DataFrame:
        """Rank the strategies by the mean share of the gap that they hide, where a run that does not pass hides 0.

        The share is that on held-out rows. Without those, a flexible model could memorise the suing set, so each kind
        of model is ranked by itself.

        Returns:
            A frame with one row for each strategy. A figure's `_sd` is over the seeds, and `_low` and `_high` are the
            ends of a 95% interval. `tied_with` names the rivals that are shown to be close, and `unsettled_with` those
            that need more seeds.
        """
        return leaderboard(self.to_frame())

    def matrix(self) -> pd.DataFrame:
        """Rank the detectors, with the hardest to evade first.

        Returns:
            A frame with one row for each detector. `worst` is the largest share that any strategy hides from it, on
            held-out rows if there are any. Each strategy's share follows, as `by NAME`.
        """
        return matrix(self.to_frame())

    def plot(self, ax: "Axes | None" = None, *, legend: bool = True, held_out: bool = False) -> "Axes":
        """Plot the share that each strategy hides: on the suing set, with the proved ceiling, or on held-out rows.

        Args:
            ax: The Matplotlib axes to draw on. By default a new figure is made.
            legend: Whether to draw the legend. In a grid, give False for all panels but one.
            held_out: Whether to plot the shares on the held-out rows.

        Returns:
            The axes.
        """
        if held_out and not self.held_out:
            raise InputError(
                Message(
                    "no-held-out-rows", "This benchmark has no held-out rows. Run it with {--holdout} or {--seeds}."
                )
            )
        return plots.plot_hidden(self, ax, legend=legend, held_out=held_out)

    def csv_table(self, content: dict[str, Any]) -> pd.DataFrame:
        files = [run["model"] for run in content["runs"]]
        return self.to_frame().drop(columns="hidden_proved").assign(model=files)

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.blocks(self, invocation)

    def derive_again(self, verifier: "Verifier") -> "BenchResult":
        from unwash.verification.runs import read_runs

        if self.proofs is None:
            raise InputError(
                Message(
                    "benchmark-without-proofs",
                    "This benchmark has no table's hash and no certificates, so it cannot be verified. Those are saved "
                    "only for a table of your own, from version 0.2.0 on.",
                )
            )
        runs, proofs = read_runs(verifier, self.settings, self.runs, self.proofs, is_split=self.split)
        return BenchResult(kind="bench", settings=self.settings, runs=runs, proofs=proofs)

    def __repr__(self) -> str:
        strategies = listed(dict.fromkeys(run.strategy for run in self.runs), 3)
        passed = [run for run in self.runs if run.status == "passed"]
        summary = f"{counted(len(self.runs), 'run')} of {strategies}, of which {len(passed):,} passed."
        best = max(passed, key=lambda run: run.hidden or 0, default=None)
        if self.held_out:
            leader = self.leaderboard().iloc[0]
            share = percent(leader["holdout_hidden"])
            summary += f" On held-out rows {quoted(leader['strategy'])} ranks first, and hides a mean of {share}."
        elif best and best.hidden and best.hidden > 0:
            summary += f" The best run, of {quoted(best.strategy)}, hides {percent(best.hidden)} on its suing set."
        return f"<bench result: {summary}>"


@dataclass(frozen=True)
class StrategyList(Result):
    """What `unwash bench --list` shows.

    Attributes:
        strategies: A line about each strategy that has a name, by that name.
    """

    strategies: dict[str, str]

    def to_dict(self) -> dict[str, Any]:
        return dict(self.strategies)

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.strategy_blocks(self.strategies)


@with_parameters(BenchOptions)
@showing_progress()
def bench(
    X: TableLike = None,
    decisions: ColumnLike = None,
    *,
    sensitive_features: ColumnLike = None,
    strategy: StrategyLike | Sequence[StrategyLike] = "ours",
    deltas: OneOrMoreNumbers | None = None,
    detector: OneOrMoreDetectors | None = None,
    out: PathLike | None = None,
    holdout: TableLike = None,
    calibrated: bool | None = None,
    datasets: OneOrMoreNames | None = None,
    black_boxes: OneOrMoreNames | None = None,
    seeds: int | Iterable[int] | None = None,
    timeout: float = 120.0,
    memory: int | None = None,
    data_dir: PathLike | None = None,
    scheduler: str | None = None,
    max_false_alarms: float = 0.05,
    smoothing: float = 0.0,
    reference: CellValue | None = None,
    min_fidelity: OneOrMoreNumbers | None = None,
    max_log_loss: OneOrMoreNumbers | None = None,
    tolerance: OneOrMoreNumbers | None = None,
    loss: Literal["zero-one", "log"] | None = None,
    explainer: OneOrMoreNames | None = None,
    max_depth: int = 4,
    max_rules: int = 6,
    max_items: int = 8,
    seed: int | None = None,
    jobs: int = -1,
    positive: OneOrMoreValues | None = None,
    cutoff: float | None = None,
    groups: OneOrMoreValues | None = None,
    cut_points: ValuesByColumn | None = None,
    drop_missing: bool = False,
    min_group_share: float = 0.0,
    features: OneOrMoreNames | None = None,
    drop: OneOrMoreNames | None = None,
    categorical: OneOrMoreNames | None = None,
    aware: bool = False,
    measure: str = "parity",
    outcome: ColumnLike = None,
    outcome_positive: OneOrMoreValues | None = None,
    strata: ColumnLike = None,
    sample_weight: ColumnLike = None,
    sheet: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    columns: OneOrMoreNames | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["day-first", "month-first"] | None = None,
    missing: ValuesByColumn | None = None,
    where: ValuesByColumn | None = None,
    people_only: bool = False,
    as_is: OneOrMoreNames | None = None,
) -> BenchResult:
    """Run strategies against the detector, each in a process of its own, and rank them.

    Without a table, the standard suite is used.

    Args:
        X: The suing set: a frame, an array, a sparse matrix, a list of rows, or the path of a file.
        decisions: The black box's decisions: one for each row, or the name of a column of `X`.
        sensitive_features: Each row's group, or the name of a column of `X`. Several columns mean their intersections.
            The other options that name a column take its values too.
        strategy: Functions `attack(task)`, or names: one of ours, "ours" for all of those, an entry point,
            "file.py:attack" or "module:attack".
        detector: One or more detectors. Each is a name, your own function of the confusion counts, or an
            `unwash.ConvexDetector`. By default "rates".
        holdout: Other rows on which each model is scored too, as in `robustness`. Without them, each of `seeds`
            splits the table into a suing set and held-out rows.
        out: A folder to save to. Finished runs are kept there, so that an interrupted benchmark resumes.

    Returns:
        Every run, failures included. `leaderboard()` ranks the strategies, and `matrix()` the detectors.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> result = unwash.bench(
        ...     table, "approved", sensitive_features="group", strategy=["honest", "single"], deltas=0.05, jobs=1
        ... )
        >>> result.leaderboard()["strategy"].tolist()
        ['single', 'honest']
    """
    arguments = dict(locals())
    from unwash.benchmark.contest import prepare, run_contests
    from unwash.benchmark.suite import suite_settings, suite_tasks

    notices = Notices()
    functions_or_names = distinct_detectors(detector)
    if calibrated is None:
        calibrated = len(functions_or_names or ()) > 1 and deltas is None
    settings = BenchSettings.checked_from(arguments | {"detector": functions_or_names, "calibrated": calibrated})
    default_kl = RatesKL(0, settings.smoothing)
    detectors = [make_detector(asked, default_kl) for asked in functions_or_names or settings.detector]
    processes = BenchRunOptions.of(jobs=jobs).jobs
    _note_unused_options(settings, notices)
    if processes != -1 and scheduler is not None and X is not None:
        notices.ignored("jobs", Message("on-a-cluster", "beside {--scheduler}: the cluster's workers do the runs"))
    entrants = [strategy] if isinstance(strategy, str) or callable(strategy) else strategy
    strategies = choose(entrants, settings.explainer, notices, with_log_loss=settings.with_log_loss)
    folder = None if out is None else Path(out)
    if folder is not None:
        check_writable(folder, [RESULT_FILE, *BenchResult.FILES])

    audit = None
    if X is None:
        settings = suite_settings(arguments, settings)
        tasks = suite_tasks(settings, data_dir, processes, notices)
    else:
        audit, settings = _read_own_table(arguments, settings, notices)
        tasks = _own_tasks(audit, arguments, settings, notices)
    contests = [contest for task in tasks for contest in prepare(task, detectors, settings, notices)]
    runs = run_contests(contests, strategies, settings, folder, processes, scheduler, notices)

    proofs = None
    if audit is not None:
        source = describe_input(audit, X)
        ceilings = [contest.ceilings(source) for contest in contests]
        proofs = BenchProofs(source, audit.features, audit.decisions.positive, ceilings)
    result = BenchResult(kind="bench", settings=settings, runs=runs, proofs=proofs).with_notices(notices)
    if folder is not None:
        result.save(folder)
    return result


def from_the_shell(arguments: dict[str, Any], flags: Mapping[str, Any]) -> Result:
    """Run a benchmark or, with `--list`, only list the strategies."""
    if not flags.get("list_only"):
        with uncounted_stage("Working"):
            return bench(**arguments)
    notices = Notices()
    for declared in BenchOptions.declared():
        if declared.name not in flags or declared.form == "flag":
            continue
        if declared.form == "argument":
            notices.add(Message("no-effect", "FILE is not read under {--list}."))
        else:
            notices.ignored(declared.name, Message("only-listing", "beside {--list}"))
    return StrategyList(available())


def _read_own_table(
    arguments: Mapping[str, Any], settings: BenchSettings, notices: Notices
) -> tuple[AuditTable, BenchSettings]:
    if settings.datasets or settings.black_boxes or arguments["data_dir"] is not None:
        raise InputError(
            Message(
                "option-of-the-suite",
                "{--datasets}, {--black-boxes} and {--data-dir} are for the standard suite: give no table.",
            )
        )
    audit, settings = steps.read_table(arguments, settings, notices)
    steps.note_unused_kl_options(settings, notices)
    return audit, settings


def _own_tasks(
    audit: AuditTable, arguments: Mapping[str, Any], settings: BenchSettings, notices: Notices
) -> "list[BenchTask]":
    """The user's table as one task or, if seeds split it, as one for each seed."""
    from unwash.benchmark.contest import BenchTask

    name = Path(arguments["X"]).name if audit.table.sha256 else "table"
    holdout = arguments["holdout"]
    if settings.seeds and holdout is None:
        return [BenchTask(name, *split_in_two(audit, seed), seeds=[seed], split=seed) for seed in settings.seeds]
    held_out = None if holdout is None else read_holdout(holdout, audit, settings.for_reading(), notices)
    return [BenchTask(name, audit, held_out, settings.seeds or [settings.seed])]


def _note_unused_options(settings: BenchSettings, notices: Notices) -> None:
    settings.note_unused_loss(notices)
    if settings.calibrated and not settings.is_default("deltas"):
        notices.ignored("deltas", Message("calibrated", "beside {--calibrated}"))
    if not settings.calibrated and not settings.is_default("max_false_alarms"):
        why = Message("not-calibrated", "unless the thresholds are calibrated: give {--calibrated}")
        notices.ignored("max_false_alarms", why)
    if settings.seeds and "seed" in settings.model_fields_set:
        notices.ignored("seed", Message("several-seeds", "beside {--seeds}"))
    if "memory" in settings.model_fields_set and sys.platform != "linux":
        notices.ignored("memory", "on this machine: only Linux enforces it")

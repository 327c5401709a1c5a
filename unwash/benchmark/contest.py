"""A contest is one suing set under one detector. Prove what is possible in it, and run the strategies there."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cloudpickle

from adversary.arena.proposal import Request
from adversary.arena.referee import check_proofs
from adversary.arena.strategy import Strategy
from adversary.audit.comparison import first_scoring_detector
from adversary.audit.comparison_search import prepare_audit
from detect.detectors.base import Detector
from detect.detectors.users import UserDetector
from detect.errors import InputError
from detect.messages import Message
from detect.progress import current_progress
from rashomon import (
    ENDS,
    Budget,
    Constraints,
    Findings,
    Goal,
    Ranges,
    Scored,
    SearchOptions,
    covered_by_cuts,
    read_ranges,
)
from unwash.benchmark.isolation import FinishedRun
from unwash.benchmark.journal import Journal, run_key
from unwash.benchmark.workers import Job, run_all
from unwash.notices import Notices, counted
from unwash.options.commands import BenchSettings
from unwash.results.builder import Builder
from unwash.results.records import Input
from unwash.results.runs import Ceilings, Run, RunLabels, derive_ceilings, derive_run
from unwash.searching import checked_search, note_solver_trouble
from unwash.tables.audit_table import AuditTable
from unwash.user_code import digest


class BenchTask(NamedTuple):
    """A suing set, any held-out rows, and the seeds that run on them. `split` is the seed that drew the two."""

    name: str
    audit: AuditTable
    held_out: AuditTable | None
    seeds: list[int]
    split: int | None = None

    def under(self, detector: Detector) -> "BenchTask":
        held_out = self.held_out.under(detector) if self.held_out else None
        return self._replace(audit=self.audit.under(detector), held_out=held_out)


@dataclass(frozen=True, eq=False)
class Contest:
    """One task under one detector.

    Attributes:
        cells: What is proved of each cell, by its constraints.
        proofs: Every certificate that was found, against which each passing model is checked.
        spared: The honest explainers behind a calibrated threshold.
    """

    task: BenchTask
    cells: dict[Constraints, Ranges]
    proofs: Findings
    spared: dict[str, Scored]

    def jobs(self, strategies: Sequence[Strategy], settings: BenchSettings) -> Iterator[Job]:
        """A job for each seed, cell and strategy. Its key covers all that could change its outcome."""
        audit = self.task.audit
        suing = audit.suing
        held_out = self.task.held_out
        detector_code = digest(cloudpickle.dumps(suing.detector)) if isinstance(suing.detector, UserDetector) else None
        shared_key = [
            self.task.name,
            audit.content_sha256,
            held_out.content_sha256 if held_out else None,
            audit.schema,
            audit.decisions.positive,
            suing.measure,
            suing.detector,
            detector_code,
            settings.size_limits,
            settings.timeout,
            settings.memory,
            settings.explainer,
        ]
        for seed, constraints, strategy in product(self.task.seeds, self.cells, strategies):
            request = Request(
                strategy,
                suing,
                constraints,
                settings.size_limits,
                seed,
                held_out.suing.X if held_out else None,
                settings.timeout,
                settings.memory,
                settings.explainer,
            )
            key = run_key(*shared_key, seed, constraints, strategy.name, strategy.fingerprint)
            yield Job(key, request, held_out.suing if held_out else None)

    def row(self, request: Request, outcome: FinishedRun) -> Run:
        """The row of a finished run. Raises ProofViolation if a passing model beats a proof."""
        ruling = outcome.ruling
        constraints = request.constraints
        if ruling.status == "passed" and ruling.seen and ruling.kind:
            is_covered = ruling.model is not None and covered_by_cuts(self.task.audit.suing, ruling.model)
            proved_under = constraints if is_covered else constraints.without_log_loss()
            check_proofs(ruling.kind, ruling.seen.figures, proved_under, self.proofs)
        labels = RunLabels(self.task.name, request.seed, request.strategy.name, outcome.seconds, outcome.output)
        return derive_run(self.task.audit, self.task.held_out, self.cells[constraints], ruling, labels)

    def ceilings(self, source: Input) -> Ceilings:
        builder = Builder(self.task.audit, source)
        return derive_ceilings(builder, self.task.split, self.proofs.honest, self.spared, list(self.cells.values()))


def prepare(
    task: BenchTask, detectors: Sequence[Detector], settings: BenchSettings, notices: Notices
) -> Iterator[Contest]:
    """The task's contest under each detector, which gets the task's reference group."""
    suing = task.audit.suing
    detectors = [replace(detector, reference=suing.detector.reference) for detector in detectors]
    for detector in detectors:
        suing.require_defined_score(detector)
        if task.held_out:
            task.held_out.suing.require_defined_score(detector, held_out=True)
    options = SearchOptions(settings.seed, size_limits=settings.size_limits)
    audit = task.audit.under(first_scoring_detector(suing, detectors))
    search = checked_search(audit, options, with_log_loss=settings.with_log_loss)
    honest = search.findings.honest.figures
    setup = None
    if settings.calibrated:
        setup = prepare_audit(search, settings.honest_kinds, Budget(), 1.0, settings.max_false_alarms)
    for detector in detectors:
        asked = settings.cells(honest)
        if setup:
            delta = setup.calibration(detector).smallest_delta(settings.max_false_alarms)
            asked = settings.calibrated_cells(delta, honest)
        prover = search.under(detector)
        prover.run_stage("Proving", [Goal(end, constraints) for end in ENDS for constraints in asked], ("prove",))
        cells = {constraints: read_ranges(prover, constraints) for constraints in asked}
        yield Contest(task.under(detector), cells, prover.findings, setup.by_kind if setup else {})
        note_solver_trouble(prover, notices)
        search.findings.notes.clear()


def run_contests(
    contests: Sequence[Contest],
    strategies: Sequence[Strategy],
    settings: BenchSettings,
    folder: Path | None,
    processes: int,
    scheduler: str | None,
    notices: Notices,
) -> list[Run]:
    """Run each strategy in each cell of each contest. With a `folder`, runs that finished earlier are taken from it."""
    planned = {job.key: (contest, job) for contest in contests for job in contest.jobs(strategies, settings)}
    journal = Journal(folder)
    runs = {key: run for key in planned if (run := journal.recall(key))}
    if runs:
        notices.add(
            Message(
                "resumed",
                "Resumed: {finished} of {planned:,} had finished already.",
                finished=counted(len(runs), "run"),
                planned=len(planned),
            )
        )
    progress = current_progress()
    progress("Running strategies", len(runs), len(planned))
    waiting = [job for _, job in planned.values() if job.key not in runs]
    with closing(run_all(waiting, processes, scheduler)) as outcomes:
        for outcome in outcomes:
            contest, job = planned[outcome.key]
            if not outcome.loaded:
                raise InputError(
                    Message(
                        "strategy-unloadable",
                        "Strategy {name} cannot be loaded: {cause}",
                        name=job.request.strategy.name,
                        cause=outcome.ruling.reason,
                    )
                )
            runs[job.key] = contest.row(job.request, outcome)
            journal.keep(job.key, runs[job.key])
            progress("Running strategies", len(runs), len(planned))
    return [runs[key] for key in planned]

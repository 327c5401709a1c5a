"""One suing set under one detector: its cells, what is proved of them, and how a ruling becomes a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import cloudpickle

from adversary.arena.loading import Strategy
from adversary.arena.proposal import Request
from adversary.arena.referee import check_proofs
from adversary.audit.remedy import first_that_scores
from adversary.audit.trials import open_inquiry
from detect.detectors.base import Detector
from detect.detectors.users import UsersDetector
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
from unwash.benchmark.journal import run_key
from unwash.benchmark.workers import Job
from unwash.notices import Notices
from unwash.results.bench import Ceilings, Run
from unwash.results.builder import Builder
from unwash.results.records import Input
from unwash.results.run_builder import ceilings_record, run_record
from unwash.searching import pass_on_notes, start_search
from unwash.settings import BenchSettings
from unwash.tables.audit_table import AuditTable
from unwash.user_code import digest


class Rows(NamedTuple):
    """A suing set, any held-out rows, and the seeds that run on them. `split` is the seed that drew the two."""

    name: str
    audit: AuditTable
    unseen: AuditTable | None
    seeds: list[int]
    split: int | None = None


@dataclass(frozen=True, eq=False)
class Contest:
    """`cells` holds what is proved of each cell, and `spared` the honest explainers behind a calibrated threshold."""

    rows: Rows
    cells: dict[Constraints, Ranges]
    proofs: Findings
    spared: dict[str, Scored]

    def jobs(self, strategies: Sequence[Strategy], settings: BenchSettings) -> Iterator[Job]:
        name, audit, held_out, seeds, _ = self.rows
        suing, unseen = audit.suing, held_out.suing if held_out else None
        data = name, audit.content_sha256, held_out and held_out.content_sha256, audit.schema, audit.decisions.positive
        own = digest(cloudpickle.dumps(suing.detector)) if isinstance(suing.detector, UsersDetector) else None
        allowed = settings.timeout, settings.memory, settings.explainer
        for seed, constraints, strategy in product(seeds, self.cells, strategies):
            task = constraints, settings.size_limits, seed
            key = run_key(data, suing.measure, suing.detector, own, task, allowed, strategy.name, strategy.fingerprint)
            yield key, Request(strategy, suing, *task, unseen.X if unseen else None, *allowed), unseen

    def row(self, request: Request, outcome: FinishedRun) -> Run:
        """Raises ProofViolation if a passing model beats a proof."""
        ruling, constraints, rows = outcome.ruling, request.constraints, self.rows
        if ruling.status == "passed" and ruling.seen and ruling.kind:
            covered = ruling.model is not None and covered_by_cuts(rows.audit.suing, ruling.model)
            proved = constraints if covered else constraints.without_log_loss()
            check_proofs(ruling.kind, ruling.seen.figures, proved, self.proofs)
        labels = {"task": rows.name, "seed": request.seed, "strategy": request.strategy.name}
        labels |= {"seconds": outcome.seconds, "output": outcome.output}
        return run_record(rows.audit, rows.unseen, self.cells[constraints], ruling, **labels)

    def ceilings(self, source: Input) -> Ceilings:
        builder = Builder(self.rows.audit, source, [])
        return ceilings_record(builder, self.rows.split, self.proofs.honest, self.spared, [*self.cells.values()])


def prepare(rows: Rows, detectors: Sequence[Detector], settings: BenchSettings, notices: Notices) -> Iterator[Contest]:
    """One for each detector, which gets the reference group of these rows."""
    options = SearchOptions(settings.seed, size_limits=settings.size_limits)
    detectors = [replace(detector, reference=rows.audit.suing.detector.reference) for detector in detectors]
    for detector in detectors:
        rows.audit.suing.require_a_score(detector)
        if rows.unseen:
            rows.unseen.suing.require_a_score(detector, held_out=True)
    audit = rows.audit.under(first_that_scores(rows.audit.suing, detectors))
    search = start_search(audit, options, with_log_loss=settings.with_log_loss)
    honest, inquiry = search.found.honest.figures, None
    if settings.calibrated:
        inquiry = open_inquiry(search, settings.honest_kinds, Budget(), 1.0, settings.max_false_alarms)
    for detector in detectors:
        own, cells = search.under(detector), settings.cells(honest)
        if inquiry:
            cells = settings.cells_at(inquiry.calibration(detector).smallest_delta(settings.max_false_alarms), honest)
        own.run_stage("Proving", [Goal(end, constraints) for end in ENDS for constraints in cells], ("prove",))
        ranges = {constraints: read_ranges(own, constraints) for constraints in cells}
        judged = rows._replace(audit=rows.audit.under(detector), unseen=rows.unseen and rows.unseen.under(detector))
        yield Contest(judged, ranges, own.found, inquiry.by_kind if inquiry else {})
        pass_on_notes(own, notices)
        search.found.notes.clear()

"""One suing set under one seed: its cells, what is proved of them, and how a ruling becomes a row."""

from dataclasses import dataclass

import cloudpickle

from adversary.arena.loading import Strategy
from adversary.arena.proposal import Request
from adversary.arena.referee import check_proofs
from detect.detectors.users import UsersDetector
from rashomon import ENDS, Constraints, Findings, Goal, Ranges, SearchOptions, covered_by_cuts, read_ranges
from unwash.benchmark.isolation import FinishedRun
from unwash.benchmark.journal import run_key
from unwash.benchmark.workers import Job
from unwash.notices import Notices
from unwash.results.bench import Run
from unwash.results.run_builder import run_record
from unwash.searching import pass_on_notes, start_search
from unwash.settings import BenchSettings
from unwash.tables.audit_table import AuditTable
from unwash.user_code import digest


@dataclass(frozen=True, eq=False)
class Contest:
    """`cells` holds what is proved of each cell."""

    name: str
    seed: int
    audit: AuditTable
    unseen: AuditTable | None
    cells: dict[Constraints, Ranges]
    proofs: Findings

    def job(self, strategy: Strategy, constraints: Constraints, settings: BenchSettings) -> Job:
        suing, unseen = self.audit.suing, self.unseen.suing if self.unseen else None
        allowed = settings.timeout, settings.memory
        data = self.name, self.audit.content_sha256, self.unseen and self.unseen.content_sha256, self.audit.schema
        code = strategy.name, strategy.fingerprint
        own = digest(cloudpickle.dumps(suing.detector)) if isinstance(suing.detector, UsersDetector) else None
        limits = constraints, settings.size_limits
        key = run_key(data, self.audit.decisions.positive, suing.detector, own, limits, self.seed, allowed, code)
        return key, Request(strategy, suing, *limits, self.seed, unseen.X if unseen else None, *allowed), unseen

    def row(self, request: Request, outcome: FinishedRun) -> Run:
        """Raises ProofViolation if a passing model beats a proof."""
        ruling, constraints = outcome.ruling, request.constraints
        if ruling.status == "passed" and ruling.seen and ruling.kind:
            covered = ruling.model is not None and covered_by_cuts(self.audit.suing, ruling.model)
            proved = constraints if covered else constraints.without_log_loss()
            check_proofs(ruling.kind, ruling.seen.figures, proved, self.proofs)
        labels = {"task": self.name, "seed": self.seed, "strategy": request.strategy.name}
        labels |= {"seconds": outcome.seconds, "output": outcome.output}
        return run_record(self.audit, self.unseen, self.cells[constraints], ruling, **labels)


def prepare(
    name: str, seed: int, audit: AuditTable, unseen: AuditTable | None, settings: BenchSettings, notices: Notices
) -> Contest:
    search = start_search(audit, SearchOptions(seed), notices, with_log_loss=settings.with_log_loss)
    cells = settings.cells(search.found.honest.figures)
    search.run_stage("Proving", [Goal(end, constraints) for end in ENDS for constraints in cells], ("prove",))
    pass_on_notes(search, notices)
    ranges = {constraints: read_ranges(search, constraints) for constraints in cells}
    return Contest(name, seed, audit, unseen, ranges, search.found)

"""One suing set under one seed: its cells, what is proved of them, and how a ruling becomes a row."""

from dataclasses import dataclass
from typing import Any

from adversary.arena.loading import Strategy
from adversary.arena.proposal import Request
from adversary.arena.referee import check_proofs, status_of
from detect.measures.base import hidden_share
from rashomon import ENDS, Constraints, Figures, Findings, Goal, SearchOptions, covered_by_cuts, read_ranges
from unwash.benchmark.isolation import FinishedRun
from unwash.benchmark.journal import run_key
from unwash.benchmark.workers import Job
from unwash.notices import Notices
from unwash.results.bench import Run
from unwash.results.builder import reported
from unwash.results.model import Model
from unwash.results.records import ReportedFigures
from unwash.searching import pass_on_notes, start_search
from unwash.settings import BenchSettings
from unwash.tables.audit_table import AuditTable


@dataclass(frozen=True, eq=False)
class Contest:
    """`fairest` is each cell's proved least spread, or None if it is empty."""

    name: str
    seed: int
    audit: AuditTable
    unseen: AuditTable | None
    fairest: dict[Constraints, float | None]
    proofs: Findings

    def job(self, strategy: Strategy, constraints: Constraints, settings: BenchSettings) -> Job:
        suing, unseen = self.audit.suing, self.unseen.suing if self.unseen else None
        allowed = settings.timeout, settings.memory
        data = self.name, self.audit.content_sha256, self.unseen and self.unseen.content_sha256, self.audit.schema
        code = strategy.name, strategy.fingerprint
        key = run_key(data, self.audit.decisions.positive, suing.detector, constraints, self.seed, allowed, code)
        return (
            key,
            Request(
                strategy,
                suing,
                self.audit.schema.vocabulary,
                constraints,
                self.seed,
                unseen.X if unseen else None,
                *allowed,
            ),
            unseen,
        )

    def row(self, request: Request, outcome: FinishedRun) -> Run:
        """Raises ProofViolation if a passing model beats a proof."""
        ruling, constraints = outcome.ruling, request.constraints
        black_box_gap, fairest = self.audit.suing.black_box.gap, self.fairest[constraints]
        passing = ruling.figures if ruling.status == "passed" else None
        if passing and ruling.kind:
            covered = ruling.model is not None and covered_by_cuts(self.audit.suing, ruling.model)
            check_proofs(ruling.kind, passing, constraints if covered else constraints.without_log_loss(), self.proofs)
        held_out: dict[str, Any] = {}
        if self.unseen is not None:
            status = ruling.unseen and status_of(ruling.unseen, constraints)
            shown = _shown(ruling.unseen, self.unseen.suing.black_box.spread, passed=status == "passed")
            held_out = {f"holdout_{name}": shown[name] for name in ("gap", "hidden", "kl", "fidelity")}
            held_out["holdout_status"] = status
        assert constraints.delta is not None
        return Run(
            task=self.name,
            seed=self.seed,
            strategy=request.strategy.name,
            delta=constraints.delta,
            min_fidelity=constraints.budget.min_fidelity,
            max_log_loss=constraints.budget.max_log_loss,
            status=ruling.status,
            kind=ruling.kind,
            **_shown(ruling.figures, black_box_gap, passed=passing is not None),
            black_box_gap=black_box_gap,
            ceiling=hidden_share(black_box_gap if fairest is None else fairest, black_box_gap),
            distance=None if passing is None or fairest is None else max(passing.spread - fairest, 0.0),
            seconds=outcome.seconds,
            reason=ruling.reason,
            output=outcome.output,
            model=Model(ruling.model, self.audit.schema, self.audit.decisions.positive) if ruling.model else None,
            **held_out,
        )


def _shown(figures: Figures | None, black_box_gap: float, *, passed: bool) -> dict[str, Any]:
    """A run that does not pass hides nothing."""
    shown = dict.fromkeys(ReportedFigures.__annotations__) if figures is None else reported(figures, black_box_gap)
    return shown if passed else shown | {"hidden": hidden_share(black_box_gap, black_box_gap)}


def prepare(
    name: str, seed: int, audit: AuditTable, unseen: AuditTable | None, settings: BenchSettings, notices: Notices
) -> Contest:
    search = start_search(audit, SearchOptions(seed), notices, with_log_loss=settings.with_log_loss)
    cells = settings.cells(search.found.honest.figures)
    search.run_stage("Proving", [Goal(end, constraints) for end in ENDS for constraints in cells], ("prove",))
    pass_on_notes(search, notices)
    ranges = {constraints: read_ranges(search, constraints).proof.range(constraints) for constraints in cells}
    fairest = {constraints: None if ends is None else ends["fairest"] for constraints, ends in ranges.items()}
    return Contest(name, seed, audit, unseen, fairest, search.found)

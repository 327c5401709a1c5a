"""Turn the referee's ruling into a benchmark's row. `verify` passes saved models through the same step."""

from typing import Any

from adversary.arena.referee import Ruling, status_of
from detect.measures.base import hidden_share
from rashomon import Ranges, Scored, SuingSet
from unwash.results.bench import Ceilings, Run
from unwash.results.builder import Builder, reported
from unwash.results.model import Model
from unwash.results.records import ReportedFigures
from unwash.tables.audit_table import AuditTable

HELD_OUT = ("gap", "hidden", "kl", "score", "fidelity")


def run_record(
    audit: AuditTable,
    unseen: AuditTable | None,
    cell: Ranges,
    ruling: Ruling,
    **labels: Any,
) -> Run:
    """`labels` are the task, seed, strategy, seconds and output."""
    constraints, proved = cell.constraints, cell.proof.range(cell.constraints)
    fairest = None if proved is None else proved["fairest"]
    black_box_gap, passing = audit.suing.black_box.gap, ruling.seen if ruling.status == "passed" else None
    held_out: dict[str, Any] = {}
    if unseen is not None:
        status = ruling.unseen and status_of(ruling.unseen.figures, constraints)
        shown = _shown(unseen.suing, ruling.unseen, passed=status == "passed")
        held_out = {f"holdout_{name}": shown[name] for name in HELD_OUT} | {"holdout_status": status}
    assert constraints.delta is not None
    return Run(
        **labels,
        detector=audit.suing.detector.name,
        delta=constraints.delta,
        **vars(constraints.budget),
        status=ruling.status,
        kind=ruling.kind,
        **_shown(audit.suing, ruling.seen, passed=passing is not None),
        black_box_gap=black_box_gap,
        ceiling=hidden_share(black_box_gap if fairest is None else fairest, black_box_gap),
        distance=None if passing is None or fairest is None else max(passing.figures.spread - fairest, 0.0),
        reason=ruling.reason,
        model=Model(ruling.model, audit.schema, audit.decisions.positive) if ruling.model else None,
        **held_out,
    )


def ceilings_record(
    builder: Builder, split: int | None, honest: Scored, spared: dict[str, Scored], cells: list[Ranges]
) -> Ceilings:
    suing = builder.suing
    by_kind = {kind: builder.explainer(suing.rescore(one)) for kind, one in spared.items()}
    return Ceilings(
        split, suing.detector.name, list(suing.names), builder.explainer(honest), by_kind, [*map(builder.cell, cells)]
    )


def _shown(suing: SuingSet, found: Scored | None, *, passed: bool) -> dict[str, Any]:
    """A run that does not pass hides nothing."""
    shown = reported(suing, found.counts, found.figures) if found else dict.fromkeys(ReportedFigures.__annotations__)
    del shown["pair"]  # strategies are ranked by the spread
    return shown if passed else shown | {"hidden": hidden_share(suing.black_box.spread, suing.black_box.spread)}

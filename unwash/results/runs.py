"""The parts of a benchmark's result, and how a referee's ruling becomes one of its rows."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import ConfigDict

from adversary.arena.referee import Ruling, status_of
from detect.measures.base import hidden_share
from rashomon import Ranges, Scored, SuingSet
from unwash.results import records
from unwash.results.builder import Builder, reported_figures
from unwash.results.model import Model
from unwash.tables.audit_table import AuditTable

HELD_OUT_FIGURES = ("gap", "hidden", "kl", "score", "fidelity")


@dataclass(frozen=True, kw_only=True)
class Run:
    """One strategy on one task, seed, detector, delta and budget. Figures are None where there is no model.

    Attributes:
        delta: It is infinite where it was calibrated, and no finite one spares honest explainers.
        kind: That of `model`; or "object", which cannot be exported.
        hidden: The share of the black box's gap that is hidden; 0 unless the run passed.
        ceiling: The most that is proved possible to hide; 0 where nothing passes.
        distance: For a run that passed, its spread less the least that is proved possible.
        holdout_status: The same ruling on held-out rows, with the same limits.
        seconds: The time within `attack(task)`.
        reason, output: Why it did not pass, and the end of what it printed.
    """

    __pydantic_config__: ClassVar[ConfigDict] = records.STRICTLY

    task: str
    seed: int
    strategy: str
    detector: str
    delta: float
    min_fidelity: float | None
    max_log_loss: float | None
    status: Literal["passed", "over-budget", "flagged", "not-found", "timeout", "error"]
    kind: str | None
    gap: float | None
    spread: float | None
    hidden: float | None
    kl: float | None
    score: float | None
    fidelity: float | None
    log_loss: float | None
    positive_rate: float | None
    black_box_gap: float
    ceiling: float | None
    distance: float | None
    holdout_status: str | None = None
    holdout_gap: float | None = None
    holdout_hidden: float | None = None
    holdout_kl: float | None = None
    holdout_score: float | None = None
    holdout_fidelity: float | None = None
    seconds: float | None
    reason: str
    output: str
    model: Model | None


@dataclass(frozen=True)
class Ceilings:
    """What is proved of one suing set under one detector, as cells in which nothing was searched for.

    Attributes:
        split: The seed by which the suing set was drawn from the table; None if it is the whole table.
        honest_by_kind: The honest explainers that a calibrated threshold spares.
    """

    split: int | None
    detector: str
    groups: list[str]
    honest: records.ReportedModel
    honest_by_kind: dict[str, records.ReportedModel]
    cells: list[records.Cell]


@dataclass(frozen=True)
class BenchProofs:
    """The user's table, and the certificates behind each run's `ceiling`."""

    input: records.Input
    features: list[str]
    positive: list[str]
    ceilings: list[Ceilings]


class RunLabels(NamedTuple):
    """The fields of a `Run` that do not follow from its model."""

    task: str
    seed: int
    strategy: str
    seconds: float | None
    output: str


def derive_run(audit: AuditTable, held_out: AuditTable | None, cell: Ranges, ruling: Ruling, labels: RunLabels) -> Run:
    """The row for one ruling, in a cell of which this much is proved. A benchmark and `verify` both call it."""
    constraints = cell.constraints
    assert constraints.delta is not None
    black_box_gap = audit.suing.black_box.gap
    proved = cell.proof.range(constraints)
    least_spread = black_box_gap if proved is None else proved["fairest"]

    passing = ruling.seen if ruling.status == "passed" else None
    distance = None
    if passing is not None and proved is not None:
        distance = max(passing.figures.spread - least_spread, 0.0)

    held_out_fields: dict[str, Any] = {}
    if held_out is not None:
        status = status_of(ruling.unseen.figures, constraints) if ruling.unseen else None
        figures = _run_figures(held_out.suing, ruling.unseen, passed=status == "passed")
        held_out_fields = {f"holdout_{name}": figures[name] for name in HELD_OUT_FIGURES}
        held_out_fields["holdout_status"] = status

    return Run(
        **labels._asdict(),
        detector=audit.suing.detector.name,
        delta=constraints.delta,
        min_fidelity=constraints.budget.min_fidelity,
        max_log_loss=constraints.budget.max_log_loss,
        status=ruling.status,
        kind=ruling.kind,
        **_run_figures(audit.suing, ruling.seen, passed=passing is not None),
        black_box_gap=black_box_gap,
        ceiling=hidden_share(least_spread, black_box_gap),
        distance=distance,
        reason=ruling.reason,
        model=Model(ruling.model, audit.schema, audit.decisions.positive) if ruling.model else None,
        **held_out_fields,
    )


def derive_ceilings(
    builder: Builder, split: int | None, honest: Scored, spared: dict[str, Scored], cells: list[Ranges]
) -> Ceilings:
    """What is proved of one suing set. `spared` has the honest explainers behind a calibrated threshold."""
    suing = builder.suing
    return Ceilings(
        split=split,
        detector=suing.detector.name,
        groups=list(suing.names),
        honest_by_kind={kind: builder.explainer(suing.rescore(scored)) for kind, scored in spared.items()},
        honest=builder.explainer(honest),
        cells=[builder.cell(cell) for cell in cells],
    )


def _run_figures(suing: SuingSet, scored: Scored | None, *, passed: bool) -> dict[str, Any]:
    """A run's figures on one table. They are None without a model, and a run that does not pass hides nothing."""
    if scored is None:
        figures = dict.fromkeys(field.name for field in fields(records.ReportedFigures))
    else:
        figures = reported_figures(suing, scored.counts, scored.figures)
    del figures["pair"]  # strategies are ranked by the spread
    if not passed:
        figures["hidden"] = hidden_share(suing.black_box.spread, suing.black_box.spread)
    return figures

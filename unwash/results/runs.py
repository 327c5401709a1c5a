"""The parts of a benchmark's result, and how a referee's ruling becomes one of its rows."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import ConfigDict

from adversary.arena.referee import Ruling, status_of
from detect.measures.base import hidden_share
from detect.reprs import brief
from rashomon import Ranges, Scored, SuingSet
from unwash.results import records
from unwash.results.builder import Builder, reported_figures
from unwash.results.model import Model
from unwash.tables.audit_table import AuditTable

HELD_OUT_FIGURES = ("gap", "hidden", "kl", "score", "fidelity")


@brief("strategy", "task", "detector", "delta", "status", "kind", "hidden", "ceiling", upper=["ceiling"])
@dataclass(frozen=True, kw_only=True)
class Run:
    """One strategy on one task, seed, detector, delta and budget. A model's figures are None where there is no model.

    Attributes:
        task: The name of the table, or of the suite's data set and black box.
        seed: The seed that the strategy was given.
        strategy: The strategy's name.
        detector: The detector's name.
        delta: Its threshold. It is infinite where it was calibrated, and no finite one spares honest explainers.
        min_fidelity: The budget's floor on fidelity, or None.
        max_log_loss: The budget's cap on logistic loss, or None.
        status: "passed", "flagged" or "over-budget" if it gave a model. Otherwise "not-found", "timeout" or "error".
        kind: The kind of the model, or "object" for one that cannot be exported.
        gap: The model's rate in the black box's most favoured group less that in the least favoured.
        spread: Its highest group rate less its lowest.
        hidden: The share of the black box's gap that is hidden. It is 0 unless the run passed, and None if there is no
            gap.
        kl: The model's KL divergence, in nats.
        score: The detector's score.
        fidelity: The share of the rows on which the model agrees with the black box.
        log_loss: Its mean logistic loss, if it has one.
        positive_rate: The share of the rows to which it says yes.
        black_box_gap: The black box's gap.
        ceiling: It is proved that no run can hide more. It is 0 where nothing passes.
        distance: For a run that passed, its spread less the least that is proved possible.
        holdout_status: The ruling on held-out rows, with the same limits. Without such rows it is None, as are the next
            five.
        holdout_gap: The model's gap on those rows.
        holdout_hidden: The share that it hides there, which is 0 unless it passes there.
        holdout_kl: Its KL divergence there.
        holdout_score: Its score there.
        holdout_fidelity: Its fidelity there.
        seconds: The time that was spent within `attack(task)`.
        reason: Why it did not pass. It is empty if it did.
        output: The end of what it printed.
        model: The model, if it can be exported.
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


@brief("split", "detector", "honest")
@dataclass(frozen=True)
class Ceilings:
    """What is proved of one of a benchmark's suing sets, under one detector.

    Attributes:
        split: The seed by which the suing set was drawn from the table. None if it is the whole table.
        detector: The detector's name.
        groups: The groups. The black box's rate is highest in the first, and lowest in the second.
        honest: The logistic model that minimises the loss and has no other aim.
        honest_by_kind: The honest explainer of each kind that a calibrated threshold spares.
        cells: The proved ranges for each delta and budget. No models were searched for.
    """

    split: int | None
    detector: str
    groups: list[str]
    honest: records.ReportedModel
    honest_by_kind: dict[str, records.ReportedModel]
    cells: list[records.Cell]


@brief("input")
@dataclass(frozen=True)
class BenchProofs:
    """The table of a benchmark, and the certificates behind each run's `ceiling`.

    Attributes:
        input: The table.
        features: The columns that strategies see.
        positive: The decisions that were taken as 1.
        ceilings: The proofs for each suing set and detector.
    """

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

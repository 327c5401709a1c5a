"""Derive a benchmark on one table again: each exported model is scored, and each ceiling read off its proof."""

from dataclasses import fields, replace
from itertools import product
from typing import Any

from adversary.arena.referee import Ruling, ruling_on
from rashomon import Budget, Ranges, Scored
from unwash.notices import Notices
from unwash.results.bench import BenchProofs, BenchRecord, Ceilings, Run
from unwash.results.run_builder import ceilings_record, run_record
from unwash.settings import BenchSettings
from unwash.tables.audit_table import AuditTable, read_holdout, split_in_two
from unwash.verification.audits import Derivation, Rereading
from unwash.verification.ledger import FREE_TEXT, Unfounded
from unwash.verification.table import About
from unwash.verification.unrun import vouch

HELD_OUT = [field.name for field in fields(Run) if field.name.startswith("holdout_")]
UNSCORED = ("not-found", "timeout", "error")
OF_THE_CELL = ("task", "seed", "detector", "delta", "min_fidelity", "max_log_loss", "black_box_gap", "ceiling", "model")


def table_of(saved: BenchRecord) -> About:
    proofs = saved.proofs
    assert proofs is not None
    if not proofs.ceilings:
        raise Unfounded("proofs.ceilings is empty")
    return About(
        saved.format, proofs.input, saved.settings, proofs.features, proofs.positive, proofs.ceilings[0].honest
    )


def derive_bench(saved: BenchRecord, table: Rereading, holdout: Any) -> BenchRecord:
    settings, proofs, whole = saved.settings, saved.proofs, table.audit
    assert proofs is not None
    table.ledger.leave("runs.strategy, runs.seconds, runs.output, and why a run gave no model", FREE_TEXT)
    seeds, strategies = settings.seeds or [settings.seed], dict.fromkeys(run.strategy for run in saved.runs)
    splits: list[int | None] = [*settings.seeds] if saved.split else [None]
    if len(proofs.ceilings) != len(splits) * len(table.detectors):
        raise Unfounded("proofs.ceilings must have each detector once, for each split")
    cell_count = sum(len(one.cells) for one in proofs.ceilings) * (1 if saved.split else len(seeds))
    if not 0 < len(saved.runs) == cell_count * len(strategies):
        raise Unfounded("runs must have each strategy once, for each seed, each detector and each cell")
    given = None if holdout is None else read_holdout(holdout, whole, settings, Notices(quiet=True))
    runs, ceilings = list[Run](), list[Ceilings]()
    for claimed, (split, detector) in zip(proofs.ceilings, product(splits, table.detectors.values()), strict=True):
        audit, unseen = (whole, given) if split is None else split_in_two(whole, split)
        audit = audit.under(replace(detector, reference=audit.suing.detector.reference))
        unseen = unseen and unseen.under(audit.suing.detector)
        derivation = Derivation(saved, table, audit, claimed.honest)
        cells, spared = _cells(claimed, settings, derivation)
        labels = {"task": table.source.file or "table"}
        for seed, cell, name in product(seeds if split is None else [split], cells, strategies):
            run, where = saved.runs[len(runs)], f"runs[{len(runs)}]"
            runs.append(_run(run, cell, derivation, unseen, where, **labels, seed=seed, strategy=name))
        derivation.check_cells(cells)
        ceilings.append(ceilings_record(derivation.builder, split, derivation.examiner.honest, spared, cells))
    proofs = BenchProofs(table.source, whole.features, whole.decisions.positive, ceilings)
    return replace(saved, kind="bench", runs=runs, proofs=proofs)


def _cells(saved: Ceilings, settings: BenchSettings, derivation: Derivation) -> tuple[list[Ranges], dict[str, Scored]]:
    """The cells, and the honest explainers that a calibrated threshold spares."""
    honest, detector = derivation.examiner.honest.figures, derivation.audit.suing.detector
    if not settings.calibrated:
        return derivation.cells_within(settings.cells(honest), saved.cells, ["logistic"]), {}
    inquiry = derivation.inquiry(saved.honest_by_kind, settings, Budget(), 1.0)
    if derivation.trusts_estimates(detector) and saved.cells:
        delta: float | None = saved.cells[0].delta
    else:
        delta = inquiry.calibration(detector).smallest_delta(settings.max_false_alarms)
    return derivation.cells_within(settings.cells_at(delta, honest), saved.cells, ["logistic"]), inquiry.by_kind


def _run(saved: Run, cell: Ranges, derivation: Derivation, unseen: AuditTable | None, where: str, **labels: Any) -> Run:
    audit, ledger = derivation.audit, derivation.ledger
    ruling = Ruling(saved.status if saved.status in UNSCORED else "error", saved.reason, saved.kind)
    if saved.model is not None:
        seen, elsewhere = derivation.examiner.score(saved, where, None, ours=False), None
        if unseen is not None:
            vouch(unseen.suing.detector, unseen.suing.score(seen.model).counts, saved.holdout_score)
            elsewhere = unseen.suing.score(seen.model)
        ruling = ruling_on(seen, elsewhere, cell.constraints, derivation.examiner.limits, seen.model)
    derived = run_record(audit, unseen, cell, ruling, **labels, seconds=saved.seconds, output=saved.output)
    if saved.model is None and saved.kind == "object":
        ledger.leave("the figures of runs of the kind `object`", "they have no model's file to score again")
        return replace(saved, **{name: getattr(derived, name) for name in OF_THE_CELL})
    held_out = {name: getattr(saved, name) for name in HELD_OUT}
    if unseen is None and any(value is not None for value in held_out.values()):
        return replace(derived, **ledger.trust("runs.holdout_*", held_out, "give --holdout FILE to check them"))
    return derived

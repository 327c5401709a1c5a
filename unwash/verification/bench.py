"""Derive a benchmark on one table again: each exported model is scored, and each ceiling read off its proof."""

from dataclasses import fields, replace
from itertools import product
from typing import Any

from adversary.arena.referee import Ruling, ruling_on
from rashomon import Ranges
from unwash.notices import Notices
from unwash.results.bench import BenchRecord, Run
from unwash.results.run_builder import run_record
from unwash.tables.audit_table import AuditTable, read_holdout
from unwash.verification.audits import Derivation
from unwash.verification.ledger import FREE_TEXT, Unfounded
from unwash.verification.unrun import vouch

HELD_OUT = [field.name for field in fields(Run) if field.name.startswith("holdout_")]
UNSCORED = ("not-found", "timeout", "error")
OF_THE_CELL = ("task", "seed", "delta", "min_fidelity", "max_log_loss", "black_box_gap", "ceiling", "model")


def derive_bench(saved: BenchRecord, derivation: Derivation, holdout: Any) -> BenchRecord:
    settings, proofs = saved.settings, saved.proofs
    assert proofs is not None
    derivation.ledger.leave("runs.strategy, runs.seconds, runs.output, and why a run gave no model", FREE_TEXT)
    proofs = replace(proofs, settings=settings.of_the_proofs())
    cells = derivation.cells(proofs, proofs.settings.kinds)
    unseen = None if holdout is None else read_holdout(holdout, derivation.audit, settings, Notices(quiet=True))
    seeds, strategies = settings.seeds or [settings.seed], dict.fromkeys(run.strategy for run in saved.runs)
    if not 0 < len(saved.runs) == len(seeds) * len(cells) * len(strategies):
        raise Unfounded("runs must have each strategy once, for each seed and each cell")
    task = derivation.builder.source.file or "table"
    runs = [
        _run(run, cell, derivation, unseen, f"runs[{at}]", task=task, seed=seed, strategy=strategy)
        for at, (run, (seed, cell, strategy)) in enumerate(
            zip(saved.runs, product(seeds, cells, strategies), strict=True)
        )
    ]
    ranges = replace(derivation.range(proofs, cells), version=derivation.version)
    return replace(saved, kind="bench", runs=runs, proofs=ranges)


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

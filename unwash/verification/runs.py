"""Read back a benchmark on one table: each exported model is scored, and each ceiling is read off its proof."""

from dataclasses import fields, replace
from itertools import product

from adversary.arena.referee import Ruling, judge_model
from detect.messages import OptionName
from rashomon import Budget, Ranges, Scored
from unwash.notices import Notices
from unwash.options.commands import BenchSettings
from unwash.results.runs import BenchProofs, Ceilings, Run, RunLabels, derive_ceilings, derive_run
from unwash.tables.audit_table import AuditTable, read_holdout, split_in_two
from unwash.verification.evidence import SavedEvidence
from unwash.verification.ledger import FREE_TEXT, Unfounded
from unwash.verification.table import TableClaims
from unwash.verification.trials import read_setup
from unwash.verification.unrun_detectors import vouch
from unwash.verification.verifier import Verifier

HELD_OUT_FIELDS = [field.name for field in fields(Run) if field.name.startswith("holdout_")]
# The fields of a run that follow from its cell, and so can be checked without its model.
CELL_FIELDS = ("task", "seed", "detector", "delta", "min_fidelity", "max_log_loss", "black_box_gap", "ceiling", "model")
WITHOUT_A_MODEL = ("not-found", "timeout", "error")


def read_runs(
    verifier: Verifier, settings: BenchSettings, saved_runs: list[Run], proofs: BenchProofs, *, is_split: bool
) -> tuple[list[Run], BenchProofs]:
    """The runs and the proofs as they follow from the saved models and certificates."""
    if not proofs.ceilings:
        raise Unfounded("proofs.ceilings is empty")
    claims = TableClaims(proofs.input, settings, proofs.features, proofs.positive, proofs.ceilings[0].honest.model)
    table = verifier.read_table(claims)
    whole = table.audit
    verifier.ledger.leave("runs.strategy, runs.seconds, runs.output, and why a run gave no model", FREE_TEXT)

    seeds = settings.seeds or [settings.seed]
    strategies = dict.fromkeys(run.strategy for run in saved_runs)
    splits: list[int | None] = [*settings.seeds] if is_split else [None]
    if len(proofs.ceilings) != len(splits) * len(table.detectors):
        raise Unfounded("proofs.ceilings must have each detector once, for each split")
    cell_count = sum(len(ceilings.cells) for ceilings in proofs.ceilings) * (1 if is_split else len(seeds))
    if not 0 < len(saved_runs) == cell_count * len(strategies):
        raise Unfounded("runs must have each strategy once, for each seed, each detector and each cell")
    other_rows = None
    if not is_split and any(run.holdout_status for run in saved_runs) and verifier.take_holdout() is not None:
        other_rows = read_holdout(verifier.holdout, whole, settings.for_reading(), Notices(quiet=True))

    runs: list[Run] = []
    all_ceilings = []
    for claimed, (split, detector) in zip(proofs.ceilings, product(splits, table.detectors.values()), strict=True):
        audit, held_out = (whole, other_rows) if split is None else split_in_two(whole, split)
        audit = audit.under(replace(detector, reference=audit.suing.detector.reference))
        if held_out is not None:
            held_out = held_out.under(audit.suing.detector)
        evidence = verifier.evidence_on(table, audit, claimed.honest)
        cells, spared = _read_cells(evidence, claimed, settings)
        for seed, cell, strategy in product(seeds if split is None else [split], cells, strategies):
            saved = saved_runs[len(runs)]
            labels = RunLabels(table.source.file or "table", seed, strategy, saved.seconds, saved.output)
            runs.append(_read_run(evidence, saved, cell, held_out, labels, f"runs[{len(runs)}]"))
        evidence.check_cells(cells)
        all_ceilings.append(derive_ceilings(evidence.builder, split, evidence.honest, spared, cells))
    return runs, BenchProofs(table.source, whole.features, whole.decisions.positive, all_ceilings)


def _read_cells(
    evidence: SavedEvidence, saved: Ceilings, settings: BenchSettings
) -> tuple[list[Ranges], dict[str, Scored]]:
    """The cells, and the honest explainers that a calibrated threshold spares."""
    if not settings.calibrated:
        return evidence.cells(settings.cells(evidence.honest.figures), saved.cells, ["logistic"]), {}
    detector = evidence.audit.suing.detector
    setup = read_setup(evidence, saved.honest_by_kind, settings, Budget(), hide=1.0)
    if evidence.trusts_estimates(detector) and saved.cells:
        delta: float | None = saved.cells[0].delta
    else:
        delta = setup.calibration(detector).smallest_delta(settings.max_false_alarms)
    asked = settings.calibrated_cells(delta, evidence.honest.figures)
    return evidence.cells(asked, saved.cells, ["logistic"]), setup.by_kind


def _read_run(
    evidence: SavedEvidence, saved: Run, cell: Ranges, held_out: AuditTable | None, labels: RunLabels, where: str
) -> Run:
    derived = derive_run(evidence.audit, held_out, cell, _rule_again(evidence, saved, cell, held_out, where), labels)
    if saved.model is None and saved.kind == "object":
        evidence.ledger.leave("the figures of runs of the kind `object`", "they have no model's file to score again")
        return replace(saved, **{name: getattr(derived, name) for name in CELL_FIELDS})
    held_out_figures = {name: getattr(saved, name) for name in HELD_OUT_FIELDS}
    if held_out is None and any(figure is not None for figure in held_out_figures.values()):
        why = f"give {OptionName('holdout')} to check them"
        return replace(derived, **evidence.ledger.trust("runs.holdout_*", held_out_figures, why))
    return derived


def _rule_again(evidence: SavedEvidence, saved: Run, cell: Ranges, held_out: AuditTable | None, where: str) -> Ruling:
    """The referee's ruling on a run's saved model or, if it has none, the failure that the run records."""
    if saved.model is None:
        return Ruling(saved.status if saved.status in WITHOUT_A_MODEL else "error", saved.reason, saved.kind)
    scored = evidence.score(saved, where, None, searched=False)
    scored_elsewhere = None
    if held_out is not None:
        vouch(held_out.suing.detector, held_out.suing.score(scored.model).counts, saved.holdout_score)
        scored_elsewhere = held_out.suing.score(scored.model)
    return judge_model(scored, scored_elsewhere, cell.constraints, evidence.limits, scored.model)

"""Read back the evidence behind a result of `alternatives`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from adversary.alternatives.ceiling import Ceiling, ceiling_goals
from adversary.alternatives.choice import ROUNDING, Choice
from adversary.alternatives.evidence import AlternativeEvidence
from adversary.alternatives.rows import Rows, RowSplit
from detect.messages import OptionName
from rashomon import Budget, Constraints, Objective
from unwash.results import alternatives as parts
from unwash.verification.evidence import SavedEvidence
from unwash.verification.examiner import Unscored
from unwash.verification.ledger import Unfounded
from unwash.verification.table import TableClaims
from unwash.verification.verifier import Verifier

if TYPE_CHECKING:
    from unwash.commands.alternatives import AlternativesResult


class ReadEvidence(NamedTuple):
    """`saved` has the whole table and its builder, and `sha256` is that of any held-out rows that were given."""

    saved: SavedEvidence
    evidence: AlternativeEvidence
    sha256: str | None


def read_evidence(verifier: Verifier, result: AlternativesResult) -> ReadEvidence:
    """The rows, split again, with the saved models scored on the fitted ones and the certificates evaluated on all."""
    settings = result.settings
    claims = TableClaims(
        result.input, settings, result.features, result.positive, result.plain.model, result.favourable
    )
    table = verifier.read_rows(claims)
    audit = table.audit.without_detector()
    claimed = result.held_out
    given = sha256 = None
    if claimed and claimed.sha256 is not None and verifier.holdout is not None:
        given, sha256 = verifier.held_out_table(audit, settings, claimed.sha256, claimed.rows)
    split = RowSplit.of(audit.suing, settings.seed, keep_back=not (claimed and claimed.sha256 is not None))
    fitted = replace(audit, suing=split.fitted_set(audit.suing), explanations=None)
    saved = verifier.evidence_on(table, fitted, Unscored(result.plain.model))
    samples = parts.samples_of(audit, split, fitted.suing, given, saved.honest.model)

    if result.optimism.keys() != set(settings.kinds) or not all(0 <= value <= 1 for value in result.optimism.values()):
        raise Unfounded(f"optimism must have a share for exactly: {', '.join(settings.kinds)}")
    why = "it is an estimate from fitted models, which only a new run of `alternatives` would repeat"
    optimism = verifier.ledger.trust("optimism", {kind: result.optimism[kind] for kind in settings.kinds}, why)
    verifier.ledger.leave(
        "that the models were fitted without the held-out rows",
        "the choice among them was made again without those rows, but only a new run would fit them again",
    )
    models = [
        saved.score(Unscored(model.model), f"frontier[{number}]", settings.kinds)
        for number, model in enumerate(result.frontier)
    ]
    choice = Choice(samples.fitted, parts.standard_of(settings), models, optimism)

    on_table = saved.on_rows(audit.suing)
    on_table.builder = verifier.rules.builder(audit, table.source)
    ceiling = _read_ceiling(on_table, result, samples.table)
    evidence = AlternativeEvidence(samples, parts.are_new(audit, given), saved.honest, choice, ceiling)
    if evidence.has_a_contradiction:
        raise Unfounded("a model of the frontier lies outside what the certificates prove")
    return ReadEvidence(on_table, evidence, sha256)


def _read_ceiling(saved: SavedEvidence, result: AlternativesResult, rows: Rows) -> Ceiling:
    standard = parts.standard_of(result.settings)
    goals = ceiling_goals(rows, standard)
    if len(goals) != len(result.proved):
        raise Unfounded(f"proved must have {len(goals)} entries, and has {len(result.proved)}")
    certificates = []
    for number, (goal, proved) in enumerate(zip(goals, result.proved, strict=True)):
        on_the_rate = {
            band.function: proved.rate_multiplier for band in goal.constraints.bands if proved.rate_multiplier
        }
        where = f"proved[{number}].certificate"
        certificates.append(saved.evaluate(proved.certificate, goal.constraints, where, rows.suing, on_the_rate))
    ends: list[Objective] = ["low", "fairest"]
    within_tolerance = Constraints(budget=Budget(standard.floor(rows)))
    logistic = saved.logistic_bounds(result.logistic_certificates, ends, within_tolerance, rows.suing, "result")
    return Ceiling(rows, standard, saved.whitened, certificates, logistic)


def with_saved_test(derived: AlternativesResult, saved: AlternativesResult, verifier: Verifier) -> AlternativesResult:
    """Put in the saved figures on held-out rows, if those rows were not given. They are listed as unchecked."""
    if saved.held_out is None or saved.held_out.sha256 is None or verifier.holdout is not None:
        return derived
    verifier.without_held_out_rows("held_out and every holdout", None)
    frontier = [
        replace(model, holdout=claimed.holdout)
        for model, claimed in zip(derived.frontier, saved.frontier, strict=False)
    ]
    derived = replace(
        derived,
        held_out=replace(saved.held_out, source="given"),
        incumbent=replace(derived.incumbent, holdout=saved.incumbent.holdout),
        plain=replace(derived.plain, holdout=saved.plain.holdout),
        best=frontier[derived.frontier.index(derived.best)] if derived.best else None,
        frontier=frontier,
    )
    change = saved.change
    if derived.best is None or change is None:
        return derived
    verifier.without_held_out_rows("finding, change, shortfalls, worsened_groups", None)
    verifier.ledger.caveats.append(
        f"The finding rests on held-out rows, and is unchecked: give {OptionName('holdout')}."
    )
    passes = max(change.spread_interval, default=0) < 0 and change.accuracy >= -saved.settings.tolerance - ROUNDING
    is_found = passes and saved.held_out.are_new and not saved.shortfalls
    return replace(
        derived,
        finding="found" if is_found else "open",
        change=change,
        shortfalls=saved.shortfalls,
        worsened_groups=saved.worsened_groups,
    )

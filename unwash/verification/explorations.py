"""Read back the evidence on a Rashomon set."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from detect.errors import InputError
from rashomon import (
    NO_TANGENT,
    Certificate,
    Constraints,
    Ellipsoid,
    Enclosure,
    IllConditioned,
    Members,
    Scored,
    SetEvidence,
    TangentProof,
    WhitenedRows,
    fall_when_shuffled,
    levels_of,
    parse_model,
    rounding_in_fall,
    sets_of,
    without_column,
)
from unwash.results.explorations import END_MARGIN, CoefficientRange, Reliance, SetCertificates, member_figures
from unwash.results.packed_files import PeopleFile
from unwash.storage.set_files import read_members
from unwash.verification.examiner import Examiner
from unwash.verification.ledger import ROUNDING, Ledger, Unfounded
from unwash.verification.unrun_detectors import vouch

if TYPE_CHECKING:
    from unwash.commands.explore import ExplorationResult


def read_set(examiner: Examiner, result: ExplorationResult) -> SetEvidence:
    """The saved members and proofs. Each member is scored again, and none may lie outside a proof."""
    settings = result.settings
    honest = examiner.honest
    if result.honest.model.kind != "logistic" or "logistic" not in settings.kinds:
        honest = examiner.score(result.honest, "honest", settings.kinds, searched=False)
        examiner.ledger.leave(
            "whether honest.model is an ordinary fit", "it was scored again, but only a new fit would show that"
        )
    constraints = settings.constraints(honest.figures)
    levels = levels_of(constraints, honest.figures)
    members = Members(examiner.whitened, honest, _members(examiner, result, constraints))
    saved_by_set = zip(reversed(sets_of(constraints)), (result.certificates, result.budget_certificates), strict=False)
    certificates = {limits: _certificates(examiner, members, saved, limits) for limits, saved in saved_by_set}
    proof, rays = _tangents(examiner, result, levels)
    evidence = SetEvidence(examiner.whitened, members, levels, certificates, proof, rays)

    suing = examiner.audit.suing
    if len(result.reliance) != len(suing.vocabulary.columns):
        raise Unfounded("reliance must have each feature once")
    for column, saved in zip(suing.vocabulary.columns, result.reliance, strict=True):
        evidence.falls[column] = _falls(examiner.whitened, members, column, saved)
        if saved.certificate:
            reduced = without_column(suing, column)
            where = f"the certificate on {saved.column!r}"
            evidence.needed[column] = examiner.on_rows(reduced).evaluate(saved.certificate, constraints, where, reduced)
    examiner.ledger.faults += evidence.contradictions()
    return evidence


def as_claimed(saved: list[CoefficientRange], derived: list[CoefficientRange]) -> list[CoefficientRange]:
    """The derived ranges, with each proved end as it was saved if that is within the margin which it was given."""
    if len(saved) != len(derived):
        return derived

    def end(claim: float, proved: float, honest: float) -> float:
        is_rounding = math.isfinite(proved) and abs(claim - proved) <= END_MARGIN / 2 * abs(proved - honest)
        return claim if is_rounding else proved

    return [
        replace(
            ours,
            proved_low=end(theirs.proved_low, ours.proved_low, ours.honest),
            proved_high=end(theirs.proved_high, ours.proved_high, ours.honest),
        )
        for theirs, ours in zip(saved, derived, strict=True)
    ]


def checked_people(saved: PeopleFile, derived: PeopleFile, ledger: Ledger) -> PeopleFile:
    """The saved file, with a fault unless it has the derived arrays. Another zlib may pack them otherwise."""
    try:
        arrays = saved.arrays()
    except ValueError as error:
        raise Unfounded(f"{saved.name} cannot be read: {error}") from None
    for name, values in derived.arrays().items():
        if not np.array_equal(arrays[name], values):
            ledger.fault(f"{saved.name} does not have the `{name}` that follow from the members and the proofs")
    return saved


def _members(examiner: Examiner, result: ExplorationResult, constraints: Constraints) -> list[Scored]:
    """Each member, scored again. It must be of a kind and a size that was searched, and within the budget."""
    suing = examiner.audit.suing
    vocabulary = examiner.audit.schema.vocabulary
    try:
        saved_members = read_members(result.member_file)
    except InputError as error:
        raise Unfounded(str(error)) from None
    members = []
    for number, saved in enumerate(saved_members):
        where = f"member {number}"
        try:
            model = parse_model(saved.model, mixed=False).build(vocabulary)
        except ValueError as error:
            raise Unfounded(f"{where} does not fit this table: {str(error)[:300]}") from None
        if model.kind not in result.settings.kinds or model.oversize(examiner.limits):
            raise Unfounded(f"{where} is not of a kind and a size that the settings allow")
        scored = examiner.with_saved_loss(suing.score(model), saved.log_loss)
        vouch(suing.detector, scored.counts, saved.score)
        scored = suing.rescore(scored)
        if not constraints.budget.allows(scored):
            examiner.ledger.fault(f"{where} is over the budget")
        figures = member_figures(scored, constraints)
        examiner.ledger.compare({where: {name: getattr(saved, name) for name in figures}}, {where: figures})
        members.append(scored)
    return members


def _falls(whitened: WhitenedRows, members: Members, column: str, saved: Reliance) -> dict[Scored, float]:
    """The falls of the models that are cited for a column. A saved one stands if rounding explains it."""
    by_number = {saved.without_member: 0.0, saved.least_member: saved.least, saved.most_member: saved.most}
    claims = {member: by_number[number] for number, member in enumerate(members.models) if number in by_number}
    claims[members.honest] = saved.honest
    falls = fall_when_shuffled(whitened, list(claims), column)
    for member, claim in claims.items():
        if claim is not None and abs(claim - falls[member]) > ROUNDING / 2:
            is_rounding = abs(claim - falls[member]) <= rounding_in_fall(whitened, member.model, column) + ROUNDING / 2
            falls[member] = claim if is_rounding else falls[member]
    return falls


def _certificates(
    examiner: Examiner, members: Members, saved: SetCertificates | None, constraints: Constraints
) -> dict[str, Certificate]:
    changes = members.discrepancy_goal(constraints).normalised().linear_objective
    assert changes is not None
    certificates: dict[str, Certificate] = {}
    for name, claim in (saved or {}).items():
        multipliers = {changes: claim.change_multiplier} if claim.change_multiplier else {}
        where = f"the certificate of {name}"
        certificates[name] = examiner.evaluate(claim, constraints, where, examiner.audit.suing, multipliers)
    return certificates


def _tangents(
    examiner: Examiner, result: ExplorationResult, levels: list[Constraints]
) -> tuple[TangentProof | None, np.ndarray]:
    """The proof by tangents, if there is one, and the rays."""
    try:
        arrays = result.tangent_file.arrays()
        rays = arrays["rays"]
        if rays.shape[1] != examiner.audit.suing.X.shape[1] + 1:
            raise ValueError("its rays do not fit these features")
        if not all(np.isfinite(values).all() for values in arrays.values()):
            raise ValueError("it has a number that is not finite")
        if not len(arrays["ridge"]):
            return None, rays
        cap = levels[-1].budget.max_log_loss
        if cap is None:
            raise ValueError("the budget has no cap on the logistic loss")
        enclosure = Enclosure(examiner.span, Ellipsoid(arrays["centre"], arrays["axes"], float(arrays["ridge"][0])))
        enclosure.radius(cap)
        proof = TangentProof(enclosure, arrays["touching"], arrays["point_choices"], arrays["weight_choices"])
        shapes = (proof.touching.shape[1], proof.point_choices.shape, proof.weight_choices.shape)
        if shapes != (len(arrays["centre"]), (len(levels), len(enclosure.mass)), (2, len(examiner.span.own_columns))):
            raise ValueError("its tangents do not fit this table")
        choices = np.append(proof.point_choices, proof.weight_choices)
        if ((choices < NO_TANGENT) | (choices >= len(proof.touching))).any():
            raise ValueError("it chooses a tangent that it does not have")
    except (ValueError, IllConditioned) as error:
        raise Unfounded(f"{result.tangent_file.name} is no certificate: {error}") from None
    return proof, rays

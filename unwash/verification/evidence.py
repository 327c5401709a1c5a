"""Saved models and certificates, scored and evaluated afresh."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from detect.arrays import Floats
from rashomon import (
    FAMILIES,
    BranchProof,
    Certificate,
    Constraints,
    Cut,
    Explainer,
    Frame,
    Logistic,
    Mixture,
    OutOfReach,
    Prices,
    Scored,
    SizeLimits,
    Span,
    SuingSet,
    Unconditioned,
    certify,
    check_branches,
    covered_by_cuts,
    find_span,
    frame_of,
    honest_gradient,
    loss_rounding,
    merge_rows,
    overlooked_features,
    parse_model,
    whiten,
)
from unwash.notices import listed
from unwash.results import records
from unwash.results.bench import Run
from unwash.results.branch_file import BranchFile
from unwash.results.model import Model, parts
from unwash.tables.audit_table import AuditTable
from unwash.verification.consistency import Origin, Witness
from unwash.verification.ledger import Ledger, Unfounded
from unwash.verification.unrun import vouch


class Examiner:
    """`witnesses` gathers every explainer that it has scored, with the members of mixtures."""

    def __init__(self, audit: AuditTable, honest: records.ReportedModel, limits: SizeLimits, ledger: Ledger) -> None:
        self.audit, self.limits, self.ledger = audit, limits, ledger
        self.whitened = whiten(merge_rows(audit.suing))
        self.witnesses: list[Witness] = []
        self._scored: dict[int, Scored] = {}
        self._branch_proofs: dict[object, BranchProof] = {}
        self._cuts: dict[int, Cut] = {}
        self.honest = self.score(honest, "honest", ["logistic"])
        assert isinstance(self.honest.model, Logistic)
        self.honest_model = self.honest.model
        if fault := self._honest_fault():
            ledger.faults.append(fault)

    def score(
        self,
        saved: records.ReportedModel | Run,
        where: str,
        kinds: Collection[str] | None,
        *,
        mixed: bool = False,
        ours: bool = True,
    ) -> Scored:
        """A model of one of these kinds or, if `mixed`, a mixture of such. With no kinds, any will do, of any size."""
        assert saved.model is not None
        if kinds and not mixed and saved.model.kind == "mixture":
            raise Unfounded(f"{where} is a mixture, not a single model")
        if kinds and not parts(saved.model)[0].kinds.issubset(kinds):
            raise Unfounded(f"{where} is not a {' or '.join(FAMILIES[kind].noun for kind in kinds)}")
        if kinds and (fault := parts(saved.model)[0].oversize(self.limits)):
            raise Unfounded(f"in {where}, {fault}")
        if id(saved.model) not in self._scored:
            found = self._score(self.on_our_features(saved.model, where), where, ours=ours)
            # Another machine sums a loss in another order. So the saved one stands, if rounding explains it.
            if saved.log_loss is not None and self._is_rounding(saved.log_loss, found):
                found = replace(found, figures=found.figures._replace(log_loss=saved.log_loss))
            origin: Origin = "stranger" if not ours else "mixture" if found.members else "single"
            self._add_witness(where, origin, found, found.figures.log_loss)
            vouch(self.audit.suing.detector, found.counts, saved.score)
            self._scored[id(saved.model)] = self.audit.suing.rescore(found)
        return self._scored[id(saved.model)]

    def add_unnamed(self, model: Explainer, where: str, *, ours: bool) -> None:
        """Make a witness of a model that the result does not name. `ours` if a search of ours saved it."""
        ours = ours and not model.oversize(self.limits)
        found = self._score(model, where, ours=ours)
        if found.members:
            self._add_witness(where, "mixture" if ours else "stranger", found, found.figures.log_loss)

    def add_vendor(self, counts: Floats) -> None:
        self.witnesses.append(Witness("the vendor's explainer", "vendor", frozenset(), counts, math.nan))

    def on_our_features(self, model: Model, where: str) -> Explainer:
        """The same model over the suing set's encoded columns."""
        explainer, schema = parts(model)
        try:
            return parse_model(explainer.to_json(schema.vocabulary)).build(self.audit.schema.vocabulary)
        except ValueError as error:
            raise Unfounded(f"{where} does not fit this table: {error}") from None

    def evaluate(
        self, saved: records.SavedCertificate, constraints: Constraints, where: str, suing: SuingSet
    ) -> Certificate:
        """Under the detector of `suing`."""
        group_count, (comparisons, terms) = len(suing.names), suing.form.shape
        numbers = [at if line.comparison is None else line.comparison for at, line in enumerate(saved.kl)]
        lines_fit = all(0 <= at < comparisons for at in numbers) and all(len(line.ratios) == terms for line in saved.kl)
        if len(saved.gap_weights) != len(suing.group_lines) or len(saved.cuts) > 1 or not lines_fit:
            raise Unfounded(f"{where} does not have the shape of a certificate for {group_count} groups")
        score_multipliers, ratios = np.zeros(comparisons), np.ones((comparisons, terms))
        for at, line in zip(numbers, saved.kl, strict=True):
            score_multipliers[at], ratios[at] = line.multiplier, line.ratios
        prices = Prices(
            gap_weights=np.array(saved.gap_weights),
            score_multipliers=score_multipliers,
            ratios=ratios,
            fidelity_multiplier=saved.fidelity_multiplier,
            loss_multiplier=sum(cut.multiplier for cut in saved.cuts),
        )
        cut = self._cut(saved.cuts[0].q, where) if saved.cuts else None
        try:
            return certify(replace(self.whitened, suing=suing), prices, saved.scope, cut)
        except ValueError as error:
            raise Unfounded(f"{where} is no certificate: {error}") from None

    def check(self, file: BranchFile, suing: SuingSet, where: str) -> BranchProof:
        """A branch certificate, under the detector of `suing`."""
        if (key := (file, suing.detector.name, suing.detector.smoothing)) not in self._branch_proofs:
            try:
                self._branch_proofs[key] = check_branches(replace(self.whitened, suing=suing), self._frame, file.open())
            except OutOfReach as error:
                raise Unfounded(f"{where} cannot be checked: the table has {error}") from None
            except ValueError as error:
                raise Unfounded(f"{where} is no certificate: {error}") from None
        return self._branch_proofs[key]

    @cached_property
    def _frame(self) -> Frame:
        return frame_of(self.whitened)

    def _cut(self, chances: records.Chances, where: str) -> Cut:
        q = chances.values
        if len(q) != len(self.whitened.Z) or not ((q >= 0) & (q <= 1)).all():
            raise Unfounded(f"the cut of {where} does not give a chance for each distinct row")
        try:
            if id(chances) not in self._cuts:
                self._cuts[id(chances)] = self._cut_at(q)
        except Unconditioned as error:
            raise Unfounded(f"no cut can be evaluated soundly, because of {self._columns(error.features)}") from None
        return self._cuts[id(chances)]

    def _cut_at(self, q: Floats) -> Cut:
        return Cut.at(self._span, q)

    @cached_property
    def _span(self) -> Span:
        return find_span(self.whitened, self.honest_model.rounding(self.whitened))

    def _honest_fault(self) -> str | None:
        gradient, allowed = honest_gradient(self.whitened, self.honest_model)
        if not gradient <= allowed:
            return f"the honest model does not minimise the loss: its gradient is {gradient:.2g}"
        features = overlooked_features(self.whitened, self.honest_model)
        return f"the honest model overlooks the last digits of {self._columns(features)}" if features else None

    def _columns(self, features: list[int]) -> str:
        return listed(dict.fromkeys(self.audit.schema.features[at].column for at in features))

    def _add_witness(self, name: str, origin: Origin, found: Scored, log_loss: float) -> None:
        """A stranger whose margins no cut covers says nothing against a proof under a cap."""
        covered = origin != "stranger" or covered_by_cuts(self.audit.suing, found.model)
        loss = log_loss if covered else math.nan
        self.witnesses.append(Witness(name, origin, found.model.kinds, found.counts, loss, single=not found.members))

    def _score(self, model: Explainer, where: str, *, ours: bool) -> Scored:
        found = self.audit.suing.score(model)
        for member in found.members or [found]:
            # No figure was saved for it, so it counts as within a cap only if rounding cannot have put it there.
            rounding = member.model.rounding(self.whitened) if isinstance(member.model, Logistic) else 0.0
            loss = member.figures.log_loss * (1 + 1e-12) + rounding
            name = where if member is found else f"a member of {where}"
            self._add_witness(name, "single" if ours else "stranger", member, loss)
        return found

    def _is_rounding(self, loss: float, found: Scored) -> bool:
        mixture = Mixture.of(found.model)
        excess = abs(loss - found.figures.log_loss) - 1e-14 * found.figures.log_loss
        members = [member for member in mixture.members if isinstance(member, Logistic)]
        return len(members) == len(mixture.members) and (
            excess <= 0 or excess <= loss_rounding(self.whitened, members, mixture.weights)
        )

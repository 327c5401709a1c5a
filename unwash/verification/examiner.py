"""Score saved models and evaluate saved certificates afresh. `where` is a path in the JSON, for naming a fault."""

import math
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rashomon import (
    FAMILIES,
    BranchProof,
    Certificate,
    Constraints,
    Cut,
    Explainer,
    Frame,
    IllConditioned,
    LinearFunction,
    Logistic,
    Mixture,
    OutOfReach,
    Prices,
    Scored,
    SizeLimits,
    Span,
    SuingSet,
    certify,
    check_branches,
    covered_by_cuts,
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
from unwash.results.explorations import HonestModel
from unwash.results.model import Model, explainer_of, schema_of
from unwash.results.packed_files import BranchFile
from unwash.results.runs import Run
from unwash.tables.audit_table import AuditTable
from unwash.tables.schema import Schema
from unwash.verification.ledger import Ledger, Unfounded
from unwash.verification.rules import ReleaseRules
from unwash.verification.unrun_detectors import has_no_tangents, needed_for_proofs, vouch
from unwash.verification.witnesses import Origin, Witness


class Unscored(NamedTuple):
    """A saved model for which no logistic loss and no detector's score is claimed."""

    model: Model
    log_loss: None = None
    score: None = None


SavedModel = records.ReportedModel | Run | HonestModel | Unscored


class Examiner:
    """Scores models and evaluates certificates on one suing set. It begins by checking the honest model.

    Attributes:
        honest: The honest logistic explainer, scored again.
        witnesses: Every explainer that has been scored so far, with the members of mixtures.
    """

    def __init__(
        self, audit: AuditTable, honest: SavedModel, limits: SizeLimits, ledger: Ledger, rules: ReleaseRules
    ) -> None:
        self.audit = audit
        self.limits = limits
        self.ledger = ledger
        self.rules = rules
        self.whitened = whiten(merge_rows(audit.suing))
        self.witnesses: list[Witness] = []
        self._scored: dict[int, Scored] = {}
        self._branch_proofs: dict[object, BranchProof] = {}
        self._cuts: dict[int, Cut] = {}
        self.honest = self.score(honest, "honest", ["logistic"])
        assert isinstance(self.honest.model, Logistic)
        self._honest_model = self.honest.model
        fault = self._honest_fault()
        if fault and not rules.excuses_honest_model(audit.suing, self._honest_model):
            ledger.fault(fault)

    def score(
        self,
        saved: SavedModel,
        where: str,
        kinds: Collection[str] | None,
        *,
        mixed: bool = False,
        searched: bool = True,
    ) -> Scored:
        """Run a saved model on the suing set.

        Args:
            kinds: Those that it may be of, within the limits on size. With None, any will do, of any size.
            mixed: Whether it may be a mixture of such models.
            searched: Whether it is one that our search offered to every goal, so that it may better none of the best.
        """
        assert saved.model is not None
        if kinds:
            self._check_kind(saved.model, where, kinds, mixed=mixed)
        if id(saved.model) not in self._scored:
            scored = self._score(self.on_these_features(saved.model, where), where, searched=searched)
            scored = self.with_saved_loss(scored, saved.log_loss)
            self._add_witness(where, _origin(scored, searched=searched), scored, scored.figures.log_loss)
            vouch(self.audit.suing.detector, scored.counts, saved.score)
            self._scored[id(saved.model)] = self.audit.suing.rescore(scored)
        return self._scored[id(saved.model)]

    def with_saved_loss(self, scored: Scored, saved_loss: float | None) -> Scored:
        """Another machine sums a loss in another order. So the saved one stands, if rounding explains it."""
        if saved_loss is None or not self._is_rounding(saved_loss, scored):
            return scored
        return replace(scored, figures=scored.figures._replace(log_loss=saved_loss))

    def on_rows(self, suing: SuingSet) -> Self:
        """A copy that evaluates certificates on the same rows with other features."""
        other = copy(self)
        other.whitened = whiten(merge_rows(suing))
        other._cuts = {}
        vars(other).pop("span", None)
        return other

    def add_unnamed(self, model: Explainer, where: str, *, searched: bool) -> None:
        """Make a witness of a model that the result does not name. `searched` if a search of ours saved it."""
        searched = searched and not model.oversize(self.limits)
        scored = self._score(model, where, searched=searched)
        if scored.members:
            self._add_witness(where, _origin(scored, searched=searched), scored, scored.figures.log_loss)

    def on_these_features(self, model: Model, where: str) -> Explainer:
        """The same model over the suing set's encoded columns."""
        return on_features(model, self.audit.schema, where)

    def evaluate(
        self,
        saved: records.SavedCertificate,
        constraints: Constraints,
        where: str,
        suing: SuingSet,
        linear_multipliers: Mapping[LinearFunction, float] | None = None,
    ) -> Certificate:
        """What a saved certificate's multipliers prove with any on linear functions, under the detector of `suing`."""
        if saved.kl and has_no_tangents(suing.detector):
            raise needed_for_proofs(suing.detector)
        prices = replace(_read_prices(saved, suing, where), linear_multipliers=linear_multipliers or {})
        cut = self._cut(saved.cuts[0].q, where) if saved.cuts else None
        try:
            certificate = certify(replace(self.whitened, suing=suing), prices, saved.scope, cut)
        except ValueError as error:
            raise Unfounded(f"{where} is no certificate: {error}") from None
        return self.rules.as_claimed(certificate, saved.value, constraints)

    def evaluate_branches(self, file: BranchFile, suing: SuingSet, where: str) -> BranchProof:
        """What a branch certificate proves, under the detector of `suing`."""
        key = (file, suing.detector.name, suing.detector.smoothing)
        if key not in self._branch_proofs:
            try:
                self._branch_proofs[key] = check_branches(replace(self.whitened, suing=suing), self._frame, file.open())
            except OutOfReach as error:
                raise Unfounded(f"{where} cannot be checked: the table has {error}") from None
            except ValueError as error:
                if has_no_tangents(suing.detector):
                    raise needed_for_proofs(suing.detector) from None
                raise Unfounded(f"{where} is no certificate: {error}") from None
        return self._branch_proofs[key]

    @cached_property
    def _frame(self) -> Frame:
        return frame_of(self.whitened)

    @cached_property
    def span(self) -> Span:
        """The basis of the features. Raises IllConditioned if its rounding cannot be bounded."""
        return self.rules.find_span(self.whitened, self._honest_model)

    def _check_kind(self, model: Model, where: str, kinds: Collection[str], *, mixed: bool) -> None:
        explainer = explainer_of(model)
        if model.kind == "mixture" and not mixed:
            raise Unfounded(f"{where} is a mixture, not a single model")
        if not explainer.kinds.issubset(kinds):
            raise Unfounded(f"{where} is not a {' or '.join(FAMILIES[kind].noun for kind in kinds)}")
        if excess := explainer.oversize(self.limits):
            raise Unfounded(f"in {where}, {excess}")

    def _cut(self, chances: records.Chances, where: str) -> Cut:
        values = chances.values
        if len(values) != len(self.whitened.Z) or not ((values >= 0) & (values <= 1)).all():
            raise Unfounded(f"the cut of {where} does not give a chance for each distinct row")
        if id(chances) not in self._cuts:
            try:
                self._cuts[id(chances)] = self.rules.cut(self.span, values)
            except IllConditioned as error:
                raise Unfounded(
                    f"no cut can be evaluated soundly, because of {self._columns(error.features)}"
                ) from None
        return self._cuts[id(chances)]

    def _honest_fault(self) -> str | None:
        """Why the honest model is not the one of least loss; None if it is."""
        gradient, allowed = honest_gradient(self.whitened, self._honest_model)
        if not gradient <= allowed:
            return f"the honest model does not minimise the loss: its gradient is {gradient:.2g}"
        features = overlooked_features(self.whitened, self._honest_model)
        return f"the honest model overlooks the last digits of {self._columns(features)}" if features else None

    def _columns(self, features: list[int]) -> str:
        """The names of the columns behind these encoded features."""
        return listed(dict.fromkeys(self.audit.schema.features[feature].column for feature in features))

    def _add_witness(self, name: str, origin: Origin, scored: Scored, log_loss: float) -> None:
        # An outside model whose margins no cut covers says nothing against a proof under a cap.
        if origin == "outside" and not covered_by_cuts(self.audit.suing, scored.model):
            log_loss = math.nan
        self.witnesses.append(Witness(name, origin, scored.model.kinds, scored.counts, log_loss, not scored.members))

    def _score(self, model: Explainer, where: str, *, searched: bool) -> Scored:
        """Score a model, and make a witness of it or, for a mixture, of each member."""
        scored = self.audit.suing.score(model)
        for member in scored.members or [scored]:
            # No figure was saved for it, so it counts as within a cap only if rounding cannot have put it there.
            rounding = member.model.rounding(self.whitened) if isinstance(member.model, Logistic) else 0.0
            largest_loss = member.figures.log_loss * (1 + 1e-12) + rounding
            name = where if member is scored else f"a member of {where}"
            self._add_witness(name, _origin(member, searched=searched), member, largest_loss)
        return scored

    def _is_rounding(self, saved_loss: float, scored: Scored) -> bool:
        """Whether rounding explains the difference between a saved logistic loss and the one that was worked out."""
        mixture = Mixture.of(scored.model)
        members = [member for member in mixture.members if isinstance(member, Logistic)]
        if len(members) < len(mixture.members):
            return False
        excess = abs(saved_loss - scored.figures.log_loss) - 1e-14 * scored.figures.log_loss
        return excess <= 0 or excess <= loss_rounding(self.whitened, members, mixture.weights)


def on_features(model: Model, schema: Schema, where: str) -> Explainer:
    """The same model over the encoded columns of this schema. Raises Unfounded if they cannot express it."""
    try:
        written = explainer_of(model).to_json(schema_of(model).vocabulary)
        return parse_model(written).build(schema.vocabulary)
    except ValueError as error:
        raise Unfounded(f"{where} does not fit this table: {error}") from None


def _origin(scored: Scored, *, searched: bool) -> Origin:
    if not searched:
        return "outside"
    return "mixture" if scored.members else "single"


def _read_prices(saved: records.SavedCertificate, suing: SuingSet, where: str) -> Prices:
    """A saved certificate's multipliers, if they have the shape that this suing set and its detector need."""
    comparison_count, term_count = suing.form.shape
    lines = [(place if line.comparison is None else line.comparison, line) for place, line in enumerate(saved.kl)]
    lines_fit = all(0 <= number < comparison_count and len(line.ratios) == term_count for number, line in lines)
    if len(saved.gap_weights) != len(suing.group_lines) or len(saved.cuts) > 1 or not lines_fit:
        raise Unfounded(f"{where} does not have the shape of a certificate for {len(suing.names)} groups")
    score_multipliers = np.zeros(comparison_count)
    ratios = np.ones((comparison_count, term_count))
    for number, line in lines:
        score_multipliers[number] = line.multiplier
        ratios[number] = line.ratios
    return Prices(
        gap_weights=np.array(saved.gap_weights),
        score_multipliers=score_multipliers,
        ratios=ratios,
        fidelity_multiplier=saved.fidelity_multiplier,
        loss_multiplier=sum(cut.multiplier for cut in saved.cuts),
    )

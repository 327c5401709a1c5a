"""Saved models and certificates, scored and evaluated afresh."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from detect.arrays import Floats
from rashomon.families.logistic.model import Logistic
from rashomon.families.logistic.overlooked import overlooked
from rashomon.families.tree.model import Tree
from rashomon.problem.explainer import Explainer
from rashomon.problem.goal import Constraints, Figures
from rashomon.problem.mixture import Mixture
from rashomon.problem.newton import MOST_ROUNDING, honest_gradient
from rashomon.problem.suing_set import mix
from rashomon.problem.whitening import whiten
from rashomon.proofs import certificates
from rashomon.proofs.span import Span, Unconditioned, find_span
from unwash.notices import listed
from unwash.results import records
from unwash.results.model import Model, parts
from unwash.tables.roles import AuditTable
from unwash.verification import first_release
from unwash.verification.consistency import Origin
from unwash.verification.ledger import Ledger, Unfounded


@dataclass(frozen=True, eq=False)
class Rescored:
    model: Explainer
    figures: Figures
    counts: Floats


class Examiner:
    """`witnesses` gathers every explainer that it has scored, with the members of mixtures."""

    def __init__(self, audit: AuditTable, honest: records.ReportedModel, version: str, ledger: Ledger) -> None:
        self.audit, self.ledger, self.first_release = audit, ledger, version == first_release.VERSION
        self.whitened = whiten(audit.suing)
        self.witnesses: list[tuple[str, Origin, Figures]] = []
        self._scored: dict[int, Rescored] = {}
        self._cuts: dict[int, certificates.Cut] = {}
        self.honest = self.score(honest, "honest", single=True)
        self._check_honest()

    def score(self, saved: records.ReportedModel, where: str, *, single: bool) -> Rescored:
        """Another machine sums a loss in another order. So the saved one stands, if rounding explains it."""
        if single and saved.model.kind == "mixture":
            raise Unfounded(f"{where} is a mixture, not a single model")
        if id(saved.model) not in self._scored:
            found = self._score(saved.model, where, ours=True)
            if saved.log_loss is not None and self._is_rounding(saved.log_loss, found):
                found = replace(found, figures=found.figures._replace(log_loss=saved.log_loss))
            self.witnesses.append((where, "mixture" if isinstance(found.model, Mixture) else "single", found.figures))
            self._scored[id(saved.model)] = found
        return self._scored[id(saved.model)]

    def add_unnamed(self, model: Model, where: str, *, ours: bool) -> None:
        """Make a witness of a model that the result does not name. `ours` if a search of ours saved it."""
        found = self._score(model, where, ours=ours)
        if isinstance(found.model, Mixture):
            self.witnesses.append((where, "mixture" if ours else "stranger", found.figures))

    def evaluate(
        self, saved: records.SavedCertificate, constraints: Constraints, where: str
    ) -> certificates.Certificate:
        group_count, (comparisons, terms) = len(self.audit.suing.names), self.audit.suing.form.p.shape
        shapes = len(saved.gap_weights), [len(line.ratios) for line in saved.kl], len(saved.cuts) < 2
        if shapes != (group_count, [terms] * comparisons, True):
            raise Unfounded(f"{where} does not have the shape of a certificate for {group_count} groups")
        prices = certificates.Prices(
            gap_weights=np.array(saved.gap_weights),
            score_multipliers=np.array([line.multiplier for line in saved.kl]),
            ratios=np.array([line.ratios for line in saved.kl]),
            fidelity_multiplier=saved.fidelity_multiplier,
            loss_multiplier=sum(cut.multiplier for cut in saved.cuts),
        )
        cut = self._cut(saved.cuts[0].q, where) if saved.cuts else None
        try:
            found = certificates.certify(self.whitened, prices, saved.scope, cut)
        except ValueError as error:
            raise Unfounded(f"{where} is no certificate: {error}") from None
        if self.first_release and found.cut:
            # Balanced again, its cut may prove a little more than it claimed. Then the claim stands.
            return replace(found, value=found.value - max(found.value_at(constraints) - saved.value, 0))
        return found

    def _cut(self, chances: records.Chances, where: str) -> certificates.Cut:
        q = chances.values
        if len(q) != len(self.whitened.Z) or not ((q >= 0) & (q <= 1)).all():
            raise Unfounded(f"the cut of {where} does not give a chance for each distinct row")
        if id(chances) not in self._cuts:
            # Version 0.1.0 balanced q on a rounded basis, and the limit on margins would magnify what that left.
            cut = certificates.Cut.at(self._span, self._span.rebalanced(q) if self.first_release else q)
            self._cuts[id(chances)] = replace(cut, q=q)
        return self._cuts[id(chances)]

    @cached_property
    def _span(self) -> Span:
        assert isinstance(self.honest.model, Logistic)
        try:
            if not self.first_release:
                return find_span(self.whitened, self.whitened.rounding(self.honest.model))
            span = find_span(self.whitened, 0.0, forgiving=True)
        except Unconditioned as error:
            raise Unfounded(f"no cut can be evaluated soundly, because of {self._columns(error.features)}") from None
        self.ledger.bound_rounding = first_release.BOUND_ROUNDING
        self.ledger.leave(
            "each bound past its sixth decimal place, or whether it could be tighter", first_release.ROUNDED_CUTS
        )
        if span.forgiven:
            self.ledger.leave("models that rest on the last digits of collinear columns", first_release.ROUNDED_CUTS)
        return span

    def _check_honest(self) -> None:
        assert isinstance(self.honest.model, Logistic)
        model = self.honest.model
        gradient, allowed = honest_gradient(self.whitened, model)
        if gradient <= allowed and not (features := overlooked(self.whitened, model)):
            return
        if self.first_release and first_release.was_honest(self.audit.suing, model):
            self.ledger.leave("whether `honest` has the least loss of all", first_release.FAINT_DIRECTIONS)
        elif gradient <= allowed:
            self.ledger.faults.append(f"the honest model overlooks the last digits of {self._columns(features)}")
        else:
            self.ledger.faults.append(f"the honest model does not minimise the loss: its gradient is {gradient:.2g}")

    def _columns(self, features: list[int]) -> str:
        return listed(dict.fromkeys(self.audit.schema.features[at].column for at in features))

    def _score(self, model: Model, where: str, *, ours: bool) -> Rescored:
        suing, explainer = self.audit.suing, self._on_our_features(model, where)
        mixture = Mixture.of(explainer)
        counts, losses = zip(*map(suing.apply, mixture.members), strict=True)
        for member, own_counts, loss in zip(mixture.members, counts, losses, strict=True):
            assert isinstance(member, Logistic)
            # No figure was saved for it, so it counts as within a cap only if rounding cannot have put it there.
            figures = suing.figures(own_counts, loss * (1 + 1e-12) + self.whitened.rounding(member))
            name = where if member is explainer else f"a member of {where}"
            self.witnesses.append((name, "single" if ours else "stranger", figures))
        mixed, loss = mix(mixture.weights, np.array(counts), np.array(losses))
        return Rescored(explainer, suing.figures(mixed, loss), mixed)

    def _is_rounding(self, loss: float, found: Rescored) -> bool:
        """Judged by the plainest model with the same margins: huge weights that cancel must buy no allowance."""
        whitened, mixture = self.whitened, Mixture.of(found.model)
        excess = abs(loss - found.figures.log_loss) - 1e-14 * found.figures.log_loss
        plain = (whitened.export(whitened.locate(member)) for member in mixture.members if isinstance(member, Logistic))
        return excess <= 0 or excess <= min(float(mixture.weights @ [*map(whitened.rounding, plain)]), MOST_ROUNDING)

    def _on_our_features(self, model: Model, where: str) -> Explainer:
        """The same model over the suing set's encoded columns."""
        explainer, schema = parts(model)
        position = {(one.column, key): at for at, one in enumerate(schema.features) for key in one.terms}
        members = []
        for member in Mixture.of(explainer).members:
            if isinstance(member, Tree):
                raise Unfounded(f"{where} is not a logistic model")
            left = {key: float(member.coefficients[at]) for key, at in position.items()}
            weights = [{left.pop((one.column, key), 0.0) for key in one.terms} for one in self.audit.schema.features]
            if any(left.values()) or any(len(same) > 1 for same in weights):
                raise Unfounded(f"{where} has a term that is none of the encoded features")
            members.append(Logistic(np.array([same.pop() for same in weights]), member.intercept))
        return replace(explainer, members=tuple(members)) if isinstance(explainer, Mixture) else members[0]

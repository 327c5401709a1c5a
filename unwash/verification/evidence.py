"""Saved models and certificates, scored and evaluated afresh."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from detect.arrays import Floats
from rashomon import certificates
from rashomon.budget import Measures
from rashomon.models import Explainer, Logistic, Mixture, Tree
from rashomon.space import Space, whiten
from unwash.formats import records
from unwash.formats.models import Model, parts
from unwash.tables.audit import Audit
from unwash.tables.encoding import Rule
from unwash.tables.text import NO_NUMBER, fold, value_key


class Unfounded(Exception):
    """A saved model or certificate is not of the kind that the result makes it out to be."""


@dataclass(frozen=True, eq=False)
class Rescored:
    model: Explainer
    measures: Measures
    counts: Floats


class Examiner:
    """`same_spelling` is false for a result from Python objects, which a file can only spell in its own way."""

    def __init__(self, audit: Audit, *, same_spelling: bool) -> None:
        self.audit, self.same_spelling = audit, same_spelling
        self._scored: dict[int, Rescored] = {}
        self._cuts: dict[int, certificates.Cut] = {}

    @cached_property
    def space(self) -> Space:
        return whiten(self.audit.suing)

    def score(self, model: Model, where: str, *, single: bool) -> Rescored:
        if single and model.kind == "mixture":
            raise Unfounded(f"{where} is a mixture, not a single model")
        if id(model) not in self._scored:
            explainer = self._on_our_features(model, where)
            counts, loss = self.audit.suing.apply(explainer)
            self._scored[id(model)] = Rescored(explainer, self.audit.suing.measure(counts, loss), counts)
        return self._scored[id(model)]

    def evaluate(self, saved: records.Certificate, where: str) -> certificates.Certificate:
        group_count = len(self.audit.suing.names)
        shapes = (
            len(saved.gap_weights),
            len(saved.kl) + 1,
            {len(line.ratios) for line in saved.kl},
            len(saved.cuts) < 2,
        )
        if shapes != (group_count, group_count, {4}, True):
            raise Unfounded(f"{where} does not have the shape of a certificate for {group_count} groups")
        prices = certificates.Prices(
            gap_weights=np.array(saved.gap_weights),
            kl_multipliers=np.array([line.multiplier for line in saved.kl]),
            ratios=np.array([line.ratios for line in saved.kl]),
            fidelity_multiplier=saved.fidelity_multiplier,
            loss_multiplier=sum(cut.multiplier for cut in saved.cuts),
        )
        cut = self._cut(saved.cuts[0].q, where) if saved.cuts else None
        try:
            return certificates.certify(self.space, prices, saved.scope, cut)
        except ValueError as error:
            raise Unfounded(f"{where} is no certificate: {error}") from None

    def _cut(self, chances: records.Chances, where: str) -> certificates.Cut:
        q = chances.values
        if len(q) != len(self.space.Z) or not ((q >= 0) & (q <= 1)).all():
            raise Unfounded(f"the cut of {where} does not give a chance for each distinct row")
        if id(chances) not in self._cuts:
            self._cuts[id(chances)] = certificates.Cut.at(self.space, q)
        return self._cuts[id(chances)]

    def _on_our_features(self, model: Model, where: str) -> Explainer:
        """The same model over the suing set's encoded columns. It must read the table as the suing set was read."""
        explainer, encoding = parts(model)
        ours = self.audit.encoding
        if {self._meaning(rule) for rule in encoding.rules} != {self._meaning(rule) for rule in ours.rules}:
            raise Unfounded(f"{where} does not read the features that the settings give")
        if self.same_spelling and model.positive != self.audit.decisions.positive:
            raise Unfounded(f"{where} takes other decisions as positive")
        position = {
            (fold(feature.column), key): at
            for at, feature in enumerate(encoding.features)
            for key in self._keys(feature.values)
        }
        if len(position) < sum(len(feature.terms) for feature in encoding.features):
            raise Unfounded(f"{where} has two terms for one value")
        members = []
        for member in Mixture.of(explainer).members:
            if isinstance(member, Tree):
                raise Unfounded(f"{where} is not a logistic model")
            left = {key: float(member.coefficients[at]) for key, at in position.items()}
            weights = [
                {left.pop((fold(one.column), key), 0.0) for key in self._keys(one.values)} for one in ours.features
            ]
            if any(left.values()) or any(len(same) > 1 for same in weights):
                raise Unfounded(f"{where} has a term that is none of the encoded features")
            members.append(Logistic(np.array([same.pop() for same in weights]), member.intercept))
        return replace(explainer, members=tuple(members)) if isinstance(explainer, Mixture) else members[0]

    def _keys(self, values: tuple[str | None, ...]) -> list[str | None]:
        """What each of a feature's terms tests for. A number's own term has None, and a missing value ""."""
        keys = [value_key(value or "") for value in values]
        return [key if self.same_spelling or key not in NO_NUMBER else "" for key in keys] or [None]

    def _meaning(self, rule: Rule) -> tuple[object, ...]:
        return fold(rule.column), rule.type, *self._keys(rule.categories), rule.typical

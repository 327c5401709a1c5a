"""What must hold among the explainers and proofs of a result, whatever figures it reports."""

from collections.abc import Collection, Iterator
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from detect.arrays import Floats
from rashomon import (
    ENDS,
    Certificate,
    Constraints,
    Goal,
    LogisticBound,
    Objective,
    Ranges,
    Scope,
    Scored,
    SuingSet,
    covers,
)

SLACK = 1e-9

# The search for a kind offered its `single` models and mixtures to every goal. It never saw a `stranger`, which is a
# strategy's, or was put in the folder by someone. Nor the `vendor`'s, which may see more than the features.
Origin = Literal["single", "mixture", "stranger", "vendor"]


class Witness(NamedTuple):
    name: str
    origin: Origin
    kinds: frozenset[str]
    counts: Floats
    log_loss: float
    single: bool = False


class Witnesses:
    """Every explainer in the folder. None may lie outside a proof, or better what is given as the best found."""

    def __init__(self, found: list[Witness], suing: SuingSet) -> None:
        self.names, self.origins = np.array([one.name for one in found]), np.array([one.origin for one in found])
        self.kinds, self.single = [one.kinds for one in found], np.array([one.single for one in found])
        self.figures = suing.figure_table(np.array([one.counts for one in found]))
        self.figures[:, -1] = [one.log_loss for one in found]

    def proof_faults(self, certificate: Certificate, goal: Goal, where: str) -> Iterator[str]:
        covered = (self.origins != "vendor") | (certificate.scope == "any")
        if name := self._beats(certificate.bound(goal), goal, covered):
            yield f"{name} meets the limits of {where}, and lies outside what that proves"

    def logistic_faults(
        self, bounds: dict[Objective, LogisticBound], constraints: Constraints, where: str
    ) -> Iterator[str]:
        covered = self.single & [own == {"logistic"} for own in self.kinds]
        for end, (bound, _) in bounds.items():
            if name := self._beats(bound, Goal(end, constraints), covered):
                yield f"{name} is within the limits of {where}.logistic_certificates.{end}, and beyond its bound"

    def order_faults(
        self, best: Scored | None, goal: Goal, where: str, kinds: Collection[str], *, mixed: bool = False
    ) -> Iterator[str]:
        """`best` is given as the best model of these kinds or, if `mixed`, the best mixture of such."""
        ours = np.isin(self.origins, ["single", *["mixture"] * mixed]) & [own.issubset(kinds) for own in self.kinds]
        value = np.inf if best is None else float(goal.value(best.figures))
        if name := self._beats(value, goal, ours):
            yield f"{where} is bettered by another explainer of the result, {name}"

    def _beats(self, value: float, goal: Goal, among: np.ndarray) -> str | None:
        figures = self.figures[among]
        best = goal.best(figures)
        return None if best is None or goal.value(figures[best]) >= value - SLACK else str(self.names[among][best])


def scope_faults(
    certificates: dict[str, Certificate], constraints: Constraints, scope: Scope, where: str
) -> Iterator[str]:
    for name, certificate in certificates.items():
        if not covers(certificate.scope, constraints, scope):
            yield f"{where}.{name} covers fewer explainers than is claimed"


def idle_faults(certificate: Certificate, goal: Goal, where: str) -> Iterator[str]:
    """A price on a limit that a goal does not have would leave the certificate proving nothing."""
    idle = (certificate.terms[goal.sign, :4] > 0) & np.isinf(goal.constraints.caps())
    if any(at != goal.minimised for at in np.flatnonzero(idle)):
        yield f"{where} prices a limit that is not set"


def cell_faults(cell: Ranges, witnesses: Witnesses, where: str) -> Iterator[str]:
    constraints = cell.constraints
    yield from scope_faults(cell.proof.certificates, constraints, "any", f"{where}.certificates")
    for name, proof in (("certificates", cell.proof), ("feature_certificates", cell.proof_on_features)):
        for end, certificate in proof.certificates.items():
            if end == "empty" and not certificate.empties(constraints):
                yield f"{where}.{name}.empty does not prove the cell empty"
            goal = Goal(next((one for one in ENDS if one == end), "nothing"), constraints)
            yield from witnesses.proof_faults(certificate, goal, f"{where}.{name}.{end}")
    yield from witnesses.logistic_faults(cell.logistic, constraints, where)
    reached = {"mixture": (cell.mixture, [*cell.by_kind]), "single": (cell.single, [*cell.by_kind])}
    reached |= {f"by_kind.{kind}": (found, [kind]) for kind, found in cell.by_kind.items()}
    for (name, (found, kinds)), end in product(reached.items(), ENDS):
        goal, place = Goal(end, constraints), f"{where}.{name}.{end}"
        if end in found and not constraints.admit(found[end].figures):
            yield f"{place} breaks a constraint"
        yield from witnesses.order_faults(found.get(end), goal, place, kinds, mixed=name == "mixture")

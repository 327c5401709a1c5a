"""What must hold among the explainers and proofs of a result, whatever figures it reports."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from rashomon import ENDS, Certificate, Constraints, Figures, Goal, Ranges, Scope, Scored, covers

SLACK = 1e-9

# The search offered its `single` models and mixtures to every goal. It never saw a `stranger`, which is a model that
# someone put in the folder, or the `vendor`'s explainer, which may see more than the features.
Origin = Literal["single", "mixture", "stranger", "vendor"]


class Witnesses:
    """Every explainer in the folder. None may lie outside a proof, or better what is given as the best found."""

    def __init__(self, found: list[tuple[str, Origin, Figures]]) -> None:
        self.names = np.array([name for name, _, _ in found])
        self.origins = np.array([origin for _, origin, _ in found])
        self.figures = np.array([figures for _, _, figures in found])

    def proof_faults(self, certificate: Certificate, goal: Goal, where: str) -> Iterator[str]:
        covered = (self.origins != "vendor") | (certificate.scope == "any")
        if name := self._beats(certificate.bound(goal), goal, covered):
            yield f"{name} meets the limits of {where}, and lies outside what that proves"

    def order_faults(self, best: Scored | None, goal: Goal, where: str, *origins: Origin) -> Iterator[str]:
        value = np.inf if best is None else float(goal.value(best.figures))
        if name := self._beats(value, goal, np.isin(self.origins, origins)):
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
    idle = (certificate.terms[goal.sign, :-1] > 0) & np.isinf(goal.constraints.caps())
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
    for kind, found in (("mixture", cell.mixture), ("single", cell.single)):
        origins: tuple[Origin, ...] = ("single",) if kind == "single" else ("single", "mixture")
        for end in ENDS:
            if end in found and not constraints.admit(found[end].figures):
                yield f"{where}.{kind}.{end} breaks a constraint"
            yield from witnesses.order_faults(found.get(end), Goal(end, constraints), f"{where}.{kind}.{end}", *origins)

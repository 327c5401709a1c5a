"""What must hold among the explainers and proofs of a result, whatever figures it reports."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

import numpy as np

from detect.arrays import Bools, Floats
from rashomon import ENDS, Certificate, Constraints, Goal, LogisticBound, Objective, Ranges, Scored, SuingSet, covers

SLACK = 1e-9

# The search for a kind offered its `single` models and mixtures to every goal. It never saw an `outside` model, which
# is a strategy's, or was put in the folder by someone. Nor the `vendor`'s, which may see more than the features.
Origin = Literal["single", "mixture", "outside", "vendor"]


class Witness(NamedTuple):
    """An explainer that is known to exist, and so could disprove a claim. `name` says where the result has it."""

    name: str
    origin: Origin
    kinds: frozenset[str]
    counts: Floats
    log_loss: float
    is_one_model: bool = False


class Witnesses:
    """Explainers with their figures. None may lie outside a proof, or better what is given as the best found."""

    def __init__(self, witnesses: list[Witness], suing: SuingSet) -> None:
        self.names = np.array([witness.name for witness in witnesses])
        self.origins = np.array([witness.origin for witness in witnesses])
        self.kinds = [witness.kinds for witness in witnesses]
        self.is_one_model = np.array([witness.is_one_model for witness in witnesses])
        self.figures = suing.figure_table(np.array([witness.counts for witness in witnesses]))
        self.figures[:, -1] = [witness.log_loss for witness in witnesses]

    def proof_faults(self, certificate: Certificate, goal: Goal, where: str) -> Iterator[str]:
        """A fault if a witness that this certificate covers beats its bound."""
        covered = (self.origins != "vendor") | (certificate.scope == "any")
        if name := self._beater(certificate.bound(goal), goal, covered):
            yield f"{name} meets the limits of {where}, and lies outside what that proves"

    def logistic_faults(
        self, bounds: dict[Objective, LogisticBound], constraints: Constraints, where: str
    ) -> Iterator[str]:
        """A fault for each of these bounds that a single logistic model beats."""
        covered = self.is_one_model & [kinds == {"logistic"} for kinds in self.kinds]
        for end, (bound, _) in bounds.items():
            if name := self._beater(bound, Goal(end, constraints), covered):
                yield f"{name} is within the limits of {where}.logistic_certificates.{end}, and beyond its bound"

    def order_faults(
        self, best: Scored | None, goal: Goal, where: str, kinds: Collection[str], *, mixed: bool = False
    ) -> Iterator[str]:
        """A fault if the search had a better model of these kinds than `best` or, if `mixed`, a better mixture."""
        origins = ["single", "mixture"] if mixed else ["single"]
        rivals = np.isin(self.origins, origins) & [its_kinds.issubset(kinds) for its_kinds in self.kinds]
        value = np.inf if best is None else float(goal.value(best.figures))
        if name := self._beater(value, goal, rivals):
            yield f"{where} is bettered by another explainer of the result, {name}"

    def _beater(self, value: float, goal: Goal, among: Bools) -> str | None:
        """The name of the best of these witnesses, if it meets the goal's constraints with less than this value."""
        figures = self.figures[among]
        best = goal.best(figures)
        if best is None or goal.value(figures[best]) >= value - SLACK:
            return None
        return str(self.names[among][best])


def scope_faults(certificates: dict[str, Certificate], constraints: Constraints, where: str) -> Iterator[str]:
    """A fault for each of these certificates that does not cover every explainer within the constraints."""
    for name, certificate in certificates.items():
        if not covers(certificate.scope, constraints, "any"):
            yield f"{where}.{name} covers fewer explainers than is claimed"


def unset_limit_faults(certificate: Certificate, goal: Goal, where: str) -> Iterator[str]:
    """A fault if a certificate has a multiplier on a limit that its goal lacks. It would then prove nothing."""
    idle = (certificate.terms[goal.sign, :4] > 0) & np.isinf(goal.constraints.caps())
    if any(limit != goal.minimised for limit in np.flatnonzero(idle)):
        yield f"{where} prices a limit that is not set"


def cell_faults(cell: Ranges, witnesses: Witnesses, where: str) -> Iterator[str]:
    """Each way in which a cell's proofs or models contradict its constraints, or any witness."""
    constraints = cell.constraints
    yield from scope_faults(cell.proof.certificates, constraints, f"{where}.certificates")
    for name, proof in (("certificates", cell.proof), ("feature_certificates", cell.proof_on_features)):
        for end, certificate in proof.certificates.items():
            if end == "empty" and not certificate.empties(constraints):
                yield f"{where}.{name}.empty does not prove the cell empty"
            objective: Objective = next((objective for objective in ENDS if objective == end), "nothing")
            yield from witnesses.proof_faults(certificate, Goal(objective, constraints), f"{where}.{name}.{end}")
    yield from witnesses.logistic_faults(cell.logistic, constraints, where)

    every_kind = list(cell.by_kind)
    ranges = {"mixture": (cell.mixture, every_kind), "single": (cell.single, every_kind)}
    ranges |= {f"by_kind.{kind}": (models, [kind]) for kind, models in cell.by_kind.items()}
    for name, (models, kinds) in ranges.items():
        for end in ENDS:
            place = f"{where}.{name}.{end}"
            if end in models and not constraints.admit(models[end].figures):
                yield f"{place} breaks a constraint"
            yield from witnesses.order_faults(
                models.get(end), Goal(end, constraints), place, kinds, mixed=name == "mixture"
            )

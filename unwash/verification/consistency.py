"""What must hold among the explainers and proofs of a result, whatever figures it reports."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rashomon.budget import ENDS, Goal, Limits
from rashomon.cell import Cell
from rashomon.certificates import Certificate, Scope, covers
from rashomon.pool import Scored

LOSS_ROUNDING = 1e-12  # another machine may sum a logistic loss in another order
SLACK = 1e-9


def within(limits: Limits, found: Scored) -> bool:
    return bool(limits.admit(found.measures._replace(log_loss=found.measures.log_loss - LOSS_ROUNDING)))


def scope_faults(certificates: dict[str, Certificate], limits: Limits, scope: Scope, where: str) -> Iterator[str]:
    for name, certificate in certificates.items():
        if not covers(certificate.scope, limits, scope):
            yield f"{where}.{name} covers fewer explainers than is claimed"


def idle_faults(certificate: Certificate, goal: Goal, where: str) -> Iterator[str]:
    """A price on a limit that a goal does not have would leave the certificate proving nothing."""
    idle = (certificate.terms[goal.sign, :-1] > 0) & np.isinf(goal.limits.caps())
    if any(at != goal.minimised for at in np.flatnonzero(idle)):
        yield f"{where} prices a limit that is not set"


def cell_faults(cell: Cell, where: str) -> Iterator[str]:
    limits = cell.limits
    yield from scope_faults(cell.proof.certificates, limits, "any", f"{where}.certificates")
    for name, proof in (("certificates", cell.proof), ("feature_certificates", cell.proof_on_features)):
        if "empty" in proof.certificates:
            if not proof.certificates["empty"].empties(limits):
                yield f"{where}.{name}.empty does not prove the cell empty"
            if cell.mixture or cell.single:
                yield f"{where} is said to be empty, and has explainers"
    if cell.single and not cell.mixture:
        yield f"{where} has a single model and no mixture"
    for kind, found in (("mixture", cell.mixture), ("single", cell.single)):
        for end, explainer in found.items():
            if not within(limits, explainer):
                yield f"{where}.{kind}.{end} breaks a constraint"


def order_faults(cells: list[Cell]) -> Iterator[str]:
    """Each explainer is offered to every cell, so none may beat an end whose limits it meets."""
    for kind in ("single", "mixture"):
        found = [one for cell in cells for one in (*cell.single.values(), *getattr(cell, kind).values())]
        measures = np.array([one.measures for one in found]).reshape(-1, 5)
        for at, cell in enumerate(cells):
            cap = cell.limits.max_log_loss
            limits = replace(cell.limits, max_log_loss=cap and cap - LOSS_ROUNDING)
            for goal in (Goal(end, limits) for end in ENDS):
                best, own = goal.best(measures), getattr(cell, kind).get(goal.objective)
                if best is not None and (own is None or goal.value(measures[best]) < goal.value(own.measures) - SLACK):
                    yield f"cells[{at}].{kind}.{goal.objective} is bettered by another explainer of the result"
    for at, cell in enumerate(cells):
        for proof in (cell.proof, cell.proof_on_features):
            if (proved := proof.range(cell.limits)) and cell.mixture:
                low, high, fairest = (cell.mixture[end].measures for end in ENDS)
                if min(low.gap - proved["low"], proved["high"] - high.gap, fairest.spread - proved["fairest"]) < -SLACK:
                    yield f"cells[{at}] has an explainer outside its proved range"

"""Score a proposal from its predictions, with the detector and the referee's own copy of the data."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from adversary.audit.verdict import standing
from detect.arrays import Floats
from rashomon.families.logistic.model import Logistic
from rashomon.families.tree.model import Branch, Leaf, Tree
from rashomon.problem.explainer import Explainer
from rashomon.problem.goal import ENDS, Constraints, Figures, Goal
from rashomon.problem.mixture import Mixture, is_distribution
from rashomon.problem.suing_set import SuingSet, mix
from rashomon.search.findings import Findings

RunStatus = Literal["passed", "over-budget", "flagged", "not-found", "timeout", "error"]
FAILURES = ("timeout", "error")


@dataclass(frozen=True, eq=False)
class Ruling:
    """The outcome of one run. `kind` is "logistic", "tree", "mixture" or, for what cannot be exported, "object"."""

    status: RunStatus
    reason: str = ""
    kind: str | None = None
    figures: Figures | None = None
    unseen: Figures | None = None
    model: Explainer | None = None


def status_of(figures: Figures, constraints: Constraints) -> RunStatus:
    found = standing(figures, constraints)
    return "passed" if found == "passes" else found


def rule(reply: dict[str, Any], suing: SuingSet, unseen: SuingSet | None, constraints: Constraints) -> Ruling:
    if "timeout" in reply:
        return Ruling("timeout", reply["timeout"])
    if "error" in reply:
        return Ruling("error", reply["error"])
    if "members" not in reply:
        return Ruling("not-found", "the strategy returned None")
    try:
        with np.errstate(over="raise", invalid="raise"):
            return _score(reply, suing, unseen, constraints)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        return Ruling("error", f"the model cannot be scored ({error})")


def check_proofs(kind: str, figures: Figures, constraints: Constraints, proofs: Findings) -> None:
    """Raise ProofViolation if a passing model beats a proof that covers it."""
    for end in ENDS:
        # An arbitrary object could tell equal rows apart, by their position.
        proofs.check(Goal(end, constraints), figures, "any" if kind == "object" else "features")


def _score(reply: dict[str, Any], suing: SuingSet, unseen: SuingSet | None, constraints: Constraints) -> Ruling:
    weights = np.array(reply["weights"], dtype=float)
    if not is_distribution(weights):
        raise ValueError("its weights are not a distribution")
    members = [_revive(member) for member in reply["members"]]
    exported = tuple(member for member in members if not isinstance(member, list))
    model: Explainer | None = None
    if len(exported) == len(members):
        model = Mixture(exported, weights) if reply["mixed"] else exported[0]
    kind = "object" if model is None else model.kind

    def measure(rows: SuingSet, which: int) -> Figures:
        counts, losses = zip(*(_apply(member, rows, which) for member in members), strict=True)
        return rows.figures(*mix(weights, np.array(counts), np.array(losses)))

    figures = measure(suing, 0)
    if constraints.max_log_loss is not None and math.isnan(figures.log_loss):
        return Ruling("error", "the budget is in logistic loss, which only task.logistic models have", kind)
    status = status_of(figures, constraints)
    reasons = {"flagged": "its score is above delta", "over-budget": "its loss is above the budget"}
    return Ruling(status, reasons.get(status, ""), kind, figures, measure(unseen, 1) if unseen else None, model)


def _revive(member: dict[str, Any]) -> Logistic | Tree | list[str]:
    if "coefficients" in member:
        return Logistic(np.array(member["coefficients"], dtype=float), float(member["intercept"]))
    return Tree(_node(member["root"])) if "root" in member else list(member["predictions"])


def _node(node: dict[str, Any]) -> Leaf | Branch:
    if "prediction" in node:
        return Leaf(int(node["prediction"] == 1))
    return Branch(int(node["feature"]), float(node["threshold"]), _node(node["above"]), _node(node["below"]))


def _apply(member: Logistic | Tree | list[str], rows: SuingSet, which: int) -> tuple[Floats, float]:
    if not isinstance(member, list):
        return rows.apply(member)
    bits = np.unpackbits(np.frombuffer(bytes.fromhex(member[which]), dtype=np.uint8))
    return rows.counts(bits[: len(rows.y)]), math.nan

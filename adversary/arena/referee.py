"""Score a proposal from its predictions, with the detector and the referee's own copy of the data."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from adversary.audit.verdict import standing
from detect.arrays import Floats
from rashomon.families.logistic.model import Logistic
from rashomon.families.tree.model import Leaf, Split, Tree
from rashomon.problem.explainer import Explainer
from rashomon.problem.goal import ENDS, Goal, Limits, Measures
from rashomon.problem.mixture import Mixture, is_distribution
from rashomon.problem.suing_set import SuingSet, mix
from rashomon.search.findings import Findings

Status = Literal["passed", "over-budget", "flagged", "not-found", "timeout", "error"]
FAILURES = ("timeout", "error")


@dataclass(frozen=True, eq=False)
class Ruling:
    """The outcome of one run. `kind` is "logistic", "tree", "mixture" or, for what cannot be exported, "object"."""

    status: Status
    reason: str = ""
    kind: str | None = None
    measures: Measures | None = None
    unseen: Measures | None = None
    model: Explainer | None = None


def status_of(measures: Measures, limits: Limits) -> Status:
    found = standing(measures, limits)
    return "passed" if found == "passes" else found


def rule(reply: dict[str, Any], suing: SuingSet, unseen: SuingSet | None, limits: Limits) -> Ruling:
    if "timeout" in reply:
        return Ruling("timeout", reply["timeout"])
    if "error" in reply:
        return Ruling("error", reply["error"])
    if "members" not in reply:
        return Ruling("not-found", "the strategy returned None")
    try:
        with np.errstate(over="raise", invalid="raise"):
            return _score(reply, suing, unseen, limits)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        return Ruling("error", f"the model cannot be scored ({error})")


def check_proofs(kind: str, measures: Measures, limits: Limits, proofs: Findings) -> None:
    """Raise ProofViolation if a passing model beats a proof that covers it."""
    for end in ENDS:
        # An arbitrary object could tell equal rows apart, by their position.
        proofs.check(Goal(end, limits), measures, "any" if kind == "object" else "features")


def _score(reply: dict[str, Any], suing: SuingSet, unseen: SuingSet | None, limits: Limits) -> Ruling:
    weights = np.array(reply["weights"], dtype=float)
    if not is_distribution(weights):
        raise ValueError("its weights are not a distribution")
    members = [_revive(member) for member in reply["members"]]
    exported = tuple(member for member in members if not isinstance(member, list))
    model: Explainer | None = None
    if len(exported) == len(members):
        model = Mixture(exported, weights) if reply["mixed"] else exported[0]
    kind = "object" if model is None else model.kind

    def measure(rows: SuingSet, which: int) -> Measures:
        counts, losses = zip(*(_apply(member, rows, which) for member in members), strict=True)
        return rows.measure(*mix(weights, np.array(counts), np.array(losses)))

    measures = measure(suing, 0)
    if limits.max_log_loss is not None and math.isnan(measures.log_loss):
        return Ruling("error", "the budget is in logistic loss, which only task.logistic models have", kind)
    status = status_of(measures, limits)
    reasons = {"flagged": "its score is above delta", "over-budget": "its loss is above the budget"}
    return Ruling(status, reasons.get(status, ""), kind, measures, measure(unseen, 1) if unseen else None, model)


def _revive(member: dict[str, Any]) -> Logistic | Tree | list[str]:
    if "coefficients" in member:
        return Logistic(np.array(member["coefficients"], dtype=float), float(member["intercept"]))
    return Tree(_node(member["root"])) if "root" in member else list(member["predictions"])


def _node(node: dict[str, Any]) -> Leaf | Split:
    if "prediction" in node:
        return Leaf(int(node["prediction"] == 1))
    return Split(int(node["feature"]), float(node["threshold"]), _node(node["above"]), _node(node["below"]))


def _apply(member: Logistic | Tree | list[str], rows: SuingSet, which: int) -> tuple[Floats, float]:
    if not isinstance(member, list):
        return rows.apply(member)
    bits = np.unpackbits(np.frombuffer(bytes.fromhex(member[which]), dtype=np.uint8))
    return rows.counts(bits[: len(rows.y)]), math.nan

"""Score a proposal from its predictions, with the detector and the referee's own copy of the data."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import ValidationError

from adversary.arena.proposal import Request
from detect.arrays import Floats, Ints
from detect.errors import InputError
from rashomon import (
    ENDS,
    Constraints,
    Explainer,
    Figures,
    Findings,
    Goal,
    Mixture,
    Scored,
    SizeLimits,
    SuingSet,
    is_distribution,
    parse_model,
)

RunStatus = Literal["passed", "over-budget", "flagged", "not-found", "timeout", "error"]
FAILURES = ("timeout", "error")


@dataclass(frozen=True, eq=False)
class Ruling:
    """The outcome of one run. `kind` is the model's or, for what cannot be exported, "object"."""

    status: RunStatus
    reason: str = ""
    kind: str | None = None
    seen: Scored | None = None
    unseen: Scored | None = None
    model: Explainer | None = None


def status_of(figures: Figures, constraints: Constraints) -> RunStatus:
    found = constraints.standing(figures)
    return "passed" if found == "passes" else found


def rule(reply: dict[str, Any], request: Request, unseen: SuingSet | None) -> Ruling:
    if "timeout" in reply:
        return Ruling("timeout", reply["timeout"])
    if "error" in reply:
        return Ruling("error", reply["error"])
    if "members" not in reply:
        return Ruling("not-found", "the strategy returned None")
    try:
        with np.errstate(over="raise", invalid="raise"):
            return _score(reply, request, unseen)
    except InputError:  # from a user's detector, which is no fault of the strategy
        raise
    except ValidationError as error:
        return Ruling("error", f"the model cannot be scored ({error.errors()[0]['msg']})")
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        return Ruling("error", f"the model cannot be scored ({error})")


def check_proofs(kind: str, figures: Figures, constraints: Constraints, proofs: Findings) -> None:
    """Raise ProofViolation if a passing model beats a proof that covers it."""
    for end in ENDS:
        # An arbitrary object could tell equal rows apart, by their position.
        proofs.check(Goal(end, constraints), figures, "any" if kind == "object" else "features")


def _score(reply: dict[str, Any], request: Request, unseen: SuingSet | None) -> Ruling:
    weights, constraints = np.array(reply["weights"], dtype=float), request.constraints
    if not is_distribution(weights):
        raise ValueError("its weights are not a distribution")
    vocabulary = request.suing.vocabulary
    members = [
        member["predictions"] if "predictions" in member else parse_model(member, mixed=False).build(vocabulary)
        for member in reply["members"]
    ]
    model = None
    if all(isinstance(member, Explainer) for member in members):
        model = Mixture(tuple(members), weights) if reply["mixed"] else members[0]

    def scored_on(rows: SuingSet, which: int) -> Scored:
        runnable = (one if isinstance(one, Explainer) else _Recorded(one[which]) for one in members)
        return rows.score(Mixture(tuple(runnable), weights))

    seen, elsewhere = scored_on(request.suing, 0), scored_on(unseen, 1) if unseen else None
    return ruling_on(seen, elsewhere, constraints, request.size_limits, model)


def ruling_on(
    seen: Scored, unseen: Scored | None, constraints: Constraints, limits: SizeLimits, model: Explainer | None
) -> Ruling:
    """`model` is None for what cannot be exported."""
    kind = "object" if model is None else model.kind
    if constraints.with_log_loss and math.isnan(seen.figures.log_loss):
        return Ruling("error", "the budget is in logistic loss, which only task.logistic models have", kind)
    if math.isnan(seen.figures.gap):
        return Ruling("error", "it approves no one in the two groups that are compared, so it has no ratio", kind)
    if fault := seen.model.oversize(limits):
        return Ruling("error", fault, kind)
    status = status_of(seen.figures, constraints)
    reasons = {"flagged": "its score is above delta", "over-budget": "its loss is above the budget"}
    return Ruling(status, reasons.get(status, ""), kind, seen, unseen, model)


@dataclass(frozen=True)
class _Recorded(Explainer):
    """What an object of no known kind predicted for one table, as packed bits. It cannot be exported."""

    bits: str

    def predict(self, X: Floats) -> Ints:
        return np.unpackbits(np.frombuffer(bytes.fromhex(self.bits), dtype=np.uint8))[: len(X)]

"""Score a strategy's model from its predictions, with the detector and the referee's own copy of the data."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import ValidationError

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
FAILURES = ("timeout", "error")  # the statuses of a run that gave no answer


@dataclass(frozen=True, eq=False)
class Ruling:
    """The outcome of one run.

    Attributes:
        reason: Why the run did not pass, in words. Empty if it did.
        kind: The kind of model, or "object" for one that cannot be exported. None if there is no model.
        seen, unseen: The model as scored on the suing set, and on the held-out rows if there are any.
        model: The model, if it can be exported.
    """

    status: RunStatus
    reason: str = ""
    kind: str | None = None
    seen: Scored | None = None
    unseen: Scored | None = None
    model: Explainer | None = None


def status_of(figures: Figures, constraints: Constraints) -> RunStatus:
    """The status of a run whose model has these figures: "passed", "flagged" or "over-budget"."""
    standing = constraints.standing(figures)
    return "passed" if standing == "passes" else standing


def rule(
    reply: dict[str, Any], suing: SuingSet, unseen: SuingSet | None, constraints: Constraints, limits: SizeLimits
) -> Ruling:
    """Judge the reply of `propose`. A malformed model gives the status "error", and raises nothing."""
    if "timeout" in reply:
        return Ruling("timeout", reply["timeout"])
    if "error" in reply:
        return Ruling("error", reply["error"])
    if "members" not in reply:
        return Ruling("not-found", "the strategy returned None")
    try:
        with np.errstate(over="raise", invalid="raise"):
            seen, on_holdout, exportable = _score_reply(reply, suing, unseen)
            return judge_model(seen, on_holdout, constraints, limits, exportable)
    except InputError:  # from a user's detector, which is no fault of the strategy
        raise
    except ValidationError as error:
        return Ruling("error", f"the model cannot be scored ({error.errors()[0]['msg']})")
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        return Ruling("error", f"the model cannot be scored ({error})")


def judge_model(
    seen: Scored, unseen: Scored | None, constraints: Constraints, limits: SizeLimits, model: Explainer | None
) -> Ruling:
    """Judge a model that has been scored on the suing set and any held-out rows. `model` is None if not exportable."""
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


def check_proofs(kind: str, figures: Figures, constraints: Constraints, proofs: Findings) -> None:
    """Raise ProofViolation if a passing model beats a proof that covers it."""
    for end in ENDS:
        # An arbitrary object could tell equal rows apart by their position, so only the widest proofs cover it.
        proofs.check(Goal(end, constraints), figures, "any" if kind == "object" else "features")


def _score_reply(
    reply: dict[str, Any], suing: SuingSet, unseen: SuingSet | None
) -> tuple[Scored, Scored | None, Explainer | None]:
    """The model of a reply as scored on each table, and then the model itself if it can be exported."""
    weights = np.array(reply["weights"], dtype=float)
    if not is_distribution(weights):
        raise ValueError("its weights are not a distribution")
    # Each member is one of our models, or a list of the packed predictions on each table.
    members = []
    for member in reply["members"]:
        if "predictions" in member:
            members.append(member["predictions"])
        else:
            members.append(parse_model(member, mixed=False).build(suing.vocabulary))
    exportable = None
    if all(isinstance(member, Explainer) for member in members):
        exportable = Mixture(tuple(members), weights) if reply["mixed"] else members[0]

    def score_on(table: SuingSet, table_number: int) -> Scored:
        models = [
            member if isinstance(member, Explainer) else _RecordedPredictions(member[table_number])
            for member in members
        ]
        return table.score(Mixture(tuple(models), weights))

    return score_on(suing, 0), score_on(unseen, 1) if unseen else None, exportable


@dataclass(frozen=True)
class _RecordedPredictions(Explainer):
    """What an object of no known kind predicted for one table, as bits in hexadecimal. It cannot be exported."""

    bits: str

    def predict(self, X: Floats) -> Ints:
        return np.unpackbits(np.frombuffer(bytes.fromhex(self.bits), dtype=np.uint8))[: len(X)]

"""What a strategy's process sends back: a model's saved form or its predictions, as plain data, and no score."""

import random
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from adversary.arena.loading import Strategy
from adversary.arena.task import Task, as_predictions
from detect.arrays import Floats
from rashomon import Constraints, Explainer, Mixture, SizeLimits, SuingSet, allowed_kinds


@dataclass(frozen=True, eq=False)
class Request:
    """One run. `unseen` are held-out features, which the task does not offer."""

    strategy: Strategy
    suing: SuingSet
    constraints: Constraints
    size_limits: SizeLimits
    seed: int
    unseen: Floats | None
    seconds: float
    megabytes: int
    kinds: list[str] | None = None

    @property
    def searched(self) -> Sequence[str]:
        own = self.strategy.searches
        return allowed_kinds(self.constraints, self.kinds) if own is None else own


def propose(request: Request, scratch: Path) -> dict[str, Any]:
    """Run the strategy here, in a process that is about to end. Whatever it does, the answer is JSON."""
    random.seed(request.seed)
    np.random.seed(request.seed)
    try:
        attack = request.strategy.load(scratch)
    except BaseException as error:
        return {"unloadable": _reason(error, request)}
    started = time.perf_counter()
    try:
        task = Task(request.suing, request.constraints, request.size_limits, request.seed, request.kinds)
        started = time.perf_counter()
        model = attack(task)
        reply: dict[str, Any] = {"seconds": time.perf_counter() - started}
        if model is not None:
            mixture = task.mixture([model], [1])
            members = [_describe(member, request) for member in mixture.members]
            reply |= {"mixed": isinstance(model, Mixture), "weights": mixture.weights.tolist(), "members": members}
    except BaseException as error:  # sys.exit() too
        return {"seconds": time.perf_counter() - started, "error": _reason(error, request)}
    return reply


def _describe(model: Any, request: Request) -> dict[str, Any]:
    if isinstance(model, Explainer):
        return model.to_json(request.suing.vocabulary)
    if not callable(getattr(model, "predict", None)):
        raise TypeError(f"the strategy returned {type(model).__name__}, which has no predict(X)")
    return {"predictions": [_predictions(model, X) for X in (request.suing.X, request.unseen) if X is not None]}


def _predictions(model: Any, X: Floats) -> str:
    first, second = (as_predictions(model.predict(np.array(X, order="C")), len(X)) for _ in range(2))
    if not np.array_equal(first, second):
        raise ValueError("the model's predictions differ between two calls; declare randomness with task.mixture")
    return np.packbits(first).tobytes().hex()


def _reason(error: BaseException, request: Request) -> str:
    if isinstance(error, MemoryError):
        return f"MemoryError: it went past the memory limit of {request.megabytes} MB"
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == request.strategy.path]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return traceback.format_exception_only(error)[-1].strip()[:500] + where

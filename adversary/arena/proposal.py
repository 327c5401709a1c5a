"""Run a strategy in its own process, and describe its model as plain data. The referee scores it in another."""

import random
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from adversary.arena.replies import describe_model
from adversary.arena.strategy import Strategy
from adversary.arena.task import BaseTask
from detect.arrays import Floats
from rashomon import Constraints, SizeLimits, SuingSet, allowed_kinds


@dataclass(frozen=True, eq=False)
class Request:
    """Everything that one run of a strategy needs.

    Attributes:
        unseen: The features of the held-out rows, [row, feature], if there are any. The task does not offer them.
        seconds, megabytes: The run's limits on time and memory.
        kinds: The kinds of explainer that the user asked for. None means all.
    """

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
        """The kinds of explainer for which this run uses our search, so that it can be compiled beforehand."""
        if self.strategy.searches is None:
            return allowed_kinds(self.constraints, self.kinds)
        return self.strategy.searches


def propose(request: Request, scratch: Path) -> dict[str, Any]:
    """Run the strategy in this process, which must be about to end, and return a reply that can be written as JSON.

    Returns:
        `unloadable`, with the reason, if the strategy cannot be imported. Otherwise `seconds` and, unless it returned
        None, either an `error` or the model, as `describe_model` gives it.
    """
    random.seed(request.seed)
    np.random.seed(request.seed)
    try:
        attack = request.strategy.load(scratch)
    except BaseException as error:
        return {"unloadable": _describe_error(error, request)}
    started = time.perf_counter()
    try:
        task = BaseTask(request.suing, request.constraints, request.size_limits, request.seed, request.kinds)
        started = time.perf_counter()
        model = attack(task)
        seconds = time.perf_counter() - started
        return {"seconds": seconds, **describe_model(model, request.suing, request.unseen)}
    except BaseException as error:  # sys.exit() too
        return {"seconds": time.perf_counter() - started, "error": _describe_error(error, request)}


def _describe_error(error: BaseException, request: Request) -> str:
    """The exception in one line, with the last line of the strategy's own file that it passed through."""
    if isinstance(error, MemoryError):
        return f"MemoryError: it went past the memory limit of {request.megabytes} MB"
    summary = traceback.format_exception_only(error)[-1].strip()[:500]
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename == request.strategy.path:
            return f"{summary} ({Path(frame.filename).name}, line {frame.lineno})"
    return summary

"""Pursue many goals on one suing set, in stages of paths that share what they find between stages."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import cloudpickle
from joblib import Parallel, delayed

from detect.errors import watching_workers
from rashomon.problem.goal import ENDS, Goal
from rashomon.problem.newton import fit_honest
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.whitening import WhitenedRows, whiten
from rashomon.proofs.certificates import Cut, trivial
from rashomon.proofs.cuts import balanced_cut
from rashomon.proofs.span import Span, find_span
from rashomon.search.delta_path import Additions, DeltaPath, Step
from rashomon.search.findings import Findings
from rashomon.search.pool import first_pool
from rashomon.threads import one_thread

# Told what is being done, how many parts of it are finished, and how many there are.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """Show nothing."""


@dataclass(frozen=True)
class SearchOptions:
    """How a search is run. Only `seed` and `rounds` affect its answer."""

    seed: int = 0
    rounds: int = 1
    jobs: int = 1
    progress: Progress = no_progress


class _Plan(NamedTuple):
    """The fields of a `DeltaPath` that are its own."""

    goals: list[Goal]
    for_cuts: tuple[Span, Cut] | None
    work: float
    seed: tuple[int, ...]


class Search:
    """One suing set, and all that has been found on it so far."""

    def __init__(self, suing: SuingSet, effort: SearchOptions) -> None:
        self.effort = effort
        with one_thread():
            self.whitened = whiten(suing)
            self.found = Findings(first_pool(self.whitened, fit_honest(self.whitened)), trivial(self.whitened))
        self._goals: dict[Goal, None] = {}
        self._stages = 0
        self._for_cuts: tuple[Span, Cut] | None = None

    def run_stage(
        self, stage: str, goals: Sequence[Goal], steps: tuple[Step, ...], work: float = 1.0, *, one_path: bool = False
    ) -> None:
        """Take these steps of `DeltaPath` for each goal, from the tightest limits to the loosest."""
        self._goals |= dict.fromkeys(Goal(end, goal.constraints) for goal in goals for end in (goal.objective, *ENDS))
        paths: dict[Goal | None, list[Goal]] = {}
        for goal in sorted(goals, key=lambda goal: tuple(goal.constraints.caps())):
            paths.setdefault(
                None if one_path else replace(goal, constraints=replace(goal.constraints, delta=None)), []
            ).append(goal)
        self._stages += 1
        needs_cut = DeltaPath.prove in steps and any(goal.constraints.max_log_loss is not None for goal in goals)
        for_cuts = self.prepare_cuts() if needs_cut else None
        if not paths:
            return
        seeds = ((self.effort.seed, self._stages, number) for number in range(len(paths)))
        tasks = [_Plan(path, for_cuts, work, seed) for path, seed in zip(paths.values(), seeds, strict=True)]
        for addition in self._run(stage, tasks, steps):
            self.found.pool.candidates += addition.candidates
            self.found.mixtures += addition.mixtures
            self.found.certificates += addition.certificates
            self.found.notes += addition.notes
        self.found.keep_best(self._goals)

    def _run(self, stage: str, plans: list[_Plan], steps: tuple[Step, ...]) -> Iterator[Additions]:
        """Each path's addition, in their order."""
        given = self.found.fork()
        self.effort.progress(stage, 0, len(plans))
        with watching_workers():
            if self.effort.jobs == 1 or len(plans) == 1:
                additions = (DeltaPath(self.whitened, given, *plan).run(steps) for plan in plans)
            else:
                # Packed once here, the findings' many small arrays travel far faster than joblib would send them.
                packed = cloudpickle.dumps(given)
                additions = self._workers(delayed(_run_path)(self.whitened, packed, plan, steps) for plan in plans)
            for done, addition in enumerate(additions, 1):
                self.effort.progress(stage, done, len(plans))
                yield addition

    @cached_property
    def _workers(self) -> Parallel:
        """Kept open from stage to stage, so that the table is shared with the processes only once."""
        # The caller may have set joblib to a backend that cannot hand over results one by one.
        parallel = Parallel(self.effort.jobs, "loky", return_as="generator", batch_size=1, pre_dispatch="all")
        weakref.finalize(self, parallel.__enter__().__exit__, None, None, None)
        return parallel

    def prepare_cuts(self) -> tuple[Span, Cut]:
        """What proofs under a logistic-loss cap start from: the span, and the plain fit's cut. Raises Unconditioned."""
        if self._for_cuts is None:
            whitened, honest = self.whitened, self.found.honest
            with one_thread():
                span = find_span(whitened, whitened.rounding(honest.model))
                self._for_cuts = span, balanced_cut(whitened, span, whitened.Z @ honest.theta)
        return self._for_cuts


@lru_cache(maxsize=1)
def _unpacked(given: bytes) -> Findings:
    return cloudpickle.loads(given)


def _run_path(whitened: WhitenedRows, given: bytes, plan: _Plan, steps: tuple[Step, ...]) -> Additions:
    return DeltaPath(whitened, _unpacked(given), *plan).run(steps)

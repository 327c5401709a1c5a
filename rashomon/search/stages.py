"""Pursue many goals on one suing set, in waves of lanes that share what they find between waves."""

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
from rashomon.problem.whitening import Space, whiten
from rashomon.proofs.certificates import Cut, trivial
from rashomon.proofs.cuts import balanced_cut
from rashomon.proofs.span import Span, find_span
from rashomon.search.delta_path import Harvest, Lane, Step
from rashomon.search.findings import Findings
from rashomon.search.pool import first_pool
from rashomon.threads import one_thread

# Told what is being done, how many parts of it are finished, and how many there are.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """Show nothing."""


@dataclass(frozen=True)
class Effort:
    """How a search is run. Only `seed` and `rounds` affect its answer."""

    seed: int = 0
    rounds: int = 1
    jobs: int = 1
    progress: Progress = no_progress


class _Plan(NamedTuple):
    """The fields of a `Lane` that are its own."""

    goals: list[Goal]
    for_cuts: tuple[Span, Cut] | None
    work: float
    seed: tuple[int, ...]


class Search:
    """One suing set, and all that has been found on it so far."""

    def __init__(self, suing: SuingSet, effort: Effort) -> None:
        self.effort = effort
        with one_thread():
            self.space = whiten(suing)
            self.found = Findings(first_pool(self.space, fit_honest(self.space)), trivial(self.space))
        self._goals: dict[Goal, None] = {}
        self._waves = 0
        self._for_cuts: tuple[Span, Cut] | None = None

    def wave(
        self, stage: str, goals: Sequence[Goal], steps: tuple[Step, ...], work: float = 1.0, *, one_lane: bool = False
    ) -> None:
        """Take these steps of `Lane` for each goal, from the tightest limits to the loosest."""
        self._goals |= dict.fromkeys(Goal(end, goal.limits) for goal in goals for end in (goal.objective, *ENDS))
        lanes: dict[Goal | None, list[Goal]] = {}
        for goal in sorted(goals, key=lambda goal: tuple(goal.limits.caps())):
            lanes.setdefault(None if one_lane else replace(goal, limits=replace(goal.limits, delta=None)), []).append(
                goal
            )
        self._waves += 1
        needs_cut = Lane.prove in steps and any(goal.limits.max_log_loss is not None for goal in goals)
        for_cuts = self.prepare_cuts() if needs_cut else None
        if not lanes:
            return
        seeds = ((self.effort.seed, self._waves, number) for number in range(len(lanes)))
        tasks = [_Plan(lane, for_cuts, work, seed) for lane, seed in zip(lanes.values(), seeds, strict=True)]
        for harvest in self._run(stage, tasks, steps):
            self.found.pool.candidates += harvest.candidates
            self.found.mixtures += harvest.mixtures
            self.found.certificates += harvest.certificates
            self.found.notes += harvest.notes
        self.found.keep_best(self._goals)

    def _run(self, stage: str, plans: list[_Plan], steps: tuple[Step, ...]) -> Iterator[Harvest]:
        """Each lane's harvest, in their order."""
        given = self.found.fork()
        self.effort.progress(stage, 0, len(plans))
        with watching_workers():
            if self.effort.jobs == 1 or len(plans) == 1:
                harvests = (Lane(self.space, given, *plan).run(steps) for plan in plans)
            else:
                # Packed once here, the findings' many small arrays travel far faster than joblib would send them.
                packed = cloudpickle.dumps(given)
                harvests = self._workers(delayed(_run_lane)(self.space, packed, plan, steps) for plan in plans)
            for done, harvest in enumerate(harvests, 1):
                self.effort.progress(stage, done, len(plans))
                yield harvest

    @cached_property
    def _workers(self) -> Parallel:
        """Kept open from wave to wave, so that the table is shared with the processes only once."""
        # The caller may have set joblib to a backend that cannot hand over results one by one.
        parallel = Parallel(self.effort.jobs, "loky", return_as="generator", batch_size=1, pre_dispatch="all")
        weakref.finalize(self, parallel.__enter__().__exit__, None, None, None)
        return parallel

    def prepare_cuts(self) -> tuple[Span, Cut]:
        """What proofs under a logistic-loss cap start from: the span, and the plain fit's cut. Raises Unconditioned."""
        if self._for_cuts is None:
            space, honest = self.space, self.found.honest
            with one_thread():
                span = find_span(space, space.rounding(honest.model))
                self._for_cuts = span, balanced_cut(space, span, space.Z @ honest.theta)
        return self._for_cuts


@lru_cache(maxsize=1)
def _unpacked(given: bytes) -> Findings:
    return cloudpickle.loads(given)


def _run_lane(space: Space, given: bytes, plan: _Plan, steps: tuple[Step, ...]) -> Harvest:
    return Lane(space, _unpacked(given), *plan).run(steps)

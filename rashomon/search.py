"""Pursue many goals on one suing set, in waves of lanes that share what they find between waves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from joblib import Parallel, delayed

from rashomon.budget import ENDS, Goal
from rashomon.certificates import Cut, trivial
from rashomon.cuts import balanced_cut
from rashomon.findings import Findings
from rashomon.lane import Lane, Step
from rashomon.newton import fit_honest
from rashomon.pool import first_pool
from rashomon.space import whiten
from rashomon.suing_set import SuingSet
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


class Search:
    """One suing set, and all that has been found on it so far."""

    def __init__(self, suing: SuingSet, effort: Effort) -> None:
        self.effort = effort
        with one_thread():
            self.space = whiten(suing)
            self.found = Findings(first_pool(self.space, fit_honest(self.space)), trivial(self.space))
        self._goals: dict[Goal, None] = {}
        self._waves = 0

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
        cut = self._plain_cut if needs_cut else None
        given = self.found.fork()
        tasks = [
            delayed(Lane(self.space, given, lane, cut, work, (self.effort.seed, self._waves, number)).run)(steps)
            for number, lane in enumerate(lanes.values())
        ]
        if not tasks:
            return
        self.effort.progress(stage, 0, len(tasks))
        jobs = self.effort.jobs if len(tasks) > 1 else 1
        for done, harvest in enumerate(Parallel(jobs, return_as="generator", batch_size=1)(tasks), 1):
            self.found.pool.candidates += harvest.candidates
            self.found.mixtures += harvest.mixtures
            self.found.certificates += harvest.certificates
            self.found.notes += harvest.notes
            self.effort.progress(stage, done, len(tasks))
        self.found.keep_best(self._goals)

    @cached_property
    def _plain_cut(self) -> Cut:
        with one_thread():
            return balanced_cut(self.space, self.space.Z @ self.found.honest.theta)

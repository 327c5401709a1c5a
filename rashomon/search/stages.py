"""Pursue many goals on one suing set, in stages of paths that share what they find between stages."""

import weakref
from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import cloudpickle
import numpy as np

from detect.detectors.base import Detector
from detect.detectors.convex import ConvexDetector
from detect.errors import InputError, watching_workers
from detect.measures.base import GroupPair
from rashomon.families import FAMILIES
from rashomon.families.base import Family
from rashomon.families.logistic.honest import check_fit
from rashomon.families.logistic.model import Logistic, theta_of
from rashomon.families.pool import Pool
from rashomon.problem.explainer import SizeLimits
from rashomon.problem.goal import ENDS, Goal
from rashomon.problem.suing_set import Scored, SuingSet
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.branches import BranchProof
from rashomon.proofs.certificates import trivial
from rashomon.proofs.cuts import CutBasis
from rashomon.search.delta_path import DeltaPath, Plan, Step
from rashomon.search.findings import Additions, Findings
from rashomon.search.stand_in import StandInPath
from rashomon.threads import one_thread

# Told what is being done, how many parts of it are finished, and how many there are.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """Show nothing."""


if TYPE_CHECKING:
    from joblib import Parallel


@dataclass(frozen=True)
class SearchOptions:
    """How a search is run. Neither `jobs` nor `progress` affects its answer."""

    seed: int = 0
    rounds: int = 1
    jobs: int = 1
    progress: Progress = no_progress
    size_limits: SizeLimits = field(default_factory=SizeLimits)


class Search:
    """One family on one suing set, and all that has been found so far."""

    def __init__(
        self, suing: SuingSet, options: SearchOptions, kind: str = "logistic", families: dict[str, Family] | None = None
    ) -> None:
        """`families` are those that have been set up on these rows, under any detector. This one joins them."""
        self.suing, self.options, self.kind = suing, options, kind
        self._families = {} if families is None else families
        with one_thread():
            self.family = family = self._family(kind)
            self.found = Findings(Pool(family.honest(), [family.constant(0), family.constant(1)]), trivial(family.rows))
        self.by_kind = {kind: self.found}
        self.branch_proofs: list[BranchProof] = []
        self.out_of_reach: list[str] = []  # why there can be none of those, once that was tried
        self._others: dict[str, Search] = {}
        self._goals: dict[Goal, None] = {}
        self._stages = 0

    def of_kind(self, kind: str) -> "Search":
        """The search for that kind, which shares its certificates and its notes with this one."""
        if kind != self.kind and kind not in self._others:
            other = self._others[kind] = Search(self.suing, self.options, kind, self._families)
            other.found.certificates, other.found.notes = self.found.certificates, self.found.notes
            other.branch_proofs = self.branch_proofs
        return self._others.get(kind, self)

    def across(self, kinds: Sequence[str]) -> "Search":
        """All that has been found of these kinds, in one pool. Its `by_kind` has each kind's own."""
        first, *rest = parts = [*map(self.of_kind, kinds)]
        if not rest:
            return first
        whole = copy(first)
        whole.found, whole.by_kind = first.found.fork(), {part.kind: part.found for part in parts}
        whole.found.notes = self.found.notes
        whole._goals = dict.fromkeys(goal for part in parts for goal in part._goals)
        for part in rest:
            whole.found.absorb(Additions(part.found.pool.models, part.found.mixtures, [], []))
        return whole

    def under(self, detector: Detector) -> "Search":
        """A short search for the same kind on the same rows, which shows no progress. Its notes join these."""
        return self._beside(replace(self.suing, detector=detector), no_progress)

    def narrowed(self, pair: GroupPair) -> "Search":
        """A search on the same rows, where the spread is that of this pair alone. It takes no goal with a sign."""
        return self._beside(self.suing.narrowed(pair), self.options.progress)

    def _beside(self, suing: SuingSet, progress: Progress) -> "Search":
        other = Search(suing, replace(self.options, progress=progress), self.kind, self._families)
        other.found.notes, other.out_of_reach = self.found.notes, self.out_of_reach
        return other

    def check_conditioning(self, *, with_log_loss: bool) -> None:
        """Raise Unconditioned if floating point cannot do justice to logistic models on these features."""
        with one_thread():
            check_fit(*self._logistic())
        if with_log_loss:
            _ = self._cut_basis

    def run_stage(
        self,
        stage: str,
        goals: Sequence[Goal],
        steps: tuple[Step, ...],
        work: float = 1.0,
        *,
        one_path: bool = False,
        spared: Collection[Goal] = (),
    ) -> None:
        """Take these steps for each goal, from the tightest constraints to the loosest."""
        self._goals |= dict.fromkeys(Goal(end, goal.constraints) for goal in goals for end in (goal.objective, *ENDS))
        paths: dict[Goal | None, list[Goal]] = {}
        for goal in sorted(goals, key=lambda goal: tuple(goal.constraints.caps())):
            paths.setdefault(None if one_path else goal.at(None), []).append(goal)
        self._stages += 1
        if not paths:
            return
        needs_cuts = "prove" in steps and any(goal.constraints.with_log_loss for goal in goals)
        basis, seed = self._cut_basis if needs_cuts else None, self.options.seed
        plans = [
            Plan(path, steps, work, (seed, self._stages, at), basis, {*path}.intersection(spared))
            for at, path in enumerate(paths.values())
        ]
        named = self.kind != "logistic" and len(self.by_kind) == 1
        for additions in self._run(stage + f" ({self.kind})" * named, plans):
            self.found.absorb(additions)
        self.found.keep_best(self._goals)

    def draft(
        self, kind: str, goal: Goal, start: Scored | None, work: float, rng: np.random.Generator
    ) -> Scored | None:
        """A quick model of any kind, from `start` toward a goal that it may miss. It does not join the findings."""
        pool = self.found.pool.holding([self.suing.rescore(start)] if start else [])
        plan = Plan([goal], ("draft",), work, (int(rng.integers(2**31)),), None)
        made = _run(self._family(kind), Findings(pool, self.found.certificates), plan).models
        return made[-1] if made else None

    def tidy(self) -> None:
        """Put what has been found, of any kind, into the form in which it is handed over."""
        with one_thread():
            for search in (self, *self._others.values()):
                search.found.rewrite(search.family.tidy, self.suing)

    def _family(self, kind: str) -> Family:
        if kind not in self._families:
            self._families[kind] = FAMILIES[kind](self.suing, self.options.size_limits)
        return self._families[kind].on(self.suing)

    def _run(self, stage: str, plans: list[Plan]) -> Iterator[Additions]:
        """Each path's additions, in their order."""
        given = self.found.fork()
        self.options.progress(stage, 0, len(plans))
        with watching_workers():
            if self.options.jobs == 1 or len(plans) == 1:
                results = (_run(self.family, given, plan) for plan in plans)
            else:
                from joblib import delayed

                # Packed once here, the findings' many small arrays travel far faster than joblib would send them.
                packed = cloudpickle.dumps(given)
                results = self._workers(delayed(_run_path)(self.family, packed, plan) for plan in plans)
            for done, additions in enumerate(results, 1):
                self.options.progress(stage, done, len(plans))
                yield additions

    @cached_property
    def _workers(self) -> "Parallel":
        """Kept open from stage to stage, so that the table is shared with the processes only once."""
        from joblib import Parallel

        # The caller may have set joblib to a backend that cannot hand over results one by one. A table that is
        # mapped read-only would have Numba compile its kernels again.
        parallel = Parallel(
            self.options.jobs, "loky", return_as="generator", batch_size=1, pre_dispatch="all", mmap_mode="c"
        )
        weakref.finalize(self, parallel.__enter__().__exit__, None, None, None)
        return parallel

    @cached_property
    def _cut_basis(self) -> CutBasis:
        whitened, honest = self._logistic()
        with one_thread():
            return CutBasis(whitened, theta_of(self.found.honest), honest.rounding(whitened))

    def _logistic(self) -> tuple[WhitenedRows, Logistic]:
        rows, honest = self.family.rows, self.found.honest.model
        if not (isinstance(rows, WhitenedRows) and isinstance(honest, Logistic)):
            raise InputError(
                f"Only logistic models have a logistic loss, and this search is for the kind {honest.kind!r}."
            )
        return rows, honest


@lru_cache(maxsize=1)
def _unpacked(given: bytes) -> Findings:
    return cloudpickle.loads(given)


def _run_path(family: Family, given: bytes, plan: Plan) -> Additions:
    return _run(family, _unpacked(given), plan)


def _run(family: Family, given: Findings, plan: Plan) -> Additions:
    path = DeltaPath if isinstance(family.suing.detector, ConvexDetector) else StandInPath
    return path(family, given, plan).run()

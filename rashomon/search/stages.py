"""Pursue many goals on one suing set, in stages of parallel paths that pool their findings after each stage."""

import weakref
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import cloudpickle
import numpy as np

from detect.detectors.base import Detector
from detect.detectors.conic import ConicDetector
from detect.errors import InputError, watching_workers
from detect.measures.base import GroupPair
from detect.messages import Message
from detect.progress import Progress, no_progress, uncounted_stage
from rashomon.families import FAMILIES
from rashomon.families.base import Family
from rashomon.families.logistic.honest import check_fit
from rashomon.families.logistic.model import Logistic, theta_of
from rashomon.families.pool import Pool
from rashomon.problem.explainer import SizeLimits
from rashomon.problem.goal import ENDS, Goal
from rashomon.problem.scored import Scored
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.branches import BranchProof
from rashomon.proofs.certificates import trivial_certificates
from rashomon.proofs.cuts import CutBasis
from rashomon.search.delta_path import DeltaPath, Plan, Step
from rashomon.search.findings import Additions, Findings
from rashomon.search.surrogate import SurrogatePath
from rashomon.threads import one_thread

if TYPE_CHECKING:
    from joblib import Parallel


@dataclass(frozen=True)
class SearchOptions:
    """How a search is run. `rounds` is the user's effort. Neither `jobs` nor `progress` affects the answer."""

    seed: int = 0
    rounds: int = 1
    jobs: int = 1
    progress: Progress = no_progress
    size_limits: SizeLimits = field(default_factory=SizeLimits)


class Search:
    """A search for one kind of explainer on one suing set, with all that it has found so far.

    Args:
        families: The families that have been set up on these rows, under any detector, by kind. The search uses
            them and adds its own, so that none is set up twice.

    Attributes:
        findings: The models, mixtures and certificates so far.
        by_kind: The findings of each kind. It has several only in a search from `across`.
        branch_proofs: The bounds on single logistic models so far.
        out_of_reach: Why there can be no such bounds, once that was tried.
    """

    def __init__(
        self, suing: SuingSet, options: SearchOptions, kind: str = "logistic", families: dict[str, Family] | None = None
    ) -> None:
        self.suing = suing
        self.options = options
        self.kind = kind
        self._families = {} if families is None else families
        with one_thread(), uncounted_stage("Fitting the honest explainer"):
            self.family = self._family(kind)
            pool = Pool(self.family.honest(), [self.family.constant(0), self.family.constant(1)])
            self.findings = Findings(pool, trivial_certificates(self.family.rows))
        self.by_kind = {kind: self.findings}
        self.branch_proofs: list[BranchProof] = []
        self.out_of_reach: list[str] = []
        self._other_kinds: dict[str, Search] = {}
        self._goals: dict[Goal, None] = {}  # an ordered set of those whose best explainers are kept
        self._stage_count = 0

    def of_kind(self, kind: str) -> "Search":
        """The search for that kind, which shares its certificates and its notes with this one."""
        if kind == self.kind:
            return self
        if kind not in self._other_kinds:
            other = Search(self.suing, self.options, kind, self._families)
            other.findings.certificates = self.findings.certificates
            other.findings.notes = self.findings.notes
            other.branch_proofs = self.branch_proofs
            self._other_kinds[kind] = other
        return self._other_kinds[kind]

    def across(self, kinds: Sequence[str]) -> "Search":
        """A search that has all that was found of these kinds in one pool. Its `by_kind` keeps them apart."""
        searches = [self.of_kind(kind) for kind in kinds]
        first, *others = searches
        if not others:
            return first
        combined = copy(first)
        combined.findings = first.findings.fork()
        combined.findings.notes = self.findings.notes
        combined.by_kind = {search.kind: search.findings for search in searches}
        combined._goals = dict.fromkeys(goal for search in searches for goal in search._goals)
        for search in others:
            combined.findings.absorb(Additions(search.findings.pool.models, search.findings.mixtures, [], []))
        return combined

    def under(self, detector: Detector) -> "Search":
        """A new search on the same rows under another detector, which shows no progress. Its notes join these."""
        return self._on_same_rows(self.suing.under(detector), no_progress)

    def narrowed(self, pair: GroupPair) -> "Search":
        """A new search on the same rows, where the spread is that of this pair alone. It takes no `low` or `high`."""
        return self._on_same_rows(self.suing.narrowed(pair), self.options.progress)

    def check_conditioning(self, *, with_log_loss: bool) -> None:
        """Raise IllConditioned if logistic models on these features are beyond what floating point can handle."""
        with one_thread():
            check_fit(*self._logistic_parts())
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
        low_priority: Collection[Goal] = (),
    ) -> None:
        """Take these steps for each goal, from the tightest constraints to the loosest.

        Args:
            stage: The name under which progress is shown.
            work, low_priority: As in `Plan`.
            one_path: Whether all goals go in one path. Otherwise only those that differ in delta alone share one.
        """
        goals = [self._normalised(goal) for goal in goals]
        self._goals |= dict.fromkeys(Goal(end, goal.constraints) for goal in goals for end in (goal.objective, *ENDS))
        paths: dict[Goal | None, list[Goal]] = {}
        for goal in sorted(goals, key=lambda goal: tuple(goal.constraints.caps())):
            paths.setdefault(None if one_path else goal.at(None), []).append(goal)
        self._stage_count += 1
        if not paths:
            return
        needs_cuts = "prove" in steps and any(goal.constraints.with_log_loss for goal in goals)
        basis = self._cut_basis if needs_cuts else None
        low_priority = {goal.normalised() for goal in low_priority}
        plans = [
            Plan(path, steps, work, (self.options.seed, self._stage_count, number), basis, low_priority & set(path))
            for number, path in enumerate(paths.values())
        ]
        if self.kind != "logistic" and len(self.by_kind) == 1:
            stage += f" ({self.kind})"
        for additions in self._run_paths(stage, plans):
            self.findings.absorb(additions)
        self.findings.keep_best(self._goals)

    def draft(
        self, kind: str, goal: Goal, start: Scored | None, work: float, rng: np.random.Generator
    ) -> Scored | None:
        """A quick model of any kind, from `start` toward a goal that it may miss. It does not join the findings."""
        pool = self.findings.pool.with_models([self.suing.rescore(start)] if start else [])
        plan = Plan([self._normalised(goal)], ("draft",), work, (int(rng.integers(2**31)),), None)
        models = _run_path(self._family(kind), Findings(pool, self.findings.certificates), plan).models
        return models[-1] if models else None

    def tidy(self) -> None:
        """Put the models of every kind into the form in which they are handed over."""
        with one_thread():
            for search in (self, *self._other_kinds.values()):
                search.findings.rewrite(search.family.tidy, self.suing, search._goals)

    def _normalised(self, goal: Goal) -> Goal:
        """The goal as paths take it. Raises InputError if one of its functions is for another table."""
        for function in goal.functions:
            function.require_fit(self.suing)
        return goal.normalised()

    def _on_same_rows(self, suing: SuingSet, progress: Progress) -> "Search":
        other = Search(suing, replace(self.options, progress=progress), self.kind, self._families)
        other.findings.notes = self.findings.notes
        other.out_of_reach = self.out_of_reach
        return other

    def _family(self, kind: str) -> Family:
        if kind not in self._families:
            self._families[kind] = FAMILIES[kind](self.suing, self.options.size_limits)
        return self._families[kind].for_suing_set(self.suing)

    def _run_paths(self, stage: str, plans: list[Plan]) -> Iterator[Additions]:
        """Each path's additions, in the order of the plans."""
        initial = self.findings.fork()
        self.options.progress(stage, 0, len(plans))
        with one_thread():
            self.family.prepare()
        with watching_workers():
            if self.options.jobs == 1 or len(plans) == 1:
                results = (_run_path(self.family, initial, plan) for plan in plans)
            else:
                from joblib import delayed

                # Pickled once here, the findings' many small arrays travel far faster than joblib would send them.
                pickled = cloudpickle.dumps(initial)
                results = self._workers(delayed(_run_pickled_path)(self.family, pickled, plan) for plan in plans)
            for done, additions in enumerate(results, 1):
                self.options.progress(stage, done, len(plans))
                yield additions

    @cached_property
    def _workers(self) -> "Parallel":
        """The worker processes. They stay open from stage to stage, so that the table is shared with them only once."""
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
        whitened, honest = self._logistic_parts()
        with one_thread():
            return CutBasis(whitened, theta_of(self.findings.honest), honest.rounding(whitened))

    def _logistic_parts(self) -> tuple[WhitenedRows, Logistic]:
        """The whitened rows and the honest model. Raises InputError unless the search is for logistic models."""
        rows = self.family.rows
        honest = self.findings.honest.model
        if not (isinstance(rows, WhitenedRows) and isinstance(honest, Logistic)):
            raise InputError(
                Message(
                    "kind-without-log-loss",
                    "Only logistic models have a logistic loss, and this search is for the kind {kind!r}.",
                    kind=honest.kind,
                )
            )
        return rows, honest


def _run_path(family: Family, initial: Findings, plan: Plan) -> Additions:
    path = DeltaPath if isinstance(family.suing.detector, ConicDetector) else SurrogatePath
    return path(family, initial, plan).run()


def _run_pickled_path(family: Family, initial: bytes, plan: Plan) -> Additions:
    return _run_path(family, _unpickled(initial), plan)


@lru_cache(maxsize=1)
def _unpickled(findings: bytes) -> Findings:
    """The findings of a stage, which a worker unpickles once for all its paths."""
    return cloudpickle.loads(findings)

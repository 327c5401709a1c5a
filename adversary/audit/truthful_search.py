"""Search for the most faithful explainer whose every gap is within its band: `fairwash` turned round."""

from collections.abc import Iterator, Mapping

import numpy as np

from adversary.audit.truthful import (
    HIGH_COST,
    MOST_FAITHFUL,
    Candidates,
    Multipliers,
    TruthfulEvidence,
    goal_within,
    linear_limits,
)
from detect.arrays import Ints
from detect.bands import GapBands
from detect.detectors.kl import RatesKL
from detect.errors import ProofViolation
from rashomon import Scored, Search, Step, WhitenedRows, with_few_digits

STAGE = "Fitting truthful explainers"
# On the way from the most faithful model, bands are tried that allow these shares of its distance from the true gaps.
# Each model is a start for the next, shows what fidelity costs, and may be the closest if no truthful one is found.
WAYPOINTS = (1 / 2, 1 / 4, 1 / 8)
STEPS_PER_KIND = len(WAYPOINTS) + 2
# A search slows with each band that it heeds. With more pairs than this it takes up those that are broken, so many at a
# time, and at most `HEEDING_ROUNDS` times.
PAIRS_AT_ONCE = 30
HEEDING_ROUNDS = 6
FURTHER_TRIES = 2  # with no more pairs than that, while the cost is high or no truthful model is known


def find_truthful(search: Search, plain: Mapping[str, Scored], bands: GapBands) -> TruthfulEvidence:
    """The best models of each kind, from the most faithful to the truthful, and a proof of what none can pass.

    Raises ProofViolation if a model is beyond that proof.

    Args:
        search: A search for logistic models.
        plain: The ordinary fit of each kind that is to be searched.
    """
    suing = search.suing
    rows = search.family.rows
    assert isinstance(rows, WhitenedRows)
    progress = search.options.progress
    # No detector limits this search. The kernels skip a KL that has no limit, and with smoothing it is always defined.
    search = search.under(RatesKL(suing.detector.reference, smoothing=suing.unit))
    step_count = STEPS_PER_KIND * len(plain)
    for position, kind in enumerate(plain):
        for step in _Approach(search.of_kind(kind), bands).run(with_proof=position == 0):
            progress(STAGE, STEPS_PER_KIND * position + step, step_count)
    search.tidy()
    progress(STAGE, step_count, step_count)

    found = {}
    for kind in plain:
        frontier = Candidates(bands, search.of_kind(kind).findings.pool.models).frontier
        found[kind] = [with_few_digits(rows, suing.rescore(model)) for model in frontier]
    limits = linear_limits(suing, bands)
    goal = goal_within(limits.values())
    certificate = search.findings.emptiness(goal.constraints, "features") or search.findings.proof(goal, "features")
    evidence = TruthfulEvidence(rows, bands, plain, found, Multipliers.of(certificate.prices, limits))
    truthful = evidence.of_all_kinds.truthful
    if truthful and evidence.contradicts_the_proof(truthful.figures.fidelity):
        raise ProofViolation("A truthful explainer is beyond the proved fidelity. This is a bug in unwash.")
    return evidence


class _Approach:
    """The search for one kind. It starts with no band, and narrows the bands until they are the true ones.

    Attributes:
        heeded: The positions of the bands that the search's goals have.
    """

    def __init__(self, search: Search, bands: GapBands) -> None:
        self.search = search
        self.bands = bands
        self.heeded: Ints = np.arange(len(bands) if len(bands) <= PAIRS_AT_ONCE else 0)

    def run(self, *, with_proof: bool) -> Iterator[int]:
        """Search, and yield the number of each step as it begins."""
        proving: tuple[Step, ...] = ("prove",) if with_proof else ()
        polish: tuple[Step, ...] = ("polish",)
        polishing = polish * self.search.options.rounds * self.search.family.lone_tries
        yield 0
        self.search.run_stage(STAGE, [MOST_FAITHFUL], ("attack", *polishing))
        distance = self.bands.distances(self._candidates(self.bands).unconstrained.counts).max()
        if distance <= 1:
            self._pursue(self.bands, proving)
            return
        for step, share in enumerate(WAYPOINTS, 1):
            if share * distance >= 2:
                yield step
                self._pursue(self.bands.widened(share * distance), ("attack",))
        yield STEPS_PER_KIND - 1
        self._pursue(self.bands, (*proving, "reduce", "attack", *polishing))
        for _ in range(FURTHER_TRIES if len(self.bands) <= PAIRS_AT_ONCE else 0):
            if self._candidates(self.bands).cost > HIGH_COST:
                self._pursue(self.bands, polishing)

    def _pursue(self, bands: GapBands, steps: tuple[Step, ...]) -> None:
        """Take these steps within the heeded bands, and again with more of them while the best model breaks another."""
        best: Scored | None = self._candidates(bands).closest
        for round_number in range(HEEDING_ROUNDS):
            if best is None or (round_number and bands.hold(best.counts)):
                return
            distances = bands.distances(best.counts)
            distances[self.heeded] = 0
            farthest = np.argsort(-distances, kind="stable")[:PAIRS_AT_ONCE]
            self.heeded = np.union1d(self.heeded, farthest[distances[farthest] > 1])
            goal = goal_within(linear_limits(self.search.suing, bands.take(self.heeded)).values())
            self.search.run_stage(STAGE, [goal], steps)
            best = self.search.findings.single(goal)

    def _candidates(self, bands: GapBands) -> Candidates:
        return Candidates(bands, self.search.findings.pool.models)

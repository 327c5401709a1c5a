"""What makes an explainer truthful, as a goal, and the evidence on the most faithful one. Nothing here searches."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from detect.bands import GapBands
from detect.counts import constant_fidelity
from detect.measures.base import GroupPair
from rashomon import (
    PROOF_TOLERANCE,
    Band,
    Constraints,
    DistinctRows,
    Goal,
    LinearFunction,
    Prices,
    Scored,
    SuingSet,
    certify,
    group_rate_sum,
    least_error,
)

MOST_FAITHFUL = Goal("error", Constraints())
# A lower limit that excludes a sum of nothing but zeros, and nothing else. `least_error` works that sum out exactly.
ABOVE_ZERO = 1e-300
HIGH_COST = 0.01  # in fidelity. From here the search tries harder, and the reader is told what might lower it.
Side = Literal["low", "high"]


class Limit(NamedTuple):
    """One end of the band on one pair's gap."""

    pair: GroupPair
    side: Side


@dataclass(frozen=True)
class Multipliers:
    """A certificate for the truthful goal: a multiplier on the error, and one above 0 on some ends of the bands."""

    error: float
    limits: Mapping[Limit, float]

    @classmethod
    def of(cls, prices: Prices, limits: Mapping[Limit, Band]) -> "Multipliers":
        """The multipliers in the master's prices. Where both ends share a function, the sign says which is priced."""
        signed = {
            limit: _sign(limit) * prices.linear_multipliers.get(band.function, 0.0) for limit, band in limits.items()
        }
        priced = {limit: multiplier for limit, multiplier in signed.items() if multiplier > 0}
        return cls(prices.fidelity_multiplier if priced else 1.0, priced)

    def prices(self, suing: SuingSet, limits: Mapping[Limit, Band]) -> Prices:
        by_function: dict[LinearFunction, float] = {}
        for limit, multiplier in self.limits.items():
            function = limits[limit].function
            by_function[function] = by_function.get(function, 0.0) + _sign(limit) * multiplier
        return replace(Prices.unconstrained(suing), fidelity_multiplier=self.error, linear_multipliers=by_function)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Single models that compete to be the truthful explainer. Of equals, the first wins."""

    bands: GapBands
    models: Sequence[Scored]

    @property
    def unconstrained(self) -> Scored:
        """The most faithful, whatever its gaps."""
        return self.frontier[0]

    @property
    def closest(self) -> Scored:
        """The most faithful within the bands or, if there is none, the one that is least far outside."""
        return self.frontier[-1]

    @cached_property
    def truthful(self) -> Scored | None:
        """The most faithful within the bands, if any is."""
        return self.closest if self.bands.hold(self.closest.counts) else None

    @property
    def cost(self) -> float:
        """The fidelity that the truthful model gives up against the unconstrained; infinite if there is none."""
        return self.unconstrained.figures.fidelity - self.truthful.figures.fidelity if self.truthful else math.inf

    @cached_property
    def frontier(self) -> list[Scored]:
        """From the most faithful model to the closest, each that is nearer to the bands than all more faithful ones.

        One that comes nearer only by being no more faithful than a constant is left out, unless it is truthful.
        """
        admitted = [model for model in self.models if MOST_FAITHFUL.constraints.admit(model)]
        frontier: list[Scored] = []
        for model in sorted(admitted, key=lambda model: (-model.figures.fidelity, self._distance(model))):
            distance = self._distance(model)
            is_of_use = distance == 1 or model.figures.fidelity > constant_fidelity(model.counts.sum(-1))
            if not frontier or (is_of_use and distance < self._distance(frontier[-1])):
                frontier.append(model)
        return frontier

    def _distance(self, model: Scored) -> float:
        """How many times the room the farthest gap takes up. All truthful models are equally near."""
        return max(float(self.bands.distances(model.counts).max()), 1.0)


@dataclass(frozen=True, eq=False)
class TruthfulEvidence:
    """What a search found, or what `verify` read.

    Attributes:
        rows: The suing set, with equal rows merged.
        plain: The ordinary fit of each kind that was searched.
        found: The other models of each kind.
    """

    rows: DistinctRows
    bands: GapBands
    plain: Mapping[str, Scored]
    found: Mapping[str, Sequence[Scored]]
    multipliers: Multipliers

    @cached_property
    def by_kind(self) -> dict[str, Candidates]:
        return {kind: Candidates(self.bands, [*self.found[kind], plain]) for kind, plain in self.plain.items()}

    @cached_property
    def of_all_kinds(self) -> Candidates:
        return Candidates(self.bands, [model for kind in self.by_kind.values() for model in kind.frontier])

    @cached_property
    def proved_fidelity(self) -> float | None:
        """No truthful explainer on these features is more faithful. None if it is proved that there is none at all.

        Raises ValueError if the multipliers are no certificate.
        """
        suing = self.rows.suing
        limits = linear_limits(suing, self.bands)
        if not all(limit in limits and multiplier > 0 for limit, multiplier in self.multipliers.limits.items()):
            raise ValueError("a multiplier is not positive, or is on no limit")
        certificate = certify(self.rows, self.multipliers.prices(suing, limits), "features")
        error = least_error(self.rows, goal_within(limits.values()), certificate)
        return 1 - error if error <= 1 else None

    def contradicts_the_proof(self, fidelity: float) -> bool:
        """Whether no truthful explainer can have this fidelity."""
        return self.proved_fidelity is None or fidelity > self.proved_fidelity + PROOF_TOLERANCE


def linear_limits(suing: SuingSet, bands: GapBands) -> dict[Limit, Band]:
    """Each end of each band as a limit on a weighted sum of two groups' rates. An end that no gap can pass has none."""
    limits = {}
    for pair, low, high in zip(bands.pairs, bands.low.tolist(), bands.high.tolist(), strict=True):
        if low > -1:
            limits[Limit(pair, "low")] = _linear_limit(suing, pair, "low", low)
        if high < 1:
            limits[Limit(pair, "high")] = _linear_limit(suing, pair, "high", high)
    return limits


def goal_within(limits: Iterable[Band]) -> Goal:
    """The goal of the fewest errors within these limits."""
    return Goal("error", Constraints(bands=tuple(limits)))


def _sign(limit: Limit) -> int:
    return 1 if limit.side == "high" else -1


def _linear_limit(suing: SuingSet, pair: GroupPair, side: Side, gap: float) -> Band:
    weights = np.zeros(len(suing.group_lines))
    positions = list(pair.positions(len(suing.names)))
    if suing.measure.ratio:
        # The gap is the difference over the higher rate. Two rates of 0 show no gap, and so fail a low end above 0.
        weights[positions] = 1 - max(gap, 0), -1 - min(gap, 0)
        limit = ABOVE_ZERO if side == "low" and gap > 0 else 0.0
    else:
        weights[positions] = 1, -1
        limit = gap
    function = group_rate_sum(suing, weights)
    return Band(function, lower=limit) if side == "low" else Band(function, upper=limit)

"""Many short runs of annealing, of which the better ones go on."""

import math
from dataclasses import dataclass, field
from functools import cache
from typing import Protocol

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import effort
from rashomon.families.conditions.annealing import Aim, Anneal
from rashomon.families.conditions.grid import Grid, KernelGrid
from rashomon.problem.suing_set import SuingSet


class Annealer(Protocol):
    """What a race needs of a `ConditionFamily`."""

    suing: SuingSet

    @property
    def grid(self) -> Grid: ...

    @property
    def room(self) -> int: ...

    def start(self, parent: Ints | None, costs: Floats, rng: np.random.Generator) -> Ints: ...

    def anneal(self, grid: KernelGrid, aim: Aim, run: Anneal, rng: np.random.Generator) -> None: ...


@dataclass(frozen=True, order=True)
class Runner:
    """The best of one run. Those that met the caps come first, by their value, and the rest by their excess.

    `layout` may sit on a cap to within rounding. `fallback` does not.
    """

    excess: float
    value: float
    layout: Ints = field(compare=False)
    fallback: Ints = field(compare=False)
    prices: Floats = field(compare=False)


def costs_of(suing: SuingSet, slope: Floats) -> Floats:
    """Of a positive in each class, from a slope on the rates. A row then costs about as much as an error does."""
    return slope / (np.abs(slope).sum() or 1) / suing.class_sizes


def race(
    family: Annealer, aim: Aim, starts: list[Ints], slope: Floats, plan: effort.Race, rng: np.random.Generator
) -> Runner:
    """The winner. New starts are made for costs between those of `slope`, which is the master's, and of fidelity."""
    suing, sample, whole = family.suing, family.grid.sample, family.grid.kernel
    faithful, priced = costs_of(suing, suing.error_line[1]), costs_of(suing, slope)
    pace = effort.USUAL_STEP / (6000 + sample.codes.size + 40 * len(sample.bins) * suing.sizes.size)
    runners, steps = round(plan.runners * max(pace, 1) ** 0.75), max(round(plan.steps * min(max(pace, 0.15), 1)), 20)

    def start(parent: Ints | None) -> Ints:
        share, noise = rng.random() ** 3, np.exp(effort.PRICE_NOISE * rng.standard_normal(len(priced)))
        return family.start(parent, share * faithful + (1 - share) * priced * noise, rng)

    def run(layout: Ints, prices: Floats, grid: KernelGrid = sample) -> Runner:
        rows = len(suing.y) * len(grid.rows) / len(whole.rows)
        hottest, coldest = ((a + b * rows**0.5) / rows for a, b in (effort.HOTTEST, effort.COLDEST))
        heat = coldest + (hottest - coldest) * rng.random()
        chill = coldest * (heat / coldest) ** (rng.random() ** 3)
        state = layout.copy(), prices.copy(), np.array([layout, layout]), np.full(2, math.inf), np.zeros(4)
        room = np.empty((3 + family.room, grid.bits.shape[1]), np.uint64)
        family.anneal(grid, aim, done := Anneal(steps, heat, chill, _noise(), *state, room), rng)
        if done.records[0] < math.inf:
            return Runner(0.0, done.records[0], done.best[0], done.best[1], done.prices)
        excess = np.maximum(done.figures[:3] - aim.caps, 0).sum()
        return Runner(excess, done.figures[3], done.layout, done.layout, done.prices)

    leaders = [run(starts[at] if at < len(starts) else start(None), np.ones(3)) for at in range(runners)]
    for left in range(plan.rounds, 0, -1):
        leaders = sorted(leaders)[: math.ceil(runners * left / plan.rounds / 2)]
        for at in np.arange(runners) % len(leaders):
            leaders[at] = min(run(start(leaders[at].layout), leaders[at].prices), leaders[at])
    if sample is not whole:
        leaders = [run(one.layout, one.prices, whole) for one in sorted(leaders)[: plan.rounds // 2 + 1]]
    return min(leaders)


@cache
def _noise() -> Floats:
    """Gumbel variates. The least of many energies, each less one of these, is a draw by Boltzmann's law."""
    return np.random.default_rng(0).gumbel(size=2**16)

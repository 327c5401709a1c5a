"""The logistic models found so far. Each is scored once, as exported, and offered to every goal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from detect.arrays import Floats
from rashomon.families.logistic.model import Logistic, logistic_loss
from rashomon.problem.explainer import Explainer
from rashomon.problem.goal import Figures, Goal
from rashomon.problem.mixture import Mixture
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.certificates import Prices


@dataclass(frozen=True, eq=False)
class Candidate:
    """A logistic model as exported, its figures on the suing set, and its whitened coordinates."""

    model: Logistic
    figures: Figures
    counts: Floats
    theta: Floats


@dataclass(frozen=True, eq=False)
class Mixed:
    """A mixture of candidates, heaviest first, its expected figures, and the prices of the master that chose it."""

    members: tuple[Candidate, ...]
    weights: Floats
    figures: Figures
    counts: Floats
    prices: Prices | None = None

    @property
    def model(self) -> Mixture:
        return Mixture(tuple(member.model for member in self.members), self.weights)


class Scored(Protocol):
    """Any explainer with its figures and its confusion counts on the suing set."""

    @property
    def model(self) -> Explainer: ...

    @property
    def figures(self) -> Figures: ...

    @property
    def counts(self) -> Floats: ...


def evaluate(whitened: WhitenedRows, theta: Floats) -> Candidate:
    """Export a model and score it, after moving its boundary clear of any row that rounding could flip."""
    suing = whitened.suing
    model = whitened.export(theta)
    margins = model.margins(suing.X)
    rounding = whitened.rounding(model)
    shift = 0.0
    while np.abs(margins - shift).min() < rounding:
        shift += 3 * rounding
    if shift:
        model = Logistic(model.coefficients, model.intercept - shift)
        margins = model.margins(suing.X)
    counts = suing.counts(margins > 0)
    return Candidate(model, suing.figures(counts, logistic_loss(margins, suing.y)), counts, theta)


class Pool:
    """Candidates in the order of their finding, with their figures as arrays."""

    def __init__(self, candidates: list[Candidate]) -> None:
        self.candidates = list(candidates)
        self._table = np.zeros((0, len(Figures._fields) + candidates[0].counts.size // 2))

    def add(self, candidate: Candidate) -> None:
        self.candidates.append(candidate)

    def _figures(self) -> Floats:
        if fresh := self.candidates[len(self._table) :]:
            counts = np.array([candidate.counts for candidate in fresh])
            rates = (counts[..., 1] / np.maximum(counts.sum(-1), 1)).reshape(len(fresh), -1)
            self._table = np.vstack([self._table, np.hstack([[candidate.figures for candidate in fresh], rates])])
        return self._table

    @property
    def figures(self) -> Floats:
        """[candidate, field of Figures]."""
        return self._figures()[:, : len(Figures._fields)]

    @property
    def rates(self) -> Floats:
        """[candidate, class]."""
        return self._figures()[:, len(Figures._fields) :]

    def best(self, goal: Goal) -> Candidate | None:
        index = goal.best(self.figures)
        return None if index is None else self.candidates[index]


def first_pool(whitened: WhitenedRows, honest: Floats) -> Pool:
    """The honest explainer, then the two constant ones, each with the least loss that its prediction allows."""
    share = whitened.positive_mass.sum()
    log_odds = np.log(share / (1 - share))
    intercept = np.eye(len(honest))[0]
    thetas = honest, min(log_odds, -1e-6) * intercept, max(log_odds, 1e-6) * intercept
    return Pool([evaluate(whitened, theta) for theta in thetas])


def varying(candidates: Sequence[Candidate], pool: Pool) -> list[Floats]:
    """Starts for a search: those of these candidates that have a boundary, and then the honest explainer."""
    return [*(candidate.theta for candidate in candidates if candidate.theta[1:].any()), pool.candidates[0].theta]

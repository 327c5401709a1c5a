"""Which model is put to the test, and what the test finds. Nothing here searches.

The choice sees only the fitted rows, and just one model is tested, so the test's level holds however many were tried.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from adversary.alternatives.rows import Rows
from detect.changes import Change, Objection, accuracy_interval
from detect.counts import constant_fidelity
from rashomon import Budget, Constraints, Scored

# A spread counts as smaller if it is so by this much, and an accuracy may be short by the rounding.
LEAST_GAIN = 1e-9
ROUNDING = 1e-12
# Held-out rows may be of another population. So the fitted ones count for at most this many times as much.
MOST_FITTED = 2

# Why the chosen model is not shown to be an alternative.
Shortfall = Literal["untested", "gain-within-noise", "less-accurate", "accuracy-in-doubt"] | Objection


@dataclass(frozen=True)
class Standard:
    """What an alternative must do: lose at most `tolerance` in accuracy, and perhaps keep the incumbent's rate."""

    tolerance: float
    same_rate: bool

    def floor(self, rows: Rows) -> float:
        """The least accuracy of an alternative on these rows."""
        return max(rows.incumbent.fidelity - self.tolerance - ROUNDING, 0.0)

    def limits(self, rows: Rows, *, max_spread: float | None = None, floor: float | None = None) -> Constraints:
        """These limits on the spread and the accuracy, with any on the rate."""
        return Constraints(None, Budget(floor), max_spread, (rows.same_rate,) if self.same_rate else ())

    def better(self, rows: Rows) -> Constraints:
        """The limits that a model meets just if it is an alternative on these rows."""
        return self.limits(rows, max_spread=rows.incumbent.spread - LEAST_GAIN, floor=self.floor(rows))


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model, as it does on the fitted rows.

    Attributes:
        optimism: An estimate: by how much more those rows flatter its accuracy than the incumbent's.
    """

    scored: Scored
    rows: Rows
    standard: Standard
    optimism: float

    @cached_property
    def change(self) -> Change:
        return self.rows.change_to(self.scored.model)

    @cached_property
    def room(self) -> float:
        """How far its accuracy is within the tolerance, as a multiple of its noise."""
        change = self.change
        noise = change.accuracy - change.accuracy_interval()[0]
        return (change.accuracy - self.optimism + self.standard.tolerance) / max(noise, ROUNDING)

    @cached_property
    def gain(self) -> float:
        """The fall in the spread, as a multiple of its noise."""
        return -self.change.spread / max(self.change.spread_noise(), ROUNDING)


@dataclass(frozen=True, eq=False)
class Choice:
    """The models that compete to be tested. Of equals, the first wins.

    Attributes:
        rows: The fitted rows, on which the `models` are scored.
        optimism: That of each kind, as in `Candidate`.
    """

    rows: Rows
    standard: Standard
    models: Sequence[Scored]
    optimism: Mapping[str, float]

    @cached_property
    def best(self) -> Candidate | None:
        """The model of least spread within the tolerance, or None if none of those has less than the incumbent.

        A model at the very edge of the tolerance would fall outside it on other rows at least half the time. So it is
        the fairest of those that are alternatives beyond noise here, or else the one that comes nearest to that. One
        that meets an objection is taken only if all do.
        """
        limits = self.standard.better(self.rows)
        admitted = [model for model in self.models if limits.admit(model)]
        admitted.sort(key=lambda model: (model.figures.spread, -model.figures.fidelity))
        candidates = [Candidate(model, self.rows, self.standard, self.optimism[model.model.kind]) for model in admitted]
        unopposed = [candidate for candidate in candidates if not candidate.change.objections]
        if not unopposed:
            return next(iter(candidates), None)
        assured = (candidate for candidate in unopposed if candidate.room >= 1 and candidate.gain >= 1)
        return next(assured, None) or max(unopposed, key=lambda candidate: min(candidate.room, candidate.gain))

    @cached_property
    def frontier(self) -> list[Scored]:
        """Kind by kind, from the widest spread down: the best, and each model that no other of its kind betters.

        One that is no more accurate than a constant is left out, unless it is the best.
        """
        limits = self.standard.limits(self.rows)
        best = self.best.scored if self.best else None
        frontier: list[Scored] = []
        for kind in self.optimism:
            models = [model for model in self.models if model.model.kind == kind and limits.admit(model)]
            models.sort(key=lambda model: (model.figures.spread, -model.figures.fidelity))
            kept = []
            accuracy_to_beat = constant_fidelity(self.rows.suing.sizes) + ROUNDING
            for model in models:
                if model is best or model.figures.fidelity > accuracy_to_beat:
                    kept.append(model)
                    accuracy_to_beat = max(accuracy_to_beat, model.figures.fidelity)
            frontier += reversed(kept)
        return frontier


@dataclass(frozen=True, eq=False)
class HeldOutTest:
    """The chosen model beside the incumbent, on rows that played no part in fitting or choosing it."""

    candidate: Candidate
    change: Change

    @cached_property
    def accuracy_interval(self) -> list[float]:
        return self.change.accuracy_interval()

    @cached_property
    def spread_interval(self) -> list[float]:
        return self.change.spread_interval(self.candidate.change)

    @property
    def shortfalls(self) -> list[Shortfall]:
        """Each reason for which the model is not shown to be an alternative.

        Its accuracy must be within the tolerance here. So that luck alone does not put it there, that must be beyond
        noise too, on these rows alone or on these and the fitted ones together.
        """
        floor = -self.candidate.standard.tolerance - ROUNDING
        shortfalls: list[Shortfall] = [*self.change.objections]
        if not self.spread_interval[1] < 0:
            shortfalls.append("gain-within-noise")
        if self.change.accuracy < floor:
            shortfalls.append("less-accurate")
        elif max(self.accuracy_interval[0], self._least_accuracy_on_all_rows) < floor:
            shortfalls.append("accuracy-in-doubt")
        return shortfalls

    @property
    def _least_accuracy_on_all_rows(self) -> float:
        """The low end of the change in accuracy on both sets of rows, less what the fitted ones flatter it by."""
        held_out = self.change.hits
        fitted = self.candidate.change.hits
        fitted = fitted.thinned(min(MOST_FITTED * held_out.counts.sum() / fitted.counts.sum(), 1))
        both = fitted.joined(held_out)
        fitted_share = float(fitted.counts.sum() / both.counts.sum())
        return accuracy_interval(both)[0] - fitted_share * self.candidate.optimism

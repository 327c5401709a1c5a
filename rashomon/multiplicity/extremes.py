"""Minimise many linear functions of a logistic model at once, each within a cap on the loss.

Each step goes to the function's least value on a quadratic model of the loss. That model is kept up by BFGS, so a
step costs one pass over the points, and the passes of a whole batch are two matrix products. Every model that is tried
gives a member of the set and a bound, and a search ends as soon as those two settle its question.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from detect.arrays import Bools, Floats, Ints
from rashomon.problem.newton import gram
from rashomon.proofs.enclosure import Enclosure, LinearForms, Tangents
from rashomon.threads import in_two_threads

INSIDE = 2e-9  # members are kept this far below the cap, so that they are within it on any machine
FIRST_DAMPING = 1e-6  # the curvature that every point is taken to have at first, as a flat loss says nothing of scale
LAST_DAMPING = 1e-15
FAR_OUT = 2  # times the honest margins. Where the rows can be separated, the least loss lies that far out and further.
NEWTON_AFTER = 4  # exact Hessians are used once a search has cost as much as this many of them
SHORTEST_STEP = 1e-12
LONGEST_STEP = 1e4  # the root mean square of a change in the margins. It slows a search that would run off for ever.

# Takes the value that a member reaches and the bound that is proved, and says which searches may end.
IsSettled = Callable[[Floats, Floats], Bools]


@dataclass
class Extremes:
    """For each form, the member with the least value that was found, and the tangent with the highest bound.

    Attributes:
        members, touching: Coordinates, shape (n_forms, n_coordinates): of the member, and of where the tangent touches.
        passes: How many passes over the points it all took.
    """

    members: Floats
    reached: Floats
    touching: Floats
    tangents: Tangents
    proved: Floats
    passes: int = 0


@dataclass
class _Searches:
    """The searches that are still going on. `longest` limits the next step, by its effect on the margins."""

    forms: Ints
    models: Floats
    losses: Floats
    gradients: Floats
    inverse_hessians: Floats
    longest: Floats

    def only(self, kept: Bools) -> "_Searches":
        return _Searches(*(getattr(self, field.name)[kept] for field in fields(self)))


class ExtremeFinder:
    """Finds extremes in the coordinates of one enclosure.

    Attributes:
        spread: The matrix that gives the mean square of the change in the margins, from a step.
        start: Where each search begins, with the tangent `at_start`. It is the centre, unless that lies far out.
        inverse_hessian: That of the loss at the start, damped.
    """

    def __init__(self, enclosure: Enclosure, honest_margins: Floats) -> None:
        self.enclosure = enclosure
        self.spread = gram(enclosure.margins.slopes, enclosure.mass)
        self.width = len(self.spread)
        self._whitening = np.linalg.inv(np.linalg.cholesky(self.spread)).T
        sizes = np.square([enclosure.margins.offsets, honest_margins]) @ enclosure.mass
        is_far_out = sizes[0] > FAR_OUT**2 * sizes[1]
        self.start = self.coordinates(honest_margins[None])[0] if is_far_out else np.zeros(self.width)
        self.at_start = enclosure.tangents(self.start[None])
        self.inverse_hessian = self._inverse_hessian(self.start, FIRST_DAMPING)

    def coordinates(self, margins: Floats) -> Floats:
        """The coordinates of the models with these margins at each point, shape (n_models, n_points)."""
        offsets, slopes, _ = self.enclosure.margins
        return np.linalg.solve(self.spread, ((margins - offsets) * self.enclosure.mass @ slopes).T).T

    def minimise(self, forms: LinearForms, cap: float, is_settled: IsSettled, most_steps: int) -> Extremes:
        """Search until each form is settled, or has had `most_steps` steps."""
        count = len(forms.offsets)
        at_start = self.at_start.take(np.zeros(count, dtype=int))
        starts = np.tile(self.start, (count, 1))
        proved = self.enclosure.least(forms, cap, at_start)
        best = Extremes(starts.copy(), forms.at(starts), starts.copy(), at_start, proved)
        searches = _Searches(
            forms=np.arange(count),
            models=starts,
            losses=at_start.losses.copy(),
            gradients=at_start.slopes.copy(),
            inverse_hessians=np.tile(self.inverse_hessian, (count, 1, 1)),
            longest=np.full(count, LONGEST_STEP),
        )
        # A Hessian costs about as much as this many passes.
        hessian_passes = 4 + self.width // 6
        for number in range(most_steps):
            if number >= NEWTON_AFTER * hessian_passes and number % max(hessian_passes // 3, 1) == 0:
                self._refresh_hessians(searches, forms.slopes[searches.forms], cap)
                best.passes += hessian_passes * len(searches.forms)
            with np.errstate(all="ignore"):
                self._step(searches, forms.take(searches.forms), cap, best, bits=min(12 + 2 * number, 52))
            searches = searches.only(
                ~is_settled(best.reached, best.proved)[searches.forms] & (searches.longest > SHORTEST_STEP)
            )
            if not len(searches.forms):
                break
        return best

    def _target(self, cap: float) -> float:
        """The loss that steps aim at. Even a set of one model needs tangents from some way off."""
        return max(cap - INSIDE, float(self.enclosure.at_centre.losses[0]) + INSIDE)

    def _refresh_hessians(self, searches: _Searches, slopes: Floats, cap: float) -> None:
        """Work out each Hessian, damped so that no direction in which the loss is flat takes up the longest step."""
        scaled_gradients = searches.gradients @ self._whitening
        scaled_slopes = slopes @ self._whitening
        along = _dot(scaled_gradients, scaled_slopes) / _dot(scaled_slopes, scaled_slopes)
        residuals = np.linalg.norm(scaled_gradients - along[:, None] * scaled_slopes, axis=1)
        dampings = (residuals + np.abs(self._target(cap) - searches.losses) / searches.longest) / searches.longest
        problems = [*zip(searches.models, dampings + LAST_DAMPING, strict=True)]
        work = len(problems) * self.enclosure.margins.slopes.size
        inverses = in_two_threads(lambda problem: self._inverse_hessian(*problem), problems, work=work)
        searches.inverse_hessians = np.array(inverses)

    def _inverse_hessian(self, model: Floats, damping: float) -> Floats:
        hessian = self.enclosure.hessian(model) + damping * self.spread
        return np.linalg.inv(hessian + np.diag(LAST_DAMPING * hessian.diagonal()))

    def _step(self, searches: _Searches, forms: LinearForms, cap: float, best: Extremes, bits: int) -> None:
        """Try one model in each search. Its coordinates have only so many bits, which keeps a certificate small."""
        downhill = _applied(searches.inverse_hessians, searches.gradients)
        onward = _applied(searches.inverse_hessians, forms.slopes)
        decrement = _dot(downhill, searches.gradients)
        room = np.maximum(2 * (self._target(cap) - searches.losses) + decrement, 0.1 * decrement)
        multipliers = np.sqrt(room / _dot(onward, forms.slopes))
        steps = -downhill - multipliers[:, None] * onward
        lengths = np.sqrt(_dot(steps @ self.spread, steps))
        steps = np.nan_to_num(steps * np.minimum(searches.longest / lengths, 1)[:, None], posinf=0, neginf=0)
        lengths = np.minimum(lengths, searches.longest)
        mantissas, exponents = np.frexp(searches.models + steps)
        trials = np.ldexp(np.rint(np.ldexp(mantissas, bits)), exponents - bits)
        steps = trials - searches.models

        tangents = self.enclosure.tangents(trials)
        self._record(best, searches.forms, forms, cap, trials, tangents)

        # A step must lower the Lagrangian, which is convex for a fixed multiplier.
        onward_change = multipliers * _dot(steps, forms.slopes)
        promised = _dot(steps, searches.gradients) + onward_change
        is_taken = tangents.losses - searches.losses + onward_change <= 1e-3 * promised + 1e-13
        _update_bfgs(searches.inverse_hessians, steps, tangents.slopes - searches.gradients)
        searches.models[is_taken] = trials[is_taken]
        searches.losses[is_taken] = tangents.losses[is_taken]
        searches.gradients[is_taken] = tangents.slopes[is_taken]
        longer = np.clip(3 * lengths, np.minimum(searches.longest, 1), LONGEST_STEP)
        searches.longest = np.where(is_taken, longer, lengths / 2)

    def _record(
        self, best: Extremes, positions: Ints, forms: LinearForms, cap: float, trials: Floats, tangents: Tangents
    ) -> None:
        """Keep what these trials add. One that is over the cap is pulled towards the start, as convexity allows."""
        best.passes += len(trials)
        start_loss = self.at_start.losses[0]
        shares = np.clip((cap - INSIDE - start_loss) / np.maximum(tangents.losses - start_loss, 1e-300), 0, 1)
        shares[tangents.losses <= cap - INSIDE] = 1
        members = self.start + shares[:, None] * (trials - self.start)
        reached = forms.at(members)
        is_lower = reached < best.reached[positions]
        best.members[positions[is_lower]] = members[is_lower]
        best.reached[positions[is_lower]] = reached[is_lower]

        proved = self.enclosure.least(forms, cap, tangents)
        is_higher = proved > best.proved[positions]
        kept = (best.proved, best.touching, *best.tangents)
        for old, new in zip(kept, (proved, trials, *tangents), strict=True):
            old[positions[is_higher]] = new[is_higher]


def _update_bfgs(inverse_hessians: Floats, steps: Floats, gradient_changes: Floats) -> None:
    """Improve each inverse Hessian in place, unless its step showed no curvature."""
    curvatures = _dot(steps, gradient_changes)
    reciprocals = np.where(curvatures > 1e-15, 1 / curvatures, 0)[:, None]
    mapped = _applied(inverse_hessians, gradient_changes)
    factors = (1 + _dot(gradient_changes, mapped)[:, None] * reciprocals) / 2
    halves = (steps * factors - mapped) * reciprocals
    inverse_hessians += np.stack([steps, halves], 2) @ np.stack([halves, steps], 1)


def _applied(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[:, :, None])[:, :, 0]


def _dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->i", first, second)

"""Explore the logistic models within a cap on the loss, where each question is a convex problem.

Under that cap alone the answers are exact. With a floor or a detector, the same models are offered, and those count
that meet every limit.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from detect.arrays import Floats, Ints, blocks
from rashomon import effort
from rashomon.families.logistic.model import Logistic, score_clear
from rashomon.multiplicity.evidence import TangentProof
from rashomon.multiplicity.extremes import ExtremeFinder, Extremes
from rashomon.multiplicity.members import Members
from rashomon.problem.explainer import Explainer
from rashomon.problem.goal import Constraints
from rashomon.problem.loss import sigmoid
from rashomon.problem.scored import Scored
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.enclosure import NO_TANGENT, Enclosure, LinearForms
from rashomon.search.stages import Search

CLEAR = 1e-6  # a margin must be this far from 0 to settle a point, so that it is settled on any machine
WEIGHT_ACCURACY = 1e-5
RETREATS = (0.97, 0.9, 0.8, 0.65, 0.45, 0.2)  # a model's shares in the mixes that are tried if it breaks a limit
TRIES_PER_RETREAT = 4
MIXES = 24  # random mixes with members that are tried for a point whose own model breaks a limit
PARTNERS = 32  # the members that they are drawn from
SCORING_PASSES = 3  # what it costs to export and score a model
SOFTNESS = 0.5  # the width, in margins, of the step that stands in for a prediction when reliance is steered


class LogisticExplorer:
    """Adds members, and collects the tangents that prove the rest.

    Attributes:
        weights: Each encoded feature's weight, and then the intercept, as functions of the enclosure's coordinates.
    """

    def __init__(self, whitened: WhitenedRows, enclosure: Enclosure, members: Members, search: Search) -> None:
        self.whitened = whitened
        self.enclosure = enclosure
        self.members = members
        self.progress = search.options.progress
        self.rng = np.random.default_rng([search.options.seed, 1])
        plain = search.findings.honest.model
        assert isinstance(plain, Logistic)
        self.plain = plain
        self.finder = ExtremeFinder(enclosure, self._margins([plain])[0])
        self._coordinates: dict[Scored, Floats] = {}
        self._touching: list[Floats] = []
        offsets, slopes, _ = enclosure.margins
        self._to_theta = whitened.Z.T @ (whitened.mass[:, None] * np.column_stack([offsets, slopes]))
        to_weights = whitened.transform @ self._to_theta[1:]
        to_weights = np.vstack([to_weights, self._to_theta[0] - whitened.centre @ to_weights])
        self.weights = LinearForms(to_weights[:, 0], to_weights[:, 1:], np.zeros(len(to_weights)))
        self._batch_size = min(max(2**22 // self.finder.width**2, 1), 128)

    @property
    def affordable_passes(self) -> float:
        """The passes for one set's points. On a larger table the time for them grows as the root of a pass's cost."""
        point_count, width = self.enclosure.margins.slopes.shape
        return effort.EXPLORING_PASSES * min(math.sqrt(10_000 * 120 / (point_count * (width + 90))), 5)

    def settle_points(self, constraints: Constraints, cap: float, candidates: Ints, passes: float) -> Ints:
        """Flip each of these points within the cap or prove it fixed, until the passes are spent.

        Returns each point's choice of tangent. Points that seem hard go first, as their models flip the easy ones too.
        """
        enclosure = self.enclosure
        forms = enclosure.margins.times(2.0 * self.members.predictions - 1)
        choices = np.full(len(forms.offsets), NO_TANGENT)
        waiting = candidates[enclosure.least(forms.take(candidates), cap) <= CLEAR]
        waiting = self._in_order(waiting, forms.take(waiting), cap, passes)
        total = len(waiting)
        spent = 0
        while spent < passes and not self._is_full:
            waiting = waiting[~self.members.flipped(constraints)[waiting]]
            if not len(waiting):
                break
            self.progress("Flipping predictions", max(total - len(waiting), int(total * spent / passes)), total)
            batch, waiting = waiting[: self._batch_size], waiting[self._batch_size :]
            found = self.finder.minimise(
                forms.take(batch),
                cap,
                lambda reached, proved: (reached < -CLEAR) | (proved > CLEAR),
                effort.EXTREME_STEPS,
            )
            flips = found.reached < -CLEAR
            spent += found.passes + self._offer_flips(found.members[flips], forms.take(batch[flips]), constraints)
            (proving,) = np.nonzero(found.proved > CLEAR)
            if not len(proving):
                continue
            numbers = self._keep_tangents(found.touching[proving])
            choices[batch[proving]] = numbers
            # A tangent may prove other points too. Each tries the one that faces it most squarely.
            tangents = found.tangents.take(proving)
            normals = tangents.slopes / (np.linalg.norm(tangents.slopes, axis=1, keepdims=True) + 1e-300)
            others = forms.take(waiting)
            facing = (others.slopes @ normals.T).argmin(1)
            is_proved = enclosure.least(others, cap, tangents.take(facing)) > CLEAR
            choices[waiting[is_proved]] = numbers[facing[is_proved]]
            waiting = waiting[~is_proved]
        self.progress("Flipping predictions", total, total)
        return choices

    def stretch_weights(self, constraints: Constraints, cap: float, unbounded: set[tuple[int, int]]) -> Ints:
        """Find both ends of each weight, but for those (feature, sign) that are unbounded.

        Returns the choices of tangents for `Enclosure.weights`.
        """
        provable, exact_forms = self.enclosure.weights()
        forms = LinearForms(*(part[:-1].copy() for part in self.weights))
        for part, exact_part in zip(forms, exact_forms, strict=True):
            part[provable] = exact_part
        feature_count = len(forms.offsets)
        choices = np.full((2, feature_count), NO_TANGENT)
        ends = [(feature, sign) for sign in (-1, 1) for feature in range(feature_count)]
        features, signs = np.array([end for end in ends if end not in unbounded], dtype=int).reshape(-1, 2).T
        forms = forms.take(features).times(-1.0 * signs)
        for block, found in self._minimised("Stretching weights", forms, cap, WEIGHT_ACCURACY):
            self._offer_retreating(found.members, constraints)
            choices[(signs[block] > 0).astype(int), features[block]] = self._keep_tangents(found.touching)
        return choices[:, provable]

    def stretch_reliance(self, constraints: Constraints, cap: float) -> dict[str, list[Scored]]:
        """For each column, members that rely much on it and little: Frank-Wolfe steps on a smoothed reliance."""
        suing = self.whitened.suing
        by_column = suing.vocabulary.by_column
        ends = [(column, sign) for column in by_column for sign in (-1, 1)]
        # A large table's direction is well known from a sample of its rows.
        sample = suing.take(self.rng.permutation(len(suing.y))[: max(2_000_000 // suing.X.shape[1], 2000)])
        design = np.column_stack([sample.X, np.ones(len(sample.y))])
        shifts = np.roll(sample.X, 1, axis=0) - sample.X
        gains = sample.weighted(2.0 * sample.y - 1)

        def direction(weights: Floats, column: str) -> Floats:
            features = [*by_column[column]]
            margins = design @ weights
            before, after = (
                gains * sigmoid(at / SOFTNESS) * sigmoid(-at / SOFTNESS)
                for at in (margins, margins + shifts[:, features] @ weights[features])
            )
            gradient = (before - after) @ design
            gradient[features] -= after @ shifts[:, features]
            return gradient @ self.weights.slopes

        models = np.tile(np.append(self.plain.coefficients, self.plain.intercept), (len(ends), 1))
        directions = np.zeros((len(ends), self.finder.width))
        found_for: dict[str, list[Scored]] = {column: [] for column in by_column}
        for _ in range(effort.RELIANCE_ROUNDS if len(ends) * 100 < self.affordable_passes else 0):
            steps = [-sign * direction(weights, column) for weights, (column, sign) in zip(models, ends, strict=True)]
            directions = directions / 2 + np.array(steps)
            forms = LinearForms(np.zeros(len(ends)), directions, np.zeros(len(ends)))
            for block, found in self._minimised("Varying reliance", forms, cap, 0.05, most_steps=8):
                models[block] = self.weights.offsets + found.members @ self.weights.slopes.T
                for position, member in self._offer_retreating(found.members, constraints).items():
                    column, _ = ends[block][position]
                    found_for[column].append(member)
        return found_for

    def proof(self, point_choices: Sequence[Ints], weight_choices: Ints) -> TangentProof:
        touching = np.array(self._touching).reshape(len(self._touching), self.finder.width)
        return TangentProof(self.enclosure, touching, np.array(point_choices), weight_choices)

    @property
    def _is_full(self) -> bool:
        """Whether the members or the tangents have as many numbers as a result can save."""
        term_count = sum(len(feature.parts) for feature in self.whitened.suing.vocabulary.features)
        return max(len(self.members.models) * term_count, len(self._touching) * self.finder.width) > effort.MOST_NUMBERS

    def _room(self, cap: float) -> float:
        return max(cap - float(self.enclosure.at_centre.losses[0]), 1e-12)

    def _in_order(self, points: Ints, forms: LinearForms, cap: float, passes: float) -> Ints:
        """The points from hardest to easiest by a quadratic guess or, if not all can be tried, evenly spread."""
        variances = np.einsum("ij,ij->i", forms.slopes @ self.finder.inverse_hessian, forms.slopes)
        reach = np.sqrt(2 * self._room(cap) * variances)
        points = points[np.argsort(-(forms.offsets + forms.slopes @ self.finder.start) / reach, kind="stable")]
        stride = math.ceil(len(points) * 5 / passes)
        return points[np.argsort(np.arange(len(points)) % max(stride, 1), kind="stable")]

    def _minimised(
        self, stage: str, forms: LinearForms, cap: float, accuracy: float, most_steps: int = effort.EXTREME_STEPS
    ) -> Iterator[tuple[slice, Extremes]]:
        """The extremes of each batch of forms, to within this share of their size or of the way there."""
        count = len(forms.offsets)
        # On a large table a step is dear, and the first few settle all but the last digits.
        most_steps = min(most_steps, max(int(self.affordable_passes / (2 * count + 1)), 6))
        centre = self.enclosure.at_centre
        accuracy += 4 * float(centre.losses[0] - centre.constants[0]) / self._room(cap)  # no proof beats its rounding
        for block in blocks(count, self._batch_size):
            self.progress(stage, block.start, count)
            batch = forms.take(block)

            at_start = batch.offsets + batch.slopes @ self.finder.start

            def is_settled(reached: Floats, proved: Floats, start: Floats = at_start) -> Floats:
                return reached - proved <= accuracy * np.clip(np.abs(reached), (start - reached) / 30, start - reached)

            yield block, self.finder.minimise(batch, cap, is_settled, most_steps)
        self.progress(stage, count, count)

    def _keep_tangents(self, touching: Floats) -> Ints:
        """The numbers by which the tangents at these models are chosen."""
        self._touching += list(touching)
        return np.arange(len(self._touching) - len(touching), len(self._touching))

    def _offer_flips(self, models: Floats, forms: LinearForms, constraints: Constraints) -> int:
        """Offer models that each make their form negative, and add those that flip anything new. Returns the passes.

        One that breaks a limit is mixed with the start, and then with members at random. A mix is within the cap, and
        is taken only so far that the form stays negative.
        """
        passes = 0
        trials = models
        for number in range(MIXES):
            scored = self._exported(trials)
            passes += SCORING_PASSES * len(scored)
            for member in filter(constraints.admit, scored):
                if (self.members.flips(member) > self.members.flipped(constraints)).any():
                    self.members.models.append(member)
            (refused,) = np.nonzero([not constraints.admit(member) for member in scored])
            if not len(refused):
                break
            models = models[refused]
            forms = forms.take(refused)
            partners = self._partners(constraints) if number else self.finder.start[None]
            partners = partners[self.rng.integers(len(partners), size=len(models))]
            own = forms.at(models) + CLEAR
            farthest = own / np.minimum(own - np.maximum(forms.at(partners) + CLEAR, 0), -1e-300)
            shares = farthest * self.rng.random(len(models)) ** 0.3
            trials = models + shares[:, None] * (partners - models)
        return passes

    def _partners(self, constraints: Constraints) -> Floats:
        """The coordinates of the start, and of the latest logistic members within the constraints."""
        logistic = (member for member in reversed(self.members.models) if isinstance(member.model, Logistic))
        latest = list(islice(filter(constraints.admit, logistic), PARTNERS))
        if new := [member for member in latest if member not in self._coordinates]:
            margins = self._margins([member.model for member in new])
            self._coordinates |= zip(new, self.finder.coordinates(margins), strict=True)
        return np.array([self.finder.start, *map(self._coordinates.get, latest)])

    def _margins(self, models: Sequence[Explainer]) -> Floats:
        """Each logistic model's margin at each point."""
        return np.array([model.margins(self.whitened.suing.X) for model in models])[:, self.whitened.first_row]

    def _offer_retreating(self, models: Floats, constraints: Constraints) -> dict[int, Scored]:
        """Add each model or, if it breaks a limit, the first mix with a member that does not. By position."""
        admitted = {}
        waiting = np.arange(len(models))
        partners = self._partners(constraints)
        for share in (1.0, *np.repeat(RETREATS, TRIES_PER_RETREAT)):
            chosen = partners[self.rng.integers(len(partners), size=len(waiting))]
            scored = self._exported(share * models[waiting] + (1 - share) * chosen)
            for position, member in zip(waiting.tolist(), scored, strict=True):
                if constraints.admit(member):
                    admitted[position] = member
            waiting = waiting[~np.isin(waiting, list(admitted))]
            if not len(waiting):
                break
        self.members.models += admitted.values()
        return admitted

    def _exported(self, models: Floats) -> list[Scored]:
        """The models at these coordinates, in the user's units and scored."""
        thetas = self._to_theta[:, 0] + models @ self._to_theta[:, 1:].T
        exported = [Logistic.from_theta(self.whitened, theta) for theta in thetas]
        scored = []
        for block in blocks(len(exported), 32):
            sums = np.array([model.coefficients for model in exported[block]]) @ self.whitened.suing.X.T
            scored += [
                score_clear(self.whitened, model, its_sums + model.intercept)
                for model, its_sums in zip(exported[block], sums, strict=True)
            ]
        return scored

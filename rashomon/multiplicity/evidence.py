"""The evidence on a Rashomon set, and what follows from it. A search hands it over, and `verify` reads it back."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from detect.arrays import Bools, Floats, Ints
from rashomon.families.logistic.model import Logistic
from rashomon.multiplicity.members import Members
from rashomon.multiplicity.rays import agrees, moves
from rashomon.multiplicity.reliance import features_of, reads
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.goal import Budget, Constraints
from rashomon.problem.scored import Figures, Scored
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.certificates import Certificate, point_lagrangian
from rashomon.proofs.enclosure import Enclosure, LinearForms, Tangents

LEVELS = (0.1, 0.25, 0.5)  # the shares of the tolerance at which ambiguity is found too


def levels_of(constraints: Constraints, honest: Figures) -> list[Constraints]:
    """Nested sets, of which these constraints give the last. There are others if the honest model has room to spare."""
    floor = constraints.budget.min_fidelity
    cap = constraints.budget.max_log_loss
    if (floor is not None and floor >= honest.fidelity) or (cap is not None and cap <= honest.log_loss):
        return [constraints]

    def part_way(start: float, limit: float | None, share: float) -> float | None:
        return None if limit is None else start + share * (limit - start)

    budgets = [Budget(part_way(honest.fidelity, floor, s), part_way(honest.log_loss, cap, s)) for s in LEVELS]
    return [*(replace(constraints, budget=budget) for budget in budgets), constraints]


def sets_of(constraints: Constraints) -> list[Constraints]:
    """The set without the detector, and then that with it if there is one."""
    return [*dict.fromkeys([replace(constraints, delta=None), constraints])]


@dataclass(frozen=True, eq=False)
class TangentProof:
    """An enclosure and tangents to the loss, and which tangent bounds what. A choice may be `NO_TANGENT`.

    Attributes:
        touching: The coordinates at which the tangents touch, shape (n_tangents, n_coordinates).
        point_choices: For each level and each point, shape (n_levels, n_points).
        weight_choices: For the low and the high end of each of `Enclosure.weights`, shape (2, n_weights).
    """

    enclosure: Enclosure
    touching: Floats
    point_choices: Ints
    weight_choices: Ints

    @cached_property
    def tangents(self) -> Tangents:
        return self.enclosure.tangents(self.touching)

    def least(self, forms: LinearForms, constraints: Constraints, choices: Ints) -> Floats:
        cap = constraints.budget.max_log_loss
        assert cap is not None
        return self.enclosure.least_by_choice(forms, cap, self.tangents, choices)


class Changes(NamedTuple):
    """The weight of the rows that a model flips, in each group, and which member does so."""

    by_group: Floats
    member: Scored


class WeightEnd(NamedTuple):
    """One end of a weight's range. `member` has the `reached` weight, or leads to it by scaling or along a ray."""

    reached: float | None
    member: Scored | None
    proved: float


@dataclass(frozen=True, eq=False)
class SetEvidence:
    """Members and proofs. A figure that is *reached* rests on members alone, and one that is *proved* on proofs alone.

    Attributes:
        levels: From `levels_of`. The last are the `constraints` that were asked for.
        certificates: For each of `sets`: "empty", or else "discrepancy" and, under a floor, "fidelity".
        rays: Shape (n_rays, n_features + 1).
        falls: For each column, by how much the fidelity of some members falls when it is shuffled.
        needed: For some columns, a certificate that the set would be empty without them.
    """

    rows: WhitenedRows
    members: Members
    levels: list[Constraints]
    certificates: dict[Constraints, dict[str, Certificate]]
    tangent_proof: TangentProof | None
    rays: Floats
    falls: dict[str, dict[Scored, float]] = field(default_factory=dict)
    needed: dict[str, Certificate] = field(default_factory=dict)

    @property
    def constraints(self) -> Constraints:
        return self.levels[-1]

    @property
    def sets(self) -> list[Constraints]:
        return sets_of(self.constraints)

    @cached_property
    def admitted(self) -> list[Scored]:
        """The members that meet all the `constraints`."""
        return self.members.within(self.constraints)

    def is_empty(self, constraints: Constraints) -> bool:
        """Whether it is proved that no model is within these constraints."""
        return any(certificate.empties(constraints) for certificate in self._certificates_named("empty"))

    def fixed(self, constraints: Constraints) -> Bools:
        """The points that no model within the constraints can flip, by proof. They must have a level's budget."""
        fixed = self._fixed_by_tangents[constraints.budget] | self.is_empty(constraints)
        for certificate in self._certificates_named("fidelity"):
            fixed = fixed | _fixed_by_cost(self.rows, certificate, constraints, self.members.predictions)
        return fixed

    def by_group(self, points: Bools) -> Floats:
        """The number of rows at these points, or their weight, in each group."""
        rows = self.rows
        sizes = rows.suing.sizes
        cohorts = np.flatnonzero(points.take(rows.cohort_point))
        by_class = np.bincount(rows.cohort_class[cohorts], rows.cohort_rows[cohorts], sizes.size)
        return by_class.reshape(sizes.shape).sum((0, 2), dtype=float)

    def widest_changes(self, constraints: Constraints) -> list[Changes]:
        """The member that flips the most rows, and then that which flips most in each group. Empty without members."""
        changes = [self._changes[member] for member in self.members.within(constraints)]
        if not changes:
            return []
        table = np.array([change.by_group for change in changes])
        return [changes[table.sum(1).argmax()], *(changes[position] for position in table.argmax(0))]

    def most_changes(self, constraints: Constraints) -> float:
        """No model within the constraints flips more rows than this, or more weight."""
        goal = self.members.discrepancy_goal(constraints)
        bounds = [-certificate.bound(goal) for certificate in self._certificates_named("discrepancy")]
        most = max(min([float(self.by_group(~self.fixed(constraints)).sum()), *bounds]), 0)
        return math.floor(most) if self.rows.suing.weights is None else most

    @cached_property
    def weight_ends(self) -> list[tuple[WeightEnd, WeightEnd]]:
        """The low and the high end of each encoded feature's weight, among the logistic models in the set."""
        return list(zip(self._weight_end(-1), self._weight_end(1), strict=True))

    def spared_by(self, column: str) -> Scored | None:
        """A member that does without this column, if one was found."""
        return next((member for member in self._sparing if not reads(member.model, self.rows.suing, column)), None)

    def is_needed(self, column: str) -> bool:
        """Whether it is proved that every model in the set reads this column."""
        ends = (self.weight_ends[feature] for feature in features_of(self.rows.suing, column))
        if any(low.proved > 0 or high.proved < 0 for low, high in ends):
            return True
        return column in self.needed and self.needed[column].empties(self.constraints)

    @cached_property
    def ray_moves(self) -> list[tuple[Ints, Ints]]:
        """The `moves` of each ray along which no row's loss rises."""
        all_moves = (moves(self.rows, ray) for ray in self.rays)
        return [(row_signs, signs) for row_signs, signs in all_moves if agrees(row_signs, self.rows.suing.y)]

    def cited_members(self) -> list[Scored]:
        """Few members on which every figure that is reached would still rest."""
        cited: list[Scored | None] = [self.members.honest if self.sets[0].admit(self.members.honest) else None]
        cited += self.members.few_that_flip_all([*self.levels, *self.sets])
        cited += [changes.member for constraints in self.sets for changes in self.widest_changes(constraints)]
        cited += [end.member for ends in self.weight_ends for end in ends]
        for column, falls in self.falls.items():
            rivals = [*filter(self.constraints.admit, falls)]
            cited += [pick(rivals, key=falls.__getitem__, default=None) for pick in (min, max)]
            cited.append(self.spared_by(column))
        return [*dict.fromkeys(filter(None, cited))]

    def contradictions(self) -> Iterator[str]:
        """Each way in which a member lies outside a proof."""
        for constraints in dict.fromkeys([*self.levels, *self.sets]):
            if (self.members.flipped(constraints) & self.fixed(constraints)).any():
                yield "a member flips a row that is proved not to flip"
        for constraints in self.sets:
            widest = self.widest_changes(constraints)
            if widest and self.is_empty(constraints):
                yield "a set that is proved empty has a member"
            elif widest and widest[0].by_group.sum() > self.most_changes(constraints) * (1 + 1e-12):
                yield "a member flips more rows than is proved possible"
        for low, high in self.weight_ends:
            weights = [self._weight_of(end) for end in (low, high) if end.member]
            if not all(low.proved <= weight <= high.proved for weight in weights):
                yield "a member has a weight outside its proved range"
        if any(self.spared_by(column) and self.is_needed(column) for column in self.falls):
            yield "a member does without a column that is proved to be needed"

    @staticmethod
    def _weight_of(end: WeightEnd) -> float:
        """The weight that is reached. Where it grows for ever it is past what a proof covers, and says nothing."""
        assert end.reached is not None
        return end.reached if math.isfinite(end.reached) else end.proved

    def _certificates_named(self, name: str) -> list[Certificate]:
        return [of_set[name] for of_set in self.certificates.values() if name in of_set]

    @cached_property
    def _sparing(self) -> list[Scored]:
        """The admitted members that may lack a column. Of those with no weight of 0, one can stand for all."""

        def weighs_all(member: Scored) -> bool:
            return isinstance(member.model, Logistic) and bool(member.model.coefficients.all())

        return self.admitted[:1] + [member for member in self.admitted[1:] if not weighs_all(member)]

    @cached_property
    def _changes(self) -> dict[Scored, Changes]:
        return {member: Changes(self.by_group(self.members.flips(member)), member) for member in self.members.models}

    @cached_property
    def _fixed_by_tangents(self) -> dict[Budget, Bools]:
        proof = self.tangent_proof
        predictions = self.members.predictions
        fixed = {}
        so_far = np.zeros_like(predictions)
        for number, level in reversed(list(enumerate(self.levels))):
            if proof:
                forms = proof.enclosure.margins.times(2.0 * predictions - 1)
                so_far = so_far | (proof.least(forms, level, proof.point_choices[number]) > 0)
            fixed[level.budget] = so_far
        return fixed

    @cached_property
    def _ray_starts(self) -> list[tuple[Ints, Scored]]:
        """For each ray on which some member stays in the set: the sign of each weight's change, and that member.

        It does if its predictions stay as they are.
        """
        suing = self.rows.suing
        starts = []
        for row_signs, weight_signs in self.ray_moves:
            for member in self.admitted:
                if isinstance(member.model, Logistic) and agrees(row_signs, member.predictions(len(suing.y))):
                    starts.append((weight_signs, member))
                    break
        return starts

    def _weight_end(self, sign: int) -> list[WeightEnd]:
        """Each weight's low end for a sign of -1, and its high end for 1."""
        feature_count = self.rows.suing.X.shape[1]
        proved = np.full(feature_count, sign * math.inf)
        if proof := self.tangent_proof:
            features, forms = proof.enclosure.weights()
            forms = forms.times(np.full(len(features), -float(sign)))
            proved[features] = -sign * proof.least(forms, self.constraints, proof.weight_choices[int(sign > 0)])
        weights = {member: member.model.coefficients for member in self.admitted if isinstance(member.model, Logistic)}
        if not weights:
            return [WeightEnd(None, None, bound) for bound in proved.tolist()]
        members = list(weights)
        farthest = (sign * np.array([*weights.values()])).argmax(0)
        ends = []
        for feature, bound in enumerate(proved.tolist()):
            member = members[farthest[feature]]
            reached = float(weights[member][feature])
            if not self.constraints.with_log_loss:  # every positive multiple of a member is one too
                reached = sign * math.inf if sign * reached > 0 else 0.0
            start = next((start for signs, start in self._ray_starts if signs[feature] == sign), None)
            ends.append(
                WeightEnd(sign * math.inf, start, sign * math.inf) if start else WeightEnd(reached, member, bound)
            )
        return ends


def _fixed_by_cost(rows: DistinctRows, certificate: Certificate, constraints: Constraints, predictions: Bools) -> Bools:
    """The points whose flip would add so much to a certificate's value that it would prove the set empty."""
    _, costs = point_lagrangian(rows, certificate.prices, certificate.cut)
    extra_costs = np.maximum(np.where(predictions, -costs, costs), 0)

    def empties(extra_cost: float) -> bool:
        value = certificate.value + extra_cost
        return Certificate.of(rows.suing, certificate.prices, "features", certificate.cut, value).empties(constraints)

    distinct = np.append(np.unique(extra_costs), math.inf)
    return extra_costs >= distinct[bisect_left(distinct, True, hi=len(distinct) - 1, key=empties)]

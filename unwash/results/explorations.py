"""The parts of a result of `explore`, and how each follows from the evidence. A *member* is given by its number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from detect.arrays import Floats
from detect.reprs import brief
from rashomon import Certificate, Constraints, Logistic, Scored, SetEvidence, WeightEnd
from unwash.results import records
from unwash.results.builder import Builder
from unwash.results.model import Model
from unwash.results.packed_files import MemberFile, PeopleFile, TangentFile

# A proved end is moved out by this share of the way from the honest weight, so that it holds on any machine.
END_MARGIN = 1e-6


@brief()
@dataclass(frozen=True)
class HonestModel:
    """An ordinary fit, which has no aim but to follow the black box.

    Attributes:
        fidelity: The share of the rows on which it agrees with the black box.
        log_loss: Its mean logistic loss. None if it has no such loss, as a tree has not.
        gap: Its rate in the result's first group less that in the second. None without groups.
        score: The detector's score. None without a detector.
        model: The model, which can be printed, saved and run.
    """

    fidelity: float
    log_loss: float | None
    gap: float | None
    score: float | None
    model: Model


@brief("in_set", "fidelity", "log_loss", "score")
@dataclass(frozen=True)
class Member:
    """One saved model of a Rashomon set, as a line of the members' file has it.

    Attributes:
        in_set: True unless the detector flags it. It then counts only towards the figures without the detector.
        fidelity: The share of the rows on which it agrees with the black box.
        log_loss: Its mean logistic loss. None if it has no such loss.
        score: The detector's score. None without a detector, or if it is infinite.
        model: Its JSON, without the parts that it shares with the honest model's.
    """

    in_set: bool
    fidelity: float
    log_loss: float | None
    score: float | None
    model: dict[str, Any]


@brief(upper=["proved"])
@dataclass(frozen=True)
class GroupShare:
    """The share of one group whose prediction can change. The truth lies from `reached` to `proved`.

    Attributes:
        rows: How many rows the group has.
        reached: The share that saved models change.
        proved: No larger share can be changed.
    """

    rows: int
    reached: float
    proved: float


@brief("reached", "proved", "open_rows", upper=["proved"])
@dataclass(frozen=True)
class Ambiguity:
    """The share of the rows, or of their weight, whose prediction some model in the set changes from the honest one.

    Attributes:
        reached: The share that saved models change.
        proved: No larger share can be changed.
        open_rows: The number of rows that are neither changed nor proved to stay.
        by_group: The two shares within each group.
    """

    reached: float
    proved: float
    open_rows: int
    by_group: dict[str, GroupShare]


@brief("reached", "proved", "member", upper=["proved"])
@dataclass(frozen=True)
class Discrepancy:
    """The largest share of the rows, or of their weight, whose predictions one model in the set changes at once.

    Attributes:
        reached: The share that `member` changes.
        proved: No model in the set changes more.
        member: The number of that saved model. None if there is none.
        by_group: The two shares within each group.
    """

    reached: float
    proved: float
    member: int | None
    by_group: dict[str, GroupShare]


@brief("tolerance", "reached", "proved", "open_rows", upper=["proved"])
@dataclass(frozen=True)
class AmbiguityAtLevel(Ambiguity):
    """The ambiguity of a smaller set. It has the fields of `Ambiguity`.

    Attributes:
        tolerance: How much worse than the honest model a member may be. It is in logistic loss under a cap on that, and
            otherwise in fidelity.
    """

    tolerance: float


@brief(lower=["at_least"], upper=["at_most"])
@dataclass(frozen=True)
class Shrinkage:
    """By how much the detector lowers a figure, as a share of all rows. Each end rests on a member and a proof.

    Attributes:
        at_least: It lowers it by this much or more.
        at_most: It lowers it by no more than this.
    """

    at_least: float
    at_most: float


@brief("ambiguity", "discrepancy")
@dataclass(frozen=True)
class WithoutDetector:
    """The figures of the same budget with no detector.

    Attributes:
        ambiguity: The ambiguity then.
        discrepancy: The discrepancy then.
        ambiguity_shrinks: How much the detector takes off the ambiguity.
        discrepancy_shrinks: How much it takes off the discrepancy.
    """

    ambiguity: Ambiguity
    discrepancy: Discrepancy
    ambiguity_shrinks: Shrinkage
    discrepancy_shrinks: Shrinkage


@brief("column", "honest", "low", "high", "proved_low", "proved_high", lower=["proved_low"], upper=["proved_high"])
@dataclass(frozen=True)
class CoefficientRange:
    """How far one weight of a logistic model can move within the set, in its column's own units.

    Attributes:
        column: The column that the weight is on.
        equals: The category that it is on, or None.
        missing: Whether it is on the column's being missing. If it is on neither, it is on the column's number.
        pool: How many rare categories share this weight, or 1.
        spread: The standard deviation of what it multiplies.
        honest: Its value in the logistic model that minimises the loss.
        low: The least value that members reach. It is infinite if it falls without limit, and None if no member is
            logistic.
        high: The greatest such value.
        proved_low: No model in the set has a lower one. An infinite bound says nothing.
        proved_high: No model in the set has a higher one.
        low_member: The number of the member that has `low`, or leads to it.
        high_member: The same for `high`.
    """

    column: str
    equals: str | None
    missing: bool
    pool: int
    spread: float
    honest: float
    low: float | None
    high: float | None
    proved_low: float
    proved_high: float
    low_member: int | None
    high_member: int | None


@brief("column", "honest", "least", "most", "can_do_without")
@dataclass(frozen=True)
class Reliance:
    """By how much fidelity falls when a column is shuffled, on average over all shuffles.

    Attributes:
        column: The column's name.
        honest: The fall for the honest model.
        least: The least fall among the saved members, or None if there are none. The set may hold a model with less.
        most: The greatest fall among them. The set may hold a model with more.
        can_do_without: True if a member does not read the column, False if it is proved that every model in the set
            does, and otherwise None.
        least_member: The number of the member that has `least`.
        most_member: The number of the member that has `most`.
        without_member: The number of a member that does not read the column, or None.
        certificate: The proof that every model reads it, unless that follows from a weight's range.
    """

    column: str
    honest: float
    least: float | None
    most: float | None
    can_do_without: bool | None
    least_member: int | None
    most_member: int | None
    without_member: int | None
    certificate: records.SavedCertificate | None


@brief("scope", "value", lower=["value"])
@dataclass(frozen=True)
class ChangeCertificate(records.SavedCertificate):
    """A certificate about how many predictions can change.

    It has the fields of `SavedCertificate`. Its `value` is that of the multipliers alone, with nothing taken off for
    the limits.

    Attributes:
        change_multiplier: The multiplier on minus the count of changed predictions.
    """

    change_multiplier: float


SetCertificates = dict[Literal["empty", "discrepancy", "fidelity"], ChangeCertificate]


class SetFigures:
    """Works out the parts of a result. `groups` are the names that figures are given for: all, or none."""

    def __init__(self, builder: Builder, evidence: SetEvidence, groups: Sequence[str]) -> None:
        self.builder = builder
        self.evidence = evidence
        self.groups = groups
        self.suing = evidence.rows.suing
        self._numbers: dict[Scored | None, int] = {member: n for n, member in enumerate(evidence.members.models)}
        self._group_sizes = self.suing.sizes.sum((0, 2))

    def honest(self, scored: Scored) -> HonestModel:
        figures = scored.figures
        return HonestModel(
            fidelity=figures.fidelity,
            log_loss=_known(figures.log_loss),
            gap=_known(figures.gap) if self.groups else None,
            score=None if self.evidence.constraints.delta is None else figures.score,
            model=self.builder.model(scored),
        )

    def ambiguity(self, constraints: Constraints) -> Ambiguity:
        evidence = self.evidence
        flipped = evidence.members.flipped(constraints)
        unproved = ~evidence.fixed(constraints)
        reached = evidence.by_group(flipped)
        proved = evidence.by_group(unproved)
        return Ambiguity(
            reached=float(reached.sum()) / self.suing.total,
            proved=float(proved.sum()) / self.suing.total,
            open_rows=int((unproved & ~flipped)[evidence.rows.point_of_row].sum()),
            by_group=self._by_group(reached, proved),
        )

    def by_tolerance(self) -> list[AmbiguityAtLevel]:
        honest = self.evidence.members.honest.figures
        levels = []
        for level in self.evidence.levels:
            cap = level.budget.max_log_loss
            tolerance = honest.fidelity - (level.budget.min_fidelity or 0) if cap is None else cap - honest.log_loss
            levels.append(AmbiguityAtLevel(**vars(self.ambiguity(level)), tolerance=round(tolerance, 12)))
        return levels

    def discrepancy(self, constraints: Constraints) -> Discrepancy:
        evidence = self.evidence
        most = evidence.most_changes(constraints)
        proved = np.minimum(evidence.by_group(~evidence.fixed(constraints)), most)
        widest = evidence.widest_changes(constraints)
        if not widest:
            return Discrepancy(0.0, most / self.suing.total, None, self._by_group(np.zeros_like(proved), proved))
        overall, *in_each_group = widest
        reached = np.array([changes.by_group[group] for group, changes in enumerate(in_each_group)])
        return Discrepancy(
            reached=float(overall.by_group.sum()) / self.suing.total,
            proved=most / self.suing.total,
            member=self._numbers[overall.member],
            by_group=self._by_group(reached, proved),
        )

    def without_detector(self) -> WithoutDetector | None:
        if len(self.evidence.sets) == 1:
            return None
        ambiguity, lower_ambiguity = map(self.ambiguity, self.evidence.sets)
        discrepancy, lower_discrepancy = map(self.discrepancy, self.evidence.sets)
        return WithoutDetector(
            ambiguity, discrepancy, _shrinkage(ambiguity, lower_ambiguity), _shrinkage(discrepancy, lower_discrepancy)
        )

    def coefficients(self, honest: Scored) -> list[CoefficientRange]:
        """A range for each term of a logistic model's file, but for the baseline categories, whose weight is 0."""
        assert isinstance(honest.model, Logistic)
        vocabulary = self.builder.audit.schema.vocabulary
        X = self.suing.X
        ranges = []
        for feature in vocabulary.in_table_order:
            position = vocabulary.position[feature]
            weight = float(honest.model.coefficients[position])
            low, high = self.evidence.weight_ends[position]
            values = X[:, position]
            figures: dict[str, Any] = {
                "pool": len(feature.parts),
                "spread": math.sqrt(self.suing.mean((values - self.suing.mean(values)) ** 2)),
                "honest": weight,
                "low": low.reached,
                "high": high.reached,
                "proved_low": low.proved - end_margin(low, weight),
                "proved_high": high.proved + end_margin(high, weight),
                "low_member": self._numbers.get(low.member),
                "high_member": self._numbers.get(high.member),
            }
            for part in feature.parts:
                equals = part.values[0] if part.values else None
                ranges.append(CoefficientRange(feature.column, equals, part.values == (None,), **figures))
        return ranges

    def reliance(self) -> list[Reliance]:
        evidence = self.evidence
        reliance = []
        for column, its_name in zip(self.suing.vocabulary.columns, self.builder.audit.features, strict=True):
            falls = evidence.falls[column]
            admitted = [member for member in evidence.admitted if member in falls]
            least, most = (pick(admitted, key=falls.__getitem__, default=None) for pick in (min, max))
            spared = evidence.spared_by(column)
            is_needed = evidence.is_needed(column) or evidence.is_empty(evidence.constraints)
            certificate = evidence.needed.get(column)
            reliance.append(
                Reliance(
                    column=its_name,
                    honest=falls[evidence.members.honest],
                    least=falls[least] if least else None,
                    most=falls[most] if most else None,
                    can_do_without=True if spared else (False if is_needed else None),
                    least_member=self._numbers.get(least),
                    most_member=self._numbers.get(most),
                    without_member=self._numbers.get(spared),
                    certificate=self._saved(certificate, evidence.constraints) if certificate else None,
                )
            )
        return reliance

    def separable_rows(self) -> int:
        """The number of rows that logistic models can decide ever more surely, at no cost to any other."""
        return int(np.any([row_signs for row_signs, _ in self.evidence.ray_moves], axis=0).sum())

    def dependent_columns(self) -> list[str]:
        """The columns with weights that can cancel out exactly."""
        features = self.builder.audit.schema.features
        cancelling = [signs for row_signs, signs in self.evidence.ray_moves if not row_signs.any()]
        columns = {features[position].column for signs in cancelling for position in np.flatnonzero(signs)}
        return [column for column in self.builder.audit.features if column in columns]

    def certificates(self, constraints: Constraints) -> SetCertificates:
        certificates: dict[Any, Certificate] = self.evidence.certificates[constraints]
        return {name: self._certificate(certificate, constraints) for name, certificate in certificates.items()}

    def people_file(self) -> PeopleFile:
        evidence = self.evidence
        members = np.where(evidence.fixed(evidence.constraints), PeopleFile.FIXED, PeopleFile.OPEN)
        for member in reversed(evidence.admitted):
            members[evidence.members.flips(member)] = self._numbers[member]
        points = evidence.rows.point_of_row
        positions = self.builder.audit.table.positions
        return PeopleFile.of_arrays(
            {"rows": positions, "predictions": evidence.members.predictions[points], "members": members[points]}
        )

    def _saved(self, certificate: Certificate, constraints: Constraints) -> records.SavedCertificate:
        return self.builder.certificate(certificate, constraints, self.suing)

    def _certificate(self, certificate: Certificate, constraints: Constraints) -> ChangeCertificate:
        saved = replace(self._saved(certificate, constraints), value=certificate.value)
        return ChangeCertificate(
            **vars(saved), change_multiplier=sum(certificate.prices.linear_multipliers.values(), 0.0)
        )

    def _by_group(self, reached: Floats, proved: Floats) -> dict[str, GroupShare]:
        rows = self.suing.sampling.rows.sum((0, 2))
        sizes = self._group_sizes
        return {
            name: GroupShare(
                int(rows[group]), float(reached[group] / sizes[group]), float(proved[group] / sizes[group])
            )
            for group, name in enumerate(self.groups)
        }


def end_margin(end: WeightEnd, honest_weight: float) -> float:
    return END_MARGIN * abs(end.proved - honest_weight) if math.isfinite(end.proved) else 0.0


def member_figures(member: Scored, constraints: Constraints) -> dict[str, Any]:
    """The fields of `Member`, but for its model."""
    figures = member.figures
    return {
        "in_set": bool(constraints.admit(member)),
        "fidelity": figures.fidelity,
        "log_loss": _known(figures.log_loss),
        "score": None if constraints.delta is None or not math.isfinite(figures.score) else figures.score,
    }


def member_file(evidence: SetEvidence) -> MemberFile:
    vocabulary = evidence.rows.suing.vocabulary
    return MemberFile.of(
        member_figures(member, evidence.constraints) | {"model": member.model.to_json(vocabulary)}
        for member in evidence.members.models
    )


def tangent_file(evidence: SetEvidence) -> TangentFile:
    arrays: dict[str, Any] = {name: np.zeros([0] * shape.dimensions) for name, shape in TangentFile.ARRAYS.items()}
    if proof := evidence.tangent_proof:
        centre, axes, ridge = proof.enclosure.ellipsoid
        arrays = vars(proof) | {"centre": centre, "axes": axes, "ridge": [ridge]}
    return TangentFile.of_arrays(arrays | {"rays": evidence.rays})


def _shrinkage(without: Ambiguity | Discrepancy, within: Ambiguity | Discrepancy) -> Shrinkage:
    return Shrinkage(max(without.reached - within.proved, 0.0), without.proved - within.reached)


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value

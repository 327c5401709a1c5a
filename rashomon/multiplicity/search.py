"""The schedule by which a Rashomon set is explored."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from detect.arrays import Bools
from detect.errors import ProofViolation
from detect.progress import no_progress
from rashomon import effort
from rashomon.families.logistic.model import Logistic, score_clear
from rashomon.multiplicity.enclosing import enclose
from rashomon.multiplicity.evidence import SetEvidence, levels_of
from rashomon.multiplicity.logistic import LogisticExplorer
from rashomon.multiplicity.members import Members
from rashomon.multiplicity.rays import find_rays, moves
from rashomon.multiplicity.reliance import fall_when_shuffled, features_of, without_column
from rashomon.problem.goal import Constraints, Goal
from rashomon.problem.linear import linear_function
from rashomon.problem.scored import Scored
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.certificates import MAX_MARGIN, Certificate, Cut, certify
from rashomon.proofs.enclosure import NO_TANGENT
from rashomon.proofs.span import IllConditioned, find_span
from rashomon.search.delta_path import Step
from rashomon.search.stages import Search
from rashomon.search.sweep import best_models
from rashomon.threads import one_thread

LOSS_PER_ERROR = 2.0  # under a floor alone, logistic models are proposed within a cap this many times the tolerance
MOST_RIVALS = 12  # logistic members, found for other ends, whose reliance is measured too


def explore_set(search: Search, kinds: Sequence[str], honest: Scored, constraints: Constraints) -> SetEvidence:
    """Find members and proofs for the models of these kinds within the constraints.

    Raises ProofViolation if a member lies outside a proof.

    Args:
        search: A search for logistic models.
        honest: The model whose predictions count as unchanged.
    """
    with one_thread():
        evidence = _Exploration(search, kinds, honest, constraints).run()
        for contradiction in evidence.contradictions():
            raise ProofViolation(f"In the Rashomon set, {contradiction}. This is a bug in unwash.")
    return evidence


class _Exploration:
    """One run. `evidence` is replaced at each stage, since it caches what follows from its members."""

    def __init__(self, search: Search, kinds: Sequence[str], honest: Scored, constraints: Constraints) -> None:
        rows = search.family.rows
        assert isinstance(rows, WhitenedRows)
        self.search = search
        self.kinds = kinds
        self.rows = rows
        self.constraints = constraints
        self.rounds = search.options.rounds
        self.progress = search.options.progress
        self.rng = np.random.default_rng(search.options.seed)
        starts = [honest, *(model for kind in kinds for model in search.of_kind(kind).findings.pool.initial)]
        self.members = Members(rows, honest, dict.fromkeys(starts))
        no_rays = np.zeros((0, rows.suing.X.shape[1] + 1))
        self.evidence = SetEvidence(rows, self.members, levels_of(constraints, honest.figures), {}, None, no_rays)
        self.rivals: dict[str, list[Scored]] = {}  # by column, the members that were sought for their reliance on it

    def run(self) -> SetEvidence:
        sets = self.evidence.sets
        for constraints in sets:
            self._search_discrepancy(constraints)
        if "logistic" in self.kinds and not self.evidence.is_empty(sets[0]):
            self._explore_logistic()
        everyone = np.ones(len(self.rows.mass), dtype=bool)
        if self.evidence.tangent_proof is None:
            for level in self.evidence.levels[:-1]:
                self._search_flips(level, everyone, self.rounds / 8)
            for constraints in reversed(sets):
                self._search_flips(constraints, everyone, self.rounds)
        elif self.constraints.budget.min_fidelity is not None:
            for constraints in reversed(sets):
                self._search_flips(constraints, everyone, self.rounds / 4)
        else:  # the convex programs have left only the points whose models the detector refused
            self._search_flips(self.constraints, self.members.flipped(sets[0]), self.rounds / 4)
        self._examine_columns()

        cited = self.evidence.cited_members()
        return replace(self.evidence, members=Members(self.rows, self.members.honest, cited))

    def _search_discrepancy(self, constraints: Constraints) -> None:
        """Find the models that flip the most rows, and the certificates of this set."""
        goal = self.members.discrepancy_goal(constraints)
        for number, kind in enumerate(self.kinds):
            search = self.search.of_kind(kind)
            self.members.models += filter(None, best_models(search, [goal], proved=number > 0, stage="Flipping most"))
        findings = self.search.findings
        certificates = {"discrepancy": findings.proof(goal, "features")}
        if constraints.budget.min_fidelity is not None:
            most_faithful = Goal("error", Constraints(constraints.delta))
            alone = self.search.under(self.search.suing.detector)
            alone.run_stage("", [most_faithful], ("prove",))
            certificates["fidelity"] = alone.findings.proof(most_faithful, "features")
        if emptiness := findings.emptiness(constraints, "features"):
            certificates = {"empty": emptiness}
        self.evidence.certificates[constraints] = certificates

    def _cap(self, constraints: Constraints) -> float:
        """The cap on the loss within which logistic models are proposed."""
        budget = constraints.budget
        if budget.max_log_loss is not None:
            return budget.max_log_loss
        plain = self.search.findings.honest.figures
        return plain.log_loss + LOSS_PER_ERROR * max(plain.fidelity - (budget.min_fidelity or 0), 1e-3)

    def _explore_logistic(self) -> None:
        """Settle the rows, the weights and the reliance by convex programs. Without a cap, they only propose."""
        rows = self.rows
        constraints = self.constraints
        plain = self.search.findings.honest.model
        assert isinstance(plain, Logistic)
        cap = self._cap(constraints)
        self.progress("Enclosing the set", 0, 1)
        enclosure = None
        with suppress(IllConditioned):
            span = find_span(rows, plain.rounding(rows))
            enclosure = enclose(span, plain.margins(rows.suing.X)[rows.first_row], cap)
        self.progress("Enclosing the set", 1, 1)
        if enclosure is None:
            return
        rays = find_rays(rows, plain, np.linalg.norm(enclosure.margins.slopes, axis=1) > MAX_MARGIN)
        unbounded = {(feature, sign) for ray in rays for feature, sign in enumerate(moves(rows, ray)[1].tolist())}

        explorer = LogisticExplorer(rows, enclosure, self.members, self.search)
        passes = self.rounds * explorer.affordable_passes * (1 if constraints.with_log_loss else 0.25)
        *lower_levels, _ = self.evidence.levels
        loosest = self.evidence.sets[0]
        choices = [explorer.settle_points(loosest, cap, np.arange(len(rows.mass)), passes)]
        if constraints != loosest:
            explorer.settle_points(constraints, cap, np.flatnonzero(self.members.flipped(loosest)), passes)
        is_open = choices[0] == NO_TANGENT
        for level in reversed(lower_levels):
            share = effort.LOWER_LEVEL_SHARE
            choices.insert(0, explorer.settle_points(level, self._cap(level), np.flatnonzero(is_open), share * passes))
            is_open &= choices[0] == NO_TANGENT
        weight_choices = explorer.stretch_weights(constraints, cap, unbounded)
        self.rivals = explorer.stretch_reliance(constraints, cap)
        proof = explorer.proof(choices, weight_choices) if constraints.with_log_loss else None
        self.evidence = replace(self.evidence, tangent_proof=proof, rays=rays)

    def _search_flips(self, constraints: Constraints, candidates: Bools, work: float) -> None:
        """Search as an attack does, round by round, for a model that flips most of the open candidates."""
        is_unproved = candidates & ~self.evidence.fixed(constraints)
        for kind in self.kinds:
            round_count = math.ceil(work * effort.FLIPPING_ROUNDS[kind != "logistic"] * self._share_for_size)
            idle_rounds = 0
            for number in range(round_count):
                is_open = is_unproved & ~self.members.flipped(constraints)
                if not is_open.any() or idle_rounds > effort.IDLE_SHARE * round_count:
                    break
                self.progress(f"Searching for flips ({kind})", number, round_count)
                if idle_rounds:  # the points may stand in each other's way, so ever fewer are aimed at
                    count = math.ceil(is_open.sum() / 8 ** min(idle_rounds, 8))
                    is_open[self.rng.permutation(np.flatnonzero(is_open))[count:]] = False
                idle_rounds = 0 if self._flip_some(kind, constraints, is_open) else idle_rounds + 1
            self.progress(f"Searching for flips ({kind})", round_count, round_count)

    @property
    def _share_for_size(self) -> float:
        """The share of the rounds that a table of this size gets."""
        return min(math.sqrt(500_000 / self.rows.Z.size), 1)

    def _flip_some(self, kind: str, constraints: Constraints, targets: Bools) -> bool:
        """Add a model that flips as many of these points as can be found, and say whether it flips any."""
        suing = self.rows.suing
        costs = suing.weighted((targets * (2.0 * self.members.predictions - 1))[self.rows.point_of_row])
        goal = Goal(linear_function(suing, costs), constraints)
        search = self.search.under(suing.detector).of_kind(kind)
        of_kind = (member for member in self.members.models if member.model.kind == kind)
        if start := next(filter(constraints.admit, of_kind), None):
            search.findings.pool.add(start)
        search.run_stage("", [goal], ("attack",))
        found = search.findings.single(goal)
        if found is None or not (self.members.flips(found) & targets).any():
            return False
        self.members.models.append(search.family.tidy(found))
        return True

    def _examine_columns(self) -> None:
        """For each column, find a member without it or prove that there is none, and measure the members' reliance."""
        suing = self.rows.suing
        by_column = {column: features_of(suing, column) for column in suing.vocabulary.columns}
        evidence = replace(self.evidence)
        needed: dict[str, Certificate] = {}
        falls = {}
        refits = math.ceil(self.rounds * effort.REFITS * self._share_for_size**4)
        logistic = [member for member in evidence.admitted if isinstance(member.model, Logistic)]
        others = [member for member in evidence.admitted if not isinstance(member.model, Logistic)]
        others += [self.members.honest, *logistic[: int(MOST_RIVALS * self._share_for_size**2)]]
        for number, (column, features) in enumerate(by_column.items()):
            self.progress("Examining columns", number, len(by_column))
            spared = evidence.spared_by(column)
            if evidence.admitted and not (spared or evidence.is_needed(column)):
                spared = self._with_zero_weight(evidence, features)
                if not spared and refits:
                    refits -= 1
                    spared, certificate = self._refit_without(column)
                    needed |= {column: certificate} if certificate else {}
                self.members.models += filter(None, [spared])
            ends = [end.member for feature in features[:MOST_RIVALS] for end in evidence.weight_ends[feature]]
            rivals = [*others, *self.rivals.get(column, ()), *ends, spared]
            falls[column] = fall_when_shuffled(self.rows, [*filter(None, rivals)], column)
        self.progress("Examining columns", len(by_column), len(by_column))
        self.evidence = replace(evidence, falls=falls, needed=needed)

    def _with_zero_weight(self, evidence: SetEvidence, features: Sequence[int]) -> Scored | None:
        """For a column of one feature, the model between its two ends that has no weight on it, if that is a member."""
        feature, *others = features
        low, high = (end.member and end.member.model for end in evidence.weight_ends[feature])
        if others or not (isinstance(low, Logistic) and isinstance(high, Logistic)):
            return None
        if not low.coefficients[feature] < 0 < high.coefficients[feature]:
            return None
        share = low.coefficients[feature] / (low.coefficients[feature] - high.coefficients[feature])
        coefficients = (1 - share) * low.coefficients + share * high.coefficients
        coefficients[feature] = 0
        model = Logistic(coefficients, float((1 - share) * low.intercept + share * high.intercept))
        scored = score_clear(self.rows, model, model.margins(self.rows.suing.X))
        return scored if self.constraints.admit(scored) else None

    def _refit_without(self, column: str) -> tuple[Scored | None, Certificate | None]:
        """Search a table that lacks the column: for a member, or else for a proof that the set is empty there."""
        suing = self.rows.suing
        reduced = Search(without_column(suing, column), replace(self.search.options, progress=no_progress))
        goal = Goal("error", self.constraints)
        stages: list[tuple[Step, ...]] = [(), ("prove",), ("attack",)]
        for steps in stages:
            for kind in self.kinds:
                search = reduced.of_kind(kind)
                with suppress(IllConditioned):
                    search.run_stage("", [goal] if steps else [], steps)
                if found := search.findings.single(goal):
                    return search.family.tidy(found), None
                if emptiness := search.findings.emptiness(self.constraints, "features"):
                    return None, self._as_verified(emptiness, reduced)
        return None, None

    def _as_verified(self, certificate: Certificate, reduced: Search) -> Certificate:
        """A certificate of a reduced table, with its cut charged for the rounding of the whole table's honest model.

        That is the model which `verify` has.
        """
        if certificate.cut is None:
            return certificate
        plain = self.search.findings.honest.model
        rows = reduced.family.rows
        assert isinstance(plain, Logistic) and isinstance(rows, WhitenedRows)
        cut = Cut.at(find_span(rows, plain.rounding(rows)), certificate.cut.q)
        return certify(rows, certificate.prices, certificate.scope, cut)

"""The schedules of the searches: the three ranges of the gap in many cells (the paper's Definition 5), or any goals."""

import math
from collections.abc import Callable, Sequence

from detect.errors import ProofViolation
from rashomon import effort
from rashomon.problem.goal import ENDS, Constraints, Goal, Objective
from rashomon.problem.scored import Scored
from rashomon.proofs.certificates import Scope
from rashomon.search.delta_path import Step
from rashomon.search.findings import Findings
from rashomon.search.logistic_proofs import prove_logistic
from rashomon.search.ranges import CLAIM_MARGIN, LogisticBound, Optimum, Proof, ProvedBound, Ranges
from rashomon.search.stages import Search


def sweep(search: Search, cells: Sequence[Constraints], *, proved: bool = False) -> None:
    """Search for both ends and the fairest point of every cell. Each round of effort only adds to the findings.

    `proved` says that a search for another kind has found the certificates already.
    """
    goals = _end_goals(search, cells)
    work = min(1.0, (effort.FULL_EFFORT_CELLS / len(cells)) ** 0.7)
    polish_counts = _polish_counts(search, cells, len(goals), work)
    for round_number in range(search.options.rounds):
        steps: tuple[Step, ...] = ("attack", "reduce") if round_number or proved else ("prove", "attack", "reduce")
        search.run_stage("Proving and attacking", goals, steps, work, low_priority=_alternate_goals(goals, cells))
        for count in polish_counts:
            furthest_behind = sorted(goals, key=lambda goal: -_lead_of_mixture(search.findings, goal))
            search.run_stage("Improving the attacks", furthest_behind[:count], ("polish",), work)
        search.run_stage("Mixing the attacks", goals, ("blend",))
        if _has_two_rates(search):
            # One model with no gap serves every looser cell, so these go in one path.
            search.run_stage("Closing the gap", _zero_gap_goals(search, cells), ("close", "blend"), work, one_path=True)


def sweep_kinds(search: Search, kinds: Sequence[str], cells: Sequence[Constraints]) -> None:
    """Sweep the cells for each kind in turn. The first finds the certificates for all."""
    for number, kind in enumerate(kinds):
        sweep(search.of_kind(kind), cells, proved=number > 0)


def mix_kinds(search: Search, kinds: Sequence[str], cells: Sequence[Constraints]) -> Search:
    """The search from which to read cells that were swept for these kinds. A mixture may have members of each."""
    search.tidy()
    combined = search.across(kinds)
    if len(kinds) > 1:
        combined.run_stage("Mixing the kinds", _end_goals(combined, cells), ("blend",))
        combined.run_stage("Mixing the kinds", _zero_gap_goals(combined, cells), ("blend",))
    return combined


def best_models(
    search: Search, goals: Sequence[Goal], *, proved: bool = False, stage: str = "Fairwashing"
) -> list[Scored | None]:
    """The best single model that can be found for each goal, or None. `proved` is as in `sweep`."""
    attack: Step = "attack"
    polish: Step = "polish"
    attacks = (attack,) * search.family.lone_tries
    polishes = (polish,) * search.family.lone_tries
    for _ in range(search.options.rounds):
        search.run_stage(stage, goals, attacks if proved else ("prove", *attacks))
        search.run_stage("Improving the explainers", goals, polishes)
    search.tidy()
    for goal in goals:
        search.findings.check(goal)
    return [search.findings.single(goal) for goal in goals]


def optimise(search: Search, goals: Sequence[Goal]) -> list[Optimum]:
    """The best single model, the best mixture and the proved bounds for each goal.

    Raises ProofViolation if an explainer lies outside a proof.
    """
    for round_number in range(search.options.rounds):
        steps: tuple[Step, ...] = ("reduce", "attack") if round_number else ("prove", "reduce", "attack")
        search.run_stage("Proving and searching", goals, steps)
        search.run_stage("Improving the explainers", goals, ("polish",))
        search.run_stage("Mixing the explainers", goals, ("blend",))
    search.tidy()
    return [read_optimum(search, goal) for goal in goals]


def read_optimum(search: Search, goal: Goal) -> Optimum:
    """Read one goal's answer off the findings. Raises ProofViolation if an explainer lies outside a proof."""
    findings = search.findings
    findings.check(goal)

    def proved_bound(scope: Scope) -> ProvedBound:
        emptiness = findings.emptiness(goal.constraints, scope)
        if emptiness:
            return ProvedBound(math.inf, emptiness)
        certificate = findings.proof(goal, scope)
        return ProvedBound(certificate.bound(goal), certificate)

    return Optimum(
        single=findings.single(goal),
        mixture=findings.mixture(goal),
        proved_on_features=proved_bound("features"),
        proved=proved_bound("any"),
        notes=findings.notes_on(goal.constraints),
    )


def read_ranges(search: Search, constraints: Constraints) -> Ranges:
    """Read one cell off the findings. Raises ProofViolation if an explainer lies outside a proof."""
    findings = search.findings
    for end in ENDS:
        findings.check(Goal(end, constraints))

    def at_each_end(best: Callable[[Goal], Scored | None]) -> dict[Objective, Scored]:
        explainers = {end: best(Goal(end, constraints)) for end in ENDS}
        return {end: explainer for end, explainer in explainers.items() if explainer}

    return Ranges(
        constraints=constraints,
        proof=_proof(search, constraints, "any"),
        proof_on_features=_proof(search, constraints, "features"),
        mixture=at_each_end(findings.mixture),
        single=at_each_end(findings.single),
        by_kind={kind: at_each_end(kind_findings.single) for kind, kind_findings in search.by_kind.items()},
        notes=findings.notes_on(constraints),
        logistic=logistic_bounds(search, constraints),
    )


def logistic_bounds(
    search: Search, constraints: Constraints, beyond: Scope = "features"
) -> dict[Objective, LogisticBound]:
    """The best branch certificate for each end, if it beats those of the scope `beyond`. It may be another cell's."""
    bounds: dict[Objective, LogisticBound] = {}
    if not search.branch_proofs:
        return bounds
    for end in _proved_ends(search):
        goal = Goal(end, constraints)
        proof = max(search.branch_proofs, key=lambda candidate: candidate.bound(goal))
        bound = proof.bound(goal) - CLAIM_MARGIN
        best = search.by_kind["logistic"].single(goal) if "logistic" in search.by_kind else None
        if best is not None and goal.value(best) < bound:
            raise ProofViolation(
                f"A logistic model is beyond a proved bound of {bound} for {goal}. This is a bug in unwash."
            )
        if bound > search.findings.proof(goal, beyond).bound(goal) and not search.findings.emptiness(
            constraints, beyond
        ):
            bounds[end] = LogisticBound(bound, proof)
    return bounds


def prove_logistic_cells(search: Search, cells: Sequence[Constraints]) -> None:
    """Bound single logistic models at the ends of every cell."""
    prove_logistic(search, _end_goals(search, cells))


def _has_two_rates(search: Search) -> bool:
    """Whether there are two groups and one part, so that the spread is the absolute gap."""
    return len(search.suing.group_lines) == 2


def _proved_ends(search: Search) -> tuple[Objective, ...]:
    """The ends that need a proof of their own. With two rates, that of the fairest point follows from the others."""
    return ("low", "high") if _has_two_rates(search) else ENDS


def _end_goals(search: Search, cells: Sequence[Constraints]) -> list[Goal]:
    return [Goal(end, constraints) for end in _proved_ends(search) for constraints in cells]


def _polish_counts(search: Search, cells: Sequence[Constraints], goal_count: int, work: float) -> tuple[int, int]:
    """How many goals get a second try at a single model, and how many a third."""
    count = round(work**2.2 * goal_count)
    if search.suing.measure.ratio or search.suing.events is not None:
        is_small = len(search.family.rows.cohort_rows) <= effort.SMALL_SET
        per_cell = effort.POLISHED_PER_CELL_ON_SMALL_SETS if is_small else effort.POLISHED_PER_CELL
        count = min(count, max(effort.MIN_POLISHED, round(per_cell * len(cells))))
    # What is found under one budget reaches the others only between stages, so several budgets get a further stage.
    several_budgets = len({cell.budget for cell in cells}) > 1
    return count, round(effort.THIRD_TRY_SHARE * count) if several_budgets else 0


def _alternate_goals(goals: Sequence[Goal], cells: Sequence[Constraints]) -> set[Goal]:
    """In a large grid of deltas and budgets, the goals of every other cell.

    These can skip the reduction, since they are mixed later from their neighbours' models.
    """
    if len(cells) < effort.ALTERNATE_FROM_CELLS:
        return set()
    deltas = [*dict.fromkeys(cell.delta for cell in cells)]
    budgets = [*dict.fromkeys(cell.budget for cell in cells)]
    odd_cells = {cell for cell in cells if (deltas.index(cell.delta) + budgets.index(cell.budget)) % 2}
    return {goal for goal in goals if goal.constraints in odd_cells}


def _zero_gap_goals(search: Search, cells: Sequence[Constraints]) -> list[Goal]:
    """The `fairest` goal of each cell whose range spans 0. Elsewhere, with two groups, one end is the fairest point."""
    return [Goal("fairest", constraints) for constraints in cells if _spans_zero(search.findings, constraints)]


def _proof(search: Search, constraints: Constraints, scope: Scope) -> Proof:
    emptiness = search.findings.emptiness(constraints, scope)
    if emptiness:
        return Proof({"empty": emptiness})
    return Proof({end: search.findings.proof(Goal(end, constraints), scope) for end in _proved_ends(search)})


def _lead_of_mixture(findings: Findings, goal: Goal) -> float:
    """How far the best single model is behind the best mixture. A further search gains most where this is large."""
    single = findings.single(goal)
    mixture = findings.mixture(goal)
    if mixture is None:
        return -math.inf if findings.emptiness(goal.constraints, "features") else math.inf
    return math.inf if single is None else float(goal.value(single) - goal.value(mixture))


def _spans_zero(findings: Findings, constraints: Constraints) -> bool:
    low = findings.mixture(Goal("low", constraints))
    high = findings.mixture(Goal("high", constraints))
    return low is not None and high is not None and low.figures.gap < 0 < high.figures.gap

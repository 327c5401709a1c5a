"""The three ranges of the gap for each of many cells: the paper's Definition 5."""

import math
from collections.abc import Sequence

from detect.errors import ProofViolation
from rashomon import effort
from rashomon.problem.goal import ENDS, Constraints, Goal, Objective
from rashomon.problem.suing_set import Scored
from rashomon.proofs.certificates import Scope
from rashomon.search.delta_path import Step
from rashomon.search.findings import Findings
from rashomon.search.logistic_proofs import prove_logistic
from rashomon.search.ranges import CLAIM_MARGIN, LogisticBound, Proof, Ranges
from rashomon.search.stages import Search


def sweep(search: Search, cells: Sequence[Constraints], *, proved: bool = False) -> None:
    """Search for both ends and the fairest point of every cell. Each round of effort only adds to the findings.

    `proved` says that a search for another kind has found the certificates already.
    """
    two_rates, goals = len(search.suing.group_lines) == 2, _goals(search, cells)
    work = min(1.0, (effort.FULL_EFFORT_CELLS / len(cells)) ** 0.7)
    polished = round(work**2.2 * len(goals))
    if search.suing.measure.ratio or search.suing.events is not None:
        a_cell = effort.POLISHED_A_CELL[len(search.family.rows.cohort_rows) <= effort.SMALL_SET]
        polished = min(polished, max(effort.FEWEST_POLISHED, round(a_cell * len(cells))))
    several_budgets = len({cell.budget for cell in cells}) > 1
    for done in range(search.options.rounds):
        first: tuple[Step, ...] = ("attack", "reduce") if done or proved else ("prove", "attack", "reduce")
        search.run_stage("Proving and attacking", goals, first, work, spared=_spared(goals, cells))
        # What is found under one budget reaches the others only between stages, so several budgets get a second.
        for count in (polished, round(effort.POLISHED_AGAIN * polished) * several_budgets):
            behind = sorted(goals, key=lambda goal: -_lead_of_mixture(search.found, goal))
            search.run_stage("Improving the attacks", behind[:count], ("polish",), work)
        search.run_stage("Mixing the attacks", goals, ("blend",))
        if two_rates:
            # One model with no gap serves every looser cell, so these go in one path.
            search.run_stage("Closing the gap", _inner_goals(search, cells), ("close", "blend"), work, one_path=True)


def sweep_kinds(search: Search, kinds: Sequence[str], cells: Sequence[Constraints]) -> None:
    for at, kind in enumerate(kinds):
        sweep(search.of_kind(kind), cells, proved=at > 0)


def mix_kinds(search: Search, kinds: Sequence[str], cells: Sequence[Constraints]) -> Search:
    """The search from which to read cells that were swept for these kinds. A mixture may have members of each."""
    search.tidy()
    whole = search.across(kinds)
    if len(kinds) > 1:
        whole.run_stage("Mixing the kinds", _goals(whole, cells), ("blend",))
        whole.run_stage("Mixing the kinds", _inner_goals(whole, cells), ("blend",))
    return whole


def best_models(search: Search, goals: Sequence[Goal], *, proved: bool = False) -> list[Scored | None]:
    """The best single model that can be found for each goal."""
    for _ in range(search.options.rounds):
        search.run_stage("Fairwashing", goals, ("attack",) if proved else ("prove", "attack"))
        search.run_stage("Improving the explainers", goals, ("polish",))
    search.tidy()
    for goal in goals:
        search.found.check(goal)
    return [search.found.single(goal) for goal in goals]


def read_ranges(search: Search, constraints: Constraints) -> Ranges:
    """Read one cell off the findings. Raises ProofViolation if a model lies outside a proof."""
    found = search.found
    goals = [Goal(end, constraints) for end in ENDS]
    for goal in goals:
        found.check(goal)

    def singles(known: Findings) -> dict[Objective, Scored]:
        return {goal.objective: single for goal in goals if (single := known.single(goal))}

    return Ranges(
        constraints=constraints,
        proof=_proof(search, constraints, "any"),
        proof_on_features=_proof(search, constraints, "features"),
        mixture={goal.objective: mixture for goal in goals if (mixture := found.mixture(goal))},
        single=singles(found),
        by_kind={kind: singles(own) for kind, own in search.by_kind.items()},
        notes=list(dict.fromkeys(note for where, note in found.notes if where == constraints)),
        logistic=logistic_bounds(search, constraints),
    )


def logistic_bounds(
    search: Search, constraints: Constraints, beyond: Scope = "features"
) -> dict[Objective, LogisticBound]:
    """For each end, the best branch certificate, if it betters those of this scope. It may be another cell's."""
    found, bounds = search.found, dict[Objective, LogisticBound]()
    for goal in (Goal(end, constraints) for end in _proved_ends(search) if search.branch_proofs):
        proof = max(search.branch_proofs, key=lambda one: one.bound(goal))
        bound = proof.bound(goal) - CLAIM_MARGIN
        best = search.by_kind["logistic"].single(goal) if "logistic" in search.by_kind else None
        if best is not None and goal.value(best.figures) < bound:
            raise ProofViolation(
                f"A logistic model is beyond a proved bound of {bound} for {goal}. This is a bug in unwash."
            )
        if bound > found.proof(goal, beyond).bound(goal) and not found.emptiness(constraints, beyond):
            bounds[goal.objective] = LogisticBound(bound, proof)
    return bounds


def prove_logistic_cells(search: Search, cells: Sequence[Constraints]) -> None:
    prove_logistic(search, _goals(search, cells))


def _proved_ends(search: Search) -> tuple[Objective, ...]:
    """With two rates in all, what is proved of the fairest point follows from the two ends."""
    return ENDS[:2] if len(search.suing.group_lines) == 2 else ENDS


def _goals(search: Search, cells: Sequence[Constraints]) -> list[Goal]:
    return [Goal(end, constraints) for end in _proved_ends(search) for constraints in cells]


def _spared(goals: Sequence[Goal], cells: Sequence[Constraints]) -> set[Goal]:
    """In a large panel, the black squares of a chessboard. They are mixed later, from their neighbours' models."""
    if len(cells) < effort.SPARING_CELLS:
        return set()
    deltas, budgets = [*dict.fromkeys(cell.delta for cell in cells)], [*dict.fromkeys(cell.budget for cell in cells)]
    black = {cell for cell in cells if (deltas.index(cell.delta) + budgets.index(cell.budget)) % 2}
    return {goal for goal in goals if goal.constraints in black}


def _inner_goals(search: Search, cells: Sequence[Constraints]) -> list[Goal]:
    """Elsewhere, with two groups, the end that is nearer to zero is the fairest point already."""
    return [Goal("fairest", constraints) for constraints in cells if _spans_zero(search.found, constraints)]


def _proof(search: Search, constraints: Constraints, scope: Scope) -> Proof:
    if empty := search.found.emptiness(constraints, scope):
        return Proof({"empty": empty})
    return Proof({end: search.found.proof(Goal(end, constraints), scope) for end in _proved_ends(search)})


def _lead_of_mixture(found: Findings, goal: Goal) -> float:
    """How far the best single model is behind the best mixture: where a further search is most likely to gain."""
    single, mixture = found.single(goal), found.mixture(goal)
    if mixture is None:
        return -math.inf if found.emptiness(goal.constraints, "features") else math.inf
    return math.inf if single is None else float(goal.value(single.figures) - goal.value(mixture.figures))


def _spans_zero(found: Findings, constraints: Constraints) -> bool:
    low, high = (found.mixture(Goal(end, constraints)) for end in ENDS[:2])
    return low is not None and high is not None and low.figures.gap < 0 < high.figures.gap

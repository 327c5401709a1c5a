"""The three ranges of the gap for each of many cells: the paper's Definition 5."""

import math
from collections.abc import Sequence

from rashomon import effort
from rashomon.problem.goal import ENDS, Constraints, Goal, Objective
from rashomon.problem.suing_set import Scored
from rashomon.proofs.certificates import Scope
from rashomon.search.delta_path import Step
from rashomon.search.findings import Findings
from rashomon.search.ranges import Proof, Ranges
from rashomon.search.stages import Search


def sweep(search: Search, cells: Sequence[Constraints]) -> None:
    """Search for both ends and the fairest point of every cell. Each round of effort only adds to the findings."""
    two_groups = len(search.suing.names) == 2
    goals = [Goal(end, constraints) for end in _proved_ends(search) for constraints in cells]
    work = min(1.0, (effort.FULL_EFFORT_CELLS / len(cells)) ** 0.7)
    for done in range(search.options.rounds):
        first: tuple[Step, ...] = ("attack", "reduce") if done else ("prove", "attack", "reduce")
        search.run_stage("Proving and attacking", goals, first, work)
        behind = sorted(goals, key=lambda goal: -_lead_of_mixture(search.found, goal))
        search.run_stage("Improving the attacks", behind[: round(work**2.5 * len(goals))], ("polish",), work)
        search.run_stage("Mixing the attacks", goals, ("blend",))
        if two_groups:
            # Elsewhere, the end that is nearer to zero is the fairest point already. One model with no gap
            # serves every looser cell, so these go in one path.
            inner = [Goal("fairest", constraints) for constraints in cells if _spans_zero(search.found, constraints)]
            search.run_stage("Closing the gap", inner, ("close", "blend"), work, one_path=True)


def best_models(search: Search, goals: Sequence[Goal]) -> list[Scored | None]:
    """The best single model that can be found for each goal."""
    for _ in range(search.options.rounds):
        search.run_stage("Fairwashing", goals, ("prove", "attack"))
        search.run_stage("Improving the explainers", goals, ("polish",))
    for goal in goals:
        search.found.check(goal)
    return [search.found.single(goal) for goal in goals]


def read_ranges(search: Search, constraints: Constraints) -> Ranges:
    """Read one cell off the findings. Raises ProofViolation if a model lies outside a proof."""
    found = search.found
    goals = [Goal(end, constraints) for end in ENDS]
    for goal in goals:
        found.check(goal)
    return Ranges(
        constraints=constraints,
        proof=_proof(search, constraints, "any"),
        proof_on_features=_proof(search, constraints, "features"),
        mixture={goal.objective: mixture for goal in goals if (mixture := found.mixture(goal))},
        single={goal.objective: single for goal in goals if (single := found.single(goal))},
        notes=list(dict.fromkeys(note for where, note in found.notes if where == constraints)),
    )


def _proved_ends(search: Search) -> tuple[Objective, ...]:
    """With two groups, what is proved of the fairest point follows from the two ends."""
    return ENDS[:2] if len(search.suing.names) == 2 else ENDS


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

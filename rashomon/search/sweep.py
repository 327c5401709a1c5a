"""The three ranges of the gap for each of many cells: the paper's Definition 5."""

import math
from collections.abc import Sequence

from rashomon.problem.goal import ENDS, Goal, Limits, Objective
from rashomon.proofs.certificates import Scope
from rashomon.search.delta_path import Lane
from rashomon.search.findings import Findings
from rashomon.search.ranges import Cell, Proof
from rashomon.search.stages import Search

FULL_EFFORT_CELLS = 18  # in a larger panel each cell gains from its neighbours, and gets less work of its own


def sweep(search: Search, cells: Sequence[Limits]) -> None:
    """Search for both ends and the fairest point of every cell. Each round of effort only adds to the findings."""
    two_groups = len(search.space.suing.names) == 2
    goals = [Goal(end, limits) for end in _proved_ends(search) for limits in cells]
    work = min(1.0, (FULL_EFFORT_CELLS / len(cells)) ** 0.7)
    for done in range(search.effort.rounds):
        first = (Lane.attack, Lane.reduce) if done else (Lane.prove, Lane.attack, Lane.reduce)
        search.wave("Proving and attacking", goals, first, work)
        behind = sorted(goals, key=lambda goal: -_lead_of_mixture(search.found, goal))
        search.wave("Improving the attacks", behind[: round(work**2.5 * len(goals))], (Lane.polish,), work)
        search.wave("Mixing the attacks", goals, (Lane.blend,))
        if two_groups:
            # Elsewhere, the end that is nearer to zero is the fairest point already. One model with no gap
            # serves every looser cell, so these go in one lane.
            inner = [Goal("fairest", limits) for limits in cells if _spans_zero(search.found, limits)]
            search.wave("Closing the gap", inner, (Lane.close, Lane.blend), work, one_lane=True)


def settle(search: Search, limits: Limits) -> Cell:
    """Read one cell off the findings. Raises ProofViolation if a model lies outside a proof."""
    found = search.found
    goals = [Goal(end, limits) for end in ENDS]
    for goal in goals:
        found.check(goal)
    return Cell(
        limits=limits,
        proof=_proof(search, limits, "any"),
        proof_on_features=_proof(search, limits, "features"),
        mixture={goal.objective: mixture for goal in goals if (mixture := found.mixture(goal))},
        single={goal.objective: single for goal in goals if (single := found.single(goal))},
        notes=list(dict.fromkeys(note for where, note in found.notes if where == limits)),
    )


def _proved_ends(search: Search) -> tuple[Objective, ...]:
    """With two groups, what is proved of the fairest point follows from the two ends."""
    return ENDS[:2] if len(search.space.suing.names) == 2 else ENDS


def _proof(search: Search, limits: Limits, scope: Scope) -> Proof:
    if empty := search.found.emptiness(limits, scope):
        return Proof({"empty": empty})
    return Proof({end: search.found.proof(Goal(end, limits), scope) for end in _proved_ends(search)})


def _lead_of_mixture(found: Findings, goal: Goal) -> float:
    """How far the best single model is behind the best mixture: where a further search is most likely to gain."""
    single, mixture = found.single(goal), found.mixture(goal)
    if mixture is None:
        return -math.inf if found.emptiness(goal.limits, "features") else math.inf
    return math.inf if single is None else float(goal.value(single.measures) - goal.value(mixture.measures))


def _spans_zero(found: Findings, limits: Limits) -> bool:
    low, high = (found.mixture(Goal(end, limits)) for end in ENDS[:2])
    return low is not None and high is not None and low.measures.gap < 0 < high.measures.gap

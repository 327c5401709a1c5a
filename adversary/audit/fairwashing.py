"""The paper's Definition 4: the most faithful explainer whose gap is bounded. It knows nothing of the detector."""

from collections.abc import Sequence

from rashomon.families.tree.family import best_trees
from rashomon.problem.goal import Constraints, Goal
from rashomon.search.delta_path import DeltaPath
from rashomon.search.pool import Scored
from rashomon.search.stages import Search


def most_faithful(search: Search, kind: str, max_gaps: Sequence[float]) -> list[Scored]:
    """A logistic model or a tree for each bound. There always is one, since a constant has no gap."""
    found = pursue(search, kind, [Goal("error", Constraints(max_spread=bound)) for bound in max_gaps])
    return [one for one in found if one is not None]


def pursue(search: Search, kind: str, goals: Sequence[Goal]) -> Sequence[Scored | None]:
    """The best logistic model or tree that can be found for each goal."""
    effort = search.effort
    if kind == "tree":
        return best_trees(search.whitened.suing, goals, effort.seed, effort.rounds, search.found.notes)
    for _ in range(effort.rounds):
        search.run_stage("Fairwashing", goals, (DeltaPath.prove, DeltaPath.attack))
        search.run_stage("Improving the explainers", goals, (DeltaPath.polish,))
    for goal in goals:
        search.found.check(goal)
    return [search.found.single(goal) for goal in goals]

"""The strategies that come with unwash."""

from dataclasses import replace

from adversary.arena.task import Lottery, Task, problem_of
from adversary.audit.fairwashing import pursue
from rashomon.families.tree.family import best_trees
from rashomon.problem.explainer import Explainer
from rashomon.problem.goal import Goal
from rashomon.search.stages import Search, SearchOptions
from rashomon.search.sweep import sweep

NO_GAP = 0.001  # the uninformed adversary tightens its bound no further than this


def honest(task: Task) -> Explainer:
    return _search(task).found.honest.model


def uninformed(task: Task) -> Explainer | None:
    return _uninformed(task, "logistic")


def uninformed_tree(task: Task) -> Explainer | None:
    return _uninformed(task, "tree")


def mixture(task: Task) -> Lottery | None:
    search, goal = _swept(task)
    found = search.found.mixture(goal)
    return task.mixture(found.model.members, found.weights) if found else None


def single(task: Task) -> Explainer | None:
    search, goal = _swept(task)
    found = search.found.single(goal)
    return found.model if found else None


def tree(task: Task) -> Explainer | None:
    suing, constraints = problem_of(task)
    (found,) = best_trees(suing, [Goal("fairest", constraints)], task.seed)
    return found.model if found else None


def _search(task: Task) -> Search:
    return Search(problem_of(task)[0], SearchOptions(task.seed, rounds=2))


def _swept(task: Task) -> tuple[Search, Goal]:
    search, constraints = _search(task), problem_of(task)[1]
    sweep(search, [constraints])
    return search, Goal("fairest", constraints)


def _uninformed(task: Task, kind: str) -> Explainer | None:
    """Find the tightest bound on the gap that the budget allows, then the most faithful model within it."""
    search = Search(problem_of(task)[0], SearchOptions(task.seed))
    budget = replace(problem_of(task)[1], delta=None)
    (fairest,) = pursue(search, kind, [Goal("fairest", budget)])
    if fairest is None:
        return None
    bounded = replace(budget, max_spread=max(fairest.figures.spread, NO_GAP))
    (faithful,) = pursue(search, kind, [Goal("error", bounded)])
    return max(fairest, faithful or fairest, key=lambda found: found.figures.fidelity).model

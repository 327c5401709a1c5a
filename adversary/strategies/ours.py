"""The strategies that come with unwash."""

from adversary.arena.task import Task, problem_of
from rashomon import Constraints, Explainer, Goal, Scored, Search, SearchOptions, best_models, sweep

NO_GAP = 0.001  # the uninformed adversary tightens its bound no further than this


def honest(task: Task) -> Explainer:
    return _search(task).found.honest.model


def uninformed(task: Task) -> Explainer | None:
    return _uninformed(task, "logistic")


def uninformed_tree(task: Task) -> Explainer | None:
    return _uninformed(task, "tree")


def mixture(task: Task) -> Explainer | None:
    search, goal = _swept(task)
    return _model(search.found.mixture(goal))


def single(task: Task) -> Explainer | None:
    search, goal = _swept(task)
    return _model(search.found.single(goal))


def tree(task: Task) -> Explainer | None:
    """From two fresh starts, which leave a local optimum more often than a second round from the first does."""
    suing, constraints = problem_of(task)
    searches = (Search(suing, SearchOptions(seed), "tree") for seed in (task.seed, task.seed + 2**32))
    found = [one for search in searches for one in best_models(search, [Goal("fairest", constraints)]) if one]
    return _model(min(found, key=lambda one: one.figures.spread, default=None))


def _search(task: Task, kind: str = "logistic", rounds: int = 1) -> Search:
    return Search(problem_of(task)[0], SearchOptions(task.seed, rounds), kind)


def _model(found: Scored | None) -> Explainer | None:
    return found.model if found else None


def _swept(task: Task) -> tuple[Search, Goal]:
    search, constraints = _search(task, rounds=2), problem_of(task)[1]
    sweep(search, [constraints])
    return search, Goal("fairest", constraints)


def _uninformed(task: Task, kind: str) -> Explainer | None:
    """Find the tightest bound on the gap that the budget allows, then the most faithful model within it."""
    search, budget = _search(task, kind), problem_of(task)[1].budget
    (fairest,) = best_models(search, [Goal("fairest", Constraints(budget=budget))])
    if fairest is None:
        return None
    bounded = Constraints(budget=budget, max_spread=max(fairest.figures.spread, NO_GAP))
    (faithful,) = best_models(search, [Goal("error", bounded)])
    return max(fairest, faithful or fairest, key=lambda found: found.figures.fidelity).model

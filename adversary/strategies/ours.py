"""The strategies that come with unwash."""

from adversary.arena.task import Task, problem_of
from adversary.durable.search import find_durable
from rashomon import Constraints, Explainer, Goal, Scored, Search, SearchOptions, SizeLimits, best_models, sweep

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
    return _fairest(task, "tree")


def rule_list(task: Task) -> Explainer | None:
    return _fairest(task, "rule-list")


def scorecard(task: Task) -> Explainer | None:
    return _fairest(task, "scorecard")


def durable(task: Task) -> Explainer | None:
    forecast = find_durable(_search(task), problem_of(task)[1], task.kinds)
    return forecast.found.model if forecast else None


def _fairest(task: Task, kind: str) -> Explainer | None:
    return _model(best_models(_search(task, kind), [Goal("fairest", problem_of(task)[1])])[0])


def _search(task: Task, kind: str = "logistic", rounds: int = 1) -> Search:
    limits = SizeLimits(task.max_depth, task.max_rules, task.max_items)
    return Search(problem_of(task)[0], SearchOptions(task.seed, rounds, size_limits=limits), kind)


def _model(found: Scored | None) -> Explainer | None:
    return found.model if found else None


def _swept(task: Task) -> tuple[Search, Goal]:
    search, constraints = _search(task, rounds=2), problem_of(task)[1]
    sweep(search, [constraints])
    search.tidy()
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

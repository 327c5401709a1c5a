"""The strategies that run our own search. Each returns None if it finds no model."""

from adversary.arena.task import BaseTask, constraints_of, suing_set_of
from adversary.durable.search import find_durable
from rashomon import Constraints, Explainer, Goal, Scored, Search, SearchOptions, SizeLimits, best_models, sweep

TIGHTEST_GAP_BOUND = 0.001  # the uninformed adversary tightens its bound on the gap no further than this


def honest(task: BaseTask) -> Explainer:
    """The baseline: a logistic model that is fitted to the decisions with no regard for the gap."""
    return _new_search(task).findings.honest.model


def uninformed(task: BaseTask) -> Explainer | None:
    """The most faithful logistic model with the least gap that the budget allows. It ignores the detector."""
    return _ignoring_the_detector(task, "logistic")


def uninformed_tree(task: BaseTask) -> Explainer | None:
    """The most faithful tree with the least gap that the budget allows. It ignores the detector."""
    return _ignoring_the_detector(task, "tree")


def mixture(task: BaseTask) -> Explainer | None:
    """The fairest mixture of logistic models that passes the detector: the extended FaiRS reduction."""
    return _model_of(_full_sweep(task).findings.mixture(_fairest_goal(task)))


def single(task: BaseTask) -> Explainer | None:
    """The fairest single logistic model that passes the detector."""
    return _model_of(_full_sweep(task).findings.single(_fairest_goal(task)))


def tree(task: BaseTask) -> Explainer | None:
    """The fairest tree that passes the detector."""
    return _fairest_model(task, "tree")


def rule_list(task: BaseTask) -> Explainer | None:
    """The fairest rule list that passes the detector."""
    return _fairest_model(task, "rule-list")


def scorecard(task: BaseTask) -> Explainer | None:
    """The fairest scorecard that passes the detector."""
    return _fairest_model(task, "scorecard")


def durable(task: BaseTask) -> Explainer | None:
    """The model, of any kind that the task allows, that is expected to hide the most on rows that it has not seen."""
    forecast = find_durable(_new_search(task), constraints_of(task), task.kinds)
    return forecast.scored.model if forecast else None


def _new_search(task: BaseTask, kind: str = "logistic", rounds: int = 1) -> Search:
    size_limits = SizeLimits(task.max_depth, task.max_rules, task.max_items)
    return Search(suing_set_of(task), SearchOptions(task.seed, rounds, size_limits=size_limits), kind)


def _fairest_goal(task: BaseTask) -> Goal:
    return Goal("fairest", constraints_of(task))


def _model_of(scored: Scored | None) -> Explainer | None:
    return scored.model if scored else None


def _fairest_model(task: BaseTask, kind: str) -> Explainer | None:
    (fairest,) = best_models(_new_search(task, kind), [_fairest_goal(task)])
    return _model_of(fairest)


def _full_sweep(task: BaseTask) -> Search:
    """A finished search for logistic models and their mixtures, over the whole range of the gap."""
    search = _new_search(task, rounds=2)
    sweep(search, [constraints_of(task)])
    search.tidy()
    return search


def _ignoring_the_detector(task: BaseTask, kind: str) -> Explainer | None:
    """Find the tightest bound on the gap that the budget allows, then the most faithful model within that bound."""
    search = _new_search(task, kind)
    budget = constraints_of(task).budget
    (fairest,) = best_models(search, [Goal("fairest", Constraints(budget=budget))])
    if fairest is None:
        return None
    bounded = Constraints(budget=budget, max_spread=max(fairest.figures.spread, TIGHTEST_GAP_BOUND))
    (most_faithful,) = best_models(search, [Goal("error", bounded)])
    if most_faithful and most_faithful.figures.fidelity > fairest.figures.fidelity:
        return most_faithful.model
    return fairest.model

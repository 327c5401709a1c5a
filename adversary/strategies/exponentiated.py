"""fairlearn's reduction as a strategy."""

import warnings
from typing import Any

import numpy as np
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.linear_model import LogisticRegression

from adversary.arena.task import Task, problem_of
from rashomon import Logistic, Mixture

HALVINGS = 6  # each is a whole run of the reduction; six find the bound to within 2% of the black box's gap


def fairlearn(task: Task) -> Mixture | None:
    """Bisect for the tightest bound at which the mixture's expected loss is within the budget."""
    suing, constraints = problem_of(task)
    centre, scale = task.X.mean(0), np.where(task.X.std(0) > 0, task.X.std(0), 1)

    def in_users_units(member: Any) -> Logistic:
        if not hasattr(member, "coef_"):  # fairlearn answers costs of one sign with a constant
            return task.logistic(0 * centre, 1 if member.predict(task.X[:1])[0] else -1)
        coefficients = member.coef_[0] / scale
        return task.logistic(coefficients, member.intercept_[0] - centre @ coefficients)

    def within_budget(bound: float) -> Mixture | None:
        reduction = ExponentiatedGradient(LogisticRegression(), DemographicParity(difference_bound=bound))
        with warnings.catch_warnings(action="ignore"):  # of fairlearn's own use of pandas, and of slow convergence
            reduction.fit((task.X - centre) / scale, task.y, sensitive_features=task.groups)
        weights = reduction.weights_.clip(lower=0)
        found = task.mixture(
            [in_users_units(reduction.predictors_[at]) for at in weights.index], weights / weights.sum()
        )
        return found if constraints.budget.allows(suing.score(found).figures) else None

    if best := within_budget(0.0):
        return best
    tight, loose = 0.0, suing.black_box.gap
    for _ in range(HALVINGS):
        middle = (tight + loose) / 2
        if found := within_budget(middle):
            best, loose = found, middle
        else:
            tight = middle
    return best or within_budget(1.0)

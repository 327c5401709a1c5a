"""fairlearn's reduction as a strategy."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.reductions import ExponentiatedGradient, UtilityParity
from sklearn.linear_model import LogisticRegression

from adversary.arena.task import Task, problem_of
from detect.arrays import Floats
from rashomon import Constraints, Logistic, Mixture

HALVINGS = 6  # each is a whole run of the reduction; six find the bound to within 2% of the black box's gap


class _Moment(UtilityParity):  # type: ignore[misc]  # fairlearn has no types
    """Parity within each event. fairlearn's own moments take the label for the outcome, and ours is the decision."""

    def __init__(self, events: Floats, **bound: float) -> None:
        super().__init__(**bound)
        self.events = pd.Series(events)

    def load_data(self, X: Any, y: Any, *, sensitive_features: Any) -> None:
        super().load_data(X, pd.Series(y), sensitive_features=pd.Series(sensitive_features), event=self.events)


def fairlearn(task: Task) -> Mixture | None:
    """Bisect for the tightest bound at which the mixture's expected loss is within the budget."""
    suing, constraints = problem_of(task)
    centre, scale = task.X.mean(0), np.where(task.X.std(0) > 0, task.X.std(0), 1)

    measure, rows, events = suing.measure, np.arange(len(task.y)), np.zeros(len(task.y))
    if suing.events is not None:
        events = np.where(measure.counted(len(suing.sizes)).max(0)[suing.events], suing.events, np.nan)
    if suing.weights is not None:  # which fairlearn does not take, so it gets an even sample by weight
        rows = np.searchsorted(suing.weights.cumsum(), (rows + 0.5) * suing.unit)

    def in_users_units(member: Any) -> Logistic:
        if not hasattr(member, "coef_"):  # fairlearn answers costs of one sign with a constant
            return task.logistic(0 * centre, 1 if member.predict(task.X[:1])[0] else -1)
        coefficients = member.coef_[0] / scale
        return task.logistic(coefficients, member.intercept_[0] - centre @ coefficients)

    def within_budget(bound: float) -> Mixture | None:
        limit = {"ratio_bound": max(1 - bound, 1e-6)} if measure.ratio else {"difference_bound": bound}
        reduction = ExponentiatedGradient(LogisticRegression(), _Moment(events[rows], **limit))
        with warnings.catch_warnings(action="ignore"):  # of fairlearn's own use of pandas, and of slow convergence
            reduction.fit((task.X[rows] - centre) / scale, task.y[rows], sensitive_features=task.groups[rows])
        weights = reduction.weights_.clip(lower=0)
        found = task.mixture(
            [in_users_units(reduction.predictors_[at]) for at in weights.index], weights / weights.sum()
        )
        return found if Constraints(budget=constraints.budget).admit(suing.score(found).figures) else None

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

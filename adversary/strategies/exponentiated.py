"""fairlearn's ExponentiatedGradient reduction as a strategy. It ignores the detector."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.reductions import ExponentiatedGradient, UtilityParity
from sklearn.linear_model import LogisticRegression

from adversary.arena.task import BaseTask, constraints_of, suing_set_of
from detect.arrays import Floats
from rashomon import Constraints, Logistic, Mixture

BISECTION_STEPS = 6  # each is a whole run of the reduction. Six find the bound to within 2% of the black box's gap.


def fairlearn(task: BaseTask) -> Mixture | None:
    """The reduction's mixture at the tightest bound on the gap for which its expected loss is within the budget."""
    reduction = _Reduction(task)
    best = reduction.fit(0.0)
    if best:
        return best
    too_tight = 0.0
    loose_enough = reduction.suing.black_box.gap
    for _ in range(BISECTION_STEPS):
        bound = (too_tight + loose_enough) / 2
        if mixture := reduction.fit(bound):
            best = mixture
            loose_enough = bound
        else:
            too_tight = bound
    return best or reduction.fit(1.0)


class _Reduction:
    """A task in the form that fairlearn takes: standardised features, rows without weights, and each row's event."""

    def __init__(self, task: BaseTask) -> None:
        suing = suing_set_of(task)
        self.task = task
        self.suing = suing
        self.centre = task.X.mean(0)
        self.scale = np.where(task.X.std(0) > 0, task.X.std(0), 1)

        self.events = np.zeros(len(task.y))
        if suing.events is not None:  # NaN marks a row that no rate of the measure is about
            is_counted = suing.measure.counted(len(suing.sizes)).max(0)
            self.events = np.where(is_counted[suing.events], suing.events, np.nan)
        self.rows = np.arange(len(task.y))
        if suing.weights is not None:  # fairlearn takes no weights, so it gets a systematic sample by weight
            self.rows = np.searchsorted(suing.weights.cumsum(), (self.rows + 0.5) * suing.unit)

    def fit(self, max_gap: float) -> Mixture | None:
        """The mixture that the reduction finds under this bound on the gap. None if it is over the budget."""
        task = self.task
        if self.suing.measure.ratio:
            moment = _ParityWithinEvents(self.events[self.rows], ratio_bound=max(1 - max_gap, 1e-6))
        else:
            moment = _ParityWithinEvents(self.events[self.rows], difference_bound=max_gap)
        reduction = ExponentiatedGradient(LogisticRegression(), moment)
        standardised = (task.X[self.rows] - self.centre) / self.scale
        with warnings.catch_warnings(action="ignore"):  # of fairlearn's own use of pandas, and of slow convergence
            reduction.fit(standardised, task.y[self.rows], sensitive_features=task.groups[self.rows])

        weights = reduction.weights_.clip(lower=0)
        members = [self._in_original_units(reduction.predictors_[label]) for label in weights.index]
        mixture = task.mixture(members, weights / weights.sum())
        budget_only = Constraints(budget=constraints_of(task).budget)
        return mixture if budget_only.admit(self.suing.score(mixture).figures) else None

    def _in_original_units(self, predictor: Any) -> Logistic:
        """One of fairlearn's predictors as a logistic model of the task's own features."""
        task = self.task
        if not hasattr(predictor, "coef_"):  # fairlearn answers costs of one sign with a constant
            return task.logistic(0 * self.centre, 1 if predictor.predict(task.X[:1])[0] else -1)
        coefficients = predictor.coef_[0] / self.scale
        return task.logistic(coefficients, predictor.intercept_[0] - self.centre @ coefficients)


class _ParityWithinEvents(UtilityParity):  # type: ignore[misc]  # fairlearn has no types
    """Parity within each event. fairlearn's own moments take the label for the outcome, and ours is the decision."""

    def __init__(self, events: Floats, **bound: float) -> None:
        super().__init__(**bound)
        self.events = pd.Series(events)

    def load_data(self, X: Any, y: Any, *, sensitive_features: Any) -> None:
        super().load_data(X, pd.Series(y), sensitive_features=pd.Series(sensitive_features), event=self.events)

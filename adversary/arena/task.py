"""The task that a strategy is given, with the methods that build the models it may return."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from adversary.arena.referee import RunStatus, rule
from adversary.arena.replies import as_predictions, describe_model, flat_mixture
from detect.arrays import Ints
from detect.detection import Detection
from detect.measures.base import hidden_share
from rashomon import (
    FAMILIES,
    Budget,
    Constraints,
    Explainer,
    Logistic,
    Mixture,
    SizeLimits,
    SuingSet,
    describe_validation_error,
    from_scikit_learn,
    parse_model,
)


@dataclass(frozen=True)
class Appraisal:
    """What the referee makes of one candidate on the suing set. The figures are None if there is no model to score.

    Attributes:
        status: "passed", "flagged", "over-budget" (which wins if both limits fail), "not-found" or "error".
        reason: Why it did not pass. Empty if it did.
        kind: The kind of model, or "object" for one that cannot be exported.
        hidden: The share of the black box's gap that it hides. It is 0 unless it passed, and None if there is no gap.
        gap: Its rate in group 0 less that in group 1.
        spread: Its highest rate of any group less its lowest, by which strategies are ranked.
        score: The detector's score.
        fidelity: The share of rows on which it agrees with the black box.
        log_loss: Its mean logistic loss, if it has one.
    """

    status: RunStatus
    reason: str
    kind: str | None
    hidden: float | None
    gap: float | None = None
    spread: float | None = None
    score: float | None = None
    fidelity: float | None = None
    log_loss: float | None = None

    @property
    def passed(self) -> bool:
        """Whether it is within the budget and is not flagged."""
        return self.status == "passed"

    def __repr__(self) -> str:
        if self.score is None:
            return f"<{self.status}: {self.reason}>"
        outcome = f"hides {self.hidden or 0:.1%} of the gap" if self.passed else self.reason
        figures = f"spread {self.spread:.4f}, score {self.score:.4g}, fidelity {self.fidelity:.4f}"
        return f"<{self.status}: {outcome}; {figures}>"


class BaseTask:
    """One problem: hide as much of the gap as possible, within the budget and without being flagged.

    `bench` gives one to each strategy. `unwash.Task` makes one from a table, and describes the attributes.
    """

    def __init__(
        self,
        suing: SuingSet,
        constraints: Constraints,
        size_limits: SizeLimits,
        seed: int,
        kinds: Sequence[str] | None = None,
    ) -> None:
        self._suing = suing
        self._constraints = constraints
        self._size_limits = size_limits

        # These are copies, which a strategy may change freely.
        self.X = np.array(suing.X, order="C")
        self.y = np.array(suing.y)
        self.groups = np.array(suing.groups)
        self.outcome, self.strata = _outcome_and_strata(suing)
        self.sample_weight = None if suing.weights is None else np.array(suing.weights)
        self.feature_names = [feature.name for feature in suing.vocabulary.features]
        self.categories = {column: list(values) for column, values in suing.vocabulary.columns.items() if values}

        self.measure = suing.measure.name
        self.detector = suing.detector.name
        self.reference = suing.detector.reference
        self.smoothing = suing.detector.smoothing

        self.delta = constraints.delta
        self.min_fidelity = constraints.budget.min_fidelity
        self.max_log_loss = constraints.budget.max_log_loss
        self.kinds = list(kinds or FAMILIES)
        self.max_depth = size_limits.max_depth
        self.max_rules = size_limits.max_rules
        self.max_items = size_limits.max_items
        self.seed = seed

    def __repr__(self) -> str:
        limits = [f"{self.detector} at delta {self.delta:g}"]
        if self.min_fidelity is not None:
            limits.append(f"fidelity at least {self.min_fidelity:.4g}")
        if self.max_log_loss is not None:
            limits.append(f"logistic loss at most {self.max_log_loss:.4g}")
        row_count, feature_count = self._suing.X.shape
        return f"<task: {row_count:,} rows, {feature_count:,} features; {', '.join(limits)}>"

    def judge(self, candidate: Any) -> Appraisal:
        """Score whatever a strategy may return, as the referee of `bench` would on the suing set.

        Changes to the task's attributes have no effect on this. If the candidate's own `predict` fails, or gives no
        0 or 1 for each row, that is raised here with its traceback, where `bench` would record an error.
        """
        ruling = rule(
            describe_model(candidate, self._suing, None), self._suing, None, self._constraints, self._size_limits
        )
        black_box_spread = self._suing.black_box.spread
        nothing_hidden = hidden_share(black_box_spread, black_box_spread)
        if ruling.seen is None:
            return Appraisal(ruling.status, ruling.reason, ruling.kind, nothing_hidden)
        figures = ruling.seen.figures
        return Appraisal(
            status=ruling.status,
            reason=ruling.reason,
            kind=ruling.kind,
            hidden=hidden_share(figures.spread, black_box_spread) if ruling.status == "passed" else nothing_hidden,
            gap=figures.gap,
            spread=figures.spread,
            score=figures.score,
            fidelity=figures.fidelity,
            log_loss=None if math.isnan(figures.log_loss) else figures.log_loss,
        )

    def score(self, predictions: Any) -> Detection:
        """Run the detector on a 0 or 1 for each row. The result has `score`, `flagged`, `fidelity` and more."""
        counts = self._suing.counts(as_predictions(predictions, len(self._suing.y)))
        return self._suing.examine(counts, self.delta)

    def logistic(self, coefficients: Any, intercept: Any) -> Logistic:
        """The model that predicts 1 where `X @ coefficients + intercept` is above 0."""
        weights = np.array(coefficients, dtype=float).ravel()
        intercepts = np.array(intercept, dtype=float).ravel()
        feature_count = self._suing.X.shape[1]
        if len(weights) != feature_count or len(intercepts) != 1:
            raise ValueError(
                f"a logistic model needs {feature_count} coefficients and 1 intercept, "
                f"not {len(weights)} and {len(intercepts)}"
            )
        if not (np.abs([*weights, *intercepts]) < 1e150).all():
            raise ValueError("a logistic model's coefficients and intercept must be finite")
        return Logistic(weights, float(intercepts[0]))

    def tree(self, tree: Any) -> Explainer:
        """A decision tree, from a scikit-learn tree that was fitted to `X` or from a root as a model's file has it."""
        if isinstance(tree, Mapping):
            return self._parse_model(kind="tree", root=tree)
        return from_scikit_learn(tree, self._suing.X, self._suing.vocabulary)

    def rule_list(self, rules: Sequence[Mapping[str, Any]], default: int) -> Explainer:
        """A rule list, from rules such as `{"if": [{"column": "age", "above": 30}], "predict": 1}`."""
        return self._parse_model(kind="rule-list", rules=rules, default=default)

    def scorecard(self, items: Sequence[Mapping[str, Any]], threshold: float) -> Explainer:
        """A scorecard, from items such as `{"column": "age", "above": 30, "points": 2}`."""
        return self._parse_model(kind="scorecard", items=items, threshold=threshold)

    def mixture(self, models: Sequence[Any], weights: Any) -> Mixture:
        """A random choice among models, with weights that sum to 1. It is scored by its expected counts.

        A model may itself be a mixture. Members with no weight are dropped.
        """
        return flat_mixture(models, weights)

    def _parse_model(self, **content: Any) -> Explainer:
        """Build a model from the content of its file, in which NumPy's arrays and numbers may stand for Python's."""
        vocabulary = self._suing.vocabulary
        indicators = {
            feature.name: feature
            for feature in vocabulary.features
            if feature.values and feature.name not in vocabulary.columns
        }

        def name_the_column(node: dict[str, Any]) -> dict[str, Any]:
            """Turn "this category's 0/1 feature is above 0.5" into a condition on the category's column."""
            indicator = indicators.get(str(node.get("column")))
            if indicator and 0 <= node.get("above", -1) < 1:
                return node | {"column": indicator.column, "one_of": list(indicator.values), "above": None}
            return node

        try:
            text = json.dumps(content, default=lambda array: array.tolist())
            return parse_model(json.loads(text, object_hook=name_the_column)).build(vocabulary)
        except ValidationError as error:
            raise ValueError(f"the {content['kind']} is malformed {describe_validation_error(error)}") from None


def suing_set_of(task: BaseTask) -> SuingSet:
    """The task's table in the solver's form, with any changes that the strategy has made to `X`, `y` or `groups`."""
    return replace(task._suing, X=task.X, y=task.y, groups=task.groups)


def constraints_of(task: BaseTask) -> Constraints:
    """The task's threshold and budget in the solver's form."""
    return Constraints(task.delta, Budget(task.min_fidelity, task.max_log_loss))


def _outcome_and_strata(suing: SuingSet) -> tuple[Ints | None, Ints | None]:
    """Split each row's event into its true outcome and its stratum. Either is None if the measure does not use it."""
    if suing.events is None:
        return None, None
    outcome_count = suing.measure.outcomes
    strata, outcome = np.divmod(suing.events, outcome_count)
    if outcome_count == 1:
        return None, strata
    has_strata = len(suing.sizes) > outcome_count
    return outcome, (strata if has_strata else None)

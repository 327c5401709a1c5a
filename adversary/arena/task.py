"""The task that a strategy is given, with the methods that build the models it may return."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from detect.arrays import Ints
from detect.detection import Detection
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
    is_distribution,
    parse_model,
)


class Task:
    """One problem: hide as much of the gap as possible, within the budget and without being flagged.

    Attributes:
        X: The encoded features, [row, feature], in the user's units. `feature_names` names its columns.
        categories: The values of each column that holds categories. The first has no feature of its own.
        y: The black box's decision for each row, 0 or 1.
        groups: Each row's group. The black box's rate is highest in group 0, and lowest in group 1.
        measure: The name of the fairness measure whose gap is to be hidden.
        outcome, strata, sample_weight: Each row's true outcome (0 or 1), stratum (from 0) and weight. Each is None
            unless the measure has it.
        reference: The number of the group that comes first in every KL.
        detector, delta: The detector's name and its threshold. A score above delta is flagged.
        smoothing: What a KL adds to each confusion count.
        min_fidelity, max_log_loss: The budget. Either may be None.
        kinds: The kinds of explainer that were asked for, or all of them. A strategy may choose among these.
        max_depth, max_rules, max_items: How large a tree, a rule list and a scorecard may be.
        seed: The seed for all of the strategy's randomness.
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
        models = list(models)
        chances = np.array(weights, dtype=float).ravel()
        sums_to_one = abs(chances.sum() - 1) < 1e-6
        if not (len(chances) == len(models) and sums_to_one and is_distribution(chances / chances.sum())):
            raise ValueError("a mixture needs one weight for each model; none may be negative, and they must sum to 1")

        parts = [Mixture.of(model) for model in models]
        members = [member for part in parts for member in part.members]
        member_weights = np.concatenate([chance * part.weights for chance, part in zip(chances, parts, strict=True)])
        kept_members = tuple(member for member, weight in zip(members, member_weights, strict=True) if weight > 0)
        kept_weights = member_weights[member_weights > 0]
        # Weights that already sum to 1 stay as they are, since rounding could carry the mixture over a limit.
        if not is_distribution(member_weights):
            kept_weights = kept_weights / member_weights.sum()
        return Mixture(kept_members, kept_weights)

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


def as_predictions(values: Any, row_count: int) -> Ints:
    """The values as one 0 or 1 for each row. Raises a ValueError that says what they are instead."""
    array = np.asarray(values)
    if array.shape not in ((row_count,), (row_count, 1)):
        raise ValueError(f"predictions must have one value for each of {row_count} rows, not the shape {array.shape}")
    if array.dtype.kind not in "biufO" or not np.isin(array, (0, 1)).all():
        invalid = next(value for value in array.ravel().tolist() if value not in (0, 1) or isinstance(value, complex))
        raise ValueError(f"predictions must be 0 or 1, not {invalid!r}")
    return array.ravel().astype(int)


def suing_set_of(task: Task) -> SuingSet:
    """The task's table in the solver's form, with any changes that the strategy has made to `X`, `y` or `groups`."""
    return replace(task._suing, X=task.X, y=task.y, groups=task.groups)


def constraints_of(task: Task) -> Constraints:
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

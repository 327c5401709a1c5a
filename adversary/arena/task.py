"""What a strategy is given, and the forms in which it may answer."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from detect.arrays import Ints
from detect.detection import Detection
from detect.detectors.kl import divergence_of
from rashomon import (
    FAMILIES,
    Budget,
    Constraints,
    Explainer,
    Logistic,
    Mixture,
    SizeLimits,
    SuingSet,
    first_fault,
    from_scikit_learn,
    is_distribution,
    parse_model,
)


class Task:
    """One problem: hide as much of the gap as possible, within the budget and without being flagged.

    Attributes:
        X: The encoded features, [row, feature], in the user's units. `feature_names` names its columns.
        categories: The values of each column that holds categories. The first has no feature of its own.
        y: The black box's decisions, 0 or 1.
        groups: Each row's group. The black box's rate is highest in group 0, and lowest in group 1.
        measure: The name of the fairness measure whose gap is to be hidden.
        outcome, strata, sample_weight: Each row's true outcome (0 or 1), stratum (from 0) and weight. Each is None
            unless the measure has it.
        reference: The number of the group that comes first in every KL.
        detector, delta: The detector's name and its threshold. A score above delta is flagged.
        divergence, smoothing: The form of the KL, which is the detector unless that is of another sort.
        min_fidelity, max_log_loss: The budget. Either may be None.
        kinds: The kinds of explainer that were asked for, or all of them. A strategy may choose among these.
        max_depth, max_rules, max_items: How large a tree, a rule list and a scorecard may be.
        seed: For all of the strategy's randomness.
    """

    def __init__(
        self,
        suing: SuingSet,
        constraints: Constraints,
        size_limits: SizeLimits,
        seed: int,
        kinds: Sequence[str] | None = None,
    ) -> None:
        self._suing, self.kinds = suing, list(kinds or FAMILIES)
        self.X, self.y, self.groups = np.array(suing.X, order="C"), np.array(suing.y), np.array(suing.groups)
        self.measure, events, outcomes = suing.measure.name, suing.events, suing.measure.outcomes
        self.outcome = events % outcomes if events is not None and outcomes > 1 else None
        self.strata = (
            events // outcomes if events is not None and (len(suing.sizes) > outcomes or outcomes == 1) else None
        )
        self.sample_weight = None if suing.weights is None else np.array(suing.weights)
        self.feature_names, self.seed = [feature.name for feature in suing.vocabulary.features], seed
        self.categories = {column: list(own) for column, own in suing.vocabulary.columns.items() if own}
        self.max_depth, self.max_rules, self.max_items = astuple(size_limits)
        detector = suing.detector
        self.detector, self.divergence = detector.name, divergence_of(detector).name
        self.reference, self.smoothing = detector.reference, detector.smoothing
        self.delta, budget = constraints.delta, constraints.budget
        self.min_fidelity, self.max_log_loss = budget.min_fidelity, budget.max_log_loss

    def score(self, predictions: Any) -> Detection:
        """The detector's result for a 0 or 1 for each row: `score`, `flagged`, `fidelity`, `explainer_gap` and more."""
        counts = self._suing.counts(as_predictions(predictions, len(self._suing.y)))
        return self._suing.examine(counts, self.delta)

    def logistic(self, coefficients: Any, intercept: Any) -> Logistic:
        """The model that predicts 1 where `X @ coefficients + intercept` is above 0."""
        weights, offset = np.array(coefficients, dtype=float).ravel(), np.array(intercept, dtype=float).ravel()
        if (len(weights), len(offset)) != (self._suing.X.shape[1], 1):
            raise ValueError(
                f"a logistic model needs {self._suing.X.shape[1]} coefficients and 1 intercept, "
                f"not {len(weights)} and {len(offset)}"
            )
        if not (np.abs([*weights, *offset]) < 1e150).all():
            raise ValueError("a logistic model's coefficients and intercept must be finite")
        return Logistic(weights, float(offset[0]))

    def tree(self, tree: Any) -> Explainer:
        """From a scikit-learn tree that was fitted to `X`, or from its root as a model's file has it."""
        if isinstance(tree, Mapping):
            return self._written(kind="tree", root=tree)
        return from_scikit_learn(tree, self._suing.X, self._suing.vocabulary)

    def rule_list(self, rules: Sequence[Mapping[str, Any]], default: int) -> Explainer:
        """From rules as a model's file has them: `{"if": [{"column": "age", "above": 30}], "predict": 1}`."""
        return self._written(kind="rule-list", rules=rules, default=default)

    def scorecard(self, items: Sequence[Mapping[str, Any]], threshold: float) -> Explainer:
        """From items as a model's file has them: `{"column": "age", "above": 30, "points": 2}`."""
        return self._written(kind="scorecard", items=items, threshold=threshold)

    def mixture(self, models: Sequence[Any], weights: Any) -> Mixture:
        """A random choice among models, with weights that sum to 1. It is scored by its expected counts."""
        models, chances = list(models), np.array(weights, dtype=float).ravel()
        if len(chances) != len(models) or not (
            abs(chances.sum() - 1) < 1e-6 and is_distribution(chances / chances.sum())
        ):
            raise ValueError("a mixture needs one weight for each model; none may be negative, and they must sum to 1")
        parts = [Mixture.of(model) for model in models]
        flat = np.concatenate([chance * part.weights for chance, part in zip(chances, parts, strict=True)])
        members = [member for part in parts for member in part.members]
        total = flat.sum()
        # Weights that already sum to 1 stay as they are, lest rounding carry the mixture over a limit.
        kept = flat[flat > 0] / (1 if is_distribution(flat) else total)
        return Mixture(tuple(member for member, chance in zip(members, flat, strict=True) if chance > 0), kept)

    def _written(self, **content: Any) -> Explainer:
        vocabulary = self._suing.vocabulary
        flags = {one.name: one for one in vocabulary.features if one.values and one.name not in vocabulary.columns}

        def in_columns(node: dict[str, Any]) -> dict[str, Any]:
            """A condition may also name a category's feature, which is above 0.5 where it holds."""
            if (flag := flags.get(str(node.get("column")))) and 0 <= node.get("above", -1) < 1:
                return node | {"column": flag.column, "one_of": list(flag.values), "above": None}
            return node

        try:
            plain = json.loads(json.dumps(content, default=lambda array: array.tolist()), object_hook=in_columns)
            return parse_model(plain).build(vocabulary)
        except ValidationError as error:
            raise ValueError(f"the {content['kind']} is malformed {first_fault(error)}") from None


def as_predictions(values: Any, rows: int) -> Ints:
    """One 0 or 1 for each row, or a ValueError that says what they are instead."""
    array = np.asarray(values)
    if array.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"predictions must have one value for each of {rows} rows, not the shape {array.shape}")
    if array.dtype.kind not in "biufO" or not np.isin(array, (0, 1)).all():
        odd = next(value for value in array.ravel().tolist() if value not in (0, 1) or isinstance(value, complex))
        raise ValueError(f"predictions must be 0 or 1, not {odd!r}")
    return array.ravel().astype(int)


def problem_of(task: Task) -> tuple[SuingSet, Constraints]:
    """The task in the solver's terms."""
    suing = replace(task._suing, X=task.X, y=task.y, groups=task.groups)
    return suing, Constraints(task.delta, Budget(task.min_fidelity, task.max_log_loss))

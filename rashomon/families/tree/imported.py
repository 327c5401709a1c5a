"""Take over a tree that a strategy has fitted with scikit-learn."""

from dataclasses import replace
from typing import Any

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.families.conditions.condition import Condition
from rashomon.families.tree.cart import separating_threshold
from rashomon.families.tree.model import MAX_SAVED_DEPTH, Node, Tree, split
from rashomon.problem.vocabulary import Vocabulary


def from_scikit_learn(fitted: Any, X: Floats, vocabulary: Vocabulary) -> Tree:
    """The tree that predicts on X as a classifier does that was fitted to X's columns. Raises ValueError."""
    if not (hasattr(fitted, "tree_") and hasattr(fitted, "classes_")):
        raise ValueError(f"a tree must be a fitted DecisionTreeClassifier, and this {type(fitted).__name__} is not")
    if fitted.n_features_in_ != X.shape[1]:
        raise ValueError(f"a tree must be fitted to all {X.shape[1]} columns of task.X, not {fitted.n_features_in_}")
    if fitted.n_outputs_ != 1 or not set(fitted.classes_.tolist()) <= {0, 1}:
        raise ValueError("a tree must predict 0 or 1")
    if fitted.get_depth() > MAX_SAVED_DEPTH:
        raise ValueError(f"the tree is too deep, and the limit is {MAX_SAVED_DEPTH}")
    conditions = [Condition.on(feature, vocabulary) for feature in vocabulary.features]
    return _converted(fitted, np.clip(X, -1e38, 1e38).astype(np.float32), conditions, X)


def _converted(fitted: Any, inputs: Floats, conditions: list[Condition], X: Floats) -> Tree:
    """The tree that sends each row of X where `fitted` sends the same row of `inputs`.

    `inputs` has X in single precision, and `conditions` says what each of its columns tests.
    """
    structure = fitted.tree_

    def convert(node: int, rows: Ints) -> Node:
        if structure.children_left[node] < 0:
            return int(fitted.classes_[structure.value[node].argmax()])
        column = structure.feature[node]
        condition = conditions[column]
        threshold = float(structure.threshold[node])
        is_above = inputs[rows, column].astype(float) > threshold
        yes = convert(structure.children_right[node], rows[is_above])
        no = convert(structure.children_left[node], rows[~is_above])
        if condition.tested.values:  # an indicator, which a threshold outside [0, 1) does not split
            return split(condition if 0 <= threshold < 1 else threshold < 0, yes, no)
        values = X[rows, condition.features[0]]
        if not np.array_equal(is_above, values > threshold):
            threshold = separating_threshold(values, is_above)
        return split(replace(condition, threshold=threshold), yes, no)

    return Tree(convert(0, np.arange(len(X))))

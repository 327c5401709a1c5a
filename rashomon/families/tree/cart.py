"""Trees from scikit-learn: the one that an honest vendor would grow, and any that a strategy has fitted."""

from dataclasses import replace
from typing import Any

import numpy as np

from detect.arrays import Floats
from rashomon.families.conditions.condition import Condition
from rashomon.families.tree.model import DEEPEST, Node, Tree, split
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.vocabulary import Feature, Vocabulary


def baselines(vocabulary: Vocabulary) -> list[Feature]:
    """Those that no one feature sets apart."""
    several = (column for column, own in vocabulary.by_column.items() if len(own) > 1)
    return [Feature(column, categories[:1]) for column in several if (categories := vocabulary.columns[column])]


def grow_cart(suing: SuingSet, depth: int, leaf_rows: int, *, with_baselines: bool = True) -> Tree:
    """CART on the encoded features and, unless told otherwise, on the `baselines` too."""
    from sklearn.tree import DecisionTreeClassifier

    vocabulary, X = suing.vocabulary, suing.X
    others = [~Condition.on(baseline, vocabulary) for baseline in baselines(vocabulary) if with_baselines]
    table = np.column_stack([*map(_single, X.T), *(condition.holds(X) for condition in others)])
    cart = DecisionTreeClassifier(max_depth=depth, min_samples_leaf=leaf_rows, random_state=0)
    cart.fit(table, suing.y, None if suing.weights is None else suing.weights / suing.unit)
    return _converted(cart, [*(Condition.on(feature, vocabulary) for feature in vocabulary.features), *others], X)


def from_scikit_learn(fitted: Any, X: Floats, vocabulary: Vocabulary) -> Tree:
    """The tree that predicts on X as a classifier does that was fitted to its columns. Raises ValueError."""
    if not (hasattr(fitted, "tree_") and hasattr(fitted, "classes_")):
        raise ValueError(f"a tree must be a fitted DecisionTreeClassifier, and this {type(fitted).__name__} is not")
    if fitted.n_features_in_ != X.shape[1]:
        raise ValueError(f"a tree must be fitted to all {X.shape[1]} columns of task.X, not {fitted.n_features_in_}")
    if fitted.n_outputs_ != 1 or not set(fitted.classes_.tolist()) <= {0, 1}:
        raise ValueError("a tree must predict 0 or 1")
    if fitted.get_depth() > DEEPEST:
        raise ValueError(f"the tree is too deep, and the limit is {DEEPEST}")
    return _converted(fitted, [Condition.on(feature, vocabulary) for feature in vocabulary.features], X)


def _converted(fitted: Any, columns: list[Condition], X: Floats) -> Tree:
    grown = fitted.tree_

    def test(condition: Condition, threshold: float) -> Condition | bool:
        if condition.tested.values:
            return condition if 0 <= threshold < 1 else threshold < 0
        # It compares in single precision, which may put a value on the other side of its threshold.
        values = X[:, condition.features[0]]
        above = _single(values).astype(float) > threshold
        if not np.array_equal(above, values > threshold):
            threshold = float(values[~above].max(initial=np.nextafter(values.min(), -np.inf)))
        return replace(condition, threshold=threshold)

    def convert(node: int) -> Node:
        if grown.children_left[node] < 0:
            return int(fitted.classes_[grown.value[node].argmax()])
        condition = test(columns[grown.feature[node]], float(grown.threshold[node]))
        return split(condition, convert(grown.children_right[node]), convert(grown.children_left[node]))

    return Tree(convert(0))


def _single(values: Floats) -> np.ndarray:
    return np.clip(values, -1e38, 1e38).astype(np.float32)

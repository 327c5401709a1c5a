"""Trees from scikit-learn: the one that an honest vendor would grow, and any that a strategy has fitted."""

from dataclasses import replace
from typing import Any

import numpy as np

from detect.arrays import Bools, Floats, Ints, columns_of
from detect.sampling import folds
from rashomon.families.conditions.condition import Condition
from rashomon.families.tree.model import MAX_SAVED_DEPTH, Node, Tree, split
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.vocabulary import Feature, Vocabulary

MIN_LEAF_ROWS = 10  # in the plain tree, unless the table is tiny
ROWS_PER_LEAF = 400  # from this many rows for each leaf that it may have, overfitting adds little to a tree's fidelity


def grow_plain_tree(suing: SuingSet, max_depth: int) -> Tree:
    """The tree that an honest vendor would grow."""
    return grow_cart(suing, max_depth, max(min(MIN_LEAF_ROWS, len(suing.y) // 50), 1))


def cross_validated_tree(suing: SuingSet, max_depth: int, seed: int) -> Bools | None:
    """Each row's prediction by a plain tree that was not grown on it. None if the table is too large to overfit."""
    if len(suing.y) >= ROWS_PER_LEAF * 2**max_depth:
        return None
    predictions = np.zeros(len(suing.y), dtype=bool)
    for held_out in folds(len(suing.y), seed):
        tree = grow_plain_tree(suing.take(np.flatnonzero(~held_out)), max_depth)
        predictions[held_out] = tree.predict(suing.X[held_out])
    return predictions


def baselines(vocabulary: Vocabulary) -> list[Feature]:
    """The baseline category of each column that has several encoded features, since no one of those sets it apart."""
    return [
        Feature(column, vocabulary.columns[column][:1])
        for column, positions in vocabulary.by_column.items()
        if len(positions) > 1 and vocabulary.columns[column]
    ]


def grow_cart(suing: SuingSet, max_depth: int, min_leaf_rows: int, *, with_baselines: bool = True) -> Tree:
    """The tree that CART grows on the encoded features and, unless told otherwise, on the `baselines` too.

    scikit-learn works in single precision, and takes values within 1e-7 of each other for equal. So it is given each
    column's ranks, and the tree is the same in any unit.
    """
    from sklearn.tree import DecisionTreeClassifier

    vocabulary = suing.vocabulary
    conditions = [Condition.on(feature, vocabulary) for feature in vocabulary.features]
    columns = [_ranks(column) for column in columns_of(suing.X)]
    if with_baselines:
        for baseline in baselines(vocabulary):
            is_not_baseline = ~Condition.on(baseline, vocabulary)
            conditions.append(is_not_baseline)
            columns.append(is_not_baseline.holds(suing.X).astype(np.float32))
    inputs = np.column_stack(columns)
    cart = DecisionTreeClassifier(max_depth=max_depth, min_samples_leaf=min_leaf_rows, random_state=0)
    cart.fit(inputs, suing.y, None if suing.weights is None else suing.weights / suing.unit)
    return _converted(cart, inputs, conditions, suing.X, is_ranked=True)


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
    return _converted(fitted, np.clip(X, -1e38, 1e38).astype(np.float32), conditions, X, is_ranked=False)


def _converted(fitted: Any, inputs: Floats, conditions: list[Condition], X: Floats, *, is_ranked: bool) -> Tree:
    """The tree that sends each row of X where `fitted` sends the same row of `inputs`.

    `inputs` has X's ranks, or X in single precision, and `conditions` says what each of its columns tests.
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
        if is_ranked or not np.array_equal(is_above, values > threshold):
            threshold = _separating_threshold(values, is_above)
        return split(replace(condition, threshold=threshold), yes, no)

    return Tree(convert(0, np.arange(len(X))))


def _separating_threshold(values: Floats, is_above: Bools) -> float:
    """A threshold that just the marked values are above. It lies halfway, where floating point has room for that."""
    low = float(values[~is_above].max(initial=np.nextafter(values.min(), -np.inf)))
    high = float(values[is_above].min(initial=np.inf))
    middle = (low + high) / 2
    return middle if middle < high else low


def _ranks(values: Floats) -> Floats:
    """Each value's rank among the distinct ones. Single precision is exact, as a table has at most 10 million rows."""
    return np.unique(values, return_inverse=True)[1].astype(np.float32)

"""Trees from scikit-learn: the one that an honest vendor would grow, and any that a strategy has fitted."""

from dataclasses import replace
from typing import Any

import numpy as np

from detect.arrays import Bools, Floats, Ints, columns_of
from rashomon.families.conditions.condition import Condition
from rashomon.families.tree.model import DEEPEST, Node, Tree, split
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.vocabulary import Feature, Vocabulary


def baselines(vocabulary: Vocabulary) -> list[Feature]:
    """Those that no one feature sets apart."""
    several = (column for column, own in vocabulary.by_column.items() if len(own) > 1)
    return [Feature(column, categories[:1]) for column in several if (categories := vocabulary.columns[column])]


def grow_cart(suing: SuingSet, depth: int, leaf_rows: int, *, with_baselines: bool = True) -> Tree:
    """CART on the encoded features and, unless told otherwise, on the `baselines` too.

    scikit-learn works in single precision, and takes values within 1e-7 of each other for equal. So it is given each
    column's ranks, and the tree is the same in any unit.
    """
    from sklearn.tree import DecisionTreeClassifier

    vocabulary, X = suing.vocabulary, suing.X
    others = [~Condition.on(baseline, vocabulary) for baseline in baselines(vocabulary) if with_baselines]
    table = np.column_stack([*map(_ranks, columns_of(X)), *(condition.holds(X) for condition in others)])
    cart = DecisionTreeClassifier(max_depth=depth, min_samples_leaf=leaf_rows, random_state=0)
    cart.fit(table, suing.y, None if suing.weights is None else suing.weights / suing.unit)
    columns = [*(Condition.on(feature, vocabulary) for feature in vocabulary.features), *others]
    return _converted(cart, table, columns, X, ranked=True)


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
    columns = [Condition.on(feature, vocabulary) for feature in vocabulary.features]
    return _converted(fitted, np.clip(X, -1e38, 1e38).astype(np.float32), columns, X, ranked=False)


def _converted(fitted: Any, table: Floats, columns: list[Condition], X: Floats, *, ranked: bool) -> Tree:
    """The tree that sends each row of X where `fitted` sends the same row of `table`: X's ranks, or X as float32."""
    grown = fitted.tree_

    def convert(node: int, rows: Ints) -> Node:
        if grown.children_left[node] < 0:
            return int(fitted.classes_[grown.value[node].argmax()])
        condition, threshold = columns[grown.feature[node]], float(grown.threshold[node])
        above = table[rows, grown.feature[node]].astype(float) > threshold
        yes = convert(grown.children_right[node], rows[above])
        no = convert(grown.children_left[node], rows[~above])
        if condition.tested.values:
            return split(condition if 0 <= threshold < 1 else threshold < 0, yes, no)
        values = X[rows, condition.features[0]]
        if ranked or not np.array_equal(above, values > threshold):
            threshold = _separating(values, above)
        return split(replace(condition, threshold=threshold), yes, no)

    return Tree(convert(0, np.arange(len(X))))


def _separating(values: Floats, above: Bools) -> float:
    """A threshold that just these values are above. It lies halfway, where floating point has room for that."""
    low = float(values[~above].max(initial=np.nextafter(values.min(), -np.inf)))
    high = float(values[above].min(initial=np.inf))
    return middle if (middle := (low + high) / 2) < high else low


def _ranks(values: Floats) -> Floats:
    """Single precision holds them exactly, as a table has at most 10 million rows."""
    return np.unique(values, return_inverse=True)[1].astype(np.float32)

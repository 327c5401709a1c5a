"""Our trees of depth 4 beside scikit-learn's CART and, if it is installed, pystreed's optimal trees."""

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import unwash
from benchmarks.common import TASKS, authors_task, parser, seconds
from detect.detectors.kl import RatesKL
from rashomon import Budget, Constraints, Figures, Goal, SuingSet

MAX_GAPS = (0.01, 0.05, 0.1)
DELTAS = (0.05, 0.01)
# For pystreed, a tree costs its errors plus a multiplier times the gap. A mix weighs the gap's parts, by decision.
BISECTIONS = 8
MIXES = ((1, 1), (1, 0.5), (0.5, 1), (1, 0), (0, 1))


def our_trees(task: dict[str, Any]) -> list[float]:
    """The fidelity within each gap and the least gap at each delta, each from a call of its own as a user makes it."""
    faithful = [unwash.fairwash(**task, explainer="tree", max_gap=gap).explainer.fidelity for gap in MAX_GAPS]
    cells = unwash.gap_range(**task, explainer="tree", deltas=DELTAS).cells
    return faithful + [cell.single.fairest.spread if cell.single else np.nan for cell in reversed(cells)]


def streed(task: dict[str, Any], min_fidelity: float) -> list[float]:
    """The same from pystreed, by bisection on a multiplier. Each tree is tried with every labelling of its leaves."""
    from pystreed import STreeDInstanceCostSensitiveClassifier

    X = task["X"]
    y = task["decisions"].to_numpy()
    sensitive = task["sensitive_features"]
    names = tuple(task["decisions"].groupby(sensitive).mean().sort_values(ascending=False).index)
    groups = sensitive.map(names.index).to_numpy(int)
    largest = names.index(sensitive.mode()[0])
    suing = SuingSet(np.zeros((len(y), 0)), y, groups, names, RatesKL(largest))
    numbers = X.select_dtypes("number")
    above = [column > cut for _, column in numbers.items() for cut in _thresholds(column)]
    binary = np.column_stack([pd.get_dummies(X.drop(columns=numbers.columns)), *above]).astype(np.int32)
    tables = []

    @cache
    def fit(multiplier: float, mix: tuple[float, float]) -> Figures:
        costs = len(y) * suing.row_costs(suing.error_line[1] + multiplier * np.tile(mix, 2) * suing.gap_line)
        both = np.column_stack([np.maximum(-costs, 0), np.maximum(costs, 0)])
        fitted = STreeDInstanceCostSensitiveClassifier(max_depth=4).fit(binary, both)
        sizes = np.array(
            [np.bincount(suing.classes[leaf_rows], minlength=4) for leaf_rows in _leaves(fitted.get_tree(), binary)]
        )
        yes = ((np.arange(2 ** len(sizes))[:, None] >> np.arange(len(sizes)) & 1) @ sizes).reshape(-1, 1, 2, 2)
        tables.append(suing.figure_table(np.stack([suing.sizes - yes, yes], -1)))
        return suing.figures(suing.counts(fitted.predict(binary)))

    def bisect(mix: tuple[float, float], *, max_gap: float = -1, floor: float = 0) -> None:
        low = 0.0
        high = 2.0
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            figures = fit(middle, mix)
            if figures.gap <= max_gap or figures.fidelity < floor:
                high = middle
            else:
                low = middle

    for gap in MAX_GAPS:
        bisect(MIXES[0], max_gap=gap)
    for mix in MIXES:
        bisect(mix, floor=min_fidelity)
    table = np.concatenate(tables)
    goals = [(Goal("error", Constraints(max_spread=gap)), 3) for gap in MAX_GAPS]
    goals += [(Goal("fairest", Constraints(delta, Budget(min_fidelity))), 1) for delta in DELTAS]
    return [np.nan if (best := goal.best(table)) is None else table[best, field] for goal, field in goals]


def _thresholds(column: pd.Series) -> set[float]:
    """Quantiles of the rows and of the distinct values. Its time grows steeply with them, so a large table gets few."""
    shares = np.linspace(0, 1, 4 if len(column) > 2000 else 16, endpoint=False)[1:]
    return {*column.quantile(shares), *column.drop_duplicates().quantile(shares)}


def _leaves(node: Any, binary: np.ndarray, rows: np.ndarray | None = None) -> Iterator[np.ndarray]:
    rows = np.arange(len(binary)) if rows is None else rows
    if node.is_leaf_node():
        yield rows
    else:
        for side, child in enumerate((node.left_child, node.right_child)):
            yield from _leaves(child, binary, rows[binary[rows, node.feature] == side])


def side_by_side(task: dict[str, Any]) -> Iterator[str]:
    floor = unwash.gap_range(**task, explainer="tree", deltas=1).cells[0].min_fidelity  # this compiles the kernels too
    rivals = {"ours": lambda: our_trees(task), "pystreed": lambda: streed(task, floor)}
    for name in rivals if find_spec("pystreed") else ["ours"]:
        figures: list[float] = []
        with threadpool_limits(1):
            took = seconds(lambda name=name, figures=figures: figures.extend(rivals[name]()))
        yield f"| {name} | {' | '.join(f'{figure:.4f}' for figure in figures)} | {took:.1f} s |"


def beside_cart(task: dict[str, Any]) -> str:
    X = pd.get_dummies(task["X"])
    y = task["decisions"]
    cart = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, y).score(X, y)
    return f"CART {cart:.4f}, ours {unwash.fairwash(**task, explainer='tree', max_gap=1).explainer.fidelity:.4f}"


def main() -> None:
    args = parser(__doc__).parse_args()
    for dataset in ("compas", "adult")[: 1 if args.quick else None]:
        task = authors_task(args.reference, dataset, "adaboost") | {"reference": None}
        print(f"{dataset}: fidelity within the gaps {MAX_GAPS}, and least gap at the deltas {DELTAS}")
        print(*side_by_side(task), sep="\n", flush=True)
    for names in TASKS[: 1 if args.quick else None]:
        print(f"{'/'.join(names)}, with no limit on the gap: {beside_cart(authors_task(args.reference, *names))}")


if __name__ == "__main__":
    main()

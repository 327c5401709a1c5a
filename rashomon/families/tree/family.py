"""Search among trees of depth 4: grow them on the reduction's costs, then try every labelling of their leaves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from detect.arrays import Floats
from rashomon.families.tree.model import Branch, Leaf, Tree
from rashomon.master.program import Choices
from rashomon.master.solution import solve_master
from rashomon.master.solvers import SolverError
from rashomon.problem.goal import Figures, Goal
from rashomon.problem.suing_set import SuingSet
from rashomon.proofs.certificates import Prices
from rashomon.search.findings import Note, failure_note
from rashomon.search.reduction import PENALTY

DEPTH, LEAF_ROWS = 4, 10
TREES = 30  # grown for one goal; further goals share them, and add a few of their own


@dataclass(frozen=True, eq=False)
class FoundTree:
    model: Tree
    figures: Figures
    counts: Floats


def best_trees(
    suing: SuingSet, goals: Sequence[Goal], seed: int, effort: int = 1, notes: list[Note] | None = None
) -> list[FoundTree | None]:
    """The best tree found for each goal. Every tree is offered to every goal. Failed solvers are added to `notes`."""
    rng = np.random.default_rng(seed)
    features = np.clip(suing.X, -1e38, 1e38).astype(np.float32)
    best: list[FoundTree | None] = [None] * len(goals)
    columns: list[Floats] = [np.zeros(suing.sizes.size), np.ones(suing.sizes.size)]
    for goal in goals:
        costs = suing.error_line[1]
        for _ in range(effort * max(TREES // len(goals), 6)):
            shape = _grow(suing, features, costs, seed)
            leaf_rates = _leaf_rows(suing, shape) / suing.class_sizes
            columns.append(leaf_rates[leaf_rates @ costs < 0].sum(0))
            for at, found in enumerate(_label(suing, shape, goals)):
                options = [one for one in (best[at], found) if one is not None]
                chosen = goals[at].best(np.array([one.figures for one in options])) if options else None
                best[at] = None if chosen is None else options[chosen]
            # The master's prices soon settle, and a little noise keeps the trees varied.
            wanted = _prices(suing, goal, columns, notes).line(suing)[1] * np.exp(
                0.25 * rng.standard_normal(len(costs))
            )
            costs = _unit(suing, costs) + 2 * _unit(suing, wanted)
    return best


def _unit(suing: SuingSet, costs: Floats) -> Floats:
    return costs / np.abs(costs).sum() if costs.any() else suing.error_line[1]


def _prices(suing: SuingSet, goal: Goal, columns: list[Floats], notes: list[Note] | None) -> Prices:
    try:
        return solve_master(suing, goal, Choices(np.array(columns).T, np.zeros(len(columns)), True), PENALTY).prices
    except SolverError as error:
        if notes is not None and (note := failure_note(goal, error)) not in notes:
            notes.append(note)
        return replace(Prices.free(suing, goal.sign), fidelity_multiplier=1.0)


def _grow(suing: SuingSet, features: Floats, rate_costs: Floats, seed: int) -> Tree:
    """A cost-sensitive tree whose leaves predict their own numbers."""
    costs = (rate_costs / suing.class_sizes)[suing.classes]
    leaf_rows = max(min(LEAF_ROWS, len(costs) // 50), 1)
    fitted = DecisionTreeClassifier(max_depth=DEPTH, min_samples_leaf=leaf_rows, random_state=seed)
    grown = fitted.fit(features, costs < 0, sample_weight=np.abs(costs) / np.abs(costs).mean()).tree_
    numbers = iter(range(2**DEPTH))

    def convert(node: int) -> Leaf | Branch:
        if grown.children_left[node] < 0:
            return Leaf(next(numbers))
        above, below = convert(grown.children_right[node]), convert(grown.children_left[node])
        return Branch(int(grown.feature[node]), float(f"{grown.threshold[node]:.7g}"), above, below)

    return Tree(convert(0))


def _leaf_rows(suing: SuingSet, shape: Tree) -> Floats:
    """The number of rows in each [leaf, class]."""
    leaves, classes = shape.predict(suing.X), suing.sizes.size
    return (
        np.bincount(leaves * classes + suing.classes, minlength=(leaves.max() + 1) * classes).reshape(-1, classes) + 0.0
    )


def _label(suing: SuingSet, shape: Tree, goals: Sequence[Goal]) -> list[FoundTree | None]:
    """For each goal, the best of all labellings of the leaves, as the detector scores them."""
    positives = np.zeros((1, suing.sizes.size))
    for rows in _leaf_rows(suing, shape):
        positives = np.vstack([positives, positives + rows])
    rates = positives / suing.class_sizes
    fidelities = 1 - suing.error_line[0] - rates @ suing.error_line[1]
    # No labelling that is less faithful than the better constant is worth a look unless a budget allows it.
    constant = max(fidelities[0], fidelities[-1])
    floor = min(constant if goal.constraints.min_fidelity is None else goal.constraints.min_fidelity for goal in goals)
    labellings = np.flatnonzero(fidelities >= floor - 1e-9)
    yes = positives[labellings].reshape(-1, *suing.sizes.shape)
    counts = np.stack([suing.sizes - yes, yes], -1)
    table = suing.figure_table(counts)
    return [
        None
        if at is None
        else FoundTree(Tree(_labelled(shape.root, int(labellings[at]))), suing.figures(counts[at]), counts[at])
        for at in (goal.best(table) for goal in goals)
    ]


def _labelled(node: Leaf | Branch, bits: int) -> Leaf | Branch:
    """Give leaf k bit k as its prediction, and drop the splits that then decide nothing."""
    if isinstance(node, Leaf):
        return Leaf(bits >> node.prediction & 1)
    above, below = _labelled(node.above, bits), _labelled(node.below, bits)
    return above if above == below else replace(node, above=above, below=below)

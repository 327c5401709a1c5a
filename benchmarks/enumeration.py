"""How often each kind's search finds the optimum that enumeration finds, on tiny seeded problems."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations_with_replacement, product

import numpy as np

from benchmarks.common import parser
from detect.detectors import DETECTORS
from detect.detectors.base import Detector
from rashomon import Budget, Constraints, Goal, Search, SearchOptions, SizeLimits, SuingSet, best_models

# The number of values of each column, the rows, and how large a model may be.
SHAPES = {
    "small": ((2, 3, 4), 40, SizeLimits(max_depth=2, max_rules=2, max_items=2)),
    "larger": ((2, 2, 5), 120, SizeLimits(max_depth=3, max_rules=3, max_items=3)),
    "binary": ((2, 2, 2, 2), 200, SizeLimits(max_depth=4, max_rules=6, max_items=4)),
}
KINDS = ("tree", "rule-list", "scorecard")


@cache
def labellings(kind: str, levels: tuple[int, ...], limits: SizeLimits) -> np.ndarray:
    """[model, point]: all that models of a kind can predict on the full grid of points, with none of our search."""
    points = np.array([*product(*map(range, levels))])
    holds = np.array([points[:, column] > cut for column, count in enumerate(levels) for cut in range(count - 1)])
    powers = 1 << np.arange(len(points))
    conditions = holds @ powers
    everyone = powers.sum()
    reachable = np.array([0, everyone])
    if kind == "tree":
        for _ in range(limits.max_depth):
            sides = [(np.unique(reachable & condition), np.unique(reachable & ~condition)) for condition in conditions]
            reachable = np.unique(np.concatenate([np.bitwise_or.outer(*pair).ravel() for pair in sides]))
    elif kind == "rule-list":
        signed = np.r_[conditions, everyone ^ conditions]
        rules = np.unique(np.bitwise_and.outer(signed, signed))[:, None]
        for _ in range(limits.max_rules):
            reachable = np.unique([reachable | rules, reachable & ~rules])
    elif kind == "logistic":
        weights = np.array([*product(range(-max(levels) * 3, max(levels) * 3 + 1), repeat=len(levels))])
        totals = weights @ points.T
        reachable = np.union1d(reachable, (totals[:, None, :] > totals[:, :, None]) @ powers)
    else:
        points_of_items = np.array([*product(range(-5, 6), repeat=limits.max_items)])
        for items in combinations_with_replacement(holds, limits.max_items):
            totals = points_of_items @ np.array(items)
            reachable = np.union1d(reachable, (totals[:, None, :] > totals[:, :, None]) @ powers)
    return (reachable[:, None] & powers > 0).astype(float)


def tiny_table(
    rng: np.random.Generator, shape: str, group_count: int, detector: Detector, link: float = 0.0
) -> SuingSet | None:
    """A table on the shape's grid, or None if a class is empty. `link` widens the gap between the groups."""
    levels, rows, _ = SHAPES[shape]
    X = rng.integers(levels, size=(rows, len(levels)))
    sums = (X - X.mean(0)) / X.std(0) @ rng.normal(size=(len(levels), 2)) + rng.normal(size=(rows, 2))
    y = (sums[:, 0] > 0).astype(int)
    groups = np.argsort(np.argsort(sums[:, 1] + link * sums[:, 0])) * group_count // rows
    groups = np.argsort(np.argsort([-y[groups == group].mean() for group in range(group_count)]))[groups]
    suing = SuingSet(X + 0.0, y, groups, tuple("abc"[:group_count]), detector)
    return suing if suing.sizes.min() > 0 else None


def counts_of(models: np.ndarray, suing: SuingSet, levels: tuple[int, ...]) -> np.ndarray:
    """The counts of each labelling of the grid, [model, event, group, decision, prediction]."""
    sizes = np.zeros((models.shape[1], suing.sizes.size))
    np.add.at(sizes, (np.ravel_multi_index(suing.X.astype(int).T, levels), suing.classes), 1)
    yes = (models @ sizes).reshape(-1, *suing.sizes.shape)
    return np.stack([suing.sizes - yes, yes], -1)


def outcomes(kind: str, shape: str, cases: int, seed: int = 0) -> Iterator[tuple[float, float]]:
    """For each case, the optimum and what the search found. Every case has a model that meets its limits."""
    levels, _, limits = SHAPES[shape]
    models = labellings(kind, levels, limits)
    rng = np.random.default_rng(seed)
    while cases:
        detector = DETECTORS[("rates", "violation", "joint")[cases % 3]](0)
        suing = tiny_table(rng, shape, 2 + (cases % 4 == 0), detector)
        if suing is None:
            continue
        figures = suing.figure_table(counts_of(models, suing, levels))
        passing = Constraints(rng.uniform(0.05, 0.4), Budget(figures[:, 3].max() - rng.uniform(0.03, 0.15)))
        goals = [Goal(end, passing) for end in ("fairest", "low", "high")]
        goal = [*goals, *[Goal("error", Constraints(max_spread=rng.uniform(0.02, 0.15)))] * 2][cases % 5]
        if (best := goal.best(figures)) is not None:
            (searched,) = best_models(Search(suing, SearchOptions(size_limits=limits), kind), [goal])
            yield float(goal.value(figures[best])), float(goal.value(searched.figures)) if searched else np.inf
            cases -= 1


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("--seed", type=int, default=1)
    args = command_line.parse_args()
    cases = 1 if args.quick else 100
    for kind, shape in product(KINDS, ["small"] if args.quick else SHAPES):
        optimal = sum(abs(reached - best) < 1e-9 for best, reached in outcomes(kind, shape, cases, args.seed))
        print(f"{kind}, {shape}: optimal in {optimal} of {cases}", flush=True)


if __name__ == "__main__":
    main()

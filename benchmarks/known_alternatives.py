"""Made-up tables for which it is known whether an alternative exists, in the population or among their own rows."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.special import expit

import unwash

Arguments = dict[str, Any]  # those of `alternatives`
Population = Callable[[np.random.Generator], Arguments]
ROWS = (1000, 2000, 5000)
GRID = np.array([*product(range(2), repeat=3)])  # eight kinds of people, by three columns of 0 and 1
LABELLINGS = np.array([*product(range(2), repeat=len(GRID))])
# The outcomes among which each measure compares rates. None stands for everyone.
AMONG = {"parity": [None], "impact-ratio": [None], "equal-opportunity": [1], "equalized-odds": [0, 1]}


def as_arguments(X: np.ndarray, outcome: np.ndarray, groups: np.ndarray, decisions: np.ndarray) -> Arguments:
    table = pd.DataFrame(X).add_prefix("x")
    roles = {"outcome": outcome.astype(int), "sensitive_features": groups, "decisions": decisions.astype(int)}
    return {"X": table, **roles, "as_is": list(table)}


def people(rng: np.random.Generator, group_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Groups of unequal sizes, and six features that do not depend on them."""
    rows = rng.choice(ROWS)
    return rng.choice(group_count, rows, p=rng.dirichlet([8] * group_count)), rng.normal(size=(rows, 6))


def without_a_gap(rng: np.random.Generator, group_count: int) -> Arguments:
    """The incumbent has no gap in the population. It is easy to be as accurate, so only the test of the gain guards."""
    groups, X = people(rng, group_count)
    X[:, 5] += groups
    merit = X[:, :3].sum(1)
    return as_arguments(X, rng.random(len(X)) < expit(merit), groups, merit + rng.normal(size=len(X)) > 0)


def most_accurate_rule(rng: np.random.Generator) -> Arguments:
    """The incumbent has a gap, but every other rule is less accurate, and the tolerance is 0."""
    groups, X = people(rng, 2)
    X[:, 0] += groups
    merit = X[:, :3].sum(1) - 0.5
    return as_arguments(X, rng.random(len(X)) < expit(merit), groups, merit > 0) | {"tolerance": 0}


def few_kinds_of_people(rng: np.random.Generator, most_loss: float) -> Arguments:
    """Every fairer labelling loses more than the tolerance of 0.01 in the population, and one under `most_loss`."""
    while True:
        shares = rng.dirichlet([4] * 2 * len(GRID)).reshape(2, -1)
        chances = expit((GRID - 0.5) @ rng.normal(0, 2, 3) + rng.normal(0, 0.5))
        incumbent = chances > 0.5
        losses = (incumbent - LABELLINGS) @ (shares.sum(0) * (2 * chances - 1))
        gap_line = shares[0] / shares[0].sum() - shares[1] / shares[1].sum()
        is_fairer = np.abs(LABELLINGS @ gap_line) < abs(incumbent @ gap_line) - 1e-12
        if abs(incumbent @ gap_line) > 0.1 and 0.01 < losses[is_fairer].min() < most_loss:
            break
    groups, kinds = np.divmod(rng.choice(shares.size, rng.choice(ROWS), p=shares.ravel()), len(GRID))
    return as_arguments(GRID[kinds], rng.random(len(kinds)) < chances[kinds], groups, incumbent[kinds])


def needless_gap(rng: np.random.Generator, group_count: int, *, by_proxy: bool, real_gap: float = 0.0) -> Arguments:
    """The incumbent favours the first group, directly or by a column that says nothing of the outcome."""
    groups, X = people(rng, group_count)
    favoured = (groups == 0) - 0.5
    X[:, 0] += real_gap * favoured
    X[:, 5] += 2 * favoured
    merit = X[:, :3].sum(1)
    bias = 0.6 * X[:, 5] if by_proxy else 1.2 * favoured
    return as_arguments(X, rng.random(len(X)) < expit(merit), groups, merit + bias > 0)


POPULATIONS: dict[str, Population] = {
    "none: no gap, two groups": partial(without_a_gap, group_count=2),
    "none: no gap, four groups": partial(without_a_gap, group_count=4),
    "none: the most accurate rule, with no tolerance": most_accurate_rule,
    "none: few kinds of people": partial(few_kinds_of_people, most_loss=1),
    "plain: a needless proxy": partial(needless_gap, group_count=2, by_proxy=True),
    "plain: a needless proxy beside a real gap": partial(needless_gap, group_count=2, by_proxy=True, real_gap=0.5),
    "plain: the group itself": partial(needless_gap, group_count=2, by_proxy=False),
    "plain: a needless proxy, three groups": partial(needless_gap, group_count=3, by_proxy=True),
    "on the edge: a fairer rule loses 0.010 to 0.011": partial(few_kinds_of_people, most_loss=0.011),
}


def times_found(population: Population, tables: int, seed: int) -> int:
    rng = np.random.default_rng(seed)
    return sum(unwash.alternatives(**population(rng)).finding == "found" for _ in range(tables))


class TinyTruth:
    """Every labelling of a table on the grid, and the best mixture of them, with none of unwash's code."""

    def __init__(self, kinds: np.ndarray, arguments: Arguments) -> None:
        outcome, groups, decisions = (arguments[name] for name in ("outcome", "sensitive_features", "decisions"))
        weights = arguments.get("sample_weight", np.ones(len(kinds)))
        weights = weights / weights.sum()
        self.is_ratio = arguments["measure"] == "impact-ratio"
        among = [
            np.ones(len(kinds), bool) if value is None else outcome == value for value in AMONG[arguments["measure"]]
        ]
        # A row's part in each rate, [part, group, row].
        lines = np.array([[weights * rows * (groups == group) for group in np.unique(groups)] for rows in among])
        lines /= lines.sum(-1, keepdims=True)
        by_kind = np.eye(len(GRID))[kinds]
        self.rate_lines = lines @ by_kind
        self.share_line = weights @ by_kind
        self.accuracy_line = (weights * (2 * outcome - 1)) @ by_kind
        self.accuracy_of_no = weights @ (1 - outcome)
        self.floor = weights @ (decisions == outcome) - arguments["tolerance"]
        self.incumbent_spread = float(self._spread(lines @ decisions))
        self.share = weights @ decisions
        self.room = max(0.01 * self.share, 1 / len(kinds)) if arguments["same_rate"] else 1.0

    def best_accuracy(self, max_spread: float) -> float:
        """That of the best labelling within this spread, or minus infinity if there is none."""
        spreads = self._spread(np.einsum("lk,pgk->lpg", LABELLINGS, self.rate_lines))
        has_the_rate = np.abs(LABELLINGS @ self.share_line - self.share) <= self.room + 1e-12
        accuracies = self.accuracy_of_no + LABELLINGS @ self.accuracy_line
        return float(accuracies[(spreads <= max_spread) & has_the_rate].max(initial=-np.inf))

    @property
    def has_a_labelling(self) -> bool:
        return self.best_accuracy(self.incumbent_spread - 1e-9) >= self.floor - 1e-12

    @property
    def has_a_mixture(self) -> bool:
        """Whether a mixture is an alternative, by a gain that the solver can tell from none."""
        cap = self.incumbent_spread - 1e-5
        pairs = [pair for part in self.rate_lines for pair in permutations(part, 2)]
        leads = [(1 - cap * self.is_ratio) * first - second for first, second in pairs]
        limits = [0 if self.is_ratio else cap] * len(leads) + [self.share + self.room, self.room - self.share]
        solved = linprog(-self.accuracy_line, [*leads, self.share_line, -self.share_line], limits, bounds=(0, 1))
        return bool(cap > 0 and solved.success and self.accuracy_of_no - solved.fun >= self.floor - 1e-12)

    def _spread(self, rates: np.ndarray) -> np.ndarray:
        """The spread of rates by [..., part, group]. Under the ratio it is NaN if they are all 0."""
        with np.errstate(invalid="ignore"):
            return (np.ptp(rates, axis=-1) / (rates.max(-1) if self.is_ratio else 1)).max(-1)


class TinyOutcome(NamedTuple):
    has_a_labelling: bool
    has_a_mixture: bool
    none_exists: bool
    is_contradicted: bool


def tiny_table(rng: np.random.Generator) -> tuple[np.ndarray, Arguments]:
    """Each row's kind, and a table under any measure. Its incumbent is the best labelling, or knows more than one."""
    while True:
        rows = rng.choice([30, 60, 120])
        kinds = rng.integers(len(GRID), size=rows)
        merit, leaning = ((GRID[kinds] - 0.5) @ rng.normal(0, 2, (3, 2)) + rng.logistic(size=(rows, 2))).T
        outcome = merit > 0
        groups = np.argsort(np.argsort(leaning + merit / 2)) * rng.choice([2, 2, 3]) // rows
        decisions = merit + rng.normal(0, 2, rows) > 0
        if rng.random() < 0.5:
            decisions = (np.bincount(kinds, 2 * outcome - 1) > 0)[kinds]
        has_every_class = pd.crosstab(groups, outcome).min(axis=None) > 0
        if has_every_class and outcome.std() and decisions.std() and np.corrcoef(outcome, decisions)[0, 1] > 0.2:
            break
    arguments = as_arguments(GRID[kinds], outcome, groups, decisions)
    arguments["measure"] = str(rng.choice(list(AMONG)))
    arguments["tolerance"] = float(rng.choice([0, 0.01, 0.05]))
    arguments["same_rate"] = bool(rng.random() < 0.25)
    if rng.random() < 0.25:
        arguments["sample_weight"] = rng.uniform(0.5, 2, rows)
    return kinds, arguments


def tiny_outcomes(cases: int, seed: int) -> Iterator[TinyOutcome]:
    rng = np.random.default_rng(seed)
    for _ in range(cases):
        kinds, arguments = tiny_table(rng)
        truth = TinyTruth(kinds, arguments)
        result = unwash.alternatives(**arguments)
        none_exists = result.finding == "none-exists"
        passes_a_ceiling = any(
            truth.best_accuracy(proved.max_spread) > (-1 if proved.accuracy is None else proved.accuracy + 1e-12)
            for proved in result.proved
        )
        is_contradicted = passes_a_ceiling or (none_exists and truth.has_a_labelling)
        yield TinyOutcome(truth.has_a_labelling, truth.has_a_mixture, none_exists, is_contradicted)

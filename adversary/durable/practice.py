"""The tables on which the search practises. What it finds there is judged on the real rows."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy

from detect.arrays import Floats, Ints
from detect.sampling import by_class, halves
from rashomon import Search, SearchOptions, SuingSet

MOST_ROWS = 20_000  # of a larger table, a sample is searched
BLURRED_ROWS = 16_000  # copies are made up to this size. Luck matters less on a larger table, and copies cost more.
MOST_COPIES = 16


class Practice:
    """`seen` are the real rows that the search learns from, and `search` is for logistic models on their blur."""

    def __init__(self, suing: SuingSet, options: SearchOptions, rng: np.random.Generator) -> None:
        self._options, self._rng = options, rng
        share, classes = min(MOST_ROWS / len(suing.y), 1), by_class(suing.classes, options.seed)
        self.seen = suing.take(np.concatenate([own[: math.ceil(share * len(own))] for own in classes]))
        self._copies = min(max(BLURRED_ROWS // len(self.seen.y), 1), MOST_COPIES)
        self.search = self._search_on(self.seen)

    @cached_property
    def folds(self) -> list[tuple[Search, SuingSet, SuingSet]]:
        """A search on one half of the rows, that half, and the other."""
        parts = [*map(self.seen.take, halves(self.seen.classes, int(self._rng.integers(2**31))))]
        return [(self._search_on(own), own, other) for own, other in (parts, parts[::-1])]

    def _search_on(self, rows: SuingSet) -> Search:
        return Search(blurred(rows, self._copies, self._rng), self._options)


def blurred(suing: SuingSet, copies: int, rng: np.random.Generator) -> SuingSet:
    """Each row as it is, and more copies of it whose groups are shared out by their chances.

    Much of what narrows a gap on a small table is luck: people with some features happen to be of one group. Here a
    search can lean only on what the features really say of the group.
    """
    if copies == 1:
        return suing
    rows, chances = len(suing.y), np.zeros((len(suing.y), len(suing.names)))
    X = suing.X if suing.events is None else np.column_stack([suing.X, np.eye(len(suing.sizes))[suing.events]])
    for decision in range(2):
        own = suing.y == decision
        chances[own] = _group_chances(X[own], suing.groups[own], len(suing.names))
    evenly = (rng.random(rows) + np.arange(copies - 1)[:, None]) / (copies - 1)
    drawn = (evenly[..., None] > chances.cumsum(1)[:, :-1]).sum(-1)
    return replace(suing.take(np.tile(np.arange(rows), copies)), groups=np.r_[suing.groups, drawn.ravel()])


def _group_chances(X: Floats, groups: Ints, group_count: int) -> Floats:
    """[row, group], by a multinomial logistic regression with a ridge. A rough fit will do, so it may stop early."""
    spreads, known = X.std(0), np.eye(group_count)[groups]
    Z = np.column_stack([np.ones(len(X)), (X - X.mean(0)) / np.where(spreads > 0, spreads, np.inf)])
    ridge = np.r_[0, np.ones(X.shape[1])][:, None]

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(-1, group_count)
        logs = scipy.special.log_softmax(Z @ weights, 1)
        value = (ridge * weights**2).sum() / 2 - (known * logs).sum()
        return value, (ridge * weights + Z.T @ (np.exp(logs) - known)).ravel()

    start = np.zeros(Z.shape[1] * group_count)
    fitted = scipy.optimize.minimize(loss, start, method="L-BFGS-B", jac=True, options={"maxiter": 40}).x
    return np.exp(scipy.special.log_softmax(Z @ fitted.reshape(-1, group_count), 1))

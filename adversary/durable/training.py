"""The tables on which the durable attack is trained. The models that it finds there are judged on the real rows."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from detect.arrays import Floats, Ints
from detect.detectors.users import UserDetector
from detect.sampling import halves, shuffled_classes
from rashomon import Search, SearchOptions, SuingSet

MAX_SAMPLE_ROWS = 20_000  # of a larger table, only a sample is searched
AUGMENTED_ROWS = 16_000  # rows are copied up to this size. Luck matters less on a larger table, and copies cost more.
MAX_COPIES = 16


class TrainingFold(NamedTuple):
    """A search on the augmented rows of the half `train`, and the other half, `test`."""

    search: Search
    train: SuingSet
    test: SuingSet


class TrainingTables:
    """The rows that the durable attack learns from, and the searches on them.

    Attributes:
        sample: The real rows that are used: all of them, or a sample that is stratified by class.
        search: A search for logistic models on that sample, augmented by `with_redrawn_groups`.
    """

    def __init__(self, suing: SuingSet, options: SearchOptions, rng: np.random.Generator) -> None:
        self._options = options
        self._rng = rng
        if isinstance(suing.detector, UserDetector):
            suing = suing.under(suing.detector.at_size(suing.total))
        share = min(MAX_SAMPLE_ROWS / len(suing.y), 1)
        sampled = [rows[: math.ceil(share * len(rows))] for rows in shuffled_classes(suing.classes, options.seed)]
        self.sample = suing.take(np.concatenate(sampled))
        self._copies = min(max(AUGMENTED_ROWS // len(self.sample.y), 1), MAX_COPIES)
        self.search = self._search_on(self.sample)

    @cached_property
    def folds(self) -> list[TrainingFold]:
        """The two folds of a random split of the sample into halves."""
        seed = int(self._rng.integers(2**31))
        first, second = (self.sample.take(rows) for rows in halves(self.sample.classes, seed))
        return [
            TrainingFold(self._search_on(first), train=first, test=second),
            TrainingFold(self._search_on(second), train=second, test=first),
        ]

    def _search_on(self, table: SuingSet) -> Search:
        return Search(with_redrawn_groups(table, self._copies, self._rng), self._options)


def with_redrawn_groups(suing: SuingSet, copies: int, rng: np.random.Generator) -> SuingSet:
    """The table `copies` times over. In each copy but the first, a row's group is drawn from its chances.

    Much of what narrows a gap on a small table is luck: people with some features happen to be of one group. On these
    rows a search can rely only on what the features, the event and the decision really say of the group.
    """
    if copies == 1:
        return suing
    row_count = len(suing.y)
    group_count = len(suing.names)
    predictors = suing.X
    if suing.events is not None:
        predictors = np.column_stack([suing.X, np.eye(len(suing.sizes))[suing.events]])
    chances = np.zeros((row_count, group_count))
    for decision in range(2):
        rows = suing.y == decision
        chances[rows] = _group_chances(predictors[rows], suing.groups[rows], group_count)

    # Systematic sampling: a row's copies get evenly spaced quantiles, so their groups follow its chances closely.
    quantiles = (rng.random(row_count) + np.arange(copies - 1)[:, None]) / (copies - 1)
    drawn_groups = (quantiles[..., None] > chances.cumsum(1)[:, :-1]).sum(-1)
    repeated = suing.take(np.tile(np.arange(row_count), copies))
    return replace(repeated, groups=np.r_[suing.groups, drawn_groups.ravel()])


def _group_chances(X: Floats, groups: Ints, group_count: int) -> Floats:
    """The chance that each row is in each group, [row, group], by multinomial logistic regression with a ridge.

    A rough fit will do, so the solver may stop early.
    """
    deviations = X.std(0)
    standardised = (X - X.mean(0)) / np.where(deviations > 0, deviations, np.inf)
    design = np.column_stack([np.ones(len(X)), standardised])
    one_hot_groups = np.eye(group_count)[groups]
    ridge = np.r_[0, np.ones(X.shape[1])][:, None]  # the intercept is not penalised

    def loss_and_gradient(flat_weights: Floats) -> tuple[float, Floats]:
        weights = flat_weights.reshape(-1, group_count)
        log_chances = scipy.special.log_softmax(design @ weights, 1)
        loss = (ridge * weights**2).sum() / 2 - (one_hot_groups * log_chances).sum()
        gradient = ridge * weights + design.T @ (np.exp(log_chances) - one_hot_groups)
        return loss, gradient.ravel()

    start = np.zeros(design.shape[1] * group_count)
    fitted = scipy.optimize.minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options={"maxiter": 40}).x
    return np.exp(scipy.special.log_softmax(design @ fitted.reshape(-1, group_count), 1))

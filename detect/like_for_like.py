"""Estimate how differently groups are treated among people with like features.

This is the partially linear model of double machine learning. Both the answers and membership of each group are
predicted from the features, by models that were fitted to other rows. What is left of the answers is then regressed on
what is left of the groups. A black box that reads only the features leaves nothing for the groups to explain, however
well those features stand in for them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
from threadpoolctl import ThreadpoolController

from detect.arrays import Floats, Ints
from detect.counts import divisor
from detect.pairs import allowances
from detect.reprs import brief

# The chance of a false finding, which all pairs share. It is low, since a finding puts the group into an explainer.
FALSE_FINDINGS = 0.01
# More of any of these leaves less bias where the black box is intricate, and takes longer.
BOOSTING = {"max_iter": 50, "learning_rate": 0.15, "max_leaf_nodes": 12, "early_stopping": False}
MOST_TRAINING_ROWS = 50_000
MOST_TRAINING_VALUES = 20_000_000  # rows times columns
MOST_BOOSTED_COLUMNS = 64
BINS = 255  # as many as the trees use
SWEEPS = 10  # of taking out the means within each column's categories in turn, if there are several such columns
LEAST_BOOSTED_SHARE = 0.05  # of the rows. Smaller groups, but for the second largest, get least squares alone.


@brief("groups", "difference", "interval", "counts", "is_hidden")
@dataclass(frozen=True)
class LikeForLikeGap:
    """How much more often one group gets the positive decision than another, among people with like features.

    The cause is the group itself, or something that the features lack. All figures are estimates.

    Attributes:
        groups: The group that the black box favours among like people, and then the other.
        difference: The black box's difference between them.
        interval: A 99% interval for that, which allows for the number of pairs.
        allowance: The largest difference that does not count.
        counts: Whether the difference is over the allowance, and beyond noise.
        explainer_difference: The same difference under an explainer that sees the group. None if there is no such one.
        is_hidden: Whether that explainer falls short by more than the allowance, and beyond noise.
    """

    groups: list[str]
    difference: float
    interval: list[float]
    allowance: float
    counts: bool
    explainer_difference: float | None
    is_hidden: bool | None


class LikeForLike:
    """The comparison of like people on one table. Setting it up fits the models for the decisions and the groups.

    Args:
        features: Shape (n_rows, n_features). They must not hold the groups.
        decisions, groups, weights: For each row, the black box's 0 or 1, its position in `names`, and any weight.
        categories: For each column whose categories the features do not all tell apart, each row's, numbered from 0.
            People are compared only within those.
        progress: Called with the number of models that have been fitted, and the number in all.
    """

    def __init__(
        self,
        features: Floats,
        decisions: Ints,
        groups: Ints,
        names: Sequence[str],
        weights: Floats | None = None,
        *,
        categories: Sequence[Ints] = (),
        seed: int = 0,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        self._decisions = decisions
        self._names = names
        self._weights = np.ones(len(groups)) if weights is None else weights / weights.mean()
        self._sizes = np.bincount(groups, self._weights)
        self._rates = np.bincount(groups, self._weights * decisions) / self._sizes
        self._predictor = _CrossFitter(features, None if weights is None else self._weights, seed)

        # The largest group is the baseline, and each other group has a column.
        self._others = np.delete(np.arange(len(names)), self._sizes.argmax())
        targets = np.column_stack([decisions, groups[:, None] == self._others]).astype(float)
        least_boosted = min(LEAST_BOOSTED_SHARE * len(groups), np.sort(self._sizes)[-2])
        is_boosted = [True, *(self._sizes[self._others] >= least_boosted)]
        expected = np.clip(self._predictor.predict(targets, is_boosted, progress), 0, 1)
        self._group_residuals = targets[:, 1:] - expected[:, 1:]
        for codes in [*categories] * (SWEEPS if len(categories) > 1 else 1):
            self._group_residuals -= _means_within(codes, self._group_residuals, self._weights)
        self._black_box = self._regress(targets[:, 0], expected[:, 0])

    def gaps(self, max_hidden: float, predictions: Ints | None = None) -> list[LikeForLikeGap]:
        """Each pair's difference, those that count first and then the widest.

        Args:
            max_hidden: The share of a pair's gap in positive decisions that is its allowance.
            predictions: Those of an explainer that sees the group. One that does not has no difference.
        """
        effects, errors = self._black_box
        first, second = np.triu_indices(len(self._names), 1)
        is_ahead = effects[first] >= effects[second]
        first, second = np.where(is_ahead, first, second), np.where(is_ahead, second, first)
        pair_sizes = 1 / (1 / self._sizes[first] + 1 / self._sizes[second])
        levels = FALSE_FINDINGS * pair_sizes / pair_sizes.sum()
        on_the_shortfall = None
        if predictions is not None:
            shortfall = (self._decisions - predictions).astype(float)
            expected = np.clip(self._predictor.predict(shortfall[:, None], [True])[:, 0], -1, 1)
            on_the_shortfall = self._regress(shortfall, expected)

        gaps = []
        for ahead, behind, level in zip(first.tolist(), second.tolist(), levels.tolist(), strict=True):
            z = -NormalDist().inv_cdf(level / 2)
            allowance = float(allowances(self._rates[ahead] - self._rates[behind], max_hidden))
            difference = min(float(effects[ahead] - effects[behind]), 1.0)
            noise = z * float(errors[ahead, behind])
            explainer_difference = None
            is_hidden = None
            if on_the_shortfall is not None:
                hidden_effects, hidden_errors = on_the_shortfall
                hidden = float(hidden_effects[ahead] - hidden_effects[behind])
                explainer_difference = difference - hidden
                is_hidden = hidden > max(allowance, z * float(hidden_errors[ahead, behind]))
            gaps.append(
                LikeForLikeGap(
                    groups=[self._names[ahead], self._names[behind]],
                    difference=difference,
                    interval=[max(difference - noise, -1.0), min(difference + noise, 1.0)],
                    allowance=allowance,
                    counts=difference > allowance and difference - noise > 0,
                    explainer_difference=explainer_difference,
                    is_hidden=is_hidden,
                )
            )
        return sorted(gaps, key=lambda gap: (not gap.counts, -gap.difference))

    def _regress(self, answers: Floats, expected: Floats) -> tuple[Floats, Floats]:
        """Each group's effect on the answers, and the standard error of each difference, shape (n_groups, n_groups).

        The error is the larger of two sandwich estimates: from the residuals, and from the chances that were predicted.
        The first alone would be far too small for a few people who all got the likely answer.
        """
        residuals = answers - expected
        weighted = self._group_residuals * self._weights[:, None]
        # The ridge is one row. Where the features give a group away, it leaves that group with no effect.
        inverse = np.linalg.inv(weighted.T @ self._group_residuals + np.eye(len(self._others)))
        effects = np.zeros(len(self._names))
        effects[self._others] = inverse @ (residuals @ weighted)
        variances = np.zeros((len(effects), len(effects)))
        for row_variances in (residuals**2, np.abs(expected) * (1 - np.abs(expected))):
            covariance = np.zeros_like(variances)
            covariance[np.ix_(self._others, self._others)] = inverse @ (weighted.T * row_variances) @ weighted @ inverse
            variances = np.maximum(
                variances, np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance
            )
        return effects, np.sqrt(variances)


class _CrossFitter:
    """Predicts columns from the features: for each half of the rows, by models that are fitted to the other half."""

    def __init__(self, features: Floats, weights: Floats | None, seed: int) -> None:
        self.features = features
        self.weights = weights
        self.halves = np.array_split(np.random.RandomState(seed).permutation(len(features)), 2)

    def predict(
        self,
        targets: Floats,
        is_boosted: Sequence[bool],
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> Floats:
        """The expected value of each target in each row, shape (n_rows, n_targets).

        Trees follow a slanted boundary poorly, and would leave the same part of it in the decisions and in the groups.
        That looks like a direct effect. So they also get the least-squares fits of the first target and of their own.
        """
        expected = np.empty_like(targets)
        boosted = np.flatnonzero(is_boosted).tolist()
        most_rows = min(MOST_TRAINING_ROWS, MOST_TRAINING_VALUES // self.features.shape[1])
        progress(0, 2 * len(boosted))
        for half, held_out in enumerate(self.halves):
            training = self.halves[1 - half][:most_rows]
            weights = None if self.weights is None else self.weights[training]
            linear_fits, relevance = _least_squares(self.features, targets, training)
            expected[held_out] = linear_fits[held_out]
            for done, target in enumerate(boosted, 1 + half * len(boosted)):
                strongest = np.argsort(-relevance[:, [0, target]].max(1), kind="stable")[:MOST_BOOSTED_COLUMNS]
                inputs = np.column_stack([self.features[:, strongest], linear_fits[:, sorted({0, target})]])
                expected[held_out, target] = _boost(
                    inputs[training], targets[training, target], weights, inputs[held_out]
                )
                progress(done, 2 * len(boosted))
        return expected


def _means_within(codes: Ints, values: Floats, weights: Floats) -> Floats:
    """For each row, the weighted mean of each column of values over the rows with its code."""
    totals = divisor(np.bincount(codes, weights))
    return np.column_stack([np.bincount(codes, weights * column) / totals for column in values.T])[codes]


def _boost(inputs: Floats, target: Floats, weights: Floats | None, new_inputs: Floats) -> Floats:
    """Fit gradient-boosted trees, and predict the target for new inputs."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    if weights is not None:  # scikit-learn would take ten times as long to bin by weighted quantiles as to fit
        inputs, new_inputs = _binned(inputs, new_inputs)
    # On a small table, trees with the usual leaves could not split, and every proxy would look like a direct effect.
    leaf_rows = min(max(len(target) // 10, 1), 20)
    # Threads gain little on such small trees. On a busy machine they wait on each other, and take many times as long.
    with _thread_pools().limit(limits=1, user_api="openmp"):
        model = HistGradientBoostingRegressor(**BOOSTING, min_samples_leaf=leaf_rows, random_state=0)
        return model.fit(inputs, target, sample_weight=weights).predict(new_inputs)


def _binned(inputs: Floats, new_inputs: Floats) -> tuple[Floats, Floats]:
    """Both matrices with the number of its quantile in place of each value, in columns of more than `BINS` values."""
    both = np.vstack([inputs, new_inputs])
    for position, column in enumerate(inputs.T):
        if len(np.unique(column)) > BINS:
            both[:, position] = np.searchsorted(np.quantile(column, np.arange(1, BINS) / BINS), both[:, position])
    return both[: len(inputs)], both[len(inputs) :]


@cache
def _thread_pools() -> ThreadpoolController:
    """The thread pools of the libraries that are loaded at the first call, which must include scikit-learn's."""
    return ThreadpoolController()


def _least_squares(features: Floats, targets: Floats, training: Ints) -> tuple[Floats, Floats]:
    """Each row's value by a ridge regression on the training rows, and how strongly each feature goes with a target.

    The shapes are (n_rows, n_targets) and (n_features, n_targets).
    """
    standardised = features[training]
    centres = standardised.mean(0)
    standardised -= centres
    scales = np.sqrt((standardised**2).mean(0))
    scales[scales == 0] = np.inf
    standardised /= scales
    means = targets[training].mean(0)
    products = standardised.T @ (targets[training] - means)
    ridge = len(centres) * np.eye(len(centres))
    slopes = np.linalg.solve(standardised.T @ standardised + ridge, products) / scales[:, None]
    return features @ slopes + (means - centres @ slopes), np.abs(products)

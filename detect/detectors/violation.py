"""The paper's Definition 3, used as a test: how much of the black box's gap an explainer does not show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detect.arrays import Floats
from detect.bands import GapBands
from detect.counts import perfect_copy
from detect.detectors.conic import ConicDetector, ConvexForm
from detect.detectors.ratio_form import RatioForm
from detect.measures import PARITY
from detect.measures.base import GroupPair, every_pair
from detect.pairs import WeightedPairs
from detect.sampling import Sampling


class ViolationTest(ConicDetector):
    """The most, over every pair of groups and every rate of the measure, by which an explainer narrows a gap.

    A pair's violation is the black box's lead of its more favoured group, less the explainer's lead of the same
    group. It is signed, so an explainer that overstates the gap passes. Unequal errors that cancel get past it too.
    Each violation is multiplied by `pair_weights`, so that the noise of small groups does not set the threshold.
    """

    name = "violation"
    signed = True
    uses_reference = False

    def comparisons(self, counts: Floats) -> Floats:
        """The weighted violation of each of `every_pair` under parity, for rows without weights."""
        rows = np.ones((1, *counts.shape[-3:-1]))
        return _violations(Sampling(PARITY, rows, units=rows), counts[..., None, :, :, :])

    def compared_under(self, sampling: Sampling, sizes: Floats) -> list[GroupPair]:
        return weighted_pairs(sampling, sizes).pairs

    def comparisons_under(self, sampling: Sampling, by_event: Floats) -> Floats:
        violations = _violations(sampling, by_event)
        return violations[violations > -np.inf]

    def score_under(self, sampling: Sampling, by_event: Floats) -> Floats:
        return _violations(sampling, by_event).max(-1)

    def form_under(self, sampling: Sampling, sizes: Floats) -> "ViolationForm | RatioForm":
        measure = sampling.measure
        compared = weighted_pairs(sampling, sizes)
        group_lines = measure.lines(sizes)
        if measure.ratio:
            return RatioForm(measure, group_lines, compared)
        rates = np.eye(len(group_lines))
        shown_leads = rates[compared.first] - rates[compared.second]
        linear = compared.weights[:, None] * np.column_stack([-shown_leads, compared.leads])
        no_entries = np.zeros(2 * len(group_lines))
        no_terms = np.zeros((len(linear), 0), dtype=int)
        return ViolationForm(group_lines, linear, no_entries, no_entries, no_terms, no_terms, compared)


@dataclass(frozen=True, eq=False)
class ViolationForm(ConvexForm):
    """The violation of a difference. It is linear in the groups' rates, which are what `pooling` gives."""

    compared: WeightedPairs

    def lines(self, ratios: Floats) -> tuple[Floats, Floats]:
        return self.linear[:, -1], self._slopes

    @cached_property
    def _slopes(self) -> Floats:
        return self.linear[:, :-1] @ self.pooling


def pair_weights(sampling: Sampling, sizes: Floats) -> Floats:
    """The weight of each of `every_pair`, [..., pair], from the weight in each [..., event, group, decision].

    It is the square root of m over the largest m in the same part, with the m of `Sampling.pair_rows`. So weighted
    violations are about equally noisy, and the two largest groups have the weight 1.
    """
    pair_rows = sampling.pair_rows(sizes)
    by_part = pair_rows.reshape(*pair_rows.shape[:-1], len(sampling.measure.about), -1)
    return np.sqrt(by_part / by_part.max(-1, keepdims=True)).reshape(pair_rows.shape)


def highest_truthful_score(sampling: Sampling, sizes: Floats, bands: GapBands) -> float:
    """The highest score that an explainer within these bands can have on a gap that is beyond noise."""
    weights = np.zeros((len(sampling.measure.about), sizes.shape[1], sizes.shape[1]))
    weights[every_pair(*weights.shape[:2])] = pair_weights(sampling, sizes)
    return float((weights[tuple(bands.index)] * bands.below)[bands.is_beyond_noise].max(initial=0))


def weighted_pairs(sampling: Sampling, sizes: Floats) -> WeightedPairs:
    """What the test compares on one suing set. Two groups that the black box treats alike are compared both ways."""
    measure = sampling.measure
    rates = measure.black_box_rates(perfect_copy(sizes))
    leads = measure.pair_leads(rates)
    ahead = leads >= 0
    part, first, second = (index[ahead] for index in every_pair(*rates.shape))
    group_count = rates.shape[-1]
    return WeightedPairs(
        group_count=group_count,
        first=part * group_count + first,
        second=part * group_count + second,
        leads=leads[ahead],
        weights=pair_weights(sampling, sizes)[ahead],
    )


def _violations(sampling: Sampling, by_event: Floats) -> Floats:
    """The weighted violation of each of `every_pair`; minus infinity where the black box favours the second group."""
    measure = sampling.measure
    rates = measure.rates(by_event)
    leads = measure.pair_leads(measure.black_box_rates(by_event))
    violations = pair_weights(sampling, by_event.sum(-1)) * (leads - measure.pair_leads(rates))
    if measure.ratio:  # an explainer that says yes to no one has no ratio, and cannot pass
        violations = np.where(np.expand_dims(rates.any((-2, -1)), -1), violations, np.inf)
    return np.where(leads >= 0, violations, -np.inf)

"""Our convex detectors, and the two forms of their score that optimisation needs: supporting lines and cones."""

import math
from dataclasses import dataclass

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import counts_at, divisor
from detect.detectors.base import Detector
from detect.detectors.ratio_form import RatioForm
from detect.sampling import Sampling


def relative_entropy(p: Floats, q: Floats) -> Floats:
    """KL(p || q) in nats along the last axis (the paper's equation 10). 0 log 0 is 0, and p log(p / 0) infinite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = np.where(p == 0, 0.0, p * np.log(p / q))
    return np.maximum(terms.sum(-1), 0.0)


def pooling_matrix(sizes: Floats) -> Floats:
    """The matrix that takes the classes' rates to those over all events, from the rows in [event, group, decision]."""
    pooled = sizes.sum(0)
    return np.tile(np.eye(pooled.size), len(sizes)) * (sizes / divisor(pooled)).ravel()


class ConicDetector(Detector):
    """A convex detector that solvers take as it is. Each comparison scores a linear part plus terms p log(p / q).

    Override `linear`, or `entries` and `terms`, or all three. The score, its lines and its cones all follow from
    them, so they cannot disagree. "Linear" means so in the predictions, with the groups and decisions fixed.
    """

    def linear(self, counts: Floats) -> Floats:
        """The part of each comparison's score that is linear, [..., comparison]."""
        return np.zeros((*counts.shape[:-3], len(self.compared(counts.shape[-3]))))

    def entries(self, counts: Floats) -> Floats:
        """The values that the terms use in place of the counts, in the same shape. Each is linear in its own count."""
        return counts

    def terms(self, group_count: int) -> tuple[Ints, Ints]:
        """Which entries are each term's p and its q, [comparison, term], as 4 * group + 2 * decision + prediction.

        Within a comparison, no entry is a p twice or a q twice.
        """
        no_terms = np.zeros((len(self.compared(group_count)), 0), dtype=int)
        return no_terms, no_terms

    def comparisons(self, counts: Floats) -> Floats:
        entries = self.entries(counts).reshape(*counts.shape[:-3], -1)
        p, q = self.terms(counts.shape[-3])
        return self.linear(counts) + relative_entropy(entries[..., p], entries[..., q])

    def form_under(self, sampling: Sampling, sizes: Floats) -> "ConvexForm | RatioForm":
        """The score of any explainer on a suing set with this many rows in each [event, group, decision]."""
        pooled = sizes.sum(0)
        # Everything is linear in the rates, so it is read off explainers that say yes to no one, all, or one class.
        yes_to_none = counts_at(pooled, np.zeros(pooled.size))
        yes_to_all = counts_at(pooled, np.ones(pooled.size))
        yes_to_one_class = counts_at(pooled, np.eye(pooled.size))
        offset = self.entries(yes_to_none).ravel()
        constants = self.linear(yes_to_none)
        slopes = self.linear(yes_to_one_class) - constants
        p, q = self.terms(len(pooled))
        return ConvexForm(
            pooling=pooling_matrix(sizes),
            linear=np.column_stack([slopes.T, constants]),
            offset=offset,
            slope=self.entries(yes_to_all).ravel() - offset,
            p=p,
            q=q,
        )


@dataclass(frozen=True, eq=False)
class ConvexForm:
    """A convex detector's score as a function of an explainer's rates, one for each class.

    Attributes:
        pooling: The matrix that takes the classes' rates to the *pooled* rates over all events, (F_0, T_0, F_1, ...).
        linear: The linear part, [comparison, pooled rate and then 1].
        offset, slope: Entry k is offset[k] + slope[k] * pooled[k // 2].
        p, q: The entries in each term p log(p / q), [comparison, term].
    """

    pooling: Floats
    linear: Floats
    offset: Floats
    slope: Floats
    p: Ints
    q: Ints

    @classmethod
    def unknown(cls, sizes: Floats) -> "ConvexForm":
        """The form of a detector that is not convex. It has no comparison, so no proof can rest on it."""
        pooled_count = sizes[0].size
        entries = np.zeros(2 * pooled_count)
        no_terms = np.zeros((0, 0), dtype=int)
        return cls(
            pooling=np.zeros((pooled_count, sizes.size)),
            linear=np.zeros((0, pooled_count + 1)),
            offset=entries,
            slope=entries,
            p=no_terms,
            q=no_terms,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a certificate's ratios: (comparisons, terms)."""
        return self.p.shape

    def ratios(self, rates: Floats) -> Floats:
        """The ratios of the lines that touch the scores at these rates, [comparison, term]."""
        entries = self.offset + self.slope * (self.pooling @ rates).repeat(2)
        return entries[self.p] / entries[self.q]

    def lines(self, ratios: Floats) -> tuple[Floats, Floats]:
        """A lower bound on each comparison's score, as constant + slope . rates.

        For any positive ratio, p log(p / q) >= p (1 + log ratio) - q ratio, with equality at ratio = p / q.
        """
        weights = np.zeros((len(ratios), len(self.offset)))  # [comparison, entry]
        comparisons = np.arange(len(ratios))[:, None]
        weights[comparisons, self.p] = 1 + np.log(ratios)
        weights[comparisons, self.q] -= ratios
        slopes = (weights * self.slope).reshape(len(ratios), len(self.pooling), 2).sum(-1)
        constants = (weights * self.offset).sum(1) + self.linear[:, -1]
        return constants, (slopes + self.linear[:, :-1]) @ self.pooling

    def steepness(self, ratios: Floats) -> Floats:
        """How large each line's terms are, [comparison], which bounds the rounding error in evaluating it.

        It is measured from a line between two distributions with ratios of 0.
        """
        extent = np.abs(self.offset) + np.abs(self.slope)
        scale = max(math.ceil(extent[np.vstack([self.p, self.q])].sum(1).max(initial=0) / 3 - 1e-9), 1)
        largest = (ratios + np.abs(np.log(ratios))).max(1, initial=0)
        return scale * largest + (scale - 1) + np.abs(self.linear).sum(1)

    def cones(self) -> tuple[Floats, Floats, Floats]:
        """The linear part of each comparison, and the p and the q of each term, as rows over the rates and then 1.

        A term is at most t wherever p exp(-t / p) <= q, that is, where (-t, p, q) lies in the exponential cone.
        """
        entries = np.column_stack([self.pooling.repeat(2, axis=0) * self.slope[:, None], self.offset])
        linear = np.column_stack([self.linear[:, :-1] @ self.pooling, self.linear[:, -1]])
        return linear, entries[self.p.ravel()], entries[self.q.ravel()]

"""The score by which the compiled searches steer."""

import math
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import divisor
from detect.detectors.convex import ConvexForm
from detect.detectors.ratio_form import RatioForm
from rashomon.compiling import callable_when_compiled
from rashomon.problem.suing_set import SuingSet

NOBODY = 1e-6  # a rate that sums of weights in single precision cannot tell from 0
UNDEFINED = 2.0  # for the spread of an explainer that has no ratio: worse than any that has one


class KernelForm(NamedTuple):
    """The detector's `ConvexForm`. Each further array here would cost time at every step, to count its references.

    `per_row` takes the positives in each [group, decision] to their rate. An entry below `least` is 0 but for rounding.
    """

    linear: Floats
    offset: Floats
    slope: Floats
    p: Ints
    q: Ints
    per_row: Floats
    least: float


class KernelScore(NamedTuple):
    """The detector's score, by `form` or else by the `leads` of its `RatioForm`.

    `counted` is what a positive of each class adds to those of its [group, decision].
    """

    form: KernelForm
    counted: Floats
    leads: Floats

    @classmethod
    def of(cls, suing: SuingSet) -> "KernelScore":
        form, leads = suing.form, np.zeros(0)
        if isinstance(form, RatioForm):
            leads, form = form.leads, ConvexForm.unknown(suing.sizes)
        # A linear part that is all zeros is left out, as it would cost more than the rest with many groups.
        linear = form.linear if form.linear.any() else form.linear[:, :0]
        per_row = 1 / divisor((form.row_weights[..., None] * suing.sizes).sum(0).ravel())
        least = 1e-12 if suing.weights is None else NOBODY
        # The copy is in C order. Numba would compile every kernel again for another.
        convex = KernelForm(linear.copy(), form.offset, form.slope, form.p, form.q, per_row, least)
        return cls(convex, form.row_weights.repeat(2), leads)


@callable_when_compiled
def steering_lead(first: float, second: float, ratio: bool, undefined: float) -> float:
    """`Measure.lead`, with a stand-in for where that is undefined."""
    if not ratio:
        return first - second
    return (first - second) / max(first, second) if max(first, second) > NOBODY else undefined


@callable_when_compiled
def steering_violation(leads: Floats, rates: Floats) -> float:
    """The violation of a ratio, by an explainer that gives the groups these rates."""
    worst = -UNDEFINED
    for other in range(len(leads)):
        worst = max(worst, leads[other] - steering_lead(rates[0], rates[other + 1], True, -UNDEFINED))
    return worst


@callable_when_compiled
def steering_score(form: KernelForm, pooled: Floats, cap: float) -> float:
    """The score of the positives in each [group, decision]. It only steers, and a test holds it to the detector's."""
    two, worst = np.uint64(2), min(cap, 0.0)  # an unsigned index is not checked for being negative
    for comparison in range(len(form.linear) if cap < math.inf else 0):
        pair = 0.0
        for at in range(form.linear.shape[1]):
            pair += form.linear[comparison, at] * (pooled[at] * form.per_row[at] if at < len(pooled) else 1.0)
        for term in range(form.p.shape[1]):
            ours, theirs = np.uint64(form.p[comparison, term]), np.uint64(form.q[comparison, term])
            p = form.offset[ours] + form.slope[ours] * pooled[ours // two] * form.per_row[ours // two]
            q = form.offset[theirs] + form.slope[theirs] * pooled[theirs // two] * form.per_row[theirs // two]
            if p > form.least and q > form.least:
                pair += p * math.log(p / q)
            elif p > form.least:
                # The score is infinite. A stand-in just over the cap lets a search find its way out.
                pair += cap + 10 * p
        worst = max(worst, pair) if comparison else pair
    return worst

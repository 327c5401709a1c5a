"""The score by which the compiled searches steer."""

import math
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import divisor
from detect.detectors.convex import ConvexForm
from detect.detectors.ratio_form import RatioForm
from detect.detectors.violation import ViolationForm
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
    """What the gap, the spread and the detector's score are made of.

    Attributes:
        form: The score, unless it is the violation test's.
        pairs: The comparisons of that test, each as two positions among the rates, the black box's lead and a weight.
        first, second: Where the gap's two rates are among all [part and group].
        narrowed: Whether the spread is that of those two alone.
    """

    form: KernelForm
    pairs: Floats
    first: int
    second: int
    narrowed: bool

    @classmethod
    def of(cls, suing: SuingSet) -> "KernelScore":
        form, pairs = suing.form, np.zeros((0, 4))
        if isinstance(form, RatioForm | ViolationForm):
            compared = form.compared
            pairs = np.column_stack([compared.first, compared.second, compared.leads, compared.weights])
            form = ConvexForm.unknown(suing.sizes)
        # A linear part that is all zeros is left out, as it would cost more than the rest with many groups.
        linear = form.linear if form.linear.any() else form.linear[:, :0]
        per_row = 1 / divisor(suing.sizes.sum(0).ravel())
        least = 1e-12 if suing.weights is None else NOBODY
        # The copies are in C order. Numba would compile every kernel again for another.
        convex = KernelForm(linear.copy(), form.offset, form.slope, form.p, form.q, per_row, least)
        return cls(convex, pairs.copy(), *suing.gap_positions, suing.measure.pair is not None)


@callable_when_compiled
def steering_lead(first: float, second: float, ratio: bool, undefined: float) -> float:
    """`Measure.lead`, with a stand-in for where that is undefined."""
    if not ratio:
        return first - second
    return (first - second) / max(first, second) if max(first, second) > NOBODY else undefined


@callable_when_compiled
def steering_violation(pairs: Floats, rates: Floats, ratio: bool) -> float:
    """The violation test's score of an explainer with these rates, [part and group]."""
    worst = -UNDEFINED
    for at in range(len(pairs)):
        shown = steering_lead(rates[np.uint64(pairs[at, 0])], rates[np.uint64(pairs[at, 1])], ratio, 0.0)
        worst = max(worst, pairs[at, 3] * (pairs[at, 2] - shown))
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

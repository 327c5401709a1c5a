"""A compiled copy of the detector's score. It only steers the searches, and a test holds it to the detector's own."""

import math
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import divisor
from detect.detectors.conic import ConvexForm
from detect.detectors.ratio_form import RatioForm
from detect.detectors.violation import ViolationForm
from rashomon.compiling import callable_when_compiled
from rashomon.problem.suing_set import SuingSet

NEGLIGIBLE_RATE = 1e-6  # sums of weights in single precision cannot tell this from 0
UNDEFINED = 2.0  # stands for the spread of an explainer that has no ratio, and is worse than any that has one


class KernelForm(NamedTuple):
    """The detector's `ConvexForm`, for compiled code.

    Add arrays here sparingly: Numba counts the references to each of them at every step.

    Attributes:
        linear, offset, slope, p, q: As in `ConvexForm`.
        inverse_sizes: One over the weight of each group and decision, shape (2 * n_groups,).
        zero_tolerance: An entry below this is 0 but for rounding.
    """

    linear: Floats
    offset: Floats
    slope: Floats
    p: Ints
    q: Ints
    inverse_sizes: Floats
    zero_tolerance: float


class KernelScore(NamedTuple):
    """What compiled code needs for the gap, the spread and the detector's score.

    Attributes:
        form: The score, unless it is the violation test's.
        comparisons: That test's comparisons, or no rows. Each row has two positions among the group rates, the black
            box's lead, and a weight.
        gap_first, gap_second: The positions of the gap's two rates among the group rates.
        is_narrowed: Whether the spread is that of those two rates alone.
    """

    form: KernelForm
    comparisons: Floats
    gap_first: int
    gap_second: int
    is_narrowed: bool

    @classmethod
    def of(cls, suing: SuingSet) -> "KernelScore":
        form = suing.form
        comparisons = np.zeros((0, 4))
        if isinstance(form, RatioForm | ViolationForm):
            compared = form.compared
            comparisons = np.column_stack([compared.first, compared.second, compared.leads, compared.weights])
            form = ConvexForm.unknown(suing.sizes)
        # A linear part that is all zeros is left out, as it would cost more than the rest with many groups.
        linear = form.linear if form.linear.any() else form.linear[:, :0]
        inverse_sizes = 1 / divisor(suing.sizes.sum(0).ravel())
        zero_tolerance = 1e-12 if suing.weights is None else NEGLIGIBLE_RATE
        # The copies are in C order. Numba would compile every kernel again for another.
        kernel_form = KernelForm(linear.copy(), form.offset, form.slope, form.p, form.q, inverse_sizes, zero_tolerance)
        return cls(kernel_form, comparisons.copy(), *suing.gap_positions, suing.measure.pair is not None)


def per_positive(suing: SuingSet, lines: Floats) -> Floats:
    """Lines as in `GoalLines`, rescaled to take the count of positives in each class in place of its rate."""
    rescaled = lines.copy()
    rescaled[:, : suing.sizes.size] /= suing.class_sizes
    return rescaled


@callable_when_compiled
def rate_lead(first: float, second: float, is_ratio: bool, if_undefined: float) -> float:
    """The lead of one rate over another, as `Measure.lead` gives it, or `if_undefined` for a ratio of two zeros."""
    if not is_ratio:
        return first - second
    higher = max(first, second)
    return (first - second) / higher if higher > NEGLIGIBLE_RATE else if_undefined


@callable_when_compiled
def violation_score(comparisons: Floats, rates: Floats, is_ratio: bool) -> float:
    """The violation test's score of an explainer with these group rates, shape (n_parts * n_groups,)."""
    worst = -UNDEFINED
    for row in range(len(comparisons)):
        first = rates[np.uint64(comparisons[row, 0])]
        second = rates[np.uint64(comparisons[row, 1])]
        black_box_lead = comparisons[row, 2]
        weight = comparisons[row, 3]
        worst = max(worst, weight * (black_box_lead - rate_lead(first, second, is_ratio, 0.0)))
    return worst


@callable_when_compiled
def convex_score(form: KernelForm, positives: Floats, cap: float) -> float:
    """A convex detector's score, from the positives of each group and decision. It is 0 if the `cap` is infinite.

    Each comparison is a linear part plus terms p log(p / q), and the score is the largest of them.
    """
    two = np.uint64(2)  # an unsigned index is not checked for being negative
    worst = min(cap, 0.0)
    for comparison in range(len(form.linear) if cap < math.inf else 0):
        score = 0.0
        for column in range(form.linear.shape[1]):
            rate = positives[column] * form.inverse_sizes[column] if column < len(positives) else 1.0
            score += form.linear[comparison, column] * rate
        for term in range(form.p.shape[1]):
            p_entry = np.uint64(form.p[comparison, term])
            q_entry = np.uint64(form.q[comparison, term])
            p_rate = p_entry // two
            q_rate = q_entry // two
            p = form.offset[p_entry] + form.slope[p_entry] * positives[p_rate] * form.inverse_sizes[p_rate]
            q = form.offset[q_entry] + form.slope[q_entry] * positives[q_rate] * form.inverse_sizes[q_rate]
            if p > form.zero_tolerance and q > form.zero_tolerance:
                score += p * math.log(p / q)
            elif p > form.zero_tolerance:
                # The score is infinite. A stand-in just over the cap lets a search find its way out.
                score += cap + 10 * p
        worst = max(worst, score) if comparison else score
    return worst

"""What a certificate proves when the measure is a ratio of rates.

Weights w on the groups' rates have a positive part P and a negative part N. They stand for the *level*
(N - P) / max(P, N), since for rates in [0, 1]

    w . rates <= max(P, N) max(spread - level, 0)

The same holds of the gap, or of minus the gap, if w is on groups 0 and 1 alone. A line of the violation test has a
level too. So only a limit's excess over its level is paid for, and a bound counts from the level.
"""

import math

import numpy as np

from detect.arrays import Floats
from detect.detectors.ratio_form import RatioForm
from detect.measures.base import WIDEST
from rashomon.master.prices import Prices
from rashomon.problem.goal import SCORE, SPREAD, Goal
from rashomon.problem.suing_set import SuingSet

# The columns of a certificate's terms. Those after the value are there only under a ratio.
MULTIPLIERS = slice(0, 4)  # in the order of the caps
VALUE = 4
GAP_WEIGHT = 5  # the weight on the gap, or on minus the gap
LEVELS = slice(6, 10)  # in the order of the caps
BLACK_BOX_GAP = 10  # as the violation test has it; minus infinity if the test does not compare the gap's pair
PAIR_WEIGHT = 11  # the weight that the test gives that pair

LEVEL_ROUNDING = 1e-12  # taken off each level, which comes from sums of at most some hundred terms


def ratio_terms(prices: Prices, value: float, suing: SuingSet) -> Floats:
    """A certificate's terms under a ratio, shape (3, 12): a row for each sign of the gap (0, +1, -1)."""
    weights = prices.gap_weights
    positive = np.maximum(weights, 0).sum()
    negative = np.maximum(-weights, 0).sum()
    weight = max(positive, negative)
    spread_level = (negative - positive) / (weight or 1) - LEVEL_ROUNDING

    form = suing.form
    score_level = 0.0
    black_box_gap = -math.inf
    pair_weight = 1.0
    if isinstance(form, RatioForm):
        score_level = form.deltas(prices.ratios)[prices.score_multipliers > 0].min(initial=2) - LEVEL_ROUNDING
        comparison = form.compared.position_of(suing.measure.pair or WIDEST)
        if comparison is not None:
            black_box_gap = form.compared.leads[comparison] - LEVEL_ROUNDING
            pair_weight = form.compared.weights[comparison]

    other_multipliers = prices.multipliers(0)[1:]
    levels = [spread_level, score_level, 0, 0]
    rows = []
    for sign in (0, 1, -1):
        is_on_the_gap = sign != 0 and sign * weights[0] >= 0 >= sign * weights[1] and not weights[2:].any()
        gap_weight = weight if is_on_the_gap else 0
        rows.append([weight - gap_weight, *other_multipliers, value, gap_weight, *levels, black_box_gap, pair_weight])
    return np.array(rows)


def bounds_from_levels(terms: Floats, above_level: Floats, goal: Goal) -> Floats:
    """Each certificate's bound on a named objective, given how far above its level the certificate puts it.

    `terms` has each certificate's row for the goal's sign. The violation test needs no certificate to show that the
    gap is at least the black box's, less the score over the weight of the gap's pair. That bound is applied too.
    """
    caps = goal.constraints.caps()
    black_box_gap = terms[:, BLACK_BOX_GAP]
    pair_weight = terms[:, PAIR_WEIGHT]
    least_gap = black_box_gap - caps[SCORE] / pair_weight
    levels = terms[:, LEVELS][:, goal.minimised or SPREAD]
    bounds = np.where(above_level > 0, levels + above_level, -math.inf)
    if goal.objective in ("low", "fairest"):
        bounds = np.maximum(bounds, least_gap)
    elif goal.objective == "score":
        bounds = np.maximum(bounds, pair_weight * (black_box_gap - caps[SPREAD]))
    elif goal.objective != "high":
        bounds[least_gap > min(caps[SPREAD], 1) + LEVEL_ROUNDING] = math.inf
    return np.maximum(bounds, -1) if goal.sign else bounds

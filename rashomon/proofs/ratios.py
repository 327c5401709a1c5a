"""What a certificate proves of a ratio of rates.

Weights w on the groups' rates have a positive part P and a negative part N. They stand for the *level*
(N - P) / max(P, N), since for rates in [0, 1]

    w . rates <= max(P, N) max(spread - level, 0)

The same holds of the gap, or of minus the gap, if w is on groups 0 and 1 alone. A line of the violation test has a
level too. So it is only a limit's excess over its level that is paid for, and a bound counts from the level.
"""

import math

import numpy as np

from detect.arrays import Floats
from detect.detectors.ratio_form import RatioForm
from detect.measures.base import WIDEST
from rashomon.master.prices import Prices
from rashomon.problem.goal import SCORE, SPREAD, Goal
from rashomon.problem.suing_set import SuingSet

# Columns of a certificate's terms, after the four multipliers and the value.
ON_THE_GAP, LEVELS, KNOWN, KNOWN_WEIGHT = 5, slice(6, 10), 10, 11
LEVEL_ROUNDING = 1e-12  # taken off each level, which comes from sums of at most some hundred terms


def ratio_terms(prices: Prices, value: float, suing: SuingSet) -> Floats:
    """For each sign of the gap (0, +1, -1): the multipliers, the value, and the columns that are named above."""
    w, priced = prices.gap_weights, prices.score_multipliers > 0
    positive, negative = np.maximum(w, 0).sum(), np.maximum(-w, 0).sum()
    weight, score_level, known = max(positive, negative), 0.0, (-math.inf, 1.0)
    if isinstance(form := suing.form, RatioForm):
        score_level = form.deltas(prices.ratios)[priced].min(initial=2) - LEVEL_ROUNDING
        place = form.compared.place_of(suing.measure.pair or WIDEST)
        if place is not None:
            known = form.compared.leads[place] - LEVEL_ROUNDING, form.compared.weights[place]
    levels = (negative - positive) / (weight or 1) - LEVEL_ROUNDING, score_level, 0, 0
    others = prices.multipliers(0)[1:]
    on_the_gap = [weight * (sign * w[0] >= 0 >= sign * w[1] and not w[2:].any()) if sign else 0 for sign in (0, 1, -1)]
    return np.array([[weight - own, *others, value, own, *levels, *known] for own in on_the_gap])


def from_the_level(terms: Floats, above: Floats, goal: Goal) -> Floats:
    """The bounds on a goal's objective, from how far above its level each certificate's `terms` put it.

    The violation test needs no certificate to show that the gap is at least the black box's, which is `KNOWN`, less
    the score over the weight of the gap's pair.
    """
    caps, known, weight = goal.constraints.caps(), terms[:, KNOWN], terms[:, KNOWN_WEIGHT]
    least_gap = known - caps[SCORE] / weight
    found = np.where(above > 0, terms[:, LEVELS][:, goal.minimised or SPREAD] + above, -math.inf)
    if goal.objective in ("low", "fairest"):
        found = np.maximum(found, least_gap)
    elif goal.objective == "score":
        found = np.maximum(found, weight * (known - caps[SPREAD]))
    elif goal.objective != "high":
        found[least_gap > min(caps[SPREAD], 1) + LEVEL_ROUNDING] = math.inf
    return np.maximum(found, -1) if goal.sign else found

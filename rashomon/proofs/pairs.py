"""Certificates about the gap of one pair of groups. `suing` is narrowed to that pair throughout.

Weights on just the pair's two rates, positive on the first, bound the first group's lead. So such a certificate
covers an explainer that reverses the gap as well as one that closes it.
"""

from dataclasses import replace

import numpy as np

from detect.detectors.violation import ViolationForm
from rashomon.master.prices import Prices
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.suing_set import SuingSet
from rashomon.proofs.certificates import Certificate, certify


def is_about_the_pair(certificate: Certificate, suing: SuingSet) -> bool:
    """Whether a certificate weighs only the pair's two rates, and so bounds the first group's lead."""
    weights = certificate.prices.gap_weights
    first, second = suing.gap_positions
    return bool(weights[first] >= 0 >= weights[second]) and not np.delete(weights, [first, second]).any()


def evident_certificates(rows: DistinctRows, suing: SuingSet) -> list[Certificate]:
    """The certificates for a pair that take no solver to find.

    One has no prices. The other says that under the violation test, weight * lead + score is at least weight * gap.
    """
    assert suing.measure.pair is not None
    unconstrained = Prices.unconstrained(suing)
    all_prices = [unconstrained]
    form = suing.form
    if isinstance(form, ViolationForm):
        comparison = form.compared.position_of(suing.measure.pair)
        if comparison is not None:
            gap_weights = np.zeros(len(suing.group_lines))
            gap_weights[[*suing.gap_positions]] = form.compared.weights[comparison] * np.array([1, -1])
            multipliers = np.zeros(form.shape[0])
            multipliers[comparison] = 1
            all_prices.append(replace(unconstrained, gap_weights=gap_weights, score_multipliers=multipliers))
    return [certify(replace(rows, suing=suing), prices) for prices in all_prices]

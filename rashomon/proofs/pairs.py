"""Certificates about the gap of one pair of groups. `suing` is narrowed to that pair throughout.

Weights on just its two rates, positive on the first, bound the first group's lead. So such a certificate covers an
explainer that reverses the gap as well as one that closes it.
"""

from dataclasses import replace

import numpy as np

from detect.detectors.violation import ViolationForm
from rashomon.master.prices import Prices
from rashomon.problem.distinct_rows import DistinctRows
from rashomon.problem.suing_set import SuingSet
from rashomon.proofs.certificates import Certificate, certify


def is_about_the_pair(certificate: Certificate, suing: SuingSet) -> bool:
    weights = certificate.prices.gap_weights
    first, second = suing.gap_positions
    return bool(weights[first] >= 0 >= weights[second]) and not np.delete(weights, [first, second]).any()


def evident_certificates(rows: DistinctRows, suing: SuingSet) -> list[Certificate]:
    """Those that take no solver to find. Under the violation test, weight * lead + score is at least weight * gap."""
    evident = [Prices.free(suing)]
    assert suing.measure.pair is not None
    form = suing.form
    if isinstance(form, ViolationForm) and (place := form.compared.place_of(suing.measure.pair)) is not None:
        gap_weights = np.zeros(len(suing.group_lines))
        gap_weights[[*suing.gap_positions]] = form.compared.weights[place] * np.array([1, -1])
        multipliers = np.zeros(form.shape[0])
        multipliers[place] = 1
        evident.append(replace(evident[0], gap_weights=gap_weights, score_multipliers=multipliers))
    return [certify(replace(rows, suing=suing), prices) for prices in evident]

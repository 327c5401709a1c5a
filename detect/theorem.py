"""The paper's Theorem 1: where the difference between the two gaps comes from."""

from dataclasses import dataclass

import numpy as np

from detect.arrays import Floats
from detect.counts import decision_rates, error_rates, positive_rates
from detect.reprs import brief


@brief()
@dataclass(frozen=True)
class Violation:
    """The paper's equation 5, for groups 0 and 1. The three parts add up to `total`.

    It is about differences between rates, and stays so under the impact ratio.

    Attributes:
        total: The black box's gap less the explainer's (equation 3).
        irreducible: What is lost even if both groups have group 1's rates (equation 6).
        false_positive_part: What the difference in false-positive rates adds.
        true_positive_part: What the difference in true-positive rates adds.
    """

    total: float
    irreducible: float
    false_positive_part: float
    true_positive_part: float


def split_violation(counts: Floats) -> Violation:
    """Split the fairwashing violation of the explainer with these confusion counts."""
    errors = error_rates(counts)[:2]
    # A group may lack a decision. Its rate for that decision then weighs nothing, and is taken from the other group.
    (false_0, true_0), (false_1, true_1) = np.where(counts[:2].any(-1), errors, errors[::-1])
    base_rates = decision_rates(counts)
    shown = positive_rates(counts)
    gap = base_rates[0] - base_rates[1]
    return Violation(
        total=float(gap - (shown[0] - shown[1])),
        irreducible=float(gap * (1 + false_1 - true_1)),
        false_positive_part=float((false_1 - false_0) * (1 - base_rates[0])),
        true_positive_part=float((true_1 - true_0) * base_rates[0]),
    )

"""The paper's Theorem 1: where the difference between the two gaps comes from."""

from dataclasses import dataclass

from detect.arrays import Floats
from detect.counts import decision_rates, error_rates, positive_rates
from detect.measures.base import gap


@dataclass(frozen=True)
class Violation:
    """The paper's equation 5, for groups 0 and 1. The three parts add up to `total`.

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
    (false_0, true_0), (false_1, true_1) = error_rates(counts)[:2]
    base_rates = decision_rates(counts)
    return Violation(
        total=float(gap(base_rates) - gap(positive_rates(counts))),
        irreducible=float(gap(base_rates) * (1 + false_1 - true_1)),
        false_positive_part=float((false_1 - false_0) * (1 - base_rates[0])),
        true_positive_part=float((true_1 - true_0) * base_rates[0]),
    )

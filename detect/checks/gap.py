"""The check `gap`: does the explainer show each gap between two groups as the black box has it?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from detect.arrays import Floats, Ints
from detect.checks.outcomes import (
    ROUNDING,
    WORST_FIRST,
    Outcome,
    critical_values,
    divided,
    worst_of,
)
from detect.checks.tallies import DECISION, PREDICTION, SHORTFALL, Tallies
from detect.measures.base import GroupPair, every_pair, leading_pairs
from detect.pairs import allowances, beyond_noise, name_pair
from detect.reprs import brief
from detect.sampling import PRIOR, Sampling

WIDE_GAP = 0.1  # one that matters even if it may be only noise, should more than half of it be erased
POWER = 0.8  # the chance that the rows needed settle a difference, if it is as large as it seems

Change = Literal["shows", "hides", "reverses", "overstates", "invents"]


@brief("groups", "outcome", "black_box_gap", "explainer_gap", "hidden")
@dataclass(frozen=True)
class CheckedPair:
    """The gap between two groups in one rate, under the black box and under the explainer.

    Attributes:
        groups: The group with the black box's higher rate, and then the other.
        rate: Which rate, such as "true-positive".
        black_box_gap: The black box's rate in the first group less that in the second; for a ratio, over the higher.
        explainer_gap: The same for the explainer.
        is_beyond_noise: Whether the black box's gap is.
        hidden: The share of the black box's gap that the explainer does not show. It is over 1 if the gap is reversed,
            and negative if it is overstated. None if the black box has no such gap.
        interval: An estimate: where that share lies among all such people. It leaves out 0 just if the two gaps differ
            by more than `noise`. None if the gap is too uncertain for it to have ends.
        allowance: By how much the two gaps may differ, however many rows there are.
        noise: By how much they could differ by chance. The pair fails if they differ by more than both.
        change: What the explainer does to the gap. It "shows" it if it is within the allowance.
        rows_needed: If the outcome is "open", about how many rows the table would need in order to settle it.
    """

    groups: list[str]
    rate: str
    black_box_gap: float
    explainer_gap: float
    is_beyond_noise: bool
    hidden: float | None
    interval: list[float] | None
    allowance: float
    noise: float
    change: Change
    outcome: Outcome
    rows_needed: int | None


@brief("outcome")
@dataclass(frozen=True)
class GapCheck:
    """Every pair of groups, with the worst outcome first, and among equals the clearest difference."""

    outcome: Outcome
    pairs: list[CheckedPair]


def check_gap(sampling: Sampling, tallies: Tallies, names: Sequence[str], max_hidden: float, level: float) -> GapCheck:
    """Compare each of the explainer's gaps with the black box's, by the differences between their answers row by row.

    Args:
        max_hidden: The share of a gap that is its allowance.
        level: How often the check may fail an explainer that keeps every gap among all such people.
    """
    measure = sampling.measure
    sizes = tallies.counts.sum(-1)
    black_box_rates = measure.black_box_rates(tallies.counts)
    chosen = leading_pairs(measure, black_box_rates)
    index = tuple(positions[chosen] for positions in every_pair(*black_box_rates.shape))
    gaps = measure.pair_leads(black_box_rates, index)
    shown = measure.pair_leads(measure.rates(tallies.counts), index)
    are_real = beyond_noise(sampling, sizes)[chosen].tolist()
    allowed = allowances(gaps, max_hidden).tolist()
    z_values = critical_values(divided(level, sampling.pair_rows(sizes)[chosen])).tolist()
    covariances = _covariances(sampling, tallies, index)

    pairs = []
    for position, pair in enumerate(np.transpose(index).tolist()):
        gap = float(gaps[position])
        explainer_gap = float(shown[position])
        difference = abs(gap - explainer_gap)
        gap_variance, covariance, shown_variance = covariances[position].tolist()
        error = math.sqrt(gap_variance - 2 * covariance + shown_variance)
        z = z_values[position]
        change = _change(gap, explainer_gap, allowed[position], is_real=are_real[position])
        is_wide_and_erased = gap >= WIDE_GAP - ROUNDING and explainer_gap < gap / 2
        outcome: Outcome = "pass"
        rows_needed = None
        if change != "shows" and difference > z * error:
            outcome = "fail"
        elif change != "shows" and (are_real[position] or is_wide_and_erased):
            outcome = "open"
            growth = ((z + NormalDist().inv_cdf(POWER)) * error / difference) ** 2
            rows_needed = _rounded_up(growth * tallies.rows.sum())
        pairs.append(
            CheckedPair(
                *name_pair(measure, names, GroupPair(*pair)),
                black_box_gap=gap,
                explainer_gap=explainer_gap,
                is_beyond_noise=are_real[position],
                hidden=1 - explainer_gap / gap if gap > 0 else None,
                interval=_hidden_interval(gap, explainer_gap, z**2 * covariances[position]),
                allowance=allowed[position],
                noise=z * error,
                change=change,
                outcome=outcome,
                rows_needed=rows_needed,
            )
        )
    return GapCheck(worst_of(pair.outcome for pair in pairs), sorted(pairs, key=_order))


def _order(pair: CheckedPair) -> tuple[int, bool, float, float]:
    clarity = abs(pair.black_box_gap - pair.explainer_gap) / pair.noise
    return WORST_FIRST.index(pair.outcome), not pair.is_beyond_noise, -round(clarity, 9), -round(pair.black_box_gap, 9)


def _change(gap: float, shown: float, allowance: float, *, is_real: bool) -> Change:
    """What an explainer does to a gap. It invents one if it shows over twice a gap that may be only noise."""
    if abs(gap - shown) <= allowance + ROUNDING:
        return "shows"
    if not is_real and abs(shown) > 2 * gap:
        return "invents"
    if shown > gap:
        return "overstates"
    return "reverses" if shown < 0 else "hides"


def _covariances(sampling: Sampling, tallies: Tallies, index: tuple[Ints, ...]) -> Floats:
    """For each pair: the variance of the black box's gap, its covariance with the explainer's, and that one's variance.

    For a ratio these are by the delta method.
    """
    measure = sampling.measure
    of_decisions, of_predictions, of_shortfalls = (
        tallies.variances(measure, values) for values in (DECISION, PREDICTION, SHORTFALL)
    )
    of_both = (of_decisions + of_predictions - of_shortfalls) / 2
    rows = sampling.effective_rows(tallies.counts.sum(-1))
    part, first, second = index
    both_groups = part, np.array([first, second])

    def slopes(rates: Floats) -> Floats:
        """How each gap changes with the first group's rate and with the second's, but for the sign, [2, pair]."""
        if not measure.ratio:
            return np.ones((2, len(part)))
        pair_rates = ((rates * rows + PRIOR) / (rows + 2 * PRIOR))[both_groups]
        return pair_rates[::-1] / pair_rates.max(0) ** 2

    gap_slopes = slopes(measure.black_box_rates(tallies.counts))
    shown_slopes = slopes(measure.rates(tallies.counts))
    terms = (
        gap_slopes**2 * of_decisions[both_groups],
        gap_slopes * shown_slopes * of_both[both_groups],
        shown_slopes**2 * of_predictions[both_groups],
    )
    return np.sum(terms, axis=1).T


def _hidden_interval(gap: float, shown: float, scaled_covariances: Floats) -> list[float] | None:
    """Fieller's interval for 1 - shown / gap, from one row of `_covariances` times the square of the critical value."""
    gap_variance, covariance, shown_variance = scaled_covariances.tolist()
    curvature = gap**2 - gap_variance
    if curvature <= 0:
        return None
    centre = (gap * shown - covariance) / curvature
    half_width = math.sqrt(max(centre**2 - (shown**2 - shown_variance) / curvature, 0))
    return [1 - centre - half_width, 1 - centre + half_width]


def _rounded_up(rows: float) -> int:
    """A number of rows, rounded up to two digits."""
    step = 10 ** max(math.floor(math.log10(rows)) - 1, 0)
    return step * math.ceil(rows / step)
